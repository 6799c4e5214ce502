//! Times kernels on wide integers beside the same computations written by hand in limbs, and prints a Markdown table.
//!
//! Each file in `benches/limbs` has both versions. They go through the same clang and the same spirula, and must give the
//! same results. `scripts/bench` installs a driver and runs this. The variable `CLANG` names another clang.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use spirula::Compiler;
use spirula::run::{Device, Launch, Program};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ITEMS: usize = 1024;
/// What each work item reads and writes.
const WORDS: usize = 32;
const TURNS: u32 = 256;
/// The two versions take turns this often, so that a noisy moment hits them alike.
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/limbs"))?;
    let mut sources: Vec<PathBuf> = folder.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    sources.retain(|source| source.extension().is_some_and(|extension| extension == "cl"));
    sources.sort();
    let mut dice = fastrand::Rng::with_seed(0);
    let input: Vec<u64> = (0..ITEMS * WORDS).map(|_| dice.u64(..)).collect();
    let launch = Launch::new("k").global_size(&[ITEMS]).local_size(&[64]);
    let launch = launch.buffer(&input).buffer(&vec![0_u64; input.len()]).value(TURNS);

    println!("| Kernel | Wide integers | Limbs by hand | Ratio |");
    println!("|---|--:|--:|--:|");
    let mut product = 1.0;
    for source in &sources {
        let [wide, limbs] = race(source, &launch)?.map(|time| time.as_secs_f64() * 1e3);
        let name = source.file_stem().unwrap_or_default().display();
        println!("| `{name}` | {wide:.2} ms | {limbs:.2} ms | {:.2} |", wide / limbs);
        product *= wide / limbs;
    }
    println!("| geometric mean | | | {:.2} |", product.powf(1.0 / sources.len() as f64));
    Ok(())
}

/// The times of the version with wide integers and of the one in limbs: the least first quartile of any round.
fn race(source: &Path, launch: &Launch) -> Result<[Duration; 2]> {
    let programs = [build(source, "-DWIDE")?, build(source, "-UWIDE")?];
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        let [(wide, first), (limbs, second)] = [programs[0].time(launch)?, programs[1].time(launch)?];
        if wide != limbs {
            return Err(format!("the two versions of {} give different results", source.display()).into());
        }
        best = [best[0].min(first.quartiles[0]), best[1].min(second.quartiles[0])];
    }
    Ok(best)
}

fn build(source: &Path, version: &str) -> Result<Program> {
    let mut clang = Command::new(env::var("CLANG").unwrap_or_else(|_| "clang-22".into()));
    // Left to itself, clang packs limbs into vectors, which makes the code by hand up to four times slower.
    clang.args(["--target=spir64", "-O2", "-fno-slp-vectorize", "-w", "-emit-llvm", "-c", "-o", "-", version]);
    let output = clang.args(["-Xclang", "-fexperimental-max-bitint-width=8192"]).arg(source).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(Program::compile(Device::OpenCl(0), &Compiler::default(), "kernel.bc", &output.stdout)?)
}
