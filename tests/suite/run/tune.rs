//! `spirula tune`.

#![cfg(all(feature = "llvm", feature = "drivers"))]

use spirula::Target;
use spirula::run::Device;

use crate::cli::{Folder, assert_contains};
use crate::support::with_driver;

/// A chain of dependent divisions, each of which is only a copy for the arguments that it is given.
const DIVISIONS: &str = "define spir_kernel void @k(ptr addrspace(1) %out, i64 %divisor, i32 %turns) {
    entry:
      %first = load i64, ptr addrspace(1) %out
      br label %loop
    loop:
      %turn = phi i32 [0, %entry], [%next, %loop]
      %x = phi i64 [%first, %entry], [%y, %loop]
      %a = udiv i64 %x, %divisor
      %b = udiv i64 %a, %divisor
      %y = udiv i64 %b, %divisor
      %next = add i32 %turn, 1
      %goes_on = icmp ult i32 %next, %turns
      br i1 %goes_on, label %loop, label %done
    done:
      store i64 %y, ptr addrspace(1) %out
      ret void
    }";

/// The messages and the profile. By their costs no rule is worth using.
fn tune(folder: &Folder, rules: &str) -> (String, Target) {
    folder.write("k.ll", DIVISIONS);
    folder.write("k.rules", rules);
    let arguments = "tune k.ll --rules k.rules --cost spv.UDiv=1 --cost spv.BitwiseOr=50 --device opencl --global 1 \
                     --arg u64:12345 --arg 1 --arg 100000 -o tuned.toml";
    let output = with_driver(&mut folder.command(arguments), Device::OpenCl(0)).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{messages}");
    (messages, Target::from_toml("tuned.toml", str::from_utf8(&folder.read("tuned.toml")).unwrap()).unwrap())
}

#[test]
fn the_profile_reproduces_a_rule_that_takes_the_work_away() {
    let folder = Folder::new();
    let (messages, target) = tune(&folder, "(rule odd-copy (spv.UDiv ?x ?y) (spv.BitwiseOr ?x ?y))");
    assert_eq!(target.preferred_rules, ["odd-copy"], "{messages}");
    assert!(!folder.text("compile k.ll --rules k.rules --profile tuned.toml -S -o -").contains("OpUDiv"));
}

#[test]
fn a_quicker_rule_with_a_wrong_result_is_named_and_not_kept() {
    let (messages, target) = tune(&Folder::new(), "(rule wrong (spv.UDiv ?x ?y) (spv.BitwiseOr ?x 2))");
    assert_contains(
        &messages,
        "prefer wrong: WRONG RESULT: element 0 of parameter 0 (`out`) of `k` is 12347, not 12345",
    );
    assert_contains(&messages, "the default stays");
    assert!(target.preferred_rules.is_empty());
}
