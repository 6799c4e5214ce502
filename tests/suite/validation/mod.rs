//! No input, pass or rule may lead to an invalid module.

#![cfg(feature = "llvm")]

mod mutations;

use spirula::passes::Pass;
use spirula::{Compiler, Environment, Placement, Target};

use crate::support::{Assembly, HEADER, clang, compile, compile_for, refusal};

fn targets() -> [Target; 2] {
    [Environment::OpenCl, Environment::Vulkan].map(Target::new)
}

const KERNEL: &str = "define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
    %pair = load <2 x i32>, ptr addrspace(1) %in, align 8
    %lane = extractelement <2 x i32> %pair, i32 1
    %wide = zext i32 %lane to i64
    store i64 %wide, ptr addrspace(1) %out, align 16
    ret void
}";

fn finished(source: &str) -> String {
    let compiler = Compiler::default();
    let mut module = compiler.import("input", format!("{HEADER}{source}").as_bytes()).unwrap();
    compiler.run_passes(&mut module, None).unwrap();
    module.to_string()
}

#[test]
fn edits_to_finished_ir_are_refused_by_name() {
    let intact = finished(KERNEL);
    for (old, new, cause) in [
        ("2:i32, 16:i32", "2:i32, 3:i32", "power of two"),
        ("2:i32, 16:i32", "2:i32, 0:i32", "power of two"),
        (", 1:i32)", ", 2:i32)", "indices"),
        ("i64", "i32", "another width"),
        ("(%3) :", "(%3) {spv.decorations = [[1, 0]]} :", "`SpecId`"),
        ("spv.Return()", "%9 = spv.Variable(7:i32) : ptr<7, i32>\nspv.Return()", "start of its function"),
        ("spv.Return()", "spv.Branch() [^2]\n^1:\nspv.Return()\n^2:\nspv.Branch() [^1]", "dominates"),
    ] {
        let (head, code) = intact.split_at(intact.find("kernel @").unwrap());
        assert!(code.contains(old), "{old} in {code}");
        let edited = format!("{head}{}", code.replace(old, new));
        let error = Compiler::default().with_verification(false).compile("edited", edited.as_bytes()).expect_err(new);
        assert!(error.message().contains(cause), "{new}: {error}");
    }
}

#[test]
fn what_a_users_pass_leaves_is_checked() {
    let misalign = Pass::new("misalign", |module, _| {
        let three = module.context().literal(3);
        let body = module.functions_mut()[0].body.as_mut().unwrap();
        let store = body.root_ops().find(|&op| body.kind(op) == spirula_spv::Store).unwrap();
        body.operands_mut(store)[3] = three;
        Ok(())
    });
    let compiler = Compiler::default().with_verification(false).with_pass(Placement::After("finish"), misalign);
    let error = compiler.compile("input", format!("{HEADER}{KERNEL}").as_bytes()).err().unwrap();
    assert!(error.message().contains("power of two"), "{error}");
}

#[test]
fn the_scope_of_a_sub_group_declares_its_capability_on_vulkan() {
    let source = "kernel void k(global int *p) { p[0] = 1; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); p[1] = p[2]; }";
    let output = compile_for(&Target::new(Environment::Vulkan), clang(source, &["-O2"]));
    assert!(Assembly::of(&output).has("OpCapability GroupNonUniform"));
}

#[test]
fn opencl_atomics_never_have_the_scope_of_one_work_item() {
    let printed = finished(
        "define spir_kernel void @k(ptr addrspace(1) %p) {
            %old = atomicrmw add ptr addrspace(1) %p, i32 7 syncscope(\"singlethread\") monotonic
            ret void
        }",
    );
    assert!(printed.contains("spv.AtomicIAdd(%0, 2:i32,"), "{printed}");
}

#[test]
fn a_work_group_size_of_zero_is_refused() {
    let source = "define spir_kernel void @k() !reqd_work_group_size !0 { ret void }\n!0 = !{i32 0, i32 1, i32 1}";
    for target in targets() {
        assert!(refusal(&target, format!("{HEADER}{source}")).message().contains("size"));
    }
}

#[test]
fn each_kernel_lists_the_globals_of_the_helpers_that_it_shares() {
    let helper = |n: usize| {
        let call = if n > 0 { format!("call spir_func void @f{}()", n - 1) } else { String::new() };
        format!(
            "@g{n} = internal addrspace(1) global i32 0\ndefine internal spir_func void @f{n}() noinline {{
            store volatile i32 1, ptr addrspace(1) @g{n}\n{call}\nret void }}\n"
        )
    };
    let kernel = |n: usize| format!("define spir_kernel void @k{n}() {{ call spir_func void @f{n}()\nret void }}\n");
    // Choosing between structs needs SPIR-V 1.4, whose entry points list every global.
    let newer = "define spir_func {i32} @choose(i1 %c, {i32} %a, {i32} %b) {
        %r = select i1 %c, {i32} %a, {i32} %b\nret {i32} %r }";
    let source = [HEADER, newer, &(0..100).map(helper).collect::<String>(), &[99, 0, 40].map(kernel).concat()].concat();
    let assembly = compile(source).assembly().unwrap();
    let entry_points = assembly.lines().filter(|line| line.contains("OpEntryPoint"));
    assert_eq!(entry_points.map(|line| line.matches('%').count() - 1).collect::<Vec<_>>(), [100, 1, 41]);
}

/// A limit on the size of files raises a signal in the middle of the write, where an interrupt could come.
#[cfg(unix)]
#[test]
fn a_signal_while_writing_leaves_the_old_output_and_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ll"), format!("{HEADER}{KERNEL}")).unwrap();
    std::fs::write(folder.path().join("out.spv"), "old").unwrap();
    let script = "ulimit -c 0; ulimit -f 0; exec \"$0\" compile in.ll -o out.spv";
    let mut command = std::process::Command::new("sh");
    let done = command.args(["-c", script, env!("CARGO_BIN_EXE_spirula")]).current_dir(&folder).output().unwrap();
    assert_eq!(done.status.signal(), Some(libc::SIGXFSZ));
    assert_eq!(std::fs::read(folder.path().join("out.spv")).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}
