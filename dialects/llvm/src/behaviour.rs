//! The effects and roles that depend on an operation's operands or attributes.

use smallvec::SmallVec;
use spirula_core::{Attribute, Behaviour, Context, Effects, Inspection, Interface, Type, TypeKind, Value, Vocabulary};

/// The intrinsics that only compute.
#[rustfmt::skip]
const COMPUTING_INTRINSICS: &[&str] = &[
    "abs", "acos", "asin", "atan", "atan2", "bitreverse", "bswap", "ceil", "copysign", "cos", "cosh", "ctlz", "ctpop",
    "cttz", "exp", "exp10", "exp2", "fabs", "floor", "fma", "fmuladd", "fptosi.sat", "fptoui.sat", "frexp", "fshl",
    "fshr", "is.fpclass", "ldexp", "log", "log10", "log2", "maximum", "maximumnum", "maxnum", "minimum", "minimumnum",
    "minnum", "nearbyint", "pow", "powi", "rint", "round", "roundeven", "sadd.sat", "sadd.with.overflow", "scmp", "sin",
    "sinh", "smax", "smin", "smul.with.overflow", "sqrt", "ssub.sat", "ssub.with.overflow", "tan", "tanh", "trunc",
    "uadd.sat", "uadd.with.overflow", "ucmp", "umax", "umin", "umul.with.overflow", "usub.sat", "usub.with.overflow",
];

pub(crate) fn refine_intrinsic(&Inspection { cx, body, op, .. }: &Inspection<'_>) -> Option<Behaviour> {
    let is_plain = matches!(*body.operands(op), [_, _, _, volatile] if cx.is_zero(volatile));
    Some(match cx.get_str(body.attributes(op), "name")? {
        "memcpy" | "memcpy.inline" | "memmove" if is_plain => {
            Behaviour::new(Effects::LOAD | Effects::STORE, Some(Interface::Copy))
        }
        "memset" | "memset.inline" if is_plain => Behaviour::new(Effects::STORE, Some(Interface::Fill)),
        "lifetime.start" | "lifetime.end" => Behaviour::new(Effects::WRITES, Some(Interface::Lifetime)),
        name if name.starts_with("vector.reduce.") || COMPUTING_INTRINSICS.binary_search(&name).is_ok() => {
            Behaviour::new(Effects::NONE, None)
        }
        _ => return None,
    })
}

/// A volatile or atomic access is no plain one, nor is one whose decorations would be lost with it.
pub(crate) fn refine_access(&Inspection { cx, body, op, .. }: &Inspection<'_>) -> Option<Behaviour> {
    let is_special = |&(key, _): &(&str, Attribute)| matches!(key, "volatile" | "ordering" | "spv.decorations");
    cx.entries(body.attributes(op)).iter().any(is_special).then_some(Behaviour::UNKNOWN)
}

/// An index out of range is poison here, but undefined behaviour in SPIR-V, so only a constant one is safe anywhere.
pub(crate) fn refine_lane(&Inspection { body, op, .. }: &Inspection<'_>) -> Option<Behaviour> {
    body.operands(op).last()?.is_constant().then_some(Behaviour::new(Effects::NONE, None))
}

/// Only between scalar pointers is a cast an address.
pub(crate) fn refine_address(&Inspection { cx, body, op, .. }: &Inspection<'_>) -> Option<Behaviour> {
    let is_address =
        cx.is_pointer(body.result_type(op)) && cx.is_pointer(body.type_of(cx, *body.operands(op).first()?));
    (!is_address).then_some(Behaviour::new(Effects::NONE, None))
}

pub(crate) fn allocated_type(&Inspection { cx, body, op, .. }: &Inspection<'_>) -> Option<Type> {
    let element = cx.get_type(body.attributes(op), "element")?;
    Some(match cx.bits(*body.operands(op).first()?)? {
        1 => element,
        count => cx.array_type(element, count),
    })
}

pub(crate) fn same_address(_: &Inspection<'_>, _: &dyn Vocabulary) -> Option<i64> {
    Some(0)
}

pub(crate) fn element_distance(
    &Inspection { cx, body, op, .. }: &Inspection<'_>,
    layout: &dyn Vocabulary,
) -> Option<i64> {
    let indices = body.operands(op).get(1..)?;
    if !indices.iter().all(|index| index.is_constant()) {
        return None;
    }
    let displacement = Displacement::of(cx, layout, body.attributes(op), indices);
    displacement.scaled.is_empty().then_some(displacement.fixed as i64)
}

/// What a `getelementptr` adds to an address: a number of bytes, modulo 2^64.
#[derive(Default)]
#[doc(hidden)]
pub struct Displacement {
    /// The part that is known.
    pub fixed: u64,
    /// Signed indices, each with its stride.
    pub scaled: SmallVec<[(Value, u64); 2]>,
}

impl Displacement {
    /// That of a `getelementptr` with these attributes and indices.
    pub fn of(cx: &Context, layout: &dyn Vocabulary, attributes: Attribute, indices: &[Value]) -> Displacement {
        let mut displacement = Displacement::default();
        // The first index steps through an array of elements.
        let mut ty = cx.array_type(cx.get_type(attributes, "element").unwrap_or(Type::I8), 0);
        for &index in indices {
            let number = cx.signed_bits(index).map(|number| number as u64);
            match number {
                Some(number) => displacement.fixed = displacement.fixed.wrapping_add(layout.offset_of(cx, ty, number)),
                None if matches!(cx.type_kind(ty), TypeKind::Struct { .. }) => displacement.scaled.push((index, 0)),
                None => displacement.scaled.push((index, layout.offset_of(cx, ty, 1))),
            }
            ty = cx.member_type(ty, number.unwrap_or(0)).unwrap_or(ty);
        }
        displacement
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_computing_intrinsics_are_sorted() {
        assert!(super::COMPUTING_INTRINSICS.is_sorted());
    }
}
