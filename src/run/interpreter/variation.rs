//! Other choices that a right device could make. Running a kernel under several shows which results are fixed.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use spirula_core::primitive::{Computation, Computed, FloatFunction, Primitive, Rounding, float_value, round_float};
use spirula_core::{Flags, FloatKind};

/// The flags that let a result differ from the correctly rounded one.
const INEXACT: Flags = Flags::ARCP.union(Flags::CONTRACT).union(Flags::AFN).union(Flags::REASSOC);

/// One way to make each choice that the specifications leave open.
#[derive(Clone, Copy)]
pub struct Variation {
    /// The bits of each value that may be anything, and the direction of each error. `None` draws them.
    bits: Option<u64>,
    /// Whether the last work item runs first.
    pub is_reversed: bool,
    /// How far objects are moved in memory.
    pub displacement: u64,
    draws: u64,
}

impl Variation {
    pub const ALL: [Variation; 4] = [
        Variation { bits: Some(0), is_reversed: false, displacement: 0x155, draws: 0 },
        Variation { bits: Some(u64::MAX), is_reversed: true, displacement: 0x2aa, draws: 0 },
        Variation { bits: None, is_reversed: false, displacement: 0x3ff, draws: 0 },
        Variation { bits: None, is_reversed: true, displacement: 0x400, draws: 1 << 40 },
    ];

    pub fn any_bits(&mut self) -> u64 {
        self.draws += 1;
        self.bits.unwrap_or_else(|| FxBuildHasher.hash_one(FxBuildHasher.hash_one(self.draws)))
    }

    /// One of the right results of `computation`; `None` if it has no defined one.
    pub fn compute(&mut self, computation: &Computation, operands: &[u64; 4]) -> Option<u64> {
        let (bits, is_approximate) = match computation.on_words(operands) {
            Computed::Exact(bits) => (bits, false),
            Computed::Approximate(bits) => (bits, true),
            _ => return None,
        };
        let (Some(format), Primitive::Float(function)) = (computation.result.float, computation.primitive) else {
            return Some(if is_approximate { bits ^ self.any_bits() & 1 } else { bits });
        };
        let flags = computation.flags;
        let operand = |index: usize| float_value(format, operands[index]).abs();
        let (is_inexact, terms) = match function {
            FloatFunction::Add | FloatFunction::Subtract => (flags.intersects(INEXACT), operand(0).max(operand(1))),
            FloatFunction::MultiplyAdd => (true, operand(0) * operand(1)),
            FloatFunction::FusedMultiplyAdd => (flags.contains(Flags::REASSOC), operand(0) * operand(1)),
            FloatFunction::Multiply | FloatFunction::Divide => (flags.intersects(INEXACT), 0.0),
            FloatFunction::Unary(..) | FloatFunction::Binary(..) | FloatFunction::Ternary(..) => {
                (is_approximate || flags.intersects(Flags::AFN | Flags::REASSOC), 0.0)
            }
            _ => (false, 0.0),
        };
        let value = float_value(format, bits);
        let sign = 1 << (format.width() - 1);
        Some(if is_approximate && value.is_nan() {
            bits | self.any_bits() & (sign | (sign - 1))
        } else if is_inexact && value.is_finite() && (value != 0.0 || terms != 0.0) {
            self.perturb(format, value, terms)
        } else if value == 0.0 && (is_approximate || flags.contains(Flags::NSZ)) {
            self.any_bits() & sign
        } else {
            bits
        })
    }

    /// The bits of a number near `value`, which is a sum of terms as large as `terms`. The lower two fifths of the
    /// significand change, which is more than any maths function may be off by.
    pub fn perturb(&mut self, format: FloatKind, value: f64, terms: f64) -> u64 {
        let error = value.abs().max(terms) * 0.5_f64.powi(format.precision() as i32 * 3 / 5);
        match self.any_bits() >> 63 {
            0 => round_float(format, value - error, Rounding::Downward),
            _ => round_float(format, value + error, Rounding::Upward),
        }
    }
}
