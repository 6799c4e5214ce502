//! Links the command at a fixed address. Relocating LLVM's tables at each start is a tenth of a small compile.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |key: &str, wanted: &str| std::env::var(key).is_ok_and(|value| value == wanted);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is("CARGO_FEATURE_LLVM", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
