//! Constant and loop-invariant divisors near powers of two, run on dividends at and beside their multiples.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{One, Zero};
use spirula::Target;

use super::{interesting, signed, without, wrap};
use crate::support::{HEADER, Launch, compile_for, run};

const ROWS: usize = 36;

/// How the divisor reaches the loop that divides by it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Constant,
    /// It is loaded before the loop, as an integer of its own length.
    Loaded,
    /// The same, with its top bit set once more, so that the compiler knows its length.
    Marked,
}

#[derive(Debug)]
struct Case {
    width: u32,
    /// The dividend is zero-extended from this many bits.
    length: u32,
    divisor: BigInt,
    source: Source,
    is_signed: bool,
}

fn power(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

impl Case {
    fn draw(dice: &mut fastrand::Rng, longest: u32) -> Case {
        let k = match dice.u8(..3) {
            0 => dice.u32(3..longest),
            _ => 32 * dice.u32(1..=longest / 32) - dice.u32(..2),
        };
        let little: BigInt = BigInt::from(dice.u64(1..) >> dice.u32(..64)) % power(k / 2) + 1;
        let divisor: BigInt = match dice.u8(..8) {
            0 | 1 => power(k) - little,
            2 => power(k) + little,
            3 => power(k) - 1,
            4 => power(k) + 1,
            5 => power(k) - power(k / 2) + 1,
            6 => power(k) - power(dice.u32(..k)) - little % 2,
            _ => BigInt::from(interesting(dice, k)) + 2,
        };
        let bits = divisor.bits() as u32;
        let length = [2 * bits, 2 * bits - 1, bits + dice.u32(1..70), bits + dice.u32(1..=2 * bits)][dice.usize(..4)]
            .max(bits + 1);
        let width = if dice.bool() { length } else { length.next_multiple_of(64) };
        let source = [Source::Constant, Source::Constant, Source::Loaded, Source::Marked][dice.usize(..4)];
        Case { width, length, divisor, source, is_signed: dice.u8(..5) == 0 }
    }

    /// The bytes that each of its numbers takes in memory.
    fn stride(&self) -> usize {
        self.width.div_ceil(64) as usize * 8
    }

    fn dividends(&self, dice: &mut fastrand::Rng) -> Vec<BigInt> {
        let most: BigInt = (power(self.length) - 1) / &self.divisor;
        let mut quotients = vec![BigInt::zero(), BigInt::one(), BigInt::from(2), &most - 1, most.clone()];
        quotients.resize_with(ROWS / 4, || BigInt::from(interesting(dice, self.length)) % (&most + 1));
        let beside = |quotient: BigInt| [-1, 0, 1].map(|step| &quotient * &self.divisor + step);
        let mut dividends: Vec<BigInt> = quotients.into_iter().flat_map(beside).collect();
        dividends.resize_with(ROWS, || interesting(dice, self.length).into());
        dividends.into_iter().map(|dividend| wrap(dividend, self.length)).collect()
    }

    /// A function that reads the divisor and then `ROWS` dividends, and writes a quotient and a remainder for each.
    fn function(&self, index: usize) -> String {
        let (ty, stored, bits) = (format!("i{}", self.width), format!("i{}", self.stride() * 8), self.divisor.bits());
        let cast = |value: &str, from: u64, to: u64| {
            let name = ["trunc", "bitcast", "zext"][(to.cmp(&from) as i8 + 1) as usize];
            format!("{name} i{from} {value} to i{to}")
        };
        let (size, width) = (self.stride() as u64 * 8, u64::from(self.width));
        let mark = if self.source == Source::Marked { power(bits as u32 - 1) } else { BigInt::zero() };
        let divisor = if self.source == Source::Constant { self.divisor.to_string() } else { "%d".into() };
        let sign = if self.is_signed { 's' } else { 'u' };
        format!(
            "define internal spir_func void @case{index}(ptr addrspace(1) %in, ptr addrspace(1) %out) noinline {{
            entry:
              %given = load {stored}, ptr addrspace(1) %in, align 8
              %short = {}
              %marked = or i{bits} %short, {mark}
              br label %loop
            loop:
              %row = phi i32 [0, %entry], [%next, %loop]
              %next = add i32 %row, 1
              %from = getelementptr [{stride} x i8], ptr addrspace(1) %in, i32 %next
              %loaded = load {stored}, ptr addrspace(1) %from, align 8
              %cut = {}
              %x = {}
              %d = {}
              %quotient = {sign}div {ty} %x, {divisor}
              %remainder = {sign}rem {ty} %x, {divisor}
              %q = {}
              %r = {}
              %first = getelementptr [2 x [{stride} x i8]], ptr addrspace(1) %out, i32 %row, i32 0
              %second = getelementptr [2 x [{stride} x i8]], ptr addrspace(1) %out, i32 %row, i32 1
              store {stored} %q, ptr addrspace(1) %first, align 8
              store {stored} %r, ptr addrspace(1) %second, align 8
              %more = icmp ult i32 %next, {ROWS}
              br i1 %more, label %loop, label %done
            done:
              ret void
            }}\n",
            cast("%given", size, bits),
            cast("%loaded", size, self.length.into()),
            cast("%cut", self.length.into(), width),
            cast("%marked", bits, width),
            cast("%quotient", width, size),
            cast("%remainder", width, size),
            stride = self.stride(),
        )
    }

    fn answers(&self, dividend: &BigInt) -> [BigInt; 2] {
        let dividend = if self.is_signed { signed(dividend, self.width) } else { dividend.clone() };
        [&dividend / &self.divisor, &dividend % &self.divisor].map(|answer| wrap(answer, self.width))
    }
}

fn append(bytes: &mut Vec<u8>, number: &BigInt, stride: usize) {
    let end = bytes.len() + stride;
    bytes.extend(number.magnitude().to_bytes_le());
    bytes.resize(end, 0);
}

fn check(target: &Target, cases: &[Case], dice: &mut fastrand::Rng) {
    let (mut text, mut calls, mut input, mut wanted) = (HEADER.to_owned(), String::new(), Vec::new(), Vec::new());
    let mut owners = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        text += &case.function(index);
        let _ = writeln!(
            calls,
            "%in{index} = getelementptr i8, ptr addrspace(1) %in, i32 {}
             %out{index} = getelementptr i8, ptr addrspace(1) %out, i32 {}
             call spir_func void @case{index}(ptr addrspace(1) %in{index}, ptr addrspace(1) %out{index})",
            input.len(),
            wanted.len()
        );
        append(&mut input, &case.divisor, case.stride());
        for dividend in case.dividends(dice) {
            append(&mut input, &dividend, case.stride());
            case.answers(&dividend).iter().for_each(|answer| append(&mut wanted, answer, case.stride()));
            owners.push((wanted.len(), case, dividend));
        }
    }
    let _ =
        write!(text, "define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{\n{calls}ret void\n}}");
    let launch = Launch::new("k").buffer(&input).buffer(&vec![0xaa_u8; wanted.len()]);
    let written = run(&compile_for(target, text), launch).get::<u8>(1);
    if let Some(wrong) = written.iter().zip(&wanted).position(|(written, wanted)| written != wanted) {
        let (_, case, dividend) = owners.iter().find(|owner| owner.0 > wrong).unwrap();
        panic!("{case:x?} is wrong for {dividend:x}");
    }
}

/// Moduli that are in use, each with a product of two numbers of its length, and then `count` drawn cases.
fn check_drawn(target: &Target, seed: u64, count: usize, longest: u32) {
    let moduli: [BigInt; 5] =
        [power(61) - 1, power(64) - power(32) + 1, power(64) + 13, power(130) - 5, power(255) - 19];
    let of_product = |divisor: BigInt| {
        let length = 2 * divisor.bits() as u32;
        Case { width: length.next_multiple_of(64), length, divisor, source: Source::Constant, is_signed: false }
    };
    let dice = &mut fastrand::Rng::with_seed(seed);
    let mut cases: Vec<Case> =
        moduli.into_iter().filter(|modulus| modulus.bits() <= longest.into()).map(of_product).collect();
    cases.extend((0..count).map(|_| Case::draw(dice, longest)));
    check(target, &cases, dice);
}

#[test]
fn divisors_near_powers_of_two_are_exact_in_64_bit_limbs() {
    check_drawn(&Target::default(), 1, 20, 256);
}

#[test]
fn divisors_near_powers_of_two_are_exact_in_32_bit_limbs() {
    check_drawn(&without(&["Int64"]), 2, 14, 128);
}
