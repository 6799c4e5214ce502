//! Instances of a rule: cases in which its constants and known bits are given.
//!
//! A rule whose widths follow from values has no other cases. For one that a solver cannot prove for all constants at
//! once, such as a reciprocal, they are the next best thing.

use fastrand::Rng;
use num_bigint::BigInt;
use num_traits::One;
use spirula_core::{Context, Type};

use super::case::{Case, Premises, is_of_value};
use super::samples::draw_integer;
use super::widths::{expressions, free_nodes, numbers, width_expressions};
use crate::rewrite::language::condition::{Bindings, Expression, Property};
use crate::rewrite::language::typing::{Element, class};
use crate::rewrite::language::{Example, Given, Pattern, Rule};

/// How many sets of values may be drawn for each instance that is wanted: most may fail the rule's conditions.
const ATTEMPTS: usize = 64;

/// Whether a width in `rule` follows from a constant or from known bits.
pub(super) fn has_widths_from_values(rule: &Rule) -> bool {
    let is_value = |part: &Expression| matches!(part, Expression::Property(property, _) if is_of_value(*property));
    width_expressions(rule).any(|width| width.contains(&is_value))
}

fn asks(rule: &Rule, node: usize, properties: &[Property]) -> bool {
    let is_asked = |part: &Expression| properties.iter().any(|&property| *part == Expression::Property(property, node));
    expressions(rule).any(|expression| expression.contains(&is_asked))
}

/// Whether `node` is a variable that `rule` wants to be a constant.
pub(super) fn is_wanted_constant(rule: &Rule, node: usize) -> bool {
    matches!(rule.nodes[node], Pattern::Variable(_))
        && asks(rule, node, &[Property::Unsigned, Property::Signed, Property::IsConstant])
}

/// The premises of an `:example`. A free type that it does not give is the first that it does.
pub(super) fn of_example(cx: &Context, rule: &Rule, example: &Example) -> Premises {
    let mut types: Vec<(usize, Type)> = Vec::new();
    for (node, given) in &example.givens {
        if let (&Given::Width(width), &Element::Of(leader)) = (given, &rule.types[*node].element) {
            types.push((leader, cx.int_type(width)));
        }
    }
    let first = types.first().map_or(Type::I64, |&(_, ty)| ty);
    for node in free_nodes(rule) {
        if types.iter().all(|&(given, _)| given != node) {
            types.push((node, if rule.types[node].class & class::INTEGER != 0 { first } else { Type::F32 }));
        }
    }
    Premises { types, limb: example.limb, givens: Some(example.givens.clone()) }
}

/// Up to `count` different instances of `rule`, with the types of `choices` and drawn values. They are the same on every
/// run.
pub(super) fn draw<'a>(cx: &'a Context, rule: &'a Rule, choices: &[Premises], count: usize) -> Vec<Case<'a>> {
    let (mut random, mut cases) = (Rng::with_seed(2), Vec::<Case<'a>>::new());
    for _ in 0..count * ATTEMPTS {
        let Some(choice) = random.choice(choices).filter(|_| cases.len() < count) else { break };
        let Some(typed) = Case::with_left_types(cx, rule, choice.clone()) else { break };
        let givens = (0..=rule.left).filter_map(|node| Some((node, draw_given(rule, &typed, node, &mut random)?)));
        let case = Case::of_rule(cx, rule, Premises { givens: Some(givens.collect()), ..choice.clone() });
        cases.extend(case.filter(|case| cases.iter().all(|other| other.label != case.label)));
    }
    cases.sort_by_key(Case::widest);
    cases
}

fn draw_given(rule: &Rule, typed: &Case<'_>, node: usize, random: &mut Rng) -> Option<Given> {
    let is_variable = matches!(rule.nodes[node], Pattern::Variable(_));
    let width = typed.cx.int_width(typed.types[node]).filter(|&width| width > 1 && is_variable)?;
    // A rule may ask about a constant only to rule it out.
    if is_wanted_constant(rule, node) && random.u8(..8) > 0 {
        return Some(Given::Constant(draw_constant(rule, width, random)));
    }
    let limb = typed.limb_width();
    let lengths = [random.u32(1..=width), width / 2, (random.u32(..width) / limb * limb).max(1)];
    let length = lengths[random.usize(..lengths.len())];
    if asks(rule, node, &[Property::SignedBits]) && random.bool() {
        return Some(Given::SignedBits(length));
    }
    if asks(rule, node, &[Property::Ones]) && random.bool() {
        return Some(Given::Ones(BigInt::one() << if random.bool() { width - 1 } else { length - 1 }));
    }
    let asks_length = asks(rule, node, &[Property::Bits, Property::Highest, Property::Zeros]);
    (asks_length && random.bool()).then_some(Given::Bits(length))
}

/// A constant of the kinds that rules are written for: small, near a power of two, sparse, or named by the rule.
fn draw_constant(rule: &Rule, width: u32, random: &mut Rng) -> BigInt {
    let power = |exponent: u32| BigInt::one() << exponent;
    let exponent = if random.bool() { random.u32(1..=width) } else { (width / 2).max(1) };
    let named: Vec<&BigInt> = expressions(rule).flat_map(numbers).collect();
    let number = match random.u8(..8) {
        0 => random.u32(1..20).into(),
        1 => power(exponent) - random.u32(..40),
        2 => power(exponent - 1) + random.u32(..40),
        3 => power(exponent) - power(exponent / 2) + 1,
        4 => power(exponent) - 1,
        5 => random.choice(named).cloned().unwrap_or_default() + random.i8(-1..=1),
        _ => draw_integer(exponent, false, random).into(),
    };
    number & (power(width) - 1)
}
