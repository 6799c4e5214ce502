//! Atomic access to a value of any type, through the 32- or 64-bit integer that holds it.

use std::sync::atomic::Ordering;

use spirula_core::{Error, Result, Type, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, memory_semantics};

use super::{Access, Atomics};
use crate::expression::Term;
use crate::lower::layout::check_pointers_fit;

const RELAXED: Value = Value::literal(memory_semantics::Relaxed as u16);

pub(super) struct AtomicCell<'c> {
    /// Its pointer is the word's, and its type the value's.
    access: Access<'c>,
    word: Type,
    /// The integer as wide as the value.
    bits: Type,
    /// For a value narrower than the word, the position of its lowest bit.
    shift: Option<Term<'c>>,
}

impl<'c> AtomicCell<'c> {
    pub(super) fn of(atomics: Atomics<'_>, mut access: Access<'c>) -> Result<AtomicCell<'c>> {
        let (code, cx) = (access.pointer.code, access.pointer.code.cx);
        check_pointers_fit(cx, atomics.layout, access.ty)?;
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
        let mut shift = (width < 32).then(|| code.int(Type::I32, 0));
        if access.align < 4 {
            atomics.has_widened.store(true, Ordering::Relaxed);
            let offset = access.pointer.convert(llvm::PtrToInt, Type::I32) & 3;
            access.pointer = access.pointer.element_address(Type::I8, -offset);
            shift = Some(offset << 3);
        }
        Ok(AtomicCell { access, word: cx.int_type(width.max(32) as u32), bits: cx.int_type(width as u32), shift })
    }

    fn encode(&self, value: Term<'c>) -> Term<'c> {
        if value.code.cx.is_pointer(value.ty) {
            value.convert(llvm::PtrToInt, self.bits)
        } else {
            value.cast(self.bits)
        }
    }

    /// The value in `word`.
    fn decode(&self, word: Term<'c>) -> Term<'c> {
        let (bits, ty) =
            (self.shift.map_or(word, |shift| word >> shift).convert(spv::UConvert, self.bits), self.access.ty);
        if word.code.cx.is_pointer(ty) { bits.convert(llvm::IntToPtr, ty) } else { bits.cast(ty) }
    }

    pub(super) fn load(&self) -> Term<'c> {
        let Access { pointer, scope, semantics, .. } = self.access;
        self.decode(pointer.code.op(spv::AtomicLoad, self.word, &[pointer.value, scope, semantics]))
    }

    pub(super) fn store(&self, value: Term<'c>) -> Result<()> {
        if self.shift.is_some() {
            return self.exchange(value).map(|_| ());
        }
        let Access { pointer, scope, semantics, .. } = self.access;
        pointer.code.effect(spv::AtomicStore, &[pointer.value, scope, semantics, self.encode(value).value]);
        Ok(())
    }

    pub(super) fn exchange(&self, value: Term<'c>) -> Result<Term<'c>> {
        if self.shift.is_some() {
            return self.modify(|_| Ok(value));
        }
        let Access { pointer, scope, semantics, .. } = self.access;
        let operands = [pointer.value, scope, semantics, self.encode(value).value];
        Ok(self.decode(pointer.code.op(spv::AtomicExchange, self.word, &operands)))
    }

    /// Only for a value that fills its word.
    pub(super) fn compare_exchange(&self, failure: Value, expected: Term<'c>, new: Term<'c>) -> Term<'c> {
        self.decode(self.compare_exchange_word(failure, self.encode(expected), self.encode(new)))
    }

    fn compare_exchange_word(&self, failure: Value, expected: Term<'c>, new: Term<'c>) -> Term<'c> {
        let Access { pointer, scope, semantics, .. } = self.access;
        let operands = [pointer.value, scope, semantics, failure, new.value, expected.value];
        pointer.code.op(spv::AtomicCompareExchange, self.word, &operands)
    }

    /// Tries until nothing came between reading and writing. It compares bits, so a NaN cannot keep it going.
    pub(super) fn modify(&self, change: impl FnOnce(Term<'c>) -> Result<Term<'c>>) -> Result<Term<'c>> {
        let (Access { pointer, scope, .. }, code) = (self.access, self.access.pointer.code);
        let first = code.op(spv::AtomicLoad, self.word, &[pointer.value, scope, RELAXED]);
        let (attempt, done) = (code.new_block(&[first]), code.new_block(&[]));
        code.jump(attempt, &[first]);
        let expected = code.enter(attempt)[0];
        let old = self.decode(expected);
        let new = self.encode(change(old)?);
        let word = match self.shift {
            Some(shift) => expected ^ ((new ^ self.encode(old)).convert(spv::UConvert, self.word) << shift),
            None => new,
        };
        let seen = self.compare_exchange_word(RELAXED, expected, word);
        code.fork(seen.eq(expected), (done, &[]), (attempt, &[seen]));
        code.enter(done);
        Ok(old)
    }
}
