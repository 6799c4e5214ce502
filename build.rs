//! Links the command so that it starts quickly. Loading is a large part of a small compile.

use std::env;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, wanted: &str| env::var(key).is_ok_and(|value| value == wanted);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is("CARGO_FEATURE_LLVM", "1") {
        // At a fixed address, LLVM's tables need no relocation.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        #[cfg(unix)]
        prefer_static_cxx_library()?;
    }
    Ok(())
}

/// The bindings of LLVM ask for `-lstdc++`, so the linker is given a folder in which that name is the archive.
#[cfg(unix)]
fn prefer_static_cxx_library() -> std::io::Result<()> {
    const ARCHIVE: &str = "libstdc++.a";
    let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
    let answer = std::process::Command::new(linker).arg(format!("-print-file-name={ARCHIVE}")).output()?;
    let archive = std::path::PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
    let folder = env::var("OUT_DIR").map_err(std::io::Error::other)?;
    // Some systems have only the shared library.
    if archive.is_absolute() {
        std::fs::copy(archive, format!("{folder}/{ARCHIVE}"))?;
        println!("cargo::rustc-link-arg-bins=-L{folder}");
    }
    Ok(())
}
