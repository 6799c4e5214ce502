//! The functions of integers of any width, and of booleans.

use super::number::Number;
use super::primitive::Computed::{Exact, Poison, Trap, Unknown, Unspecified};
use super::primitive::Sign::{Signed, Unsigned};
use super::primitive::{Arithmetic, Computation, Computed, Extreme, IntegerFunction as Function, Relations, Sign};
use crate::Flags;

/// An operand's bits, which can be read both ways.
struct Integer<'a, N> {
    bits: &'a N,
    width: u32,
}

impl<N: Number> Integer<'_, N> {
    #[inline]
    fn unsigned(&self) -> N {
        self.bits.clone()
    }

    #[inline]
    fn signed(&self) -> N {
        self.unsigned().sign_extend(self.width)
    }

    #[inline]
    fn read(&self, sign: Sign) -> N {
        if sign == Signed { self.signed() } else { self.unsigned() }
    }

    /// Its value as a number of bits, if that is at most `limit`.
    #[inline]
    fn count(&self, limit: u32) -> Option<u32> {
        self.bits.to_u32().filter(|&count| count <= limit)
    }

    fn modulo(&self, width: u32) -> u32 {
        (self.unsigned() % N::of(width)).to_u32().unwrap_or(0)
    }

    fn trailing_zeros(&self) -> u32 {
        ((self.unsigned() - N::one()) & !self.unsigned()).wrap(self.width).ones()
    }

    /// Its pieces of `size` bits in reverse order.
    fn reversed(&self, size: u32) -> N {
        let piece = |index: u32| (self.unsigned() >> (index * size)).wrap(size);
        (0..self.width / size).fold(N::zero(), |high, index| high << size | piece(index))
    }
}

/// The number nearest to `number` that `width` bits can hold.
pub(super) fn saturate<N: Number>(number: N, sign: Sign, width: u32) -> N {
    match sign {
        Unsigned => number.clamp(N::zero(), N::mask(width)),
        Signed => number.clamp(!N::mask(width - 1), N::mask(width - 1)),
    }
}

#[inline]
pub(super) fn fits<N: Number>(number: N, sign: Sign, width: u32) -> bool {
    match sign {
        Unsigned => (number >> width).is_zero(),
        Signed => ((number + (N::one() << (width - 1))) >> width).is_zero(),
    }
}

#[inline]
pub(super) fn apply<N: Number>(computation: &Computation, function: Function, operands: &[N]) -> Computed<N> {
    let (flags, width, formats) = (computation.flags, computation.result.width, &computation.operands[..]);
    let operand = |index: usize| Integer { bits: &operands[index], width: formats[index].width };
    let computed = match operands.len() {
        count if function == Function::Join => {
            Exact((0..count).rev().map(operand).fold(N::zero(), |high, piece| join(high, &piece).wrap(width)))
        }
        1 => unary(function, flags, &operand(0), width),
        2 => binary(function, flags, &operand(0), &operand(1)),
        3 if function == Function::QuotientAndRemainder => divide_step(&operand(0), &operand(1), &operand(2), width),
        4 if function == Function::ProductAndTwoAddends => {
            let longest = width.max(formats[0].width).max(formats[1].width);
            let (_, product) = operands[0].clone().unsigned_product(operands[1].clone(), longest);
            Exact(product + operands[2].clone() + operands[3].clone())
        }
        3 => ternary(function, &operand(0), &operand(1), &operand(2)),
        4 if function == Function::InsertField => insert_field(&operand(0), &operand(1), &operand(2), &operand(3)),
        _ => Unknown,
    };
    computed.map(|number| number.wrap(width))
}

fn join<N: Number>(high: N, low: &Integer<'_, N>) -> N {
    high << low.width | low.unsigned()
}

/// `result`, unless a flag forbids the overflow that `overflows` finds.
#[inline]
fn unless_wrapped<N>(result: N, flags: Flags, overflows: impl Fn(Sign) -> bool) -> Computed<N> {
    let wraps = flags.contains(Flags::NUW) && overflows(Unsigned) || flags.contains(Flags::NSW) && overflows(Signed);
    if wraps { Poison } else { Exact(result) }
}

#[inline]
fn unary<N: Number>(function: Function, flags: Flags, a: &Integer<'_, N>, width: u32) -> Computed<N> {
    let position = |length: u32| N::of(length) - N::one();
    Exact(match function {
        Function::Resize(Unsigned) if flags.contains(Flags::NNEG) && a.signed().is_negative() => return Poison,
        Function::Resize(Unsigned) => return unless_wrapped(a.unsigned(), flags, |s| !fits(a.read(s), s, width)),
        Function::Resize(Signed) => a.signed(),
        Function::Negate => return unless_wrapped(-a.unsigned(), flags, |sign| !fits(-a.read(sign), sign, width)),
        Function::Saturate(from, to) => saturate(a.read(from), to, width),
        Function::Not => !a.unsigned(),
        Function::Absolute => a.signed().abs(),
        Function::Signum => a.signed().signum(),
        Function::CountOnes => N::of(a.bits.ones()),
        Function::LeadingZeros => N::of(a.width - a.bits.length()),
        Function::TrailingZeros => N::of(a.trailing_zeros()),
        Function::LowestBit if a.bits.is_zero() => -N::one(),
        Function::LowestBit => N::of(a.trailing_zeros()),
        Function::HighestBit(sign) => position(a.read(sign).max(!a.read(sign)).length()),
        Function::ReverseBits => a.reversed(1),
        Function::ReverseBytes if a.width.is_multiple_of(8) => a.reversed(8),
        Function::ReverseBytes => return Unspecified,
        _ => return Unknown,
    })
}

/// The result without wrapping. An unsigned product that does not fit keeps only its lower half and one bit above.
#[inline]
fn unbounded<N: Number>(arithmetic: Arithmetic, sign: Sign, a: &Integer<'_, N>, b: &Integer<'_, N>) -> N {
    match (arithmetic, sign) {
        (Arithmetic::Add, _) => a.read(sign) + b.read(sign),
        (Arithmetic::Subtract, _) => a.read(sign) - b.read(sign),
        (Arithmetic::Multiply, Signed) => a.signed() * b.signed(),
        (Arithmetic::Multiply, Unsigned) => {
            let (high, low) = a.unsigned().unsigned_product(b.unsigned(), a.width);
            N::truth(!high.is_zero()) << a.width | low
        }
        (Arithmetic::ShiftLeft, _) => a.read(sign) << b.count(a.width).unwrap_or(0),
    }
}

fn upper_product<N: Number>(sign: Sign, a: &Integer<'_, N>, b: &Integer<'_, N>) -> N {
    match sign {
        Signed => (a.signed() * b.signed()) >> a.width,
        Unsigned => a.unsigned().unsigned_product(b.unsigned(), a.width).0,
    }
}

fn product_of_24_bits<N: Number>(sign: Sign, a: &Integer<'_, N>, b: &Integer<'_, N>) -> Computed<N> {
    let is_in_range = fits(a.read(sign), sign, 24) && fits(b.read(sign), sign, 24);
    if is_in_range { Exact(a.read(sign) * b.read(sign)) } else { Unspecified }
}

/// The `width` bits of `high:low` from bit `offset` up.
fn funnel<N: Number>(high: &Integer<'_, N>, low: &Integer<'_, N>, offset: u32) -> N {
    high.unsigned().wrap(offset) << (low.width - offset) | low.unsigned() >> offset
}

#[inline]
fn binary<N: Number>(function: Function, flags: Flags, a: &Integer<'_, N>, b: &Integer<'_, N>) -> Computed<N> {
    use Arithmetic::ShiftLeft;
    let width = a.width;
    let overflows = |arithmetic, sign| !fits(unbounded(arithmetic, sign, a, b), sign, width);
    let is_least = || a.unsigned() == N::one() << (width - 1);
    let traps = |sign| b.bits.is_zero() || sign == Signed && b.signed() == -N::one() && is_least();
    let must_be_exact = flags.contains(Flags::EXACT);
    Exact(match function {
        Function::Wrapping(ShiftLeft) | Function::Saturating(ShiftLeft, _) if b.count(width - 1).is_none() => {
            return Unspecified;
        }
        Function::Wrapping(arithmetic) => {
            return unless_wrapped(unbounded(arithmetic, Unsigned, a, b), flags, |sign| overflows(arithmetic, sign));
        }
        Function::Saturating(arithmetic, sign) => saturate(unbounded(arithmetic, sign, a, b), sign, width),
        Function::Overflows(arithmetic, sign) => N::truth(overflows(arithmetic, sign)),
        Function::Divide(sign) | Function::Remainder(sign) if traps(sign) => return Trap,
        Function::Modulo if traps(Signed) => return Trap,
        Function::Divide(sign) if must_be_exact && !(a.read(sign) % b.read(sign)).is_zero() => return Poison,
        Function::Divide(sign) => a.read(sign) / b.read(sign),
        Function::Remainder(sign) => a.read(sign) % b.read(sign),
        Function::Modulo => (a.signed() % b.signed() + b.signed()) % b.signed(),
        Function::ShiftRight(sign) => match b.count(width - 1) {
            None => return Unspecified,
            Some(count) if must_be_exact && !a.unsigned().wrap(count).is_zero() => return Poison,
            Some(count) => a.read(sign) >> count,
        },
        Function::And => a.unsigned() & b.unsigned(),
        Function::Or if flags.contains(Flags::DISJOINT) && !(a.unsigned() & b.unsigned()).is_zero() => return Poison,
        Function::Or => a.unsigned() | b.unsigned(),
        Function::Xor => a.unsigned() ^ b.unsigned(),
        Function::Compare(sign, wanted) => {
            N::truth(wanted.contains(Relations::of(a.read(sign).partial_cmp(&b.read(sign)))))
        }
        Function::Order(sign) => (a.read(sign) - b.read(sign)).signum(),
        Function::Extreme(Extreme::Least, sign) => a.read(sign).min(b.read(sign)),
        Function::Extreme(Extreme::Greatest, sign) => a.read(sign).max(b.read(sign)),
        Function::Absolute if !b.bits.is_zero() && is_least() => return Poison,
        Function::LeadingZeros | Function::TrailingZeros if !b.bits.is_zero() && a.bits.is_zero() => return Poison,
        Function::Absolute | Function::LeadingZeros | Function::TrailingZeros => {
            return unary(function, flags, a, width);
        }
        Function::AbsoluteDifference(sign) => (a.read(sign) - b.read(sign)).abs(),
        Function::MeanRoundedDown(sign) => (a.read(sign) + b.read(sign)) >> 1,
        Function::MeanRoundedUp(sign) => (a.read(sign) + b.read(sign) + N::one()) >> 1,
        Function::MultiplyHigh(sign) => upper_product(sign, a, b),
        Function::Multiply24(sign) => return product_of_24_bits(sign, a, b),
        Function::CarrylessMultiply => {
            let set_bits = (0..width).filter(|&bit| !(b.unsigned() >> bit).wrap(1).is_zero());
            set_bits.fold(N::zero(), |product, bit| product ^ a.unsigned() << bit)
        }
        Function::RotateLeft => funnel(a, a, width - b.modulo(width)),
        Function::Upsample => join(a.unsigned(), b),
        Function::ExtractBits => a.unsigned() >> b.count(width).unwrap_or(width),
        _ => return Unknown,
    })
}

fn ternary<N: Number>(function: Function, a: &Integer<'_, N>, b: &Integer<'_, N>, c: &Integer<'_, N>) -> Computed<N> {
    let width = a.width;
    Exact(match function {
        Function::SumOfThree => a.unsigned() + b.unsigned() + c.unsigned(),
        Function::MontgomeryReduction => {
            let (_, multiplier) = a.unsigned().wrap(c.width).unsigned_product(c.unsigned(), c.width);
            let longest = width.max(c.width);
            let (high, low) = multiplier.unsigned_product(b.unsigned(), longest);
            (high << (longest - c.width)) + ((low + a.unsigned()) >> c.width)
        }
        Function::DifferenceAndBorrow => {
            let difference = a.unsigned() - b.unsigned() - c.unsigned();
            N::truth(difference.is_negative()) << width | difference.wrap(width)
        }
        Function::FunnelShiftLeft => funnel(a, b, width - c.modulo(width)),
        Function::FunnelShiftRight => funnel(a, b, c.modulo(width)),
        Function::Clamp(sign) if b.read(sign) > c.read(sign) => return Unspecified,
        Function::Clamp(sign) => a.read(sign).clamp(b.read(sign), c.read(sign)),
        Function::MultiplyHigh(sign) => upper_product(sign, a, b) + c.read(sign),
        Function::MultiplyAddSaturating(sign) => {
            saturate(unbounded(Arithmetic::Multiply, sign, a, b) + c.read(sign), sign, width)
        }
        Function::Multiply24(sign) => return product_of_24_bits(sign, a, b).map(|product| product + c.read(sign)),
        Function::ExtractField(sign) => match field(b, c, width) {
            None => return Unspecified,
            Some((_, 0)) => N::zero(),
            Some((offset, count)) => Integer { bits: &(a.unsigned() >> offset).wrap(count), width: count }.read(sign),
        },
        _ => return Unknown,
    })
}

/// Takes `low` in two halves, so that no number has twice an operand's bits.
fn divide_step<N: Number>(
    high: &Integer<'_, N>,
    low: &Integer<'_, N>,
    divisor: &Integer<'_, N>,
    width: u32,
) -> Computed<N> {
    if high.bits >= divisor.bits {
        return Trap;
    }
    let half = low.width / 2;
    let first = high.unsigned() << (low.width - half) | low.unsigned() >> half;
    let second = (first.clone() % divisor.unsigned()) << half | low.unsigned().wrap(half);
    let quotient = (first / divisor.unsigned()) << half | (second.clone() / divisor.unsigned());
    Exact((second % divisor.unsigned()).wrap(width.saturating_sub(low.width)) << low.width | quotient)
}

/// The offset and length of a bit field, if it lies inside `width` bits.
fn field<N: Number>(offset: &Integer<'_, N>, count: &Integer<'_, N>, width: u32) -> Option<(u32, u32)> {
    let offset = offset.count(width)?;
    Some((offset, count.count(width - offset)?))
}

fn insert_field<N: Number>(
    base: &Integer<'_, N>,
    insert: &Integer<'_, N>,
    offset: &Integer<'_, N>,
    count: &Integer<'_, N>,
) -> Computed<N> {
    let Some((offset, count)) = field(offset, count, base.width) else { return Unspecified };
    Exact(base.unsigned() & !(N::mask(count) << offset) | insert.unsigned().wrap(count) << offset)
}
