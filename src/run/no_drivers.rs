//! Takes the place of both drivers' hosts in a build without them.

use crate::Error;

fn absent(api: &str) -> Error {
    Error::unsupported(format!("this build of spirula cannot use {api} drivers"))
        .with_help("build it with the feature `drivers`")
}

pub(super) mod opencl {
    use super::absent;
    use crate::run::device::Host;
    use crate::{Result, Target};

    pub(in crate::run) fn device_names() -> Result<Vec<String>> {
        Err(absent("OpenCL"))
    }

    pub(in crate::run) fn profile(_: usize) -> Result<Target> {
        Err(absent("OpenCL"))
    }

    pub(in crate::run) fn load(_: usize, _: &[u32]) -> Result<Box<dyn Host>> {
        Err(absent("OpenCL"))
    }
}

pub(super) mod vulkan {
    use super::absent;
    use crate::run::device::Host;
    use crate::run::reflection::Reflection;
    use crate::{Result, Target};

    pub(in crate::run) fn device_names() -> Result<Vec<String>> {
        Err(absent("Vulkan"))
    }

    pub(in crate::run) fn profile(_: usize) -> Result<Target> {
        Err(absent("Vulkan"))
    }

    pub(in crate::run) fn load(_: usize, _: &[u32], _: Reflection) -> Result<Box<dyn Host>> {
        Err(absent("Vulkan"))
    }
}
