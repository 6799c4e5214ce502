//! Simplifies operations as they are built, without an e-graph.
//!
//! The rules of `identities.rules` never make code worse, so the first that matches is taken. With constant folding,
//! known bits and the sharing of equal operations, that is all that limbs need while they are written.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirula_core::{Attribute, Body, Builder, Context, Flags, OpKind, Traits, Type, Value};
use spirula_spv::Target;

use super::engine::Engine;
use super::fold::uniform;
use super::language::Rule;
use super::language::instance::Forms;
use super::language::parser::pure_op;
use super::library::{BUILT_IN, Entry, Need, Purpose};
use super::matcher::{Application, Terms, search};
use crate::analysis::KnownBits;
use crate::expression::{Built, Code, fold, with_code_through};

/// How often the operations of an identity's right side are themselves simplified.
const DEPTH: u32 = 8;

/// The identities for each operation, each with the [bits](Need::bit) of its needs.
static IDENTITIES: LazyLock<FxHashMap<OpKind, Vec<(&Entry, u64)>>> = LazyLock::new(|| {
    let mut identities: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for entry in BUILT_IN.iter().filter(|file| file.0 == Purpose::Identity).flat_map(|file| file.1.iter()) {
        let needs = entry.needs().iter().fold(0, |bits, need| bits | need.bit());
        identities.entry(pure_op(entry.root).map_or(spirula_spv::Undef, |op| op.0)).or_default().push((entry, needs));
    }
    identities
});

/// Builds the pure operations of one body, which must not be changed, moved or removed meanwhile.
pub(crate) struct Simplifier<'a> {
    engine: &'a Engine<'a>,
    limb_width: u32,
    built: Built,
    /// By value.
    known: RefCell<Vec<KnownBits>>,
}

/// An operation that is not yet built.
#[derive(Clone, Copy)]
pub(super) struct Pending<'o> {
    pub(super) kind: OpKind,
    pub(super) ty: Type,
    pub(super) operands: &'o [Value],
    /// An operand that the loop around the operation does not change.
    pub(super) invariant: Option<Value>,
}

impl<'a> Simplifier<'a> {
    pub(crate) fn new(engine: &'a Engine<'a>, limb_width: u32) -> Simplifier<'a> {
        Simplifier { engine, limb_width, built: Built::default(), known: RefCell::default() }
    }

    /// Runs `write`, whose terms are simplified and go to `builder`.
    pub(crate) fn with_code<R>(&self, builder: &mut Builder<'_>, write: impl FnOnce(Code<'_>) -> R) -> R {
        with_code_through(builder, &|builder, kind, _, ty, operands| self.make(builder, kind, ty, operands), write)
    }

    /// The result of an operation without effects. Flags are left out, which is always right.
    pub(crate) fn make(&self, builder: &mut Builder<'_>, kind: OpKind, ty: Type, operands: &[Value]) -> Value {
        Building { simplifier: self, builder, depth: 0 }.make_operation(kind, Flags::empty(), ty, operands.into())
    }

    pub(crate) fn known(&self, value: Value) -> KnownBits {
        match value.local_index() {
            Some(index) => self.known.borrow().get(index).cloned().unwrap_or_default(),
            None => KnownBits::of_constant(self.engine.cx, value),
        }
    }

    /// Adds to what is known of `value`.
    pub(crate) fn assume(&self, value: Value, known: &KnownBits) {
        let Some(index) = value.local_index().filter(|_| *known != KnownBits::UNKNOWN) else { return };
        let mut all = self.known.borrow_mut();
        if all.len() <= index {
            all.resize(index + 1, KnownBits::UNKNOWN);
        }
        all[index] = if all[index] == KnownBits::UNKNOWN { known.clone() } else { all[index].and(known) };
    }

    /// Builds the right side of `rule`, if its left side matches `root`.
    pub(super) fn apply(&self, builder: &mut Builder<'_>, rule: &Rule, root: Pending<'_>, depth: u32) -> Option<Value> {
        let mut instance = None;
        let _ = search(&Unbuilt { simplifier: self, body: builder.body, root }, rule, None, |found| {
            // A right side cannot name the root, so any value may stand for it.
            let bound = found.bound[..=rule.left].iter().map(|value| value.unwrap_or(Value::literal(0)));
            instance = rule.right_side(found).map(|right| (right, bound.collect::<SmallVec<[Value; 8]>>()));
            if instance.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let (right, bound) = instance?;
        Some(right.build(rule, &bound, &mut Building { simplifier: self, builder, depth }))
    }

    fn known_result(&self, body: &Body, root: Pending<'_>) -> KnownBits {
        let cx = self.engine.cx;
        let Some(width) = cx.int_width(root.ty) else { return KnownBits::UNKNOWN };
        let known: SmallVec<[KnownBits; 4]> = root.operands.iter().map(|&operand| self.known(operand)).collect();
        let known: SmallVec<[&KnownBits; 4]> = known.iter().collect();
        KnownBits::of_result(root.kind, width, &known, |position| {
            cx.int_width(body.type_of(cx, root.operands[position]))
        })
    }

    fn by_identity(&self, builder: &mut Builder<'_>, root: Pending<'_>, depth: u32) -> Option<Value> {
        let identities = IDENTITIES.get(&root.kind).filter(|_| depth < DEPTH)?;
        let met = Need::met_by_all(self.engine.cx, builder.body, root.operands);
        let may_match = |&&(entry, needs): &&(&Entry, u64)| needs & !met == 0 && self.engine.is_enabled(entry.name());
        identities
            .iter()
            .filter(may_match)
            .find_map(|(entry, _)| self.apply(builder, entry.rule().ok()?, root, depth + 1))
    }
}

struct Building<'s, 'a, 'b> {
    simplifier: &'s Simplifier<'a>,
    builder: &'s mut Builder<'b>,
    depth: u32,
}

impl Forms for Building<'_, '_, '_> {
    type Term = Value;

    fn make_constant(&mut self, value: Value) -> Value {
        value
    }

    fn make_operation(&mut self, kind: OpKind, _: Flags, ty: Type, mut operands: SmallVec<[Value; 3]>) -> Value {
        let (simplifier, cx) = (self.simplifier, self.builder.cx);
        if let Some(constant) = fold(cx, kind, Flags::empty(), ty, &operands) {
            return constant;
        }
        // Equal operations look alike: the later operand comes first, and a constant last.
        if matches!(operands[..], [first, second] if first.local_index() < second.local_index())
            && cx.has_traits(kind, Traits::COMMUTATIVE)
        {
            operands.swap(0, 1);
        }
        let root = Pending { kind, ty, operands: &operands, invariant: None };
        let known = simplifier.known_result(self.builder.body, root);
        let simpler = known.constant(cx, ty).or_else(|| simplifier.by_identity(self.builder, root, self.depth));
        let value = simpler.unwrap_or_else(|| simplifier.built.make(self.builder, kind, Flags::empty(), ty, &operands));
        simplifier.assume(value, &known);
        value
    }
}

/// A body as rules see it, with one more operation. That is the term `None`.
struct Unbuilt<'s, 'a> {
    simplifier: &'s Simplifier<'a>,
    body: &'s Body,
    root: Pending<'s>,
}

impl Terms for Unbuilt<'_, '_> {
    type Term = Option<Value>;

    fn cx(&self) -> &Context {
        self.simplifier.engine.cx
    }

    fn target(&self) -> &Target {
        self.simplifier.engine.target
    }

    fn type_of(&self, term: Option<Value>) -> Type {
        term.map_or(self.root.ty, |value| self.body.type_of(self.cx(), value))
    }

    fn constant(&self, term: Option<Value>) -> Option<Value> {
        uniform(self.cx(), term?)
    }

    fn known(&self, term: Option<Value>) -> KnownBits {
        term.map_or_else(|| self.simplifier.known_result(self.body, self.root), |value| self.simplifier.known(value))
    }

    fn applications(&self, term: Option<Value>, kind: OpKind, _: bool) -> SmallVec<[Application<Option<Value>>; 1]> {
        let body = self.body;
        let (flags, operands) = match term.map(|value| body.defining_op(value)) {
            None if self.root.kind == kind => (Flags::empty(), self.root.operands),
            Some(Some(op)) if body.kind(op) == kind && body.attributes(op) == Attribute::EMPTY => {
                (body.flags(op), body.operands(op))
            }
            _ => return SmallVec::new(),
        };
        smallvec![Application { owner: term, flags, operands: operands.iter().copied().map(Some).collect() }]
    }

    fn is_invariant(&self, term: Option<Value>) -> bool {
        term.is_some() && term == self.root.invariant || self.constant(term).is_some()
    }

    fn limb_width(&self) -> u32 {
        self.simplifier.limb_width
    }
}
