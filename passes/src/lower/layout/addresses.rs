//! Address computations: one for each lane of a vector, with indices that the target has, and by the data layout's
//! offsets through types that are not plain.

use smallvec::SmallVec;
use spirula_core::{Body, Builder, ConstantKind, Context, Error, Flags, Op, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::forms::Forms;
use super::lanes::lane_count;
use super::{PlainSteps, index_type};
use crate::expression::{Term, with_code};

pub(super) fn element_of(cx: &Context, body: &Body, op: Op) -> Type {
    cx.get_type(body.attributes(op), "element").unwrap_or(Type::I8)
}

#[inline(always)]
pub(super) fn is_legal(forms: &Forms<'_>, steps: &PlainSteps, body: &Body, op: Op) -> bool {
    let cx = forms.cx;
    steps.get_or(body.attributes(op), || forms.plain(element_of(cx, body, op)).is_some())
        && cx.is_pointer(body.result_type(op))
        && body.operands(op)[1..].iter().all(|&index| is_legal_index(forms, body.type_of(cx, index)))
        && narrow_index_width(forms, body.result_type(op)).is_none()
}

/// The width at which the indices of the pointer `ty` wrap, if that is less than an address's.
#[inline]
fn narrow_index_width(forms: &Forms<'_>, ty: Type) -> Option<u32> {
    let width = forms.layout.has_odd_pointers().then(|| forms.layout.index_width(forms.cx, ty));
    width.filter(|&width| width < forms.layout.pointer_width())
}

#[inline]
pub(super) fn is_legal_index(forms: &Forms<'_>, ty: Type) -> bool {
    match ty {
        Type::I32 => true,
        Type::I64 => forms.has_integer(64),
        _ => matches!(forms.cx.type_kind(ty), TypeKind::Int(width) if forms.has_integer(width)),
    }
}

pub(super) fn convert(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op) -> Result<Value> {
    let (cx, ty) = (forms.cx, builder.body.result_type(op));
    let (element, flags) = (element_of(cx, builder.body, op), builder.body.flags(op));
    let operands: SmallVec<[Value; 4]> = builder.body.operands(op).into();
    with_code(builder, |code| {
        let mut lanes = Vec::new();
        for lane in 0..lane_count(cx, ty) {
            let base = code.term(operands[0]).member(lane);
            let convert = |&index: &Value| convert_index(forms, base, code.term(index).member(lane));
            let indices: SmallVec<[Value; 4]> = operands[1..].iter().map(convert).collect::<Result<_>>()?;
            let Path { offset, steps, rest } = Path::through(forms, element, &indices);
            let moved =
                steps.into_iter().fold(base, |base, (index, stride)| advance(forms, base, code.term(index), stride));
            let moved = offset_by(forms, moved, offset, Type::I8)?;
            let flags = if moved.value == base.value { flags } else { Flags::empty() };
            lanes.push(rest.map_or(moved, |(element, indices)| step(flags, moved, element, indices)));
        }
        Ok(code.construct(ty, lanes).value)
    })
}

fn convert_index(forms: &Forms<'_>, base: Term<'_>, mut index: Term<'_>) -> Result<Value> {
    if let Some(width) = narrow_index_width(forms, base.ty).filter(|&width| width < index.width()) {
        index = index.resize(width);
    }
    Ok(match constant_index(forms.cx, index.value) {
        _ if is_legal_index(forms, index.ty) => index.value,
        Some(number) => index_constant(forms, number)?,
        None if index.is_boolean() => index.resize_signed(32).value,
        None => index.convert(spv::SConvert, index_type(forms.target, forms.layout)).value,
    })
}

/// An index counts modulo the address space, so the low bits of a wide one are enough.
pub(super) fn constant_index(cx: &Context, index: Value) -> Option<i64> {
    match cx.constant_kind(index)? {
        ConstantKind::Bits(bits) | ConstantKind::WideBits(&[bits, ..]) => cx.signed_bits(index).or(Some(bits as i64)),
        ConstantKind::Undef | ConstantKind::Poison => Some(0),
        _ => None,
    }
}

pub(super) fn index_constant(forms: &Forms<'_>, number: i64) -> Result<Value> {
    if i32::try_from(number).is_ok() || forms.layout.pointer_width() == 32 {
        Ok(forms.cx.literal(number as u32))
    } else if forms.has_integer(64) {
        Ok(forms.cx.signed_int(Type::I64, number))
    } else {
        Err(Error::unsupported(format!("the index {number} needs the capability `Int64`")))
    }
}

/// The indices of a `getelementptr`, with those that go through types that are not plain worked out.
pub(super) struct Path<'a> {
    /// The bytes that constant indices come to.
    pub(super) offset: i64,
    /// The other indices, each with its stride in bytes.
    pub(super) steps: Vec<(Value, u64)>,
    /// The plain element that the path reaches, and the indices that are left.
    pub(super) rest: Option<(Type, &'a [Value])>,
}

impl<'a> Path<'a> {
    pub(super) fn through(forms: &Forms<'_>, element: Type, indices: &'a [Value]) -> Path<'a> {
        let Forms { cx, layout, .. } = *forms;
        let mut path = Path { offset: 0, steps: Vec::new(), rest: None };
        let mut outer = cx.array_type(element, 1);
        for (position, &index) in indices.iter().enumerate() {
            let number = constant_index(cx, index);
            let inner = cx.member_type(outer, number.unwrap_or(0) as u64).unwrap_or(Type::I8);
            let (count, stride) = match cx.type_kind(outer) {
                TypeKind::Struct { .. } => (Some(1), layout.member_offset(cx, outer, number.unwrap_or(0) as u64)),
                TypeKind::Vector(..) => (number, layout.store_size(cx, inner)),
                _ if forms.plain(inner).is_some() => return Path { rest: Some((inner, &indices[position..])), ..path },
                _ => (number, layout.size(cx, inner)),
            };
            match count {
                Some(count) => path.offset = path.offset.wrapping_add(count.wrapping_mul(stride as i64)),
                None if stride != 0 => path.steps.push((index, stride)),
                None => {}
            }
            outer = inner;
        }
        path
    }
}

fn step<'c>(flags: Flags, base: Term<'c>, element: Type, indices: &[Value]) -> Term<'c> {
    let (code, cx) = (base.code, base.code.cx);
    let attributes = cx.dictionary(&[("element", cx.type_attribute(element))]);
    code.term(code.build(|builder| {
        let op = builder.create(llvm::GetElementPtr, &[base.ty], &[&[base.value], indices].concat(), attributes);
        builder.body.set_flags(op, flags);
        builder.body.first_result(op)
    }))
}

/// `base` plus `index` times `stride` bytes. Where no type has that size, the sum is one of integers.
fn advance<'c>(forms: &Forms<'_>, base: Term<'c>, index: Term<'c>, stride: u64) -> Term<'c> {
    if let Some(element) = forms.blob(stride) {
        return base.element_address(element, index);
    }
    let address = base.convert(spv::ConvertPtrToU, forms.layout.size_type());
    (address + index.convert(spv::SConvert, address.ty) * stride).convert(spv::ConvertUToPtr, base.ty)
}

/// `base` plus `offset` bytes, counted in `preferred` if possible, which saves a cast when that is accessed.
pub(super) fn offset_by<'c>(forms: &Forms<'_>, base: Term<'c>, offset: i64, preferred: Type) -> Result<Term<'c>> {
    if offset == 0 {
        return Ok(base);
    }
    let index = |number| index_constant(forms, number).map(|index| base.code.term(index));
    let preferred = forms.plain(preferred).map(|_| (preferred, forms.layout.size(forms.cx, preferred)));
    let divides = |&(_, size): &(Type, u64)| offset.unsigned_abs().is_multiple_of(size);
    Ok(match preferred.filter(divides).or_else(|| forms.unit_of(offset as u64)) {
        Some((unit, size)) => base.element_address(unit, index(offset / size as i64)?),
        None => advance(forms, base, index(offset)?, 1),
    })
}
