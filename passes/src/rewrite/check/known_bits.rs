//! Checks the rule `known-bits` on every integer operation that has an evaluator.

use fastrand::Rng;
use spirula_core::{Context, Flags, OpKind, Outcome, Scalar, Traits, Type};
use spirula_spv::signature;

use super::Verdict;
use super::samples::draw_bits;
use crate::analysis::KnownBits;
use crate::rewrite::explain::step_texts;
use crate::rewrite::form::Step;

/// An operation on constants, with its result.
struct Example {
    kind: OpKind,
    operands: Vec<Scalar>,
    result: Scalar,
}

/// Up to `count` examples of each operation.
fn examples(cx: &Context, count: usize, random: &mut Rng) -> Vec<Example> {
    let mut examples = Vec::new();
    for (kind, info) in spirula_spv::DIALECTS.iter().flat_map(|dialect| dialect.ops()) {
        let letters = signature(kind, info.name(), false).filter(|_| info.traits().contains(Traits::ELEMENTWISE));
        let (Some(letters), Some(arity)) = (letters.map(str::as_bytes), info.arity()) else { continue };
        for _ in 0..count {
            let width: u32 = [3, 8, 16, 24, 32, 64][random.usize(..6)];
            let other = if random.bool() && width < 64 { 2 * width } else { width.div_ceil(2) };
            let ty = |index: usize| match letters[(index + letters.len()).saturating_sub(arity + 1)] {
                b'I' | b'S' | b'T' => Some(cx.int_type(width)),
                b'J' if !info.name().ends_with("upsample") => Some(cx.int_type(other)),
                b'B' | b'C' => Some(Type::BOOL),
                _ => None,
            };
            let operand = |index| ty(index).map(|ty| Scalar { ty, bits: draw_bits(cx, ty, false, random) });
            let (Some(operands), Some(ty)) = ((0..arity).map(operand).collect::<Option<Vec<_>>>(), ty(arity)) else {
                break;
            };
            if let Some(Outcome::Bits(bits)) = cx.evaluate(kind, Flags::empty(), ty, &operands) {
                examples.push(Example { kind, operands, result: Scalar { ty, bits } });
            }
        }
    }
    examples
}

impl Example {
    fn text(&self, cx: &Context) -> String {
        let constant = |scalar: &Scalar| Step::Constant(cx.big_int(scalar.ty, &scalar.bits));
        let (ty, count) = (self.result.ty, self.operands.len());
        let op = Step::Op { kind: self.kind, flags: Flags::empty(), ty, operands: (0..count as u32).collect() };
        let steps: Vec<Step> = self.operands.iter().map(constant).chain([op, constant(&self.result)]).collect();
        let texts = step_texts(cx, &steps, &[]);
        format!("{} = {} at {}", texts[count], texts[count + 1], cx.display_type(self.operands[count - 1].ty))
    }
}

/// Whatever is known of the operands, what is then known of the result must hold for its value.
pub(super) fn check_known_bits(cx: &Context) -> (Verdict, String) {
    let random = &mut Rng::with_seed(1);
    let examples = examples(cx, 60, random);
    let exactly = |scalar: &Scalar| KnownBits::exactly(scalar.bits.clone(), cx.int_width(scalar.ty).unwrap_or(0));
    for example in &examples {
        let (width, truth) = (cx.int_width(example.result.ty).unwrap_or(0), exactly(&example.result));
        for _ in 0..8 {
            let part = |operand: &Scalar| {
                let masks = [u64::MAX, random.u64(..), u64::MAX >> random.u32(..64), u64::MAX << random.u32(..8)];
                let (known, mask) = (exactly(operand), spirula_core::BigUint::from(masks[random.usize(..masks.len())]));
                KnownBits::new(known.zeros() & &mask, known.ones() & mask)
            };
            let operands: Vec<KnownBits> = example.operands.iter().map(part).collect();
            let known = KnownBits::of_result(example.kind, width, &Vec::from_iter(&operands), |at| {
                cx.int_width(example.operands[at].ty)
            });
            if known.zeros() | truth.zeros() != truth.zeros() || known.ones() | truth.ones() != truth.ones() {
                return (Verdict::Refuted, format!("{}, but from {operands:x?} follows {known:x?}", example.text(cx)));
            }
        }
    }
    (Verdict::Tested, format!("against the evaluator on {} examples", examples.len()))
}
