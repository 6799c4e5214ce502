//! What a kernel asks of its host, and what a launch gives it. The compiler reflects it, and the hosts fulfil it.

pub(crate) mod describe;
pub(crate) mod image;
pub(crate) mod kernel;
pub(crate) mod launch;
pub(crate) mod reflection;

use self::image::{Image, Sampler};
use self::kernel::{ImageShape, Kernel, Layout, Memref, Number, Parameter, ParameterKind};
use self::launch::{Argument, Launch};
use crate::usage;
