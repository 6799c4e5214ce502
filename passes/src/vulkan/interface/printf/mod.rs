//! `printf`, as a record in [a buffer](crate::vulkan::printf_buffer) that the host decodes with the formats in the
//! module's attribute `vulkan.printf`.
//!
//! ```text
//! ocl.printf("%d %s", %n, "apples")    =>    %at = reserve(2 words); if %at != 0 { store format 1, and %n }
//! ```

mod record;
mod strings;

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Builder, Context, Error, Module, Op, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::ocl;
use spirula_spv::printf::text_arguments;

use self::record::{Record, Writer};
use self::strings::{ConstantString, Strings};
use super::runtime_buffers::RuntimeBuffer;
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, remove_dead_ops, rewrite_ops};

/// The module attribute that [`reflect`](crate::vulkan::reflect) writes out.
pub(in crate::vulkan) const PRINTF: &str = "vulkan.printf";

pub(super) fn lower(module: &mut Module, layout: &DataLayout) -> Result<Option<RuntimeBuffer>> {
    let cx = &module.context().clone();
    let prints = |&index: &usize| {
        let body = module.functions()[index].body.as_ref().filter(|body| body.may_contain(|kind| kind == ocl::printf));
        body.is_some_and(|body| body.root_ops().any(|op| body.kind(op) == ocl::printf))
    };
    let printing: Vec<usize> = (0..module.functions().len()).filter(prints).collect();
    if printing.is_empty() {
        return Ok(None);
    }
    let (writer, mut formats) = (Writer::declare(module)?, Formats::default());
    for index in printing {
        let Some(mut body) = module.functions_mut()[index].body.take() else { continue };
        let mut calls = Calls { strings: Strings::new(module, layout, &body), layout, writer, formats: &mut formats };
        let lowered = rewrite_ops(cx, &mut body, |builder, op| match builder.body.kind(op) {
            ocl::printf => calls.lower(builder, op),
            _ => Ok(Rewrite::Keep),
        });
        let function = &mut module.functions_mut()[index];
        lowered.map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(function.name)))?;
        remove_dead_ops(cx, &mut body);
        function.body = Some(body);
    }
    let description = cx.dictionary(&[("formats", cx.array_attribute(&formats.descriptions))]);
    module.attributes = cx.with(module.attributes, PRINTF, description);
    Ok(Some(writer.buffer))
}

/// The distinct pairs of a format and the layout of its arguments.
#[derive(Default)]
struct Formats {
    descriptions: Vec<Attribute>,
    numbers: FxHashMap<Attribute, u64>,
}

impl Formats {
    fn number(&mut self, cx: &Context, format: &[u8], arguments: &[Attribute]) -> u64 {
        let text = cx.str_attribute(&String::from_utf8_lossy(format));
        let description = cx.dictionary(&[("text", text), ("arguments", cx.array_attribute(arguments))]);
        *self.numbers.entry(description).or_insert_with(|| {
            self.descriptions.push(description);
            self.descriptions.len() as u64
        })
    }
}

/// Lowers the calls in one body.
struct Calls<'a> {
    strings: Strings<'a>,
    layout: &'a DataLayout,
    writer: Writer,
    formats: &'a mut Formats,
}

impl Calls<'_> {
    fn lower(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (operands, ty) = (builder.body.operands(op).to_vec(), builder.body.result_type(op));
        let candidates = operands.first().and_then(|&format| self.strings.behind(builder.body, format));
        // An optimiser merges calls that differ only in their formats.
        let candidates = candidates.ok_or_else(|| {
            Error::unsupported("the format of `printf` is not a constant string, and the host must know it")
                .with_help("print the text with `%s`")
        })?;
        let is_text = strings_among_arguments(builder, &candidates, &operands[1..])?;
        with_code(builder, |code| {
            let mut record = Record::default();
            for (&argument, is_text) in operands[1..].iter().zip(is_text) {
                self.add(&mut record, code.term(argument), is_text)?;
            }
            let number = self.number_of_format(code.term(operands[0]), &candidates, &record);
            let is_written = self.writer.write(number, &record)?;
            Ok(if ty == Type::VOID {
                Rewrite::Erase
            } else {
                Rewrite::Replace(is_written.select(code.int(ty, 0), -1).value)
            })
        })
    }

    fn add<'c>(&mut self, record: &mut Record<'c>, argument: Term<'c>, is_text: bool) -> Result<()> {
        if !is_text {
            return record.add_number(self.as_number(argument));
        }
        let strings = argument.code.build(|builder| self.strings.behind(builder.body, argument.value));
        match strings.as_deref().map(|strings| (strings.len(), str::from_utf8(&strings[0].bytes))) {
            Some((1, Ok(text))) => record.add_constant_text(argument.code.cx, text),
            _ => record.add_text(argument),
        }
        Ok(())
    }

    /// An address for a pointer. C widens a float to a double, which not every device has, so the host does that.
    fn as_number<'c>(&self, argument: Term<'c>) -> Term<'c> {
        let (code, cx) = (argument.code, argument.code.cx);
        if cx.is_pointer(argument.ty) {
            return code.op(llvm::PtrToInt, self.layout.size_type(), &[argument.value]);
        }
        let widened = code.build(|builder| {
            llvm::FPExt::view(cx, builder.body, builder.body.defining_op(argument.value)?).map(|cast| cast.value)
        });
        let narrow = widened.map(|value| code.term(value));
        narrow.filter(|narrow| matches!(cx.scalar_type(narrow.ty), Type::F16 | Type::F32)).unwrap_or(argument)
    }

    fn number_of_format<'c>(
        &mut self,
        format: Term<'c>,
        candidates: &[ConstantString],
        record: &Record<'c>,
    ) -> Term<'c> {
        let code = format.code;
        let mut number_of =
            |string: &ConstantString| code.int(Type::I32, self.formats.number(code.cx, &string.bytes, &record.layout));
        let mut number = number_of(&candidates[0]);
        for string in &candidates[1..] {
            let address = |pointer| address_of(code, self.layout, pointer);
            number =
                number.unless(address(format.value).eq(address(string.variable) + string.offset), number_of(string));
        }
        number
    }
}

fn address_of<'c>(code: Code<'c>, layout: &DataLayout, pointer: Value) -> Term<'c> {
    code.op(llvm::PtrToInt, layout.size_type(), &[pointer])
}

/// For each of `arguments`, whether it is a pointer that `formats` print with `%s`.
fn strings_among_arguments(
    builder: &Builder<'_>,
    formats: &[ConstantString],
    arguments: &[Value],
) -> Result<Vec<bool>> {
    let of_each: Vec<Vec<bool>> = formats.iter().map(|format| text_arguments(&format.bytes)).collect();
    let is_text = |(position, &argument): (usize, &Value)| {
        let is_taken_as = |as_text| of_each.iter().any(|taken| taken.get(position) == Some(&as_text));
        let is_text = builder.cx.is_pointer(builder.type_of(argument)) && is_taken_as(true);
        if is_text && is_taken_as(false) {
            return Err(Error::unsupported(
                "one call of `printf` prints an argument with `%s` or without, by its format",
            )
            .with_help("give each format a call of its own"));
        }
        Ok(is_text)
    };
    arguments.iter().enumerate().map(is_text).collect()
}
