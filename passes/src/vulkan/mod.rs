//! What a Vulkan compute shader needs beyond an OpenCL kernel.

use crate::pipeline::Stage;

pub(crate) const EARLY_PASSES: Stage = &[];
pub(crate) const MEMORY_PASSES: Stage = &[];
pub(crate) const LATE_PASSES: Stage = &[];
