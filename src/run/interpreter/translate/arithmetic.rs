//! The operations that work lane by lane, through the primitive or the evaluator that their dialect gives them.

use spirula_core::primitive::Arithmetic::{Add, Multiply, Subtract};
use spirula_core::primitive::IntegerFunction::{Compare, MultiplyHigh, Overflows, Resize, Wrapping};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{Computation, Primitive, Relations};
use spirula_core::{Attribute, BigUint, Context, Flags, OpKind, Outcome, Result, Scalar, Traits};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::{Operation, Translator, malformed, memory};
use crate::run::interpreter::calculation::{Calculation, OutOfRange};
use crate::run::interpreter::fault::Stop;
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::undefined::all_ones;
use crate::run::interpreter::word::{Cause, Datum, Register, Word};

/// The intrinsics that have no effect.
const HINTS: &[&str] = &[
    "dbg.declare",
    "dbg.value",
    "dbg.assign",
    "dbg.label",
    "experimental.noalias.scope.decl",
    "lifetime.end",
    "donothing",
    "sideeffect",
    "prefetch",
];

/// The reductions of vectors, each with the operation or the intrinsic that joins two lanes.
const REDUCTIONS: &[(&str, OpKind, &str)] = &[
    ("add", llvm::Add, ""),
    ("mul", llvm::Mul, ""),
    ("and", llvm::And, ""),
    ("or", llvm::Or, ""),
    ("xor", llvm::Xor, ""),
    ("fadd", llvm::FAdd, ""),
    ("fmul", llvm::FMul, ""),
    ("smin", llvm::Intrinsic, "smin"),
    ("smax", llvm::Intrinsic, "smax"),
    ("umin", llvm::Intrinsic, "umin"),
    ("umax", llvm::Intrinsic, "umax"),
    ("fmin", llvm::Intrinsic, "minnum"),
    ("fmax", llvm::Intrinsic, "maxnum"),
    ("fminimum", llvm::Intrinsic, "minimum"),
    ("fmaximum", llvm::Intrinsic, "maximum"),
];

/// The primitive of the `llvm` operation `kind`, or of the intrinsic `name`.
pub fn llvm_primitive(cx: &Context, kind: OpKind, name: &str) -> Option<Primitive> {
    llvm::primitive(cx, kind, cx.dictionary(&[("name", cx.str_attribute(name))]))
}

fn reduction(cx: &Context, intrinsic: &str) -> Option<Primitive> {
    let operation = intrinsic.strip_prefix("vector.reduce.")?;
    let &(_, kind, name) = REDUCTIONS.iter().find(|row| row.0 == operation)?;
    llvm_primitive(cx, kind, name)
}

/// The primitives of the two members of an operation's result.
fn pair(kind: OpKind, intrinsic: &str) -> Option<[Primitive; 2]> {
    let sign = if intrinsic.starts_with('s') { Signed } else { Unsigned };
    let (arithmetic, second) = match (kind, intrinsic) {
        (spv::IAddCarry, _) | (_, "sadd.with.overflow" | "uadd.with.overflow") => (Add, Overflows(Add, sign)),
        (spv::ISubBorrow, _) | (_, "ssub.with.overflow" | "usub.with.overflow") => {
            (Subtract, Overflows(Subtract, sign))
        }
        (_, "smul.with.overflow" | "umul.with.overflow") => (Multiply, Overflows(Multiply, sign)),
        (spv::UMulExtended, _) => (Multiply, MultiplyHigh(Unsigned)),
        (spv::SMulExtended, _) => (Multiply, MultiplyHigh(Signed)),
        _ => return None,
    };
    Some([Wrapping(arithmetic), second].map(Primitive::Integer))
}

/// Whether the intrinsic with these attributes runs without being lowered.
pub fn is_native_intrinsic(cx: &Context, attributes: Attribute) -> bool {
    let name = cx.get_str(attributes, "name").unwrap_or_default();
    llvm::primitive(cx, llvm::Intrinsic, attributes).is_some()
        || pair(llvm::Intrinsic, name).is_some()
        || reduction(cx, name).is_some()
        || [HINTS, memory::INTRINSICS, &["assume", "expect", "trap", "ubsantrap"]]
            .iter()
            .any(|names| names.contains(&name))
}

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (cx, &Operation { kind, attributes, result, intrinsic, .. }) = (t.cx, operation);
    let primitive = match (kind, intrinsic) {
        (llvm::Select | spv::Select, _) => return select(t, operation).map(|()| true),
        (llvm::Freeze, _) => return freeze(t, operation).map(|()| true),
        (spv::AssumeTrueKHR, _) | (_, "assume") => return assume(t, operation).map(|()| true),
        (spv::Nop | spv::LifetimeStop | ocl::prefetch, _) => return Ok(true),
        _ if HINTS.contains(&intrinsic) => return Ok(true),
        // These move values of any type, which is for `composites`.
        (llvm::Bitcast | spv::Bitcast | spv::CopyObject, _) => None,
        (llvm::PtrToInt | llvm::IntToPtr | spv::ConvertPtrToU | spv::ConvertUToPtr, _) => {
            Some(Primitive::Integer(Resize(Unsigned)))
        }
        (spv::PtrEqual, _) => Some(Primitive::Integer(Compare(Unsigned, Relations::EQUAL))),
        (spv::PtrNotEqual, _) => Some(Primitive::Integer(Compare(Unsigned, !Relations::EQUAL))),
        (spv::VectorTimesScalar, _) => spv::primitive(cx, spv::FMul, attributes),
        _ => llvm::primitive(cx, kind, attributes).or_else(|| spv::primitive(cx, kind, attributes)),
    };
    if let Some(primitive) = primitive {
        let operands = t.all_registers(operation.operands)?;
        t.calculate(operation, primitive, result, &operands);
    } else if let Some(primitives) = pair(kind, intrinsic) {
        let operands: [Register; 2] = t.operands(operation)?;
        for (index, primitive) in (0..).zip(primitives) {
            let member = t.member(result, index)?;
            t.calculate(&Operation { flags: Flags::empty(), ..*operation }, primitive, member, &operands);
        }
    } else if let Some(primitive) = reduction(cx, intrinsic) {
        let operands = t.all_registers(operation.operands)?;
        t.reduce(operation, primitive, result, operands.into_iter().flat_map(Register::each_lane));
    } else {
        return Ok(false);
    }
    Ok(true)
}

impl Translator<'_> {
    /// Emits `primitive` for each lane of `result`, with the flags and the dialect's rules of `operation`.
    pub(super) fn calculate(
        &mut self,
        operation: &Operation<'_>,
        primitive: Primitive,
        result: Register,
        operands: &[Register],
    ) {
        let formats = operands.iter().map(|operand| operand.format).collect();
        let computation = Computation { primitive, flags: operation.flags, result: result.format, operands: formats };
        let is_narrow = computation.is_narrow();
        let out_of_range =
            if llvm::DIALECT.contains(operation.kind) { OutOfRange::Poison } else { OutOfRange::AnyValue };
        let (calculation, operands) = (Calculation::new(computation, out_of_range), operands.to_vec());
        match operands[..] {
            [left, right] if is_narrow && result.lanes == 1 => self.emit_word(result, move |machine| {
                calculation
                    .on_words(machine, &[machine.item.get(left), machine.item.get(right), Word::ZERO, Word::ZERO])
            }),
            _ if is_narrow => self.emit(move |machine| {
                for lane in 0..result.lanes {
                    let mut words = [Word::ZERO; 4];
                    for (word, operand) in words.iter_mut().zip(&operands) {
                        *word = machine.item.get(operand.narrow_lane(lane));
                    }
                    let word = calculation.on_words(machine, &words)?;
                    machine.item.set(result.narrow_lane(lane), word);
                }
                Ok(())
            }),
            _ => self.emit(move |machine| {
                (0..result.lanes).try_for_each(|lane| {
                    let operands: Vec<Register> = operands.iter().map(|operand| operand.lane(lane)).collect();
                    calculation.in_registers(machine, &operands, result.lane(lane))
                })
            }),
        }
    }

    pub(super) fn select(&mut self, result: Register, [condition, yes, no]: [Register; 3]) -> Result<()> {
        let footprint = self.footprint(result)?;
        let words_per_choice = result.words / condition.lanes;
        self.emit(move |machine| {
            let item = &mut machine.item;
            for lane in 0..condition.lanes {
                let choice = item.get(condition.narrow_lane(lane));
                let (chosen, other) = if choice.bits != 0 { (yes, no) } else { (no, yes) };
                for index in lane * words_per_choice..(lane + 1) * words_per_choice {
                    let mut word = item.get(chosen.word(index));
                    if choice.undefined != 0 {
                        word = either(choice, word, item.get(other.word(index)), footprint.pieces[index].0.width);
                    }
                    item.set(result.word(index), word);
                }
            }
            Ok(())
        });
        Ok(())
    }

    /// Emits the joining of `scalars`, in order.
    pub(super) fn reduce(
        &mut self,
        operation: &Operation<'_>,
        primitive: Primitive,
        result: Register,
        mut scalars: impl Iterator<Item = Register>,
    ) {
        self.emit_copies(scalars.next().map(|first| (result, first)).into_iter().collect());
        scalars.for_each(|scalar| self.calculate(operation, primitive, result, &[result, scalar]));
    }
}

pub fn select(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let operands = t.operands(operation)?;
    t.select(operation.result, operands)
}

/// What an undefined `choice` between two words gives: the bits on which they agree, unless it is poison.
fn either(choice: Word, chosen: Word, other: Word, width: u32) -> Word {
    let undefined = chosen.undefined | other.undefined | chosen.bits ^ other.bits;
    match choice.origin.cause {
        Cause::Poison => Word::derived(chosen.bits, width, [choice]),
        _ if undefined == 0 => chosen,
        _ => Word { bits: chosen.bits, undefined, origin: choice.origin.computed() },
    }
}

fn freeze(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let ([value], result) = (t.operands(operation)?, operation.result);
    t.emit(move |machine| {
        for index in 0..result.words {
            let Word { bits, undefined, .. } = machine.item.get(value.word(index));
            let chosen = machine.variation.as_mut().map_or(bits, |variation| variation.any_bits());
            machine.item.set(result.word(index), Word::of(bits & !undefined | chosen & undefined));
        }
        Ok(())
    });
    Ok(())
}

fn assume(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [condition] = t.operands(operation)?;
    t.emit(move |machine| match machine.defined(condition, "assumption of", "assumes")? {
        0 => Err(machine.fault("false assumption", "assumes what does not hold")),
        _ => Ok(()),
    });
    Ok(())
}

/// Translates an operation of a user's dialect that has an evaluator.
pub fn by_evaluator(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (cx, &Operation { kind, flags, attributes, result, .. }) = (t.cx.clone(), operation);
    let is_built_in = llvm::DIALECT.contains(kind) || spv::DIALECTS.iter().any(|dialect| dialect.contains(kind));
    if is_built_in || !cx.has_evaluator(kind) {
        return Ok(false);
    }
    let operands = t.all_registers(operation.operands)?;
    let is_elementwise = cx.has_traits(kind, Traits::ELEMENTWISE);
    let is_number = |each: &Register| cx.scalar_width(each.ty).is_some() && (each.lanes == 1 || is_elementwise);
    if !operands.iter().chain([&result]).all(is_number) {
        return Err(malformed());
    }
    t.emit(move |machine| {
        for lane in 0..result.lanes {
            let data: Vec<Datum> = operands.iter().map(|each| Datum::of(machine.item.words(each.lane(lane)))).collect();
            let scalar =
                |(each, datum): (&Register, &Datum)| Scalar { ty: cx.scalar_type(each.ty), bits: datum.bits.clone() };
            let scalars: Vec<Scalar> = operands.iter().zip(&data).map(scalar).collect();
            let outcome = cx.compute(kind, flags, attributes, cx.scalar_type(result.ty), &scalars);
            datum_of(machine, outcome, &data, result)?.write_to(machine.item.words_mut(result.lane(lane)));
        }
        Ok(())
    });
    Ok(true)
}

fn datum_of(
    machine: &mut Machine,
    outcome: Option<Outcome>,
    operands: &[Datum],
    result: Register,
) -> Result<Datum, Stop> {
    let undefined = |origin| Datum { bits: BigUint::ZERO, undefined: all_ones(result.format.width), origin };
    if let Some(origin) = operands.iter().filter(|operand| !operand.is_defined()).map(|operand| operand.origin).max() {
        return Ok(undefined(origin.computed()));
    }
    let bits = match outcome {
        Some(Outcome::Bits(bits)) => bits,
        Some(Outcome::Approximate(bits)) => match (result.format.float, bits.iter_u64_digits().next()) {
            (Some(format), Some(word)) => machine.approximately(format, word).into(),
            _ => bits.clone(),
        },
        Some(Outcome::Trap) => {
            return Err(machine.fault("undefined behaviour", "gives the operation operands that it forbids"));
        }
        Some(_) => return Ok(undefined(machine.here(Cause::Poison))),
        None => return Err(Stop::unsupported("the operation's evaluator has no result for these operands")),
    };
    Ok(Datum { bits, ..Datum::default() })
}
