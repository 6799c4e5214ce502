//! Constant folding: an evaluator applied to constants, lane by lane.

use smallvec::SmallVec;

use super::{Outcome, Scalar};
use crate::{Attribute, Context, Flags, OpKind, Traits, Type, Value};

impl Context {
    /// The constant of type `ty` that the operation `kind` gives for `operands`, which may be poison.
    ///
    /// `None` unless the operands are numbers or vectors of numbers and the result is known to the bit. Undefined
    /// behaviour is not folded. Only an [`ELEMENTWISE`](Traits::ELEMENTWISE) operation is folded on vectors.
    pub fn fold(
        &self,
        kind: OpKind,
        flags: Flags,
        attributes: Attribute,
        ty: Type,
        operands: &[Value],
    ) -> Option<Value> {
        if !operands.iter().all(|operand| operand.is_constant()) || !self.has_evaluator(kind) {
            return None;
        }
        let scalar_type = self.scalar_type(ty);
        let fold_lane = |lane: Option<u32>| {
            let scalars: SmallVec<[Scalar; 3]> =
                operands.iter().map(|&operand| self.lane_of(operand, lane)).collect::<Option<_>>()?;
            match self.compute(kind, flags, attributes, scalar_type, &scalars)? {
                Outcome::Bits(bits) => Some(self.big_int(scalar_type, &bits)),
                Outcome::Undefined => Some(self.poison(scalar_type)),
                Outcome::Approximate(_) | Outcome::Trap => None,
            }
        };
        match self.lanes(ty) {
            None => fold_lane(None),
            Some(count) if self.has_traits(kind, Traits::ELEMENTWISE) => {
                let lanes: Vec<Value> = (0..count).map(|lane| fold_lane(Some(lane))).collect::<Option<_>>()?;
                Some(self.composite(ty, &lanes))
            }
            Some(_) => None,
        }
    }

    /// The number in `lane` of a vector constant. A scalar serves every lane.
    fn lane_of(&self, constant: Value, lane: Option<u32>) -> Option<Scalar> {
        let ty = self.constant(constant)?.ty;
        let value = if self.lanes(ty).is_some() { self.member(constant, lane?.into())? } else { constant };
        Some(Scalar { ty: self.scalar_type(ty), bits: self.big_bits(value)? })
    }
}
