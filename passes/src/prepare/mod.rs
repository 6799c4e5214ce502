//! Puts functions into the shape that the other passes and the binary form expect.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
pub(crate) const FINAL_PASSES: Stage = &[];
