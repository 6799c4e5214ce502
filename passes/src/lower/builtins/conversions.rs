//! Conversions with rounding and saturation, and those of numbers of 8 and 4 bits.

use spirula_core::{Attribute, Context, FloatKind, OpKind, Type, TypeKind};
use spirula_spv::{self as spv, decoration, fp_rounding_mode, ocl};

use super::call::{Call, Lowered};
use super::names::Hole;
use crate::expression::Term;
use crate::lower::small_floats::SmallFloat;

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
            call.formula(|code| {
                let x = code.term(value);
                if is_saturated { clamp(x, ranges) } else { x }.resize_as(is_from_signed, to_width)
            })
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
fn clamp(x: Term<'_>, [from, to]: [(i128, i128); 2]) -> Term<'_> {
    let (least, greatest) = (x.like(to.0 as u64), x.like(to.1 as u64));
    match (from.0 < to.0, from.1 > to.1) {
        (true, true) => x.code.op(ocl::s_clamp, x.ty, &[x.value, least.value, greatest.value]),
        (true, false) => x.combine(ocl::s_max, least),
        // Only an unsigned type can pass another at the top alone.
        (false, true) => x.combine(ocl::u_min, greatest),
        (false, false) => x,
    }
}

/// What the lanes of a small conversion are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Float(FloatKind),
    /// The 4-bit float, which has no type.
    E2M1,
    /// A signed integer.
    Int4,
}

const NUMBERS: &[(&str, Number)] = &[
    ("FP16", Number::Float(FloatKind::Half)),
    ("BF16", Number::Float(FloatKind::BFloat)),
    ("E4M3", Number::Float(FloatKind::E4M3)),
    ("E5M2", Number::Float(FloatKind::E5M2)),
    ("E2M1", Number::E2M1),
    ("Int4", Number::Int4),
];

impl Number {
    /// The scalar, vector or cooperative matrix of these that has the bits of `carrier`.
    fn held_by(self, cx: &Context, carrier: Type) -> Option<Type> {
        let lane = match self {
            Number::Float(format) => cx.intern_type(TypeKind::Float(format)),
            Number::E2M1 | Number::Int4 => cx.int_type(4),
        };
        if let (TypeKind::Dialect(name, [_, shape @ ..]), Number::Float(_)) = (cx.type_kind(carrier), self) {
            return Some(cx.intern_type(TypeKind::Dialect(name, &[&[cx.type_attribute(lane)], shape].concat())));
        }
        let (bits, width) =
            (cx.scalar_width(carrier)?.checked_mul(cx.lanes(carrier).unwrap_or(1))?, cx.scalar_width(lane)?);
        let lanes = Some(bits / width).filter(|lanes| lanes * width == bits)?;
        Some(if lanes == 1 { lane } else { cx.vector_type(lane, lanes) })
    }
}

/// `__builtin_spirv_ConvertFP16ToE4M3EXT` and its kin. LLVM has no floats of 8 or 4 bits, so integers carry their bits.
#[derive(Clone, Copy)]
pub(super) struct SmallFloatConversion {
    from: Number,
    to: Number,
    is_clamped: bool,
}

impl SmallFloatConversion {
    /// The conversion called `__builtin_spirv_` and `name`.
    pub(super) fn named(name: &str) -> Option<Self> {
        let unclamped = name.strip_prefix("Clamp");
        let numbers = unclamped.unwrap_or(name).strip_prefix("Convert")?;
        let (from, to) = numbers.strip_suffix("EXT").or_else(|| numbers.strip_suffix("INTEL"))?.split_once("To")?;
        let [from, to] = [from, to].map(|name| NUMBERS.iter().find(|row| row.0 == name).map(|row| row.1));
        (from != to).then_some(SmallFloatConversion { from: from?, to: to?, is_clamped: unclamped.is_some() })
    }

    pub(super) fn lower(self, call: &mut Call<'_, '_>) -> Lowered {
        let (cx, [value], result) = (call.cx, call.exactly()?, call.result);
        let types = self.from.held_by(cx, call.type_of(value)).zip(self.to.held_by(cx, result));
        let is_alike = |&(from, to): &(Type, Type)| {
            cx.lanes(from) == cx.lanes(to) && cx.scalar_width(from).is_some() == cx.scalar_width(to).is_some()
        };
        let Some((from, to)) = types.filter(is_alike) else {
            return Err(call.needs("an argument and a result that hold equally many numbers"));
        };
        Ok(Some(call.formula(|code| self.convert(code.term(value).cast(from), to).cast(result))))
    }

    fn convert(self, source: Term<'_>, to: Type) -> Term<'_> {
        let (code, cx) = (source.code, source.code.cx);
        let float = match self.from {
            Number::Float(_) => source,
            Number::E2M1 => SmallFloat::E2M1.widen(source),
            Number::Int4 => source.convert(spv::ConvertSToF, Type::F32),
        };
        match self.to {
            Number::Float(_) if self.is_clamped => {
                let saturation = [decoration::SaturatedToLargestFloat8NormalConversionEXT];
                code.op_with_attributes(
                    spv::FConvert,
                    spv::decorate(cx, Attribute::EMPTY, &saturation),
                    to,
                    &[float.value],
                )
            }
            Number::Float(_) => code.op(spv::FConvert, to, &[float.value]),
            Number::E2M1 => SmallFloat::E2M1.narrow(float, true),
            // Only the clamped form defines what is out of range, and its answer serves both.
            Number::Int4 => {
                let x = float.convert(spv::FConvert, Type::F32);
                let inside = x.unless(x.lt(-8.0), -8.0).unless(x.gt(7.0), 7.0).unless(x.ne(x), 0.0);
                inside.convert(spv::ConvertFToS, Type::I32).resize(4)
            }
        }
    }
}
