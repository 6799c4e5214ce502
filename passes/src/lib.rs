//! spirula's pass manager, conversion drivers, lowerings and e-graph rewriting.
//!
//! Each pass removes one kind of thing, and leaves IR that verifies, prints and parses back. [`Pipeline::standard`]
//! lists them in order.

mod builtins;
pub mod driver;
mod integers;
mod interface;
mod intrinsics;
mod layout;
pub mod lift;
mod lower;
mod pipeline;
mod pointers;
mod prepare;
#[doc(hidden)]
pub mod requirements;
pub mod rewrite;
mod session;
#[doc(hidden)]
pub mod symbols;
#[doc(hidden)]
pub mod vulkan;

pub use pipeline::{Pass, Pipeline};
pub use session::{Note, NoteKind, Session};
