//! Loads from constants.

use spirula_core::{ConstantKind, Context, Type, TypeKind, Value, Vocabulary};

/// The number, or vector of numbers, of type `ty` that lies `offset` bytes into `content`, if it is a member of it.
pub(super) fn read_constant(
    cx: &Context,
    vocabulary: &dyn Vocabulary,
    mut content: Value,
    mut offset: u64,
    ty: Type,
) -> Option<Value> {
    cx.scalar_width(ty)?;
    loop {
        let whole = cx.constant(content)?;
        if offset.checked_add(vocabulary.access_size(cx, ty))? > vocabulary.access_size(cx, whole.ty) {
            return None;
        }
        let is_number = |value: Value| cx.big_bits(value).is_some();
        let index = match (whole.kind, cx.type_kind(whole.ty)) {
            (ConstantKind::Null, _) => return Some(cx.zero(ty)),
            (ConstantKind::Composite(lanes), _) if whole.ty == ty => {
                return lanes.iter().all(|&lane| is_number(lane)).then_some(content);
            }
            (ConstantKind::Composite(_), TypeKind::Array(..)) => {
                offset.checked_div(vocabulary.offset_of(cx, whole.ty, 1))?
            }
            (ConstantKind::Composite(fields), TypeKind::Struct { .. }) => {
                (0..fields.len() as u64).rfind(|&field| vocabulary.offset_of(cx, whole.ty, field) <= offset)?
            }
            _ => return (whole.ty == ty && is_number(content)).then_some(content),
        };
        offset -= vocabulary.offset_of(cx, whole.ty, index);
        content = cx.member(content, index)?;
    }
}
