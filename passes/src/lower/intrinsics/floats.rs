//! The float intrinsics that no one operation stands for. None of the expansions touches memory.

use spirula_core::{Attribute, Builder, Error, Flags, OpKind, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, fp_rounding_mode, ocl};

use super::Call;
use super::build::{Build, int_like, integer_range};
use crate::lower::layout::lanes::{broadcast, construct, width};

/// The rounding arguments that hold of a device as it is.
pub(super) const DEFAULT_ROUNDING: &[&str] = &["round.dynamic", "round.tonearest"];

const ROUNDING_MODES: &[(&str, u32)] = &[
    ("round.tonearest", fp_rounding_mode::RTE),
    ("round.towardzero", fp_rounding_mode::RTZ),
    ("round.upward", fp_rounding_mode::RTP),
    ("round.downward", fp_rounding_mode::RTN),
];

/// The landmarks among the bit patterns of a float format.
struct Format {
    fraction_bits: u32,
    sign: u64,
    infinity: u64,
    least_normal: u64,
    /// The bit that makes a NaN quiet.
    quiet: u64,
}

impl Format {
    /// The format of the call's first operand.
    fn of(builder: &Builder<'_>, call: &Call<'_>) -> Result<Format> {
        let kind = builder.cx.float_kind(builder.type_of(call.operands[0]));
        let kind = kind.filter(|kind| kind.width() >= 16).ok_or_else(|| call.malformed())?;
        let fraction_bits = kind.precision() - 1;
        let (sign, least_normal) = (1 << (kind.width() - 1), 1 << fraction_bits);
        Ok(Format { fraction_bits, sign, infinity: sign - least_normal, least_normal, quiet: least_normal / 2 })
    }
}

pub(super) fn pair(builder: &mut Builder<'_>, call: &Call<'_>, kinds: [OpKind; 2]) -> Result<Value> {
    let ty = builder.type_of(call.operands[0]);
    let members = kinds.map(|kind| builder.op_with_flags(kind, call.flags, ty, &call.operands[..1]));
    Ok(construct(builder, call.ty, &members))
}

/// `powi`. A constant exponent takes squares and products, as on LLVM's own targets.
pub(super) fn power(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (one, [mut square, exponent]) = (builder.cx.float(call.ty, 1.0), call.first());
    let Some(exponent) = builder.cx.signed_bits(exponent) else { return with_exponent(builder, call, ocl::pown) };
    let mut apply = |kind, left, right| builder.op_with_flags(kind, call.flags, call.ty, &[left, right]);
    let (mut rest, mut product) = (exponent.unsigned_abs(), None);
    while rest != 0 {
        if rest & 1 == 1 {
            product = Some(product.map_or(square, |product| apply(llvm::FMul, product, square)));
        }
        rest >>= 1;
        if rest != 0 {
            square = apply(llvm::FMul, square, square);
        }
    }
    let product = product.unwrap_or(one);
    Ok(if exponent < 0 { apply(llvm::FDiv, one, product) } else { product })
}

/// SPIR-V wants an `i32` for each lane. A wider exponent is clamped, and keeps its parity for a negative base's sake.
pub(super) fn with_exponent(builder: &mut Builder<'_>, call: &Call<'_>, kind: OpKind) -> Result<Value> {
    let (cx, [value, mut exponent]) = (builder.cx, call.first());
    let ty = builder.type_of(exponent);
    if width(cx, ty) > 32 {
        let parity = builder.with_number(llvm::And, exponent, 1);
        exponent = builder.with_number(ocl::s_min, exponent, (i32::MAX - 1).into());
        exponent = builder.with_number(ocl::s_max, exponent, i32::MIN.into());
        exponent = builder.binary(llvm::Or, exponent, parity);
    }
    let exponent = builder.resize(llvm::SExt, exponent, int_like(cx, ty, 32));
    let exponent = broadcast(builder, call.ty, exponent);
    Ok(builder.op_with_flags(kind, call.flags, call.ty, &[value, exponent]))
}

pub(super) fn round_to_integer(builder: &mut Builder<'_>, call: &Call<'_>, rounding: OpKind) -> Result<Value> {
    let rounded = builder.unary(rounding, call.operands[0]);
    Ok(builder.op(llvm::FPToSI, call.ty, &[rounded]))
}

/// `frexp`, on the bits, so that it is exact for subnormals on a device that flushes them.
pub(super) fn split_exponent(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [value], format) = (builder.cx, call.first(), Format::of(builder, call)?);
    let ty = builder.type_of(value);
    let exponent_bits = i64::from(width(cx, ty) - 1 - format.fraction_bits);
    let half_exponent = (1 << (exponent_bits - 1)) - 2;
    let bits = builder.float_bits(value);
    let int = builder.type_of(bits);
    let magnitude = builder.binary(llvm::And, bits, cx.int(int, format.sign - 1));
    let leading_zeros = builder.unary(ocl::clz, magnitude);
    let shift = builder.with_number(ocl::u_sub_sat, leading_zeros, exponent_bits);
    let normal = builder.binary(llvm::Shl, magnitude, shift);

    let field = builder.with_number(llvm::LShr, normal, format.fraction_bits.into());
    let biased = builder.binary(llvm::Sub, field, shift);
    let exponent = builder.with_number(llvm::Sub, biased, half_exponent);
    let fraction = builder.binary(llvm::And, normal, cx.int(int, format.least_normal - 1));
    let sign = builder.binary(llvm::Xor, bits, magnitude);
    let signed = builder.binary(llvm::Or, fraction, sign);
    let significand = builder.with_number(llvm::Or, signed, half_exponent << format.fraction_bits);

    let is_ordinary = is_between(builder, magnitude, 1, format.infinity - 1);
    let significand = builder.select(is_ordinary, significand, bits);
    let exponent = builder.select(is_ordinary, exponent, cx.zero(int));
    let exponent_type = cx.member_type(call.ty, 1).ok_or_else(|| call.malformed())?;
    let members = [builder.bitcast(significand, ty), builder.resize(llvm::SExt, exponent, exponent_type)];
    Ok(construct(builder, call.ty, &members))
}

/// `modf`. Both parts have the operand's sign, and an infinity's fraction is zero.
pub(super) fn split_fraction(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [value] = call.first();
    let whole = builder.unary(ocl::trunc, value);
    let difference = builder.binary(llvm::FSub, value, whole);
    let is_whole = builder.test("oeq", value, whole);
    let fraction = builder.select(is_whole, builder.cx.zero(builder.type_of(value)), difference);
    let fraction = builder.binary(ocl::copysign, fraction, value);
    Ok(construct(builder, call.ty, &[fraction, whole]))
}

/// The six minima and maxima. All put -0 below +0, which `fmin` and `fmax` need not. Those whose names end in `num`
/// prefer a number to a NaN, and the others a NaN.
pub(super) fn extreme(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [left, right], format) = (builder.cx, call.first(), Format::of(builder, call)?);
    let is_minimum = call.name.starts_with("min");
    let is_not_zero =
        |value| cx.splat_value(value).and_then(|lane| cx.bits(lane)).is_some_and(|bits| bits & (format.sign - 1) != 0);
    let may_have_nan = !call.flags.contains(Flags::NNAN);
    let nan = cx.int(call.ty, format.infinity | format.quiet);
    let mut result = if matches!(call.name, "minnum" | "maxnum") {
        builder.op_with_flags(if is_minimum { ocl::fmin } else { ocl::fmax }, call.flags, call.ty, &[left, right])
    } else {
        let beats = builder.test(if is_minimum { "olt" } else { "ogt" }, left, right);
        builder.select(beats, left, right)
    };
    // `fmin` would not do here, as it may give a NaN for one that signals.
    if may_have_nan && call.name.ends_with("imumnum") {
        let [is_left_nan, is_right_nan] = [left, right].map(|value| builder.test("uno", value, value));
        let unopposed = builder.select(is_left_nan, nan, left);
        result = builder.select(is_right_nan, unopposed, result);
    }
    if !call.flags.contains(Flags::NSZ) && !is_not_zero(left) && !is_not_zero(right) {
        let bits = builder.float_bits(left);
        let left_wins = builder.test_number(if is_minimum { "slt" } else { "sge" }, bits, 0);
        let by_sign = builder.select(left_wins, left, right);
        let is_tie = builder.test("oeq", left, right);
        result = builder.select(is_tie, by_sign, result);
    }
    if may_have_nan && !call.name.ends_with("num") {
        let is_unordered = builder.test("uno", left, right);
        result = builder.select(is_unordered, nan, result);
    }
    Ok(result)
}

pub(super) fn saturating_convert(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [value]) = (builder.cx, call.first());
    let (ty, is_signed) = (builder.type_of(value), call.name.starts_with("fptosi"));
    let [least, greatest] = integer_range(cx, call.ty, is_signed);
    // A power of two is exact in every format, or else infinite, which is then the only value out of range.
    let limit = 2f64.powi((width(cx, call.ty) - u32::from(is_signed)) as i32);
    let is_high = builder.test("oge", value, cx.float(ty, limit));
    let is_low = builder.test("ole", value, cx.float(ty, if is_signed { -limit } else { 0.0 }));
    // Converting a value out of range is undefined behaviour in SPIR-V, so zero takes its place. It is a NaN's result.
    let is_nan = builder.test("uno", value, value);
    let is_beyond = builder.binary(llvm::Or, is_high, is_low);
    let is_outside = builder.binary(llvm::Or, is_beyond, is_nan);
    let inside = builder.select(is_outside, cx.zero(ty), value);
    let converted = builder.op(if is_signed { llvm::FPToSI } else { llvm::FPToUI }, call.ty, &[inside]);
    let floored = if is_signed { builder.select(is_low, least, converted) } else { converted };
    Ok(builder.select(is_high, greatest, floored))
}

/// The conversion `kind` to a float, in the rounding mode that the call names.
pub(super) fn directed_convert(builder: &mut Builder<'_>, call: &Call<'_>, kind: OpKind) -> Result<Value> {
    let cx = builder.cx;
    let name = call.metadata(cx).next().unwrap_or_default();
    let &(_, mode) = ROUNDING_MODES.iter().find(|row| row.0 == name).ok_or_else(|| {
        Error::unsupported(format!("SPIR-V has no rounding mode `{name}`"))
            .with_help("round to nearest even, towards zero, upward or downward")
    })?;
    let mut value = call.operands[0];
    let ty = builder.type_of(value);
    if let Some(bits) = cx.int_width(ty) {
        let Some(wider) = [32, 64].into_iter().find(|&wider| bits <= wider && call.target.has_int(wider)) else {
            return Err(Error::unsupported(format!("an `i{bits}` can only be rounded to nearest on this target")));
        };
        let extension = if kind == spv::ConvertSToF { llvm::SExt } else { llvm::ZExt };
        value = builder.resize(extension, value, int_like(cx, ty, wider));
    }
    let attributes = spv::decorate(cx, Attribute::EMPTY, &[spv::decoration::FPRoundingMode, mode]);
    let op = builder.create(kind, &[call.ty], &[value], attributes);
    Ok(builder.body.first_result(op))
}

pub(super) fn to_half_bits(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let half = builder.op(llvm::FPTrunc, Type::F16, &call.operands[..1]);
    Ok(builder.float_bits(half))
}

pub(super) fn from_half_bits(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let half = builder.bitcast(call.operands[0], Type::F16);
    Ok(builder.op(llvm::FPExt, call.ty, &[half]))
}

/// `is.fpclass`. Each class is a range of bit patterns, and ranges that touch are tested as one.
pub(super) fn is_in_class(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, mask) = (builder.cx, call.immediate(builder.cx, 1)?);
    let Format { sign, infinity, least_normal, quiet, .. } = Format::of(builder, call)?;
    // The bits of the mask for the positive and the negative class, and the class's magnitudes.
    let classes = [
        ([6, 5], 0, 0),
        ([7, 4], 1, least_normal - 1),
        ([8, 3], least_normal, infinity - 1),
        ([9, 2], infinity, infinity),
        ([0, 0], infinity + 1, infinity + quiet - 1),
        ([1, 1], infinity + quiet, sign - 1),
    ];
    let is_wanted = |bit: u32| mask >> bit & 1 == 1;
    let ignores_sign = classes.iter().all(|&([positive, negative], ..)| is_wanted(positive) == is_wanted(negative));
    let mut ranges: Vec<(u64, u64)> = Vec::new();
    for (side, base) in [0, sign].into_iter().enumerate().take(if ignores_sign { 1 } else { 2 }) {
        for &(_, low, high) in classes.iter().filter(|class| is_wanted(class.0[side])) {
            match ranges.last_mut() {
                Some(last) if last.1 + 1 == base + low => last.1 = base + high,
                _ => ranges.push((base + low, base + high)),
            }
        }
    }
    let mut bits = builder.float_bits(call.operands[0]);
    if ignores_sign {
        bits = builder.binary(llvm::And, bits, cx.int(builder.type_of(bits), sign - 1));
    }
    let tests: Vec<Value> = ranges.into_iter().map(|(low, high)| is_between(builder, bits, low, high)).collect();
    Ok(tests.into_iter().reduce(|any, test| builder.binary(llvm::Or, any, test)).unwrap_or_else(|| cx.zero(call.ty)))
}

fn is_between(builder: &mut Builder<'_>, value: Value, low: u64, high: u64) -> Value {
    let (cx, ty) = (builder.cx, builder.type_of(value));
    if low == high {
        return builder.test("eq", value, cx.int(ty, low));
    }
    let distance = if low == 0 { value } else { builder.binary(llvm::Sub, value, cx.int(ty, low)) };
    builder.test("ule", distance, cx.int(ty, high - low))
}

/// Quiets a NaN. Multiplying by one would too, but drivers fold that away.
pub(super) fn canonicalize(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let ([value], format) = (call.first(), Format::of(builder, call)?);
    let bits = builder.float_bits(value);
    let quieted = builder.with_number(llvm::Or, bits, format.quiet as i64);
    let quieted = builder.bitcast(quieted, call.ty);
    let is_nan = builder.test("uno", value, value);
    Ok(builder.select(is_nan, quieted, value))
}

/// Fusing or reassociating across the fence needs the permission of the operation before it, so that loses it.
pub(super) fn fence(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [value] = call.first();
    if let Some(op) = builder.body.defining_op(value) {
        builder.body.set_flags(op, builder.body.flags(op) - Flags::FAST);
    }
    if call.target.allows_op(spv::ArithmeticFenceEXT) && call.target.has_type(builder.cx, call.ty) {
        return Ok(builder.unary(spv::ArithmeticFenceEXT, value));
    }
    Ok(value)
}
