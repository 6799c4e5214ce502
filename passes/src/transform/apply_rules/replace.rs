//! Builds a chosen form in the place of a window's root, and keeps the counts of uses right.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Body, Builder, Error, Op, Result, Value};

use super::sweep::Sweep;
use super::view::ValueState;
use crate::rewrite::{Form, Step};

impl Sweep<'_, '_> {
    /// Builds `form` in the place of `root`, which becomes its last operation if that is new. `existing` has the values
    /// of the steps that the function computes already. Gives the value that takes the place of the result of `root`.
    pub(super) fn replace(
        &mut self,
        builder: &mut Builder<'_>,
        root: Op,
        form: &Form,
        existing: &[Option<Value>],
        depth: u32,
    ) -> Result<Option<Value>> {
        let (result, last) = (builder.body.first_result(root), form.steps.len() - 1);
        // Uses are counted first, so that each new operation sees what is shared.
        let uses = self.count_new_uses(result, form, existing);
        self.release(builder.body, root);
        let mut values: SmallVec<[Value; 16]> = SmallVec::new();
        for (position, step) in form.steps.iter().enumerate() {
            let value = match (existing[position], step) {
                (Some(value), _) | (_, &Step::Constant(value)) => value,
                (_, &Step::Op { kind, flags, ty, ref operands }) => {
                    let operands: SmallVec<[Value; 3]> = operands.iter().map(|&step| values[step as usize]).collect();
                    let op = if position == last {
                        builder.body.set_kind(root, kind);
                        builder.body.set_operands(root, &operands);
                        root
                    } else {
                        self.states.push(ValueState { uses: uses[position], ..ValueState::default() });
                        builder.body.create_op(kind, &[ty], &operands, builder.location)
                    };
                    builder.body.set_flags(op, flags);
                    let simpler = self.visit(builder, op, depth + 1)?;
                    if simpler.is_none() && op != root {
                        builder.append(op);
                    }
                    simpler.unwrap_or_else(|| builder.body.first_result(op))
                }
                _ => return Err(Error::internal("a chosen form uses a value that is not in its window")),
            };
            values.push(value);
        }
        if let Some(index) = values[last].local_index() {
            self.states[index].is_replacement = true;
        }
        Ok(Some(values[last]).filter(|&value| value != result))
    }

    /// Gives the number of uses that each step of `form` will have, and adds them to the values that exist.
    fn count_new_uses(&mut self, result: Value, form: &Form, existing: &[Option<Value>]) -> SmallVec<[u32; 16]> {
        let mut uses: SmallVec<[u32; 16]> = smallvec![0; form.steps.len()];
        uses[form.steps.len() - 1] = result.local_index().map_or(0, |index| self.states[index].uses);
        for (position, step) in form.steps.iter().enumerate().rev() {
            match existing[position].map(Value::local_index) {
                Some(Some(index)) => self.states[index].uses += uses[position],
                Some(None) => {}
                None => step.operands().iter().for_each(|&operand| uses[operand as usize] += 1),
            }
        }
        uses
    }

    /// Takes back the uses by `root`, and by those that only it needed.
    fn release(&mut self, body: &Body, root: Op) {
        let mut dead: SmallVec<[Op; 8]> = smallvec![root];
        while let Some(op) = dead.pop() {
            for &operand in body.operands(op) {
                let Some(state) = operand.local_index().map(|index| &mut self.states[index]) else { continue };
                let was_last_use = state.uses == 1;
                state.uses = state.uses.saturating_sub(1);
                if was_last_use
                    && let Some(source) = body.defining_op(operand)
                    && self.engine.kind(body.kind(source)).is_pure
                {
                    self.has_dead_ops = true;
                    dead.push(source);
                }
            }
        }
    }
}
