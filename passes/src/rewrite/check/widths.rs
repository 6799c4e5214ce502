//! The types at which a rule is checked: the usual ones, wide and odd ones, those that it names, and those that it needs.

use std::collections::BTreeSet;

use spirula_core::{Context, Type, limits};

use super::case::{Case, Premises, members};
use crate::rewrite::language::condition::{Expression, Operator, Property};
use crate::rewrite::language::typing::{Element, class};
use crate::rewrite::language::{Pattern, Rule};

/// The native widths, and some that are not: rules also apply to integers that are about to be split.
const USUAL: [u32; 8] = [8, 16, 24, 32, 64, 65, 128, 256];

/// The built-in rules are checked at these too. A user's constants often mean something else there.
pub(super) const TINY: [u32; 2] = [2, 3];

/// Below this, a number in a condition on widths is taken to be an offset and not a width.
const LEAST_NAMED: u32 = 4;

/// With fewer cases than this, more widths are looked for.
const ENOUGH: usize = 3;

/// The most choices of types that are looked at for one rule, and the most cases that are kept.
const CHOICES: usize = 2048;
const CASES: usize = 128;

/// Every number that `rule` computes.
pub(super) fn expressions(rule: &Rule) -> impl Iterator<Item = &Expression> {
    let constants = rule.nodes.iter().filter_map(|node| if let Pattern::Computed(it) = node { Some(it) } else { None });
    rule.conditions.iter().chain(constants).chain(width_expressions(rule))
}

/// The numbers that give the widths of the nodes of `rule`.
pub(super) fn width_expressions(rule: &Rule) -> impl Iterator<Item = &Expression> {
    rule.types.iter().filter_map(|typing| if let Element::Int(width) = &typing.element { Some(width) } else { None })
}

/// The numbers that are written in `expression`.
pub(super) fn numbers(expression: &Expression) -> Vec<&num_bigint::BigInt> {
    match expression {
        Expression::Number(number) => vec![number],
        Expression::Apply(_, operands) => operands.iter().flat_map(numbers).collect(),
        _ => Vec::new(),
    }
}

/// The nodes of the left side that may take any type.
pub(super) fn free_nodes(rule: &Rule) -> impl Iterator<Item = usize> {
    (0..=rule.left).filter(|&node| {
        let typing = &rule.types[node];
        typing.element == Element::Of(node) && typing.usual.is_none() && members(rule, node).is_none()
    })
}

/// The cases of `rule`, narrowest first. It is also tried at the widths `extra`.
pub(super) fn cases<'a>(cx: &'a Context, rule: &'a Rule, extra: &[u32]) -> Vec<Case<'a>> {
    let at = |premises: Premises| Case::of_rule(cx, rule, premises);
    let mut cases: Vec<Case<'a>> = choices(cx, rule, extra).into_iter().filter_map(at).collect();
    if cases.len() < ENOUGH {
        let admitted = admitted_cases(cx, rule);
        let new = admitted.into_iter().filter(|case| cases.iter().all(|other| other.label != case.label));
        cases.extend(new.collect::<Vec<_>>());
    }
    if cases.len() > CASES {
        fastrand::Rng::with_seed(0).shuffle(&mut cases);
        cases.truncate(CASES);
    }
    cases.sort_by_key(Case::widest);
    cases
}

/// The choices of types and limbs to try, whether or not the rule applies at them.
pub(super) fn choices(cx: &Context, rule: &Rule, extra: &[u32]) -> Vec<Premises> {
    let widths: BTreeSet<u32> = USUAL.into_iter().chain(extra.iter().copied()).chain(named_widths(rule)).collect();
    let mut choices: Vec<Premises> = limbs(rule).iter().map(|&limb| Premises { limb, ..Premises::default() }).collect();
    let mut random = fastrand::Rng::with_seed(0);
    for node in free_nodes(rule) {
        let types = types_for(cx, rule, node, &widths);
        choices = choices.iter().flat_map(|choice| types.iter().map(|&ty| with_type(choice, node, ty))).collect();
        if choices.len() > CHOICES {
            random.shuffle(&mut choices);
            choices.truncate(CHOICES);
        }
    }
    choices
}

fn with_type(premises: &Premises, node: usize, ty: Type) -> Premises {
    let mut premises = premises.clone();
    premises.types.push((node, ty));
    premises
}

fn types_for(cx: &Context, rule: &Rule, node: usize, widths: &BTreeSet<u32>) -> Vec<Type> {
    let integers = widths.iter().map(|&width| (class::INTEGER, cx.int_type(width)));
    let floats = [Type::F16, Type::F32, Type::F64].map(|ty| (class::FLOAT, ty));
    let all = [(class::BOOLEAN, Type::BOOL)].into_iter().chain(integers).chain(floats);
    all.filter(|(class, _)| class & rule.types[node].class != 0).map(|(_, ty)| ty).collect()
}

fn limbs(rule: &Rule) -> &'static [Option<u32>] {
    let is_of_limbs = |part: &Expression| {
        matches!(part, Expression::Limb | Expression::Apply(Operator::WholeLimbs | Operator::Padded, _))
    };
    if expressions(rule).any(|expression| expression.contains(&is_of_limbs)) { &[None, Some(32)] } else { &[None] }
}

/// The widths on either side of each number that the rule sets against a width, and of each that it gives a type.
fn named_widths(rule: &Rule) -> Vec<u32> {
    let is_width = |part: &Expression| matches!(part, Expression::Property(Property::Width | Property::Mask, _));
    let about_widths = expressions(rule).filter(|expression| expression.contains(&is_width));
    let mut widths = Vec::new();
    for number in about_widths.chain(width_expressions(rule)).flat_map(numbers) {
        // A larger number is a mask, which names its own length.
        let width = u32::try_from(number).ok().filter(|&width| width <= limits::INTEGER_WIDTH);
        let width = width.unwrap_or(number.bits() as u32);
        if width >= LEAST_NAMED {
            widths.extend([width - 1, width, width + 1]);
        }
    }
    widths.retain(|&width| width <= limits::INTEGER_WIDTH);
    widths
}

/// Cases at the narrowest widths that the rule admits, and at the next power of two. All its free integers take each
/// width together, and then each alone beside ordinary ones.
fn admitted_cases<'a>(cx: &'a Context, rule: &'a Rule) -> Vec<Case<'a>> {
    let is_integer = |&node: &usize| rule.types[node].class & class::INTEGER != 0;
    let integers: Vec<usize> = free_nodes(rule).filter(is_integer).collect();
    let case = |(varied, others): (Option<usize>, u32), width: u32| {
        let choose = |node: usize| {
            let width = if varied.is_none_or(|varied| varied == node) { width } else { others };
            let types = types_for(cx, rule, node, &[width].into());
            let integer = Some(cx.int_type(width)).filter(|_| is_integer(&node));
            Some((node, integer.or(types.last().copied())?))
        };
        Case::of_rule(
            cx,
            rule,
            Premises { types: free_nodes(rule).map(choose).collect::<Option<_>>()?, ..Premises::default() },
        )
    };
    let alone = integers.iter().filter(|_| integers.len() > 1).flat_map(|&node| [(Some(node), 8), (Some(node), 64)]);
    for scheme in [(None, 0)].into_iter().chain(alone).filter(|_| !integers.is_empty()) {
        let narrowest = (2..=limits::INTEGER_WIDTH).filter_map(|width| Some((width, case(scheme, width)?)));
        let (widths, mut cases): (Vec<u32>, Vec<Case<'a>>) = narrowest.take(2).unzip();
        if let Some(&last) = widths.last() {
            let power = Some((last + 1).next_power_of_two()).filter(|&power| power <= limits::INTEGER_WIDTH);
            cases.extend(power.and_then(|power| case(scheme, power)));
            return cases;
        }
    }
    Vec::new()
}
