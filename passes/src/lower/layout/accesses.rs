//! Loads and stores of what the target cannot move at once. They go in pieces that cover exactly the value's bytes.

use spirula_core::{Attribute, Body, Builder, Error, Op, Result, Type, TypeKind, limits};
use spirula_llvm::space;
use spirula_spv::{self as spv, memory_semantics, scope};

use super::addresses::offset_by;
use super::bits::regroup;
use super::check_pointers_fit;
use super::constants::nest;
use super::forms::Forms;
use super::lanes::{run_type, slice};
use crate::expression::{Term, with_code};
use crate::manager::driver::Rewrite;

#[inline(always)]
pub(super) fn is_legal(forms: &Forms<'_>, body: &Body, op: Op) -> bool {
    let (cx, operands) = (forms.cx, body.operands(op));
    let ty = operands.get(1).map_or_else(|| body.result_type(op), |&value| body.type_of(cx, value));
    let is_legal = match forms.plain(ty) {
        Some(plain) if plain.is_long && operands.get(1).is_some_and(|value| value.is_constant()) => false,
        Some(plain) => !forms.target.is_vulkan() || plain.scalar_align <= forms.align_of(body.attributes(op), ty),
        None => forms.is_direct(ty),
    };
    // A builtin variable's type is the environment's, and a typed pointer already has the type that is wanted.
    is_legal
        || !matches!(cx.type_kind(body.type_of(cx, operands[0])), TypeKind::Pointer(space) if space != space::INPUT)
}

/// `is_own` says that no other work-item can write where `op` points.
pub(super) fn convert(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op, is_own: bool) -> Result<Rewrite> {
    let (base, stored) = (builder.body.operands(op)[0], builder.body.operands(op).get(1).copied());
    let ty = stored.map_or(builder.body.result_type(op), |value| builder.type_of(value));
    let attributes = builder.body.attributes(op);
    let (align, remaining) = (forms.align_of(attributes, ty), limits::AGGREGATE_EXPANSION);
    with_code(builder, |code| {
        let mut access = Access { forms, base: code.term(base), is_own, align, attributes, remaining };
        match stored {
            Some(value) => access.store(0, code.term(value)).map(|()| Rewrite::Erase),
            None => access.load(0, ty).map(|loaded| Rewrite::Replace(loaded.value)),
        }
    })
}

/// One load or store of the input. Offsets are in bytes from its address.
struct Access<'a, 'c> {
    forms: &'a Forms<'a>,
    base: Term<'c>,
    /// Whether no other work-item can write there.
    is_own: bool,
    align: u64,
    attributes: Attribute,
    /// How many more members it may be taken apart into.
    remaining: u64,
}

/// How a value of some type is moved.
enum Plan {
    Direct,
    /// As its members, at these offsets.
    Members(Vec<u64>),
    /// As runs of lanes, each with its first lane and its length, given the bytes of a lane.
    Runs(Vec<(u32, u32)>, u64),
    /// As integers, each with its offset and size.
    Pieces(Vec<(u64, u64)>),
}

impl<'c> Access<'_, 'c> {
    fn align_at(&self, offset: u64) -> u64 {
        1 << (self.align | offset).trailing_zeros()
    }

    /// The most bytes that a scalar at `offset` may have. Vulkan has no misaligned accesses.
    fn widest_at(&self, offset: u64) -> u64 {
        if self.forms.target.is_vulkan() { self.align_at(offset) } else { u64::MAX }
    }

    fn plan(&mut self, offset: u64, ty: Type) -> Result<Plan> {
        let (forms @ &Forms { cx, layout, .. }, widest) = (self.forms, self.widest_at(offset));
        let is_aligned =
            |ty| !forms.target.is_vulkan() || forms.plain(ty).is_none_or(|plain| plain.scalar_align <= widest);
        if (forms.is_direct(ty) && is_aligned(ty)) || matches!(cx.type_kind(ty), TypeKind::Dialect(..)) {
            return Ok(Plan::Direct);
        }
        check_pointers_fit(cx, layout, ty)?;
        let count = cx.member_count(ty).unwrap_or(1);
        self.remaining = self.remaining.checked_sub(count).ok_or_else(|| {
            Error::limit(format!("a load or store would take over {} pieces", limits::AGGREGATE_EXPANSION))
                .with_help("copy the memory with `llvm.memcpy`, or access it in a loop")
        })?;
        Ok(match cx.type_kind(ty) {
            TypeKind::Array(..) | TypeKind::Struct { .. } => Plan::Members(
                (0..count).map(|index| offset.wrapping_add(layout.member_offset(cx, ty, index))).collect(),
            ),
            TypeKind::Vector(element, lanes) if layout.bit_size(cx, element).is_multiple_of(8) => {
                let is_plain = |length| forms.plain(run_type(cx, element, length)).is_some() && is_aligned(element);
                let mut runs = forms.lengths.runs(lanes, false);
                if !runs.iter().all(|&(_, length)| is_plain(length)) {
                    runs = forms.lengths.runs(lanes, true);
                }
                Plan::Runs(runs, layout.store_size(cx, element))
            }
            _ => Plan::Pieces(self.pieces(offset, layout.store_size(cx, ty))),
        })
    }

    fn pieces(&self, mut offset: u64, mut size: u64) -> Vec<(u64, u64)> {
        let mut pieces = Vec::new();
        while size > 0 {
            // What is left when no integer fits is a field of a word, and must not reach into the next.
            let field = if self.align >= 4 { size.min(4 - offset % 4) } else { 1 };
            let taken = self.forms.widest_integer(size.min(self.widest_at(offset))).map_or(field, |(_, taken)| taken);
            pieces.push((offset, taken));
            (offset, size) = (offset.wrapping_add(taken), size - taken);
        }
        pieces
    }

    fn load(&mut self, offset: u64, ty: Type) -> Result<Term<'c>> {
        let (code, cx) = (self.base.code, self.forms.cx);
        let element = cx.scalar_type(ty);
        let members: Result<Vec<Term<'c>>> = match self.plan(offset, ty)? {
            Plan::Direct => return self.load_directly(offset, ty),
            Plan::Members(offsets) => {
                let types = (0..).map_while(|index| cx.member_type(ty, index));
                offsets.into_iter().zip(types).map(|(offset, ty)| self.load(offset, ty)).collect()
            }
            Plan::Runs(runs, stride) => {
                let load =
                    |(first, length)| self.load(offset + u64::from(first) * stride, run_type(cx, element, length));
                runs.into_iter().map(load).collect()
            }
            Plan::Pieces(pieces) => {
                let pieces = pieces.into_iter().map(|(offset, size)| self.load_piece(offset, size));
                let (pieces, width) = (pieces.collect::<Result<Vec<_>>>()?, self.forms.layout.bit_size(cx, element));
                let lanes = regroup(code, &pieces, (0..cx.lanes(ty).unwrap_or(1)).map(|_| width as u32));
                let from_bits = if cx.is_pointer(element) { spv::ConvertUToPtr } else { spv::Bitcast };
                Ok(lanes.into_iter().map(|bits| bits.convert(from_bits, element)).collect())
            }
        };
        Ok(code.construct(ty, members?))
    }

    fn store(&mut self, offset: u64, stored: Term<'c>) -> Result<()> {
        let (code, cx) = (stored.code, self.forms.cx);
        match self.plan(offset, stored.ty)? {
            Plan::Direct => self.store_directly(offset, code.term(nest(self.forms, stored.value))),
            Plan::Members(offsets) => {
                (0..).zip(offsets).try_for_each(|(index, offset)| self.store(offset, stored.member(index)))
            }
            Plan::Runs(runs, stride) => runs.into_iter().try_for_each(|(first, length)| {
                self.store(offset + u64::from(first) * stride, slice(stored, first, length))
            }),
            Plan::Pieces(pieces) => {
                let bits = cx.int_type(self.forms.layout.bit_size(cx, cx.scalar_type(stored.ty)) as u32);
                let to_bits = if cx.is_pointer(stored.ty) { spv::ConvertPtrToU } else { spv::Bitcast };
                let lanes: Vec<Term<'c>> = stored.lanes().map(|lane| lane.convert(to_bits, bits)).collect();
                let contents = regroup(code, &lanes, pieces.iter().map(|&(_, size)| 8 * size as u32));
                pieces.into_iter().zip(contents).try_for_each(|((offset, _), piece)| self.store_piece(offset, piece))
            }
        }
    }

    fn attributes_with(&self, align: u64) -> Attribute {
        self.forms.cx.with(self.attributes, "align", self.forms.cx.int_attribute(align as i64))
    }

    fn load_directly(&self, offset: u64, ty: Type) -> Result<Term<'c>> {
        let pointer = offset_by(self.forms, self.base, offset as i64, ty)?;
        Ok(pointer.load_with(ty, self.attributes_with(self.align_at(offset))))
    }

    fn store_directly(&self, offset: u64, stored: Term<'c>) -> Result<()> {
        let pointer = offset_by(self.forms, self.base, offset as i64, stored.ty)?;
        pointer.store_with(stored, self.attributes_with(self.align_at(offset)));
        Ok(())
    }

    /// The aligned word that holds the byte at `offset`, and the position of that byte's lowest bit.
    fn word_around(&self, offset: u64) -> Result<(Term<'c>, Term<'c>)> {
        if self.align >= 4 {
            let word = offset_by(self.forms, self.base, offset as i64 & !3, Type::I32)?;
            return Ok((word, word.code.int(Type::I32, offset % 4 * 8)));
        }
        let address = self.base.convert(spv::ConvertPtrToU, self.forms.layout.size_type()) + offset;
        Ok(((address & !3).convert(spv::ConvertUToPtr, self.base.ty), (address.resize(32) & 3) << 3))
    }

    fn load_piece(&self, offset: u64, size: u64) -> Result<Term<'c>> {
        let width = 8 * size as u32;
        if self.forms.has_integer(width) {
            return self.load_directly(offset, self.forms.cx.int_type(width));
        }
        let (pointer, shift) = self.word_around(offset)?;
        Ok((pointer.load_with(Type::I32, self.attributes_with(4)) >> shift).resize(width))
    }

    /// Other work-items may be writing the other bytes of a word, so a field of one is changed atomically.
    fn store_piece(&self, offset: u64, piece: Term<'c>) -> Result<()> {
        if self.forms.has_integer(piece.width()) {
            return self.store_directly(offset, piece);
        }
        let (code, (pointer, shift)) = (piece.code, self.word_around(offset)?);
        let (others, placed) = (!(piece.like(-1).resize(32) << shift), piece.resize(32) << shift);
        if self.is_own {
            let access = self.attributes_with(4);
            pointer.store_with((pointer.load_with(Type::I32, access) & others) | placed, access);
            return Ok(());
        }
        let (scope, relaxed) = (code.cx.literal(scope::Device), code.cx.literal(memory_semantics::Relaxed));
        for (kind, operand) in [(spv::AtomicAnd, others), (spv::AtomicOr, placed)] {
            code.op(kind, Type::I32, &[pointer.value, scope, relaxed, operand.value]);
        }
        Ok(())
    }
}
