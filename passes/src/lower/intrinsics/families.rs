//! The families of intrinsics that are named after another operation: reductions, constrained floats and predicated
//! vector operations.

use spirula_core::{Result, Type};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::{Call, floats, masked, vectors};
use crate::expression::Term;

pub(super) fn lower<'c>(call: &Call<'c>) -> Result<Option<Term<'c>>> {
    let has_factor = |stem| call.name.strip_prefix(stem).is_some_and(|factor: &str| factor.parse::<u8>().is_ok());
    if let Some(operation) = call.name.strip_prefix("vector.reduce.") {
        let (&vector, start) = call.operands.split_last().ok_or_else(|| call.malformed())?;
        vectors::reduce(call, operation, start.first().copied(), vector, None).map(Some)
    } else if let Some(operation) = call.name.strip_prefix("experimental.constrained.") {
        constrained(call, operation).map(Some)
    } else if let Some(operation) = call.name.strip_prefix("vp.") {
        predicated(call, operation)
    } else if let Some(operation) = call.name.strip_prefix("experimental.vector.histogram.") {
        masked::update_histogram(call, operation).map(|()| None)
    } else if has_factor("vector.interleave") {
        vectors::interleave(call).map(Some)
    } else if has_factor("vector.deinterleave") {
        vectors::deinterleave(call).map(Some)
    } else if call.name.starts_with("instrprof.") && call.ty == Type::VOID {
        call.warning.set(Some("is left out, as there is no profiling runtime on the device"));
        Ok(None)
    } else {
        Err(call.unknown())
    }
}

/// The comparison whose predicate is the call's metadata.
fn compare<'c>(call: &Call<'c>, operands: &[Term<'c>]) -> Result<Term<'c>> {
    let (Some(predicate), &[left, right]) = (call.metadata().next(), operands) else { return Err(call.malformed()) };
    let (cx, kind) = (call.code.cx, if left.is_float() { llvm::FCmp } else { llvm::ICmp });
    let attributes = cx.dictionary(&[("predicate", cx.str_attribute(predicate))]);
    Ok(call.code.op_with_attributes(kind, attributes, cx.shaped_like(left.ty, Type::BOOL), &[left.value, right.value]))
}

/// Devices have no exception flags, and round arithmetic to nearest. Only conversions can be told another mode.
fn constrained<'c>(call: &Call<'c>, operation: &'c str) -> Result<Term<'c>> {
    let is_directed =
        call.metadata().any(|text| text.starts_with("round.") && !floats::DEFAULT_ROUNDING.contains(&text));
    call.require(!call.operands.is_empty())?;
    match (operation, is_directed) {
        ("fcmp" | "fcmps", _) => compare(call, &call.operands),
        ("fptrunc", true) => floats::directed_convert(call, spv::FConvert),
        ("sitofp", true) => floats::directed_convert(call, spv::ConvertSToF),
        ("uitofp", true) => floats::directed_convert(call, spv::ConvertUToF),
        _ => {
            if is_directed {
                call.warning.set(Some("assumes a rounding mode that the device is not in, and will round to nearest"));
            }
            call.apply(operation, call.ty, &call.operands)
        }
    }
}

/// The last operands are a mask and a length. The lanes that they disable are poison, so most operations ignore them.
fn predicated<'c>(call: &Call<'c>, operation: &'c str) -> Result<Option<Term<'c>>> {
    let code = call.code;
    let [ref operands @ .., mask, length] = *call.operands else { return Err(call.malformed()) };
    let enabled = |mask: Term<'c>| {
        let length = length.spread(mask);
        mask & vectors::lane_numbers(code, length.ty).below(length)
    };
    let result = match (operation, operands) {
        ("select", &[condition, if_true]) => condition.select(if_true, mask),
        ("merge", &[condition, if_true]) => enabled(condition).select(if_true, mask),
        ("load" | "gather", &[address]) => {
            masked::load(&call.with(&[address, enabled(mask), code.term(code.cx.undef(call.ty))]))?
        }
        ("store" | "scatter", &[value, address]) => {
            return masked::store(&call.with(&[value, address, enabled(mask)])).map(|()| None);
        }
        ("udiv" | "sdiv" | "urem" | "srem", &[dividend, divisor]) => {
            call.apply(operation, call.ty, &[dividend, enabled(mask).select(divisor, 1)])?
        }
        ("icmp" | "fcmp", _) => compare(call, operands)?,
        ("trunc", &[value]) => value.resize(call.width()),
        ("roundtozero", _) => call.apply("trunc", call.ty, operands)?,
        (_, &[start, vector]) if operation.starts_with("reduce.") => {
            vectors::reduce(call, &operation["reduce.".len()..], Some(start), vector, Some(enabled(mask)))?
        }
        _ => call.apply(operation, call.ty, operands)?,
    };
    Ok(Some(result))
}
