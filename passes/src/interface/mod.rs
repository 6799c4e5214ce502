//! Turns LLVM's attributes and metadata into decorations and execution modes.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
