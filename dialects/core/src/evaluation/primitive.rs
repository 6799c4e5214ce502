//! The scalar functions that the built-in dialects' operations stand for. Each is defined once, here, and a dialect's
//! evaluator is a table from its operations to them. This serves the other crates and may change.

use num_bigint::{BigInt, BigUint};
use smallvec::SmallVec;

use super::number::Number;
pub use super::rounding::{Rounding, float_value, round_float};
use super::{Evaluation, Outcome, float, integer};
use crate::{Context, Flags, FloatKind, Type, TypeKind};

/// How an integer's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// As a natural number.
    Unsigned,
    /// In two's complement.
    Signed,
}

bitflags::bitflags! {
    /// The relations between two operands for which a comparison holds.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Relations: u8 {
        /// The first is the smaller.
        const LESS = 1;
        /// They are equal.
        const EQUAL = 2;
        /// The first is the greater.
        const GREATER = 4;
        /// One is a NaN.
        const UNORDERED = 8;
    }
}

impl Relations {
    /// The relation that `order` is.
    #[inline]
    pub(super) fn of(order: Option<std::cmp::Ordering>) -> Relations {
        Relations::from_bits_retain(order.map_or(8, |order| 1 << (order as i8 + 1)))
    }
}

/// The operations that can overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    ShiftLeft,
}

/// Which of two numbers is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Extreme {
    Least,
    Greatest,
}

/// A function of integers. The flags have LLVM's meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum IntegerFunction {
    Wrapping(Arithmetic),
    Saturating(Arithmetic, Sign),
    Overflows(Arithmetic, Sign),
    Negate,
    Divide(Sign),
    Remainder(Sign),
    /// The remainder with the sign of the divisor.
    Modulo,
    ShiftRight(Sign),
    And,
    Or,
    Xor,
    Not,
    /// The same number at the result's width, wrapped.
    Resize(Sign),
    /// The nearest number at the result's width, read in the first way and written in the second.
    Saturate(Sign, Sign),
    Compare(Sign, Relations),
    /// -1, 0 or 1.
    Order(Sign),
    Extreme(Extreme, Sign),
    Clamp(Sign),
    /// With a second operand that is true, the least number gives poison.
    Absolute,
    AbsoluteDifference(Sign),
    Signum,
    MeanRoundedDown(Sign),
    MeanRoundedUp(Sign),
    /// The upper half of a product, plus a third operand if there is one.
    MultiplyHigh(Sign),
    MultiplyAddSaturating(Sign),
    /// The product of two numbers of 24 bits, plus a third operand if there is one.
    Multiply24(Sign),
    CarrylessMultiply,
    CountOnes,
    /// With a second operand that is true, zero gives poison.
    LeadingZeros,
    /// With a second operand that is true, zero gives poison.
    TrailingZeros,
    /// The position of the lowest set bit, or -1.
    LowestBit,
    /// The position of the highest bit that differs from the sign, or -1.
    HighestBit(Sign),
    ReverseBits,
    ReverseBytes,
    RotateLeft,
    FunnelShiftLeft,
    FunnelShiftRight,
    /// The operands side by side, lowest first.
    Join,
    /// The unsigned sum of three operands.
    SumOfThree,
    /// The first operand less the other two, and above it a 1 if that wrapped.
    DifferenceAndBorrow,
    /// The unsigned product of two operands, plus two more.
    ProductAndTwoAddends,
    /// The quotient of two operands side by side, highest first, by a third, and above it the remainder.
    QuotientAndRemainder,
    /// The first operand plus a multiple of the second, shifted down by the width of the third. The multiplier is the
    /// product of the first and the third at that width.
    MontgomeryReduction,
    /// Two operands side by side, highest first.
    Upsample,
    /// The bits from an offset up, which may lie past the width.
    ExtractBits,
    ExtractField(Sign),
    InsertField,
}

/// Whether a function's result is fixed to the bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accuracy {
    /// It is the function in double precision, rounded to the result's format.
    Exact,
    /// A device may give a nearby number.
    Approximate,
}

/// A function that takes or gives floats. Where one in double precision is named, integers are converted as signed.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum FloatFunction {
    Unary(fn(f64) -> f64, Accuracy),
    Binary(fn(f64, f64) -> f64, Accuracy),
    Ternary(fn(f64, f64, f64) -> f64, Accuracy),
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    Absolute,
    CopySign,
    /// `a * b + c`, rounded once.
    FusedMultiplyAdd,
    /// `a * b + c`, rounded once or twice.
    MultiplyAdd,
    /// A NaN is ignored, and either of two zeros may be given.
    Extreme(Extreme),
    /// A NaN is ignored, and -0 is below +0.
    ExtremeNumber(Extreme),
    /// A NaN is the result, and -0 is below +0.
    ExtremeOrNan(Extreme),
    NextAfter,
    /// A NaN with the operand in its payload.
    MakeNan,
    Convert(Rounding),
    FromInteger(Sign, Rounding),
    /// From a float or an integer. What is too large, an infinity too, gives the largest finite number.
    ConvertClamped(Sign, Rounding),
    /// A number out of range has no specified result.
    ToInteger(Sign, Rounding),
    /// A number out of range gives the nearest, and a NaN zero.
    ToIntegerSaturating(Sign, Rounding),
    /// C's `ilogb`.
    Exponent,
    Compare(Relations),
    /// Whether it is in one of these [`class`]es, or with a second operand in those.
    IsInClass(u32),
    SignBit,
}

/// The classes of floats, as `llvm.is.fpclass` numbers them.
pub mod class {
    /// Quiet and signalling.
    pub const NAN: u32 = 0b11;
    /// Of either sign.
    pub const INFINITE: u32 = 1 << 2 | 1 << 9;
    /// Of either sign.
    pub const NORMAL: u32 = 1 << 3 | 1 << 8;
    /// Normal, subnormal and zero.
    pub const FINITE: u32 = 0b11_1111 << 3;
}

/// A function from scalars to a scalar.
#[derive(Clone, Copy, Debug)]
pub enum Primitive {
    /// The bits of the operand, which has the result's width.
    Copy,
    /// The second operand if the first is true, else the third.
    Select,
    /// The bits of the second operand where those of the third are set, and else of the first.
    SelectBits,
    /// A function of integers.
    Integer(IntegerFunction),
    /// A function of floats.
    Float(FloatFunction),
}

/// What a primitive needs to know of a scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Its size in bits.
    pub width: u32,
    /// Its format, if it is a float.
    pub float: Option<FloatKind>,
}

impl Format {
    /// The integers of `width` bits.
    pub const fn integer(width: u32) -> Format {
        Format { width, float: None }
    }

    /// The format of an integer or float type.
    pub fn of(cx: &Context, ty: Type) -> Option<Format> {
        match cx.type_kind(ty) {
            TypeKind::Int(width) => Some(Format::integer(width)),
            TypeKind::Float(kind) => Some(Format { width: kind.width(), float: Some(kind) }),
            _ => None,
        }
    }
}

/// What a primitive gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computed<Bits> {
    /// The one right result.
    Exact(Bits),
    /// The best of several right results.
    Approximate(Bits),
    /// The operands break the promise of a flag.
    Poison,
    /// The operands are outside the function's domain. To LLVM that is poison, and to SPIR-V any value.
    Unspecified,
    /// Undefined behaviour: a division by zero, or one that overflows.
    Trap,
    /// The primitive does not apply to such operands.
    Unknown,
}

impl<Bits> Computed<Bits> {
    /// The same outcome with other bits.
    #[inline]
    pub fn map<Other>(self, convert: impl FnOnce(Bits) -> Other) -> Computed<Other> {
        match self {
            Computed::Exact(bits) => Computed::Exact(convert(bits)),
            Computed::Approximate(bits) => Computed::Approximate(convert(bits)),
            Computed::Poison => Computed::Poison,
            Computed::Unspecified => Computed::Unspecified,
            Computed::Trap => Computed::Trap,
            Computed::Unknown => Computed::Unknown,
        }
    }
}

/// A primitive with its flags and formats, ready to be applied many times.
#[derive(Clone, Debug)]
pub struct Computation {
    /// The function.
    pub primitive: Primitive,
    /// The operation's flags.
    pub flags: Flags,
    /// The format of the result.
    pub result: Format,
    /// The format of each operand.
    pub operands: SmallVec<[Format; 4]>,
}

impl Computation {
    /// Whether [`on_words`](Self::on_words) applies: it has four operands at most, and no value has over 64 bits.
    pub fn is_narrow(&self) -> bool {
        self.operands.len() <= 4 && self.operands.iter().chain([&self.result]).all(|format| format.width <= 64)
    }

    /// Applies a narrow computation, and allocates nothing. Words past its operands are ignored.
    pub fn on_words(&self, words: &[u64; 4]) -> Computed<u64> {
        let numbers = [words[0].into(), words[1].into(), words[2].into(), words[3].into()];
        self.apply::<i128>(&numbers[..self.operands.len()]).map(|bits| bits as u64)
    }

    /// Applies it to operands of any width, one for each of its formats.
    pub fn on_wide<'a>(&self, operands: impl Iterator<Item = &'a BigUint>) -> Computed<BigUint> {
        if self.is_narrow() {
            let mut words = [0; 4];
            for (word, operand) in words.iter_mut().zip(operands) {
                *word = operand.iter_u64_digits().next().unwrap_or(0);
            }
            return self.on_words(&words).map(BigUint::from);
        }
        let numbers: SmallVec<[BigInt; 3]> = operands.map(|bits| bits.clone().into()).collect();
        self.apply(&numbers).map(|bits| bits.into_parts().1)
    }

    #[inline]
    fn apply<N: Number>(&self, operands: &[N]) -> Computed<N> {
        match (self.primitive, operands) {
            (Primitive::Integer(function), _) => integer::apply(self, function, operands),
            (Primitive::Float(function), _) => float::apply(self, function, operands),
            (Primitive::Copy, [bits]) if self.operands[0].width == self.result.width => Computed::Exact(bits.clone()),
            (Primitive::Select, [condition, yes, no]) => {
                Computed::Exact(if condition.is_zero() { no } else { yes }.clone())
            }
            (Primitive::SelectBits, [no, yes, mask]) => {
                Computed::Exact(no.clone() & !mask.clone() | yes.clone() & mask.clone())
            }
            _ => Computed::Unknown,
        }
    }
}

impl Primitive {
    /// The evaluator of an operation that stands for this primitive.
    pub fn evaluate(self, evaluation: &Evaluation<'_>) -> Option<Outcome> {
        let Evaluation { cx, flags, result, operands, .. } = *evaluation;
        let formats = operands.iter().map(|operand| Format::of(cx, operand.ty)).collect::<Option<_>>()?;
        let result = Format::of(cx, cx.scalar_type(result))?;
        let computation = Computation { primitive: self, flags, result, operands: formats };
        let has_floats = computation.operands.iter().chain([&result]).any(|format| format.float.is_some());
        if has_floats && matches!(self, Primitive::Integer(_)) {
            return None;
        }
        match computation.on_wide(operands.iter().map(|operand| &operand.bits)) {
            Computed::Exact(bits) => Some(Outcome::Bits(bits)),
            Computed::Approximate(bits) => Some(Outcome::Approximate(bits)),
            Computed::Poison | Computed::Unspecified => Some(Outcome::Undefined),
            Computed::Trap => Some(Outcome::Trap),
            Computed::Unknown => None,
        }
    }
}
