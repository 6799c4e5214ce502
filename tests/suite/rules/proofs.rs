//! The widths at which rules are checked, and the arithmetic that is proved at them.

use spirula::passes::rewrite::{Checking, Report, Verdict};

use super::with_rules;

fn check(text: &str) -> Report {
    with_rules(text).check(&Checking::default()).unwrap().remove(0)
}

/// The rule must be proved, and refuted once the text `right` in it is `wrong`.
#[track_caller]
fn assert_proved_and_near_miss_refuted(rule: &str, right: &str, wrong: &str) {
    let report = check(rule);
    assert_eq!(report.verdict, Verdict::Proved, "{report}");
    assert!(rule.contains(right));
    let report = check(&rule.replace(right, wrong));
    assert!(report.verdict == Verdict::Refuted && report.detail.contains("the left side is"), "{report}");
}

#[test]
fn reciprocals_are_proved() {
    let rule = "(rule r (spv.UDiv (as i64 ?x) 10) (spv.ShiftRightLogical (ocl.u_mul_hi ?x 0xcccccccccccccccd) 3))";
    assert_proved_and_near_miss_refuted(rule, "cd)", "ce)");
    let rule =
        "(rule r (spv.UDiv (as i128 ?x) 7) (slice (spv.IMul (resize ?x 260) (const (+ (/ (<< 1 ?k) 7) 1))) ?k 128)
                  :let ?k 131)";
    assert_proved_and_near_miss_refuted(rule, "131", "130");
    let rule = "(rule r (spv.SDiv (as i64 ?x) 3) (spv.IAdd (ocl.s_mul_hi ?x 0x5555555555555556) (spv.ShiftRightLogical ?x 63)))";
    assert_proved_and_near_miss_refuted(rule, "556", "557");
}

#[test]
fn modular_folds_are_proved() {
    let prime = format!("0x7{}ed", "f".repeat(61));
    let rule = format!(
        "(rule r (spv.UMod (as i512 ?x) {prime})
           (spv.UConvert (spv.Select (spv.ULessThan ?twice {prime}) ?twice (spv.ISub ?twice {prime})))
           :with ?once (spv.IAdd (resize (slice ?x 0 256) 320) (spv.IMul (slice ?x 256 320) 38))
           :with ?twice (spv.IAdd (resize (slice ?once 0 255) 256) (spv.IMul (slice ?once 255 256) 19)))"
    );
    assert_proved_and_near_miss_refuted(&rule, "spv.ULessThan", "spv.ULessThanEqual");
    assert_proved_and_near_miss_refuted(include_str!("../../../examples/modular/dot.rules"), "1 122", "1 124");
}

#[test]
fn a_reduction_of_a_product_is_refuted_where_only_rare_factors_show_it() {
    let rule = "(rule r (spv.UMod (bind ?p (spv.IMul (as i128 (spv.UConvert (as i61 ?a))) (spv.UConvert (as i61 ?b)))) 0x1fffffffffffffff)
                  (spv.UConvert (spv.Select (spv.ULessThan ?s 0x1fffffffffffffff) ?s (spv.ISub ?s 0x1fffffffffffffff)))
                  :with ?s (spv.IAdd (resize (slice ?p 0 61) 64) (slice ?p 61 64)))";
    assert_proved_and_near_miss_refuted(rule, "spv.ULessThan", "spv.ULessThanEqual");
}

#[test]
fn karatsuba_is_proved_at_every_even_width() {
    let rule = "(rule r (spv.UMulExtended ?a ?b) (spv.CompositeConstruct (slice ?whole 0 ?w) (slice ?whole ?w ?w))
                  :let ?w (width ?a) :let ?h (/ ?w 2) :let ?n (* 2 ?w) :let ?sums (+ ?h 1) :when (= (% ?w 2) 0)
                  :with ?a0 (slice ?a 0 ?h) :with ?a1 (slice ?a ?h ?h) :with ?b0 (slice ?b 0 ?h) :with ?b1 (slice ?b ?h ?h)
                  :with ?low (spv.IMul (resize ?a0 ?n) (resize ?b0 ?n))
                  :with ?high (spv.IMul (resize ?a1 ?n) (resize ?b1 ?n))
                  :with ?both (spv.IMul (resize (spv.IAdd (resize ?a0 ?sums) (resize ?a1 ?sums)) ?n)
                                        (resize (spv.IAdd (resize ?b0 ?sums) (resize ?b1 ?sums)) ?n))
                  :with ?whole (spv.IAdd (spv.IAdd ?low (spv.ShiftLeftLogical ?high ?w))
                                         (spv.ShiftLeftLogical (spv.ISub (spv.ISub ?both ?low) ?high) ?h)))";
    assert_proved_and_near_miss_refuted(rule, "(+ ?h 1)", "?h");
    assert!(check(rule).detail.ends_with("i256"));
}

#[test]
fn shifts_by_unknown_amounts_are_proved_at_wide_widths() {
    let rule = "(rule r (spv.ShiftLeftLogical (spv.ShiftLeftLogical (as i256 ?x) ?a) ?b)
                  (spv.ShiftLeftLogical ?x (const (+ ?a ?b))) :when (< (+ ?a ?b) 256))";
    assert_proved_and_near_miss_refuted(rule, "256))", "257))");
}

#[test]
fn a_rule_is_checked_at_the_widths_that_it_names_or_needs() {
    let at = |condition: &str| check(&format!("(rule r (spv.IAdd ?x 1) ?x :when {condition})")).detail;
    assert!(at("(= (width ?x) 77)").starts_with("at i77,"));
    assert!(at("(> (width ?x) 300)").starts_with("at i301,"));
    assert!(at("(= (* 3 (width ?x)) 3003)").starts_with("at i1001,"));
    assert!(at("(< (width ?x) 5)").starts_with("at i2,"));
    let needs_width = format!("(rule r (spv.IAdd ?x 0x1{}) ?x)", "0".repeat(100));
    assert!(check(&needs_width).detail.starts_with("at i401,"));
    assert!(check("(rule r (spv.BitwiseAnd ?x 0xffffffffffffffff) ?x)").detail.starts_with("at i65,"));
}

#[test]
fn a_rule_that_applies_to_nothing_is_not_proved() {
    let conditions = ["(= (width ?x) 1)", "(and (< ?c 3) (> ?c 5))", "(> (highest ?x) (mask ?x))"];
    for condition in conditions {
        let report = check(&format!("(rule r (spv.IAdd ?x ?c) ?x :when {condition})"));
        assert_eq!(report.verdict, Verdict::Unchecked, "{report}");
    }
    let report = check("(rule r (spv.UDiv ?x 0) 5)");
    assert!(report.verdict == Verdict::Unchecked && report.detail.starts_with("no values"), "{report}");
    // No sample meets this condition, but the solver finds the value that does.
    assert_eq!(
        check("(rule r (spv.ISub (as i64 ?c) 5) 123456784 :when (= (+ ?c 1) 123456790))").verdict,
        Verdict::Proved
    );
}

#[test]
fn a_rule_whose_widths_follow_from_values_is_proved_only_at_its_examples() {
    let rule = |rest: &str| {
        format!(
            "(rule r (spv.UMod (as i128 ?x) ?d) (spv.UMod (resize ?folded 128) ?d)
               :let ?k (bit-length ?d) :when (< ?k 100)
               :with ?folded (spv.IAdd (resize (slice ?x 0 ?k) 128) (slice ?x ?k 128)) {rest})"
        )
    };
    let (mersenne, example) = (":when (power-of-two (+ ?d 1))", ":example (?d 0x1fffffffffffffff)");
    assert_eq!(check(&rule(mersenne)).verdict, Verdict::Tested);
    assert_eq!(check(&rule(&format!("{mersenne} {example}"))).verdict, Verdict::Proved);
    // A good example does not hide that other constants break it.
    assert_eq!(check(&rule(example)).verdict, Verdict::Refuted);
    assert_eq!(check(&rule(&format!("{mersenne} :example (?d 10)"))).verdict, Verdict::Unchecked);
}
