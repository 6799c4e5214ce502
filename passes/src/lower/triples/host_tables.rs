//! The constant tables of a host's code that only its linker could fill in.

use rustc_hash::FxHashSet;
use spirula_core::{ConstantKind, Context, Global, Module, Name, OpKind, Result, Type, Value};
use spirula_llvm as llvm;

use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

/// Each C++ class with virtual methods has a description, which starts with a vtable of the run-time library. Only
/// `dynamic_cast` and exceptions would read that, and they need the library's functions too.
pub(super) fn define_type_information(module: &mut Module) {
    let cx = &module.context().clone();
    let is_of_library = |global: &&mut Global| cx.text(global.name).starts_with("_ZTVN10__cxxabiv1");
    for global in module.globals_mut().iter_mut().filter(is_of_library).filter(|global| global.initializer.is_none()) {
        global.ty = cx.array_type(Type::I64, 3);
        (global.initializer, global.is_constant) = (Some(cx.zero(global.ty)), true);
    }
}

/// Position-independent code lists addresses as 32-bit distances from their table, and reads them with
/// `llvm.load.relative`. SPIR-V has no constant for the distance between two variables, so this lists the addresses.
pub(super) fn make_absolute(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, mut tables) = (&module.context().clone(), FxHashSet::<Name>::default());
    for global in module.globals_mut().iter_mut().filter(|global| cx.text(global.name).ends_with(".rel")) {
        let entries = global.initializer.map_or(&[][..], |entries| cx.constant_operands(entries));
        let addresses: Option<Vec<Value>> = entries.iter().map(|&entry| target_of(cx, entry, global.name)).collect();
        if let Some(addresses) = addresses.filter(|addresses| !addresses.is_empty()) {
            global.ty = cx.array_type(Type::PTR, addresses.len() as u64);
            global.initializer = Some(cx.composite(global.ty, &addresses));
            global.attributes = cx.without(global.attributes, "align");
            tables.insert(global.name);
        }
    }
    if tables.is_empty() {
        return Ok(());
    }
    for_each_body(module, session, |_, body| {
        rewrite_ops(cx, body, |builder, op| {
            let is_read = cx.get_str(builder.body.attributes(op), "name") == Some("load.relative");
            match *builder.body.operands(op) {
                [table, offset] if is_read && cx.symbol(table).is_some_and(|name| tables.contains(&name)) => {
                    // Entries are twice as long now.
                    let entry =
                        llvm::GetElementPtr::build(builder, Type::PTR, table, &[offset], cx.type_attribute(Type::I16));
                    Ok(Rewrite::Replace(llvm::Load::build(builder, Type::PTR, entry)))
                }
                _ => Ok(Rewrite::Keep),
            }
        })
    })
}

/// The address in `trunc(ptrtoint(address) - ptrtoint(table))`.
fn target_of(cx: &Context, entry: Value, table: Name) -> Option<Value> {
    let operands_of = |wanted: OpKind, constant: Value| match cx.constant_kind(constant)? {
        ConstantKind::Expression { kind, operands, .. } if kind == wanted => Some(operands),
        _ => None,
    };
    let &[target, base] = operands_of(llvm::Sub, operands_of(llvm::Trunc, entry)?[0])? else { return None };
    let (target, base) = (operands_of(llvm::PtrToInt, target)?[0], operands_of(llvm::PtrToInt, base)?[0]);
    (cx.symbol(base) == Some(table) && cx.constant(target)?.ty == Type::PTR).then_some(target)
}
