//! Long division as a loop, for a divisor of several limbs, where straight-line code would grow with the square.

use spirula_core::{BigUint, Type};
use spirula_spv::{ocl, pseudo};

use super::{Expansion, join, slice};
use crate::expression::Term;

pub(super) fn in_loop<'c>(operation: &Expansion<'c>) -> Option<Term<'c>> {
    let (&[_, low, divisor], limb) = (operation.operands(), operation.limb_width()) else { return None };
    let has_several_limbs = |term: Term<'_>| term.width() > limb && term.width().is_multiple_of(limb);
    if !has_several_limbs(low) || !has_several_limbs(divisor) {
        return None;
    }
    let cx = operation.code().cx;
    let (both, turns) = (cx.int_type(low.width() + divisor.width()), low.width() / limb);
    let step = operation.call("divide", both, operation.operands(), turns, |_, operands| {
        divide(operands[0], operands[1], operands[2], limb)
    });
    Some(step.resize(cx.int_width(operation.result())?))
}

/// Both operands are first shifted until the divisor's top bit is set. The dividend's limbs then leave `digits` at the
/// top as the quotient's enter at the bottom.
fn divide<'c>(high: Term<'c>, low: Term<'c>, divisor: Term<'c>, limb: u32) -> Term<'c> {
    let (code, length, width) = (low.code, low.width(), divisor.width());
    let shift = (divisor | 1).apply(ocl::clz);
    let divisor = divisor << shift | &(BigUint::from(1u8) << (width - 1));
    let dividend = join(low, high) << shift.resize(length + width);
    let first = [slice(dividend, length, width), slice(dividend, 0, length)];
    let [remainder, quotient] = code.repeat(code.int(Type::I32, (length / limb).into()), first, |_, [rest, digits]| {
        let operands = [rest.value, slice(digits, length - limb, limb).value, divisor.value];
        let step = code.op(pseudo::WideDivide, code.cx.int_type(limb + width), &operands);
        [slice(step, limb, width), join(slice(step, 0, limb), slice(digits, 0, length - limb))]
    });
    join(quotient, remainder >> shift)
}
