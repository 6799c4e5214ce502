//! The operations on integers and booleans.

use spirula_core::OpKind;
use spirula_core::primitive::Arithmetic::{Add, Multiply, ShiftLeft, Subtract};
use spirula_core::primitive::Extreme::{Greatest, Least};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{IntegerFunction, Relations};

use crate::{self as spv, glsl, ocl, pseudo};

pub(super) fn function(kind: OpKind, is_saturated: bool) -> Option<IntegerFunction> {
    use IntegerFunction::*;
    let (less, equal, greater) = (Relations::LESS, Relations::EQUAL, Relations::GREATER);
    Some(match kind {
        spv::IAdd => Wrapping(Add),
        spv::ISub => Wrapping(Subtract),
        spv::IMul => Wrapping(Multiply),
        spv::SNegate => Negate,
        spv::UDiv => Divide(Unsigned),
        spv::SDiv => Divide(Signed),
        spv::UMod => Remainder(Unsigned),
        spv::SRem => Remainder(Signed),
        spv::SMod => Modulo,
        spv::ShiftLeftLogical => Wrapping(ShiftLeft),
        spv::ShiftRightLogical => ShiftRight(Unsigned),
        spv::ShiftRightArithmetic => ShiftRight(Signed),
        spv::BitwiseAnd | spv::LogicalAnd => And,
        spv::BitwiseOr | spv::LogicalOr => Or,
        spv::BitwiseXor => Xor,
        spv::Not | spv::LogicalNot => Not,

        spv::UConvert if is_saturated => Saturate(Unsigned, Unsigned),
        spv::SConvert if is_saturated => Saturate(Signed, Signed),
        spv::UConvert => Resize(Unsigned),
        spv::SConvert => Resize(Signed),
        spv::SatConvertSToU => Saturate(Signed, Unsigned),
        spv::SatConvertUToS => Saturate(Unsigned, Signed),

        spv::IEqual | spv::LogicalEqual => Compare(Unsigned, equal),
        spv::INotEqual | spv::LogicalNotEqual => Compare(Unsigned, less | greater),
        spv::ULessThan => Compare(Unsigned, less),
        spv::ULessThanEqual => Compare(Unsigned, less | equal),
        spv::UGreaterThan => Compare(Unsigned, greater),
        spv::UGreaterThanEqual => Compare(Unsigned, greater | equal),
        spv::SLessThan => Compare(Signed, less),
        spv::SLessThanEqual => Compare(Signed, less | equal),
        spv::SGreaterThan => Compare(Signed, greater),
        spv::SGreaterThanEqual => Compare(Signed, greater | equal),

        spv::BitCount | ocl::popcount => CountOnes,
        spv::BitReverse => ReverseBits,
        spv::BitFieldUExtract => ExtractField(Unsigned),
        spv::BitFieldSExtract => ExtractField(Signed),
        spv::BitFieldInsert => InsertField,
        ocl::clz => LeadingZeros,
        ocl::ctz => TrailingZeros,
        ocl::rotate => RotateLeft,
        ocl::u_upsample | ocl::s_upsample => Upsample,
        glsl::FindILsb => LowestBit,
        glsl::FindUMsb => HighestBit(Unsigned),
        glsl::FindSMsb => HighestBit(Signed),

        ocl::s_abs | glsl::SAbs => Absolute,
        glsl::SSign => Signum,
        ocl::u_min | glsl::UMin => Extreme(Least, Unsigned),
        ocl::u_max | glsl::UMax => Extreme(Greatest, Unsigned),
        ocl::s_min | glsl::SMin => Extreme(Least, Signed),
        ocl::s_max | glsl::SMax => Extreme(Greatest, Signed),
        ocl::u_clamp | glsl::UClamp => Clamp(Unsigned),
        ocl::s_clamp | glsl::SClamp => Clamp(Signed),
        ocl::u_abs_diff => AbsoluteDifference(Unsigned),
        ocl::s_abs_diff => AbsoluteDifference(Signed),
        ocl::u_add_sat => Saturating(Add, Unsigned),
        ocl::s_add_sat => Saturating(Add, Signed),
        ocl::u_sub_sat => Saturating(Subtract, Unsigned),
        ocl::s_sub_sat => Saturating(Subtract, Signed),
        ocl::u_hadd => MeanRoundedDown(Unsigned),
        ocl::s_hadd => MeanRoundedDown(Signed),
        ocl::u_rhadd => MeanRoundedUp(Unsigned),
        ocl::s_rhadd => MeanRoundedUp(Signed),
        ocl::u_mul_hi | ocl::u_mad_hi => MultiplyHigh(Unsigned),
        ocl::s_mul_hi | ocl::s_mad_hi => MultiplyHigh(Signed),
        ocl::u_mad_sat => MultiplyAddSaturating(Unsigned),
        ocl::s_mad_sat => MultiplyAddSaturating(Signed),
        ocl::u_mul24 | ocl::u_mad24 => Multiply24(Unsigned),
        ocl::s_mul24 | ocl::s_mad24 => Multiply24(Signed),

        pseudo::JoinBits => Join,
        pseudo::ExtractBits => ExtractBits,
        pseudo::WideAdd => SumOfThree,
        pseudo::WideSub => DifferenceAndBorrow,
        pseudo::WideMulAdd => ProductAndTwoAddends,
        pseudo::WideDivide => QuotientAndRemainder,
        pseudo::MontgomeryReduce => MontgomeryReduction,
        pseudo::UAddOverflows => Overflows(Add, Unsigned),
        pseudo::SAddOverflows => Overflows(Add, Signed),
        pseudo::USubOverflows => Overflows(Subtract, Unsigned),
        pseudo::SSubOverflows => Overflows(Subtract, Signed),
        pseudo::UMulOverflows => Overflows(Multiply, Unsigned),
        pseudo::SMulOverflows => Overflows(Multiply, Signed),
        pseudo::FunnelShiftLeft => FunnelShiftLeft,
        pseudo::FunnelShiftRight => FunnelShiftRight,
        pseudo::ByteSwap => ReverseBytes,
        _ => return None,
    })
}
