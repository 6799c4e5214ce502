//! Running kernels: arrays, arguments, and the commands that take them.

mod arrays;
mod command;
mod tune;
