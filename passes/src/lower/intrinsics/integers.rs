//! The integer intrinsics that no one operation stands for, and hints about values.

use spirula_core::{Builder, ConstantKind, Error, Result, Type, Value, limits};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::Call;
use super::build::{Build, int_like, integer_range};
use crate::lower::layout::lanes::{broadcast, width};

/// What an integer operation comes to on `i1`.
#[derive(Clone, Copy)]
pub(super) enum OnBooleans {
    False,
    Left,
    Right,
    NotLeft,
    And,
    Or,
    /// The left is clear and the right is set.
    Less,
    /// The left is set and the right is clear.
    Greater,
}

impl OnBooleans {
    pub(super) fn build(self, builder: &mut Builder<'_>, operands: &[Value]) -> Value {
        let left = operands[0];
        match self {
            Self::False => builder.cx.zero(builder.type_of(left)),
            Self::Left => left,
            Self::Right => operands[1],
            Self::NotLeft => builder.not(left),
            Self::And => builder.binary(llvm::And, left, operands[1]),
            Self::Or => builder.binary(llvm::Or, left, operands[1]),
            Self::Less => builder.test("ult", left, operands[1]),
            Self::Greater => builder.test("ugt", left, operands[1]),
        }
    }
}

fn is_signed(call: &Call<'_>) -> bool {
    call.name.starts_with('s')
}

pub(super) fn three_way_compare(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [left, right] = call.first();
    let predicates = if is_signed(call) { ["slt", "sgt"] } else { ["ult", "ugt"] };
    let [is_less, is_greater] = predicates.map(|predicate| builder.test(predicate, left, right));
    let not_less = builder.resize(llvm::ZExt, is_greater, call.ty);
    Ok(builder.select(is_less, builder.cx.signed_int(call.ty, -1), not_less))
}

/// The shift overflows if shifting back does not give the operand.
pub(super) fn saturating_shift(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [value, amount] = call.first();
    let [least, greatest] = integer_range(builder.cx, call.ty, is_signed(call));
    let shifted = builder.binary(llvm::Shl, value, amount);
    let restored = builder.binary(if is_signed(call) { llvm::AShr } else { llvm::LShr }, shifted, amount);
    let mut bound = greatest;
    if is_signed(call) {
        let is_negative = builder.test_number("slt", value, 0);
        bound = builder.select(is_negative, least, greatest);
    }
    let fits = builder.test("eq", restored, value);
    Ok(builder.select(fits, shifted, bound))
}

/// Computes at twice the width, where nothing overflows, and rounds down as LLVM's own expansion does.
pub(super) fn fixed_point(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, is_signed) = (builder.cx, is_signed(call));
    let (scale, bits) = (call.immediate(cx, 2)?, width(cx, call.ty));
    call.require(scale <= bits)?;
    if 2 * bits > limits::INTEGER_WIDTH {
        return Err(Error::limit(format!("fixed-point numbers may have {} bits at most", limits::INTEGER_WIDTH / 2)));
    }
    let wide = int_like(cx, call.ty, 2 * bits);
    let extension = if is_signed { llvm::SExt } else { llvm::ZExt };
    let [left, right] = call.first().map(|operand| builder.resize(extension, operand, wide));
    let mut result = if call.name.contains("mul") {
        let product = builder.binary(llvm::Mul, left, right);
        builder.with_number(if is_signed { llvm::AShr } else { llvm::LShr }, product, scale.into())
    } else {
        let scaled = builder.with_number(llvm::Shl, left, scale.into());
        if is_signed { divide_down(builder, scaled, right) } else { builder.binary(llvm::UDiv, scaled, right) }
    };
    if call.name.ends_with(".sat") {
        let [least, greatest] =
            integer_range(cx, call.ty, is_signed).map(|bound| builder.resize(extension, bound, wide));
        result = builder.binary(if is_signed { ocl::s_min } else { ocl::u_min }, result, greatest);
        if is_signed {
            result = builder.binary(ocl::s_max, result, least);
        }
    }
    Ok(builder.resize(extension, result, call.ty))
}

fn divide_down(builder: &mut Builder<'_>, dividend: Value, divisor: Value) -> Value {
    let quotient = builder.binary(llvm::SDiv, dividend, divisor);
    let product = builder.binary(llvm::Mul, quotient, divisor);
    let is_inexact = builder.test("ne", product, dividend);
    let signs = builder.binary(llvm::Xor, dividend, divisor);
    let is_negative = builder.test_number("slt", signs, 0);
    let is_too_high = builder.binary(llvm::And, is_inexact, is_negative);
    let correction = builder.resize(llvm::SExt, is_too_high, builder.type_of(quotient));
    builder.binary(llvm::Add, quotient, correction)
}

pub(super) fn carryless_multiply(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [left, right]) = (builder.cx, call.first());
    let zero = cx.zero(call.ty);
    let product = builder.repeat(cx.literal(width(cx, call.ty)), Some(zero), |builder, index, product| {
        let position = builder.resize(llvm::ZExt, index, cx.scalar_type(call.ty));
        let position = broadcast(builder, call.ty, position);
        let rest = builder.binary(llvm::LShr, right, position);
        let is_set = builder.resize(llvm::ZExt, rest, cx.shaped_like(call.ty, Type::BOOL));
        let shifted = builder.binary(llvm::Shl, left, position);
        let term = builder.select(is_set, shifted, zero);
        Some(builder.binary(llvm::Xor, product?, term))
    });
    product.ok_or_else(|| call.malformed())
}

pub(super) fn assume(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    if !call.operands[0].is_constant() && call.target.allows_op(spv::AssumeTrueKHR) {
        builder.effect(spv::AssumeTrueKHR, &call.operands[..1]);
    }
    Ok(())
}

pub(super) fn expect(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    if call.target.allows_op(spv::ExpectKHR) && call.target.has_type(builder.cx, call.ty) {
        return Ok(builder.op(spv::ExpectKHR, call.ty, &call.operands[..2]));
    }
    Ok(call.operands[0])
}

pub(super) fn is_constant(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let cx = builder.cx;
    let is_manifest = |&value: &Value| {
        !matches!(cx.constant_kind(value), None | Some(ConstantKind::Address(_) | ConstantKind::Expression { .. }))
    };
    let operand = call.operands[0];
    Ok(cx.int(call.ty, (is_manifest(&operand) && cx.constant_operands(operand).iter().all(is_manifest)).into()))
}
