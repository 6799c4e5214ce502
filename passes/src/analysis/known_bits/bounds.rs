//! Known bits in the form that arithmetic needs, over machine integers where those suffice.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

use spirula_core::BigUint;

use super::{KnownBits, Masks};

/// A number that can hold the product of two operands.
pub(super) trait Unsigned:
    Clone
    + Ord
    + From<u32>
    + TryInto<u32>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + for<'a> Add<&'a Self, Output = Self>
    + for<'a> Sub<&'a Self, Output = Self>
    + for<'a> Mul<&'a Self, Output = Self>
    + for<'a> Div<&'a Self, Output = Self>
    + for<'a> BitAnd<&'a Self, Output = Self>
    + for<'a> BitOr<&'a Self, Output = Self>
    + for<'a> BitXor<&'a Self, Output = Self>
{
    /// The lowest `bits` bits.
    fn mask(bits: u32) -> Self;
    /// How many bits it takes.
    fn length(&self) -> u32;
    /// The number of clear bits below the lowest set one, or `limit` if that is less.
    fn low_zeros(&self, limit: u32) -> u32;
    fn masks(masks: &Masks) -> (Self, Self);
    fn to_masks(zeros: Self, ones: Self) -> Masks;
}

/// For integers of up to 64 bits.
impl Unsigned for u128 {
    #[inline]
    fn mask(bits: u32) -> u128 {
        u128::MAX.checked_shr(128 - bits).unwrap_or(0)
    }

    #[inline]
    fn length(&self) -> u32 {
        128 - self.leading_zeros()
    }

    #[inline]
    fn low_zeros(&self, limit: u32) -> u32 {
        self.trailing_zeros().min(limit)
    }

    #[inline]
    fn masks(masks: &Masks) -> (u128, u128) {
        if let Masks::Word([zeros, ones]) = *masks { (zeros.into(), ones.into()) } else { (0, 0) }
    }

    #[inline]
    fn to_masks(zeros: u128, ones: u128) -> Masks {
        Masks::Word([zeros as u64, ones as u64])
    }
}

impl Unsigned for BigUint {
    fn mask(bits: u32) -> BigUint {
        (BigUint::from(1u8) << bits) - 1u8
    }

    fn length(&self) -> u32 {
        self.bits() as u32
    }

    fn low_zeros(&self, limit: u32) -> u32 {
        self.trailing_zeros().map_or(limit, |count| limit.min(count as u32))
    }

    fn masks(masks: &Masks) -> (BigUint, BigUint) {
        match masks {
            Masks::Word([zeros, ones]) => ((*zeros).into(), (*ones).into()),
            Masks::Wide(masks) => (masks[0].clone(), masks[1].clone()),
        }
    }

    fn to_masks(zeros: BigUint, ones: BigUint) -> Masks {
        KnownBits::new(zeros, ones).masks
    }
}

/// An integer that has all the bits of `least`, and none that `most` lacks. Both fit in `width` bits.
#[derive(Clone)]
pub(super) struct Bounds<N> {
    pub(super) least: N,
    pub(super) most: N,
    pub(super) width: u32,
    /// As in [`KnownBits`].
    pub(super) extended_from: u32,
}

impl<N: Unsigned> Bounds<N> {
    /// Bits past `width` are dropped.
    #[inline]
    pub(super) fn new(least: N, most: N, width: u32) -> Bounds<N> {
        let mask = N::mask(width);
        Bounds { least: least & &mask, most: most & &mask, width, extended_from: 0 }
    }

    #[inline]
    pub(super) fn of(known: &KnownBits, width: u32) -> Bounds<N> {
        let (zeros, ones) = N::masks(&known.masks);
        Bounds { extended_from: known.extended_from, ..Bounds::new(ones, N::mask(width) ^ &zeros, width) }
    }

    #[inline]
    pub(super) fn into_known(self) -> KnownBits {
        let says_more = self.extended_from > 0 && self.extended_from < self.signed_bits_by_masks();
        let masks = N::to_masks(N::mask(self.width) ^ &self.most, self.least);
        KnownBits { masks, extended_from: if says_more { self.extended_from } else { 0 } }
    }

    pub(super) fn unknown(width: u32) -> Bounds<N> {
        Bounds::new(0.into(), N::mask(width), width)
    }

    #[inline]
    pub(super) fn exactly(number: N, width: u32) -> Bounds<N> {
        Bounds::new(number.clone(), number, width)
    }

    pub(super) fn at_most(limit: N, width: u32) -> Bounds<N> {
        Bounds::new(0.into(), N::mask(limit.length()), width)
    }

    /// The bits that may be either.
    #[inline]
    pub(super) fn open(&self) -> N {
        self.most.clone() ^ &self.least
    }

    #[inline]
    pub(super) fn inverted(&self) -> Bounds<N> {
        let mask = N::mask(self.width);
        Bounds { least: mask.clone() ^ &self.most, most: mask ^ &self.least, ..*self }
    }

    pub(super) fn signed_bits(&self) -> u32 {
        let by_masks = self.signed_bits_by_masks();
        if self.extended_from > 0 { by_masks.min(self.extended_from) } else { by_masks }
    }

    fn signed_bits_by_masks(&self) -> u32 {
        self.width.min(self.most.length().min(self.inverted().most.length()) + 1)
    }
}
