//! The OpenCL host.

#![allow(unsafe_code)]

mod bind;
mod profile;

use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use opencl3::program::Program;

pub(super) use self::profile::profile;
use super::device::{Bound, Host, choose, no_device};
use super::{Kernel, Launch};
use crate::{Error, Result};

/// A module that a driver has built.
struct Built {
    program: Program,
    context: Context,
}

fn devices() -> Result<Vec<Device>> {
    let platforms = get_platforms().map_err(|ClError(code)| match code {
        DLOPEN_RUNTIME_LOAD_FAILED => no_device("OpenCL", "the library libOpenCL cannot be loaded"),
        _ => no_device("OpenCL", "no driver can be loaded"),
    })?;
    let ids = platforms.iter().flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default());
    Ok(ids.map(Device::new).collect())
}

pub(super) fn device_names() -> Result<Vec<String>> {
    let name = |device: &Device| Ok(format!("{} ({})", device.name()?.trim(), device.version()?.trim()));
    devices()?.iter().map(name).collect::<Result<_, ClError>>().map_err(failure("name a device"))
}

/// Device `number`, if it takes SPIR-V.
fn open(number: usize) -> Result<Device> {
    let device = choose("OpenCL", &devices()?, number)?;
    if !device.il_version().is_ok_and(|languages| languages.contains("SPIR-V")) {
        let name = device.name().unwrap_or_default();
        return Err(Error::unsupported(format!("the OpenCL driver of `{name}` does not take SPIR-V")));
    }
    Ok(device)
}

pub(super) fn load(number: usize, words: &[u32]) -> Result<Box<dyn Host>> {
    let device = open(number)?;
    let context = Context::from_device(&device).map_err(failure("open the device"))?;
    let mut program =
        Program::create_from_il(&context, bytemuck::cast_slice(words)).map_err(failure("read the module"))?;
    if let Err(error) = program.build(&[device.id()], "") {
        let log = program.get_build_log(device.id()).unwrap_or_default();
        return Err(Error::unsupported(format!("the OpenCL driver refused the module ({error}):\n{}", log.trim_end())));
    }
    Ok(Box::new(Built { program, context }))
}

impl Host for Built {
    fn bind<'a>(&'a self, kernel: &Kernel, launch: &'a Launch) -> Result<Box<dyn Bound + 'a>> {
        Ok(Box::new(bind::Enqueued::new(self, kernel, launch)?))
    }
}

/// Turns the driver's code into an error that says what it could not do.
fn failure(action: &str) -> impl Fn(ClError) -> Error {
    move |error| Error::unsupported(format!("the OpenCL driver could not {action}: {error}"))
}
