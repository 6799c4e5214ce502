//! Whole numbers of any size, which cost no allocation while they are small.

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::Zero;
use spirula_core::limits;

use super::condition::Operator;

/// The most bits of a number. It leaves room for a reciprocal of the widest product, and stops a rule that would only
/// fill memory.
pub(super) const LONGEST: u64 = 16 * limits::INTEGER_WIDTH as u64;

#[derive(PartialEq)]
pub(super) enum Number {
    Small(i128),
    /// Never one that fits in the other.
    Big(BigInt),
}

impl From<BigInt> for Number {
    fn from(number: BigInt) -> Number {
        i128::try_from(&number).map_or(Number::Big(number), Number::Small)
    }
}

impl From<BigUint> for Number {
    fn from(number: BigUint) -> Number {
        BigInt::from(number).into()
    }
}

impl From<u32> for Number {
    fn from(count: u32) -> Number {
        Number::Small(count.into())
    }
}

impl From<bool> for Number {
    fn from(truth: bool) -> Number {
        Number::Small(truth.into())
    }
}

impl Number {
    pub(super) fn of(number: &BigInt) -> Number {
        i128::try_from(number).map_or_else(|_| Number::Big(number.clone()), Number::Small)
    }

    /// The lowest `bits` bits.
    pub(super) fn mask(bits: u32) -> Number {
        if bits < 127 { Number::Small((1 << bits) - 1) } else { ((BigInt::from(1) << bits) - 1u8).into() }
    }

    pub(super) fn into_big(self) -> BigInt {
        match self {
            Number::Small(number) => number.into(),
            Number::Big(number) => number,
        }
    }

    pub(super) fn count(&self) -> Option<u32> {
        if let Number::Small(number) = *self { number.try_into().ok() } else { None }
    }

    /// `None` if it is negative.
    pub(super) fn bit_length(&self) -> Option<u32> {
        match self {
            Number::Small(number) => (*number >= 0).then(|| 128 - number.leading_zeros()),
            Number::Big(number) => (number.sign() == Sign::Plus).then(|| number.bits() as u32),
        }
    }

    /// `None` if it is negative.
    pub(super) fn count_ones(&self) -> Option<u32> {
        match self {
            Number::Small(number) => (*number >= 0).then(|| number.count_ones()),
            Number::Big(number) => (number.sign() == Sign::Plus).then(|| number.magnitude().count_ones() as u32),
        }
    }

    /// `None` if it is zero.
    pub(super) fn trailing_zeros(&self) -> Option<u32> {
        match self {
            Number::Small(number) => (*number != 0).then(|| number.trailing_zeros()),
            Number::Big(number) => number.trailing_zeros().map(|count| count as u32),
        }
    }

    /// `None` if the result is undefined, or longer than [`LONGEST`].
    pub(super) fn combine(self, operator: Operator, other: Number) -> Option<Number> {
        if let (&Number::Small(left), &Number::Small(right)) = (&self, &other)
            && let Some(result) = combine_small(operator, left, right)
        {
            return Some(Number::Small(result));
        }
        combine_big(operator, self.into_big(), other.into_big())
            .filter(|result| result.bits() <= LONGEST)
            .map(Into::into)
    }
}

/// `None` leaves it to [`combine_big`].
fn combine_small(operator: Operator, left: i128, right: i128) -> Option<i128> {
    let amount = || u32::try_from(right).ok().filter(|&amount| amount < 127);
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Divide => left.checked_div(right),
        Operator::Remainder => left.checked_rem(right),
        Operator::ShiftLeft => left.checked_mul(1 << amount()?),
        Operator::ShiftRight => Some(left >> amount()?),
        Operator::BitAnd | Operator::And => Some(left & right),
        Operator::BitOr | Operator::Or => Some(left | right),
        Operator::BitXor => Some(left ^ right),
        Operator::Min => Some(left.min(right)),
        Operator::Max => Some(left.max(right)),
        _ => compare(operator, &left, &right).map(i128::from),
    }
}

fn combine_big(operator: Operator, left: BigInt, right: BigInt) -> Option<BigInt> {
    let count = || u32::try_from(&right).ok();
    Some(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left.checked_div(&right)?,
        Operator::Remainder => (!right.is_zero()).then(|| left % right)?,
        Operator::ShiftLeft => left << count().filter(|&amount| u64::from(amount) <= LONGEST)?,
        Operator::ShiftRight => left >> count()?,
        Operator::BitAnd => left & right,
        Operator::BitOr => left | right,
        Operator::BitXor => left ^ right,
        Operator::Min => left.min(right),
        Operator::Max => left.max(right),
        Operator::Power => left.pow(count().filter(|&times| u64::from(times) * left.bits() <= 2 * LONGEST)?),
        Operator::Inverse => (right.sign() == Sign::Plus).then(|| left.modinv(&right))??,
        _ => compare(operator, &left, &right)?.into(),
    })
}

fn compare<T: Ord>(operator: Operator, left: &T, right: &T) -> Option<bool> {
    Some(match operator {
        Operator::Equal => left == right,
        Operator::NotEqual => left != right,
        Operator::Less => left < right,
        Operator::LessOrEqual => left <= right,
        Operator::Greater => left > right,
        Operator::GreaterOrEqual => left >= right,
        _ => return None,
    })
}
