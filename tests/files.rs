//! File tests: each input under `tests/files` says how to run it, in `RUN:` lines, and what must come out, in lines for
//! LLVM's FileCheck. docs/passes.md describes them.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};

/// The end of a `RUN:` line whose checks are the whole output, and so can be written from it.
const WHOLE_OUTPUT: &str = "| FileCheck --match-full-lines %s";

/// The extensions of the inputs that this build reads, each with what starts a comment.
const FORMATS: &[(&str, &str, bool)] =
    &[("sir", "//", true), ("ll", ";", cfg!(feature = "llvm")), ("mlir", "//", cfg!(feature = "mlir"))];

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let mut trials = Vec::new();
    for path in listing(&root).iter().flat_map(|folder| listing(folder)) {
        let is_its_format = |extension: &str| path.extension().is_some_and(|own| own == extension);
        if let Some(&(_, comment, _)) = FORMATS.iter().find(|format| format.2 && is_its_format(format.0)) {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            trials.push(Trial::test(name, move || FileTest::read(path, comment)?.run()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

struct FileTest {
    path: PathBuf,
    comment: &'static str,
    text: String,
    scratch: tempfile::TempDir,
}

impl FileTest {
    fn read(path: PathBuf, comment: &'static str) -> Result<FileTest, Failed> {
        Ok(FileTest { text: fs::read_to_string(&path)?, path, comment, scratch: tempfile::tempdir()? })
    }

    fn directive<'a>(&self, line: &'a str, name: &str) -> Option<&'a str> {
        line.trim_start().strip_prefix(self.comment)?.trim_start().strip_prefix(name)
    }

    fn run(&self) -> Result<(), Failed> {
        let commands: Vec<&str> = self.text.lines().filter_map(|line| self.directive(line, "RUN:")).collect();
        if commands.is_empty() {
            return Err("the file has no `RUN:` line".into());
        }
        for command in commands {
            if let Some(producer) =
                command.strip_suffix(WHOLE_OUTPUT).filter(|_| env::var_os("SPIRULA_BLESS").is_some())
            {
                self.bless(&self.shell(producer)?)?;
            }
            self.shell(command)?;
        }
        Ok(())
    }

    /// What `command` prints. It runs in the file's folder, so that printed locations are the same everywhere.
    fn shell(&self, command: &str) -> Result<String, Failed> {
        let home = || env::home_dir().unwrap_or_default().join(".cache/spirula");
        let tools = env::var_os("SPIRULA_TOOLS").map_or_else(home, PathBuf::from);
        let llvm = PathBuf::from(env::var_os("LLVM_SYS_221_PREFIX").unwrap_or_default());
        let spirula = Path::new(env!("CARGO_BIN_EXE_spirula")).with_file_name("");
        let path = env::var_os("PATH").unwrap_or_default();
        let folders =
            [spirula, llvm.join("bin"), tools.join("validator/bin")].into_iter().chain(env::split_paths(&path));
        let done = Command::new("bash")
            .args(["-o", "pipefail", "-c", &command.replace("%s", "\"$0\"").replace("%t", "\"$1\"")])
            .args([self.path.file_name().unwrap_or_default(), self.scratch.path().join("t").as_os_str()])
            .current_dir(self.path.with_file_name(""))
            .env("PATH", env::join_paths(folders)?)
            .output()?;
        if !done.status.success() {
            return Err(format!("RUN:{command}\n{}\n{}", done.status, String::from_utf8_lossy(&done.stderr)).into());
        }
        Ok(String::from_utf8(done.stdout)?)
    }

    /// Replaces the file's `CHECK` lines by `output`, less the lines that only record how it was made.
    fn bless(&self, output: &str) -> Result<(), Failed> {
        let is_check =
            |line: &str| ["CHECK:", "CHECK-NEXT", "CHECK{"].iter().any(|name| self.directive(line, name).is_some());
        let input: Vec<&str> = self.text.lines().filter(|line| !is_check(line)).collect();
        let mut text = format!("{}\n\n", input.join("\n").trim_end());
        let mut follows_a_check = false;
        for line in output.lines() {
            let is_checked = !(line.is_empty() || line.starts_with("spirula.ir") || line.starts_with("module "));
            if is_checked {
                let next = if follows_a_check { "-NEXT" } else { "" };
                let literal = if line.contains("[[") || line.contains("{{") { "{LITERAL}" } else { "" };
                text += &format!("{} CHECK{next}{literal}: {line}\n", self.comment);
            }
            follows_a_check = is_checked;
        }
        Ok(fs::write(&self.path, text)?)
    }
}
