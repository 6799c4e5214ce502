//! Computes operations on known scalars, with LLVM's meaning of the flags.

mod float;
mod integer;

use spirula_core::{Evaluation, Outcome};

use crate as spv;

pub(crate) fn evaluate(evaluation: &Evaluation<'_>) -> Option<Outcome> {
    let Evaluation { cx, kind, result, operands, .. } = *evaluation;
    match (kind, operands) {
        (spv::CopyObject, [value]) => Some(Outcome::Bits(value.bits.clone())),
        (spv::Bitcast, [value]) => {
            (cx.scalar_width(value.ty)? == cx.scalar_width(result)?).then(|| Outcome::Bits(value.bits.clone()))
        }
        (spv::Select, [condition, yes, no]) => {
            Some(Outcome::Bits(if condition.bits.bit(0) { yes } else { no }.bits.clone()))
        }
        (spv::ocl::bitselect, [no, yes, mask]) => Some(Outcome::Bits(&no.bits ^ ((&no.bits ^ &yes.bits) & &mask.bits))),
        _ if operands.iter().map(|operand| operand.ty).chain([result]).any(|ty| cx.float_kind(ty).is_some()) => {
            float::evaluate(evaluation)
        }
        _ => integer::evaluate(evaluation),
    }
}
