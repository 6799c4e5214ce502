//! Edge and random values for a case. The same case gets the same ones on every run.

use fastrand::Rng;
use num_bigint::BigUint;
use spirula_core::{Context, FloatKind, Type};

use super::case::{Case, bit_width};
use super::interpreter::{Comparison, Datum, Sample, compare, describe};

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
        let (case, random) = (self.case, &mut self.random);
        let is_tame = random.u8(..3) == 0;
        let mut inputs = vec![Datum::Unknown; case.steps.len()];
        let mut previous: Option<usize> = None;
        for node in case.variables() {
            let ty = case.types[node];
            inputs[node] = match (random.u8(..32), previous.filter(|&other| case.types[other] == ty)) {
                (0, _) if case.rule.is_some() && self.agreements > 16 => Datum::Poison,
                (1..4, Some(other)) => inputs[other].clone(),
                _ => Datum::Bits(draw_bits(case.cx, ty, is_tame, random)),
            };
            previous = Some(node);
        }
        let known_mask = if random.bool() { u64::MAX } else { random.u64(..) | random.u64(..) };
        Sample { inputs, known_mask, world: if random.bool() { 0 } else { random.u64(..) }, is_tame }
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

fn draw_integer(width: u32, is_small: bool, random: &mut Rng) -> BigUint {
    let power = |exponent: u32| BigUint::from(1_u8) << exponent;
    let noise = BigUint::new((0..width.div_ceil(32)).map(|_| random.u32(..)).collect()) % power(width);
    let number = match if is_small { 0 } else { random.u8(..8) } {
        0 => random.u8(..4).into(),
        1 => random.u32(..=width).into(),
        2 => (width - random.u32(..2)).into(),
        3 => power(random.u32(..width)),
        4 => power(random.u32(..=width)) - 1_u8,
        5 => power(width - 1) - random.u8(..2),
        6 => noise >> random.u32(..width),
        _ => noise,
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
