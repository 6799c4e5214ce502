//! The operations that only move values: into and out of vectors and aggregates, and between types.

use spirula_core::{Attribute, Result};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::shapes::bit_fields;
use super::{Operation, Translator, malformed};
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::word::{Cause, Origin, Register, Word, mask};

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let result = operation.result;
    let copies = match (operation.kind, operation.intrinsic) {
        (spv::CopyObject | spv::CopyLogical | spv::ExpectKHR | spv::ConstantFunctionPointerINTEL | spv::Image, _)
        | (llvm::AddrSpaceCast | spv::PtrCastToGeneric | spv::GenericCastToPtr, _)
        | (spv::PtrCastToCrossWorkgroupALTERA | spv::CrossWorkgroupCastToPtrALTERA, _)
        | (_, "expect") => vec![(result, t.operands::<1>(operation)?[0])],
        (spv::Undef, _) => return t.leave_undefined(result).map(|()| true),
        (llvm::Bitcast | spv::Bitcast, _) => {
            return t.operands(operation).map(|[value]| t.reinterpret(result, value)).map(|()| true);
        }
        (llvm::ExtractValue | spv::CompositeExtract, _) => {
            let [whole] = t.operands(operation)?;
            vec![(result, nested_member(t, operation, whole, 1)?)]
        }
        (llvm::InsertValue | spv::CompositeInsert, _) => {
            let [first, second] = t.operands(operation)?;
            let (whole, member) = if operation.kind == llvm::InsertValue { (first, second) } else { (second, first) };
            vec![(result, whole), (nested_member(t, operation, result, 2)?, member)]
        }
        (spv::CompositeConstruct | spv::SpecConstantComposite, _) => construct(t, operation)?,
        (llvm::ShuffleVector | spv::VectorShuffle, _) => shuffle(t, operation)?,
        (llvm::ExtractElement | spv::VectorExtractDynamic, _) => return extract_lane(t, operation).map(|()| true),
        (llvm::InsertElement | spv::VectorInsertDynamic, _) => return insert_lane(t, operation).map(|()| true),
        (ocl::shuffle | ocl::shuffle2, _) => return shuffle_by_mask(t, operation).map(|()| true),
        _ => return Ok(false),
    };
    t.emit_copies(copies);
    Ok(true)
}

/// The numbers in the attribute `key` of an `llvm` operation, or the operands from `first` on of another.
fn numbers(t: &Translator<'_>, operation: &Operation<'_>, key: &str, first: usize) -> Result<Vec<u64>> {
    let numbers: Option<_> = if llvm::DIALECT.contains(operation.kind) {
        let number = |&item: &Attribute| t.cx.as_int(item).map(|number| number as u64);
        t.cx.get_items(operation.attributes, key).iter().map(number).collect()
    } else {
        operation.operands.iter().skip(first).map(|&operand| t.cx.bits(operand)).collect()
    };
    numbers.ok_or_else(malformed)
}

fn nested_member(t: &mut Translator<'_>, operation: &Operation<'_>, whole: Register, first: usize) -> Result<Register> {
    numbers(t, operation, "indices", first)?.into_iter().try_fold(whole, |whole, index| t.member(whole, index))
}

/// The words of the operands follow each other, whether they are members or runs of lanes.
fn construct(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<Vec<(Register, Register)>> {
    let (mut copies, mut start) = (Vec::new(), operation.result.start);
    for part in t.all_registers(operation.operands)? {
        copies.push((Register { start, ..part }, part));
        start += part.words;
    }
    if start == operation.result.start + operation.result.words { Ok(copies) } else { Err(malformed()) }
}

fn shuffle(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<Vec<(Register, Register)>> {
    let ([first, second], result) = (t.operands(operation)?, operation.result);
    let open = t.register(t.cx.undef(t.cx.scalar_type(result.ty)))?;
    let lanes: Vec<Register> = first.each_lane().chain(second.each_lane()).collect();
    let source = |index: u64| lanes.get(index as usize).copied().unwrap_or(open);
    Ok(result.each_lane().zip(numbers(t, operation, "mask", 2)?.into_iter().map(source)).collect())
}

fn shuffle_by_mask(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let (mut sources, result) = (t.all_registers(operation.operands)?, operation.result);
    let indices = sources.pop().ok_or_else(malformed)?;
    let lanes: Vec<Register> = sources.into_iter().flat_map(Register::each_lane).collect();
    for (lane, index) in result.each_lane().zip(indices.each_lane()) {
        let lanes = lanes.clone();
        t.emit_word(lane, move |machine| {
            let index = machine.item.get(index);
            let chosen = machine.item.get(lanes[index.bits as usize % lanes.len()]);
            Ok(if index.undefined == 0 { chosen } else { Word::derived(chosen.bits, lane.format.width, [index]) })
        });
    }
    Ok(())
}

/// The lane that `index` names, or why the result is undefined.
fn choose_lane(machine: &Machine, index: Register, lanes: usize, is_llvm: bool) -> Result<Result<usize, Origin>, Stop> {
    let words = machine.item.words(index);
    if let Some(word) = words.iter().find(|word| word.undefined != 0) {
        return Ok(Err(word.origin.computed()));
    }
    match words[0].bits {
        lane if lane < lanes as u64 && words[1..].iter().all(|word| word.bits == 0) => Ok(Ok(lane as usize)),
        _ if is_llvm => Ok(Err(machine.here(Cause::Poison))),
        lane => Err(machine.fault("out of bounds", format!("uses lane {lane} of a vector of {lanes}"))),
    }
}

fn make_undefined(machine: &mut Machine, register: Register, origin: Origin) {
    for (word, (_, width)) in machine.item.words_mut(register).iter_mut().zip(bit_fields(register)) {
        *word = Word::undefined(width, origin);
    }
}

fn extract_lane(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let ([vector, index], result) = (t.operands(operation)?, operation.result);
    let is_llvm = operation.kind == llvm::ExtractElement;
    t.emit(move |machine| {
        match choose_lane(machine, index, vector.lanes, is_llvm)? {
            Ok(lane) => machine.item.copy(result, vector.lane(lane)),
            Err(origin) => make_undefined(machine, result, origin),
        }
        Ok(())
    });
    Ok(())
}

fn insert_lane(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let ([vector, value, index], result) = (t.operands(operation)?, operation.result);
    let is_llvm = operation.kind == llvm::InsertElement;
    t.emit(move |machine| {
        machine.item.copy(result, vector);
        match choose_lane(machine, index, vector.lanes, is_llvm)? {
            Ok(lane) => machine.item.copy(result.lane(lane), value),
            Err(origin) => make_undefined(machine, result, origin),
        }
        Ok(())
    });
    Ok(())
}

/// Bits that go from one word to another.
struct Run {
    source: usize,
    source_offset: u32,
    target: usize,
    target_offset: u32,
    width: u32,
}

/// The runs that take the bits of `from` to `to`, in order.
fn runs(from: Register, to: Register) -> Vec<Run> {
    let (mut sources, mut targets) = (bit_fields(from).enumerate().peekable(), bit_fields(to).enumerate().peekable());
    let (mut runs, mut position) = (Vec::new(), 0);
    while let (Some(&(source, (source_start, source_width))), Some(&(target, (target_start, target_width)))) =
        (sources.peek(), targets.peek())
    {
        let (source_offset, target_offset) = ((position - source_start) as u32, (position - target_start) as u32);
        let width = (source_width - source_offset).min(target_width - target_offset);
        runs.push(Run { source, source_offset, target, target_offset, width });
        position += u64::from(width);
        sources.next_if(|_| source_offset + width == source_width);
        targets.next_if(|_| target_offset + width == target_width);
    }
    runs
}

impl Translator<'_> {
    /// Emits the copy of the bits of `value` to `result`.
    pub(super) fn reinterpret(&mut self, result: Register, value: Register) {
        if value.format.width == result.format.width {
            return self.emit_copies(vec![(result, value)]);
        }
        let runs = runs(value, result);
        self.emit(move |machine| {
            machine.item.words_mut(result).fill(Word::ZERO);
            for run in &runs {
                let part = machine.item.get(value.word(run.source)).field(run.source_offset, run.width);
                let word = &mut machine.item.words_mut(result)[run.target];
                word.bits |= part.bits << run.target_offset;
                word.undefined |= part.undefined << run.target_offset;
                word.origin = word.origin.max(part.origin);
            }
            for (word, (_, width)) in machine.item.words_mut(result).iter_mut().zip(bit_fields(result)) {
                if word.origin.cause == Cause::Poison && word.undefined != mask(width) {
                    word.origin.cause = Cause::PartlyPoison;
                }
            }
            Ok(())
        });
    }
}
