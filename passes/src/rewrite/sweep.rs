//! Rewrites one function: walks it in order, and puts the engine's choice for each window in which a rule matches.
//!
//! Where a rule might look for an illegal operation inside its left side, a first sweep leaves those for their users
//! to match, and a second gives them legal forms.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Attribute, Body, Builder, Error, Op, Result, Value};
use spirula_spv::{self as spv, decoration};

use super::engine::Engine;
use super::fold::is_plain;
use super::form::{Form, Step, Window};
use super::known::{KnownBits, tracked_width};
use super::matcher::Terms;
use super::window::{Members, State, Values, View};
use crate::manager::driver::{Rewrite, Scope, remove_dead_ops, rewrite_ops};
use crate::note::{Note, NoteKind};

/// How often the operations of a chosen form are themselves matched against their surroundings.
const DEPTH: u32 = 3;

/// After this many windows of a function have reached the limits, the rest get lower ones.
const PATIENCE: usize = 16;

pub(crate) fn rewrite_body(engine: &Engine<'_>, scope: &mut Scope<'_>, body: &mut Body) -> Result<()> {
    let needs_look = |kind| engine.kind(kind).is_pure && !engine.kind(kind).is_always_legal;
    if !engine.optimize && !body.may_contain(needs_look) {
        return Ok(());
    }
    let mut states = vec![State::default(); body.value_count()];
    body.all_ops()
        .for_each(|op| body.uses(op).filter_map(Value::local_index).for_each(|index| states[index].uses += 1));
    let mut sweep = Sweep {
        engine,
        states,
        window: Window::default(),
        legalises: !engine.optimize || !(engine.has_added_rules() || engine.session.target.is_vulkan()),
        is_second: false,
        has_illegal: false,
        has_dead: false,
        limits_reached: 0,
        first_limit: None,
        notes: Vec::new(),
    };
    sweep.run(body)?;
    if sweep.has_illegal {
        (sweep.legalises, sweep.is_second) = (true, true);
        sweep.states.iter_mut().for_each(|state| state.is_replacement = false);
        sweep.run(body)?;
    }
    if sweep.has_dead && engine.optimize {
        remove_dead_ops(engine.cx, body);
    }
    let function = engine.cx.text(scope.function.name);
    for mut note in sweep.notes {
        if note.place.is_none() && note.kind == NoteKind::Explanation {
            note.message = format!("in @{function}: {}", note.message);
        }
        scope.note(note);
    }
    if let Some(op) = sweep.first_limit {
        let (limits, count) = (engine.rewriting.limits, sweep.limits_reached);
        let message = format!(
            "rewriting stopped at its limit of {} nodes or {} rounds in {count} expression{} of @{function}; the code \
             is right, but a cheaper form may have been missed",
            limits.nodes,
            limits.rounds,
            if count == 1 { "" } else { "s" },
        );
        scope.note(Note::new(NoteKind::Remark, engine.cx.place(body.location(op)), message));
    }
    Ok(())
}

struct Sweep<'a, 'e> {
    engine: &'a Engine<'e>,
    states: Vec<State>,
    window: Window,
    legalises: bool,
    is_second: bool,
    has_illegal: bool,
    has_dead: bool,
    limits_reached: usize,
    first_limit: Option<Op>,
    notes: Vec<Note>,
}

impl Sweep<'_, '_> {
    fn run(&mut self, body: &mut Body) -> Result<()> {
        rewrite_ops(self.engine.cx, body, |builder, op| {
            Ok(self.visit(builder, op, 0)?.map_or(Rewrite::Keep, Rewrite::Replace))
        })
    }

    /// The value that takes the place of the result of `op`, and has taken over its uses.
    #[inline]
    fn visit(&mut self, builder: &mut Builder<'_>, op: Op, depth: u32) -> Result<Option<Value>> {
        let (engine, body) = (self.engine, &*builder.body);
        let (kind, operands) = (body.kind(op), body.operands(op));
        let info = engine.kind(kind);
        if !info.is_pure || body.results(op).len() != 1 || !body.regions(op).is_empty() {
            return Ok(None);
        }
        let is_replacement = |value: &Value| value.local_index().is_some_and(|index| self.states[index].is_replacement);
        if self.is_second && depth == 0 && info.is_always_legal && !operands.iter().any(is_replacement) {
            return Ok(None);
        }
        let result = body.first_result(op);
        let Some(index) = result.local_index() else { return Ok(None) };
        let view = View { engine, body, states: &self.states };
        let width = tracked_width(engine.cx, body.result_type(op)).filter(|_| operands.len() <= 3);
        // A decoration may change what an operation computes.
        let is_decorated = body.attributes(op) != Attribute::EMPTY;
        let known = width.filter(|_| !is_decorated).map_or(KnownBits::UNKNOWN, |width| {
            let mut known = [KnownBits::UNKNOWN; 3];
            known.iter_mut().zip(operands).for_each(|(known, &operand)| *known = view.known(operand));
            let source_width = || tracked_width(engine.cx, view.type_of(operands[0]));
            KnownBits::of_result(kind, width, &known[..operands.len()], source_width)
        });
        let is_illegal = !info.is_always_legal && !engine.is_legal(&view, result, kind, operands)?;
        let is_dead = engine.optimize && self.states[index].uses == 0;
        let may_improve = engine.optimize && !is_decorated && depth <= DEPTH;
        let may_match = if is_illegal { self.legalises && depth == 0 } else { may_improve };
        let is_constant = || {
            engine.uses_known_bits && width.is_some_and(|width| known.value(width).is_some())
                || engine.folds && operands.iter().all(|&operand| operand.is_constant() && is_plain(engine.cx, operand))
        };
        let mut members = None;
        if !is_dead {
            members = if may_match && !info.rules.is_empty() { view.matched(op, info, is_illegal)? } else { None };
            if members.is_none() && may_improve && is_constant() {
                members = Some(Members::new());
            }
        }
        (self.states[index].known, self.states[index].block) = (known, builder.block().index() as u32);
        self.has_dead |= is_dead;
        let replacement = match members {
            Some(members) => self.rewrite(builder, op, members, depth)?,
            None => None,
        };
        self.has_illegal |= is_illegal && !is_dead && !self.legalises && replacement.is_none();
        Ok(replacement)
    }

    #[inline(never)]
    fn rewrite(&mut self, builder: &mut Builder<'_>, op: Op, members: Members, depth: u32) -> Result<Option<Value>> {
        let (engine, root, attributes) = (self.engine, builder.body.first_result(op), builder.body.attributes(op));
        let members = if attributes == Attribute::EMPTY { members } else { Members::new() };
        let mut values = Values::new();
        View { engine, body: builder.body, states: &self.states }.cut(root, members, &mut self.window, &mut values);
        self.window.is_hurried = self.limits_reached >= PATIENCE;
        if attributes != Attribute::EMPTY {
            self.hide_constants();
        }
        let choice = engine.choose(&self.window)?;
        if choice.reached_limit {
            self.limits_reached += 1;
            self.first_limit.get_or_insert(op);
        }
        let place = || engine.cx.place(builder.location);
        self.notes.extend(choice.drawing.iter().map(|drawing| Note::new(NoteKind::Graph, place(), drawing)));
        let Some(form) = &choice.form else { return Ok(None) };
        let is_one_op = form.steps.iter().filter(|step| matches!(step, Step::Op { .. })).count() == 1;
        let changes_result = |decoration| spv::find_decoration(engine.cx, attributes, decoration).is_some();
        if !is_one_op && [decoration::FPRoundingMode, decoration::SaturatedConversion].into_iter().any(changes_result) {
            return Ok(None);
        }
        if engine.session.explain {
            self.notes.push(engine.explain(place(), &self.window.steps, choice.old_cost, form));
        }
        if !is_one_op {
            builder.body.set_attributes(op, Attribute::EMPTY);
        }
        self.build(builder, op, form, &choice.existing, &values, depth)
    }

    /// Keeps a decorated operation from being folded as if it were not.
    fn hide_constants(&mut self) {
        for (index, step) in (0..).zip(&mut self.window.steps) {
            if let Step::Constant(value) = *step
                && let Some(constant) = self.engine.cx.constant(value)
            {
                *step = Step::Input { index, ty: constant.ty };
            }
        }
    }

    /// Builds `form` in the place of `root`, which becomes its last operation if that is new. Uses are counted first, so
    /// that each new operation sees what is shared.
    fn build(
        &mut self,
        builder: &mut Builder<'_>,
        root: Op,
        form: &Form,
        existing: &[Option<u32>],
        window_values: &[Value],
        depth: u32,
    ) -> Result<Option<Value>> {
        let (result, last) = (builder.body.first_result(root), form.steps.len() - 1);
        let mut uses: SmallVec<[u32; 16]> = SmallVec::from_elem(0, form.steps.len());
        uses[last] = result.local_index().map_or(0, |index| self.states[index].uses);
        for (step, _) in form.steps.iter().zip(existing).filter(|(_, existing)| existing.is_none()) {
            step.operands().iter().for_each(|&operand| uses[operand as usize] += 1);
        }
        for (existing, &uses) in existing.iter().zip(&uses) {
            if let Some(index) = existing.and_then(|step| window_values[step as usize].local_index()) {
                self.states[index].uses += uses;
            }
        }
        self.release(builder.body, root);
        let mut values = Values::new();
        for (position, step) in form.steps.iter().enumerate() {
            let value = match (existing[position], step) {
                (Some(step), _) => window_values[step as usize],
                (_, &Step::Op { kind, flags, ty, ref operands }) => {
                    let operands: SmallVec<[Value; 3]> = operands.iter().map(|&step| values[step as usize]).collect();
                    let op = if position == last {
                        builder.body.set_kind(root, kind);
                        builder.body.set_operands(root, &operands);
                        root
                    } else {
                        self.states.push(State { uses: uses[position], ..State::default() });
                        builder.body.create_op(kind, &[ty], &operands, builder.location)
                    };
                    builder.body.set_flags(op, flags);
                    self.visit(builder, op, depth + 1)?.unwrap_or_else(|| {
                        if op != root {
                            builder.append(op);
                        }
                        builder.body.first_result(op)
                    })
                }
                (_, &Step::Constant(value)) => value,
                _ => return Err(Error::internal("a chosen form uses a value that is not in its window")),
            };
            values.push(value);
        }
        if let Some(index) = values[last].local_index() {
            self.states[index].is_replacement = true;
        }
        Ok(Some(values[last]).filter(|&value| value != result))
    }

    /// Takes back the uses by `root`, and by those that only it needed.
    fn release(&mut self, body: &Body, root: Op) {
        let mut dead: SmallVec<[Op; 8]> = smallvec![root];
        while let Some(op) = dead.pop() {
            for &operand in body.operands(op) {
                let Some(state) = operand.local_index().map(|index| &mut self.states[index]) else { continue };
                let is_last = state.uses == 1;
                state.uses = state.uses.saturating_sub(1);
                if let Some(op) =
                    body.defining_op(operand).filter(|&op| is_last && self.engine.kind(body.kind(op)).is_pure)
                {
                    self.has_dead = true;
                    dead.push(op);
                }
            }
        }
    }
}
