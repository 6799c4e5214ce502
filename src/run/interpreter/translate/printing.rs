//! `printf`.

use spirula_core::primitive::float_value;
use spirula_core::{Error, Result};
use spirula_spv::ocl;
use spirula_spv::printf::{self, Argument};

use super::{Operation, Translator};
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::word::{Register, Word};

/// A loop that prints would fill the host's memory before it reached the step limit.
const MOST_PRINTED_BYTES: usize = 1 << 26;

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    if operation.kind != ocl::printf {
        return Ok(false);
    }
    let ([format], rest) = (t.operands(operation)?, t.all_registers(&operation.operands[1..])?);
    t.emit(move |machine| {
        let format = text_at(machine, machine.item.get(format))?;
        let is_text = printf::text_arguments(&format);
        let mut arguments = Vec::new();
        for (&register, is_text) in rest.iter().zip(is_text) {
            arguments.push(match is_text {
                true => Argument::Text(text_at(machine, machine.item.get(register))?),
                false => numbers(machine, register)?,
            });
        }
        printf::format(&format, &arguments, &mut machine.printed);
        if machine.printed.len() > MOST_PRINTED_BYTES {
            return Err(Error::limit(format!("the kernel prints more than {MOST_PRINTED_BYTES} bytes")).into());
        }
        Ok(())
    });
    Ok(true)
}

fn text_at(machine: &mut Machine, mut pointer: Word) -> Result<Vec<u8>, Stop> {
    let mut text = Vec::new();
    while let byte @ 1.. = machine.read_word(pointer, 1)?.bits as u8 {
        text.push(byte);
        pointer.bits += 1;
    }
    Ok(text)
}

fn numbers(machine: &Machine, register: Register) -> Result<Argument, Stop> {
    let words = machine.item.words(register);
    if let Some(word) = words.iter().find(|word| word.origin.cause.is_uninitialised() && machine.is_strict) {
        return Err(machine.undefined_use("output of", "prints", word.origin));
    }
    Ok(match register.format.float {
        Some(format) => Argument::Floats(words.iter().map(|word| float_value(format, word.bits)).collect()),
        None => Argument::Integers(words.iter().map(|word| word.bits).collect()),
    })
}
