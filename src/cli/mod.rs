//! The `spirula` command line, which a program can offer with its own dialects, passes and rules.

mod arguments;
mod compile;
mod embedding;
mod files;
mod input;
mod passes;
mod report;
mod rules;
mod run;
mod settings;
mod timing;
mod tune;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use spirula_passes::lift::Builtins;

use self::arguments::{Arguments, Command, Lift, Spelling};
pub use self::embedding::configure;
use crate::compiler::contain;
use crate::{Compiler, Error, ErrorKind, Result, disassemble, lift, usage};

/// How the process ends, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    Refused = 1,
    Usage = 2,
}

impl Status {
    /// Reports `error`.
    fn of_error(error: Error) -> Status {
        files::report(&error);
        if error.kind() == ErrorKind::Usage { Status::Usage } else { Status::Refused }
    }
}

/// Runs the command that the process's arguments give, starting from the settings of `compiler`.
///
/// This is all of a `main`: unlike the rest of the library it prints, sets up the process's threads and `tracing`
/// subscriber, and leaves memory for the exit to free.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     spirula::cli::run(spirula::Compiler::default())
/// }
/// ```
pub fn run(compiler: Compiler) -> ExitCode {
    ExitCode::from(run_with(compiler, std::env::args_os()))
}

/// As [`run`], for a process whose own arguments are not the command's. The first of `arguments` is the program's name.
/// It gives the exit status.
pub fn run_with(compiler: Compiler, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    guard_readers();
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let program = Path::new(arguments.first().map_or("".as_ref(), OsString::as_os_str)).file_name().unwrap_or_default();
    let status = match Arguments::try_parse_from(&arguments) {
        Ok(arguments) => contain(|| dispatch(compiler, &program.to_string_lossy(), arguments.command))
            .unwrap_or_else(Status::of_error),
        Err(message) => {
            let _ = message.print();
            if message.use_stderr() { Status::Usage } else { Status::Success }
        }
    };
    status as u8
}

/// From now on, ends the process with a message and status 1 if LLVM's or MLIR's reader crashes, loops or fills the
/// memory. It takes over the process's handlers for those signals.
pub fn guard_readers() {
    crate::import::configure_process();
}

fn dispatch(compiler: Compiler, program: &str, command: Command) -> Result<Status> {
    match command {
        Command::Compile(arguments) => return compile::compile(compiler, &arguments),
        Command::Opt(arguments) => return compile::opt(compiler, &arguments),
        Command::Run(arguments) => return run::run(compiler, &arguments),
        Command::Tune(arguments) => return tune::tune(compiler, &arguments),
        Command::Devices(arguments) => return run::devices(&arguments),
        Command::Rules(command) => return rules::run(&compiler, command),
        Command::Passes(options) => passes::list(compiler, &options)?,
        Command::Dis(paths) => {
            let assembly = disassemble(&files::name(&paths.input), &files::read(&paths.input)?)?;
            files::write(&paths.output, assembly.as_bytes())?;
        }
        Command::Lift(Lift { files: paths, builtins }) => {
            let builtins = match builtins {
                Spelling::Opencl => Builtins::OpenCl,
                Spelling::Spirv => Builtins::Spirv,
            };
            let assembly = lift(&files::name(&paths.input), &files::read(&paths.input)?, builtins)?;
            files::write(&paths.output, assembly.as_bytes())?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), program, &mut script);
            files::write(Path::new("-"), &script)?;
        }
    }
    Ok(Status::Success)
}
