//! OpenCL C's blocks. Clang stores the address of a block's code in its literal, but always calls that code directly.
//! SPIR-V has no such addresses, so they become null.

use rustc_hash::FxHashSet;
use spirula_core::{ConstantKind, Context, Module, Result, Value};
use spirula_llvm as llvm;

use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

pub(super) fn forget_addresses(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    let functions = module.functions().iter().filter(|function| !function.is_kernel);
    let names = functions.filter(|function| {
        let name = cx.text(function.name);
        name.contains("_block_invoke") && !name.ends_with("_kernel")
    });
    let addresses: FxHashSet<Value> = names.map(|function| function.address(cx)).collect();
    if addresses.is_empty() {
        return Ok(());
    }
    for global in module.globals_mut() {
        if let Some(ConstantKind::Composite(fields)) = global.initializer.and_then(|value| cx.constant_kind(value)) {
            let fields: Vec<Value> = fields.iter().map(|&field| without_address(cx, &addresses, field)).collect();
            global.initializer = Some(cx.composite(global.ty, &fields));
        }
    }
    for_each_body(module, session, |_, body| {
        rewrite_ops(cx, body, |builder, op| {
            Ok(match (builder.body.kind(op), builder.body.operands(op)) {
                (llvm::AddrSpaceCast, [code]) if addresses.contains(code) => {
                    Rewrite::Replace(cx.zero(builder.body.result_type(op)))
                }
                _ => Rewrite::Keep,
            })
        })
    })
}

fn without_address(cx: &Context, addresses: &FxHashSet<Value>, field: Value) -> Value {
    match (cx.constant(field), cx.constant_operands(field)) {
        (Some(cast), [code]) if addresses.contains(code) => cx.zero(cast.ty),
        _ => field,
    }
}
