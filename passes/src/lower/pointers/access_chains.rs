//! `getelementptr` as an access chain.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Body, Builder, Context, Error, Flags, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::DataLayout;
use spirula_spv as spv;

use super::rewriting::Rewriter;
use super::types::Types;
use crate::manager::driver::Rewrite;

type Indices = SmallVec<[Value; 6]>;

/// The parts of a `getelementptr`.
pub(super) struct Step<'a> {
    pub(super) base: Value,
    pub(super) indices: &'a [Value],
    pub(super) element: Type,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub(super) fn of(types: &Types<'_>, body: &'a Body, op: Op) -> Result<Step<'a>> {
        Step::new(body.operands(op), types.element(body.attributes(op)))
    }

    #[inline(always)]
    pub(super) fn new(operands: &'a [Value], element: Option<Type>) -> Result<Step<'a>> {
        match (operands, element) {
            (&[base, ref indices @ ..], Some(element)) => Ok(Step { base, indices, element }),
            _ => Err(Error::invalid("`llvm.getelementptr` needs a base and an element type")),
        }
    }

    /// The type that `path`, the indices after the first, leads to.
    pub(super) fn member(cx: &Context, element: Type, path: &[Value]) -> Result<Type> {
        let member = path.iter().try_fold(element, |ty, &index| cx.member_type(ty, cx.bits(index).unwrap_or(0)));
        member.ok_or_else(|| Error::invalid("the indices of `llvm.getelementptr` do not fit its element type"))
    }
}

/// Whether `element` only gives a stride, and says nothing of what is stored there.
#[inline]
pub(super) fn is_byte_step(cx: &Context, element: Type) -> bool {
    element == Type::I8 || matches!(cx.type_kind(element), TypeKind::Array(Type::I8, _))
}

pub(super) fn chain_kind(flags: Flags) -> OpKind {
    if flags.contains(Flags::INBOUNDS) { spv::InBoundsPtrAccessChain } else { spv::PtrAccessChain }
}

impl Rewriter<'_> {
    #[inline(always)]
    pub(super) fn access_chain(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, types) = (builder.cx, &self.constants.types);
        let Step { base, indices, element } = Step::of(types, builder.body, op)?;
        // Most steps change only their base: paths into a struct or array, and steps over whole elements.
        let pointee = match *indices {
            _ if !indices.iter().all(|&index| self.is_legal_index(builder.type_of(index))) => None,
            [_, _, ..] => Some(types.convert(element)?),
            [index] if !is_byte_step(cx, element) && !cx.is_zero(index) => types.pointee(builder.body.result_type(op)),
            _ => None,
        };
        let Some(pointee) = pointee else { return self.rebuilt_access_chain(builder, op) };
        builder.body.operands_mut(op)[0] = self.cast(builder, base, pointee)?;
        let flags = builder.body.flags(op);
        builder.body.set_flags(op, Flags::empty());
        Ok(self.turn_into(builder, op, chain_kind(flags)))
    }

    #[inline(never)]
    fn rebuilt_access_chain(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let cx = builder.cx;
        let Step { base, indices, element } = Step::of(&self.constants.types, builder.body, op)?;
        let mut indices: Indices = indices.into();
        indices.iter_mut().for_each(|index| *index = self.legal_index(builder, *index));
        let (result, mut flags) = (builder.body.result_type(op), builder.body.flags(op));
        let wanted = self.constants.types.pointee(result).unwrap_or(element);
        let pointee = match indices[..] {
            [] => return self.cast(builder, base, wanted).map(Rewrite::Replace),
            [index] if cx.is_zero(index) => return self.cast(builder, base, wanted).map(Rewrite::Replace),
            [index] if is_byte_step(cx, element) => {
                let Some((pointee, path)) = self.path_by_bytes(builder, base, element, index, wanted)? else {
                    return self.step_by_bytes(builder, op, base, element, index).map(Rewrite::Replace);
                };
                if path.len() > 1 && cx.signed_bits(path[0]) < Some(0) {
                    flags = Flags::empty();
                }
                indices = path;
                pointee
            }
            [_] => wanted,
            _ => self.constants.types.convert(element)?,
        };
        indices.insert(0, self.cast(builder, base, pointee)?);
        builder.body.set_operands(op, &indices);
        builder.body.set_flags(op, Flags::empty());
        Ok(self.turn_into(builder, op, chain_kind(flags)))
    }

    /// Whether the target has the width, and addresses can hold it.
    fn is_legal_index(&self, ty: Type) -> bool {
        ty == Type::I32 || ty == self.layout.size_type()
    }

    fn legal_index(&self, builder: &mut Builder<'_>, index: Value) -> Value {
        let (cx, ty, size_type) = (builder.cx, builder.type_of(index), self.layout.size_type());
        if self.is_legal_index(ty) {
            return index;
        }
        match (ty, cx.signed_bits(index)) {
            (_, Some(number)) => cx.signed_int(size_type, number),
            (Type::BOOL, _) => {
                builder.op(spv::Select, size_type, &[index, cx.signed_int(size_type, -1), cx.zero(size_type)])
            }
            _ => builder.op(spv::SConvert, size_type, &[index]),
        }
    }

    /// A pointee for `base`, and the indices that lead from it to a `wanted` at `index` steps of `element`.
    fn path_by_bytes(
        &mut self,
        builder: &Builder<'_>,
        base: Value,
        element: Type,
        index: Value,
        wanted: Type,
    ) -> Result<Option<(Type, Indices)>> {
        let (cx, layout) = (builder.cx, self.layout);
        let stride = layout.size(cx, element);
        let Some(offset) = cx.signed_bits(index).and_then(|count| count.checked_mul(stride.try_into().ok()?)) else {
            return Ok(
                (has_agreed_size(cx, wanted) && layout.size(cx, wanted) == stride).then(|| (wanted, smallvec![index]))
            );
        };
        let candidates = self.pointee_of(builder, base)?.into_iter().chain([wanted]);
        Ok(candidates.into_iter().find_map(|outer| Some((outer, path_to(cx, layout, outer, offset, wanted)?))))
    }

    fn step_by_bytes(
        &mut self,
        builder: &mut Builder<'_>,
        op: Op,
        base: Value,
        element: Type,
        index: Value,
    ) -> Result<Value> {
        let (cx, result, size_type) = (builder.cx, builder.body.result_type(op), self.layout.size_type());
        if self.constants.types.default_pointee != Type::I8 {
            let base = self.constants.convert(base)?;
            let address = builder.op(spv::ConvertPtrToU, size_type, &[base]);
            let count = if builder.type_of(index) == size_type {
                index
            } else {
                builder.op(spv::SConvert, size_type, &[index])
            };
            let offset = builder.binary(spv::IMul, count, cx.int(size_type, self.layout.size(cx, element)));
            let sum = builder.binary(spv::IAdd, address, offset);
            return Ok(builder.op(spv::ConvertUToPtr, result, &[sum]));
        }
        let bytes = self.cast(builder, base, element)?;
        let moved = builder.op(chain_kind(builder.body.flags(op)), builder.type_of(bytes), &[bytes, index]);
        Ok(if builder.type_of(moved) == result { moved } else { builder.op(spv::Bitcast, result, &[moved]) })
    }
}

/// Whether every driver steps over `ty` by the data layout's size. They pad native odd integers in different ways.
fn has_agreed_size(cx: &Context, ty: Type) -> bool {
    !matches!(cx.type_kind(ty), TypeKind::Dialect(..))
        && cx.int_width(ty).is_none_or(|width| matches!(width, 8 | 16 | 32 | 64))
}

/// The indices of the `wanted` that lies `offset` bytes from the start of an `outer`, if one does.
fn path_to(cx: &Context, layout: &DataLayout, outer: Type, offset: i64, wanted: Type) -> Option<Indices> {
    let size = i64::try_from(layout.size(cx, outer)).ok().filter(|&size| size > 0 && has_agreed_size(cx, outer))?;
    let mut path: Indices = smallvec![cx.signed_int(layout.size_type(), offset.div_euclid(size))];
    let (mut ty, mut rest) = (outer, offset.rem_euclid(size) as u64);
    while ty != wanted || rest != 0 {
        let index = match cx.type_kind(ty) {
            TypeKind::Array(element, length) => rest.checked_div(layout.size(cx, element)).filter(|&at| at < length)?,
            TypeKind::Struct { .. } => layout.member_at(cx, ty, rest)?,
            _ => return None,
        };
        path.push(cx.literal(i32::try_from(index).ok()? as u32));
        rest -= layout.member_offset(cx, ty, index);
        ty = cx.member_type(ty, index)?;
    }
    Some(path)
}
