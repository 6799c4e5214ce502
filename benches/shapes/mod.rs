//! Times spirula on the shapes of real code, each beside the quickest of its baselines that can compile it.

mod inputs;

use std::fs;
use std::time::Duration;

use crate::{Result, Tools, floor, milliseconds, quickest};

const RUNS: usize = 5;

/// A name, and commands that run one after the other. A word of [`Tools`] stands for that program.
type Baseline = (&'static str, &'static [&'static str]);

const TRANSLATOR: Baseline = ("llvm-spirv", &["llvm-spirv input.bc -o output.spv"]);
const LLC: Baseline = ("llc -O0", &["llc -O0 -filetype=obj input.bc -o output.spv"]);

struct Shape {
    name: &'static str,
    text: fn() -> String,
    input: &'static str,
    options: &'static str,
    baselines: &'static [Baseline],
}

const SHAPES: &[Shape] = &[
    Shape {
        name: "fused floats",
        text: inputs::fused_floats,
        input: "input.bc",
        options: "",
        baselines: &[TRANSLATOR, LLC],
    },
    // Neither peer can split an integer, so they do less: they leave that to a driver with the extension.
    Shape {
        name: "256-bit integers",
        text: inputs::wide_integers,
        input: "input.bc",
        options: "",
        baselines: &[
            (
                "llvm-spirv, unsplit",
                &["llvm-spirv --spirv-ext=+SPV_INTEL_arbitrary_precision_integers input.bc -o output.spv"],
            ),
            (
                "llc -O0, unsplit",
                &["llc -O0 -filetype=obj --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers input.bc -o output.spv"],
            ),
        ],
    },
    Shape {
        name: "a user's rules",
        text: inputs::hashes,
        input: "input.bc",
        options: "--rules experiments.rules --cost spv.IMul=100 --cost spv.IAdd=3",
        baselines: &[("llvm-spirv, no rules", TRANSLATOR.1), ("llc -O0, no rules", LLC.1)],
    },
    Shape {
        name: "`-O2` on naive IR",
        text: inputs::naive,
        input: "input.bc",
        options: "-O2",
        baselines: &[
            ("opt -O2, llvm-spirv", &["opt -O2 input.bc -o optimized.bc", "llvm-spirv optimized.bc -o output.spv"]),
            (
                "opt -O2, llc -O0",
                &["opt -O2 input.bc -o optimized.bc", "llc -O0 -filetype=obj optimized.bc -o output.spv"],
            ),
        ],
    },
    Shape {
        name: "MLIR text",
        text: inputs::hashes,
        input: "input.mlir",
        options: "",
        baselines: &[(
            "mlir-translate, llc -O0",
            &[
                "mlir-translate --mlir-to-llvmir input.mlir -o translated.ll",
                "llc -O0 -filetype=obj translated.ll -o output.spv",
            ],
        )],
    },
    // No peer makes a shader of an OpenCL kernel.
    Shape {
        name: "Vulkan, accurate maths",
        text: inputs::maths,
        input: "input.bc",
        options: "--target vulkan",
        baselines: &[("spirula for OpenCL", &["spirula compile input.bc -o output.spv"])],
    },
];

pub fn print_table(tools: &Tools) -> Result<()> {
    fs::write("experiments.rules", include_str!("../../examples/experiments.rules"))?;
    println!("| Shape | Instructions | Reading alone | spirula | Baseline | Its time | Baseline ÷ spirula |");
    println!("|---|--:|--:|--:|---|--:|--:|");
    SHAPES.iter().try_for_each(|shape| print_row(tools, shape))
}

fn print_row(tools: &Tools, shape: &Shape) -> Result<()> {
    let instructions = tools.assemble(&(shape.text)())?;
    if shape.input == "input.mlir" {
        tools.run("mlir-translate --import-llvm input.ll -o input.mlir")?;
    }
    let can_compile = |baseline: &&Baseline| tools.run_all(baseline.1).is_ok();
    let baselines: Vec<&Baseline> = shape.baselines.iter().filter(can_compile).collect();
    let ours = format!("spirula compile {} {} -o output.spv", shape.options, shape.input);
    let times = quickest(RUNS, 2 + baselines.len(), |index| match index {
        0 => floor(tools, shape.input),
        1 => tools.run(&ours),
        _ => tools.run_all(baselines[index - 2].1),
    })?;
    print!("| {} | {instructions} | {:.1} ms | {:.1} ms |", shape.name, milliseconds(times[0]), milliseconds(times[1]));
    let best: Option<(Duration, &str)> =
        times[2..].iter().zip(baselines).map(|(&time, baseline)| (time, baseline.0)).min();
    match best {
        Some((time, name)) => {
            println!(" {name} | {:.1} ms | {:.1} |", milliseconds(time), time.div_duration_f64(times[1]))
        }
        None => println!(" none compiles it | | |"),
    }
    Ok(())
}
