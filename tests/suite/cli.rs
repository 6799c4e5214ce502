//! The command line: its options, files and exit status.

#![cfg(feature = "llvm")]

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const SCALE: &str = include_str!("../../examples/scale.ll");
const TIMES_NINE: &str = include_str!("../../examples/times-nine.rules");
const ARITHMETIC: &str = include_str!("../../fuzz/seeds/arithmetic.sir");
const MEMORY: &str = include_str!("../../fuzz/seeds/memory.sir");

/// A working folder that starts with a few inputs in it.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write("scale.ll", SCALE);
        folder.write("nine.rules", TIMES_NINE);
        folder.write("arithmetic.sir", ARITHMETIC);
        folder.write("memory.sir", MEMORY);
        folder.write("bad.ll", "define void @f() {\n  oops\n}\n");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirula"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}\n{}", String::from_utf8_lossy(&output.stderr));
        output
    }

    #[track_caller]
    pub fn bytes(&self, arguments: &str) -> Vec<u8> {
        self.exits(0, arguments).stdout
    }

    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.bytes(arguments)).unwrap()
    }

    #[track_caller]
    pub fn messages(&self, status: i32, arguments: &str) -> String {
        String::from_utf8(self.exits(status, arguments).stderr).unwrap()
    }
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in:\n{text}");
}

#[test]
fn standard_streams_and_any_file_name_give_the_same_module() {
    let folder = Folder::new();
    assert_eq!(folder.messages(0, "compile scale.ll -o scale.spv"), "");
    let expected = folder.read("scale.spv");
    assert_eq!(expected[..4], 0x0723_0203_u32.to_le_bytes());

    let mut child = folder.command("compile - -o -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(SCALE.as_bytes()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, expected);

    folder.write("größe.mlir", SCALE);
    assert_eq!(folder.bytes("compile größe.mlir -o /dev/stdout"), expected);
    assert_eq!(folder.text("compile scale.ll -S -o -"), folder.text("dis scale.spv"));
}

#[test]
fn files_as_people_save_them_give_the_same_module() {
    let folder = Folder::new();
    let profile = "# Größe\nmax-version = \"1.2\"\n[costs]\n\"spv.IMul\" = 100\n";
    folder.write("own.toml", profile);
    let compile = |input| folder.bytes(&format!("compile {input} --rules nine.rules --profile own.toml -o -"));
    let clean = ["scale.ll", "memory.sir"].map(compile);
    for (name, text) in [("scale.ll", SCALE), ("memory.sir", MEMORY), ("nine.rules", TIMES_NINE), ("own.toml", profile)]
    {
        folder.write(name, format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
    }
    assert_eq!(["scale.ll", "memory.sir"].map(compile), clean);
}

#[test]
fn a_refusal_exits_with_1_and_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("out.spv", "old");
    folder.write("empty.ll", "");
    folder.write("kernel.cl", "kernel void f() {}");
    folder.write("bad.rules", "(rule a (spv.IMull ?x 1) ?x)");
    let files = fs::read_dir(&folder.0).unwrap().count();
    for (arguments, message) in [
        ("bad.ll", "bad.ll:2:3: error:"),
        ("empty.ll", "empty.ll: error: the input is empty"),
        ("kernel.cl", "clang"),
        ("absent.ll", "cannot read `absent.ll`"),
        (".", "directory"),
        ("scale.ll --rules bad.rules", "bad.rules:1:"),
        ("scale.ll --profile absent.toml", "cannot read `absent.toml`"),
        ("scale.ll --egraph absent/graph.dot", "cannot write `absent/graph.dot`"),
    ] {
        assert_contains(&folder.messages(1, &format!("compile {arguments} -o out.spv")), message);
        assert_eq!(folder.read("out.spv"), b"old");
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), files);
    assert_contains(&folder.messages(1, "compile scale.ll -o /dev/full"), "cannot write");
}

#[test]
fn a_usage_error_exits_with_2() {
    let folder = Folder::new();
    for (arguments, message) in [
        ("--no-such-option", "--no-such-option"),
        ("--spirv-ext=+SPV_KHR_fmaa", "SPV_KHR_fma`"),
        ("--spirv-max-version 2.0", "2.0"),
        ("--cost spv.IMull=3", "spv.IMul`"),
        ("--cost spv.IMul", "OP=N"),
        ("--profile poc", "pocl"),
        ("--profile pocl --target vulkan", "different"),
        ("--print-after builtin", "did you mean `builtins`?"),
        ("--disable-rule no-such-rule", "no-such-rule"),
        ("-j 0", "--jobs"),
        ("memory.sir", "not a folder"),
    ] {
        assert_contains(&folder.messages(2, &format!("compile scale.ll {arguments} -o out.spv")), message);
        assert!(!folder.path("out.spv").exists());
    }
}

#[test]
fn an_output_is_replaced_through_its_link_and_keeps_its_permissions() {
    let folder = Folder::new();
    let expected = folder.bytes("compile scale.ll -o -");
    fs::create_dir(folder.path("links")).unwrap();
    symlink("../real.spv", folder.path("links/out.spv")).unwrap();
    folder.exits(0, "compile scale.ll -o links/out.spv");
    assert_eq!(folder.read("real.spv"), expected);

    // A second name for the old file shows that it is never written to, so no interruption can damage it.
    folder.write("real.spv", "old");
    fs::hard_link(folder.path("real.spv"), folder.path("old.spv")).unwrap();
    fs::set_permissions(folder.path("real.spv"), fs::Permissions::from_mode(0o640)).unwrap();
    folder.exits(0, "compile scale.ll -o links/out.spv");
    assert!(folder.path("links/out.spv").is_symlink());
    assert_eq!((folder.read("real.spv"), folder.read("old.spv")), (expected, b"old".to_vec()));
    assert_eq!(fs::metadata(folder.path("real.spv")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    for arguments in
        ["compile scale.ll -S -o - --print-after all --time-passes", "rules list", "completions bash", "-h"]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let status = folder.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{arguments}");
    }
}

#[test]
fn several_inputs_are_compiled_as_each_is_alone() {
    let folder = Folder::new();
    for jobs in ["1", "3"] {
        fs::create_dir(folder.path(jobs)).unwrap();
        assert_contains(
            &folder.messages(1, &format!("compile -j {jobs} scale.ll bad.ll memory.sir -o {jobs}")),
            "bad.ll",
        );
        assert_eq!(folder.read(&format!("{jobs}/scale.spv")), folder.bytes("compile scale.ll -o -"));
        assert_eq!(folder.read(&format!("{jobs}/memory.spv")), folder.bytes("compile memory.sir -o -"));
        assert!(!folder.path(&format!("{jobs}/bad.spv")).exists());
    }
    assert_contains(&folder.messages(2, "compile scale.ll other/scale.bc -o 1"), "written twice");
}

#[test]
fn printed_ir_resumes_after_any_pass_with_its_own_settings() {
    let folder = Folder::new();
    for options in [
        "memory.sir",
        "arithmetic.sir -O0",
        "arithmetic.sir --spirv-ext=+SPV_KHR_fma --cost spv.IMul=50",
        "scale.ll --target vulkan",
    ] {
        let whole = folder.exits(0, &format!("compile {options} --print-after all -o -"));
        let printed = String::from_utf8(whole.stderr).unwrap();
        let stages: Vec<&str> = printed.split("// after ").skip(1).collect();
        assert!(stages.len() > 5);
        for stage in stages {
            folder.write("stage.sir", format!("// {stage}"));
            assert!(folder.bytes("compile stage.sir -o -") == whole.stdout, "{options}, after {stage}");
        }
    }
    assert_contains(&folder.messages(1, "compile stage.sir --target opencl -o -"), "another target");
}

#[test]
fn opt_runs_only_the_chosen_passes() {
    let folder = Folder::new();
    assert_contains(&folder.text("opt scale.ll --passes="), "llvm.mul(");
    let lowered = folder.text("opt scale.ll --passes builtins,lower-operations");
    assert_contains(&lowered, "spirula.passes = [\"builtins\", \"lower-operations\"]");
    assert_contains(&lowered, "spv.IMul(");
    assert_contains(&lowered, "llvm.load(");
    assert!(!folder.text("opt scale.ll").contains("llvm.load("));
}

#[test]
fn every_stage_is_timed() {
    let folder = Folder::new();
    let times = folder.messages(0, "compile scale.ll --time-passes -o out.spv");
    for stage in folder.text("passes").lines().chain(["import", "emit", "total"]) {
        assert_contains(&times, &format!(" ms  {stage}\n"));
    }
}

#[test]
fn a_rule_is_listed_checked_used_explained_drawn_and_turned_off() {
    let folder = Folder::new();
    assert_contains(&folder.text("rules list nine.rules"), "times-nine");
    assert_contains(&folder.text("rules check nine.rules"), "proved");
    assert_contains(&folder.text("rules check nine.rules --no-solver"), "tested");
    folder.write("halve.rules", "(rule halve (spv.SDiv ?x 2) (spv.ShiftRightArithmetic ?x 1))");
    assert_contains(&String::from_utf8_lossy(&folder.exits(1, "rules check halve.rules").stdout), "refuted");

    let compile = "compile scale.ll --rules nine.rules -S -o - --cost";
    let explained = folder.exits(0, &format!("{compile} spv.IMul=100 --explain --egraph graph.dot"));
    assert!(!String::from_utf8_lossy(&explained.stdout).contains("OpIMul"));
    assert_contains(&String::from_utf8_lossy(&explained.stderr), "times-nine");
    assert_contains(&String::from_utf8_lossy(&folder.read("graph.dot")), "digraph");
    assert_contains(&folder.text(&format!("{compile} spv.ShiftLeftLogical=100")), "OpIMul");
    assert_contains(&folder.text(&format!("{compile} spv.IMul=100 -O0")), "OpIMul");
    let without = folder.messages(0, &format!("{compile} spv.IMul=100 --explain --disable-rule times-nine"));
    assert!(!without.contains("times-nine"));
}

#[test]
fn reflection_is_json_that_names_the_kernel() {
    let folder = Folder::new();
    folder.exits(0, "compile scale.ll --target vulkan --reflect out.json -o out.spv");
    let reflection: serde_json::Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    assert_contains(&reflection.to_string(), "\"scale\"");
}

#[test]
fn lift_spells_builtins_either_way() {
    let folder = Folder::new();
    folder.exits(0, "compile scale.ll -o scale.spv");
    assert_contains(&folder.text("lift scale.spv"), "get_global_id");
    assert_contains(&folder.text("lift scale.spv --builtins spirv"), "__spirv_BuiltInGlobalInvocationId");
    assert_contains(&folder.messages(1, "lift scale.ll"), "scale.ll");
}

#[test]
fn help_has_examples_and_completions_know_the_options() {
    let folder = Folder::new();
    assert_contains(&folder.text("--help"), "spirula compile kernel.mlir -o kernel.spv");
    assert_contains(&folder.text("--version"), env!("CARGO_PKG_VERSION"));
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(&folder.text(&format!("completions {shell}")), "spirv-ext");
    }
    let page = include_str!("../../docs/command-line.md");
    let help = folder.text("compile --help");
    for option in help.split_whitespace().filter(|word| word.starts_with("--")) {
        let option = option.split(['=', ',']).next().unwrap();
        assert!(
            page.contains(option) || ["--output", "--jobs", "--help"].contains(&option),
            "{option} is undocumented"
        );
    }
}
