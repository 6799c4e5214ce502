//! An operation while it is being raised, and the calls and casts that stand for it.

use smallvec::SmallVec;
use spirula_core::{
    Attribute, Builder, Context, Error, Flags, Function, Module, Op, OpKind, Result, Type, TypeKind, Value,
};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, decoration};

use super::Lifter;
use super::mangle::{SourceType, mangle};

/// What stands for an operation's result, if it has one.
pub(super) type Raised = Option<Value>;

/// An argument of a builtin, with the type that its mangled name gives it.
pub(super) type Argument = (Value, SourceType);

/// An operation, and a builder that stands where it stood.
pub(super) struct Site<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    pub(super) cx: &'a Context,
    pub(super) module: &'a mut Module,
    pub(super) lifter: &'a Lifter,
    /// New variables, which go to the start of the function.
    pub(super) variables: &'a mut Vec<Op>,
    pub(super) op: Op,
    pub(super) kind: OpKind,
    pub(super) operands: SmallVec<[Value; 8]>,
    pub(super) result: Type,
}

impl Site<'_, '_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.builder.type_of(value)
    }

    pub(super) fn attributes(&self) -> Attribute {
        self.builder.body.attributes(self.op)
    }

    /// The error for an operation whose operands break the specification.
    pub(super) fn malformed(&self) -> Error {
        Error::invalid(format!("the operands do not fit `{}`", self.cx.info(self.kind).name()))
    }

    /// The number in `value`, if it is a constant word.
    pub(super) fn word(&self, value: Value) -> Option<u32> {
        self.cx.bits(value).filter(|_| self.type_of(value) == Type::I32).map(|bits| bits as u32)
    }

    /// What the operand at `position` points to.
    pub(super) fn pointee(&self, position: usize) -> Option<Type> {
        self.cx.as_type(*self.cx.get_items(self.attributes(), "pointees").get(position)?)
    }

    /// The first operand of the operation's decoration `wanted`.
    pub(super) fn decoration(&self, wanted: u32) -> Option<u32> {
        let operands = spv::find_decoration(self.cx, self.attributes(), wanted)?;
        Some(operands.first().and_then(|&word| self.cx.as_int(word)).unwrap_or(0) as u32)
    }

    /// The operation's decorations as LLVM's metadata, but for those that a conversion's name states.
    pub(super) fn kept_attributes(&self) -> Attribute {
        let in_name = [decoration::FPRoundingMode, decoration::SaturatedConversion];
        super::metadata::attach_decorations(
            self.cx,
            self.attributes(),
            if CONVERSIONS.contains(&self.kind) { &in_name } else { &[] },
        )
    }

    /// Whether a function `symbol` of type `ty` is declared, or can be.
    pub(super) fn can_declare(&self, symbol: &str, ty: Type) -> bool {
        let name = self.cx.name(symbol);
        match self.module.function(name) {
            Some(function) => function.ty == ty && function.body.is_none(),
            None => !self.module.has_symbol(name),
        }
    }

    /// Calls the function `symbol` of type `ty`. If that name is taken, a number is appended, as LLVM would.
    pub(super) fn call_symbol(&mut self, symbol: &str, ty: Type, arguments: &[Value]) -> Result<Raised> {
        let (cx, mut text, mut number) = (self.cx, symbol.to_owned(), 0);
        while !self.can_declare(&text, ty) {
            number += 1;
            text = format!("{symbol}.{number}");
        }
        let function = Function::new(cx.name(&text), ty);
        let operands = [&[function.address(cx)], arguments].concat();
        if !self.module.has_symbol(function.name) {
            self.module.add_function(function)?;
        }
        let result = Some(cx.signature(ty).0).filter(|&result| result != Type::VOID);
        let call = self.builder.create(llvm::Call, result.as_slice(), &operands, self.kept_attributes());
        self.builder.body.set_flags(call, self.builder.body.flags(self.op) & Flags::FAST);
        Ok(self.builder.body.result(call))
    }

    /// The type of the function that takes `arguments`. Only `printf` takes any number after its first.
    pub(super) fn function_type(&self, result: Type, arguments: &[Value]) -> Type {
        let variadic = self.kind == spv::ocl::printf;
        let fixed = arguments.iter().take(if variadic { 1 } else { arguments.len() });
        let parameters: Vec<Type> = fixed.map(|&value| self.type_of(value)).collect();
        self.cx.intern_type(TypeKind::Function { result, parameters: &parameters, variadic })
    }

    /// Calls the overload of `name` that takes `arguments`.
    pub(super) fn call(&mut self, name: &str, result: Type, arguments: Vec<Argument>) -> Result<Raised> {
        let (values, mut types): (Vec<Value>, Vec<SourceType>) = arguments.into_iter().unzip();
        if self.kind == spv::ocl::printf {
            types.truncate(1);
            types.push(SourceType::ellipsis());
        }
        self.call_symbol(&mangle(name, &types), self.function_type(result, &values), &values)
    }

    /// Like [`Site::call`], for a builtin that has a result.
    pub(super) fn call_for_value(&mut self, name: &str, result: Type, arguments: Vec<Argument>) -> Result<Value> {
        self.call(name, result, arguments)?.ok_or_else(|| self.malformed())
    }

    /// `value` as an argument of a type without pointers.
    pub(super) fn argument(&self, value: Value, is_unsigned: bool) -> Argument {
        (value, SourceType::of(self.cx, self.type_of(value), is_unsigned, super::Builtins::OpenCl))
    }

    pub(super) fn intrinsic(&mut self, name: &str, result: Type, operands: &[Value]) -> Raised {
        let attributes = self.cx.dictionary(&[("name", self.cx.str_attribute(name))]);
        let results = Some(result).filter(|&result| result != Type::VOID);
        let op = self.builder.create(llvm::Intrinsic, results.as_slice(), operands, attributes);
        self.builder.body.result(op)
    }

    /// A comparison by `kind`, which is `icmp` or `fcmp`.
    pub(super) fn compare(&mut self, kind: OpKind, predicate: &str, left: Value, right: Value) -> Value {
        let (cx, ty) = (self.cx, self.cx.shaped_like(self.type_of(left), Type::BOOL));
        let attributes = cx.dictionary(&[("predicate", cx.str_attribute(predicate))]);
        let op = self.builder.create(kind, &[ty], &[left, right], attributes);
        self.builder.body.first_result(op)
    }

    /// An integer cut or extended to `ty`.
    pub(super) fn resize(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let (cx, from) = (self.cx, self.type_of(value));
        match cx.bits(value) {
            _ if from == ty => value,
            Some(bits) if !is_signed && cx.int_width(ty).is_some() => cx.int(ty, bits),
            _ if cx.int_width(from) > cx.int_width(ty) => self.builder.op(llvm::Trunc, ty, &[value]),
            _ => self.builder.op(if is_signed { llvm::SExt } else { llvm::ZExt }, ty, &[value]),
        }
    }

    pub(super) fn lane(&mut self, vector: Value, index: u32) -> Value {
        let ty = self.cx.scalar_type(self.type_of(vector));
        llvm::ExtractElement::build(self.builder, ty, vector, self.cx.literal(index))
    }

    /// The vector of type `ty` whose first lanes are `lanes`, or the one lane if `ty` is a scalar.
    pub(super) fn vector(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if let (None, &[only]) = (self.cx.lanes(ty), lanes) {
            return only;
        }
        (0..).zip(lanes).fold(self.cx.undef(ty), |vector, (index, &lane)| {
            llvm::InsertElement::build(self.builder, ty, vector, lane, self.cx.literal(index))
        })
    }
}

/// The conversions of numbers, which may round or saturate.
#[rustfmt::skip]
pub(super) const CONVERSIONS: &[OpKind] = &[
    spv::ConvertFToU, spv::ConvertFToS, spv::ConvertSToF, spv::ConvertUToF, spv::UConvert, spv::SConvert,
    spv::FConvert, spv::SatConvertSToU, spv::SatConvertUToS,
];
