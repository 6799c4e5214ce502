//! Operations, control flow and pointers, checked by running kernels.

#![cfg(feature = "llvm")]

mod address_spaces;
mod control;
mod expressions;
mod meaning;
mod operations;
mod pointers;
mod small_floats;

use spirula::run::{Device, Program};
use spirula::{Compiler, Output, Target};

use crate::support::{self, HEADER};

fn compile(text: &str) -> Output {
    support::compile(format!("{HEADER}{text}"))
}

/// A kernel `k(in, out)` with `body`.
fn kernel(body: &str) -> String {
    format!("define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{\n{body}\nret void\n}}\n")
}

/// What `k(in, out)` leaves in `length` words of `out`, for each of `inputs`.
fn outputs(output: &Output, inputs: &[&[i32]], length: usize) -> Vec<Vec<i32>> {
    let launch = |input: &&[i32]| support::Launch::new("k").buffer(input).buffer(&vec![0_i32; length]);
    let launches: Vec<_> = inputs.iter().map(launch).collect();
    support::run_all(&output.bytes(), &launches).iter().map(|results| results.get(1)).collect()
}

/// What `launch` of the module `text` gives on OpenCL, on Vulkan, and interpreted before any lowering.
#[track_caller]
fn on_every_device(text: &str, launch: &support::Launch) -> Vec<support::Results> {
    let lavapipe = Target::profile("lavapipe").unwrap();
    let shader = Compiler::new(lavapipe.clone()).with_reflection(true).compile("input", text.as_bytes()).unwrap();
    support::validate(&lavapipe, &shader);
    let mut results = vec![support::run(&support::compile(text), launch.clone())];
    results.extend(support::run_on(
        Device::Vulkan(0),
        &shader.bytes(),
        shader.reflection(),
        std::slice::from_ref(launch),
    ));
    let input = Compiler::default().import("input", text.as_bytes()).unwrap();
    results.push(Program::interpret(input).unwrap().run(launch).unwrap());
    results
}

/// Lines that store each of the `i32` values `names` in the next word of `%out`.
fn store_all(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let store = |(index, name)| {
        format!(
            "%out{index} = getelementptr i32, ptr addrspace(1) %out, i32 {index}\nstore i32 {name}, ptr addrspace(1) %out{index}\n"
        )
    };
    names.into_iter().enumerate().map(store).collect()
}

/// Lines that load `%x` and `%y` from `%in`.
const LOAD_PAIR: &str = "%x = load i32, ptr addrspace(1) %in\n%second = getelementptr i32, ptr addrspace(1) %in, i32 1\n%y = load i32, ptr addrspace(1) %second\n";
