//! What native operations, calls and the moving of bits cost in a plan.

use spirula_core::{OpKind, Type};
use spirula_spv::{self as spv, ocl, pseudo};

use super::names::HOLD_IN;
use super::plan::Price;
use super::planner::Planner;
use super::signature::{Signature, divisor_of};
use super::storage::Storage;
use crate::note::{Note, NoteKind};
use crate::rewrite::{Engine, OperandSummary, Subject};
use spirula_core::Result;

/// A target's costs count instructions, so that no simplification lengthens the code. Between algorithms it is time
/// that matters, and these operations take several times as long as a sum.
fn weight(kind: OpKind, has_constant_divisor: bool) -> u64 {
    match kind {
        spv::IMul => 2,
        ocl::u_mul_hi | ocl::s_mul_hi | spv::UMulExtended | spv::SMulExtended => 4,
        _ if divisor_of(kind).is_none() => 1,
        // Drivers multiply by the reciprocal.
        spv::UDiv | spv::SDiv if has_constant_divisor => 5,
        _ if has_constant_divisor => 8,
        _ => 32,
    }
}

impl<'a> Planner<'a> {
    /// The planner whose limbs make an `i128` multiplication cheapest.
    pub(super) fn with_cheapest_limbs(engine: &'a Engine<'a>, widest: Storage, prefix: &str) -> Result<Planner<'a>> {
        let choices = HOLD_IN.into_iter().filter(|&(rule, word)| word <= widest.word && engine.is_enabled(rule));
        let mut planners: Vec<(&str, Planner<'a>)> =
            choices.map(|(rule, word)| (rule, Planner::new(engine, widest.with_word(word), prefix))).collect();
        // At the built-in costs, wider limbs are cheaper.
        if engine.target.costs.is_empty() && !engine.explains || planners.is_empty() {
            return Ok(planners
                .into_iter()
                .next()
                .map_or_else(|| Planner::new(engine, widest, prefix), |first| first.1));
        }
        let (wide, mut costs) = (engine.cx.int_type(128), Vec::new());
        let operands = vec![OperandSummary::new(wide, None); 2];
        let product = Subject { kind: spv::IMul, result: wide, operands, has_twins: false, invariant: None };
        for (_, planner) in &planners {
            costs.push(planner.plan(&product, planner.full_allowance())?.map_or(u64::MAX, |plan| plan.price.cost));
        }
        let cheapest = (0..costs.len()).min_by_key(|&position| costs[position]).unwrap_or(0);
        if engine.explains {
            let lines: String =
                planners.iter().zip(&costs).map(|((rule, _), cost)| format!("\n{cost:>8}  {rule}")).collect();
            let message = format!("limbs chosen by {}; an i128 multiplication costs:{lines}", planners[cheapest].0);
            engine.note(Note::new(NoteKind::Explanation, None, message));
        }
        Ok(planners.swap_remove(cheapest).1)
    }

    /// What a lane-wise operation costs once it is split; `None` if it cannot be.
    pub(super) fn cost(&self, kind: OpKind, result: Type, operands: &[OperandSummary]) -> Option<u32> {
        let cx = self.cx;
        let lane = |operand: &OperandSummary| OperandSummary { ty: cx.scalar_type(operand.ty), ..operand.clone() };
        let operands: Vec<OperandSummary> = operands.iter().map(lane).collect();
        let subject = Subject { kind, result: cx.scalar_type(result), operands, has_twins: false, invariant: None };
        let price = if self.regroups(kind, subject.result, subject.operands.first()?.ty) {
            self.regrouping_price(&subject)
        } else {
            self.plan(&subject, self.full_allowance()).ok()??.price
        };
        price.is_legal().then(|| price.cost.try_into().unwrap_or(u32::MAX))
    }

    /// `None` if a type of `signature` is not native.
    pub(super) fn native_price(&self, signature: &Signature) -> Option<Price> {
        let (cx, kind) = (self.cx, signature.kind);
        let types: Vec<Type> = signature.operand_types().collect();
        if types.iter().chain([&signature.result]).any(|&ty| self.storage.lacks(cx, ty)) {
            return None;
        }
        let has_constant_divisor = divisor_of(kind).is_some_and(|at| signature.operands[at].1.constant().is_some());
        let priced = |cost| Price { cost: u64::from(cost) * weight(kind, has_constant_divisor), rules: 0, size: 1 };
        Some(self.engine.cost(kind, signature.result, &types).map_or(Price::ILLEGAL, priced))
    }

    /// That of `count` shifts, masks or the like on limbs.
    fn word_operations(&self, count: u32) -> Price {
        let word = self.cx.int_type(self.storage.word);
        let each = if count == 0 { 0 } else { self.engine.cost(spv::BitwiseOr, word, &[word; 2]).unwrap_or(1) };
        Price { cost: u64::from(count) * u64::from(each), rules: 0, size: count.into() }
    }

    /// An estimate: a limb that lies across two takes two shifts and an `or`, and one that changes size or has spare
    /// bits in the way takes one operation more.
    pub(super) fn regrouping_price(&self, subject: &Subject) -> Price {
        let (cx, storage) = (self.cx, self.storage);
        let width = cx.int_width(subject.result).unwrap_or(0);
        let size = storage.part_width(width);
        let (pieces, skipped) = match (subject.kind, &subject.operands[..]) {
            (pseudo::ExtractBits, [_, offset]) => {
                (&subject.operands[..1], u32::try_from(offset.known.ones()).unwrap_or(u32::MAX))
            }
            (_, pieces) => (pieces, 0),
        };
        let (mut start, mut count) = (-i64::from(skipped), 0);
        for piece in pieces {
            let its_width = cx.int_width(piece.ty).unwrap_or(0);
            let (bits, its_size) = (piece.known.significant_bits(its_width), storage.part_width(its_width));
            let kept = (start + i64::from(bits)).min(width.into()) - start.max(0);
            if kept > 0 && piece.constant.is_none() {
                let limbs = (kept as u32).div_ceil(size);
                let is_masked = its_width % its_size != 0 && start + i64::from(its_width) < width.into();
                count += if start % i64::from(size) == 0 { 0 } else { 3 * limbs - 1 };
                count += u32::from(is_masked) + if its_size == size { 0 } else { limbs };
            }
            start += i64::from(its_width);
        }
        self.word_operations(count)
    }

    /// That of taking the operands of `signature` to `other` limbs, and its result back.
    pub(super) fn moving_price(&self, signature: &Signature, other: Storage) -> Price {
        let limbs_moved = |ty| {
            let (own, others) = (self.storage.part_types(self.cx, ty), other.part_types(self.cx, ty));
            if own == others { 0 } else { own.len().max(others.len()) as u32 }
        };
        self.word_operations(2 * signature.operand_types().chain([signature.result]).map(limbs_moved).sum::<u32>())
    }

    /// That of passing and returning values of these types.
    pub(super) fn call_price(&self, types: impl Iterator<Item = Type>) -> Price {
        self.word_operations(types.map(|ty| self.storage.part_types(self.cx, ty).len() as u32).sum())
    }
}
