//! The operations on floats whose results IEEE 754 fixes.

use spirula_core::primitive::Accuracy::Exact;
use spirula_core::primitive::Extreme::{Greatest, Least};
use spirula_core::primitive::Rounding::{self, Downward, NearestEven, TowardZero, Upward};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{FloatFunction, Relations, class};
use spirula_core::{Attribute, Context, OpKind};

use crate::{self as spv, fp_rounding_mode, glsl, ocl, pseudo};

/// The rounding that the enumerant `mode` of `FPRoundingMode` names.
#[doc(hidden)]
pub fn rounding_of_mode(mode: u32) -> Option<Rounding> {
    match mode {
        fp_rounding_mode::RTE => Some(NearestEven),
        fp_rounding_mode::RTZ => Some(TowardZero),
        fp_rounding_mode::RTP => Some(Upward),
        fp_rounding_mode::RTN => Some(Downward),
        _ => None,
    }
}

/// The rounding that a decoration asks for.
pub(super) fn rounding(cx: &Context, attributes: Attribute) -> Option<Rounding> {
    let mode = spv::find_decoration(cx, attributes, spv::decoration::FPRoundingMode)?.first()?;
    rounding_of_mode(cx.as_int(*mode)?.try_into().ok()?)
}

pub(super) fn function(kind: OpKind, rounding: Option<Rounding>, is_saturated: bool) -> Option<FloatFunction> {
    use FloatFunction::*;
    let (less, equal, greater) = (Relations::LESS, Relations::EQUAL, Relations::GREATER);
    let unordered = Relations::UNORDERED;
    let to_integer = if is_saturated { ToIntegerSaturating } else { ToInteger };
    Some(match kind {
        spv::FAdd => Add,
        spv::FSub => Subtract,
        spv::FMul => Multiply,
        spv::FDiv => Divide,
        spv::FRem | ocl::fmod => Binary(libm::fmod, Exact),
        spv::FNegate => Negate,
        ocl::fabs | glsl::FAbs => Absolute,
        ocl::copysign => CopySign,
        pseudo::Fma | spv::FmaKHR | ocl::fma => FusedMultiplyAdd,
        pseudo::MulAdd | ocl::mad | glsl::Fma => MultiplyAdd,
        ocl::sqrt | glsl::Sqrt => Unary(f64::sqrt, Exact),
        ocl::floor | glsl::Floor => Unary(f64::floor, Exact),
        ocl::ceil | glsl::Ceil => Unary(f64::ceil, Exact),
        ocl::trunc | glsl::Trunc => Unary(f64::trunc, Exact),
        ocl::round => Unary(f64::round, Exact),
        ocl::rint | glsl::RoundEven => Unary(f64::round_ties_even, Exact),
        ocl::fmin | glsl::NMin => Extreme(Least),
        ocl::fmax | glsl::NMax => Extreme(Greatest),
        ocl::nextafter => NextAfter,
        ocl::nan => MakeNan,
        ocl::ilogb => Exponent,

        spv::FConvert | spv::ConvertSToF if is_saturated => ConvertClamped(Signed, rounding.unwrap_or(NearestEven)),
        spv::ConvertUToF if is_saturated => ConvertClamped(Unsigned, rounding.unwrap_or(NearestEven)),
        spv::FConvert => Convert(rounding.unwrap_or(NearestEven)),
        spv::ConvertUToF => FromInteger(Unsigned, rounding.unwrap_or(NearestEven)),
        spv::ConvertSToF => FromInteger(Signed, rounding.unwrap_or(NearestEven)),
        spv::ConvertFToU => to_integer(Unsigned, rounding.unwrap_or(TowardZero)),
        spv::ConvertFToS => to_integer(Signed, rounding.unwrap_or(TowardZero)),

        spv::IsNan => IsInClass(class::NAN),
        spv::IsInf => IsInClass(class::INFINITE),
        spv::IsFinite => IsInClass(class::FINITE),
        spv::IsNormal => IsInClass(class::NORMAL),
        spv::SignBitSet => SignBit,
        spv::Ordered => Compare(less | equal | greater),
        spv::Unordered => Compare(unordered),
        spv::FOrdEqual => Compare(equal),
        spv::FUnordEqual => Compare(unordered | equal),
        spv::FOrdNotEqual | spv::LessOrGreater => Compare(less | greater),
        spv::FUnordNotEqual => Compare(unordered | less | greater),
        spv::FOrdLessThan => Compare(less),
        spv::FUnordLessThan => Compare(unordered | less),
        spv::FOrdGreaterThan => Compare(greater),
        spv::FUnordGreaterThan => Compare(unordered | greater),
        spv::FOrdLessThanEqual => Compare(less | equal),
        spv::FUnordLessThanEqual => Compare(unordered | less | equal),
        spv::FOrdGreaterThanEqual => Compare(greater | equal),
        spv::FUnordGreaterThanEqual => Compare(unordered | greater | equal),
        _ => return None,
    })
}
