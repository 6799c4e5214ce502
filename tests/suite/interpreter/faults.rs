//! Each kind of fault is named, with its line and its work item.

use spirula::run::{Device, Launch, Program};
use spirula::{Compiler, Environment, Error, Target};

use crate::support::{HEADER, clang};

const FAULTS: &str = include_str!("../../inputs/interpreter/faults.cl");

fn fault_of(program: &Program, kernel: &str) -> Error {
    let launch = Launch::new(kernel).global_size(&[8]).local_size(&[4]).buffer(&[0, 1, 2, 3, 4, 5, 6, 7]);
    program.run(&launch).err().unwrap_or_else(|| panic!("`{kernel}` got no report"))
}

/// The line, the kernel and the report that each comment states.
fn planted() -> impl Iterator<Item = (u32, &'static str, &'static str)> {
    let comments = (1..).zip(FAULTS.lines()).filter_map(|(number, line)| Some((number, line.split_once(" // ")?.1)));
    comments.filter_map(|(number, comment)| comment.split_once(": ").map(|(kernel, report)| (number, kernel, report)))
}

#[test]
fn each_planted_fault_is_named_before_and_after_the_pipeline() {
    let (bitcode, compiler) = (clang(FAULTS, &["-gline-tables-only"]), Compiler::default());
    let input = Program::interpret(compiler.import("faults.bc", &bitcode).unwrap()).unwrap();
    let finished = Program::compile(Device::Interpreter, &compiler, "faults.bc", &bitcode).unwrap();
    assert_eq!(planted().count(), input.kernels().len());
    for program in [input, finished].map(|program| program.with_step_limit(5000)) {
        for (line, kernel, report) in planted() {
            let error = fault_of(&program, kernel);
            assert!(error.message().starts_with(report), "{error}");
            assert_eq!(error.place().map(|place| place.line), Some(line), "{error}");
        }
    }
}

#[test]
fn a_shader_has_the_same_faults() {
    let compiler = Compiler::new(Target::new(Environment::Vulkan));
    let program = Program::compile(Device::Interpreter, &compiler, "faults.bc", &clang(FAULTS, &[])).unwrap();
    let program = program.with_step_limit(5000);
    // A shader's variables are arrays of words without names, so only the kind of each fault is the same.
    for (_, kernel, report) in planted() {
        let (error, (kind, _)) = (fault_of(&program, kernel), report.split_once(':').unwrap());
        assert!(error.message().starts_with(kind), "{kernel}: {error}");
    }
}

#[test]
fn faults_that_only_llvm_can_write_are_named() {
    let cases = [
        ("%p = call ptr @leak()\nstore i32 1, ptr %p", "whose function has returned"),
        ("store i32 1, ptr addrspace(2) @table", "write to constant memory"),
        ("store i32 1, ptr addrspace(1) null", "through a null pointer"),
        ("%a = alloca [2 x i32], align 4\nstore i64 1, ptr %a, align 8", "aligned to 4 and not to 8"),
        ("%x = sdiv i8 -128, -1", "overflow in a division"),
        (
            "%x = shl i32 1, 32\n%p = getelementptr i8, ptr addrspace(1) %out, i32 %x\nstore i8 0, ptr addrspace(1) %p",
            "address from poison",
        ),
        (
            "%a = alloca i1\n%x = load i1, ptr %a\nbr i1 %x, label %end, label %end\nend:",
            "branch on uninitialised memory",
        ),
        ("call void @llvm.assume(i1 false)", "false assumption"),
        ("unreachable\nend:", "unreachable code"),
    ];
    for (body, report) in cases {
        let text = format!(
            "{HEADER}@table = addrspace(2) constant i32 0
            define ptr @leak() {{\n%a = alloca i32\nret ptr %a\n}}
            define spir_kernel void @k(ptr addrspace(1) %out) {{\n{body}\nret void\n}}"
        );
        let program = Program::interpret(Compiler::default().import("k.ll", text.as_bytes()).unwrap()).unwrap();
        let error = fault_of(&program, "k");
        assert!(error.message().contains(report), "{error}");
    }
}
