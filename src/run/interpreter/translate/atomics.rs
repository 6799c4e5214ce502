//! Atomic operations and fences.

use spirula_core::primitive::Arithmetic::{Add, Subtract};
use spirula_core::primitive::Extreme::{Greatest, Least};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{FloatFunction as Float, IntegerFunction as Integer, Primitive};
use spirula_core::{OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, memory_semantics as semantics};

use super::{Operation, Translator, malformed};
use crate::run::interpreter::access::Intent;
use crate::run::interpreter::calculation::Calculation;
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::word::{Register, Word, mask};

/// A work item that has made so many atomic operations that changed nothing may be waiting for another.
const PATIENCE: u32 = 64;

/// What an atomic operation makes of the old value and its operand.
#[derive(Clone, Copy)]
enum Update {
    Exchange,
    Apply(Primitive),
    /// A function of integers that no primitive is.
    Formula(fn(u64, u64) -> u64),
}

const fn integer(function: Integer) -> Update {
    Update::Apply(Primitive::Integer(function))
}

const fn float(function: Float) -> Update {
    Update::Apply(Primitive::Float(function))
}

/// By the name that `atomicrmw` has for it, and by SPIR-V's instruction.
const UPDATES: &[(&str, Option<OpKind>, Update)] = &[
    ("xchg", Some(spv::AtomicExchange), Update::Exchange),
    ("add", Some(spv::AtomicIAdd), integer(Integer::Wrapping(Add))),
    ("sub", Some(spv::AtomicISub), integer(Integer::Wrapping(Subtract))),
    ("and", Some(spv::AtomicAnd), integer(Integer::And)),
    ("or", Some(spv::AtomicOr), integer(Integer::Or)),
    ("xor", Some(spv::AtomicXor), integer(Integer::Xor)),
    ("min", Some(spv::AtomicSMin), integer(Integer::Extreme(Least, Signed))),
    ("max", Some(spv::AtomicSMax), integer(Integer::Extreme(Greatest, Signed))),
    ("umin", Some(spv::AtomicUMin), integer(Integer::Extreme(Least, Unsigned))),
    ("umax", Some(spv::AtomicUMax), integer(Integer::Extreme(Greatest, Unsigned))),
    ("usub_sat", None, integer(Integer::Saturating(Subtract, Unsigned))),
    ("nand", None, Update::Formula(|old, value| !(old & value))),
    ("uinc_wrap", None, Update::Formula(|old, limit| if old >= limit { 0 } else { old + 1 })),
    ("udec_wrap", None, Update::Formula(|old, limit| if old == 0 || old > limit { limit } else { old - 1 })),
    ("usub_cond", None, Update::Formula(|old, value| old.checked_sub(value).unwrap_or(old))),
    ("fadd", Some(spv::AtomicFAddEXT), float(Float::Add)),
    ("fsub", None, float(Float::Subtract)),
    ("fmin", Some(spv::AtomicFMinEXT), float(Float::ExtremeNumber(Least))),
    ("fmax", Some(spv::AtomicFMaxEXT), float(Float::ExtremeNumber(Greatest))),
    ("fminimumnum", None, float(Float::ExtremeNumber(Least))),
    ("fmaximumnum", None, float(Float::ExtremeNumber(Greatest))),
    ("fminimum", None, float(Float::ExtremeOrNan(Least))),
    ("fmaximum", None, float(Float::ExtremeOrNan(Greatest))),
];

/// One atomic access.
struct Atomic {
    pointer: Register,
    /// The memory semantics.
    order: Register,
    /// Where the old value goes.
    old: Register,
    /// Whether to look for races with it.
    is_recorded: bool,
}

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (cx, &Operation { kind, attributes, result, .. }) = (t.cx, operation);
    let name = cx.get_str(attributes, "operation").filter(|_| kind == llvm::AtomicRmw);
    let update = UPDATES.iter().find(|row| row.1 == Some(kind) || Some(row.0) == name).map(|row| row.2);
    let is_ordered = || cx.get(attributes, "ordering").is_some();
    let (update, value) = match (kind, update) {
        (llvm::Fence | spv::MemoryBarrier, _) => return fence(t, operation).map(|()| true),
        (llvm::CmpXchg | spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak, _) => {
            return compare_and_exchange(t, operation).map(|()| true);
        }
        (llvm::Load | llvm::Store, _) if !is_ordered() => return Ok(false),
        (llvm::Load | spv::AtomicLoad, _) => {
            let atomic = Atomic::of(t, operation, result)?;
            return atomic.emit(t, |_| Ok(None)).map(|()| true);
        }
        (llvm::Store | spv::AtomicStore, _) => (Update::Exchange, last_operand(t, operation)?),
        (_, Some(update)) => (update, last_operand(t, operation)?),
        (spv::AtomicIIncrement, _) => (integer(Integer::Wrapping(Add)), t.number(result.ty, 1)?),
        (spv::AtomicIDecrement, _) => (integer(Integer::Wrapping(Subtract)), t.number(result.ty, 1)?),
        (spv::AtomicFlagTestAndSet, _) => (Update::Exchange, t.number(Type::I32, 1)?),
        (spv::AtomicFlagClear, _) => (Update::Exchange, t.number(Type::I32, 0)?),
        _ => return Ok(false),
    };
    let old = if result.ty == value.ty { result } else { t.temporary(value.ty)? };
    read_and_modify(t, operation, update, old, value)?;
    if kind == spv::AtomicFlagTestAndSet {
        t.emit_word(result, move |machine| {
            let flag = machine.item.get(old);
            Ok(Word::derived((flag.bits != 0).into(), 1, [flag]))
        });
    }
    Ok(true)
}

fn last_operand(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<Register> {
    t.register(*operation.operands.last().ok_or_else(malformed)?)
}

/// The memory semantics of `operation`, which in SPIR-V are operand `index`.
fn order(t: &mut Translator<'_>, operation: &Operation<'_>, index: usize) -> Result<Register> {
    let bits = match t.cx.get_str(operation.attributes, "ordering") {
        None => return t.register(*operation.operands.get(index).ok_or_else(malformed)?),
        Some("acquire") => semantics::Acquire,
        Some("release") => semantics::Release,
        Some("acq_rel" | "seq_cst") => semantics::AcquireRelease,
        Some(_) => semantics::Relaxed,
    };
    t.number(Type::I32, bits.into())
}

fn fence(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let order = order(t, operation, 1)?;
    t.emit(move |machine| {
        let semantics = machine.item.get(order).bits as u32;
        machine.clock.fence(&mut machine.item.knowledge, semantics);
        Ok(())
    });
    Ok(())
}

fn read_and_modify(
    t: &mut Translator<'_>,
    operation: &Operation<'_>,
    update: Update,
    old: Register,
    value: Register,
) -> Result<()> {
    let (atomic, new, format) = (Atomic::of(t, operation, old)?, t.temporary(value.ty)?, value.format);
    match update {
        Update::Exchange => atomic.emit(t, move |_| Ok(Some(value))),
        Update::Apply(primitive) => {
            let calculation = Calculation::plain(primitive, format, &[format; 2]);
            atomic.emit(t, move |machine| {
                for lane in 0..new.lanes {
                    calculation.in_registers(machine, &[old.lane(lane), value.lane(lane)], new.lane(lane))?;
                }
                Ok(Some(new))
            })
        }
        Update::Formula(_) if value.words != 1 => Err(malformed()),
        Update::Formula(formula) => atomic.emit(t, move |machine| {
            let words = [old, value].map(|register| machine.item.get(register));
            let bits = formula(words[0].bits, words[1].bits) & mask(format.width);
            machine.item.set(new, Word::derived(bits, format.width, words));
            Ok(Some(new))
        }),
    }
}

fn compare_and_exchange(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let result = operation.result;
    let (old, has_matched, expected, replacement) = if operation.kind == llvm::CmpXchg {
        let [_, expected, replacement] = t.operands(operation)?;
        (t.member(result, 0)?, t.member(result, 1)?, expected, replacement)
    } else {
        let [_, _, _, _, replacement, expected] = t.operands(operation)?;
        (result, t.temporary(Type::BOOL)?, expected, replacement)
    };
    Atomic::of(t, operation, old)?.emit(t, move |machine| {
        let mut pairs = machine.item.words(old).iter().zip(machine.item.words(expected));
        let matches = pairs.all(|(old, expected)| old.bits == expected.bits);
        machine.item.set(has_matched, Word::of(matches.into()));
        Ok(matches.then_some(replacement))
    })
}

impl Atomic {
    fn of(t: &mut Translator<'_>, operation: &Operation<'_>, old: Register) -> Result<Atomic> {
        let ([pointer], order) = (t.operands(operation)?, order(t, operation, 2)?);
        // A shader stores part of a word with these two, while others may read the rest of it.
        let may_be_part = t.machine.geometry.is_shader && matches!(operation.kind, spv::AtomicAnd | spv::AtomicOr);
        Ok(Atomic { pointer, order, old, is_recorded: !may_be_part })
    }

    /// Emits the access. `decide` runs once the old value has been read, and gives the register to write, if any.
    fn emit(
        self,
        t: &mut Translator<'_>,
        decide: impl Fn(&mut Machine) -> Result<Option<Register>, Stop> + 'static,
    ) -> Result<()> {
        let footprint = t.footprint(self.old)?;
        let (size, align) = (footprint.size, footprint.size.next_power_of_two());
        t.emit(move |machine| {
            let (pointer, semantics) = (machine.item.get(self.pointer), machine.item.get(self.order).bits as u32);
            let span = machine.reach(pointer, size, align, Intent::AtomicRead)?;
            machine.clock.observe(&mut machine.item.knowledge, pointer.bits, semantics);
            machine.read_span(span, &footprint, self.old);
            let (intent, has_changed) = match decide(machine)? {
                Some(new) => {
                    machine.reach(pointer, size, align, Intent::AtomicWrite)?;
                    (Intent::AtomicWrite, machine.write_span(span, &footprint, new)?)
                }
                None => (Intent::AtomicRead, false),
            };
            if self.is_recorded {
                machine.record(span, intent, has_changed)?;
            }
            if intent == Intent::AtomicWrite {
                machine.clock.publish(&mut machine.item.knowledge, pointer.bits, semantics);
            }
            machine.item.idle_atomics = machine.item.idle_atomics.wrapping_add((!has_changed).into());
            if !has_changed && machine.item.idle_atomics.is_multiple_of(PATIENCE) { Err(Stop::Yield) } else { Ok(()) }
        });
        Ok(())
    }
}
