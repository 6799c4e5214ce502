//! A wrong pass or rule is named, and a change that the flags allow is not.

use spirula::ir::{Flags, OpKind};
use spirula::passes::Pass;
use spirula::passes::rewrite::Rewriting;
use spirula::run::{Launch, Results, check_each};
use spirula::{Compiler, Placement, Result, llvm};

use crate::support::HEADER;

/// Checks a kernel that computes `%result` of `ty` from `%x`.
fn check(compiler: &Compiler, ty: &str, body: &str, x: u32) -> Result<Results> {
    let text = format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %data) {{
          %x = load {ty}, ptr addrspace(1) %data
          {body}
          store {ty} %result, ptr addrspace(1) %data
          ret void
        }}"
    );
    check_each(compiler, compiler.import("k.ll", text.as_bytes())?, &Launch::new("k").buffer(&[x]), None)
}

/// With a pass `planted` that turns each `from` into a `to` with `flags`.
fn replacing(from: OpKind, to: OpKind, flags: Flags) -> Compiler {
    let pass = Pass::new("planted", move |module, _| {
        for body in module.functions_mut().iter_mut().filter_map(|function| function.body.as_mut()) {
            for op in body.all_ops().filter(|&op| body.kind(op) == from).collect::<Vec<_>>() {
                body.set_kind(op, to);
                body.set_flags(op, flags);
            }
        }
        Ok(())
    });
    Compiler::default().with_pass(Placement::After("builtins"), pass)
}

fn with_rules(rules: &str) -> Compiler {
    let mut rewriting = Rewriting::default();
    rewriting.add_rules("planted.rules", rules, Compiler::default().dialects()).unwrap();
    Compiler::default().with_rewriting(rewriting)
}

#[test]
fn a_wrong_pass_is_named() {
    let compiler = replacing(llvm::AShr, llvm::LShr, Flags::empty());
    assert_eq!(check(&compiler, "i32", "%result = ashr i32 %x, 4", 32).unwrap().get::<u32>(0), [2]);
    let error = check(&compiler, "i32", "%result = ashr i32 %x, 4", u32::MAX).unwrap_err();
    let expected = "the pass `planted` changes the result: the word at offset 0 of argument 0 is 0xfffffff, and must be 0xffffffff";
    assert_eq!(error.message(), expected);
}

#[test]
fn a_pass_that_makes_poison_or_a_fault_is_named() {
    let error = check(&replacing(llvm::Add, llvm::Add, Flags::NUW), "i32", "%result = add i32 %x, -1", 5).unwrap_err();
    assert!(
        error.message().contains("`planted` changes the result") && error.message().contains("undefined"),
        "{error}"
    );
    let error =
        check(&replacing(llvm::Add, llvm::UDiv, Flags::empty()), "i32", "%result = add i32 7, %x", 0).unwrap_err();
    assert!(error.message().starts_with("the pass `planted` makes the kernel fail: division by zero"), "{error}");
}

#[test]
fn a_wrong_rule_is_named_among_right_ones() {
    let compiler = with_rules(
        "(rule a-right-one (spv.UDiv (spv.UDiv ?x 3) 5) (spv.UDiv ?x 15))
         (rule halve (spv.SDiv ?x 2) (spv.ShiftRightArithmetic ?x 1))",
    );
    let body = "%half = sdiv i32 %x, 2\n%a = udiv i32 %x, 3\n%b = udiv i32 %a, 5\n%result = xor i32 %half, %b";
    assert_eq!(check(&compiler, "i32", body, 31).unwrap().get::<u32>(0), [15 ^ 2]);
    let error = check(&compiler, "i32", body, -7_i32 as u32).unwrap_err();
    assert!(error.message().starts_with("the rule `halve` is wrong: the pass `rewrite` changes the result"), "{error}");
}

#[test]
fn only_a_flag_lets_a_float_change_and_only_a_little() {
    let divided = |factor: &str, flags: &str| {
        let compiler = with_rules(&format!("(rule reciprocal (spv.FDiv ?x 3.0) (spv.FMul ?x {factor}))"));
        check(&compiler, "float", &format!("%result = fdiv {flags} float %x, 3.0"), 5_f32.to_bits())
    };
    assert_eq!(divided("0.33333334", "arcp").unwrap().get::<f32>(0), [5.0 * 0.333_333_34]);
    assert!(divided("0.33333334", "").unwrap_err().message().contains("`reciprocal` is wrong"));
    assert!(divided("0.33", "arcp").unwrap_err().message().contains("must be near 1.66"));
}

#[test]
fn what_was_not_defined_may_change() {
    let compiler = replacing(llvm::Shl, llvm::Or, Flags::empty());
    check(&compiler, "i32", "%result = shl i32 1, %x", 40).unwrap();
    check(&compiler, "i32", "%poison = shl i32 1, %x\n%result = freeze i32 %poison", 40).unwrap();
    check(&compiler, "i32", "%shifted = shl i32 1, %x\n%result = freeze i32 %shifted", 4).unwrap_err();
}
