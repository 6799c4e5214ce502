//! What a Vulkan compute shader needs beyond an OpenCL kernel.

mod address;
mod block_arguments;
mod inline;
mod interface;
mod library;
mod memory;
mod promote;
mod reflection;
mod structure;
mod term;

pub use reflection::reflect;
use spirula_core::{Context, Type, TypeKind};

use crate::pipeline::Stage;

pub(crate) const EARLY_PASSES: Stage = &[
    ("vulkan-builtins", library::expand),
    ("vulkan-inline", inline::run),
    ("vulkan-promote", promote::run),
    ("vulkan-interface", interface::run),
];
pub(crate) const MEMORY_PASSES: Stage = &[("vulkan-maths", library::expand), ("vulkan-memory", memory::run)];
pub(crate) const LATE_PASSES: Stage =
    &[("vulkan-structure", structure::run), ("vulkan-float-controls", interface::preserve_special_floats)];

fn typed_pointer(cx: &Context, storage: u32, pointee: Type) -> Type {
    cx.intern_type(TypeKind::TypedPointer(storage, pointee))
}
