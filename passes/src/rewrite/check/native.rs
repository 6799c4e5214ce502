//! Checks the engine's own two rules, on every integer operation that has an evaluator.

use fastrand::Rng;
use spirula_core::{Context, Flags, OpKind, Outcome, Result, Scalar, Traits, Type};
use spirula_spv::signature;

use super::Verdict;
use super::case::Case;
use super::samples::draw_bits;
use super::solver::{Answer, Solver};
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
    /// The case that its operation is its result.
    fn case<'a>(&self, cx: &'a Context) -> Case<'a> {
        let constant = |scalar: &Scalar| Step::Constant(cx.big_int(scalar.ty, &scalar.bits));
        let (ty, left) = (self.result.ty, self.operands.len());
        let op = Step::Op { kind: self.kind, flags: Flags::empty(), ty, operands: (0..left as u32).collect() };
        let steps: Vec<Step> = self.operands.iter().map(constant).chain([op, constant(&self.result)]).collect();
        let types = self.operands.iter().map(|operand| operand.ty).chain([ty, ty]).collect();
        let texts = step_texts(cx, &steps, &[]);
        let label = format!("{} = {} at {}", texts[left], texts[left + 1], cx.display_type(self.operands[left - 1].ty));
        Case { cx, label, steps, types, left, right: left + 1, rule: None }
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
                return (
                    Verdict::Refuted,
                    format!("{}, but from {operands:x?} follows {known:x?}", example.case(cx).label),
                );
            }
        }
    }
    (Verdict::Tested, format!("against the evaluator on {} examples", examples.len()))
}

/// The evaluator and the solver's terms define the operations independently, so each checks the other.
pub(super) fn check_folding(cx: &Context, solver: &mut Solver<'_>) -> Result<(Verdict, String)> {
    let mut agreements = 0;
    for example in examples(cx, 3, &mut Rng::with_seed(1)) {
        let case = example.case(cx);
        match solver.prove(&case)? {
            Answer::Proved => agreements += 1,
            Answer::Counterexample(_) => return Ok((Verdict::Refuted, format!("the solver denies {}", case.label))),
            Answer::GaveUp | Answer::NotAsked => {}
        }
    }
    Ok(match agreements {
        0 => (Verdict::Unchecked, "only the solver can check the evaluator".into()),
        _ => (Verdict::Tested, format!("against the solver on {agreements} examples")),
    })
}
