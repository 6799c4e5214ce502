//! What the integer operations come to on `i1`. SPIR-V's boolean is no integer, so they are not well-typed on it.

use spirula_core::{OpKind, Type, Value};
use spirula_spv::{self as spv, ocl, pseudo};

use super::{Code, Term};

/// A function of the first operand, or of the first two.
#[derive(Clone, Copy)]
enum Logic {
    False,
    Left,
    Right,
    NotLeft,
    And,
    Or,
    Equal,
    Unequal,
    /// The left is clear and the right is set.
    Less,
    LessOrEqual,
    /// The left is set and the right is clear.
    Greater,
    GreaterOrEqual,
}

/// As a signed number, true is -1. The only defined divisor is 1, and the only defined shift is by 0.
fn logic_of(kind: OpKind) -> Option<Logic> {
    Some(match kind {
        spv::IAdd | spv::ISub | spv::BitwiseXor | spv::INotEqual => Logic::Unequal,
        spv::IEqual => Logic::Equal,
        spv::IMul | spv::BitwiseAnd | ocl::u_min | ocl::s_max => Logic::And,
        pseudo::UAddOverflows | pseudo::SAddOverflows | pseudo::SMulOverflows => Logic::And,
        spv::BitwiseOr | ocl::u_max | ocl::s_min | ocl::u_add_sat | ocl::s_add_sat => Logic::Or,
        spv::UMod | spv::SRem | pseudo::UMulOverflows => Logic::False,
        spv::UDiv | spv::SDiv | spv::SNegate | ocl::s_abs | ocl::popcount | spv::BitReverse => Logic::Left,
        spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic => Logic::Left,
        pseudo::FunnelShiftLeft => Logic::Left,
        pseudo::FunnelShiftRight => Logic::Right,
        spv::Not | ocl::clz | ocl::ctz => Logic::NotLeft,
        spv::ULessThan | spv::SGreaterThan | pseudo::USubOverflows | pseudo::SSubOverflows => Logic::Less,
        spv::UGreaterThan | spv::SLessThan | ocl::u_sub_sat | ocl::s_sub_sat => Logic::Greater,
        spv::ULessThanEqual | spv::SGreaterThanEqual => Logic::LessOrEqual,
        spv::UGreaterThanEqual | spv::SLessThanEqual => Logic::GreaterOrEqual,
        _ => return None,
    })
}

/// What stands for `kind` if it computes with booleans, or converts to or from them, as if they were integers.
pub(super) fn as_logic<'c>(code: Code<'c>, kind: OpKind, ty: Type, operands: &[Value]) -> Option<Term<'c>> {
    let Some(logic) = logic_of(kind) else { return as_choice(code, kind, ty, operands) };
    let left = Some(code.term(*operands.first()?)).filter(|left| left.is_boolean())?;
    let right = operands.get(1).map_or(left, |&right| code.term(right));
    Some(match logic {
        Logic::False => left.like(0),
        Logic::Left => left,
        Logic::Right => right,
        Logic::NotLeft => left.apply(spv::LogicalNot),
        Logic::And => left.combine(spv::LogicalAnd, right),
        Logic::Or => left.combine(spv::LogicalOr, right),
        Logic::Equal => left.combine(spv::LogicalEqual, right),
        Logic::Unequal => left.combine(spv::LogicalNotEqual, right),
        Logic::Less => !left & right,
        Logic::LessOrEqual => !left | right,
        Logic::Greater => left & !right,
        Logic::GreaterOrEqual => left | !right,
    })
}

/// A conversion from a boolean is a choice, and one to a boolean is a comparison.
fn as_choice<'c>(code: Code<'c>, kind: OpKind, ty: Type, operands: &[Value]) -> Option<Term<'c>> {
    let is_signed = match kind {
        spv::UConvert | spv::ConvertUToF | spv::ConvertFToU => false,
        spv::SConvert | spv::ConvertSToF | spv::ConvertFToS => true,
        _ => return None,
    };
    let (value, zero) = (code.term(*operands.first()?), || code.int(ty, 0));
    let (unit, float_unit) = if is_signed { (-1, -1.0) } else { (1, 1.0) };
    Some(match (value.is_boolean(), code.cx.scalar_type(ty) == Type::BOOL) {
        (false, false) => return None,
        (true, true) => value,
        (true, false) if zero().is_float() => value.select(zero().like(float_unit), zero()),
        (true, false) => value.select(zero().like(unit), zero()),
        (false, true) if !value.is_float() => (value & 1).ne(0),
        (false, true) if is_signed => value.le(float_unit),
        (false, true) => value.ge(float_unit),
    })
}
