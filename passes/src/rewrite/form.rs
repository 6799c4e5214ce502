//! Expressions outside an e-graph: what goes into one, and what is chosen from it.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Context, Flags, OpKind, Type, Value};

use super::extract::Extraction;
use super::graph::{Graph, Head};
use super::trace::Trace;
use super::window::Window;
use crate::analysis::KnownBits;

/// One value of an expression. Operands are the positions of earlier steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Input { index: u32, ty: Type },
    Constant(Value),
    Op { kind: OpKind, flags: Flags, ty: Type, operands: SmallVec<[u32; 3]> },
}

impl Step {
    pub(crate) fn ty(&self, cx: &Context) -> Type {
        match *self {
            Step::Input { ty, .. } | Step::Op { ty, .. } => ty,
            Step::Constant(value) => cx.constant(value).map_or(Type::VOID, |constant| constant.ty),
        }
    }

    pub(crate) fn operands(&self) -> &[u32] {
        match self {
            Step::Op { operands, .. } => operands,
            Step::Input { .. } | Step::Constant(_) => &[],
        }
    }
}

/// What is known of an operand of the one operation whose form or cost is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OperandSummary {
    pub(crate) ty: Type,
    pub(crate) constant: Option<Value>,
    pub(crate) known: KnownBits,
}

impl OperandSummary {
    /// An operand of which no more is known than whether it is a constant.
    pub(crate) fn new(ty: Type, constant: Option<Value>) -> OperandSummary {
        OperandSummary { ty, constant, known: KnownBits::UNKNOWN }
    }
}

/// The form chosen for an expression.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    /// Each after its operands. The last is the result.
    pub(crate) steps: Vec<Step>,
    pub(crate) cost: u64,
    /// The rules that led to it.
    pub(crate) rules: Vec<String>,
    /// What else the e-graph of one operation held, if the engine reports.
    pub(crate) trace: Option<Arc<Trace>>,
}

impl Form {
    /// The form that `extraction` chose for `root`, whose inputs are numbered as the graph's.
    /// Also gives the positions of its illegal steps.
    pub(crate) fn extracted(graph: &Graph<'_>, extraction: &Extraction<'_>, root: usize) -> (Form, Vec<u32>) {
        let mut form = Form { steps: Vec::new(), cost: 0, rules: Vec::new(), trace: None };
        let (mut positions, mut illegal) = (FxHashMap::<usize, u32>::default(), Vec::new());
        let mut pending = vec![(root, false)];
        while let Some((class, has_operands)) = pending.pop() {
            let Some(chosen) = extraction.used(class).filter(|_| !positions.contains_key(&class)) else { continue };
            let children = chosen.node.children.iter().map(|&child| usize::from(child));
            if !has_operands {
                let mut reasons = graph.reasons(class.into(), class.into());
                if let Head::Offer(index) = chosen.node.head {
                    reasons.extend_from_slice(&graph.offers[index as usize]);
                }
                for reason in reasons {
                    if !form.rules.iter().any(|rule| rule == reason) {
                        form.rules.push(reason.to_owned());
                    }
                }
                pending.push((class, true));
                pending.extend(children.rev().map(|child| (child, false)));
                continue;
            }
            let operands: SmallVec<[u32; 3]> = children.map(|child| positions[&child]).collect();
            let facts = graph.facts(class.into());
            let (ty, position) = (facts.ty, form.steps.len() as u32);
            form.steps.push(match chosen.node.head {
                Head::Offer(_) => {
                    positions.insert(class, operands[0]);
                    continue;
                }
                Head::Input(index) => Step::Input { index, ty },
                Head::Constant(_) => Step::Constant(facts.constant.unwrap_or_else(|| graph.cx.undef(ty))),
                Head::Op { kind, flags, .. } => Step::Op { kind, flags, ty, operands },
            });
            positions.insert(class, position);
            match chosen.cost {
                Some(cost) => form.cost += u64::from(cost),
                None => illegal.push(position),
            }
        }
        (form, illegal)
    }

    /// For each step, the step of `window` that already computes it. Inputs are numbered by their steps there.
    pub(crate) fn existing(&self, window: &Window) -> Vec<Option<u32>> {
        let mut existing: Vec<Option<u32>> = Vec::with_capacity(self.steps.len());
        for step in &self.steps {
            let position = |step: &Step| window.steps.iter().position(|other| other == step).map(|index| index as u32);
            existing.push(match step {
                Step::Input { index, .. } => Some(*index),
                &Step::Op { kind, flags, ty, ref operands } => {
                    let operands = operands.iter().map(|&operand| existing[operand as usize]).collect::<Option<_>>();
                    operands.and_then(|operands| position(&Step::Op { kind, flags, ty, operands }))
                }
                _ => position(step),
            });
        }
        existing
    }
}
