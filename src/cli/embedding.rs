//! The command's options, for programs that offer them in another form.

use clap::Parser;

use super::arguments::Options;
use super::{settings, usage};
use crate::{Compiler, Result};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Embedded {
    #[command(flatten)]
    options: Options,
}

/// `compiler` with `options` applied, which are those that `compile`, `opt` and `run` share, as the command line spells
/// them. It reads the files that they name. `--jobs` gives the compiler threads of its own.
///
/// ```
/// let compiler = spirula::cli::configure(spirula::Compiler::default(), &["--target=vulkan", "-O2"])?;
/// assert!(compiler.target().is_some_and(spirula::Target::is_vulkan));
/// # Ok::<(), spirula::Error>(())
/// ```
///
/// # Errors
/// If an option is unknown or wrong, or is one that only the command can carry out, because it writes a file or times
/// the process.
pub fn configure(compiler: Compiler, options: &[impl AsRef<str>]) -> Result<Compiler> {
    if options.is_empty() {
        return Ok(compiler);
    }
    let Embedded { options } = Embedded::try_parse_from(options.iter().map(AsRef::as_ref)).map_err(|error| {
        let text = error.to_string();
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let error = usage(lines.next().unwrap_or_default().trim_start_matches("error: "));
        match lines.next().and_then(|line| line.strip_prefix("tip: ").or(line.starts_with('[').then_some(line))) {
            Some(help) => error.with_help(help),
            None => error,
        }
    })?;
    if options.time_passes || options.egraph.is_some() {
        return Err(usage("`--time-passes` and `--egraph` are only for the command"));
    }
    let compiler = settings::configure(compiler, &options)?;
    match options.jobs {
        Some(jobs) => compiler.with_threads(jobs.into()),
        None => Ok(compiler),
    }
}
