//! Runs kernels, in the interpreter or on a driver.
//!
//! A [`Program`] is a module that is ready for one [`Device`]. It runs a [`Launch`], which holds the bytes of each
//! argument, and gives [`Results`]. A [`Kernel`] says what its parameters take, and makes a launch's arguments from
//! numbers and [`Array`]s.

mod array;
mod device;
mod input;
mod interpreted;
mod interpreter;
#[cfg(not(feature = "drivers"))]
mod no_drivers;
mod npy;
mod numbers;
#[cfg(feature = "drivers")]
mod opencl;
mod program;
mod specialization;
mod timing;
pub(crate) mod tune;
#[cfg(feature = "drivers")]
mod vulkan;

pub use array::{Array, Element};
pub use device::Device;
pub use image::{Addressing, Image, Sampler, channel_order, channel_type};
pub use input::Input;
pub use interpreter::check_each;
pub use kernel::{ImageShape, Kernel, Layout, Memref, Number, Parameter, ParameterKind};
pub use launch::{Argument, Grid, Launch, Results};
#[cfg(not(feature = "drivers"))]
use no_drivers::{opencl, vulkan};
pub use program::Program;
pub(crate) use program::is_binary;
pub use timing::Timing;

use crate::interface::{describe, image, kernel, launch, reflection};
use crate::usage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/running.md")]
struct RunningPage;
