use spirula::{Compiler, ErrorKind, NoteKind, Output, Target};

use super::kernels::{build, costing, kernel, notes};
use super::{TIMES_NINE, with_rules};
use crate::support::{Launch, run};

const ROWS: [[u32; 3]; 4] = [[0, 1, 2], [7, 11, 13], [u32::MAX, 5, 1 << 31], [0x1234_5678, 0x9abc_def0, 77]];

fn results(output: &Output) -> Vec<u32> {
    let launch = Launch::new("k").global_size(&[ROWS.len()]).buffer(ROWS.as_flattened()).buffer(&[0_u32; ROWS.len()]);
    run(output, launch).get(1)
}

fn times_nine(costs: &[(&str, u32)]) -> Compiler {
    costing(Target::default(), costs).with_rewriting(with_rules(TIMES_NINE)).with_explanations(true)
}

fn scale() -> String {
    kernel("i32", "%r = mul i32 9, %a", &["r"])
}

#[test]
fn a_users_rule_wins_when_its_form_is_cheaper() {
    let (output, assembly) = build(times_nine(&[("spv.IMul", 100)]), &scale());
    assert!(!assembly.has("OpIMul") && assembly.has("OpShiftLeftLogical"));
    assert_eq!(results(&output), ROWS.map(|[a, ..]| a.wrapping_mul(9)));
    let notes = notes(&output);
    let lines = [
        "rewritten by times-nine",
        "from: (spv.IMul 9 a:i32)  (cost 100)",
        "to:   (spv.IAdd (spv.ShiftLeftLogical a:i32 3) a:i32)  (cost 4)",
        "1  times-nine",
    ];
    assert!(lines.iter().all(|line| notes.contains(line)), "{notes}");
}

#[test]
fn a_users_rule_loses_when_its_form_is_dearer() {
    let (output, assembly) = build(times_nine(&[("spv.ShiftLeftLogical", 100)]), &scale());
    assert!(assembly.has("OpIMul") && !notes(&output).contains("rewritten by times-nine"));
    assert!(notes(&output).contains("the rule `times-nine` never applied"));
    assert_eq!(results(&output), ROWS.map(|[a, ..]| a.wrapping_mul(9)));
}

#[test]
fn without_optimisation_or_when_turned_off_a_rule_does_not_apply() {
    assert!(build(times_nine(&[("spv.IMul", 100)]).with_optimization(false), &scale()).1.has("OpIMul"));
    let mut rewriting = with_rules(TIMES_NINE);
    rewriting.disable("times-nine").unwrap();
    assert!(build(times_nine(&[("spv.IMul", 100)]).with_rewriting(rewriting), &scale()).1.has("OpIMul"));
}

#[test]
fn an_explanation_gives_the_chain_of_rules_at_the_source_position() {
    let source = "kernel void k(global float *x) {\n  x[0] = x[1] * x[2] + x[3];\n}";
    let bitcode = crate::support::clang(source, &["-O1", "-gline-tables-only"]);
    let compiler = Compiler::new(crate::support::allowing("+SPV_KHR_fma")).with_explanations(true);
    let output = compiler.compile("input", &bitcode).unwrap();
    let note = output.notes().iter().find(|note| note.message.contains("by muladd-fuse, fma-khr"));
    assert_eq!(note.and_then(|note| note.place.as_ref()).map(|place| place.line), Some(2), "{}", notes(&output));
}

#[test]
fn rules_that_only_regroup_open_the_way_for_others() {
    let rules = with_rules("(rule regroup (spv.IAdd (spv.IAdd ?x ?y) ?z) (spv.IAdd ?x (spv.IAdd ?y ?z)))");
    let body = "%p = add i32 %a, 5\n%q = add i32 %p, %b\n%r = add i32 %q, -5";
    let (output, assembly) =
        build(Compiler::new(Target::default()).with_rewriting(rules), &kernel("i32", body, &["r"]));
    assert_eq!(assembly.count("OpIAdd"), 1);
    assert_eq!(results(&output), ROWS.map(|[a, b, _]| a.wrapping_add(b)));
}

#[test]
fn a_form_that_may_be_poison_does_not_stand_for_one_that_may_not() {
    // The shifts are poison for a count of 0, and the rotation beside them is not, however much it costs.
    let body = "%l = shl i32 %a, %b\n%n = sub i32 32, %b\n%h = lshr i32 %a, %n\n%shifts = or i32 %l, %h
                %rotation = call i32 @llvm.fshl.i32(i32 %a, i32 %a, i32 %b)
                %safe = icmp eq i32 %c, 13\n%r = select i1 %safe, i32 %shifts, i32 %rotation";
    let rules = with_rules("(rule look (spv.Select ?c ?x ?y) (spv.Select (spv.LogicalNot ?c) ?y ?x))");
    let compiler = costing(Target::default(), &[("ocl.rotate", 1000)]).with_rewriting(rules);
    let (output, assembly) = build(compiler, &kernel("i32", body, &["r"]));
    assert!(assembly.has("OpBitwiseAnd"), "the rotation masks its count");
    assert_eq!(results(&output), ROWS.map(|[a, b, _]| a.rotate_left(b % 32)));
}

#[test]
fn rules_that_never_saturate_stop_with_a_note_and_the_same_right_code() {
    let rules = "(rule grow (spv.IAdd ?x ?y) (spv.IAdd (spv.IAdd ?x 1) (spv.ISub ?y 1)))
                 (rule regroup (spv.IAdd (spv.IAdd ?x ?y) ?z) (spv.IAdd ?x (spv.IAdd ?y ?z)))
                 (rule spread (pseudo.FunnelShiftLeft ?x ?y ?n) (pseudo.FunnelShiftLeft ?x ?y (spv.IAdd ?n 32)))";
    let body = "%p = add i32 %a, %b\n%q = add i32 %p, %c\n%r = call i32 @llvm.fshl.i32(i32 %q, i32 %a, i32 %b)";
    let compile =
        || build(Compiler::new(Target::default()).with_rewriting(with_rules(rules)), &kernel("i32", body, &["r"])).0;
    let output = compile();
    assert!(notes(&output).contains("rewriting stopped at its limit of 1000 nodes"), "{}", notes(&output));
    assert_eq!(output.bytes(), compile().bytes());
    let funnel = |[a, b, c]: [u32; 3]| {
        ((u64::from(a.wrapping_add(b).wrapping_add(c)) << 32 | u64::from(a)) << (b % 32) >> 32) as u32
    };
    assert_eq!(results(&output), ROWS.map(funnel));
}

#[test]
fn no_limit_is_too_low_for_legality() {
    let mut rewriting = with_rules(TIMES_NINE);
    (rewriting.limits.nodes, rewriting.limits.rounds, rewriting.limits.window) = (0, 0, 0);
    let source = kernel("float", "%r = call float @llvm.fma.f32(float %a, float %b, float %c)", &["r"]);
    assert!(build(Compiler::new(Target::default()).with_rewriting(rewriting), &source).1.has("OpExtInst fma"));
}

#[test]
fn a_forbidden_operation_gets_another_form_even_without_optimisation() {
    let rules = with_rules("(forbid no-byte-minimum (ocl.u_min (as i8 ?x) ?y))");
    let compiler = Compiler::new(Target::default()).with_rewriting(rules).with_optimization(false);
    for (ty, count) in [("i8", 0), ("i16", 1)] {
        let source = kernel(ty, &format!("%r = call {ty} @llvm.umin.{ty}({ty} %a, {ty} %b)"), &["r"]);
        assert_eq!(build(compiler.clone(), &source).1.count("OpExtInst u_min"), count);
    }
}

#[test]
fn a_drawing_marks_the_extracted_nodes_and_escapes_names() {
    let mut rewriting = with_rules(&TIMES_NINE.replace("rule times-nine", r#"rule "nine\"#));
    rewriting.draw = true;
    let (output, _) = build(costing(Target::default(), &[("spv.IMul", 100)]).with_rewriting(rewriting), &scale());
    let drawing = &output.notes().iter().find(|note| note.kind == NoteKind::Graph).unwrap().message;
    let is_marked = |label: &str| drawing.lines().find(|line| line.contains(label)).unwrap().contains("filled");
    assert!(drawing.starts_with("digraph") && is_marked(r#"label="\"nine\\""#), "{drawing}");
    assert!(is_marked(r#"label="spv.IAdd"#) && !is_marked(r#"label="spv.IMul"#), "{drawing}");
}

#[test]
fn a_cost_for_an_unknown_operation_is_refused() {
    let error = costing(Target::default(), &[("spv.Imul", 1)]).compile("input.ll", scale().as_bytes()).err().unwrap();
    assert_eq!((error.kind(), error.help()), (ErrorKind::Usage, Some("did you mean `spv.IMul`?")));
}
