//! Which bits of a result are undefined, when some bits of the operands are.
//!
//! Poison spreads to the whole result. Other undefined bits are followed one by one through the functions that mask
//! and move bits, so that a bit field or a byte of a word may be used while its neighbours are uninitialised.

use spirula_core::BigUint;
use spirula_core::primitive::{Arithmetic, Computation, Computed, IntegerFunction as Function, Primitive, Relations};

use super::word::{Cause, Datum, Origin};

pub fn all_ones(width: u32) -> BigUint {
    (BigUint::from(1_u8) << width) - 1_u8
}

/// The undefined bits of the result of `computation`, which has no flags, and their origin.
pub fn spread(computation: &Computation, operands: &[Datum]) -> (BigUint, Origin) {
    let origin = operands.iter().map(|operand| operand.origin).max().unwrap_or_default();
    let all = all_ones(computation.result.width);
    let function = match computation.primitive {
        Primitive::Integer(function) if origin.cause != Cause::Poison => function,
        Primitive::Copy => return (operands[0].undefined.clone(), origin),
        _ => return (all, origin.computed()),
    };
    let is_whole =
        |index: usize| operands[index].undefined.count_ones() == u64::from(computation.operands[index].width);
    let has_whole = (0..operands.len()).any(is_whole);
    let becoming = |from, cause| if origin.cause == from { Origin { cause, ..origin } } else { origin };
    let masked = if has_whole { becoming(Cause::Uninitialised, Cause::Masked) } else { origin };
    if let Some(moved) = moved_bits(computation, function, operands) {
        return (moved, masked);
    }
    let either = operands.iter().fold(BigUint::ZERO, |either, operand| either | &operand.undefined);
    let possible = |operand: &Datum| &operand.bits | &operand.undefined;
    let certain = |operand: &Datum| possible(operand) ^ &operand.undefined;
    let undefined = match (function, operands) {
        (Function::And, [a, b]) => return (either & possible(a) & possible(b), masked),
        (Function::Or, [a, b]) => {
            let origin = if has_whole { origin.computed() } else { becoming(Cause::Masked, Cause::Uninitialised) };
            return (either & (all ^ (certain(a) | certain(b))), origin);
        }
        (Function::Xor | Function::Not, _) => either,
        (Function::Wrapping(Arithmetic::Multiply), _) if operands.iter().any(|x| possible(x) == BigUint::ZERO) => {
            BigUint::ZERO
        }
        // Carries only travel upwards.
        (Function::Wrapping(Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply) | Function::Negate, _) => {
            all ^ all_ones(either.trailing_zeros().unwrap_or(0) as u32)
        }
        (Function::Compare(_, relations), [a, b]) if is_equality(relations) => {
            BigUint::from((&a.bits ^ &b.bits) | &either == either)
        }
        _ => all,
    };
    (undefined, origin.computed())
}

fn is_equality(relations: Relations) -> bool {
    relations.contains(Relations::LESS) == relations.contains(Relations::GREATER)
}

/// A function that only moves bits moves their marks in the same way, provided that the distance is defined.
fn moved_bits(computation: &Computation, function: Function, operands: &[Datum]) -> Option<BigUint> {
    let moved = match function {
        Function::Resize(_) | Function::ReverseBits | Function::ReverseBytes => 1,
        Function::Wrapping(Arithmetic::ShiftLeft) | Function::ShiftRight(_) | Function::RotateLeft => 1,
        Function::ExtractBits | Function::ExtractField(_) => 1,
        Function::FunnelShiftLeft | Function::FunnelShiftRight | Function::InsertField | Function::Upsample => 2,
        Function::Join => operands.len(),
        _ => return None,
    };
    let (moved, distances) = operands.split_at_checked(moved)?;
    let marks = moved.iter().map(|operand| &operand.undefined).chain(distances.iter().map(|operand| &operand.bits));
    match computation.on_wide(marks) {
        Computed::Exact(undefined) if distances.iter().all(Datum::is_defined) => Some(undefined),
        _ => None,
    }
}
