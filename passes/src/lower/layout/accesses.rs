//! Loads and stores of what the target cannot move at once. They go in pieces that cover exactly the value's bytes.

use spirula_core::{Attribute, Body, Builder, Error, Op, Result, Type, TypeKind, Value, limits};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, memory_semantics, scope};

use super::addresses::offset_by;
use super::bits::{bitcast, regroup};
use super::constants::nest;
use super::forms::Forms;
use super::lanes::{construct, lanes_of, member, run_type, slice};
use crate::manager::driver::Rewrite;

#[inline]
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

pub(super) fn convert(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    let (base, stored) = (builder.body.operands(op)[0], builder.body.operands(op).get(1).copied());
    let ty = stored.map_or(builder.body.result_type(op), |value| builder.type_of(value));
    let attributes = builder.body.attributes(op);
    let (align, remaining) = (forms.align_of(attributes, ty), limits::AGGREGATE_EXPANSION);
    let mut access = Access { forms, builder, base, align, attributes, remaining };
    match stored {
        Some(value) => access.store(0, value).map(|()| Rewrite::Erase),
        None => access.load(0, ty).map(Rewrite::Replace),
    }
}

/// One load or store of the input. Offsets are in bytes from its address.
struct Access<'a, 'b> {
    forms: &'a Forms<'a>,
    builder: &'a mut Builder<'b>,
    base: Value,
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

impl Access<'_, '_> {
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

    fn load(&mut self, offset: u64, ty: Type) -> Result<Value> {
        let cx = self.forms.cx;
        let element = cx.scalar_type(ty);
        let members: Result<Vec<Value>> = match self.plan(offset, ty)? {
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
                let lanes = regroup(self.builder, &pieces, (0..cx.lanes(ty).unwrap_or(1)).map(|_| width as u32));
                let convert = |bits| match cx.is_pointer(element) {
                    true => self.builder.op(spv::ConvertUToPtr, element, &[bits]),
                    false => bitcast(self.builder, bits, element),
                };
                Ok(lanes.into_iter().map(convert).collect())
            }
        };
        Ok(construct(self.builder, ty, &members?))
    }

    fn store(&mut self, offset: u64, value: Value) -> Result<()> {
        let (cx, ty) = (self.forms.cx, self.builder.type_of(value));
        match self.plan(offset, ty)? {
            Plan::Direct => self.store_directly(offset, nest(self.forms, value)),
            Plan::Members(offsets) => (0..).zip(offsets).try_for_each(|(index, offset)| {
                let member = member(self.builder, value, index);
                self.store(offset, member)
            }),
            Plan::Runs(runs, stride) => runs.into_iter().try_for_each(|(first, length)| {
                let run = slice(self.builder, value, first, length);
                self.store(offset + u64::from(first) * stride, run)
            }),
            Plan::Pieces(pieces) => {
                let bits = cx.int_type(self.forms.layout.bit_size(cx, cx.scalar_type(ty)) as u32);
                let lanes = lanes_of(self.builder, value).into_iter();
                let convert = |lane| match cx.is_pointer(ty) {
                    true => self.builder.op(spv::ConvertPtrToU, bits, &[lane]),
                    false => bitcast(self.builder, lane, bits),
                };
                let lanes: Vec<Value> = lanes.map(convert).collect();
                let values = regroup(self.builder, &lanes, pieces.iter().map(|&(_, size)| 8 * size as u32));
                pieces
                    .into_iter()
                    .zip(values)
                    .try_for_each(|((offset, size), value)| self.store_piece(offset, size, value))
            }
        }
    }

    fn attributes_with(&self, align: u64) -> Attribute {
        self.forms.cx.with(self.attributes, "align", self.forms.cx.int_attribute(align as i64))
    }

    fn load_from(&mut self, pointer: Value, align: u64, ty: Type) -> Value {
        let op = self.builder.create(llvm::Load, &[ty], &[pointer], self.attributes_with(align));
        self.builder.body.first_result(op)
    }

    fn load_directly(&mut self, offset: u64, ty: Type) -> Result<Value> {
        let pointer = offset_by(self.forms, self.builder, self.base, offset as i64, ty)?;
        Ok(self.load_from(pointer, self.align_at(offset), ty))
    }

    fn store_directly(&mut self, offset: u64, value: Value) -> Result<()> {
        let ty = self.builder.type_of(value);
        let pointer = offset_by(self.forms, self.builder, self.base, offset as i64, ty)?;
        self.builder.create(llvm::Store, &[], &[pointer, value], self.attributes_with(self.align_at(offset)));
        Ok(())
    }

    /// The aligned word that holds the byte at `offset`, and the position of that byte's lowest bit.
    fn word_around(&mut self, offset: u64) -> Result<(Value, Value)> {
        let (cx, size_type, builder) = (self.forms.cx, self.forms.layout.size_type(), &mut *self.builder);
        if self.align >= 4 {
            let word = offset_by(self.forms, builder, self.base, offset as i64 & !3, Type::I32)?;
            return Ok((word, cx.literal(offset as u32 % 4 * 8)));
        }
        let base = builder.op(spv::ConvertPtrToU, size_type, &[self.base]);
        let address = builder.binary(spv::IAdd, base, cx.int(size_type, offset));
        let aligned = builder.binary(spv::BitwiseAnd, address, cx.int(size_type, !3));
        let low = if size_type == Type::I32 { address } else { builder.op(spv::UConvert, Type::I32, &[address]) };
        let byte = builder.binary(spv::BitwiseAnd, low, cx.literal(3));
        let word = builder.op(spv::ConvertUToPtr, builder.type_of(self.base), &[aligned]);
        Ok((word, builder.binary(spv::ShiftLeftLogical, byte, cx.literal(3))))
    }

    fn load_piece(&mut self, offset: u64, size: u64) -> Result<Value> {
        let ty = self.forms.cx.int_type(8 * size as u32);
        if self.forms.has_integer(8 * size as u32) {
            return self.load_directly(offset, ty);
        }
        let (pointer, shift) = self.word_around(offset)?;
        let word = self.load_from(pointer, 4, Type::I32);
        let lowered = self.builder.binary(spv::ShiftRightLogical, word, shift);
        Ok(self.builder.op(spv::UConvert, ty, &[lowered]))
    }

    /// Other work-items may be writing the other bytes of a word, so a field of one is changed atomically.
    fn store_piece(&mut self, offset: u64, size: u64, value: Value) -> Result<()> {
        if self.forms.has_integer(8 * size as u32) {
            return self.store_directly(offset, value);
        }
        let (cx, (pointer, shift)) = (self.forms.cx, self.word_around(offset)?);
        let field = self.builder.binary(spv::ShiftLeftLogical, cx.int(Type::I32, (1 << (8 * size)) - 1), shift);
        let others = self.builder.unary(spv::Not, field);
        let widened = self.builder.op(spv::UConvert, Type::I32, &[value]);
        let placed = self.builder.binary(spv::ShiftLeftLogical, widened, shift);
        if self.builder.type_of(pointer) == cx.pointer_type(space::PRIVATE) {
            let old = self.load_from(pointer, 4, Type::I32);
            let cleared = self.builder.binary(spv::BitwiseAnd, old, others);
            let new = self.builder.binary(spv::BitwiseOr, cleared, placed);
            self.builder.create(llvm::Store, &[], &[pointer, new], self.attributes_with(4));
            return Ok(());
        }
        let (scope, relaxed) = (cx.literal(scope::Device), cx.literal(memory_semantics::Relaxed));
        for (kind, operand) in [(spv::AtomicAnd, others), (spv::AtomicOr, placed)] {
            self.builder.op(kind, Type::I32, &[pointer, scope, relaxed, operand]);
        }
        Ok(())
    }
}
