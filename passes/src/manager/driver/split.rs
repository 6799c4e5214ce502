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
use crate::manager::Session;

/// The values that stand for one.
pub(crate) type Parts = SmallVec<[Value; 4]>;

/// Which types split, and how.
pub(crate) trait Splitter {
    /// The types of the parts of the scalar or vector type `ty`; `None` if it stays. No part's type splits again.
    fn part_types(&self, cx: &Context, ty: Type) -> Option<Vec<Type>>;

    /// The parts of a constant of a type that splits, other than zero and undefined.
    fn split_constant(&self, cx: &Context, constant: Value) -> Result<Parts>;

    /// Whether `op` goes to [`Splitter::split_op`] although none of its operands and results split.
    fn claims(&self, _body: &Body, _op: Op) -> bool {
        false
    }

    /// Builds what stands for `op`, which has an operand or result that splits, and gives the parts of its result:
    /// one if that does not split, and none if it has none. The edges of `op` are already converted, and its operands
    /// and result still have their old types.
    fn split_op(&self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op, operands: &[Parts]) -> Result<Parts>;
}

/// Splits every value in `module` as `splitter` says. Each block must be listed after its dominators.
pub(crate) fn split_values(
    module: &mut Module,
    session: &Session<'_>,
    splitter: &(impl Splitter + Sync),
) -> Result<()> {
    let cx = module.context().clone();
    if cx.may_have_type(|ty| splitter.part_types(&cx, ty).is_some()) {
        for_each_body(module, session, |scope, body| {
            if has_split_values(&cx, body, splitter) { split_body(scope, body, splitter) } else { Ok(()) }
        })?;
        split_signatures(module, splitter);
    }
    Ok(())
}

/// Whether a value in `body` may have a type that splits, or that holds one.
pub(crate) fn has_split_values(cx: &Context, body: &Body, splitter: &impl Splitter) -> bool {
    let constants = body.root_ops().flat_map(|op| body.uses(op)).filter_map(|value| cx.constant(value));
    let (mut conversion, mut last) = (Conversion::new(cx, splitter), Type::VOID);
    let mut types = body.value_types().chain(constants.map(|constant| constant.ty));
    types.any(|ty| std::mem::replace(&mut last, ty) != ty && conversion.converted(ty).whole != ty)
}

/// Splits the values of one body, for a splitter that keeps state for each. [`split_signatures`] must follow.
pub(crate) fn split_body(scope: &mut Scope<'_>, body: &mut Body, splitter: &impl Splitter) -> Result<()> {
    let mut conversion = Conversion::new(scope.cx, splitter);
    let mut parameters = conversion.convert_parameters(body);
    conversion.convert_arguments(body);
    rewrite_ops(scope.cx, body, |builder, op| {
        // Variables stay first in the entry block.
        if builder.body.kind(op) != spv::Variable {
            parameters.drain(..).for_each(|(old, whole)| conversion.unpack(builder, old, whole));
        }
        conversion.convert_op(scope, builder, op)
    })
}

/// Makes every function take and return its values whole.
pub(crate) fn split_signatures(module: &mut Module, splitter: &impl Splitter) {
    let cx = module.context().clone();
    let mut conversion = Conversion::new(&cx, splitter);
    for function in module.functions_mut() {
        function.ty = conversion.converted(function.ty).whole;
    }
}

/// The one value in which `parts` travel.
fn pack(builder: &mut Builder<'_>, parts: &[Value]) -> Value {
    if let [only] = parts {
        return *only;
    }
    let types: Vec<Type> = parts.iter().map(|&part| builder.type_of(part)).collect();
    builder.op(spv::CompositeConstruct, builder.cx.struct_type(&types), parts)
}

/// What becomes of a type.
#[derive(Clone)]
struct Converted {
    whole: Type,
    parts: Option<Arc<[Type]>>,
}

struct Conversion<'a, S> {
    cx: &'a Context,
    splitter: &'a S,
    converted: FxHashMap<Type, Converted>,
    /// The parts of each value that splits, and the converted form of each aggregate that holds one.
    parts: FxHashMap<Value, Parts>,
}

impl<'a, S: Splitter> Conversion<'a, S> {
    fn new(cx: &'a Context, splitter: &'a S) -> Self {
        Conversion { cx, splitter, converted: FxHashMap::default(), parts: FxHashMap::default() }
    }

    fn converted(&mut self, ty: Type) -> &Converted {
        if !self.converted.contains_key(&ty) {
            let cx = self.cx;
            let form = match self.splitter.part_types(cx, ty) {
                Some(parts) => {
                    let whole = if let [only] = parts[..] { only } else { cx.struct_type(&parts) };
                    Converted { whole, parts: Some(parts.into()) }
                }
                None if cx.is_pointer(ty) || cx.lanes(ty).is_some() => Converted { whole: ty, parts: None },
                None => {
                    Converted { whole: cx.map_member_types(ty, |member| self.converted(member).whole), parts: None }
                }
            };
            self.converted.insert(ty, form);
        }
        &self.converted[&ty]
    }

    fn parts_of(&mut self, value: Value) -> Result<Parts> {
        if let Some(parts) = self.parts.get(&value) {
            return Ok(parts.clone());
        }
        let cx = self.cx;
        let Some(constant) = cx.constant(value) else { return Ok(smallvec![value]) };
        let Converted { whole, parts } = self.converted(constant.ty).clone();
        let parts = match (parts, constant.kind) {
            (None, _) if whole == constant.ty => return Ok(smallvec![value]),
            (Some(types), ConstantKind::Undef | ConstantKind::Poison) => types.iter().map(|&ty| cx.undef(ty)).collect(),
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

    /// The parts of a value that an operation uses.
    fn used_parts(&mut self, body: &Body, value: Value) -> Result<Parts> {
        let ty = body.type_of(self.cx, value);
        if !value.is_constant() && !self.parts.contains_key(&value) && self.converted(ty).whole != ty {
            return Err(Error::invalid("a value is used in a block that is listed before the one that defines it")
                .with_help("list each block after its dominators, as the first passes do"));
        }
        self.parts_of(value)
    }

    fn whole_constants(&mut self, constants: &[Value]) -> Result<Vec<Value>> {
        let cx = self.cx;
        let whole = |&constant: &Value| match self.parts_of(constant)?[..] {
            [only] => Ok(only),
            ref parts => {
                Ok(cx.composite(self.converted(cx.constant(constant).map_or(Type::VOID, |c| c.ty)).whole, parts))
            }
        };
        constants.iter().map(whole).collect()
    }

    /// Takes apart `whole`, which an operation or the caller gave in place of `old`.
    fn unpack(&mut self, builder: &mut Builder<'_>, old: Value, whole: Value) {
        let cx = self.cx;
        let parts = match self.converted(builder.type_of(old)).parts.as_deref() {
            Some(types @ [_, _, ..]) => {
                let extract = |(index, &ty)| builder.op(spv::CompositeExtract, ty, &[whole, cx.literal(index)]);
                (0..).zip(types).map(extract).collect()
            }
            _ => smallvec![whole],
        };
        self.parts.insert(old, parts);
    }

    /// Gives each parameter whose type changes, with the one that takes its place.
    fn convert_parameters(&mut self, body: &mut Body) -> Vec<(Value, Value)> {
        let entry = body.blocks(Region::ROOT)[0];
        let (mut parameters, mut changed) = (body.parameters().to_vec(), Vec::new());
        for parameter in &mut parameters {
            let ty = body.type_of(self.cx, *parameter);
            let whole = self.converted(ty).whole;
            if whole != ty {
                let old = std::mem::replace(parameter, body.add_argument(entry, whole));
                changed.push((old, *parameter));
            }
        }
        body.set_arguments(entry, &parameters);
        changed
    }

    fn convert_arguments(&mut self, body: &mut Body) {
        for position in 1..body.blocks(Region::ROOT).len() {
            let block = body.blocks(Region::ROOT)[position];
            let mut converted = Parts::new();
            for argument in Parts::from(body.arguments(block)) {
                let ty = body.type_of(self.cx, argument);
                let Converted { whole, parts } = self.converted(ty).clone();
                if whole == ty {
                    converted.push(argument);
                    continue;
                }
                let types = parts.as_deref().unwrap_or(std::slice::from_ref(&whole));
                let parts: Parts = types.iter().map(|&ty| body.add_argument(block, ty)).collect();
                converted.extend_from_slice(&parts);
                self.parts.insert(argument, parts);
            }
            body.set_arguments(block, &converted);
        }
    }

    fn convert_op(&mut self, scope: &mut Scope<'_>, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        for index in 0..builder.body.edges(op).len() {
            for argument in std::mem::take(&mut builder.body.edges_mut(op)[index].arguments) {
                let parts = self.used_parts(builder.body, argument)?;
                builder.body.edges_mut(op)[index].arguments.extend(parts);
            }
        }
        let ty = builder.body.result_type(op);
        let Converted { whole, parts: result_parts } = self.converted(ty).clone();
        let (mut changes, mut splits) = (whole != ty, result_parts.is_some());
        for &operand in builder.body.operands(op) {
            let ty = builder.type_of(operand);
            let form = self.converted(ty);
            changes |= form.whole != ty;
            splits |= form.parts.is_some();
        }
        let is_split = if splits { !self.takes_wholes(builder, op)? } else { self.splitter.claims(builder.body, op) };
        if !changes && !is_split {
            return Ok(Rewrite::Keep);
        }
        let operands = builder.body.operands(op).iter().map(|&operand| self.used_parts(builder.body, operand));
        let operands = operands.collect::<Result<SmallVec<[Parts; 4]>>>()?;
        if is_split {
            let parts = self.splitter.split_op(scope, builder, op, &operands)?;
            return match (builder.body.result(op), &parts[..]) {
                (None, _) => Ok(Rewrite::Erase),
                (Some(_), &[only]) if whole == ty => Ok(Rewrite::Replace(only)),
                (Some(result), _) if parts.len() == result_parts.map_or(1, |types| types.len()) => {
                    self.parts.insert(result, parts);
                    Ok(Rewrite::Erase)
                }
                _ => Err(Error::internal("an operation was split into the wrong number of parts")),
            };
        }
        let wholes: Parts = operands.iter().map(|parts| pack(builder, parts)).collect();
        if whole == ty {
            builder.body.set_operands(op, &wholes);
            return Ok(Rewrite::Keep);
        }
        let converted = builder.create(builder.body.kind(op), &[whole], &wholes, builder.body.attributes(op));
        builder.body.set_flags(converted, builder.body.flags(op));
        self.unpack(builder, builder.body.first_result(op), builder.body.first_result(converted));
        Ok(Rewrite::Erase)
    }

    /// Whether `op` only moves values across a call, or into or out of an array or struct.
    fn takes_wholes(&mut self, builder: &Builder<'_>, op: Op) -> Result<bool> {
        let (cx, operands) = (self.cx, builder.body.operands(op));
        let (mut ty, path) = match (builder.body.kind(op), operands) {
            (spv::FunctionCall | spv::ReturnValue, _) => return Ok(true),
            (spv::CompositeConstruct, _) => (builder.body.result_type(op), &[][..]),
            (spv::CompositeExtract, [composite, path @ ..]) | (spv::CompositeInsert, [_, composite, path @ ..]) => {
                (builder.type_of(*composite), path)
            }
            _ => return Ok(false),
        };
        if !matches!(cx.type_kind(ty), TypeKind::Array(..) | TypeKind::Struct { .. }) {
            return Ok(false);
        }
        for &index in path {
            if self.converted(ty).parts.as_ref().is_some_and(|parts| parts.len() > 1) {
                let error = Error::unsupported("the indices reach through an aggregate into a vector that is split");
                return Err(error.with_help("extract the vector first, and then its lane"));
            }
            ty = cx.bits(index).and_then(|index| cx.member_type(ty, index)).unwrap_or(Type::VOID);
        }
        Ok(true)
    }
}
