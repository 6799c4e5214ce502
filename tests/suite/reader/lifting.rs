use std::collections::BTreeSet;
use std::process::Command;

use spirula::passes::lift::Builtins;
use spirula::{Output, lift};

use super::recompiling::{check_instructions, check_memory};
use super::{BUILTINS, INSTRUCTIONS, MEMORY, PREAMBLE, assemble};
use crate::support::{Argument, Assembly, HEADER, Image, Launch, clang, compile, output_of, run};

const SPELLINGS: [Builtins; 2] = [Builtins::OpenCl, Builtins::Spirv];

/// The text that `binary` lifts to, which `llvm-as` has accepted.
#[track_caller]
fn lifted(binary: &[u8], builtins: Builtins) -> String {
    let text = lift("input", binary, builtins).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    output_of(Command::new("llvm-as-22").arg("--disable-output").arg(file.path()));
    text
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

fn declared(text: &str) -> BTreeSet<&str> {
    let declarations = text.lines().filter(|line| line.starts_with("declare"));
    declarations
        .filter_map(|line| line.split_once('@')?.1.split('(').next())
        .filter(|name| !name.starts_with("llvm."))
        .collect()
}

#[test]
fn lifted_modules_compute_the_same() {
    for builtins in SPELLINGS {
        check_instructions(&compile(lifted(&assemble(INSTRUCTIONS), builtins)));
        check_memory(&compile(lifted(&assemble(MEMORY), builtins)));
    }
}

#[test]
fn opencl_names_are_mangled_as_clang_mangles_them() {
    let original = String::from_utf8(clang(BUILTINS, &["-S"])).unwrap();
    let text = lifted(&compile(&original).bytes(), Builtins::OpenCl);
    assert_eq!(declared(&text), declared(&original));
    compile(text);
}

#[test]
fn spirv_names_give_the_same_instructions_back() {
    let first = compile(clang(BUILTINS, &[]));
    let text = lifted(&first.bytes(), Builtins::Spirv);
    let is_spirv = |name: &&str| name.contains("__spirv_") || *name == "__translate_sampler_initializer";
    assert!(declared(&text).iter().all(is_spirv), "{text}");
    assert_holds(
        &text,
        &["@_Z33__spirv_BuiltInGlobalInvocationIdi(", "@_Z17__spirv_ocl_u_maxjj(", "ConvertFToS_Rint4_sat"],
    );
    let builtins = |output: &Output| -> Vec<String> {
        let is_builtin = |name: &&&str| {
            ["ExtInst", "Atomic", "Image", "Group", "Barrier", "Pipe"].iter().any(|part| name.contains(part))
        };
        Assembly::of(output).body_opcodes().iter().filter(is_builtin).map(|&name| name.into()).collect()
    };
    assert_eq!(builtins(&compile(text)), builtins(&first));
}

#[test]
fn image_queries_keep_their_offsets_under_both_spellings() {
    let image = r#"target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)"#;
    let queries = [
        "_Z27get_image_channel_data_type14ocl_image2d_ro",
        "_Z23get_image_channel_order14ocl_image2d_ro",
        "_Z24__spirv_ImageQueryFormatPU3AS133__spirv_Image__void_1_0_0_0_0_0_0",
        "_Z23__spirv_ImageQueryOrderPU3AS133__spirv_Image__void_1_0_0_0_0_0_0",
    ];
    let mut source = format!("{HEADER}define spir_kernel void @k({image} %picture, ptr addrspace(1) %out) {{\n");
    for (index, query) in queries.iter().enumerate() {
        source += &format!(
            "%r{index} = call spir_func i32 @{query}({image} %picture)
            %p{index} = getelementptr i32, ptr addrspace(1) %out, i64 {index}
            store i32 %r{index}, ptr addrspace(1) %p{index}\n"
        );
    }
    source += &format!(
        "ret void\n}}\n{}",
        queries.map(|query| format!("declare spir_func i32 @{query}({image})\n")).concat()
    );
    let binary = compile(source).bytes();
    let (rgba, float) = (0x10b5, 0x10de);
    for (builtins, names) in SPELLINGS.into_iter().zip(queries.chunks(2)) {
        let text = lifted(&binary, builtins);
        assert_eq!(declared(&text), names.iter().copied().collect());
        assert_eq!(text.matches(" = sub i32 ").count(), if builtins == Builtins::OpenCl { 4 } else { 0 }, "{text}");
        let picture = Image { size: [1; 3], channel_order: rgba, channel_type: float, texels: vec![0; 16] };
        let launch = Launch::new("k").argument(Argument::Image(picture)).buffer(&[0_u32; 4]);
        assert_eq!(run(&compile(text), launch).get::<u32>(1), [float, rgba, float - 4304, rgba - 4272]);
    }
}

#[test]
fn kernels_get_their_metadata() {
    let source = "kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(float4)))
        void k(global const uint *restrict in, write_only image2d_t out, local float4 *shared, sampler_t s) { *shared = *in; }";
    let text = lifted(&compile(clang(source, &["-cl-kernel-arg-info"])).bytes(), Builtins::OpenCl);
    let node = |kind: &str| {
        let reference = text.split_once(&format!(" !{kind} ")).unwrap().1.split(' ').next().unwrap();
        text.lines().find_map(|line| line.strip_prefix(&format!("{reference} = "))).unwrap()
    };
    assert_eq!(node("kernel_arg_addr_space"), "!{i32 1, i32 1, i32 3, i32 0}");
    assert_eq!(node("kernel_arg_access_qual"), r#"!{!"none", !"write_only", !"none", !"none"}"#);
    assert_eq!(node("kernel_arg_type"), r#"!{!"uint*", !"image2d_t", !"float4*", !"sampler_t"}"#);
    assert_eq!(node("kernel_arg_type_qual"), r#"!{!"restrict const", !"", !"", !""}"#);
    assert_eq!(node("kernel_arg_name"), r#"!{!"in", !"out", !"shared", !"s"}"#);
    assert_eq!(node("reqd_work_group_size"), "!{i32 4, i32 2, i32 1}");
    assert_eq!(node("vec_type_hint"), "!{<4 x float> undef, i32 0}");
    assert_holds(&text, &["!opencl.ocl.version = ", "!{i32 2, i32 0}"]);
}

#[test]
fn names_and_constants_are_spelt_exactly() {
    let globals = [
        r#"@"a \22b\5C\0A" = addrspace(2) constant [4 x i8] c"\22\5C\FF\00""#,
        "@floats = addrspace(2) constant [4 x float] [float 0x7FF0000020000000, float 0x36A0000000000000, float -0.0, float 1.5]",
        "@small = addrspace(2) constant <2 x half> <half 0xH7C01, half 0xH8001>",
        "@inside = addrspace(1) global ptr addrspace(2) getelementptr inbounds ([4 x float], ptr addrspace(2) @floats,",
    ];
    let source = format!("{HEADER}{} i64 0, i64 2)\n", globals.join("\n"));
    assert_holds(&lifted(&compile(source).bytes(), Builtins::OpenCl), &globals);
}

#[test]
fn arithmetic_on_a_cooperative_matrix_stays_an_instruction() {
    let text = format!(
        "{PREAMBLE}OpDecorate %f LinkageAttributes \"f\" Export\n%i = OpTypeInt 32 0\n%two = OpConstant %i 2
        %m = OpTypeCooperativeMatrixKHR %i %two %two %two %two\n%t = OpTypeFunction %i %m
        %f = OpFunction %i None %t\n%x = OpFunctionParameter %m\n%entry = OpLabel\n%sum = OpIAdd %m %x %x
        %first = OpCompositeExtract %i %sum 0\nOpReturnValue %first\nOpFunctionEnd"
    );
    assert_holds(&lifted(&assemble(&text), Builtins::OpenCl), &["__spirv_IAdd", "__spirv_CompositeExtract"]);
}

#[test]
fn a_shift_that_may_go_too_far_is_not_poison() {
    let function = |amount: &str| {
        format!(
            "{HEADER}define spir_func i32 @f(i32 %x, i32 %n) {{\n%a = {amount}\n%r = shl i32 %x, %a\nret i32 %r\n}}"
        )
    };
    let freezes = |amount| lifted(&compile(function(amount)).bytes(), Builtins::OpenCl).contains("freeze");
    assert!(freezes("freeze i32 %n") && !freezes("and i32 %n, 31"));
}
