//! The evaluators, and the interpreter that runs them.

#[cfg(all(feature = "llvm", feature = "drivers"))]
mod builtins;
#[cfg(feature = "llvm")]
mod check_each;
#[cfg(all(feature = "llvm", feature = "drivers"))]
mod differential;
mod evaluators;
#[cfg(feature = "llvm")]
mod faults;
#[cfg(all(feature = "llvm", feature = "drivers"))]
mod generator;
#[cfg(feature = "llvm")]
mod kernels;
mod own_dialect;
