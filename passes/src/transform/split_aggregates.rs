//! `split-aggregates` takes apart the copies, fills, and loads and stores of structs and arrays that touch an allocation
//! which could otherwise be promoted. Afterwards `promote` finds only numbers, vectors and pointers there.
//!
//! ```text
//! memcpy %variable, %p, 8    =>    store %variable, load %p; store %variable + 4, load (%p + 4)
//! ```

use spirula_core::{BigUint, Body, Builder, Context, Inspection, Interface, Op, Type, TypeKind, Value, Vocabulary};

use super::for_each_optimizable_body;
use crate::analysis::Origins;
use crate::manager::Pass;
use crate::manager::driver::{Rewrite, rewrite_ops};

/// The pass `split-aggregates`. One access is taken apart into `members` pieces at most.
pub fn split_aggregates() -> Pass {
    Pass::with_options("split-aggregates", &[("members", "32")], |module, session, options| {
        let (vocabulary, most) = (session.vocabulary(module)?, options.get::<u16>("members")?.into());
        for_each_optimizable_body(module, session, |scope, body| {
            let (cx, vocabulary) = (scope.cx, &*vocabulary);
            if !body.root_ops().any(|op| matches!(cx.interface(body, op), Some(Interface::Allocate(_)))) {
                return Ok(());
            }
            let splitter = Splitter { cx, vocabulary, origins: Origins::new(cx, vocabulary, body), most };
            rewrite_ops(cx, body, |builder, op| Ok(splitter.split(builder, op).unwrap_or(Rewrite::Keep)))
        })
    })
}

/// A part of an aggregate that is not one itself.
#[derive(Clone, Copy)]
struct Piece {
    offset: u64,
    ty: Type,
}

struct Splitter<'a> {
    cx: &'a Context,
    vocabulary: &'a dyn Vocabulary,
    origins: Origins<'a>,
    most: usize,
}

impl Splitter<'_> {
    fn split(&self, builder: &mut Builder<'_>, op: Op) -> Option<Rewrite> {
        let (cx, vocabulary, body) = (self.cx, self.vocabulary, &*builder.body);
        let alignment = |index, ty| vocabulary.stated_alignment(cx, body.attributes(op), index, ty);
        match (cx.interface(body, op)?, body.operands(op)) {
            (Interface::Load, &[pointer]) => {
                let ty = self.splittable(pointer, body.result_type(op))?;
                let align = alignment(0, ty);
                Some(Rewrite::Replace(self.load(builder, Piece { offset: 0, ty }, pointer, align)))
            }
            (Interface::Store, &[pointer, value]) => {
                let align = alignment(0, self.splittable(pointer, body.type_of(cx, value))?);
                self.store(builder, value, 0, pointer, align);
                Some(Rewrite::Erase)
            }
            (Interface::Copy, &[target, source, size, ..]) => {
                let size = cx.bits(size)?;
                let pieces = self.bytes_of(body, target, size).or_else(|| self.bytes_of(body, source, size))?;
                let (target_align, source_align) = (alignment(0, Type::I8), alignment(1, Type::I8));
                // All are loaded before any is stored, because the two may overlap.
                let load = |piece: &Piece| vocabulary.load_at(builder, piece.ty, source, piece.offset, source_align);
                let values: Vec<Value> = pieces.iter().map(load).collect();
                for (piece, value) in pieces.iter().zip(values) {
                    vocabulary.store_at(builder, value, target, piece.offset, target_align);
                }
                Some(Rewrite::Erase)
            }
            (Interface::Fill, &[target, byte, size, ..]) => {
                let (byte, align) = (cx.bits(byte)? as u8, alignment(0, Type::I8));
                let pieces = self.bytes_of(body, target, cx.bits(size)?)?;
                let values: Vec<Value> =
                    pieces.iter().map(|piece| self.filled(piece.ty, byte)).collect::<Option<_>>()?;
                for (piece, value) in pieces.iter().zip(values) {
                    vocabulary.store_at(builder, value, target, piece.offset, align);
                }
                Some(Rewrite::Erase)
            }
            _ => None,
        }
    }

    fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.cx.type_kind(ty), TypeKind::Struct { .. } | TypeKind::Array(..))
    }

    fn splittable(&self, pointer: Value, ty: Type) -> Option<Type> {
        (self.is_aggregate(ty) && self.origins.is_fixed(pointer) && self.count_pieces(ty, self.most).is_some())
            .then_some(ty)
    }

    /// How many of `budget` are left after the pieces of `ty`. An empty aggregate counts as one.
    fn count_pieces(&self, ty: Type, budget: usize) -> Option<usize> {
        match self.members(Piece { offset: 0, ty }).len() {
            0 => budget.checked_sub(1),
            _ => self
                .members(Piece { offset: 0, ty })
                .try_fold(budget, |left, member| self.count_pieces(member.ty, left)),
        }
    }

    /// None unless `whole` is an aggregate.
    fn members(&self, whole: Piece) -> impl ExactSizeIterator<Item = Piece> {
        let count = self.cx.member_count(whole.ty).filter(|_| self.is_aggregate(whole.ty)).unwrap_or(0);
        (0..count.min(u32::MAX.into()) as u32).map(move |index| Piece {
            offset: whole.offset.saturating_add(self.vocabulary.offset_of(self.cx, whole.ty, index.into())),
            ty: self.cx.member_type(whole.ty, index.into()).unwrap_or(whole.ty),
        })
    }

    fn load(&self, builder: &mut Builder<'_>, piece: Piece, pointer: Value, align: u64) -> Value {
        if !self.is_aggregate(piece.ty) {
            return self.vocabulary.load_at(builder, piece.ty, pointer, piece.offset, align);
        }
        (0..).zip(self.members(piece)).fold(self.cx.undef(piece.ty), |whole, (index, member)| {
            let member = self.load(builder, member, pointer, align);
            self.vocabulary.insert(builder, whole, index, member)
        })
    }

    fn store(&self, builder: &mut Builder<'_>, value: Value, offset: u64, pointer: Value, align: u64) {
        let ty = builder.type_of(value);
        if !self.is_aggregate(ty) {
            return self.vocabulary.store_at(builder, value, pointer, offset, align);
        }
        for (index, member) in (0..).zip(self.members(Piece { offset, ty })) {
            let part = self.vocabulary.extract(builder, value, index);
            self.store(builder, part, member.offset, pointer, align);
        }
    }

    /// Pieces that cover `size` bytes from `pointer`, with offsets from there: the members of its allocation where they
    /// fit, and integers elsewhere, since a copy moves padding too.
    fn bytes_of(&self, body: &Body, pointer: Value, size: u64) -> Option<Vec<Piece>> {
        let origin = Some(self.origins.of(pointer)).filter(|_| self.origins.is_fixed(pointer))?;
        let (allocation, start) = (body.defining_op(origin.base)?, u64::try_from(origin.offset?).ok()?);
        let Interface::Allocate(allocated) = self.cx.interface(body, allocation)? else { return None };
        let ty = allocated(&Inspection::new(self.cx, body, allocation))?;
        let (end, mut at, mut pieces) = (start.checked_add(size)?, start, Vec::new());
        while at < end {
            if pieces.len() == self.most {
                return None;
            }
            let fits = |ty: Type| self.vocabulary.access_size(self.cx, ty) <= end - at;
            let member = self.member_at(ty, at);
            if member.is_some_and(|ty| matches!(self.cx.type_kind(ty), TypeKind::Dialect(..))) {
                return None;
            }
            let ty = member.filter(|&ty| fits(ty) && self.uses_all_bits(ty)).unwrap_or_else(|| {
                let is_free = |bytes: u64| (1..bytes).all(|byte| self.member_at(ty, at + byte).is_none());
                let bytes = [4, 2].into_iter().find(|&bytes| at % bytes == 0 && bytes <= end - at && is_free(bytes));
                self.cx.int_type(8 * bytes.unwrap_or(1) as u32)
            });
            pieces.push(Piece { offset: at - start, ty });
            at += self.vocabulary.access_size(self.cx, ty);
        }
        Some(pieces)
    }

    /// The type of the piece of `ty` that starts at `offset`.
    fn member_at(&self, mut ty: Type, mut offset: u64) -> Option<Type> {
        let (cx, vocabulary) = (self.cx, self.vocabulary);
        while self.is_aggregate(ty) {
            let index = match cx.type_kind(ty) {
                TypeKind::Array(_, length) => {
                    offset.checked_div(vocabulary.offset_of(cx, ty, 1)).filter(|&at| at < length)?
                }
                _ => (0..cx.member_count(ty)?).rfind(|&field| vocabulary.offset_of(cx, ty, field) <= offset)?,
            };
            offset -= vocabulary.offset_of(cx, ty, index);
            ty = cx.member_type(ty, index)?;
        }
        (offset == 0).then_some(ty)
    }

    fn uses_all_bits(&self, ty: Type) -> bool {
        self.cx.is_pointer(ty) || self.cx.scalar_width(ty).is_some_and(|width| width % 8 == 0)
    }

    /// The `ty` that has `byte` everywhere.
    fn filled(&self, ty: Type, byte: u8) -> Option<Value> {
        if byte == 0 {
            return Some(self.cx.zero(ty));
        }
        let bytes = vec![byte; self.cx.scalar_width(ty)? as usize / 8];
        Some(self.cx.big_int(ty, &BigUint::from_bytes_le(&bytes)))
    }
}
