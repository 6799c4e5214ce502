//! Looks at the functions of a module, on several threads where that pays.

use rayon::prelude::*;
use spirula_core::{Body, Function, Module};

/// Below this many operations, waking other threads costs more than it saves.
const PARALLEL_OPS: usize = 20_000;

/// What `inspect` gives for each function of `module`, in order.
pub(crate) fn map_functions<T: Send>(module: &Module, inspect: impl Fn(&Function) -> T + Sync) -> Vec<T> {
    let functions = module.functions();
    if is_worth_threads(functions.iter().filter_map(|function| function.body.as_ref())) {
        functions.par_iter().map(&inspect).collect()
    } else {
        functions.iter().map(inspect).collect()
    }
}

/// Whether to work on `bodies` in parallel.
pub(crate) fn is_worth_threads<'a>(bodies: impl Iterator<Item = &'a Body> + Clone) -> bool {
    bodies.clone().nth(1).is_some() && bodies.map(Body::op_count).sum::<usize>() >= PARALLEL_OPS
}
