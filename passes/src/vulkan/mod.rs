//! What a Vulkan compute shader needs beyond an OpenCL kernel.

pub(crate) mod calls;
mod features;
mod initializers;
pub(crate) mod interface;
pub(crate) mod library;
pub(crate) mod memory;
pub mod printf_buffer;
mod reflection;
pub(crate) mod structure;

pub use interface::needs_no_contraction;
pub use reflection::reflect;
use spirula_core::{Context, Type, TypeKind};

/// The most bytes of a module's variables in global memory.
pub const LARGEST_GLOBALS: u64 = 1 << 32;

/// The address space of variables of which each invocation has its own.
const MODULE_PRIVATE: u32 = 10;

fn typed_pointer(cx: &Context, storage: u32, pointee: Type) -> Type {
    cx.intern_type(TypeKind::TypedPointer(storage, pointee))
}
