use super::assert_has;
use crate::support::{self, Assembly, Launch};

#[test]
fn kernel_attributes_become_modes_names_and_decorations() {
    let source = "
        __attribute__((reqd_work_group_size(4, 2, 1), work_group_size_hint(8, 1, 1), vec_type_hint(float4), intel_reqd_sub_group_size(8)))
        kernel void k(global volatile float *restrict samples, uchar count) {
            #pragma unroll 4
            for (int i = 0; i < count; i++) samples[i] = 0;
            #pragma nounroll
            for (int i = 0; i < count; i++) samples[i] = 1;
        }";
    let assembly = Assembly::of(&support::compile(support::clang(source, &["-cl-kernel-arg-info"])));
    assert_has(
        &assembly,
        &["LocalSize 4 2 1", "LocalSizeHint 8 1 1", "VecTypeHint 262149", "SubgroupSize 8", "OpSource OpenCL_C 200000"],
    );
    assert_has(
        &assembly,
        &["OpName \"samples\"", "OpString \"kernel_arg_type.k.float*,uchar,\"", "OpDecorate Volatile"],
    );
    assert_has(
        &assembly,
        &["FuncParamAttr NoAlias", "FuncParamAttr Zext", "OpLoopMerge PartialCount 4", "OpLoopMerge DontUnroll"],
    );
}

#[test]
fn a_driver_may_not_fuse_strict_code_in_a_callee() {
    let text = |flags: &str| {
        format!(
            "{}define internal spir_func float @f(float %x) {{\n%p = fmul {flags} float %x, %x\n%s = fadd {flags} float %p, -1.0\nret float %s\n}}
            define spir_kernel void @k(ptr addrspace(1) %p) {{
              %x = load float, ptr addrspace(1) %p\n%y = call spir_func float @f(float %x)\nstore float %y, ptr addrspace(1) %p\nret void\n}}",
            support::HEADER
        )
    };
    assert!(!Assembly::of(&support::compile(text("contract"))).has("ContractionOff"));
    let x = 1.0 + 1.0 / 4096.0_f32;
    assert_ne!(x * x - 1.0, x.mul_add(x, -1.0));
    assert_eq!(support::run(&support::compile(text("")), Launch::new("k").buffer(&[x])).get::<f32>(0), [x * x - 1.0]);
}

#[test]
fn debug_info_becomes_lines() {
    let source = "kernel void k(global int *out) {\n\n    out[0] = 1;\n}";
    assert!(Assembly::of(&support::compile(support::clang(source, &["-g", "-O2"]))).has("OpLine 3 12"));
    assert!(!Assembly::of(&support::compile(support::clang(source, &["-O2"]))).has("OpLine"));
}
