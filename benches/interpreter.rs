//! Times the interpreter on one core, and prints a Markdown table.

use std::time::{Duration, Instant};

use spirula::run::{Launch, Program};
use spirula::{Compiler, Result};

const KERNELS: &str = include_str!("interpreter.sir");

const RUNS: usize = 5;

/// A kernel, its work items, and the turns of each one's loop.
const CASES: [(&str, usize, u32); 3] = [("integers", 1, 2_000_000), ("floats", 1, 2_000_000), ("memory", 4096, 500)];

fn main() -> Result<()> {
    let module = Compiler::default().import("interpreter.sir", KERNELS.as_bytes())?;
    let program = Program::interpret(module.clone())?;
    println!("| Kernel | Work items | Operations | Millions a second |");
    println!("|---|--:|--:|--:|");
    for (name, items, turns) in CASES {
        let body = module.function(module.context().name(name)).and_then(|kernel| kernel.body.as_ref());
        let in_loop = body.map_or(0, |body| body.ops(body.blocks(spirula::ir::Region::ROOT)[1]).len());
        let launch = Launch::new(name).global_size(&[items]).buffer(&vec![1_u32; items]).value(turns);
        let mut quickest = Duration::MAX;
        for _ in 0..RUNS {
            let start = Instant::now();
            program.run(&launch)?;
            quickest = quickest.min(start.elapsed());
        }
        let operations = in_loop * items * turns as usize;
        println!("| {name} | {items} | {operations} | {:.0} |", operations as f64 / quickest.as_secs_f64() / 1e6);
    }
    Ok(())
}
