//! The float formats of 16 bits and fewer that a device may lack.

use spirula_core::{Context, FloatKind, Type, TypeKind};

/// Which bit patterns are no finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Specials {
    /// Those with the highest exponent: infinities and NaNs.
    Ieee,
    /// Those whose exponent and fraction are all ones: NaNs.
    AllOnes,
    /// That of negative zero: the one NaN.
    NegativeZero,
    /// None.
    None,
}

/// A sign, an exponent and a fraction, with subnormals. A `float` holds each of its numbers.
#[derive(Clone, Copy)]
pub struct SmallFloat {
    /// As MLIR spells it.
    pub name: &'static str,
    pub(super) exponent_bits: u32,
    pub(super) fraction_bits: u32,
    pub(super) bias: u32,
    pub(super) specials: Specials,
    /// The type that the IR and SPIR-V have for it. Integers carry the others.
    pub(super) kind: Option<FloatKind>,
}

const fn format(
    name: &'static str,
    [exponent_bits, fraction_bits, bias]: [u32; 3],
    specials: Specials,
    kind: Option<FloatKind>,
) -> SmallFloat {
    SmallFloat { name, exponent_bits, fraction_bits, bias, specials, kind }
}

impl SmallFloat {
    pub(crate) const BFLOAT: SmallFloat = format("bf16", [8, 7, 127], Specials::Ieee, Some(FloatKind::BFloat));
    pub(crate) const E2M1: SmallFloat = format("f4E2M1FN", [2, 1, 1], Specials::None, None);

    /// Every format.
    pub const ALL: &[SmallFloat] = &[
        SmallFloat::BFLOAT,
        format("f8E5M2", [5, 2, 15], Specials::Ieee, Some(FloatKind::E5M2)),
        format("f8E4M3FN", [4, 3, 7], Specials::AllOnes, Some(FloatKind::E4M3)),
        format("f8E4M3", [4, 3, 7], Specials::Ieee, None),
        format("f8E3M4", [3, 4, 3], Specials::Ieee, None),
        format("f8E5M2FNUZ", [5, 2, 16], Specials::NegativeZero, None),
        format("f8E4M3FNUZ", [4, 3, 8], Specials::NegativeZero, None),
        format("f6E3M2FN", [3, 2, 3], Specials::None, None),
        format("f6E2M3FN", [2, 3, 1], Specials::None, None),
        SmallFloat::E2M1,
    ];

    /// The format called `name`.
    pub fn named(name: &str) -> Option<SmallFloat> {
        SmallFloat::ALL.iter().copied().find(|format| format.name == name)
    }

    /// The format of the lanes of `ty`.
    pub(super) fn of(cx: &Context, ty: Type) -> Option<SmallFloat> {
        let kind = cx.float_kind(ty).filter(|kind| kind.precision() <= FloatKind::BFloat.precision())?;
        SmallFloat::ALL.iter().copied().find(|format| format.kind == Some(kind))
    }

    /// Its size in bits.
    pub fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// Its type, if the IR has one.
    pub(crate) fn float_type(self, cx: &Context) -> Option<Type> {
        Some(cx.intern_type(TypeKind::Float(self.kind?)))
    }

    /// The bits of `number`, if the format has it and it is no NaN.
    pub fn bits_of(self, number: f64) -> Option<u64> {
        let sign = if number.is_sign_negative() { self.sign() } else { 0 };
        if number.is_infinite() {
            return (self.specials == Specials::Ieee).then(|| sign | (self.largest() + 1));
        }
        (0..=self.largest()).find(|&magnitude| self.value(magnitude) == number.abs()).map(|magnitude| sign | magnitude)
    }

    /// The number whose bits are the finite `magnitude`.
    pub(super) fn value(self, magnitude: u64) -> f64 {
        let exponent = (magnitude >> self.fraction_bits).max(1);
        let significand = magnitude - ((exponent - 1) << self.fraction_bits);
        significand as f64 * 2f64.powi(exponent as i32 - (self.bias + self.fraction_bits) as i32)
    }

    pub(super) fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The bits of the largest finite number.
    pub(super) fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.fraction_bits) - 1,
            Specials::AllOnes => self.sign() - 2,
            Specials::NegativeZero | Specials::None => self.sign() - 1,
        }
    }
}
