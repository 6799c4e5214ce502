//! Proves or tests that rules are right.
//!
//! A rule becomes one `case` for each choice of types. A case is handed to the `solver` where `smt` can state it, and is
//! otherwise tried on `samples` with the dialects' evaluators.

mod approximate;
mod case;
mod interpreter;
mod native;
mod samples;
mod smt;
mod smt_conditions;
mod solver;

use std::fmt;
use std::path::PathBuf;

use rayon::prelude::*;
use spirula_core::{Context, Flags, Result};

use super::language::{Pattern, Rule};
use super::library::{Entry, Purpose};
use super::{Example, FOLD_CONSTANTS, KNOWN_BITS, Rewriting};
use case::Case;
use solver::{Answer, Solver};

/// The solver's limit for one case of a built-in rule. There are hundreds of those, and few added ones.
const EFFORT: u32 = 1_500_000;

/// How many samples a case gets before the solver is asked, and how many more if that gives no proof.
const FIRST_SAMPLES: usize = 4;
const MORE_SAMPLES: usize = 200;

/// How to check rules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checking {
    /// The z3 program. Without one, or if there is no such program, rules are only tested.
    pub solver: Option<PathBuf>,
    /// Whether to check the built-in rules too, and not only the added ones.
    pub built_in: bool,
}

impl Default for Checking {
    fn default() -> Checking {
        Checking { solver: Some("z3".into()), built_in: false }
    }
}

/// How sure it is that a rule is right, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// It is wrong for some values.
    Refuted,
    /// No value could be computed for it.
    Unchecked,
    /// It is right for the edge and random values that were tried.
    Tested,
    /// It is right for all values of the types that were tried.
    Proved,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What checking found out about one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The rule's name.
    pub name: String,
    /// How sure it is that the rule is right.
    pub verdict: Verdict,
    /// The types that were tried, the counterexample, or why neither can be given.
    pub detail: String,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<9} {}: {}", self.verdict, self.name, self.detail)
    }
}

enum Subject<'a> {
    Written(&'a Entry),
    Native(&'static str),
}

impl Rewriting {
    /// Checks that wherever a rule's left side is defined, its right side is defined and equal. The same rules give the
    /// same reports on every run.
    ///
    /// # Errors
    /// If the solver starts but then fails.
    pub fn check(&self, checking: &Checking) -> Result<Vec<Report>> {
        let cx = Context::new(&[&spirula_spv::DIALECTS[..], &self.dialects].concat())?;
        let native = self.rust_rules().filter(|_| checking.built_in).map(|(name, _)| Subject::Native(name));
        let written =
            self.entries().filter(|entry| !entry.is_ban && (checking.built_in || entry.purpose() == Purpose::Added));
        let subjects: Vec<Subject<'_>> = native.chain(written.map(Subject::Written)).collect();
        let check = |solver: &mut Solver<'_>, subject: &Subject<'_>| {
            let is_added = matches!(subject, Subject::Written(entry) if entry.purpose() == Purpose::Added);
            solver.effort = if is_added { 2 * EFFORT } else { EFFORT };
            let (name, (verdict, detail)) = match *subject {
                Subject::Written(entry) => (entry.name(), check_rule(&cx, entry.rule()?, solver)?),
                Subject::Native(name @ KNOWN_BITS) => (name, native::check_known_bits(&cx)),
                Subject::Native(name @ FOLD_CONSTANTS) => (name, native::check_folding(&cx, solver)?),
                Subject::Native(name) => match &self.cases_of_rust_rule(&cx, name)[..] {
                    [] => (name, (Verdict::Unchecked, "it makes no straight-line code at small widths".into())),
                    cases => (name, check_cases(cases, solver, Order::Any)?),
                },
            };
            Ok(Report { name: name.to_owned(), verdict, detail })
        };
        let reports: Vec<Result<Report>> =
            subjects.par_iter().map_init(|| Solver::new(checking.solver.as_deref()), check).collect();
        reports.into_iter().collect()
    }

    fn cases_of_rust_rule<'a>(&self, cx: &'a Context, name: &str) -> Vec<Case<'a>> {
        let examples = (self.lowering.examples)(cx, name).into_iter();
        examples.map(|Example { label, before, after }| Case::of_bodies(cx, label, &before, &after)).collect()
    }
}

fn check_rule(cx: &Context, rule: &Rule, solver: &mut Solver<'_>) -> Result<(Verdict, String)> {
    let flags = |nodes: &[Pattern]| -> Flags {
        nodes.iter().map(|node| if let Pattern::Op { flags, .. } = node { *flags } else { Flags::empty() }).collect()
    };
    // These flags make nothing poison, so no value would show that they were not granted.
    let permissions = Flags::FAST - Flags::NNAN - Flags::NINF;
    let (left, right) = rule.nodes.split_at(rule.left + 1);
    if let Some(flag) = ((flags(right) & permissions) - flags(left)).keywords().next() {
        return Ok((Verdict::Refuted, format!("the right side has `:{flag}`, which the left side does not grant")));
    }
    check_cases(&Case::of_rule(cx, rule), solver, Order::EasiestFirst)
}

#[derive(PartialEq)]
enum Order {
    Any,
    /// Once the solver gives up, it is not asked again.
    EasiestFirst,
}

fn check_cases(cases: &[Case<'_>], solver: &mut Solver<'_>, order: Order) -> Result<(Verdict, String)> {
    let (mut proved, mut tested, mut open) = (Vec::new(), Vec::new(), 0);
    let mut is_too_hard = false;
    for case in cases {
        let mut sampler = samples::Sampler::new(case);
        if let Some(counterexample) = sampler.try_more(FIRST_SAMPLES) {
            return Ok((Verdict::Refuted, counterexample));
        }
        let answer = if is_too_hard && order == Order::EasiestFirst { Answer::GaveUp } else { solver.prove(case)? };
        is_too_hard = matches!(answer, Answer::GaveUp);
        match answer {
            Answer::Proved => proved.push(case.label.as_str()),
            Answer::Counterexample(sample) => return Ok((Verdict::Refuted, interpreter::describe(case, &sample))),
            Answer::GaveUp | Answer::NotAsked => match sampler.try_more(MORE_SAMPLES / (1 + case.steps.len() / 32)) {
                Some(counterexample) => return Ok((Verdict::Refuted, counterexample)),
                None if sampler.agreements > 0 => tested.push(case.label.as_str()),
                None => open += usize::from(is_too_hard),
            },
        }
    }
    let list = |labels: &[&str]| match labels.len() {
        ..=6 => labels.join(", "),
        count => format!("{} and {} more", labels[..4].join(", "), count - 4),
    };
    Ok(match (&proved[..], &tested[..]) {
        ([], []) if cases.is_empty() => (Verdict::Unchecked, "no scalar types fit it".into()),
        ([], []) => (Verdict::Unchecked, "no sample met its conditions and could be evaluated on both sides".into()),
        (_, []) if open == 0 => (Verdict::Proved, format!("at {}", list(&proved))),
        (_, []) => (Verdict::Tested, format!("proved at {}, and too hard at other types", list(&proved))),
        ([], _) => (Verdict::Tested, format!("at {}", list(&tested))),
        _ => (Verdict::Tested, format!("at {}; proved at {}", list(&tested), list(&proved))),
    })
}
