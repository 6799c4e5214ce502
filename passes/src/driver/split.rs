//! The type conversion driver: replaces each value of a type that the target lacks by several of types that it has.
//!
//! A [`Splitter`] says which types split and how their operations do. The driver does what is not an expression. A
//! block takes one argument for each part. In calls, returns, signatures, arrays and structs, a split value travels
//! *whole*: as its one part, or as a struct of its parts. Memory is not its concern, and no pointee may split.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirula_core::{Body, Builder, ConstantKind, Context, Error, Module, Op, Region, Result, Type, TypeKind, Value};
use spirula_spv as spv;

use super::{Rewrite, Scope, for_each_body, rewrite_ops};
use crate::Session;

/// The values that stand for one.
pub(crate) type Parts = SmallVec<[Value; 4]>;

/// Which types split, and how.
pub(crate) trait Splitter: Sync {
    /// The types of the parts of the scalar or vector type `ty`; `None` if it stays. No part's type splits again.
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>>;

    /// The parts of a constant of a type that splits, other than zero and undefined.
    fn split_constant(&self, cx: &Context, constant: Value) -> Result<Parts>;

    /// Builds what stands for `op`, which has an operand or result that splits, and gives the parts of its result:
    /// one if that does not split, and none if it has none. The edges of `op` are already converted.
    fn split_op(&self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Result<Parts>;
}

/// Splits every value in `module` as `splitter` says. Each block must be listed after its dominators.
pub(crate) fn split_values(module: &mut Module, session: &Session<'_>, splitter: &impl Splitter) -> Result<()> {
    let cx = module.context().clone();
    if !cx.may_have_type(|ty| splitter.part_types(&cx, ty).is_some()) {
        return Ok(());
    }
    for_each_body(module, session, |scope, body| Conversion::new(&cx, splitter).convert_body(scope, body))?;
    let mut conversion = Conversion::new(&cx, splitter);
    for function in module.functions_mut() {
        function.ty = conversion.form(function.ty).whole;
    }
    Ok(())
}

#[derive(Clone)]
struct Form {
    whole: Type,
    parts: Option<Arc<[Type]>>,
}

struct Conversion<'a, S> {
    cx: &'a Context,
    splitter: &'a S,
    forms: FxHashMap<Type, Form>,
    /// The parts of each value that splits, and the one converted form of each aggregate constant.
    parts: FxHashMap<Value, Parts>,
}

impl<'a, S: Splitter> Conversion<'a, S> {
    fn new(cx: &'a Context, splitter: &'a S) -> Self {
        Conversion { cx, splitter, forms: FxHashMap::default(), parts: FxHashMap::default() }
    }

    fn form(&mut self, ty: Type) -> &Form {
        if !self.forms.contains_key(&ty) {
            let cx = self.cx;
            let form = match self.splitter.part_types(cx, ty) {
                Some(parts) => {
                    let whole = if let [only] = parts[..] { only } else { cx.struct_type(&parts) };
                    Form { whole, parts: Some(parts.into()) }
                }
                None if cx.is_pointer(ty) || cx.lanes(ty).is_some() => Form { whole: ty, parts: None },
                None => Form { whole: cx.map_member_types(ty, |member| self.form(member).whole), parts: None },
            };
            self.forms.insert(ty, form);
        }
        &self.forms[&ty]
    }

    fn parts_of(&mut self, value: Value) -> Result<Parts> {
        if let Some(parts) = self.parts.get(&value) {
            return Ok(parts.clone());
        }
        let cx = self.cx;
        let Some(constant) = cx.constant(value) else { return Ok(smallvec![value]) };
        let Form { whole, parts } = self.form(constant.ty).clone();
        let parts = match (parts, constant.kind) {
            (None, _) if whole == constant.ty => return Ok(smallvec![value]),
            (Some(types), ConstantKind::Undef) => types.iter().map(|&ty| cx.undef(ty)).collect(),
            (Some(types), _) if cx.is_zero(value) => types.iter().map(|&ty| cx.zero(ty)).collect(),
            (Some(_), _) => self.splitter.split_constant(cx, value)?,
            (None, ConstantKind::Composite(members)) => smallvec![cx.composite(whole, &self.whole_constants(members)?)],
            (None, ConstantKind::Expression { kind, flags, attributes, operands }) => {
                let operands = &self.whole_constants(operands)?;
                smallvec![cx.intern_constant(whole, ConstantKind::Expression { kind, flags, attributes, operands })]
            }
            (None, kind) => smallvec![cx.intern_constant(whole, kind)],
        };
        self.parts.insert(value, parts.clone());
        Ok(parts)
    }

    fn whole_constants(&mut self, constants: &[Value]) -> Result<Vec<Value>> {
        let cx = self.cx;
        let whole = |&constant: &Value| match self.parts_of(constant)?[..] {
            [only] => Ok(only),
            ref parts => Ok(cx.composite(self.form(cx.constant(constant).map_or(Type::VOID, |c| c.ty)).whole, parts)),
        };
        constants.iter().map(whole).collect()
    }

    /// Takes apart `value`, which an operation or the caller gave whole.
    fn unpack(&mut self, builder: &mut Builder<'_>, value: Value) {
        let Form { whole, parts } = self.form(builder.type_of(value)).clone();
        builder.body.set_type(value, whole);
        if let Some(types @ [_, _, ..]) = parts.as_deref() {
            let extract = |(index, &ty)| builder.op(spv::CompositeExtract, ty, &[value, self.cx.literal(index)]);
            let parts = (0..).zip(types).map(extract).collect();
            self.parts.insert(value, parts);
        } else if parts.is_some() {
            self.parts.insert(value, smallvec![value]);
        }
    }

    fn convert_arguments(&mut self, body: &mut Body) {
        for block in body.blocks(Region::ROOT)[1..].to_vec() {
            let mut converted = Vec::new();
            for argument in body.arguments(block).to_vec() {
                let Form { whole, parts } = self.form(body.type_of(self.cx, argument)).clone();
                if let Some(types) = parts {
                    let parts: Parts = types.iter().map(|&ty| body.add_argument(block, ty)).collect();
                    converted.extend_from_slice(&parts);
                    self.parts.insert(argument, parts);
                } else {
                    body.set_type(argument, whole);
                    converted.push(argument);
                }
            }
            body.set_arguments(block, &converted);
        }
    }

    /// Whether `value` had a type that splits. A result or argument may have a converted type by now.
    fn splits(&mut self, value: Value) -> bool {
        match self.cx.constant(value) {
            Some(constant) => self.form(constant.ty).parts.is_some(),
            None => self.parts.contains_key(&value),
        }
    }

    fn convert_body(&mut self, scope: &mut Scope<'_>, body: &mut Body) -> Result<()> {
        let cx = self.cx;
        let constant_types =
            body.root_ops().flat_map(|op| body.uses(op)).filter_map(|value| cx.constant(value)).map(|c| c.ty);
        let mut last = Type::VOID;
        let mut changes = |ty| std::mem::replace(&mut last, ty) != ty && self.form(ty).whole != ty;
        if !body.value_types().chain(constant_types).any(&mut changes) {
            return Ok(());
        }
        self.convert_arguments(body);
        let mut parameters = body.parameters().to_vec();
        rewrite_ops(cx, body, |builder, op| {
            // Variables stay first in the entry block.
            if builder.body.kind(op) != spv::Variable {
                parameters.drain(..).for_each(|parameter| self.unpack(builder, parameter));
            }
            self.convert_op(scope, builder, op)
        })
    }

    fn convert_op(&mut self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        for index in 0..builder.body.edges(op).len() {
            for argument in std::mem::take(&mut builder.body.edges_mut(op)[index].arguments) {
                builder.body.edges_mut(op)[index].arguments.extend(self.parts_of(argument)?);
            }
        }
        let old: Parts = builder.body.operands(op).into();
        let operands = old.iter().map(|&operand| self.parts_of(operand)).collect::<Result<SmallVec<[Parts; 4]>>>()?;
        let result_parts = self.form(builder.body.result_type(op)).parts.clone();
        let any_splits = result_parts.is_some() || old.iter().any(|&operand| self.splits(operand));
        if any_splits && !self.takes_wholes(builder, op) {
            let parts = self.splitter.split_op(scope, builder, op, &operands)?;
            return match (builder.body.result(op), result_parts, &parts[..]) {
                (None, ..) => Ok(Rewrite::Erase),
                (Some(_), None, &[only]) => Ok(Rewrite::Replace(only)),
                (Some(result), Some(types), _) if types.len() == parts.len() => {
                    self.parts.insert(result, parts);
                    Ok(Rewrite::Erase)
                }
                _ => Err(Error::internal("an operation was split into the wrong number of parts")),
            };
        }
        for (index, parts) in operands.iter().enumerate() {
            builder.body.operands_mut(op)[index] = if let [only] = parts[..] {
                only
            } else {
                let types: Vec<Type> = parts.iter().map(|&part| builder.type_of(part)).collect();
                builder.op(spv::CompositeConstruct, self.cx.struct_type(&types), parts)
            };
        }
        builder.append(op);
        builder.body.results(op).for_each(|result| self.unpack(builder, result));
        Ok(Rewrite::Erase)
    }

    /// Whether `op` only moves values across a call, or into or out of an array or struct.
    fn takes_wholes(&mut self, builder: &Builder<'_>, op: Op) -> bool {
        let is_aggregate = |ty| matches!(self.cx.type_kind(ty), TypeKind::Array(..) | TypeKind::Struct { .. });
        match builder.body.kind(op) {
            spv::FunctionCall | spv::ReturnValue => true,
            spv::CompositeConstruct | spv::CompositeInsert => is_aggregate(builder.body.result_type(op)),
            spv::CompositeExtract => {
                let composite = builder.body.operands(op)[0];
                is_aggregate(builder.type_of(composite)) && !self.splits(composite)
            }
            _ => false,
        }
    }
}
