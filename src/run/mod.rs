//! Runs kernels, in the interpreter or on a driver.
//!
//! A [`Program`] is a module that is ready for one [`Device`]. It runs a [`Launch`], which holds the bytes of each
//! argument, and gives [`Results`].

mod describe;
mod device;
mod image;
mod interpreted;
mod kernel;
mod launch;
#[cfg(not(feature = "drivers"))]
mod no_drivers;
#[cfg(feature = "drivers")]
mod opencl;
mod program;
mod reflection;
mod timing;
#[cfg(feature = "drivers")]
mod vulkan;

pub use device::Device;
pub use image::{Addressing, Image, Sampler, channel_order, channel_type};
pub use kernel::{ImageShape, Kernel, Layout, Memref, Number, Parameter, ParameterKind};
pub use launch::{Argument, Grid, Launch, Results};
#[cfg(not(feature = "drivers"))]
use no_drivers::{opencl, vulkan};
pub use program::Program;
pub(crate) use reflection::reflect;
pub use timing::Timing;

use crate::{Error, ErrorKind};

fn usage(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, message)
}
