//! `vulkan-float-controls` asks for NaNs, infinities and signed zeros to be kept, which Vulkan does not by default.

use rustc_hash::FxHashMap;
use spirula_core::{Body, Context, Flags, Module, Name, Result, Traits, Type};
use spirula_spv::{capability, execution_mode};

use crate::analysis::SymbolGraph;
use crate::manager::Session;

const FORMATS: [(Type, u32); 3] = [(Type::F16, 16), (Type::F32, 32), (Type::F64, 64)];

pub(crate) fn preserve_special_floats(module: &mut Module, session: &Session<'_>) -> Result<()> {
    if !session.target.allows_capability(capability::SignedZeroInfNanPreserve) {
        return Ok(());
    }
    let (cx, graph) = (module.context().clone(), SymbolGraph::new(module));
    let mut needs: FxHashMap<Name, [bool; 3]> = FxHashMap::default();
    for name in graph.callees_first(module.functions().iter().map(|function| function.name)) {
        let body = module.function(name).and_then(|function| function.body.as_ref());
        let own = body.map(|body| strict_formats(&cx, body)).unwrap_or_default();
        let called = graph.callees(name).iter().filter_map(|callee| needs.get(callee));
        needs.insert(name, called.fold(own, |all, more| [0, 1, 2].map(|index| all[index] || more[index])));
    }
    for kernel in module.functions_mut().iter_mut().filter(|function| function.is_kernel) {
        for (&(_, width), _) in FORMATS.iter().zip(needs[&kernel.name]).filter(|&(_, is_needed)| is_needed) {
            let mode = cx
                .array_attribute(&[execution_mode::SignedZeroInfNanPreserve, width].map(|word| cx.int_attribute(word)));
            if !cx.get_items(kernel.attributes, "spv.execution_modes").contains(&mode) {
                kernel.attributes = cx.with_item(kernel.attributes, "spv.execution_modes", mode);
            }
        }
    }
    Ok(())
}

/// For each of [`FORMATS`], whether `body` computes with it without permission to ignore those values.
fn strict_formats(cx: &Context, body: &Body) -> [bool; 3] {
    let mut is_strict = [false; 3];
    for op in body.root_ops() {
        if cx.has_traits(body.kind(op), Traits::ELEMENTWISE)
            && !body.flags(op).contains(Flags::NNAN | Flags::NINF | Flags::NSZ)
        {
            let first = body.operands(op).first().map_or(Type::VOID, |&operand| body.type_of(cx, operand));
            let types = [first, body.result_type(op)].map(|ty| cx.scalar_type(ty));
            is_strict = [0, 1, 2].map(|index| is_strict[index] || types.contains(&FORMATS[index].0));
        }
    }
    is_strict
}
