//! Times the library's maths functions beside the Vulkan device's own instructions, and prints a Markdown table.
//!
//! It runs on the first Vulkan device.

use std::error::Error;

use spirula::run::{Device, Launch, Program};
use spirula::{Compiler, Environment, Target};

/// Each operation, with `T` for its type and `F` for its flags, and whether the device has it for doubles.
const OPERATIONS: [(&str, &str, bool); 12] = [
    ("x / y", "fdiv F T %x, %y", true),
    ("sqrt", "call F T @llvm.sqrt(T %x)", true),
    ("exp", "call F T @llvm.exp(T %x)", false),
    ("log", "call F T @llvm.log(T %x)", false),
    ("pow", "call F T @llvm.pow(T %x, T %y)", false),
    ("sin", "call F T @llvm.sin(T %x)", false),
    ("cos", "call F T @llvm.cos(T %x)", false),
    ("tan", "call F T @llvm.tan(T %x)", false),
    ("asin", "call F T @llvm.asin(T %x)", false),
    ("atan2", "call F T @llvm.atan2(T %x, T %y)", false),
    ("sinh", "call F T @llvm.sinh(T %x)", false),
    ("tanh", "call F T @llvm.tanh(T %x)", false),
];

const INVOCATIONS: usize = 1 << 14;
const TURNS: usize = 64;

fn main() -> Result<(), Box<dyn Error>> {
    println!("| Nanoseconds a result | `float` | The device's | `double` | The device's |\n|---|--:|--:|--:|--:|");
    for (name, operation, has_doubles) in OPERATIONS {
        print!("| `{name}` |");
        for (ty, flags) in [("float", ""), ("float", "fast"), ("double", ""), ("double", "fast")] {
            match ty == "double" && flags == "fast" && !has_doubles {
                true => print!(" |"),
                false => print!(" {:.2} |", nanoseconds(ty, &operation.replace('F', flags))?),
            }
        }
        println!();
    }
    Ok(())
}

fn nanoseconds(ty: &str, operation: &str) -> spirula::Result<f64> {
    let compiler = Compiler::new(Target::new(Environment::Vulkan));
    let program = Program::compile(Device::Vulkan(0), &compiler, "maths.ll", kernel(ty, operation).as_bytes())?;
    let launch = Launch::new("k").global_size(&[INVOCATIONS]).buffer(&vec![0_f64; INVOCATIONS]);
    Ok(program.time(&launch)?.1.median.as_secs_f64() * 1e9 / (INVOCATIONS * TURNS) as f64)
}

/// Each invocation sums the operation's results at points from 0 to 1.
fn kernel(ty: &str, operation: &str) -> String {
    let text = format!(
        "target triple = \"spirv64-unknown-unknown\"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @k(ptr addrspace(1) %out) {{
start:
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %number = uitofp i64 %id to T
  %first = fmul T %number, {first_step:#x}
  br label %loop
loop:
  %turn = phi i32 [ 0, %start ], [ %next_turn, %loop ]
  %x = phi T [ %first, %start ], [ %y, %loop ]
  %sum = phi T [ 0.0, %start ], [ %next_sum, %loop ]
  %y = fadd T %x, {step:#x}
  %result = {operation}
  %next_sum = fadd T %sum, %result
  %next_turn = add i32 %turn, 1
  %is_done = icmp eq i32 %next_turn, {TURNS}
  br i1 %is_done, label %end, label %loop
end:
  %place = getelementptr T, ptr addrspace(1) %out, i64 %id
  store T %next_sum, ptr addrspace(1) %place
  ret void
}}",
        first_step = (1.0 / (INVOCATIONS * TURNS) as f64).to_bits(),
        step = (1.0 / TURNS as f64).to_bits(),
    );
    text.replace('T', ty)
}
