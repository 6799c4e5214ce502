//! Gives an expression its cheapest legal form: makes its e-graph, saturates that, and extracts.

use std::sync::{Arc, PoisonError};

use egg::Id;
use smallvec::SmallVec;
use spirula_core::{Flags, OpKind, Result, Type};

use super::Limits;
use super::engine::Engine;
use super::extract::Extraction;
use super::fold::is_plain;
use super::form::{Form, OperandSummary, Step};
use super::graph::Graph;
use super::saturate::Saturation;
use super::trace::Trace;
use super::window::Window;
use crate::analysis::KnownBits;

/// The limits of a window that [is hurried](Window::is_hurried), unless the user's are lower.
const HURRIED: Limits = Limits { nodes: 32, rounds: 2, window: 0 };

/// What became of a window.
pub(crate) struct Choice {
    /// `None` if the window stays as it is.
    pub(crate) form: Option<Form>,
    /// See [`Form::existing`].
    pub(crate) existing: Vec<Option<u32>>,
    /// What the window cost; `None` if it was illegal.
    pub(crate) old_cost: Option<u64>,
    pub(crate) reached_limit: bool,
    /// What the e-graph held, if the engine [reports](Engine::reports).
    pub(crate) trace: Option<Arc<Trace>>,
}

impl<'a> Engine<'a> {
    /// What one operation costs as it stands; `None` if it is illegal.
    pub(crate) fn cost(&self, kind: OpKind, result: Type, operands: &[Type]) -> Option<u32> {
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&ty| OperandSummary::new(ty, None)).collect();
        let (graph, root, children) = self.graph_of_operation(kind, result, &operands);
        self.price(&graph, root, kind, &children).ok().flatten()
    }

    /// The graph, the operation's class, and those of its operands.
    fn graph_of_operation(
        &self,
        kind: OpKind,
        result: Type,
        operands: &[OperandSummary],
    ) -> (Graph<'a>, Id, SmallVec<[Id; 3]>) {
        let mut graph = Graph::new(self.cx, self.target);
        let mut children = SmallVec::new();
        for (index, operand) in (0..).zip(operands) {
            children.push(match operand.constant.filter(|&value| is_plain(self.cx, value)) {
                Some(constant) => graph.add_constant(constant),
                None => graph.add_input(index, operand.ty, KnownBits::UNKNOWN),
            });
        }
        let root = graph.add_op(kind, Flags::empty(), result, children.clone());
        (graph, root, children)
    }

    /// What becomes of `window`. The answer depends on nothing else, so it does not matter which thread asks first.
    pub(crate) fn choose(&self, window: &Window) -> Result<Arc<Choice>> {
        if let Some(choice) = self.choices.read().unwrap_or_else(PoisonError::into_inner).get(window) {
            return Ok(choice.clone());
        }
        let choice = Arc::new(self.solve(window)?);
        self.choices.write().unwrap_or_else(PoisonError::into_inner).insert(window.clone(), choice.clone());
        Ok(choice)
    }

    fn solve(&self, window: &Window) -> Result<Choice> {
        let (mut graph, root, old_cost) = self.graph_of_window(window)?;
        let reached_limit = !Saturation { engine: self, graph: &mut graph }.run(self.limits(window))?;
        let mut choice = Choice { form: None, existing: Vec::new(), old_cost, reached_limit, trace: None };
        let Some(extraction) = Extraction::new(self, &graph, root, Some(window))? else { return Ok(choice) };
        if self.reports() {
            choice.trace = Some(Arc::new(Trace::new(self, &graph, &extraction, &window.steps, reached_limit)));
        }
        let (mut form, illegal) = Form::extracted(&graph, &extraction, extraction.root);
        form.cost += extraction.cost_of_latency();
        let existing = form.existing(window);
        let is_unchanged = existing.last() == Some(&Some(window.steps.len() as u32 - 1));
        let adds_illegal = illegal.iter().any(|&step| existing[step as usize].is_none());
        let is_preferred = form.rules.iter().any(|rule| self.prefers(rule));
        let is_dearer = !is_preferred && old_cost.is_some_and(|old_cost| form.cost > old_cost);
        if !is_unchanged && !adds_illegal && !is_dearer {
            (choice.form, choice.existing) = (Some(form), existing);
        }
        Ok(choice)
    }

    fn limits(&self, window: &Window) -> Limits {
        let limits = self.rewriting.limits;
        if !window.is_hurried {
            return limits;
        }
        Limits { nodes: limits.nodes.min(HURRIED.nodes), rounds: limits.rounds.min(HURRIED.rounds), ..limits }
    }

    /// The graph, the root's class, and what the window costs as it stands unless it is illegal.
    fn graph_of_window(&self, window: &Window) -> Result<(Graph<'a>, Id, Option<u64>)> {
        let mut graph = Graph::new(self.cx, self.target);
        let mut classes: SmallVec<[Id; 16]> = SmallVec::new();
        let mut ready: SmallVec<[u64; 16]> = SmallVec::new();
        let mut size = Some(0);
        for (index, (step, shared)) in (0..).zip(window.steps.iter().zip(&window.shared)) {
            let mut ready_at = u64::from(window.arrival(index));
            let class = match *step {
                Step::Constant(value) => graph.add_constant(value),
                Step::Input { ty, .. } => graph.add_input(index, ty, shared.clone().unwrap_or_default()),
                Step::Op { kind, flags, ty, ref operands } => {
                    let children: SmallVec<[Id; 3]> = operands.iter().map(|&step| classes[step as usize]).collect();
                    let class = graph.add_op(kind, flags, ty, children.clone());
                    if let Some(known) = shared.clone() {
                        // Rules may look into it, and forms may use it for nothing.
                        let input = graph.add_input(index, ty, known);
                        graph.egraph.union(class, input);
                    } else {
                        let cost = self.price(&graph, class, kind, &children)?;
                        size = size.zip(cost).map(|(sum, cost)| sum + u64::from(cost));
                        let start = operands.iter().map(|&step| ready[step as usize]).max().unwrap_or(0);
                        ready_at = start + u64::from(self.costs.latency(kind, cost.unwrap_or(0)));
                    }
                    class
                }
            };
            classes.push(class);
            ready.push(ready_at);
        }
        let root = window.steps.len() - 1;
        let cost_of_latency = ready[root].saturating_mul(self.costs.latency_weight.into());
        Ok((graph, classes[root], size.map(|size| size.saturating_add(cost_of_latency))))
    }
}
