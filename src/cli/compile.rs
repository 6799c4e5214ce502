//! `compile` and `opt`.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use spirula_core::Module;

use super::arguments::{Compile, Opt, Options};
use super::timing::Timing;
use super::{Status, files, report, settings, usage};
use crate::compiler::in_file;
use crate::{Compiler, Note, NoteKind, Result};

/// One input, and the files that are written for it.
struct Job<'a> {
    input: &'a Path,
    output: PathBuf,
    reflection: Option<PathBuf>,
    graphs: Option<PathBuf>,
    report: Option<PathBuf>,
}

pub(super) fn compile(compiler: Compiler, arguments: &Compile) -> Result<Status> {
    if !arguments.assembly && files::is_standard_stream(&arguments.output) && io::stdout().is_terminal() {
        return Err(usage("a binary is not written to a terminal").with_help("give `-S` for assembly"));
    }
    let jobs = plan(arguments)?;
    if arguments.options.jobs.is_some() || jobs.len() > 1 {
        settings::start_threads(arguments.options.jobs)?;
    }
    let compiler = settings::configure(compiler, &arguments.options)?.with_reflection(arguments.reflect.is_some());
    timed(&arguments.options, || {
        let compile = |job| compile_file(&compiler, arguments, job);
        let results = match &jobs[..] {
            [only] => vec![compile(only)],
            several => several.par_iter().with_max_len(1).map(compile).collect(),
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
        let mut module = import(&compiler, &arguments.options, &files::name(input), files::read(input)?)?;
        let notes = in_file(&files::name(input), compiler.run_passes(&mut module, names.as_deref()))?;
        let notes = write_graphs(notes, arguments.options.egraph.as_deref())?;
        files::write(&arguments.files.output, module.to_string().as_bytes())?;
        Ok(conclude(Ok(notes)))
    })
}

/// The module is written last, so that no failure leaves a new one behind.
fn compile_file(compiler: &Compiler, arguments: &Compile, job: &Job<'_>) -> Result<Vec<Note>> {
    let (name, bytes) = (files::name(job.input), files::read(job.input)?);
    report::write(compiler, &name, &bytes, job.report.as_deref())?;
    let mut module = ManuallyDrop::new(import(compiler, &arguments.options, &name, bytes)?);
    let output = in_file(&name, compiler.finish(&mut module));
    // After the only input the process ends, and freeing it would be wasted work.
    if arguments.inputs.len() > 1 {
        drop(ManuallyDrop::into_inner(module));
    }
    let mut output = output?;
    let notes = std::mem::take(&mut output.notes);
    let content = if arguments.assembly { vec![output.assembly()?.into_bytes().into()] } else { output.content() };
    if let (Some(path), Some(json)) = (&job.reflection, output.reflection()) {
        files::write(path, json.as_bytes())?;
    }
    let notes = write_graphs(notes, job.graphs.as_deref())?;
    files::write_pieces(&job.output, &content)?;
    Ok(notes)
}

/// The input's target, and so the passes that `--print-after` may name, are only known once it has been read.
pub(super) fn import(compiler: &Compiler, options: &Options, name: &str, bytes: Vec<u8>) -> Result<Module> {
    let module = compiler.import_content(name, bytes.into())?;
    for pass in options.print_after.iter().filter(|&pass| pass != "all") {
        compiler.pipeline(&in_file(name, compiler.target_of(&module))?)?.pass(pass)?;
    }
    Ok(module)
}

/// Writes the notes that are graphs to `path`, and returns the others.
pub(super) fn write_graphs(notes: Vec<Note>, path: Option<&Path>) -> Result<Vec<Note>> {
    let (graphs, others): (Vec<Note>, _) = notes.into_iter().partition(|note| note.kind == NoteKind::Graph);
    if let Some(path) = path {
        files::write(path, graphs.iter().flat_map(|graph| [&graph.message, "\n"]).collect::<String>().as_bytes())?;
    }
    Ok(others)
}

fn plan(arguments: &Compile) -> Result<Vec<Job<'_>>> {
    let mut taken = FxHashSet::default();
    // An option names either the file, or a folder in which the file is named after its input.
    let mut destination = |option: &PathBuf, input: &Path, extension: &str| {
        let is_folder = !files::is_standard_stream(option) && option.is_dir();
        let path = match input.file_name().filter(|_| !files::is_standard_stream(input)) {
            Some(file_name) if is_folder => option.join(file_name).with_extension(extension),
            None if is_folder => return Err(usage(format!("`{}` has no name to give its output", files::name(input)))),
            _ if arguments.inputs.len() == 1 => option.clone(),
            _ => return Err(usage(format!("there are several inputs, but `{}` is not a folder", option.display()))),
        };
        if !taken.insert(path.clone()) {
            return Err(usage(format!("`{}` would be written twice", path.display())));
        }
        Ok(path)
    };
    let mut jobs = Vec::new();
    for input in &arguments.inputs {
        jobs.push(Job {
            input,
            output: destination(&arguments.output, input, if arguments.assembly { "spvasm" } else { "spv" })?,
            reflection: arguments.reflect.as_ref().map(|option| destination(option, input, "json")).transpose()?,
            report: arguments.report.as_ref().map(|option| destination(option, input, "html")).transpose()?,
            graphs: arguments.options.egraph.as_ref().map(|option| destination(option, input, "dot")).transpose()?,
        });
    }
    Ok(jobs)
}

fn conclude(result: Result<Vec<Note>>) -> Status {
    result.map_or_else(Status::of_error, |notes| {
        notes.iter().for_each(files::report);
        Status::Success
    })
}

pub(super) fn timed<T>(options: &Options, run: impl FnOnce() -> Result<T>) -> Result<T> {
    let timing = options.time_passes.then(Timing::start).transpose()?;
    let outcome = run();
    timing.iter().for_each(files::report);
    outcome
}
