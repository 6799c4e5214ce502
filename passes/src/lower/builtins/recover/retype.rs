//! Writes the recovered types into the module.

use spirula_core::{Body, Builder, ConstantKind, Context, Error, Module, Op, Region, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;

use super::classes::Step;
use super::{Analysis, may_stand_for};
use crate::lower::builtins::{handles, images};
use crate::manager::driver::{Rewrite, rewrite_ops};

pub(super) fn is_alloca(body: &Body, pointer: Value) -> bool {
    body.defining_op(pointer).is_some_and(|op| body.kind(op) == llvm::Alloca)
}

pub(super) fn apply(module: &mut Module, analysis: &mut Analysis<'_>) -> Result<()> {
    let cx = analysis.cx;
    for (function, (first, _)) in module.functions_mut().iter_mut().zip(analysis.firsts.clone()) {
        let TypeKind::Function { result, parameters, variadic } = cx.type_kind(function.ty) else { continue };
        let types = parameters.iter().chain([&result]).zip(first..);
        let mut types: Vec<Type> = types.map(|(&ty, class)| analysis.recovered(class, ty)).collect();
        let result = types.pop().unwrap_or(result);
        function.ty = cx.intern_type(TypeKind::Function { result, parameters: &types, variadic });
    }
    for index in 0..module.functions().len() {
        let Some(mut body) = module.functions_mut()[index].body.take() else { continue };
        let mut retyping = Retyping { analysis, module, index, is_changed: vec![false; body.value_count()] };
        retyping.values(&mut body);
        rewrite_ops(cx, &mut body, |builder, op| retyping.op(builder, op))
            .map_err(|error| error.in_symbol(cx.text(module.functions()[index].name)))?;
        module.functions_mut()[index].body = Some(body);
    }
    Ok(())
}

impl Analysis<'_> {
    /// The type of a member of `class` that the input gives the type `ty`.
    fn recovered(&mut self, class: usize, ty: Type) -> Type {
        self.classes.handle(class).filter(|&handle| may_stand_for(self.cx, ty, handle)).unwrap_or(ty)
    }
}

struct Retyping<'a, 'b> {
    analysis: &'a mut Analysis<'b>,
    module: &'a Module,
    index: usize,
    is_changed: Vec<bool>,
}

impl Retyping<'_, '_> {
    fn values(&mut self, body: &mut Body) {
        let arguments = body.blocks(Region::ROOT).iter().flat_map(|&block| body.arguments(block)).copied();
        let values: Vec<Value> = arguments.chain(body.root_ops().flat_map(|op| body.results(op))).collect();
        for (value, local) in values.into_iter().filter_map(|value| Some((value, value.local_index()?))) {
            let old = body.type_of(self.analysis.cx, value);
            let new = self.analysis.recovered(self.analysis.firsts[self.index].1 + local, old);
            body.set_type(value, new);
            self.is_changed[local] = new != old;
        }
    }

    fn is_changed(&self, value: Value) -> bool {
        value.local_index().is_some_and(|local| self.is_changed[local])
    }

    /// The type of what `pointer` holds, where the input says `ty`.
    fn content(&mut self, pointer: Value, ty: Type) -> Type {
        let cx = self.analysis.cx;
        let Some(class) = self.analysis.class(self.module, self.index, pointer) else { return ty };
        if let TypeKind::Array(element, length) = cx.type_kind(ty)
            && cx.is_pointer(element)
        {
            return cx.array_type(self.content(pointer, element), length);
        }
        let content = self.analysis.classes.follow(class, Step::Content);
        self.analysis.recovered(content, ty)
    }

    fn op(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, body) = (builder.cx, &mut *builder.body);
        for edge in 0..body.edges(op).len() {
            for position in 0..body.edges(op)[edge].arguments.len() {
                let wanted = body.type_of(cx, body.arguments(body.edges(op)[edge].target)[position]);
                let passed = &mut body.edges_mut(op)[edge].arguments[position];
                *passed = constant_handle(cx, *passed, wanted)?;
            }
        }
        let (kind, result) = (body.kind(op), body.result_type(op));
        let gives_handle = body.result(op).is_some_and(|result| self.is_changed(result));
        let first = body.operands(op).first().copied();
        // The operands from `start` on may be handles, and `wanted` has their types.
        let (start, wanted): (usize, Vec<Type>) = match (kind, first) {
            (llvm::Alloca, _) | (llvm::GetElementPtr, _) if !gives_handle => {
                let element = cx.get_type(body.attributes(op), "element").unwrap_or(Type::VOID);
                let element = cx.type_attribute(self.content(body.first_result(op), element));
                body.set_attributes(op, cx.with(body.attributes(op), "element", element));
                (usize::MAX, Vec::new())
            }
            (llvm::AddrSpaceCast | llvm::Bitcast | llvm::Freeze, Some(operand)) if gives_handle => {
                let handle = constant_handle(cx, operand, result)?;
                return if body.type_of(cx, handle) == result { Ok(Rewrite::Replace(handle)) } else { Err(misuse()) };
            }
            (llvm::Load, Some(pointer)) => {
                let global = cx.symbol(pointer).and_then(|name| self.module.global(name));
                match global.and_then(|global| global.initializer.filter(|_| gives_handle && global.ty == Type::I32)) {
                    Some(bits) => return constant_handle(cx, bits, result).map(Rewrite::Replace),
                    None => (usize::MAX, Vec::new()),
                }
            }
            (llvm::Store, Some(pointer)) => (1, vec![self.content(pointer, body.type_of(cx, body.operands(op)[1]))]),
            (llvm::Select, _) => (1, vec![result; 2]),
            (llvm::Return, _) => (0, vec![cx.signature(self.module.functions()[self.index].ty).0]),
            (llvm::Call, Some(address)) => {
                let callee = cx.symbol(address).and_then(|name| self.module.function(name));
                let parameters = callee.map_or(&[][..], |callee| cx.signature(callee.ty).1);
                (1, parameters.to_vec())
            }
            _ if gives_handle => return Err(misuse()),
            _ => (usize::MAX, Vec::new()),
        };
        if body.operands(op).iter().take(start).any(|&operand| self.is_changed(operand)) {
            return Err(misuse());
        }
        for (operand, wanted) in body.operands_mut(op).iter_mut().skip(start).zip(wanted) {
            *operand = constant_handle(cx, *operand, wanted)?;
        }
        Ok(Rewrite::Keep)
    }
}

fn misuse() -> Error {
    let error = Error::unsupported("an image, sampler, event, queue or pipe is used as an address or a number");
    error.with_help("such a value can only be loaded, stored, chosen and passed")
}

/// `value`, as a handle if it is a constant and `wanted` is a handle's type.
fn constant_handle(cx: &Context, value: Value, wanted: Type) -> Result<Value> {
    let Some(constant) = cx.constant(value) else { return Ok(value) };
    if constant.ty == wanted || !matches!(cx.type_kind(wanted), TypeKind::Dialect(..)) {
        return Ok(value);
    }
    match constant.kind {
        ConstantKind::Undef | ConstantKind::Poison => Ok(cx.undef(wanted)),
        ConstantKind::Null => Ok(cx.zero(wanted)),
        ConstantKind::Bits(bits) if wanted == handles::plain(cx, handles::SAMPLER) => {
            images::constant_sampler(cx, bits)
        }
        _ => Err(misuse()),
    }
}
