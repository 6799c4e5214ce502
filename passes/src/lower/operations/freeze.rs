//! Removes `freeze`. SPIR-V has no poison, but drivers turn flags back into it, so the operations that feed a `freeze`
//! lose the flags that could make their results poison.

use spirula_core::{Body, ConstantKind, Context, Definition, Flags, Value};
use spirula_llvm as llvm;

/// The flags that allow another result, and never poison.
const HARMLESS: Flags = Flags::FAST.difference(Flags::NNAN).difference(Flags::NINF);

pub(super) fn make_operands_defined(cx: &Context, body: &mut Body) {
    if !body.may_contain(|kind| kind == llvm::Freeze) {
        return;
    }
    let mut incoming = vec![Vec::new(); body.value_count()];
    let mut pending = Vec::new();
    for op in body.all_ops() {
        for edge in body.edges(op) {
            for (argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                argument.local_index().inspect(|&index| incoming[index].push(value));
            }
        }
        if body.kind(op) == llvm::Freeze {
            pending.extend_from_slice(body.operands(op));
        }
    }
    let mut is_seen = vec![false; body.value_count()];
    while let Some(value) = pending.pop() {
        let Some(index) = value.local_index().filter(|&index| !std::mem::replace(&mut is_seen[index], true)) else {
            continue;
        };
        match body.definition(value) {
            Some(Definition::Result(op)) if cx.has_traits(body.kind(op), spirula_core::Traits::PURE) => {
                body.set_flags(op, body.flags(op) & HARMLESS);
                pending.extend_from_slice(body.operands(op));
            }
            _ => pending.append(&mut incoming[index]),
        }
    }
}

/// `value`, with zero for each part that is an undefined constant.
pub(super) fn frozen(cx: &Context, value: Value) -> Value {
    match cx.constant(value).map(|constant| (constant.ty, constant.kind)) {
        Some((ty, ConstantKind::Undef | ConstantKind::Poison)) => cx.zero(ty),
        Some((ty, ConstantKind::Composite(members))) => {
            cx.composite(ty, &members.iter().map(|&member| frozen(cx, member)).collect::<Vec<_>>())
        }
        _ => value,
    }
}
