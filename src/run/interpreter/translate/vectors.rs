//! The functions that are no primitive: those across the lanes of a vector, and those with two results.

use spirula_core::primitive::Accuracy::{Approximate, Exact};
use spirula_core::primitive::Arithmetic::{Add, Multiply};
use spirula_core::primitive::Sign::{Signed, Unsigned};
use spirula_core::primitive::{FloatFunction as Float, IntegerFunction as Integer, Primitive, Relations, Rounding};
use spirula_core::primitive::{Format, float_value, round_float};
use spirula_core::{FloatKind, OpKind, Result, Type, TypeKind};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, glsl, ocl};

use super::{Operation, Translator, malformed};
use crate::run::interpreter::word::{Register, Word, mask};

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (kind, result) = (operation.kind, operation.result);
    match kind {
        spv::Any | spv::All => {
            let [vector] = t.operands(operation)?;
            let function = if kind == spv::Any { Integer::Or } else { Integer::And };
            t.reduce(operation, Primitive::Integer(function), result, vector.each_lane());
        }
        ocl::select => select(t, operation)?,
        spv::SDot | spv::UDot | spv::SUDot | spv::SDotAccSat | spv::UDotAccSat | spv::SUDotAccSat => {
            integer_dot(t, operation)?;
        }
        glsl::PackHalf2x16 | glsl::UnpackHalf2x16 | spv::ConvertFToBF16INTEL | spv::ConvertBF16ToFINTEL => {
            convert_bits(t, operation)?;
        }
        _ => match (geometric(kind), two_results(kind)) {
            (Some(function), _) => apply_geometric(t, operation, function)?,
            (_, Some(parts)) => split(t, operation, parts)?,
            _ => return Ok(false),
        },
    }
    Ok(true)
}

/// OpenCL's `select` asks whether a scalar is not zero, and whether a lane is negative.
fn select(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [no, yes, condition] = t.operands(operation)?;
    let (zero, truth) = (t.temporary(condition.ty)?, t.temporary(t.cx.shaped_like(condition.ty, Type::BOOL))?);
    let relations = if condition.lanes == 1 { !Relations::EQUAL } else { Relations::LESS };
    t.calculate(operation, Primitive::Integer(Integer::Compare(Signed, relations)), truth, &[condition, zero]);
    t.select(operation.result, [truth, yes, no])
}

/// Works at twice the result's width and more, where nothing overflows.
fn integer_dot(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let (cx, kind, result) = (t.cx, operation.kind, operation.result);
    let signs = match kind {
        spv::SDot | spv::SDotAccSat => [Signed, Signed],
        spv::UDot | spv::UDotAccSat => [Unsigned, Unsigned],
        _ => [Signed, Unsigned],
    };
    let wide = cx.int_type(2 * result.format.width + 8);
    let mut factors = Vec::new();
    for (mut operand, sign) in t.operands::<2>(operation)?.into_iter().zip(signs) {
        if operand.lanes == 1 {
            let bytes = t.temporary(cx.vector_type(Type::I8, 4))?;
            t.reinterpret(bytes, operand);
            operand = bytes;
        }
        factors.push(t.temporary(cx.shaped_like(operand.ty, wide))?);
        t.calculate(operation, Primitive::Integer(Integer::Resize(sign)), factors[factors.len() - 1], &[operand]);
    }
    let (sum, addend, add) = (t.temporary(wide)?, t.temporary(wide)?, Primitive::Integer(Integer::Wrapping(Add)));
    t.calculate(operation, Primitive::Integer(Integer::Wrapping(Multiply)), factors[0], &factors);
    t.reduce(operation, add, sum, factors[0].each_lane());
    let mut narrowing = Integer::Resize(Unsigned);
    if matches!(kind, spv::SDotAccSat | spv::UDotAccSat | spv::SUDotAccSat) {
        let [_, _, accumulator] = t.operands(operation)?;
        t.calculate(operation, Primitive::Integer(Integer::Resize(signs[0])), addend, &[accumulator]);
        t.calculate(operation, add, sum, &[sum, addend]);
        narrowing = Integer::Saturate(signs[0], signs[0]);
    }
    t.calculate(operation, Primitive::Integer(narrowing), result, &[sum]);
    Ok(())
}

/// The conversions between floats and the bits of narrower ones.
fn convert_bits(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let (cx, [value], result) = (t.cx, t.operands(operation)?, operation.result);
    let is_half = matches!(operation.kind, glsl::PackHalf2x16 | glsl::UnpackHalf2x16);
    let lane = cx.intern_type(TypeKind::Float(if is_half { FloatKind::Half } else { FloatKind::BFloat }));
    let conversion = Primitive::Float(Float::Convert(Rounding::NearestEven));
    if value.format.float.is_some() {
        let narrow = t.temporary(cx.shaped_like(value.ty, lane))?;
        t.calculate(operation, conversion, narrow, &[value]);
        t.reinterpret(result, narrow);
    } else {
        let narrow = t.temporary(cx.shaped_like(result.ty, lane))?;
        t.reinterpret(narrow, value);
        t.calculate(operation, conversion, result, &[narrow]);
    }
    Ok(())
}

/// The lanes of a result, from those of up to two vectors.
type Geometric = fn(&[f64], &[f64]) -> Vec<f64>;

fn length(lanes: impl Iterator<Item = f64>) -> f64 {
    lanes.fold(0.0, libm::hypot)
}

fn normalize(lanes: &[f64]) -> Vec<f64> {
    let has_infinity = lanes.iter().any(|lane| lane.is_infinite());
    let direction = |&lane: &f64| match has_infinity {
        true if lane.is_infinite() => lane.signum(),
        true => 0.0 * lane,
        false => lane,
    };
    let length = length(lanes.iter().map(direction));
    lanes.iter().map(direction).map(|lane| if length == 0.0 { lane } else { lane / length }).collect()
}

fn geometric(kind: OpKind) -> Option<Geometric> {
    Some(match kind {
        spv::Dot => |a, b| vec![a.iter().zip(b).map(|(a, b)| a * b).sum()],
        ocl::length | ocl::fast_length | glsl::Length => |a, _| vec![length(a.iter().copied())],
        ocl::distance | ocl::fast_distance | glsl::Distance => |a, b| vec![length(a.iter().zip(b).map(|(a, b)| a - b))],
        ocl::normalize | ocl::fast_normalize | glsl::Normalize => |a, _| normalize(a),
        ocl::cross | glsl::Cross => {
            |a, b| vec![a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0.0]
        }
        _ => return None,
    })
}

fn apply_geometric(t: &mut Translator<'_>, operation: &Operation<'_>, function: Geometric) -> Result<()> {
    let (operands, result) = (t.all_registers(operation.operands)?, operation.result);
    let format = result.format.float.ok_or_else(malformed)?;
    let (is_cross, is_sum) = (matches!(operation.kind, ocl::cross | glsl::Cross), operation.kind == spv::Dot);
    t.emit(move |machine| {
        let words = |index: usize| operands.get(index).map_or(&[][..], |&operand| machine.item.words(operand));
        let [first, second] =
            [0, 1].map(|index| if is_cross { words(index)[..3].to_vec() } else { words(index).to_vec() });
        let value = |word: &Word| float_value(format, word.bits);
        let [a, b]: [Vec<f64>; 2] = [&first, &second].map(|words| words.iter().map(value).collect());
        let terms = if is_cross || is_sum { length(a.iter().copied()) * length(b.iter().copied()) } else { 0.0 };
        for (lane, number) in result.each_lane().zip(function(&a, &b)) {
            let bits = match &mut machine.variation {
                Some(variation) if number.is_finite() => variation.perturb(format, number, terms),
                _ => round_float(format, number, Rounding::NearestEven),
            };
            machine.item.set(lane, Word::derived(bits, format.width(), first.iter().chain(&second).copied()));
        }
        Ok(())
    });
    Ok(())
}

/// A function's result, and its second one as a float or an integer.
type Parts = (Float, fn(f64, f64) -> f64);

fn two_results(kind: OpKind) -> Option<Parts> {
    Some(match kind {
        ocl::fract => (
            Float::Unary(|x| if x.is_infinite() || x == 0.0 { 0.0_f64.copysign(x) } else { x - x.floor() }, Exact),
            |x, _| x.floor(),
        ),
        ocl::modf | glsl::Modf | glsl::ModfStruct => (Float::Unary(|x| libm::modf(x).0, Exact), |x, _| x.trunc()),
        ocl::frexp | glsl::Frexp | glsl::FrexpStruct => {
            (Float::Unary(|x| libm::frexp(x).0, Exact), |x, _| libm::frexp(x).1.into())
        }
        ocl::lgamma_r => (Float::Unary(libm::lgamma, Approximate), |x, _| libm::lgamma_r(x).1.into()),
        ocl::remquo => (Float::Binary(libm::remainder, Exact), |x, y| (libm::remquo(x, y).1 % 128).into()),
        ocl::sincos => (Float::Unary(libm::sin, Approximate), |x, _| libm::cos(x)),
        _ => return None,
    })
}

/// The second result goes where the last operand points, or is the second member of a struct.
fn split(t: &mut Translator<'_>, operation: &Operation<'_>, (function, second_part): Parts) -> Result<()> {
    let (kind, mut operands) = (operation.kind, t.all_registers(operation.operands)?);
    let pointer = operands.pop_if(|last| t.cx.is_pointer(last.ty));
    let is_integer = matches!(kind, ocl::frexp | glsl::Frexp | glsl::FrexpStruct | ocl::lgamma_r | ocl::remquo);
    let (first, second) = match pointer {
        Some(_) => {
            let ty = operation.result.ty;
            (operation.result, t.temporary(if is_integer { t.cx.shaped_like(ty, Type::I32) } else { ty })?)
        }
        None => (t.member(operation.result, 0)?, t.member(operation.result, 1)?),
    };
    let format = first.format.float.ok_or_else(malformed)?;
    t.calculate(operation, Primitive::Float(function), first, &operands);
    if kind == ocl::fract {
        // The fraction of a small negative number must not round up to 1.
        let below_one = t.number(first.ty, round_float(format, 1.0, Rounding::NearestEven) - 1)?;
        let minimum = super::arithmetic::llvm_primitive(t.cx, llvm::Intrinsic, "minimum").ok_or_else(malformed)?;
        t.calculate(operation, minimum, first, &[first, below_one]);
    }
    for (index, lane) in second.each_lane().enumerate() {
        let sources = [operands[0], operands[operands.len() - 1]].map(|operand| operand.lane(index));
        t.emit_word(lane, move |machine| {
            let words = sources.map(|source| machine.item.get(source));
            let [x, y] = words.map(|word| float_value(format, word.bits));
            let bits = match lane.format {
                Format { float: None, width } => second_part(x, y) as i64 as u64 & mask(width),
                _ => round_float(format, second_part(x, y), Rounding::NearestEven),
            };
            let bits = if kind == ocl::sincos { machine.approximately(format, bits) } else { bits };
            Ok(Word::derived(bits, lane.format.width, words))
        });
    }
    pointer.map_or(Ok(()), |pointer: Register| t.store(pointer, second, None))
}
