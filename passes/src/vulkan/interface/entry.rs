//! Code that runs first in a function, and takes the place of variables' addresses.

use rustc_hash::FxHashMap;
use spirula_core::{Body, Builder, Constant, ConstantKind, Context, Name, Op, Region, Value};
use spirula_llvm as llvm;

use crate::expression::{Code, Term, with_code};

/// Runs `write`, which builds no branches, after the allocas that `body` starts with.
pub(super) fn at_entry<R>(cx: &Context, body: &mut Body, write: impl FnOnce(Code<'_>) -> R) -> R {
    let entry = body.blocks(Region::ROOT)[0];
    let is_fixed_alloca = |&&op: &&Op| body.kind(op) == llvm::Alloca && body.operands(op)[0].is_constant();
    let leading = body.ops(entry).iter().take_while(is_fixed_alloca).count();
    let rest = body.ops_mut(entry).split_off(leading);
    let result = with_code(&mut Builder::new(cx, body, Region::ROOT, entry), write);
    body.ops_mut(entry).extend(rest);
    result
}

/// Offers the address of each symbol that `body` mentions to `replace`, once. A constant that holds an address which it
/// replaces is built anew.
pub(super) fn replace_addresses(
    cx: &Context,
    body: &mut Body,
    mut replace: impl for<'c> FnMut(Name, Term<'c>) -> Option<Term<'c>>,
) {
    let ops: Vec<Op> = body.root_ops().collect();
    let uses = ops.iter().flat_map(|&op| body.uses(op));
    let constants: Vec<Value> = uses.filter(|&value| value.is_constant() && cx.bits(value).is_none()).collect();
    let mut replacements = FxHashMap::default();
    at_entry(cx, body, |code| {
        for constant in constants {
            rebuild(code, constant, &mut replacements, &mut replace);
        }
    });
    for op in ops {
        body.map_uses(op, |value| replacements.get(&value).copied().unwrap_or(value));
    }
}

fn rebuild<'c>(
    code: Code<'c>,
    constant: Value,
    replacements: &mut FxHashMap<Value, Value>,
    replace: &mut impl FnMut(Name, Term<'c>) -> Option<Term<'c>>,
) -> Value {
    if let Some(&known) = replacements.get(&constant) {
        return known;
    }
    let Some(Constant { ty, kind }) = code.cx.constant(constant) else { return constant };
    let old = code.cx.constant_operands(constant);
    let new: Vec<Value> = old.iter().map(|&operand| rebuild(code, operand, replacements, replace)).collect();
    let rebuilt = match kind {
        ConstantKind::Address(name) => replace(name, code.term(constant)).map_or(constant, |term| term.value),
        _ if new == old => constant,
        ConstantKind::Expression { kind, attributes, .. } => code.op_with_attributes(kind, attributes, ty, &new).value,
        _ => code.construct(ty, new.iter().map(|&member| code.term(member))).value,
    };
    replacements.insert(constant, rebuilt);
    rebuilt
}
