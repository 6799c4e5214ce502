use spirula::passes::rewrite::{Checking, Report, Verdict};

use super::{TIMES_NINE, with_rules};

const HALVE: &str = "(rule halve (spv.SDiv ?x 2) (spv.ShiftRightArithmetic ?x 1))";

fn check(text: &str) -> Vec<Report> {
    with_rules(text).check(&Checking::default()).unwrap()
}

fn check_without_solver(text: &str) -> Vec<Report> {
    let mut checking = Checking::default();
    checking.solver = Some("/no/such/z3".into());
    with_rules(text).check(&checking).unwrap()
}

#[test]
fn times_nine_is_proved_or_else_tested() {
    let proved = check(TIMES_NINE);
    assert_eq!(
        proved[0].to_string(),
        "proved    times-nine: at i8, i16, i24, i32, i64, i65, i128, i256",
        "is z3 installed?"
    );
    assert_eq!(check_without_solver(TIMES_NINE)[0].verdict, Verdict::Tested);
}

#[test]
fn halve_is_refuted_by_a_negative_odd_number() {
    for report in check(HALVE).into_iter().chain(check_without_solver(HALVE)) {
        assert_eq!(report.verdict, Verdict::Refuted);
        let x: i64 = report.detail.split("?x = ").nth(1).unwrap().split(':').next().unwrap().parse().unwrap();
        assert!(x < 0 && x % 2 != 0, "{report}");
    }
}

#[test]
fn wrong_rules_are_refuted_with_the_reason() {
    let wrong = [
        ("(spv.Select (spv.IEqual (as i32 ?x) 123456789) 1 ?x) ?x", "?x = 123456789"),
        ("(spv.Select ?c ?x false) (spv.LogicalAnd ?c ?x)", "?x = poison"),
        ("(spv.IAdd ?x ?y) (spv.IAdd :nsw ?y ?x)", "right side is poison"),
        ("(spv.IMul ?x 0) (spv.UMod 0 ?x)", "undefined behaviour"),
        (
            "(ocl.rotate ?x ?n) (spv.BitwiseOr (spv.ShiftLeftLogical ?x ?n) (spv.ShiftRightLogical ?x (spv.ISub (const (width ?x)) ?n)))",
            "poison",
        ),
        ("(spv.BitwiseAnd ?x 255) ?x", "at i16"),
        ("(spv.BitwiseAnd ?x ?m) ?x :when (= (| (ones ?x) ?m) (mask ?x))", "?m = "),
        ("(spv.FAdd ?x 0.0) ?x", "?x = -0.0"),
        ("(spv.FSub ?x ?x) 0.0", "NaN"),
        ("(pseudo.Fma ?a ?b ?c) (pseudo.MulAdd ?a ?b ?c)", "?c = "),
        ("(spv.FAdd :contract (spv.FMul ?a ?b) ?c) (pseudo.Fma ?a ?b ?c)", "?c = "),
        ("(spv.FAdd (spv.FAdd ?a ?b) ?c) (spv.FAdd ?a (spv.FAdd ?b ?c))", "?c = "),
        ("(spv.FAdd ?a ?b) (spv.FAdd :contract ?b ?a)", "does not grant"),
        ("(spv.FDiv :fast ?a ?b) (spv.FMul ?a ?b)", "?b = "),
        ("(ocl.sin ?x) (ocl.cos ?x)", "?x = "),
    ];
    let text: String =
        wrong.iter().enumerate().map(|(index, (sides, _))| format!("(rule r{index} {sides})\n")).collect();
    let reports = check(&text);
    assert_eq!(reports.len(), wrong.len());
    for (report, (sides, reason)) in reports.iter().zip(wrong) {
        assert!(report.verdict == Verdict::Refuted && report.detail.contains(reason), "{sides}: {report}");
    }
}

#[test]
fn a_rule_may_rely_on_what_its_left_side_leaves_undefined() {
    let rules = "(rule exact (spv.SDiv :exact ?x 2) (spv.ShiftRightArithmetic ?x 1))
                 (rule no-wrap (spv.SLessThan ?x (spv.IAdd :nsw ?x 1)) true)
                 (rule not-zero (spv.UDiv 0 ?x) 0)";
    let verdicts: Vec<Verdict> = check(rules).iter().map(|report| report.verdict).collect();
    assert_eq!(verdicts, [Verdict::Proved; 3]);
}

#[test]
fn an_identity_of_polynomials_is_proved() {
    let rule = "(rule factor (spv.IAdd (spv.IMul ?a ?b) (spv.IMul ?a ?c)) (spv.IMul ?a (spv.IAdd ?b ?c)))";
    assert_eq!(check(rule)[0].verdict, Verdict::Proved);
}

#[test]
fn a_rule_that_cannot_be_computed_is_not_called_tested() {
    assert_eq!(check("(rule r (spv.Dot ?x ?y) (spv.Dot ?y ?x))")[0].verdict, Verdict::Unchecked);
}

#[test]
fn the_example_rules_hold() {
    let reports = check(include_str!("../../../examples/experiments.rules"));
    assert!(reports.len() == 4 && reports.iter().all(|report| report.verdict >= Verdict::Tested), "{reports:#?}");
}

#[test]
fn the_command_line_can_require_a_verdict_and_warns_of_unchecked_rules() {
    let folder = tempfile::tempdir().unwrap();
    let check = |rule: &str, options: &[&str]| {
        let path = folder.path().join("mine.rules");
        std::fs::write(&path, rule).unwrap();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_spirula"));
        let output = command.args(["rules", "check"]).args(options).arg(path).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let (float, vacuous) = ("(rule r (spv.FMul ?x 1.0) ?x)", "(rule r (spv.UDiv ?x 0) 1)");
    assert_eq!(check(TIMES_NINE, &["--require", "proved"]), (0, String::new()));
    assert_eq!(check(float, &["--require", "tested"]), (0, String::new()));
    assert_eq!(check(float, &["--require", "proved"]), (1, "error: these rules are not proved: r\n".into()));
    let (status, warning) = check(vacuous, &[]);
    assert!(status == 0 && warning.starts_with("warning: the rule `r` is unchecked: no values"), "{warning}");
    assert_eq!(check(vacuous, &["--require", "tested"]).0, 1);
}
