//! Vector accesses that go lane by lane. A disabled lane's memory is not touched, so each lane has its own branch.

use spirula_core::{Attribute, Error, Result, Type};

use super::Call;
use crate::expression::{Term, access};

/// Gives the address of each lane in turn.
struct Addresses<'c> {
    /// A pointer, or a vector of them.
    base: Term<'c>,
    align: u64,
    /// The bytes from one lane to the next.
    stride: u64,
    /// Where only the enabled lanes are in memory, how many have gone by.
    packed_count: Option<Term<'c>>,
    /// Whether the access is one to the whole vector, but for its mask.
    is_contiguous: bool,
}

impl<'c> Addresses<'c> {
    /// The addresses of the lanes of a `ty` at the call's operand `index`.
    fn of(call: &Call<'c>, index: usize, ty: Type) -> Result<Addresses<'c>> {
        let (cx, base) = (call.code.cx, call.operands[index]);
        let element = cx.scalar_type(ty);
        let is_scattered = cx.lanes(base.ty).is_some();
        let is_packed = call.name.ends_with("expandload") || call.name.ends_with("compressstore");
        let is_contiguous = !is_scattered && !is_packed;
        let bits = call.layout.bit_size(cx, element);
        if is_contiguous && !bits.is_multiple_of(8) {
            return Err(Error::unsupported("the lanes of a masked load or store must be whole bytes")
                .with_help("widen the lanes, or access the whole vector and use `select`"));
        }
        let stride = if is_contiguous { bits / 8 } else { call.layout.size(cx, element) };
        let align = call.align(index).unwrap_or(match call.name {
            "vp.load" | "vp.store" => call.layout.align(cx, ty),
            _ if is_scattered && !call.name.starts_with("masked.") => call.layout.align(cx, element),
            _ => 1,
        });
        let packed_count = is_packed.then(|| call.code.int(Type::I32, 0));
        Ok(Addresses { base, align, stride, packed_count, is_contiguous })
    }

    /// The address of `lane`, and the attributes of an access to it.
    fn next(&mut self, lane: u32, is_enabled: Term<'c>) -> (Term<'c>, Attribute) {
        let (code, cx) = (self.base.code, self.base.code.cx);
        let (address, offset) = if let Some(count) = self.packed_count {
            self.packed_count = Some(count + is_enabled.resize(32));
            (self.base.element_address(cx.array_type(Type::I8, self.stride), count), self.stride)
        } else if self.is_contiguous {
            let offset = self.stride * u64::from(lane);
            (self.base.element_address(Type::I8, code.int(Type::I32, offset)), offset)
        } else {
            (self.base.member(lane), 0)
        };
        (address, access(cx, 1 << (self.align | offset).trailing_zeros(), false))
    }

    /// The attributes of one access to the whole vector, if `mask` lets one do.
    fn whole(&self, mask: Term<'c>) -> Option<Attribute> {
        (self.is_contiguous && mask.value == mask.like(1).value).then(|| access(mask.code.cx, self.align, false))
    }
}

pub(super) fn load<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (code, [base, mask, passed]) = (call.code, call.first());
    let mut addresses = Addresses::of(call, 0, call.ty)?;
    if let Some(access) = addresses.whole(mask) {
        return Ok(base.load_with(call.ty, access));
    }
    let mut lanes = Vec::new();
    for lane in 0..call.lane_count() {
        let (is_enabled, passed) = (mask.member(lane), passed.member(lane));
        let (address, access) = addresses.next(lane, is_enabled);
        lanes.extend(code.when(is_enabled, [passed], || Ok([address.load_with(passed.ty, access)]))?);
    }
    Ok(code.construct(call.ty, lanes))
}

pub(super) fn store(call: &Call<'_>) -> Result<()> {
    let [vector, base, mask] = call.first();
    let mut addresses = Addresses::of(call, 1, vector.ty)?;
    if let Some(access) = addresses.whole(mask) {
        base.store_with(vector, access);
        return Ok(());
    }
    for lane in 0..vector.lane_count() {
        let is_enabled = mask.member(lane);
        let (address, access) = addresses.next(lane, is_enabled);
        call.code.when(is_enabled, [], || {
            address.store_with(vector.member(lane), access);
            Ok([])
        })?;
    }
    Ok(())
}

pub(super) fn update_histogram<'c>(call: &Call<'c>, operation: &'c str) -> Result<()> {
    let [buckets, amount, mask] = *call.operands else { return Err(call.malformed()) };
    let access = access(call.code.cx, call.layout.align(call.code.cx, amount.ty), false);
    for (bucket, is_enabled) in buckets.lanes().zip(mask.lanes()) {
        call.code.when(is_enabled, [], || {
            let old = bucket.load_with(amount.ty, access);
            bucket.store_with(call.apply(operation, amount.ty, &[old, amount])?, access);
            Ok([])
        })?;
    }
    Ok(())
}

/// The address of each element of a matrix `ty`, column by column, and the attributes of an access to one. The call's
/// operands from `first` on are the base, the stride, whether it is volatile, and the rows.
fn matrix_addresses<'c>(call: &Call<'c>, ty: Type, first: usize) -> Result<(Vec<Term<'c>>, Attribute)> {
    let (cx, rows) = (call.code.cx, call.immediate(first + 3)?);
    call.require(rows > 0)?;
    let element = cx.scalar_type(ty);
    let align = call.align(first).unwrap_or(call.layout.align(cx, element));
    let align = 1 << (align | call.layout.size(cx, element)).trailing_zeros();
    let (mut column, stride) = (call.operands[first], call.as_index(call.operands[first + 1]));
    let mut addresses = Vec::new();
    for lane in 0..cx.lanes(ty).unwrap_or(1) {
        if lane > 0 && lane % rows == 0 {
            column = column.element_address(element, stride);
        }
        addresses.push(column.element_address(element, call.code.int(Type::I32, (lane % rows).into())));
    }
    Ok((addresses, access(cx, align, call.is_set(first + 2))))
}

pub(super) fn load_matrix<'c>(call: &Call<'c>) -> Result<Term<'c>> {
    let (element, (addresses, access)) = (call.code.cx.scalar_type(call.ty), matrix_addresses(call, call.ty, 0)?);
    Ok(call.code.construct(call.ty, addresses.into_iter().map(|address| address.load_with(element, access))))
}

pub(super) fn store_matrix(call: &Call<'_>) -> Result<()> {
    let [matrix] = call.first();
    let (addresses, access) = matrix_addresses(call, matrix.ty, 1)?;
    addresses.into_iter().zip(matrix.lanes()).for_each(|(address, lane)| address.store_with(lane, access));
    Ok(())
}
