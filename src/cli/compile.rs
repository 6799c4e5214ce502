//! `compile` and `opt`.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use spirula_core::Module;

use super::arguments::{Compile, Opt, Options};
use super::timing::Timing;
use super::{Status, files, settings, usage};
use crate::compiler::in_file;
use crate::{Compiler, Note, Result};

pub(super) fn compile(compiler: Compiler, arguments: &Compile) -> Result<Status> {
    let outputs = output_paths(arguments)?;
    if arguments.options.jobs.is_some() || outputs.len() > 1 {
        settings::start_threads(arguments.options.jobs)?;
    }
    let compiler = settings::configure(compiler, &arguments.options)?;
    timed(&arguments.options, || {
        let compile = |(input, output): (&PathBuf, &PathBuf)| compile_file(&compiler, arguments, input, output);
        let results = match (&arguments.inputs[..], &outputs[..]) {
            ([input], [output]) => vec![compile((input, output))],
            (inputs, outputs) => inputs.par_iter().zip(outputs).with_max_len(1).map(compile).collect(),
        };
        Ok(results.into_iter().map(conclude).max().unwrap_or(Status::Success))
    })
}

pub(super) fn opt(compiler: Compiler, arguments: &Opt) -> Result<Status> {
    if arguments.options.jobs.is_some() {
        settings::start_threads(arguments.options.jobs)?;
    }
    let compiler = settings::configure(compiler, &arguments.options)?;
    let names: Option<Vec<&str>> = arguments
        .passes
        .as_ref()
        .map(|names| names.iter().map(String::as_str).filter(|name| !name.is_empty()).collect());
    timed(&arguments.options, || {
        let input = &arguments.files.input;
        let mut module = import(&compiler, &arguments.options, input)?;
        let notes = in_file(&files::name(input), compiler.run_passes(&mut module, names.as_deref()))?;
        files::write(&arguments.files.output, module.to_string().as_bytes())?;
        Ok(conclude(Ok(notes)))
    })
}

fn compile_file(compiler: &Compiler, arguments: &Compile, input: &Path, destination: &Path) -> Result<Vec<Note>> {
    let mut module = ManuallyDrop::new(import(compiler, &arguments.options, input)?);
    let output = in_file(&files::name(input), compiler.finish(&mut module));
    // After the only input the process ends, and freeing it would be wasted work.
    if arguments.inputs.len() > 1 {
        drop(ManuallyDrop::into_inner(module));
    }
    let output = output?;
    files::write(destination, &if arguments.assembly { output.assembly()?.into_bytes() } else { output.bytes() })?;
    Ok(output.notes)
}

/// Reads `input`. Its target, and so the passes that `--print-after` may name, are only known afterwards.
fn import(compiler: &Compiler, options: &Options, input: &Path) -> Result<Module> {
    let name = files::name(input);
    let module = compiler.import(&name, &files::read(input)?)?;
    for pass in options.print_after.iter().filter(|&pass| pass != "all") {
        compiler.pipeline(&in_file(&name, compiler.target_of(&module))?)?.pass(pass)?;
    }
    Ok(module)
}

/// The file that each input is compiled to.
fn output_paths(arguments: &Compile) -> Result<Vec<PathBuf>> {
    let Compile { inputs, output, .. } = arguments;
    if files::is_standard_stream(output) || !output.is_dir() {
        return match inputs.len() {
            1 => Ok(vec![output.clone()]),
            _ => Err(usage(format!("there are several inputs, but `{}` is not a folder", output.display()))
                .with_help("give `-o` a folder that exists")),
        };
    }
    let mut sources = FxHashMap::default();
    let output_path = |input: &PathBuf| {
        let Some(file_name) = input.file_name().filter(|_| !files::is_standard_stream(input)) else {
            return Err(usage(format!("`{}` has no file name to give its output", files::name(input))));
        };
        let path = output.join(file_name).with_extension(if arguments.assembly { "spvasm" } else { "spv" });
        match sources.insert(path.clone(), input.clone()) {
            None => Ok(path),
            Some(other) => Err(usage(format!(
                "`{}` and `{}` would both be written to `{}`",
                other.display(),
                input.display(),
                path.display()
            ))),
        }
    };
    inputs.iter().map(output_path).collect()
}

fn conclude(result: Result<Vec<Note>>) -> Status {
    result.map_or_else(Status::of_error, |notes| {
        notes.iter().for_each(files::report);
        Status::Success
    })
}

fn timed(options: &Options, run: impl FnOnce() -> Result<Status>) -> Result<Status> {
    let timing = options.time_passes.then(Timing::start).transpose()?;
    let status = run();
    timing.iter().for_each(files::report);
    status
}
