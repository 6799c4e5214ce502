//! What `getelementptr` adds to an address.

use smallvec::SmallVec;
use spirula_core::{Attribute, Context, Type, TypeKind, Value};
use spirula_llvm::DataLayout;

/// A number of bytes, modulo 2^64.
#[derive(Default)]
pub(super) struct Displacement {
    pub(super) fixed: u64,
    /// Signed indices, each with its stride.
    pub(super) scaled: SmallVec<[(Value, u64); 2]>,
}

impl Displacement {
    /// That of a `getelementptr` with these attributes and indices.
    pub(super) fn of(cx: &Context, layout: &DataLayout, attributes: Attribute, indices: &[Value]) -> Displacement {
        let mut displacement = Displacement::default();
        let mut ty = cx.get_type(attributes, "element").unwrap_or(Type::I8);
        for (depth, &index) in indices.iter().enumerate() {
            let number = cx.signed_bits(index).map(|number| number as u64);
            let member = if depth == 0 { ty } else { cx.member_type(ty, number.unwrap_or(0)).unwrap_or(ty) };
            let bytes = match (number, cx.type_kind(ty)) {
                (Some(field), TypeKind::Struct { .. }) if depth > 0 => layout.member_offset(cx, ty, field),
                (Some(number), _) => number.wrapping_mul(layout.size(cx, member)),
                (None, _) => {
                    displacement.scaled.push((index, layout.size(cx, member)));
                    0
                }
            };
            (displacement.fixed, ty) = (displacement.fixed.wrapping_add(bytes), member);
        }
        displacement
    }
}
