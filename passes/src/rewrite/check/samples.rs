//! Edge and random values for a case. The same case gets the same ones on every run.

use fastrand::Rng;
use num_bigint::BigUint;
use spirula_core::{Context, FloatKind, Type};

use super::case::{Case, bit_width};
use super::comparison::{Comparison, Datum, Sample, compare, describe};
use crate::rewrite::form::Step;

/// How many samples may be drawn for each one that is wanted: most may fail the rule's conditions.
const ATTEMPTS: usize = 8;

pub(super) struct Sampler<'a> {
    case: &'a Case<'a>,
    random: Rng,
    /// On how many samples both sides were known and agreed.
    pub(super) agreements: usize,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(case: &'a Case<'a>) -> Sampler<'a> {
        Sampler { case, random: Rng::with_seed(1), agreements: 0 }
    }

    /// Tries to get `count` more agreements; gives a counterexample instead, if it meets one.
    pub(super) fn try_more(&mut self, count: usize) -> Option<String> {
        let wanted = self.agreements + count;
        for _ in 0..count * ATTEMPTS {
            let sample = self.draw();
            match compare(self.case, &sample) {
                Comparison::Differ => return Some(describe(self.case, &sample)),
                Comparison::Agree => self.agreements += 1,
                Comparison::Silent => {}
            }
            if self.agreements == wanted {
                break;
            }
        }
        None
    }

    fn draw(&mut self) -> Sample {
        let case = self.case;
        let is_tame = self.random.u8(..3) == 0;
        let mut inputs = vec![Datum::Unknown; case.steps.len()];
        // Last first, because an operand often has to be less than a later one, as a remainder is than its divisor.
        let mut drawn: Vec<usize> = Vec::new();
        for node in case.variables().collect::<Vec<_>>().into_iter().rev() {
            let ty = case.types[node];
            let other =
                self.random.choice(&drawn).filter(|&&other| case.types[other] == ty).map(|&other| &inputs[other]);
            let bits = match (self.random.u8(..32), other) {
                (0, _) if case.rule.is_some() && self.agreements > 16 => None,
                (1..4, Some(Datum::Bits(other))) => Some(other.clone()),
                (4..8, Some(Datum::Bits(other))) if case.cx.int_width(ty).is_some() => Some(self.near(other, node)),
                (8..14, _) if case.cx.int_width(ty).is_some() => Some(self.near_a_constant(node)),
                _ => Some(draw_bits(case.cx, ty, is_tame, &mut self.random)),
            };
            inputs[node] = bits.map_or(Datum::Poison, |bits| Datum::Bits(case.conformed(node, bits)));
            drawn.push(node);
        }
        let random = &mut self.random;
        let known_mask = if random.bool() { u64::MAX } else { random.u64(..) | random.u64(..) };
        Sample { inputs, known_mask, world: if random.bool() { 0 } else { random.u64(..) }, is_tame }
    }

    /// A sample whose numbers are all long, so that their products have every carry.
    pub(super) fn draw_large(&mut self) -> Sample {
        let mut inputs = vec![Datum::Unknown; self.case.steps.len()];
        for node in self.case.variables() {
            let width = self.case.width(node);
            let lack = noise(if self.random.bool() { width - 1 } else { width.min(4) }, &mut self.random);
            inputs[node] = Datum::Bits(self.case.conformed(node, power(width) - 1_u8 - lack));
        }
        Sample::of(inputs)
    }

    fn near_a_constant(&mut self, node: usize) -> BigUint {
        let constant =
            |step: &Step| if let Step::Constant(value) = step { self.case.cx.big_bits(*value) } else { None };
        let constants: Vec<BigUint> = self.case.steps.iter().filter_map(constant).collect();
        let constant = self.random.choice(constants).unwrap_or_default();
        self.near(&constant, node)
    }

    /// A value for `node` that is below `number`, or within one of a multiple of it.
    fn near(&mut self, number: &BigUint, node: usize) -> BigUint {
        let width = self.case.width(node);
        let (any, modulus) = (draw_integer(width, false, &mut self.random), power(width));
        if number.bits() == 0 {
            return any;
        }
        let multiple = match self.random.u8(..4) {
            0 => return any % number,
            1 => number.clone(),
            _ => &any - &any % number,
        };
        (multiple + &modulus + self.random.u8(..3) - 1_u8) % modulus
    }
}

pub(super) fn draw_bits(cx: &Context, ty: Type, is_tame: bool, random: &mut Rng) -> BigUint {
    match cx.float_kind(ty) {
        Some(_) if is_tame || random.u8(..4) == 0 => {
            let number = if random.bool() { f64::from(random.i8(-16..=16)) / 4.0 } else { random.f64() * 8.0 - 4.0 };
            cx.big_bits(cx.float(ty, number)).unwrap_or_default()
        }
        Some(format) => draw_float(format, random).into(),
        None => draw_integer(bit_width(cx, ty), is_tame, random),
    }
}

fn power(exponent: u32) -> BigUint {
    BigUint::from(1_u8) << exponent
}

fn noise(width: u32, random: &mut Rng) -> BigUint {
    BigUint::new((0..width.div_ceil(32)).map(|_| random.u32(..)).collect()) % power(width)
}

/// A number whose words are mostly zero or all ones, so that carries and borrows run far.
fn edge_words(width: u32, random: &mut Rng) -> BigUint {
    let word = |_| [0, 0, u32::MAX, u32::MAX, 1, 1 << 31, random.u32(..)][random.usize(..7)];
    BigUint::new((0..width.div_ceil(32)).map(word).collect())
}

pub(super) fn draw_integer(width: u32, is_small: bool, random: &mut Rng) -> BigUint {
    let number = match if is_small { 0 } else { random.u8(..10) } {
        0 => random.u8(..4).into(),
        1 => random.u32(..=width).into(),
        2 => (width - random.u32(..2)).into(),
        3 => power(random.u32(..width)),
        4 => power(random.u32(..=width)) - 1_u8,
        5 => power(width - 1) - random.u8(..2),
        6 => noise(width, random) >> random.u32(..width),
        7 | 8 if width > 32 => edge_words(width, random),
        _ => noise(width, random),
    } % power(width);
    if random.u8(..4) == 0 { (power(width) - number) % power(width) } else { number }
}

/// Zeros, subnormals, the ends of the range, infinities and NaNs, among any other bits.
fn draw_float(format: FloatKind, random: &mut Rng) -> u64 {
    let fraction_bits = format.precision() - 1;
    let (full, highest) = ((1_u64 << fraction_bits) - 1, (1_u64 << (format.width() - format.precision())) - 1);
    let near_one = highest / 2 + random.u64(..4);
    let exponents =
        [0, 0, 1, highest - 1, highest, highest, highest / 2, highest / 2 - 1, near_one, random.u64(..highest)];
    let fractions = [0, 0, 0, 1, full, full / 2 + 1, random.u64(..=full), random.u64(..=full)];
    let (exponent, fraction) = (exponents[random.usize(..exponents.len())], fractions[random.usize(..fractions.len())]);
    u64::from(random.bool()) << (format.width() - 1) | exponent << fraction_bits | fraction
}
