//! Asynchronous copies and their events. The invocations of a group share a copy and make it at once, so an event says
//! nothing, and a wait is a barrier.
//!
//! ```text
//! %e = GroupAsyncCopy(%to, %from, %n)    =>    for i in (own index..%n) by the group's size { %to[i] = %from[i] }
//! GroupWaitEvents(%e)                    =>    ControlBarrier
//! ```

use spirula_core::{Attribute, Body, Builder, Context, Effects, Error, Op, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::memory_semantics::{AcquireRelease, CrossWorkgroupMemory, WorkgroupMemory};
use spirula_spv::{self as spv, built_in, scope};

use super::{Interface, work_items};
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, rewrite_ops};
use crate::transform::dead_code;

pub(super) fn is_event(cx: &Context, ty: Type) -> bool {
    matches!(cx.type_kind(ty), TypeKind::Dialect("spirv.Event", _))
}

pub(super) fn lower(interface: &mut Interface<'_>, body: &mut Body) -> Result<()> {
    let cx = interface.cx;
    let is_local = |pointer: Value| body.type_of(cx, pointer) == cx.pointer_type(space::LOCAL);
    let copies = body.root_ops().filter(|&op| body.kind(op) == spv::GroupAsyncCopy);
    let targets_are_local: Vec<bool> =
        copies.map(|op| body.operands(op).get(1).is_some_and(|&to| is_local(to))).collect();
    // A barrier for buffers makes all accesses to them coherent, and so slower.
    let waits_for_buffers = targets_are_local.is_empty() || targets_are_local.contains(&false);
    let semantics = AcquireRelease | WorkgroupMemory | if waits_for_buffers { CrossWorkgroupMemory } else { 0 };
    rewrite_ops(cx, body, |builder, op| {
        let no_event = || Rewrite::Replace(cx.zero(builder.body.result_type(op)));
        Ok(match (builder.body.kind(op), builder.body.operands(op)) {
            (spv::GroupAsyncCopy, _) => {
                let rewrite = no_event();
                copy(interface, builder, op)?;
                rewrite
            }
            (spv::GroupWaitEvents, &[group, ..]) => {
                builder.effect(spv::ControlBarrier, &[group, group, cx.literal(semantics)]);
                Rewrite::Erase
            }
            (llvm::Load, _) if is_event(cx, builder.body.result_type(op)) => no_event(),
            (llvm::Store, &[_, value]) if is_event(cx, builder.type_of(value)) => Rewrite::Erase,
            _ => Rewrite::Keep,
        })
    })?;
    // Nothing uses an event any more, so whatever chose between them goes.
    dead_code::sweep(cx, body, Effects::is_repeatable);
    Ok(())
}

fn copy(interface: &mut Interface<'_>, builder: &mut Builder<'_>, op: Op) -> Result<()> {
    let cx = builder.cx;
    let &[group, target, source, count, stride, _] = builder.body.operands(op) else {
        return Err(Error::invalid("the asynchronous copy has the wrong number of operands"));
    };
    let pointee = cx.get_items(builder.body.attributes(op), "pointees").get(1).and_then(|&pointee| cx.as_type(pointee));
    let element = match pointee.map(|ty| cx.type_kind(ty)) {
        // OpenCL copies the padding too.
        Some(TypeKind::Vector(lane, 3)) => cx.vector_type(lane, 4),
        _ => pointee.ok_or_else(|| Error::invalid("the asynchronous copy does not say what its elements are"))?,
    };
    with_code(builder, |code| {
        let [target, source, count, stride] = [target, source, count, stride].map(|value| code.term(value));
        if [target, source].iter().all(|pointer| pointer.address_space() != Some(space::LOCAL)) {
            return Err(Error::invalid("an asynchronous copy must go to or from local memory"));
        }
        let [own, size] = position_in(interface, code, group)?.map(|number| number.resize(count.width()));
        let (header, turn, exit) = (code.new_block(&[own]), code.new_block(&[]), code.new_block(&[]));
        code.jump(header, &[own]);
        let index = code.enter(header)[0];
        code.fork(index.below(count), (turn, &[]), (exit, &[]));
        code.enter(turn);
        // The stride is that of the buffer's side.
        let element_of = |pointer| {
            let is_dense = Term::address_space(pointer) == Some(space::LOCAL) || stride.known() == Some(1);
            pointer.element_address(element, if is_dense { index } else { index * stride.resize(index.width()) })
        };
        element_of(target).store_with(element_of(source).load_with(element, Attribute::EMPTY), Attribute::EMPTY);
        code.jump(header, &[index + size]);
        code.enter(exit);
        Ok(())
    })
}

/// The invocation's index in its group of the scope `group`, and that group's size.
fn position_in<'c>(interface: &mut Interface<'_>, code: Code<'c>, group: Value) -> Result<[Term<'c>; 2]> {
    let [x, y, z] = interface.work_group_size.map(|size| code.term(size));
    let mut read = |variable| work_items::compute(interface, code, variable, Type::I32);
    match code.cx.bits(group).map(|word| word as u32) {
        Some(scope::Workgroup) => Ok([read(built_in::LocalInvocationIndex)?, x * y * z]),
        Some(scope::Subgroup) => Ok([read(built_in::SubgroupLocalInvocationId)?, read(built_in::SubgroupSize)?]),
        _ => Err(Error::unsupported("an asynchronous copy needs the constant scope of a sub-group or work-group")),
    }
}
