//! Floats as integers: taking them apart, and rounding exactly in any direction. No driver's rounding or flushing of
//! subnormal numbers affects these.

use spirula_core::{FloatKind, OpKind, Type};
use spirula_spv::{self as spv, fp_rounding_mode, ocl};

use crate::expression::Term;

/// The constants of a binary format.
#[derive(Clone, Copy)]
pub(super) struct Format {
    width: u32,
    pub(super) precision: i32,
}

impl Format {
    fn new(kind: FloatKind) -> Format {
        Format { width: kind.width(), precision: kind.precision() as i32 }
    }

    pub(super) fn of(x: Term<'_>) -> Format {
        Format::new(x.code.cx.float_kind(x.ty).unwrap_or(FloatKind::Single))
    }

    /// The width of the integers that its bits are handled in.
    pub(super) fn carrier(self) -> u32 {
        self.width.max(32)
    }

    /// The exponent field of infinity.
    fn top_field(self) -> i32 {
        (1 << (self.width as i32 - self.precision)) - 1
    }

    /// The exponent of the smallest subnormal number.
    fn least_exponent(self) -> i32 {
        2 - self.top_field() / 2 - self.precision
    }

    fn implicit_bit(self) -> u64 {
        1 << (self.precision - 1)
    }

    fn infinity(self) -> u64 {
        self.top_field() as u64 * self.implicit_bit()
    }

    fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    /// The bits of `mantissa * 2^exponent`, rounded in the direction `mode`, in a carrier.
    pub(super) fn round<'c>(
        self,
        mantissa: Term<'c>,
        exponent: Term<'c>,
        is_negative: Term<'c>,
        mode: u32,
    ) -> Term<'c> {
        let mantissa = mantissa.resize(mantissa.width().max(self.carrier()));
        let leading = mantissa.apply(ocl::clz);
        let exponent = exponent - leading.resize(32);
        let last_place =
            (exponent + (mantissa.width() as i32 - self.precision)).combine(ocl::s_max, self.least_exponent());
        // Two more bits tell all that rounding needs.
        let kept = shift_sticky(mantissa << leading, last_place - exponent - 2).resize(self.carrier());
        let by_sign = |if_negative: u64, if_positive: u64| is_negative.select(kept.like(if_negative), if_positive);
        let (infinity, largest) = (self.infinity(), self.infinity() - 1);
        let (increment, limit) = match mode {
            fp_rounding_mode::RTZ => (kept.like(0), kept.like(largest)),
            fp_rounding_mode::RTP => (by_sign(0, 3), by_sign(largest, infinity)),
            fp_rounding_mode::RTN => (by_sign(3, 0), by_sign(infinity, largest)),
            _ => (((kept >> 2) & 1) + 1, kept.like(infinity)),
        };
        // The implicit bit, or a carry into it, adds one to the field.
        let field = (last_place - self.least_exponent()).combine(ocl::s_min, self.top_field()).resize(self.carrier());
        let magnitude = ((field << (self.precision - 1)) + ((kept + increment) >> 2)).combine(ocl::u_min, limit);
        magnitude.unless(mantissa.eq(0), 0) | by_sign(self.sign_bit(), 0)
    }
}

/// `bits` shifted right by `amount`, an `i32` of any size, with the lowest bit set if any that is lost was.
pub(super) fn shift_sticky<'c>(bits: Term<'c>, amount: Term<'c>) -> Term<'c> {
    let amount = amount.combine(ocl::u_min, u64::from(bits.width() - 1)).resize(bits.width());
    let kept = bits >> amount;
    kept | (kept << amount).ne(bits).resize(bits.width())
}

/// The float of type `ty` whose bits are in a carrier.
pub(super) fn from_bits(bits: Term<'_>, ty: Type) -> Term<'_> {
    bits.resize(bits.code.cx.scalar_width(ty).unwrap_or(32)).cast(ty)
}

/// A float that is `mantissa * 2^exponent`, unless it is infinite or a NaN.
#[derive(Clone, Copy)]
pub(super) struct Unpacked<'c> {
    float: Term<'c>,
    format: Format,
    /// Its bits without the sign.
    pub(super) magnitude: Term<'c>,
    pub(super) is_negative: Term<'c>,
    /// Zero, or as many bits as the format's precision.
    pub(super) mantissa: Term<'c>,
    pub(super) exponent: Term<'c>,
}

impl<'c> Unpacked<'c> {
    pub(super) fn of(float: Term<'c>) -> Unpacked<'c> {
        let format = Format::of(float);
        let bits = float.bits().resize(format.carrier());
        let magnitude = bits & (format.sign_bit() - 1);
        // Subnormal numbers have the exponent of the field 1, and no implicit bit.
        let field = (magnitude >> (format.precision - 1)).combine(ocl::u_max, 1) - 1;
        let significand = magnitude - (field << (format.precision - 1));
        let leading = significand.apply(ocl::clz) - (format.carrier() as i32 - format.precision);
        let exponent = field.resize(32) - leading.resize(32) + format.least_exponent();
        Unpacked {
            float,
            format,
            magnitude,
            is_negative: magnitude.ne(bits),
            mantissa: significand << leading,
            exponent,
        }
    }

    pub(super) fn is_finite(self) -> Term<'c> {
        self.magnitude.below(self.format.infinity())
    }

    pub(super) fn is_nan(self) -> Term<'c> {
        self.magnitude.like(self.format.infinity()).below(self.magnitude)
    }

    /// Whether it is zero, infinite or a NaN.
    pub(super) fn is_special(self) -> Term<'c> {
        !(self.magnitude - 1).below(self.format.infinity() - 1)
    }

    /// Itself with another mantissa and exponent, rounded to nearest.
    pub(super) fn rebuilt(self, mantissa: Term<'c>, exponent: Term<'c>, is_negative: Term<'c>) -> Term<'c> {
        from_bits(self.format.round(mantissa, exponent, is_negative, fp_rounding_mode::RTE), self.float.ty)
    }

    /// C's `frexp`.
    pub(super) fn fraction_and_exponent(self) -> (Term<'c>, Term<'c>) {
        let below_half = (self.format.top_field() / 2 - 2) as u64 * self.format.implicit_bit();
        let fraction = copy_sign(from_bits(self.mantissa + below_half, self.float.ty), self.float);
        let is_special = self.is_special();
        (fraction.unless(is_special, self.float), (self.exponent + self.format.precision).unless(is_special, 0))
    }
}

/// Halves have too little range and precision for the steps of a formula.
pub(super) fn widened(x: Term<'_>) -> Term<'_> {
    if x.is_float() && x.width() < 32 { x.convert(spv::FConvert, Type::F32) } else { x }
}

pub(super) fn has_sign_bit(x: Term<'_>) -> Term<'_> {
    x.bits().lt(0)
}

pub(super) fn copy_sign<'c>(magnitude: Term<'c>, sign: Term<'c>) -> Term<'c> {
    let sign_bit = Format::of(magnitude).sign_bit();
    ((magnitude.bits() & !sign_bit) | (sign.bits() & sign_bit)).cast(magnitude.ty)
}

/// The lesser or greater operand, with -0 below +0. A NaN wins, unless numbers are preferred.
pub(super) fn extreme<'c>(x: Term<'c>, y: Term<'c>, is_minimum: bool, prefers_numbers: bool) -> Term<'c> {
    let [x_key, y_key] = [x, y].map(|each| each.bits());
    let [x_key, y_key] = [x_key, y_key].map(|bits| bits.unless(bits.lt(0), bits ^ (Format::of(x).sign_bit() - 1)));
    let x_wins = if is_minimum { x_key.lt(y_key) } else { y_key.lt(x_key) };
    let (x_is_nan, y_is_nan) = (x.test(spv::IsNan), y.test(spv::IsNan));
    if prefers_numbers {
        ((x_wins | y_is_nan) & !x_is_nan).select(x, y).unless(x_is_nan & y_is_nan, f64::NAN)
    } else {
        x_wins.select(x, y).unless(x_is_nan | y_is_nan, f64::NAN)
    }
}

/// The bits of `x` in the narrower format `kind`, in a carrier.
pub(super) fn narrow(x: Term<'_>, kind: FloatKind, mode: u32) -> Term<'_> {
    let (parts, format) = (Unpacked::of(x), Format::new(kind));
    let rounded = format.round(parts.mantissa, parts.exponent, parts.is_negative, mode);
    let quiet_bit = parts.is_nan().select(rounded.like(format.implicit_bit() / 2), 0);
    parts.is_finite().select(rounded, (rounded & format.sign_bit()) | format.infinity() | quiet_bit)
}

/// A conversion with a rounding mode, which Vulkan takes only for stores of halves.
pub(super) fn convert<'c>(kind: OpKind, ty: Type, operands: &[Term<'c>], mode: u32) -> Option<Term<'c>> {
    let &[x] = operands else { return None };
    let Some(result) = x.code.cx.float_kind(ty) else {
        let to_whole = match mode {
            fp_rounding_mode::RTE => ocl::rint,
            fp_rounding_mode::RTP => ocl::ceil,
            fp_rounding_mode::RTN => ocl::floor,
            _ => ocl::trunc,
        };
        return matches!(kind, spv::ConvertFToS | spv::ConvertFToU)
            .then(|| x.code.op(kind, ty, &[x.apply(to_whole).value]));
    };
    let bits = match kind {
        spv::FConvert if result.width() > x.width() => return Some(x.code.op(kind, ty, &[x.value])),
        spv::FConvert => narrow(x, result, mode),
        spv::ConvertSToF | spv::ConvertUToF => {
            let is_negative = if kind == spv::ConvertSToF { x.lt(0) } else { x.below(0) };
            let exponent = x.code.int(x.code.cx.shaped_like(ty, Type::I32), 0);
            Format::new(result).round(x.unless(is_negative, -x), exponent, is_negative, mode)
        }
        _ => return None,
    };
    Some(from_bits(bits, ty))
}

/// The functions of signs, exponents and bits.
pub(super) fn expand<'c>(kind: OpKind, ty: Type, operands: &[Term<'c>]) -> Option<Term<'c>> {
    if let (ocl::nan, &[code]) = (kind, operands) {
        return Some(code.code.term(code.code.cx.float(ty, f64::NAN)));
    }
    let format = Format::of(*operands.first().filter(|x| x.is_float())?);
    Some(match (kind, operands) {
        (spv::SignBitSet, &[x]) => has_sign_bit(x),
        (spv::IsNormal, &[x]) => {
            ((x.bits() & !format.sign_bit()) - format.implicit_bit()).below(format.infinity() - format.implicit_bit())
        }
        (ocl::copysign, &[magnitude, sign]) => copy_sign(magnitude, sign),
        (ocl::bitselect, &[a, b, mask]) => (a.bits() ^ ((a.bits() ^ b.bits()) & mask.bits())).cast(ty),
        (ocl::ldexp, &[x, count]) => {
            let count = if count.lane_count() < x.lane_count() { count.spread(x) } else { count };
            let (parts, far) = (Unpacked::of(x), 4 * format.top_field());
            let count = count.convert(spv::SConvert, x.code.cx.int_type(count.width().max(32)));
            let count = count.combine(ocl::s_max, -far).combine(ocl::s_min, far).resize(32);
            parts.is_finite().select(parts.rebuilt(parts.mantissa, parts.exponent + count, parts.is_negative), x)
        }
        (ocl::ilogb | ocl::logb, &[x]) => {
            let parts = Unpacked::of(x);
            let (exponent, is_zero) = (parts.exponent + (format.precision - 1), parts.magnitude.eq(0));
            if kind == ocl::ilogb {
                parts.is_finite().select(exponent.unless(is_zero, i32::MIN), i32::MAX)
            } else {
                let exponent = x.code.op(spv::ConvertSToF, ty, &[exponent.value]);
                parts.is_finite().select(exponent.unless(is_zero, f64::NEG_INFINITY), x.apply(ocl::fabs))
            }
        }
        (ocl::nextafter, &[x, towards]) => {
            // As integers in two's complement, floats are in order.
            let ordered = |x: Term<'c>| x.bits().unless(has_sign_bit(x), -(x.bits() & !format.sign_bit()));
            let (from, to) = (ordered(x), ordered(towards));
            let next = (x.bits() + (from.lt(to) ^ from.lt(0)).select(from.like(1), -1)).cast(ty);
            let next = next.unless(from.eq(0), copy_sign(x.like(1_u64), towards));
            next.unless(from.eq(to), towards).unless(x.test(spv::IsNan) | towards.test(spv::IsNan), f64::NAN)
        }
        _ => return None,
    })
}
