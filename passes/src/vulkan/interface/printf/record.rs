//! The record of one call of `printf`, and the code that writes it.

use spirula_core::{Attribute, Builder, Context, Error, Function, Linkage, Module, Result, Type, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, memory_semantics, scope};

use crate::expression::{Code, Term, access, with_code};
use crate::vulkan::interface::described;
use crate::vulkan::interface::runtime_buffers::RuntimeBuffer;
use crate::vulkan::printf_buffer::{CAPACITY, DROPPED, HEADER_WORDS, REQUESTED};

/// The arguments of a call.
#[derive(Default)]
pub(super) struct Record<'c> {
    /// What the host must know of each.
    pub(super) layout: Vec<Attribute>,
    parts: Vec<Part<'c>>,
}

enum Part<'c> {
    Word(Term<'c>),
    /// The bytes of a string, filled up to whole words.
    Text {
        start: Term<'c>,
        length: Term<'c>,
    },
}

impl<'c> Record<'c> {
    /// Each lane takes a word, or two if it has more than 32 bits.
    pub(super) fn add_number(&mut self, number: Term<'c>) -> Result<()> {
        let (code, cx) = (number.code, number.code.cx);
        let (kind, bits) = match (cx.scalar_type(number.ty), cx.int_width(number.ty)) {
            (Type::F16 | Type::F32 | Type::F64, _) => ("float", number.width()),
            (_, Some(..=32)) => ("integer", 32),
            (_, Some(..=64)) => ("integer", 64),
            _ => return Err(Error::unsupported(format!("`printf` cannot print a `{}`", cx.display_type(number.ty)))),
        };
        self.layout.push(described(cx, kind, &[("bits", bits.into()), ("lanes", number.lane_count().into())]));
        for lane in number.lanes() {
            let integer = if lane.is_float() && bits == 64 { lane } else { lane.bits().resize(bits.max(32)) };
            let words = match integer.known() {
                _ if bits < 64 => vec![integer],
                Some(known) => vec![code.int(Type::I32, known), code.int(Type::I32, known >> 32)],
                None => integer.cast(cx.vector_type(Type::I32, 2)).lanes().collect(),
            };
            self.parts.extend(words.into_iter().map(Part::Word));
        }
        Ok(())
    }

    /// The host knows it, so it takes no room.
    pub(super) fn add_constant_text(&mut self, cx: &Context, text: &str) {
        self.layout.push(cx.with(described(cx, "string", &[]), "text", cx.str_attribute(text)));
    }

    /// Measures the string at `start`.
    pub(super) fn add_text(&mut self, start: Term<'c>) {
        let (code, zero) = (start.code, start.code.int(Type::I32, 0));
        let (turn, end) = (code.new_block(&[zero]), code.new_block(&[]));
        code.jump(turn, &[zero]);
        let length = code.enter(turn)[0];
        code.fork(byte_at(start, length).eq(0), (end, &[]), (turn, &[length + 1]));
        code.enter(end);
        self.layout.push(described(code.cx, "string", &[]));
        self.parts.extend([Part::Word(length), Part::Text { start, length }]);
    }

    /// Its words, with the number of its format.
    fn size(&self, code: Code<'c>) -> Term<'c> {
        let fixed = 1 + self.parts.iter().filter(|part| matches!(part, Part::Word(_))).count();
        self.parts.iter().fold(code.int(Type::I32, fixed as u64), |size, part| match part {
            Part::Word(_) => size,
            Part::Text { length, .. } => size + words_for(*length),
        })
    }
}

fn words_for(bytes: Term<'_>) -> Term<'_> {
    (bytes + 3) >> 2
}

fn byte_at<'c>(start: Term<'c>, index: Term<'c>) -> Term<'c> {
    start.element_address(Type::I8, index).load_with(Type::I8, Attribute::EMPTY).resize(32)
}

/// Writes records to the module's buffer.
#[derive(Clone, Copy)]
pub(super) struct Writer {
    pub(super) buffer: RuntimeBuffer,
    /// The function that takes room for some words, and gives the index of the first, or zero if there is none.
    reserve: Value,
}

impl Writer {
    pub(super) fn declare(module: &mut Module) -> Result<Writer> {
        let (cx, name) = (&module.context().clone(), module.fresh_name("vulkan.printf_reserve"));
        let mut function = Function::new(name, cx.function_type(Type::I32, &[Type::I32]));
        function.linkage = Linkage::Internal;
        let writer = Writer { buffer: RuntimeBuffer::declare(module, "printf_buffer")?, reserve: function.address(cx) };
        let mut builder = Builder::define(cx, &mut function);
        let size = builder.arguments()[0];
        with_code(&mut builder, |code| writer.define_reserve(code.term(size)))?;
        module.add_function(function).map(|()| writer)
    }

    fn words<'c>(self, code: Code<'c>) -> Term<'c> {
        self.buffer.pointer(code, code.cx.pointer_type(space::GLOBAL), 0)
    }

    fn define_reserve(self, size: Term<'_>) -> Result<()> {
        let (code, cx) = (size.code, size.code.cx);
        let words = self.words(code);
        let word = |index: u32| words.element_address(Type::I32, code.int(Type::I32, index.into()));
        let (device, relaxed) = (cx.literal(scope::Device), cx.literal(memory_semantics::Relaxed));
        let add = |index, amount| code.op(spv::AtomicIAdd, Type::I32, &[word(index).value, device, relaxed, amount]);
        let capacity = word(CAPACITY).load_with(Type::I32, access(cx, 4, false));
        // Once the buffer is full no call asks for more, so the count cannot wrap and make room again.
        let requested = code.op(spv::AtomicLoad, Type::I32, &[word(REQUESTED).value, device, relaxed]);
        let [start] = code.when(requested.at_most(capacity), [requested], || Ok([add(REQUESTED, size.value)]))?;
        let [index] = code.when((start + size).above(capacity), [start + u64::from(HEADER_WORDS)], || {
            add(DROPPED, Value::literal(1));
            Ok([start.like(0)])
        })?;
        code.effect(llvm::Return, &[index.value]);
        Ok(())
    }

    /// Writes `record` for the format `number`, and tells whether it had room.
    pub(super) fn write<'c>(self, number: Term<'c>, record: &Record<'c>) -> Result<Term<'c>> {
        let (code, aligned) = (number.code, access(number.code.cx, 4, false));
        let first = code.op(llvm::Call, Type::I32, &[self.reserve, record.size(code).value]);
        let has_room = first.ne(0);
        code.when(has_room, [], || {
            let mut next = self.words(code).element_address(Type::I32, first);
            for part in [&Part::Word(number)].into_iter().chain(&record.parts) {
                let count = match *part {
                    Part::Word(word) => {
                        next.store_with(word, aligned);
                        first.like(1)
                    }
                    Part::Text { start, length } => copy_text(start, length, next),
                };
                next = next.element_address(Type::I32, count);
            }
            Ok([])
        })?;
        Ok(has_room)
    }
}

/// Copies the `length` bytes at `start` to the words at `target`, and gives their number.
fn copy_text<'c>(start: Term<'c>, length: Term<'c>, target: Term<'c>) -> Term<'c> {
    let count = words_for(length);
    start.code.repeat(count, [], |index, []| {
        // The final zero is the last byte that may be read.
        let byte = |position: Term<'c>| byte_at(start, position.unless(position.above(length), length));
        let word = (1..4).fold(byte(index * 4), |low, lane| low | byte(index * 4 + lane) << (8 * lane));
        target.element_address(Type::I32, index).store_with(word, access(start.code.cx, 4, false));
        []
    });
    count
}
