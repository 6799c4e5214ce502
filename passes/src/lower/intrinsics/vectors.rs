//! Reductions, permutations and the other intrinsics that work across lanes.

use spirula_core::{Builder, Context, Flags, OpKind, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::Call;
use super::build::{Build, int_like};
use crate::lower::layout::lanes::{broadcast, construct, lane_count, lanes_of, member, shuffle, width};

/// The reductions that are not named as their step is.
const REDUCTION_STEPS: &[(&str, &str)] =
    &[("fmin", "minnum"), ("fmax", "maxnum"), ("fminimum", "minimum"), ("fmaximum", "maximum")];

/// Combines `start` and the lanes that `mask` enables, in order, as strict float sums must be.
pub(super) fn reduce(
    builder: &mut Builder<'_>,
    call: &Call<'_>,
    operation: &str,
    start: Option<Value>,
    vector: Value,
    mask: Option<Value>,
) -> Result<Value> {
    let cx = builder.cx;
    if call.ty == Type::BOOL && start.is_none() && cx.lanes(builder.type_of(vector)).is_some() {
        match operation {
            "or" | "umax" | "smin" => return Ok(builder.op(spv::Any, call.ty, &[vector])),
            "and" | "mul" | "umin" | "smax" => return Ok(builder.op(spv::All, call.ty, &[vector])),
            _ => {}
        }
    }
    let step = REDUCTION_STEPS.iter().find(|row| row.0 == operation).map_or(operation, |row| row.1);
    let mut total = start;
    for (index, lane) in (0..).zip(lanes_of(builder, vector)) {
        let Some(before) = total.replace(lane) else { continue };
        let mut after = call.apply(builder, step, call.ty, &[before, lane])?;
        if let Some(mask) = mask {
            let is_enabled = member(builder, mask, index);
            after = builder.select(is_enabled, after, before);
        }
        total = Some(after);
    }
    total.ok_or_else(|| call.malformed())
}

pub(super) fn reduce_partly(builder: &mut Builder<'_>, call: &Call<'_>, kind: OpKind) -> Result<Value> {
    let [mut total, vector] = call.first();
    let (narrow, wide) = (lane_count(builder.cx, call.ty), count_of(builder, vector));
    for start in (0..wide / narrow).map(|run| run * narrow) {
        let run = shuffle(builder, [vector, vector], start..start + narrow);
        total = builder.op_with_flags(kind, call.flags, call.ty, &[total, run]);
    }
    Ok(total)
}

fn count_of(builder: &Builder<'_>, vector: Value) -> u32 {
    lane_count(builder.cx, builder.type_of(vector))
}

/// The vector of integers `<0, 1, …>`.
pub(super) fn lane_numbers(cx: &Context, ty: Type) -> Value {
    let numbers: Vec<Value> = (0..lane_count(cx, ty)).map(|lane| cx.int(cx.scalar_type(ty), lane.into())).collect();
    cx.composite(ty, &numbers)
}

pub(super) fn steps(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    Ok(lane_numbers(builder.cx, call.ty))
}

pub(super) fn reverse(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [vector] = call.first();
    Ok(shuffle(builder, [vector, vector], (0..count_of(builder, vector)).rev()))
}

pub(super) fn extract(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let ([vector], start) = (call.first(), call.immediate(builder.cx, 1)?);
    let end = start.saturating_add(lane_count(builder.cx, call.ty));
    call.require(end <= count_of(builder, vector))?;
    Ok(shuffle(builder, [vector, vector], start..end))
}

pub(super) fn insert(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let ([vector, run], start) = (call.first(), call.immediate(builder.cx, 2)?);
    let (count, length) = (count_of(builder, vector), count_of(builder, run));
    call.require(start.saturating_add(length) <= count)?;
    let widened = shuffle(builder, [run, run], (0..count).map(|lane| lane % length));
    let pick = |lane| if (start..start + length).contains(&lane) { count + lane - start } else { lane };
    Ok(shuffle(builder, [vector, widened], (0..count).map(pick)))
}

pub(super) fn splice(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (count, amount) = (lane_count(builder.cx, call.ty), call.immediate(builder.cx, 2)?);
    call.require(amount <= count)?;
    let start = if call.name.ends_with("left") { amount } else { count - amount };
    Ok(shuffle(builder, call.first(), start..start + count))
}

pub(super) fn interleave(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let count = count_of(builder, *call.operands.first().ok_or_else(|| call.malformed())?);
    let sources = (0..count).flat_map(|lane| call.operands.iter().map(move |&vector| (vector, lane)));
    let lanes: Vec<Value> = sources.map(|(vector, lane)| member(builder, vector, lane)).collect();
    Ok(construct(builder, call.ty, &lanes))
}

pub(super) fn deinterleave(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (&[vector], Some(factor @ 1..=8)) = (call.operands, builder.cx.member_count(call.ty)) else {
        return Err(call.malformed());
    };
    let count = count_of(builder, vector);
    let strand = |first| shuffle(builder, [vector, vector], (first..count).step_by(factor as usize));
    let strands: Vec<Value> = (0..factor as u32).map(strand).collect();
    Ok(construct(builder, call.ty, &strands))
}

/// Lane `i` is whether `base + i < limit`, without wrapping.
pub(super) fn active_lane_mask(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [base, limit]) = (builder.cx, call.first());
    let ty = cx.int_type(width(cx, builder.type_of(base)).max(32));
    let [base, limit] = [base, limit].map(|operand| builder.resize(llvm::ZExt, operand, ty));
    let remaining = builder.binary(ocl::u_sub_sat, limit, base);
    let remaining = broadcast(builder, call.ty, remaining);
    Ok(builder.test("ult", lane_numbers(cx, cx.shaped_like(call.ty, ty)), remaining))
}

pub(super) fn explicit_length(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let ty = builder.cx.int_type(width(builder.cx, builder.type_of(call.operands[0])).max(32));
    let [count, factor] = call.first().map(|operand| builder.resize(llvm::ZExt, operand, ty));
    let length = builder.binary(ocl::u_min, count, factor);
    Ok(builder.resize(llvm::ZExt, length, call.ty))
}

pub(super) fn count_trailing_zero_lanes(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [vector]) = (builder.cx, call.first());
    let is_set = builder.test_number("ne", vector, 0);
    let lanes = lanes_of(builder, is_set);
    let none = cx.int(call.ty, lanes.len() as u64);
    let earlier = |count, (lane, &is_set)| builder.select(is_set, cx.int(call.ty, lane as u64), count);
    Ok(lanes.iter().enumerate().rev().fold(none, earlier))
}

/// Moves the enabled lanes to the front. The count never passes the lane that is being read, so it is in range.
pub(super) fn compress(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [vector, mask, mut result] = call.first();
    let mut count = builder.cx.literal(0);
    for (lane, is_enabled) in lanes_of(builder, vector).into_iter().zip(lanes_of(builder, mask)) {
        let extended = builder.op(llvm::InsertElement, call.ty, &[result, lane, count]);
        result = builder.select(is_enabled, extended, result);
        let step = builder.resize(llvm::ZExt, is_enabled, Type::I32);
        count = builder.binary(llvm::Add, count, step);
    }
    Ok(result)
}

pub(super) fn last_active(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [vector, mask, passed] = call.first();
    let lanes = lanes_of(builder, vector).into_iter().zip(lanes_of(builder, mask));
    Ok(lanes.fold(passed, |last, (lane, is_enabled)| builder.select(is_enabled, lane, last)))
}

pub(super) fn match_any(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [vector, needles, mask] = call.first();
    let mut found = builder.cx.zero(int_like(builder.cx, call.ty, 1));
    for needle in lanes_of(builder, needles) {
        let needle = broadcast(builder, call.ty, needle);
        let matches = builder.test("eq", vector, needle);
        found = builder.binary(llvm::Or, found, matches);
    }
    Ok(builder.binary(llvm::And, found, mask))
}

/// Matrices are stored column by column.
pub(super) fn transpose(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let ([matrix], rows, columns) = (call.first(), call.immediate(builder.cx, 1)?, call.immediate(builder.cx, 2)?);
    let count = count_of(builder, matrix);
    call.require(rows.checked_mul(columns) == Some(count))?;
    Ok(shuffle(builder, [matrix, matrix], (0..count).map(|lane| lane % columns * rows + lane / columns)))
}

/// Sums whole-matrix products, one for each position along the inner dimension.
pub(super) fn multiply_matrices(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [left, right]) = (builder.cx, call.first());
    let (rows, inner, columns) = (call.immediate(cx, 2)?, call.immediate(cx, 3)?, call.immediate(cx, 4)?);
    let count = lane_count(cx, call.ty);
    let counts = [rows.checked_mul(inner), inner.checked_mul(columns), rows.checked_mul(columns)];
    call.require(counts == [count_of(builder, left), count_of(builder, right), count].map(Some))?;
    let is_float = cx.float_kind(call.ty).is_some();
    let (multiply, add) = if is_float { (llvm::FMul, llvm::FAdd) } else { (llvm::Mul, llvm::Add) };
    let flags = call.flags & Flags::FAST;
    let mut total = None;
    for step in 0..inner {
        let column = shuffle(builder, [left, left], (0..count).map(|lane| step * rows + lane % rows));
        let row = shuffle(builder, [right, right], (0..count).map(|lane| lane / rows * inner + step));
        let product = builder.op_with_flags(multiply, flags, call.ty, &[column, row]);
        total = Some(total.map_or(product, |total| builder.op_with_flags(add, flags, call.ty, &[total, product])));
    }
    total.ok_or_else(|| call.malformed())
}
