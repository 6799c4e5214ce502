//! Follows plans: appends to a block the native operations that stand for operations on [`Number`]s.

use std::cell::RefCell;
use std::sync::Arc;

use smallvec::smallvec;
use spirula_core::{BigUint, Builder, Context, Function, OpKind, Type, Value};
use spirula_spv as spv;

use super::helpers::Helper;
use super::plan::{Method, Plan, PlannedStep, StepMethod};
use super::planner::Planner;
use super::regroup::Regrouper;
use super::signature::is_pair;
use super::storage::Number;
use crate::analysis::KnownBits;
use crate::expression::Code;
use crate::manager::driver::split::Parts;
use crate::rewrite::{Simplifier, Step};

/// The functions that some code calls, and those that they call.
pub(super) type Callees = Vec<Arc<Function>>;

pub(super) struct Emitter<'c, 'a> {
    pub(super) cx: &'c Context,
    pub(super) code: Code<'c>,
    pub(super) planner: &'c Planner<'a>,
    pub(super) simplifier: &'c Simplifier<'a>,
    callees: RefCell<Callees>,
}

impl<'a> Planner<'a> {
    /// Runs `write`, whose operations go through `simplifier` to `builder`.
    pub(super) fn with_emitter<R>(
        &self,
        simplifier: &Simplifier<'a>,
        builder: &mut Builder<'_>,
        write: impl FnOnce(&Emitter<'_, 'a>) -> R,
    ) -> (R, Callees) {
        simplifier.with_code(builder, |code| {
            let emitter = Emitter { cx: code.cx, code, planner: self, simplifier, callees: RefCell::default() };
            (write(&emitter), emitter.callees.take())
        })
    }
}

impl<'c> Emitter<'c, '_> {
    pub(super) fn regrouper(&self) -> Regrouper<'c> {
        Regrouper { code: self.code, storage: self.planner.storage }
    }

    pub(super) fn add_callees(&self, functions: &[Arc<Function>]) {
        let mut callees = self.callees.borrow_mut();
        for function in functions {
            if callees.iter().all(|callee| callee.name != function.name) {
                callees.push(function.clone());
            }
        }
    }

    /// The result of `plan` for these scalar `operands`.
    pub(super) fn emit(&self, plan: &Plan, operands: &[Number]) -> Number {
        let parts = match plan.method {
            Method::Native => self.native(plan.signature.kind, plan.signature.result, operands),
            _ => self.instantiate(self.planner.template(plan), operands, None),
        };
        Number { ty: plan.signature.result, parts }
    }

    /// The same, from the plan's method. This is how its template is made.
    pub(super) fn follow(&self, plan: &Plan, operands: &[Number]) -> Parts {
        let (regrouper, result) = (self.regrouper(), plan.signature.result);
        match &plan.method {
            Method::Native => self.emit(plan, operands).parts,
            Method::Steps(steps) => self.follow_steps(steps, operands),
            Method::Padded(padded) => self.emit(padded, operands).parts,
            Method::Outlined(inner) => self.call(&self.planner.outlined(inner), result, operands),
            Method::Delegated(position, inner) => {
                let delegate = &self.planner.delegates[*position].1;
                let theirs = Regrouper { storage: delegate.storage, ..regrouper };
                let operands: Vec<Number> =
                    operands.iter().map(|operand| theirs.adopt(operand, regrouper.storage)).collect();
                let parts = self.instantiate(delegate.template(inner), &operands, None);
                regrouper.adopt(&Number { ty: result, parts }, delegate.storage).parts
            }
        }
    }

    fn follow_steps(&self, steps: &[PlannedStep], inputs: &[Number]) -> Parts {
        let (cx, storage) = (self.cx, self.planner.storage);
        let mut numbers: Vec<Number> = Vec::with_capacity(steps.len());
        for PlannedStep { step, known, how } in steps {
            let operands: Vec<Number> =
                step.operands().iter().map(|&position| numbers[position as usize].clone()).collect();
            let ty = step.ty(cx);
            let parts = match (step, how) {
                (&Step::Input { index, .. }, _) => inputs[index as usize].parts.clone(),
                (&Step::Constant(value), _) => storage.parts_of_constant(cx, value),
                (_, StepMethod::Planned(plan)) => self.emit(plan, &operands).parts,
                (_, StepMethod::Call(helper)) => self.call(helper, ty, &operands[1..]),
                (&Step::Op { kind, .. }, StepMethod::Regroup) => self.regrouper().apply(kind, ty, &operands).parts,
                (Step::Op { kind: spv::CompositeExtract, .. }, StepMethod::Free) => {
                    storage.member(cx, &operands[0], cx.bits(operands[1].parts[0]).unwrap_or(0) as usize).parts
                }
                (_, StepMethod::Free) => operands.into_iter().flat_map(|member| member.parts).collect(),
            };
            numbers.push(self.assume(Number { ty, parts }, known));
        }
        numbers.pop().map(|result| result.parts).unwrap_or_default()
    }

    fn native(&self, kind: OpKind, result: Type, operands: &[Number]) -> Parts {
        let values: Parts = operands.iter().flat_map(|operand| operand.parts.iter().copied()).collect();
        let term = self.code.op(kind, result, &values);
        if is_pair(kind) { smallvec![term.member(0).value, term.member(1).value] } else { smallvec![term.value] }
    }

    /// An argument or a result of several parts travels as a struct of them.
    fn call(&self, helper: &Helper, result: Type, arguments: &[Number]) -> Parts {
        let (cx, code, storage) = (self.cx, self.code, self.planner.storage);
        self.add_callees(&helper.functions);
        let mut operands: Parts = smallvec![helper.functions[0].address(cx)];
        operands.extend(arguments.iter().map(|argument| self.pack(argument)));
        // It has no effects, so equal calls are shared.
        let whole = code.build(|builder| {
            self.simplifier.make(builder, spv::FunctionCall, storage.whole_type(cx, result), &operands)
        });
        self.unpack(whole, result).parts
    }

    pub(super) fn pack(&self, number: &Number) -> Value {
        let members = number.parts.iter().map(|&part| self.code.term(part));
        self.code.construct(self.planner.storage.whole_type(self.cx, number.ty), members).value
    }

    pub(super) fn unpack(&self, whole: Value, ty: Type) -> Number {
        match self.planner.storage.part_types(self.cx, ty).len() as u32 {
            1 => Number { ty, parts: smallvec![whole] },
            count => Number { ty, parts: (0..count).map(|index| self.code.term(whole).member(index).value).collect() },
        }
    }

    /// Tells the simplifier what is `known` of each limb of `number`, and puts constants for those that are known whole.
    pub(super) fn assume(&self, mut number: Number, known: &KnownBits) -> Number {
        let (cx, storage) = (self.cx, self.planner.storage);
        let Some(width) = cx.int_width(number.ty).filter(|_| *known != KnownBits::UNKNOWN) else { return number };
        if storage.is_native(width) {
            self.simplifier.assume(number.parts[0], known);
            return number;
        }
        let (size, zeros, ones) =
            (storage.part_width(width), known.zeros().to_u32_digits(), known.ones().to_u32_digits());
        for (index, part) in number.parts.iter_mut().enumerate().filter(|(_, part)| !part.is_constant()) {
            let digits =
                |mask: &[u32]| BigUint::from_slice(mask.chunks(size as usize / 32).nth(index).unwrap_or_default());
            let (limb, own_bits) =
                (KnownBits::new(digits(&zeros), digits(&ones)), size.min(width - index as u32 * size));
            if limb.is_exact(own_bits) {
                *part = cx.big_int(self.code.term(*part).ty, &limb.ones());
            } else {
                self.simplifier.assume(*part, &limb);
            }
        }
        number
    }
}
