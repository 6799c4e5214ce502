//! Cuts a window out of a function, and finds which of its operations would go if its root did.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Block, Value};

use super::view::View;
use crate::analysis::Loops;
use crate::rewrite::fold::is_plain;
use crate::rewrite::matcher::Terms;
use crate::rewrite::{Step, Window};

/// A window, with its place in the function. One is filled again and again, to keep its storage.
#[derive(Default)]
pub(super) struct Cut {
    pub(super) window: Window,
    /// The value of each step.
    pub(super) values: Vec<Value>,
}

impl Cut {
    /// Takes in the operations that give `root` and `members`. Their other operands are the inputs. Without
    /// `loops`, what another block computes is taken to be shared.
    pub(super) fn fill(&mut self, view: &View<'_, '_>, root: Value, members: &[Value], loops: Option<&Loops>) {
        self.window.steps.clear();
        self.window.shared.clear();
        self.window.arrivals.clear();
        self.values.clear();
        self.add(view, root, &|value| value == root || members.contains(&value));
        self.find_freed_operations(view, loops);
        if view.engine.costs.latency_weight > 0 {
            self.find_arrivals(view, root);
        }
    }

    /// Adds `value` after its operands, as if it were shared, and gives its step.
    fn add(&mut self, view: &View<'_, '_>, value: Value, is_member: &impl Fn(Value) -> bool) -> u32 {
        if let Some(step) = self.values.iter().position(|&other| other == value) {
            return step as u32;
        }
        let (body, ty) = (view.body, view.type_of(value));
        let step = match body.defining_op(value).filter(|_| is_member(value)) {
            Some(op) => {
                let operands = body.operands(op).iter().map(|&operand| self.add(view, operand, is_member)).collect();
                Step::Op { kind: body.kind(op), flags: body.flags(op), ty, operands }
            }
            None if is_plain(view.cx(), value) => Step::Constant(value),
            None => Step::Input { index: self.values.len() as u32, ty },
        };
        self.window.shared.push((!matches!(step, Step::Constant(_))).then(|| view.known(value)));
        self.window.steps.push(step);
        self.values.push(value);
        self.values.len() as u32 - 1
    }

    /// An operation is not shared if all its uses go with the root. One that may not sink to the root's block counts as
    /// shared, and so as free, so that no work moves into a loop.
    fn find_freed_operations(&mut self, view: &View<'_, '_>, loops: Option<&Loops>) {
        let root = self.values.len() - 1;
        let root_block = view.state(self.values[root]).block;
        let mut freed_uses: SmallVec<[u32; 16]> = smallvec![0; self.values.len()];
        for (position, step) in self.window.steps.iter().enumerate().rev() {
            let Step::Op { operands, .. } = step else { continue };
            let state = view.state(self.values[position]);
            let is_near = || state.block == root_block || may_sink(loops, state.block, root_block) == Some(true);
            if position == root || freed_uses[position] >= state.uses && is_near() {
                self.window.shared[position] = None;
                operands.iter().for_each(|&operand| freed_uses[operand as usize] += 1);
            }
        }
    }

    fn find_arrivals(&mut self, view: &View<'_, '_>, root: Value) {
        let block = view.state(root).block;
        let arrival = |(&value, shared): (&Value, &Option<_>)| {
            let state = view.state(value);
            shared.as_ref().map(|_| if state.block == block { state.ready } else { 0 })
        };
        let arrivals = || self.values.iter().zip(&self.window.shared).map(arrival);
        let earliest = arrivals().flatten().min().unwrap_or(0);
        self.window.arrivals.extend(arrivals().map(|arrival| arrival.map_or(0, |time| time - earliest)));
    }

    /// Keeps a decorated operation from being folded as if it were not.
    pub(super) fn hide_constants(&mut self, view: &View<'_, '_>) {
        for (index, step) in (0..).zip(&mut self.window.steps) {
            if let Step::Constant(value) = *step {
                *step = Step::Input { index, ty: view.type_of(value) };
            }
        }
    }
}

/// Whether work may move from the block `from` to `to`, which it dominates: whether that takes it into no loop.
fn may_sink(loops: Option<&Loops>, from: Option<Block>, to: Option<Block>) -> Option<bool> {
    let (loops, from) = (loops?, from?);
    Some(loops.innermost(to?).is_none_or(|index| loops.contains(index, from)))
}
