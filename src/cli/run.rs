//! `run` and `devices`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::Options;
use super::compile::{import, timed, write_graphs};
use super::{Status, files, report, settings, usage};
use crate::compiler::in_file;
use crate::run::{Array, Device, Element, Input, Kernel, Launch, Program, Results, check_each, is_binary};
use crate::{Compiler, Error, ErrorKind, Note, NoteKind, Result};

pub(super) const EXAMPLES: &str = "\
Arguments, one --arg for each parameter:
  3.5   -7   0xff   1,2,3,4       a number or a vector, of the parameter's type
  FILE.npy                        a buffer, memref or image, or the bytes of a struct
  f32:1,2,3                       an array of these numbers
  zeros:f32:1024  range:u8:4x8    an array of zeros, or of 0, 1, 2 and so on
  same:1                          the very buffer that argument 1 is
  local:256                       bytes of work-group memory
  image:bgra,unorm8:FILE.npy      an image of a stated format
  sampler  sampler:normalized,linear,repeat

Examples:
  spirula run examples/saxpy.mlir --global 4 --arg 2 --arg f32:1,2,3,4 --arg range:f32:4
  spirula run blur.bc --device vulkan --global 640,480 --arg in.npy --arg zeros:f32:480x640 --save out --time";

/// What to run, where, and on what.
#[derive(Args)]
#[command(next_help_heading = "Launch")]
pub(super) struct LaunchOptions {
    /// The file to run, told by its content; `-` is standard input
    #[arg(help_heading = "Arguments")]
    pub(super) input: PathBuf,
    /// The number of work items
    #[arg(long, required = true, value_delimiter = ',', value_name = "X[,Y,Z]", action = clap::ArgAction::Set)]
    global: Vec<usize>,
    /// The size of a work-group [default: the one that the kernel requires, or one that divides the global size]
    #[arg(long, value_delimiter = ',', value_name = "X[,Y,Z]", action = clap::ArgAction::Set)]
    local: Option<Vec<usize>>,
    /// The global id of the first work item
    #[arg(long, value_delimiter = ',', value_name = "X[,Y,Z]", action = clap::ArgAction::Set)]
    offset: Vec<usize>,
    /// The argument of the next parameter
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    arguments: Vec<String>,
    /// Vulkan: the bytes of work-group memory that is declared without a length
    #[arg(long, value_name = "BYTES")]
    unsized_local: Option<usize>,
    /// `interpreter`, `opencl[:N]` or `vulkan[:N]`
    #[arg(long, default_value = "interpreter", value_parser = parse_device)]
    pub(super) device: Device,
}

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    launch: LaunchOptions,
    /// Write each buffer and image as FOLDER/N.npy, where N is its parameter's index
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// Run the kernel repeatedly, and print its median time and spread
    #[arg(long)]
    time: bool,
    /// Interpret after every pass, and name the first pass or rule that changes the result
    #[arg(long, conflicts_with_all = ["time", "reflection"])]
    check_each: bool,
    /// The reflection data of an input that is a Vulkan binary
    #[arg(long, value_name = "FILE")]
    reflection: Option<PathBuf>,
    /// The number of steps after which the interpreter takes a loop to be endless
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Also write the whole compile as one HTML page
    #[arg(long, value_name = "FILE", help_heading = "Inspection")]
    report: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Compiling")]
    options: Options,
}

#[derive(Args)]
pub(super) struct Devices {
    /// Print the profile of this device, for the option `--profile` of `compile`
    #[arg(long, value_name = "DEVICE", value_parser = parse_device)]
    profile: Option<Device>,
}

fn parse_device(text: &str) -> Result<Device, String> {
    text.parse().map_err(|error: Error| error.message().into())
}

pub(super) fn devices(arguments: &Devices) -> Result<Status> {
    match arguments.profile {
        Some(device) => files::write(Path::new("-"), device.profile()?.to_toml().as_bytes())?,
        None => {
            files::print_lines(Device::list().iter().map(|(device, name)| format!("{:13}{name}", device.to_string())))?
        }
    }
    Ok(Status::Success)
}

pub(super) fn run(compiler: Compiler, arguments: &Run) -> Result<Status> {
    let Run { launch: what, options, .. } = arguments;
    if arguments.check_each && what.device != Device::Interpreter {
        return Err(
            usage("`--check-each` needs the interpreter").with_help("leave `--device` out, and give `--target`")
        );
    }
    let (compiler, inputs) = (what.configure(compiler, options)?, what.inputs()?);
    let (name, bytes) = (files::name(&what.input), files::read(&what.input)?);
    report::write(&compiler, &name, &bytes, arguments.report.as_deref())?;
    let mut program = timed(options, || prepare(&compiler, arguments, &name, &bytes))?;
    write_graphs(program.notes().to_vec(), options.egraph.as_deref())?.iter().for_each(files::report);
    if let Some(steps) = arguments.max_steps {
        program = program.with_step_limit(steps);
    }
    let (kernel, launch) = what.launch(&program, options.input.kernel.last(), &inputs)?;
    let (results, timing) = if arguments.time {
        in_file(&name, program.time(&launch)).map(|(results, timing)| (results, Some(timing)))?
    } else if arguments.check_each {
        (in_file(&name, check_each(&compiler, compiler.import(&name, &bytes)?, &launch, arguments.max_steps))?, None)
    } else {
        (in_file(&name, program.run(&launch))?, None)
    };
    show(kernel, &inputs, results, arguments.save.as_deref())?;
    files::print_lines(timing.map(|timing| format!("time: {timing}")))?;
    Ok(Status::Success)
}

/// Without an option that asks for compilation, the device gets the input as nearly unchanged as it can take it.
fn prepare(compiler: &Compiler, arguments: &Run, name: &str, bytes: &[u8]) -> Result<Program> {
    let device = arguments.launch.device;
    let reflection = arguments.reflection.as_deref().map(files::read_text).transpose()?;
    // The check compiles for itself, so that it can name a pass that breaks the module.
    let is_unchanged = arguments.check_each || !arguments.options.asks_for_compilation();
    let is_loaded = is_unchanged && is_binary(bytes) && device != Device::Interpreter;
    match (is_loaded && matches!(device, Device::Vulkan(_)), &reflection) {
        (true, None) => {
            return Err(usage("a binary runs on Vulkan only with its reflection data")
                .with_help("give `--reflection FILE`, or `--target vulkan` to compile an OpenCL module"));
        }
        (false, Some(_)) => {
            return Err(usage("`--reflection` is for a Vulkan binary that `--device vulkan` runs unchanged"));
        }
        _ if is_loaded => return Program::load(device, name, bytes, reflection.as_deref()),
        _ => {}
    }
    let module = import(compiler, &arguments.options, name, bytes.to_vec())?;
    let program = match device {
        Device::Interpreter if is_unchanged => Program::interpret_input(compiler, module),
        _ => Program::compile_module(device, compiler, module),
    };
    in_file(name, program)
}

impl LaunchOptions {
    /// Applies `options`. Those of the target that name no starting point start from the device's profile.
    pub(super) fn configure(&self, mut compiler: Compiler, options: &Options) -> Result<Compiler> {
        if options.jobs.is_some() {
            settings::start_threads(options.jobs)?;
        }
        let has_offset = self.offset.iter().any(|&offset| offset != 0);
        let needs_target =
            options.target != Default::default() || (has_offset && matches!(self.device, Device::Vulkan(_)));
        if needs_target && compiler.target().is_none() {
            compiler = compiler.with_target(self.device.profile()?);
        }
        compiler = settings::configure(compiler, options)?;
        if let Some(mut target) = compiler.target().filter(|target| has_offset && target.is_vulkan()).cloned() {
            target.global_offset = true;
            compiler = compiler.with_target(target);
        }
        Ok(compiler)
    }

    pub(super) fn inputs(&self) -> Result<Vec<Input>> {
        let read_file = |path: &str| Array::from_npy(&files::read(Path::new(path))?);
        let parse = |(index, text): (usize, &String)| {
            Input::parse(text, &read_file).map_err(|error| {
                let named = error.introduced_by(&format!("argument {index}, `{text}`"));
                named.with_help("`spirula run --help` lists the forms of an argument")
            })
        };
        self.arguments.iter().enumerate().map(parse).collect()
    }

    /// The chosen kernel and its launch. It warns of arrays that the kernel would misread.
    pub(super) fn launch<'a>(
        &self,
        program: &'a Program,
        name: Option<&String>,
        inputs: &[Input],
    ) -> Result<(&'a Kernel, Launch)> {
        let kernel = program.kernel(name.map(String::as_str))?;
        let mut launch = Launch::new(&kernel.name).global_size(&self.global).global_offset(&self.offset);
        launch.local_size.clone_from(&self.local);
        launch.unsized_local = self.unsized_local;
        launch.arguments = kernel.arguments(inputs)?;
        for (index, input) in inputs.iter().enumerate() {
            let typed = input.array().map(Array::element).filter(|&element| element != Element::Unsigned(1));
            typed.and_then(|element| kernel.misreading(index, element)).into_iter().for_each(warn);
        }
        Ok((kernel, launch))
    }
}

/// Prints what the kernel printed and a view of each array, and saves the arrays in `folder`.
fn show(kernel: &Kernel, inputs: &[Input], mut results: Results, folder: Option<&Path>) -> Result<()> {
    let mut text = std::mem::take(&mut results.printed);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if results.dropped_prints > 0 {
        warn(format!("the buffer of `printf` was full, and {} calls printed nothing", results.dropped_prints));
    }
    if let Some(folder) = folder {
        std::fs::create_dir_all(folder)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot make `{}`: {error}", folder.display())))?;
    }
    for (index, array) in kernel.arrays(inputs, results)? {
        if let Some(folder) = folder {
            files::write(&folder.join(format!("{index}.npy")), &array.to_npy()?)?;
        }
        let name = kernel.parameters[index].name.as_ref().map(|name| format!(" {}", name.escape_debug()));
        text.push_str(&format!("{index}{}: {array}\n", name.unwrap_or_default()));
    }
    files::write(Path::new("-"), text.as_bytes())
}

pub(super) fn warn(message: String) {
    files::report(Note::new(NoteKind::Warning, None, message));
}
