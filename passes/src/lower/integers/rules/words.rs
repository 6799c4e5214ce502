//! Forms of the operations on one word that limb arithmetic is made of, and that a target may lack.

use smallvec::smallvec;
use spirula_core::Value;
use spirula_spv::{self as spv, ocl};

use super::Operation;
use crate::lower::integers::emitter::Emitter;
use crate::lower::integers::folder::low_mask;
use crate::lower::integers::storage::{Number, is_standard};

/// The operands, if they are of a standard width that the target has.
pub(super) fn operands<const N: usize>(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<[Value; N]> {
    let numbers: &[Number; N] = operation.operands.try_into().ok()?;
    let is_word = |number| is_standard(out.width(number)) && out.storage.is_native(out.width(number));
    numbers.iter().all(is_word).then(|| numbers.each_ref().map(|number| number.parts[0]))
}

fn pair(operation: &Operation<'_>, low: Value, high: Value) -> Option<Number> {
    Some(Number { ty: operation.result, parts: smallvec![low, high] })
}

pub(super) fn carry_by_compare(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (words, [left, right]) = (&out.words, operands(out, operation)?);
    let (result, wraps) = if operation.kind == spv::IAddCarry {
        let sum = words.add(left, right);
        (sum, words.compare(spv::ULessThan, sum, right))
    } else {
        (words.binary(spv::ISub, left, right), words.compare(spv::ULessThan, left, right))
    };
    pair(operation, result, words.resize(wraps, words.width(left)))
}

pub(super) fn product_by_mul_hi(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (words, [left, right]) = (&out.words, operands(out, operation)?);
    let high = if operation.kind == spv::SMulExtended { ocl::s_mul_hi } else { ocl::u_mul_hi };
    pair(operation, words.binary(spv::IMul, left, right), words.binary(high, left, right))
}

pub(super) fn product_by_widening(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (words, [left, right]) = (&out.words, operands(out, operation)?);
    let width = words.width(left);
    let wider = Some((2 * width).max(32)).filter(|&wider| wider <= out.storage.word)?;
    let extension = if operation.kind == spv::SMulExtended { spv::SConvert } else { spv::UConvert };
    let [left, right] = [left, right].map(|word| words.op(extension, out.cx.int_type(wider), &[word]));
    let product = words.binary(spv::IMul, left, right);
    pair(operation, words.resize(product, width), words.resize(words.by(spv::ShiftRightLogical, product, width), width))
}

pub(super) fn product_by_halves(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (words, [left, right]) = (&out.words, operands(out, operation)?);
    let half = words.width(left) / 2;
    let (low, high) = (|word| words.mask(word, half), |word| words.by(spv::ShiftRightLogical, word, half));
    let times = |left, right| words.binary(spv::IMul, left, right);
    // A product of two halves and a half cannot overflow a word.
    let first = words.add(times(high(left), low(right)), high(times(low(left), low(right))));
    let second = words.add(times(low(left), high(right)), low(first));
    let mut top = words.add(words.add(times(high(left), high(right)), high(first)), high(second));
    if operation.kind == spv::SMulExtended {
        // Read as unsigned, a negative factor is too large by 2^width.
        for (factor, other) in [(left, right), (right, left)] {
            top = words.binary(spv::ISub, top, words.binary(spv::BitwiseAnd, words.sign_fill(factor), other));
        }
    }
    pair(operation, times(left, right), top)
}

pub(super) fn reverse_by_swaps(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let (words, [mut word]) = (&out.words, operands(out, operation)?);
    let (width, unit) = (words.width(word), if operation.kind == spv::BitReverse { 1 } else { 8 });
    let mut size = width / 2;
    while size >= unit {
        // The lower of each two neighbours of `size` bits.
        let lower = low_mask(width) / ((1 << size) + 1);
        let down = words.by(spv::BitwiseAnd, words.by(spv::ShiftRightLogical, word, size), lower);
        let up = words.by(spv::BitwiseAnd, words.by(spv::ShiftLeftLogical, word, size), !lower);
        word = words.or(down, up);
        size /= 2;
    }
    Some(out.native(word))
}
