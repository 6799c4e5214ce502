//! The devices that kernels run on, and what each kind's host must do.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::reflection::Reflection;
use super::{Kernel, Launch, Results, opencl, usage, vulkan};
use crate::{Environment, Error, Result, Target};

/// Where a kernel runs. It is written `interpreter`, `opencl`, `opencl:N`, `vulkan` or `vulkan:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Device {
    /// The interpreter, which needs no driver.
    #[default]
    Interpreter,
    /// The OpenCL device of this number, counting through all platforms.
    OpenCl(usize),
    /// The Vulkan device of this number.
    Vulkan(usize),
}

impl Device {
    /// Every device, with the name that it gives itself. An API whose drivers cannot be loaded has none.
    pub fn list() -> Vec<(Device, String)> {
        let mut devices = vec![(Device::Interpreter, "spirula's interpreter".into())];
        devices.extend((0..).map(Device::OpenCl).zip(opencl::device_names().unwrap_or_default()));
        devices.extend((0..).map(Device::Vulkan).zip(vulkan::device_names().unwrap_or_default()));
        devices
    }

    /// The API whose modules it takes. The interpreter takes any.
    pub fn environment(self) -> Option<Environment> {
        match self {
            Device::Interpreter => None,
            Device::OpenCl(_) => Some(Environment::OpenCl),
            Device::Vulkan(_) => Some(Environment::Vulkan),
        }
    }

    /// The portable target of its API, with the version, extensions, capabilities and limits that it reports.
    ///
    /// # Errors
    /// If there is no such device, or it cannot run SPIR-V.
    pub fn profile(self) -> Result<Target> {
        match self {
            Device::Interpreter => Ok(Target::default()),
            Device::OpenCl(number) => opencl::profile(number),
            Device::Vulkan(number) => vulkan::profile(number),
        }
    }

    /// Hands a SPIR-V module to the driver. Vulkan needs its reflection data.
    pub(super) fn load(self, words: &[u32], reflection: Option<Reflection>) -> Result<Box<dyn Host>> {
        match (self, reflection) {
            (Device::OpenCl(number), _) => opencl::load(number, words),
            (Device::Vulkan(number), Some(reflection)) => vulkan::load(number, words, reflection),
            _ => Err(usage(format!("`{self}` cannot load this module"))),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Device> {
        let (api, number) = text.split_once(':').unwrap_or((text, "0"));
        match (api, number.parse()) {
            ("interpreter", Ok(0)) => Ok(Device::Interpreter),
            ("opencl", Ok(number)) => Ok(Device::OpenCl(number)),
            ("vulkan", Ok(number)) => Ok(Device::Vulkan(number)),
            _ => Err(usage(format!("`{text}` is not `interpreter`, `opencl[:N]` or `vulkan[:N]`"))),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Device::Interpreter => f.write_str("interpreter"),
            Device::OpenCl(number) => write!(f, "opencl:{number}"),
            Device::Vulkan(number) => write!(f, "vulkan:{number}"),
        }
    }
}

/// A module that is ready to run on a device.
pub(super) trait Host: Send + Sync {
    /// Gives the device the arguments of `launch`, which fits `kernel`.
    fn bind<'a>(&'a self, kernel: &Kernel, launch: &'a Launch) -> Result<Box<dyn Bound + 'a>>;
}

/// A kernel with its arguments.
pub(super) trait Bound {
    /// Gives the buffers and images their first content, runs the kernel, and tells how long the kernel alone took.
    fn execute(&mut self) -> Result<Duration>;

    /// What the last run left behind.
    fn results(self: Box<Self>) -> Result<Results>;
}

/// Device `number` of `devices`, which the drivers of `api` offer.
#[cfg(feature = "drivers")]
pub(super) fn choose<T: Copy>(api: &str, devices: &[T], number: usize) -> Result<T> {
    devices.get(number).copied().ok_or_else(|| match devices.len() {
        0 => no_device(api, "no driver offers one"),
        count => usage(format!("there is no {api} device {number}: they are numbered from 0 to {}", count - 1))
            .with_help("`spirula devices` lists them"),
    })
}

/// The error for an API that has no device, for this `reason`.
#[cfg(feature = "drivers")]
pub(super) fn no_device(api: &str, reason: &str) -> Error {
    Error::unsupported(format!("there is no {api} device: {reason}"))
        .with_help("install a driver; one that brings a newer libstdc++ than the system's needs that in LD_PRELOAD")
}
