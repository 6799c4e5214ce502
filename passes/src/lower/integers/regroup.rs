//! Moves bits between parts of different sizes. Every rule that splits ends in these and in native operations.

use smallvec::smallvec;
use spirula_core::{Context, OpKind, Type, TypeKind};
use spirula_spv::{self as spv, pseudo};

use super::storage::{Number, Storage};
use crate::expression::{Code, Term};
use crate::manager::driver::split::Parts;

/// Some bits of an integer: the lowest `width` of `term`, whose other bits are unspecified.
#[derive(Clone, Copy)]
pub(super) struct Piece<'c> {
    pub(super) term: Term<'c>,
    pub(super) width: u32,
}

/// Whether `kind`, with a `result` and a `first` operand of these types, only moves bits and is not native.
pub(super) fn is_regrouping(cx: &Context, storage: Storage, kind: OpKind, result: Type, first: Type) -> bool {
    match kind {
        pseudo::JoinBits | pseudo::ExtractBits => true,
        spv::UConvert => storage.lacks(cx, result) || storage.lacks(cx, first),
        _ => false,
    }
}

/// Cuts and joins numbers that are held in one way.
#[derive(Clone, Copy)]
pub(super) struct Regrouper<'c> {
    pub(super) code: Code<'c>,
    pub(super) storage: Storage,
}

impl<'c> Regrouper<'c> {
    /// The result of an operation that [is regrouping](is_regrouping), with a scalar `result` type.
    pub(super) fn apply(self, kind: OpKind, result: Type, operands: &[Number]) -> Number {
        let (cx, width) = (self.code.cx, self.code.cx.int_width(result).unwrap_or(0));
        if let (pseudo::ExtractBits, [value, offset]) = (kind, operands) {
            let offset = cx.bits(offset.parts[0]).and_then(|offset| offset.try_into().ok()).unwrap_or(u32::MAX);
            return self.assemble(&self.pieces(value), offset, width);
        }
        self.assemble(&operands.iter().flat_map(|operand| self.pieces(operand)).collect::<Vec<_>>(), 0, width)
    }

    /// `number`, zero-extended or cut to `width` bits.
    pub(super) fn resize(self, number: &Number, width: u32) -> Number {
        self.assemble(&self.pieces(number), 0, width)
    }

    /// `number`, which is held as `other` says, in the parts that hold it here.
    pub(super) fn adopt(self, number: &Number, other: Storage) -> Number {
        let cx = self.code.cx;
        if self.storage.part_types(cx, number.ty) == other.part_types(cx, number.ty) {
            return number.clone();
        }
        if let TypeKind::Struct { fields, .. } = cx.type_kind(number.ty) {
            let members = (0..fields.len()).map(|index| self.adopt(&other.member(cx, number, index), other));
            return Number { ty: number.ty, parts: members.flat_map(|member| member.parts).collect() };
        }
        self.assemble(&Regrouper { storage: other, ..self }.pieces(number), 0, cx.int_width(number.ty).unwrap_or(0))
    }

    pub(super) fn pieces(self, number: &Number) -> Vec<Piece<'c>> {
        let width = self.code.cx.scalar_width(number.ty).unwrap_or(0);
        let size = self.storage.part_width(width);
        let piece = |(&part, start): (_, u32)| Piece { term: self.code.term(part), width: size.min(width - start) };
        number.parts.iter().zip((0..width).step_by(size as usize)).map(piece).collect()
    }

    /// The `width` bits from `offset` up of `pieces`, which are lowest first. Bits past their end are zero.
    pub(super) fn assemble(self, mut pieces: &[Piece<'c>], offset: u32, width: u32) -> Number {
        let (cx, size) = (self.code.cx, self.storage.part_width(width));
        let zero = self
            .code
            .int(cx.shaped_like(pieces.first().map_or(Type::I32, |piece| piece.term.ty), cx.int_type(size)), 0);
        let (end, mut first_start) = (u64::from(offset) + u64::from(width), 0);
        let mut parts: Parts = smallvec![];
        for low in (u64::from(offset)..end).step_by(size as usize) {
            while let [first, rest @ ..] = pieces
                && first_start + u64::from(first.width) <= low
            {
                (first_start, pieces) = (first_start + u64::from(first.width), rest);
            }
            parts.push(gather(zero, pieces, first_start, low..end.min(low + u64::from(size))).value);
        }
        Number { ty: cx.int_type(width), parts }
    }
}

/// The `wanted` bits of `pieces`, the first of which starts at bit `start`, in a value like `zero`. Its bits above
/// them are unspecified.
fn gather<'c>(zero: Term<'c>, pieces: &[Piece<'c>], mut start: u64, wanted: std::ops::Range<u64>) -> Term<'c> {
    let mut word = zero;
    for &Piece { mut term, width } in pieces {
        if start >= wanted.end {
            break;
        }
        if start + u64::from(width) < wanted.end && width < term.width() {
            term = term & ((1u64 << width) - 1);
        }
        if start < wanted.start {
            term = term >> (wanted.start - start);
        }
        term = term.resize(zero.width());
        if start > wanted.start {
            term = term << (start - wanted.start);
        }
        word = if word.value == zero.value { term } else { word | term };
        start += u64::from(width);
    }
    word
}
