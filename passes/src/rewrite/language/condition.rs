//! The arithmetic of `:when` and `const`: whole numbers of any size, with 1 and 0 for true and false.

use num_bigint::BigInt;
use spirula_core::{Context, OpKind, Type, Value};

use super::number::Number;
use crate::analysis::KnownBits;

/// Numbers stand for the nodes of a rule's left side.
#[derive(Clone, PartialEq)]
pub(crate) enum Expression {
    Number(BigInt),
    /// The width of the limbs that integers are split into.
    Limb,
    Property(Property, usize),
    SameType(usize, usize),
    Target(Feature),
    Apply(Operator, Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Property {
    Unsigned,
    Signed,
    Width,
    Lanes,
    Mask,
    Zeros,
    Ones,
    Highest,
    Bits,
    SignedBits,
    IsInvariant,
    IsConstant,
    IsInteger,
    IsFloat,
    IsBoolean,
    IsModerate,
}

/// Something that a target has or lacks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Feature {
    OpenCl,
    Vulkan,
    FusedGlslFma,
    WideDivision,
    Op(OpKind),
    Accurate(OpKind),
    Int(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    Min,
    Max,
    Log2,
    BitLength,
    TrailingZeros,
    CountOnes,
    Power,
    Inverse,
    WholeLimbs,
    Padded,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsPowerOfTwo,
    HasInt,
    And,
    Or,
    Not,
}

/// What an expression yields.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Number,
    Truth,
}

pub(crate) const PROPERTIES: &[(&str, Property, Sort)] = &[
    ("signed", Property::Signed, Sort::Number),
    ("width", Property::Width, Sort::Number),
    ("lanes", Property::Lanes, Sort::Number),
    ("mask", Property::Mask, Sort::Number),
    ("zeros", Property::Zeros, Sort::Number),
    ("ones", Property::Ones, Sort::Number),
    ("highest", Property::Highest, Sort::Number),
    ("bits", Property::Bits, Sort::Number),
    ("signed-bits", Property::SignedBits, Sort::Number),
    ("invariant", Property::IsInvariant, Sort::Truth),
    ("constant", Property::IsConstant, Sort::Truth),
    ("integer", Property::IsInteger, Sort::Truth),
    ("float", Property::IsFloat, Sort::Truth),
    ("boolean", Property::IsBoolean, Sort::Truth),
    ("moderate", Property::IsModerate, Sort::Truth),
];

pub(crate) const FEATURES: &[(&str, Feature)] = &[
    ("opencl", Feature::OpenCl),
    ("vulkan", Feature::Vulkan),
    ("fused-glsl-fma", Feature::FusedGlslFma),
    ("wide-division", Feature::WideDivision),
];

/// Name, operator, number of operands (`None` for two or more), their sort, and the result's.
pub(crate) const OPERATORS: &[(&str, Operator, Option<usize>, Sort, Sort)] = &[
    ("+", Operator::Add, None, Sort::Number, Sort::Number),
    ("-", Operator::Subtract, None, Sort::Number, Sort::Number),
    ("*", Operator::Multiply, None, Sort::Number, Sort::Number),
    ("/", Operator::Divide, Some(2), Sort::Number, Sort::Number),
    ("%", Operator::Remainder, Some(2), Sort::Number, Sort::Number),
    ("<<", Operator::ShiftLeft, Some(2), Sort::Number, Sort::Number),
    (">>", Operator::ShiftRight, Some(2), Sort::Number, Sort::Number),
    ("&", Operator::BitAnd, None, Sort::Number, Sort::Number),
    ("|", Operator::BitOr, None, Sort::Number, Sort::Number),
    ("^", Operator::BitXor, None, Sort::Number, Sort::Number),
    ("~", Operator::BitNot, Some(1), Sort::Number, Sort::Number),
    ("min", Operator::Min, None, Sort::Number, Sort::Number),
    ("max", Operator::Max, None, Sort::Number, Sort::Number),
    ("log2", Operator::Log2, Some(1), Sort::Number, Sort::Number),
    ("bit-length", Operator::BitLength, Some(1), Sort::Number, Sort::Number),
    ("trailing-zeros", Operator::TrailingZeros, Some(1), Sort::Number, Sort::Number),
    ("count-ones", Operator::CountOnes, Some(1), Sort::Number, Sort::Number),
    ("pow", Operator::Power, Some(2), Sort::Number, Sort::Number),
    ("inverse", Operator::Inverse, Some(2), Sort::Number, Sort::Number),
    ("whole-limbs", Operator::WholeLimbs, Some(1), Sort::Number, Sort::Number),
    ("padded", Operator::Padded, Some(1), Sort::Number, Sort::Number),
    ("=", Operator::Equal, Some(2), Sort::Number, Sort::Truth),
    ("!=", Operator::NotEqual, Some(2), Sort::Number, Sort::Truth),
    ("<", Operator::Less, Some(2), Sort::Number, Sort::Truth),
    ("<=", Operator::LessOrEqual, Some(2), Sort::Number, Sort::Truth),
    (">", Operator::Greater, Some(2), Sort::Number, Sort::Truth),
    (">=", Operator::GreaterOrEqual, Some(2), Sort::Number, Sort::Truth),
    ("power-of-two", Operator::IsPowerOfTwo, Some(1), Sort::Number, Sort::Truth),
    ("has-int", Operator::HasInt, Some(1), Sort::Number, Sort::Truth),
    ("and", Operator::And, None, Sort::Truth, Sort::Truth),
    ("or", Operator::Or, None, Sort::Truth, Sort::Truth),
    ("not", Operator::Not, Some(1), Sort::Truth, Sort::Truth),
];

/// What a rule can see of the values that its left side's nodes stand for, and of the target.
pub(crate) trait Bindings {
    fn cx(&self) -> &Context;
    fn type_of(&self, node: usize) -> Type;
    /// The scalar that is in every lane, if that is known.
    fn constant(&self, node: usize) -> Option<Value>;
    fn known(&self, node: usize) -> KnownBits;
    fn has(&self, feature: Feature) -> bool;

    fn is_constant(&self, node: usize) -> bool {
        self.constant(node).is_some()
    }

    /// Whether it stays the same while a loop around the rule's root turns, as a constant does.
    fn is_invariant(&self, node: usize) -> bool {
        self.is_constant(node)
    }

    fn limb_width(&self) -> u32 {
        64
    }

    fn lanes(&self, node: usize) -> u32 {
        self.cx().lanes(self.type_of(node)).unwrap_or(1)
    }
}

impl Expression {
    /// Its value; `None`, which stops the rule, if it asks for something that is not known or not defined.
    pub(crate) fn evaluate(&self, bindings: &impl Bindings) -> Option<BigInt> {
        self.number(bindings).map(Number::into_big)
    }

    /// Whether it is defined and true.
    pub(crate) fn holds(&self, bindings: &impl Bindings) -> bool {
        self.number(bindings).is_some_and(|truth| truth != Number::Small(0))
    }

    /// Its value, if that may be a width or a number of bits.
    pub(crate) fn count(&self, bindings: &impl Bindings) -> Option<u32> {
        self.number(bindings)?.count()
    }

    fn number(&self, bindings: &impl Bindings) -> Option<Number> {
        let (operator, operands) = match self {
            Expression::Number(number) => return Some(Number::of(number)),
            Expression::Limb => return Some(bindings.limb_width().into()),
            Expression::Property(property, node) => return property.of(*node, bindings),
            Expression::SameType(one, other) => {
                return Some((bindings.type_of(*one) == bindings.type_of(*other)).into());
            }
            Expression::Target(feature) => return Some(bindings.has(*feature).into()),
            Expression::Apply(operator, operands) => (*operator, operands),
        };
        let (first, rest) = operands.split_first()?;
        let mut value = first.number(bindings)?;
        if rest.is_empty() {
            return operator.of_one(value, bindings);
        }
        for operand in rest {
            if matches!((operator, &value), (Operator::And, Number::Small(0)) | (Operator::Or, Number::Small(1))) {
                break;
            }
            value = value.combine(operator, operand.number(bindings)?)?;
        }
        Some(value)
    }

    /// Whether it, or an expression inside it, satisfies `wanted`.
    pub(crate) fn contains(&self, wanted: &impl Fn(&Expression) -> bool) -> bool {
        wanted(self) || matches!(self, Expression::Apply(_, operands) if operands.iter().any(|e| e.contains(wanted)))
    }

    /// How many parts it has, and how deeply they nest.
    pub(crate) fn size_and_depth(&self) -> (usize, usize) {
        let Expression::Apply(_, operands) = self else { return (1, 1) };
        let parts = operands.iter().map(Expression::size_and_depth);
        parts.fold((1, 1), |(size, depth), part| (size + part.0, depth.max(part.1 + 1)))
    }
}

impl Operator {
    fn of_one(self, value: Number, bindings: &impl Bindings) -> Option<Number> {
        let whole_limbs = |bits: u32| bits.max(1).checked_next_multiple_of(bindings.limb_width());
        Some(match self {
            Operator::And | Operator::Or => value,
            Operator::Not => (value == Number::Small(0)).into(),
            Operator::BitNot => Number::Small(-1).combine(Operator::Subtract, value)?,
            Operator::Log2 => value.bit_length()?.checked_sub(1)?.into(),
            Operator::BitLength => value.bit_length()?.into(),
            Operator::TrailingZeros => value.trailing_zeros()?.into(),
            Operator::CountOnes => value.count_ones()?.into(),
            Operator::IsPowerOfTwo => (value.count_ones() == Some(1)).into(),
            Operator::HasInt => bindings.has(Feature::Int(value.count()?)).into(),
            Operator::WholeLimbs => whole_limbs(value.count()?)?.into(),
            Operator::Padded => {
                let (bits, shortest) = (value.count()?, bindings.limb_width().min(32));
                if bits <= shortest { shortest.into() } else { whole_limbs(bits)?.into() }
            }
            _ => return None,
        })
    }
}

impl Property {
    fn of(self, node: usize, bindings: &impl Bindings) -> Option<Number> {
        let cx = bindings.cx();
        let ty = || bindings.type_of(node);
        let mask = || Some(Number::mask(cx.scalar_width(ty())?));
        // The bits that are known to be clear, or to be set.
        let known = |are_set: bool| {
            let known = cx.int_width(ty()).map(|_| bindings.known(node))?;
            Some(match known.words() {
                Some(words) => Number::Small(words[usize::from(are_set)].into()),
                None => if are_set { known.ones() } else { known.zeros() }.into(),
            })
        };
        Some(match self {
            Property::Unsigned => {
                let constant = bindings.constant(node)?;
                cx.bits(constant)
                    .map(|bits| Number::Small(bits.into()))
                    .or_else(|| Some(cx.big_bits(constant)?.into()))?
            }
            Property::Signed => {
                let (unsigned, width) = (Property::Unsigned.of(node, bindings)?, cx.scalar_width(ty())?);
                if unsigned.bit_length()? < width {
                    return Some(unsigned);
                }
                unsigned.combine(Operator::Subtract, mask()?)?.combine(Operator::Subtract, Number::Small(1))?
            }
            Property::Width => cx.scalar_width(ty())?.into(),
            Property::Lanes => bindings.lanes(node).into(),
            Property::Mask => mask()?,
            Property::Zeros => known(false)?,
            Property::Ones => known(true)?,
            Property::Highest => mask()?.combine(Operator::BitXor, known(false)?)?,
            Property::Bits => bindings.known(node).significant_bits(cx.int_width(ty())?).into(),
            Property::SignedBits => bindings.known(node).signed_bits(cx.int_width(ty())?).into(),
            Property::IsInvariant => bindings.is_invariant(node).into(),
            Property::IsConstant => bindings.is_constant(node).into(),
            Property::IsInteger => cx.int_width(ty()).is_some_and(|width| width > 1).into(),
            Property::IsFloat => cx.float_kind(ty()).is_some().into(),
            // The two highest bits of the exponent differ in the middle half of its range.
            Property::IsModerate => {
                let top = cx.bits(bindings.constant(node)?)? >> (cx.float_kind(ty())?.width() - 3);
                ((top ^ top >> 1) & 1 != 0).into()
            }
            Property::IsBoolean => (cx.int_width(ty()) == Some(1)).into(),
        })
    }
}
