//! The effects that depend on an instruction's operands.

use spirula_core::{Behaviour, Inspection};

use crate::{self as spv, memory_access};

/// A load or store is a plain one only if its memory operand says no more than how it is aligned.
pub(crate) fn refine_access(&Inspection { cx, body, op, .. }: &Inspection<'_>) -> Option<Behaviour> {
    let mask = *body.operands(op).get(if body.kind(op) == spv::Load { 1 } else { 2 })?;
    let is_plain = cx.bits(mask).is_some_and(|mask| mask & !u64::from(memory_access::Aligned) == 0);
    (!is_plain).then_some(Behaviour::UNKNOWN)
}
