//! The ways in which other targets print, as OpenCL's `printf`.
//!
//! OpenCL wants its format and its strings in constant memory, and has no `ll`, `z`, `j` or `t`. So the format must be a
//! constant, which is written anew.

use spirula_core::{Error, Result, Type, Value};
use spirula_llvm::{self as llvm, space};

use super::site::Site;
use crate::expression::Term;
use crate::lower::calls::targets::base_and_offset;

/// The most bytes of a format or string that are read.
const LONGEST_TEXT: u64 = 1 << 16;

/// How far back a store to the buffer of `vprintf` is looked for, in operations for each argument.
const SEARCH_LENGTH: usize = 256;

impl<'c> Site<'c> {
    /// The pointer that `pointer` lies a known number of bytes after.
    fn base_and_offset(self, pointer: Value) -> Option<(Value, u64)> {
        let (base, offset) = self.code.build(|builder| base_and_offset(builder.cx, self.layout, builder.body, pointer));
        Some((base, offset?))
    }

    /// The bytes of the string at `pointer`, without its zero, if it is a constant.
    pub(crate) fn constant_text(self, pointer: Term<'c>) -> Option<Vec<u8>> {
        let (cx, (base, offset)) = (self.code.cx, self.base_and_offset(pointer.value)?);
        let global = self.module.global(cx.symbol(base)?).filter(|global| global.is_constant)?;
        let (array, length) = (global.initializer?, cx.member_count(global.ty)?);
        if global.ty != cx.array_type(Type::I8, length) {
            return None;
        }
        let bytes = (offset..length.min(LONGEST_TEXT)).map_while(|index| cx.bits(cx.member(array, index)?));
        Some(bytes.take_while(|&byte| byte != 0).map(|byte| byte as u8).collect())
    }

    fn required_text(self, pointer: Term<'c>) -> Result<Vec<u8>> {
        self.constant_text(pointer).ok_or_else(|| {
            Error::unsupported(format!(
                "`{}` is given a string that is not a literal, which OpenCL cannot print",
                self.name
            ))
        })
    }

    fn literal(self, text: &[u8]) -> Term<'c> {
        let cx = self.code.cx;
        let bytes: Vec<Value> = text.iter().chain(&[0]).map(|&byte| cx.int(Type::I8, byte.into())).collect();
        self.global("text", space::CONSTANT, cx.composite(cx.array_type(Type::I8, bytes.len() as u64), &bytes))
    }

    /// Prints C's `format`. `next` gives each argument, and is told the type that C would pass it as.
    fn print(self, format: &[u8], mut next: impl FnMut(Type) -> Option<Term<'c>>) -> Result<Term<'c>> {
        let (mut written, mut arguments, mut rest) = (Vec::new(), Vec::new(), format);
        while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
            let span =
                |from: usize, bytes: &[u8]| from + rest[from..].iter().take_while(|byte| bytes.contains(byte)).count();
            let length_start = span(percent + 1, b"-+ #0123456789.");
            let length_end = span(length_start, b"hlzjt");
            let (length, conversion) = (&rest[length_start..length_end], rest.get(length_end).copied().unwrap_or(0));
            let specification = rest[percent..rest.len().min(length_end + 1)].escape_ascii();
            let passed = match conversion {
                b'%' => None,
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' if !matches!(length, [] | [b'h', ..]) => Some(Type::I64),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'c' => Some(Type::I32),
                b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => Some(Type::F64),
                b's' | b'p' => Some(self.code.cx.pointer_type(space::GENERIC)),
                _ => return Err(Error::unsupported(format!("OpenCL's `printf` has no conversion `{specification}`"))),
            };
            written.extend(&rest[..length_start]);
            if let Some(passed) = passed {
                let unfit = || Error::invalid(format!("`{}` has no fitting argument for `{specification}`", self.name));
                let argument = next(passed).ok_or_else(unfit)?;
                let argument = self.promoted(conversion, passed, argument)?.ok_or_else(unfit)?;
                written.extend(match argument.ty {
                    Type::I64 => b"l",
                    Type::I32 if length.starts_with(b"h") => length,
                    _ => b"",
                });
                arguments.push(argument);
            }
            written.push(conversion);
            rest = &rest[length_end + 1..];
        }
        written.extend(rest);
        arguments.insert(0, self.literal(&written));
        Ok(self.builtin("__spirv_ocl_printf_Rint", Type::I32, &arguments))
    }

    /// `argument` as OpenCL takes it for a `conversion`; `None` if it is of another class than `passed`.
    fn promoted(self, conversion: u8, passed: Type, argument: Term<'c>) -> Result<Option<Term<'c>>> {
        let cx = self.code.cx;
        let is_signed = matches!(conversion, b'd' | b'i') && !argument.is_boolean();
        Ok(match (passed, cx.int_width(argument.ty)) {
            _ if cx.lanes(argument.ty).is_some() => None,
            (Type::I32 | Type::I64, Some(width @ ..=64)) => {
                let width = if width <= 32 || conversion == b'c' { 32 } else { 64 };
                Some(if is_signed { argument.resize_signed(width) } else { argument.resize(width) })
            }
            (Type::F64, _) if argument.is_float() => Some(self.narrowest_float(argument)),
            _ if !(cx.is_pointer(passed) && cx.is_pointer(argument.ty)) => None,
            _ if conversion == b's' => Some(self.literal(&self.required_text(argument)?)),
            _ => Some(argument),
        })
    }

    /// C widens a float to pass it. OpenCL does not, and its devices may lack doubles.
    fn narrowest_float(self, float: Term<'c>) -> Term<'c> {
        let narrower = self.code.build(|builder| {
            let op = builder.body.defining_op(float.value).filter(|&op| builder.body.kind(op) == llvm::FPExt)?;
            builder.body.operands(op).first().copied()
        });
        let float = narrower.map_or(float, |value| self.code.term(value));
        if float.width() < 32 { self.op(llvm::FPExt, Type::F32, &[float]) } else { float }
    }

    pub(crate) fn print_arguments(self, format: &[u8], arguments: &[Term<'c>]) -> Result<Term<'c>> {
        let mut arguments = arguments.iter().copied();
        self.print(format, |_| arguments.next())
    }

    /// C's `printf`.
    pub(crate) fn printf(self) -> Result<Option<Term<'c>>> {
        self.print_arguments(&self.required_text(self.arguments[0])?, &self.arguments[1..]).map(Some)
    }

    /// CUDA's `vprintf`, whose arguments lie in a buffer, each at its own alignment.
    pub(crate) fn vprintf(self) -> Result<Option<Term<'c>>> {
        let ([format, buffer], mut end) = (self.first(), 0_u64);
        let next = |ty| {
            let size = self.layout.size(self.code.cx, ty);
            let offset = end.next_multiple_of(size);
            end = offset + size;
            let load = || self.load(ty, buffer.element_address(Type::I8, self.word(offset as u32)));
            Some(self.just_stored(buffer, offset).filter(|stored| stored.ty == ty).unwrap_or_else(load))
        };
        self.print(&self.required_text(format)?, next).map(Some)
    }

    /// What this block stored at `offset` of `buffer`, if only stores to other places of it and pure operations followed.
    fn just_stored(self, buffer: Term<'c>, offset: u64) -> Option<Term<'c>> {
        let cx = self.code.cx;
        let stores: Vec<(Value, Value)> = self.code.build(|builder| {
            let body = &*builder.body;
            let latest = body.ops(builder.block()).iter().rev().take(SEARCH_LENGTH);
            let harmless =
                latest.take_while(|&&op| body.kind(op) == llvm::Store || cx.effects(body, op).is_removable());
            harmless
                .filter_map(|&op| llvm::Store::view(cx, body, op))
                .map(|store| (store.pointer, store.value))
                .collect()
        });
        let (base, start) = self.base_and_offset(buffer.value)?;
        let places = stores.into_iter().map_while(|(pointer, value)| Some((self.base_and_offset(pointer)?, value)));
        let mut in_buffer = places.take_while(|((other, _), _)| *other == base);
        in_buffer.find(|&((_, at), _)| at == start.wrapping_add(offset)).map(|(_, value)| self.code.term(value))
    }

    /// HIP prints with a chain of calls. This first one gives a number, which stands for the message in the others.
    pub(crate) fn begin_message(self) -> Term<'c> {
        let messages = &mut self.additions.borrow_mut().messages;
        messages.push(Vec::new());
        self.code.int(Type::I64, messages.len() as u64 - 1)
    }

    /// Adds `parts` to a message: its format first, then strings and the bits of numbers. The last call prints it.
    pub(crate) fn append_to_message(self, parts: &[Term<'c>]) -> Result<Option<Term<'c>>> {
        let (message, is_last) = (self.arguments[0], self.arguments.last().and_then(|flag| flag.known()));
        let all = {
            let messages = &mut self.additions.borrow_mut().messages;
            let known = message.known().and_then(|index| messages.get_mut(index as usize));
            let all = known.ok_or_else(|| self.malformed())?;
            all.extend(parts.iter().map(|part| part.value));
            if is_last.ok_or_else(|| self.malformed())? == 0 {
                return Ok(Some(message));
            }
            std::mem::take(all)
        };
        let mut all = all.into_iter().map(|value| self.code.term(value));
        let format = self.required_text(all.next().ok_or_else(|| self.malformed())?)?;
        let next = |ty| {
            all.next().map(|part| match ty {
                _ if part.ty != Type::I64 => part,
                Type::I32 | Type::I64 => part.convert(spirula_spv::UConvert, ty),
                Type::F64 => part.cast(ty),
                _ => self.op(llvm::IntToPtr, ty, &[part]),
            })
        };
        self.print(&format, next).map(Some)
    }
}
