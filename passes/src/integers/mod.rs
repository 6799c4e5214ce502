//! Splits and promotes integers that the target lacks.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
