//! Brings each `alloca` of a fixed size to the start of the function, as one element, which is where SPIR-V has variables.

use spirula_core::{AttributeKind, Body, ConstantKind, Context, Error, Op, Region, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv as spv;

/// Whether `op` is a variable once [`gather`] has run.
#[inline]
pub(super) fn is_variable(body: &Body, op: Op) -> bool {
    body.kind(op) == spv::Variable || (body.kind(op) == llvm::Alloca && body.operands(op)[0].is_constant())
}

pub(super) fn gather(cx: &Context, body: &mut Body, layout: &DataLayout) -> Result<()> {
    let Some(&entry) = body.blocks(Region::ROOT).first() else { return Ok(()) };
    let variables: Vec<Op> = body.root_ops().filter(|&op| is_variable(body, op)).collect();
    for &op in &variables {
        make_single(cx, body, op, layout).map_err(|error| error.at_op(cx, body, op))?;
    }
    if body.ops(entry).starts_with(&variables) {
        return Ok(());
    }
    for block in body.blocks(Region::ROOT).to_vec() {
        let others = body.ops(block).iter().copied().filter(|&op| !is_variable(body, op));
        let first = if block == entry { &variables[..] } else { &[] };
        *body.ops_mut(block) = first.iter().copied().chain(others).collect();
    }
    Ok(())
}

fn make_single(cx: &Context, body: &mut Body, op: Op, layout: &DataLayout) -> Result<()> {
    let Some(alloca) = llvm::Alloca::view(cx, body, op) else { return Ok(()) };
    if !matches!(cx.type_kind(body.result_type(op)), TypeKind::Pointer(llvm::space::PRIVATE)) {
        return Err(Error::unsupported("an `alloca` must be in address space 0").with_help("make it a global variable"));
    }
    let element = cx.as_type(alloca.element).unwrap_or(Type::I8);
    let array = match cx.constant_kind(alloca.count) {
        Some(ConstantKind::Bits(0 | 1) | ConstantKind::Undef | ConstantKind::Poison) => return Ok(()),
        Some(ConstantKind::Bits(count)) if layout.size(cx, element).checked_mul(count).is_some() => {
            cx.array_type(element, count)
        }
        Some(ConstantKind::Expression { .. }) => {
            let length = cx.intern_attribute(AttributeKind::Constant(alloca.count));
            let element = if cx.is_pointer(element) { layout.size_type() } else { element };
            cx.intern_type(TypeKind::Dialect("spirv.Array", &[cx.type_attribute(element), length, cx.int_attribute(0)]))
        }
        _ => return Err(Error::limit("the `alloca` is larger than the address space")),
    };
    body.set_attributes(op, cx.with(body.attributes(op), "element", cx.type_attribute(array)));
    body.set_operands(op, &[Value::literal(1)]);
    Ok(())
}
