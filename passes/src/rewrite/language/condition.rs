//! The arithmetic of `:when` and `const`: 128-bit numbers that wrap, with 1 and 0 for true and false.

use spirula_core::{Context, OpKind, Type, Value};

use crate::rewrite::known::KnownBits;

/// Numbers stand for the nodes of a rule's left side.
#[derive(Clone, PartialEq)]
pub(crate) enum Expression {
    Number(i128),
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

    fn lanes(&self, node: usize) -> u32 {
        self.cx().lanes(self.type_of(node)).unwrap_or(1)
    }
}

impl Expression {
    /// Its value; `None`, which stops the rule, if it asks for something that is not known or not defined.
    pub(crate) fn evaluate(&self, bindings: &impl Bindings) -> Option<i128> {
        match self {
            Expression::Number(number) => Some(*number),
            Expression::Property(property, node) => property.of(*node, bindings),
            Expression::SameType(left, right) => Some((bindings.type_of(*left) == bindings.type_of(*right)).into()),
            Expression::Target(feature) => Some(bindings.has(*feature).into()),
            Expression::Apply(operator, operands) => {
                let (first, rest) = operands.split_first()?;
                let mut value = first.evaluate(bindings)?;
                match operator {
                    Operator::BitNot => return Some(!value),
                    Operator::Log2 => return value.checked_ilog2().map(i128::from),
                    Operator::IsPowerOfTwo => return Some((value > 0 && value.count_ones() == 1).into()),
                    Operator::HasInt => return Some(bindings.has(Feature::Int(value.try_into().ok()?)).into()),
                    Operator::Not => return Some((value == 0).into()),
                    _ => {}
                }
                for operand in rest {
                    if matches!((operator, value), (Operator::And, 0) | (Operator::Or, 1)) {
                        break;
                    }
                    value = operator.combine(value, operand.evaluate(bindings)?)?;
                }
                Some(value)
            }
        }
    }

    /// Whether it, or an expression inside it, satisfies `wanted`.
    pub(crate) fn contains(&self, wanted: &impl Fn(&Expression) -> bool) -> bool {
        wanted(self) || matches!(self, Expression::Apply(_, operands) if operands.iter().any(|e| e.contains(wanted)))
    }
}

impl Operator {
    fn combine(self, left: i128, right: i128) -> Option<i128> {
        let shift = || u32::try_from(right).ok();
        Some(match self {
            Operator::Add => left.wrapping_add(right),
            Operator::Subtract => left.wrapping_sub(right),
            Operator::Multiply => left.wrapping_mul(right),
            Operator::Divide => left.checked_div(right)?,
            Operator::Remainder => left.checked_rem(right)?,
            Operator::ShiftLeft => left.checked_shl(shift()?)?,
            Operator::ShiftRight => left.checked_shr(shift()?)?,
            Operator::BitAnd | Operator::And => left & right,
            Operator::BitOr | Operator::Or => left | right,
            Operator::BitXor => left ^ right,
            Operator::Min => left.min(right),
            Operator::Max => left.max(right),
            Operator::Equal => (left == right).into(),
            Operator::NotEqual => (left != right).into(),
            Operator::Less => (left < right).into(),
            Operator::LessOrEqual => (left <= right).into(),
            Operator::Greater => (left > right).into(),
            Operator::GreaterOrEqual => (left >= right).into(),
            Operator::BitNot | Operator::Log2 | Operator::IsPowerOfTwo | Operator::HasInt | Operator::Not => {
                return None;
            }
        })
    }
}

impl Property {
    fn of(self, node: usize, bindings: &impl Bindings) -> Option<i128> {
        let cx = bindings.cx();
        let ty = || bindings.type_of(node);
        let mask = || cx.scalar_width(ty()).filter(|&width| width < 127).map(|width| (1 << width) - 1);
        let known = || cx.int_width(ty()).filter(|&width| width <= 64).map(|_| bindings.known(node));
        Some(match self {
            Property::Unsigned => cx.bits(bindings.constant(node)?)?.into(),
            Property::Signed => cx.signed_bits(bindings.constant(node)?)?.into(),
            Property::Width => cx.scalar_width(ty())?.into(),
            Property::Lanes => bindings.lanes(node).into(),
            Property::Mask => mask()?,
            Property::Zeros => known()?.zeros.into(),
            Property::Ones => known()?.ones.into(),
            Property::Highest => mask()? & !i128::from(known()?.zeros),
            Property::IsConstant => bindings.is_constant(node).into(),
            Property::IsInteger => cx.int_width(ty()).is_some_and(|width| width > 1).into(),
            Property::IsFloat => cx.float_kind(ty()).is_some().into(),
            // The two highest bits of the exponent differ in the middle half of its range.
            Property::IsModerate => {
                let top = cx.bits(bindings.constant(node)?)? >> (cx.float_kind(ty())?.width() - 3);
                ((top ^ top >> 1) & 1).into()
            }
            Property::IsBoolean => (cx.int_width(ty()) == Some(1)).into(),
        })
    }
}
