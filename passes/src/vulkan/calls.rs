//! `vulkan-inline` has the functions inlined that cannot stand alone in a shader, and leaves the others as calls.
//! `vulkan-promote` then has allocas promoted: images and samplers cannot live in memory, and a pointer is better known
//! outside it. Both work on every function, at any level of optimisation.
//!
//! Afterwards no image, sampler or pointer that may be into a variable crosses a call, and only kernels use writable
//! variables, barriers, or the size of the work-group. So each function can lay out its memory by itself.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, Error, ErrorKind, Function, Linkage, Module, Name, Op, Result, Type, TypeKind};
use spirula_llvm::{self as llvm, space};
use spirula_spv as spv;

use super::interface;
use super::library::Collective;
use crate::analysis::SymbolGraph;
use crate::lower::constructs::until;
use crate::manager::driver::for_each_body;
use crate::manager::{Construct, Session, Sighting};
use crate::transform::{inline_functions, promote_allocations};

pub(crate) static BOUND_CALLS: Construct = Construct::new("calls that a shader may have to inline", |module| {
    until(module, "vulkan-inline", || Sighting::of_op(module, |cx, body, op| cx.is_call(body.kind(op))))
});

pub(crate) fn promote(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let vocabulary = session.vocabulary(module)?;
    for_each_body(module, session, |scope, body| {
        promote_allocations(scope.cx, &*vocabulary, body);
        Ok(())
    })
}

pub(crate) fn inline(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let is_entry = |function: &Function| function.is_kernel && function.body.is_some();
    let kernels: Vec<Name> = module.functions().iter().filter(|f| is_entry(f)).map(|f| f.name).collect();
    if kernels.is_empty() {
        return Err(Error::unsupported("the module has no kernel, and Vulkan has no libraries")
            .with_help("compile its kernels, and give it with `--link`"));
    }
    if module.functions().len() == kernels.len() {
        return Ok(());
    }
    // Clang's unoptimised code keeps every pointer in memory, which would make every function a candidate.
    promote(module, session)?;
    let inlined = functions_to_inline(module, kernels);
    for function in module.functions_mut().iter_mut().filter(|function| inlined.contains(&function.name)) {
        function.linkage = Linkage::Internal;
    }
    inline_functions(module, session, |function| inlined.contains(&function.name)).map_err(|error| {
        match error.kind() {
            ErrorKind::Limit => error.with_help("pass values, and not pointers to private or local memory"),
            _ => error,
        }
    })?;
    refuse_what_is_left(module, &inlined)
}

fn functions_to_inline(module: &Module, kernels: Vec<Name>) -> FxHashSet<Name> {
    let (cx, graph) = (module.context(), SymbolGraph::new(module));
    let mut judge = Judge::new(module);
    let (mut bound_to_kernel, mut inlined) = (FxHashSet::default(), FxHashSet::default());
    for function in graph.callees_first(kernels).into_iter().filter_map(|name| module.function(name)) {
        let Some(body) = function.body.as_ref().filter(|_| !function.is_kernel) else { continue };
        let is_bound =
            graph.mentions(function.name).iter().any(|name| bound_to_kernel.contains(name) || judge.is_shared(*name))
                || body.root_ops().any(|op| judge.binds_to_kernel(body, op));
        bound_to_kernel.extend(is_bound.then_some(function.name));
        let takes_copy =
            cx.get_items(function.attributes, "parameters").iter().any(|&each| cx.get(each, "byval").is_some());
        if is_bound || takes_copy || judge.is_local(function.ty) {
            inlined.insert(function.name);
        }
    }
    inlined
}

/// Refuses a call to what is not defined, and any use of a function that had to be inlined.
fn refuse_what_is_left(module: &Module, inlined: &FxHashSet<Name>) -> Result<()> {
    let cx = module.context();
    for (function, body) in module.functions().iter().filter_map(|function| Some((function, function.body.as_ref()?))) {
        for op in body.root_ops().filter(|&op| cx.is_call(body.kind(op))) {
            let Some(callee) = body.operands(op).first().and_then(|&callee| module.function(cx.symbol(callee)?)) else {
                continue;
            };
            let name = cx.text(callee.name);
            let error = if callee.body.is_none() {
                Error::unsupported(format!("`@{name}` is not defined, and Vulkan has no linking"))
                    .with_help("give a library that defines it with `--link`")
            } else if inlined.contains(&callee.name) && !inlined.contains(&function.name) {
                Error::unsupported(format!("the call does not have the signature of `@{name}`"))
            } else {
                continue;
            };
            return Err(error.at_op(cx, body, op).in_symbol(cx.text(function.name)));
        }
    }
    match module.functions().iter().find(|function| inlined.contains(&function.name)) {
        Some(callee) => Err(Error::unsupported("the function's address is taken, and Vulkan has no function pointers")
            .at_location(cx, callee.location)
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
