//! spirula's input dialect: LLVM IR with opaque pointers, and block arguments in place of phis.
//!
//! LLVM's language reference defines each operation. Flags are [`Flags`](spirula_core::Flags). A constant expression
//! is a [`ConstantKind::Expression`](spirula_core::ConstantKind) of the same operation. A target type such as
//! `target("spirv.Image", void, 1, …)` is a [`TypeKind::Dialect`](spirula_core::TypeKind) of that name, whose parameters
//! are its types and then its numbers.
//!
//! # Attributes
//!
//! | On | Key | Value |
//! |---|---|---|
//! | module | `llvm.datalayout`, `llvm.triple` | text; see [`DataLayout::of`] |
//! | module | `llvm.metadata` | a dictionary: the operands of each named metadata, but for debug info |
//! | function, global, operation | `llvm.metadata` | a dictionary: attachments by kind, but for debug info and aliasing |
//! | function | `alwaysinline`, `noinline`, `optnone`, `readnone`, `readonly` | unit |
//! | function | `llvm.attributes` | a dictionary: its string attributes |
//! | function | `result` | a dictionary, like a parameter's |
//! | parameter | `byval`, `sret` | a type |
//! | parameter | `zeroext`, `signext`, `noalias`, `nocapture`, `readonly`, `readnone` | unit |
//! | parameter | `align`, `dereferenceable` | a number of bytes |
//! | parameter, struct type, `alloca` | `name` | text |
//! | function, global | `annotations` | a list of text, from `llvm.global.annotations` |
//! | global | `align` | a number of bytes |
//!
//! Metadata becomes attributes: a node a list, a string text, an integer a number, and any other constant (a function,
//! or the `undef` that carries a type) a constant. A null operand, or one that closes a cycle, is unit.

mod behaviour;
mod evaluate;
mod layout;
mod ops;
mod verify;
mod vocabulary;

pub use behaviour::Displacement;
pub use evaluate::primitive;
pub use layout::DataLayout;
pub use ops::*;

/// LLVM's address spaces on the SPIR targets.
pub mod space {
    /// A work-item's own memory.
    pub const PRIVATE: u32 = 0;
    /// Device memory.
    pub const GLOBAL: u32 = 1;
    /// Read-only device memory.
    pub const CONSTANT: u32 = 2;
    /// A work-group's memory.
    pub const LOCAL: u32 = 3;
    /// Private, global or local memory.
    pub const GENERIC: u32 = 4;
    /// Builtin variables.
    pub const INPUT: u32 = 7;
}
