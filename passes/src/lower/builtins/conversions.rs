//! Conversions with rounding and saturation, and those of 8-bit floats.

use spirula_core::{Context, FloatKind, OpKind, Type, TypeKind, Value};
use spirula_spv::{self as spv, decoration, fp_rounding_mode, ocl};

use super::call::{Call, Lowered};
use super::names::Hole;

/// `convert_T_sat_rtz(x)` and its kin. A decoration is used only where no plain instruction does its work as briefly.
pub(super) fn convert(call: &mut Call<'_, '_>, _: OpKind) -> Lowered {
    let (cx, holes, [value]) = (call.cx, call.callee.holes, call.exactly()?);
    let (from, to) = (call.type_of(value), call.result);
    let (is_from_signed, is_to_signed) = (!call.is_unsigned(0), holes.get(Hole::Signed) == Some(1));
    let (is_saturated, rounding) = (holes.get(Hole::Saturated).is_some(), holes.get(Hole::Rounding));
    let widths = cx.scalar_width(from).zip(cx.scalar_width(to)).filter(|(from, to)| *from.max(to) <= 64);
    let Some((from_width, to_width)) = widths.filter(|_| cx.lanes(from) == cx.lanes(to)) else {
        return Err(call.needs("numbers, in as many lanes as its result has"));
    };
    Ok(Some(match (cx.float_kind(from), cx.float_kind(to)) {
        (None, None) => {
            let ranges = [range(from_width, is_from_signed), range(to_width, is_to_signed)];
            let value = if is_saturated { clamp(call, value, ranges) } else { value };
            call.resize(value, to, is_from_signed)
        }
        (Some(_), None) => {
            let value = match rounding {
                Some(fp_rounding_mode::RTE) => call.builder.unary(ocl::rint, value),
                Some(fp_rounding_mode::RTP) => call.builder.unary(ocl::ceil, value),
                Some(fp_rounding_mode::RTN) => call.builder.unary(ocl::floor, value),
                _ => value,
            };
            // The decoration is for kernels only, and cannot follow a result that is split into limbs.
            if is_saturated && (call.target.is_vulkan() || !call.target.has_int(to_width)) {
                call.intrinsic(if is_to_signed { "fptosi.sat" } else { "fptoui.sat" }, value)
            } else {
                let integer =
                    call.builder.op(if is_to_signed { spv::ConvertFToS } else { spv::ConvertFToU }, to, &[value]);
                if is_saturated {
                    call.decorate(integer, &[decoration::SaturatedConversion]);
                }
                integer
            }
        }
        _ if from == to => value,
        (source, Some(format)) => {
            let (kind, precision) = match source {
                Some(source) => (spv::FConvert, source.precision()),
                None => (if is_from_signed { spv::ConvertSToF } else { spv::ConvertUToF }, from_width),
            };
            let float = call.builder.op(kind, to, &[value]);
            if let Some(mode) = rounding.filter(|&mode| mode != fp_rounding_mode::RTE && precision > format.precision())
            {
                call.decorate(float, &[decoration::FPRoundingMode, mode]);
            }
            float
        }
    }))
}

/// The least and greatest integers of a type.
fn range(width: u32, is_signed: bool) -> (i128, i128) {
    let limit = 1 << (width - u32::from(is_signed));
    (if is_signed { -limit } else { 0 }, limit - 1)
}

/// Brings `value` from the first range into the second.
fn clamp(call: &mut Call<'_, '_>, value: Value, [from, to]: [(i128, i128); 2]) -> Value {
    let ty = call.type_of(value);
    let bound = |number: i128| call.cx.int(ty, number as u64);
    match (from.0 < to.0, from.1 > to.1) {
        (true, true) => call.builder.op(ocl::s_clamp, ty, &[value, bound(to.0), bound(to.1)]),
        (true, false) => call.builder.binary(ocl::s_max, value, bound(to.0)),
        // Only an unsigned type can pass another at the top alone.
        (false, true) => call.builder.binary(ocl::u_min, value, bound(to.1)),
        (false, false) => value,
    }
}

const FORMATS: &[(&str, FloatKind)] =
    &[("FP16", FloatKind::Half), ("BF16", FloatKind::BFloat), ("E4M3", FloatKind::E4M3), ("E5M2", FloatKind::E5M2)];

/// `__builtin_spirv_ConvertFP16ToE4M3EXT` and its kin. LLVM has no 8-bit floats, so integers carry their bits.
#[derive(Clone, Copy)]
pub(super) struct SmallFloatConversion {
    from: FloatKind,
    to: FloatKind,
    is_clamped: bool,
}

impl SmallFloatConversion {
    /// The conversion called `__builtin_spirv_` and `name`.
    pub(super) fn named(name: &str) -> Option<Self> {
        let unclamped = name.strip_prefix("Clamp");
        let formats = unclamped.unwrap_or(name).strip_prefix("Convert")?;
        let (from, to) = formats.strip_suffix("EXT").or_else(|| formats.strip_suffix("INTEL"))?.split_once("To")?;
        let [from, to] = [from, to].map(|name| FORMATS.iter().find(|row| row.0 == name).map(|row| row.1));
        (from != to).then_some(SmallFloatConversion { from: from?, to: to?, is_clamped: unclamped.is_some() })
    }

    pub(super) fn lower(self, call: &mut Call<'_, '_>) -> Lowered {
        let (cx, [value]) = (call.cx, call.exactly()?);
        let types = holding(cx, call.type_of(value), self.from).zip(holding(cx, call.result, self.to));
        let Some((from, to)) = types.filter(|&(from, to)| cx.lanes(from) == cx.lanes(to)) else {
            return Err(call.needs("an argument and a result that hold equally many numbers"));
        };
        let source = call.bitcast(value, from);
        let converted = call.builder.op(spv::FConvert, to, &[source]);
        if self.is_clamped {
            call.decorate(converted, &[decoration::SaturatedToLargestFloat8NormalConversionEXT]);
        }
        Ok(Some(call.bitcast(converted, call.result)))
    }
}

/// The scalar, vector or cooperative matrix of `format` that has the bits of `carrier`.
fn holding(cx: &Context, carrier: Type, format: FloatKind) -> Option<Type> {
    let float = cx.intern_type(TypeKind::Float(format));
    if let TypeKind::Dialect(name, [_, shape @ ..]) = cx.type_kind(carrier) {
        return Some(cx.intern_type(TypeKind::Dialect(name, &[&[cx.type_attribute(float)], shape].concat())));
    }
    let bits = cx.scalar_width(carrier)?.checked_mul(cx.lanes(carrier).unwrap_or(1))?;
    let lanes = Some(bits / format.width()).filter(|lanes| lanes * format.width() == bits)?;
    Some(if lanes == 1 { float } else { cx.vector_type(float, lanes) })
}
