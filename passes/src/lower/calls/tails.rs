//! Tells which calls are the last thing that their caller does, so that the callee may take over its frame.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Context, Interface, Module, Name, Op, Value};
use spirula_llvm as llvm;

use crate::analysis::Uses;

/// How many empty blocks may lie between a call and the return.
const MOST_JUMPS: usize = 64;

/// Whether `rest`, the operations after `call` in its block, only return its result.
pub(super) fn only_returns(cx: &Context, body: &Body, call: Op, rest: &[Op]) -> bool {
    let (mut result, mut rest) = (body.result(call).into_iter().collect::<Vec<Value>>(), rest);
    for _ in 0..MOST_JUMPS {
        let &[last] = rest else { return false };
        match (cx.interface(body, last), body.edges(last)) {
            (Some(Interface::Return), _) => {
                return body.operands(last).first().map_or(result.is_empty(), |value| result.contains(value));
            }
            (Some(Interface::Jump), [edge]) => {
                let passed = body.arguments(edge.target).iter().zip(&edge.arguments);
                let copies: Vec<Value> =
                    passed.filter(|(_, value)| result.contains(value)).map(|(&copy, _)| copy).collect();
                result.extend(copies);
                rest = body.ops(edge.target);
            }
            _ => return false,
        }
    }
    false
}

/// Whether the address of one of the body's variables may be in use during a call of one of `members`.
pub(super) fn lends_variables(module: &Module, body: &Body, members: &FxHashSet<Name>) -> bool {
    let (cx, uses) = (module.context(), Uses::new(body));
    let allocas = body.root_ops().filter(|&op| body.kind(op) == llvm::Alloca);
    let mut pending: Vec<Value> = allocas.map(|op| body.first_result(op)).collect();
    while let Some(address) = pending.pop() {
        for &user in uses.users(address) {
            match (body.kind(user), cx.interface(body, user)) {
                (_, Some(Interface::Address(_))) => pending.push(body.first_result(user)),
                (llvm::Load | llvm::ICmp, _) | (_, Some(Interface::Copy | Interface::Fill | Interface::Lifetime)) => {}
                (llvm::Store, _) if body.operands(user)[1] != address => {}
                (llvm::Call, _) if only_borrows(module, body, user, address, members) => {}
                _ => return true,
            }
        }
    }
    false
}

/// Whether `call` leaves the cycle, and its callee promises not to keep `address`.
fn only_borrows(module: &Module, body: &Body, call: Op, address: Value, members: &FxHashSet<Name>) -> bool {
    let (cx, operands) = (module.context(), body.operands(call));
    let callee = cx.symbol(operands[0]).filter(|name| !members.contains(name)).and_then(|name| module.function(name));
    callee.is_some_and(|callee| {
        let mut positions = (0..).zip(&operands[1..]).filter(|&(_, &argument)| argument == address);
        positions.all(|(position, _)| cx.get(callee.parameter_attributes(cx, position), "nocapture").is_some())
    })
}
