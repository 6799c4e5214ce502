//! Atomic access to a value of any type, through the 32- or 64-bit integer that holds it.

use std::sync::atomic::Ordering;

use spirula_core::{Builder, Edge, Error, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, memory_semantics};

use super::{Access, Atomics};
use crate::lower::intrinsics::build::Build;

const RELAXED: Value = Value::literal(memory_semantics::Relaxed as u16);

pub(super) struct AtomicCell {
    /// Its pointer is the word's, and its type the value's.
    access: Access,
    word: Type,
    /// The integer as wide as the value.
    bits: Type,
    /// For a value narrower than the word, the position of its lowest bit.
    shift: Option<Value>,
}

impl AtomicCell {
    pub(super) fn of(builder: &mut Builder<'_>, atomics: Atomics<'_>, mut access: Access) -> Result<AtomicCell> {
        let cx = builder.cx;
        let width = atomics.layout.bit_size(cx, access.ty);
        if ![8, 16, 32, 64].contains(&width) {
            return Err(Error::unsupported(format!("SPIR-V has no atomic operations on {width} bits"))
                .with_help("use 8, 16, 32 or 64 bits"));
        } else if width == 64 && !atomics.has_long_atomics() {
            return Err(Error::unsupported("a 64-bit atomic operation needs the capability `Int64Atomics`")
                .with_help("use 32 bits, or a profile that has the capability"));
        } else if access.align < width / 8 {
            return Err(Error::unsupported("an atomic operation is aligned to less than its size")
                .with_help(format!("align it to {} bytes", width / 8)));
        }
        let mut shift = (width < 32).then(|| cx.literal(0));
        if access.align < 4 {
            atomics.has_widened.store(true, Ordering::Relaxed);
            let address = builder.op(llvm::PtrToInt, Type::I32, &[access.pointer]);
            let offset = builder.with_number(llvm::And, address, 3);
            let back = builder.binary(llvm::Sub, cx.literal(0), offset);
            access.pointer = builder.element_address(access.pointer, Type::I8, back);
            shift = Some(builder.with_number(llvm::Shl, offset, 3));
        }
        Ok(AtomicCell { access, word: cx.int_type(width.max(32) as u32), bits: cx.int_type(width as u32), shift })
    }

    fn encode(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        if builder.cx.is_pointer(self.access.ty) {
            return builder.op(llvm::PtrToInt, self.bits, &[value]);
        }
        builder.bitcast(value, self.bits)
    }

    /// The value in `word`.
    fn decode(&self, builder: &mut Builder<'_>, word: Value) -> Value {
        let lowered = self.shift.map_or(word, |shift| builder.binary(llvm::LShr, word, shift));
        let bits = builder.resize(llvm::ZExt, lowered, self.bits);
        if builder.cx.is_pointer(self.access.ty) {
            return builder.op(llvm::IntToPtr, self.access.ty, &[bits]);
        }
        builder.bitcast(bits, self.access.ty)
    }

    pub(super) fn load(&self, builder: &mut Builder<'_>) -> Value {
        let Access { pointer, scope, semantics, .. } = self.access;
        let word = builder.op(spv::AtomicLoad, self.word, &[pointer, scope, semantics]);
        self.decode(builder, word)
    }

    pub(super) fn store(&self, builder: &mut Builder<'_>, value: Value) -> Result<()> {
        if self.shift.is_some() {
            return self.exchange(builder, value).map(|_| ());
        }
        let (Access { pointer, scope, semantics, .. }, word) = (self.access, self.encode(builder, value));
        builder.effect(spv::AtomicStore, &[pointer, scope, semantics, word]);
        Ok(())
    }

    pub(super) fn exchange(&self, builder: &mut Builder<'_>, value: Value) -> Result<Value> {
        if self.shift.is_some() {
            return self.modify(builder, |_, _| Ok(value));
        }
        let (Access { pointer, scope, semantics, .. }, word) = (self.access, self.encode(builder, value));
        let old = builder.op(spv::AtomicExchange, self.word, &[pointer, scope, semantics, word]);
        Ok(self.decode(builder, old))
    }

    /// Only for a value that fills its word. `values` are the expected one and its replacement.
    pub(super) fn compare_exchange(&self, builder: &mut Builder<'_>, failure: Value, values: [Value; 2]) -> Value {
        let words = values.map(|value| self.encode(builder, value));
        let old = self.compare_exchange_word(builder, failure, words);
        self.decode(builder, old)
    }

    fn compare_exchange_word(&self, builder: &mut Builder<'_>, failure: Value, [expected, new]: [Value; 2]) -> Value {
        let Access { pointer, scope, semantics, .. } = self.access;
        builder.op(spv::AtomicCompareExchange, self.word, &[pointer, scope, semantics, failure, new, expected])
    }

    /// Tries until nothing came between reading and writing. It compares bits, so a NaN cannot keep it going.
    pub(super) fn modify(
        &self,
        builder: &mut Builder<'_>,
        change: impl FnOnce(&mut Builder<'_>, Value) -> Result<Value>,
    ) -> Result<Value> {
        let first = builder.op(spv::AtomicLoad, self.word, &[self.access.pointer, self.access.scope, RELAXED]);
        let (attempt, done) = (builder.new_block(&[self.word]), builder.new_block(&[]));
        builder.jump(attempt, &[first]);
        builder.enter(attempt);
        let expected = builder.arguments()[0];
        let old = self.decode(builder, expected);
        let new = change(builder, old)?;
        let mut word = self.encode(builder, new);
        if let Some(shift) = self.shift {
            let old_bits = self.encode(builder, old);
            let flipped = builder.binary(llvm::Xor, word, old_bits);
            let flipped = builder.resize(llvm::ZExt, flipped, self.word);
            let flipped = builder.binary(llvm::Shl, flipped, shift);
            word = builder.binary(llvm::Xor, expected, flipped);
        }
        let seen = self.compare_exchange_word(builder, RELAXED, [expected, word]);
        let has_matched = builder.test("eq", seen, expected);
        builder.fork(has_matched, Edge::new(done, &[]), Edge::new(attempt, &[seen]));
        builder.enter(done);
        Ok(old)
    }
}
