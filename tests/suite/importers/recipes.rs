//! The recipes of `docs/other-targets.md`, run as they are written.

use std::path::Path;
use std::process::Command;

use crate::support::{output_of, tool};

const PAGE: &str = include_str!("../../../docs/other-targets.md");

/// A recipe is a block whose first line names a file, and then a block of commands and what they print.
fn follow(heading: &str) {
    let section = PAGE.split_once(&format!("\n### {heading}\n")).unwrap().1;
    let mut blocks = section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1);
    let (source, session, folder) = (blocks.next().unwrap(), blocks.next().unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join(source.split_whitespace().nth(1).unwrap()), source).unwrap();
    let own = [Path::new(env!("CARGO_BIN_EXE_spirula")).parent().unwrap().into(), tool("python/bin")];
    let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    let (commands, expected): (Vec<&str>, Vec<&str>) = session.lines().partition(|line| line.starts_with("$ "));
    let script: Vec<&str> = commands.iter().map(|command| &command[2..]).collect();
    let mut shell = Command::new("bash");
    shell.args(["-ec", &script.join("\n")]).env("PATH", path.unwrap()).current_dir(&folder);
    assert_eq!(String::from_utf8(output_of(&mut shell)).unwrap().lines().collect::<Vec<_>>(), expected);
}

#[test]
fn each_recipe_prints_what_the_page_says() {
    ["CUDA", "HIP", "Rust", "C", "llvmlite"].into_iter().for_each(follow);
}
