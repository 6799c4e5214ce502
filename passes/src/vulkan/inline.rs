//! `vulkan-inline` inlines the functions that cannot stand alone in a shader, and leaves the others as calls.
//!
//! Afterwards no image, sampler or pointer that may be into a variable crosses a call, and only kernels use writable
//! variables, barriers, or the size of the work-group. So each function can lay out its memory by itself.
//!
//! ```text
//! %p = alloca i32; call @set(%p)    =>    %p = alloca i32; store %p, 1
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Attribute, Block, Body, Builder, Cfg, Context, Edge, Error, Function, Module, Name, Op, Region, Result, Type,
    TypeKind, Value,
};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv as spv;

use super::library::Collective;
use super::{interface, promote};
use crate::analysis::SymbolGraph;
use crate::manager::Session;
use crate::manager::driver::for_each_body;

/// Inlining can double a function with each level of calls.
const MOST_OPERATIONS: usize = 1 << 22;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = module.context().clone();
    let kernels: Vec<Name> =
        module.functions().iter().filter(|f| f.is_kernel && f.body.is_some()).map(|f| f.name).collect();
    if kernels.is_empty() {
        return Err(Error::unsupported("the module has no kernel, and Vulkan has no libraries")
            .with_help("link it with its kernels first, with `llvm-link`"));
    }
    if module.functions().len() == kernels.len() {
        return Ok(());
    }
    // Clang's unoptimised code keeps every pointer in memory, which would make every function a candidate.
    promote::run(module, session)?;
    let graph = SymbolGraph::new(module);
    let mut callees: FxHashMap<Name, Function> = FxHashMap::default();
    let mut judge = Judge::new(module);
    let mut bound_to_kernel = FxHashSet::default();
    for function in graph.callees_first(kernels).into_iter().filter_map(|name| module.function(name)) {
        let Some(body) = function.body.as_ref().filter(|_| !function.is_kernel) else { continue };
        let is_bound =
            graph.mentions(function.name).iter().any(|name| bound_to_kernel.contains(name) || judge.is_shared(*name))
                || body.root_ops().any(|op| judge.binds_to_kernel(body, op));
        bound_to_kernel.extend(is_bound.then_some(function.name));
        if is_bound || judge.is_local(function.ty) {
            callees.insert(function.name, function.clone());
        }
    }
    module.retain_symbols(|name| !callees.contains_key(&name));
    let layout = DataLayout::of(module)?;
    for_each_body(module, session, |scope, body| {
        Inliner { cx: &cx, layout: &layout, module: scope.module, callees: &callees, body }.run()
    })?;
    let graph = SymbolGraph::new(module);
    let names = module.functions().iter().map(|function| function.name);
    match graph.reachable(names).iter().find_map(|name| callees.get(name)) {
        Some(callee) => Err(Error::unsupported("the function's address is taken, and Vulkan has no function pointers")
            .at_location(&cx, callee.location)
            .in_symbol(cx.text(callee.name))),
        None => Ok(()),
    }
}

struct Judge<'a> {
    module: &'a Module,
    /// Whether a pointer to global memory may be one into a constant table.
    has_global_tables: bool,
    local_types: FxHashMap<Type, bool>,
}

impl Judge<'_> {
    fn new(module: &Module) -> Judge<'_> {
        let global_pointer = module.context().pointer_type(space::GLOBAL);
        let has_global_tables = module.globals().iter().any(|global| global.pointer_type == global_pointer);
        Judge { module, has_global_tables, local_types: FxHashMap::default() }
    }

    /// Whether `ty` holds something that has a meaning only in the function that made it.
    fn is_local(&mut self, ty: Type) -> bool {
        if let Some(&known) = self.local_types.get(&ty) {
            return known;
        }
        let cx = self.module.context();
        let mut is_local = false;
        match cx.type_kind(ty) {
            TypeKind::Pointer(space) => is_local = space != space::GLOBAL || self.has_global_tables,
            TypeKind::Dialect(..) => is_local = true,
            // Lavapipe cannot build a function with a parameter that has no members.
            _ if cx.member_count(ty) == Some(0) => is_local = true,
            _ => {
                _ = cx.map_member_types(ty, |member| {
                    is_local |= self.is_local(member);
                    member
                })
            }
        }
        self.local_types.insert(ty, is_local);
        is_local
    }

    /// Whether `name` is a variable of which each kernel has its own, or whose value is an image or sampler.
    fn is_shared(&self, name: Name) -> bool {
        let cx = self.module.context();
        self.module.global(name).is_some_and(|global| !global.is_constant || interface::depends_on_kernel(cx, global))
    }

    fn binds_to_kernel(&mut self, body: &Body, op: Op) -> bool {
        let cx = self.module.context();
        match (body.kind(op), body.operands(op)) {
            (kind, _) if kind == spv::ControlBarrier || Collective::includes(kind) => true,
            (llvm::Load | llvm::IntToPtr | llvm::AtomicRmw | llvm::CmpXchg, _) => self.is_local(body.result_type(op)),
            (llvm::Store, &[_, value]) | (llvm::PtrToInt, &[value]) => self.is_local(body.type_of(cx, value)),
            _ => false,
        }
    }
}

struct Inliner<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    module: &'a Module,
    callees: &'a FxHashMap<Name, Function>,
    body: &'a mut Body,
}

impl<'a> Inliner<'a> {
    /// Works from the top down, so that each operation of the result is copied once.
    fn run(mut self) -> Result<()> {
        let mut pending = self.body.blocks(Region::ROOT).to_vec();
        let (entry, mut allocas, mut has_inlined) = (pending[0], Vec::new(), false);
        while let Some(mut block) = pending.pop() {
            for op in std::mem::take(self.body.ops_mut(block)) {
                match self.callee_of(op).map_err(|error| error.at_op(self.cx, self.body, op))? {
                    Some(callee) => {
                        block = self.inline(block, op, callee, &mut pending, &mut allocas);
                        has_inlined = true;
                    }
                    None => self.body.ops_mut(block).push(op),
                }
            }
        }
        if has_inlined {
            self.body.ops_mut(entry).splice(0..0, allocas);
            *self.body.blocks_mut(Region::ROOT) = Cfg::reverse_post_order(self.body, Region::ROOT);
            self.body.resolve_all();
        }
        Ok(())
    }

    /// The function to inline at `op`, if it is such a call.
    fn callee_of(&self, op: Op) -> Result<Option<&'a Function>> {
        let (cx, body) = (self.cx, &*self.body);
        let (llvm::Call, Some((&callee, arguments))) = (body.kind(op), body.operands(op).split_first()) else {
            return Ok(None);
        };
        let Some(name) = cx.symbol(callee) else { return Ok(None) };
        if self.module.function(name).is_some_and(|function| function.body.is_none()) {
            return Err(Error::unsupported(format!("`@{}` is not defined, and Vulkan has no linking", cx.text(name)))
                .with_help("link its definition in first, with `llvm-link`"));
        }
        let Some(callee) = self.callees.get(&name) else { return Ok(None) };
        let given: Vec<Type> = arguments.iter().map(|&argument| body.type_of(cx, argument)).collect();
        if callee.ty != cx.function_type(body.result_type(op), &given) {
            return Err(Error::unsupported(format!("the call does not have the signature of `@{}`", cx.text(name))));
        }
        if body.op_count() > MOST_OPERATIONS {
            return Err(Error::limit(format!("inlining makes a function of more than {MOST_OPERATIONS} operations"))
                .with_help("pass values, and not pointers to private or local memory"));
        }
        Ok(Some(callee))
    }

    /// Copies `callee` after `block`, and gives the block that follows the copy.
    fn inline(
        &mut self,
        block: Block,
        call: Op,
        callee: &Function,
        pending: &mut Vec<Block>,
        allocas: &mut Vec<Op>,
    ) -> Block {
        let (cx, Some(source)) = (self.cx, &callee.body) else { return block };
        let mut values = vec![Value::literal(0); source.value_count()];
        let mut bind = |old: Value, new| old.local_index().into_iter().for_each(|index| values[index] = new);
        for (index, &parameter) in source.parameters().iter().enumerate() {
            let argument = self.body.operands(call)[index + 1];
            let by_value = cx.get_type(callee.parameter_attributes(cx, index), "byval");
            bind(parameter, by_value.map_or(argument, |ty| self.copy_argument(block, call, argument, ty, allocas)));
        }
        let blocks = source.blocks(Region::ROOT);
        let mut copies = vec![block; source.block_count()];
        for (position, &old) in blocks.iter().enumerate() {
            copies[old.index()] = self.body.create_block(&[]);
            pending.push(copies[old.index()]);
            for &argument in source.arguments(old).iter().filter(|_| position > 0) {
                bind(argument, self.body.add_argument(copies[old.index()], source.type_of(cx, argument)));
            }
        }
        let (after, mut returns) = (self.body.create_block(&[]), Vec::new());
        for (old, op) in blocks.iter().flat_map(|&old| source.ops(old).iter().map(move |&op| (old, op))) {
            let types: Vec<Type> = source.results(op).map(|result| source.type_of(cx, result)).collect();
            let copy = self.body.create_op(source.kind(op), &types, source.operands(op), source.location(op));
            self.body.set_flags(copy, source.flags(op));
            self.body.set_attributes(copy, source.attributes(op));
            if !source.edges(op).is_empty() {
                let edges = source.edges(op).iter().map(|edge| Edge::new(copies[edge.target.index()], &edge.arguments));
                self.body.set_edges(copy, edges);
            }
            self.body.map_uses(copy, |value| value.local_index().map_or(value, |index| values[index]));
            for (old, new) in source.results(op).filter_map(Value::local_index).zip(self.body.results(copy)) {
                values[old] = new;
            }
            returns.extend((source.kind(op) == llvm::Return).then_some(copy));
            match source.kind(op) {
                llvm::Alloca if old == blocks[0] && source.operands(op)[0].is_constant() => allocas.push(copy),
                _ => self.body.ops_mut(copies[old.index()]).push(copy),
            }
        }
        Builder::new(cx, self.body, Region::ROOT, block).branch(
            llvm::Br,
            &[],
            [Edge::new(copies[blocks[0].index()], &[])],
        );
        self.redirect(&returns, call, after);
        after
    }

    /// Turns `returns` into branches to `after`, where their value stands for the result of `call`.
    fn redirect(&mut self, returns: &[Op], call: Op, after: Block) {
        if let Some(result) = self.body.result(call) {
            let value = match *returns {
                [only] => self.body.operands(only)[0],
                _ => self.body.add_argument(after, self.body.result_type(call)),
            };
            self.body.replace(result, value);
        }
        for &op in returns {
            let edge = Edge::new(after, &self.body.operands(op)[..self.body.arguments(after).len()]);
            self.body.set_kind(op, llvm::Br);
            self.body.set_operands(op, &[]);
            self.body.set_edges(op, [edge]);
        }
    }

    /// A `byval` parameter points to the callee's own copy.
    fn copy_argument(&mut self, block: Block, call: Op, argument: Value, ty: Type, allocas: &mut Vec<Op>) -> Value {
        let (cx, location) = (self.cx, self.body.location(call));
        let mut builder = Builder::new(cx, self.body, Region::ROOT, block);
        builder.location = location;
        let pointer_type = builder.type_of(argument);
        let mut copy = llvm::Alloca::build(&mut builder, Type::PTR, cx.literal(1), cx.type_attribute(ty));
        allocas.extend(builder.body.ops_mut(block).pop());
        let aligned = cx.with(Attribute::EMPTY, "align", cx.int_attribute(self.layout.align(cx, ty) as i64));
        let attributes =
            [("name", cx.str_attribute("memcpy")), ("parameters", cx.array_attribute(&[aligned, aligned]))];
        let operands = [copy, argument, cx.int(Type::I64, self.layout.size(cx, ty)), cx.zero(Type::BOOL)];
        builder.create(llvm::Intrinsic, &[], &operands, cx.dictionary(&attributes));
        if pointer_type != Type::PTR {
            copy = builder.op(llvm::AddrSpaceCast, pointer_type, &[copy]);
        }
        copy
    }
}
