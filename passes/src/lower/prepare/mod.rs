//! Puts functions into the shape that the other passes and the binary form expect.

mod calls;
mod edges;
pub(crate) mod expressions;
mod loops;
mod operands;

use spirula_core::{Linkage, Module, Name, Result};
use spirula_spv::Target;

use crate::analysis::SymbolGraph;
use crate::manager::Session;
use crate::manager::driver::for_each_body;

/// Removes unreachable blocks, unused symbols, constant expressions in bodies, and calls to kernels. Afterwards each
/// block is listed after its dominators, and no function calls itself.
pub(crate) fn prepare(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        body.all_regions().into_iter().for_each(|region| body.order_blocks(region));
        expressions::expand(scope.cx, body);
        Ok(())
    })?;
    let graph = SymbolGraph::new(module);
    remove_unused_symbols(module, &graph, session.target);
    calls::refuse_recursion(module, &graph)?;
    calls::wrap_called_kernels(module, &graph)
}

/// Removes the blocks and symbols that nothing leads to, for the passes that come before [`prepare`].
pub(crate) fn remove_unreachable(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |_, body| {
        body.order_blocks(spirula_core::Region::ROOT);
        Ok(())
    })?;
    remove_unused_symbols(module, &SymbolGraph::new(module), session.target);
    Ok(())
}

/// Removes what the IR can say and the binary form cannot, and the symbols that lowering has left unused.
pub(crate) fn finish(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        crate::lower::intrinsics::remove_empty_copies(scope.cx, body);
        operands::match_shapes(scope.cx, body, session.target)?;
        edges::separate_duplicates(scope.cx, body);
        if !session.target.is_vulkan() {
            loops::add_merges(scope.cx, body);
        }
        Ok(())
    })?;
    remove_unused_symbols(module, &SymbolGraph::new(module), session.target);
    super::calls::undefined::warn(module, session);
    Ok(())
}

fn remove_unused_symbols(module: &mut Module, graph: &SymbolGraph, target: &Target) {
    let is_exported = |linkage| linkage == Linkage::External && !target.is_vulkan();
    let functions = module.functions().iter().filter(|f| f.body.is_some() && (f.is_kernel || is_exported(f.linkage)));
    let globals = module.globals().iter().filter(|g| g.initializer.is_some() && is_exported(g.linkage));
    let roots = functions.map(|function| function.name).chain(globals.map(|global| global.name));
    let used: rustc_hash::FxHashSet<Name> = graph.reachable(roots).into_iter().collect();
    if used.len() != module.functions().len() + module.globals().len() {
        module.retain_symbols(|name| used.contains(&name));
    }
}
