//! Runs kernels on Intel's OpenCL runtime for CPUs, and on lavapipe.
//!
//! Both need a newer C++ library than the one that LLVM has brought into this process, and a wrong kernel can crash
//! them. So each module runs in a child: this binary again, with that library preloaded and only one test chosen.

use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};
use spirula::Output;
use spirula::run::{Device, Launch, Program, Results};

use super::{output_of, tool};

/// Names the folder through which a child gets its job, and gives its results.
const JOB: &str = "SPIRULA_DRIVER_JOB";

#[derive(Serialize, Deserialize)]
struct Job {
    device: Device,
    reflection: Option<String>,
    launches: Vec<Launch>,
}

/// Lets `command` find the test tools' driver for `device`, and no other of that API.
pub fn with_driver(command: &mut Command, device: Device) -> &mut Command {
    let (variable, manifests, library) = match device {
        Device::OpenCl(_) => ("OCL_ICD_VENDORS", "opencl/etc/OpenCL/vendors", "opencl/lib/libstdc++.so.6"),
        Device::Vulkan(_) => ("VK_ICD_FILENAMES", "vulkan/share/vulkan/icd.d", "vulkan/lib/libstdc++.so.6"),
        _ => return command,
    };
    command.env(variable, tool(manifests)).env("LD_PRELOAD", tool(library))
}

/// Runs `launch` on the OpenCL driver.
#[track_caller]
pub fn run(output: &Output, launch: Launch) -> Results {
    run_all(&output.bytes(), &[launch]).remove(0)
}

/// Builds `module` once on the OpenCL driver, and runs each launch with buffers of its own.
#[track_caller]
pub fn run_all(module: &[u8], launches: &[Launch]) -> Vec<Results> {
    run_on(Device::OpenCl(0), module, None, launches)
}

/// Builds `module` once on `device`, and runs each launch with buffers of its own.
#[track_caller]
pub fn run_on(device: Device, module: &[u8], reflection: Option<&str>, launches: &[Launch]) -> Vec<Results> {
    let folder = tempfile::tempdir().unwrap();
    let job = Job { device, reflection: reflection.map(String::from), launches: launches.into() };
    std::fs::write(folder.path().join("module"), module).unwrap();
    std::fs::write(folder.path().join("job"), serde_json::to_vec(&job).unwrap()).unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", "support::drivers::the_driver_runs_a_kernel", "--nocapture"]).env(JOB, folder.path());
    output_of(with_driver(&mut child, device));
    serde_json::from_slice(&std::fs::read(folder.path().join("results")).unwrap()).unwrap()
}

#[test]
fn the_driver_runs_a_kernel() {
    if let Some(folder) = std::env::var_os(JOB) {
        return serve(Path::new(&folder));
    }
    let kernel = "spirula.ir 1
        kernel @k : fn(ptr<1>) -> void body {
        ^entry(%out: ptr<1>):
          llvm.store(%out, 7:i32)
          llvm.return()
        }";
    assert_eq!(run(&super::compile(kernel), Launch::new("k").buffer(&[0_u32])).get::<u32>(0), [7]);
}

fn serve(folder: &Path) {
    let read = |name| std::fs::read(folder.join(name)).unwrap();
    let job: Job = serde_json::from_slice(&read("job")).unwrap();
    let program = Program::load(job.device, "module", &read("module"), job.reflection.as_deref()).unwrap();
    let results: Vec<Results> = job.launches.iter().map(|launch| program.run(launch).unwrap()).collect();
    std::fs::write(folder.join("results"), serde_json::to_vec(&results).unwrap()).unwrap();
}
