//! The native code of a plan, which is written once and copied for each operation.

use spirula_core::{Block, Body, Builder, OpKind, Region, Traits, Type, Value};
use spirula_spv as spv;

use super::emitter::{Callees, Emitter};
use super::plan::Plan;
use super::planner::Planner;
use super::signature::{Assumption, divisor_of, is_pair};
use super::storage::Number;
use crate::manager::driver::remove_dead_ops;
use crate::manager::driver::split::Parts;
use crate::rewrite::Simplifier;

pub(super) struct Template {
    /// One block. It takes the parts of the operands, and its last operation lists the parts of the result.
    body: Body,
    /// Whether the same code works on vectors. If not, it is copied for each lane.
    is_lane_wise: bool,
    callees: Callees,
}

/// Where the code goes that depends only on one operand.
#[derive(Clone, Copy)]
pub(super) struct Hoisting {
    /// The operand's position.
    pub(super) operand: usize,
    /// A finished block before the loop, at whose end the operand is there.
    pub(super) block: Block,
}

impl Planner<'_> {
    pub(super) fn template<'p>(&self, plan: &'p Plan) -> &'p Template {
        plan.template.get_or_init(|| {
            let (cx, simplifier, mut body) =
                (self.cx, Simplifier::new(self.engine, self.storage.word), Body::default());
            let block = body.create_block(&[]);
            body.blocks_mut(Region::ROOT).push(block);
            let parameter = |ty| {
                let parts =
                    self.storage.part_types(cx, ty).iter().map(|&part| body.add_argument(block, part)).collect();
                Number { ty, parts }
            };
            let parameters: Vec<Number> = plan.signature.operand_types().map(parameter).collect();
            let (_, callees) =
                self.with_emitter(&simplifier, &mut Builder::new(cx, &mut body, Region::ROOT, block), |out| {
                    let assume = |(parameter, &(ty, assumption)): (Number, &(Type, Assumption))| {
                        let constant = assumption
                            .constant()
                            .map(|value| Number { ty, parts: self.storage.parts_of_constant(cx, value) });
                        constant.unwrap_or_else(|| out.assume(parameter, &assumption.known(cx, ty)))
                    };
                    let mut inputs: Vec<Number> =
                        parameters.into_iter().zip(&plan.signature.operands).map(assume).collect();
                    if plan.signature.has_twins {
                        inputs[1] = inputs[0].clone();
                    }
                    out.code.effect(spv::Return, &out.follow(plan, &inputs))
                });
            remove_dead_ops(cx, &mut body);
            let works_on_vectors = |kind: OpKind| match kind {
                // A vector's offset and count stay scalars.
                spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract => false,
                spv::Bitcast | spv::CompositeExtract | spv::Return => true,
                _ => is_pair(kind) || cx.has_traits(kind, Traits::ELEMENTWISE),
            };
            let is_lane_wise = body.root_ops().all(|op| works_on_vectors(body.kind(op)))
                && body.value_types().all(|ty| cx.lanes(ty).is_none());
            Template { body, is_lane_wise, callees }
        })
    }
}

impl Emitter<'_, '_> {
    /// Copies `template` onto `operands`, and gives the parts of the result.
    pub(super) fn instantiate(&self, template: &Template, operands: &[Number], hoisting: Option<Hoisting>) -> Parts {
        self.add_callees(&template.callees);
        let inputs: Parts = operands.iter().flat_map(|operand| operand.parts.iter().copied()).collect();
        let mut is_invariant = Vec::new();
        if let Some(hoisting) = hoisting {
            for (position, operand) in operands.iter().enumerate() {
                is_invariant.extend(operand.parts.iter().map(|_| position == hoisting.operand));
            }
        }
        self.copy(template, &inputs, None, hoisting.map(|hoisting| (hoisting.block, is_invariant)))
    }

    /// The same for an operation on vectors of the type `shape`, some of whose operands may be scalars.
    pub(super) fn instantiate_lanes(&self, template: &Template, operands: &[Number], shape: Type) -> Parts {
        self.add_callees(&template.callees);
        let (code, lanes) = (self.code, self.cx.lanes(shape).unwrap_or(1));
        let inputs = || operands.iter().flat_map(|operand| &operand.parts).map(|&part| code.term(part));
        if template.is_lane_wise {
            let inputs: Parts = inputs().map(|input| input.spread_over(shape).value).collect();
            return self.copy(template, &inputs, Some(lanes), None);
        }
        let in_lane =
            |lane| self.copy(template, &inputs().map(|input| input.member(lane).value).collect::<Parts>(), None, None);
        let results: Vec<Parts> = (0..lanes).map(in_lane).collect();
        (0..results[0].len()).map(|part| code.vector(results.iter().map(|lane| code.term(lane[part]))).value).collect()
    }

    /// `hoisting` is the block before the loop, and for each input whether it is there.
    fn copy(
        &self,
        template: &Template,
        inputs: &[Value],
        lanes: Option<u32>,
        hoisting: Option<(Block, Vec<bool>)>,
    ) -> Parts {
        let (cx, body) = (self.cx, &template.body);
        let shaped = |ty: Type| match lanes {
            None => ty,
            Some(lanes) if cx.member_count(ty).is_some() => cx.map_member_types(ty, |ty| cx.vector_type(ty, lanes)),
            Some(lanes) => cx.vector_type(ty, lanes),
        };
        // The parameters are the first values of the template's body.
        let mut copies = inputs.to_vec();
        copies.resize(body.value_count(), Value::literal(0));
        let (outside, mut is_outside) = hoisting.map_or((None, Vec::new()), |(block, inputs)| (Some(block), inputs));
        is_outside.resize(if outside.is_some() { copies.len() } else { 0 }, false);
        for op in body.root_ops() {
            let kind = body.kind(op);
            let copy = |&operand: &Value| match operand.local_index() {
                Some(index) => copies[index],
                None if lanes.is_none() || kind == spv::CompositeExtract => operand,
                None => cx.splat(shaped(body.type_of(cx, operand)), operand),
            };
            let operands: Parts = body.operands(op).iter().map(copy).collect();
            let Some(index) = body.result(op).and_then(Value::local_index) else { return operands };
            let is_there = |operand: &Value| operand.local_index().is_none_or(|index| is_outside[index]);
            let block = outside.filter(|_| body.operands(op).iter().all(is_there) && !self.may_trap(kind, &operands));
            copies[index] = self.make_in(block, kind, shaped(body.result_type(op)), &operands);
            if block.is_some() {
                is_outside[index] = true;
            }
        }
        Parts::new()
    }

    fn may_trap(&self, kind: OpKind, operands: &[Value]) -> bool {
        let is_nonzero = |divisor: usize| self.simplifier.known(operands[divisor]).ones().bits() > 0;
        divisor_of(kind).is_some_and(|divisor| !(matches!(kind, spv::UDiv | spv::UMod) && is_nonzero(divisor)))
    }

    /// Builds an operation before the terminator of `block`, or else where the emitter stands.
    fn make_in(&self, block: Option<Block>, kind: OpKind, ty: Type, operands: &[Value]) -> Value {
        self.code.build(|builder| {
            let Some(block) = block else { return self.simplifier.make(builder, kind, ty, operands) };
            let (terminator, location) = (builder.body.ops_mut(block).pop(), builder.location);
            let mut outside = Builder::new(self.cx, builder.body, Region::ROOT, block);
            outside.location = location;
            let value = self.simplifier.make(&mut outside, kind, ty, operands);
            builder.body.ops_mut(block).extend(terminator);
            value
        })
    }
}
