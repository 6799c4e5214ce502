//! Operations on integers of any width, and on booleans.

use num_bigint::{BigInt, BigUint, Sign};
use spirula_core::{Evaluation, Flags, Outcome, Scalar};

use crate::{self as spv, glsl, ocl, pseudo};

/// An operand, read both ways.
pub(super) struct Integer {
    width: u32,
    pub(super) unsigned: BigInt,
    pub(super) signed: BigInt,
}

impl Integer {
    pub(super) fn new(operand: &Scalar, width: u32) -> Integer {
        let unsigned = BigInt::from(operand.bits.clone());
        let signed = if unsigned.bit(u64::from(width) - 1) { &unsigned - power(width) } else { unsigned.clone() };
        Integer { width, unsigned, signed }
    }

    /// Its value as a number of bits, if that is at most `limit`.
    fn count(&self, limit: u32) -> Option<u32> {
        u32::try_from(&self.unsigned).ok().filter(|&count| count <= limit)
    }
}

fn power(exponent: u32) -> BigInt {
    BigInt::from(1) << exponent
}

/// The lowest `width` bits of `number`, in two's complement.
pub(super) fn wrap(number: &BigInt, width: u32) -> BigInt {
    number & (power(width) - 1)
}

pub(super) fn clamp_unsigned(number: BigInt, width: u32) -> BigInt {
    number.clamp(BigInt::ZERO, power(width) - 1)
}

pub(super) fn clamp_signed(number: BigInt, width: u32) -> BigInt {
    number.clamp(-power(width - 1), power(width - 1) - 1)
}

pub(super) fn evaluate(evaluation: &Evaluation<'_>) -> Option<Outcome> {
    let Evaluation { cx, result, operands, .. } = *evaluation;
    let read = |operand: &Scalar| Some(Integer::new(operand, cx.int_width(operand.ty)?));
    let operands: Vec<Integer> = operands.iter().map(read).collect::<Option<_>>()?;
    let width = cx.int_width(result)?;
    let number = match &operands[..] {
        pieces if evaluation.kind == pseudo::JoinBits => {
            Some(pieces.iter().rev().fold(BigInt::ZERO, |high, piece| high << piece.width | &piece.unsigned))
        }
        [a] => unary(evaluation, a, width)?,
        [a, b] => binary(evaluation, a, b)?,
        operands => longer(evaluation, operands, width)?,
    };
    Some(number.map_or(Outcome::Undefined, |number| Outcome::Bits(wrap(&number, width).into_parts().1)))
}

/// `None` for an operation that is not known, and `Some(None)` for an undefined result.
type Computed = Option<Option<BigInt>>;

/// The wrapped result of an operation whose exact results are `unsigned` and `signed`, unless a flag forbids wrapping.
fn unless_wrapped(flags: Flags, unsigned: BigInt, signed: BigInt, width: u32) -> Option<BigInt> {
    let wraps = flags.contains(Flags::NUW) && clamp_unsigned(unsigned.clone(), width) != unsigned
        || flags.contains(Flags::NSW) && clamp_signed(signed.clone(), width) != signed;
    (!wraps).then_some(unsigned)
}

fn highest_bit(number: &BigInt) -> BigInt {
    BigInt::from(number.bits()) - 1
}

fn unary(evaluation: &Evaluation<'_>, a: &Integer, width: u32) -> Computed {
    let (flags, bits) = (evaluation.flags, a.unsigned.magnitude());
    Some(Some(match evaluation.kind {
        spv::SNegate => return Some(unless_wrapped(flags, -&a.unsigned, -&a.signed, width)),
        spv::UConvert if flags.contains(Flags::NNEG) && a.signed.sign() == Sign::Minus => return Some(None),
        spv::UConvert => return Some(unless_wrapped(flags, a.unsigned.clone(), a.signed.clone(), width)),
        spv::SConvert => a.signed.clone(),
        spv::SatConvertSToU => clamp_unsigned(a.signed.clone(), width),
        spv::SatConvertUToS => clamp_signed(a.unsigned.clone(), width),
        spv::Not | spv::LogicalNot => !&a.unsigned,
        spv::BitCount | ocl::popcount => bits.count_ones().into(),
        spv::BitReverse => (0..a.width).fold(BigInt::ZERO, |high, bit| high << 1 | BigInt::from(bits.bit(bit.into()))),
        pseudo::ByteSwap => {
            let mut bytes = bits.to_bytes_le();
            bytes.resize(a.width as usize / 8, 0);
            return Some(a.width.is_multiple_of(8).then(|| BigUint::from_bytes_be(&bytes).into()));
        }
        ocl::clz => (u64::from(a.width) - bits.bits()).into(),
        ocl::ctz => bits.trailing_zeros().unwrap_or(a.width.into()).into(),
        ocl::s_abs | glsl::SAbs => a.signed.magnitude().clone().into(),
        ocl::u_abs => a.unsigned.clone(),
        glsl::SSign => a.signed.clone().clamp((-1).into(), 1.into()),
        glsl::FindILsb => bits.trailing_zeros().map_or((-1).into(), BigInt::from),
        glsl::FindUMsb => highest_bit(&a.unsigned),
        glsl::FindSMsb => highest_bit(&(&a.signed).max(&!&a.signed).clone()),
        _ => return None,
    }))
}

fn binary(evaluation: &Evaluation<'_>, a: &Integer, b: &Integer) -> Computed {
    let (flags, width) = (evaluation.flags, a.width);
    let (ua, ub, sa, sb) = (&a.unsigned, &b.unsigned, &a.signed, &b.signed);
    let exact =
        |rest: BigInt, result: BigInt| (rest == BigInt::ZERO || !flags.contains(Flags::EXACT)).then_some(result);
    let overflows = |number: BigInt, clamp: fn(BigInt, u32) -> BigInt| (clamp(number.clone(), width) != number).into();
    let divides = *ub != BigInt::ZERO;
    let divides_signed = || divides && !(*sb == BigInt::from(-1) && *sa == -power(width - 1));
    let shift = || b.count(width - 1);
    Some(match evaluation.kind {
        spv::IAdd => unless_wrapped(flags, ua + ub, sa + sb, width),
        spv::ISub => unless_wrapped(flags, ua - ub, sa - sb, width),
        spv::IMul => unless_wrapped(flags, ua * ub, sa * sb, width),
        spv::UDiv => divides.then(|| exact(ua % ub, ua / ub)).flatten(),
        spv::SDiv => divides_signed().then(|| exact(sa % sb, sa / sb)).flatten(),
        spv::UMod => divides.then(|| ua % ub),
        spv::SRem => divides_signed().then(|| sa % sb),
        spv::SMod => divides_signed().then(|| (sa % sb + sb) % sb),
        spv::ShiftLeftLogical => shift().and_then(|shift| unless_wrapped(flags, ua << shift, sa << shift, width)),
        spv::ShiftRightLogical => shift().and_then(|shift| exact(wrap(ua, shift), ua >> shift)),
        spv::ShiftRightArithmetic => shift().and_then(|shift| exact(wrap(ua, shift), sa >> shift)),
        spv::BitwiseOr if flags.contains(Flags::DISJOINT) && ua & ub != BigInt::ZERO => None,
        ocl::s_mul24 => [sa, sb].iter().all(|&s| clamp_signed(s.clone(), 24) == *s).then(|| sa * sb),
        ocl::u_mul24 => (ua.bits() <= 24 && ub.bits() <= 24).then(|| ua * ub),
        kind => Some(match kind {
            spv::BitwiseAnd | spv::LogicalAnd => ua & ub,
            spv::BitwiseOr | spv::LogicalOr => ua | ub,
            spv::BitwiseXor => ua ^ ub,
            spv::IEqual | spv::LogicalEqual => (ua == ub).into(),
            spv::INotEqual | spv::LogicalNotEqual => (ua != ub).into(),
            spv::ULessThan | pseudo::USubOverflows => (ua < ub).into(),
            spv::ULessThanEqual => (ua <= ub).into(),
            spv::UGreaterThan => (ua > ub).into(),
            spv::UGreaterThanEqual => (ua >= ub).into(),
            spv::SLessThan => (sa < sb).into(),
            spv::SLessThanEqual => (sa <= sb).into(),
            spv::SGreaterThan => (sa > sb).into(),
            spv::SGreaterThanEqual => (sa >= sb).into(),
            pseudo::UAddOverflows => overflows(ua + ub, clamp_unsigned),
            pseudo::SAddOverflows => overflows(sa + sb, clamp_signed),
            pseudo::SSubOverflows => overflows(sa - sb, clamp_signed),
            pseudo::UMulOverflows => overflows(ua * ub, clamp_unsigned),
            pseudo::SMulOverflows => overflows(sa * sb, clamp_signed),
            pseudo::ExtractBits => ua >> b.count(width).unwrap_or(width),
            ocl::u_min | glsl::UMin => ua.min(ub).clone(),
            ocl::u_max | glsl::UMax => ua.max(ub).clone(),
            ocl::s_min | glsl::SMin => sa.min(sb).clone(),
            ocl::s_max | glsl::SMax => sa.max(sb).clone(),
            ocl::u_abs_diff => ua.max(ub) - ua.min(ub),
            ocl::s_abs_diff => sa.max(sb) - sa.min(sb),
            ocl::u_add_sat => clamp_unsigned(ua + ub, width),
            ocl::s_add_sat => clamp_signed(sa + sb, width),
            ocl::u_sub_sat => clamp_unsigned(ua - ub, width),
            ocl::s_sub_sat => clamp_signed(sa - sb, width),
            ocl::u_hadd => (ua + ub) >> 1,
            ocl::s_hadd => (sa + sb) >> 1,
            ocl::u_rhadd => (ua + ub + 1) >> 1,
            ocl::s_rhadd => (sa + sb + 1) >> 1,
            ocl::u_mul_hi => (ua * ub) >> width,
            ocl::s_mul_hi => (sa * sb) >> width,
            ocl::u_upsample | ocl::s_upsample => ua << width | ub,
            ocl::rotate => (ua << width | ua) >> (width - modulo(b, width)),
            _ => return None,
        }),
    })
}

fn modulo(amount: &Integer, width: u32) -> u32 {
    u32::try_from(&amount.unsigned % width).unwrap_or(0)
}

/// The offset and length of a bit field, if it lies inside `width` bits.
fn field(offset: &Integer, count: &Integer, width: u32) -> Option<(u32, u32)> {
    let offset = offset.count(width)?;
    Some((offset, count.count(width - offset)?))
}

fn longer(evaluation: &Evaluation<'_>, operands: &[Integer], width: u32) -> Computed {
    Some(match (evaluation.kind, operands) {
        (pseudo::FunnelShiftLeft, [high, low, amount]) => {
            Some((&high.unsigned << width | &low.unsigned) >> (width - modulo(amount, width)))
        }
        (pseudo::FunnelShiftRight, [high, low, amount]) => {
            Some((&high.unsigned << width | &low.unsigned) >> modulo(amount, width))
        }
        (ocl::u_clamp | glsl::UClamp, [x, low, high]) => {
            (low.unsigned <= high.unsigned).then(|| (&x.unsigned).clamp(&low.unsigned, &high.unsigned).clone())
        }
        (ocl::s_clamp | glsl::SClamp, [x, low, high]) => {
            (low.signed <= high.signed).then(|| (&x.signed).clamp(&low.signed, &high.signed).clone())
        }
        (ocl::u_mad_hi, [a, b, c]) => Some(((&a.unsigned * &b.unsigned) >> width) + &c.unsigned),
        (ocl::s_mad_hi, [a, b, c]) => Some(((&a.signed * &b.signed) >> width) + &c.signed),
        (ocl::u_mad_sat, [a, b, c]) => Some(clamp_unsigned(&a.unsigned * &b.unsigned + &c.unsigned, width)),
        (ocl::s_mad_sat, [a, b, c]) => Some(clamp_signed(&a.signed * &b.signed + &c.signed, width)),
        (ocl::u_mad24, [a, b, c]) => {
            (a.unsigned.bits() <= 24 && b.unsigned.bits() <= 24).then(|| &a.unsigned * &b.unsigned + &c.unsigned)
        }
        (ocl::s_mad24, [a, b, c]) => [a, b]
            .iter()
            .all(|x| clamp_signed(x.signed.clone(), 24) == x.signed)
            .then(|| &a.signed * &b.signed + &c.signed),
        (spv::BitFieldUExtract, [base, offset, count]) => {
            field(offset, count, width).map(|(offset, count)| wrap(&(&base.unsigned >> offset), count))
        }
        (spv::BitFieldSExtract, [base, offset, count]) => field(offset, count, width).map(|(offset, count)| {
            let bits = wrap(&(&base.unsigned >> offset), count);
            if count > 0 && bits.bit(u64::from(count) - 1) { bits - power(count) } else { bits }
        }),
        (spv::BitFieldInsert, [base, insert, offset, count]) => field(offset, count, width).map(|(offset, count)| {
            &base.unsigned & !((power(count) - 1_u8) << offset) | wrap(&insert.unsigned, count) << offset
        }),
        _ => return None,
    })
}
