//! How an operation is split: a rule's form, with a plan for each of its steps.

use std::ops::Add;
use std::sync::{Arc, OnceLock};

use super::helpers::Helper;
use super::signature::Signature;
use super::template::Template;
use crate::analysis::KnownBits;
use crate::rewrite::{Form, Step};

/// What a plan asks. The least wins, field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Price {
    /// Of running it once.
    pub(super) cost: u64,
    /// How many rules it takes. A detour that leads back to the same operation so loses every tie.
    pub(super) rules: u64,
    /// How many native operations it writes.
    pub(super) size: u64,
}

impl Price {
    pub(super) const ONE_RULE: Price = Price { cost: 0, rules: 1, size: 0 };

    /// That of an operation that has native types but no legal form. A later pass says what the target lacks.
    pub(super) const ILLEGAL: Price = Price { cost: 1 << 48, rules: 0, size: 1 };

    pub(super) fn is_legal(self) -> bool {
        self.cost < Price::ILLEGAL.cost >> 8
    }
}

impl Add for Price {
    type Output = Price;

    fn add(self, other: Price) -> Price {
        Price {
            cost: self.cost.saturating_add(other.cost),
            rules: self.rules.saturating_add(other.rules),
            size: self.size.saturating_add(other.size),
        }
    }
}

pub(super) struct Plan {
    pub(super) signature: Signature,
    pub(super) method: Method,
    /// The rule that gives the method; empty for a native operation.
    pub(super) rule: String,
    pub(super) price: Price,
    /// Every form that was offered, if the engine reports.
    pub(super) rivals: Vec<Form>,
    /// Built when the plan is first followed. Most plans lose, and never are.
    pub(super) template: OnceLock<Template>,
}

pub(super) enum Method {
    /// The operation stays as it is.
    Native,
    /// A form, whose last step is the result.
    Steps(Vec<PlannedStep>),
    /// The plan for all the bits of the same limbs.
    Padded(Arc<Plan>),
    /// The plan of the delegate at this position, which holds integers in other limbs.
    Delegated(usize, Arc<Plan>),
    /// A call to a function that follows this plan.
    Outlined(Arc<Plan>),
}

pub(super) struct PlannedStep {
    pub(super) step: Step,
    pub(super) known: KnownBits,
    pub(super) how: StepMethod,
}

pub(super) enum StepMethod {
    /// An input, a constant, or the making or taking apart of a pair.
    Free,
    /// It only moves bits between limbs.
    Regroup,
    Call(Arc<Helper>),
    Planned(Arc<Plan>),
}

impl StepMethod {
    fn plan(&self) -> Option<&Plan> {
        if let StepMethod::Planned(plan) = self { Some(plan) } else { None }
    }
}

impl Plan {
    pub(super) fn new(signature: &Signature, rule: &str, method: Method, price: Price) -> Plan {
        let (signature, rule) = (signature.clone(), rule.to_owned());
        Plan { signature, method, rule, price, rivals: Vec::new(), template: OnceLock::new() }
    }

    pub(super) fn is_native(&self) -> bool {
        matches!(self.method, Method::Native)
    }

    /// The plans that it follows directly.
    pub(super) fn parts(&self) -> Vec<&Plan> {
        match &self.method {
            Method::Native => Vec::new(),
            Method::Padded(plan) | Method::Delegated(_, plan) | Method::Outlined(plan) => vec![plan],
            Method::Steps(steps) => steps.iter().filter_map(|step| step.how.plan()).collect(),
        }
    }
}
