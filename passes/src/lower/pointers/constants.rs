//! Constants with typed pointers. An LLVM constant expression becomes an `OpSpecConstantOp`.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Constant, ConstantKind, Module, OpKind, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::access_chains::{Step, chain_kind};
use super::types::Types;
use crate::lower::operations::{address_space_casts, direct_equivalent, needs_function_pointers};

pub(super) struct Constants<'a> {
    module: &'a Module,
    pub(super) types: Types<'a>,
    converted: FxHashMap<Value, Value>,
}

impl<'a> Constants<'a> {
    /// The globals of `module` have their typed pointers already.
    pub(super) fn new(module: &'a Module, types: Types<'a>) -> Constants<'a> {
        Constants { module, types, converted: FxHashMap::default() }
    }

    /// `value` as a constant of `ty`, which is its converted type but perhaps for a pointee.
    pub(super) fn convert_to(&mut self, value: Value, ty: Type) -> Result<Value> {
        let (cx, converted) = (self.types.cx, self.convert(value)?);
        Ok(match cx.constant(converted) {
            // The validator takes a variable for no constant, unless a cast makes it one.
            Some(constant) if constant.ty == ty && cx.symbol(converted).is_none() => converted,
            Some(Constant {
                kind: kind @ (ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison), ..
            }) => cx.intern_constant(ty, kind),
            _ => cx.expression(spv::Bitcast, ty, &[converted]),
        })
    }

    /// `value` with typed pointers. If it is a pointer, it has whichever pointee needs no cast.
    #[inline]
    pub(super) fn convert(&mut self, value: Value) -> Result<Value> {
        match self.types.cx.constant(value) {
            None | Some(Constant { kind: ConstantKind::Bits(_) | ConstantKind::WideBits(_), .. }) => Ok(value),
            Some(constant) => self.convert_structured(value, constant),
        }
    }

    fn convert_structured(&mut self, value: Value, constant: Constant<'_>) -> Result<Value> {
        if let Some(&known) = self.converted.get(&value) {
            return Ok(known);
        }
        let (cx, ty) = (self.types.cx, self.types.convert(constant.ty)?);
        let converted = match constant.kind {
            ConstantKind::Address(name) => match (self.module.global(name), self.module.function(name)) {
                (Some(global), _) => global.address(cx),
                (_, Some(function)) if self.types.has_function_pointers => {
                    let ty = self.types.pointer_to(constant.ty, function.ty)?;
                    cx.expression(spv::ConstantFunctionPointerINTEL, ty, &[function.address(cx)])
                }
                _ => return Err(needs_function_pointers(&format!("the address of the function `@{}`", cx.text(name)))),
            },
            ConstantKind::Composite(members) => {
                let member = |(index, &member)| self.convert_to(member, cx.member_type(ty, index).unwrap_or(ty));
                let converted = (0..).zip(members).map(member).collect::<Result<Vec<_>>>()?;
                if converted == members && ty == constant.ty { value } else { cx.composite(ty, &converted) }
            }
            ConstantKind::Expression { kind: llvm::GetElementPtr, flags, attributes, operands } => {
                self.access_chain(chain_kind(flags), attributes, operands)?
            }
            ConstantKind::Expression { kind: llvm::AddrSpaceCast, operands: &[pointer], .. } => {
                let steps = address_space_casts(cx, self.type_of(pointer), constant.ty)?;
                steps.into_iter().try_fold(self.convert(pointer)?, |pointer, (kind, like)| {
                    let pointee = self.types.pointee(self.type_of(pointer)).unwrap_or(self.types.default_pointee);
                    self.types.pointer_to(like, pointee).map(|ty| cx.expression(kind, ty, &[pointer]))
                })?
            }
            ConstantKind::Expression { kind, attributes, operands, .. } => {
                let operands = &operands.iter().map(|&operand| self.convert(operand)).collect::<Result<Vec<_>>>()?;
                match direct_equivalent(kind) {
                    Some(kind) => cx.expression(kind, ty, operands),
                    None => cx.intern_constant(
                        ty,
                        ConstantKind::Expression { kind, flags: Default::default(), attributes, operands },
                    ),
                }
            }
            kind => cx.intern_constant(ty, kind),
        };
        self.converted.insert(value, converted);
        Ok(converted)
    }

    fn type_of(&self, constant: Value) -> Type {
        self.types.cx.constant(constant).map_or(Type::VOID, |constant| constant.ty)
    }

    fn access_chain(&mut self, kind: OpKind, attributes: Attribute, operands: &[Value]) -> Result<Value> {
        let cx = self.types.cx;
        let Step { base, indices, element } = Step::new(operands, cx.get_type(attributes, "element"))?;
        let (element, base) = (self.types.convert(element)?, self.convert(base)?);
        let Some((_, path)) = indices.split_first() else { return Ok(base) };
        let base_type = self.types.pointer_to(self.type_of(base), element)?;
        let mut operands = vec![if self.type_of(base) == base_type { base } else { self.convert_to(base, base_type)? }];
        for &index in indices {
            operands.push(self.convert(index)?);
        }
        Ok(cx.expression(kind, self.types.pointer_to(base_type, Step::member(cx, element, path)?)?, &operands))
    }
}
