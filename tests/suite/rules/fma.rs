use spirula::{Compiler, Output, Target};

use super::kernels::{build, costing, kernel};
use crate::support::{Launch, allowing, run};

const FMA: &str = "%r = call float @llvm.fma.f32(float %a, float %b, float %c)";
const MULADD: &str = "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)";

fn product_and_sum(product_flags: &str, sum_flags: &str) -> String {
    format!("%p = fmul {product_flags} float %a, %b\n%s = fadd {sum_flags} float %c, %p")
}

/// How many of `OpFmaKHR`, `fma`, `mad` and `OpFMul` there are.
fn instructions(compiler: Compiler, body: &str, results: &[&str]) -> [usize; 4] {
    let (_, assembly) = build(compiler, &kernel("float", body, results));
    ["OpFmaKHR", "OpExtInst fma", "OpExtInst mad", "OpFMul"].map(|pattern| assembly.count(pattern))
}

fn with_extension() -> Compiler {
    Compiler::new(allowing("+SPV_KHR_fma"))
}

/// The first two results for each of some rows on which rounding once and twice differ.
fn results(output: &Output) -> Vec<([f32; 3], [f32; 2])> {
    let rows: Vec<[f32; 3]> = (0..8_u8).map(|k| 1.0 + f32::from(2 * k + 1) / 4096.0).map(|x| [x, x, -1.0]).collect();
    assert!(rows.iter().all(|[a, b, c]| a.mul_add(*b, *c) != a * b + c));
    let launch = Launch::new("k").global_size(&[rows.len()]).buffer(rows.as_flattened()).buffer(&[0_f32; 16]);
    rows.into_iter().zip(run(output, launch).get::<f32>(1).chunks(2).map(|pair| [pair[0], pair[1]])).collect()
}

#[test]
fn a_strict_fma_takes_the_cheapest_fused_instruction() {
    for optimize in [true, false] {
        assert_eq!(instructions(with_extension().with_optimization(optimize), FMA, &["r"]), [1, 0, 0, 0]);
        assert_eq!(
            instructions(Compiler::new(Target::default()).with_optimization(optimize), FMA, &["r"]),
            [0, 1, 0, 0]
        );
    }
    assert_eq!(instructions(costing(allowing("+SPV_KHR_fma"), &[("spv.FmaKHR", 9)]), FMA, &["r"]), [0, 1, 0, 0]);
}

#[test]
fn a_multiply_add_takes_any_form_that_costs_choose() {
    assert_eq!(instructions(with_extension(), MULADD, &["r"]), [1, 0, 0, 0]);
    assert_eq!(instructions(Compiler::new(Target::default()), MULADD, &["r"]), [0, 0, 1, 0]);
    assert_eq!(instructions(costing(Target::default(), &[("ocl.mad", 9)]), MULADD, &["r"]), [0, 1, 0, 0]);
    assert_eq!(
        instructions(costing(Target::default(), &[("ocl.mad", 9), ("ocl.fma", 9)]), MULADD, &["r"]),
        [0, 0, 0, 1]
    );
}

#[test]
fn a_product_and_a_sum_fuse_only_with_contract_on_both() {
    for (product, sum) in [("", ""), ("contract", ""), ("", "contract"), ("nnan reassoc", "fast")] {
        assert_eq!(instructions(with_extension(), &product_and_sum(product, sum), &["s"]), [0, 0, 0, 1]);
    }
    let contractible = product_and_sum("contract", "contract");
    assert_eq!(instructions(with_extension(), &contractible, &["s"]), [1, 0, 0, 0]);
    assert_eq!(instructions(with_extension().with_optimization(false), &contractible, &["s"]), [0, 0, 0, 1]);
    // The product is needed anyway, so fusing would save nothing.
    assert_eq!(instructions(with_extension(), &contractible, &["s", "p"]), [0, 0, 0, 1]);
}

#[test]
fn a_strict_fma_stays_fused_beside_a_contractible_sum() {
    // The user's rule matches the difference, and so puts both into one e-graph.
    let rules = super::with_rules("(rule look (spv.FSub ?x ?y) (spv.FAdd ?x (spv.FNegate ?y)))");
    let body = format!("{FMA}\n{}\n%d = fsub float %r, %s", product_and_sum("contract", "contract"));
    let compiler = costing(Target::default(), &[("ocl.fma", 1000), ("ocl.mad", 1000)]).with_rewriting(rules);
    assert_eq!(instructions(compiler, &body, &["d"]), [0, 1, 0, 1]);
}

#[test]
fn strict_code_rounds_as_it_is_written() {
    let source = kernel("float", &format!("{FMA}\n{}", product_and_sum("", "")), &["r", "s"]);
    let (output, _) = build(costing(Target::default(), &[("ocl.fma", 1000)]), &source);
    for ([a, b, c], got) in results(&output) {
        assert_eq!(got, [a.mul_add(b, c), a * b + c]);
    }
}

#[test]
fn an_fma_instruction_in_a_binary_is_legalised() {
    let (binary, _) = build(with_extension(), &kernel("float", FMA, &["r", "r"]));
    let output = crate::support::compile(binary.bytes());
    assert!(!output.assembly().unwrap().contains("SPV_KHR_fma"));
    for ([a, b, c], got) in results(&output) {
        assert_eq!(got[0], a.mul_add(b, c));
    }
}
