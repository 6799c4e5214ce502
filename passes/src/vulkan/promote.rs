//! `vulkan-promote` turns the parts of allocas that are only loaded and stored, whole and at fixed offsets, into values.
//! Images and samplers cannot live in memory, and a pointer is better known outside it.
//!
//! ```text
//! %p = alloca ptr; store %p, %q; …; %r = load %p    =>    %r is %q, or a block argument
//! ```

use smallvec::SmallVec;
use spirula_core::{Block, Body, Builder, Cfg, Context, Module, Op, Region, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};

use super::block_arguments::remove_unused_arguments;
use crate::manager::Session;
use crate::manager::driver::{for_each_body, remove_dead_ops};
use spirula_llvm::Displacement;

/// Each round sees through one more level of pointers to pointers.
const ROUNDS: usize = 8;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let layout = DataLayout::of(module)?;
    for_each_body(module, session, |scope, body| {
        for _ in 0..ROUNDS {
            if !body.may_contain(|kind| kind == llvm::Alloca) || !promote(scope.cx, &layout, body) {
                break;
            }
        }
        Ok(())
    })
}

/// Tells whether another round may find more.
fn promote(cx: &Context, layout: &DataLayout, body: &mut Body) -> bool {
    let mut plan = Plan { slots: Vec::new(), fates: vec![Fate::Stays; body.op_count()] };
    find_allocas(cx, layout, body).into_iter().for_each(|alloca| plan.add(cx, layout, alloca));
    if plan.fates.iter().all(|&fate| fate == Fate::Stays) {
        return false;
    }
    let cfg = Cfg::new(body, Region::ROOT);
    let arguments = add_arguments(body, &cfg, &plan);
    rename(cx, body, &cfg, &plan, &arguments);
    body.resolve_all();
    remove_unused_arguments(body);
    remove_dead_ops(cx, body);
    plan.slots.iter().any(|&ty| cx.is_pointer(ty))
}

struct Access {
    op: Op,
    offset: i64,
    ty: Type,
}

#[derive(Default)]
struct Alloca {
    escapes: bool,
    accesses: Vec<Access>,
    /// The alloca itself, and what computes its addresses and marks its lifetime.
    scaffolding: Vec<Op>,
}

fn find_allocas(cx: &Context, layout: &DataLayout, body: &Body) -> Vec<Alloca> {
    let mut allocas: Vec<Alloca> = Vec::new();
    let mut places: Vec<Option<(usize, i64)>> = vec![None; body.value_count()];
    for op in body.root_ops() {
        let place_of = |value: Value| places[value.local_index()?];
        let (kind, attributes, operands) = (body.kind(op), body.attributes(op), body.operands(op));
        let mut derived = None;
        let is_understood = match (kind, operands.first().and_then(|&first| place_of(first))) {
            (llvm::Alloca, _) => {
                derived = Some((allocas.len(), 0));
                allocas.push(Alloca::default());
                true
            }
            (llvm::AddrSpaceCast | llvm::Bitcast, Some(place)) => {
                derived = Some(place);
                true
            }
            (llvm::GetElementPtr, Some((index, offset))) if cx.is_pointer(body.result_type(op)) => {
                let displacement = Displacement::of(cx, layout, attributes, &operands[1..]);
                derived =
                    displacement.scaled.is_empty().then(|| (index, offset.wrapping_add(displacement.fixed as i64)));
                derived.is_some()
            }
            (llvm::Load | llvm::Store, Some((index, offset))) if cx.get(attributes, "volatile").is_none() => {
                let ty = operands.get(1).map_or(body.result_type(op), |&value| body.type_of(cx, value));
                allocas[index].accesses.push(Access { op, offset, ty });
                true
            }
            (llvm::Intrinsic, _)
                if cx.get_str(attributes, "name").is_some_and(|name| name.starts_with("lifetime.")) =>
            {
                operands
                    .iter()
                    .filter_map(|&value| place_of(value))
                    .for_each(|place| allocas[place.0].scaffolding.push(op));
                continue;
            }
            _ => false,
        };
        body.uses(op).skip(is_understood.into()).filter_map(place_of).for_each(|place| allocas[place.0].escapes = true);
        if let (Some(place), Some(index)) = (derived, body.result(op).and_then(Value::local_index)) {
            allocas[place.0].scaffolding.push(op);
            places[index] = Some(place);
        }
    }
    allocas
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Stays,
    Goes,
    /// It loads or stores this slot.
    Accesses(usize),
}

struct Plan {
    /// The type of each piece of memory that becomes a value.
    slots: Vec<Type>,
    /// By operation.
    fates: Vec<Fate>,
}

impl Plan {
    fn add(&mut self, cx: &Context, layout: &DataLayout, mut alloca: Alloca) {
        if alloca.escapes {
            return;
        }
        alloca.accesses.sort_by_key(|access| access.offset);
        let end = |access: &Access| access.offset.saturating_add_unsigned(layout.store_size(cx, access.ty));
        let bits = |ty| cx.scalar_width(ty).map(|_| layout.bit_size(cx, ty));
        let (mut rest, mut is_emptied) = (&alloca.accesses[..], true);
        while let Some(first) = rest.first() {
            let (mut count, mut reach) = (1, end(first));
            while let Some(next) = rest.get(count).filter(|next| next.offset < reach) {
                (count, reach) = (count + 1, reach.max(end(next)));
            }
            let fits = |ty| ty == first.ty || (bits(ty).is_some() && bits(ty) == bits(first.ty));
            if rest[..count].iter().all(|access| access.offset == first.offset && fits(access.ty)) {
                rest[..count]
                    .iter()
                    .for_each(|access| self.fates[access.op.index()] = Fate::Accesses(self.slots.len()));
                self.slots.push(first.ty);
            } else {
                is_emptied = false;
            }
            rest = &rest[count..];
        }
        if is_emptied {
            alloca.scaffolding.iter().for_each(|op| self.fates[op.index()] = Fate::Goes);
        }
    }
}

/// By block index: the slots that it takes as further arguments.
type Arguments = Vec<SmallVec<[(usize, Value); 2]>>;

/// Adds an argument for a slot at the iterated dominance frontier of its stores, if any block reads it on entry.
fn add_arguments(body: &mut Body, cfg: &Cfg, plan: &Plan) -> Arguments {
    let mut frontiers = vec![SmallVec::<[Block; 2]>::new(); body.block_count()];
    let mut stores = vec![SmallVec::<[Block; 2]>::new(); plan.slots.len()];
    let mut crosses_blocks = vec![false; plan.slots.len()];
    for &block in cfg.order() {
        for &predecessor in cfg.predecessors(block) {
            let mut runner = Some(predecessor);
            while let Some(at) = runner.filter(|_| runner != cfg.immediate_dominator(block)) {
                if frontiers[at.index()].last() == Some(&block) {
                    break;
                }
                frontiers[at.index()].push(block);
                runner = cfg.immediate_dominator(at);
            }
        }
        for &op in body.ops(block) {
            match plan.fates[op.index()] {
                Fate::Accesses(slot) if stores[slot].last() == Some(&block) => {}
                Fate::Accesses(slot) if body.kind(op) == llvm::Store => stores[slot].push(block),
                Fate::Accesses(slot) => crosses_blocks[slot] = true,
                _ => {}
            }
        }
    }
    let mut arguments: Arguments = vec![SmallVec::new(); body.block_count()];
    for (slot, mut pending) in stores.into_iter().enumerate().filter(|&(slot, _)| crosses_blocks[slot]) {
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.index()] {
                if arguments[join.index()].last().is_none_or(|last| last.0 != slot) {
                    arguments[join.index()].push((slot, body.add_argument(join, plan.slots[slot])));
                    pending.push(join);
                }
            }
        }
    }
    arguments
}

/// Walks the dominator tree with the current value of each slot.
fn rename(cx: &Context, body: &mut Body, cfg: &Cfg, plan: &Plan, arguments: &Arguments) {
    let mut children = vec![SmallVec::<[Block; 2]>::new(); body.block_count()];
    for &block in cfg.order() {
        cfg.immediate_dominator(block).into_iter().for_each(|parent| children[parent.index()].push(block));
    }
    let mut current: Vec<Value> = plan.slots.iter().map(|&ty| cx.undef(ty)).collect();
    let mut overwritten: Vec<(usize, Value)> = Vec::new();
    let mut pending = vec![(cfg.order()[0], 0)];
    while let Some((block, inherited)) = pending.pop() {
        overwritten.drain(inherited..).rev().for_each(|(slot, value)| current[slot] = value);
        for &(slot, value) in &arguments[block.index()] {
            overwritten.push((slot, std::mem::replace(&mut current[slot], value)));
        }
        let ops = std::mem::take(body.ops_mut(block));
        let mut builder = Builder::new(cx, body, Region::ROOT, block);
        for &op in &ops {
            builder.location = builder.body.location(op);
            match plan.fates[op.index()] {
                Fate::Stays => builder.append(op),
                Fate::Goes => {}
                Fate::Accesses(slot) if builder.body.kind(op) == llvm::Store => {
                    let stored = builder.body.operands(op)[1];
                    let value = reinterpret(&mut builder, stored, plan.slots[slot]);
                    overwritten.push((slot, std::mem::replace(&mut current[slot], value)));
                }
                Fate::Accesses(slot) => {
                    let (result, ty) = (builder.body.first_result(op), builder.body.result_type(op));
                    let value = reinterpret(&mut builder, current[slot], ty);
                    builder.body.replace(result, value);
                }
            }
        }
        for edge in ops.last().map_or(&mut [][..], |&terminator| body.edges_mut(terminator)) {
            edge.arguments.extend(arguments[edge.target.index()].iter().map(|&(slot, _)| current[slot]));
        }
        pending.extend(children[block.index()].iter().map(|&child| (child, overwritten.len())));
    }
}

fn reinterpret(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    if builder.type_of(value) == ty { value } else { builder.op(llvm::Bitcast, ty, &[value]) }
}
