//! Proves or tests that rules are right.
//!
//! A rule becomes one `case` for each choice of `widths`, or one for each of some `instances`. The `prover` hands a case
//! to the `solver` in an `encoding` that suits it. Otherwise it is tried on `samples`, with the dialects' evaluators.
//! The `judge` gives the verdict.

mod agreement;
mod case;
mod comparison;
mod encoding;
mod instances;
mod judge;
mod known_bits;
mod prover;
mod samples;
mod solver;
mod widths;

use std::fmt;
use std::path::PathBuf;

use rayon::prelude::*;
use spirula_core::{Context, Result};

use super::library::{Entry, Purpose};
use super::{Example, FOLD_CONSTANTS, KNOWN_BITS, Rewriting};
use case::Case;
use judge::{Diligence, Judgement, judge_cases, judge_rule};
use prover::Prover;

/// There are hundreds of built-in rules, and few added ones.
const BUILT_IN: Diligence =
    Diligence { effort: 1_500_000, instances: 6, cases_beside_examples: 5, widths: &widths::TINY };
const ADDED: Diligence = Diligence { effort: 6_000_000, instances: 32, cases_beside_examples: 128, widths: &[] };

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
    /// It applied to no values that could be computed.
    Unchecked,
    /// It is right for the edge and random values that were tried.
    Tested,
    /// It is right for all values of the types that were tried, or of its own examples, and applies to some.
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
        let check = |subject: &Subject<'_>| {
            let (name, diligence) = match *subject {
                Subject::Written(entry) if entry.purpose() == Purpose::Added => (entry.name(), &ADDED),
                Subject::Written(entry) => (entry.name(), &BUILT_IN),
                Subject::Native(name) => (name, &BUILT_IN),
            };
            let prover = &mut Prover::new(checking.solver.as_deref(), diligence.effort);
            let (verdict, detail) = match *subject {
                Subject::Written(entry) => judge_rule(&cx, entry.rule()?, prover, diligence)?,
                Subject::Native(name) => self.judge_rust_rule(&cx, name, prover)?,
            };
            Ok(Report { name: name.to_owned(), verdict, detail })
        };
        let reports: Vec<Result<Report>> = subjects.par_iter().with_max_len(1).map(check).collect();
        reports.into_iter().collect()
    }

    fn judge_rust_rule(&self, cx: &Context, name: &str, prover: &mut Prover<'_>) -> Result<Judgement> {
        match name {
            KNOWN_BITS => return Ok(known_bits::check_known_bits(cx)),
            FOLD_CONSTANTS => return agreement::check_evaluators(cx, prover),
            _ => {}
        }
        let case = |Example { label, before, after }| Case::of_bodies(cx, label, &before, &after);
        let cases: Vec<Case<'_>> = (self.lowering.examples)(cx, name).into_iter().map(case).collect();
        if cases.is_empty() {
            return Ok((Verdict::Unchecked, "it makes no straight-line code at small widths".into()));
        }
        judge_cases(&cases, prover)
    }
}
