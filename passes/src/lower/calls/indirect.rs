//! Gives each function whose address is taken a number in place of that address, and turns each indirect call into a
//! switch over the numbers. A pointer that is none of them traps.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use spirula_core::{
    Attribute, Body, Builder, Constant, ConstantKind, Context, Edge, Module, Name, Op, Result, Type, Value,
};
use spirula_llvm::{self as llvm, DataLayout};

use super::targets::{Addresses, Incoming};
use crate::analysis::parallel::map_functions;
use crate::lower::operations::needs_function_pointers;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

/// The distance between numbers. C++ keeps a flag in the lowest bit of a pointer to a method.
const SPACING: u64 = 4;

/// Whether a pointer to a function can come from outside the module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum World {
    /// It can, so a call that no function of the module fits is refused later.
    Open,
    /// It cannot, so such a call is never made.
    Closed,
}

/// Gives whether the module took the address of a function.
pub(crate) fn replace(module: &mut Module, session: &Session<'_>, world: World) -> Result<bool> {
    let (cx, layout) = (&module.context().clone(), &DataLayout::of(module)?);
    let addresses = Addresses::find(module, layout);
    let plans = map_functions(module, |function| {
        (function.name, function.body.as_ref().map(|body| plan(module, &addresses, body)))
    });
    let plans: FxHashMap<Name, _> = plans.into_iter().filter_map(|(name, plan)| Some((name, plan?))).collect();
    let first = first_number(cx, &addresses.taken, world);
    let numbers = &addresses.taken.iter().copied().zip((first..).step_by(SPACING as usize)).collect();
    let numbering = || Numbering { cx, layout, numbers, done: FxHashMap::default() };
    let mut in_globals = numbering();
    for global in module.globals_mut() {
        if let Some(initializer) = global.initializer.filter(|&value| in_globals.constant(value) != value) {
            let table = in_globals.table(initializer);
            (global.initializer, global.ty) = (Some(table), cx.constant(table).map_or(global.ty, |table| table.ty));
        }
    }
    for_each_body(module, session, |scope, body| {
        let (plan, mut numbering) = (&plans[&scope.function.name], numbering());
        rewrite_ops(cx, body, |builder, op| {
            let direct = builder.body.operands(op).first().copied().filter(|_| builder.body.kind(op) == llvm::Call);
            builder.body.map_uses(op, |value| numbering.constant(value));
            match (plan.get(&op), direct) {
                (Some(_), Some(pointer))
                    if scope.function.is_kernel && builder.body.parameters().contains(&pointer) =>
                {
                    Err(needs_function_pointers("a call of a function that the host chooses"))
                }
                (Some(targets), _) if targets.is_empty() && world == World::Open => Ok(Rewrite::Keep),
                (Some(targets), _) => Ok(numbering.dispatch(builder, op, targets)),
                (None, Some(callee)) => {
                    builder.body.operands_mut(op)[0] = callee;
                    Ok(Rewrite::Keep)
                }
                (None, None) => Ok(Rewrite::Keep),
            }
        })
    })?;
    Ok(!numbers.is_empty())
}

/// The targets of each indirect call of `body`.
fn plan(module: &Module, addresses: &Addresses<'_>, body: &Body) -> FxHashMap<Op, Vec<Name>> {
    let cx = module.context();
    let is_function = |callee: Value| cx.symbol(callee).is_some_and(|name| module.function(name).is_some());
    let is_indirect = |&op: &Op| body.kind(op) == llvm::Call && !is_function(body.operands(op)[0]);
    let calls: Vec<Op> = body.all_ops().filter(is_indirect).collect();
    if calls.is_empty() {
        return FxHashMap::default();
    }
    let incoming = Incoming::of(body);
    calls.into_iter().map(|call| (call, addresses.targets(body, &incoming, call))).collect()
}

/// Modules that are linked later each count from a place of their own, so that a pointer which passes between them traps
/// and does not call another function.
fn first_number(cx: &Context, functions: &[Name], world: World) -> u64 {
    let names: Vec<&str> = functions.iter().map(|&name| cx.text(name)).collect();
    let place = if world == World::Open { FxBuildHasher.hash_one(names) % (1 << 16) } else { 0 };
    (place << 12) + SPACING
}

struct Numbering<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    numbers: &'a FxHashMap<Name, u64>,
    done: FxHashMap<Value, Value>,
}

impl Numbering<'_> {
    fn number_of(&self, constant: Value) -> Option<Value> {
        match self.cx.constant_kind(constant)? {
            ConstantKind::Expression { kind: llvm::AddrSpaceCast, operands: &[address], .. } => self.number_of(address),
            _ => Some(self.cx.int(self.layout.size_type(), *self.numbers.get(&self.cx.symbol(constant)?)?)),
        }
    }

    /// `value` with numbers, as pointers, in place of the addresses of functions.
    fn constant(&mut self, value: Value) -> Value {
        let (cx, Some(Constant { ty, kind })) = (self.cx, self.cx.constant(value)) else { return value };
        if let Some(number) = self.number_of(value) {
            return cx.expression(llvm::IntToPtr, ty, &[number]);
        } else if cx.constant_operands(value).is_empty() {
            return value;
        } else if let Some(&known) = self.done.get(&value) {
            return known;
        }
        let parts: &Vec<Value> = &cx.constant_operands(value).iter().map(|&part| self.constant(part)).collect();
        let new = match kind {
            ConstantKind::Expression { kind, flags, attributes, .. } => {
                cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands: parts })
            }
            _ => cx.intern_constant(ty, ConstantKind::Composite(parts)),
        };
        self.done.insert(value, new);
        new
    }

    /// The same bytes with integers in place of pointers, which no driver has to compute.
    fn table(&mut self, value: Value) -> Value {
        let (cx, size_type) = (self.cx, self.layout.size_type());
        let Some(Constant { ty, kind }) = cx.constant(value) else { return value };
        let new_type = self.without_pointers(ty);
        match kind {
            _ if new_type == ty || self.layout.align(cx, size_type) != self.layout.align(cx, Type::PTR) => {
                self.constant(value)
            }
            ConstantKind::Null => cx.zero(new_type),
            ConstantKind::Undef | ConstantKind::Poison => cx.undef(new_type),
            ConstantKind::Composite(members) => {
                cx.composite(new_type, &members.iter().map(|&member| self.table(member)).collect::<Vec<_>>())
            }
            ConstantKind::Expression { kind: llvm::IntToPtr, operands: &[number], .. } if cx.bits(number).is_some() => {
                cx.int(size_type, cx.bits(number).unwrap_or(0))
            }
            _ => self
                .number_of(value)
                .unwrap_or_else(|| cx.expression(llvm::PtrToInt, new_type, &[self.constant(value)])),
        }
    }

    fn without_pointers(&self, ty: Type) -> Type {
        if self.cx.is_pointer(ty) {
            return self.layout.size_type();
        }
        let mut done = FxHashMap::default();
        self.cx.map_member_types(ty, |member| *done.entry(member).or_insert_with(|| self.without_pointers(member)))
    }

    fn dispatch(&self, builder: &mut Builder<'_>, call: Op, targets: &[Name]) -> Rewrite {
        let (cx, body) = (self.cx, &*builder.body);
        let (mut operands, flags, attributes) = (body.operands(call).to_vec(), body.flags(call), body.attributes(call));
        let results: Vec<Type> = body.results(call).map(|result| body.type_of(cx, result)).collect();
        let number = builder.op(llvm::PtrToInt, self.layout.size_type(), &[operands[0]]);
        let selector =
            if builder.type_of(number) == Type::I32 { number } else { builder.op(llvm::Trunc, Type::I32, &[number]) };
        let (stray, join) = (builder.new_block(&[]), builder.new_block(&results));
        let arms: Vec<_> = targets.iter().map(|_| builder.new_block(&[])).collect();
        let cases = targets.iter().map(|target| cx.int(Type::I32, self.numbers[target]));
        let edges = [&stray].into_iter().chain(&arms).map(|&block| Edge::new(block, &[]));
        builder.branch(llvm::Switch, &[selector].into_iter().chain(cases).collect::<Vec<_>>(), edges);
        for (&target, &arm) in targets.iter().zip(&arms) {
            builder.enter(arm);
            operands[0] = cx.address(Type::PTR, target);
            let direct = builder.create(llvm::Call, &results, &operands, attributes);
            builder.body.set_flags(direct, flags);
            let returned = builder.body.result(direct);
            builder.branch(llvm::Br, &[], [Edge::new(join, returned.as_slice())]);
        }
        builder.enter(stray);
        trap(builder);
        let nothing: Vec<Value> = results.iter().map(|&ty| cx.undef(ty)).collect();
        builder.branch(llvm::Br, &[], [Edge::new(join, &nothing)]);
        builder.enter(join);
        Rewrite::ReplaceAll(builder.arguments().to_vec())
    }
}

pub(super) fn trap(builder: &mut Builder<'_>) {
    let attributes: Attribute = builder.cx.dictionary(&[("name", builder.cx.str_attribute("trap"))]);
    builder.create(llvm::Intrinsic, &[], &[], attributes);
}
