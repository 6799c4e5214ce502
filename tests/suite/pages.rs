//! The commands on the pages work, and their links lead somewhere.

#![cfg(all(feature = "llvm", feature = "mlir"))]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::output_of;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.chain([Path::new(ROOT).join("README.md")]).map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

/// What `script` prints in a new folder that holds the examples.
fn run_beside_examples(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
    let own = Path::new(env!("CARGO_BIN_EXE_spirula")).with_file_name("");
    let path = env::join_paths([own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap();
    let printed = output_of(Command::new("bash").args(["-euc", script]).current_dir(&folder).env("PATH", path));
    String::from_utf8_lossy(&printed).into()
}

#[test]
fn the_commands_on_the_examples_succeed() {
    let mut count = 0;
    for (_, page) in pages() {
        for block in page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n")) {
            let is_own =
                |line: &str| line.starts_with("spirula ") || line.starts_with("mkdir ") || line.starts_with(' ');
            let needs_driver = block.lines().any(|line| line.split('#').next().unwrap().contains("--device"));
            if block.contains("examples/") && block.lines().all(is_own) && !needs_driver {
                run_beside_examples(block);
                count += 1;
            }
        }
    }
    assert!(count >= 6, "{count}");
}

#[test]
fn the_first_command_prints_what_the_readme_shows() {
    let last = include_str!("../../scripts/build").lines().last().unwrap();
    let printed = run_beside_examples(&format!("spirula=spirula; {last}"));
    assert!(printed.lines().count() == 2 && include_str!("../../README.md").contains(&printed), "{printed}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let links = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |heading: &str| -> String {
        let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.map(|c| if c == ' ' { '-' } else { c.to_ascii_lowercase() }).collect()
    };
    for (path, page) in pages() {
        for link in links.captures_iter(&page).filter(|link| link[0].contains(['.', '#', '/'])) {
            let target = if link[1].is_empty() { path.clone() } else { path.with_file_name("").join(&link[1]) };
            assert!(target.exists(), "{}: {}", path.display(), &link[0]);
            if let Some(wanted) = link.get(2) {
                let text = fs::read_to_string(target).unwrap();
                let mut headings =
                    text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#'));
                assert!(headings.any(|heading| anchor(heading) == wanted.as_str()), "{}: {}", path.display(), &link[0]);
            }
        }
    }
}
