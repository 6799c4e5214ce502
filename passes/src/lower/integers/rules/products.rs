//! Multiplication.

use smallvec::smallvec;
use spirula_core::Value;
use spirula_spv::{self as spv, ocl};

use super::limbs::Limbs;
use super::{Operation, words};
use crate::lower::integers::emitter::{Emitter, Piece};
use crate::lower::integers::helpers::Algorithm;
use crate::lower::integers::storage::Number;
use crate::manager::driver::split::Parts;

/// The most products of limbs that are written out, which is what 512 bits take with 64-bit limbs.
const INLINE_PRODUCTS: usize = 36;

/// A factor of at most this many limbs makes code that grows only linearly, and is always written out.
const INLINE_ROWS: usize = 2;

impl Limbs<'_, '_, '_> {
    /// The limbs of the factor with more of them that are not zero, and those of the other; `None` if they have too
    /// many products to write out.
    fn factors(&self, left: &Number, right: &Number) -> Option<[Parts; 2]> {
        let used = |limbs: &Parts| limbs.iter().rposition(|&limb| limb != self.zero).map_or(0, |last| last + 1);
        let mut factors = [self.split(left), self.split(right)];
        if used(&factors[0]) < used(&factors[1]) {
            factors.reverse();
        }
        let (count, columns, rows) = (factors[0].len(), used(&factors[0]), used(&factors[1]));
        let products: usize = (0..rows).map(|row| columns.min(count - row)).sum();
        (rows <= INLINE_ROWS || products <= INLINE_PRODUCTS).then_some(factors)
    }

    /// Long multiplication, a row for each limb of the shorter factor.
    pub(super) fn multiply(&self, left: &Number, right: &Number) -> Option<Parts> {
        let (words, [long, short]) = (self.words, self.factors(left, right)?);
        let last = long.len() - 1;
        let mut sum: Parts = smallvec![self.zero; long.len()];
        for (row, &factor) in short.iter().enumerate().filter(|&(_, &factor)| factor != self.zero) {
            let mut carry = self.zero;
            for column in row..last {
                // A product and two limbs fit in two limbs.
                let (low, high) = self.pair(spv::UMulExtended, long[column - row], factor);
                let (partial, first_carry) = self.pair(spv::IAddCarry, low, sum[column]);
                let (limb, second_carry) = self.pair(spv::IAddCarry, partial, carry);
                (sum[column], carry) = (limb, words.add(words.add(high, first_carry), second_carry));
            }
            sum[last] = words.add(words.add(sum[last], words.binary(spv::IMul, long[last - row], factor)), carry);
        }
        Some(sum)
    }
}

pub(super) fn of_extended_limbs(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let [left, right] = operation.operands else { return None };
    if !out.is_extended_limb(left) || !out.is_extended_limb(right) {
        return None;
    }
    let (limbs, width) = (Limbs::new(out, out.storage.word), out.width(left));
    let (low, high) = limbs.pair(spv::SMulExtended, left.parts[0], right.parts[0]);
    Some(limbs.join(&limbs.sign_extend(smallvec![low, high], width), 0, width))
}

pub(super) fn high_half_of_pair(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let [left, right]: [Value; 2] = words::operands(out, operation)?;
    let kind = if operation.kind == ocl::s_mul_hi { spv::SMulExtended } else { spv::UMulExtended };
    Some(out.native(Limbs::new(out, out.words.width(left)).pair(kind, left, right).1))
}

/// The low and high halves of the product at twice the width.
fn full_product(out: &Emitter<'_, '_>, left: &Number, right: &Number, is_signed: bool) -> [Number; 2] {
    let width = out.width(left);
    let [left, right] = [left, right].map(|factor| out.extend(factor, 2 * width, is_signed));
    let product = looped_product(out, &left, &right).unwrap_or_else(|| out.binary(spv::IMul, &left, &right));
    [0, width].map(|offset| out.extract(&product, offset, width))
}

pub(super) fn high_half_by_widening(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let [left, right] = operation.operands else { return None };
    let [_, high] = full_product(out, left, right, operation.kind == ocl::s_mul_hi);
    Some(high)
}

pub(super) fn pair_by_members(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let ([left, right], None) = (operation.operands, words::operands::<2>(out, operation)) else { return None };
    let flag = |value| out.assemble(&[Piece { value, width: 1 }], 0, out.width(left));
    let [low, high] = match operation.kind {
        spv::IAddCarry => {
            let sum = out.binary(spv::IAdd, left, right);
            let carry = flag(out.compare(spv::ULessThan, &sum, right));
            [sum, carry]
        }
        spv::ISubBorrow => [out.binary(spv::ISub, left, right), flag(out.compare(spv::ULessThan, left, right))],
        kind => full_product(out, left, right, kind == spv::SMulExtended),
    };
    Some(Number { ty: operation.result, parts: low.parts.into_iter().chain(high.parts).collect() })
}

pub(super) fn in_loop(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let [left, right] = operation.operands else { return None };
    looped_product(out, left, right)
}

/// The product from the helper, unless it is native or small enough to write out.
fn looped_product(out: &Emitter<'_, '_>, left: &Number, right: &Number) -> Option<Number> {
    let (width, word) = (out.width(left), out.storage.word);
    if left.parts.len() == 1 || Limbs::new(out, word).factors(left, right).is_some() {
        return None;
    }
    MULTIPLY.call(out, width.next_multiple_of(word), [left, right]).map(|[product]| product)
}

/// Horner's rule on the limbs of the second factor, highest first.
const MULTIPLY: Algorithm<1> = Algorithm {
    name: "multiply",
    turns: |width, word| width / word,
    body: |out, the_loop, left, right| {
        let (width, word) = (out.width(left), out.storage.word);
        let [product, _] = the_loop.repeat(out, [out.constant(width, 0u8), right.clone()], |[sum, rest]| {
            let row = out.binary(spv::IMul, left, &out.extract(&rest, width - word, width));
            let [sum, rest] = [sum, rest].map(|number| out.by(spv::ShiftLeftLogical, &number, word));
            [out.binary(spv::IAdd, &sum, &row), rest]
        });
        [product]
    },
};
