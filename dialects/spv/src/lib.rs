//! spirula's typed SPIR-V dialect, its grammar tables and target descriptions.
//!
//! Every instruction of the Khronos grammar is an operation (`OpIAdd` is `spv.IAdd`), and so is every instruction of
//! [`ocl`] and [`glsl`]. [`pseudo`] holds the few that no target has.
//!
//! # Operands
//!
//! An operation's operands are the instruction's, in the grammar's order, and a literal or enumerant is an `i32`
//! constant: `spv.Load(%p, 2:i32, 4:i32)` is `OpLoad %p Aligned 4`. Labels are edges, and block arguments become
//! `OpPhi`. `spv.Switch` takes the selector and one constant for each edge but the first, which is the default.
//! `spv.FunctionCall` takes the callee's address first. An instruction whose result is void has no result here.
//!
//! # Types
//!
//! `i1` is `OpTypeBool`. The type `!spirv.X<…>` is `OpTypeX` with those operands, as in LLVM's target types;
//! `!spirv.SampledImage` has the parameters of its image, and `!spirv.Array<element, length, stride>` is an array whose
//! length may be a constant, with an `ArrayStride` unless that is 0. Specialisation constants and constant samplers are constant
//! expressions: `spv.SpecConstant` takes its default as its operand, and any other operation is an `OpSpecConstantOp`.
//!
//! # Attributes
//!
//! | On | Key | Value |
//! |---|---|---|
//! | operation, constant expression, function, parameter, global, struct type | `spv.decorations` | a list of `[decoration, operands…]` |
//! | struct type | `spv.member_decorations` | a list of `[member, decoration, operands…]` |
//! | kernel | `spv.execution_modes` | a list of `[mode, operands…]` |
//! | function | `spv.control` | the function control mask |
//! | branch that closes a loop | `spv.loop_control` | `[mask, parameters…]`, which becomes its header's `OpLoopMerge` |
//! | module | `spv.debug_lines` | unit: locations are written as `OpLine` |
//! | module | `spv.source` | `[language, version]` |
//! | module | `spv.strings` | texts, each an `OpString` |
//! | operation on opaque pointers | `pointees` | for each operand, the pointee type that it needs, or unit |
//! | operation with an opaque pointer result | `result_pointee` | that result's pointee type |
//!
//! An operand in these lists is a number, text, or a constant where the grammar has an id. Linkage decorations come
//! from the symbols, and fast-math and no-wrap decorations from the flags, where the target has them.

mod behaviour;
mod evaluate;
mod extensions;
pub mod grammar;
#[doc(hidden)]
pub mod operand_types;
pub mod printf;
mod profile;
pub mod pseudo;
mod signatures;
mod target;
mod typing;

#[rustfmt::skip]
#[path = "generated/enumerations.rs"]
mod enumerations;
#[rustfmt::skip]
#[path = "generated/instructions.rs"]
mod instructions;
/// The extended instruction set `GLSL.std.450`.
#[rustfmt::skip]
#[path = "generated/glsl.rs"]
pub mod glsl;
/// The extended instruction set `OpenCL.std`. Maths takes this form first on every target.
#[rustfmt::skip]
#[allow(non_camel_case_types, non_upper_case_globals)]
#[path = "generated/ocl.rs"]
pub mod ocl;

pub use enumerations::*;
pub use evaluate::{primitive, rounding_of_mode};
pub use grammar::Version;
pub use instructions::*;
#[doc(hidden)]
pub use signatures::signature;
use spirula_core::{Attribute, Context, Dialect};
pub use target::{Environment, Target};

/// The dialects of this crate.
pub static DIALECTS: [&Dialect; 4] = [&DIALECT, &ocl::DIALECT, &pseudo::DIALECT, &glsl::DIALECT];

/// `attributes` with one more entry in `spv.decorations`: a decoration and its literal operands.
#[must_use]
pub fn decorate(cx: &Context, attributes: Attribute, words: &[u32]) -> Attribute {
    let entry: Vec<Attribute> = words.iter().map(|&word| cx.int_attribute(word)).collect();
    cx.with_item(attributes, "spv.decorations", cx.array_attribute(&entry))
}

/// The operands of the first decoration `wanted` in `attributes`.
pub fn find_decoration(cx: &Context, attributes: Attribute, wanted: u32) -> Option<&[Attribute]> {
    let entries = cx.get_items(attributes, "spv.decorations").iter().filter_map(|&entry| cx.items(entry).split_first());
    entries.into_iter().find(|(name, _)| cx.as_int(**name) == Some(wanted.into())).map(|(_, operands)| operands)
}

/// LLVM's address spaces on the SPIR targets, each with its storage class.
const ADDRESS_SPACES: &[(u32, u32)] = &[
    (0, storage_class::Function),
    (1, storage_class::CrossWorkgroup),
    (2, storage_class::UniformConstant),
    (3, storage_class::Workgroup),
    (4, storage_class::Generic),
    (5, storage_class::DeviceOnlyALTERA),
    (6, storage_class::HostOnlyALTERA),
    (7, storage_class::Input),
    (9, storage_class::CodeSectionINTEL),
    (10, storage_class::Private),
];

/// The storage class of an LLVM address space in OpenCL.
pub fn storage_of_space(space: u32) -> Option<u32> {
    ADDRESS_SPACES.iter().find(|row| row.0 == space).map(|row| row.1)
}

/// The LLVM address space of a storage class in OpenCL.
pub fn space_of_storage(storage: u32) -> Option<u32> {
    ADDRESS_SPACES.iter().find(|row| row.1 == storage).map(|row| row.0)
}
