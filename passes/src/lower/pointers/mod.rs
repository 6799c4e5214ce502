//! Gives opaque pointers their pointee types, and lowers the four LLVM operations on memory.
//!
//! Inference chooses a pointee for each value, and rewriting casts wherever a use needs another. So any choice is
//! right, and a good one only saves casts. A pointer inside an array, struct or global points to bytes.
//!
//! ```text
//! %1 = llvm.getelementptr(%0, 8) {element = i8}   ⇒   %1 = spv.PtrAccessChain(%0, 2) : ptr<5, f32>
//! %2 = llvm.load(%1) : f32                            %2 = spv.Load(%1) : f32
//! ```

mod access_chains;
mod constants;
mod inference;
mod private_globals;
pub(crate) mod repeated;
mod rewriting;
mod types;
mod uses;
mod variables;

use rustc_hash::FxHashSet;
use spirula_core::{Body, Module, Name, Result};
use spirula_llvm::DataLayout;
use spirula_spv::{self as spv, Target, decoration};

use self::constants::Constants;
use self::types::Types;
use crate::analysis::SymbolGraph;
use crate::analysis::parallel::map_by_size;
use crate::manager::Session;
use crate::manager::driver::for_each_body;

pub(crate) fn type_pointers(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout, target) = (module.context().clone(), DataLayout::of(module)?, session.target);
    repeated::refuse_kept_addresses(module)?;
    private_globals::relocate(module, session)?;
    let types = Types::new(&cx, target);
    for global in module.globals_mut() {
        let (name, location) = (global.name, global.location);
        let place = |error: spirula_core::Error| error.at_location(&cx, location).in_symbol(cx.text(name));
        global.ty = types.convert(global.ty).map_err(place)?;
        global.pointer_type = types.pointer_to(global.pointer_type, global.ty).map_err(place)?;
        if let Some(align) = cx.get_int(global.attributes, "align").and_then(|bytes| u32::try_from(bytes).ok())
            && spv::find_decoration(&cx, global.attributes, decoration::Alignment).is_none()
        {
            global.attributes = spv::decorate(&cx, global.attributes, &[decoration::Alignment, align]);
        }
        if global.is_constant && spv::find_decoration(&cx, global.attributes, decoration::Constant).is_none() {
            global.attributes = spv::decorate(&cx, global.attributes, &[decoration::Constant]);
        }
    }
    infer_callees_first(module, target, &layout)?;
    let mut constants = Constants::new(module, types);
    let initializers = module.globals().iter().map(|global| {
        let converted = global.initializer.map(|value| constants.convert_to(value, global.ty)).transpose();
        converted.map_err(|error| error.at_location(&cx, global.location).in_symbol(cx.text(global.name)))
    });
    let initializers = initializers.collect::<Result<Vec<_>>>()?;
    module.globals_mut().iter_mut().zip(initializers).for_each(|(global, value)| global.initializer = value);
    for_each_body(module, session, |scope, body| rewriting::rewrite(scope, body, target, &layout))
}

/// Infers in rounds. The functions of a round call only those of earlier ones, so they can go in parallel.
fn infer_callees_first(module: &mut Module, target: &Target, layout: &DataLayout) -> Result<()> {
    let (cx, graph) = (module.context().clone(), SymbolGraph::new(module));
    let names: Vec<Name> = module.functions().iter().map(|function| function.name).collect();
    let passed_to_drivers = functions_used_as_values(module, &graph, &names);
    let (mut round_of, mut rounds) = (vec![0; names.len()], Vec::<Vec<(usize, Option<Body>)>>::new());
    for name in graph.callees_first(names) {
        let Some(index) = module.function_index(name) else { continue };
        let callees = graph.callees(name).iter().filter_map(|&callee| module.function_index(callee));
        round_of[index] = callees.map(|callee| round_of[callee] + 1).max().unwrap_or(0);
        rounds.resize_with(rounds.len().max(round_of[index] + 1), Vec::new);
        rounds[round_of[index]].push((index, module.functions_mut()[index].body.take()));
    }
    for mut round in rounds {
        let infer = |(index, body): &mut (usize, Option<Body>)| {
            let (function, types) = (&module.functions()[*index], &Types::new(&cx, target));
            inference::infer(module, function, body.as_mut(), passed_to_drivers.contains(&function.name), types, layout)
                .map_err(|error| error.at_location(&cx, function.location).in_symbol(cx.text(function.name)))
        };
        let signatures = map_by_size(&mut round, |(_, body)| body.as_ref().map_or(0, Body::op_count), infer);
        for ((index, body), signature) in round.into_iter().zip(signatures) {
            (module.functions_mut()[index].ty, module.functions_mut()[index].body) = (signature?, body);
        }
    }
    Ok(())
}

/// The functions that something mentions without calling, such as an enqueued block, which must take byte pointers.
fn functions_used_as_values(module: &Module, graph: &SymbolGraph, functions: &[Name]) -> FxHashSet<Name> {
    let mut found = FxHashSet::default();
    for &user in functions {
        let mentioned = graph.mentions(user).iter().copied().filter(|&name| module.function_index(name).is_some());
        if mentioned.clone().count() != graph.callees(user).len() {
            let called: FxHashSet<&Name> = graph.callees(user).iter().collect();
            found.extend(mentioned.filter(|name| !called.contains(name)));
        }
    }
    found
}
