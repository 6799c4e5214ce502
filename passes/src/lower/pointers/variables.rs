//! Brings each `alloca` of a fixed size to the start of the function, as one element, which is where SPIR-V has variables.

use rustc_hash::FxHashSet;
use spirula_core::{
    AttributeKind, Block, Body, Cfg, ConstantKind, Context, Error, Op, Region, Result, Type, TypeKind, Value,
};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv as spv;

/// Whether `op` is a variable once [`gather`] has run.
pub(super) fn is_variable(body: &Body, op: Op) -> bool {
    body.kind(op) == spv::Variable || (body.kind(op) == llvm::Alloca && body.operands(op)[0].is_constant())
}

pub(super) fn gather(cx: &Context, body: &mut Body, layout: &DataLayout) -> Result<()> {
    let Some(&entry) = body.blocks(Region::ROOT).first() else { return Ok(()) };
    let mut variables = Vec::new();
    for &block in body.blocks(Region::ROOT) {
        variables.extend(body.ops(block).iter().filter(|&&op| is_variable(body, op)).map(|&op| (block, op)));
    }
    for &(_, op) in &variables {
        make_single(cx, body, op, layout).map_err(|error| error.at_op(cx, body, op))?;
    }
    if variables.iter().zip(body.ops(entry)).all(|(variable, &op)| variable.1 == op)
        && variables.len() < body.ops(entry).len()
    {
        return Ok(());
    }
    if variables.iter().any(|&(block, _)| block != entry) {
        refuse_repeated(cx, body, &variables)?;
    }
    for block in body.blocks(Region::ROOT).to_vec() {
        let others = body.ops(block).iter().copied().filter(|&op| !is_variable(body, op));
        let first = if block == entry { &variables[..] } else { &[] };
        *body.ops_mut(block) = first.iter().map(|&(_, op)| op).chain(others).collect();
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

/// An `alloca` in a loop gives new memory each time. One variable serves as long as no older address can be kept.
fn refuse_repeated(cx: &Context, body: &Body, variables: &[(Block, Op)]) -> Result<()> {
    let in_loop = blocks_in_loops(body);
    let repeated = variables.iter().filter(|(block, _)| in_loop[block.index()]);
    let mut addresses: FxHashSet<Value> = repeated.filter_map(|&(_, op)| body.result(op)).collect();
    for op in body.root_ops() {
        let is_address = |value: &Value| addresses.contains(value);
        let (operands, result) = (body.operands(op), body.result(op));
        let is_kept = body.edges(op).iter().any(|edge| edge.arguments.iter().any(is_address))
            || (body.kind(op) == llvm::Store && is_address(&operands[1]));
        if is_kept {
            return Err(Error::unsupported("the address of an `alloca` in a loop may outlive its iteration")
                .with_help("allocate room for all iterations in the entry block")
                .at_op(cx, body, op));
        }
        let derives = cx.has_traits(body.kind(op), spirula_core::Traits::PURE) && body.result_type(op) != Type::BOOL;
        if derives && operands.iter().any(is_address) {
            addresses.extend(result);
        }
    }
    Ok(())
}

/// By block index. Every block of a cycle lies between the ends of one of its backward edges.
fn blocks_in_loops(body: &Body) -> Vec<bool> {
    let cfg = Cfg::new(body, Region::ROOT);
    let (mut in_loop, mut open_until) = (vec![false; body.block_count()], None);
    for (position, &block) in cfg.order().iter().enumerate() {
        open_until = cfg.predecessors(block).iter().map(|&from| cfg.position(from)).fold(open_until, Ord::max);
        in_loop[block.index()] = open_until >= Some(position);
    }
    in_loop
}
