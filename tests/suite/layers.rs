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

fn code_under(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_under(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).map(|line| format!("{line}\n")).collect()
}

#[test]
fn no_module_of_the_passes_names_an_earlier_one() {
    let imports = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("passes/src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" {
            continue;
        }
        let own = PASSES.iter().position(|&layer| layer == name).unwrap_or_else(|| panic!("`{name}` has no layer"));
        for import in imports.captures_iter(&code_under(&path)) {
            for named in import[1].split(['{', ',', '}']).map(str::trim).filter(|named| !named.is_empty()) {
                assert!(PASSES[own..].contains(&named), "`{name}` names `crate::{named}`");
            }
        }
    }
}
