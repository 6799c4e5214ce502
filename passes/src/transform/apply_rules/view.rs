//! A function as rules see it, and the operations in it that they match.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use spirula_core::{Attribute, Block, Body, Context, Op, OpKind, Result, Type, Value};
use spirula_spv::Target;

use crate::analysis::KnownBits;
use crate::rewrite::fold::uniform;
use crate::rewrite::language::Pattern;
use crate::rewrite::library::{Need, Purpose};
use crate::rewrite::matcher::{Application, Terms, search};
use crate::rewrite::{Engine, RuleStage};

/// The most operations in a window, whatever the user's limit.
const LARGEST: usize = 256;

/// What a sweep knows about a value of the function.
#[derive(Clone, Default)]
pub(super) struct ValueState {
    pub(super) known: KnownBits,
    pub(super) uses: u32,
    /// The block in which a pure operation computes it.
    pub(super) block: Option<Block>,
    /// Where latency counts, how long after the start of that block it is ready.
    pub(super) ready: u32,
    /// Whether it has taken the place of another in this sweep.
    pub(super) is_replacement: bool,
}

pub(super) struct View<'a, 'e> {
    pub(super) engine: &'a Engine<'e>,
    pub(super) body: &'a Body,
    pub(super) states: &'a [ValueState],
}

/// The results of the operations that go into a window, but for its root.
pub(super) type Members = SmallVec<[Value; 8]>;

impl View<'_, '_> {
    pub(super) fn state(&self, value: Value) -> &ValueState {
        static OF_CONSTANT: ValueState =
            ValueState { known: KnownBits::UNKNOWN, uses: 0, block: None, ready: 0, is_replacement: false };
        value.local_index().map_or(&OF_CONSTANT, |index| &self.states[index])
    }

    /// The operation that gives `value`, unless it says something in attributes or regions, which no rule can see.
    fn transparent_op(&self, value: Value) -> Option<Op> {
        let body = self.body;
        body.defining_op(value).filter(|&op| {
            body.attributes(op) == Attribute::EMPTY && body.regions(op).is_empty() && body.results(op).len() == 1
        })
    }

    /// Whether rules can see and replace the operation that gives `value`.
    pub(super) fn is_expression(&self, value: Value) -> bool {
        self.transparent_op(value).is_some_and(|op| self.engine.kind(self.body.kind(op)).is_pure)
    }

    /// What follows for the result of `op` from what is known of its operands.
    #[inline]
    pub(super) fn known_result(&self, op: Op) -> KnownBits {
        let (cx, operands) = (self.engine.cx, self.body.operands(op));
        // A decoration may change what an operation computes.
        let is_plain = operands.len() <= 3 && self.body.attributes(op) == Attribute::EMPTY;
        let Some(width) = cx.int_width(self.body.result_type(op)).filter(|_| is_plain) else {
            return KnownBits::UNKNOWN;
        };
        let known: SmallVec<[KnownBits; 3]> = operands.iter().map(|&operand| self.known(operand)).collect();
        let known: SmallVec<[&KnownBits; 3]> = known.iter().collect();
        KnownBits::of_result(self.body.kind(op), width, &known, |position| {
            cx.int_width(self.type_of(operands[position]))
        })
    }

    /// When the result of `op` is ready in `block`.
    pub(super) fn ready_time(&self, op: Op, block: Block) -> u32 {
        let (kind, operands, costs) = (self.body.kind(op), self.body.operands(op), &self.engine.costs);
        let states = operands.iter().map(|&operand| self.state(operand));
        let start = states.filter(|state| state.block == Some(block)).map(|state| state.ready).max().unwrap_or(0);
        let cost = costs.of(self.engine.cx, kind, &[self.body.result_type(op)]);
        start.saturating_add(costs.latency(kind, cost))
    }

    /// Whether `value` is, or is computed from, an integer that may be split.
    pub(super) fn touches_split_integer(&self, value: Value) -> bool {
        let is_split = |&value: &Value| match self.engine.cx.int_width(self.type_of(value)) {
            Some(width @ (8 | 16 | 64)) => !self.engine.target.has_int(width),
            Some(1 | 32) | None => false,
            Some(_) => true,
        };
        let operands = self.body.defining_op(value).map_or(&[][..], |op| self.body.operands(op));
        is_split(&value) || operands.iter().any(is_split)
    }

    /// The operations that rules match at `op`; `None` if no rule matches. An illegal operation gets its window
    /// whatever matches.
    pub(super) fn matched(&self, op: Op, is_illegal: bool) -> Result<Option<Members>> {
        let (operands, root) = (self.body.operands(op), self.body.first_result(op));
        let (cx, body) = (self.engine.cx, self.body);
        let met = Need::met_by_all(cx, body, operands);
        let meets = |position: usize, need: Need| Need::met_by(cx, body, operands[position]) & need.bit() != 0;
        let (mut members, mut has_added_rule) = (is_illegal.then(Members::new), false);
        for indexed in &self.engine.kind(self.body.kind(op)).rules {
            let is_of_no_use = indexed.only_if_illegal && !is_illegal || indexed.is_flat && members.is_some();
            if indexed.need_bits & !met != 0 || is_of_no_use || !indexed.may_match(operands, meets) {
                continue;
            }
            let rule = indexed.entry.rule()?;
            let _ = search(self, rule, root, |found| {
                let operations = (0..rule.left).filter(|&node| matches!(rule.nodes[node], Pattern::Op { .. }));
                add_members(members.get_or_insert_default(), operations.map(|node| found.bound[node]));
                has_added_rule |= indexed.entry.purpose() == Purpose::Added;
                ControlFlow::Continue(())
            });
        }
        let Some(mut members) = members.filter(|members| self.belongs_to_stage(root, members)) else { return Ok(None) };
        if has_added_rule && self.engine.optimize {
            self.widen(op, &mut members);
        }
        Ok(Some(members))
    }

    /// Before splitting, what involves no split integer waits for the last stage, which knows all the rules.
    pub(super) fn belongs_to_stage(&self, root: Value, members: &[Value]) -> bool {
        !matches!(self.engine.stage, RuleStage::BeforeSplitting(_))
            || members.iter().chain([&root]).any(|&value| self.touches_split_integer(value))
    }

    /// Adds the operations that only the window uses. A built-in rule gains at once, but a user's may be one of several
    /// steps, such as a regrouping.
    pub(super) fn widen(&self, root: Op, members: &mut Members) {
        let limit = self.engine.rewriting.limits.window.min(LARGEST);
        let (mut user, mut next) = (Some(root), 0);
        while let Some(op) = user {
            for &operand in self.body.operands(op) {
                let is_private = self.is_expression(operand) && self.state(operand).uses == 1;
                if is_private && members.len() + 1 < limit && !members.contains(&operand) {
                    members.push(operand);
                }
            }
            user = members.get(next).and_then(|&member| self.body.defining_op(member));
            next += 1;
        }
    }
}

fn add_members(members: &mut Members, values: impl Iterator<Item = Value>) {
    for value in values {
        if !members.contains(&value) && members.len() < LARGEST {
            members.push(value);
        }
    }
}

impl Terms for View<'_, '_> {
    type Term = Value;

    fn cx(&self) -> &Context {
        self.engine.cx
    }

    fn target(&self) -> &Target {
        self.engine.target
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
            .map_or_else(|| KnownBits::of_constant(self.engine.cx, value), |index| self.states[index].known.clone())
    }

    fn applications(&self, value: Value, kind: OpKind, is_root: bool) -> SmallVec<[Application<Value>; 1]> {
        let op = if is_root { self.body.defining_op(value) } else { self.transparent_op(value) };
        let application =
            |op| Application { owner: value, flags: self.body.flags(op), operands: self.body.operands(op).into() };
        op.filter(|&op| self.body.kind(op) == kind).map(|op| SmallVec::from_buf([application(op)])).unwrap_or_default()
    }
}
