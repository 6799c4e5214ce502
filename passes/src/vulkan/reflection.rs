//! The interface of a compiled module, in a form that serialises to JSON.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use spirula_core::{Attribute, AttributeKind, Context, Error, ErrorKind, Module, Result, TypeKind};
use spirula_spv::{self as spv, capability, execution_mode, storage_class};

use super::interface::{DESCRIPTION, signless};
use crate::lower::requirements::Resolution;

/// The device feature or property, or the bit of `subgroupSupportedOperations`, that each capability needs.
const FEATURES: &[(u32, &str)] = &[
    (capability::PhysicalStorageBufferAddresses, "bufferDeviceAddress"),
    (capability::PhysicalStorageBufferAddresses, "scalarBlockLayout"),
    (capability::Int8, "shaderInt8"),
    (capability::Int16, "shaderInt16"),
    (capability::Int64, "shaderInt64"),
    (capability::Float16, "shaderFloat16"),
    (capability::Float64, "shaderFloat64"),
    (capability::StorageBuffer8BitAccess, "storageBuffer8BitAccess"),
    (capability::StorageBuffer16BitAccess, "storageBuffer16BitAccess"),
    (capability::StorageImageReadWithoutFormat, "shaderStorageImageReadWithoutFormat"),
    (capability::StorageImageWriteWithoutFormat, "shaderStorageImageWriteWithoutFormat"),
    (capability::StorageImageExtendedFormats, "shaderStorageImageExtendedFormats"),
    (capability::StorageImageMultisample, "shaderStorageImageMultisample"),
    (capability::Int64ImageEXT, "shaderImageInt64Atomics"),
    (capability::DotProduct, "shaderIntegerDotProduct"),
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

/// Describes how the host supplies each kernel's arguments, and what the device must have. `module` has been
/// through the whole pipeline, and `resolution` is what it declares.
///
/// # Errors
/// If the module was not compiled for Vulkan.
pub fn reflect<'a>(module: &'a Module, resolution: &'a Resolution) -> Result<impl Serialize + 'a> {
    let cx = module.context();
    let descriptions = module.functions().iter().filter_map(|function| cx.get(function.attributes, DESCRIPTION));
    let kernels: Vec<_> = descriptions.map(|description| Described(cx, description)).collect();
    if kernels.is_empty() {
        return Err(Error::new(ErrorKind::Usage, "only a Vulkan module has reflection data")
            .with_help("give `--target vulkan`"));
    }
    let declared = FEATURES.iter().filter(|row| resolution.capabilities.contains(&row.0));
    let mut features: BTreeSet<String> = declared.map(|row| row.1.into()).collect();
    add_undeclared_features(module, &mut features);
    let capabilities = resolution.capabilities.iter().filter_map(|&value| capability::ENUMERATION.get(value));
    let capabilities = capabilities.map(|enumerant| enumerant.name).collect();
    Ok(Reflection { kernels, features, capabilities, extensions: &resolution.extensions })
}

#[derive(Serialize)]
struct Reflection<'a> {
    kernels: Vec<Described<'a>>,
    features: BTreeSet<String>,
    capabilities: Vec<&'static str>,
    extensions: &'a [&'static str],
}

struct Described<'a>(&'a Context, Attribute);

impl Serialize for Described<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Described(cx, attribute) = self;
        match cx.attribute_kind(attribute) {
            AttributeKind::Int(number) => serializer.serialize_i64(number),
            AttributeKind::Str(text) => serializer.serialize_str(text),
            AttributeKind::Array(items) => serializer.collect_seq(items.iter().map(|&item| Described(cx, item))),
            AttributeKind::Dictionary(entries) => {
                serializer.collect_map(entries.iter().map(|&(key, value)| (key, Described(cx, value))))
            }
            _ => serializer.serialize_unit(),
        }
    }
}

/// Adds the features that no capability stands for, or that depend on what a capability is used for.
fn add_undeclared_features(module: &Module, features: &mut BTreeSet<String>) {
    let cx = module.context();
    for global in module.globals() {
        features.extend(match cx.type_kind(global.pointer_type) {
            TypeKind::TypedPointer(storage_class::Uniform | storage_class::PushConstant, _) => {
                Some("scalarBlockLayout".into())
            }
            TypeKind::TypedPointer(storage_class::Workgroup, _)
                if global.initializer.is_some_and(|value| cx.is_zero(value)) =>
            {
                Some("shaderZeroInitializeWorkgroupMemory".into())
            }
            _ => None,
        });
    }
    for function in module.functions() {
        let description = cx.get(function.attributes, DESCRIPTION).unwrap_or(Attribute::EMPTY);
        features.extend(cx.get(description, "subgroup_size").map(|_| "subgroupSizeControl".into()));
        for &mode in cx.get_items(function.attributes, "spv.execution_modes") {
            let number = |index: usize| cx.items(mode).get(index).and_then(|&word| cx.as_int(word)).unwrap_or(0) as u32;
            features.extend(match number(0) {
                execution_mode::LocalSizeId => Some("maintenance4".into()),
                execution_mode::SignedZeroInfNanPreserve => {
                    Some(format!("shaderSignedZeroInfNanPreserveFloat{}", number(1)))
                }
                _ => None,
            });
        }
        let Some(body) = &function.body else { continue };
        for op in body.root_ops() {
            let (kind, types) = (body.kind(op), body.operands(op).iter().map(|&operand| body.type_of(cx, operand)));
            let width = |ty| cx.scalar_width(signless(cx, ty)).unwrap_or(32);
            if kind == spv::FmaKHR {
                features.insert(format!("shaderFmaFloat{}", width(body.result_type(op))));
            } else if (spv::GroupNonUniformElect..=spv::GroupNonUniformQuadSwap).contains(&kind) {
                let is_extended = |ty| !matches!((width(ty), cx.float_kind(ty)), (1 | 32, _) | (64, Some(_)));
                features.extend(types.clone().any(is_extended).then(|| "shaderSubgroupExtendedTypes".into()));
            } else if super::memory::is_atomic(kind)
                && let Some(TypeKind::TypedPointer(storage, pointee)) = types.clone().next().map(|ty| cx.type_kind(ty))
            {
                let memory = match storage {
                    storage_class::Workgroup => "Shared",
                    storage_class::Image => "Image",
                    _ => "Buffer",
                };
                let operation = match kind {
                    spv::AtomicFAddEXT => "AtomicAdd",
                    spv::AtomicFMinEXT | spv::AtomicFMaxEXT => "AtomicMinMax",
                    _ => "Atomics",
                };
                let class = if cx.float_kind(pointee).is_some() { "Float" } else { "Int" };
                if (class, width(pointee)) != ("Int", 32) {
                    features.insert(format!("shader{memory}{class}{}{operation}", width(pointee)));
                }
            }
        }
    }
}
