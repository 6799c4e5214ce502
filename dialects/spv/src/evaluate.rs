//! What each operation on scalars computes, with LLVM's meaning of the flags.

mod floats;
mod integers;
mod maths;

use spirula_core::primitive::Primitive;
use spirula_core::{Attribute, Context, Evaluation, OpKind, Outcome};

pub use self::floats::rounding_of_mode;
use crate::{self as spv, ocl};

pub(crate) fn evaluate(evaluation: &Evaluation<'_>) -> Option<Outcome> {
    primitive(evaluation.cx, evaluation.kind, evaluation.attributes)?.evaluate(evaluation)
}

/// The function that an operation applies to each lane. Decorations in `attributes` may change a conversion's.
#[doc(hidden)]
pub fn primitive(cx: &Context, kind: OpKind, attributes: Attribute) -> Option<Primitive> {
    match kind {
        spv::CopyObject | spv::Bitcast | spv::ArithmeticFenceEXT | ocl::u_abs => Some(Primitive::Copy),
        spv::Select => Some(Primitive::Select),
        ocl::bitselect => Some(Primitive::SelectBits),
        _ => {
            let has = |decoration| spv::find_decoration(cx, attributes, decoration).is_some();
            let is_saturated = has(spv::decoration::SaturatedConversion);
            if let Some(function) = integers::function(kind, is_saturated) {
                return Some(Primitive::Integer(function));
            }
            let is_saturated = is_saturated || has(spv::decoration::SaturatedToLargestFloat8NormalConversionEXT);
            let function = floats::function(kind, floats::rounding(cx, attributes), is_saturated);
            function.or_else(|| maths::function(kind)).map(Primitive::Float)
        }
    }
}
