//! Which functions' accesses to buffers a barrier or an atomic operation may have to order.
//!
//! In the GLSL450 memory model those order only `Coherent` accesses; any other may stay in a cache that one invocation
//! alone sees. A coherent access is slower, so only the kernels that order buffers, and their callees, get them.

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Context, Function, Module, Name, Type, TypeKind};
use spirula_spv::{self as spv, decoration};

use super::atomics::orders_buffers;
use crate::analysis::SymbolGraph;

pub(super) fn ordered_functions(module: &Module) -> FxHashSet<Name> {
    let cx = module.context();
    let orders = |function: &&Function| {
        function.body.as_ref().is_some_and(|body| body.root_ops().any(|op| orders_buffers(cx, body, op)))
    };
    let mut ordering: FxHashSet<Name> = module.functions().iter().filter(orders).map(|f| f.name).collect();
    if ordering.is_empty() || module.functions().iter().all(|function| function.is_kernel) {
        return ordering;
    }
    let graph = SymbolGraph::new(module);
    let kernels = || module.functions().iter().filter(|function| function.is_kernel).map(|kernel| kernel.name);
    for caller in graph.callees_first(kernels()) {
        if graph.callees(caller).iter().any(|callee| ordering.contains(callee)) {
            ordering.insert(caller);
        }
    }
    graph.callees_first(kernels().filter(|kernel| ordering.contains(kernel))).into_iter().collect()
}

/// A block whose one member is a coherent `ty`. A device address has no variable, so only a member can say that.
pub(super) fn coherent_block(cx: &Context, ty: Type) -> Type {
    let of_member = |words: &[u32]| {
        let entry: Vec<Attribute> = [0].iter().chain(words).map(|&word| cx.int_attribute(word)).collect();
        cx.array_attribute(&entry)
    };
    let members = cx.array_attribute(&[of_member(&[decoration::Offset, 0]), of_member(&[decoration::Coherent])]);
    let attributes =
        cx.with(spv::decorate(cx, Attribute::EMPTY, &[decoration::Block]), "spv.member_decorations", members);
    cx.intern_type(TypeKind::Struct { fields: &[ty], packed: false, attributes })
}
