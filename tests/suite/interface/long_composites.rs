use spirula::{Compiler, Output, Target};

use super::refusal;
use crate::support::{self, HEADER, Launch, allowing};

const TYPE_STRUCT: [u32; 2] = [30, 6090];
const CONSTANT_COMPOSITE: [u32; 2] = [44, 6091];
const SPEC_CONSTANT_COMPOSITE: [u32; 2] = [51, 6092];
const COMPOSITE_CONSTRUCT: [u32; 2] = [80, 6096];

/// `spirv-val` rejects every continuation, so these modules are decoded or run.
fn compile(text: &str) -> Output {
    Compiler::new(allowing("+SPV_INTEL_long_composites"))
        .compile("input", format!("{HEADER}{text}").as_bytes())
        .unwrap()
}

/// The word counts of the instructions with any of `opcodes`.
fn lengths(output: &Output, opcodes: [u32; 2]) -> Vec<u32> {
    let starts = std::iter::successors(Some(5), |&at| Some(at + (output.words().get(at)? >> 16) as usize));
    let heads = starts.filter_map(|at| output.words().get(at));
    heads.filter(|&head| opcodes.contains(&(head & 0xffff))).map(|head| head >> 16).collect()
}

fn list(item: &str, count: usize) -> String {
    vec![item; count].join(", ")
}

fn struct_user(members: usize) -> String {
    format!("define spir_func void @f({{ {} }} %s) {{\nret void\n}}", list("i32", members))
}

fn table(length: usize) -> String {
    let entries: Vec<String> = (0..length).map(|index| format!("i32 {}", index % 251 + 1)).collect();
    format!(
        "@table = internal addrspace(2) constant [{length} x i32] [{}]
        define spir_kernel void @k(ptr addrspace(1) %p) {{
          %i = load i32, ptr addrspace(1) %p\n%q = getelementptr i32, ptr addrspace(2) @table, i32 %i
          %x = load i32, ptr addrspace(2) %q\nstore i32 %x, ptr addrspace(1) %p\nret void\n}}",
        entries.join(", ")
    )
}

#[test]
fn a_struct_continues_from_its_first_member_too_many() {
    assert_eq!(lengths(&compile(&struct_user(65_533)), TYPE_STRUCT), [65_535]);
    assert_eq!(lengths(&compile(&struct_user(65_534)), TYPE_STRUCT), [65_535, 2]);
    assert!(refusal(&Target::default(), &struct_user(65_534)).contains("--spirv-ext=+SPV_INTEL_long_composites"));
}

#[test]
fn a_table_runs_over_several_continuations() {
    assert_eq!(lengths(&compile(&table(65_532)), CONSTANT_COMPOSITE), [65_535]);
    let output = compile(&table(131_067));
    assert_eq!(lengths(&output, CONSTANT_COMPOSITE), [65_535, 65_535, 2]);
    let indices = [65_531, 65_532, 131_065, 131_066];
    let results = support::run_all(&output.bytes(), &indices.map(|index| Launch::new("k").buffer(&[index])));
    assert_eq!(
        results.iter().map(|each| each.get::<i32>(0)[0]).collect::<Vec<_>>(),
        indices.map(|index| index % 251 + 1)
    );
}

#[test]
fn constructed_and_specialised_composites_continue() {
    let text = |builtin: &str, first: &str| {
        format!(
            "declare spir_func [65533 x i32] @{builtin}({})\ndeclare spir_func i32 @_Z20__spirv_SpecConstantii(i32, i32)
            define spir_func [65533 x i32] @f(i32 %a) {{\n%x = {first}\n%r = call spir_func [65533 x i32] @{builtin}({})\nret [65533 x i32] %r\n}}",
            list("i32", 65_533),
            list("i32 %x", 65_533)
        )
    };
    let constructed = compile(&text("_Z26__spirv_CompositeConstructi", "add i32 %a, 1"));
    assert_eq!(lengths(&constructed, COMPOSITE_CONSTRUCT), [65_535, 2]);
    let specialised = compile(&text(
        "_Z29__spirv_SpecConstantCompositei",
        "call spir_func i32 @_Z20__spirv_SpecConstantii(i32 1, i32 2)",
    ));
    assert_eq!(lengths(&specialised, SPEC_CONSTANT_COMPOSITE), [65_535, 2]);
}

#[test]
fn any_other_long_instruction_is_refused() {
    let name = "n".repeat(270_000);
    assert!(
        refusal(&allowing("all"), &format!("define spir_func void @{name}() {{\nret void\n}}"))
            .contains("longer than the 65535")
    );
    assert!(
        refusal(&allowing("all"), &format!("define spir_func void @f({}) {{\nret void\n}}", list("i32", 256)))
            .contains("256 parameters")
    );
}
