//! `inline` replaces calls by the bodies of their callees: small ones, and those that are called once.
//!
//! What the module will grow to is worked out first, so a tree of calls that would explode is found at once.
//!
//! ```text
//! %p = alloca i32; call @set(%p)    =>    %p = alloca i32; store %p, 1
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Block, Body, Builder, Cfg, Cloner, Context, Edge, Error, Function, Inspection, Interface, Linkage, Module, Name,
    Op, Region, Result, Type, Value, Vocabulary,
};

use super::{has_merge_ops, is_optimizable};
use crate::analysis::SymbolGraph;
use crate::manager::driver::for_each_body;
use crate::manager::{Pass, Session};

/// The most operations that inlining may add to a module.
pub const INLINING_LIMIT: usize = 1 << 22;

/// How much larger than others a function that asks to be inlined may be.
const REQUEST_FACTOR: usize = 100;

/// The pass `inline`. It takes a function of `size` operations at most, a larger one if it is `alwaysinline` or private
/// and called once, and none that is `noinline`.
pub fn inline() -> Pass {
    Pass::with_options("inline", &[("size", "40")], |module, session, options| {
        let (cx, size) = (module.context().clone(), usize::from(options.get::<u16>("size")?));
        let has = |function: &Function, key| cx.get(function.attributes, key).is_some();
        let mut room = INLINING_LIMIT;
        let plan = Plan::new(module, |callee| {
            let is_only_use =
                callee.function.linkage != Linkage::External && callee.calls == 1 && !callee.is_address_taken;
            let most = if has(callee.function, "alwaysinline") { REQUEST_FACTOR * size } else { size };
            let growth = if is_only_use { 0 } else { callee.size.saturating_mul(callee.calls) };
            let is_chosen = (is_only_use || callee.size <= most)
                && growth <= room
                && !has(callee.function, "noinline")
                && callee.function.body.as_ref().is_some_and(|body| has_fixed_frame(&cx, body));
            room -= if is_chosen { growth } else { 0 };
            is_chosen
        });
        plan.carry_out(module, session, |caller, body| is_optimizable(&cx, caller, body))
    })
}

/// Inlines every call to the functions that `choose` picks, and removes those of them that are private and then unused.
/// It is asked about callees before their callers. A function that calls itself, even through others, stays a call.
///
/// # Errors
/// If the module would grow by more than [`INLINING_LIMIT`] operations.
pub fn inline_functions(
    module: &mut Module,
    session: &Session<'_>,
    mut choose: impl FnMut(&Function) -> bool,
) -> Result<()> {
    let plan = Plan::new(module, |callee| choose(callee.function));
    if plan.growth > INLINING_LIMIT {
        return Err(Error::limit(format!("inlining would add more than {INLINING_LIMIT} operations to the module")));
    }
    plan.carry_out(module, session, |_, _| true)
}

/// Whether all allocations of `body` can move to its caller's entry. Others would pile up in the caller's loops.
fn has_fixed_frame(cx: &Context, body: &Body) -> bool {
    let entry_count = body.ops(body.blocks(Region::ROOT)[0]).len();
    body.all_ops().enumerate().all(|(position, op)| match cx.interface(body, op) {
        Some(Interface::Allocate(_)) => position < entry_count && is_fixed_allocation(cx, body, op),
        _ => true,
    })
}

fn is_fixed_allocation(cx: &Context, body: &Body, op: Op) -> bool {
    matches!(cx.interface(body, op), Some(Interface::Allocate(ty)) if ty(&Inspection::new(cx, body, op)).is_some())
}

fn callee_of(cx: &Context, body: &Body, op: Op) -> Option<Name> {
    cx.symbol(*body.operands(op).first().filter(|_| cx.is_call(body.kind(op)))?)
}

/// What the choice of a function to inline rests on.
struct Callee<'a> {
    function: &'a Function,
    /// Its operations, once its own callees are inlined.
    size: usize,
    calls: usize,
    is_address_taken: bool,
}

struct Plan {
    chosen: FxHashSet<Name>,
    /// The chosen functions that are expected to go, and so are not worth inlining into.
    absorbed: FxHashSet<Name>,
    growth: usize,
}

impl Plan {
    fn new(module: &Module, mut choose: impl FnMut(&Callee<'_>) -> bool) -> Plan {
        let (cx, graph) = (module.context(), SymbolGraph::new(module));
        let mut call_counts: FxHashMap<Name, usize> = FxHashMap::default();
        for body in module.functions().iter().flat_map(|function| &function.body) {
            body.all_ops()
                .filter_map(|op| callee_of(cx, body, op))
                .for_each(|name| *call_counts.entry(name).or_default() += 1);
        }
        let mut plan = Plan { chosen: FxHashSet::default(), absorbed: FxHashSet::default(), growth: 0 };
        let (mut sizes, mut before, mut after) = (FxHashMap::<Name, usize>::default(), 0, 0_usize);
        let names = graph.callees_first(module.functions().iter().map(|function| function.name));
        for function in names.into_iter().filter_map(|name| module.function(name)) {
            let (name, Some(body)) = (function.name, &function.body) else {
                sizes.insert(function.name, 0);
                continue;
            };
            let size_of = |op| {
                callee_of(cx, body, op).filter(|name| plan.chosen.contains(name)).map_or(1, |name| sizes[&name] + 1)
            };
            let size = body.all_ops().map(size_of).sum::<usize>().min(u32::MAX as usize);
            // Of each cycle of calls, one function is met before its callee.
            let closes_cycle = graph.callees(name).iter().any(|callee| !sizes.contains_key(callee));
            let (calls, is_address_taken) =
                (call_counts.get(&name).copied().unwrap_or(0), graph.is_address_taken(name));
            if calls > 0
                && !(closes_cycle || function.is_kernel || has_merge_ops(body))
                && choose(&Callee { function, size, calls, is_address_taken })
            {
                plan.chosen.insert(name);
                plan.absorbed.extend((function.linkage != Linkage::External && !is_address_taken).then_some(name));
            }
            sizes.insert(name, size);
            before += body.all_ops().count();
            after += if plan.absorbed.contains(&name) { 0 } else { size };
        }
        plan.growth = after.saturating_sub(before);
        plan
    }

    fn carry_out(
        self,
        module: &mut Module,
        session: &Session<'_>,
        is_open: impl Fn(&Function, &Body) -> bool + Sync,
    ) -> Result<()> {
        if self.chosen.is_empty() {
            return Ok(());
        }
        let vocabulary = session.vocabulary(module)?;
        let chosen = module.functions().iter().filter(|function| self.chosen.contains(&function.name));
        let callees: FxHashMap<Name, Function> = chosen.map(|function| (function.name, function.clone())).collect();
        for_each_body(module, session, |scope, body| {
            if !self.absorbed.contains(&scope.function.name) && is_open(scope.function, body) {
                Inliner { cx: scope.cx, vocabulary: &*vocabulary, callees: &callees, body, allocations: Vec::new() }
                    .run();
            }
            Ok(())
        })?;
        let names = module.functions().iter().map(|f| f.name).chain(module.globals().iter().map(|global| global.name));
        let kept = SymbolGraph::new(module).reachable(names.filter(|name| !self.absorbed.contains(name)));
        let kept: FxHashSet<Name> = kept.into_iter().collect();
        module.retain_symbols(|name| kept.contains(&name));
        Ok(())
    }
}

struct Inliner<'a> {
    cx: &'a Context,
    vocabulary: &'a dyn Vocabulary,
    callees: &'a FxHashMap<Name, Function>,
    body: &'a mut Body,
    /// Those of the inlined functions, which go to the entry.
    allocations: Vec<Op>,
}

impl<'a> Inliner<'a> {
    /// Works from the top down, so that each operation of the result is copied once.
    fn run(mut self) {
        let (mut regions, first_new_op) = (vec![Region::ROOT], self.body.op_count());
        while let Some(region) = regions.pop() {
            let (mut pending, first_new_block) = (self.body.blocks(region).to_vec(), self.body.block_count());
            while let Some(mut block) = pending.pop() {
                let mut rest = std::mem::take(self.body.ops_mut(block));
                rest.reverse();
                while let Some(op) = rest.pop() {
                    regions.extend(self.body.regions(op));
                    match self.callee_at(op, region) {
                        Some((callee, source)) => {
                            let copies = self.copy(block, op, callee, source);
                            block = self.connect(block, op, copies, &mut rest, &mut pending);
                        }
                        None => self.body.ops_mut(block).push(op),
                    }
                }
            }
            if self.body.block_count() != first_new_block {
                *self.body.blocks_mut(region) = Cfg::reverse_post_order(self.body, region);
            }
        }
        if self.body.op_count() != first_new_op {
            let entry = self.body.blocks(Region::ROOT)[0];
            self.body.ops_mut(entry).splice(0..0, self.allocations);
            self.body.resolve_all();
        }
    }

    /// The function to inline at `op`. An operation may ask for one block in its region, so that takes no branches.
    fn callee_at(&self, op: Op, region: Region) -> Option<(&'a Function, &'a Body)> {
        let (cx, body) = (self.cx, &*self.body);
        let callee = self.callees.get(&callee_of(cx, body, op)?)?;
        let source = callee.body.as_ref()?;
        let given: Vec<Type> = body.operands(op)[1..].iter().map(|&argument| body.type_of(cx, argument)).collect();
        let is_straight = matches!(*source.blocks(Region::ROOT), [only] if returns(cx, source, only).is_some());
        let can_branch = || region == Region::ROOT && cx.jump_like(body.kind(op)).is_some();
        (callee.ty == cx.function_type(body.result_type(op), &given) && (is_straight || can_branch()))
            .then_some((callee, source))
    }

    /// Copies the blocks of `callee`, for the arguments of `call`, which follows what `block` holds so far.
    fn copy(&mut self, block: Block, call: Op, callee: &Function, source: &Body) -> Vec<Block> {
        let (cx, mut cloner) = (self.cx, Cloner::default());
        for (index, &parameter) in source.parameters().iter().enumerate() {
            let (argument, position) = (self.body.operands(call)[index + 1], self.body.ops(block).len());
            let mut builder = Builder::new(cx, self.body, Region::ROOT, block);
            builder.location = builder.body.location(call);
            let copy = self.vocabulary.copy_argument(&mut builder, argument, callee.parameter_attributes(cx, index));
            self.allocations.extend(copy.map(|_| self.body.ops_mut(block).remove(position)));
            cloner.bind(parameter, copy.unwrap_or(argument));
        }
        let copies = cloner.clone_region(cx, Some(source), Region::ROOT, self.body);
        let ops = std::mem::take(self.body.ops_mut(copies[0]));
        let (allocations, others): (Vec<Op>, _) = ops
            .into_iter()
            .partition(|&op| is_fixed_allocation(cx, self.body, op) && self.body.uses(op).all(Value::is_constant));
        self.allocations.extend(allocations);
        *self.body.ops_mut(copies[0]) = others;
        copies
    }

    /// Puts `copies` in the place of `call`, and gives the block that the `rest` of the operations, last first, go to.
    fn connect(
        &mut self,
        block: Block,
        call: Op,
        copies: Vec<Block>,
        rest: &mut Vec<Op>,
        pending: &mut Vec<Block>,
    ) -> Block {
        let (cx, body) = (self.cx, &mut *self.body);
        let exits: Vec<Op> = copies.iter().filter_map(|&copy| returns(cx, body, copy)).collect();
        let after = body.create_block(&[]);
        if let Some(result) = body.result(call) {
            let value = match exits[..] {
                [only] => body.operands(only)[0],
                _ => body.add_argument(after, body.result_type(call)),
            };
            body.replace(result, value);
        }
        if let ([only], [_]) = (&copies[..], &exits[..]) {
            rest.extend(body.ops(*only).iter().rev().skip(1));
            return block;
        }
        let jump = cx.jump_like(body.kind(call)).unwrap_or(body.kind(call));
        for op in exits {
            body.make_jump(op, jump, Edge::new(after, &body.operands(op)[..body.arguments(after).len()]));
        }
        let mut builder = Builder::new(cx, body, Region::ROOT, block);
        builder.location = builder.body.location(call);
        builder.branch(jump, &[], [Edge::new(copies[0], &[])]);
        pending.extend(copies);
        after
    }
}

/// The terminator of `block`, if it returns.
fn returns(cx: &Context, body: &Body, block: Block) -> Option<Op> {
    body.terminator(block).filter(|&op| matches!(cx.interface(body, op), Some(Interface::Return)))
}
