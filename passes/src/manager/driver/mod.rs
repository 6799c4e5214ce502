//! The drivers that passes are written with: over functions, over operations, and over types.

mod functions;
mod ops;
pub(crate) mod split;

pub use functions::{Scope, for_each_body};
pub use ops::{Rewrite, remove_dead_ops, rewrite_ops};
