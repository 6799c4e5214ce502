//! `vulkan-memory` takes away opaque pointers and the last of the `llvm` dialect. Every pointer becomes an integer:
//! a buffer's device address, or an offset into a variable. A typed pointer is made only beside the access that uses it.
//!
//! Pointers that may meet form a *class*. The allocas and globals that a class may point into are laid end to end in one
//! array for each kind of memory, a *region*. Its elements have the type that all its accesses agree on, or else are
//! words. An access that may reach several regions, or a buffer too, branches on the address.
//!
//! ```text
//! %a = alloca [4 x f32]; %b = alloca [4 x f32]       %v = Variable [12 x f32]
//! %p = select %c, %a, %b                        =>   %p = Select %c, 0, 8
//! load f32 (getelementptr f32, %p, %i)               Load (AccessChain %v, %p + %i)
//! ```

mod access;
mod atomics;
mod classes;
mod coherence;
mod contents;
mod dispatch;
mod pointers;
mod regions;
mod stand_ins;

use rustc_hash::FxHashSet;
use spirula_core::{Context, Module, Name, OpKind, Result, Type, TypeKind};
use spirula_llvm::{DataLayout, space};

use self::classes::Classes;
use self::contents::Tables;
use self::pointers::PointerLowering;
use self::regions::Plan;
use super::MODULE_PRIVATE;
use crate::expression::Term;
use crate::lower::pointers::repeated::refuse_kept_addresses;
use crate::manager::Session;
use crate::manager::driver::for_each_body;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout, tables) = (module.context().clone(), DataLayout::of(module)?, Tables::default());
    refuse_kept_addresses(module)?;
    let ordered = coherence::ordered_functions(module);
    for_each_body(module, session, |scope, body| {
        let classes = Classes::find(scope.module, &layout, body)?;
        let mut plan = Plan::new(scope.cx, &layout, session.target, body, classes)?;
        let variables = contents::declare(scope, &layout, &tables, body, &mut plan)?;
        let is_ordered = ordered.contains(&scope.function.name);
        PointerLowering::run(scope.module, &layout, session.target, &plan, is_ordered, body)?;
        let entry = body.blocks(spirula_core::Region::ROOT)[0];
        body.ops_mut(entry).splice(0..0, variables);
        Ok(())
    })?;
    for function in module.functions_mut() {
        function.ty = cx.map_member_types(function.ty, |ty| match space_of(&cx, ty) {
            Some(_) => Type::I64,
            None => without_pointers(&cx, &layout, ty),
        });
        function.attributes = cx.without(cx.without(function.attributes, "parameters"), "result");
    }
    let laid_out = module.globals().iter().filter(|global| space_of(&cx, global.pointer_type).is_some());
    let laid_out: FxHashSet<Name> = laid_out.map(|global| global.name).collect();
    module.retain_symbols(|name| !laid_out.contains(&name));
    Ok(())
}

/// The address space of an opaque pointer.
#[inline]
fn space_of(cx: &Context, ty: Type) -> Option<u32> {
    match cx.type_kind(ty) {
        TypeKind::Pointer(space) => Some(space),
        _ => None,
    }
}

/// `ty` with integers in place of its opaque pointers, as they are in memory.
fn without_pointers(cx: &Context, layout: &DataLayout, ty: Type) -> Type {
    match cx.type_kind(ty) {
        TypeKind::Pointer(_) => layout.size_type(),
        TypeKind::Array(..) | TypeKind::Struct { .. } => {
            // A struct often repeats a member's type, and nesting would multiply the work.
            let mut done = rustc_hash::FxHashMap::default();
            cx.map_member_types(ty, |member| {
                *done.entry(member).or_insert_with(|| without_pointers(cx, layout, member))
            })
        }
        _ => ty,
    }
}

/// A kind of memory that has variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memory {
    Private,
    Local,
    /// Global or constant memory, whose variables are constant tables.
    Global,
}

impl Memory {
    /// `None` for the generic address space.
    fn of(space: u32) -> Option<Memory> {
        match space {
            space::GENERIC => None,
            space::PRIVATE | MODULE_PRIVATE => Some(Memory::Private),
            space::LOCAL => Some(Memory::Local),
            _ => Some(Memory::Global),
        }
    }
}

/// How many of the operands of `kind` are the address of a function, which stays.
fn callee_operands(kind: OpKind) -> usize {
    (kind == spirula_spv::FunctionCall).into()
}

/// `address + offset`. Most offsets are zero, and then nothing is built.
fn plus(address: Term<'_>, offset: u64) -> Term<'_> {
    if offset == 0 { address } else { address + offset }
}

/// `index * stride`, in the form that the rules would choose. Nearly every access has one, and each would cost an e-graph.
fn multiplied(index: Term<'_>, stride: u64) -> Term<'_> {
    match stride {
        1 => index,
        _ if stride.is_power_of_two() && stride.ilog2() < index.width() => index << u64::from(stride.ilog2()),
        _ => index * stride,
    }
}

/// `address / unit`, for a power of two. Most units are one, and then nothing is built.
fn divided(address: Term<'_>, unit: u64) -> Term<'_> {
    if unit == 1 { address } else { address >> u64::from(unit.ilog2()) }
}

/// The largest power of two that divides `bytes`; every one divides zero.
fn alignment_of(bytes: u64) -> u64 {
    1 << bytes.trailing_zeros().min(32)
}
