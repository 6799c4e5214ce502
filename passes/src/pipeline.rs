//! The standard pipelines. This is the only place that knows every pass.

use spirula_spv::Target;

use crate::lower::{builtins, integers, interface, intrinsics, layout, operations, pointers, prepare};
use crate::manager::{Pass, Pipeline};
use crate::transform::apply_rules;
use crate::{lift, vulkan};

impl Pipeline {
    /// The built-in passes for `target`.
    pub fn standard(target: &Target) -> Pipeline {
        let (both, vulkan, opencl) = (true, target.is_vulkan(), !target.is_vulkan());
        let passes = [
            (both, Pass::new("prepare", prepare::prepare)),
            (both, Pass::new("lower-interface", interface::lower_interface)),
            (both, Pass::new("raise-optional", lift::raise_optional)),
            (both, Pass::new("builtins", builtins::lower_builtins)),
            (vulkan, Pass::new("vulkan-builtins", vulkan::library::expand)),
            (vulkan, Pass::new("vulkan-inline", vulkan::inline::run)),
            (vulkan, Pass::new("vulkan-promote", vulkan::promote::run)),
            (vulkan, Pass::new("vulkan-interface", vulkan::interface::run)),
            (both, Pass::new("lower-traps", intrinsics::traps::run)),
            (both, Pass::new("lower-intrinsics", intrinsics::run)),
            (both, Pass::new("lower-atomics", intrinsics::atomics::run)),
            (both, Pass::new("lower-operations", operations::lower_operations)),
            (both, Pass::new("lay-out-memory", layout::lay_out_memory)),
            (both, Pass::new("split-vectors", layout::vectors::split)),
            (opencl, Pass::new("type-pointers", pointers::type_pointers)),
            (vulkan, Pass::new("vulkan-maths", vulkan::library::expand)),
            (vulkan, Pass::new("vulkan-memory", vulkan::memory::run)),
            (both, Pass::new("integers", integers::run)),
            (both, Pass::new("rewrite", apply_rules::choose_instructions)),
            (vulkan, Pass::new("vulkan-structure", vulkan::structure::run)),
            (vulkan, Pass::new("vulkan-float-controls", vulkan::interface::preserve_special_floats)),
            (both, Pass::new("finish", prepare::finish)),
        ];
        Pipeline::of(passes.into_iter().filter_map(|(is_wanted, pass)| is_wanted.then_some(pass)).collect())
    }
}
