//! Finds the operations at which a rule matches, and cuts a window around each.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use spirula_core::{Attribute, Body, Context, Op, OpKind, Result, Type, Value};
use spirula_spv::Target;

use super::engine::{Engine, Kind};
use super::fold::{is_plain, uniform};
use super::form::{Step, Window};
use super::known::KnownBits;
use super::language::Pattern;
use super::library::{Need, Purpose};
use super::matcher::{Shape, Terms, search};

/// The most operations in a window, whatever the user's limit.
const LARGEST: usize = 256;

/// What a sweep knows about a value of the function.
#[derive(Clone, Copy, Default)]
pub(crate) struct State {
    pub(crate) known: KnownBits,
    pub(crate) uses: u32,
    /// The index of the block that computes it.
    pub(crate) block: u32,
    /// Whether it has taken the place of another in this sweep.
    pub(crate) is_replacement: bool,
}

/// A function as rules see it.
pub(crate) struct View<'a, 'e> {
    pub(crate) engine: &'a Engine<'e>,
    pub(crate) body: &'a Body,
    pub(crate) states: &'a [State],
}

/// The results of the operations that go into a window, but for its root.
pub(crate) type Members = SmallVec<[Value; 8]>;

/// The value of each step of a window.
pub(crate) type Values = SmallVec<[Value; 16]>;

impl View<'_, '_> {
    fn state(&self, value: Value) -> State {
        value.local_index().map_or_else(State::default, |index| self.states[index])
    }

    /// The operation that gives `value`, unless it says something in attributes or regions, which no rule can see.
    fn transparent_op(&self, value: Value) -> Option<Op> {
        let body = self.body;
        body.defining_op(value).filter(|&op| {
            body.attributes(op) == Attribute::EMPTY && body.regions(op).is_empty() && body.results(op).len() == 1
        })
    }

    /// The operations that rules match at `op`; `None` if no rule matches.
    pub(crate) fn matched(&self, op: Op, kind: &Kind<'_>, is_illegal: bool) -> Result<Option<Members>> {
        let (operands, root) = (self.body.operands(op), self.body.first_result(op));
        let head = |&operand: &Value| match self.body.defining_op(operand) {
            Some(op) => Need::Op(self.body.kind(op)).bit(),
            None if !operand.is_constant() => 0,
            None if self.engine.cx.is_zero(operand) => Need::Constant.bit() | Need::Zero.bit(),
            None => Need::Constant.bit(),
        };
        let repeats = if operands.windows(2).any(|pair| pair[0] == pair[1]) { Need::Repeat.bit() } else { 0 };
        let met = operands.iter().map(head).fold(repeats, |met, bits| met | bits);
        // An illegal operation gets its window whatever matches.
        let (mut members, mut is_added) = (is_illegal.then(Members::new), false);
        for candidate in &kind.rules {
            if candidate.need_bits & !met != 0
                || candidate.only_if_illegal && !is_illegal
                || candidate.is_flat && members.is_some()
                || !candidate.may_match(operands, |position, need| head(&operands[position]) & need.bit() != 0)
            {
                continue;
            }
            let rule = candidate.entry.rule()?;
            let _ = search(self, rule, root, |found| {
                let members: &mut Members = members.get_or_insert_default();
                for node in (0..rule.left).filter(|&node| matches!(rule.nodes[node], Pattern::Op { .. })) {
                    if !members.contains(&found.bound[node]) && members.len() < LARGEST {
                        members.push(found.bound[node]);
                    }
                }
                is_added |= candidate.entry.purpose() == Purpose::Added;
                ControlFlow::Continue(())
            });
        }
        if let Some(members) = members.as_mut().filter(|_| is_added && self.engine.optimize) {
            self.widen(op, members);
        }
        Ok(members)
    }

    /// Adds the operations that only the window uses. A built-in rule gains at once, but a user's may be one of several
    /// steps, such as a regrouping.
    fn widen(&self, root: Op, members: &mut Members) {
        let limit = self.engine.rewriting.limits.window.min(LARGEST);
        let (mut user, mut next) = (Some(root), 0);
        while let Some(op) = user {
            for &operand in self.body.operands(op) {
                let is_pure =
                    self.transparent_op(operand).is_some_and(|op| self.engine.kind(self.body.kind(op)).is_pure);
                if is_pure && self.state(operand).uses == 1 && members.len() + 1 < limit && !members.contains(&operand)
                {
                    members.push(operand);
                }
            }
            user = members.get(next).and_then(|&member| self.body.defining_op(member));
            next += 1;
        }
    }

    /// Fills `window` with `root` and `members`, and `values` with the value of each of its steps.
    pub(crate) fn cut(&self, root: Value, mut members: Members, window: &mut Window, values: &mut Values) {
        window.steps.clear();
        window.shared.clear();
        values.clear();
        members.retain(|member| *member != root);
        members.push(root);
        Cut { view: self, root, members, window, values }.add(root, false);
    }
}

struct Cut<'a, 'e> {
    view: &'a View<'a, 'e>,
    root: Value,
    /// Those that are still to be added.
    members: Members,
    window: &'a mut Window,
    values: &'a mut Values,
}

impl Cut<'_, '_> {
    fn add(&mut self, value: Value, has_shared_user: bool) -> u32 {
        if let Some(step) = self.values.iter().position(|&other| other == value) {
            return step as u32;
        }
        let (view, body) = (self.view, self.view.body);
        let (state, ty) = (view.state(value), view.type_of(value));
        let member = self.members.iter().position(|&member| member == value);
        let (step, is_shared) = match member.and_then(|index| body.defining_op(self.members.swap_remove(index))) {
            Some(op) => {
                // What another block computes counts as free, so that no work moves into a loop.
                let is_elsewhere = state.block != view.state(self.root).block;
                let is_shared =
                    value != self.root && (has_shared_user || is_elsewhere || state.uses > self.uses_inside(value));
                let operands = body.operands(op).iter().map(|&operand| self.add(operand, is_shared)).collect();
                (Step::Op { kind: body.kind(op), flags: body.flags(op), ty, operands }, is_shared)
            }
            None if is_plain(view.cx(), value) => (Step::Constant(value), false),
            None => (Step::Input { index: self.values.len() as u32, ty }, true),
        };
        self.window.steps.push(step);
        self.window.shared.push(is_shared.then(|| view.known(value)));
        self.values.push(value);
        self.values.len() as u32 - 1
    }

    /// How many uses of the member `value` are sure to go if the root does: the root's own, or else the one by which
    /// it was reached.
    fn uses_inside(&self, value: Value) -> u32 {
        let operands = self.view.body.defining_op(self.root).map_or(&[][..], |root| self.view.body.operands(root));
        (operands.iter().filter(|&&operand| operand == value).count() as u32).max(1)
    }
}

impl Terms for View<'_, '_> {
    type Term = Value;

    fn cx(&self) -> &Context {
        self.engine.cx
    }

    fn target(&self) -> &Target {
        self.engine.session.target
    }

    fn type_of(&self, value: Value) -> Type {
        self.body.type_of(self.engine.cx, value)
    }

    fn constant(&self, value: Value) -> Option<Value> {
        uniform(self.engine.cx, value)
    }

    #[inline]
    fn known(&self, value: Value) -> KnownBits {
        value
            .local_index()
            .map_or_else(|| KnownBits::of_constant(self.engine.cx, value), |index| self.states[index].known)
    }

    fn shapes(&self, value: Value, kind: OpKind, is_root: bool) -> SmallVec<[Shape<Value>; 1]> {
        let op = if is_root { self.body.defining_op(value) } else { self.transparent_op(value) };
        let shape = |op| Shape { owner: value, flags: self.body.flags(op), operands: self.body.operands(op).into() };
        op.filter(|&op| self.body.kind(op) == kind).map(|op| SmallVec::from_buf([shape(op)])).unwrap_or_default()
    }
}
