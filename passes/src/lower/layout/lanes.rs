//! Runs of lanes. A run of one lane is a scalar.

use spirula_core::{Context, Type};

use crate::expression::Term;

/// The component of `spv.VectorShuffle` that selects nothing.
pub(crate) const UNDEFINED_LANE: u32 = u32::MAX;

/// The lanes of `ty`, of which a scalar has one.
pub(super) fn lane_count(cx: &Context, ty: Type) -> u32 {
    cx.lanes(ty).unwrap_or(1)
}

/// `count` lanes of `element`.
pub(super) fn run_type(cx: &Context, element: Type, count: u32) -> Type {
    if count == 1 { element } else { cx.vector_type(element, count) }
}

/// `count` lanes of `vector` from `start` on.
pub(super) fn slice(vector: Term<'_>, start: u32, count: u32) -> Term<'_> {
    match count {
        1 => vector.member(start),
        _ if count == vector.lane_count() => vector,
        _ => vector.permute(start..start + count),
    }
}
