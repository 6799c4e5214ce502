//! Generated programs must give the same bytes on the host through LLVM, in the interpreter before and after the
//! pipeline, and on the drivers, at each level of optimisation. `scripts/fuzz differential` runs this on other seeds.

use std::fmt::Write;
use std::ops::Range;
use std::process::Command;

use fastrand::Rng;
use spirula::run::{Device, Launch, Program, Results, check_each};
use spirula::{Compiler, Environment, Target};

use super::generator::{INPUT_BYTES, OUTPUT_BYTES, program};
use crate::support::{HEADER, output_of, run_on, validate};

/// Holds the seeds to try, as in `100..110`.
const SEEDS: &str = "SPIRULA_SEEDS";

const INPUTS_OF_EACH: u64 = 3;

/// One run of one program.
struct Case {
    seed: u64,
    input: Vec<u8>,
}

impl Case {
    fn new(seed: u64, row: u64) -> Case {
        let mut random = Rng::with_seed(seed * INPUTS_OF_EACH + row);
        let edge = |random: &mut Rng| [0, 1, u32::MAX, 1 << 31, u32::MAX >> 1][random.usize(..5)];
        let words = (0..INPUT_BYTES / 4).map(|_| if row == 0 { edge(&mut random) } else { random.u32(..) });
        Case { seed, input: words.flat_map(u32::to_le_bytes).collect() }
    }

    fn launch(&self) -> Launch {
        Launch::new(&format!("k{}", self.seed)).buffer(&self.input).buffer(&[0_u8; OUTPUT_BYTES])
    }
}

/// The output of each case, with the programs compiled for this machine by LLVM.
fn on_host(programs: &str, cases: &[Case]) -> Vec<Vec<u8>> {
    let mut text = programs.replace("spir_kernel ", "").replace("spir_func ", "");
    let mut calls = String::new();
    for (index, Case { seed, input }) in cases.iter().enumerate() {
        let bytes = input.iter().map(|byte| format!("i8 {byte}")).collect::<Vec<_>>().join(", ");
        writeln!(text, "@in{index} = addrspace(1) global [{INPUT_BYTES} x i8] [{bytes}], align 64").unwrap();
        writeln!(calls, "call void @k{seed}(ptr addrspace(1) @in{index}, ptr addrspace(1) @out)").unwrap();
        writeln!(calls, "call i64 @write(i32 1, ptr addrspace(1) @out, i64 {OUTPUT_BYTES})").unwrap();
    }
    writeln!(text, "@out = addrspace(1) global [{OUTPUT_BYTES} x i8] zeroinitializer, align 64").unwrap();
    writeln!(text, "declare i64 @write(i32, ptr addrspace(1), i64)\ndefine i32 @main() {{\n{calls}ret i32 0\n}}")
        .unwrap();
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    // Without the option LLVM calls a runtime library for wide divisions.
    let printed = output_of(Command::new("lli-22").args(["-O1", "-expand-div-rem-bits=64"]).arg(file.path()));
    assert_eq!(printed.len(), cases.len() * OUTPUT_BYTES);
    printed.chunks(OUTPUT_BYTES).map(Vec::from).collect()
}

/// Keeps the program of `case`, and says what `check_each` makes of it.
fn investigate(case: &Case, compiler: &Compiler) -> String {
    let text = format!("{HEADER}{}", program(&format!("k{}", case.seed), case.seed));
    let path = format!("{}/seed-{}.ll", env!("CARGO_TARGET_TMPDIR"), case.seed);
    std::fs::write(&path, &text).unwrap();
    let module = compiler.import(&path, text.as_bytes());
    let verdict = module.and_then(|module| check_each(compiler, module, &case.launch(), None));
    format!(
        "{path}: {}",
        verdict.map_or_else(|error| error.to_string(), |_| "no pass changes the interpreter's result".into())
    )
}

fn compare(seeds: Range<u64>) {
    let programs: String = seeds.clone().map(|seed| program(&format!("k{seed}"), seed)).collect();
    let cases: Vec<Case> = seeds.flat_map(|seed| (0..INPUTS_OF_EACH).map(move |row| Case::new(seed, row))).collect();
    let (expected, text) = (on_host(&programs, &cases), format!("{HEADER}{programs}"));
    let launches: Vec<Launch> = cases.iter().map(Case::launch).collect();
    let check = |runner: &str, compiler: &Compiler, results: Vec<spirula::Result<Results>>| {
        for ((case, results), expected) in cases.iter().zip(results).zip(&expected) {
            let problem = match results {
                Ok(results) if results.contents[1] == *expected => continue,
                Ok(_) => "differs from the host".into(),
                Err(error) => format!("fails: {error}"),
            };
            panic!("{runner} {problem}\n{}", investigate(case, compiler));
        }
    };
    let interpret = |module| {
        let program = Program::interpret(module).unwrap();
        launches.iter().map(|launch| program.run(launch)).collect()
    };
    let input = Compiler::default().import("generated.ll", text.as_bytes()).unwrap();
    check("the interpreted input", &Compiler::default(), interpret(input.clone()));
    for (environment, driver) in [(Environment::OpenCl, Device::OpenCl(0)), (Environment::Vulkan, Device::Vulkan(0))] {
        for level in 0..=2 {
            let (target, mut module) = (Target::new(environment), input.clone());
            let compiler = Compiler::new(target.clone())
                .with_optimization_level(level)
                .with_reflection(true)
                .with_verification(false);
            if let Err(error) = compiler.run_passes(&mut module, None) {
                check(&format!("compiling for {driver} at -O{level}"), &compiler, vec![Err(error)]);
            }
            check(&format!("the interpreted code for {driver} at -O{level}"), &compiler, interpret(module.clone()));
            let output = compiler.compile_module(module).unwrap();
            validate(&target, &output);
            let results = run_on(driver, &output.bytes(), output.reflection(), &launches);
            check(&format!("{driver} at -O{level}"), &compiler, results.into_iter().map(Ok).collect());
        }
    }
}

#[test]
fn generated_programs_give_the_same_bytes_everywhere() {
    let seeds = std::env::var(SEEDS).unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    compare(first.parse().unwrap()..end.parse().unwrap());
}
