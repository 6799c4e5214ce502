//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{run, tune};

const EXAMPLES: &str = "\
Examples:
  spirula compile kernel.mlir -o kernel.spv
  spirula compile kernel.ll -S -o -
  spirula compile --spirv-ext=+SPV_KHR_fma kernel.bc -o kernel.spv
  spirula compile --profile pocl -j 8 a.bc b.bc c.bc -o folder
  spirula compile --target vulkan --reflect kernel.json kernel.ll -o kernel.spv
  spirula compile --rules my.rules --cost spv.IMul=100 --explain kernel.ll -o kernel.spv
  spirula run kernel.ll --global 1024 --arg 2.5 --arg x.npy --arg zeros:f32:1024
  spirula rules check my.rules
  spirula lift kernel.spv -o kernel.ll

Exit status: 0 on success, 1 if the input is refused, 2 for a usage error.";

/// A compiler from LLVM IR and MLIR's LLVM dialect to SPIR-V.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Compile LLVM IR, bitcode, MLIR, printed IR or SPIR-V to SPIR-V
    #[command(after_help = EXAMPLES)]
    Compile(Compile),
    /// Run chosen passes, and print the IR
    Opt(Opt),
    /// Run a kernel, in the interpreter or on a driver
    #[command(after_help = run::EXAMPLES)]
    Run(run::Run),
    /// Time a kernel under each choice of the rules, and write the profile of the quickest
    #[command(after_help = run::EXAMPLES)]
    Tune(tune::Tune),
    /// List the devices that can run kernels
    Devices(run::Devices),
    /// List the passes, in order
    Passes(Passes),
    /// List or check rewrite rules
    #[command(subcommand)]
    Rules(Rules),
    /// Print a SPIR-V binary as assembly
    Dis(Conversion),
    /// Translate an OpenCL SPIR-V binary to LLVM assembly
    Lift(Lift),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct Compile {
    /// The files to compile, each told by its content; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub(super) inputs: Vec<PathBuf>,
    /// The file to write, or a folder for several inputs; `-` is standard output
    #[arg(short, long)]
    pub(super) output: PathBuf,
    /// Write SPIR-V assembly
    #[arg(short = 'S')]
    pub(super) assembly: bool,
    /// Also write how the host passes each kernel's arguments, as JSON; a folder for several inputs
    #[arg(long, value_name = "FILE")]
    pub(super) reflect: Option<PathBuf>,
    /// Also write the whole compile as one HTML page; a folder for several inputs
    #[arg(long, value_name = "FILE")]
    pub(super) report: Option<PathBuf>,
    #[command(flatten)]
    pub(super) options: Options,
}

#[derive(Args)]
pub(super) struct Opt {
    #[command(flatten)]
    pub(super) files: Conversion,
    /// The passes to run, in this order; `--passes=` runs none [default: all that have not yet run]
    #[arg(long, value_name = "A,B{KEY=VALUE}")]
    pub(super) passes: Option<Vec<String>>,
    #[command(flatten)]
    pub(super) options: Options,
}

#[derive(Args)]
pub(super) struct Passes {
    /// The level of optimisation [default: 1]
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", value_parser = clap::value_parser!(u8).range(..=3))]
    pub(super) level: Option<u8>,
    /// Also give each pass's options, what it needs to be gone, and what it removes
    #[arg(long)]
    pub(super) contracts: bool,
    #[command(flatten)]
    pub(super) target: TargetOptions,
}

#[derive(Subcommand)]
pub(super) enum Rules {
    /// List the built-in rules, and those in the files
    List {
        /// Files of rules
        files: Vec<PathBuf>,
    },
    /// Prove or test the rules in the files, or with no file all rules; exit 1 if one is refuted
    Check {
        /// Files of rules
        files: Vec<PathBuf>,
        /// The SMT solver; where it is absent, rules are tested [default: z3]
        #[arg(long, value_name = "PROGRAM")]
        solver: Option<PathBuf>,
        /// Test the rules on values, and prove none
        #[arg(long, conflicts_with = "solver")]
        no_solver: bool,
        /// Exit 1 if a rule has a weaker verdict than this
        #[arg(long, value_name = "VERDICT")]
        require: Option<Required>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Required {
    Tested,
    Proved,
}

#[derive(Args)]
pub(super) struct Lift {
    #[command(flatten)]
    pub(super) files: Conversion,
    /// How to spell builtins
    #[arg(long, default_value = "opencl")]
    pub(super) builtins: Spelling,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Spelling {
    /// As OpenCL C does, wherever it has a name
    Opencl,
    /// As `__spirv_*` functions
    Spirv,
}

#[derive(Args)]
pub(super) struct Conversion {
    /// The file to read; `-` is standard input
    pub(super) input: PathBuf,
    /// The file to write; `-` is standard output
    #[arg(short, long, default_value = "-")]
    pub(super) output: PathBuf,
}

#[derive(Args)]
pub(super) struct Options {
    /// 0 does only what legality needs; 2 and 3 also inline, promote, hoist and unroll [default: 1]
    #[arg(short = 'O', value_name = "LEVEL", overrides_with = "level", value_parser = clap::value_parser!(u8).range(..=3))]
    pub(super) level: Option<u8>,
    /// Take what is called from a library, in any input format
    #[arg(long, value_name = "FILE")]
    pub(super) link: Vec<PathBuf>,
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: Option<u16>,
    #[command(flatten)]
    pub(super) input: super::input::InputArguments,
    #[command(flatten)]
    pub(super) target: TargetOptions,
    /// Add the rules in a file
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub(super) rules: Vec<PathBuf>,
    /// Turn rules off by name
    #[arg(long, value_delimiter = ',', value_name = "NAME", help_heading = "Rules")]
    pub(super) disable_rule: Vec<String>,
    /// Say where these rules nearly applied, and what stopped them
    #[arg(long, value_delimiter = ',', value_name = "RULE", help_heading = "Rules")]
    pub(super) why_not: Vec<String>,
    /// Write the e-graphs as Graphviz, with the chosen nodes marked; a folder for several inputs
    #[arg(long, value_name = "FILE", help_heading = "Rules")]
    pub(super) egraph: Option<PathBuf>,
    /// Say which rules chose each instruction, and what needs each capability
    #[arg(long, help_heading = "Inspection")]
    pub(super) explain: bool,
    /// Print the IR to standard error after these passes, or after `all`
    #[arg(long, value_delimiter = ',', value_name = "PASS", help_heading = "Inspection")]
    pub(super) print_after: Vec<String>,
    /// Print the time of each stage to standard error
    #[arg(long, help_heading = "Inspection")]
    pub(super) time_passes: bool,
    /// Verify the IR after every pass
    #[arg(long, help_heading = "Inspection")]
    pub(super) verify_each: bool,
}

impl Options {
    /// Whether any of them would change, or tell about, the code that the passes make.
    pub(super) fn asks_for_compilation(&self) -> bool {
        let names_rules = !self.rules.is_empty() || !self.disable_rule.is_empty() || !self.why_not.is_empty();
        let inspects = self.explain || self.egraph.is_some() || !self.print_after.is_empty();
        let watches = self.time_passes || self.verify_each;
        self.level.is_some() || self.target != TargetOptions::default() || names_rules || inspects || watches
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Target")]
pub(super) struct TargetOptions {
    /// The client API [default: opencl]
    #[arg(long, value_name = "API")]
    pub(super) target: Option<Api>,
    /// A driver's profile: pocl, intel, lavapipe, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    pub(super) profile: Option<PathBuf>,
    /// The extensions to allow or forbid
    #[arg(long, value_name = "+A,-B|all", allow_hyphen_values = true)]
    pub(super) spirv_ext: Vec<String>,
    /// The highest SPIR-V version [default: 1.4 for OpenCL, 1.6 for Vulkan]
    #[arg(long, value_name = "1.N")]
    pub(super) spirv_max_version: Option<String>,
    /// Change the cost of an operation: `spv.IMul=100`
    #[arg(long, value_name = "OP=N", value_parser = parse_cost)]
    pub(super) cost: Vec<(String, u32)>,
    /// What each unit of latency adds to the cost of an expression [default: 0, so only size counts]
    #[arg(long, value_name = "N")]
    pub(super) latency_weight: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Api {
    Opencl,
    Vulkan,
}

fn parse_cost(text: &str) -> Result<(String, u32), String> {
    let (op, cost) = text.split_once('=').ok_or("expected OP=N, such as spv.IMul=100")?;
    Ok((op.into(), cost.parse().map_err(|error| format!("`{cost}` is not a cost: {error}"))?))
}
