//! Imports point one way.

use std::fs;
use std::path::Path;

/// The top-level modules of `passes`. Each may name only those after it.
const PASSES: &[&str] = &[
    "pipeline",
    "standard_rules",
    "vulkan",
    "lift",
    "lower",
    "transform",
    "manager",
    "rewrite",
    "expression",
    "analysis",
    "note",
    "decision",
];

/// The same for the main crate.
const FACADE: &[&str] = &[
    "cli",
    "report",
    "run",
    "compiler",
    "output",
    "interface",
    "reflection",
    "libraries",
    "record",
    "input",
    "import",
    "read",
    "emit",
    "llvm_text",
];

/// What the root of the main crate exports for its modules.
const EXPORTS: [(&str, &str); 5] = [
    ("Compiler", "compiler"),
    ("Placement", "compiler"),
    ("disassemble", "compiler"),
    ("lift", "compiler"),
    ("Output", "output"),
];

fn code_under(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_under(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).map(|line| format!("{line}\n")).collect()
}

/// `exports` are names at the crate's root, each with the module that it comes from.
fn check_layers(folder: &str, layers: &[&str], exports: &[(&str, &str)]) {
    let imports = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&name) {
            continue;
        }
        let own = layers.iter().position(|&layer| layer == name).unwrap_or_else(|| panic!("`{name}` has no layer"));
        for import in imports.captures_iter(&code_under(&path)) {
            for named in import[1].split(['{', ',', '}']).map(str::trim) {
                let module = exports.iter().find(|export| export.0 == named).map_or(named, |export| export.1);
                assert!(!layers[..own].contains(&module), "`{name}` names `crate::{named}`");
            }
        }
    }
}

#[test]
fn no_module_of_the_passes_names_an_earlier_one() {
    check_layers("passes/src", PASSES, &[]);
}

#[test]
fn no_module_of_the_facade_names_an_earlier_one() {
    check_layers("src", FACADE, &EXPORTS);
}
