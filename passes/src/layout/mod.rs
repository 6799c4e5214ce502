//! Gives memory and vectors forms that the target has.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
