//! Known bits of integers and booleans of any width. Those of a vector hold in every lane.

mod bounds;
mod transfer;
mod values;

use std::sync::Arc;

use smallvec::SmallVec;
use spirula_core::{BigUint, ConstantKind, Context, OpKind, Type, Value};

use bounds::{Bounds, Unsigned};
pub use values::KnownValues;

/// What holds of an integer's bits whenever it is not poison. It does not record the integer's width.
///
/// ```
/// use spirula_passes::analysis::KnownBits;
///
/// let (short, word) = (KnownBits::below(100, 256), KnownBits::below(64, 256));
/// let product = KnownBits::of_result(spirula_spv::IMul, 256, &[&short, &word], |_| Some(256));
/// assert_eq!(product.significant_bits(256), 164);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KnownBits {
    masks: Masks,
    /// The value is the sign extension of this many bits; 0 if the masks tell as much.
    extended_from: u32,
}

/// The bits that are zero, and those that are one. Bits past the width are in neither.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Masks {
    Word([u64; 2]),
    /// Only where a bit past the 64th is known, so that equal facts compare equal.
    Wide(Arc<[BigUint; 2]>),
}

impl Default for Masks {
    fn default() -> Masks {
        Masks::Word([0; 2])
    }
}

impl KnownBits {
    /// Nothing is known.
    pub const UNKNOWN: KnownBits = KnownBits { masks: Masks::Word([0; 2]), extended_from: 0 };

    /// The bits of `zeros` are clear, and those of `ones` are set.
    pub fn new(zeros: BigUint, ones: BigUint) -> KnownBits {
        let masks = match (u64::try_from(&zeros), u64::try_from(&ones)) {
            (Ok(zeros), Ok(ones)) => Masks::Word([zeros, ones]),
            _ => Masks::Wide(Arc::new([zeros, ones])),
        };
        KnownBits { masks, extended_from: 0 }
    }

    /// An integer of `width` bits is `number`.
    pub fn exactly(number: BigUint, width: u32) -> KnownBits {
        Bounds::exactly(number, width).into_known()
    }

    /// Only the lowest `bits` of an integer of `width` bits may be set.
    pub fn below(bits: u32, width: u32) -> KnownBits {
        if bits >= width { KnownBits::UNKNOWN } else { Bounds::at_most(BigUint::mask(bits), width).into_known() }
    }

    /// An integer of `width` bits is the sign extension of its lowest `bits`, of which there is at least one.
    pub fn sign_extended(bits: u32, width: u32) -> KnownBits {
        KnownBits { extended_from: if bits < width { bits } else { 0 }, ..KnownBits::UNKNOWN }
    }

    /// What is known of `value` if it is a constant, and else nothing.
    #[inline]
    pub fn of_constant(cx: &Context, value: Value) -> KnownBits {
        let Some(constant) = cx.constant(value) else { return KnownBits::UNKNOWN };
        match (cx.int_width(constant.ty), constant.kind) {
            (Some(width @ ..=64), ConstantKind::Bits(bits)) => Bounds::exactly(u128::from(bits), width).into_known(),
            (Some(width), ConstantKind::Null) => KnownBits::below(0, width),
            (Some(width), ConstantKind::Composite(lanes)) => {
                let lanes = lanes.iter().map(|&lane| KnownBits::of_constant(cx, lane));
                lanes.reduce(|all, lane| all.common(&lane, width)).unwrap_or_default()
            }
            (Some(width), _) => cx.big_bits(value).map(|bits| KnownBits::exactly(bits, width)).unwrap_or_default(),
            _ => KnownBits::UNKNOWN,
        }
    }

    /// What is known of the result of `kind`, which has `width` bits. `operand_width` gives the width of the operand at
    /// a position, if that is an integer. Flags are ignored, so that dropping them keeps all that was known.
    #[inline]
    pub fn of_result(
        kind: OpKind,
        width: u32,
        operands: &[&KnownBits],
        operand_width: impl Fn(usize) -> Option<u32>,
    ) -> KnownBits {
        let widths = match transfer::operand_widths(kind) {
            None => return KnownBits::UNKNOWN,
            Some(transfer::OperandWidths::OfResult) => SmallVec::from_elem(width, operands.len()),
            Some(transfer::OperandWidths::Own) => match (0..operands.len()).map(operand_width).collect() {
                Some::<SmallVec<[u32; 4]>>(widths) => widths,
                None => return KnownBits::UNKNOWN,
            },
        };
        if width <= 64 && widths.iter().all(|&width| width <= 64) {
            transfer::apply::<u128>(kind, width, operands, &widths)
        } else {
            transfer::apply::<BigUint>(kind, width, operands, &widths)
        }
    }

    /// The bits that are known to be clear.
    pub fn zeros(&self) -> BigUint {
        BigUint::masks(&self.masks).0
    }

    /// The bits that are known to be set, which are also the least unsigned value.
    pub fn ones(&self) -> BigUint {
        BigUint::masks(&self.masks).1
    }

    /// The clear bits and the set ones, unless a bit past the 64th is known.
    #[inline]
    pub(crate) fn words(&self) -> Option<[u64; 2]> {
        if let Masks::Word(words) = self.masks { Some(words) } else { None }
    }

    /// The greatest unsigned value of an integer of `width` bits.
    pub fn highest(&self, width: u32) -> BigUint {
        Bounds::of(self, width).most
    }

    /// How many of the lowest bits of an integer of `width` bits may be set.
    #[inline]
    pub fn significant_bits(&self, width: u32) -> u32 {
        match self.masks {
            Masks::Word(_) if width > 64 => width,
            Masks::Word(_) => Bounds::<u128>::of(self, width).most.length(),
            Masks::Wide(_) => self.highest(width).length(),
        }
    }

    /// The fewest bits of which an integer of `width` bits is known to be the sign extension.
    pub fn signed_bits(&self, width: u32) -> u32 {
        match (&self.masks, width) {
            (Masks::Word(_), ..=64) => Bounds::<u128>::of(self, width).signed_bits(),
            _ => Bounds::<BigUint>::of(self, width).signed_bits(),
        }
    }

    /// Whether all `width` bits are known.
    #[inline]
    pub fn is_exact(&self, width: u32) -> bool {
        match &self.masks {
            Masks::Word([zeros, ones]) => (zeros | ones).count_ones() == width,
            Masks::Wide(masks) => masks[0].count_ones() + masks[1].count_ones() == u64::from(width),
        }
    }

    /// The constant that a value of type `ty` is, if all its bits are known.
    #[inline]
    pub fn constant(&self, cx: &Context, ty: Type) -> Option<Value> {
        self.is_exact(cx.int_width(ty)?).then(|| match &self.masks {
            Masks::Word([_, ones]) => cx.int(ty, *ones),
            Masks::Wide(masks) => cx.big_int(ty, &masks[1]),
        })
    }

    /// What is known of an integer of `width` bits that is one of two.
    pub fn common(&self, other: &KnownBits, width: u32) -> KnownBits {
        KnownBits::of_result(spirula_spv::Select, width, &[&KnownBits::UNKNOWN, self, other], |_| None)
    }

    /// What is known of a value of which both hold.
    pub fn and(&self, other: &KnownBits) -> KnownBits {
        let masks = match (self.words(), other.words()) {
            (Some(one), Some(other)) => Masks::Word([one[0] | other[0], one[1] | other[1]]),
            _ => KnownBits::new(self.zeros() | other.zeros(), self.ones() | other.ones()).masks,
        };
        let extensions = [self.extended_from, other.extended_from].into_iter().filter(|&bits| bits > 0);
        KnownBits { masks, extended_from: extensions.min().unwrap_or(0) }
    }
}
