//! The rules for globals, and for the parameters, execution modes and interfaces of kernels.

use rustc_hash::FxHashSet;
use spirula_core::{AttributeKind, Error, Function, Global, Result, Type, TypeKind};
use spirula_spv::operand_types::storage_of;
use spirula_spv::storage_class::{
    self, Input, Private, PushConstant, StorageBuffer, Uniform, UniformConstant, Workgroup,
};
use spirula_spv::{self as spv, built_in, decoration, execution_mode as mode, function_parameter_attribute};

use super::types::pointee;
use super::{Declarations, require};

/// The built-in variables of a compute shader, each with its number of `i32` lanes.
#[rustfmt::skip]
const VULKAN_BUILT_INS: &[(u32, &[u32])] = &[
    (1, &[
        built_in::LocalInvocationIndex, built_in::NumSubgroups, built_in::SubgroupId, built_in::SubgroupSize,
        built_in::SubgroupLocalInvocationId, built_in::DeviceIndex,
    ]),
    (3, &[built_in::GlobalInvocationId, built_in::LocalInvocationId, built_in::WorkgroupId, built_in::NumWorkgroups]),
    (4, &[
        built_in::SubgroupEqMask, built_in::SubgroupGeMask, built_in::SubgroupGtMask, built_in::SubgroupLeMask,
        built_in::SubgroupLtMask,
    ]),
];

/// The modes that are given once for each width of floats.
const FLOAT_CONTROLS: std::ops::RangeInclusive<u32> = mode::DenormPreserve..=mode::RoundingModeRTZ;
/// The earlier modes that a compute shader may have.
const VULKAN_MODES: &[u32] = &[mode::LocalSize, mode::LocalSizeId, mode::SubgroupUniformControlFlowKHR];

impl Declarations<'_> {
    /// Checks a global whose type has been checked.
    pub(in crate::emit) fn check_global(&self, global: &Global) -> Result<()> {
        let cx = self.cx;
        require(pointee(cx, global.pointer_type) == Some(global.ty), "a global's address must point to its type")?;
        require(
            !matches!(cx.type_kind(global.ty), TypeKind::Void | TypeKind::Function { .. }),
            "a global must hold a value",
        )?;
        let storage = storage_of(cx, global.pointer_type).unwrap_or(Private);
        let initializer = global.initializer.filter(|&value| !cx.is_undefined(value));
        require(storage != Input || initializer.is_none(), "an input cannot have an initializer")?;
        if !self.is_vulkan {
            return Ok(());
        }
        let may_start_so = |value| storage == Private || (storage == Workgroup && cx.is_zero(value));
        require(
            initializer.is_none_or(may_start_so),
            "on Vulkan, only private memory has initializers, and work-group memory zeros",
        )?;
        let has = |attributes, wanted| spv::find_decoration(cx, attributes, wanted).is_some();
        let is_block = matches!(cx.type_kind(global.ty), TypeKind::Struct { attributes, .. } if has(attributes, decoration::Block));
        let is_bound = has(global.attributes, decoration::DescriptorSet) && has(global.attributes, decoration::Binding);
        require(
            has(global.attributes, decoration::BuiltIn) == (storage == Input),
            "an input must be a built-in variable, and nothing else",
        )?;
        let is_image = spv::operand_types::ImageType::of(cx, global.ty).is_some_and(|image| image.sampled == 2);
        let is_protected =
            has(global.attributes, decoration::NonWritable) || has(global.attributes, decoration::NonReadable);
        require(
            !is_protected || is_image || matches!(storage, Uniform | StorageBuffer),
            "only a buffer or a storage image can be marked unreadable or unwritable",
        )?;
        match storage {
            Input => {
                require(self.is_vulkan_built_in(global), "a compute shader has no such built-in variable of this type")
            }
            UniformConstant => require(
                self.contents(global.ty).has_handle && is_bound,
                "an image or sampler needs a set and a binding",
            ),
            Uniform | StorageBuffer => {
                require(is_block && is_bound, "a buffer must be a `Block`, with a set and a binding")
            }
            PushConstant => require(is_block, "push constants must be a `Block`"),
            Workgroup | Private => {
                require(!self.contents(global.ty).has_handle, "an image or sampler must be a resource")
            }
            _ => Err(Error::invalid("a global cannot be in this storage class")),
        }
    }

    fn built_in(&self, global: &Global) -> Option<u32> {
        self.word(spv::find_decoration(self.cx, global.attributes, decoration::BuiltIn)?, 0)
    }

    fn is_vulkan_built_in(&self, global: &Global) -> bool {
        let lanes = self.cx.lanes(global.ty).unwrap_or(1);
        let row = VULKAN_BUILT_INS.iter().find(|row| self.built_in(global).is_some_and(|name| row.1.contains(&name)));
        self.cx.scalar_type(global.ty) == Type::I32 && row.is_some_and(|row| row.0 == lanes)
    }

    /// Checks the globals that one kernel lists.
    pub(in crate::emit) fn check_interface<'g>(&self, globals: impl Iterator<Item = &'g Global>) -> Result<()> {
        let (mut built_ins, mut push_constants) = (FxHashSet::default(), 0);
        for global in globals.filter(|_| self.is_vulkan) {
            push_constants += usize::from(storage_of(self.cx, global.pointer_type) == Some(PushConstant));
            require(
                self.built_in(global).is_none_or(|name| built_ins.insert(name)),
                "a kernel uses one built-in variable under two names",
            )?;
        }
        require(push_constants < 2, "a kernel can use only one block of push constants")
    }

    pub(in crate::emit) fn check_kernel(&self, kernel: &Function) -> Result<()> {
        let (result, parameters) = self.cx.signature(kernel.ty);
        require(result == Type::VOID, "a kernel must return nothing")?;
        require(!self.is_vulkan || parameters.is_empty(), "a finished Vulkan kernel cannot have parameters")?;
        for (index, &ty) in parameters.iter().enumerate() {
            if storage_of(self.cx, ty) == Some(storage_class::Function) && !self.is_by_value(kernel, index) {
                return Err(Error::unsupported(format!(
                    "parameter {index} points to private memory, which no host can pass"
                ))
                .with_help("put it in address space 1, 2 or 3, or pass a struct with `byval`"));
            }
        }
        self.check_execution_modes(kernel)
    }

    fn is_by_value(&self, kernel: &Function, index: usize) -> bool {
        let cx = self.cx;
        let wanted = [Some(decoration::FuncParamAttr), Some(function_parameter_attribute::ByVal)];
        let entries = cx.get_items(kernel.parameter_attributes(cx, index), "spv.decorations");
        entries.iter().any(|&entry| [0, 1].map(|position| self.word(cx.items(entry), position)) == wanted)
    }

    fn check_execution_modes(&self, kernel: &Function) -> Result<()> {
        let (cx, mut seen, mut sizes) = (self.cx, FxHashSet::default(), 0);
        for &entry in cx.get_items(kernel.attributes, "spv.execution_modes") {
            let entry = cx.items(entry);
            let number = self.word(entry, 0).unwrap_or(u32::MAX);
            let name = mode::ENUMERATION.get(number).map_or("", |enumerant| enumerant.name);
            let is_per_width = FLOAT_CONTROLS.contains(&number) || number > mode::RoundingModeRTZ;
            let is_size = matches!(number, mode::LocalSize | mode::LocalSizeId);
            sizes += usize::from(is_size);
            let is_positive = |position| match cx.attribute_kind(entry[position]) {
                AttributeKind::Constant(value) => {
                    cx.constant(value).is_some_and(|constant| constant.ty == Type::I32)
                        && !cx.is_zero(value)
                        && !cx.is_undefined(value)
                }
                _ => self.word(entry, position) > Some(0),
            };
            let fault = if !seen.insert((number, entry.get(1).filter(|_| is_per_width))) {
                "is given twice"
            } else if is_size && !(1..entry.len()).all(is_positive) {
                "needs sizes that are `i32` above zero"
            } else if FLOAT_CONTROLS.contains(&number) && !matches!(self.word(entry, 1), Some(16 | 32 | 64)) {
                "needs the width of a float"
            } else if self.is_vulkan && number < mode::DenormPreserve && !VULKAN_MODES.contains(&number) {
                "is not for a compute shader"
            } else {
                continue;
            };
            return Err(Error::invalid(format!("the execution mode `{name}` {fault}")));
        }
        require(
            sizes < 2 && (sizes == 1 || !self.is_vulkan),
            "a kernel may have one work-group size, and on Vulkan it must",
        )
    }
}
