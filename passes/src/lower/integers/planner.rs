//! Chooses the form of an operation once for each shape, and keeps it as a template.
//!
//! The operation goes into an e-graph. The rules of `integers.rules` and the user's restate it with other operations,
//! and each of [`RULES`] offers a form for the nodes that it can expand, priced by building it. The cheapest legal
//! form wins.

use std::cell::RefCell;
use std::hash::Hash;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirula_core::{Block, Body, Builder, Context, Error, Name, OpKind, Region, Result, Traits, Type, Value};
use spirula_spv::{self as spv, ocl, pseudo};

use super::emitter::Emitter;
use super::folder::low_mask;
use super::helpers::Helper;
use super::rules::{Level, Operation, RULES, STORAGE_RULES, is_pair};
use super::storage::{Number, Storage, is_standard};
use crate::manager::driver::remove_dead_ops;
use crate::manager::driver::split::Parts;
use crate::note::{Note, NoteKind};
use crate::rewrite::{Engine, Form, Offer, OperandSummary, Step};

/// The price of a native operation that is not legal as it stands. The rewrite stage may yet know a form for it.
const ILLEGAL_COST: u32 = 100_000;

/// Bounds on operands are rounded up to a multiple of this, so that there are few shapes.
const BOUND_STEP: u32 = 16;

/// What a template may assume of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Known {
    Nothing,
    Constant(Value),
    /// Only this many of its lowest bits may be set.
    Bits(u32),
    /// It is its first limb, sign-extended.
    ExtendedLimb,
}

/// All that decides an operation's form. The types are those of one lane.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub(super) kind: OpKind,
    pub(super) result: Type,
    operands: SmallVec<[(Type, Known); 3]>,
}

/// The operand of `kind` that changes the algorithm when it is constant. Other constants fold as a template is copied.
fn decisive_operand(kind: OpKind) -> Option<usize> {
    match kind {
        spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic | ocl::rotate => Some(1),
        spv::UDiv | spv::UMod | spv::SDiv | spv::SRem | spv::SMod | pseudo::ExtractBits => Some(1),
        pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight => Some(2),
        _ => None,
    }
}

impl Shape {
    pub(super) fn of(out: &Emitter<'_, '_>, kind: OpKind, result: Type, operands: &[&Number]) -> Shape {
        let grows_quadratically = matches!(kind, spv::IMul | spv::UDiv | spv::UMod | spv::SDiv | spv::SRem);
        let known = |position: usize, number: &Number| {
            if decisive_operand(kind) == Some(position)
                && let Some(bits) = out.as_constant(number)
            {
                return Known::Constant(out.cx.big_int(number.ty, &bits));
            }
            if !grows_quadratically || number.parts.len() == 1 {
                return Known::Nothing;
            }
            let bits = out.significant_bits(number).next_multiple_of(BOUND_STEP);
            if bits < out.width(number) {
                Known::Bits(bits)
            } else if kind == spv::IMul && out.is_extended_limb(number) {
                Known::ExtendedLimb
            } else {
                Known::Nothing
            }
        };
        let operands = operands.iter().enumerate().map(|(position, number)| (number.ty, known(position, number)));
        Shape { kind, result, operands: operands.collect() }
    }

    fn of_node(kind: OpKind, result: Type, operands: &[OperandSummary]) -> Shape {
        let known = |(position, operand): (usize, &OperandSummary)| {
            let constant = operand.constant.filter(|_| decisive_operand(kind) == Some(position));
            (operand.ty, constant.map_or(Known::Nothing, Known::Constant))
        };
        Shape { kind, result, operands: operands.iter().enumerate().map(known).collect() }
    }

    /// The operands as the e-graph sees them.
    pub(super) fn node_operands(&self) -> Vec<OperandSummary> {
        let constant = |known| if let Known::Constant(constant) = known { Some(constant) } else { None };
        self.operands.iter().map(|&(ty, known)| OperandSummary::new(ty, constant(known))).collect()
    }
}

/// The native code of an operation on scalars.
pub(super) struct Template {
    pub(super) shape: Shape,
    pub(super) form: Form,
    /// One block. It takes the parts of the operands, and its last operation lists the parts of the result.
    pub(super) body: Body,
    /// Whether the same code works on vectors. If not, it is copied for each lane.
    pub(super) is_lane_wise: bool,
}

impl Template {
    /// Whether the cheapest form is the operation itself.
    pub(super) fn is_native(&self) -> bool {
        let Some(last) = self.form.steps.last() else { return true };
        let is_operand = |(position, &step): (usize, &u32)| match self.form.steps[step as usize] {
            Step::Input { index, .. } => index as usize == position,
            Step::Constant(value) => self.shape.operands[position].1 == Known::Constant(value),
            _ => false,
        };
        matches!(last, Step::Op { kind, .. } if *kind == self.shape.kind)
            && last.operands().len() == self.shape.operands.len()
            && last.operands().iter().enumerate().all(is_operand)
    }
}

/// Results that are computed once. Threads that race compute the same.
pub(super) struct Memo<K, V>(RwLock<FxHashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Memo(RwLock::default())
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    /// `compute` may use this memo too.
    pub(super) fn get_or(&self, key: K, compute: impl FnOnce(&K) -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = compute(&key);
            self.0.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(value).clone()
        })
    }
}

/// The templates and helper functions of one module.
pub(super) struct Planner<'a> {
    pub(super) cx: &'a Context,
    pub(super) engine: &'a Engine<'a>,
    pub(super) storage: Storage,
    pub(super) explains: bool,
    /// What the names of helper functions start with, and no other name does.
    pub(super) helper_prefix: &'a str,
    pub(super) helpers: Memo<Name, Option<Arc<Helper>>>,
    /// Plans the helpers, where this planner would use native odd widths. A helper stands for what a driver cannot do
    /// at such a width, and Intel's CPU runtime miscompiles a division helper that uses `i320`.
    pub(super) without_native_widths: Option<Box<Planner<'a>>>,
    has_user_costs: bool,
    templates: Memo<(Shape, Level), Option<Arc<Template>>>,
    prices: Memo<(Shape, usize), Option<u32>>,
    error: OnceLock<Error>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, prefix: &'a str) -> Self {
        let cx = engine.cx;
        Planner {
            cx,
            engine,
            storage: Storage::new(engine.target),
            explains: engine.reports(),
            helper_prefix: prefix,
            helpers: Memo::new(),
            without_native_widths: None,
            has_user_costs: !engine.target.costs.is_empty(),
            templates: Memo::new(),
            prices: Memo::new(),
            error: OnceLock::new(),
        }
    }

    /// Of the planners that `new` makes, the one whose limbs make an `i128` multiplication cheapest.
    pub(super) fn with_cheapest_limbs(new: impl Fn() -> Self) -> Result<Self> {
        let widest = new();
        let (cx, wide) = (widest.cx, widest.cx.int_type(128));
        let shape = Shape { kind: spv::IMul, result: wide, operands: smallvec![(wide, Known::Nothing); 2] };
        let (mut planners, mut offers) = (Vec::new(), Vec::new());
        for &(rule, _, word) in STORAGE_RULES.iter().filter(|rule| rule.2 <= widest.storage.word) {
            let mut planner = new();
            planner.storage.word = word;
            if let Some(template) = planner.template(shape.clone(), Level::Any) {
                offers.push((rule, planner.cost(&template.body, entry(&template.body))));
                planners.push(planner);
            }
        }
        let offer = |kind, result, _: &[OperandSummary]| {
            let offers = offers.iter().filter(|_| kind == shape.kind && cx.int_width(result) == Some(128));
            offers.map(|&(rule, cost)| Offer { rule, cost }).collect()
        };
        let form = widest.engine.cheapest_form(shape.kind, wide, &shape.node_operands(), &offer)?;
        let Some(&Step::Offered { index, .. }) = form.as_ref().and_then(|form| form.steps.last()) else {
            return Ok(widest);
        };
        if widest.engine.explains {
            let prices: String = offers.iter().map(|(rule, cost)| format!("\n{cost:>8}  {rule}")).collect();
            let message =
                format!("limbs chosen by {}; an i128 multiplication costs:{prices}", offers[index as usize].0);
            widest.engine.note(Note::new(NoteKind::Explanation, None, message));
        }
        Ok(planners.swap_remove(index as usize))
    }

    /// The first error that a rule caused, which is why some operation may have had no form.
    pub(super) fn check(&self) -> Result<()> {
        self.error.get().cloned().map_or(Ok(()), Err)
    }

    /// The cheapest legal form of `shape` that the text rules and the rules below `level` reach.
    pub(super) fn template(&self, shape: Shape, level: Level) -> Option<Arc<Template>> {
        self.templates.get_or((shape, level), |(shape, _)| {
            let (mut form, mut nested_rules) = (self.choose(shape, level)?, Vec::new());
            let body = self.build(shape, level, |out, inputs| {
                let result = self.follow(out, &form, shape, inputs);
                nested_rules = out.rules.take();
                result
            })?;
            nested_rules.retain(|rule| !form.rules.contains(rule));
            form.rules.append(&mut nested_rules);
            let is_lane_wise = body.root_ops().all(|op| match body.kind(op) {
                // A vector's offset and count stay scalars.
                spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract => false,
                spv::Bitcast | spv::CompositeExtract | spv::Return => true,
                kind => is_pair(kind) || self.cx.has_traits(kind, Traits::ELEMENTWISE),
            }) && body.value_types().all(|ty| self.cx.lanes(ty).is_none());
            Some(Arc::new(Template { shape: shape.clone(), form, body, is_lane_wise }))
        })
    }

    /// What the cheapest form of an operation on scalars or vectors costs; `None` if it has none.
    pub(super) fn price(&self, kind: OpKind, result: Type, operands: &[OperandSummary]) -> Option<u32> {
        let lane = |operand: &OperandSummary| OperandSummary {
            known: operand.known.clone(),
            ty: self.cx.scalar_type(operand.ty),
            constant: operand.constant.and_then(|constant| self.cx.splat_value(constant)),
        };
        let operands: Vec<OperandSummary> = operands.iter().map(lane).collect();
        let template = self.template(Shape::of_node(kind, self.cx.scalar_type(result), &operands), Level::Any)?;
        template.form.cost.try_into().ok()
    }

    fn choose(&self, shape: &Shape, level: Level) -> Option<Form> {
        let operands = shape.node_operands();
        // What is legal on standard types is the rewrite stage's to improve, unless a cost may favour a form of ours.
        let types: SmallVec<[Type; 3]> = operands.iter().map(|operand| operand.ty).collect();
        let is_plain = types.iter().chain([&shape.result]).all(|&ty| self.cx.int_width(ty).is_none_or(is_standard));
        if is_plain
            && !self.has_user_costs
            && !is_pair(shape.kind)
            && let Some(cost) = self.engine.cost(shape.kind, shape.result, &types)
        {
            return Some(Form { steps: Vec::new(), cost: cost.into(), rules: Vec::new(), trace: None });
        }
        let root = Shape::of_node(shape.kind, shape.result, &operands);
        let offers = |kind, result, operands: &[OperandSummary]| {
            let node = Shape::of_node(kind, result, operands);
            let offers = self.offers(if node == root { shape } else { &node }, level);
            offers.into_iter().map(|(rule, cost)| Offer { rule: RULES[rule].name, cost }).collect()
        };
        self.engine.cheapest_form(shape.kind, shape.result, &operands, &offers).unwrap_or_else(|error| {
            self.error.get_or_init(|| error);
            None
        })
    }

    /// The positions in [`RULES`] of the rules below `level` that expand `shape`, with the costs of their forms.
    fn offers(&self, shape: &Shape, level: Level) -> Vec<(usize, u32)> {
        let price = |(shape, rule): &(Shape, usize)| {
            let body = self.build(shape, level, |out, inputs| apply(out, *rule, shape.kind, shape.result, inputs))?;
            Some(self.cost(&body, entry(&body)))
        };
        let rules =
            (0..RULES.len()).filter(|&rule| RULES[rule].level < level && RULES[rule].roots.contains(&shape.kind));
        rules.filter_map(|rule| Some((rule, self.prices.get_or((shape.clone(), rule), price)?))).collect()
    }

    /// Builds the steps of `form`. A form without steps is the operation itself.
    fn follow(&self, out: &Emitter<'_, '_>, form: &Form, shape: &Shape, inputs: &[Number]) -> Option<Number> {
        let (cx, level) = (self.cx, out.level.get());
        let root = Shape::of_node(shape.kind, shape.result, &shape.node_operands());
        let mut numbers: Vec<Number> = Vec::new();
        for step in &form.steps {
            let numbers_of = |steps: &[u32]| steps.iter().map(|&at| numbers[at as usize].clone()).collect::<Vec<_>>();
            numbers.push(match step {
                Step::Input { index, .. } => inputs.get(*index as usize)?.clone(),
                Step::Constant(value) => match cx.int_width(out.words.type_of(*value)) {
                    Some(width) => out.constant(width, cx.big_bits(*value)?),
                    None => out.native(*value),
                },
                Step::Op { kind, ty, operands, .. } => native_op(out, *kind, *ty, &numbers_of(operands))?,
                Step::Offered { kind, ty, index, operands } => {
                    let as_node = |&at: &u32| {
                        let constant =
                            if let Step::Constant(value) = form.steps[at as usize] { Some(value) } else { None };
                        OperandSummary::new(numbers[at as usize].ty, constant)
                    };
                    let node = Shape::of_node(*kind, *ty, &operands.iter().map(as_node).collect::<Vec<_>>());
                    let &(rule, _) =
                        self.offers(if node == root { shape } else { &node }, level).get(*index as usize)?;
                    apply(out, rule, *kind, *ty, &numbers_of(operands))?
                }
            });
        }
        numbers.pop().or_else(|| native_op(out, shape.kind, shape.result, inputs))
    }

    /// The body of a template for `shape`, whose result `compute` builds from the operands.
    fn build(
        &self,
        shape: &Shape,
        level: Level,
        compute: impl FnOnce(&Emitter<'_, '_>, &[Number]) -> Option<Number>,
    ) -> Option<Body> {
        let (cx, mut body, facts) = (self.cx, Body::default(), RefCell::default());
        let block = body.create_block(&[]);
        body.blocks_mut(Region::ROOT).push(block);
        let mut parameter = |ty| {
            let parts = self.storage.part_types(cx, ty).iter().map(|&part| body.add_argument(block, part)).collect();
            Number { ty, parts }
        };
        let parameters: Vec<Number> = shape.operands.iter().map(|&(ty, _)| parameter(ty)).collect();
        let out = Emitter::new(self, Builder::new(cx, &mut body, Region::ROOT, block), &facts, level);
        let inputs =
            parameters.into_iter().zip(&shape.operands).map(|(number, &(_, known))| assume(&out, number, known));
        let result = compute(&out, &inputs.collect::<Option<Vec<_>>>()?).filter(|_| !out.has_failed.get())?;
        out.words.builder.into_inner().effect(spv::Return, &result.parts);
        remove_dead_ops(cx, &mut body);
        Some(body)
    }

    /// What one run through `block` costs, with the helpers that it calls.
    pub(super) fn cost(&self, body: &Body, block: Block) -> u32 {
        let cost_of = |&op| {
            let (kind, operands) = (body.kind(op), body.operands(op));
            if kind == spv::FunctionCall {
                return self.helpers.get(&self.cx.symbol(operands[0])?)?.map(|helper| helper.cost);
            }
            let types: SmallVec<[Type; 3]> = operands.iter().map(|&operand| body.type_of(self.cx, operand)).collect();
            self.engine.cost(kind, body.result_type(op), &types)
        };
        let ops = body.ops(block).iter().filter(|&&op| body.result(op).is_some());
        ops.map(|op| cost_of(op).unwrap_or(ILLEGAL_COST)).fold(0, u32::saturating_add)
    }
}

fn entry(body: &Body) -> Block {
    body.blocks(Region::ROOT)[0]
}

/// The parameter `number`, as a template that relies on `known` sees it.
fn assume(out: &Emitter<'_, '_>, mut number: Number, known: Known) -> Option<Number> {
    match known {
        Known::Nothing => {}
        Known::Constant(value) => return Some(out.constant(out.width(&number), out.cx.big_bits(value)?)),
        Known::ExtendedLimb => {
            let fill = out.words.sign_fill(number.parts[0]);
            number.parts[1..].fill(fill);
        }
        Known::Bits(bits) => {
            let (size, last) = (out.storage.word, number.parts.len() - 1);
            for (index, part) in number.parts.iter_mut().enumerate() {
                let ones = low_mask(bits.saturating_sub(index as u32 * size));
                if ones == 0 {
                    *part = out.words.constant(*part, 0u8);
                } else if index < last {
                    // Nothing is known of the last limb's spare bits.
                    out.words.assume(*part, ones & low_mask(size));
                }
            }
        }
    }
    Some(number)
}

fn apply(out: &Emitter<'_, '_>, rule: usize, kind: OpKind, result: Type, operands: &[Number]) -> Option<Number> {
    let level = out.level.replace(RULES[rule].level);
    let number = (RULES[rule].expand)(out, &Operation { kind, result, operands });
    out.level.set(level);
    number
}

/// Builds an operation that is legal as it stands. A pair is its members' parts, which costs nothing to take or make.
fn native_op(out: &Emitter<'_, '_>, kind: OpKind, ty: Type, operands: &[Number]) -> Option<Number> {
    let (cx, words) = (out.cx, &out.words);
    let values: Parts = operands.iter().flat_map(|operand| operand.parts.iter().copied()).collect();
    let is_struct = |ty| cx.member_count(ty).is_some() && cx.lanes(ty).is_none();
    let parts = match (kind, operands) {
        (spv::CompositeConstruct, _) if is_struct(ty) => values,
        (spv::CompositeExtract, [pair, index]) if is_struct(pair.ty) => {
            pair.parts.chunks(pair.parts.len() / 2).nth(cx.bits(index.parts[0])? as usize)?.into()
        }
        _ if is_pair(kind) => {
            let pair = words.op(kind, ty, &values);
            smallvec![words.member(pair, 0), words.member(pair, 1)]
        }
        _ => smallvec![words.op(kind, ty, &values)],
    };
    Some(Number { ty, parts })
}
