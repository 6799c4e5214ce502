//! spirula's pass manager, analyses, generic transformations, lowerings and e-graph rewriting.
//!
//! Each pass removes one kind of thing, and leaves IR that verifies, prints and parses back. [`Pipeline::standard`]
//! lists them in order.

pub mod analysis;
mod decision;
pub mod expression;
pub mod lift;
mod lower;
mod manager;
mod note;
mod pipeline;
#[path = "rewrite/mod.rs"]
mod rule_engine;
mod standard_rules;
pub mod transform;
#[doc(hidden)]
pub mod vulkan;

pub use decision::Decision;
#[doc(hidden)]
pub use lower::{requirements, small_floats::SmallFloat, triples::Architecture};
pub use manager::{Construct, InputOptions, Pass, PassOptions, Pipeline, Session, Sighting, driver};
pub use note::{Note, NoteKind};

/// Rewrite rules: their settings, their checker, and a pass that applies them to a dialect of your own.
pub mod rewrite {
    pub use crate::rule_engine::*;
    pub use crate::transform::apply_rules::pass;
}

#[doc(hidden)]
pub mod symbols {
    pub use crate::analysis::SymbolGraph;
}
