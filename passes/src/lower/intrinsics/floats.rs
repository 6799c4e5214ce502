//! The float intrinsics that no one operation stands for. None of the expansions touches memory.

use spirula_core::{Attribute, Error, Flags, OpKind, Result, Type};
use spirula_spv::{self as spv, fp_rounding_mode, ocl};

use super::Call;
use super::integers::range;
use crate::expression::Term;
use crate::lower::small_floats::SmallFloat;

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
    fn of(call: &Call<'_>) -> Result<Format> {
        let kind = call.code.cx.float_kind(call.operands[0].ty);
        let kind = kind.filter(|kind| kind.width() >= 16).ok_or_else(|| call.malformed())?;
        let fraction_bits = kind.precision() - 1;
        let (sign, least_normal) = (1 << (kind.width() - 1), 1 << fraction_bits);
        Ok(Format { fraction_bits, sign, infinity: sign - least_normal, least_normal, quiet: least_normal / 2 })
    }
}

pub(super) fn pair<'c>(call: &Call<'c>, kinds: [OpKind; 2]) -> Result<Term<'c>> {
    let (code, [x]) = (call.code, call.first());
    Ok(code.construct(call.ty, kinds.map(|kind| code.op_with_flags(kind, call.flags, x.ty, &[x.value]))))
}

/// `powi`. A constant exponent takes squares and products, as on LLVM's own targets.
pub(super) fn power<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [mut square, exponent] = call.first();
    let Some(exponent) = call.code.cx.signed_bits(exponent.value) else { return with_exponent(call, ocl::pown) };
    let times = |left: Term<'c>, right| left.combine_with(spv::FMul, call.flags, right);
    let (one, mut rest, mut product) = (square.like(1.0), exponent.unsigned_abs(), None);
    while rest != 0 {
        if rest & 1 == 1 {
            product = Some(product.map_or(square, |product| times(product, square)));
        }
        rest >>= 1;
        if rest != 0 {
            square = times(square, square);
        }
    }
    let product = product.unwrap_or(one);
    Ok(if exponent < 0 { one.combine_with(spv::FDiv, call.flags, product) } else { product })
}

/// SPIR-V wants an `i32` for each lane. A wider exponent is clamped, and keeps its parity for a negative base's sake.
pub(super) fn with_exponent<'c>(call: &Call<'c>, kind: OpKind) -> Result<Term<'c>> {
    let [x, mut exponent] = call.first();
    if exponent.width() > 32 {
        exponent = exponent.combine(ocl::s_min, i32::MAX - 1).combine(ocl::s_max, i32::MIN) | (exponent & 1);
    }
    Ok(x.combine_with(kind, call.flags, exponent.resize_signed(32).spread(x)))
}

pub(super) fn round_to_integer<'c>(call: &Call<'c>, rounding: OpKind) -> Result<Term<'c>> {
    Ok(call.code.op(spv::ConvertFToS, call.ty, &[call.operands[0].apply(rounding).value]))
}

/// `frexp`, on the bits, so that it is exact for subnormals on a device that flushes them.
pub(super) fn split_exponent<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (cx, [x], format) = (call.code.cx, call.first(), Format::of(call)?);
    let exponent_width = cx.member_type(call.ty, 1).and_then(|ty| cx.int_width(ty)).ok_or_else(|| call.malformed())?;
    let fraction_bits = u64::from(format.fraction_bits);
    let exponent_bits = u64::from(x.width()) - 1 - fraction_bits;
    let exponent_of_half: u64 = (1 << (exponent_bits - 1)) - 2;

    let magnitude = x.bits() & (format.sign - 1);
    let shift = magnitude.apply(ocl::clz).combine(ocl::u_sub_sat, exponent_bits);
    let normal = magnitude << shift;
    let exponent = (normal >> fraction_bits) - shift - exponent_of_half;
    let sign = x.bits() ^ magnitude;
    let significand = (normal & (format.least_normal - 1)) | sign | (exponent_of_half << fraction_bits);

    let is_ordinary = is_between(magnitude, 1, format.infinity - 1);
    let significand = is_ordinary.select(significand, x.bits()).cast(x.ty);
    Ok(call.code.construct(call.ty, [significand, is_ordinary.select(exponent, 0).resize_signed(exponent_width)]))
}

/// `modf`. Both parts have the operand's sign, and an infinity's fraction is zero.
pub(super) fn split_fraction<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [x] = call.first();
    let whole = x.apply(ocl::trunc);
    let fraction = (x - whole).unless(x.eq(whole), 0.0).combine(ocl::copysign, x);
    Ok(call.code.construct(call.ty, [fraction, whole]))
}

fn is_nan(x: Term<'_>) -> Term<'_> {
    x.compare(spv::Unordered, x)
}

/// The six minima and maxima. All put -0 below +0, which `fmin` and `fmax` need not. Those whose names end in `num`
/// prefer a number to a NaN, and the others a NaN.
pub(super) fn extreme<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (cx, [left, right], format) = (call.code.cx, call.first(), Format::of(call)?);
    let is_minimum = call.name.starts_with("min");
    let is_not_zero = |x: Term<'_>| {
        cx.splat_value(x.value).and_then(|lane| cx.bits(lane)).is_some_and(|bits| bits & (format.sign - 1) != 0)
    };
    let (may_have_nan, nan) = (!call.flags.contains(Flags::NNAN), format.infinity | format.quiet);
    let mut result = if matches!(call.name, "minnum" | "maxnum") {
        left.combine_with(if is_minimum { ocl::fmin } else { ocl::fmax }, call.flags, right)
    } else {
        if is_minimum { left.lt(right) } else { left.gt(right) }.select(left, right)
    };
    // `fmin` would not do here, as it may give a NaN for one that signals.
    if may_have_nan && call.name.ends_with("imumnum") {
        result = result.unless(is_nan(right), left.unless(is_nan(left), nan));
    }
    if !call.flags.contains(Flags::NSZ) && !is_not_zero(left) && !is_not_zero(right) {
        let left_wins = if is_minimum { left.bits().lt(0) } else { left.bits().ge(0) };
        result = result.unless(left.eq(right), left_wins.select(left, right));
    }
    if may_have_nan && !call.name.ends_with("num") {
        result = result.unless(left.compare(spv::Unordered, right), nan);
    }
    Ok(result)
}

pub(super) fn saturating_convert<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([x], is_signed) = (call.first(), call.name.starts_with("fptosi"));
    let [least, greatest] = range(call, is_signed);
    // A power of two is exact in every format, or else infinite, which is then the only value out of range.
    let limit = 2f64.powi((call.width() - u32::from(is_signed)) as i32);
    let (is_high, is_low) = (x.ge(limit), x.le(if is_signed { -limit } else { 0.0 }));
    // Converting a value out of range is undefined behaviour in SPIR-V, so zero takes its place. It is a NaN's result.
    let inside = x.unless(is_high | is_low | is_nan(x), 0.0);
    let converted = call.code.op(if is_signed { spv::ConvertFToS } else { spv::ConvertFToU }, call.ty, &[inside.value]);
    Ok(if is_signed { converted.unless(is_low, least) } else { converted }.unless(is_high, greatest))
}

/// The conversion `kind` to a float, in the rounding mode that the call names.
pub(super) fn directed_convert<'c>(call: &Call<'c>, kind: OpKind) -> Result<Term<'c>> {
    let (cx, [mut x], name) = (call.code.cx, call.first(), call.metadata().next().unwrap_or_default());
    let &(_, mode) = ROUNDING_MODES.iter().find(|row| row.0 == name).ok_or_else(|| {
        Error::unsupported(format!("SPIR-V has no rounding mode `{name}`"))
            .with_help("round to nearest even, towards zero, upward or downward")
    })?;
    if let Some(bits) = cx.int_width(x.ty) {
        let Some(wider) = [32, 64].into_iter().find(|&wider| bits <= wider && call.target.has_int(wider)) else {
            return Err(Error::unsupported(format!("an `i{bits}` can only be rounded to nearest on this target")));
        };
        x = x.resize_as(kind == spv::ConvertSToF, wider);
    }
    let attributes = spv::decorate(cx, Attribute::EMPTY, &[spv::decoration::FPRoundingMode, mode]);
    Ok(call.code.op_with_attributes(kind, attributes, call.ty, &[x.value]))
}

pub(super) fn to_half_bits<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    Ok(call.operands[0].convert(spv::FConvert, Type::F16).bits())
}

pub(super) fn from_half_bits<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    Ok(call.operands[0].cast(Type::F16).convert(spv::FConvert, call.ty))
}

/// The format that the call's metadata names, whose bits `carrier` must hold.
fn carried_format(call: &Call<'_>, carrier: Type, float: Type) -> Result<SmallFloat> {
    let (cx, format) = (call.code.cx, call.metadata().next().and_then(SmallFloat::named));
    let fits = |format: &SmallFloat| cx.int_width(carrier) == Some(format.width()) && cx.float_kind(float).is_some();
    format.filter(fits).ok_or_else(|| call.malformed())
}

/// The float that the bits of a small one stand for.
pub(super) fn widen_carried<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [bits] = call.first();
    Ok(carried_format(call, bits.ty, call.ty)?.widen(bits).convert(spv::FConvert, call.code.cx.scalar_type(call.ty)))
}

/// The bits of the small float that is nearest to a wider one.
pub(super) fn narrow_carried<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [x] = call.first();
    Ok(carried_format(call, call.ty, x.ty)?.narrow(x, false))
}

/// `is.fpclass`. Each class is a range of bit patterns, and ranges that touch are tested as one.
pub(super) fn is_in_class<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([x], mask) = (call.first(), call.immediate(1)?);
    let Format { sign, infinity, least_normal, quiet, .. } = Format::of(call)?;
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
    let bits = if ignores_sign { x.bits() & (sign - 1) } else { x.bits() };
    let tests = ranges.into_iter().map(|(low, high)| is_between(bits, low, high));
    Ok(tests.reduce(|any, test| any | test).unwrap_or_else(|| call.number(0)))
}

fn is_between(x: Term<'_>, low: u64, high: u64) -> Term<'_> {
    match low {
        _ if low == high => x.eq(low),
        0 => x.at_most(high),
        _ => (x - low).at_most(high - low),
    }
}

/// Quiets a NaN. Multiplying by one would too, but drivers fold that away.
pub(super) fn canonicalize<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let ([x], format) = (call.first(), Format::of(call)?);
    Ok(x.unless(is_nan(x), (x.bits() | format.quiet).cast(x.ty)))
}

/// Fusing or reassociating across the fence needs the permission of the operation before it, so that loses it.
pub(super) fn fence<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [x] = call.first();
    call.code.build(|builder| {
        if let Some(op) = builder.body.defining_op(x.value) {
            builder.body.set_flags(op, builder.body.flags(op) - Flags::FAST);
        }
    });
    let is_native = call.target.allows_op(spv::ArithmeticFenceEXT) && call.target.has_type(call.code.cx, call.ty);
    Ok(if is_native { x.apply(spv::ArithmeticFenceEXT) } else { x })
}
