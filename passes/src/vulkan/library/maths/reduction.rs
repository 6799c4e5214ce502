//! Takes the whole quarter turns out of an angle.

use std::f64::consts::FRAC_2_PI;

use spirula_spv::glsl;

use super::constants::{HALF_PI_PARTS, PI, TWO_OVER_PI};
use super::fields::*;
use super::pair::{Pair, multiply_add, plus_low};
use crate::expression::Term;

/// The zeros that [`TWO_OVER_PI`] starts with.
const LEADING_BITS: i32 = 64;

/// The angle `quadrant * π/2 + rest`, give or take whole turns. The rest is at most about `π/4` either way.
#[derive(Clone, Copy)]
pub(super) struct Reduced<'c> {
    pub(super) quadrant: Term<'c>,
    pub(super) rest: Pair<'c>,
}

impl<'c> Reduced<'c> {
    /// `|x|` radians.
    pub(super) fn of_radians(x: Term<'c>) -> Reduced<'c> {
        let code = x.code;
        let terms = |angle: Reduced<'c>| [angle.quadrant, angle.rest.high, angle.rest.low];
        let moderate = terms(Reduced::by_subtraction(abs(x)));
        let (large, join) = (code.new_block(&[]), code.new_block(&moderate));
        code.fork(is_below_power(x, if is_double(x) { 20 } else { 10 }), (join, &moderate), (large, &[]));
        code.enter(large);
        code.jump(join, &terms(Reduced::by_long_product(x)));
        let joined = code.enter(join);
        Reduced { quadrant: joined[0], rest: Pair { high: joined[1], low: joined[2] } }
    }

    /// `|x| * π` radians. The rest is zero exactly if `2 x` is whole, or `x` is flushed.
    pub(super) fn of_half_turns(x: Term<'c>) -> Reduced<'c> {
        let within_turn = multiply_add(nearest_whole(abs(x) * 0.5), -2.0, abs(x));
        let quadrant = (within_turn * 2.0).apply(glsl::RoundEven);
        Reduced { quadrant: to_integer(quadrant), rest: Pair::of(multiply_add(quadrant, -0.5, within_turn)) * PI }
    }

    /// Cody and Waite's method: the multiples of the first three parts of `π/2` are exact.
    fn by_subtraction(x: Term<'c>) -> Reduced<'c> {
        let (count, parts) = ((x * FRAC_2_PI).apply(glsl::RoundEven), HALF_PI_PARTS.beside(x));
        let rest = sum_in_order(multiply_add(count, -parts[0], x), [count * -parts[1], count * -parts[2]]);
        Reduced { quadrant: to_integer(count), rest: Pair { low: multiply_add(count, -parts[3], rest.low), ..rest } }
    }

    /// Payne and Hanek's method: the mantissa times those bits of `2/π` that give neither whole turns nor noise. No
    /// float is nearer than `2^-31` to a multiple of `π/2`, and no double than `2^-62`, which sets the window's length.
    fn by_long_product(x: Term<'c>) -> Reduced<'c> {
        let layout = Layout::of(x);
        let start = exponent_field(x) + (LEADING_BITS - 2 - layout.bias - (layout.precision - 1));
        let window = window_of_two_over_pi(start, layout, if is_double(x) { 6 } else { 3 });
        // The top two bits of the product count quarter turns.
        let mut product = wrapping_product(&mantissa_words(x), &window);
        product.reverse();
        let quadrant = (product[0] + (1 << 29)) >> 30;
        product[0] = product[0] - (quadrant << 30);
        Reduced { quadrant, rest: signed_fraction(&product, x).times_exactly(2_f64.powi(-31)) * PI }
    }
}

/// The sum of terms of which each is a multiple of the last place of the next.
fn sum_in_order<'c>(first: Term<'c>, others: impl IntoIterator<Item = Term<'c>>) -> Pair<'c> {
    others.into_iter().fold(Pair::of(first), |sum, next| {
        let step = Pair::ordered_sum(sum.high, next);
        Pair { low: plus_low(step.low, sum.low), ..step }
    })
}

/// The number in two's complement whose binary point follows the first of `words`, with the type of `like`.
fn signed_fraction<'c>(words: &[Term<'c>], like: Term<'c>) -> Pair<'c> {
    // Sixteen bits convert exactly.
    let halves = (0..).zip(words).flat_map(|(index, &word)| {
        let upper = if index == 0 { word.shift_signed(16) } else { word >> 16 };
        [(upper, 16 - 32 * index), (word & 0xffff, -32 * index)]
    });
    let pieces: Vec<Term<'c>> = halves.map(|(half, place)| to_float(half, like) * 2_f64.powi(place)).collect();
    sum_in_order(pieces[0], pieces[1..].iter().copied())
}

/// `length` words of [`TWO_OVER_PI`] from the bit `start`, lowest first. Each bit of the index halves the candidates, so
/// no table is needed in memory.
fn window_of_two_over_pi(start: Term<'_>, layout: Layout, length: usize) -> Vec<Term<'_>> {
    let last_index = (LEADING_BITS + layout.bias - layout.precision) as usize / 32;
    let mut words: Vec<_> =
        TWO_OVER_PI[..=last_index + length].iter().map(|&word| start.like(u64::from(word))).collect();
    for step in (0..=last_index.ilog2()).rev().map(|bit| 1_usize << bit) {
        let skips = (start & (32 * step as u64)).ne(0);
        let choose =
            |index: usize| words.get(index + step).map_or(words[index], |&far| words[index].unless(skips, far));
        words = (0..length + step).map(choose).collect();
    }
    let shift = start & 31;
    words.windows(2).rev().map(|pair| (pair[0] << shift) | (pair[1] >> 1 >> (shift ^ 31))).collect()
}

/// The product, cut to the length of `long`. All have their lowest word first.
fn wrapping_product<'c>(short: &[Term<'c>], long: &[Term<'c>]) -> Vec<Term<'c>> {
    let mut product: Vec<Term<'c>> = Vec::new();
    for (place, &digit) in short.iter().enumerate() {
        let earlier = product.split_off(place);
        let mut carry = None;
        for (index, &word) in long[..long.len() - place].iter().enumerate() {
            let (mut low, mut high) = (digit * word, high_product(digit, word));
            for addend in carry.into_iter().chain(earlier.get(index).copied()) {
                low = low + addend;
                high = high + low.below(addend).resize(32);
            }
            product.push(low);
            carry = Some(high);
        }
    }
    product
}

/// The upper word of a product. A target may avoid `OpUMulExtended`, and no rule sees this code.
fn high_product<'c>(a: Term<'c>, b: Term<'c>) -> Term<'c> {
    let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|word| (word >> 16, word & 0xffff));
    let first = a_high * b_low + ((a_low * b_low) >> 16);
    let second = a_low * b_high + (first & 0xffff);
    a_high * b_high + (first >> 16) + (second >> 16)
}
