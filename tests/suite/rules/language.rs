use spirula::ErrorKind;
use spirula::passes::rewrite::Rewriting;

use super::{TIMES_NINE, with_rules};

const EXAMPLES: &str = include_str!("../../../examples/experiments.rules");

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    // `^` marks the place.
    let mistakes = [
        ("(rule r (^spv.IMull ?x 9) ?x)", "no operation `spv.IMull`", "`spv.IMul`"),
        ("(rule r (^OpIMul ?x 9) ?x)", "no operation `OpIMul`", "`spv.IMul`"),
        ("(rule r ^(spv.IAdd ?x) ?x)", "takes 2 operands, not 1", "(spv.IAdd ?a ?b)"),
        ("(rule r (spv.IAdd ?value 0) ^?valeu)", "`?valeu` is not bound", "`?value`"),
        ("(rule r (spv.IAdd ?x 0) (spv.FNegate ^?x))", "is an integer, and must be a float", "convert"),
        ("(rule r (spv.IEqual ?x ?x) ^1)", "is a number, and must be a boolean", "`true`"),
        ("(rule r (spv.IAdd (as i8 ?x) ^(as i16 ?y)) ?x)", "two different", "convert"),
        ("(rule r (spv.Not ?x) (spv.UConvert ^(spv.UConvert ?x)))", "nothing tells the type", "(as TYPE"),
        ("(rule r (spv.FAdd ^:contrat ?x ?y) ?x)", "no flag", "`:contract`"),
        ("(rule r (spv.Not ?x) ?x :when (^constnat ?x))", "no function", "`constant`"),
        ("(rule r (spv.Not ?x) ?x :when ^(width ?x))", "expected a condition", "!="),
        ("(rule r (^spv.Load ?p) ?p)", "not a pure operation", "operands alone"),
        ("(rule r ^?x (spv.Not (spv.Not ?x)))", "must be an operation", "spv.IAdd"),
        ("^(rule r (spv.Not ?x) ?x", "never closed", "`)`"),
        ("(rule r (spv.Not ?x) ?x)^)", "closes nothing", "remove"),
        ("(rule r (spv.Not ?x) ?x :let ^?x 1)", "expected a new variable", "starts with `?`"),
        ("(rule r (spv.Not ^(slice ?x 0 8)) ?x)", "`slice` cannot be used", "on the right"),
        ("(rule r (spv.Not ?x) ?x :example (?x ^f32))", "does not belong in an example", "write pairs"),
        ("^(rule add-zero (spv.IAdd ?x 0) ?x)", "already a rule `add-zero`", "another name"),
    ];
    for (marked, message, help) in mistakes {
        let text = format!("; Déjà vu.\n\n{}", marked.replace('^', ""));
        let error = Rewriting::default().add_rules("my.rules", &text, &[]).unwrap_err();
        let column = marked.find('^').unwrap() + 1;
        assert_eq!(error.place().unwrap().to_string(), format!("my.rules:3:{column}"), "{error}");
        assert!(error.message().contains(message) && error.help().unwrap().contains(help), "{marked}: {error}");
    }
}

#[test]
fn a_byte_order_mark_and_carriage_returns_change_nothing() {
    let windows = format!("\u{feff}{}", EXAMPLES.replace('\n', "\r\n"));
    assert_eq!(with_rules(&windows).list(), with_rules(EXAMPLES).list());
    assert_eq!(with_rules(&EXAMPLES.replace('\n', "\r")).list().len(), with_rules(EXAMPLES).list().len());
}

#[test]
fn deep_and_large_rules_are_refused() {
    let wide = format!("(rule r (spv.CompositeConstruct{}) 0)", " 1".repeat(40));
    let doubling: String = (0..40).map(|n| format!(":let ?n{} (+ ?n{n} ?n{n}) ", n + 1)).collect();
    for text in ["(".repeat(100_000), wide, format!("(rule r (spv.Not ?x) ?x :let ?n0 1 {doubling})")] {
        assert_eq!(Rewriting::default().add_rules("my.rules", &text, &[]).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn rules_with_words_swapped_are_read_or_refused_with_a_place() {
    let texts: Vec<String> =
        with_rules(EXAMPLES).list().into_iter().filter(|rule| rule.place.is_some()).map(|rule| rule.text).collect();
    let words =
        |text: &str| text.replace('(', "( ").replace(')', " )").split(' ').map(String::from).collect::<Vec<_>>();
    let all: Vec<String> = texts.iter().flat_map(|text| words(text)).collect();
    let mut random = fastrand::Rng::with_seed(5);
    let mut read = 0;
    for _ in 0..2000 {
        let mut rule = words(&texts[random.usize(..texts.len())]);
        rule[2] = "mutant".into();
        let position = random.usize(3..rule.len());
        rule[position] = all[random.usize(..all.len())].clone();
        match Rewriting::default().add_rules("my.rules", &rule.join(" "), &[]) {
            Ok(()) => read += 1,
            Err(error) => assert!(error.place().is_some(), "{error}"),
        }
    }
    assert!(read > 100, "{read}");
}

#[test]
fn every_listed_rule_has_its_own_name_and_reads_back() {
    let rules = Rewriting::default().list();
    let mut copies = String::new();
    for (index, rule) in rules.iter().enumerate() {
        assert!(rules[..index].iter().all(|other| other.name != rule.name), "{} is there twice", rule.name);
        if rule.place.is_some() {
            copies += &format!("{rule}\n").replacen(&format!(" {} ", rule.name), &format!(" copy-{} ", rule.name), 1);
        }
    }
    let added = with_rules(&copies).list().into_iter().filter(|rule| !rule.is_built_in);
    assert_eq!(added.count(), rules.iter().filter(|rule| rule.place.is_some()).count());
}

#[test]
fn rules_are_turned_off_by_name() {
    let mut rewriting = with_rules(TIMES_NINE);
    assert_eq!(rewriting.disable("times-nien").unwrap_err().help(), Some("did you mean `times-nine`?"));
    rewriting.disable("times-nine").unwrap();
    let disabled: Vec<String> =
        rewriting.list().into_iter().filter(|rule| !rule.is_enabled).map(|rule| rule.name).collect();
    assert_eq!(disabled, ["times-nine"]);
}
