//! Integers of any width.

#[cfg(feature = "llvm")]
mod algorithms;
#[cfg(feature = "llvm")]
mod code;
#[cfg(feature = "llvm")]
mod divisors;
mod expansions;
mod known_bits;
#[cfg(feature = "llvm")]
mod programs;

#[cfg(feature = "llvm")]
use num_bigint::BigInt;
use spirula::Target;
use spirula::ir::BigUint;

const ANY_WIDTH: &str = "SPV_ALTERA_arbitrary_precision_integers";

/// The portable target, less some capabilities.
fn without(capabilities: &[&str]) -> Target {
    let mut target = Target::default();
    target.missing_capabilities.extend(capabilities.iter().map(|&name| name.into()));
    target
}

/// A target that has 64-bit integers, but finds them slow.
fn with_32_bit_limbs() -> Target {
    let mut target = Target::default();
    target.costs.insert("i64".into(), 20);
    target
}

#[cfg(feature = "llvm")]
fn wrap(number: BigInt, width: u32) -> BigInt {
    number & ((BigInt::from(1) << width) - 1)
}

#[cfg(feature = "llvm")]
fn signed(number: &BigInt, width: u32) -> BigInt {
    number - (BigInt::from(number.bit((width - 1).into())) << width)
}

/// A number of `width` bits that is likely to carry, borrow, or sit on a boundary.
fn interesting(dice: &mut fastrand::Rng, width: u32) -> BigUint {
    let modulus = BigUint::from(1u8) << width;
    let word = |dice: &mut fastrand::Rng| [0, 1, 1 << 31, u32::MAX, dice.u32(..), dice.u32(..)][dice.usize(..6)];
    let words = BigUint::new((0..width.div_ceil(32)).map(|_| word(dice)).collect()) % &modulus;
    let number = match dice.u8(..8) {
        0 => BigUint::from(dice.u8(..3)),
        1 => &modulus / 2u8 - dice.u8(..2),
        2 | 3 => words >> dice.u32(..width),
        _ => words,
    };
    (if dice.u8(..4) == 0 { &modulus - number } else { number }) % modulus
}
