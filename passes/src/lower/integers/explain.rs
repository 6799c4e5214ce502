//! Tells which rules a plan follows, and which others were offered.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::names::{COMPUTE_IN, REGROUP_BITS};
use super::plan::{Method, Plan, StepMethod};
use super::planner::Planner;
use super::signature::Signature;
use crate::note::Note;
use crate::rewrite::{Engine, Form, Site, Trace};

impl Plan {
    /// Its first step, with only the rule that takes it.
    pub(super) fn own_form(&self, engine: &Engine<'_>) -> Form {
        let steps = match &self.method {
            Method::Native => self.signature.subject(engine.cx).steps(),
            Method::Steps(steps) => steps.iter().map(|planned| planned.step.clone()).collect(),
            Method::Padded(plan) | Method::Delegated(_, plan) | Method::Outlined(plan) => plan.own_form(engine).steps,
        };
        let rules = if self.is_native() { Vec::new() } else { vec![self.rule.clone()] };
        Form { steps, cost: self.price.cost, rules, trace: None }
    }

    /// Itself and the plans that it follows at any depth, each once and before its own parts.
    fn closure(&self) -> Vec<&Plan> {
        let (mut plans, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![self]);
        while let Some(plan) = pending.pop() {
            if !plan.is_native() && seen.insert((&plan.signature, &plan.rule)) {
                plans.push(plan);
                pending.extend(plan.parts().into_iter().rev());
            }
        }
        plans
    }

    fn regroups(&self) -> bool {
        matches!(&self.method, Method::Steps(steps) if steps.iter().any(|step| matches!(step.how, StepMethod::Regroup)))
    }
}

/// The notes on an operation of the program: one for its plan, and one for each part of it where rules competed.
/// `told` has the signatures of which this function has had notes.
pub(super) fn notes(planner: &Planner<'_>, site: &Site<'_>, plan: &Plan, told: &mut FxHashSet<Signature>) -> Vec<Note> {
    if told.contains(&plan.signature) {
        return Vec::new();
    }
    let (engine, closure, mut notes) = (planner.engine, plan.closure(), Vec::new());
    let mut all_rules: Vec<String> = Vec::new();
    let regrouping = closure.iter().any(|part| part.regroups()).then_some(REGROUP_BITS);
    let has_limbs = plan.signature.operand_types().any(|ty| planner.storage.lacks(engine.cx, ty));
    let is_own = has_limbs && !matches!(plan.method, Method::Delegated(..));
    let limbs = COMPUTE_IN.iter().find(|limbs| is_own && limbs.1 == planner.storage.word).map(|limbs| limbs.0);
    for rule in limbs.into_iter().chain(closure.iter().map(|part| part.rule.as_str())).chain(regrouping) {
        if all_rules.iter().all(|other| other != rule) {
            all_rules.push(rule.to_owned());
        }
    }
    for (position, part) in closure.iter().enumerate() {
        let is_watched = part
            .rivals
            .iter()
            .flat_map(|form| &form.rules)
            .any(|rule| engine.rewriting.watched().any(|(name, _)| name == rule));
        if position == 0 || (part.rivals.len() > 1 || is_watched) && !told.contains(&part.signature) {
            let (subject, mut form) = (part.signature.subject(engine.cx), part.own_form(engine));
            let chosen = part.rivals.iter().position(|rival| rival.rules == form.rules).unwrap_or(0);
            form.trace = Some(Arc::new(Trace::of_alternatives(engine, &subject, &part.rivals, chosen)));
            if position == 0 {
                form.rules = std::mem::take(&mut all_rules);
            }
            notes.extend(engine.report_plan(site, &subject, &form));
            told.insert(part.signature.clone());
        }
    }
    notes
}
