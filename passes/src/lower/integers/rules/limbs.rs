//! Operations computed limb by limb. An integer that is only promoted is the case of one limb.

use spirula_core::{OpKind, Type, Value};
use spirula_spv::{self as spv, pseudo};

use super::Operation;
use crate::lower::integers::emitter::{Emitter, Piece};
use crate::lower::integers::folder::Folder;
use crate::lower::integers::storage::Number;
use crate::manager::driver::split::Parts;

#[rustfmt::skip]
pub(super) const ROOTS: &[OpKind] = &[
    spv::IAdd, spv::ISub, spv::SNegate, spv::IMul, spv::UDiv, spv::UMod, spv::SDiv, spv::SRem,
    spv::BitwiseAnd, spv::BitwiseOr, spv::BitwiseXor, spv::Not, spv::Select, spv::SConvert,
    spv::ShiftLeftLogical, spv::ShiftRightLogical, spv::ShiftRightArithmetic,
    spv::IEqual, spv::INotEqual,
    spv::ULessThan, spv::ULessThanEqual, spv::UGreaterThan, spv::UGreaterThanEqual,
    spv::SLessThan, spv::SLessThanEqual, spv::SGreaterThan, spv::SGreaterThanEqual,
    spv::BitCount, spv::ocl::clz, spv::ocl::ctz, spv::BitReverse, pseudo::ByteSwap,
    spv::ConvertUToF, spv::ConvertSToF, spv::ConvertFToU, spv::ConvertFToS,
];

/// Each ordering: whether it is signed, holds for equal operands, and has its operands the other way round.
const ORDERINGS: [(OpKind, bool, bool, bool); 8] = [
    (spv::ULessThan, false, false, false),
    (spv::ULessThanEqual, false, true, false),
    (spv::UGreaterThan, false, false, true),
    (spv::UGreaterThanEqual, false, true, true),
    (spv::SLessThan, true, false, false),
    (spv::SLessThanEqual, true, true, false),
    (spv::SGreaterThan, true, false, true),
    (spv::SGreaterThanEqual, true, true, true),
];

/// Computes with limbs of one size, whatever size the operands are held in.
pub(in crate::lower::integers) struct Limbs<'a, 'body, 'module> {
    pub(super) out: &'a Emitter<'body, 'module>,
    pub(super) words: &'a Folder<'body>,
    pub(super) size: u32,
    pub(super) zero: Value,
}

pub(super) fn expand<const SIZE: u32>(out: &Emitter<'_, '_>, operation: &Operation<'_>) -> Option<Number> {
    let &Operation { kind, result, operands } = operation;
    let types = operands.iter().map(|operand| operand.ty).chain([result]);
    let widths = types.filter_map(|ty| out.cx.int_width(ty)).filter(|&width| width > 1);
    // A word is no form of itself, and narrow operations must not bring in 64-bit integers.
    let (is_word, widest) = (widths.clone().all(|width| width == SIZE), widths.max()?);
    if is_word || !out.storage.is_native(SIZE) || SIZE > 32 && widest <= 32 {
        return None;
    }
    let (limbs, words) = (Limbs::new(out, SIZE), &out.words);
    let pairwise = |left, right, combine: &dyn Fn(Value, Value) -> Value| -> Parts {
        limbs.split(left).iter().zip(limbs.split(right)).map(|(&left, right)| combine(left, right)).collect()
    };
    let computed: Parts = match (kind, operands) {
        (spv::IAdd | spv::ISub, [left, right]) => limbs.ripple(kind, &limbs.split(left), &limbs.split(right)),
        (spv::SNegate, [value]) => {
            let value = limbs.split(value);
            limbs.ripple(spv::ISub, &vec![limbs.zero; value.len()], &value)
        }
        (spv::IMul, [left, right]) => limbs.multiply(left, right)?,
        (spv::BitwiseAnd | spv::BitwiseOr | spv::BitwiseXor, [left, right]) => {
            pairwise(left, right, &|left, right| words.binary(kind, left, right))
        }
        (spv::Not, [value]) => limbs.split(value).iter().map(|&limb| words.unary(kind, limb)).collect(),
        (spv::Select, [condition, then, otherwise]) => {
            pairwise(then, otherwise, &|then, otherwise| words.select(condition.parts[0], then, otherwise))
        }
        (spv::SConvert, [value]) => limbs.sign_extend(limbs.extended(value, true), out.cx.int_width(result)?),
        (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic, [value, amount]) => {
            limbs.shift(kind, value, amount)
        }
        (spv::BitCount, [value]) => limbs.count_ones(value),
        (spv::ocl::clz, [value]) => limbs.count_leading_zeros(value),
        (spv::ocl::ctz, [value]) => limbs.count_trailing_zeros(value),
        (spv::BitReverse | pseudo::ByteSwap, [value]) => return Some(limbs.reverse(kind, value)),
        (spv::UDiv | spv::UMod | spv::SDiv | spv::SRem, [left, right]) if widest <= SIZE => {
            let [left, right] = [left, right].map(|value| limbs.extended(value, matches!(kind, spv::SDiv | spv::SRem)));
            [words.binary(kind, left[0], right[0])][..].into()
        }
        (spv::ConvertUToF | spv::ConvertSToF, [value]) if widest <= SIZE => {
            return Some(out.native(words.op(kind, result, &limbs.extended(value, kind == spv::ConvertSToF))));
        }
        (spv::ConvertFToU | spv::ConvertFToS, [float]) if widest <= SIZE => {
            [words.op(kind, words.type_of(limbs.zero), &float.parts)][..].into()
        }
        (_, [left, right]) => return Some(out.native(limbs.compare(kind, left, right)?)),
        _ => return None,
    };
    Some(limbs.join(&computed, 0, out.cx.int_width(result)?))
}

impl<'a, 'body, 'module> Limbs<'a, 'body, 'module> {
    pub(in crate::lower::integers) fn new(out: &'a Emitter<'body, 'module>, size: u32) -> Self {
        Limbs { out, words: &out.words, size, zero: out.cx.zero(out.cx.int_type(size)) }
    }

    /// How many bits of the last limb of `number` are not its own.
    pub(super) fn spare_bits(&self, number: &Number) -> u32 {
        self.out.width(number).next_multiple_of(self.size) - self.out.width(number)
    }

    /// The limbs of `number`, with unspecified spare bits.
    pub(super) fn split(&self, number: &Number) -> Parts {
        self.out.regroup(&self.out.pieces(number), 0, self.out.width(number), self.size)
    }

    /// The limbs of `number`, with spare bits that are zero or copies of its sign.
    pub(super) fn extended(&self, number: &Number, is_signed: bool) -> Parts {
        let spare = self.spare_bits(number);
        if !is_signed {
            return self.out.regroup(&self.out.pieces(number), 0, self.out.width(number) + spare, self.size);
        }
        let mut limbs = self.top_aligned(number);
        limbs.last_mut().into_iter().for_each(|top| *top = self.words.by(spv::ShiftRightArithmetic, *top, spare));
        limbs
    }

    /// The limbs of `number`, the last shifted up so that its sign is the limb's.
    fn top_aligned(&self, number: &Number) -> Parts {
        let (mut limbs, spare) = (self.split(number), self.spare_bits(number));
        limbs.last_mut().into_iter().for_each(|top| *top = self.words.by(spv::ShiftLeftLogical, *top, spare));
        limbs
    }

    /// `limbs` and as many more as `width` bits need.
    pub(super) fn sign_extend(&self, mut limbs: Parts, width: u32) -> Parts {
        limbs.resize(width.div_ceil(self.size) as usize, self.words.sign_fill(limbs[limbs.len() - 1]));
        limbs
    }

    /// The `width` bits of `limbs` from `offset` up. Missing limbs are zero.
    pub(in crate::lower::integers) fn join(&self, limbs: &[Value], offset: u32, width: u32) -> Number {
        let pieces: Vec<Piece> = limbs.iter().map(|&value| Piece { value, width: self.size }).collect();
        self.out.assemble(&pieces, offset, width)
    }

    /// The cheapest form of `kind` on one limb.
    pub(super) fn unary(&self, kind: OpKind, limb: Value) -> Value {
        self.out.unary(kind, &self.out.native(limb)).parts[0]
    }

    /// The cheapest form of the carry or full-product operation `kind` on two limbs: its low and high members.
    pub(super) fn pair(&self, kind: OpKind, left: Value, right: Value) -> (Value, Value) {
        let (out, ty) = (self.out, self.words.type_of(left));
        let parts = out.op(kind, out.cx.struct_type(&[ty, ty]), &[&out.native(left), &out.native(right)]).parts;
        (parts[0], parts[1])
    }

    /// Adds or subtracts, with the carry running from each limb to the next.
    fn ripple(&self, kind: OpKind, left: &[Value], right: &[Value]) -> Parts {
        let with_carry = if kind == spv::IAdd { spv::IAddCarry } else { spv::ISubBorrow };
        let (mut carry, last) = (self.zero, left.len() - 1);
        let mut result = Parts::new();
        for (&left, &right) in left[..last].iter().zip(right) {
            let (partial, first_carry) = self.pair(with_carry, left, right);
            let (limb, second_carry) = self.pair(with_carry, partial, carry);
            carry = self.words.or(first_carry, second_carry);
            result.push(limb);
        }
        result.push(self.words.binary(kind, self.words.binary(kind, left[last], right[last]), carry));
        result
    }

    fn compare(&self, kind: OpKind, left: &Number, right: &Number) -> Option<Value> {
        let words = self.words;
        if matches!(kind, spv::IEqual | spv::INotEqual) {
            let joint = if kind == spv::IEqual { spv::LogicalAnd } else { spv::LogicalOr };
            let limbs = self.extended(left, false).into_iter().zip(self.extended(right, false));
            let answers = limbs.map(|(left, right)| words.compare(kind, left, right));
            return answers.reduce(|all, answer| words.binary(joint, all, answer));
        }
        let &(_, is_signed, or_equal, is_swapped) = ORDERINGS.iter().find(|ordering| ordering.0 == kind)?;
        let operands = if is_swapped { [right, left] } else { [left, right] };
        let [left, right] =
            operands.map(|number| if is_signed { self.top_aligned(number) } else { self.extended(number, false) });
        // Where two limbs are equal, the answer of those below them stands.
        let mut holds = self.out.cx.int(Type::BOOL, or_equal.into());
        for (index, (&low, &high)) in left.iter().zip(&right).enumerate() {
            let (less, at_most) = if is_signed && index == left.len() - 1 {
                (spv::SLessThan, spv::SLessThanEqual)
            } else {
                (spv::ULessThan, spv::ULessThanEqual)
            };
            holds = words.select(holds, words.compare(at_most, low, high), words.compare(less, low, high));
        }
        Some(holds)
    }
}
