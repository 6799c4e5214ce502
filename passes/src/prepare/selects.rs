//! Before SPIR-V 1.4, a choice between vectors needs a condition for each lane.

use spirula_core::{Body, Context, Result, Type};
use spirula_spv::{self as spv, Target, Version};

use crate::driver::{Rewrite, rewrite_ops};

pub(super) fn spread_conditions(cx: &Context, body: &mut Body, target: &Target) -> Result<()> {
    if target.max_version >= Version::V1_4 {
        return Ok(());
    }
    rewrite_ops(cx, body, |builder, op| {
        if let Some(select) = spv::Select::view(cx, builder.body, op)
            && let Some(lanes) = cx.lanes(builder.type_of(select.result))
            && builder.type_of(select.condition) == Type::BOOL
        {
            let conditions = vec![select.condition; lanes as usize];
            builder.body.operands_mut(op)[0] =
                builder.op(spv::CompositeConstruct, cx.vector_type(Type::BOOL, lanes), &conditions);
        }
        Ok(Rewrite::Keep)
    })
}
