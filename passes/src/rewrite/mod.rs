//! Chooses instructions and simplifies, with e-graphs.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];

/// The rules of a compiler and their settings.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Rewriting {}
