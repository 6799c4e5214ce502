//! A call of a builtin while it is being lowered.

use spirula_core::{Attribute, Builder, Context, Error, Module, Op, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target};

use super::callee::Callee;
use super::demangle::{Base, Mangled};
use crate::expression::{Code, Term, with_code};

/// What stands for a call's result, if it has one.
pub(crate) type Lowered = Result<Option<Value>>;

/// A call, and a builder that stands where it stood.
pub(crate) struct Call<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) cx: &'a Context,
    pub(super) module: &'a Module,
    pub(super) target: &'a Target,
    pub(super) layout: &'a DataLayout,
    pub(super) callee: &'a Callee<'a>,
    pub(super) op: Op,
    /// Without the address that a struct is returned through.
    pub(super) arguments: &'a [Value],
    /// The type of the result, whether it is returned or stored.
    pub(super) result: Type,
}

impl Call<'_, '_> {
    /// The error for a call that lacks `what`.
    pub(super) fn needs(&self, what: &str) -> Error {
        Error::invalid(format!("the builtin `{}` needs {what}", self.callee.signature.name))
    }

    pub(super) fn require(&self, holds: bool, what: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.needs(what)) }
    }

    pub(super) fn argument(&self, position: usize) -> Result<Value> {
        self.arguments.get(position).copied().ok_or_else(|| self.needs("more arguments"))
    }

    /// The arguments, which must be `N`.
    pub(super) fn exactly<const N: usize>(&self) -> Result<[Value; N]> {
        let plural = if N == 1 { "" } else { "s" };
        self.arguments.try_into().map_err(|_| self.needs(&format!("{N} argument{plural}")))
    }

    /// The number in `value`, which must be a constant.
    pub(super) fn word(&self, value: Value, what: &str) -> Result<u32> {
        let word = self.cx.bits(value).and_then(|bits| u32::try_from(bits).ok());
        word.ok_or_else(|| self.needs(&format!("a constant as its {what}")))
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.builder.type_of(value)
    }

    pub(super) fn mangled(&self, position: usize) -> Option<Mangled<'_>> {
        self.callee.signature.parameters.get(position).copied()
    }

    /// Whether the mangled name says that an argument is unsigned.
    pub(super) fn is_unsigned(&self, position: usize) -> bool {
        self.mangled(position).is_some_and(|mangled| matches!(mangled.base, Base::Unsigned(_)))
    }

    /// The value of the term that `write` builds.
    pub(super) fn formula(&mut self, write: impl for<'c> FnOnce(Code<'c>) -> Term<'c>) -> Value {
        with_code(self.builder, |code| write(code).value)
    }

    /// A boolean as the result's type has it: 1 for true in an integer, and all ones in a lane of a vector.
    pub(super) fn boolean_result(&mut self, boolean: Value) -> Lowered {
        let (cx, ty) = (self.cx, self.result);
        if self.type_of(boolean) == ty {
            return Ok(Some(boolean));
        }
        self.require(cx.int_width(ty).is_some(), "an integer result")?;
        let truth = cx.signed_int(ty, if cx.lanes(ty).is_some() { -1 } else { 1 });
        Ok(Some(self.formula(|code| code.term(boolean).select(code.term(truth), 0))))
    }

    pub(super) fn load(&mut self, ty: Type, pointer: Value) -> Result<Value> {
        self.require(self.cx.is_pointer(self.type_of(pointer)), "a pointer")?;
        Ok(self.builder.op(llvm::Load, ty, &[pointer]))
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value) -> Result<()> {
        self.check_types(spv::Store, Type::VOID, &[pointer, value])?;
        self.builder.effect(llvm::Store, &[pointer, value]);
        Ok(())
    }

    /// The LLVM intrinsic `name` of one operand.
    pub(super) fn intrinsic(&mut self, name: &str, operand: Value) -> Value {
        let attributes = self.cx.dictionary(&[("name", self.cx.str_attribute(name))]);
        let op = self.builder.create(llvm::Intrinsic, &[self.result], &[operand], attributes);
        self.builder.body.first_result(op)
    }

    /// Adds a decoration to the operation that gives `value`.
    pub(super) fn decorate(&mut self, value: Value, words: &[u32]) {
        if let Some(op) = self.builder.body.defining_op(value) {
            let attributes: Attribute = spv::decorate(self.cx, self.builder.body.attributes(op), words);
            self.builder.body.set_attributes(op, attributes);
        }
    }

    /// `pointer` as it was before any casts.
    pub(super) fn uncast(&self, mut pointer: Value) -> Value {
        let body = &*self.builder.body;
        while let Some(op) = body.defining_op(pointer)
            && matches!(body.kind(op), llvm::AddrSpaceCast | llvm::Bitcast)
        {
            pointer = body.operands(op)[0];
        }
        pointer
    }

    /// The type of the variable whose address `pointer` is.
    pub(super) fn variable_type(&self, pointer: Value) -> Option<Type> {
        let (cx, body, pointer) = (self.cx, &*self.builder.body, self.uncast(pointer));
        match body.defining_op(pointer) {
            Some(op) if body.kind(op) == llvm::Alloca => cx.get_type(body.attributes(op), "element"),
            Some(op) => cx.get_type(body.attributes(op), "result_pointee"),
            None => Some(self.module.global(cx.symbol(pointer)?)?.ty),
        }
    }
}
