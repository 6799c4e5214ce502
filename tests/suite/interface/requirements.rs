use spirula::spv::Version;
use spirula::{Compiler, Target};

use super::{assert_has, refusal};
use crate::support::{self, Assembly, HEADER, allowing};

const STORE: &str = "define spir_kernel void @k(ptr addrspace(1) %p) {\nstore i32 1, ptr addrspace(1) %p\nret void\n}";

#[test]
fn allowing_declares_nothing() {
    let mut target = allowing("all");
    target.max_version = Version::V1_6;
    let output = support::compile_for(&target, format!("{HEADER}{STORE}"));
    let assembly = Assembly::of(&output);
    assert_eq!((output.words()[1], assembly.count("OpCapability"), assembly.count("OpExtension")), (0x1_0000, 2, 0));
    assert_has(&assembly, &["OpCapability Kernel", "OpCapability Addresses"]);
}

#[test]
fn a_missing_capability_is_named_with_its_place() {
    let mut target = Target::default();
    target.missing_capabilities.push("Float64".into());
    let message = refusal(
        &target,
        "define spir_func float @f(float %x) {\n%y = fpext float %x to double\n%z = frem double %y, 3.1\n%r = fptrunc double %z to float\nret float %r\n}",
    );
    assert!(["Float64", "@f", "spv.FConvert"].iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn explanations_name_the_operation_behind_each_requirement() {
    let text = "define spir_func float @f(float %x, ptr addrspace(1) %p, i64 %n) {
        %m = add nsw i64 %n, %n\n%old = atomicrmw xchg ptr addrspace(1) %p, i64 %m monotonic
        %r = call float @llvm.fma.f32(float %x, float %x, float %x)\nret float %r\n}";
    let compiler = Compiler::new(allowing("+SPV_KHR_fma")).with_explanations(true);
    let output = compiler.compile("input", format!("{HEADER}{text}").as_bytes()).unwrap();
    for (subject, cause) in [
        ("version 1.4", "NoSignedWrap"),
        ("capability Int64Atomics", "spv.AtomicExchange"),
        ("capability FMAKHR", "spv.FmaKHR"),
        ("extension SPV_KHR_fma", "spv.FmaKHR"),
    ] {
        assert!(
            output.notes().iter().any(|note| note.message.starts_with(subject) && note.message.contains(cause)),
            "{subject}"
        );
    }
}
