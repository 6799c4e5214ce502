//! `pass-dynamic-memory` removes the declared arrays of no bytes in work-group memory, which is how CUDA, HIP and MLIR
//! name the memory whose size the host chooses. They all start at one address. In a module for SPIR, such an array is
//! an import, and stays.
//!
//! A kernel that uses it gets a last parameter, a `local` pointer, and hands that on to the functions that need it.
//!
//! ```text
//! global @shared : array<0, i8> at ptr<3>
//! kernel @k(%out) { llvm.load(@shared) }      ⇒   kernel @k(%out, %shared: ptr<3>) { llvm.load(%shared) }
//! ```

use rustc_hash::FxHashSet;
use spirula_core::{Context, Error, Function, Global, Linkage, Module, Name, Region, Result, Type};
use spirula_llvm::{self as llvm, DataLayout, space};

use super::HAS_FLAT_POINTERS;
use crate::analysis::SymbolGraph;
use crate::lower::prepare::{self, expressions};
use crate::manager::Session;

/// As on NVIDIA's devices, the memory suits the widest vector of four words.
const ALIGNMENT: i64 = 16;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    let is_translated = cx.get(module.attributes, HAS_FLAT_POINTERS).is_some();
    let is_declared = |global: &&Global| {
        let follows_convention = is_translated || cx.text(global.name) == "gpu.dynamic_shared_memory";
        global.initializer.is_none() && global.pointer_type == cx.pointer_type(space::LOCAL) && follows_convention
    };
    if !module.globals().iter().any(|global| is_declared(&global)) {
        return Ok(());
    }
    prepare::remove_unreachable(module, session)?;
    let layout = DataLayout::of(module)?;
    let empty = module.globals().iter().filter(is_declared).filter(|global| layout.size(cx, global.ty) == 0);
    let memories: FxHashSet<Name> = empty.map(|global| global.name).collect();
    let users = users_of(module, &memories)?;
    for function in module.functions_mut().iter_mut().filter(|function| users.contains(&function.name)) {
        add_parameter(cx, function, &memories, &users);
    }
    module.retain_symbols(|name| !memories.contains(&name));
    Ok(())
}

/// The functions that mention one of `memories`, and their callers.
fn users_of(module: &Module, memories: &FxHashSet<Name>) -> Result<FxHashSet<Name>> {
    let (cx, graph) = (module.context(), SymbolGraph::new(module));
    let mut users = memories.clone();
    for name in graph.callees_first(module.functions().iter().map(|function| function.name)) {
        if graph.mentions(name).iter().any(|mentioned| users.contains(mentioned)) {
            users.insert(name);
        }
    }
    let holds_address = |global: &&Global| graph.mentions(global.name).iter().any(|name| users.contains(name));
    if let Some(global) = module.globals().iter().find(holds_address) {
        let error =
            Error::unsupported("an initializer leads to dynamic shared memory, which has no address before a launch");
        return Err(error.at_location(cx, global.location).in_symbol(cx.text(global.name)));
    }
    let is_exported = |function: &&Function| !function.is_kernel && function.linkage == Linkage::External;
    if let Some(function) = module.functions().iter().filter(is_exported).find(|f| users.contains(&f.name)) {
        let error = Error::unsupported("an exported function uses dynamic shared memory, which only a kernel is given");
        return Err(error
            .with_help("make it private")
            .at_location(cx, function.location)
            .in_symbol(cx.text(function.name)));
    }
    Ok(users)
}

fn add_parameter(cx: &Context, function: &mut Function, memories: &FxHashSet<Name>, users: &FxHashSet<Name>) {
    let (pointer_type, (result, parameters)) = (cx.pointer_type(space::LOCAL), cx.signature(function.ty));
    let mut dictionaries: Vec<_> =
        (0..parameters.len()).map(|index| function.parameter_attributes(cx, index)).collect();
    dictionaries
        .push(cx.dictionary(&[("align", cx.int_attribute(ALIGNMENT)), ("name", cx.str_attribute("dynamic_shared"))]));
    let parameters: Vec<Type> = parameters.iter().copied().chain([pointer_type]).collect();
    function.ty = cx.function_type(result, &parameters);
    function.set_parameter_attributes(cx, &dictionaries);
    let Some(body) = &mut function.body else { return };
    expressions::expand_where(cx, body, |kind| llvm::DIALECT.contains(kind));
    let memory = body.add_argument(body.blocks(Region::ROOT)[0], pointer_type);
    let is_among = |names: &FxHashSet<Name>, value| cx.symbol(value).is_some_and(|name| names.contains(&name));
    for op in body.all_ops().collect::<Vec<_>>() {
        body.map_uses(op, |value| if is_among(memories, value) { memory } else { value });
        if body.kind(op) == llvm::Call && is_among(users, body.operands(op)[0]) {
            body.set_operands(op, &[body.operands(op), &[memory]].concat());
        }
    }
}
