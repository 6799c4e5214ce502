//! Puts an integer of the same width in the place of each float type that the target lacks, wherever a type is named.

use rustc_hash::FxHashMap;
use spirula_core::{
    Attribute, AttributeKind, Body, Constant, ConstantKind, Context, Module, Op, Result, Type, TypeKind, Value,
};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, Target};

use super::is_lacking;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

pub(super) fn retype(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    let mut carriers = Carriers::new(cx, session.target);
    for global in module.globals_mut() {
        (global.ty, global.pointer_type) = (carriers.ty(global.ty), carriers.ty(global.pointer_type));
        global.initializer = global.initializer.map(|value| carriers.constant(value));
    }
    for function in module.functions_mut() {
        (function.ty, function.attributes) = (carriers.ty(function.ty), carriers.attribute(function.attributes));
    }
    for_each_body(module, session, |_, body| Carriers::new(cx, session.target).body(body))
}

struct Carriers<'a> {
    cx: &'a Context,
    target: &'a Target,
    types: FxHashMap<Type, Type>,
    constants: FxHashMap<Value, Value>,
    attributes: FxHashMap<Attribute, Attribute>,
}

impl<'a> Carriers<'a> {
    fn new(cx: &'a Context, target: &'a Target) -> Carriers<'a> {
        let (types, constants, attributes) = Default::default();
        Carriers { cx, target, types, constants, attributes }
    }

    fn body(&mut self, body: &mut Body) -> Result<()> {
        let cx = self.cx;
        let arguments = body.all_blocks().into_iter().flat_map(|block| body.arguments(block)).copied();
        let values: Vec<Value> = arguments.chain(body.all_ops().flat_map(|op| body.results(op))).collect();
        values.into_iter().for_each(|value| body.set_type(value, self.ty(body.type_of(cx, value))));
        rewrite_ops(cx, body, |builder, op| Ok(self.op(builder.body, op)))
    }

    fn op(&mut self, body: &mut Body, op: Op) -> Rewrite {
        body.map_uses(op, |value| self.constant(value));
        body.set_attributes(op, self.attribute(body.attributes(op)));
        match (body.kind(op), body.operands(op)) {
            (spv::Bitcast, &[source]) if body.type_of(self.cx, source) == body.result_type(op) => {
                Rewrite::Replace(source)
            }
            _ => Rewrite::Keep,
        }
    }

    fn ty(&mut self, ty: Type) -> Type {
        let cx = self.cx;
        self.types.get(&ty).copied().unwrap_or_else(|| {
            let carrier = match cx.type_kind(ty) {
                TypeKind::Float(kind) if is_lacking(self.target, kind) => cx.int_type(kind.width()),
                _ => cx.map_member_types(ty, |member| self.ty(member)),
            };
            *self.types.entry(ty).or_insert(carrier)
        })
    }

    fn constant(&mut self, value: Value) -> Value {
        let cx = self.cx;
        let Some(Constant { ty, kind }) = cx.constant(value) else { return value };
        self.constants.get(&value).copied().unwrap_or_else(|| {
            let ty = self.ty(ty);
            let inner: Vec<Value> = cx.constant_operands(value).iter().map(|&each| self.constant(each)).collect();
            let carried = match (kind, &inner[..]) {
                (ConstantKind::Composite(_), members) => cx.composite(ty, members),
                (ConstantKind::Expression { kind: llvm::Bitcast | spv::Bitcast, .. }, &[source])
                    if cx.scalar_width(ty).is_some() && cx.constant(source).is_some_and(|source| source.ty == ty) =>
                {
                    source
                }
                (ConstantKind::Expression { kind, flags, attributes, .. }, operands) => {
                    let attributes = self.attribute(attributes);
                    cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands })
                }
                (kind, _) => cx.intern_constant(ty, kind),
            };
            *self.constants.entry(value).or_insert(carried)
        })
    }

    fn attribute(&mut self, attribute: Attribute) -> Attribute {
        let cx = self.cx;
        self.attributes.get(&attribute).copied().unwrap_or_else(|| {
            let carried = match cx.attribute_kind(attribute) {
                AttributeKind::Type(ty) => cx.type_attribute(self.ty(ty)),
                AttributeKind::Array(items) => {
                    cx.array_attribute(&items.iter().map(|&item| self.attribute(item)).collect::<Vec<_>>())
                }
                AttributeKind::Dictionary(entries) => {
                    cx.dictionary(&entries.iter().map(|&(key, item)| (key, self.attribute(item))).collect::<Vec<_>>())
                }
                _ => attribute,
            };
            *self.attributes.entry(attribute).or_insert(carried)
        })
    }
}
