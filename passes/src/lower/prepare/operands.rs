//! Gives three operands the forms that every consumer takes.
//!
//! Before SPIR-V 1.4, a choice between vectors needs a condition for each lane. And SPIR-V lets a shift's amount have
//! another width than its base, but OpenCL drivers, which translate it to LLVM's shift, fail on that. OpenCL's
//! atomic instructions lack the scope of one work-item, so they get the work-group's, which every device has.

use spirula_core::{Body, Context, Op, OpKind, Result, Type};
use spirula_spv::{self as spv, Target, Version, scope};

use crate::lower::requirements::is_atomic;
use crate::manager::driver::{Rewrite, rewrite_ops};

pub(super) fn match_shapes(cx: &Context, body: &mut Body, target: &Target) -> Result<()> {
    if target.max_version >= Version::V1_4 && !body.may_contain(|kind| is_shift(kind) || is_atomic(kind)) {
        return Ok(());
    }
    if !target.is_vulkan() && body.may_contain(is_atomic) {
        widen_atomic_scopes(cx, body);
    }
    if !body.root_ops().any(|op| mismatch(cx, body, op, target).is_some()) {
        return Ok(());
    }
    rewrite_ops(cx, body, |builder, op| {
        if let Some((index, ty)) = mismatch(cx, builder.body, op, target) {
            let operand = builder.body.operands(op)[index];
            builder.body.operands_mut(op)[index] = match cx.lanes(ty).filter(|_| builder.body.kind(op) == spv::Select) {
                Some(lanes) => builder.op(spv::CompositeConstruct, ty, &vec![operand; lanes as usize]),
                None => match cx.splat_value(operand).and_then(|amount| cx.bits(amount)) {
                    Some(amount) => cx.int(ty, amount),
                    None => builder.op(spv::UConvert, ty, &[operand]),
                },
            };
        }
        Ok(Rewrite::Keep)
    })
}

fn widen_atomic_scopes(cx: &Context, body: &mut Body) {
    let atomics: Vec<Op> = body.root_ops().filter(|&op| is_atomic(body.kind(op))).collect();
    for op in atomics {
        if let [_, stated, ..] = body.operands_mut(op)
            && cx.bits(*stated) == Some(scope::Invocation.into())
        {
            *stated = cx.literal(scope::Workgroup);
        }
    }
}

/// The position of an operand of `op` that needs another type, and that type.
#[inline(always)]
fn mismatch(cx: &Context, body: &Body, op: Op, target: &Target) -> Option<(usize, Type)> {
    let (index, ty) = match body.kind(op) {
        spv::Select if target.max_version < Version::V1_4 => (0, cx.shaped_like(body.result_type(op), Type::BOOL)),
        kind if is_shift(kind) && !target.is_vulkan() => (1, body.result_type(op)),
        _ => return None,
    };
    (body.type_of(cx, *body.operands(op).get(index)?) != ty).then_some((index, ty))
}

fn is_shift(kind: OpKind) -> bool {
    matches!(kind, spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic)
}
