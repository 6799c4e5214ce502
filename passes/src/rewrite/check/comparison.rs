//! Computes both sides of a case on one sample, with the dialects' evaluators, and compares them.

use num_bigint::BigUint;
use num_traits::ToPrimitive;
use spirula_core::{Attribute, Context, Flags, OpKind, Outcome, Scalar, Type, Value};
use spirula_spv::{self as spv, glsl, ocl, pseudo};

use super::case::{Case, bit_width, member_offset};
use crate::analysis::KnownBits;
use crate::rewrite::explain::constant_text;
use crate::rewrite::fold::float_value;
use crate::rewrite::form::Step;
use crate::rewrite::language::condition::{Bindings, Feature};
use crate::rewrite::language::instance::is_conversion;
use crate::rewrite::language::{Literal, Pattern};

/// The flags that let a result differ by rounding.
const INEXACT: Flags = Flags::REASSOC.union(Flags::ARCP).union(Flags::AFN);

#[derive(Clone, PartialEq)]
pub(super) enum Datum {
    Bits(BigUint),
    Poison,
    /// Undefined behaviour, as of a division by zero. Unlike poison, it happens whether or not its result is used.
    Trap,
    Unknown,
}

/// Values for the variables of a case, and answers for all else that its conditions ask.
#[derive(Clone)]
pub(super) struct Sample {
    /// By step; only those of variables count.
    pub(super) inputs: Vec<Datum>,
    /// The bits that are known in each word of every value.
    pub(super) known_mask: u64,
    /// Decides what the target has, what is constant and how many lanes there are.
    pub(super) world: u64,
    /// Whether its floats are of ordinary size, so that results that differ by rounding are close.
    pub(super) is_tame: bool,
}

impl Sample {
    /// The sample in which all is known of `inputs`, and the target has everything.
    pub(super) fn of(inputs: Vec<Datum>) -> Sample {
        Sample { inputs, known_mask: u64::MAX, world: 0, is_tame: false }
    }
}

#[derive(PartialEq)]
pub(super) enum Comparison {
    Agree,
    Differ,
    /// The rule does not apply, its left side is undefined, or a value is not known.
    Silent,
}

struct Run<'a> {
    case: &'a Case<'a>,
    sample: &'a Sample,
    /// Whether all that may be fused is.
    fuses: bool,
    values: Vec<Datum>,
    is_approximate: bool,
}

impl Bindings for Run<'_> {
    fn cx(&self) -> &Context {
        self.case.cx
    }

    fn type_of(&self, node: usize) -> Type {
        self.case.types[node]
    }

    fn constant(&self, node: usize) -> Option<Value> {
        if self.case.is_instance() {
            return self.case.constant(node);
        }
        let ty = Some(self.type_of(node)).filter(|&ty| self.cx().scalar_width(ty).is_some())?;
        Some(self.cx().big_int(ty, self.bits(node)?))
    }

    fn known(&self, node: usize) -> KnownBits {
        if self.case.is_instance() {
            return self.case.known(node);
        }
        let (bits, width) = (self.bits(node).cloned(), self.cx().int_width(self.type_of(node)));
        let exact = bits.zip(width).map(|(bits, width)| KnownBits::exactly(bits, width)).unwrap_or_default();
        let mask = BigUint::from_bytes_le(
            &self.sample.known_mask.to_le_bytes().repeat(width.unwrap_or(0).div_ceil(64) as usize),
        );
        KnownBits::new(exact.zeros() & &mask, exact.ones() & mask)
    }

    fn has(&self, feature: Feature) -> bool {
        let bit = match feature {
            Feature::OpenCl => return !self.has(Feature::Vulkan),
            Feature::Vulkan => 0,
            Feature::FusedGlslFma => 1,
            Feature::WideDivision => 2,
            Feature::Int(width) => 3 + width as usize % 13,
            Feature::Op(kind) | Feature::Accurate(kind) => 16 + kind.index() % 16,
        };
        self.sample.world >> bit & 1 == 0
    }

    fn is_constant(&self, node: usize) -> bool {
        self.constant(node).is_some() && (self.case.is_instance() || self.is_invariant(node))
    }

    fn is_invariant(&self, node: usize) -> bool {
        self.sample.world >> (32 + node % 28) & 1 == 0
    }

    fn limb_width(&self) -> u32 {
        self.case.limb_width()
    }

    fn lanes(&self, _: usize) -> u32 {
        [1, 2, 3, 4, 8, 16, 1, 1][(self.sample.world >> 61) as usize]
    }
}

impl<'a> Run<'a> {
    /// `None` if the rule does not apply to `sample`.
    fn new(case: &'a Case<'a>, sample: &'a Sample, fuses: bool, heeds_conditions: bool) -> Option<Run<'a>> {
        let mut run = Run { case, sample, fuses, values: Vec::new(), is_approximate: false };
        for (node, step) in case.steps.iter().enumerate() {
            let datum = match (step, case.computed(node)) {
                (_, Some(number)) => {
                    let constant =
                        number.evaluate(&run).and_then(|n| Literal::Integer(n).constant(case.cx, case.types[node]));
                    let bits = constant.and_then(|constant| case.cx.big_bits(constant)).map(Datum::Bits);
                    bits.or((!heeds_conditions).then_some(Datum::Unknown))?
                }
                (&Step::Constant(value), _) => case.cx.big_bits(value).map_or(Datum::Unknown, Datum::Bits),
                (&Step::Op { kind, flags, ty, ref operands }, _) => run.operation(kind, flags, ty, operands),
                _ => sample.inputs[node].clone(),
            };
            run.values.push(datum);
            if node == case.left && heeds_conditions && !run.meets_premises_and_conditions() {
                return None;
            }
        }
        Some(run)
    }

    fn meets_premises_and_conditions(&self) -> bool {
        let is_as_given =
            |node: usize| self.bits(node).is_none_or(|bits| self.case.conformed(node, bits.clone()) == *bits);
        self.case.premises.givens.iter().flatten().all(|&(node, _)| is_as_given(node))
            && self.case.conditions.iter().all(|condition| condition.holds(self))
    }

    fn bits(&self, node: usize) -> Option<&BigUint> {
        match &self.values[node] {
            Datum::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    fn float(&self, node: usize) -> Option<f64> {
        float_value(self.cx(), self.type_of(node), self.bits(node)?.to_u64()?)
    }

    fn scalars(&self, nodes: &[u32]) -> Option<Vec<Scalar>> {
        let scalar =
            |&node: &u32| Some(Scalar { ty: self.type_of(node as usize), bits: self.bits(node as usize)?.clone() });
        nodes.iter().map(scalar).collect()
    }

    fn operation(&mut self, kind: OpKind, flags: Flags, ty: Type, operands: &[u32]) -> Datum {
        let has = |datum: Datum| operands.iter().any(|&operand| self.values[operand as usize] == datum);
        if has(Datum::Trap) {
            return Datum::Trap;
        }
        if let (spv::Select, Some(condition)) = (kind, operands.first().and_then(|&node| self.bits(node as usize))) {
            return self.values[operands[if condition.bit(0) { 1 } else { 2 }] as usize].clone();
        }
        let Some(scalars) = self.scalars(operands) else {
            // Whether dividing poison traps depends on the divisor; the solver knows.
            return if has(Datum::Unknown) || divides(kind) { Datum::Unknown } else { Datum::Poison };
        };
        match self.contracted(kind, flags, ty, operands) {
            Some(fused) => self.apply(pseudo::Fma, flags, ty, &fused),
            None => self.apply(kind, flags, ty, &scalars),
        }
    }

    /// The operands of the fma that a sum of a product is, if both allow it and this run fuses.
    fn contracted(&mut self, kind: OpKind, flags: Flags, ty: Type, operands: &[u32]) -> Option<Vec<Scalar>> {
        (self.fuses && flags.contains(Flags::CONTRACT) && matches!(kind, spv::FAdd | spv::FSub)).then_some(())?;
        let (side, factors) = (0..2).find_map(|side| match &self.case.steps[operands[side] as usize] {
            Step::Op { kind: spv::FMul, flags, operands, .. } if flags.contains(Flags::CONTRACT) => {
                Some((side, operands))
            }
            _ => None,
        })?;
        let mut scalars = self.scalars(&[factors[0], factors[1], operands[1 - side]])?;
        if kind == spv::FSub {
            scalars[if side == 0 { 2 } else { 0 }].bits ^= BigUint::from(1_u8) << (bit_width(self.cx(), ty) - 1);
        }
        Some(scalars)
    }

    fn apply(&mut self, kind: OpKind, flags: Flags, ty: Type, operands: &[Scalar]) -> Datum {
        let cx = self.case.cx;
        let join = |pieces: &[Scalar]| {
            Datum::Bits(
                pieces.iter().rev().fold(BigUint::ZERO, |high, piece| high << bit_width(cx, piece.ty) | &piece.bits),
            )
        };
        let pair = |run: &mut Self, low: OpKind, high: OpKind| {
            let ty = operands[0].ty;
            match [low, high].map(|kind| run.apply(kind, Flags::empty(), ty, operands)) {
                [Datum::Bits(low), Datum::Bits(high)] => Datum::Bits(high << bit_width(cx, ty) | low),
                _ => Datum::Unknown,
            }
        };
        match (kind, operands) {
            (_, [value]) if is_conversion(kind) && value.ty == ty => Datum::Bits(value.bits.clone()),
            (spv::Bitcast, [value]) => Datum::Bits(value.bits.clone()),
            (spv::IAddCarry, _) => pair(self, spv::IAdd, pseudo::UAddOverflows),
            (spv::ISubBorrow, _) => pair(self, spv::ISub, pseudo::USubOverflows),
            (spv::UMulExtended, _) => pair(self, spv::IMul, ocl::u_mul_hi),
            (spv::SMulExtended, _) => pair(self, spv::IMul, ocl::s_mul_hi),
            (spv::CompositeConstruct, _) => join(operands),
            (spv::CompositeExtract, [whole, index]) => match member_offset(cx, whole.ty, index.bits.to_u64(), ty) {
                Some(offset) => Datum::Bits((&whole.bits >> offset) % (BigUint::from(1_u8) << bit_width(cx, ty))),
                None => Datum::Unknown,
            },
            (pseudo::MulAdd | ocl::mad | glsl::Fma, [a, b, c]) => {
                if self.fuses || kind == glsl::Fma && self.has(Feature::FusedGlslFma) {
                    return self.apply(pseudo::Fma, flags, ty, operands);
                }
                match self.apply(spv::FMul, flags, ty, &[a.clone(), b.clone()]) {
                    Datum::Bits(bits) => self.apply(spv::FAdd, flags, ty, &[Scalar { ty, bits }, c.clone()]),
                    other => other,
                }
            }
            _ => match cx.compute(kind, flags, Attribute::EMPTY, ty, operands) {
                Some(Outcome::Bits(bits)) => Datum::Bits(bits),
                Some(Outcome::Approximate(bits)) => {
                    // A NaN is approximate only in its payload, which is never compared.
                    let is_nan = bits.to_u64().and_then(|bits| float_value(cx, ty, bits)).is_some_and(f64::is_nan);
                    self.is_approximate |= !is_nan;
                    Datum::Bits(bits)
                }
                Some(Outcome::Undefined) => Datum::Poison,
                Some(Outcome::Trap) => Datum::Trap,
                _ => Datum::Unknown,
            },
        }
    }

    /// Whether the right side's value in `self` may stand for the left side's in `left`.
    fn compare(&self, left: &Run<'_>) -> Comparison {
        let case = self.case;
        let verdict = |agrees: bool| if agrees { Comparison::Agree } else { Comparison::Differ };
        match (&left.values[case.left], &self.values[case.right]) {
            (Datum::Trap | Datum::Unknown, _) | (_, Datum::Unknown) => return Comparison::Silent,
            (_, Datum::Trap) => return Comparison::Differ,
            (Datum::Poison, _) => return Comparison::Silent,
            (old, new) if old == new => return Comparison::Agree,
            _ => {}
        }
        let flags = || {
            case.steps[..=case.left]
                .iter()
                .filter_map(|step| if let Step::Op { flags, .. } = step { Some(*flags) } else { None })
        };
        let is_inexact = self.is_approximate || left.is_approximate || flags().all(|flags| flags.intersects(INEXACT));
        let (Some(old), Some(new)) = (left.float(case.left), self.float(case.right)) else {
            return if is_inexact { Comparison::Silent } else { Comparison::Differ };
        };
        if old.is_nan() && new.is_nan() || old == new && flags().any(|flags| flags.contains(Flags::NSZ)) {
            return Comparison::Agree;
        }
        let magnitudes = || (0..case.steps.len()).filter_map(|node| self.float(node)).map(f64::abs);
        match case.cx.float_kind(case.types[case.left]) {
            Some(format)
                if is_inexact && self.sample.is_tame && old.is_finite() && !magnitudes().any(f64::is_infinite) =>
            {
                let tolerance = 0.5_f64.powi(format.precision().min(24) as i32 / 2);
                verdict((old - new).abs() <= tolerance * magnitudes().fold(0.0, f64::max))
            }
            _ if is_inexact => Comparison::Silent,
            _ => Comparison::Differ,
        }
    }
}

/// The runs of `sample`: one, or two if a fused and an unfused multiply-add may differ.
fn runs<'a>(case: &'a Case<'a>, sample: &'a Sample, heeds_conditions: bool) -> Option<Vec<Run<'a>>> {
    let has_floats = case.types.iter().any(|&ty| case.cx.float_kind(ty).is_some());
    let choices: &[bool] = if has_floats { &[false, true] } else { &[false] };
    choices.iter().map(|&fuses| Run::new(case, sample, fuses, heeds_conditions)).collect()
}

/// A value that the right side may have and the left side may not.
fn differing<'r, 'a>(runs: &'r [Run<'a>]) -> Option<&'r Run<'a>> {
    runs.iter().find(|right| runs.iter().all(|left| right.compare(left) == Comparison::Differ))
}

pub(super) fn divides(kind: OpKind) -> bool {
    matches!(kind, spv::UDiv | spv::SDiv | spv::UMod | spv::SRem | spv::SMod | pseudo::WideDivide)
}

/// The value of the left side.
pub(super) fn left_value(case: &Case<'_>, sample: &Sample) -> Datum {
    Run::new(case, sample, false, false).map_or(Datum::Unknown, |mut run| run.values.swap_remove(case.left))
}

pub(super) fn compare(case: &Case<'_>, sample: &Sample) -> Comparison {
    match runs(case, sample, true) {
        Some(runs) if differing(&runs).is_some() => Comparison::Differ,
        Some(runs) if runs.iter().any(|left| runs[0].compare(left) == Comparison::Agree) => Comparison::Agree,
        _ => Comparison::Silent,
    }
}

/// The text of a counterexample.
pub(super) fn describe(case: &Case<'_>, sample: &Sample) -> String {
    let text = |node: usize, datum: &Datum| match (datum, case.types[node]) {
        (Datum::Bits(bits), ty) if case.cx.scalar_width(ty).is_some_and(|width| width <= 64) => {
            constant_text(case.cx, case.cx.big_int(ty, bits))
        }
        (Datum::Bits(bits), _) => format!("{bits:#x}"),
        (Datum::Poison, _) => "poison".into(),
        (Datum::Trap, _) => "undefined behaviour".into(),
        (Datum::Unknown, _) => "not known".into(),
    };
    let binding = |(count, node): (usize, usize)| match case.rule.map(|rule| &rule.nodes[node]) {
        Some(Pattern::Variable(name)) => format!(", {name} = {}", text(node, &sample.inputs[node])),
        _ => format!(", input {count} = {}", text(node, &sample.inputs[node])),
    };
    let mut message = format!("at {}{}", case.label, case.variables().enumerate().map(binding).collect::<String>());
    if let Some(runs) = runs(case, sample, false) {
        let right = &differing(&runs).unwrap_or(&runs[0]).values[case.right];
        let (left, right) = (text(case.left, &runs[0].values[case.left]), text(case.right, right));
        message += &format!(": the left side is {left}, and the right side is {right}");
    }
    message
}
