//! Works on the functions of a module, on several threads where that pays.

use rayon::prelude::*;
use spirula_core::{Body, Function, Module};

/// Below this many operations, waking other threads costs more than it saves.
const PARALLEL_OPS: usize = 20_000;

/// What `inspect` gives for each function of `module`, in order.
pub(crate) fn map_functions<T: Send>(module: &Module, inspect: impl Fn(&Function) -> T + Sync) -> Vec<T> {
    let mut functions: Vec<&Function> = module.functions().iter().collect();
    map_by_size(&mut functions, |function| function.body.as_ref().map_or(0, Body::op_count), |each| inspect(each))
}

/// Whether the body of any function of `module` passes `test`.
pub(crate) fn any_body(module: &Module, test: impl Fn(&Body) -> bool + Sync) -> bool {
    map_functions(module, |function| function.body.as_ref().is_some_and(&test)).contains(&true)
}

/// What `work` gives for each of `items`, in order. `size` counts the operations of one.
pub(crate) fn map_by_size<I: Send, T: Send>(
    items: &mut [I],
    size: impl Fn(&I) -> usize,
    work: impl Fn(&mut I) -> T + Sync,
) -> Vec<T> {
    let sizes = items.iter().map(&size).filter(|&size| size > 0);
    if sizes.clone().nth(1).is_none() || sizes.sum::<usize>() < PARALLEL_OPS {
        return items.iter_mut().map(work).collect();
    }
    // Large functions tend to be neighbours, and a thread cannot hand on part of a range that it has begun.
    items.par_iter_mut().with_max_len(1).map(&work).collect()
}
