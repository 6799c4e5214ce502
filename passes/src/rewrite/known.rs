//! Known bits of integers and booleans of up to 64 bits. Those of a vector hold in every lane.

use spirula_core::{ConstantKind, Context, OpKind, Type, Value};
use spirula_spv::{self as spv, ocl};

/// The bits that are zero, and that are one, whenever the value is not poison. Bits past its width are in neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct KnownBits {
    pub(crate) zeros: u64,
    pub(crate) ones: u64,
}

/// The width of `ty`, if its bits are tracked.
#[inline]
pub(crate) fn tracked_width(cx: &Context, ty: Type) -> Option<u32> {
    match ty {
        Type::I32 => Some(32),
        Type::I64 => Some(64),
        Type::F32 => None,
        _ => cx.int_width(ty).filter(|&width| width <= 64),
    }
}

/// The lowest `count` bits.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    1_u64.checked_shl(count).unwrap_or(0).wrapping_sub(1)
}

impl KnownBits {
    pub(crate) const UNKNOWN: KnownBits = KnownBits { zeros: 0, ones: 0 };

    pub(crate) fn exactly(bits: u64, width: u32) -> KnownBits {
        KnownBits { zeros: !bits & low_bits(width), ones: bits }
    }

    #[inline]
    pub(crate) fn of_constant(cx: &Context, value: Value) -> KnownBits {
        let Some(constant) = cx.constant(value) else { return KnownBits::UNKNOWN };
        match (tracked_width(cx, constant.ty), constant.kind) {
            (Some(width), ConstantKind::Bits(bits)) => KnownBits::exactly(bits, width),
            (Some(width), ConstantKind::Null) => KnownBits::exactly(0, width),
            (Some(_), ConstantKind::Composite(lanes)) => {
                lanes.iter().map(|&lane| KnownBits::of_constant(cx, lane)).reduce(KnownBits::common).unwrap_or_default()
            }
            _ => KnownBits::UNKNOWN,
        }
    }

    /// The value, if all of its `width` bits are known.
    #[inline]
    pub(crate) fn value(self, width: u32) -> Option<u64> {
        (self.zeros | self.ones == low_bits(width)).then_some(self.ones)
    }

    fn common(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn at_most(limit: u64) -> KnownBits {
        KnownBits { zeros: !low_bits(64 - limit.leading_zeros()), ones: 0 }
    }

    fn inverted(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros }
    }

    fn map(self, map: impl Fn(u64) -> u64) -> KnownBits {
        KnownBits { zeros: map(self.zeros), ones: map(self.ones) }
    }

    /// A bit of a sum is known where both operands' bits are, and the least and greatest sums carry alike into it.
    fn sum(self, other: KnownBits, carry: u64) -> KnownBits {
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(greatest ^ least);
        KnownBits { zeros: !least & known, ones: least & known }
    }

    fn truth(is_true: bool, is_false: bool) -> KnownBits {
        KnownBits { zeros: is_false.into(), ones: is_true.into() }
    }

    /// What is known of the result of `kind`, which has `width` bits. `source_width` gives the tracked width of the
    /// first operand. Flags are ignored, so that dropping them keeps all that was known.
    #[inline]
    pub(crate) fn of_result(
        kind: OpKind,
        width: u32,
        operands: &[KnownBits],
        source_width: impl Fn() -> Option<u32>,
    ) -> KnownBits {
        let mask = low_bits(width);
        let highest = |known: KnownBits| !known.zeros & mask;
        let extend =
            |known: KnownBits, from: u32| known.map(|bits| ((bits << (64 - from)) as i64 >> (64 - from)) as u64);
        // An amount that is the width or more gives poison, so only an amount's low bits need be known.
        let amount = |known: KnownBits| {
            let relevant = u64::from(width.next_power_of_two() - 1);
            ((known.zeros | known.ones) & relevant == relevant && known.ones < width.into())
                .then_some(known.ones as u32)
        };
        let less = |left: KnownBits, right: KnownBits| match source_width().map(low_bits) {
            Some(mask) => KnownBits::truth(!left.zeros & mask < right.ones, left.ones >= !right.zeros & mask),
            None => KnownBits::UNKNOWN,
        };
        let known = match (kind, operands) {
            (spv::BitwiseAnd | spv::LogicalAnd, &[a, b]) => {
                KnownBits { zeros: a.zeros | b.zeros, ones: a.ones & b.ones }
            }
            (spv::BitwiseOr | spv::LogicalOr, &[a, b]) => KnownBits { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            (spv::BitwiseXor, &[a, b]) => {
                KnownBits { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros }
            }
            (spv::Not | spv::LogicalNot, &[a]) => a.inverted(),
            (spv::IAdd, &[a, b]) => a.sum(b, 0),
            (spv::ISub, &[a, b]) => a.sum(b.inverted(), 1),
            (spv::IMul, &[a, b]) => {
                let high = KnownBits::at_most(highest(a).saturating_mul(highest(b)));
                KnownBits { zeros: high.zeros | low_bits(a.zeros.trailing_ones() + b.zeros.trailing_ones()), ones: 0 }
            }
            (spv::UDiv, &[a, b]) => KnownBits::at_most(highest(a) / b.ones.max(1)),
            (spv::UMod, &[a, b]) => KnownBits::at_most(highest(a).min(highest(b).wrapping_sub(1))),
            (spv::ShiftLeftLogical, &[a, b]) => match amount(b) {
                Some(amount) => KnownBits { zeros: a.zeros << amount | low_bits(amount), ones: a.ones << amount },
                None => KnownBits { zeros: low_bits(a.zeros.trailing_ones()), ones: 0 },
            },
            (spv::ShiftRightLogical, &[a, b]) => match amount(b) {
                Some(amount) => KnownBits { zeros: !(highest(a) >> amount), ones: a.ones >> amount },
                None => KnownBits::at_most(highest(a)),
            },
            (spv::ShiftRightArithmetic, &[a, b]) => match amount(b) {
                Some(amount) => extend(a, width).map(|bits| (bits as i64 >> amount) as u64),
                None => KnownBits::UNKNOWN,
            },
            (spv::UConvert, &[a]) => {
                source_width().map_or(a, |from| KnownBits { zeros: a.zeros | !low_bits(from), ones: a.ones })
            }
            (spv::SConvert, &[a]) => source_width().map_or(a, |from| extend(a, from)),
            (spv::Select, &[_, a, b]) => a.common(b),
            (ocl::u_min, &[a, b]) => KnownBits::at_most(highest(a).min(highest(b))),
            (ocl::u_max, &[a, b]) => a.common(b),
            (ocl::clz | ocl::ctz | ocl::popcount, _) => KnownBits::at_most(width.into()),
            (spv::IEqual, &[a, b]) => KnownBits::truth(false, a.zeros & b.ones | a.ones & b.zeros != 0),
            (spv::INotEqual, &[a, b]) => KnownBits::truth(a.zeros & b.ones | a.ones & b.zeros != 0, false),
            (spv::ULessThan, &[a, b]) => less(a, b),
            (spv::UGreaterThan, &[a, b]) => less(b, a),
            (spv::UGreaterThanEqual, &[a, b]) => less(a, b).inverted(),
            (spv::ULessThanEqual, &[a, b]) => less(b, a).inverted(),
            _ => KnownBits::UNKNOWN,
        };
        known.map(|bits| bits & mask)
    }
}
