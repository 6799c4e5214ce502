//! spirula's pass manager, analyses, generic transformations, lowerings and e-graph rewriting.
//!
//! Each pass removes one kind of thing, and leaves IR that verifies, prints and parses back. [`Pipeline::standard`]
//! lists them in order.

pub mod analysis;
pub mod expression;
pub mod lift;
mod lower;
mod manager;
mod note;
mod pipeline;
pub mod rewrite;
#[doc(hidden)]
pub mod vulkan;

#[doc(hidden)]
pub use lower::requirements;
pub use manager::{Pass, Pipeline, Session, driver};
pub use note::{Note, NoteKind};

#[doc(hidden)]
pub mod symbols {
    pub use crate::analysis::SymbolGraph;
}
