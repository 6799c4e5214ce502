//! The calls that SPIR-V forbids: a recursive one, and one to an entry point.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Attribute, Builder, Error, Function, Linkage, Module, Name, Op, Result, Type, Value};
use spirula_llvm as llvm;

use crate::analysis::SymbolGraph;

pub(super) fn refuse_recursion(module: &Module, graph: &SymbolGraph) -> Result<()> {
    let cx = module.context();
    let mut finished = FxHashSet::default();
    for caller in graph.callees_first(module.functions().iter().map(|function| function.name)) {
        if let Some(&callee) = graph.callees(caller).iter().find(|callee| !finished.contains(*callee))
            && let Some(body) = module.function(caller).and_then(|function| function.body.as_ref())
        {
            let error = Error::unsupported(format!(
                "the call to `@{}` is recursive, and a kernel has no call stack",
                cx.text(callee)
            ))
            .with_help("run `lower-calls` first, which takes the recursion of the `llvm` dialect")
            .in_symbol(cx.text(caller));
            let calls_it = |&op: &Op| {
                cx.is_call(body.kind(op))
                    && body.operands(op).first().and_then(|&first| cx.symbol(first)) == Some(callee)
            };
            return Err(body.all_ops().find(calls_it).into_iter().fold(error, |error, op| error.at_op(cx, body, op)));
        }
        finished.insert(caller);
    }
    Ok(())
}

/// Moves the body of each kernel that is also called into a function of its own, which the kernel and its callers call.
pub(super) fn wrap_called_kernels(module: &mut Module, graph: &SymbolGraph) -> Result<()> {
    let cx = module.context().clone();
    let called: FxHashSet<Name> = module.functions().iter().flat_map(|f| graph.callees(f.name)).copied().collect();
    let mut moved: FxHashMap<Value, Value> = FxHashMap::default();
    for index in 0..module.functions().len() {
        let kernel = &module.functions()[index];
        if !(kernel.is_kernel && kernel.body.is_some() && called.contains(&kernel.name)) {
            continue;
        }
        let mut inner = Function::new(module.fresh_name(&format!("{}.body", cx.text(kernel.name))), kernel.ty);
        let kernel = &mut module.functions_mut()[index];
        (inner.linkage, inner.location, inner.body) = (Linkage::Internal, kernel.location, kernel.body.take());
        inner.attributes = cx.without(cx.without(kernel.attributes, "llvm.metadata"), "spv.execution_modes");
        moved.insert(kernel.address(&cx), inner.address(&cx));
        let result = cx.signature(kernel.ty).0;
        let mut builder = Builder::define(&cx, kernel);
        builder.location = inner.location;
        let operands = [&[inner.address(&cx)], builder.arguments()].concat();
        let results: &[Type] = if result == Type::VOID { &[] } else { &[result] };
        let call = builder.create(llvm::Call, results, &operands, Attribute::EMPTY);
        let returned = builder.body.result(call);
        llvm::Return::build(&mut builder, returned.as_slice());
        module.add_function(inner)?;
    }
    if moved.is_empty() {
        return Ok(());
    }
    for body in module.functions_mut().iter_mut().filter_map(|function| function.body.as_mut()) {
        for op in body.all_ops().filter(|&op| cx.is_call(body.kind(op))).collect::<Vec<_>>() {
            if let Some(callee) = body.operands_mut(op).first_mut() {
                *callee = moved.get(callee).copied().unwrap_or(*callee);
            }
        }
    }
    Ok(())
}
