//! What an operation computes. Constant folding, the rule checker and the interpreter all ask its one evaluator.

mod float;
mod fold;
mod integer;
mod number;
pub mod primitive;
mod rounding;

use num_bigint::BigUint;

use crate::{Attribute, Context, Flags, OpKind, Type};

/// An integer or float that an [`Evaluator`] computes with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    /// An integer or float type.
    pub ty: Type,
    /// Its bits, zero-extended.
    pub bits: BigUint,
}

/// An operation applied to known scalars.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// The context of the types.
    pub cx: &'a Context,
    /// The operation.
    pub kind: OpKind,
    /// Its flags.
    pub flags: Flags,
    /// Its dictionary of attributes.
    pub attributes: Attribute,
    /// The scalar type of its result.
    pub result: Type,
    /// Its operands.
    pub operands: &'a [Scalar],
}

/// What an operation gives for known operands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The bits of the result, which the caller cuts to its width.
    Bits(BigUint),
    /// Poison: any result is right.
    Undefined,
    /// The bits of the best of several right results, as for a sine or a NaN. They are never folded.
    Approximate(BigUint),
    /// Undefined behaviour, as for a division by zero.
    Trap,
}

/// Computes an operation; `None` if its result is not known.
pub type Evaluator = fn(&Evaluation<'_>) -> Option<Outcome>;

impl Context {
    /// Computes the operation `kind` on `operands` with its dialect's evaluator.
    pub fn compute(
        &self,
        kind: OpKind,
        flags: Flags,
        attributes: Attribute,
        result: Type,
        operands: &[Scalar],
    ) -> Option<Outcome> {
        let info = self.info(kind);
        if info.arity().is_some_and(|arity| arity != operands.len()) {
            return None;
        }
        let cut = |bits: BigUint| Some(bits & ((BigUint::from(1u8) << self.scalar_width(result)?) - 1u8));
        Some(match info.evaluator?(&Evaluation { cx: self, kind, flags, attributes, result, operands })? {
            Outcome::Bits(bits) => Outcome::Bits(cut(bits)?),
            Outcome::Approximate(bits) => Outcome::Approximate(cut(bits)?),
            undefined => undefined,
        })
    }

    /// [`compute`](Self::compute) for an operation without attributes, and only what is known to the bit: the outcome
    /// is [`Outcome::Bits`], or [`Outcome::Undefined`] for both poison and undefined behaviour.
    pub fn evaluate(&self, kind: OpKind, flags: Flags, result: Type, operands: &[Scalar]) -> Option<Outcome> {
        match self.compute(kind, flags, Attribute::EMPTY, result, operands)? {
            Outcome::Approximate(_) => None,
            Outcome::Trap => Some(Outcome::Undefined),
            outcome => Some(outcome),
        }
    }

    /// Whether `kind` was declared with an evaluator.
    pub fn has_evaluator(&self, kind: OpKind) -> bool {
        self.info(kind).evaluator.is_some()
    }
}
