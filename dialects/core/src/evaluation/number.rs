//! Mathematical integers in two sizes, so that each meaning is written once and narrow values allocate nothing.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

/// An integer that holds the exact sum, difference or signed product of two operands.
pub(super) trait Number:
    Clone
    + Ord
    + Signed
    + ToPrimitive
    + From<u64>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The bits that a number that is not negative needs.
    fn length(&self) -> u32;

    /// The bits set in a number that is not negative.
    fn ones(&self) -> u32;

    /// The upper and lower halves of the product of two unsigned numbers of `width` bits.
    fn unsigned_product(self, other: Self, width: u32) -> (Self, Self);

    #[inline]
    fn of(small: u32) -> Self {
        u64::from(small).into()
    }

    #[inline]
    fn truth(holds: bool) -> Self {
        u64::from(holds).into()
    }

    /// The number whose lowest `width` bits are set.
    #[inline]
    fn mask(width: u32) -> Self {
        (Self::one() << width) - Self::one()
    }

    /// Its lowest `width` bits, in two's complement.
    #[inline]
    fn wrap(self, width: u32) -> Self {
        self & Self::mask(width)
    }

    /// The value of these `width` bits in two's complement.
    #[inline]
    fn sign_extend(self, width: u32) -> Self {
        let sign = Self::one() << (width - 1);
        (self ^ sign.clone()) - sign
    }
}

/// For operands and results of at most 64 bits.
impl Number for i128 {
    #[inline]
    fn length(&self) -> u32 {
        128 - self.leading_zeros()
    }

    #[inline]
    fn ones(&self) -> u32 {
        self.count_ones()
    }

    #[inline]
    fn unsigned_product(self, other: i128, width: u32) -> (i128, i128) {
        let product = u128::from(self as u64) * u128::from(other as u64);
        ((product >> width) as i128, (product as i128).wrap(width))
    }
}

impl Number for BigInt {
    fn length(&self) -> u32 {
        self.bits() as u32
    }

    fn ones(&self) -> u32 {
        self.magnitude().count_ones() as u32
    }

    fn unsigned_product(self, other: BigInt, width: u32) -> (BigInt, BigInt) {
        let product = self * other;
        (&product >> width, product.wrap(width))
    }
}
