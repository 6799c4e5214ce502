//! OpenCL's collective operations on sub-groups, as Vulkan's non-uniform ones, which take the same operands.

use spirula_core::{Builder, Error, Op, OpKind, Result, Type};
use spirula_spv::{self as spv, scope};

use crate::driver::Rewrite;

const COLLECTIVES: &[(OpKind, OpKind)] = &[
    (spv::GroupAll, spv::GroupNonUniformAll),
    (spv::GroupAny, spv::GroupNonUniformAny),
    (spv::GroupBroadcast, spv::GroupNonUniformBroadcast),
    (spv::GroupIAdd, spv::GroupNonUniformIAdd),
    (spv::GroupFAdd, spv::GroupNonUniformFAdd),
    (spv::GroupFMin, spv::GroupNonUniformFMin),
    (spv::GroupUMin, spv::GroupNonUniformUMin),
    (spv::GroupSMin, spv::GroupNonUniformSMin),
    (spv::GroupFMax, spv::GroupNonUniformFMax),
    (spv::GroupUMax, spv::GroupNonUniformUMax),
    (spv::GroupSMax, spv::GroupNonUniformSMax),
    (spv::GroupIMulKHR, spv::GroupNonUniformIMul),
    (spv::GroupFMulKHR, spv::GroupNonUniformFMul),
    (spv::GroupBitwiseAndKHR, spv::GroupNonUniformBitwiseAnd),
    (spv::GroupBitwiseOrKHR, spv::GroupNonUniformBitwiseOr),
    (spv::GroupBitwiseXorKHR, spv::GroupNonUniformBitwiseXor),
    (spv::GroupLogicalAndKHR, spv::GroupNonUniformLogicalAnd),
    (spv::GroupLogicalOrKHR, spv::GroupNonUniformLogicalOr),
    (spv::GroupLogicalXorKHR, spv::GroupNonUniformLogicalXor),
];

pub(super) fn is_collective(kind: OpKind) -> bool {
    (spv::GroupAll..=spv::GroupSMax).contains(&kind) || (spv::GroupIMulKHR..=spv::GroupLogicalXorKHR).contains(&kind)
}

pub(super) fn translate(builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    let (cx, kind) = (builder.cx, builder.body.kind(op));
    if builder.body.operands(op).first() != Some(&cx.literal(scope::Subgroup)) {
        return Err(Error::unsupported("Vulkan has collective operations only on sub-groups")
            .with_help("combine the sub-groups' results through local memory and a barrier"));
    }
    if let (spv::GroupBroadcast, &[_, _, lane]) = (kind, builder.body.operands(op))
        && builder.type_of(lane) != Type::I32
    {
        builder.body.operands_mut(op)[2] = builder.op(spv::UConvert, Type::I32, &[lane]);
    }
    builder.body.set_kind(op, COLLECTIVES.iter().find(|row| row.0 == kind).map_or(kind, |row| row.1));
    Ok(Rewrite::Keep)
}
