//! Gives opaque pointers their pointee types.

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];
