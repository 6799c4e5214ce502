//! Shorthands for the `llvm` operations that expansions are made of. Unlike SPIR-V's, they also take `i1`.

use std::cmp::Ordering;

use spirula_core::{Attribute, BigUint, Block, Builder, Context, Edge, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;

use crate::lower::layout::lanes::width;

pub(super) trait Build {
    /// Compares integers, pointers or floats, with a predicate as LLVM spells it.
    fn test(&mut self, predicate: &str, left: Value, right: Value) -> Value;
    /// Compares with a small integer.
    fn test_number(&mut self, predicate: &str, left: Value, right: i64) -> Value;
    /// A binary operation whose right operand is a small integer.
    fn with_number(&mut self, kind: OpKind, left: Value, right: i64) -> Value;
    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value;
    fn not(&mut self, value: Value) -> Value;
    /// Cuts an integer to `ty`, or widens it with `extension`.
    fn resize(&mut self, extension: OpKind, value: Value, ty: Type) -> Value;
    fn bitcast(&mut self, value: Value, ty: Type) -> Value;
    /// The bits of each lane of a float.
    fn float_bits(&mut self, value: Value) -> Value;
    /// The address of element `index` of an array of `element` at `base`.
    fn element_address(&mut self, base: Value, element: Type, index: Value) -> Value;
    fn load(&mut self, ty: Type, pointer: Value, access: Attribute) -> Value;
    fn store(&mut self, pointer: Value, value: Value, access: Attribute);
    fn jump(&mut self, target: Block, arguments: &[Value]);
    fn fork(&mut self, condition: Value, if_true: Edge, if_false: Edge);
    /// Runs `body` if `condition`. Gives what it gives, or else `otherwise`.
    fn when(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        body: impl FnOnce(&mut Self) -> Result<Option<Value>>,
    ) -> Result<Option<Value>>;
    /// Runs `body` with each index below `count` and with the state that it last gave. Gives the final state.
    fn repeat(
        &mut self,
        count: Value,
        state: Option<Value>,
        body: impl FnOnce(&mut Self, Value, Option<Value>) -> Option<Value>,
    ) -> Option<Value>;
}

impl Build for Builder<'_> {
    fn test(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let (cx, ty) = (self.cx, self.type_of(left));
        let build = if cx.float_kind(ty).is_some() { llvm::FCmp::build } else { llvm::ICmp::build };
        build(self, cx.shaped_like(ty, Type::BOOL), left, right, cx.str_attribute(predicate))
    }

    fn test_number(&mut self, predicate: &str, left: Value, right: i64) -> Value {
        self.test(predicate, left, self.cx.signed_int(self.type_of(left), right))
    }

    fn with_number(&mut self, kind: OpKind, left: Value, right: i64) -> Value {
        self.binary(kind, left, self.cx.signed_int(self.type_of(left), right))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(llvm::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    fn not(&mut self, value: Value) -> Value {
        self.with_number(llvm::Xor, value, -1)
    }

    fn resize(&mut self, extension: OpKind, value: Value, ty: Type) -> Value {
        match (self.cx.int_width(self.type_of(value)).cmp(&self.cx.int_width(ty)), self.cx.bits(value)) {
            (Ordering::Equal, _) => value,
            (_, Some(bits)) if extension == llvm::ZExt => self.cx.int(ty, bits),
            (Ordering::Less, _) => self.op(extension, ty, &[value]),
            (Ordering::Greater, _) => self.op(llvm::Trunc, ty, &[value]),
        }
    }

    fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.op(llvm::Bitcast, ty, &[value]) }
    }

    fn float_bits(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        self.bitcast(value, int_like(self.cx, ty, width(self.cx, ty)))
    }

    fn element_address(&mut self, base: Value, element: Type, index: Value) -> Value {
        if self.cx.is_zero(index) {
            return base;
        }
        llvm::GetElementPtr::build(self, self.type_of(base), base, &[index], self.cx.type_attribute(element))
    }

    fn load(&mut self, ty: Type, pointer: Value, access: Attribute) -> Value {
        let op = self.create(llvm::Load, &[ty], &[pointer], access);
        self.body.first_result(op)
    }

    fn store(&mut self, pointer: Value, value: Value, access: Attribute) {
        self.create(llvm::Store, &[], &[pointer, value], access);
    }

    fn jump(&mut self, target: Block, arguments: &[Value]) {
        self.branch(llvm::Br, &[], [Edge::new(target, arguments)]);
    }

    fn fork(&mut self, condition: Value, if_true: Edge, if_false: Edge) {
        self.branch(llvm::CondBr, &[condition], [if_true, if_false]);
    }

    fn when(
        &mut self,
        condition: Value,
        otherwise: Option<Value>,
        body: impl FnOnce(&mut Self) -> Result<Option<Value>>,
    ) -> Result<Option<Value>> {
        if self.cx.bits(condition) == Some(1) {
            return body(self);
        } else if self.cx.is_zero(condition) || self.cx.is_undefined(condition) {
            return Ok(otherwise);
        }
        let ty = otherwise.map(|value| self.type_of(value));
        let (taken, join) = (self.new_block(&[]), self.new_block(ty.as_slice()));
        self.fork(condition, Edge::new(taken, &[]), Edge::new(join, otherwise.as_slice()));
        self.enter(taken);
        let result = body(self)?;
        self.jump(join, result.as_slice());
        self.enter(join);
        Ok(self.arguments().first().copied())
    }

    fn repeat(
        &mut self,
        count: Value,
        state: Option<Value>,
        body: impl FnOnce(&mut Self, Value, Option<Value>) -> Option<Value>,
    ) -> Option<Value> {
        let (index_type, state_type) = (self.type_of(count), state.map(|value| self.type_of(value)));
        let header = self.new_block(&[&[index_type], state_type.as_slice()].concat());
        let exit = self.new_block(state_type.as_slice());
        let first = [&[self.cx.zero(index_type)], state.as_slice()].concat();
        if self.cx.bits(count).is_some_and(|count| count != 0) {
            self.jump(header, &first);
        } else {
            let is_empty = self.test_number("eq", count, 0);
            self.fork(is_empty, Edge::new(exit, state.as_slice()), Edge::new(header, &first));
        }
        self.enter(header);
        let (index, state) = (self.arguments()[0], self.arguments().get(1).copied());
        let state = body(self, index, state);
        let next = self.with_number(llvm::Add, index, 1);
        let is_done = self.test("eq", next, count);
        let again = [&[next], state.as_slice()].concat();
        self.fork(is_done, Edge::new(exit, state.as_slice()), Edge::new(header, &again));
        self.enter(exit);
        self.arguments().first().copied()
    }
}

/// Integers of `width` bits, with the lanes of `like`.
pub(super) fn int_like(cx: &Context, like: Type, width: u32) -> Type {
    cx.shaped_like(like, cx.int_type(width))
}

/// The least and the greatest integer of `ty`.
pub(super) fn integer_range(cx: &Context, ty: Type, is_signed: bool) -> [Value; 2] {
    if !is_signed {
        return [cx.zero(ty), cx.signed_int(ty, -1)];
    }
    let sign = BigUint::from(1u8) << (width(cx, ty) - 1);
    [cx.big_int(ty, &sign), cx.big_int(ty, &(sign - 1u8))]
}

/// The attributes of a load or store.
pub(super) fn access(cx: &Context, align: u64, is_volatile: bool) -> Attribute {
    let entries = [("align", cx.int_attribute(align as i64)), ("volatile", Attribute::UNIT)];
    cx.dictionary(&entries[..if is_volatile { 2 } else { 1 }])
}

/// The address space of an opaque pointer.
pub(super) fn space_of(builder: &Builder<'_>, pointer: Value) -> Option<u32> {
    match builder.cx.type_kind(builder.type_of(pointer)) {
        TypeKind::Pointer(space) => Some(space),
        _ => None,
    }
}
