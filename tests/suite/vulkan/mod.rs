//! Vulkan compute shaders, dispatched on lavapipe as their reflection data says.

#![cfg(feature = "llvm")]

mod control_flow;
mod interface;
mod kernels;
mod maths;
mod meaning;
mod runtime;

use serde_json::Value as Json;
use spirula::run::Device;
use spirula::{Compiler, Output, Target};

use crate::support::{Launch, Results, run_on, validate};

fn lavapipe() -> Target {
    Target::profile("lavapipe").unwrap()
}

/// A device with 32-bit integers only.
fn narrow_target() -> Target {
    let mut target = lavapipe();
    target.missing_capabilities.extend(["Int8", "Int16", "Int64"].map(String::from));
    target
}

struct Shader {
    output: Output,
    reflection: Json,
}

impl Shader {
    /// Compiles and validates any kind of input.
    #[track_caller]
    fn new(target: &Target, input: impl AsRef<[u8]>) -> Shader {
        let output = Compiler::new(target.clone()).with_reflection(true).compile("input", input.as_ref()).unwrap();
        validate(target, &output);
        let reflection = serde_json::from_str(output.reflection().unwrap()).unwrap();
        Shader { output, reflection }
    }

    /// Runs each launch on lavapipe.
    #[track_caller]
    fn dispatch(&self, launches: &[Launch]) -> Vec<Results> {
        run_on(Device::Vulkan(0), &self.output.bytes(), self.output.reflection(), launches)
    }
}

#[test]
fn the_driver_runs_a_shader() {
    let kernel = "define spir_kernel void @k(ptr addrspace(1) %out) { store i32 7, ptr addrspace(1) %out ret void }";
    let results = Shader::new(&lavapipe(), kernel).dispatch(&[Launch::new("k").buffer(&[0_u32])]);
    assert_eq!(results[0].get::<u32>(0), [7]);
}
