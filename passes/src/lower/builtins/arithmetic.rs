//! Arithmetic builtins that are more than one instruction, always or on targets that lack theirs.

use smallvec::SmallVec;
use spirula_core::{OpKind, Type, Value};
use spirula_spv::{self as spv, ocl, packed_vector_format};

use super::call::{Call, Lowered};
use super::names::Hole;

/// `any(x)` and `all(x)`, which test sign bits.
pub(super) fn sign_bits(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (cx, [value]) = (call.cx, call.exactly()?);
    let ty = call.type_of(value);
    call.require(cx.int_width(ty).is_some(), "integers")?;
    let is_negative = call.builder.compare(spv::SLessThan, value, cx.zero(ty));
    let answer = if cx.lanes(ty).is_some() { call.builder.op(kind, Type::BOOL, &[is_negative]) } else { is_negative };
    call.boolean_result(answer)
}

/// `dot` and `dot_acc_sat` of vectors, or of bytes packed in words. `kind` is the form for two signed operands.
pub(super) fn integer_dot(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let mut operands: SmallVec<[Value; 4]> = call.arguments.into();
    call.require(operands.len() == if kind == spv::SDot { 2 } else { 3 }, "another number of arguments")?;
    let packed_signs = call.callee.holes.get(Hole::Signs);
    let is_signed = |side: usize| packed_signs.map_or(!call.is_unsigned(side), |signs| signs >> side & 1 == 1);
    let (plain, accumulating) = match (is_signed(0), is_signed(1)) {
        (true, true) => (spv::SDot, spv::SDotAccSat),
        (false, false) => (spv::UDot, spv::UDotAccSat),
        (is_first_signed, _) => {
            if !is_first_signed {
                operands.swap(0, 1);
            }
            (spv::SUDot, spv::SUDotAccSat)
        }
    };
    operands.extend(packed_signs.map(|_| call.cx.literal(packed_vector_format::PackedVectorFormat4x8Bit)));
    call.instruction(if kind == spv::SDot { plain } else { accumulating }, &mut operands)
}

/// What stands for `kind` if it cannot stand itself. The grammar has fixed the number of `operands`.
pub(super) fn expand(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let expansion = match kind {
        spv::Dot if call.cx.lanes(call.type_of(operands[0])).is_none() => {
            return Ok(call.build(spv::FMul, call.result, operands));
        }
        spv::SDot | spv::UDot | spv::SUDot | spv::SDotAccSat | spv::UDotAccSat | spv::SUDotAccSat => sum_of_products,
        spv::IAddCarry | spv::ISubBorrow | spv::UMulExtended | spv::SMulExtended => two_halves,
        spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract => bit_field,
        spv::BitReverse => return Ok(Some(call.intrinsic("bitreverse", operands[0]))),
        _ => return Ok(None),
    };
    if call.target.allows_op_on(call.cx, kind, call.result) { Ok(None) } else { expansion(call, kind, operands) }
}

fn sum_of_products(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let (cx, ty) = (call.cx, call.type_of(operands[0]));
    let narrow = if ty == Type::I32 { cx.vector_type(Type::I8, 4) } else { ty };
    let is_fit =
        cx.int_width(narrow).is_some() && cx.int_width(call.result).is_some() && ty == call.type_of(operands[1]);
    let lanes = cx.lanes(narrow).filter(|_| is_fit).ok_or_else(|| call.needs("two like vectors of integers"))?;
    let is_first_signed = !matches!(kind, spv::UDot | spv::UDotAccSat);
    let is_second_signed = matches!(kind, spv::SDot | spv::SDotAccSat);
    let width = cx.int_width(call.result).unwrap_or(32);
    Ok(Some(call.formula(|code| {
        let factor = |side: usize, is_signed| code.term(operands[side]).cast(narrow).resize_as(is_signed, width);
        let products = factor(0, is_first_signed) * factor(1, is_second_signed);
        let sum = (1..lanes).fold(products.member(0), |sum, lane| sum + products.member(lane));
        match kind {
            spv::SDot | spv::UDot | spv::SUDot => sum,
            spv::UDotAccSat => sum.combine(ocl::u_add_sat, code.term(operands[2])),
            _ => sum.combine(ocl::s_add_sat, code.term(operands[2])),
        }
    })))
}

fn two_halves(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let (cx, left, right) = (call.cx, operands[0], operands[1]);
    let ty = call.type_of(left);
    let is_pair = cx.member_count(call.result) == Some(2)
        && [0, 1].map(|half| cx.member_type(call.result, half)) == [Some(ty); 2];
    call.require(is_pair && cx.int_width(ty).is_some(), "integers, and a pair of them as its result")?;
    let pair = call.result;
    Ok(Some(call.formula(|code| {
        let (left, right) = (code.term(left), code.term(right));
        let halves = match kind {
            spv::IAddCarry => [left + right, (left + right).below(right).resize(left.width())],
            spv::ISubBorrow => [left - right, left.below(right).resize(left.width())],
            spv::UMulExtended => [left * right, left.combine(ocl::u_mul_hi, right)],
            _ => [left * right, left.combine(ocl::s_mul_hi, right)],
        };
        code.construct(pair, halves)
    })))
}

/// Shifts stand for a bit field. They would pass the width for an empty field, which is therefore chosen apart.
fn bit_field(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let (cx, ty) = (call.cx, call.result);
    let (&[base, .., offset, count], Some(width)) = (operands, cx.int_width(ty)) else {
        return Err(call.needs("integers"));
    };
    Ok(Some(call.formula(|code| {
        let [offset, count] = [offset, count].map(|number| code.term(number).resize(width).spread_over(ty));
        let (base, spare) = (code.term(base), count.like(u64::from(width)) - count);
        if kind == spv::BitFieldInsert {
            let (field, mask) = (code.term(operands[1]) << offset, (count.like(-1) >> spare) << offset);
            return code.op(ocl::bitselect, ty, &[base.value, field.value, mask.value]).unless(count.eq(0), base);
        }
        let topmost = base << (spare - offset);
        if kind == spv::BitFieldSExtract { topmost.shift_signed(spare) } else { topmost >> spare }
            .unless(count.eq(0), 0)
    })))
}
