//! The families of intrinsics that are named after another operation: reductions, constrained floats and predicated
//! vector operations.

use spirula_core::{Builder, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::build::Build;
use super::{Call, floats, masked, vectors};
use crate::lower::layout::lanes::broadcast;

pub(super) fn lower(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Option<Value>> {
    let has_factor = |stem| call.name.strip_prefix(stem).is_some_and(|factor: &str| factor.parse::<u8>().is_ok());
    if let Some(operation) = call.name.strip_prefix("vector.reduce.") {
        let (&vector, start) = call.operands.split_last().ok_or_else(|| call.malformed())?;
        vectors::reduce(builder, call, operation, start.first().copied(), vector, None).map(Some)
    } else if let Some(operation) = call.name.strip_prefix("experimental.constrained.") {
        constrained(builder, call, operation).map(Some)
    } else if let Some(operation) = call.name.strip_prefix("vp.") {
        predicated(builder, call, operation)
    } else if let Some(operation) = call.name.strip_prefix("experimental.vector.histogram.") {
        masked::update_histogram(builder, call, operation).map(|()| None)
    } else if has_factor("vector.interleave") {
        vectors::interleave(builder, call).map(Some)
    } else if has_factor("vector.deinterleave") {
        vectors::deinterleave(builder, call).map(Some)
    } else if call.name.starts_with("instrprof.") && call.ty == Type::VOID {
        call.warning.set(Some("is left out, as there is no profiling runtime on the device"));
        Ok(None)
    } else {
        Err(call.unknown())
    }
}

fn compare(builder: &mut Builder<'_>, call: &Call<'_>, operands: &[Value]) -> Result<Value> {
    match (call.metadata(builder.cx).next(), operands) {
        (Some(predicate), &[left, right]) => Ok(builder.test(predicate, left, right)),
        _ => Err(call.malformed()),
    }
}

/// Devices have no exception flags, and round arithmetic to nearest. Only conversions can be told another mode.
fn constrained(builder: &mut Builder<'_>, call: &Call<'_>, operation: &str) -> Result<Value> {
    let is_directed =
        call.metadata(builder.cx).any(|text| text.starts_with("round.") && !floats::DEFAULT_ROUNDING.contains(&text));
    call.require(!call.operands.is_empty())?;
    match (operation, is_directed) {
        ("fcmp" | "fcmps", _) => compare(builder, call, call.operands),
        ("fptrunc", true) => floats::directed_convert(builder, call, spv::FConvert),
        ("sitofp", true) => floats::directed_convert(builder, call, spv::ConvertSToF),
        ("uitofp", true) => floats::directed_convert(builder, call, spv::ConvertUToF),
        _ => {
            if is_directed {
                call.warning.set(Some("assumes a rounding mode that the device is not in, and will round to nearest"));
            }
            call.apply(builder, operation, call.ty, call.operands)
        }
    }
}

/// The last operands are a mask and a length. The lanes that they disable are poison, so most operations ignore them.
fn predicated(builder: &mut Builder<'_>, call: &Call<'_>, operation: &str) -> Result<Option<Value>> {
    let cx = builder.cx;
    let [ref operands @ .., mask, length] = *call.operands else { return Err(call.malformed()) };
    let enabled = |builder: &mut Builder<'_>, mask: Value| {
        let shape = builder.type_of(mask);
        let length = broadcast(builder, shape, length);
        let is_inside = builder.test("ult", vectors::lane_numbers(cx, builder.type_of(length)), length);
        builder.binary(llvm::And, mask, is_inside)
    };
    let result = match (operation, operands) {
        ("select", &[condition, if_true]) => builder.select(condition, if_true, mask),
        ("merge", &[condition, if_true]) => {
            let condition = enabled(builder, condition);
            builder.select(condition, if_true, mask)
        }
        ("load" | "gather", &[address]) => {
            let operands = &[address, enabled(builder, mask), cx.undef(call.ty)];
            masked::load(builder, &Call { operands, ..*call })?
        }
        ("store" | "scatter", &[value, address]) => {
            let operands = &[value, address, enabled(builder, mask)];
            return masked::store(builder, &Call { operands, ..*call }).map(|()| None);
        }
        ("udiv" | "sdiv" | "urem" | "srem", &[dividend, divisor]) => {
            let enabled = enabled(builder, mask);
            let divisor = builder.select(enabled, divisor, cx.int(call.ty, 1));
            call.apply(builder, operation, call.ty, &[dividend, divisor])?
        }
        ("icmp" | "fcmp", _) => compare(builder, call, operands)?,
        ("trunc", &[value]) => builder.op(llvm::Trunc, call.ty, &[value]),
        ("roundtozero", _) => call.apply(builder, "trunc", call.ty, operands)?,
        (_, &[start, vector]) if operation.starts_with("reduce.") => {
            let enabled = Some(enabled(builder, mask));
            vectors::reduce(builder, call, &operation["reduce.".len()..], Some(start), vector, enabled)?
        }
        _ => call.apply(builder, operation, call.ty, operands)?,
    };
    Ok(Some(result))
}
