//! The whole `spirula` command line, with a small array language added.
//!
//! `cargo run --example array -- compile examples/array/kernels.array -S -o -`

mod language;

fn main() -> spirula::Result<std::process::ExitCode> {
    Ok(spirula::cli::run(language::extend(spirula::Compiler::default())?))
}
