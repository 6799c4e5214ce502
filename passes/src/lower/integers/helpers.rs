//! The functions that split code calls: those that procedures define, and products that are too large to repeat.

use std::sync::Arc;

use spirula_core::{Attribute, Builder, Cfg, Function, Linkage, Module, Region, Result, Type};
use spirula_spv::{self as spv, function_control};

use super::emitter::Callees;
use super::plan::{Plan, Price, StepMethod};
use super::planner::Planner;
use super::signature::Signature;
use super::storage::Number;
use crate::analysis::Loops;
use crate::manager::Session;
use crate::manager::driver::remove_dead_ops;
use crate::rewrite::{HelperSource, OperandSummary, Simplifier, Subject};

pub(super) struct Helper {
    /// Itself, and then the functions that it calls.
    pub(super) functions: Callees,
    /// Of running it, with every turn of its loops.
    cost: u64,
}

impl Planner<'_> {
    /// Plans a call to one of `sources`; `None` if the callee is none of them.
    pub(super) fn call(&self, call: &Subject, sources: &[HelperSource]) -> Result<Option<(StepMethod, Price)>> {
        let callee = call.operands.first().and_then(|callee| self.cx.symbol(callee.constant?));
        let Some(source) = sources.iter().find(|source| Some(source.function.name) == callee) else { return Ok(None) };
        let helper = match self.helpers.get(&source.function.name) {
            Some(helper) => helper,
            None => self.helpers.insert(source.function.name, Arc::new(self.split_helper(source)?)),
        };
        let passing = self.call_price(call.operands.iter().map(|operand| operand.ty).chain([call.result]));
        Ok(Some((StepMethod::Call(helper.clone()), passing + Price { cost: helper.cost, ..Price::default() })))
    }

    fn split_helper(&self, source: &HelperSource) -> Result<Helper> {
        let (cx, mut function) = (self.cx, source.function.clone());
        self.make_private(&mut function, cx.text(source.function.name));
        let mut module = Module::new(cx.clone());
        module.add_function(function)?;
        let mut allowance = self.full_allowance();
        allowance.calls_helpers = false;
        super::split_module(
            &mut module,
            &Session::new(self.engine.target, self.engine.rewriting),
            self,
            allowance,
            true,
        )?;
        let functions: Callees = module.functions().iter().cloned().map(Arc::new).collect();
        let cost =
            functions.iter().map(|function| self.cost_of_running(function, source.turns)).fold(0, u64::saturating_add);
        Ok(Helper { functions, cost })
    }

    fn cost_of_running(&self, function: &Function, turns: u32) -> u64 {
        let (cx, Some(body)) = (self.cx, &function.body) else { return 0 };
        let loops = Loops::new(body, &Cfg::new(body, Region::ROOT));
        let mut total = 0u64;
        for &block in body.blocks(Region::ROOT) {
            let runs = if loops.innermost(block).is_some() { turns } else { 1 };
            for &op in body.ops(block).iter().filter(|&&op| body.result(op).is_some()) {
                let operands =
                    body.operands(op).iter().map(|&operand| OperandSummary::new(body.type_of(cx, operand), None));
                let (kind, result, operands) = (body.kind(op), body.result_type(op), operands.collect());
                let subject = Subject { kind, result, operands, has_twins: false, invariant: None };
                let price =
                    self.native_price(&Signature::of(cx, self.storage, &subject)).filter(|price| price.is_legal());
                total = total.saturating_add(price.unwrap_or_default().cost * u64::from(runs));
            }
        }
        total
    }

    /// The function that follows `plan`.
    pub(super) fn outlined(&self, plan: &Plan) -> Helper {
        let (cx, signature) = (self.cx, &plan.signature);
        let parameters: Vec<Type> = signature.operand_types().map(|ty| self.storage.whole_type(cx, ty)).collect();
        let ty = cx.function_type(self.storage.whole_type(cx, signature.result), &parameters);
        let mut function = Function::new(cx.name("multiply"), ty);
        self.make_private(&mut function, &format!("multiply_{}", signature.spelling(cx)));
        let (simplifier, mut builder) =
            (Simplifier::new(self.engine, self.storage.word), Builder::define(cx, &mut function));
        let wholes = builder.arguments().to_vec();
        let (_, mut functions) = self.with_emitter(&simplifier, &mut builder, |out| {
            let operands: Vec<Number> =
                wholes.iter().zip(signature.operand_types()).map(|(&whole, ty)| out.unpack(whole, ty)).collect();
            out.code.effect(spv::ReturnValue, &[out.pack(&out.emit(plan, &operands))])
        });
        function.body.iter_mut().for_each(|body| remove_dead_ops(cx, body));
        functions.insert(0, Arc::new(function));
        Helper { functions, cost: plan.price.cost }
    }

    fn make_private(&self, function: &mut Function, name: &str) {
        let cx = self.cx;
        function.name = cx.name(&format!("{}{name}", self.prefix));
        function.linkage = Linkage::Internal;
        function.attributes = cx.with(Attribute::EMPTY, "spv.control", cx.int_attribute(function_control::DontInline));
    }
}
