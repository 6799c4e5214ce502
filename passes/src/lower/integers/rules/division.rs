//! Division of integers of more than one limb. Each method gives the quotient and the remainder of unsigned operands.

use spirula_core::BigUint;
use spirula_spv::{self as spv, ocl};

use super::Operation;
use super::limbs::Limbs;
use crate::lower::integers::emitter::Emitter;
use crate::lower::integers::helpers::{Algorithm, Loop};
use crate::lower::integers::storage::Number;

type Method = fn(&Emitter<'_, '_>, &Number, &Number) -> Option<[Number; 2]>;

/// Signed operations divide the magnitudes, and then give the result its sign.
pub(super) fn expand(out: &Emitter<'_, '_>, operation: &Operation<'_>, method: Method) -> Option<Number> {
    let [dividend, divisor] = operation.operands else { return None };
    if out.width(dividend) <= out.storage.word {
        return None;
    }
    if matches!(operation.kind, spv::UDiv | spv::UMod) {
        let [quotient, remainder] = method(out, dividend, divisor)?;
        return Some(if operation.kind == spv::UDiv { quotient } else { remainder });
    }
    let (dividend_sign, divisor_sign) = (out.is_negative(dividend), out.is_negative(divisor));
    let [quotient, remainder] =
        method(out, &out.negate_if(dividend_sign, dividend), &out.negate_if(divisor_sign, divisor))?;
    Some(if operation.kind == spv::SDiv {
        out.negate_if(out.words.binary(spv::LogicalNotEqual, dividend_sign, divisor_sign), &quotient)
    } else {
        out.negate_if(dividend_sign, &remainder)
    })
}

pub(super) fn by_shift(out: &Emitter<'_, '_>, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
    let power: BigUint = out.as_constant(divisor).filter(|divisor| divisor.count_ones() == 1)?;
    Some([out.by(spv::ShiftRightLogical, dividend, power.bits() - 1), out.by(spv::BitwiseAnd, dividend, power - 1u8)])
}

pub(super) fn of_words(out: &Emitter<'_, '_>, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
    let (width, word) = (out.width(dividend), out.storage.word);
    let fits = |number| out.significant_bits(number) <= word;
    let [dividend, divisor] = [dividend, divisor].map(|number| fits(number).then(|| out.resize(number, word)));
    let (dividend, divisor) = (dividend?, divisor?);
    Some([spv::UDiv, spv::UMod].map(|kind| out.resize(&out.binary(kind, &dividend, &divisor), width)))
}

/// The remainder so far fits in half a limb, so that with the next half it is a native dividend.
pub(super) fn short(out: &Emitter<'_, '_>, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
    let (limbs, words, half) = (Limbs::new(out, out.storage.word), &out.words, out.storage.word / 2);
    if out.significant_bits(divisor) > half {
        return None;
    }
    let divisor = limbs.split(divisor)[0];
    let divide = |word| (words.binary(spv::UDiv, word, divisor), words.binary(spv::UMod, word, divisor));
    let side_by_side = |high, low| words.or(words.by(spv::ShiftLeftLogical, high, half), low);
    let (mut quotient, mut remainder) = (limbs.extended(dividend, false), limbs.zero);
    for limb in quotient.iter_mut().rev() {
        (*limb, remainder) = if remainder == limbs.zero {
            divide(*limb)
        } else {
            let (high, between) = divide(side_by_side(remainder, words.by(spv::ShiftRightLogical, *limb, half)));
            let (low, after) = divide(side_by_side(between, words.mask(*limb, half)));
            (side_by_side(high, low), after)
        };
    }
    Some([&quotient[..], &[remainder]].map(|result| limbs.join(result, 0, out.width(dividend))))
}

pub(super) fn long(out: &Emitter<'_, '_>, dividend: &Number, divisor: &Number) -> Option<[Number; 2]> {
    let (bits, word) = (out.significant_bits(dividend).max(out.significant_bits(divisor)), out.storage.word);
    DIVIDE.call(out, bits.next_multiple_of(word).max(2 * word), [dividend, divisor])
}

const DIVIDE: Algorithm<2> = Algorithm { name: "divide", turns: |width, word| 2 * width / word, body: divide };

/// Schoolbook division with digits of half a limb.
///
/// Both operands are first shifted until the divisor's top bit is set. Then the quotient of the remainder's top two
/// digits and the divisor's top digit is at most 2 more than the next digit of the quotient. The dividend's digits
/// leave `digits` at the top as the quotient's enter at the bottom.
fn divide(out: &Emitter<'_, '_>, the_loop: Loop, dividend: &Number, divisor: &Number) -> [Number; 2] {
    let (width, word) = (out.width(dividend), out.storage.word);
    let (half, longer) = (word / 2, width + word / 2);
    let shift = out.resize(&out.unary(ocl::clz, divisor), word);
    let divisor = out.resize(&out.shift(spv::ShiftLeftLogical, divisor, &shift), longer);
    let top_digit = out.extract(&divisor, width - half, word);
    let dividend = out.shift(spv::ShiftLeftLogical, &out.resize(dividend, 2 * width), &shift);
    let first = [width, 0].map(|offset| out.extract(&dividend, offset, width));
    let [remainder, quotient] = the_loop.repeat(out, first, |[remainder, digits]| {
        let estimate = out.binary(spv::UDiv, &out.extract(&remainder, width - word, word), &top_digit);
        let mut digit = out.by(ocl::u_min, &estimate, (1u64 << half) - 1);
        let mut rest = out.assemble(&[out.pieces(&digits), out.pieces(&remainder)].concat(), width - half, longer);
        rest = out.binary(spv::ISub, &rest, &out.binary(spv::IMul, &divisor, &out.resize(&digit, longer)));
        for _ in 0..2 {
            let is_too_large = out.is_negative(&rest);
            rest = out.binary(spv::IAdd, &rest, &out.select(is_too_large, &divisor, &out.constant(longer, 0u8)));
            digit = out.binary(spv::ISub, &digit, &out.resize(&out.native(is_too_large), word));
        }
        let digits = out.by(spv::ShiftLeftLogical, &digits, half);
        [out.resize(&rest, width), out.binary(spv::BitwiseOr, &digits, &out.resize(&digit, width))]
    });
    [quotient, out.shift(spv::ShiftRightLogical, &remainder, &shift)]
}
