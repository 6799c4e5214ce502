//! Converts the operations of one body: lane-wise expressions by their plans, and the others by [`moves`].

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirula_core::{Body, Builder, Constant, ConstantKind, Context, Error, Op, OpKind, Result, Traits, Type, Value};
use spirula_spv::{self as spv, Target, decoration, ocl, pseudo};

use super::emitter::Emitter;
use super::plan::Plan;
use super::planner::{Allowance, Planner};
use super::signature::{Signature, is_pair};
use super::storage::{Number, is_standard};
use super::template::Hoisting;
use super::{explain, moves, switches};
use crate::analysis::{KnownBits, KnownValues};
use crate::manager::driver::Scope;
use crate::manager::driver::split::{Parts, Splitter};
use crate::rewrite::{OperandSummary, Simplifier, Site, Subject};

/// Whether `kind` may need a form that only this stage has, even on standard types.
pub(super) fn may_need_expansion(target: &Target, kind: OpKind) -> bool {
    let is_ours = matches!(
        kind,
        pseudo::JoinBits
            | pseudo::ExtractBits
            | pseudo::WideAdd
            | pseudo::WideSub
            | pseudo::WideMulAdd
            | pseudo::WideDivide
            | pseudo::MontgomeryReduce
            | pseudo::ByteSwap
            | pseudo::UMulOverflows
            | pseudo::SMulOverflows
            | spv::BitReverse
            | spv::BitCount
            | ocl::popcount
            | ocl::clz
            | ocl::ctz
            | spv::IAddCarry
            | spv::ISubBorrow
            | spv::UMulExtended
            | spv::SMulExtended
            | ocl::u_mul_hi
            | ocl::s_mul_hi
            | ocl::u_mad_hi
            | ocl::s_mad_hi
            | ocl::u_mad_sat
            | ocl::s_mad_sat
    );
    is_ours && (target.is_vulkan() || !target.costs.is_empty() || !target.allows_op(kind))
}

/// The error for `what`, which needs integers of `width` bits to be native.
pub(super) fn needs_native(width: u32, what: &str) -> Error {
    let error = Error::unsupported(format!("{what} needs native {width}-bit integers, which the target lacks"));
    if is_standard(width) {
        return error.with_help(format!("use a profile that has the capability Int{width}"));
    }
    error.with_help("allow them with --spirv-ext=+SPV_ALTERA_arbitrary_precision_integers")
}

/// Splits the integers of one body.
pub(super) struct Converter<'p, 'a> {
    planner: &'p Planner<'a>,
    allowance: Allowance,
    simplifier: Simplifier<'a>,
    /// Of the body as it was. One without wide integers goes without.
    pub(super) known: Option<KnownValues>,
    pub(super) hoistings: FxHashMap<Op, Hoisting>,
    /// The signatures of which there have been notes.
    told: RefCell<FxHashSet<Signature>>,
}

impl Splitter for Converter<'_, '_> {
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>> {
        let storage = &self.planner.storage;
        storage.lacks(cx, ty).then(|| storage.part_types(cx, ty).to_vec())
    }

    fn split_constant(&self, cx: &Context, constant: Value) -> Result<Parts> {
        let Constant { ty, kind } = cx.constant(constant).ok_or_else(|| Error::internal("a value is not constant"))?;
        let (storage, width) = (&self.planner.storage, cx.int_width(ty).unwrap_or(0));
        let types = storage.part_types(cx, ty);
        match kind {
            _ if cx.big_bits(constant).is_some() => Ok(storage.parts_of_constant(cx, constant)),
            ConstantKind::Undef | ConstantKind::Poison => Ok(types.iter().map(|&ty| cx.undef(ty)).collect()),
            ConstantKind::Composite(lanes) => {
                let lanes = lanes.iter().map(|&lane| self.split_constant(cx, lane)).collect::<Result<Vec<_>>>()?;
                let part =
                    |(index, &ty)| cx.composite(ty, &lanes.iter().map(|lane: &Parts| lane[index]).collect::<Parts>());
                Ok(types.iter().enumerate().map(part).collect())
            }
            // One id specialises one constant, so it must fit in a limb.
            ConstantKind::Expression { kind: spv::SpecConstant, flags, attributes, operands: &[default] }
                if types.len() == 1 =>
            {
                let (kind, operands) = (spv::SpecConstant, &self.split_constant(cx, default)?[..]);
                Ok(smallvec![
                    cx.intern_constant(types[0], ConstantKind::Expression { kind, flags, attributes, operands })
                ])
            }
            _ => Err(needs_native(width, &format!("the specialisation constant `{}`", cx.display_constant(constant)))),
        }
    }

    fn claims(&self, body: &Body, op: Op) -> bool {
        let (cx, kind) = (self.planner.cx, body.kind(op));
        let types = body.operands(op).iter().map(|&operand| body.type_of(cx, operand)).chain([body.result_type(op)]);
        may_need_expansion(self.planner.engine.target, kind)
            || self.planner.storage.has_any_width
                && (kind == spv::Switch || is_pair(kind) || cx.has_traits(kind, Traits::ELEMENTWISE))
                && types.filter_map(|ty| cx.int_width(ty)).any(|width| !is_standard(width))
    }

    fn split_op(&self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Result<Parts> {
        let (cx, storage) = (self.planner.cx, self.planner.storage);
        let (kind, result) = (builder.body.kind(op), builder.body.result_type(op));
        let types: SmallVec<[Type; 4]> =
            builder.body.operands(op).iter().map(|&value| builder.type_of(value)).collect();
        let number = |(&ty, parts): (&Type, &Parts)| Number { ty: cx.scalar_type(ty), parts: parts.clone() };
        let numbers: SmallVec<[Number; 3]> = types.iter().zip(operands).map(number).collect();
        let lacked = types.iter().chain([&result]).find(|&&ty| storage.lacks(cx, ty)).and_then(|&ty| cx.int_width(ty));
        let (parts, callees) = self.planner.with_emitter(&self.simplifier, builder, |out| {
            let arithmetic = Arithmetic { out, allowance: self.allowance };
            match (kind, &numbers[..]) {
                (spv::Switch, [selector, cases @ ..]) => switches::convert(scope, arithmetic, op, selector, cases),
                (spv::Bitcast, [source]) if cx.lanes(types[0]) != cx.lanes(result) => {
                    moves::regroup_lanes(arithmetic, source, result)
                }
                (spv::ConvertUToPtr | spv::ConvertPtrToU, [source]) => {
                    lacked.map(|width| moves::convert_address(scope, out, source, result, width)).transpose()
                }
                (ocl::select, [otherwise, then, mask]) if lacked.is_some() => {
                    let test = if cx.lanes(result).is_some() { spv::SLessThan } else { spv::INotEqual };
                    let condition = arithmetic.compare_with(test, mask, 0)?;
                    Ok(Some(
                        arithmetic.compute(spv::Select, then.ty, &[condition, then.clone(), otherwise.clone()])?.parts,
                    ))
                }
                _ if moves::only_moves(kind) => moves::by_parts(arithmetic, op, &numbers).map(Some),
                _ => self.expand(scope, arithmetic, op, &numbers),
            }
        });
        for callee in callees {
            if !scope.has_symbol(callee.name) {
                scope.add_function((*callee).clone());
            }
        }
        match (parts?, lacked) {
            (Some(parts), _) => Ok(parts),
            (None, Some(width)) => Err(needs_native(width, &format!("`{}`", cx.info(kind).name()))),
            (None, None) => {
                builder.append(op);
                Ok(builder.body.results(op).collect())
            }
        }
    }
}

impl<'p, 'a> Converter<'p, 'a> {
    pub(super) fn new(planner: &'p Planner<'a>, allowance: Allowance) -> Self {
        let simplifier = Simplifier::new(planner.engine, planner.storage.word);
        Converter {
            planner,
            allowance,
            simplifier,
            known: None,
            hoistings: FxHashMap::default(),
            told: RefCell::default(),
        }
    }

    /// Builds the cheapest form of a lane-wise operation; `None` if that is the operation itself, or there is none.
    fn expand(
        &self,
        scope: &mut Scope<'_>,
        arithmetic: Arithmetic<'_, '_, '_>,
        op: Op,
        operands: &[Number],
    ) -> Result<Option<Parts>> {
        let (out, cx, engine) = (arithmetic.out, self.planner.cx, self.planner.engine);
        let (kind, result, attributes, location, originals) = out.code.build(|builder| {
            let body = &builder.body;
            (
                body.kind(op),
                body.result_type(op),
                body.attributes(op),
                body.location(op),
                Parts::from(body.operands(op)),
            )
        });
        let changes_meaning = |wanted| spv::find_decoration(cx, attributes, wanted).is_some();
        if !(is_pair(kind) || kind == spv::Bitcast || cx.has_traits(kind, Traits::ELEMENTWISE))
            || [decoration::FPRoundingMode, decoration::SaturatedConversion].into_iter().any(changes_meaning)
            || operands.is_empty()
        {
            return Ok(None);
        }
        let known: SmallVec<[KnownBits; 3]> = originals.iter().map(|&original| self.known_of(original)).collect();
        let operands: SmallVec<[Number; 3]> =
            operands.iter().zip(&known).map(|(operand, known)| out.assume(operand.clone(), known)).collect();
        let lane = if is_pair(kind) { cx.struct_type(&[operands[0].ty; 2]) } else { cx.scalar_type(result) };
        if self.planner.regroups(kind, lane, operands[0].ty) {
            return Ok(Some(out.regrouper().apply(kind, lane, &operands).parts));
        }
        let hoisting = self.hoistings.get(&op).copied();
        let mut subject = arithmetic.subject(kind, lane, &operands);
        subject.invariant = hoisting.map(|hoisting| hoisting.operand);
        subject.operands.iter_mut().zip(&known).for_each(|(operand, known)| operand.known = operand.known.and(known));
        let Some(plan) = self.planner.plan(&subject, self.allowance)?.filter(|plan| !plan.is_native()) else {
            return Ok(None);
        };
        // A helper function is planned whether or not anything comes to call it.
        if engine.reports() && self.allowance.calls_helpers {
            let site = Site { place: cx.place(location), function: cx.text(scope.function.name) };
            explain::notes(self.planner, &site, &plan, &mut self.told.borrow_mut())
                .into_iter()
                .for_each(|note| scope.note(note));
        }
        let parts = arithmetic.follow(&plan, &operands, hoisting);
        Ok(Some(if is_pair(kind) { smallvec![pack_pair(out, result, &parts)] } else { parts }))
    }

    fn known_of(&self, value: Value) -> KnownBits {
        self.known.as_ref().map(|known| known.of(self.planner.cx, value)).unwrap_or_default()
    }
}

/// The struct that stands for one of the type `pair`, given the parts of its two members.
fn pack_pair(out: &Emitter<'_, '_>, pair: Type, parts: &[Value]) -> Value {
    let (cx, code) = (out.cx, out.code);
    let member_type = out.planner.storage.whole_type(cx, cx.member_type(pair, 0).unwrap_or(pair));
    let member = |parts: &[Value]| code.construct(member_type, parts.iter().map(|&part| code.term(part)));
    code.construct(cx.map_member_types(pair, |_| member_type), parts.chunks(parts.len() / 2).map(member)).value
}

/// Computes with numbers, which may be vectors.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic<'e, 'c, 'a> {
    pub(super) out: &'e Emitter<'c, 'a>,
    allowance: Allowance,
}

impl Arithmetic<'_, '_, '_> {
    /// The result of a lane-wise operation. `result` is the type of a lane.
    pub(super) fn compute(self, kind: OpKind, result: Type, operands: &[Number]) -> Result<Number> {
        let (cx, planner) = (self.out.cx, self.out.planner);
        let Some(plan) = planner.plan(&self.subject(kind, result, operands), self.allowance)? else {
            let types = operands.iter().map(|operand| operand.ty).chain([result]);
            let widest = types.filter_map(|ty| cx.int_width(ty)).max().unwrap_or(0);
            return Err(needs_native(widest, &format!("`{}`", cx.info(kind).name())));
        };
        Ok(Number { ty: result, parts: self.follow(&plan, operands, None) })
    }

    pub(super) fn compare_with(self, kind: OpKind, number: &Number, constant: u32) -> Result<Number> {
        let (cx, ty) = (self.out.cx, number.ty);
        let parts = self.out.planner.storage.parts_of_constant(cx, cx.int(ty, constant.into()));
        self.compute(kind, Type::BOOL, &[number.clone(), Number { ty, parts }])
    }

    /// The operation, with what its operands' parts tell.
    fn subject(self, kind: OpKind, result: Type, operands: &[Number]) -> Subject {
        let (cx, storage) = (self.out.cx, self.out.planner.storage);
        let summary = |operand: &Number| {
            let known = match (cx.int_width(operand.ty), storage.as_constant(cx, operand)) {
                (Some(width), Some(bits)) => KnownBits::exactly(bits, width),
                (Some(width), _) if storage.is_native(width) => self.out.simplifier.known(operand.parts[0]),
                _ => KnownBits::UNKNOWN,
            };
            OperandSummary { ty: operand.ty, constant: None, known }
        };
        let has_twins = matches!(operands, [first, second, ..] if first.ty == second.ty && first.parts == second.parts);
        Subject { kind, result, operands: operands.iter().map(summary).collect(), has_twins, invariant: None }
    }

    fn follow(self, plan: &Plan, operands: &[Number], hoisting: Option<Hoisting>) -> Parts {
        let (out, template) = (self.out, self.out.planner.template(plan));
        match operands.iter().map(|operand| out.code.term(operand.parts[0]).ty).find(|&ty| out.cx.lanes(ty).is_some()) {
            Some(vector) => out.instantiate_lanes(template, operands, vector),
            None => out.instantiate(template, operands, hoisting),
        }
    }
}
