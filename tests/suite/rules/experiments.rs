//! What a user who experiments with rules can see and steer.

use spirula::passes::rewrite::Rewriting;
use spirula::{Compiler, NoteKind, Target};

use super::kernels::{build, costing, kernel, notes};
use super::{TIMES_NINE, with_rules};
use crate::support::{Assembly, Launch, run};

const FACTOR: &str = "(rule factor (spv.IAdd (spv.IMul ?a ?b) (spv.IMul ?a ?c)) (spv.IMul ?a (spv.IAdd ?b ?c)))";

const REGROUPINGS: &str = "
    (rule assoc-add (spv.FAdd :reassoc (spv.FAdd :reassoc ?a ?b) ?c) (spv.FAdd :inherit ?a (spv.FAdd :inherit ?b ?c)))
    (rule assoc-mul (spv.FMul :reassoc (spv.FMul :reassoc ?a ?b) ?c) (spv.FMul :inherit ?a (spv.FMul :inherit ?b ?c)))
    (rule distribute (spv.FMul :reassoc :nsz (spv.FAdd :reassoc :nsz ?a ?b) ?c)
      (spv.FAdd :inherit (spv.FMul :inherit ?a ?c) (spv.FMul :inherit ?b ?c)))";

fn compiler(rules: &str) -> Compiler {
    Compiler::new(Target::default()).with_rewriting(with_rules(rules))
}

/// The notes of a compilation that asks why the rule `name` does not apply.
fn why_not(compiler: Compiler, name: &str, source: &str) -> String {
    let mut rewriting = compiler.rewriting().clone();
    rewriting.why_not(name).unwrap();
    notes(&compiler.with_rewriting(rewriting).compile("input.ll", source.as_bytes()).unwrap())
}

#[test]
fn a_rule_of_several_operations_applies_to_wide_integers_and_is_shown() {
    let body = "%x = mul i128 %a, %b\n%y = mul i128 %a, %c\n%r = add i128 %x, %y";
    let mut rewriting = with_rules(FACTOR);
    rewriting.draw = true;
    let compiler = Compiler::new(Target::default()).with_rewriting(rewriting).with_explanations(true);
    let (output, assembly) = build(compiler, &kernel("i128", body, &["r"]));
    assert_eq!(assembly.count("OpExtInst u_mul_hi"), 1);
    let explanation = output.notes().iter().find(|note| note.message.contains("rewritten by factor")).unwrap();
    assert!(explanation.message.contains("to:   (spv.IMul a:i128 (spv.IAdd"), "{explanation}");
    let mut graphs = output.notes().iter().filter(|note| note.kind == NoteKind::Graph);
    assert!(graphs.any(|graph| graph.message.contains("\"factor\"") && graph.message.contains("i128")));
    let [a, b, c] = [u128::MAX / 3, 7 << 70 | 5, u128::from(u64::MAX)];
    let results: Vec<u128> = run(&output, Launch::new("k").buffer(&[a, b, c]).buffer(&[0_u128])).get(1);
    assert_eq!(results, [a.wrapping_mul(b.wrapping_add(c))]);
}

#[test]
fn a_forbidden_wide_expression_takes_a_dearer_form_even_without_optimisation() {
    let rules = "(forbid no-doubling (spv.IAdd (spv.UConvert ?x) (as i128 ?y)))
                 (rule by-negation (spv.IAdd (bind ?x (spv.UConvert ?z)) ?y) (spv.ISub ?y (spv.SNegate ?x)))";
    let body = "%n = trunc i128 %a to i64\n%w = zext i64 %n to i128\n%r = add i128 %w, %b";
    let compiler = compiler(rules).with_optimization(false).with_explanations(true);
    let (output, _) = build(compiler, &kernel("i128", body, &["r"]));
    assert!(notes(&output).contains("rewritten by by-negation"), "{}", notes(&output));
    let results: Vec<u128> = run(&output, Launch::new("k").buffer(&[u128::MAX, 9, 0]).buffer(&[0_u128])).get(1);
    assert_eq!(results, [u128::from(u64::MAX) + 9]);
}

#[test]
fn a_rule_reaches_into_dominating_blocks_but_moves_no_work_into_a_loop() {
    let products = "%x = mul i32 %a, %b\n%y = mul i32 %a, %c\n%is = icmp ne i32 %a, 0\n";
    let branch = "br i1 %is, label %then, label %skip\nskip:\nret void\nthen:\n%r = add i32 %x, %y";
    let repeat = "br label %loop\nloop:\n%r = add i32 %x, %y\n%v = load volatile i32, ptr addrspace(1) %in
                  %again = icmp eq i32 %v, %r\nbr i1 %again, label %loop, label %done\ndone:";
    for (rest, count) in [(branch, 1), (repeat, 2)] {
        let (_, assembly) = build(compiler(FACTOR), &kernel("i32", &format!("{products}{rest}"), &["r"]));
        assert_eq!(assembly.count("OpIMul"), count, "{rest}");
    }
}

#[test]
fn why_not_names_each_kind_of_obstacle() {
    let sum = "%x = mul i32 %a, %b\n%y = mul i32 %a, %c\n%r = add i32 %x, %y";
    let cases = [
        ("(spv.IAdd :nsw ?x ?y) (spv.ISub ?x (spv.SNegate ?y))", "`spv.IAdd` lacks the flag `:nsw`"),
        (
            "(spv.IAdd ?x ?y) ?x :when (< (highest ?y) 10)",
            "(< (highest ?y) 10) does not hold: (highest ?y) is 4294967295",
        ),
        ("(spv.IMul ?x 9) ?x", "an operand of `spv.IMul` is no constant, and must be 9"),
        ("(spv.IMul ?x ?x) ?x", "is not the value that ?x has elsewhere"),
        ("(spv.IAdd (as i64 ?x) ?y) ?x", "?x is i32, and must be i64"),
        ("(spv.IAdd (spv.ISub ?x ?y) ?y) ?x", "it needs an operand that is a plain `spv.ISub`"),
        ("(spv.IMul ?x ?y) (spv.IAdd (spv.Not ?x) ?y)", "its form costs 4 and the chosen one 3"),
        ("(spv.IMul ?x ?y) (glsl.UMin ?x ?y)", "(glsl.UMin a:i32 b:i32), which is illegal on this target"),
        ("(spv.FAdd ?x ?y) ?x", "never applied; it starts from `spv.FAdd`"),
    ];
    for (sides, obstacle) in cases {
        let notes = why_not(compiler(&format!("(rule mine {sides})")), "mine", &kernel("i32", sum, &["r"]));
        assert!(notes.contains(obstacle), "{sides}: {notes}");
    }
    let notes = why_not(compiler(FACTOR), "factor", &kernel("i32", sum, &["r", "x", "y"]));
    assert!(notes.contains("(spv.IMul a:i32 b:i32) is shared"), "{notes}");
    let notes = why_not(compiler(FACTOR).with_optimization(false), "factor", &kernel("i32", sum, &["r"]));
    assert!(notes.contains("because without optimisation"), "{notes}");
    let notes = why_not(compiler(FACTOR), "factor", &kernel("i32", sum, &["r"]));
    assert_eq!(notes, "test.rules:1:1: note: the rule `factor` applied; `--explain` says where\n");
    let mut rewriting = with_rules(FACTOR);
    rewriting.limits.rounds = 0;
    let notes = why_not(Compiler::default().with_rewriting(rewriting), "factor", &kernel("i32", sum, &["r"]));
    assert!(notes.contains("because rewriting stopped at its limit"), "{notes}");
    assert!(Rewriting::default().why_not("factor").is_err());
}

#[test]
fn only_an_added_rule_that_never_applied_gets_a_note() {
    let body = "%x = mul i128 %a, %b\n%y = mul i128 %a, %c\n%r = add i128 %x, %y";
    let (output, _) = build(compiler(&format!("{FACTOR}\n{TIMES_NINE}")), &kernel("i128", body, &["r"]));
    assert_eq!(output.notes().len(), 1, "{}", notes(&output));
    assert!(notes(&output).contains("the rule `times-nine` never applied"));
}

/// The most float operations on a path through straight-line code.
fn depth(assembly: &str) -> usize {
    let mut depths = std::collections::HashMap::new();
    for line in assembly.lines().filter(|line| ["OpFAdd", "OpFMul", " mad "].iter().any(|name| line.contains(name))) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let deepest = words[1..].iter().filter_map(|word| depths.get(word)).max().unwrap_or(&0);
        depths.insert(words[0], deepest + 1);
    }
    depths.into_values().max().unwrap()
}

#[test]
fn a_polynomial_becomes_a_shallower_tree_where_latency_counts() {
    let step = |index: usize| {
        format!("%m{index} = fmul fast float %h{index}, %a\n%h{} = fadd fast float %m{index}, {index}.5\n", index + 1)
    };
    let body = (0..7).map(step).collect::<String>().replace("%h0", "3.0");
    let compile = |profile: &str| {
        let target = Target::from_toml("test.toml", profile).unwrap();
        let compiler = Compiler::new(target).with_rewriting(with_rules(REGROUPINGS));
        let (output, _) = build(compiler, &kernel("float", &body, &["h7"]));
        let results: Vec<f32> = run(&output, Launch::new("k").buffer(&[2.0_f32; 3]).buffer(&[0.0_f32])).get(1);
        assert_eq!(results, [(0..7).fold(3.0, |sum, index| sum * 2.0 + index as f32 + 0.5)]);
        depth(&output.assembly().unwrap())
    };
    assert_eq!(compile(""), 7);
    assert!(compile("latency-weight = 2") <= 5);
}

#[test]
fn a_target_may_give_latencies_of_its_own() {
    let source = kernel("i32", "%r = mul i32 %a, 9", &["r"]);
    for (weight, count) in [(0, 1), (1, 0)] {
        let profile = format!("latency-weight = {weight}\n[latencies]\n\"spv.IMul\" = 20\n[costs]\ni64 = 2");
        let target = Target::from_toml("test.toml", &profile).unwrap();
        assert_eq!(
            build(Compiler::new(target).with_rewriting(with_rules(TIMES_NINE)), &source).1.count("OpIMul"),
            count
        );
    }
}

#[test]
fn a_target_may_prefer_a_rule_or_turn_it_off() {
    let compile = |profile: &str, costs: &[(&str, u32)], source: &str| -> Assembly {
        let target = Target::from_toml("test.toml", profile).unwrap();
        build(costing(target, costs).with_rewriting(with_rules(TIMES_NINE)), source).1
    };
    let scale = kernel("i32", "%r = mul i32 %a, 9", &["r"]);
    assert!(!compile("preferred-rules = ['unheard-of', 'times-nine']", &[], &scale).has("OpIMul"));
    assert!(compile("disabled-rules = ['times-nine']", &[("spv.IMul", 100)], &scale).has("OpIMul"));
    let sum = kernel("i32", "%r = add i32 20, 22", &["r"]);
    assert!(!compile("", &[], &sum).has("OpIAdd"));
    assert!(compile("disabled-rules = ['fold-constants', 'known-bits']", &[], &sum).has("OpIAdd"));
    let muladd = kernel("float", "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)", &["r"]);
    assert!(compile("preferred-rules = ['fma-opencl']", &[], &muladd).has("OpExtInst fma"));
    assert!(compile("preferred-rules = ['muladd-split']", &[], &muladd).has("OpFMul"));
}

#[test]
fn each_decision_is_recorded_with_the_rules_that_offered_a_form() {
    let mut rewriting = with_rules(TIMES_NINE);
    rewriting.record = true;
    let source = kernel("i32", "%r = mul i32 %a, 9\n%s = mul i32 %b, 8", &["r", "s"]);
    let (output, _) = build(Compiler::new(Target::default()).with_rewriting(rewriting), &source);
    let decisions: Vec<_> = output.notes().iter().filter_map(|note| note.decision.as_deref()).collect();
    let [kept, rewritten] = decisions[..] else { panic!("{decisions:#?}") };
    assert_eq!((&kept.after, &kept.offered[..], kept.old_cost), (&None, &["times-nine".to_owned()][..], Some(3)));
    assert_eq!((&rewritten.applied[..], rewritten.new_cost), (&["multiply-to-shift".to_owned()][..], Some(2)));
}

#[test]
fn the_example_of_a_modular_reduction_gives_the_same_results_with_less_code() {
    const PRIME: u128 = (1 << 61) - 1;
    let (firsts, k) = ([0, 1, PRIME as u64 - 1, PRIME as u64, 0x1234_5678_9abc_def0], PRIME as u64 - 2);
    let step = |x: u128, _| (x * x + x * u128::from(k)) % PRIME;
    let expected = firsts.map(|first| (0..1000).fold(first.into(), step) as u64);
    let size = |rules: &str| {
        let (output, _) = build(compiler(rules), include_str!("../../../examples/modular/dot.ll"));
        let launch = Launch::new("iterate").global_size(&[firsts.len()]).buffer(&firsts).value(k);
        assert_eq!(run(&output, launch).get::<u64>(0), expected);
        output.bytes().len()
    };
    assert!(size(include_str!("../../../examples/modular/dot.rules")) < size(""));
}

#[test]
fn the_choice_among_ways_to_split_is_drawn_and_explained() {
    let mut rewriting = Rewriting::default();
    rewriting.draw = true;
    rewriting.why_not("product-by-halves").unwrap();
    let source = kernel("i128", "%r = mul i128 %a, %b", &["r"]);
    let (output, _) = build(Compiler::new(Target::default()).with_rewriting(rewriting), &source);
    let mut graphs = output.notes().iter().filter(|note| note.kind == NoteKind::Graph);
    assert!(graphs.any(|graph| graph.message.contains("label=\"(spv.IMul a:i128 b:i128)\"")));
    let mut answers = output.notes().iter().filter(|note| note.message.contains("`product-by-halves` did not apply"));
    assert!(answers.any(|note| note.message.contains("because its form costs")), "{}", notes(&output));
}
