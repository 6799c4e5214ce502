//! Runs kernels, in the interpreter or on a driver.

mod image;
mod launch;

pub use image::{Addressing, Image, Sampler, channel_order, channel_type};
pub use launch::{Argument, Grid, Launch, Results};
