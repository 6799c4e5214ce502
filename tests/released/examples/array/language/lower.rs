//! Three passes that take the `array` dialect to the `llvm` dialect. Each leaves IR that verifies and prints.

use spirula::ir::{Builder, Edge, Function, Module, Op, Type, Value};
use spirula::passes::Session;
use spirula::passes::driver::{Rewrite, Scope, for_each_body, rewrite_ops};
use spirula::{Error, Result, llvm};

use super::dialect as array;

/// Removes the array type: each work item computes one element.
pub fn elements(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let array_type = array::array_type(module.context());
    for_each_body(module, session, |scope, body| {
        let blocks = body.all_regions().into_iter().flat_map(|region| body.blocks(region));
        let arguments = blocks.flat_map(|&block| body.arguments(block)).copied();
        for value in arguments.chain(body.all_ops().flat_map(|op| body.results(op))).collect::<Vec<_>>() {
            if body.type_of(scope.cx, value) == array_type {
                body.set_type(value, Type::I32);
            }
        }
        rewrite_ops(scope.cx, body, |b, op| {
            Ok(match (b.body.kind(op), b.body.operands(op)) {
                (array::Splat, &[scalar]) => Rewrite::Replace(scalar),
                (array::Read, &[buffer]) => {
                    let pointer = own_element(scope, b, buffer);
                    Rewrite::Replace(llvm::Load::build(b, Type::I32, pointer))
                }
                (array::Write, &[buffer, value]) => {
                    let pointer = own_element(scope, b, buffer);
                    llvm::Store::build(b, pointer, value);
                    Rewrite::Erase
                }
                _ => Rewrite::Keep,
            })
        })
    })
}

/// The address of this work item's element of `buffer`.
fn own_element(scope: &mut Scope<'_>, b: &mut Builder<'_>, buffer: Value) -> Value {
    let cx = b.cx;
    let global_id = Function::new(cx.name("_Z13get_global_idj"), cx.function_type(Type::I64, &[Type::I32]));
    let index = b.op(llvm::Call, Type::I64, &[global_id.address(cx), cx.int(Type::I32, 0)]);
    scope.add_function(global_id);
    llvm::GetElementPtr::build(b, b.type_of(buffer), buffer, &[index], cx.type_attribute(Type::I32))
}

/// Removes regions: each `repeat` becomes a loop of blocks.
pub fn loops(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        rewrite_ops(scope.cx, body, |b, op| match array::Repeat::view(b.cx, b.body, op) {
            Some(repeat) => lower_repeat(b, &repeat).map(Rewrite::Replace),
            None => Ok(Rewrite::Keep),
        })
    })
}

fn lower_repeat(b: &mut Builder<'_>, repeat: &array::Repeat) -> Result<Value> {
    let cx = b.cx;
    let count = array::as_times(cx, repeat.count).ok_or_else(|| Error::internal("the count was verified"))?;
    // Inner loops are lowered first, so the region may by now have several blocks.
    let region = b.body.regions(repeat.op)[0];
    let blocks = std::mem::take(b.body.blocks_mut(region));
    let (header, exit) = (blocks[0], b.new_block(&[]));
    let done = b.body.add_argument(header, Type::I32);
    b.branch(llvm::Br, &[], [Edge::new(header, &[repeat.first, cx.literal(0)])]);
    blocks.into_iter().for_each(|block| b.enter(block));

    let last = b.block();
    let yielded = b.body.ops_mut(last).pop().and_then(|op| array::Yield::view(cx, b.body, op));
    let next = yielded.ok_or_else(|| Error::internal("the yield was verified"))?.next;
    let done = b.binary(llvm::Add, done, cx.literal(1));
    let again = llvm::ICmp::build(b, Type::BOOL, done, cx.literal(count), cx.str_attribute("ult"));
    b.branch(llvm::CondBr, &[again], [Edge::new(header, &[next, done]), Edge::new(exit, &[])]);
    b.enter(exit);
    Ok(next)
}

/// Removes the rest of the dialect.
pub fn arithmetic(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| rewrite_ops(scope.cx, body, lower_arithmetic))
}

fn lower_arithmetic(b: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    match b.body.kind(op) {
        array::Add => b.body.set_kind(op, llvm::Add),
        array::Sub => b.body.set_kind(op, llvm::Sub),
        array::Mul => b.body.set_kind(op, llvm::Mul),
        _ => {}
    }
    Ok(Rewrite::Keep)
}
