//! What each operation and intrinsic on scalars computes.

use spirula_core::primitive::Accuracy::{Approximate, Exact};
use spirula_core::primitive::Arithmetic::{Add, Multiply, ShiftLeft, Subtract};
use spirula_core::primitive::Extreme::{Greatest, Least};
use spirula_core::primitive::Rounding::{NearestAway, NearestEven, TowardZero};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{FloatFunction, IntegerFunction, Primitive, Relations};
use spirula_core::{Attribute, Context, Evaluation, OpKind, Outcome};

use crate as llvm;

pub(crate) fn evaluate(evaluation: &Evaluation<'_>) -> Option<Outcome> {
    primitive(evaluation.cx, evaluation.kind, evaluation.attributes)?.evaluate(evaluation)
}

/// The function that an operation applies to each lane. `attributes` hold a predicate, or an intrinsic's name.
#[doc(hidden)]
pub fn primitive(cx: &Context, kind: OpKind, attributes: Attribute) -> Option<Primitive> {
    match kind {
        llvm::Freeze | llvm::Bitcast => Some(Primitive::Copy),
        llvm::Select => Some(Primitive::Select),
        llvm::ICmp => integer_comparison(cx.get_str(attributes, "predicate")?).map(Primitive::Integer),
        llvm::FCmp => float_comparison(cx.get_str(attributes, "predicate")?).map(Primitive::Float),
        llvm::Intrinsic => {
            let name = cx.get_str(attributes, "name")?;
            integer_intrinsic(name).map(Primitive::Integer).or_else(|| float_intrinsic(name).map(Primitive::Float))
        }
        _ => integer_operation(kind).map(Primitive::Integer).or_else(|| float_operation(kind).map(Primitive::Float)),
    }
}

fn integer_operation(kind: OpKind) -> Option<IntegerFunction> {
    use IntegerFunction::*;
    Some(match kind {
        llvm::Add => Wrapping(Add),
        llvm::Sub => Wrapping(Subtract),
        llvm::Mul => Wrapping(Multiply),
        llvm::UDiv => Divide(Unsigned),
        llvm::SDiv => Divide(Signed),
        llvm::URem => Remainder(Unsigned),
        llvm::SRem => Remainder(Signed),
        llvm::Shl => Wrapping(ShiftLeft),
        llvm::LShr => ShiftRight(Unsigned),
        llvm::AShr => ShiftRight(Signed),
        llvm::And => And,
        llvm::Or => Or,
        llvm::Xor => Xor,
        llvm::Trunc | llvm::ZExt => Resize(Unsigned),
        llvm::SExt => Resize(Signed),
        _ => return None,
    })
}

fn float_operation(kind: OpKind) -> Option<FloatFunction> {
    use FloatFunction::*;
    Some(match kind {
        llvm::FNeg => Negate,
        llvm::FAdd => Add,
        llvm::FSub => Subtract,
        llvm::FMul => Multiply,
        llvm::FDiv => Divide,
        llvm::FRem => Binary(libm::fmod, Exact),
        llvm::FPTrunc | llvm::FPExt => Convert(NearestEven),
        llvm::FPToUI => ToInteger(Unsigned, TowardZero),
        llvm::FPToSI => ToInteger(Signed, TowardZero),
        llvm::UIToFP => FromInteger(Unsigned, NearestEven),
        llvm::SIToFP => FromInteger(Signed, NearestEven),
        _ => return None,
    })
}

fn relations(spelling: &str) -> Option<Relations> {
    Some(match spelling {
        "eq" => Relations::EQUAL,
        "ne" => Relations::LESS | Relations::GREATER,
        "lt" => Relations::LESS,
        "le" => Relations::LESS | Relations::EQUAL,
        "gt" => Relations::GREATER,
        "ge" => Relations::GREATER | Relations::EQUAL,
        _ => return None,
    })
}

fn integer_comparison(predicate: &str) -> Option<IntegerFunction> {
    let sign = if predicate.starts_with('s') { Signed } else { Unsigned };
    Some(IntegerFunction::Compare(sign, relations(predicate.trim_start_matches(['s', 'u']))?))
}

fn float_comparison(predicate: &str) -> Option<FloatFunction> {
    Some(FloatFunction::Compare(match predicate {
        "false" => Relations::empty(),
        "true" => Relations::all(),
        "ord" => !Relations::UNORDERED,
        "uno" => Relations::UNORDERED,
        _ => match predicate.strip_prefix('u') {
            Some(relation) => relations(relation)? | Relations::UNORDERED,
            None => relations(predicate.strip_prefix('o')?)?,
        },
    }))
}

fn integer_intrinsic(name: &str) -> Option<IntegerFunction> {
    use IntegerFunction::*;
    let sign = if name.starts_with('s') { Signed } else { Unsigned };
    Some(match name {
        "smin" | "umin" => Extreme(Least, sign),
        "smax" | "umax" => Extreme(Greatest, sign),
        "scmp" | "ucmp" => Order(sign),
        "sadd.sat" | "uadd.sat" => Saturating(Add, sign),
        "ssub.sat" | "usub.sat" => Saturating(Subtract, sign),
        "sshl.sat" | "ushl.sat" => Saturating(ShiftLeft, sign),
        "abs" => Absolute,
        "ctpop" => CountOnes,
        "ctlz" => LeadingZeros,
        "cttz" => TrailingZeros,
        "bswap" => ReverseBytes,
        "bitreverse" => ReverseBits,
        "fshl" => FunnelShiftLeft,
        "fshr" => FunnelShiftRight,
        "clmul" => CarrylessMultiply,
        _ => return None,
    })
}

fn float_intrinsic(name: &str) -> Option<FloatFunction> {
    use FloatFunction::*;
    Some(match name {
        "fma" => FusedMultiplyAdd,
        "fmuladd" => MultiplyAdd,
        "fabs" => Absolute,
        "copysign" => CopySign,
        "minnum" | "minimumnum" => ExtremeNumber(Least),
        "maxnum" | "maximumnum" => ExtremeNumber(Greatest),
        "minimum" => ExtremeOrNan(Least),
        "maximum" => ExtremeOrNan(Greatest),
        "fptosi.sat" => ToIntegerSaturating(Signed, TowardZero),
        "fptoui.sat" => ToIntegerSaturating(Unsigned, TowardZero),
        // Out of range these four give some number, and not poison.
        "lround" | "llround" => ToIntegerSaturating(Signed, NearestAway),
        "lrint" | "llrint" => ToIntegerSaturating(Signed, NearestEven),
        "is.fpclass" => IsInClass(0),
        "canonicalize" => Convert(NearestEven),
        "sqrt" => Unary(f64::sqrt, Exact),
        "floor" => Unary(f64::floor, Exact),
        "ceil" => Unary(f64::ceil, Exact),
        "trunc" => Unary(f64::trunc, Exact),
        "round" => Unary(f64::round, Exact),
        "rint" | "nearbyint" | "roundeven" => Unary(f64::round_ties_even, Exact),
        "ldexp" => Binary(|x, exponent| libm::ldexp(x, exponent as i32), Exact),
        "exp" => Unary(libm::exp, Approximate),
        "exp2" => Unary(libm::exp2, Approximate),
        "exp10" => Unary(libm::exp10, Approximate),
        "log" => Unary(libm::log, Approximate),
        "log2" => Unary(libm::log2, Approximate),
        "log10" => Unary(libm::log10, Approximate),
        "pow" | "powi" => Binary(libm::pow, Approximate),
        "sin" => Unary(libm::sin, Approximate),
        "cos" => Unary(libm::cos, Approximate),
        "tan" => Unary(libm::tan, Approximate),
        "asin" => Unary(libm::asin, Approximate),
        "acos" => Unary(libm::acos, Approximate),
        "atan" => Unary(libm::atan, Approximate),
        "atan2" => Binary(libm::atan2, Approximate),
        "sinh" => Unary(libm::sinh, Approximate),
        "cosh" => Unary(libm::cosh, Approximate),
        "tanh" => Unary(libm::tanh, Approximate),
        _ => return None,
    })
}
