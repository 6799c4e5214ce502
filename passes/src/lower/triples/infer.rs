//! `infer-address-spaces` gives each pointer that was flat the one space that it points into, where there is one.
//!
//! Functions are [cloned](super::clones) where their callers differ. A pointer stays generic only if it may point into
//! several kinds of memory, or while a pointer other than a global one is in memory or in an integer.
//!
//! ```text
//! %flat = llvm.addrspacecast(%tile) : ptr<4>
//! llvm.call(@put, %flat)                         ⇒   llvm.call(@put.local, %tile)
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Body, Builder, ConstantKind, Context, Function, Interface, Module, Op, Region, Result, Type, Value,
};
use spirula_llvm::{self as llvm, space};

use super::{HAS_FLAT_POINTERS, clones, retype};
use crate::analysis::{AddressSpaces, Memories};
use crate::lower::prepare::remove_unreachable;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    if cx.get(module.attributes, HAS_FLAT_POINTERS).is_none() {
        return Ok(());
    }
    narrow(module, session)?;
    if casts_constant_memory(module) {
        retype::make_constants_global(module, session)?;
        narrow(module, session)?;
    }
    module.attributes = cx.without(module.attributes, HAS_FLAT_POINTERS);
    Ok(())
}

fn narrow(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, analysis) = (&module.context().clone(), &clones::separate_callers(module)?);
    let old_signatures: FxHashMap<_, _> =
        module.functions().iter().map(|function| (function.name, function.ty)).collect();
    for (index, function) in module
        .functions_mut()
        .iter_mut()
        .enumerate()
        .filter(|(_, function)| function.linkage == spirula_core::Linkage::Internal && !function.is_kernel)
    {
        function.ty = narrowed_signature(cx, analysis, index, function);
    }
    for_each_body(module, session, |scope, body| {
        let (module, function) = (scope.module, scope.function);
        let (index, old_types) = (module.function_index(function.name).unwrap_or(0), body.value_types().collect());
        let stand_ins = FxHashMap::default();
        let mut narrower =
            Narrower { cx, module, function, old_signatures: &old_signatures, analysis, index, old_types, stand_ins };
        narrower.retype_arguments(body);
        rewrite_ops(cx, body, |builder, op| Ok(narrower.op(builder, op)))?;
        remove_dead_ops(cx, body);
        Ok(())
    })?;
    remove_unreachable(module, session)
}

/// The type for a pointer of type `ty` into `memories`. One that is only ever null might as well be global.
fn narrowed(cx: &Context, ty: Type, memories: Memories) -> Type {
    let space = if memories.is_empty() { Some(space::GLOBAL) } else { memories.space() };
    space.filter(|_| ty == cx.pointer_type(space::GENERIC)).map_or(ty, |space| cx.pointer_type(space))
}

fn narrowed_signature(cx: &Context, analysis: &AddressSpaces, index: usize, function: &Function) -> Type {
    let (result, parameters) = cx.signature(function.ty);
    let Some(body) = function.body.as_ref().filter(|_| function.ty == cx.function_type(result, parameters)) else {
        return function.ty;
    };
    let returns = body.root_ops().filter(|&op| matches!(cx.interface(body, op), Some(Interface::Return)));
    let returned = returns.flat_map(|op| body.operands(op)).map(|&value| analysis.of(index, value)).collect();
    let parameter = |(&value, &ty)| narrowed(cx, ty, analysis.of(index, value));
    cx.function_type(
        narrowed(cx, result, returned),
        &body.parameters().iter().zip(parameters).map(parameter).collect::<Vec<_>>(),
    )
}

/// Whether a pointer to constant memory is cast, which SPIR-V does not allow.
fn casts_constant_memory(module: &Module) -> bool {
    let cx = module.context();
    let constant = cx.pointer_type(space::CONSTANT);
    let in_body = |body: &Body| {
        let is_cast = |&op: &Op| body.kind(op) == llvm::AddrSpaceCast;
        body.all_ops()
            .filter(is_cast)
            .any(|op| body.result_type(op) == constant || body.type_of(cx, body.operands(op)[0]) == constant)
    };
    let (mut pending, mut seen): (Vec<Value>, _) =
        (module.globals().iter().filter_map(|g| g.initializer).collect(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        let parts = cx.constant_operands(value);
        let is_cast =
            matches!(cx.constant_kind(value), Some(ConstantKind::Expression { kind: llvm::AddrSpaceCast, .. }));
        if is_cast && cx.constant(parts[0]).is_some_and(|source| source.ty == constant) {
            return true;
        }
        pending.extend(parts.iter().filter(|&&part| !cx.constant_operands(part).is_empty() && seen.insert(part)));
    }
    module.functions().iter().filter_map(|function| function.body.as_ref()).any(in_body)
}

struct Narrower<'a> {
    cx: &'a Context,
    module: &'a Module,
    /// With its new signature.
    function: &'a Function,
    old_signatures: &'a FxHashMap<spirula_core::Name, Type>,
    analysis: &'a AddressSpaces,
    /// The position of the function in the module.
    index: usize,
    old_types: Vec<Type>,
    /// The narrower pointer for each result that could not simply change its type.
    stand_ins: FxHashMap<Value, Value>,
}

impl Narrower<'_> {
    fn old_type(&self, body: &Body, value: Value) -> Type {
        value.local_index().map_or_else(|| body.type_of(self.cx, value), |index| self.old_types[index])
    }

    fn new_type(&self, body: &Body, value: Value) -> Type {
        narrowed(self.cx, self.old_type(body, value), self.analysis.of(self.index, value))
    }

    fn retype_arguments(&self, body: &mut Body) {
        for (parameter, &ty) in body.parameters().to_vec().into_iter().zip(self.cx.signature(self.function.ty).1) {
            body.set_type(parameter, ty);
        }
        let joins = body.blocks(Region::ROOT).iter().skip(1);
        for argument in joins.flat_map(|&block| body.arguments(block)).copied().collect::<Vec<_>>() {
            body.set_type(argument, self.new_type(body, argument));
        }
    }

    /// The narrowest form of a value that the old code used.
    fn current(&self, value: Value) -> Value {
        self.stand_ins.get(&value).copied().unwrap_or(value)
    }

    /// That value as a `ty`.
    fn coerce(&self, builder: &mut Builder<'_>, old: Value, ty: Type) -> Value {
        let (cx, value) = (self.cx, self.current(old));
        let (own, generic) = (builder.type_of(value), cx.pointer_type(space::GENERIC));
        match cx.constant_kind(value) {
            _ if own == ty || !cx.is_pointer(own) || !cx.is_pointer(ty) => value,
            Some(kind @ (ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison)) => {
                cx.intern_constant(ty, kind)
            }
            _ if own == generic || ty == generic => builder.op(llvm::AddrSpaceCast, ty, &[value]),
            _ => {
                let flat = builder.op(llvm::AddrSpaceCast, generic, &[value]);
                builder.op(llvm::AddrSpaceCast, ty, &[flat])
            }
        }
    }

    fn op(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let (cx, body, kind) = (self.cx, &*builder.body, builder.body.kind(op));
        let pointer = body.result(op).filter(|&result| cx.is_pointer(body.type_of(cx, result)));
        if let (llvm::AddrSpaceCast, Some(result)) = (kind, pointer) {
            let (source, ty) = (body.operands(op)[0], self.new_type(body, result));
            let cast = self.coerce(builder, source, ty);
            self.stand_ins.insert(result, cast);
            return Rewrite::Erase;
        }
        let (operand_types, result_type) = self.types_for(body, op);
        let argument_types =
            body.edges(op).iter().flat_map(|edge| body.arguments(edge.target)).map(|&each| body.type_of(cx, each));
        let wanted: Vec<(Value, Type)> = body.uses(op).zip(operand_types.into_iter().chain(argument_types)).collect();
        let mut uses =
            wanted.into_iter().map(|(value, ty)| self.coerce(builder, value, ty)).collect::<Vec<_>>().into_iter();
        builder.body.map_uses(op, |value| uses.next().unwrap_or(value));
        let Some(result) = pointer else { return Rewrite::Keep };
        builder.body.set_type(result, result_type);
        builder.append(op);
        if result_type == cx.pointer_type(space::GENERIC) {
            let narrower = self.coerce(builder, result, self.new_type(builder.body, result));
            self.stand_ins.insert(result, narrower);
        }
        Rewrite::Erase
    }

    /// The types that the operands of `op` are to have, and its result if that is a pointer.
    ///
    /// A host writes global pointers where flat ones are read, so both must have the same bits.
    fn types_for(&self, body: &Body, op: Op) -> (Vec<Type>, Type) {
        let (cx, operands, global) = (self.cx, body.operands(op), self.cx.pointer_type(space::GLOBAL));
        let current = |position: usize| body.type_of(cx, self.current(operands[position]));
        let mut types: Vec<Type> = operands.iter().map(|&operand| self.old_type(body, operand)).collect();
        let (mut result, narrowest) = (body.result_type(op), body.result(op).map(|result| self.new_type(body, result)));
        match (body.kind(op), cx.interface(body, op)) {
            (llvm::Load | llvm::AtomicRmw | llvm::CmpXchg | llvm::Store, _) => types[0] = current(0),
            (llvm::Intrinsic, _) if takes_any_space(cx, body, op) => types = (0..types.len()).map(current).collect(),
            (llvm::GetElementPtr, _) if cx.is_pointer(result) => (types[0], result) = (current(0), current(0)),
            (llvm::Select, _) if cx.is_pointer(result) => {
                result = narrowest.unwrap_or(result);
                types[1..].fill(result);
            }
            (llvm::ICmp, _) if current(0) == current(1) || cx.is_zero(operands[1]) => types.fill(current(0)),
            (llvm::ICmp, _) if cx.is_zero(operands[0]) => types.fill(current(1)),
            (_, Some(Interface::Return)) => types.fill(cx.signature(self.function.ty).0),
            (llvm::Call, _) => {
                let callee = cx.symbol(operands[0]).and_then(|name| self.module.function(name));
                if let Some(callee) =
                    callee.filter(|callee| self.old_signatures[&callee.name] == cx.function_type(result, &types[1..]))
                {
                    result = cx.signature(callee.ty).0;
                    types[1..].copy_from_slice(cx.signature(callee.ty).1);
                }
            }
            _ => {}
        }
        match body.kind(op) {
            llvm::Store if current(1) == global => types[1] = global,
            llvm::PtrToInt if current(0) == global => types[0] = global,
            llvm::Load | llvm::IntToPtr if narrowest == Some(global) => result = global,
            _ => {}
        }
        (types, result)
    }
}

fn takes_any_space(cx: &Context, body: &Body, intrinsic: Op) -> bool {
    let name = cx.get_str(body.attributes(intrinsic), "name").unwrap_or_default();
    let starts = ["mem", "lifetime.", "masked.load", "masked.store", "prefetch", "objectsize", "invariant.start"];
    !cx.is_pointer(body.result_type(intrinsic)) && starts.iter().any(|start| name.starts_with(start))
}
