//! Copies, fills, and the other intrinsics on pointers.

use spirula_core::{Attribute, Builder, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, memory_access};

use super::Call;
use super::build::{Build, access, space_of};
use crate::lower::layout::index_type;
use crate::lower::layout::lanes::construct;

/// The most units that one load or store of an array moves. Drivers unroll such an access, so more take a loop.
const UNROLLED_UNITS: u64 = 16;
/// The same for a fill with a constant, which OpenCL drivers turn back into a `memset`.
const CONSTANT_UNITS: u64 = 256;

/// The bytes of a copy or fill, as a number of equal integers.
struct Span {
    unit: Type,
    count: Value,
    access: Attribute,
    /// The array of all the units, if one access may move it.
    whole: Option<Type>,
}

impl Span {
    fn of(builder: &mut Builder<'_>, call: &Call<'_>, align: u64) -> Result<Span> {
        let (cx, size) = (builder.cx, call.operands[2]);
        let is_atomic = call.name.ends_with(".atomic");
        let widest = if call.target.is_vulkan() || !call.target.has_int(64) { 4 } else { 8 };
        let bytes = match cx.bits(size) {
            _ if is_atomic => call.immediate(cx, 3)?.into(),
            Some(size) => 1 << (size | align | widest).trailing_zeros(),
            None => 1_u64,
        };
        call.require(bytes.is_power_of_two() && bytes <= 16)?;
        let count = match cx.bits(size).map(|size| size / bytes) {
            Some(count) if i32::try_from(count).is_ok() => cx.int(Type::I32, count),
            _ => {
                let size = builder.resize(llvm::ZExt, size, index_type(call.target, call.layout));
                if bytes == 1 { size } else { builder.with_number(llvm::LShr, size, bytes.ilog2().into()) }
            }
        };
        let unit = cx.int_type(8 * bytes as u32);
        if is_atomic {
            let access = cx.with(access(cx, bytes, false), "ordering", cx.str_attribute("unordered"));
            return Ok(Span { unit, count, access, whole: None });
        }
        let is_constant_fill = cx.bits(call.operands[1]).is_some() && !call.target.is_vulkan();
        let most = if is_constant_fill && call.target.has_type(cx, unit) { CONSTANT_UNITS } else { UNROLLED_UNITS };
        let short = cx.bits(count).filter(|&count| count <= most);
        let whole = short.map(|count| if count == 1 { unit } else { cx.array_type(unit, count) });
        let access = access(cx, if whole.is_some() { align } else { bytes }, !cx.is_zero(call.operands[3]));
        Ok(Span { unit, count, access, whole })
    }
}

/// `memcpy` and `memmove`.
pub(super) fn copy(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    let (cx, [target, source, size, volatile]) = (builder.cx, call.first());
    if cx.is_zero(size) {
        return Ok(());
    }
    let align = call.align(cx, 0).min(call.align(cx, 1)).unwrap_or(1);
    let shared_space = common_space(builder, target, source).filter(|_| call.name.starts_with("memmove"));
    if shared_space.is_none() && !call.name.ends_with(".atomic") && !call.target.is_vulkan() {
        let size = builder.resize(llvm::ZExt, size, index_type(call.target, call.layout));
        let mask = memory_access::Aligned | if cx.is_zero(volatile) { 0 } else { memory_access::Volatile };
        let align = cx.literal(align.min(1 << 31) as u32);
        builder.effect(spv::CopyMemorySized, &[target, source, size, cx.literal(mask), align]);
        return Ok(());
    }
    let Span { unit, count, access, whole } = Span::of(builder, call, align)?;
    if let Some(whole) = whole {
        let value = builder.load(whole, source, access);
        builder.store(target, value, access);
        return Ok(());
    }
    // Where the two may overlap and the target is the higher, the copy runs from the end.
    let backwards = shared_space.map(|space| {
        let ty = cx.pointer_type(space);
        let [target, source] = [target, source].map(|pointer| {
            if builder.type_of(pointer) == ty { pointer } else { builder.op(llvm::AddrSpaceCast, ty, &[pointer]) }
        });
        (builder.test("ult", source, target), builder.with_number(llvm::Sub, count, 1))
    });
    builder.repeat(count, None, |builder, mut index, _| {
        if let Some((is_backwards, last)) = backwards {
            let from_end = builder.binary(llvm::Sub, last, index);
            index = builder.select(is_backwards, from_end, index);
        }
        let [target, source] = [target, source].map(|base| builder.element_address(base, unit, index));
        let value = builder.load(unit, source, access);
        builder.store(target, value, access);
        None
    });
    Ok(())
}

/// The address space that holds both pointers, if they may point to the same bytes.
fn common_space(builder: &Builder<'_>, target: Value, source: Value) -> Option<u32> {
    let is_global = |space| ![space::PRIVATE, space::CONSTANT, space::LOCAL, space::INPUT].contains(&space);
    match (space_of(builder, target)?, space_of(builder, source)?) {
        (_, space::CONSTANT | space::INPUT) => None,
        (target, source) if target == source => Some(target),
        (space::GENERIC, _) | (_, space::GENERIC) => Some(space::GENERIC),
        (target, source) => (is_global(target) && is_global(source)).then_some(space::GLOBAL),
    }
}

/// `memset`.
pub(super) fn fill(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    let (cx, [target, byte, size]) = (builder.cx, call.first());
    if cx.is_zero(size) {
        return Ok(());
    }
    let Span { unit, count, access, whole } = Span::of(builder, call, call.align(cx, 0).unwrap_or(1))?;
    let repeated = |byte| cx.big_int(unit, &u128::from_le_bytes([byte; 16]).into());
    let value = match cx.bits(byte) {
        Some(byte) => repeated(byte as u8),
        None if unit == Type::I8 => byte,
        None => {
            let widened = builder.resize(llvm::ZExt, byte, unit);
            builder.binary(llvm::Mul, widened, repeated(1))
        }
    };
    if let Some(whole) = whole {
        let value = construct(builder, whole, &vec![value; cx.member_count(whole).unwrap_or(1) as usize]);
        builder.store(target, value, access);
    } else {
        store_repeatedly(builder, target, value, count, access);
    }
    Ok(())
}

pub(super) fn fill_with_pattern(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    let (cx, [target, pattern, count, volatile]) = (builder.cx, call.first());
    let stride = call.layout.size(cx, builder.type_of(pattern));
    let align = 1 << (call.align(cx, 0).unwrap_or(1) | stride).trailing_zeros();
    let count = builder.resize(llvm::ZExt, count, index_type(call.target, call.layout));
    store_repeatedly(builder, target, pattern, count, access(cx, align, !cx.is_zero(volatile)));
    Ok(())
}

fn store_repeatedly(builder: &mut Builder<'_>, base: Value, value: Value, count: Value, access: Attribute) {
    builder.repeat(count, None, |builder, index, _| {
        let address = builder.element_address(base, builder.type_of(value), index);
        builder.store(address, value, access);
        None
    });
}

/// Steps back by the cleared bits, so that the result is still derived from the pointer.
pub(super) fn mask_pointer(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [pointer, mask] = call.first();
    let address = builder.op(llvm::PtrToInt, builder.type_of(mask), &[pointer]);
    let masked = builder.binary(llvm::And, address, mask);
    let step = builder.binary(llvm::Sub, masked, address);
    Ok(builder.element_address(pointer, Type::I8, step))
}

pub(super) fn load_relative(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let [base, offset] = call.first();
    let entry = builder.element_address(base, Type::I8, offset);
    let distance = builder.load(Type::I32, entry, access(builder.cx, 4, false));
    Ok(builder.element_address(base, Type::I8, distance))
}

/// Null if the generic pointer does not point into the result's address space.
pub(super) fn cast_from_generic(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let TypeKind::Pointer(space) = builder.cx.type_kind(call.ty) else { return Err(call.malformed()) };
    let storage = builder.cx.literal(spv::storage_of_space(space).ok_or_else(|| call.malformed())?);
    Ok(builder.op(spv::GenericCastToPtrExplicit, call.ty, &[call.operands[0], storage]))
}

/// The answer for an unknown object, which is always allowed.
pub(super) fn object_size(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let wants_minimum = !builder.cx.is_zero(call.operands[1]);
    Ok(builder.cx.signed_int(call.ty, if wants_minimum { 0 } else { -1 }))
}

/// Without variable-length arrays the stack never grows, so there is nothing to save.
pub(super) fn save_stack(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let cx = builder.cx;
    if !call.target.allows_op(spv::SaveMemoryINTEL) {
        return Ok(cx.zero(call.ty));
    }
    let attributes = cx.dictionary(&[("result_pointee", cx.type_attribute(Type::I8))]);
    let op = builder.create(spv::SaveMemoryINTEL, &[call.ty], &[], attributes);
    Ok(builder.body.first_result(op))
}

pub(super) fn restore_stack(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    if call.target.allows_op(spv::RestoreMemoryINTEL) {
        builder.effect(spv::RestoreMemoryINTEL, &call.operands[..1]);
    }
    Ok(())
}
