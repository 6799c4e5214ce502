//! Arithmetic builtins that are more than one instruction, always or on targets that lack theirs.

use smallvec::{SmallVec, smallvec};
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
    let [left, right] = [(operands[0], is_first_signed), (operands[1], is_second_signed)].map(|(value, is_signed)| {
        let vector = call.bitcast(value, narrow);
        call.resize(vector, cx.vector_type(call.result, lanes), is_signed)
    });
    let products = call.builder.binary(spv::IMul, left, right);
    let mut sum = call.member(products, 0);
    for lane in 1..lanes {
        let product = call.member(products, lane);
        sum = call.builder.binary(spv::IAdd, sum, product);
    }
    Ok(Some(match kind {
        spv::SDot | spv::UDot | spv::SUDot => sum,
        spv::UDotAccSat => call.builder.binary(ocl::u_add_sat, sum, operands[2]),
        _ => call.builder.binary(ocl::s_add_sat, sum, operands[2]),
    }))
}

fn two_halves(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let (cx, left, right) = (call.cx, operands[0], operands[1]);
    let ty = call.type_of(left);
    let is_pair = cx.member_count(call.result) == Some(2)
        && [0, 1].map(|half| cx.member_type(call.result, half)) == [Some(ty); 2];
    call.require(is_pair && cx.int_width(ty).is_some(), "integers, and a pair of them as its result")?;
    let builder = &mut *call.builder;
    let halves: SmallVec<[Value; 2]> = if matches!(kind, spv::IAddCarry | spv::ISubBorrow) {
        let low = builder.binary(if kind == spv::IAddCarry { spv::IAdd } else { spv::ISub }, left, right);
        let wraps = builder.compare(spv::ULessThan, if kind == spv::IAddCarry { low } else { left }, right);
        smallvec![low, builder.op(spv::Select, ty, &[wraps, cx.int(ty, 1), cx.zero(ty)])]
    } else {
        let high = if kind == spv::UMulExtended { ocl::u_mul_hi } else { ocl::s_mul_hi };
        smallvec![builder.binary(spv::IMul, left, right), builder.binary(high, left, right)]
    };
    Ok(Some(call.construct(call.result, &halves)))
}

/// Shifts stand for a bit field. They would pass the width for an empty field, which is therefore chosen apart.
fn bit_field(call: &mut Call<'_, '_>, kind: OpKind, operands: &[Value]) -> Lowered {
    let (cx, ty) = (call.cx, call.result);
    let (&[base, .., offset, count], Some(width)) = (operands, cx.int_width(ty)) else {
        return Err(call.needs("integers"));
    };
    let [offset, count] = [offset, count].map(|number| {
        let lane = call.resize(number, cx.scalar_type(ty), false);
        call.splat(lane)
    });
    let builder = &mut *call.builder;
    let is_empty = builder.compare(spv::IEqual, count, cx.zero(ty));
    let spare = builder.binary(spv::ISub, cx.int(ty, width.into()), count);
    let choices = if kind == spv::BitFieldInsert {
        let ones = builder.binary(spv::ShiftRightLogical, cx.signed_int(ty, -1), spare);
        let [mask, field] = [ones, operands[1]].map(|bits| builder.binary(spv::ShiftLeftLogical, bits, offset));
        [base, builder.op(ocl::bitselect, ty, &[base, field, mask])]
    } else {
        let above = builder.binary(spv::ISub, spare, offset);
        let topmost = builder.binary(spv::ShiftLeftLogical, base, above);
        let shift = if kind == spv::BitFieldSExtract { spv::ShiftRightArithmetic } else { spv::ShiftRightLogical };
        [cx.zero(ty), builder.binary(shift, topmost, spare)]
    };
    Ok(Some(builder.op(spv::Select, ty, &[is_empty, choices[0], choices[1]])))
}
