//! Vulkan compute shaders, dispatched on lavapipe as their reflection data says.

#![cfg(feature = "llvm")]

mod control_flow;
mod device;
mod interface;
mod kernels;
mod maths;

use std::process::Command;

use serde_json::Value as Json;
use spirula::{Compiler, Output, Target};

use crate::support::{Launch, Results, output_of, tool, validate};

/// Names the folder through which a child gets its module and launches, and gives its results.
const JOB: &str = "SPIRULA_VULKAN_JOB";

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

    /// Runs each launch in a child, because lavapipe needs its own C++ library and a wrong shader can crash it.
    #[track_caller]
    fn dispatch(&self, launches: &[Launch]) -> Vec<Results> {
        let job = tempfile::tempdir().unwrap();
        std::fs::write(job.path().join("module"), self.output.bytes()).unwrap();
        std::fs::write(job.path().join("launches"), serde_json::to_vec(&(&self.reflection, launches)).unwrap())
            .unwrap();
        output_of(
            Command::new(std::env::current_exe().unwrap())
                .args(["--exact", "vulkan::the_driver_runs_a_shader", "--nocapture"])
                .env(JOB, job.path())
                .env("VK_ICD_FILENAMES", tool("vulkan/share/vulkan/icd.d"))
                .env("LD_PRELOAD", tool("vulkan/lib/libstdc++.so.6")),
        );
        serde_json::from_slice(&std::fs::read(job.path().join("results")).unwrap()).unwrap()
    }
}

#[test]
fn the_driver_runs_a_shader() {
    if let Some(job) = std::env::var_os(JOB).map(std::path::PathBuf::from) {
        let read = |name| std::fs::read(job.join(name)).unwrap();
        let (reflection, launches): (Json, Vec<Launch>) = serde_json::from_slice(&read("launches")).unwrap();
        let results = device::run(&read("module"), &reflection, &launches);
        return std::fs::write(job.join("results"), serde_json::to_vec(&results).unwrap()).unwrap();
    }
    let kernel = "define spir_kernel void @k(ptr addrspace(1) %out) { store i32 7, ptr addrspace(1) %out ret void }";
    let results = Shader::new(&lavapipe(), kernel).dispatch(&[Launch::new("k").buffer(&[0_u32])]);
    assert_eq!(results[0].get::<u32>(0), [7]);
}
