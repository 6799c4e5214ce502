//! Functions of scalars that a module gets once, however often it uses them.

use smallvec::SmallVec;
use spirula_core::{Builder, Context, Function, Linkage, Name, Type, Value};
use spirula_spv as spv;

use crate::expression::{Term, with_code};

/// The function that gives what `formula` makes of its parameters.
pub(super) fn define(
    cx: &Context,
    name: Name,
    result: Type,
    parameters: &[Type],
    formula: impl for<'c> FnOnce(&[Term<'c>]) -> Term<'c>,
) -> Function {
    let mut function = Function::new(name, cx.function_type(result, parameters));
    function.linkage = Linkage::Internal;
    let mut builder = Builder::define(cx, &mut function);
    let parameters = builder.arguments().to_vec();
    with_code(&mut builder, |code| {
        let parameters: Vec<Term<'_>> = parameters.iter().map(|&parameter| code.term(parameter)).collect();
        code.effect(spv::ReturnValue, &[formula(&parameters).value]);
    });
    function
}

/// The results of a call for each lane of `operands`.
pub(super) fn call_by_lane<'c>(name: Name, result: Type, operands: &[Term<'c>]) -> Vec<Term<'c>> {
    let code = operands[0].code;
    let call = |lane| {
        let arguments = operands.iter().map(|operand| operand.member(lane).value);
        let operands: SmallVec<[Value; 4]> = [code.cx.address(Type::PTR, name)].into_iter().chain(arguments).collect();
        code.op(spv::FunctionCall, result, &operands)
    };
    (0..operands[0].lane_count()).map(call).collect()
}
