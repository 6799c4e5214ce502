//! The things that the lowerings remove, for their contracts.

use spirula_core::{Attribute, Body, Cfg, ConstantKind, Context, Function, Module, Op, OpKind, Region};
use spirula_llvm as llvm;

use super::builtins;
use super::triples::Architecture;
use crate::manager::{Construct, Sighting, runs_of};

pub(crate) static OTHER_TARGETS: Construct = Construct::new("functions for another target's triple", |module| {
    Architecture::of_module(module).and_then(|_| Sighting::of_function(module, |function| function.body.is_some()))
});

pub(crate) static UNORDERED_BLOCKS: Construct = Construct::new("blocks listed before their dominators", |module| {
    Sighting::of_function(module, |function| function.body.as_ref().is_some_and(has_unordered_blocks))
});

pub(crate) static CONSTANT_EXPRESSIONS: Construct = Construct::new("`llvm` constant expressions in bodies", |module| {
    let is_expression = |cx: &Context, value| matches!(cx.constant_kind(value), Some(ConstantKind::Expression { kind, .. }) if llvm::DIALECT.contains(kind));
    Sighting::of_op(module, |cx, body, op| body.uses(op).any(|value| is_expression(cx, value)))
});

/// It stays in the module once it is read, so only the record tells.
pub(crate) static METADATA: Construct = Construct::new("LLVM metadata that is not yet read", |module| {
    let has_metadata = |attributes: Attribute| module.context().get(attributes, "llvm.metadata").is_some();
    until(module, "lower-interface", || {
        Sighting::of_function(module, |function| has_metadata(function.attributes))
            .or_else(|| Sighting::of_op(module, |_, body, op| has_metadata(body.attributes(op))))
    })
});

pub(crate) static BUILTIN_CALLS: Construct = Construct::new("calls to builtins", |module| {
    let is_builtin = |function: &Function| builtins::is_builtin(module.context(), function);
    Sighting::of_function(module, is_builtin)?;
    Sighting::of_op(module, |cx, body, op| {
        let callee = body.operands(op).first().filter(|_| body.kind(op) == llvm::Call);
        callee.and_then(|&callee| module.function(cx.symbol(callee)?)).is_some_and(is_builtin)
    })
});

pub(crate) static TRAPS: Construct = Construct::new("traps", |module| {
    Sighting::of_op(module, |cx, body, op| {
        body.kind(op) == llvm::Intrinsic
            && matches!(cx.get_str(body.attributes(op), "name"), Some("trap" | "ubsantrap"))
    })
});

pub(crate) static INTRINSICS: Construct =
    Construct::new("intrinsics", |module| of_kind(module, |kind| kind == llvm::Intrinsic));

pub(crate) static ATOMICS: Construct =
    Construct::new("`llvm` atomics and fences", |module| Sighting::of_op(module, is_atomic));

pub(crate) static OPERATIONS: Construct = Construct::new("`llvm` operations other than those on memory", |module| {
    of_kind(module, |kind| llvm::DIALECT.contains(kind) && !is_on_memory(kind))
});

/// A type that is laid out looks like one that is not, so only the record tells.
pub(crate) static LLVM_LAYOUTS: Construct = Construct::new("memory in LLVM's layout", |module| {
    until(module, "lay-out-memory", || of_kind(module, is_on_memory))
});

pub(crate) static OPAQUE_POINTERS: Construct =
    Construct::new("`llvm` operations on memory", |module| of_kind(module, is_on_memory));

/// What `find` finds, unless `pass` has run.
pub(crate) fn until<'a>(
    module: &Module,
    pass: &str,
    find: impl FnOnce() -> Option<Sighting<'a>>,
) -> Option<Sighting<'a>> {
    (runs_of(module, pass) == 0).then(find)?
}

fn of_kind(module: &Module, is_one: impl Fn(OpKind) -> bool) -> Option<Sighting<'_>> {
    Sighting::of_op(module, |_, body, op| is_one(body.kind(op)))
}

fn is_on_memory(kind: OpKind) -> bool {
    matches!(kind, llvm::Alloca | llvm::Load | llvm::Store | llvm::GetElementPtr)
}

fn is_atomic(cx: &Context, body: &Body, op: Op) -> bool {
    llvm::DIALECT.contains(body.kind(op)) && cx.get(body.attributes(op), "ordering").is_some()
}

fn has_unordered_blocks(body: &Body) -> bool {
    if body.is_ordered(Region::ROOT) {
        return false;
    }
    let (cfg, mut is_listed) = (Cfg::new(body, Region::ROOT), vec![false; body.block_count()]);
    body.blocks(Region::ROOT).iter().any(|&block| {
        is_listed[block.index()] = true;
        cfg.immediate_dominator(block).is_some_and(|dominator| !is_listed[dominator.index()])
    })
}
