//! How a value of each type lies in registers and in memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirula_core::primitive::Format;
use spirula_core::{AttributeKind, Error, Result, Type, TypeKind, limits};
use spirula_spv::{decoration, storage_class};

use super::{Translator, malformed};
use crate::run::interpreter::access::Footprint;
use crate::run::interpreter::memory::Piece;
use crate::run::interpreter::word::Register;

#[derive(Default)]
pub struct Shapes {
    /// For a struct: the first word of each member, and then the number of its words.
    starts: FxHashMap<Type, Rc<[usize]>>,
    footprints: FxHashMap<Type, Rc<Footprint>>,
}

impl Translator<'_> {
    /// `ty`, or the plain type that one of SPIR-V's stands for.
    pub(super) fn plain_type(&mut self, ty: Type) -> Result<Type> {
        let cx = self.cx;
        Ok(match cx.type_kind(ty) {
            TypeKind::Dialect("spirv.Int", &[width, _]) => cx.int_type(cx.as_int(width).ok_or_else(malformed)? as u32),
            TypeKind::Dialect("spirv.Array", &[element, length, ..]) => {
                let length = match cx.attribute_kind(length) {
                    AttributeKind::Constant(value) => self.constant_bits(value)?,
                    _ => cx.as_int(length).ok_or_else(malformed)? as u64,
                };
                cx.array_type(self.plain_type(cx.as_type(element).ok_or_else(malformed)?)?, length)
            }
            TypeKind::Vector(lane, count) if matches!(cx.type_kind(lane), TypeKind::Dialect(..)) => {
                cx.vector_type(self.plain_type(lane)?, count)
            }
            _ => ty,
        })
    }

    fn format_of(&self, scalar: Type) -> Format {
        match self.cx.type_kind(scalar) {
            TypeKind::TypedPointer(storage_class::PhysicalStorageBuffer, _) => Format::integer(64),
            _ => Format::of(self.cx, scalar).unwrap_or(Format::integer(self.layout.pointer_width())),
        }
    }

    /// The register of a `ty` that starts at the word `start`.
    pub(super) fn shape_at(&mut self, ty: Type, start: usize) -> Result<Register> {
        let (cx, ty) = (self.cx, self.plain_type(ty)?);
        let (format, lanes) = (self.format_of(cx.scalar_type(ty)), cx.lanes(ty).unwrap_or(1) as usize);
        let words = match cx.type_kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Array(element, length) => self.shape_at(element, 0)?.words.saturating_mul(length as usize),
            TypeKind::Struct { fields, .. } => self.member_starts(ty, fields)?[fields.len()],
            _ => format.width.div_ceil(64) as usize * lanes,
        };
        if words as u64 > limits::AGGREGATE_EXPANSION {
            return Err(Error::limit(format!("a value has more than {} members", limits::AGGREGATE_EXPANSION)));
        }
        Ok(Register { ty, start, words, lanes, format })
    }

    fn member_starts(&mut self, ty: Type, fields: &[Type]) -> Result<Rc<[usize]>> {
        if !self.shapes.starts.contains_key(&ty) {
            let mut starts = vec![0];
            for (index, &field) in fields.iter().enumerate() {
                starts.push(starts[index] + self.shape_at(field, 0)?.words);
            }
            self.shapes.starts.insert(ty, starts.into());
        }
        Ok(Rc::clone(&self.shapes.starts[&ty]))
    }

    /// Member `index` of a vector, array or struct.
    pub(super) fn member(&mut self, whole: Register, index: u64) -> Result<Register> {
        let cx = self.cx;
        let ty = cx.member_type(whole.ty, index).filter(|_| Some(index) < cx.member_count(whole.ty));
        let member = self.shape_at(ty.ok_or_else(malformed)?, 0)?;
        let offset = match cx.type_kind(whole.ty) {
            TypeKind::Struct { fields, .. } => self.member_starts(whole.ty, fields)?[index as usize],
            _ => member.words * index as usize,
        };
        Ok(Register { start: whole.start + offset, ..member })
    }

    /// The distance between elements of an array of `ty`.
    pub(super) fn size_of(&mut self, ty: Type) -> Result<u64> {
        Ok(self.layout.size(self.cx, self.plain_type(ty)?))
    }

    /// The offset of a member in memory. A decoration overrides the data layout.
    pub(super) fn offset_of(&self, ty: Type, index: u64) -> u64 {
        let cx = self.cx;
        let decorations = match cx.type_kind(ty) {
            TypeKind::Struct { attributes, .. } => cx.get_items(attributes, "spv.member_decorations"),
            _ => &[],
        };
        let stated = decorations.iter().find_map(|&entry| match cx.items(entry) {
            &[member, name, offset]
                if cx.as_int(member) == Some(index as i64) && cx.as_int(name) == Some(decoration::Offset.into()) =>
            {
                cx.as_int(offset)
            }
            _ => None,
        });
        stated.map_or_else(|| self.layout.member_offset(cx, ty, index), |offset| offset as u64)
    }

    /// That of the value in `register`.
    pub(super) fn footprint(&mut self, register: Register) -> Result<Rc<Footprint>> {
        if !self.shapes.footprints.contains_key(&register.ty) {
            let mut footprint = Footprint { pieces: Vec::new(), size: 0 };
            self.add_pieces(register, 0, &mut footprint)?;
            self.shapes.footprints.insert(register.ty, Rc::new(footprint));
        }
        Ok(Rc::clone(&self.shapes.footprints[&register.ty]))
    }

    fn add_pieces(&mut self, register: Register, offset: u64, footprint: &mut Footprint) -> Result<()> {
        let cx = self.cx;
        if let Some(count) = cx.member_count(register.ty).filter(|_| cx.lanes(register.ty).is_none()) {
            for index in 0..if register.words == 0 { 0 } else { count } {
                let member = self.member(register, index)?;
                self.add_pieces(member, offset + self.offset_of(register.ty, index), footprint)?;
            }
            return Ok(());
        }
        for (position, width) in bit_fields(register) {
            let piece = Piece { offset: (offset + position / 8) as usize, shift: position as u32 % 8, width };
            footprint.size = footprint.size.max(piece.range(0).end as u64);
            footprint.pieces.push((piece, register.format.float));
        }
        Ok(())
    }
}

/// The position and width of each word among the bits of a scalar or vector. Lanes are packed bit by bit.
pub fn bit_fields(register: Register) -> impl Iterator<Item = (u64, u32)> {
    let width = register.format.width;
    let of_lane = move |lane: u64| {
        (0..width).step_by(64).map(move |low| (lane * u64::from(width) + u64::from(low), (width - low).min(64)))
    };
    (0..register.lanes as u64).flat_map(of_lane)
}
