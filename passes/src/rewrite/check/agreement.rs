//! Checks the evaluators and the solver's encodings against each other, on random expressions.
//!
//! They define the operations independently. An encoding that ruled out what really happens would prove anything.

use fastrand::Rng;
use num_bigint::BigUint;
use spirula_core::{Context, Flags, OpKind, Result, Traits, Type};
use spirula_spv::{self as spv, pseudo, signature};

use super::Verdict;
use super::case::Case;
use super::comparison::{Datum, Sample, left_value};
use super::judge::Judgement;
use super::prover::Prover;
use super::samples::draw_bits;
use crate::rewrite::explain::step_texts;
use crate::rewrite::form::Step;

/// How many expressions have each operation at their root.
const ROUNDS: usize = 3;

/// How many levels of operations are under the root.
const DEPTH: u32 = 2;

/// The operations that make the operands of others, with the flags that each may have.
const INNER: &[(OpKind, Flags)] = &[
    (spv::IAdd, Flags::NUW.union(Flags::NSW)),
    (spv::ISub, Flags::NUW.union(Flags::NSW)),
    (spv::IMul, Flags::NUW.union(Flags::NSW)),
    (spv::ShiftLeftLogical, Flags::NUW.union(Flags::NSW)),
    (spv::ShiftRightLogical, Flags::EXACT),
    (spv::ShiftRightArithmetic, Flags::EXACT),
    (spv::UDiv, Flags::EXACT),
    (spv::SDiv, Flags::EXACT),
    (spv::BitwiseOr, Flags::DISJOINT),
    (spv::BitwiseAnd, Flags::empty()),
    (spv::UMod, Flags::empty()),
    (spv::Select, Flags::empty()),
    (spv::UConvert, Flags::empty()),
    (spv::SConvert, Flags::empty()),
];

struct Generator<'a> {
    cx: &'a Context,
    random: Rng,
    steps: Vec<Step>,
}

pub(super) fn check_evaluators(cx: &Context, prover: &mut Prover<'_>) -> Result<Judgement> {
    let (mut generator, mut agreements) = (Generator { cx, random: Rng::with_seed(1), steps: Vec::new() }, 0);
    let ops = spv::DIALECTS.iter().flat_map(|dialect| dialect.ops());
    let kinds: Vec<OpKind> =
        ops.filter(|(_, info)| info.traits().contains(Traits::ELEMENTWISE)).map(|op| op.0).collect();
    for &kind in kinds.iter().cycle().take(ROUNDS * kinds.len()) {
        let Some((mut case, sample)) = generator.case(kind) else { continue };
        let value = left_value(&case, &sample);
        match &value {
            Datum::Bits(bits) => case = case.fixing(case.right, bits),
            Datum::Poison => {}
            Datum::Trap | Datum::Unknown => continue,
        }
        match prover.admits(&case, &sample, value == Datum::Poison)? {
            Some(true) => agreements += 1,
            Some(false) => {
                let text = step_texts(cx, &case.steps, &[]).swap_remove(case.left);
                return Ok((Verdict::Refuted, format!("the evaluator and the solver differ on {text}")));
            }
            None => {}
        }
    }
    Ok(match agreements {
        0 => (Verdict::Unchecked, "only the solver can check the evaluator".into()),
        _ => (Verdict::Tested, format!("against the solver on {agreements} expressions")),
    })
}

impl<'a> Generator<'a> {
    /// An expression whose root is `kind` beside a constant, and values for it; `None` unless `kind` is on integers.
    fn case(&mut self, kind: OpKind) -> Option<(Case<'a>, Sample)> {
        self.steps.clear();
        let width = [3, 8, 16, 24, 32, 64, 65][self.random.usize(..7)];
        let left = self.operation(kind, Flags::empty(), self.cx.int_type(width), DEPTH)? as usize;
        let ty = self.steps[left].ty(self.cx);
        self.steps.push(Step::Constant(self.cx.big_int(ty, &BigUint::ZERO)));
        let case = Case::of_steps(self.cx, String::new(), self.steps.clone(), left, left + 1);
        let inputs = case.types.iter().map(|&ty| Datum::Bits(draw_bits(self.cx, ty, false, &mut self.random)));
        let sample = Sample::of(inputs.collect());
        Some((case, sample))
    }

    /// Adds `kind`, with a result of type `ty` unless it gives a truth.
    fn operation(&mut self, kind: OpKind, flags: Flags, ty: Type, depth: u32) -> Option<u32> {
        let (info, width) = (self.cx.info(kind), self.cx.int_width(ty)?);
        let (letters, arity) = (signature(kind, info.name(), false)?.as_bytes(), info.arity()?);
        let letter = |index: usize| letters[(index + letters.len()).saturating_sub(arity + 1)];
        let other = self.cx.int_type(if self.random.bool() { 2 * width } else { width.div_ceil(2).max(2) });
        let (first, second) = if letter(arity) == b'J' { (other, ty) } else { (ty, other) };
        let type_at = |index: usize| match letter(index) {
            b'I' | b'S' | b'T' => Some(first),
            b'J' if !info.name().ends_with("upsample") => Some(second),
            b'k' if kind == pseudo::ExtractBits => Some(Type::I32),
            b'B' | b'C' => Some(Type::BOOL),
            _ => None,
        };
        let types: Vec<Type> = (0..=arity).map(type_at).collect::<Option<_>>()?;
        let mut operands = smallvec::SmallVec::new();
        for (index, &ty) in types[..arity].iter().enumerate() {
            let is_amount = index == 1 && (info.name().contains(".Shift") || kind == pseudo::ExtractBits);
            operands.push(if is_amount && self.random.u8(..4) > 0 {
                let amount = self.random.u32(..self.cx.int_width(types[0])?);
                self.push(Step::Constant(self.cx.int(ty, amount.into())))
            } else {
                self.operand(ty, depth)?
            });
        }
        Some(self.push(Step::Op { kind, flags, ty: types[arity], operands }))
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Option<u32> {
        let alike = (0..self.steps.len()).filter(|&step| self.steps[step].ty(self.cx) == ty);
        let earlier = self.random.choice(alike.collect::<Vec<_>>());
        match (self.random.u8(..6), earlier) {
            (0, Some(earlier)) => Some(earlier as u32),
            (1, _) => {
                let bits = draw_bits(self.cx, ty, false, &mut self.random);
                Some(self.push(Step::Constant(self.cx.big_int(ty, &bits))))
            }
            (2..5, _) if depth > 0 && ty == Type::BOOL => {
                self.operation(spv::ULessThan, Flags::empty(), Type::I8, depth - 1)
            }
            (2..5, _) if depth > 0 => {
                let (kind, flags) = INNER[self.random.usize(..INNER.len())];
                let flags = flags.iter().filter(|_| self.random.u8(..6) == 0).collect();
                self.operation(kind, flags, ty, depth - 1)
            }
            _ => Some(self.push(Step::Input { index: self.steps.len() as u32, ty })),
        }
    }

    fn push(&mut self, step: Step) -> u32 {
        self.steps.push(step);
        self.steps.len() as u32 - 1
    }
}
