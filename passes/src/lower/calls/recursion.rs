//! Merges each cycle of functions into one, in which a call is a jump.
//!
//! A call in tail position needs no more. Any other pushes a [frame](super::frames), and ends a block: the rest of that
//! block is its *continuation*, to which a return jumps back.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Attribute, Block, Body, Builder, Cloner, Context, Edge, Error, Function, Interface, Linkage, Module, Name, Op,
    Region, Result, Type, Value, Vocabulary,
};
use spirula_llvm::{self as llvm, DataLayout};

use super::frames::{Frames, Suspension};
use super::{Calls, tails};
use crate::analysis::SymbolGraph;
use crate::manager::Session;
use crate::transform::promote_allocations;

/// How many functions of a cycle an error names.
const LONGEST_SHOWN_CYCLE: usize = 12;

pub(super) fn remove(module: &mut Module, session: &Session<'_>, calls: &Calls) -> Result<()> {
    let (cx, layout, cycles) = (&module.context().clone(), &DataLayout::of(module)?, calls.cycles());
    let entries = entries(module, &cycles);
    for members in &cycles {
        members.iter().for_each(|&member| simplify(cx, layout, &mut module.functions_mut()[member]));
        let functions: Vec<&Function> = members.iter().map(|&member| &module.functions()[member]).collect();
        let entered: Vec<&Function> = functions.iter().copied().filter(|each| entries.contains(&each.name)).collect();
        let signature = Signature::of(cx, &entered);
        let mut merger = Merger::new(module, &functions, &signature)?;
        let frames = match (merger.suspensions.first(), session.input.recursion_depth) {
            (Some(first), None) => return Err(needs_depth(module, calls, &merger.body, first)),
            (first, depth) => Frames::new(cx, layout, first.and(depth)),
        };
        merger.finish(frames, &entered, &signature)?;
        let (mut body, names) = (merger.body, entered.iter().map(|function| function.name).collect::<Vec<_>>());
        promote_allocations(cx, layout, &mut body);
        install(module, &names, &signature, body)?;
    }
    Ok(())
}

/// The members of cycles that can be reached other than by a call from their own cycle.
fn entries(module: &Module, cycles: &[Vec<usize>]) -> FxHashSet<Name> {
    let (cx, graph) = (module.context(), SymbolGraph::new(module));
    let name_of = |&member: &usize| module.functions()[member].name;
    let numbered =
        cycles.iter().enumerate().flat_map(|(cycle, members)| members.iter().map(move |m| (name_of(m), cycle)));
    let cycle_of: FxHashMap<Name, usize> = numbered.collect();
    let mut entries = FxHashSet::default();
    for global in module.globals() {
        entries.extend(graph.mentions(global.name));
    }
    for function in module.functions() {
        let own = cycle_of.get(&function.name);
        entries.extend(graph.mentions(function.name).iter().filter(|name| cycle_of.get(name) != own));
        entries.extend((function.is_kernel || function.linkage != Linkage::Internal).then_some(function.name));
        if let Some(body) = function.body.as_ref().filter(|_| own.is_some()) {
            let passed = body.all_ops().flat_map(|op| body.uses(op).skip(usize::from(body.kind(op) == llvm::Call)));
            entries.extend(passed.filter_map(|value| cx.symbol(value)));
        }
    }
    entries
}

/// Makes a member's copies of what it is passed by value its own business, and finds what its variables hide.
fn simplify(cx: &Context, layout: &DataLayout, function: &mut Function) {
    copy_arguments(cx, layout, function);
    let Some(body) = &mut function.body else { return };
    let markers: FxHashSet<Op> =
        body.all_ops().filter(|&op| matches!(cx.interface(body, op), Some(Interface::Lifetime))).collect();
    body.erase_ops(|op| markers.contains(&op));
    promote_allocations(cx, layout, body);
}

/// Has `function` copy each argument that is `byval` to a variable of its own.
pub(crate) fn copy_arguments(cx: &Context, layout: &DataLayout, function: &mut Function) {
    let count = cx.signature(function.ty).1.len();
    let dictionaries: Vec<Attribute> = (0..count).map(|index| function.parameter_attributes(cx, index)).collect();
    let has_some = dictionaries.iter().any(|&dictionary| cx.get(dictionary, "byval").is_some());
    let Some(body) = function.body.as_mut().filter(|_| has_some) else { return };
    let (entry, parameters, users) =
        (body.blocks(Region::ROOT)[0], body.parameters().to_vec(), body.all_ops().collect::<Vec<_>>());
    let rest = std::mem::take(body.ops_mut(entry));
    let mut builder = Builder::new(cx, body, Region::ROOT, entry);
    let copy =
        |(&parameter, &dictionary)| Some((parameter, layout.copy_argument(&mut builder, parameter, dictionary)?));
    let copies: FxHashMap<Value, Value> = parameters.iter().zip(&dictionaries).filter_map(copy).collect();
    body.ops_mut(entry).extend(rest);
    users.into_iter().for_each(|op| body.map_uses(op, |value| copies.get(&value).copied().unwrap_or(value)));
}

fn needs_depth(module: &Module, calls: &Calls, body: &Body, first: &Suspension) -> Error {
    let cx = module.context();
    let [caller, callee] = [first.caller, first.callee].map(|name| module.function_index(name).unwrap_or(0));
    let (mut came_from, mut pending) = (FxHashMap::from_iter([(callee, callee)]), VecDeque::from([callee]));
    while let Some(function) = pending.pop_front().filter(|&function| function != caller) {
        for &next in &calls.callees[function] {
            came_from.entry(next).or_insert_with(|| (pending.push_back(next), function).1);
        }
    }
    let back = std::iter::successors(Some(caller), |at| came_from.get(at).copied().filter(|before| before != at));
    let mut names: Vec<_> =
        back.chain([caller]).map(|at| format!("`@{}`", cx.text(module.functions()[at].name))).collect();
    names.reverse();
    if names.len() > LONGEST_SHOWN_CYCLE {
        names.splice(LONGEST_SHOWN_CYCLE - 1..names.len() - 1, ["…".to_owned()]);
    }
    Error::unsupported(format!("the call is recursive, and a kernel has no call stack: {}", names.join(" → ")))
        .with_help(
            "give `--recursion-depth N` for a stack of N frames, or make the call the last thing that its caller does",
        )
        .at_op(cx, body, first.call)
        .in_symbol(cx.text(first.caller))
}

/// That of the merged function. With one entry it is that entry's own.
struct Signature {
    /// With several entries, the first says which is meant. The entries share the others, type by type.
    parameters: Vec<Type>,
    /// For each entry, the position of each of its parameters.
    positions: Vec<Vec<usize>>,
    /// The entries' results other than void. Several travel as a struct.
    results: Vec<Type>,
}

impl Signature {
    fn of(cx: &Context, entries: &[&Function]) -> Signature {
        let parameters = if entries.len() > 1 { vec![Type::I32] } else { Vec::new() };
        let mut signature = Signature { parameters, positions: Vec::new(), results: Vec::new() };
        let mut pools = FxHashMap::<Type, Vec<usize>>::default();
        for entry in entries {
            let ((result, parameters), mut used) = (cx.signature(entry.ty), FxHashMap::<Type, usize>::default());
            let position = |&ty: &Type| {
                let (pool, used) = (pools.entry(ty).or_default(), used.entry(ty).or_default());
                if *used == pool.len() {
                    pool.push(signature.parameters.len());
                    signature.parameters.push(ty);
                }
                *used += 1;
                pool[*used - 1]
            };
            let positions = parameters.iter().map(position).collect();
            signature.positions.push(positions);
            if result != Type::VOID && !signature.results.contains(&result) {
                signature.results.push(result);
            }
        }
        signature
    }

    fn result(&self, cx: &Context) -> Type {
        match self.results[..] {
            [] => Type::VOID,
            [only] => only,
            _ => cx.struct_type(&self.results),
        }
    }

    /// Where in the struct of results one of type `ty` is, if there is such a struct.
    fn member(&self, ty: Type) -> Option<u32> {
        self.results
            .iter()
            .position(|&result| result == ty)
            .filter(|_| self.results.len() > 1)
            .map(|index| index as u32)
    }
}

/// The body of the merged function, while it is being made.
struct Merger<'m> {
    module: &'m Module,
    body: Body,
    /// The first block of each member, whose arguments are its parameters.
    starts: FxHashMap<Name, Block>,
    suspensions: Vec<Suspension>,
    /// Each member's own returns, with its result's type.
    returns: Vec<(Op, Type)>,
}

impl<'m> Merger<'m> {
    fn new(module: &'m Module, members: &[&Function], signature: &Signature) -> Result<Merger<'m>> {
        let (cx, mut body) = (module.context(), Body::default());
        let root = body.create_block(&signature.parameters);
        body.blocks_mut(Region::ROOT).push(root);
        let copy =
            |member: &&Function| Cloner::default().clone_region(cx, member.body.as_ref(), Region::ROOT, &mut body);
        let copies: Vec<Vec<Block>> = members.iter().map(copy).collect();
        let starts = members.iter().zip(&copies).map(|(member, blocks)| (member.name, blocks[0])).collect();
        let mut merger = Merger { module, body, starts, suspensions: Vec::new(), returns: Vec::new() };
        let names: FxHashSet<Name> = members.iter().map(|member| member.name).collect();
        for (member, blocks) in members.iter().zip(copies) {
            let keeps_frame = member.body.as_ref().is_some_and(|body| tails::lends_variables(module, body, &names));
            for block in blocks {
                merger
                    .cut_at_calls(member, block, keeps_frame)
                    .map_err(|error| error.in_symbol(cx.text(member.name)))?;
            }
        }
        merger.body.resolve_all();
        Ok(merger)
    }

    fn cut_at_calls(&mut self, member: &Function, mut block: Block, keeps_frame: bool) -> Result<()> {
        let (cx, body) = (self.module.context(), &mut self.body);
        let (ops, result) = (std::mem::take(body.ops_mut(block)), cx.signature(member.ty).0);
        for (position, &op) in ops.iter().enumerate() {
            let callee =
                body.operands(op).first().filter(|_| body.kind(op) == llvm::Call).and_then(|&first| cx.symbol(first));
            let Some((callee, &start)) = callee.and_then(|name| self.module.function(name).zip(self.starts.get(&name)))
            else {
                self.returns.extend(matches!(cx.interface(body, op), Some(Interface::Return)).then_some((op, result)));
                body.ops_mut(block).push(op);
                continue;
            };
            let (arguments, returned) = (body.operands(op)[1..].to_vec(), body.result_type(op));
            let types: Vec<Type> = arguments.iter().map(|&argument| body.type_of(cx, argument)).collect();
            if cx.function_type(returned, &types) != callee.ty {
                let message = format!("the recursive call does not fit the type of `@{}`", cx.text(callee.name));
                return Err(Error::unsupported(message).at_op(cx, body, op));
            }
            let jump = body.create_op(llvm::Br, &[], &[], body.location(op));
            body.set_edges(jump, [Edge::new(start, &arguments)]);
            body.ops_mut(block).push(jump);
            if !keeps_frame && returned == result && tails::only_returns(cx, body, op, &ops[position + 1..]) {
                return Ok(());
            }
            let continuation = body.create_block(&[]);
            if let Some(old) = body.result(op) {
                let new = body.add_argument(continuation, returned);
                body.replace(old, new);
            }
            let (caller, callee) = (member.name, callee.name);
            self.suspensions.push(Suspension { caller, callee, call: op, block, continuation, returned });
            block = continuation;
        }
        Ok(())
    }

    fn finish(&mut self, mut frames: Frames<'_>, entries: &[&Function], signature: &Signature) -> Result<()> {
        let (cx, body) = (self.module.context(), &mut self.body);
        let root = body.blocks(Region::ROOT)[0];
        let starts: Vec<Block> = entries.iter().map(|entry| self.starts[&entry.name]).collect();
        frames.keep_values(body, &starts, &self.suspensions)?;
        frames.push_at(body, &self.suspensions);
        let mut returners = FxHashMap::default();
        for &(op, ty) in &self.returns {
            let target = *returners.entry(ty).or_insert_with(|| {
                let block = body.create_block(if ty == Type::VOID { &[] } else { std::slice::from_ref(&ty) });
                let builder = &mut Builder::new(cx, body, Region::ROOT, block);
                let value = builder.arguments().first().copied();
                frames.pop_unless_outermost(builder, &self.suspensions, ty);
                leave(builder, frames.layout, signature, value);
                block
            });
            let edge = Edge::new(target, body.operands(op));
            body.make_jump(op, llvm::Br, edge);
        }
        let builder = &mut Builder::new(cx, body, Region::ROOT, root);
        frames.allocate(builder);
        let parameters = builder.arguments().to_vec();
        let edge = |(&start, positions): (&Block, &Vec<usize>)| Edge {
            target: start,
            arguments: positions.iter().map(|&at| parameters[at]).collect(),
        };
        let edges = starts.iter().zip(&signature.positions).map(edge);
        if entries.len() == 1 {
            builder.branch(llvm::Br, &[], edges);
        } else {
            let cases = (1..entries.len()).map(|index| cx.literal(index as u32));
            builder.branch(llvm::Switch, &[parameters[0]].into_iter().chain(cases).collect::<Vec<_>>(), edges);
        }
        *body.blocks_mut(Region::ROOT) = spirula_core::Cfg::reverse_post_order(body, Region::ROOT);
        Ok(())
    }
}

/// Returns from the merged function. A member that is no entry never gets here, whatever its result.
fn leave(builder: &mut Builder<'_>, layout: &DataLayout, signature: &Signature, value: Option<Value>) {
    let result = signature.result(builder.cx);
    let nothing = (result != Type::VOID).then(|| builder.cx.undef(result));
    let returned = match (value, nothing) {
        (Some(value), Some(nothing)) => match signature.member(builder.type_of(value)) {
            Some(index) => Some(layout.insert(builder, nothing, index, value)),
            None => Some(if builder.type_of(value) == result { value } else { nothing }),
        },
        _ => nothing,
    };
    builder.effect(llvm::Return, returned.as_slice());
}

/// Gives `body` to the only entry, or else to a new function that each entry calls.
fn install(module: &mut Module, entries: &[Name], signature: &Signature, body: Body) -> Result<()> {
    let (cx, layout) = (&module.context().clone(), DataLayout::of(module)?);
    let indices: Vec<usize> = entries.iter().filter_map(|&entry| module.function_index(entry)).collect();
    if let [only] = indices[..] {
        module.functions_mut()[only].body = Some(body);
        return Ok(());
    }
    let (name, result) = (module.fresh_name(&format!("{}.cycle", cx.text(entries[0]))), signature.result(cx));
    let mut merged = Function::new(name, cx.function_type(result, &signature.parameters));
    (merged.linkage, merged.body) = (Linkage::Internal, Some(body));
    for (number, (index, positions)) in (0..).zip(indices.into_iter().zip(&signature.positions)) {
        let entry = &mut module.functions_mut()[index];
        let (own_result, location) = (cx.signature(entry.ty).0, entry.location);
        let builder = &mut Builder::define(cx, entry);
        builder.location = location;
        let mut arguments: Vec<Value> = signature.parameters.iter().map(|&ty| cx.undef(ty)).collect();
        arguments[0] = cx.literal(number);
        positions.iter().zip(builder.arguments()).for_each(|(&position, &parameter)| arguments[position] = parameter);
        arguments.insert(0, merged.address(cx));
        let results = if result == Type::VOID { &[][..] } else { &[result] };
        let call = builder.create(llvm::Call, results, &arguments, Attribute::EMPTY);
        let all = builder.body.result(call).filter(|_| own_result != Type::VOID);
        let own =
            all.map(|all| signature.member(own_result).map_or(all, |member| layout.extract(builder, all, member)));
        builder.effect(llvm::Return, own.as_slice());
    }
    module.add_function(merged)
}
