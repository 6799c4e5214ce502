//! What the generic passes can tell of an operation from its operands alone.

use spirula_core::{Body, Context, Interface, Module, Op, Value};

use crate::manager::Session;

/// Computes operations on constants, with their dialects' evaluators.
#[derive(Clone, Copy)]
pub(super) struct Folding {
    is_enabled: bool,
    folds_floats: bool,
}

impl Folding {
    pub(super) fn new(module: &Module, session: &Session<'_>) -> Folding {
        Folding {
            is_enabled: session.rewriting.folds_constants(session.target),
            folds_floats: session.has_default_floats(module),
        }
    }

    /// What stands for the result of `op`, if it has these `operands`. Poison is left for the device to make.
    #[inline]
    pub(super) fn result(self, cx: &Context, body: &Body, op: Op, operands: &[Value]) -> Option<Value> {
        if !(operands.first()?.is_constant() && self.is_enabled && body.results(op).len() == 1) {
            return None;
        }
        if let (Some(Interface::Select), Some(condition)) = (cx.interface(body, op), cx.bits(operands[0])) {
            return Some(operands[if condition == 0 { 2 } else { 1 }]);
        }
        let ty = body.result_type(op);
        let has_floats =
            || operands.iter().map(|&v| body.type_of(cx, v)).chain([ty]).any(|ty| cx.float_kind(ty).is_some());
        if !operands.iter().all(|operand| operand.is_constant()) || !self.folds_floats && has_floats() {
            return None;
        }
        cx.fold(body.kind(op), body.flags(op), body.attributes(op), ty, operands)
            .filter(|&value| !cx.is_undefined(value))
    }
}

/// The edge that the terminator `op` takes, if its first operand is `selector` and that decides it.
pub(super) fn taken_edge(cx: &Context, body: &Body, op: Op, selector: Value) -> Option<usize> {
    let is_zero = selector.is_constant().then(|| cx.big_bits(selector))??.bits() == 0;
    match cx.interface(body, op)? {
        Interface::Branch => Some(is_zero.into()),
        Interface::Switch => {
            Some(body.operands(op)[1..].iter().position(|&case| case == selector).map_or(0, |at| at + 1))
        }
        _ => None,
    }
}
