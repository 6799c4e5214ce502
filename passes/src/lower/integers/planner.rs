//! Finds the cheapest plan for each signature, by recursion on the operations that rules offer.
//!
//! An operation in a form costs what its own best plan costs, and plans are remembered, so the search never holds more
//! than one step of one operation. Halving keeps it shallow.

use std::sync::Arc;

use spirula_core::{Context, Name, OpKind, Result, Type};
use spirula_spv::{self as spv, pseudo};

use super::helpers::Helper;
use super::memo::Memo;
use super::names::{COMPUTE_IN, IGNORE_SPARE_BITS, MULTIPLY_IN_FUNCTION, REGROUP_BITS};
use super::plan::{Method, Plan, PlannedStep, Price, StepMethod};
use super::regroup::is_regrouping;
use super::signature::{Signature, divisor_of};
use super::storage::Storage;
use crate::rewrite::{Alternative, Engine, OperandSummary, RuleSets, Step, Subject};

/// How many added rules may apply one inside another. They need not lead to anything narrower.
const ADDED_DEPTH: u8 = 7;

/// How often a loop is taken to turn. What is computed before it costs that much less.
const TURNS: u64 = 16;

/// A product of more native operations than this becomes a function. The low half of 16 by 16 limbs stays in line.
const LARGEST_PRODUCT: u64 = 1600;

/// What a search may use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Allowance {
    added_depth: u8,
    /// False inside a helper function, so that none is defined in terms of itself.
    pub(super) calls_helpers: bool,
}

/// The operations that are being planned, outermost first. A form that needs one of them again is no form.
#[derive(Default)]
struct Search {
    open: Vec<(Signature, Allowance)>,
    /// The outermost of them that a form has needed. What is planned inside it is not remembered, since it had less choice.
    needed_again: Option<usize>,
}

/// The plans of one module, for one way of holding integers.
pub(super) struct Planner<'a> {
    pub(super) cx: &'a Context,
    pub(super) engine: &'a Engine<'a>,
    pub(super) storage: Storage,
    /// Whether it applies the rules that split. If a native type is wider than a limb, their halves would be joined again.
    splits: bool,
    /// Planners that hold all integers in limbs of one size, each with the rule that allows it.
    pub(super) delegates: Vec<(&'static str, Planner<'a>)>,
    /// What the names of its functions start with, and no other name does.
    pub(super) prefix: String,
    pub(super) helpers: Memo<Name, Arc<Helper>>,
    plans: Memo<(Signature, Allowance), Option<Arc<Plan>>>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, storage: Storage, prefix: &str) -> Planner<'a> {
        let mut planner = Planner::alone(engine, storage, prefix.to_owned(), false);
        for (rule, word) in COMPUTE_IN {
            match storage.in_limbs_of(word).filter(|_| engine.is_enabled(rule)) {
                Some(limbs) if limbs == storage => planner.splits = true,
                Some(limbs) => {
                    planner.delegates.push((rule, Planner::alone(engine, limbs, format!("{prefix}{word}_"), true)))
                }
                None => {}
            }
        }
        planner
    }

    fn alone(engine: &'a Engine<'a>, storage: Storage, prefix: String, splits: bool) -> Planner<'a> {
        let (delegates, helpers, plans) = Default::default();
        Planner { cx: engine.cx, engine, storage, splits, delegates, prefix, helpers, plans }
    }

    /// What the program's own operations may use.
    pub(super) fn full_allowance(&self) -> Allowance {
        Allowance { added_depth: if self.engine.has_added_forms() { ADDED_DEPTH } else { 0 }, calls_helpers: true }
    }

    /// The cheapest plan for `subject`; `None` if it has a type that is not native, and no form.
    pub(super) fn plan(&self, subject: &Subject, allowance: Allowance) -> Result<Option<Arc<Plan>>> {
        self.recall(Signature::of(self.cx, self.storage, subject), allowance, &mut Search::default())
    }

    /// Whether `kind` on these types is done by moving bits between limbs.
    pub(super) fn regroups(&self, kind: OpKind, result: Type, first: Type) -> bool {
        is_regrouping(self.cx, self.storage, kind, result, first) && self.engine.is_enabled(REGROUP_BITS)
    }

    fn recall(&self, signature: Signature, allowance: Allowance, search: &mut Search) -> Result<Option<Arc<Plan>>> {
        let key = (signature, allowance);
        if let Some(plan) = self.plans.get(&key) {
            return Ok(plan);
        }
        if let Some(position) = search.open.iter().position(|open| *open == key) {
            search.needed_again = Some(search.needed_again.map_or(position, |other| other.min(position)));
            return Ok(None);
        }
        let (depth, needed_before) = (search.open.len(), search.needed_again.take());
        search.open.push(key.clone());
        let plan = self.choose(&key.0, allowance, search)?.map(|plan| Arc::new(self.outline_if_large(plan)));
        search.open.pop();
        let needed_outside = search.needed_again.filter(|&position| position < depth);
        search.needed_again = needed_outside.into_iter().chain(needed_before).min();
        Ok(if needed_outside.is_some() { plan } else { self.plans.insert(key, plan) })
    }

    fn choose(&self, signature: &Signature, allowance: Allowance, search: &mut Search) -> Result<Option<Plan>> {
        let native = self.native_price(signature).map(|price| Plan::new(signature, "", Method::Native, price));
        // What is legal is the rewrite pass's to improve. It knows none of the rules that split, which only a user's costs or
        // a constant divisor can favour.
        let has_costs = !self.engine.target.costs.is_empty();
        let has_constant_divisor =
            divisor_of(signature.kind).is_some_and(|at| signature.operands[at].1.constant().is_some());
        if native.as_ref().is_some_and(|plan| plan.price.is_legal()) && !has_costs && !has_constant_divisor {
            return Ok(native);
        }
        let mut plans: Vec<Plan> = native.into_iter().collect();
        let padded = signature
            .padded(self.cx, self.storage)
            .filter(|_| self.splits && self.engine.is_enabled(IGNORE_SPARE_BITS));
        let sets =
            RuleSets { added: allowance.added_depth > 0, restating: true, splitting: self.splits && padded.is_none() };
        for alternative in self.engine.alternatives(&signature.subject(self.cx), self.storage.word, sets)? {
            plans.extend(self.follow(signature, alternative, allowance, search)?);
        }
        if let Some(plan) = padded.map(|padded| self.recall(padded, allowance, search)).transpose()?.flatten() {
            plans.push(Plan::new(
                signature,
                IGNORE_SPARE_BITS,
                Method::Padded(plan.clone()),
                plan.price + Price::ONE_RULE,
            ));
        }
        if !self.splits || has_costs || !plans.iter().any(|plan| plan.price.is_legal()) {
            self.delegate(signature, allowance, &mut plans)?;
        }
        let rivals = if self.engine.reports() {
            plans.iter().filter(|plan| plan.price.is_legal()).map(|plan| plan.own_form(self.engine)).collect()
        } else {
            Vec::new()
        };
        let is_preferred = |plan: &Plan| plan.price.is_legal() && self.engine.prefers(&plan.rule);
        Ok(plans.into_iter().min_by_key(|plan| (!is_preferred(plan), plan.price)).map(|plan| Plan { rivals, ..plan }))
    }

    fn delegate(&self, signature: &Signature, allowance: Allowance, plans: &mut Vec<Plan>) -> Result<()> {
        for (position, (rule, delegate)) in self.delegates.iter().enumerate() {
            let plan = delegate.recall(signature.clone(), allowance, &mut Search::default())?;
            if let Some(plan) = plan.filter(|plan| !plan.is_native()) {
                let price = plan.price + self.moving_price(signature, delegate.storage) + Price::ONE_RULE;
                plans.push(Plan::new(signature, rule, Method::Delegated(position, plan), price));
            }
        }
        Ok(())
    }

    /// Plans each step of a form; `None` if one has no plan.
    fn follow(
        &self,
        signature: &Signature,
        form: Alternative,
        mut allowance: Allowance,
        search: &mut Search,
    ) -> Result<Option<Plan>> {
        allowance.added_depth -= u8::from(form.is_added);
        let (mut planned, mut total) = (Vec::<PlannedStep>::new(), Price::ONE_RULE);
        let mut is_invariant: Vec<bool> = Vec::new();
        for (step, known) in form.steps.into_iter().zip(form.known) {
            is_invariant.push(match step {
                Step::Input { index, .. } => {
                    signature.has_invariant_divisor && divisor_of(signature.kind) == Some(index as usize)
                }
                _ => step.operands().iter().all(|&operand| is_invariant[operand as usize]),
            });
            let mut how = StepMethod::Free;
            if let Some(subject) = self.subject_of(&step, &planned, &is_invariant) {
                let priced = match subject.kind {
                    spv::FunctionCall if allowance.calls_helpers => self.call(&subject, &form.helpers)?,
                    spv::FunctionCall => None,
                    _ => self.plan_step(&subject, allowance, search)?,
                };
                let Some((method, mut price)) = priced else { return Ok(None) };
                price.cost /= if is_invariant[planned.len()] { TURNS } else { 1 };
                (how, total) = (method, total + price);
            }
            planned.push(PlannedStep { step, known, how });
        }
        Ok(Some(Plan::new(signature, &form.rule, Method::Steps(planned), total)))
    }

    /// The operation of `step`, which follows the steps `before`. `is_invariant` tells of those and of `step` itself.
    fn subject_of(&self, step: &Step, before: &[PlannedStep], is_invariant: &[bool]) -> Option<Subject> {
        let &Step::Op { kind, ty, ref operands, .. } = step else { return None };
        let summary = |&position: &u32| {
            let PlannedStep { step, known, .. } = &before[position as usize];
            let constant = if let Step::Constant(value) = *step { Some(value) } else { None };
            OperandSummary { ty: step.ty(self.cx), constant, known: known.clone() }
        };
        // A division that is itself computed before the loop happens once.
        let invariant =
            divisor_of(kind).filter(|&at| is_invariant[operands[at] as usize] && !is_invariant[before.len()]);
        let has_twins = matches!(operands[..], [first, second, ..] if first == second);
        Some(Subject { kind, result: ty, operands: operands.iter().map(summary).collect(), has_twins, invariant })
    }

    fn plan_step(
        &self,
        subject: &Subject,
        allowance: Allowance,
        search: &mut Search,
    ) -> Result<Option<(StepMethod, Price)>> {
        let (cx, first) = (self.cx, subject.operands.first().map_or(Type::VOID, |operand| operand.ty));
        let is_struct = |ty| cx.member_count(ty).is_some() && cx.lanes(ty).is_none();
        Ok(match subject.kind {
            spv::CompositeConstruct if is_struct(subject.result) => Some((StepMethod::Free, Price::default())),
            spv::CompositeExtract if is_struct(first) => Some((StepMethod::Free, Price::default())),
            kind if self.regroups(kind, subject.result, first) => {
                Some((StepMethod::Regroup, self.regrouping_price(subject)))
            }
            _ => {
                let plan = self.recall(Signature::of(cx, self.storage, subject), allowance, search)?;
                plan.map(|plan| (StepMethod::Planned(plan.clone()), plan.price))
            }
        })
    }

    /// Keeps the code of a product linear in its width: each size of product that is too large is written once.
    fn outline_if_large(&self, plan: Plan) -> Plan {
        let is_large = plan.signature.kind == pseudo::WideMulAdd && plan.price.size > LARGEST_PRODUCT;
        if !is_large || !self.splits || !self.engine.is_enabled(MULTIPLY_IN_FUNCTION) {
            return plan;
        }
        let call = self.call_price(plan.signature.operand_types().chain([plan.signature.result]));
        let (signature, price) = (plan.signature.clone(), Price { size: 0, ..plan.price } + call);
        Plan::new(&signature, MULTIPLY_IN_FUNCTION, Method::Outlined(Arc::new(plan)), price)
    }
}
