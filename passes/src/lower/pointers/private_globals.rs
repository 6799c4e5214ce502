//! Moves the globals of address space 0 to global memory, because OpenCL has no private memory outside a function.
//!
//! Their addresses change space with them, so they may be used and stepped from, but not kept as private pointers.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Constant, ConstantKind, Context, Error, Module, Name, Op, Result, Type, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv as spv;

use crate::manager::Session;
use crate::manager::driver::for_each_body;

pub(super) fn relocate(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = module.context().clone();
    let private = module.globals().iter().filter(|global| global.pointer_type == Type::PTR);
    let moved: FxHashSet<Name> = private.map(|global| global.name).collect();
    if moved.is_empty() {
        return Ok(());
    }
    let relocation = Relocation { cx: &cx, moved, global_pointer: cx.pointer_type(space::GLOBAL) };
    for global in module.globals_mut() {
        if relocation.moved.contains(&global.name) {
            global.pointer_type = relocation.global_pointer;
        }
        global.initializer = global
            .initializer
            .map(|value| relocation.same_type(value))
            .transpose()
            .map_err(|error| error.at_location(&cx, global.location).in_symbol(cx.text(global.name)))?;
    }
    for_each_body(module, session, |_, body| {
        let mut derived = FxHashSet::default();
        let ops: Vec<Op> = body.root_ops().collect();
        ops.into_iter()
            .try_for_each(|op| relocation.op(body, op, &mut derived).map_err(|error| error.at_op(&cx, body, op)))
    })
}

struct Relocation<'a> {
    cx: &'a Context,
    moved: FxHashSet<Name>,
    global_pointer: Type,
}

fn kept_as_private() -> Error {
    Error::unsupported("the address of a global in address space 0 is kept as a private pointer")
        .with_help("define the global in address space 1, or in 2 if it is constant")
}

impl Relocation<'_> {
    fn op(&self, body: &mut Body, op: Op, derived: &mut FxHashSet<Value>) -> Result<()> {
        let kind = body.kind(op);
        for index in 0..body.operands(op).len() {
            let old = body.operands(op)[index];
            let new = self.constant(old)?;
            if body.type_of(self.cx, old) != body.type_of(self.cx, new) || derived.contains(&old) {
                match (kind, index) {
                    (llvm::GetElementPtr, _) => {
                        body.set_type(body.first_result(op), self.global_pointer);
                        derived.insert(body.first_result(op));
                    }
                    (llvm::Store, 1)
                    | (
                        spv::FunctionCall
                        | spv::ReturnValue
                        | spv::Select
                        | spv::CompositeConstruct
                        | spv::CompositeInsert,
                        _,
                    ) => {
                        return Err(kept_as_private());
                    }
                    _ => {}
                }
            }
            body.operands_mut(op)[index] = new;
        }
        for value in body.edges_mut(op).iter_mut().flat_map(|edge| &mut edge.arguments) {
            *value = if derived.contains(value) { Err(kept_as_private()) } else { self.same_type(*value) }?;
        }
        Ok(())
    }

    fn same_type(&self, value: Value) -> Result<Value> {
        let new = self.constant(value)?;
        let type_of = |value| self.cx.constant(value).map(|constant| constant.ty);
        if type_of(new) == type_of(value) { Ok(new) } else { Err(kept_as_private()) }
    }

    /// `value`, which is a global pointer now if it points into a moved global.
    fn constant(&self, value: Value) -> Result<Value> {
        let cx = self.cx;
        let Some(Constant { ty, kind }) = cx.constant(value) else { return Ok(value) };
        Ok(match kind {
            ConstantKind::Address(name) if self.moved.contains(&name) => cx.address(self.global_pointer, name),
            ConstantKind::Composite(members) => {
                cx.composite(ty, &members.iter().map(|&member| self.same_type(member)).collect::<Result<Vec<_>>>()?)
            }
            ConstantKind::Expression { kind, flags, attributes, operands } => {
                let operands = &operands.iter().map(|&operand| self.constant(operand)).collect::<Result<Vec<_>>>()?;
                let base = operands.first().and_then(|&base| cx.constant(base)).filter(|_| kind == llvm::GetElementPtr);
                cx.intern_constant(
                    base.map_or(ty, |base| base.ty),
                    ConstantKind::Expression { kind, flags, attributes, operands },
                )
            }
            _ => value,
        })
    }
}
