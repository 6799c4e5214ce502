//! How the types of an operation's operands and result relate. The verifier and the rules both go by this.
//!
//! A signature has a letter for each operand and one for the result. Equal letters are equal lane types. Capitals have
//! the operation's number of lanes, and small letters are scalars.
//!
//! | Letter | Lane type |
//! |---|---|
//! | `I`, `J` | integers |
//! | `S` | an integer, by default `I` |
//! | `K` | an integer, by default `i32` |
//! | `F`, `G` | floats |
//! | `N`, `M` | integers or floats |
//! | `B` | the boolean |
//! | `C` | the boolean, and perhaps a scalar among vectors |
//! | `T` | any |
//! | `p` | a struct of two `I` |
//! | `_` | any, with any number of lanes |

use spirula_core::OpKind;

use crate::{self as spv, glsl, ocl, pseudo};

/// The signature of `kind`, whose printed name is `name`. The first letter repeats for as many operands as it takes.
pub fn signature(kind: OpKind, name: &str, is_elementwise: bool) -> Option<&'static str> {
    Some(match kind {
        spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic => "ISI",
        spv::SNegate | spv::IAdd | spv::ISub | spv::IMul | spv::UDiv | spv::SDiv | spv::UMod | spv::SRem => "II",
        spv::SMod | spv::BitwiseOr | spv::BitwiseXor | spv::BitwiseAnd | spv::Not | spv::BitReverse => "II",
        spv::BitCount | glsl::FindILsb | glsl::FindSMsb | glsl::FindUMsb => "IS",
        spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract => "IkkI",
        spv::IAddCarry | spv::ISubBorrow | spv::UMulExtended | spv::SMulExtended => "Ip",
        spv::IEqual | spv::INotEqual | spv::UGreaterThan | spv::SGreaterThan | spv::UGreaterThanEqual => "IB",
        spv::SGreaterThanEqual | spv::ULessThan | spv::SLessThan | spv::ULessThanEqual | spv::SLessThanEqual => "IB",
        spv::LogicalEqual | spv::LogicalNotEqual | spv::LogicalOr | spv::LogicalAnd | spv::LogicalNot => "BB",
        spv::Any | spv::All => "Bb",
        spv::Select => "CTTT",
        spv::FNegate | spv::FAdd | spv::FSub | spv::FMul | spv::FDiv | spv::FRem | spv::FMod | spv::FmaKHR => "FF",
        spv::QuantizeToF16 | pseudo::Fma | pseudo::MulAdd => "FF",
        spv::IsNan | spv::IsInf | spv::IsFinite | spv::IsNormal | spv::SignBitSet => "FB",
        spv::LessOrGreater | spv::Ordered | spv::Unordered => "FB",
        spv::VectorTimesScalar => "FfF",
        spv::UConvert | spv::SConvert | spv::SatConvertSToU | spv::SatConvertUToS => "IJ",
        spv::ConvertFToU | spv::ConvertFToS => "FI",
        spv::ConvertSToF | spv::ConvertUToF | ocl::nan => "IF",
        spv::FConvert => "FG",
        spv::Bitcast => "NM",
        spv::CompositeExtract => "_k_",
        spv::VectorExtractDynamic => "Tkt",
        spv::VectorInsertDynamic => "TtkT",
        pseudo::UAddOverflows | pseudo::SAddOverflows | pseudo::USubOverflows | pseudo::SSubOverflows => "IB",
        pseudo::UMulOverflows | pseudo::SMulOverflows => "IB",
        pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight | pseudo::ByteSwap => "II",
        pseudo::ExtractBits => "IkJ",
        pseudo::WideAdd | pseudo::WideSub => "IIKS",
        pseudo::WideMulAdd => "IJIJS",
        pseudo::WideDivide => "IJIS",
        pseudo::MontgomeryReduce => "IIJI",
        pseudo::JoinBits => return None,
        spv::Dot | ocl::length | ocl::fast_length | ocl::distance | ocl::fast_distance => "Ff",
        glsl::Length | glsl::Distance => "Ff",
        ocl::cross | ocl::normalize | ocl::fast_normalize | glsl::Cross | glsl::Normalize => "FF",
        ocl::ldexp | ocl::pown | ocl::rootn | glsl::Ldexp => "FKF",
        ocl::ilogb => "FK",
        ocl::u_upsample | ocl::s_upsample => "IJ",
        ocl::bitselect => "NN",
        ocl::select => "NNIN",
        ocl::clz | ocl::ctz | ocl::rotate | ocl::popcount => "II",
        glsl::SAbs | glsl::SSign | glsl::UMin | glsl::SMin | glsl::UMax | glsl::SMax => "II",
        glsl::UClamp | glsl::SClamp | glsl::IMix => "II",
        _ if name.starts_with("spv.FOrd") || name.starts_with("spv.FUnord") => "FB",
        _ if name.starts_with("ocl.s_") || name.starts_with("ocl.u_") => "II",
        _ if is_elementwise && (ocl::DIALECT.contains(kind) || glsl::DIALECT.contains(kind)) => "FF",
        _ => return None,
    })
}
