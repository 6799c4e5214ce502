//! The device features and properties that a module needs, under their names in Vulkan's structures.

use std::collections::BTreeSet;

use spirula_core::{Attribute, Body, Context, Function, Global, Module, Op, Type, TypeKind};
use spirula_spv::{self as spv, capability, execution_mode, scope, storage_class};

use super::interface::{DESCRIPTION, signless};
use crate::lower::requirements::is_atomic;

/// The device feature or property, or the bit of `subgroupSupportedOperations`, that each capability needs.
const OF_CAPABILITIES: &[(u32, &str)] = &[
    (capability::PhysicalStorageBufferAddresses, "bufferDeviceAddress"),
    (capability::PhysicalStorageBufferAddresses, "scalarBlockLayout"),
    (capability::Int8, "shaderInt8"),
    (capability::Int16, "shaderInt16"),
    (capability::Int64, "shaderInt64"),
    (capability::Float16, "shaderFloat16"),
    (capability::Float64, "shaderFloat64"),
    (capability::BFloat16TypeKHR, "shaderBFloat16Type"),
    (capability::BFloat16DotProductKHR, "shaderBFloat16DotProduct"),
    (capability::BFloat16CooperativeMatrixKHR, "shaderBFloat16CooperativeMatrix"),
    (capability::Float8EXT, "shaderFloat8"),
    (capability::Float8CooperativeMatrixEXT, "shaderFloat8CooperativeMatrix"),
    (capability::StorageBuffer8BitAccess, "storageBuffer8BitAccess"),
    (capability::StorageBuffer16BitAccess, "storageBuffer16BitAccess"),
    (capability::UniformAndStorageBuffer8BitAccess, "uniformAndStorageBuffer8BitAccess"),
    (capability::UniformAndStorageBuffer16BitAccess, "uniformAndStorageBuffer16BitAccess"),
    (capability::StoragePushConstant8, "storagePushConstant8"),
    (capability::StoragePushConstant16, "storagePushConstant16"),
    (capability::StorageImageReadWithoutFormat, "shaderStorageImageReadWithoutFormat"),
    (capability::StorageImageWriteWithoutFormat, "shaderStorageImageWriteWithoutFormat"),
    (capability::StorageImageExtendedFormats, "shaderStorageImageExtendedFormats"),
    (capability::StorageImageMultisample, "shaderStorageImageMultisample"),
    (capability::ImageMSArray, "shaderStorageImageMultisample"),
    (capability::ImageCubeArray, "imageCubeArray"),
    (capability::SampledCubeArray, "imageCubeArray"),
    (capability::ImageGatherExtended, "shaderImageGatherExtended"),
    (capability::MinLod, "shaderResourceMinLod"),
    (capability::Int64ImageEXT, "shaderImageInt64Atomics"),
    (capability::AtomicFloat16VectorNV, "shaderFloat16VectorAtomics"),
    (capability::VulkanMemoryModel, "vulkanMemoryModel"),
    (capability::DotProduct, "shaderIntegerDotProduct"),
    (capability::IntegerFunctions2INTEL, "shaderIntegerFunctions2"),
    (capability::CooperativeMatrixKHR, "cooperativeMatrix"),
    (capability::ExpectAssumeKHR, "shaderExpectAssume"),
    (capability::FloatControls2, "shaderFloatControls2"),
    (capability::QuadControlKHR, "shaderQuadControl"),
    (capability::ReplicatedCompositesEXT, "shaderReplicatedComposites"),
    (capability::GroupNonUniformRotateKHR, "shaderSubgroupRotate"),
    (capability::GroupNonUniform, "VK_SUBGROUP_FEATURE_BASIC_BIT"),
    (capability::GroupNonUniformVote, "VK_SUBGROUP_FEATURE_VOTE_BIT"),
    (capability::GroupNonUniformArithmetic, "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"),
    (capability::GroupNonUniformBallot, "VK_SUBGROUP_FEATURE_BALLOT_BIT"),
    (capability::GroupNonUniformShuffle, "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"),
    (capability::GroupNonUniformShuffleRelative, "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT"),
    (capability::GroupNonUniformClustered, "VK_SUBGROUP_FEATURE_CLUSTERED_BIT"),
    (capability::GroupNonUniformQuad, "VK_SUBGROUP_FEATURE_QUAD_BIT"),
];

/// What each execution mode needs. The width of floats follows a name that ends in `Float`.
const OF_MODES: &[(u32, &str)] = &[
    (execution_mode::LocalSizeId, "maintenance4"),
    (execution_mode::MaximallyReconvergesKHR, "shaderMaximalReconvergence"),
    (execution_mode::SubgroupUniformControlFlowKHR, "shaderSubgroupUniformControlFlow"),
    (execution_mode::SignedZeroInfNanPreserve, "shaderSignedZeroInfNanPreserveFloat"),
    (execution_mode::DenormPreserve, "shaderDenormPreserveFloat"),
    (execution_mode::DenormFlushToZero, "shaderDenormFlushToZeroFloat"),
    (execution_mode::RoundingModeRTE, "shaderRoundingModeRTEFloat"),
    (execution_mode::RoundingModeRTZ, "shaderRoundingModeRTZFloat"),
];

/// The features of `module`, which declares `capabilities`.
pub(super) fn needed(module: &Module, capabilities: &[u32]) -> BTreeSet<String> {
    let mut features = Features { cx: module.context(), names: BTreeSet::new() };
    OF_CAPABILITIES.iter().filter(|row| capabilities.contains(&row.0)).for_each(|row| features.add(row.1));
    module.globals().iter().for_each(|global| features.add_for_global(global));
    for function in module.functions() {
        features.add_for_kernel(function);
        if let Some(body) = &function.body {
            body.root_ops().for_each(|op| features.add_for_op(body, op));
        }
    }
    features.names
}

/// Collects the features that no capability stands for, or that depend on what one is used for.
struct Features<'a> {
    cx: &'a Context,
    names: BTreeSet<String>,
}

impl Features<'_> {
    fn add(&mut self, name: impl Into<String>) {
        self.names.insert(name.into());
    }

    fn width(&self, ty: Type) -> u32 {
        self.cx.scalar_width(signless(self.cx, ty)).unwrap_or(32)
    }

    fn add_for_global(&mut self, global: &Global) {
        let is_zeroed = global.initializer.is_some_and(|value| self.cx.is_zero(value));
        match self.cx.type_kind(global.pointer_type) {
            TypeKind::TypedPointer(storage_class::Uniform | storage_class::PushConstant, _) => {
                self.add("scalarBlockLayout")
            }
            TypeKind::TypedPointer(storage_class::Workgroup, _) if is_zeroed => {
                self.add("shaderZeroInitializeWorkgroupMemory")
            }
            _ => {}
        }
    }

    fn add_for_kernel(&mut self, function: &Function) {
        let cx = self.cx;
        if cx.get(cx.get(function.attributes, DESCRIPTION).unwrap_or(Attribute::EMPTY), "subgroup_size").is_some() {
            self.add("subgroupSizeControl");
        }
        for &mode in cx.get_items(function.attributes, "spv.execution_modes") {
            let number = |index: usize| cx.items(mode).get(index).and_then(|&word| cx.as_int(word)).unwrap_or(0) as u32;
            match OF_MODES.iter().find(|row| row.0 == number(0)) {
                Some((_, name)) if name.ends_with("Float") => self.add(format!("{name}{}", number(1))),
                Some(&(_, name)) => self.add(name),
                None => {}
            }
        }
    }

    fn add_for_op(&mut self, body: &Body, op: Op) {
        let (cx, kind, operands) = (self.cx, body.kind(op), body.operands(op));
        match (kind, operands) {
            (spv::FmaKHR, _) => self.add(format!("shaderFmaFloat{}", self.width(body.result_type(op)))),
            (spv::ReadClockKHR, &[clock]) if clock == cx.literal(scope::Subgroup) => self.add("shaderSubgroupClock"),
            (spv::ReadClockKHR, _) => self.add("shaderDeviceClock"),
            (spv::GroupNonUniformRotateKHR, [_, _, _, _cluster_size]) => self.add("shaderSubgroupRotateClustered"),
            (spv::GroupNonUniformBroadcast | spv::GroupNonUniformQuadBroadcast, [_, _, lane])
                if !lane.is_constant() =>
            {
                self.add("subgroupBroadcastDynamicId");
            }
            (_, &[pointer, ..]) if is_atomic(kind) => self.add_for_atomic(body, op, body.type_of(cx, pointer)),
            _ => {}
        }
        let is_of_sub_group = (spv::GroupNonUniformElect..=spv::GroupNonUniformQuadSwap).contains(&kind)
            || kind == spv::GroupNonUniformRotateKHR;
        let is_extended = |ty| !matches!((self.width(ty), cx.float_kind(ty)), (1 | 32, _) | (64, Some(_)));
        if is_of_sub_group && operands.iter().any(|&operand| is_extended(body.type_of(cx, operand))) {
            self.add("shaderSubgroupExtendedTypes");
        }
    }

    fn add_for_atomic(&mut self, body: &Body, op: Op, pointer: Type) {
        let TypeKind::TypedPointer(storage, pointee) = self.cx.type_kind(pointer) else { return };
        let memory = match storage {
            storage_class::Workgroup => "Shared",
            storage_class::Image => "Image",
            _ => "Buffer",
        };
        let operation = match body.kind(op) {
            spv::AtomicFAddEXT => "AtomicAdd",
            spv::AtomicFMinEXT | spv::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        let class = if self.cx.float_kind(pointee).is_some() { "Float" } else { "Int" };
        if (class, self.width(pointee)) != ("Int", 32) {
            self.add(format!("shader{memory}{class}{}{operation}", self.width(pointee)));
        }
    }
}
