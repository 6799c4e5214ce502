//! The language of rule files, and the form that a rule takes once it is read.

pub(crate) mod condition;
pub(crate) mod parser;
pub(crate) mod reader;
pub(crate) mod typing;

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

#[derive(Clone, Copy)]
pub(crate) enum Literal {
    Integer(i128),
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
        self.conditions.iter().all(|condition| condition.evaluate(bindings).is_some_and(|truth| truth != 0))
            && (0..=self.left).all(|node| self.type_of(node, bindings) == Some(bindings.type_of(node)))
    }
}

impl Literal {
    /// The constant of `ty` that it spells; `None` if an integer fits neither as signed nor as unsigned.
    pub(crate) fn constant(self, cx: &Context, ty: Type) -> Option<Value> {
        match (self, cx.int_width(ty)) {
            (Literal::Boolean(truth), Some(1)) => Some(cx.int(ty, truth.into())),
            (Literal::Integer(number), Some(width @ 2..)) => {
                let fits = width > 126 || (-1 << (width - 1)..1 << width).contains(&number);
                fits.then(|| match i64::try_from(number) {
                    Ok(number) => cx.signed_int(ty, number),
                    Err(_) => {
                        let modulus = num_bigint::BigInt::from(1) << width;
                        cx.big_int(ty, (number + modulus).magnitude())
                    }
                })
            }
            (Literal::Integer(number), None) => Literal::Float(number as f64).constant(cx, ty),
            (Literal::Float(number), None) => (cx.float_kind(ty)?.width() >= 16).then(|| cx.float(ty, number)),
            _ => None,
        }
    }

    /// Whether it spells the scalar constant `value`. The usual case interns nothing.
    pub(crate) fn spells(self, cx: &Context, value: Value) -> bool {
        let Some(ty) = cx.constant(value).map(|constant| constant.ty) else { return false };
        match (self, cx.int_width(ty)) {
            (Literal::Integer(number @ 0..), Some(2..=64)) => cx.bits(value).map(i128::from) == Some(number),
            (Literal::Integer(number), Some(2..=64)) => cx.signed_bits(value).map(i128::from) == Some(number),
            _ => self.constant(cx, ty) == Some(value),
        }
    }
}
