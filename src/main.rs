//! The `spirula` command.

/// It also stands in for `malloc`, in which LLVM's reader spends much of its time. Only the command links it.
#[cfg(feature = "llvm")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    spirula::cli::run(spirula::Compiler::default())
}
