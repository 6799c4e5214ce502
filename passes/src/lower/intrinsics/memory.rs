//! Copies, fills, and the other intrinsics on pointers.

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, BigUint, Body, Context, Op, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, memory_access};

use super::Call;
use crate::expression::{Term, access};

/// The most units that one load or store of an array moves. Drivers unroll such an access, so more take a loop.
const UNROLLED_UNITS: u64 = 16;
/// The same for a fill with a constant, which OpenCL drivers turn back into a `memset`.
const CONSTANT_UNITS: u64 = 256;

/// The bytes of a copy or fill, as a number of equal integers.
struct Span<'c> {
    unit: Type,
    count: Term<'c>,
    access: Attribute,
    /// The array of all the units, if one access may move it.
    whole: Option<Type>,
}

impl<'c> Span<'c> {
    fn of(call: &Call<'c>, align: u64) -> Result<Span<'c>> {
        let (cx, [_, source, size]) = (call.code.cx, call.first());
        let is_atomic = call.name.ends_with(".atomic");
        let widest = if call.target.is_vulkan() || !call.target.has_int(64) { 4 } else { 8 };
        let bytes = match size.known() {
            _ if is_atomic => call.immediate(3)?.into(),
            Some(size) => 1 << (size | align | widest).trailing_zeros(),
            None => 1_u64,
        };
        call.require(bytes.is_power_of_two() && bytes <= 16)?;
        let count = match size.known().map(|size| size / bytes) {
            Some(count) if i32::try_from(count).is_ok() => call.code.int(Type::I32, count),
            _ if bytes == 1 => call.as_index(size),
            _ => call.as_index(size) >> u64::from(bytes.ilog2()),
        };
        let unit = cx.int_type(8 * bytes as u32);
        if is_atomic {
            let access = cx.with(access(cx, bytes, false), "ordering", cx.str_attribute("unordered"));
            return Ok(Span { unit, count, access, whole: None });
        }
        let is_constant_fill = source.known().is_some() && !call.target.is_vulkan();
        let most = if is_constant_fill && call.target.has_type(cx, unit) { CONSTANT_UNITS } else { UNROLLED_UNITS };
        let short = count.known().filter(|&count| count <= most);
        let whole = short.map(|count| if count == 1 { unit } else { cx.array_type(unit, count) });
        let access = access(cx, if whole.is_some() { align } else { bytes }, call.is_set(3));
        Ok(Span { unit, count, access, whole })
    }
}

/// Whether `size` is zero, or may be taken for it.
fn is_empty(cx: &Context, size: Value) -> bool {
    cx.is_zero(size) || cx.is_undefined(size)
}

/// Removes each `spv.CopyMemorySized` whose size has folded to zero, which SPIR-V allows only of a variable size.
pub(crate) fn remove_empty_copies(cx: &Context, body: &mut Body) {
    if body.may_contain(|kind| kind == spv::CopyMemorySized) {
        let is_empty_copy = |&op: &Op| body.kind(op) == spv::CopyMemorySized && is_empty(cx, body.operands(op)[2]);
        let empty: FxHashSet<Op> = body.root_ops().filter(is_empty_copy).collect();
        body.erase_ops(|op| empty.contains(&op));
    }
}

/// `memcpy` and `memmove`.
pub(super) fn copy(call: &Call<'_>) -> Result<()> {
    let (code, cx, [target, source, size]) = (call.code, call.code.cx, call.first());
    if is_empty(cx, size.value) {
        return Ok(());
    }
    let align = call.align(0).min(call.align(1)).unwrap_or(1);
    let shared_space = common_space(target, source).filter(|_| call.name.starts_with("memmove"));
    if shared_space.is_none() && !call.name.ends_with(".atomic") && !call.target.is_vulkan() {
        let mask = cx.literal(memory_access::Aligned | if call.is_set(3) { memory_access::Volatile } else { 0 });
        let align = cx.literal(align.min(1 << 31) as u32);
        code.effect(spv::CopyMemorySized, &[target.value, source.value, call.as_index(size).value, mask, align]);
        return Ok(());
    }
    let Span { unit, count, access, whole } = Span::of(call, align)?;
    if let Some(whole) = whole {
        target.store_with(source.load_with(whole, access), access);
        return Ok(());
    }
    // Where the two may overlap and the target is the higher, the copy runs from the end.
    let backwards = shared_space.map(|space| {
        let [target, source] = [target, source].map(|pointer| {
            pointer
                .convert(llvm::AddrSpaceCast, cx.pointer_type(space))
                .convert(spv::ConvertPtrToU, call.layout.size_type())
        });
        (source.below(target), count - 1)
    });
    code.repeat(count, [], |index, []| {
        let index = backwards.map_or(index, |(is_backwards, last)| index.unless(is_backwards, last - index));
        let [target, source] = [target, source].map(|base| base.element_address(unit, index));
        target.store_with(source.load_with(unit, access), access);
        []
    });
    Ok(())
}

/// The address space that holds both pointers, if they may point to the same bytes.
fn common_space(target: Term<'_>, source: Term<'_>) -> Option<u32> {
    let is_global = |space| ![space::PRIVATE, space::CONSTANT, space::LOCAL, space::INPUT].contains(&space);
    match (target.address_space()?, source.address_space()?) {
        (_, space::CONSTANT | space::INPUT) => None,
        (target, source) if target == source => Some(target),
        (space::GENERIC, _) | (_, space::GENERIC) => Some(space::GENERIC),
        (target, source) => (is_global(target) && is_global(source)).then_some(space::GLOBAL),
    }
}

/// `memset`.
pub(super) fn fill(call: &Call<'_>) -> Result<()> {
    let (code, cx, [target, byte, size]) = (call.code, call.code.cx, call.first());
    if is_empty(cx, size.value) {
        return Ok(());
    }
    let Span { unit, count, access, whole } = Span::of(call, call.align(0).unwrap_or(1))?;
    let value =
        if unit == Type::I8 { byte } else { byte.convert(spv::UConvert, unit) * &BigUint::from_bytes_le(&[1; 16]) };
    match whole {
        Some(whole) => {
            let units = (0..cx.member_count(whole).unwrap_or(1)).map(|_| value);
            target.store_with(code.construct(whole, units), access);
        }
        None => store_repeatedly(target, value, count, access),
    }
    Ok(())
}

pub(super) fn fill_with_pattern(call: &Call<'_>) -> Result<()> {
    let (cx, [target, pattern, count]) = (call.code.cx, call.first());
    let align = 1 << (call.align(0).unwrap_or(1) | call.layout.size(cx, pattern.ty)).trailing_zeros();
    store_repeatedly(target, pattern, call.as_index(count), access(cx, align, call.is_set(3)));
    Ok(())
}

fn store_repeatedly<'c>(base: Term<'c>, value: Term<'c>, count: Term<'c>, access: Attribute) {
    base.code.repeat(count, [], |index, []| {
        base.element_address(value.ty, index).store_with(value, access);
        []
    });
}

/// Steps back by the cleared bits, so that the result is still derived from the pointer.
pub(super) fn mask_pointer<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [pointer, mask] = call.first();
    let address = call.code.op(llvm::PtrToInt, mask.ty, &[pointer.value]);
    Ok(pointer.element_address(Type::I8, (address & mask) - address))
}

pub(super) fn load_relative<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let [base, offset] = call.first();
    let distance = base.element_address(Type::I8, offset).load_with(Type::I32, access(call.code.cx, 4, false));
    Ok(base.element_address(Type::I8, distance))
}

/// Null if the generic pointer does not point into the result's address space.
pub(super) fn cast_from_generic<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let cx = call.code.cx;
    let TypeKind::Pointer(space) = cx.type_kind(call.ty) else { return Err(call.malformed()) };
    let storage = cx.literal(spv::storage_of_space(space).ok_or_else(|| call.malformed())?);
    Ok(call.code.op(spv::GenericCastToPtrExplicit, call.ty, &[call.operands[0].value, storage]))
}

/// The answer for an unknown object, which is always allowed.
pub(super) fn object_size<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let wants_minimum = call.is_set(1);
    Ok(call.number(if wants_minimum { 0 } else { -1 }))
}

/// Without variable-length arrays the stack never grows, so there is nothing to save.
pub(super) fn save_stack<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (code, cx) = (call.code, call.code.cx);
    if !call.target.allows_op(spv::SaveMemoryINTEL) {
        return Ok(code.term(cx.zero(call.ty)));
    }
    let attributes = cx.dictionary(&[("result_pointee", cx.type_attribute(Type::I8))]);
    Ok(code.op_with_attributes(spv::SaveMemoryINTEL, attributes, call.ty, &[]))
}

pub(super) fn restore_stack(call: &Call<'_>) -> Result<()> {
    if call.target.allows_op(spv::RestoreMemoryINTEL) {
        call.code.effect(spv::RestoreMemoryINTEL, &[call.operands[0].value]);
    }
    Ok(())
}
