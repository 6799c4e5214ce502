//! Vector accesses that go lane by lane. A disabled lane's memory is not touched, so each lane has its own branch.

use spirula_core::{Attribute, Builder, Error, Result, Type, Value};
use spirula_llvm as llvm;

use super::Call;
use super::build::{Build, access};
use crate::lower::layout::index_type;
use crate::lower::layout::lanes::{construct, lane_count, lanes_of, member};

/// Gives the address of each lane in turn.
struct Addresses {
    /// A pointer, or a vector of them.
    base: Value,
    align: u64,
    /// The bytes from one lane to the next.
    stride: u64,
    /// Where only the enabled lanes are in memory, how many have gone by.
    packed_count: Option<Value>,
    /// Whether the access is one to the whole vector, but for its mask.
    is_contiguous: bool,
}

impl Addresses {
    /// The addresses of the lanes of a `ty` at the call's operand `index`.
    fn of(builder: &Builder<'_>, call: &Call<'_>, index: usize, ty: Type) -> Result<Addresses> {
        let (cx, base) = (builder.cx, call.operands[index]);
        let element = cx.scalar_type(ty);
        let is_scattered = cx.lanes(builder.type_of(base)).is_some();
        let is_packed = call.name.ends_with("expandload") || call.name.ends_with("compressstore");
        let is_contiguous = !is_scattered && !is_packed;
        let bits = call.layout.bit_size(cx, element);
        if is_contiguous && !bits.is_multiple_of(8) {
            return Err(Error::unsupported("the lanes of a masked load or store must be whole bytes")
                .with_help("widen the lanes, or access the whole vector and use `select`"));
        }
        let stride = if is_contiguous { bits / 8 } else { call.layout.size(cx, element) };
        let align = call.align(cx, index).unwrap_or(match call.name {
            "vp.load" | "vp.store" => call.layout.align(cx, ty),
            _ if is_scattered && !call.name.starts_with("masked.") => call.layout.align(cx, element),
            _ => 1,
        });
        Ok(Addresses { base, align, stride, packed_count: is_packed.then(|| cx.literal(0)), is_contiguous })
    }

    /// The address of `lane` and its alignment.
    fn next(&mut self, builder: &mut Builder<'_>, lane: u32, is_enabled: Value) -> (Value, u64) {
        let cx = builder.cx;
        if let Some(count) = self.packed_count {
            let step = builder.resize(llvm::ZExt, is_enabled, Type::I32);
            self.packed_count = Some(builder.binary(llvm::Add, count, step));
            let address = builder.element_address(self.base, cx.array_type(Type::I8, self.stride), count);
            (address, 1 << (self.align | self.stride).trailing_zeros())
        } else if self.is_contiguous {
            let offset = self.stride * u64::from(lane);
            let address = builder.element_address(self.base, Type::I8, cx.int(Type::I32, offset));
            (address, 1 << (self.align | offset).trailing_zeros())
        } else {
            (member(builder, self.base, lane), self.align)
        }
    }

    fn is_unmasked(&self, builder: &Builder<'_>, mask: Value) -> bool {
        self.is_contiguous && builder.cx.splat_value(mask) == Some(builder.cx.int(Type::BOOL, 1))
    }
}

pub(super) fn load(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (cx, [base, mask, passed]) = (builder.cx, call.first());
    let mut addresses = Addresses::of(builder, call, 0, call.ty)?;
    if addresses.is_unmasked(builder, mask) {
        return Ok(builder.load(call.ty, base, access(cx, addresses.align, false)));
    }
    let mut lanes = Vec::new();
    for lane in 0..lane_count(cx, call.ty) {
        let [is_enabled, passed] = [mask, passed].map(|vector| member(builder, vector, lane));
        let (address, align) = addresses.next(builder, lane, is_enabled);
        lanes.extend(builder.when(is_enabled, Some(passed), |builder| {
            Ok(Some(builder.load(cx.scalar_type(call.ty), address, access(cx, align, false))))
        })?);
    }
    Ok(construct(builder, call.ty, &lanes))
}

pub(super) fn store(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    let (cx, [vector, base, mask]) = (builder.cx, call.first());
    let ty = builder.type_of(vector);
    let mut addresses = Addresses::of(builder, call, 1, ty)?;
    if addresses.is_unmasked(builder, mask) {
        builder.store(base, vector, access(cx, addresses.align, false));
        return Ok(());
    }
    for lane in 0..lane_count(cx, ty) {
        let is_enabled = member(builder, mask, lane);
        let (address, align) = addresses.next(builder, lane, is_enabled);
        builder.when(is_enabled, None, |builder| {
            let value = member(builder, vector, lane);
            builder.store(address, value, access(cx, align, false));
            Ok(None)
        })?;
    }
    Ok(())
}

pub(super) fn update_histogram(builder: &mut Builder<'_>, call: &Call<'_>, operation: &str) -> Result<()> {
    let &[buckets, amount, mask] = call.operands else { return Err(call.malformed()) };
    let (cx, ty) = (builder.cx, builder.type_of(amount));
    let access = access(cx, call.layout.align(cx, ty), false);
    for (bucket, is_enabled) in lanes_of(builder, buckets).into_iter().zip(lanes_of(builder, mask)) {
        builder.when(is_enabled, None, |builder| {
            let old = builder.load(ty, bucket, access);
            let new = call.apply(builder, operation, ty, &[old, amount])?;
            builder.store(bucket, new, access);
            Ok(None)
        })?;
    }
    Ok(())
}

/// Gives `visit` the address and access of each element of a matrix `ty`, column by column. The call's operands from
/// `first` on are the base, the stride, whether it is volatile, and the rows.
fn visit_matrix(
    builder: &mut Builder<'_>,
    call: &Call<'_>,
    (ty, first): (Type, usize),
    mut visit: impl FnMut(&mut Builder<'_>, u32, Value, Attribute),
) -> Result<()> {
    let (cx, rows) = (builder.cx, call.immediate(builder.cx, first + 3)?);
    call.require(rows > 0)?;
    let element = cx.scalar_type(ty);
    let align = call.align(cx, first).unwrap_or(call.layout.align(cx, element));
    let align = 1 << (align | call.layout.size(cx, element)).trailing_zeros();
    let access = access(cx, align, !cx.is_zero(call.operands[first + 2]));
    let stride = builder.resize(llvm::ZExt, call.operands[first + 1], index_type(call.target, call.layout));
    let mut column = call.operands[first];
    for lane in 0..lane_count(cx, ty) {
        if lane > 0 && lane % rows == 0 {
            column = builder.element_address(column, element, stride);
        }
        let address = builder.element_address(column, element, cx.literal(lane % rows));
        visit(builder, lane, address, access);
    }
    Ok(())
}

pub(super) fn load_matrix(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<Value> {
    let (element, mut lanes) = (builder.cx.scalar_type(call.ty), Vec::new());
    visit_matrix(builder, call, (call.ty, 0), |builder, _, address, access| {
        lanes.push(builder.load(element, address, access));
    })?;
    Ok(construct(builder, call.ty, &lanes))
}

pub(super) fn store_matrix(builder: &mut Builder<'_>, call: &Call<'_>) -> Result<()> {
    let [matrix] = call.first();
    visit_matrix(builder, call, (builder.type_of(matrix), 1), |builder, lane, address, access| {
        let value = member(builder, matrix, lane);
        builder.store(address, value, access);
    })
}
