//! Constants, which MLIR keeps as attributes.

use num_bigint::{BigInt, BigUint};
use spirula_core::{Error, Result, Type, TypeKind, Value, limits};

use super::Importer;
use super::handles::{self, Elements, TypeClass};
use crate::import::common;

impl<'s> Importer<'_, 's> {
    /// The constant of type `ty` that `attribute` holds. It recurses on `ty`, whose depth is bounded.
    pub(super) fn constant(&mut self, attribute: handles::Attribute<'s>, ty: Type) -> Result<Value> {
        let cx = self.cx;
        let (is_integer, is_float) =
            (matches!(cx.type_kind(ty), TypeKind::Int(_)), matches!(cx.type_kind(ty), TypeKind::Float(_)));
        let constant = if let Some(number) = attribute.integer() {
            is_integer.then(|| cx.signed_int(ty, number))
        } else if let Some(number) = attribute.float().filter(|number| !number.is_nan()) {
            let carried = || attribute.number_type().and_then(super::small_floats::carried)?.bits_of(number);
            if is_integer { carried().map(|bits| cx.int(ty, bits)) } else { is_float.then(|| cx.float(ty, number)) }
        } else if let Some(own_type) = attribute.number_type() {
            // Only the text has all bits of a wide integer or of a NaN.
            let text = attribute.printed();
            let digits = text.split(' ').next().unwrap_or_default();
            let number = digits
                .strip_prefix("0x")
                .map_or_else(|| digits.parse().ok(), |hex| BigInt::parse_bytes(hex.as_bytes(), 16));
            let fits = self.ty(own_type)? == ty;
            number.filter(|_| fits).map(|number| common::big_constant(cx, ty, &number))
        } else if let Some(elements) = attribute.elements() {
            self.dense(&elements, ty)?
        } else if let Some(bytes) = attribute.bytes() {
            let characters = || bytes.iter().map(|&byte| cx.int(Type::I8, byte.into())).collect::<Vec<_>>();
            (ty == cx.array_type(Type::I8, bytes.len() as u64)).then(|| cx.composite(ty, &characters()))
        } else if let Some(items) = attribute.items().filter(|items| cx.member_count(ty) == Some(items.len() as u64)) {
            let members =
                (0..).zip(items).map(|(at, item)| self.constant(item, cx.member_type(ty, at).unwrap_or(Type::VOID)));
            Some(cx.composite(ty, &members.collect::<Result<Vec<_>>>()?))
        } else {
            match attribute.printed().as_str() {
                "#llvm.zero" => Some(cx.zero(ty)),
                "#llvm.undef" => Some(cx.undef(ty)),
                "#llvm.poison" => Some(cx.poison(ty)),
                _ => None,
            }
        };
        constant.ok_or_else(|| {
            Error::unsupported(format!("the attribute is not a constant of type `{}`", cx.display_type(ty)))
                .with_help("use a number, a string, a list or `dense<…>`, with as many elements as the type")
        })
    }

    /// `None` if `elements` do not fill `ty`, which is arrays and vectors around one scalar type.
    fn dense(&mut self, elements: &Elements<'s>, ty: Type) -> Result<Option<Value>> {
        let (cx, mut levels, mut scalar) = (self.cx, Vec::new(), ty);
        while let TypeKind::Array(element, _) | TypeKind::Vector(element, _) = cx.type_kind(scalar) {
            levels.push((scalar, cx.member_count(scalar).unwrap_or(0)));
            scalar = element;
        }
        let count = levels.iter().try_fold(1u64, |count, level| count.checked_mul(level.1));
        let is_index = matches!(elements.element.class(), TypeClass::Index)
            && cx.int_width(scalar).is_some_and(|width| width <= 64);
        if count != Some(elements.count) || !(is_index || self.ty(elements.element)? == scalar) {
            return Ok(None);
        }
        let number = |bytes: &[u8]| match bytes.len() {
            ..=8 => cx.int(scalar, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))),
            _ => cx.big_int(scalar, &BigUint::from_bytes_le(bytes)),
        };
        let Some(first) = elements.get(0).map(number).filter(|&first| !(elements.is_splat && cx.is_zero(first))) else {
            return Ok(Some(cx.zero(ty)));
        };
        if elements.is_splat {
            let repeat = |member, &(level, length): &(Type, u64)| {
                check_expansion(length).map(|()| cx.composite(level, &vec![member; length as usize]))
            };
            return levels.iter().rev().try_fold(first, repeat).map(Some);
        }
        let mut values: Vec<Value> = (0..elements.count).filter_map(|index| elements.get(index)).map(number).collect();
        for &(level, length) in levels.iter().rev() {
            values = values.chunks(length as usize).map(|members| cx.composite(level, members)).collect();
        }
        Ok(values.pop())
    }
}

/// Bounds the members that a short input makes the importer write out.
pub(super) fn check_expansion(members: u64) -> Result<()> {
    if members > limits::AGGREGATE_EXPANSION {
        let limit = limits::AGGREGATE_EXPANSION;
        return Err(Error::limit(format!("a constant of {members} members is larger than the limit of {limit}"))
            .with_help("fill the memory in the kernel, or pass it as an argument"));
    }
    Ok(())
}
