//! Loads and stores of any type, in a buffer or a region: whole where that has the type, and else from words.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Context, Error, Result, Type, TypeKind, Value, limits};
use spirula_llvm::DataLayout;
use spirula_spv::{self as spv, Target, capability, memory_access, pseudo, scope, storage_class};

use super::coherence::coherent_block;
use super::contents::ROW_LENGTH;
use super::regions::Region;
use super::{alignment_of, divided, multiplied, plus, without_pointers};
use crate::expression::Term;
use crate::vulkan::typed_pointer;

fn check_size(cx: &Context, layout: &DataLayout, ty: Type) -> Result<()> {
    if layout.store_size(cx, ty) <= limits::AGGREGATE_EXPANSION {
        return Ok(());
    }
    Err(Error::limit(format!("one access has more than {} bytes", limits::AGGREGATE_EXPANSION))
        .with_help("use `memcpy`"))
}

/// The members of an array or struct that have any bytes, each with its index and offset; `None` for other types.
fn members<'a>(
    cx: &'a Context,
    layout: &'a DataLayout,
    ty: Type,
) -> Option<impl Iterator<Item = (u32, Type, u64)> + 'a> {
    let count = cx.member_count(ty).filter(|_| cx.lanes(ty).is_none())?;
    let count = if layout.store_size(cx, ty) == 0 { 0 } else { count };
    Some(
        (0..count).filter_map(move |index| {
            Some((index as u32, cx.member_type(ty, index)?, layout.member_offset(cx, ty, index)))
        }),
    )
}

/// Visits the scalars and vectors in `ty`, with their offsets.
pub(super) fn for_each_leaf(
    cx: &Context,
    layout: &DataLayout,
    ty: Type,
    visit: &mut dyn FnMut(Type, u64),
) -> Result<()> {
    check_size(cx, layout, ty)?;
    let mut pending: SmallVec<[_; 8]> = smallvec![(ty, 0)];
    while let Some((ty, start)) = pending.pop() {
        match members(cx, layout, ty) {
            Some(members) => pending.extend(members.map(|(_, member, offset)| (member, start + offset))),
            None => visit(without_pointers(cx, layout, ty), start),
        }
    }
    Ok(())
}

/// Where one access goes.
#[derive(Clone, Copy)]
pub(super) struct Access<'a, 'c> {
    pub(super) layout: &'a DataLayout,
    pub(super) target: &'a Target,
    /// `None` for a buffer.
    pub(super) region: Option<&'a Region>,
    /// A device address, or a number of units from the region's start.
    pub(super) pointer: Term<'c>,
    pub(super) unit: u64,
    pub(super) align: u64,
    pub(super) is_volatile: bool,
    /// Whether, in a buffer, other invocations must be able to see it during the dispatch.
    pub(super) is_coherent: bool,
}

impl<'c> Access<'_, 'c> {
    fn size(&self, ty: Type) -> u64 {
        self.layout.store_size(self.pointer.code.cx, ty)
    }

    pub(super) fn storage(&self) -> u32 {
        self.region.map_or(storage_class::PhysicalStorageBuffer, |region| region.storage)
    }

    /// Whether other invocations may use this memory too.
    pub(super) fn is_shared(&self) -> bool {
        !matches!(self.storage(), storage_class::Function | storage_class::Private)
    }

    /// Whether one instruction can access the scalar or vector `ty` at `offset`.
    fn holds(&self, ty: Type, offset: u64) -> bool {
        let cx = self.pointer.code.cx;
        let is_storable = || match cx.scalar_width(ty) {
            Some(8) => self.target.allows_capability(capability::StorageBuffer8BitAccess),
            Some(16) => self.target.allows_capability(capability::StorageBuffer16BitAccess),
            _ => true,
        };
        let is_aligned = || alignment_of(self.align | offset) >= self.size(cx.scalar_type(ty));
        match self.region {
            Some(region) => region.cell == ty && is_aligned(),
            None => self.target.has_type(cx, ty) && is_storable() && is_aligned(),
        }
    }

    /// The pointer to the `ty` that holds the byte at `offset`. In a region, `ty` is the element type.
    pub(super) fn typed(&self, ty: Type, offset: u64) -> Term<'c> {
        let (code, cx) = (self.pointer.code, self.pointer.code.cx);
        let pointer_type = typed_pointer(cx, self.storage(), ty);
        let Some(region) = self.region else { return self.in_buffer(ty, ty, offset) };
        if region.depth == 0 {
            return code.term(region.variable);
        }
        let index = divided(plus(self.pointer, offset / self.unit), self.layout.size(cx, ty) / self.unit);
        match region.depth {
            1 => code.op(spv::AccessChain, pointer_type, &[region.variable, index.value]),
            _ => {
                let (row, column) = (index >> u64::from(ROW_LENGTH.ilog2()), index & (ROW_LENGTH - 1));
                code.op(spv::AccessChain, pointer_type, &[region.variable, row.value, column.value])
            }
        }
    }

    /// The pointer to a `pointee` that lies where the `ty` does that holds the byte at `offset`.
    fn in_buffer(&self, pointee: Type, ty: Type, offset: u64) -> Term<'c> {
        let (code, cx) = (self.pointer.code, self.pointer.code.cx);
        let (pointer_type, size) = (typed_pointer(cx, self.storage(), pointee), self.size(cx.scalar_type(ty)));
        let address = match self.align >= size {
            true => plus(self.pointer, offset / size * size),
            false => plus(self.pointer, offset) & !(size - 1),
        };
        match self.target.has_int(64) {
            true => code.op(spv::ConvertUToPtr, pointer_type, &[address.value]),
            false => address.cast(cx.vector_type(Type::I32, 2)).cast(pointer_type),
        }
    }

    /// As [`Access::typed`], for a load or store. An atomic operation is coherent by itself.
    fn typed_plainly(&self, ty: Type, offset: u64) -> Term<'c> {
        if self.region.is_some() || !self.is_coherent {
            return self.typed(ty, offset);
        }
        let (code, cx) = (self.pointer.code, self.pointer.code.cx);
        let block = self.in_buffer(coherent_block(cx, ty), ty, offset);
        code.op(spv::AccessChain, typed_pointer(cx, self.storage(), ty), &[block.value, Value::literal(0)])
    }

    /// `operands` followed by the memory operands of an access to the `ty` at `offset`.
    fn with_memory_operands(&self, operands: &[Value], ty: Type, offset: u64) -> SmallVec<[Value; 4]> {
        let (cx, mut all) = (self.pointer.code.cx, SmallVec::from(operands));
        let volatile = if self.is_volatile { memory_access::Volatile } else { 0 };
        if self.region.is_none() {
            let align = alignment_of(self.align | offset).min(1 << 30).max(self.size(cx.scalar_type(ty)));
            all.extend([cx.literal(volatile | memory_access::Aligned), cx.literal(align as u32)]);
        } else if self.is_volatile {
            all.push(cx.literal(volatile));
        }
        all
    }

    fn read(&self, ty: Type, offset: u64) -> Term<'c> {
        let pointer = self.typed_plainly(ty, offset);
        pointer.code.op(spv::Load, ty, &self.with_memory_operands(&[pointer.value], ty, offset))
    }

    fn write(&self, value: Term<'c>, offset: u64) {
        let pointer = self.typed_plainly(value.ty, offset);
        let operands = self.with_memory_operands(&[pointer.value, value.value], value.ty, offset);
        pointer.code.effect(spv::Store, &operands);
    }

    /// The type of the words that a scalar `ty` at `offset` is in, and the bytes of it that each one has.
    fn pieces(&self, ty: Type, offset: u64) -> (Type, u64) {
        let word = self.region.map_or(Type::I32, |region| region.cell);
        (word, self.size(ty).min(self.size(word)).min(alignment_of(self.align | offset)))
    }

    /// How many bits below the byte at `offset` its `word` has.
    fn shift(&self, word: Type, offset: u64) -> Term<'c> {
        let (code, last) = (self.pointer.code, self.size(word) - 1);
        let byte = if self.align > last {
            code.int(word, offset)
        } else {
            plus(multiplied(self.pointer.convert(spv::UConvert, word), self.unit), offset)
        };
        (byte & last) << 3
    }

    /// Loads a `ty`, with integers in place of its pointers.
    pub(super) fn load(&self, ty: Type, offset: u64) -> Result<Term<'c>> {
        let (code, cx) = (self.pointer.code, self.pointer.code.cx);
        check_size(cx, self.layout, ty)?;
        let (members, ty) = (members(cx, self.layout, ty), without_pointers(cx, self.layout, ty));
        if let Some(members) = members {
            let values = members.map(|(_, member, start)| Ok(self.load(member, offset + start)?.value));
            let values = values.collect::<Result<Vec<_>>>()?;
            return Ok(if values.is_empty() {
                code.term(cx.undef(ty))
            } else {
                code.op(spv::CompositeConstruct, ty, &values)
            });
        }
        refuse_handles(cx, ty)?;
        if self.holds(ty, offset) {
            return Ok(self.read(ty, offset));
        }
        if let TypeKind::Vector(lane, count) = cx.type_kind(ty) {
            let lanes = (0..count.into()).map(|index: u64| self.load(lane, offset + index * self.size(lane)));
            return Ok(code.vector(lanes.collect::<Result<Vec<_>>>()?));
        }
        let (word, size) = self.pieces(ty, offset);
        let pieces = (offset..offset + self.size(ty)).step_by(size as usize).map(|at| {
            let whole = self.read(word, at);
            if size == self.size(word) {
                whole.value
            } else {
                (whole >> self.shift(word, at)).resize(8 * size as u32).value
            }
        });
        let joined = match &pieces.collect::<SmallVec<[_; 4]>>()[..] {
            &[only] => code.term(only),
            pieces => code.op(pseudo::JoinBits, cx.int_type(8 * self.size(ty) as u32), pieces),
        };
        Ok(joined.cast(ty))
    }

    /// Stores `value`, which had the type `ty` before its pointers became integers.
    pub(super) fn store(&self, value: Term<'c>, ty: Type, offset: u64) -> Result<()> {
        let (code, cx) = (value.code, value.code.cx);
        check_size(cx, self.layout, ty)?;
        if let Some(mut members) = members(cx, self.layout, ty) {
            return members
                .try_for_each(|(index, member, start)| self.store(value.member(index), member, offset + start));
        }
        let ty = value.ty;
        refuse_handles(cx, ty)?;
        if self.holds(ty, offset) {
            self.write(value, offset);
        } else if cx.lanes(ty).is_some() {
            for (index, lane) in (0..).zip(value.lanes()) {
                self.store(lane, lane.ty, offset + index * self.size(lane.ty))?;
            }
        } else {
            let ((word, size), bits) = (self.pieces(ty, offset), value.bits());
            for start in (0..self.size(ty)).step_by(size as usize) {
                let operands = [bits.value, cx.literal(8 * start as u32)];
                let piece = if size == self.size(ty) {
                    bits
                } else {
                    code.op(pseudo::ExtractBits, cx.int_type(8 * size as u32), &operands)
                };
                self.store_piece(piece, word, offset + start);
            }
        }
        Ok(())
    }

    fn store_piece(&self, piece: Term<'c>, word: Type, offset: u64) {
        let code = piece.code;
        if piece.ty == word {
            return self.write(piece, offset);
        }
        let shift = self.shift(word, offset);
        let (kept, bits) =
            (!(code.int(word, (1 << piece.width()) - 1) << shift), piece.convert(spv::UConvert, word) << shift);
        if !self.is_shared() {
            return self.write((self.read(word, offset) & kept) | bits, offset);
        }
        // Another invocation may be writing the word's other bytes.
        let pointer = self.typed(word, offset);
        let scope = code.cx.literal(if self.region.is_some() { scope::Workgroup } else { scope::Device });
        for (kind, operand) in [(spv::AtomicAnd, kept), (spv::AtomicOr, bits)] {
            code.op(kind, word, &[pointer.value, scope, Value::literal(0), operand.value]);
        }
    }
}

fn refuse_handles(cx: &Context, ty: Type) -> Result<()> {
    match cx.scalar_width(ty) {
        Some(_) => Ok(()),
        None => Err(Error::unsupported(format!("Vulkan cannot keep a `{}` in memory", cx.display_type(ty)))),
    }
}
