//! The changes to a target that make the rules choose otherwise.

use std::collections::BTreeSet;
use std::fmt;

use crate::Target;
use crate::run::Program;

/// With this cost for each operation on `i64`, a wide integer is held in 32-bit limbs.
const COSTLY: u32 = 20;

/// With this weight, a shorter chain of operations wins over a somewhat smaller expression.
const LATENCY_WEIGHT: u32 = 4;

/// The instructions for carries and for full products. Where they are legal they win without any rule.
const NATIVE: [[&str; 2]; 2] = [["spv.IAddCarry", "spv.ISubBorrow"], ["spv.UMulExtended", "spv.SMulExtended"]];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Choice {
    NarrowLimbs,
    ShortChains,
    /// Have the rules replace these instructions.
    Avoid([&'static str; 2]),
    /// Take the forms that this rule offers, whatever they cost.
    Prefer(String),
    /// Do without this rule.
    Disable(String),
}

/// The choices that were open when `program` was compiled, in a fixed order. Those in other kernels are left out.
pub(super) fn offered(program: &Program, kernel: &str) -> BTreeSet<Choice> {
    let others: BTreeSet<&str> =
        program.kernels().iter().map(|each| each.name.as_str()).filter(|&name| name != kernel).collect();
    let decisions = program.notes().iter().filter_map(|note| note.decision.as_deref());
    let mut choices = BTreeSet::from([Choice::NarrowLimbs, Choice::ShortChains]);
    choices.extend(NATIVE.map(Choice::Avoid));
    for decision in decisions.filter(|decision| !others.contains(decision.function.as_str())) {
        let losers = decision.offered.iter().filter(|rule| !decision.applied.contains(rule));
        choices.extend(losers.cloned().map(Choice::Prefer));
        // The rules of a wide operation's parts had rivals too, which its decision does not list.
        choices.extend(decision.applied.iter().cloned().map(Choice::Disable));
    }
    choices
}

impl Choice {
    pub(super) fn applied_to(&self, target: &Target) -> Target {
        let mut target = target.clone();
        match self {
            Choice::NarrowLimbs => drop(target.costs.insert("i64".into(), COSTLY)),
            Choice::ShortChains => target.latency_weight = target.latency_weight.max(LATENCY_WEIGHT),
            Choice::Avoid(names) => {
                target.avoid.retain(|avoided| !names.contains(&avoided.as_str()));
                target.avoid.extend(names.map(String::from));
            }
            Choice::Prefer(rule) => target.preferred_rules.push(rule.clone()),
            Choice::Disable(rule) => {
                target.preferred_rules.retain(|preferred| preferred != rule);
                target.disabled_rules.push(rule.clone());
            }
        }
        target
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Choice::NarrowLimbs => write!(f, "cost i64={COSTLY}"),
            Choice::ShortChains => write!(f, "latency-weight {LATENCY_WEIGHT}"),
            Choice::Avoid([first, second]) => write!(f, "avoid {first}, {second}"),
            Choice::Prefer(rule) => write!(f, "prefer {rule}"),
            Choice::Disable(rule) => write!(f, "disable {rule}"),
        }
    }
}
