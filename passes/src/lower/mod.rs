//! Lowers LLVM's arithmetic, casts, composites, calls and branches.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
