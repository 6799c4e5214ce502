//! Writes a binary as assembly text that `spirv-as` reads back.
//!
//! What that assembler has no spelling for is written as raw `!word`s. It reads no names of enumerants after one, so
//! the rest of such an instruction is raw too.

use std::fmt::{self, Write};

use spirula_core::{Error, Result};
use spirula_spv as spv;

use super::decode::{Binary, Continuations, DecodedOperand, Instruction, NumberForm, NumberType, text_bytes};

/// The column at which opcodes start.
const INDENT: usize = 15;

pub(super) fn disassemble(binary: &Binary<'_>) -> Result<String> {
    let ((major, minor), [generator, bound, schema]) = (binary.version(), binary.header());
    let (tool, tool_version) = (generator >> 16, generator & 0xffff);
    let mut out = format!(
        "; SPIR-V\n; Version: {major}.{minor}\n; Generator: {tool}; {tool_version}\n; Bound: {bound}\n; Schema: {schema}\n"
    );
    binary.for_each(Continuations::Apart, |instruction| {
        write_instruction(&mut out, instruction).map_err(|error| Error::internal(error.to_string()))
    })?;
    Ok(out)
}

fn write_instruction(out: &mut String, instruction: &Instruction<'_>) -> fmt::Result {
    let Instruction { grammar, result_type, result, ref operands, .. } = *instruction;
    match result.checked_ilog10() {
        Some(log) => write!(out, "{:1$}%{result} = ", "", (INDENT - 5).saturating_sub(log as usize))?,
        None => write!(out, "{:INDENT$}", "")?,
    }
    // The assembler's grammar gives this one a result, which its specification does not.
    let is_misdescribed = grammar.kind == spv::CompositeConstructContinuedINTEL;
    if is_misdescribed {
        write!(out, "OpUnknown({}, {})", grammar.opcode, operands.len() + 1)?;
    } else {
        write!(out, "Op{}", grammar.name())?;
    }
    if result_type != 0 {
        write!(out, " %{result_type}")?;
    }
    let mut is_raw = false;
    for operand in operands {
        is_raw = is_raw || !write_spelt(out, operand)?;
        if is_raw {
            write_raw(out, operand)?;
        }
    }
    if is_misdescribed {
        write!(out, " ; Op{}", grammar.name())?;
    }
    writeln!(out)
}

fn write_raw(out: &mut String, operand: &DecodedOperand<'_>) -> fmt::Result {
    match *operand {
        DecodedOperand::Id(id) => write!(out, " %{id}"),
        DecodedOperand::Word(word) | DecodedOperand::Enum(_, word) | DecodedOperand::Unknown(word) => {
            write!(out, " !{word}")
        }
        DecodedOperand::Operation(operation) => write!(out, " !{}", operation.opcode),
        DecodedOperand::Text(words) | DecodedOperand::Number(words, _) => {
            words.iter().try_for_each(|word| write!(out, " !{word:#x}"))
        }
    }
}

/// Writes `operand` if it has a spelling, and says whether it has.
fn write_spelt(out: &mut String, operand: &DecodedOperand<'_>) -> Result<bool, fmt::Error> {
    match *operand {
        DecodedOperand::Id(id) => write!(out, " %{id}")?,
        DecodedOperand::Word(word) => write!(out, " {word}")?,
        DecodedOperand::Operation(operation) => write!(out, " {}", operation.name())?,
        DecodedOperand::Enum(enumeration, word) => {
            let enumerants = enumeration.decode(word).unwrap_or_default();
            let names: Vec<&str> = enumerants.iter().map(|enumerant| enumerant.name).collect();
            match (names.is_empty(), enumeration.get(0)) {
                (false, _) => write!(out, " {}", names.join("|"))?,
                (true, Some(none)) => write!(out, " {}", none.name)?,
                (true, None) => return Ok(false),
            }
        }
        DecodedOperand::Text(words) => {
            let Ok(padded) = String::from_utf8(text_bytes(words)) else { return Ok(false) };
            let text = padded.trim_end_matches('\0');
            if text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace()) {
                return Ok(false);
            }
            write!(out, " \"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))?;
        }
        DecodedOperand::Number(words, ty) => {
            let Some(number) = spell_number(words, ty) else { return Ok(false) };
            write!(out, " {number}")?;
        }
        DecodedOperand::Unknown(_) => return Ok(false),
    }
    Ok(true)
}

fn spell_number(words: &[u32], NumberType { width, form }: NumberType) -> Option<String> {
    let (bits, signed) = match *words {
        [low] => (u64::from(low), i64::from(low as i32)),
        [low, high] => (u64::from(high) << 32 | u64::from(low), i64::from(high) << 32 | i64::from(low)),
        _ => return None,
    };
    let unused = Some(64 - width).filter(|&unused| unused < 64)?;
    let fits = bits << unused >> unused == bits;
    match (form, width) {
        (NumberForm::Unsigned, _) if fits => Some(bits.to_string()),
        (NumberForm::Signed, _) if signed << unused >> unused == signed => Some(signed.to_string()),
        (NumberForm::Ieee, 16) if fits => spell_float(half::f16::from_bits(bits as u16).into(), None, 16),
        (NumberForm::Ieee, 32) => {
            let number = f32::from_bits(bits as u32);
            spell_float(number.into(), (!number.is_subnormal()).then(|| format!("{number:?}")), f32::MAX_EXP)
        }
        (NumberForm::Ieee, 64) => {
            let number = f64::from_bits(bits);
            spell_float(number, Some(format!("{number:?}")), f64::MAX_EXP)
        }
        _ => None,
    }
}

/// `decimal`, or else hexadecimal, in which infinity is the power of two just past the format's range.
fn spell_float(number: f64, decimal: Option<String>, infinite_exponent: i32) -> Option<String> {
    let sign = if number.is_sign_negative() { "-" } else { "" };
    if number.is_nan() || number.is_subnormal() {
        return None;
    }
    if number.is_infinite() {
        return Some(format!("{sign}0x1p+{infinite_exponent}"));
    }
    if number == 0.0 {
        return Some(format!("{sign}0"));
    }
    decimal.map(|text| text.trim_end_matches(".0").to_owned()).or_else(|| {
        let (exponent, fraction) = ((number.to_bits() >> 52 & 0x7ff) as i32 - 1023, number.to_bits() & ((1 << 52) - 1));
        let digits = format!("1.{fraction:013x}");
        Some(format!("{sign}0x{}p{exponent:+}", digits.trim_end_matches('0').trim_end_matches('.')))
    })
}
