//! The `spirula` command.

fn main() -> std::process::ExitCode {
    spirula::cli::run(spirula::Compiler::default())
}
