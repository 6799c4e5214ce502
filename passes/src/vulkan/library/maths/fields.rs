//! Signs, classes and exponents, read from and written to a float's bits. A device may flush a subnormal number in any
//! arithmetic or comparison, but not here. Only 32-bit integers are used, which every device has.

use spirula_core::Type;
use spirula_spv::{self as spv, glsl};

use crate::expression::{IntoTerm, Term};

const SIGN: u64 = 1 << 31;

/// The layout of a float or a double.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) precision: i32,
    pub(super) bias: i32,
    /// Where the exponent starts in the top word.
    shift: i32,
}

impl Layout {
    pub(super) fn of(x: Term<'_>) -> Layout {
        match is_double(x) {
            true => Layout { precision: 53, bias: 1023, shift: 20 },
            false => Layout { precision: 24, bias: 127, shift: 23 },
        }
    }

    /// The exponent of the smallest subnormal number.
    pub(super) fn least_exponent(self) -> i32 {
        2 - self.bias - self.precision
    }

    fn infinite_field(self) -> i32 {
        2 * self.bias + 1
    }

    fn fraction_mask(self) -> i32 {
        (1 << self.shift) - 1
    }
}

pub(super) fn is_double(x: Term<'_>) -> bool {
    x.width() == 64
}

/// The word with the sign and the exponent, and a double's other word.
fn words(x: Term<'_>) -> (Term<'_>, Option<Term<'_>>) {
    if !is_double(x) {
        return (x.bits(), None);
    }
    let both = x.cast(x.code.cx.vector_type(Type::I32, 2));
    (both.member(1), Some(both.member(0)))
}

fn from_words<'c>(top: Term<'c>, bottom: Option<Term<'c>>) -> Term<'c> {
    match bottom {
        Some(bottom) => top.code.vector([bottom, top]).cast(Type::F64),
        None => top.cast(Type::F32),
    }
}

fn with_top_word<'c>(x: Term<'c>, change: impl FnOnce(Term<'c>) -> Term<'c>) -> Term<'c> {
    let (top, bottom) = words(x);
    from_words(change(top), bottom)
}

/// A word that tells the classes of floats apart as all the bits of the magnitude would.
fn size(x: Term<'_>) -> Term<'_> {
    let (top, bottom) = words(x);
    bottom.map_or(top, |bottom| top | bottom.combine(glsl::UMin, 1)) & (SIGN - 1)
}

fn size_of_infinity(x: Term<'_>) -> i32 {
    Layout::of(x).infinite_field() << Layout::of(x).shift
}

pub(super) fn is_zero(x: Term<'_>) -> Term<'_> {
    size(x).eq(0)
}

pub(super) fn is_infinite(x: Term<'_>) -> Term<'_> {
    size(x).eq(size_of_infinity(x))
}

pub(super) fn is_finite(x: Term<'_>) -> Term<'_> {
    size(x).below(size_of_infinity(x))
}

pub(super) fn is_nan(x: Term<'_>) -> Term<'_> {
    size(x).above(size_of_infinity(x))
}

/// Whether the sign bit is set, as it is in -0.
pub(super) fn has_sign(x: Term<'_>) -> Term<'_> {
    words(x).0.lt(0)
}

pub(super) fn is_negative(x: Term<'_>) -> Term<'_> {
    has_sign(x) & !is_zero(x)
}

/// Whether `|x|` is less than `2^exponent`. A NaN is not.
pub(super) fn is_below_power(x: Term<'_>, exponent: i32) -> Term<'_> {
    size(x).below((exponent + Layout::of(x).bias) << Layout::of(x).shift)
}

/// Whether `x^2` is lost beside 1, so that an odd function is its first term.
pub(super) fn is_tiny(x: Term<'_>) -> Term<'_> {
    is_below_power(x, -Layout::of(x).precision / 2 - 1)
}

pub(super) fn is_zero_or_subnormal(x: Term<'_>) -> Term<'_> {
    is_below_power(x, 1 - Layout::of(x).bias)
}

pub(super) fn abs(x: Term<'_>) -> Term<'_> {
    with_top_word(x, |top| top & (SIGN - 1))
}

pub(super) fn negated_if<'c>(x: Term<'c>, condition: Term<'c>) -> Term<'c> {
    with_top_word(x, |top| top.unless(condition, top ^ SIGN))
}

/// `x`, negated if `sign` has its sign bit set.
pub(super) fn times_sign<'c>(x: Term<'c>, sign: Term<'c>) -> Term<'c> {
    with_top_word(x, |top| top ^ (words(sign).0 & SIGN))
}

pub(super) fn exponent_field(x: Term<'_>) -> Term<'_> {
    (words(x).0 >> Layout::of(x).shift) & Layout::of(x).infinite_field()
}

/// The magnitude of `x` with another exponent field.
fn with_field<'c>(x: Term<'c>, field: impl IntoTerm) -> Term<'c> {
    let layout = Layout::of(x);
    with_top_word(x, |top| (top & layout.fraction_mask()) | (top.like(field) << layout.shift))
}

/// The mantissa of a normal number as an integer, lowest word first.
pub(super) fn mantissa_words(x: Term<'_>) -> Vec<Term<'_>> {
    let ((top, bottom), layout) = (words(x), Layout::of(x));
    bottom.into_iter().chain([(top & layout.fraction_mask()) | (1 << layout.shift)]).collect()
}

/// `2^exponent`, which must be a normal number, with the type of `like`.
pub(super) fn power_of_two<'c>(like: Term<'c>, exponent: Term<'c>) -> Term<'c> {
    let layout = Layout::of(like);
    from_words((exponent + layout.bias) << layout.shift, is_double(like).then(|| exponent.like(0)))
}

/// `2^exponent`, or `2^-64` if it is less: small enough to vanish beside 1, and large enough to compute with.
pub(super) fn fading_power_of_two<'c>(like: Term<'c>, exponent: Term<'c>) -> Term<'c> {
    power_of_two(like, exponent.combine(glsl::SMax, -64))
}

/// The mantissa from 1 to 2 and the exponent of `|x|`. Zero has an exponent far below any other.
pub(super) fn decompose(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let (bias, is_subnormal) = (Layout::of(x).bias, is_zero_or_subnormal(x));
    // This is a subnormal number times `2^(bias - 1)`, without arithmetic on one.
    let normal = x.unless(is_subnormal, with_field(x, bias) - 1.0);
    let field = exponent_field(normal);
    (with_field(normal, bias), field - field.like(bias).unless(is_subnormal, 2 * bias - 1))
}

/// `|x| * 2^exponent` for a normal `x`, rounded to nearest. It may be subnormal or infinite.
pub(super) fn scaled<'c>(x: Term<'c>, exponent: Term<'c>) -> Term<'c> {
    let (layout, field) = (Layout::of(x), exponent_field(x) + exponent);
    // A subnormal number's bits count the smallest one, as do the low bits of a number whose last place is 1.
    let count = nearest_whole(with_field(x, (field - layout.least_exponent()).combine(glsl::SMax, 1)));
    let places = layout.precision - 1;
    let subnormal = with_top_word(count + 2_f64.powi(places), |top| top - ((layout.bias + places) << layout.shift));
    with_field(x, field).unless(field.lt(1), subnormal).unless(field.ge(layout.infinite_field()), f64::INFINITY)
}

/// `x * factor` for a positive factor, even if the operand or the result is subnormal.
pub(super) fn multiple(x: Term<'_>, factor: f64) -> Term<'_> {
    let (mantissa, exponent) = decompose(x);
    times_sign(scaled(mantissa * factor, exponent), x)
}

pub(super) fn to_integer(whole: Term<'_>) -> Term<'_> {
    whole.convert(spv::ConvertFToS, Type::I32)
}

pub(super) fn to_float<'c>(integer: Term<'c>, like: Term<'c>) -> Term<'c> {
    integer.convert(spv::ConvertSToF, like.ty)
}

/// The whole number nearest to `size`, which is not negative, or else the even one. The device's own rounding of a
/// double is only as good as that of a float: lavapipe takes every number beyond `2^24` for whole.
pub(super) fn nearest_whole(size: Term<'_>) -> Term<'_> {
    if !is_double(size) {
        return size.apply(glsl::RoundEven);
    }
    // The sum has no fraction, but may have been rounded either way.
    let shifted = size + 2_f64.powi(52);
    let (neighbour, is_odd) = (shifted - 2_f64.powi(52), (mantissa_words(shifted)[0] & 1).ne(0));
    let gap = size - neighbour;
    let is_off = abs(gap).gt(0.5) | (abs(gap).eq(0.5) & is_odd);
    let nearest = neighbour.unless(is_off, neighbour + times_sign(size.like(1.0), gap));
    is_below_power(size, 52).select(abs(nearest), size)
}

/// Infinities count as whole.
pub(super) fn is_whole(x: Term<'_>) -> Term<'_> {
    is_zero(x) | (nearest_whole(abs(x)).eq(abs(x)) & !is_zero_or_subnormal(x))
}

/// Whether a whole number is odd.
pub(super) fn is_odd(whole: Term<'_>) -> Term<'_> {
    let half = abs(whole) * 0.5;
    nearest_whole(half).ne(half)
}

/// The half that is nearest to the float `x`. A device's conversion may round either way, so it gets an exact one.
pub(super) fn nearest_half(x: Term<'_>) -> Term<'_> {
    let last_place = (exponent_field(x) - Layout::of(x).bias).combine(glsl::SMax, -14) - 10;
    let count = (abs(x) * power_of_two(x, -last_place)).apply(glsl::RoundEven);
    let nearest = (count * power_of_two(x, last_place)).unless(abs(x).ge(65520.0), f64::INFINITY);
    times_sign(nearest, x).unless(is_nan(x), x).convert(spv::FConvert, Type::F16)
}
