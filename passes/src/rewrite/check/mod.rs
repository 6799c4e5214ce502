//! Proves or tests that rules are right.

use std::fmt;
use std::path::PathBuf;

use spirula_core::{Body, Result, Value};

use super::Rewriting;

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
        let verdict = format!("{:?}", self.verdict).to_lowercase();
        write!(f, "{verdict:<9} {}: {}", self.name, self.detail)
    }
}

/// One case of a rule written in Rust: `right` may stand for `left`.
#[allow(dead_code)]
pub(crate) struct Claim {
    pub(crate) rule: &'static str,
    pub(crate) case: String,
    /// One block of straight-line code, whose arguments are the inputs.
    pub(crate) body: Body,
    pub(crate) left: Value,
    pub(crate) right: Value,
}

impl Rewriting {
    /// Checks that wherever a rule's left side is defined, its right side is defined and equal.
    ///
    /// # Errors
    /// If the solver starts but then fails.
    pub fn check(&self, _checking: &Checking) -> Result<Vec<Report>> {
        Err(spirula_core::Error::unsupported("rules cannot be checked yet"))
    }
}
