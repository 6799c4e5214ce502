//! Lowers LLVM's intrinsics and atomic instructions.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
