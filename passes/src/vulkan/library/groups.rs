//! OpenCL's collective operations. Those of a sub-group become Vulkan's non-uniform ones, which take the same operands.
//! Those of a work-group wait for the interface, which knows its size.

use spirula_core::{Builder, Error, Op, OpKind, Result, Type};
use spirula_spv::{self as spv, ocl, scope};

use crate::manager::driver::Rewrite;

#[derive(Clone, Copy)]
pub(in crate::vulkan) enum Identity {
    Integer(i32),
    Float(f64),
    LeastSigned,
    GreatestSigned,
}

pub(in crate::vulkan) struct Collective {
    pub(in crate::vulkan) kind: OpKind,
    on_sub_group: OpKind,
    /// The operation on two values.
    pub(in crate::vulkan) combination: OpKind,
    pub(in crate::vulkan) identity: Identity,
}

const fn row(kind: OpKind, on_sub_group: OpKind, combination: OpKind, identity: Identity) -> Collective {
    Collective { kind, on_sub_group, combination, identity }
}

const COLLECTIVES: &[Collective] = &[
    row(spv::GroupAll, spv::GroupNonUniformAll, spv::LogicalAnd, Identity::Integer(1)),
    row(spv::GroupAny, spv::GroupNonUniformAny, spv::LogicalOr, Identity::Integer(0)),
    row(spv::GroupBroadcast, spv::GroupNonUniformBroadcast, spv::Nop, Identity::Integer(0)),
    row(spv::GroupIAdd, spv::GroupNonUniformIAdd, spv::IAdd, Identity::Integer(0)),
    row(spv::GroupFAdd, spv::GroupNonUniformFAdd, spv::FAdd, Identity::Float(0.0)),
    row(spv::GroupFMin, spv::GroupNonUniformFMin, ocl::fmin, Identity::Float(f64::INFINITY)),
    row(spv::GroupUMin, spv::GroupNonUniformUMin, ocl::u_min, Identity::Integer(-1)),
    row(spv::GroupSMin, spv::GroupNonUniformSMin, ocl::s_min, Identity::GreatestSigned),
    row(spv::GroupFMax, spv::GroupNonUniformFMax, ocl::fmax, Identity::Float(f64::NEG_INFINITY)),
    row(spv::GroupUMax, spv::GroupNonUniformUMax, ocl::u_max, Identity::Integer(0)),
    row(spv::GroupSMax, spv::GroupNonUniformSMax, ocl::s_max, Identity::LeastSigned),
    row(spv::GroupIMulKHR, spv::GroupNonUniformIMul, spv::IMul, Identity::Integer(1)),
    row(spv::GroupFMulKHR, spv::GroupNonUniformFMul, spv::FMul, Identity::Float(1.0)),
    row(spv::GroupBitwiseAndKHR, spv::GroupNonUniformBitwiseAnd, spv::BitwiseAnd, Identity::Integer(-1)),
    row(spv::GroupBitwiseOrKHR, spv::GroupNonUniformBitwiseOr, spv::BitwiseOr, Identity::Integer(0)),
    row(spv::GroupBitwiseXorKHR, spv::GroupNonUniformBitwiseXor, spv::BitwiseXor, Identity::Integer(0)),
    row(spv::GroupLogicalAndKHR, spv::GroupNonUniformLogicalAnd, spv::LogicalAnd, Identity::Integer(1)),
    row(spv::GroupLogicalOrKHR, spv::GroupNonUniformLogicalOr, spv::LogicalOr, Identity::Integer(0)),
    row(spv::GroupLogicalXorKHR, spv::GroupNonUniformLogicalXor, spv::LogicalNotEqual, Identity::Integer(0)),
];

impl Collective {
    pub(in crate::vulkan) fn includes(kind: OpKind) -> bool {
        (spv::GroupAll..=spv::GroupSMax).contains(&kind)
            || (spv::GroupIMulKHR..=spv::GroupLogicalXorKHR).contains(&kind)
    }

    pub(in crate::vulkan) fn of(kind: OpKind) -> Option<&'static Collective> {
        Collective::includes(kind).then(|| COLLECTIVES.iter().find(|row| row.kind == kind))?
    }
}

pub(super) fn translate(builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    let (cx, kind) = (builder.cx, builder.body.kind(op));
    match builder.body.operands(op).first().and_then(|&group| cx.bits(group)).map(|word| word as u32) {
        Some(scope::Subgroup) => {}
        Some(scope::Workgroup) => return Ok(Rewrite::Keep),
        _ => {
            return Err(Error::unsupported(
                "a collective operation needs the constant scope of a sub-group or work-group",
            ));
        }
    }
    if let (spv::GroupBroadcast, &[_, _, lane]) = (kind, builder.body.operands(op))
        && builder.type_of(lane) != Type::I32
    {
        builder.body.operands_mut(op)[2] = builder.op(spv::UConvert, Type::I32, &[lane]);
    }
    builder.body.set_kind(op, Collective::of(kind).map_or(kind, |row| row.on_sub_group));
    Ok(Rewrite::Keep)
}
