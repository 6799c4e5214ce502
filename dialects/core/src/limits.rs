//! Limits on the input. Whatever recurses in the compiler recurses on a depth bounded here.

use rustc_hash::FxHashMap;

use crate::{Context, Error, Result, Type, TypeKind};

/// The widest integer type, in bits.
pub const INTEGER_WIDTH: u32 = 8192;

/// The most lanes in a vector type.
pub const VECTOR_LENGTH: u32 = 4096;

/// How deeply types, constants, attributes and regions may each nest.
pub const NESTING: usize = 128;

/// The most scalars that one aggregate value is taken apart into.
pub const AGGREGATE_EXPANSION: u64 = 1 << 20;

/// Checks the types and constants that a front end has made in `cx`, whether or not they are in use.
///
/// # Errors
/// If one is past a limit, or is made of what it cannot hold.
pub fn check(cx: &Context) -> Result<()> {
    let too_deep = |what: &str| Error::limit(format!("{what} are nested more than {NESTING} deep"));
    // Whatever is inside a type or constant was interned before it, so one sweep finds every depth.
    let mut depths = FxHashMap::default();
    for ty in cx.all_types() {
        check_type(cx, cx.type_kind(ty))?;
        let mut depth = 0;
        cx.map_member_types(ty, |member| {
            depth = depth.max(depths.get(&member).map_or(1, |inner| inner + 1));
            member
        });
        if depth > NESTING {
            return Err(too_deep("types"));
        }
        depths.insert(ty, depth);
    }
    let mut depths = FxHashMap::default();
    for value in cx.all_constants() {
        match cx.constant_operands(value).iter().map(|operand| depths.get(operand).map_or(1, |inner| inner + 1)).max() {
            Some(depth) if depth > NESTING => return Err(too_deep("constants")),
            Some(depth) => depths.insert(value, depth),
            None => None,
        };
    }
    Ok(())
}

/// Whether a value can have the type `ty`.
pub(crate) fn is_data(cx: &Context, ty: Type) -> bool {
    !matches!(cx.type_kind(ty), TypeKind::Void | TypeKind::Function { .. })
}

/// Checks one level of a type.
pub(crate) fn check_type(cx: &Context, kind: TypeKind<'_>) -> Result<()> {
    let are_data = |members: &[Type]| members.iter().all(|&member| is_data(cx, member));
    let (holds, requirement) = match kind {
        TypeKind::Int(width) if width > INTEGER_WIDTH => {
            return Err(Error::limit(format!("`i{width}` is wider than the limit of {INTEGER_WIDTH} bits")));
        }
        TypeKind::Vector(_, lanes) if lanes > VECTOR_LENGTH => {
            return Err(Error::limit(format!("a vector of {lanes} lanes is longer than the limit of {VECTOR_LENGTH}")));
        }
        TypeKind::Int(width) => (width > 0, "an integer needs at least one bit"),
        TypeKind::Vector(element, lanes) => (
            lanes > 0 && is_data(cx, element) && cx.member_count(element).is_none(),
            "a vector needs at least one lane, of a scalar type",
        ),
        TypeKind::Array(element, _) => (is_data(cx, element), "an array cannot hold `void` or a function"),
        TypeKind::Struct { fields, .. } => (are_data(fields), "a struct cannot hold `void` or a function"),
        TypeKind::Function { result, parameters, .. } => (
            are_data(parameters) && (result == Type::VOID || is_data(cx, result)),
            "a function cannot take `void`, nor take or return a function",
        ),
        _ => return Ok(()),
    };
    if holds { Ok(()) } else { Err(Error::invalid(requirement)) }
}
