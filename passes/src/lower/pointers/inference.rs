//! Chooses a pointee for each pointer of a function, whose callees have theirs already.
//!
//! Pointers that would best share a pointee are joined in a union-find. A definition fixes a pointee, and otherwise
//! the first use that wants one gets it. Nothing that is known is ever changed, so conflicts just become casts.

use spirula_core::{Attribute, Body, Context, Function, Memo, Module, Op, Region, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv as spv;

use super::access_chains::{Step, is_byte_step};
use super::types::Types;
use super::uses::{self, Need};
use super::variables;
use crate::analysis::UnionFind;

/// How many pointers deep a pointee is followed, which also ends those that point to themselves.
const DEPTH: u32 = 4;

#[derive(Clone, Copy)]
enum Pointee {
    Unknown,
    /// The same as that of another node. It is only ever wanted: no node holds it.
    Link(usize),
    Known(Type),
    /// A pointer into a storage class, with the pointee of a node.
    Pointer(u32, usize),
}

/// Sets the types of all values of `body`, and gives the function's type.
pub(super) fn infer(
    module: &Module,
    function: &Function,
    body: Option<&mut Body>,
    has_fixed_signature: bool,
    types: &Types<'_>,
    layout: &DataLayout,
) -> Result<Type> {
    let cx = module.context();
    let (result, parameters) = cx.signature(function.ty);
    let mut declared = Vec::with_capacity(parameters.len());
    for (index, &ty) in parameters.iter().enumerate() {
        let attributes = function.parameter_attributes(cx, index);
        let copied = cx.get_type(attributes, "byval").or_else(|| cx.get_type(attributes, "sret"));
        declared.push(match copied.filter(|_| cx.is_pointer(ty)) {
            Some(pointee) => types.convert(pointee).and_then(|pointee| types.pointer_to(ty, pointee))?,
            None if has_fixed_signature || body.is_none() => types.convert(ty)?,
            None => ty,
        });
    }
    let Some(body) = body else { return Ok(cx.function_type(types.convert(result)?, &declared)) };
    variables::gather(cx, body, layout)?;
    for (index, ty) in declared.into_iter().enumerate() {
        body.set_type(body.parameters()[index], ty);
    }
    let returned = body.value_count();
    let nodes = vec![Pointee::Unknown; returned + 1];
    let classes = UnionFind::new(nodes.len());
    let mut inference = Inference {
        cx,
        module,
        types,
        nodes,
        classes,
        returned,
        byte_steps: Vec::new(),
        result_pointees: Memo::default(),
    };
    inference.walk(body)?;
    inference.settle_byte_steps(layout);
    let result = inference.chosen_type(result, returned)?;
    inference.apply(body)?;
    let parameters: Vec<Type> = body.parameters().iter().map(|&parameter| body.type_of(cx, parameter)).collect();
    Ok(cx.function_type(result, &parameters))
}

struct Inference<'a, 'cx> {
    cx: &'a Context,
    module: &'a Module,
    types: &'a Types<'cx>,
    /// One for each value, one for what the function returns, and any number more. Those of roots count.
    nodes: Vec<Pointee>,
    classes: UnionFind,
    returned: usize,
    /// The base, result and offset of each step by a constant number of bytes.
    byte_steps: Vec<(usize, usize, i64)>,
    result_pointees: Memo<Attribute, Option<Type>>,
}

impl Inference<'_, '_> {
    fn walk(&mut self, body: &Body) -> Result<()> {
        for &block in body.blocks(Region::ROOT) {
            for &argument in body.arguments(block) {
                self.keep_typed(body, argument);
            }
        }
        for &block in body.blocks(Region::ROOT) {
            for &op in body.ops(block) {
                self.visit(body, op).map_err(|error| error.at_op(self.cx, body, op))?;
            }
        }
        Ok(())
    }

    /// Whether `value` is a pointer that has its pointee already, which it then keeps.
    fn keep_typed(&mut self, body: &Body, value: Value) -> bool {
        let pointee = self.types.pointee(body.type_of(self.cx, value));
        pointee.inspect(|&pointee| self.define(value, Pointee::Known(pointee))).is_some()
    }

    #[inline(always)]
    fn visit(&mut self, body: &Body, op: Op) -> Result<()> {
        let cx = self.cx;
        match (body.kind(op), body.operands(op)) {
            (llvm::GetElementPtr, _) => self.visit_step(body, op),
            (llvm::Load, &[address]) => match body.result_type(op) {
                ty if !cx.is_pointer(ty) => self.want_data(address, ty),
                ty if self.is_opaque(ty) && self.stated_pointee(body, op).is_none() => {
                    let loaded = Pointee::Pointer(self.types.storage(ty)?, self.node(body.first_result(op)));
                    self.want(address, loaded);
                    Ok(())
                }
                _ => self.visit_other(body, op),
            },
            (llvm::Store, &[address, value]) if !cx.is_pointer(body.type_of(cx, value)) => {
                self.want_data(address, body.type_of(cx, value))
            }
            _ => self.visit_other(body, op),
        }
    }

    /// What the attributes of `op` say that its result points to.
    #[inline(always)]
    fn stated_pointee(&self, body: &Body, op: Op) -> Option<Type> {
        let attributes = body.attributes(op);
        match body.kind(op) {
            llvm::Alloca => self.cx.get_type(attributes, "element"),
            _ => self.result_pointees.get_or(attributes, || self.cx.get_type(attributes, "result_pointee")),
        }
    }

    #[inline(never)]
    fn visit_other(&mut self, body: &Body, op: Op) -> Result<()> {
        let (cx, kind, operands) = (self.cx, body.kind(op), body.operands(op));
        let result = body.result(op).filter(|_| self.cx.is_pointer(body.result_type(op)));
        if kind == spv::FunctionCall {
            self.visit_call(operands, result);
            return Ok(());
        }
        if let Some(result) = result
            && !self.keep_typed(body, result)
        {
            if let Some(pointee) = self.stated_pointee(body, op) {
                let pointee = self.open_pointee(pointee)?;
                self.define(result, pointee);
            } else if !uses::has_free_result(kind) {
                self.define(result, Pointee::Known(self.types.default_pointee));
            }
        }
        for (index, &operand) in operands.iter().enumerate() {
            if !self.cx.is_pointer(body.type_of(cx, operand)) {
                continue;
            }
            let wanted = match (kind, uses::need(cx, body, op, index)) {
                (spv::ReturnValue, _) => Pointee::Link(self.returned),
                (spv::Bitcast, _) if result.is_some() => Pointee::Link(self.node(body.first_result(op))),
                (_, Need::Nothing | Need::Default) => continue,
                (_, Need::Pointee(pointee)) => self.open_pointee(pointee)?,
                (_, Need::SameAs(other)) => Pointee::Link(self.node(other)),
                (_, Need::Holds(value)) => match body.type_of(cx, value) {
                    ty if self.cx.is_pointer(ty) => Pointee::Pointer(self.types.storage(ty)?, self.node(value)),
                    ty => Pointee::Known(self.types.convert(ty)?),
                },
            };
            self.want(operand, wanted);
        }
        for edge in body.edges(op) {
            for (&argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                if self.cx.is_pointer(body.type_of(cx, argument)) {
                    let argument = self.node(argument);
                    self.want(value, Pointee::Link(argument));
                }
            }
        }
        Ok(())
    }

    /// Asks that `address` point to a `ty`, which is no pointer.
    #[inline(always)]
    fn want_data(&mut self, address: Value, ty: Type) -> Result<()> {
        let (pointee, node) = (self.types.convert(ty)?, self.node(address));
        if let open @ Pointee::Unknown = &mut self.nodes[self.classes.root(node)] {
            *open = Pointee::Known(pointee);
        }
        Ok(())
    }

    fn visit_call(&mut self, operands: &[Value], result: Option<Value>) {
        let callee = operands.first().and_then(|&callee| self.module.function(self.cx.symbol(callee)?));
        let Some((returns, parameters)) = callee.map(|callee| self.cx.signature(callee.ty)) else { return };
        for (&argument, &parameter) in operands[1..].iter().zip(parameters) {
            // A callee that says nothing of a pointer should not decide for its caller.
            if let Some(pointee) = self.types.pointee(parameter).filter(|&ty| ty != self.types.default_pointee) {
                let wanted = self.known(pointee);
                self.want(argument, wanted);
            }
        }
        if let (Some(result), Some(pointee)) = (result, self.types.pointee(returns)) {
            let pointee = self.known(pointee);
            self.define(result, pointee);
        }
    }

    #[inline(always)]
    fn visit_step(&mut self, body: &Body, op: Op) -> Result<()> {
        let (Step { base, indices, element }, result) = (Step::of(self.types, body, op)?, body.first_result(op));
        match indices {
            [] => self.want(base, Pointee::Link(result.local_index().unwrap_or(self.returned))),
            &[index] if is_byte_step(self.cx, element) => {
                if let (Some(offset), Type::I8) = (self.cx.signed_bits(index), element) {
                    let (base, result) = (self.node(base), self.node(result));
                    self.byte_steps.push((base, result, offset));
                }
            }
            [_] => {
                let pointee = self.open_pointee(element)?;
                self.define(result, pointee);
                self.want(base, pointee);
            }
            [_, path @ ..] => {
                let element = self.types.convert(element)?;
                self.define(result, Pointee::Known(Step::member(self.cx, element, path)?));
                self.want(base, Pointee::Known(element));
            }
        }
        Ok(())
    }

    /// A pointer that is only stepped from, or only stepped to, takes the pointee of the other end if that divides.
    fn settle_byte_steps(&mut self, layout: &DataLayout) {
        let steps = std::mem::take(&mut self.byte_steps);
        let backwards = steps.iter().rev().map(|&(base, result, offset)| (base, result, offset));
        for (open, other, offset) in backwards.chain(steps.iter().map(|&(base, result, offset)| (result, base, offset)))
        {
            let (open, other) = (self.classes.root(open), self.classes.root(other));
            if let (Pointee::Unknown, Pointee::Known(ty)) = (self.nodes[open], self.nodes[other])
                && offset.unsigned_abs().checked_rem(layout.size(self.cx, ty)) == Some(0)
            {
                self.nodes[open] = Pointee::Known(ty);
            }
        }
    }

    /// `ty` as a pointee. If it is an opaque pointer, what that points to is still open.
    #[inline(always)]
    fn open_pointee(&mut self, ty: Type) -> Result<Pointee> {
        Ok(match self.is_opaque(ty) {
            true => Pointee::Pointer(self.types.storage(ty)?, self.add(Pointee::Unknown)),
            false => Pointee::Known(self.types.convert(ty)?),
        })
    }

    #[inline(always)]
    fn is_opaque(&self, ty: Type) -> bool {
        self.cx.is_pointer(ty) && self.types.pointee(ty).is_none()
    }

    /// The converted type `ty` as a pointee that an open one can learn from.
    fn known(&mut self, ty: Type) -> Pointee {
        match self.cx.type_kind(ty) {
            TypeKind::TypedPointer(storage, pointee) => {
                let pointee = self.known(pointee);
                Pointee::Pointer(storage, self.add(pointee))
            }
            _ => Pointee::Known(ty),
        }
    }

    fn add(&mut self, pointee: Pointee) -> usize {
        self.nodes.push(pointee);
        self.classes.add(1)
    }

    #[inline]
    fn node(&mut self, value: Value) -> usize {
        value.local_index().unwrap_or_else(|| {
            let global = self.cx.symbol(value).and_then(|name| self.module.global(name));
            self.add(global.map_or(Pointee::Unknown, |global| Pointee::Known(global.ty)))
        })
    }

    /// Definitions come before uses, so the node of `value` has not been joined yet.
    #[inline(always)]
    fn define(&mut self, value: Value, pointee: Pointee) {
        value.local_index().inspect(|&node| self.nodes[node] = pointee);
    }

    #[inline(always)]
    fn want(&mut self, value: Value, wanted: Pointee) {
        let node = self.node(value);
        self.join(node, wanted, DEPTH);
    }

    fn join(&mut self, node: usize, wanted: Pointee, depth: u32) {
        let node = self.classes.root(node);
        let other = if let Pointee::Link(other) = wanted { Some(self.classes.root(other)) } else { None };
        match (self.nodes[node], other.map_or(wanted, |other| self.nodes[other]), other) {
            _ if other == Some(node) => {}
            (_, Pointee::Unknown, Some(other)) => self.classes.merge(node, other),
            (Pointee::Unknown, _, Some(other)) => self.classes.merge(other, node),
            (Pointee::Unknown, ..) => self.nodes[node] = wanted,
            (Pointee::Pointer(storage, inner), Pointee::Pointer(other_storage, other_inner), _)
                if storage == other_storage && depth > 0 =>
            {
                self.join(inner, Pointee::Link(other_inner), depth - 1);
            }
            _ => {}
        }
    }

    fn pointee(&mut self, node: usize, depth: u32) -> Type {
        let root = self.classes.root(node);
        match self.nodes[root] {
            Pointee::Known(ty) => ty,
            Pointee::Pointer(storage, inner) if depth > 0 => {
                let pointee = self.pointee(inner, depth - 1);
                self.types.typed_pointer(storage, pointee)
            }
            _ => self.types.default_pointee,
        }
    }

    #[inline(always)]
    fn chosen_type(&mut self, ty: Type, node: usize) -> Result<Type> {
        if self.is_opaque(ty) {
            let pointee = self.pointee(node, DEPTH);
            self.types.pointer_to(ty, pointee)
        } else {
            self.types.convert(ty)
        }
    }

    fn apply(&mut self, body: &mut Body) -> Result<()> {
        for position in 0..body.blocks(Region::ROOT).len() {
            let block = body.blocks(Region::ROOT)[position];
            for index in 0..body.arguments(block).len() {
                self.set_type(body, body.arguments(block)[index])?;
            }
            for index in 0..body.ops(block).len() {
                for result in body.results(body.ops(block)[index]) {
                    self.set_type(body, result)?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn set_type(&mut self, body: &mut Body, value: Value) -> Result<()> {
        let ty = self.chosen_type(body.type_of(self.cx, value), value.local_index().unwrap_or(self.returned))?;
        body.set_type(value, ty);
        Ok(())
    }
}
