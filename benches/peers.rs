//! Times spirula beside `llvm-spirv` and `llc` on generated modules, and prints Markdown tables.
//!
//! `scripts/bench` installs the peers and runs this. The variables in [`PROGRAMS`] name other ones; the assembler and
//! the optimiser must be no newer than either peer.

mod shapes;

use std::error::Error;
use std::fmt::Write;
use std::hint::black_box;
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs};

use spirula::Compiler;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A name, a number of kernels, the stages in each, and how many runs the quickest is taken from.
const CASES: [(&str, usize, usize, usize); 3] =
    [("one small kernel", 1, 13, 30), ("600 kernels", 600, 27, 5), ("one long kernel", 1, 2000, 5)];

const COMMANDS: [&str; 3] = [
    "spirula compile input.bc -o output.spv",
    "llvm-spirv input.bc -o output.spv",
    "llc -O0 -filetype=obj input.bc -o output.spv",
];

/// The word that stands for a program in a command, the variable that names the program, and its default.
const PROGRAMS: [(&str, &str, &str); 6] = [
    ("spirula", "SPIRULA", env!("CARGO_BIN_EXE_spirula")),
    ("llvm-spirv", "LLVM_SPIRV", "llvm-spirv-19"),
    ("llc", "LLC", "llc-22"),
    ("llvm-as", "LLVM_AS", "llvm-as-19"),
    ("opt", "OPT", "opt-19"),
    ("mlir-translate", "MLIR_TRANSLATE", "mlir-translate-22"),
];

const LIBRARY_RUNS: usize = 200;

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    env::set_current_dir(&scratch)?;
    let tools =
        Tools(PROGRAMS.map(|(word, variable, default)| (word, env::var(variable).unwrap_or_else(|_| default.into()))));

    println!("| Input | Instructions | Reading alone | spirula | llvm-spirv | llc -O0 | Faster peer ÷ spirula |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let mut translator_times = Vec::new();
    for (name, kernels, stages, runs) in CASES {
        let instructions = tools.assemble(&module(kernels, stages)?)?;
        let run =
            |index| COMMANDS.get(index).map_or_else(|| floor(&tools, "input.bc"), |command: &&str| tools.run(command));
        let times = quickest(runs, COMMANDS.len() + 1, run)?;
        print!("| {name} | {instructions} | {:.1} ms |", milliseconds(times[COMMANDS.len()]));
        for (command, &time) in COMMANDS.iter().zip(&times) {
            tools.run(&format!("time -f %M -o memory {command}"))?;
            let kilobytes: u64 = fs::read_to_string("memory")?.trim().parse()?;
            print!(" {:.1} ms, {} MB |", milliseconds(time), kilobytes / 1024);
        }
        println!(" {:.1} |", times[1].min(times[2]).div_duration_f64(times[0]));
        translator_times.push(times[1]);
    }

    let (name, kernels, stages, _) = CASES[0];
    let time = library_time(&module(kernels, stages)?)?;
    println!("\n| Input | Library, built IR to bytes | llvm-spirv as a process ÷ library |\n|---|--:|--:|");
    println!("| {name} | {:.3} ms | {:.0} |\n", milliseconds(time), translator_times[0].div_duration_f64(time));
    shapes::print_table(&tools)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The least time of each of `count` contestants. They take turns, so that a noisy moment hits them alike.
fn quickest(runs: usize, count: usize, run: impl Fn(usize) -> Result<Duration>) -> Result<Vec<Duration>> {
    let mut times = vec![Duration::MAX; count];
    for _ in 0..runs {
        for (index, time) in times.iter_mut().enumerate() {
            *time = run(index)?.min(*time);
        }
    }
    Ok(times)
}

/// The time of a process that starts, reads and verifies `input`, and ends. A pass's name can only be checked once the
/// input has been read, so a wrong one stops the command at just that point.
fn floor(tools: &Tools, input: &str) -> Result<Duration> {
    let (time, output) = tools.attempt(&format!("spirula compile {input} --print-after nothing -o output.spv"))?;
    let message = String::from_utf8_lossy(&output.stderr);
    if message.contains("there is no pass `nothing`") {
        Ok(time)
    } else {
        Err(format!("{input} was not read: {message}").into())
    }
}

/// Each word of [`PROGRAMS`], and its program.
struct Tools([(&'static str, String); PROGRAMS.len()]);

impl Tools {
    fn attempt(&self, command: &str) -> Result<(Duration, Output)> {
        let spell = |word| self.0.iter().find(|row| row.0 == word).map_or(word, |row| row.1.as_str());
        let words: Vec<&str> = command.split_whitespace().map(spell).collect();
        let start = Instant::now();
        let output = Command::new(words[0]).args(&words[1..]).output();
        Ok((start.elapsed(), output.map_err(|error| format!("cannot run {}: {error}", words[0]))?))
    }

    fn run(&self, command: &str) -> Result<Duration> {
        match self.attempt(command)? {
            (time, output) if output.status.success() => Ok(time),
            (_, output) => Err(format!("`{command}` failed: {}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    }

    fn run_all(&self, commands: &[&str]) -> Result<Duration> {
        commands.iter().map(|command| self.run(command)).sum()
    }

    /// Writes `text` as `input.ll` and `input.bc`, and counts its instructions.
    fn assemble(&self, text: &str) -> Result<usize> {
        fs::write("input.ll", text)?;
        self.run("llvm-as input.ll -o input.bc")?;
        Ok(text.lines().filter(|line| line.starts_with(' ')).count())
    }
}

/// The median time from a module in a fresh context to bytes, with one compiler for all runs.
fn library_time(text: &str) -> Result<Duration> {
    let compiler = Compiler::default();
    // Our own parser builds the module on this thread, as a front end does. LLVM's reader would still be freeing its copy.
    let (printed, mut times) = (compiler.import("input.ll", text.as_bytes())?.to_string(), Vec::new());
    for _ in 0..LIBRARY_RUNS {
        let module = compiler.import("input.sir", printed.as_bytes())?;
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
