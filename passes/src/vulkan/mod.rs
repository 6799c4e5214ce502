//! What a Vulkan compute shader needs beyond an OpenCL kernel.

pub(crate) mod calls;
pub(crate) mod interface;
pub(crate) mod library;
pub(crate) mod memory;
pub mod printf_buffer;
mod reflection;
pub(crate) mod structure;

pub use reflection::reflect;
use spirula_core::{Context, Type, TypeKind};

/// The most bytes of a module's variables in global memory.
pub const LARGEST_GLOBALS: u64 = 1 << 32;

fn typed_pointer(cx: &Context, storage: u32, pointee: Type) -> Type {
    cx.intern_type(TypeKind::TypedPointer(storage, pointee))
}
