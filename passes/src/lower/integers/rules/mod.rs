//! The rules that loop over limbs, and so are written in Rust. Each offers one form of an operation, and costs choose.

mod bits;
mod division;
mod floats;
mod limbs;
mod products;
mod words;

use spirula_core::{OpKind, Type};
use spirula_spv::{self as spv, ocl, pseudo};

pub(super) use self::limbs::Limbs;
use super::emitter::Emitter;
use super::storage::Number;

/// What a rule works on. The operations in its form are expanded only by rules of lower levels, so expansion ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Level {
    /// Integers of a standard width that the target has.
    Word,
    /// The limbs of an integer.
    Limbs,
    /// Whole integers of any width.
    Whole,
    /// Above every rule: the program's own operations.
    Any,
}

/// An operation on scalars.
pub(super) struct Operation<'a> {
    pub(super) kind: OpKind,
    pub(super) result: Type,
    pub(super) operands: &'a [Number],
}

/// A named way to compute some operations.
pub(super) struct Rule {
    pub(super) name: &'static str,
    summary: &'static str,
    pub(super) level: Level,
    /// The operations that it may expand.
    pub(super) roots: &'static [OpKind],
    /// Builds the form; `None` if the rule does not fit these operands.
    pub(super) expand: fn(&Emitter<'_, '_>, &Operation<'_>) -> Option<Number>,
}

const PAIRS: &[OpKind] = &[spv::IAddCarry, spv::ISubBorrow, spv::UMulExtended, spv::SMulExtended];
const PRODUCTS: &[OpKind] = &[spv::UMulExtended, spv::SMulExtended];
const HIGH_PRODUCTS: &[OpKind] = &[ocl::u_mul_hi, ocl::s_mul_hi];
const DIVISIONS: &[OpKind] = &[spv::UDiv, spv::UMod, spv::SDiv, spv::SRem];

/// Whether `kind` gives a struct of two integers.
pub(super) fn is_pair(kind: OpKind) -> bool {
    PAIRS.contains(&kind)
}

/// The forms in which a wide integer may be held: a name, a summary and the size of a limb.
pub(super) const STORAGE_RULES: &[(&str, &str, u32)] = &[
    ("hold-in-64-bit-limbs", "holds integers of over 32 bits that the target lacks in 64-bit limbs", 64),
    ("hold-in-32-bit-limbs", "holds integers of over 32 bits that the target lacks in 32-bit limbs", 32),
];

/// Of forms that cost the same, the earlier wins.
pub(super) static RULES: &[Rule] = &[
    Rule {
        name: "carry-by-compare",
        summary: "finds the carry of a sum, or the borrow of a difference, with an unsigned comparison",
        level: Level::Word,
        roots: &[spv::IAddCarry, spv::ISubBorrow],
        expand: words::carry_by_compare,
    },
    Rule {
        name: "product-by-mul-hi",
        summary: "finds a full product with a multiplication and `mul_hi`",
        level: Level::Word,
        roots: PRODUCTS,
        expand: words::product_by_mul_hi,
    },
    Rule {
        name: "product-by-widening",
        summary: "finds a full product in a native type of twice the width",
        level: Level::Word,
        roots: PRODUCTS,
        expand: words::product_by_widening,
    },
    Rule {
        name: "product-by-halves",
        summary: "finds a full product from the four products of half words",
        level: Level::Word,
        roots: PRODUCTS,
        expand: words::product_by_halves,
    },
    Rule {
        name: "reverse-by-swaps",
        summary: "reverses bits or bytes by swapping ever smaller neighbours",
        level: Level::Word,
        roots: &[spv::BitReverse, pseudo::ByteSwap],
        expand: words::reverse_by_swaps,
    },
    Rule {
        name: "regroup-bits",
        summary: "extends, cuts and joins integers by shifting and masking their parts",
        level: Level::Limbs,
        roots: &[spv::UConvert, pseudo::JoinBits, pseudo::ExtractBits],
        expand: bits::regroup,
    },
    Rule {
        name: "compute-in-64-bit-limbs",
        summary: "computes an operation in one or more 64-bit limbs",
        level: Level::Limbs,
        roots: limbs::ROOTS,
        expand: limbs::expand::<64>,
    },
    Rule {
        name: "compute-in-32-bit-limbs",
        summary: "computes an operation in one or more 32-bit limbs",
        level: Level::Limbs,
        roots: limbs::ROOTS,
        expand: limbs::expand::<32>,
    },
    Rule {
        name: "multiply-extended-limbs",
        summary: "multiplies two sign-extended limbs with one signed full product",
        level: Level::Limbs,
        roots: &[spv::IMul],
        expand: products::of_extended_limbs,
    },
    Rule {
        name: "mul-hi-by-product",
        summary: "takes `mul_hi` from a full product of words",
        level: Level::Limbs,
        roots: HIGH_PRODUCTS,
        expand: products::high_half_of_pair,
    },
    Rule {
        name: "bitcast-through-vector",
        summary: "moves the bits of a float to or from 32-bit limbs through a vector",
        level: Level::Limbs,
        roots: &[spv::Bitcast],
        expand: floats::bitcast_through_vector,
    },
    Rule {
        name: "mul-hi-by-widening",
        summary: "takes `mul_hi` from a multiplication at twice the width",
        level: Level::Whole,
        roots: HIGH_PRODUCTS,
        expand: products::high_half_by_widening,
    },
    Rule {
        name: "pair-by-members",
        summary: "computes the two members of a carry or full-product operation apart, at widths that are not words",
        level: Level::Whole,
        roots: PAIRS,
        expand: products::pair_by_members,
    },
    Rule {
        name: "multiply-in-loop",
        summary: "multiplies very wide integers in a helper function, a limb at a time",
        level: Level::Whole,
        roots: &[spv::IMul],
        expand: products::in_loop,
    },
    Rule {
        name: "divide-by-shift",
        summary: "divides by a constant power of two with a shift and a mask",
        level: Level::Whole,
        roots: DIVISIONS,
        expand: |out, operation| division::expand(out, operation, division::by_shift),
    },
    Rule {
        name: "divide-words",
        summary: "divides wide integers that are known to fit in a limb with one native division",
        level: Level::Whole,
        roots: DIVISIONS,
        expand: |out, operation| division::expand(out, operation, division::of_words),
    },
    Rule {
        name: "short-division",
        summary: "divides by what is known to fit in half a limb, with two native divisions a limb",
        level: Level::Whole,
        roots: DIVISIONS,
        expand: |out, operation| division::expand(out, operation, division::short),
    },
    Rule {
        name: "long-division",
        summary: "divides in a helper function, half a limb of the quotient at a time",
        level: Level::Whole,
        roots: DIVISIONS,
        expand: |out, operation| division::expand(out, operation, division::long),
    },
    Rule {
        name: "round-leading-bits",
        summary: "converts a wide integer to a float from its leading bits and a sticky bit",
        level: Level::Whole,
        roots: &[spv::ConvertUToF, spv::ConvertSToF],
        expand: floats::from_integer,
    },
    Rule {
        name: "shift-significand",
        summary: "converts a float to a wide integer by shifting its significand",
        level: Level::Whole,
        roots: &[spv::ConvertFToU, spv::ConvertFToS],
        expand: floats::to_integer,
    },
];

/// The name and summary of each rule.
pub(crate) fn rules() -> impl Iterator<Item = (&'static str, &'static str)> {
    let storage = STORAGE_RULES.iter().map(|&(name, summary, _)| (name, summary));
    storage.chain(RULES.iter().map(|rule| (rule.name, rule.summary)))
}

/// The operations that the rule `name` may expand; none for one that chooses how integers are held.
pub(crate) fn roots(name: &str) -> &'static [OpKind] {
    RULES.iter().find(|rule| rule.name == name).map_or(&[], |rule| rule.roots)
}
