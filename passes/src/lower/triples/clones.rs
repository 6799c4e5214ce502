//! Clones each function whose callers pass it pointers into different kinds of memory, once for each combination.

use rustc_hash::FxHashMap;
use spirula_core::{Body, Function, Linkage, Module, Name, Op, Result};
use spirula_llvm::{self as llvm, space};

use crate::analysis::AddressSpaces;

/// Each round tells apart the callers of one more level of calls.
const MOST_ROUNDS: usize = 64;

/// The clones together may have this many times the module's operations, and [`SPARE_OPERATIONS`] more.
const GROWTH: usize = 8;
const SPARE_OPERATIONS: usize = 100_000;

/// For each parameter that is a generic pointer, its space if that is known.
type Spaces = Vec<Option<u32>>;

/// Clones until the analysis, which it gives, has nothing more to gain.
pub(crate) fn separate_callers(module: &mut Module) -> Result<AddressSpaces> {
    let size = |function: &Function| function.body.as_ref().map_or(0, Body::op_count);
    let mut budget = GROWTH * module.functions().iter().map(size).sum::<usize>() + SPARE_OPERATIONS;
    let (mut clones, mut originals) = (FxHashMap::<(Name, Spaces), Name>::default(), FxHashMap::default());
    for _ in 0..MOST_ROUNDS {
        let analysis = AddressSpaces::new(module);
        let mut has_changed = false;
        for (caller, call, callee, spaces) in calls_that_know_more(module, &analysis) {
            let (cx, function) = (&module.context().clone(), &module.functions()[callee]);
            let (old, original) = (function.name, originals.get(&function.name).copied().unwrap_or(function.name));
            let new = match (clones.get(&(original, spaces.clone())), budget.checked_sub(size(function))) {
                (Some(&known), _) => known,
                (None, None) => continue,
                (None, Some(rest)) => {
                    let mut clone = function.clone();
                    let name = module.fresh_name(&clone_name(cx.text(original), &spaces));
                    (budget, clone.name, clone.linkage) = (rest, name, Linkage::Internal);
                    module.add_function(clone)?;
                    originals.insert(name, original);
                    *clones.entry((original, spaces)).or_insert(name)
                }
            };
            if let Some(body) = module.functions_mut()[caller].body.as_mut().filter(|_| new != old) {
                body.operands_mut(call)[0] = cx.address(spirula_core::Type::PTR, new);
                has_changed = true;
            }
        }
        if !has_changed {
            return Ok(analysis);
        }
    }
    Ok(AddressSpaces::new(module))
}

fn clone_name(original: &str, spaces: &Spaces) -> String {
    let word = |space: &Option<u32>| match *space {
        Some(space::PRIVATE) => "private",
        Some(space::GLOBAL) => "global",
        Some(space::CONSTANT) => "constant",
        Some(space::LOCAL) => "local",
        _ => "generic",
    };
    [original].into_iter().chain(spaces.iter().map(word)).collect::<Vec<_>>().join(".")
}

/// Each call that knows the space of an argument of which its callee does not: the positions of both functions, and the
/// spaces that the call passes.
fn calls_that_know_more(module: &Module, analysis: &AddressSpaces) -> Vec<(usize, Op, usize, Spaces)> {
    let (cx, mut calls) = (module.context(), Vec::new());
    let generic = cx.pointer_type(space::GENERIC);
    for (caller, body) in module.functions().iter().enumerate().filter_map(|(at, each)| Some((at, each.body.as_ref()?)))
    {
        for call in body.all_ops().filter(|&op| body.kind(op) == llvm::Call) {
            let callee = cx.symbol(body.operands(call)[0]).and_then(|name| module.function_index(name));
            let Some((callee, inner)) = callee.and_then(|at| Some((at, module.functions()[at].body.as_ref()?))) else {
                continue;
            };
            let (mut spaces, mut knows_more) = (Spaces::new(), false);
            for (&parameter, &argument) in inner.parameters().iter().zip(&body.operands(call)[1..]) {
                if inner.type_of(cx, parameter) == generic {
                    let (passed, taken) =
                        (analysis.of(caller, argument).space(), analysis.of(callee, parameter).space());
                    knows_more |= passed.is_some() && taken.is_none();
                    spaces.push(passed.or(taken));
                }
            }
            calls.extend(knows_more.then_some((caller, call, callee, spaces)));
        }
    }
    calls
}
