//! Reductions, permutations and the other intrinsics that work across lanes.

use spirula_core::{Flags, OpKind, Result, Type};
use spirula_spv::{self as spv, ocl};

use super::Call;
use crate::expression::{Code, Term};

/// The reductions that are not named as their step is.
const REDUCTION_STEPS: &[(&str, &str)] =
    &[("fmin", "minnum"), ("fmax", "maxnum"), ("fminimum", "minimum"), ("fmaximum", "maximum")];

/// Combines `start` and the lanes that `mask` enables, in order, as strict float sums must be.
pub(super) fn reduce<'c>(
    call: &Call<'c>,
    operation: &'c str,
    start: Option<Term<'c>>,
    vector: Term<'c>,
    mask: Option<Term<'c>>,
) -> Result<Term<'c>> {
    let code = call.code;
    if call.ty == Type::BOOL && start.is_none() && code.cx.lanes(vector.ty).is_some() {
        match operation {
            "or" | "umax" | "smin" => return Ok(code.op(spv::Any, call.ty, &[vector.value])),
            "and" | "mul" | "umin" | "smax" => return Ok(code.op(spv::All, call.ty, &[vector.value])),
            _ => {}
        }
    }
    let step = REDUCTION_STEPS.iter().find(|row| row.0 == operation).map_or(operation, |row| row.1);
    let mut total = start;
    for (index, lane) in (0..).zip(vector.lanes()) {
        let Some(before) = total.replace(lane) else { continue };
        let after = call.apply(step, call.ty, &[before, lane])?;
        total = Some(mask.map_or(after, |mask| mask.member(index).select(after, before)));
    }
    total.ok_or_else(|| call.malformed())
}

pub(super) fn reduce_partly<'c>(call: &Call<'c>, kind: OpKind) -> Result<Term<'c>> {
    let ([start, vector], length) = (call.first(), call.lane_count());
    let runs = (0..vector.lane_count() / length).map(|run| vector.permute(run * length..(run + 1) * length));
    Ok(runs.fold(start, |total, run| total.combine_with(kind, call.flags, run)))
}

/// The vector of integers `<0, 1, …>`.
pub(super) fn lane_numbers(code: Code<'_>, ty: Type) -> Term<'_> {
    let lanes = 0..code.cx.lanes(ty).unwrap_or(1);
    code.construct(ty, lanes.map(|lane| code.int(code.cx.scalar_type(ty), lane.into())))
}

pub(super) fn steps<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    Ok(lane_numbers(call.code, call.ty))
}

pub(super) fn reverse<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [vector] = call.first();
    Ok(vector.permute((0..vector.lane_count()).rev()))
}

pub(super) fn extract<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([vector], start) = (call.first(), call.immediate(1)?);
    let end = start.saturating_add(call.lane_count());
    call.require(end <= vector.lane_count())?;
    Ok(vector.permute(start..end))
}

pub(super) fn insert<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([vector, run], start) = (call.first(), call.immediate(2)?);
    let (count, length) = (vector.lane_count(), run.lane_count());
    call.require(start.saturating_add(length) <= count)?;
    let widened = run.permute((0..count).map(|lane| lane % length));
    let pick = |lane| if (start..start + length).contains(&lane) { count + lane - start } else { lane };
    Ok(vector.shuffle(widened, (0..count).map(pick)))
}

pub(super) fn splice<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([first, second], count, amount) = (call.first(), call.lane_count(), call.immediate(2)?);
    call.require(amount <= count)?;
    let start = if call.name.ends_with("left") { amount } else { count - amount };
    Ok(first.shuffle(second, start..start + count))
}

pub(super) fn interleave<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let count = call.operands.first().ok_or_else(|| call.malformed())?.lane_count();
    let lanes = (0..count).flat_map(|lane| call.operands.iter().map(move |vector| vector.member(lane)));
    Ok(call.code.construct(call.ty, lanes))
}

pub(super) fn deinterleave<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (&[vector], Some(factor @ 1..=8)) = (&call.operands[..], call.code.cx.member_count(call.ty)) else {
        return Err(call.malformed());
    };
    let strand = |first| vector.permute((first..vector.lane_count()).step_by(factor as usize));
    Ok(call.code.construct(call.ty, (0..factor as u32).map(strand)))
}

/// Lane `i` is whether `base + i < limit`, without wrapping.
pub(super) fn active_lane_mask<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [base, limit] = call.first().map(|operand| operand.resize(call.operands[0].width().max(32)));
    let remaining = limit.combine(ocl::u_sub_sat, base).spread_over(call.ty);
    Ok(lane_numbers(call.code, remaining.ty).below(remaining))
}

pub(super) fn explicit_length<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [count, factor] = call.first().map(|operand| operand.resize(call.operands[0].width().max(32)));
    Ok(count.combine(ocl::u_min, factor).resize(call.width()))
}

pub(super) fn count_trailing_zero_lanes<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let is_set = call.operands[0].ne(0);
    let earlier = |count: Term<'c>, lane| count.unless(is_set.member(lane), u64::from(lane));
    Ok((0..is_set.lane_count()).rev().fold(call.number(is_set.lane_count().into()), earlier))
}

/// Moves the enabled lanes to the front. The count never passes the lane that is being read, so it is in range.
pub(super) fn compress<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (code, [vector, mask, mut result]) = (call.code, call.first());
    let mut count = code.int(Type::I32, 0);
    for (lane, is_enabled) in vector.lanes().zip(mask.lanes()) {
        let extended = code.op(spirula_llvm::InsertElement, call.ty, &[result.value, lane.value, count.value]);
        result = result.unless(is_enabled, extended);
        count = count + is_enabled.resize(32);
    }
    Ok(result)
}

pub(super) fn last_active<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [vector, mask, passed] = call.first();
    Ok(vector.lanes().zip(mask.lanes()).fold(passed, |last, (lane, is_enabled)| last.unless(is_enabled, lane)))
}

pub(super) fn match_any<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [vector, needles, mask] = call.first();
    Ok(needles.lanes().fold(mask.like(0), |found, needle| found | vector.eq(needle.spread(vector))) & mask)
}

/// Matrices are stored column by column.
pub(super) fn transpose<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([matrix], rows, columns) = (call.first(), call.immediate(1)?, call.immediate(2)?);
    call.require(rows.checked_mul(columns) == Some(matrix.lane_count()))?;
    Ok(matrix.permute((0..matrix.lane_count()).map(|lane| lane % columns * rows + lane / columns)))
}

/// Sums whole-matrix products, one for each position along the inner dimension.
pub(super) fn multiply_matrices<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([left, right], count) = (call.first(), call.lane_count());
    let (rows, inner, columns) = (call.immediate(2)?, call.immediate(3)?, call.immediate(4)?);
    let counts = [rows.checked_mul(inner), inner.checked_mul(columns), rows.checked_mul(columns)];
    call.require(counts == [left.lane_count(), right.lane_count(), count].map(Some))?;
    let (multiply, add) = if left.is_float() { (spv::FMul, spv::FAdd) } else { (spv::IMul, spv::IAdd) };
    let flags = call.flags & Flags::FAST;
    let product = |step| {
        let column = left.permute((0..count).map(|lane| step * rows + lane % rows));
        let row = right.permute((0..count).map(|lane| lane / rows * inner + step));
        column.combine_with(multiply, flags, row)
    };
    let total = (0..inner).map(product).reduce(|total, product| total.combine_with(add, flags, product));
    total.ok_or_else(|| call.malformed())
}
