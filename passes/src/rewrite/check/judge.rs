//! Turns what samples and proofs show of a rule's cases into one verdict.

use spirula_core::{Context, Flags, Result};

use super::Verdict;
use super::case::{Case, Premises};
use super::comparison::describe;
use super::instances::{self, has_widths_from_values, is_wanted_constant};
use super::prover::{Answer, Prover};
use super::samples::Sampler;
use super::widths;
use crate::rewrite::language::{Pattern, Rule};

/// How many samples a case gets before the solver is asked, and how many more if that gives no proof.
const FIRST_SAMPLES: usize = 4;
const MORE_SAMPLES: usize = 200;

/// A verdict, with the cases, the counterexample or the reason.
pub(super) type Judgement = (Verdict, String);

/// How hard a rule is tried.
pub(super) struct Diligence {
    /// The solver's limit for one question.
    pub(super) effort: u32,
    /// How many instances are drawn, if it needs any.
    pub(super) instances: usize,
    /// How many choices of types it gets if it has examples, which are then what matters most.
    pub(super) cases_beside_examples: usize,
    /// The widths at which it is checked beyond the usual ones.
    pub(super) widths: &'static [u32],
}

/// What some cases came to, by their labels.
#[derive(Default)]
struct Tally {
    counterexample: Option<String>,
    proved: Vec<String>,
    tested: Vec<String>,
    /// Neither proved nor tested.
    open: Vec<String>,
    /// The rule applies to no values there.
    vacuous: Vec<String>,
    /// Whether the solver was asked about one and could not tell.
    was_too_hard: bool,
    /// An operation that kept a case from being computed.
    unknown_operation: Option<&'static str>,
}

pub(super) fn judge_rule(
    cx: &Context,
    rule: &Rule,
    prover: &mut Prover<'_>,
    diligence: &Diligence,
) -> Result<Judgement> {
    if let Some(flag) = ungranted_flag(rule) {
        return Ok((Verdict::Refuted, format!("the right side has `:{flag}`, which the left side does not grant")));
    }
    let mut general = Tally::default();
    let choices: Vec<Premises> = if has_widths_from_values(rule) {
        widths::choices(cx, rule, &[])
    } else {
        let mut cases = widths::cases(cx, rule, diligence.widths);
        if !rule.examples.is_empty() {
            cases = spread(cases, diligence.cases_beside_examples);
        }
        general.try_cases(&cases, prover)?;
        let needs_instances = !rule.examples.is_empty() || general.was_too_hard && has_constants(rule);
        if general.counterexample.is_some() || !needs_instances {
            return Ok(general.judgement());
        }
        cases.into_iter().filter(|case| !general.proved.contains(&case.label)).map(|case| case.premises).collect()
    };
    let examples: Vec<Premises> =
        rule.examples.iter().map(|example| instances::of_example(cx, rule, example)).collect();
    let (mut given, mut drawn) = (Tally::default(), Tally::default());
    for (number, premises) in (1..).zip(&examples) {
        match Case::of_rule(cx, rule, premises.clone()) {
            Some(case) => given.try_unrelated_cases(&[case], prover)?,
            None => given.vacuous.push(format!("example {number}")),
        }
    }
    if given.counterexample.is_none() && general.judgement().0 != Verdict::Proved {
        // Half of the instances have the widths of the examples, with other values.
        let near = examples.iter().cycle().take(choices.len().max(examples.len()));
        let choices: Vec<Premises> = choices.iter().chain(near).cloned().collect();
        prover.start_afresh();
        drawn.try_cases(&instances::draw(cx, rule, &choices, diligence.instances), prover)?;
    }
    Ok(combine(&general, &given, &drawn))
}

/// The verdict on cases of which none is known to be harder than another.
pub(super) fn judge_cases(cases: &[Case<'_>], prover: &mut Prover<'_>) -> Result<Judgement> {
    let mut tally = Tally::default();
    tally.try_unrelated_cases(cases, prover)?;
    Ok(tally.judgement())
}

/// These flags make nothing poison, so no value would show that they were not granted.
fn ungranted_flag(rule: &Rule) -> Option<String> {
    let flags = |nodes: &[Pattern]| -> Flags {
        nodes.iter().map(|node| if let Pattern::Op { flags, .. } = node { *flags } else { Flags::empty() }).collect()
    };
    let permissions = Flags::FAST - Flags::NNAN - Flags::NINF;
    let (left, right) = rule.nodes.split_at(rule.left + 1);
    ((flags(right) & permissions) - flags(left)).keywords().next()
}

/// At most `count` of `cases`, evenly spaced and ending with the last.
fn spread(cases: Vec<Case<'_>>, count: usize) -> Vec<Case<'_>> {
    let stride = cases.len().div_ceil(count).max(1);
    let first = cases.len().saturating_sub(1) % stride;
    cases.into_iter().skip(first).step_by(stride).collect()
}

fn has_constants(rule: &Rule) -> bool {
    (0..=rule.left).any(|node| is_wanted_constant(rule, node))
}

/// The verdict from the cases that stand for all values, the rule's own examples, and drawn instances. Drawn instances
/// may refute a rule, but never prove one.
fn combine(general: &Tally, given: &Tally, drawn: &Tally) -> Judgement {
    if let Some(refuted) = [given, drawn].into_iter().find(|tally| tally.counterexample.is_some()) {
        return refuted.judgement();
    }
    if let Some(example) = given.vacuous.first() {
        return (Verdict::Unchecked, format!("it does not apply at its own {example}"));
    }
    let drawn_count = drawn.proved.len() + drawn.tested.len();
    let of_drawn = format!("proved at {} of {drawn_count} drawn sets of constants and known bits", drawn.proved.len());
    match (general.judgement(), given.judgement()) {
        (_, judgement @ (Verdict::Tested, _)) | (judgement @ (Verdict::Proved, _), _) => judgement,
        (_, (Verdict::Proved, detail)) if drawn_count == 0 => (Verdict::Proved, detail),
        (_, (Verdict::Proved, detail)) => (Verdict::Proved, format!("{detail}; also {of_drawn}")),
        (judgement, _) if drawn_count == 0 => judgement,
        ((Verdict::Tested, detail), _) => (Verdict::Tested, format!("{detail}; {of_drawn}")),
        _ => (Verdict::Tested, format!("{of_drawn}; `:example` names the cases to prove")),
    }
}

impl Tally {
    fn try_unrelated_cases(&mut self, cases: &[Case<'_>], prover: &mut Prover<'_>) -> Result<()> {
        for case in cases.chunks(1) {
            prover.start_afresh();
            self.try_cases(case, prover)?;
        }
        Ok(())
    }

    /// `cases` come easiest first.
    fn try_cases(&mut self, cases: &[Case<'_>], prover: &mut Prover<'_>) -> Result<()> {
        for case in cases {
            if self.counterexample.is_none() {
                self.counterexample = self.try_case(case, prover)?;
            }
        }
        Ok(())
    }

    /// Gives a counterexample, or else counts the case.
    fn try_case(&mut self, case: &Case<'_>, prover: &mut Prover<'_>) -> Result<Option<String>> {
        let mut sampler = Sampler::new(case);
        if let Some(counterexample) = sampler.try_more(FIRST_SAMPLES) {
            return Ok(Some(counterexample));
        }
        let list = match prover.prove(case)? {
            Answer::Counterexample(sample) => return Ok(Some(describe(case, &sample))),
            Answer::Proved if sampler.agreements > 0 => &mut self.proved,
            // A proof counts only if it is about something.
            Answer::Proved => match prover.applies(case)? {
                Some(true) => &mut self.proved,
                Some(false) => &mut self.vacuous,
                None => match sampler.try_more(MORE_SAMPLES) {
                    None if sampler.agreements > 0 => &mut self.proved,
                    None => &mut self.vacuous,
                    counterexample => return Ok(counterexample),
                },
            },
            answer => {
                self.was_too_hard |= matches!(answer, Answer::GaveUp);
                self.unknown_operation = self.unknown_operation.or_else(|| operation_without_evaluator(case));
                match sampler.try_more(MORE_SAMPLES / (1 + case.steps.len() / 32)) {
                    None if sampler.agreements > 0 => &mut self.tested,
                    None => &mut self.open,
                    counterexample => return Ok(counterexample),
                }
            }
        };
        list.push(case.label.clone());
        Ok(None)
    }

    fn judgement(&self) -> Judgement {
        if let Some(counterexample) = &self.counterexample {
            return (Verdict::Refuted, counterexample.clone());
        }
        let (proved, tested, open) = (list(&self.proved), list(&self.tested), list(&self.open));
        match (self.proved.len(), self.tested.len(), self.open.len()) {
            (0, 0, _) => (Verdict::Unchecked, self.why_unchecked()),
            (_, 0, 0) => (Verdict::Proved, format!("at {proved}")),
            (_, 0, _) => (Verdict::Tested, format!("proved at {proved}, but neither proved nor tested at {open}")),
            (0, ..) => (Verdict::Tested, format!("at {tested}")),
            _ => (Verdict::Tested, format!("at {tested}; proved at {proved}")),
        }
    }

    fn why_unchecked(&self) -> String {
        match (self.unknown_operation, &self.open[..], &self.vacuous[..]) {
            (Some(operation), ..) => format!("`{operation}` has no evaluator"),
            (_, [], []) => "no scalar types, constants or known bits were found at which it applies".into(),
            (_, [], vacuous) => format!("no values meet its conditions and define its left side, at {}", list(vacuous)),
            (_, open, _) => format!("no sample met its conditions and could be computed, at {}", list(open)),
        }
    }
}

fn operation_without_evaluator(case: &Case<'_>) -> Option<&'static str> {
    let mut kinds = case.operations().map(|(_, kind, _)| kind);
    kinds.find(|&kind| !case.cx.has_evaluator(kind)).map(|kind| case.cx.info(kind).name())
}

/// The first labels, and the last, which is of the widest case.
fn list(labels: &[String]) -> String {
    match labels {
        [first @ .., last] if labels.len() > 10 => {
            format!("{}, {last} and {} more", first[..4].join(", "), first.len() - 4)
        }
        _ => labels.join(", "),
    }
}
