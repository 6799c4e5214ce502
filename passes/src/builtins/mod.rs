//! Lowers calls to OpenCL C and SPIR-V builtins.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
