//! Moving and counting bits across limbs.

use smallvec::smallvec;
use spirula_core::{OpKind, Value};
use spirula_spv::{self as spv, ocl, pseudo};

use super::Operation;
use super::limbs::Limbs;
use crate::lower::integers::emitter::{Emitter, Piece};
use crate::lower::integers::storage::Number;
use crate::manager::driver::split::Parts;

pub(super) fn regroup(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let width = out.cx.int_width(operation.result)?;
    if let (pseudo::ExtractBits, [value, offset]) = (operation.kind, operation.operands) {
        return Some(out.extract(value, out.as_constant(offset)?.try_into().ok()?, width));
    }
    let pieces: Vec<Piece> = operation.operands.iter().flat_map(|operand| out.pieces(operand)).collect();
    Some(out.assemble(&pieces, 0, width))
}

impl Limbs<'_, '_, '_> {
    /// Shifts the bits within the limbs, and then moves whole limbs by each power of two in turn. With a constant
    /// amount, all but the plain shifts folds away.
    pub(super) fn shift(&self, kind: OpKind, value: &Number, amount: &Number) -> Parts {
        let (words, amount) = (self.words, self.extended(amount, false)[0]);
        let is_left = kind == spv::ShiftLeftLogical;
        let mut limbs =
            if is_left { self.split(value) } else { self.extended(value, kind == spv::ShiftRightArithmetic) };
        if let [only] = limbs[..] {
            return smallvec![words.binary(kind, only, amount)];
        }
        // From here on bits move towards the start of the list.
        let (forward, backward) = if is_left {
            limbs.reverse();
            (spv::ShiftLeftLogical, spv::ShiftRightLogical)
        } else {
            (spv::ShiftRightLogical, spv::ShiftLeftLogical)
        };
        let last = limbs[limbs.len() - 1];
        let fill = if kind == spv::ShiftRightArithmetic { words.sign_fill(last) } else { self.zero };
        let bits = words.by(spv::BitwiseAnd, amount, self.size - 1);
        // The neighbour moves in two steps, because a shift by the whole size is undefined.
        let rest = words.by(spv::BitwiseXor, bits, self.size - 1);
        let merge = |pair: &[Value]| {
            words.or(
                words.binary(forward, pair[0], bits),
                words.binary(backward, words.by(backward, pair[1], 1u8), rest),
            )
        };
        limbs = limbs.windows(2).map(merge).chain([words.binary(kind, last, bits)]).collect();
        for power in (0..=(limbs.len() - 1).ilog2()).rev() {
            let moves = words.is_nonzero(words.by(spv::BitwiseAnd, amount, self.size << power));
            for index in 0..limbs.len() {
                limbs[index] =
                    words.select(moves, limbs.get(index + (1 << power)).map_or(fill, |&far| far), limbs[index]);
            }
        }
        if is_left {
            limbs.reverse();
        }
        limbs
    }

    pub(super) fn count_ones(&self, value: &Number) -> Parts {
        let counts = self.extended(value, false).into_iter().map(|limb| self.unary(spv::BitCount, limb));
        smallvec![counts.fold(self.zero, |sum, count| self.words.add(sum, count))]
    }

    pub(super) fn count_leading_zeros(&self, value: &Number) -> Parts {
        let count = self.count_zeros(ocl::clz, &self.extended(value, false));
        smallvec![self.words.by(spv::ISub, count, self.spare_bits(value))]
    }

    pub(super) fn count_trailing_zeros(&self, value: &Number) -> Parts {
        let mut limbs = self.split(value);
        limbs.reverse();
        if let spare @ 1.. = self.spare_bits(value) {
            // A set bit just past the width ends the count there.
            limbs[0] = self.words.by(spv::BitwiseOr, limbs[0], 1u64 << (self.size - spare));
        }
        smallvec![self.count_zeros(ocl::ctz, &limbs)]
    }

    /// Counts zero bits, starting from the last of `limbs`: finds the first limb that is not zero, and counts in it.
    fn count_zeros(&self, kind: OpKind, limbs: &[Value]) -> Value {
        let words = self.words;
        let zeros_before = |index: usize| words.constant(self.zero, (limbs.len() - 1 - index) as u32 * self.size);
        let (mut found, mut skipped) = (limbs[0], zeros_before(0));
        for (index, &limb) in limbs.iter().enumerate().skip(1) {
            let is_found = words.is_nonzero(limb);
            (found, skipped) =
                (words.select(is_found, limb, found), words.select(is_found, zeros_before(index), skipped));
        }
        words.add(self.unary(kind, found), skipped)
    }

    /// Reverses bits or bytes. The spare bits end up lowest, and are left out.
    pub(super) fn reverse(&self, kind: OpKind, value: &Number) -> Number {
        let reversed: Parts = self.split(value).iter().rev().map(|&limb| self.unary(kind, limb)).collect();
        self.join(&reversed, self.spare_bits(value), self.out.width(value))
    }
}
