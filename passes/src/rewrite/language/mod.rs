//! The language of rule files, and the form that a rule takes once it is read.

pub(crate) mod condition;
pub(crate) mod instance;
mod number;
pub(crate) mod parser;
pub(crate) mod reader;
pub(crate) mod typing;

use num_bigint::{BigInt, Sign};
use num_traits::ToPrimitive;
use smallvec::SmallVec;
use spirula_core::{Context, Flags, OpKind, Type, Value};

use condition::{Bindings, Expression};
use typing::Typing;

/// The most nodes in a left side: a match keeps one bit for each.
pub(crate) const LEFT_NODES: usize = 32;

/// A permission to put the right side for the left, never the other way; or, without a right side, a ban on the left.
pub(crate) struct Rule {
    /// The nodes of the left side and then of the right, each after its operands. A variable is one node, however
    /// often it is written.
    pub(crate) nodes: Vec<Pattern>,
    /// The left side's root, which is its last node.
    pub(crate) left: usize,
    pub(crate) right: Option<usize>,
    pub(crate) conditions: Vec<Expression>,
    /// The type of each node.
    pub(crate) types: Vec<Typing>,
    pub(crate) examples: Vec<Example>,
}

/// A case at which a rule is to be checked, for one whose widths follow from constants or known bits.
#[derive(Default)]
pub(crate) struct Example {
    /// The width of a limb, if not the usual one.
    pub(crate) limb: Option<u32>,
    /// Each with the node of the left side that it is about.
    pub(crate) givens: Vec<(usize, Given)>,
}

#[derive(Clone)]
pub(crate) enum Given {
    Width(u32),
    Constant(BigInt),
    /// Only this many of its lowest bits may be set.
    Bits(u32),
    /// It is the sign extension of this many bits.
    SignedBits(u32),
    /// These bits are known to be set.
    Ones(BigInt),
}

pub(crate) enum Pattern {
    Variable(String),
    Literal(Literal),
    Computed(Expression),
    Op {
        kind: OpKind,
        /// Those that the left side requires, or that the right side sets.
        flags: Flags,
        /// Whether it also gets the fast-math flags that the left side's float operations share.
        inherits: bool,
        commutes: bool,
        operands: SmallVec<[usize; 3]>,
    },
}

#[derive(Clone)]
pub(crate) enum Literal {
    Integer(BigInt),
    Float(f64),
    Boolean(bool),
}

impl Rule {
    pub(crate) fn root(&self) -> Option<OpKind> {
        match self.nodes[self.left] {
            Pattern::Op { kind, .. } => Some(kind),
            _ => None,
        }
    }

    /// Whether the conditions hold, and the left side has the types that the right side needs.
    pub(crate) fn admits(&self, bindings: &impl Bindings) -> bool {
        self.conditions.iter().all(|condition| condition.holds(bindings))
            && (0..=self.left).all(|node| self.type_of(node, bindings) == Some(bindings.type_of(node)))
    }
}

impl Literal {
    /// The constant of `ty` that it spells; `None` if an integer fits neither as signed nor as unsigned.
    pub(crate) fn constant(&self, cx: &Context, ty: Type) -> Option<Value> {
        match (self, cx.int_width(ty)) {
            (&Literal::Boolean(truth), Some(1)) => Some(cx.int(ty, truth.into())),
            (Literal::Integer(number), Some(width @ 2..)) if number.sign() == Sign::Minus => {
                let fits = (!number).bits() < u64::from(width);
                fits.then(|| cx.big_int(ty, ((BigInt::from(1) << width) + number).magnitude()))
            }
            (Literal::Integer(number), Some(width @ 2..)) => {
                (number.bits() <= u64::from(width)).then(|| cx.big_int(ty, number.magnitude()))
            }
            (Literal::Integer(number), None) => Literal::Float(number.to_f64()?).constant(cx, ty),
            (&Literal::Float(number), None) => (cx.float_kind(ty)?.width() >= 16).then(|| cx.float(ty, number)),
            _ => None,
        }
    }

    /// Whether it spells the scalar constant `value`. The usual case interns nothing.
    pub(crate) fn spells(&self, cx: &Context, value: Value) -> bool {
        let Some(ty) = cx.constant(value).map(|constant| constant.ty) else { return false };
        match (self, cx.int_width(ty)) {
            (Literal::Integer(number), Some(2..=64)) if number.sign() == Sign::Minus => {
                number.to_i64().is_some_and(|number| cx.signed_bits(value) == Some(number))
            }
            (Literal::Integer(number), Some(2..=64)) => {
                number.to_u64().is_some_and(|bits| cx.bits(value) == Some(bits))
            }
            _ => self.constant(cx, ty) == Some(value),
        }
    }
}
