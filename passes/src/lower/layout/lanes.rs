//! Takes vectors apart and puts them together, with no instruction where a constant or an operand will do.

use smallvec::SmallVec;
use spirula_core::{Builder, ConstantKind, Context, Type, Value};
use spirula_spv as spv;

/// The component of `spv.VectorShuffle` that selects nothing.
pub(super) const UNDEFINED_LANE: u32 = u32::MAX;

/// The lanes of `ty`, of which a scalar has one.
pub(crate) fn lane_count(cx: &Context, ty: Type) -> u32 {
    cx.lanes(ty).unwrap_or(1)
}

/// The bits of a lane of `ty`.
pub(crate) fn width(cx: &Context, ty: Type) -> u32 {
    cx.scalar_width(ty).unwrap_or(1)
}

/// `count` lanes of `element`; a scalar if that is one.
pub(super) fn run_type(cx: &Context, element: Type, count: u32) -> Type {
    if count == 1 { element } else { cx.vector_type(element, count) }
}

/// Member `index` of a vector, array or struct. A scalar is its own only member.
pub(crate) fn member(builder: &mut Builder<'_>, composite: Value, index: u32) -> Value {
    let cx = builder.cx;
    let Some(ty) = cx.member_type(builder.type_of(composite), index.into()) else { return composite };
    cx.member(composite, index.into())
        .or_else(|| constituents(builder, composite)?.get(index as usize).copied())
        .unwrap_or_else(|| builder.op(spv::CompositeExtract, ty, &[composite, cx.literal(index)]))
}

/// The members of `composite`, if it was built from them one by one.
pub(crate) fn constituents<'a>(builder: &'a Builder<'_>, composite: Value) -> Option<&'a [Value]> {
    let op = builder.body.defining_op(composite).filter(|&op| builder.body.kind(op) == spv::CompositeConstruct)?;
    let count = builder.cx.member_count(builder.type_of(composite))?;
    Some(builder.body.operands(op)).filter(|operands| operands.len() as u64 == count)
}

/// All the lanes of `vector`.
pub(crate) fn lanes_of(builder: &mut Builder<'_>, vector: Value) -> Vec<Value> {
    (0..lane_count(builder.cx, builder.type_of(vector))).map(|lane| member(builder, vector, lane)).collect()
}

/// The `ty` that has `members`. A scalar is its one member.
pub(crate) fn construct(builder: &mut Builder<'_>, ty: Type, members: &[Value]) -> Value {
    match members {
        &[only] if builder.type_of(only) == ty => only,
        _ if members.iter().all(|&member| is_literal(builder.cx, member)) => builder.cx.composite(ty, members),
        _ => builder.op(spv::CompositeConstruct, ty, members),
    }
}

/// Whether `value` is a number that is known now, as addresses and specialisation constants are not.
fn is_literal(cx: &Context, value: Value) -> bool {
    matches!(
        cx.constant_kind(value),
        Some(ConstantKind::Bits(_) | ConstantKind::WideBits(_) | ConstantKind::Undef | ConstantKind::Poison)
    )
}

/// `scalar` in each lane of a value shaped like `like`.
pub(crate) fn broadcast(builder: &mut Builder<'_>, like: Type, scalar: Value) -> Value {
    let (cx, ty) = (builder.cx, builder.type_of(scalar));
    if cx.lanes(ty).is_some() {
        return scalar;
    }
    construct(builder, cx.shaped_like(like, ty), &vec![scalar; lane_count(cx, like) as usize])
}

/// The vector of the lanes `picks` of `first` and `second` laid end to end.
pub(crate) fn shuffle(
    builder: &mut Builder<'_>,
    [first, second]: [Value; 2],
    picks: impl IntoIterator<Item = u32>,
) -> Value {
    let cx = builder.cx;
    let operands: SmallVec<[Value; 18]> =
        [first, second].into_iter().chain(picks.into_iter().map(|pick| cx.literal(pick))).collect();
    let ty = cx.vector_type(cx.scalar_type(builder.type_of(first)), operands.len() as u32 - 2);
    builder.op(spv::VectorShuffle, ty, &operands)
}

/// `count` lanes of `vector` from `start` on; a scalar if that is one.
pub(super) fn slice(builder: &mut Builder<'_>, vector: Value, start: u32, count: u32) -> Value {
    match count {
        1 => member(builder, vector, start),
        _ if count == lane_count(builder.cx, builder.type_of(vector)) => vector,
        _ => shuffle(builder, [vector, vector], start..start + count),
    }
}
