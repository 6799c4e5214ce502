//! Times spirula beside `llvm-spirv` and `llc` on generated modules, and prints Markdown tables.
//!
//! `scripts/bench` installs the peers and runs this. The variables `LLVM_SPIRV`, `LLC` and `LLVM_AS` name other ones;
//! the assembler must be no newer than either peer.

use std::error::Error;
use std::fmt::Write;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use spirula::Compiler;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A name, a number of kernels, the stages in each, and how many runs the quickest is taken from.
const CASES: [(&str, usize, usize, usize); 3] =
    [("one small kernel", 1, 13, 30), ("600 kernels", 600, 27, 5), ("one long kernel", 1, 2000, 5)];

const LIBRARY_RUNS: usize = 200;

struct Cost {
    time: Duration,
    kilobytes: u64,
}

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    env::set_current_dir(&scratch)?;
    let tool = |variable, default: &str| env::var(variable).unwrap_or_else(|_| default.into());
    let (translator, llc) = (tool("LLVM_SPIRV", "llvm-spirv-19"), tool("LLC", "llc-22"));
    let commands: [&[&str]; 3] =
        [&[env!("CARGO_BIN_EXE_spirula"), "compile"], &[&translator], &[&llc, "-O0", "-filetype=obj"]];

    println!("| Input | Instructions | spirula | llvm-spirv | llc -O0 | Faster peer ÷ spirula |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut translator_times = Vec::new();
    for (name, kernels, stages, runs) in CASES {
        let text = module(kernels, stages)?;
        fs::write("input.ll", &text)?;
        run(Command::new(tool("LLVM_AS", "llvm-as-19")).args(["input.ll", "-o", "input.bc"]))?;
        let mut costs = commands.map(|_| Cost { time: Duration::MAX, kilobytes: 0 });
        // The commands take turns, so that a noisy moment hits them alike.
        for _ in 0..runs {
            for (cost, command) in costs.iter_mut().zip(commands) {
                cost.time = cost.time.min(run(Command::new(command[0]).args(&command[1..]).args(FILES))?);
            }
        }
        print!("| {name} | {} |", text.lines().filter(|line| line.starts_with(' ')).count());
        for (cost, command) in costs.iter_mut().zip(commands) {
            run(Command::new("time").args(["-f", "%M", "-o", "memory"]).args(command).args(FILES))?;
            cost.kilobytes = fs::read_to_string("memory")?.trim().parse()?;
            print!(" {:.1} ms, {} MB |", milliseconds(cost.time), cost.kilobytes / 1024);
        }
        println!(" {:.1} |", costs[1].time.min(costs[2].time).div_duration_f64(costs[0].time));
        translator_times.push(costs[1].time);
    }

    let (name, kernels, stages, _) = CASES[0];
    let time = library_time(&module(kernels, stages)?)?;
    println!("\n| Input | Library, built IR to bytes | llvm-spirv as a process ÷ library |\n|---|--:|--:|");
    println!("| {name} | {:.3} ms | {:.0} |", milliseconds(time), translator_times[0].div_duration_f64(time));
    Ok(())
}

const FILES: [&str; 3] = ["input.bc", "-o", "output.spv"];

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn run(command: &mut Command) -> Result<Duration> {
    let program = Path::new(command.get_program()).display().to_string();
    let start = Instant::now();
    let status = command.status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if status.success() { Ok(start.elapsed()) } else { Err(format!("{program} failed: {status}").into()) }
}

/// The median time from a module in a fresh context to bytes, with one compiler for all runs.
fn library_time(text: &str) -> Result<Duration> {
    let compiler = Compiler::default();
    let mut times = Vec::new();
    for _ in 0..LIBRARY_RUNS {
        let module = compiler.import("input.ll", text.as_bytes())?;
        let start = Instant::now();
        black_box(compiler.compile_module(module)?.bytes());
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[LIBRARY_RUNS / 2])
}

/// Kernels that are chains of stages, each with a load, integer and float arithmetic, and a conditional store.
fn module(kernels: usize, stages: usize) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from(
        "target triple = \"spirv64-unknown-unknown\"
declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func float @_Z4sqrtf(float)
",
    );
    for kernel in 0..kernels {
        writeln!(
            text,
            "define spir_kernel void @kernel{kernel}(ptr addrspace(1) %in, ptr addrspace(1) %out, float %f0) {{
stage0:
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %h0 = trunc i64 %id to i32
  %row = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %id
  %result = getelementptr inbounds float, ptr addrspace(1) %out, i64 %id"
        )?;
        for (last, n) in (0..stages).zip(1..) {
            let [first, second] = [(); 2].map(|()| ["add", "sub", "mul", "xor", "or"][random.usize(..5)]);
            let (constant, shift) = (random.u16(2..), random.u8(1..32));
            writeln!(
                text,
                "  %at{n} = getelementptr inbounds i32, ptr addrspace(1) %row, i64 {n}
  %x{n} = load i32, ptr addrspace(1) %at{n}
  %a{n} = {first} i32 %x{n}, %h{last}
  %b{n} = lshr i32 %a{n}, {shift}
  %c{n} = {second} i32 %a{n}, {constant}
  %h{n} = xor i32 %b{n}, %c{n}
  %g{n} = uitofp i32 %h{n} to float
  %m{n} = fmul float %g{n}, %f{last}
  %is{n} = icmp ult i32 %x{n}, {constant}
  br i1 %is{n}, label %then{n}, label %stage{n}
then{n}:
  %r{n} = call spir_func float @_Z4sqrtf(float %m{n})
  %s{n} = fadd float %r{n}, %g{n}
  store float %s{n}, ptr addrspace(1) %result
  br label %stage{n}
stage{n}:
  %f{n} = phi float [ %m{n}, %stage{last} ], [ %s{n}, %then{n} ]"
            )?;
        }
        text += "  ret void\n}\n";
    }
    Ok(text)
}
