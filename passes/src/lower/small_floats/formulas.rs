//! Between a small float's bits and wider numbers. The rounding is done on integers, so it does not depend on what a
//! device does with subnormals.

use spirula_core::{Attribute, FloatKind, Type};
use spirula_spv::{self as spv, decoration, fp_rounding_mode, ocl};

use super::formats::{SmallFloat, Specials};
use crate::expression::Term;

const SINGLE_FRACTION_BITS: u32 = 23;
const SINGLE_BIAS: u32 = 127;
const SINGLE_INFINITY: u64 = 0x7f80_0000;
const SINGLE_NAN: u64 = 0x7fc0_0000;

/// How a conversion treats what it cannot keep.
#[derive(Clone, Copy)]
pub(crate) struct Narrowing {
    /// One of [`fp_rounding_mode`].
    pub(crate) mode: u32,
    /// Whether what is too large, infinities too, becomes the largest finite number.
    pub(crate) saturates: bool,
}

impl Narrowing {
    pub(crate) const NEAREST: Narrowing = Narrowing { mode: fp_rounding_mode::RTE, saturates: false };
}

impl SmallFloat {
    /// The `float` that the integer `bits` stands for. It goes through the format's own type if there is one, which
    /// the target may have.
    pub(crate) fn widen(self, bits: Term<'_>) -> Term<'_> {
        match self.float_type(bits.code.cx) {
            Some(ty) => bits.convert(spv::Bitcast, ty).convert(spv::FConvert, Type::F32),
            None => self.decode(bits),
        }
    }

    /// The bits of the number nearest to the float `x`, through the format's own type if there is one.
    pub(crate) fn narrow(self, x: Term<'_>, saturates: bool) -> Term<'_> {
        let (code, cx) = (x.code, x.code.cx);
        let Some(ty) = self.float_type(cx) else {
            return self.encode(x, Narrowing { saturates, ..Narrowing::NEAREST });
        };
        let saturation = [decoration::SaturatedToLargestFloat8NormalConversionEXT];
        let attributes = if saturates { spv::decorate(cx, Attribute::EMPTY, &saturation) } else { Attribute::EMPTY };
        code.op_with_attributes(spv::FConvert, attributes, cx.shaped_like(x.ty, ty), &[x.value]).bits()
    }

    /// The `float` that the integer `bits` stands for.
    pub(super) fn decode(self, bits: Term<'_>) -> Term<'_> {
        let (bits, shift) = (bits.resize(32), u64::from(SINGLE_FRACTION_BITS - self.fraction_bits));
        if self.bias == SINGLE_BIAS {
            return (bits << shift).convert(spv::Bitcast, Type::F32);
        }
        let magnitude = bits & (self.sign() - 1);
        let normal = (magnitude << shift) + (u64::from(SINGLE_BIAS - self.bias) << SINGLE_FRACTION_BITS);
        let subnormal = (magnitude.convert(spv::ConvertUToF, Type::F32) * self.value(1)).bits();
        let finite = magnitude.below(1_u64 << self.fraction_bits).select(subnormal, normal);
        let unsigned = match self.specials {
            Specials::Ieee => finite
                .unless(magnitude.above(self.largest()), SINGLE_INFINITY)
                .unless(magnitude.above(self.largest() + 1), SINGLE_NAN),
            Specials::AllOnes => finite.unless(magnitude.above(self.largest()), SINGLE_NAN),
            Specials::NegativeZero => finite.unless(bits.eq(self.sign()), SINGLE_NAN),
            Specials::None => finite,
        };
        (unsigned | ((bits ^ magnitude) << u64::from(32 - self.width()))).convert(spv::Bitcast, Type::F32)
    }

    /// The bits of the float `x`, rounded once. A format without infinities has a NaN in their place, and one without
    /// NaNs its largest number.
    pub(super) fn encode(self, x: Term<'_>, Narrowing { mode, saturates }: Narrowing) -> Term<'_> {
        let source = if x.width() == 64 { FloatKind::Double } else { FloatKind::Single };
        let bits = if x.width() == 64 { x } else { x.convert(spv::FConvert, Type::F32) }.bits();
        let (source_sign, source_fraction_bits) = (1_u64 << (source.width() - 1), u64::from(source.precision() - 1));
        let source_infinity = source_sign - (1 << source_fraction_bits);
        let (magnitude, is_negative) = (bits & (source_sign - 1), bits.lt(0));
        // Where a directed mode takes the magnitude down.
        let is_cut = match mode {
            fp_rounding_mode::RTZ => Some(is_negative.like(1)),
            fp_rounding_mode::RTP => Some(is_negative),
            fp_rounding_mode::RTN => Some(!is_negative),
            _ => None,
        };
        let rounded = self.round(magnitude, source, is_cut);

        let has_overflow = !saturates && self.specials != Specials::None;
        let mut limit = rounded.like(self.largest() + u64::from(has_overflow));
        if let Some(is_cut) = is_cut {
            limit = limit.unless(is_cut & magnitude.below(source_infinity), self.largest());
        }
        let nan = match self.specials {
            Specials::NegativeZero => self.sign(),
            _ => self.sign() - 1,
        };
        let unsigned = rounded.combine(ocl::u_min, limit).unless(magnitude.above(source_infinity), nan).resize(32);
        let signed = unsigned | is_negative.select(unsigned.like(self.sign()), 0);
        let result = if self.specials == Specials::NegativeZero { signed.unless(unsigned.eq(0), 0) } else { signed };
        result.resize(self.width())
    }

    /// The bits that the `magnitude` of a `source` would have if the exponent had no upper end. They are rounded to
    /// nearest, or else down where `is_cut` and up elsewhere.
    fn round<'c>(self, magnitude: Term<'c>, source: FloatKind, is_cut: Option<Term<'c>>) -> Term<'c> {
        let source_fraction_bits = u64::from(source.precision() - 1);
        let source_bias: u64 = (1 << (source.width() - source.precision() - 1)) - 1;
        let (fraction_bits, least_exponent) = (u64::from(self.fraction_bits), source_bias + 1 - u64::from(self.bias));
        let shifted = |number: Term<'c>, shift: Term<'c>| {
            let dropped = (number.like(1) << shift) - 1;
            let increment = match is_cut {
                Some(is_cut) => dropped.unless(is_cut, 0),
                None => (dropped >> 1) + ((number >> shift) & 1),
            };
            (number + increment) >> shift
        };
        if least_exponent == 1 {
            return shifted(magnitude, magnitude.like(source_fraction_bits - fraction_bits));
        }
        let exponent = (magnitude >> source_fraction_bits).combine(ocl::u_max, 1);
        let significand = magnitude - ((exponent - 1) << source_fraction_bits);
        // A subnormal result drops more bits. The significand's leading one adds one to a normal result's exponent.
        let shortfall = exponent.like(least_exponent).combine(ocl::u_sub_sat, exponent);
        let shift = (shortfall + (source_fraction_bits - fraction_bits)).combine(ocl::u_min, source_fraction_bits + 2);
        shifted(significand, shift) + (exponent.combine(ocl::u_sub_sat, least_exponent) << fraction_bits)
    }
}

/// The integer `x` as a `float` that is rounded to odd, so that rounding it again gives what rounding `x` would.
pub(super) fn integer_to_odd(x: Term<'_>, is_signed: bool) -> Term<'_> {
    let precision = FloatKind::Single.precision();
    if x.width() <= precision {
        return x.convert(if is_signed { spv::ConvertSToF } else { spv::ConvertUToF }, Type::F32);
    }
    let magnitude = if is_signed { x.unless(x.lt(0), -x) } else { x };
    let excess = x.like(u64::from(x.width() - precision)).combine(ocl::u_sub_sat, magnitude.apply(ocl::clz));
    let dropped = (x.like(1) << excess) - 1;
    let float = ((magnitude | ((magnitude & dropped) + dropped)) & !dropped).convert(spv::ConvertUToF, Type::F32);
    if is_signed { float.unless(x.lt(0), -float) } else { float }
}

/// `a * b + c` of `float`s that hold small floats, rounded to odd. The product is exact, and Knuth's two-sum gives what
/// the sum loses.
pub(super) fn multiply_add_to_odd<'c>(a: Term<'c>, b: Term<'c>, c: Term<'c>) -> Term<'c> {
    // A quarter keeps the product finite wherever the result is.
    let is_large = (a * b).apply(ocl::fabs).ge(2f64.powi(126));
    let scale = is_large.select(a.like(0.25), 1.0);
    let (product, addend) = (a * scale * b, c * scale);
    let sum = product + addend;
    let addend_part = sum - product;
    let error = (product - (sum - addend_part)) + (addend - addend_part);
    let is_rounded_away = (error.bits() ^ sum.bits()).lt(0);
    let odd = (sum.bits() - is_rounded_away.resize(32)) | 1;
    let rounded = sum.unless(error.compare(spv::FOrdNotEqual, 0.0), odd.cast(sum.ty));
    // A product that has underflowed still gives its sign to a zero.
    let is_alone = c.eq(0.0) & a.ne(0.0) & b.ne(0.0);
    rounded.unless(is_alone, product) * is_large.select(a.like(4.0), 1.0)
}
