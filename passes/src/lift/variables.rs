//! Builtin variables, whose loads become calls: one for each dimension that is used.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Global, Module, Name, Op, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, built_in, decoration};

use super::Builtins;
use super::site::Site;
use crate::analysis::SymbolGraph;
use crate::lower::builtins::row::Recipe;
use crate::lower::builtins::table::BUILTINS;

/// The number of lanes of the variables that have one for each dimension.
const DIMENSIONS: u32 = 3;

fn built_in_of(module: &Module, global: &Global) -> Option<u32> {
    let cx = module.context();
    Some(cx.as_int(*spv::find_decoration(cx, global.attributes, decoration::BuiltIn)?.first()?)? as u32)
}

/// The `BuiltIn` that `op` loads whole.
pub(super) fn loaded(module: &Module, body: &Body, op: Op) -> Option<u32> {
    let (llvm::Load, &[address]) = (body.kind(op), body.operands(op)) else { return None };
    let global = module.global(module.context().symbol(address)?).filter(|global| global.ty == body.result_type(op))?;
    built_in_of(module, global)
}

/// What stands for the operation, if it loads a builtin variable or takes a dimension from one.
pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Option<Value>> {
    let (cx, ty, body) = (site.cx, site.result, &*site.builder.body);
    if let Some(variable) = loaded(site.module, body, site.op) {
        if cx.lanes(ty) != Some(DIMENSIONS) {
            return read(site, variable, ty, None).map(Some);
        }
        let lanes = (0..DIMENSIONS).map(|lane| read(site, variable, cx.scalar_type(ty), Some(cx.literal(lane))));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        return Ok(Some(site.vector(ty, &lanes)));
    }
    let (spv::CompositeExtract | spv::VectorExtractDynamic, &[vector, index]) = (site.kind, &site.operands[..]) else {
        return Ok(None);
    };
    let variable = body.defining_op(vector).and_then(|load| loaded(site.module, body, load));
    let Some(variable) = variable.filter(|_| cx.lanes(site.type_of(vector)) == Some(DIMENSIONS)) else {
        return Ok(None);
    };
    let dimension = site.resize(index, Type::I32, false);
    read(site, variable, ty, Some(dimension)).map(Some)
}

fn read(site: &mut Site<'_, '_>, variable: u32, ty: Type, dimension: Option<Value>) -> Result<Value> {
    let is_its_row =
        |form| site.lifter.builtins == Builtins::OpenCl && matches!(form, Recipe::Variable(it) if it == variable);
    let row = BUILTINS.iter().find(|row| is_its_row(row.form));
    let own_name = || format!("__spirv_BuiltIn{}", built_in::ENUMERATION.get(variable).map_or("", |each| each.name));
    let arguments = dimension.iter().map(|&dimension| site.argument(dimension, row.is_some())).collect();
    site.call_for_value(&row.map_or_else(own_name, |row| row.name.into()), ty, arguments)
}

/// Removes the builtin variables that only loads used. One whose address is used stays, under its `__spirv_` name.
pub(super) fn remove_unused(module: &mut Module) {
    let variables = module.globals().iter().filter(|global| built_in_of(module, global).is_some());
    let mut unused: FxHashSet<Name> = variables.map(|global| global.name).collect();
    if unused.is_empty() {
        return;
    }
    let graph = SymbolGraph::new(module);
    let symbols = module.functions().iter().map(|each| each.name).chain(module.globals().iter().map(|each| each.name));
    for name in symbols.flat_map(|symbol| graph.mentions(symbol)) {
        unused.remove(name);
    }
    module.retain_symbols(|name| !unused.contains(&name));
}
