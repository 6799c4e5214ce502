//! The functions that load, store, permute and measure vectors.

use spirula_core::{Error, Flags, FloatKind, OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, fp_rounding_mode, glsl, ocl};

use super::{apply, formats};
use crate::expression::Term;

pub(super) fn expand<'c>(kind: OpKind, flags: Flags, ty: Type, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let (code, cx) = operands.first().map(|first| (first.code, first.code.cx))?;
    Some(match (kind, operands) {
        (ocl::vloadn, &[index, pointer, _]) => load(pointer, index, ty, false),
        (ocl::vload_half | ocl::vload_halfn | ocl::vloada_halfn, &[index, pointer, ..]) => {
            let halves = load(pointer, index, cx.shaped_like(ty, Type::I16), kind == ocl::vloada_halfn).resize(32);
            let unpack =
                |half: Term<'c>| code.op(glsl::UnpackHalf2x16, cx.vector_type(Type::F32, 2), &[half.value]).member(0);
            code.vector(halves.lanes().map(unpack))
        }
        (ocl::shuffle, &[x, mask]) => code.vector(mask.lanes().map(|index| pick(x, index))),
        (ocl::shuffle2, &[x, y, mask]) => code.vector(
            mask.lanes().map(|index| (index & u64::from(x.lane_count())).eq(0).select(pick(x, index), pick(y, index))),
        ),
        (ocl::select, &[if_false, if_true, mask]) => {
            if cx.lanes(ty).is_some() { mask.lt(0) } else { mask.ne(0) }.select(if_true, if_false)
        }
        (ocl::cross, &[a, b]) => {
            let (a, b): (Vec<_>, Vec<_>) = (a.lanes().collect(), b.lanes().collect());
            let (&first, _) = a.get(2).zip(b.get(2))?;
            let lanes = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
            code.vector(lanes.into_iter().chain([first.like(0.0)]).take(a.len()))
        }
        (ocl::fast_length, &[x]) => x.dot().apply(glsl::Sqrt),
        (ocl::fast_distance, &[x, y]) => (x - y).dot().apply(glsl::Sqrt),
        (ocl::fast_normalize, &[x]) => x * x.dot().apply(glsl::InverseSqrt).unless(x.dot().eq(0.0), 1.0).spread(x),
        (ocl::length, &[x]) => length(x, flags),
        (ocl::distance, &[x, y]) => length(x - y, flags),
        (ocl::normalize, &[x]) => normalize(x, flags),
        _ => return None,
    })
}

/// Builds `kind` if it is a store of a vector or of halves, and tells whether it is.
pub(super) fn store(kind: OpKind, operands: &[Term<'_>]) -> Result<bool> {
    let is_aligned = matches!(kind, ocl::vstorea_halfn | ocl::vstorea_halfn_r);
    let (data, index, pointer) = match (kind, operands) {
        (ocl::vstoren, &[data, index, pointer]) => (data, index, pointer),
        (_, &[data, index, pointer, ref mode @ ..])
            if is_aligned
                || matches!(kind, ocl::vstore_half | ocl::vstore_half_r | ocl::vstore_halfn | ocl::vstore_halfn_r) =>
        {
            let mode = mode.first().map_or(Some(fp_rounding_mode::RTE), |mode| mode.known().map(|word| word as u32));
            let mode = mode
                .filter(|_| data.is_float())
                .ok_or_else(|| Error::invalid("storing halves needs floats and a constant rounding mode"))?;
            (formats::narrow(data, FloatKind::Half, mode).resize(16), index, pointer)
        }
        _ => return Ok(false),
    };
    let (address, align) = element_address(pointer, index, data.ty, is_aligned);
    super::store(address, data, Some(align));
    Ok(true)
}

/// The address of vector `index` among vectors of type `ty`, and its alignment. Only aligned ones have padding.
fn element_address<'c>(pointer: Term<'c>, index: Term<'c>, ty: Type, is_aligned: bool) -> (Term<'c>, u32) {
    let (code, cx) = (pointer.code, pointer.code.cx);
    let (lanes, size) = (cx.lanes(ty).unwrap_or(1), cx.scalar_width(ty).unwrap_or(8).div_ceil(8).next_power_of_two());
    let stride = if is_aligned { lanes.next_power_of_two() } else { lanes };
    let element = cx.type_attribute(cx.array_type(cx.scalar_type(ty), stride.into()));
    let address =
        code.build(|builder| llvm::GetElementPtr::build(builder, pointer.ty, pointer.value, &[index.value], element));
    (code.term(address), if is_aligned { stride * size } else { size })
}

fn load<'c>(pointer: Term<'c>, index: Term<'c>, ty: Type, is_aligned: bool) -> Term<'c> {
    let (address, align) = element_address(pointer, index, ty, is_aligned);
    super::load(address, ty, align)
}

/// The lane of `vector` that the low bits of `index` name.
fn pick<'c>(vector: Term<'c>, index: Term<'c>) -> Term<'c> {
    let index = index.resize(32) & u64::from(vector.lane_count() - 1);
    match index.known() {
        Some(lane) => vector.member(lane as u32),
        None => vector.code.op(
            spv::VectorExtractDynamic,
            vector.code.cx.scalar_type(vector.ty),
            &[vector.value, index.value],
        ),
    }
}

impl<'c> Term<'c> {
    /// The sum of the squares of its lanes.
    fn dot(self) -> Term<'c> {
        match self.lane_count() {
            1 => self * self,
            _ => self.code.op(spv::Dot, self.code.cx.scalar_type(self.ty), &[self.value, self.value]),
        }
    }
}

fn largest_lane(x: Term<'_>) -> Term<'_> {
    let magnitudes = x.apply(ocl::fabs);
    magnitudes.lanes().reduce(|largest, lane| largest.combine(ocl::fmax, lane)).unwrap_or(magnitudes)
}

/// A power of two that makes the square of `largest` an ordinary number, and its inverse.
fn safe_scale(largest: Term<'_>) -> (Term<'_>, Term<'_>) {
    let power = |tens: i32| 2_f64.powi(tens * if largest.width() == 64 { 80 } else { 10 });
    let (is_large, is_small) = (largest.gt(power(5)), largest.lt(power(-4)));
    let scale = |sign: i32| largest.like(1.0).unless(is_large, power(-7 * sign)).unless(is_small, power(9 * sign));
    (scale(1), scale(-1))
}

/// GLSL's `Length` overflows and underflows on the way.
fn length(x: Term<'_>, flags: Flags) -> Term<'_> {
    let wide = formats::widened(x);
    let (scale, inverse) = safe_scale(largest_lane(wide));
    let square = (wide * scale.spread(wide)).dot();
    (apply(ocl::sqrt, flags, square) * inverse).convert(spv::FConvert, x.code.cx.scalar_type(x.ty))
}

/// GLSL's `Normalize` also gives NaNs for zero, and for infinities.
fn normalize(x: Term<'_>, flags: Flags) -> Term<'_> {
    let wide = formats::widened(x);
    let signs = formats::copy_sign(wide.test(spv::IsInf).select(wide.like(1.0), wide * 0.0), wide);
    let finite = wide.unless(largest_lane(wide).test(spv::IsInf).spread(wide), signs);
    let scale = safe_scale(largest_lane(finite)).0;
    let square = (finite * scale.spread(wide)).dot();
    let inverse = apply(ocl::rsqrt, flags, square).unless(square.eq(0.0), 1.0);
    // Scaling up comes first and scaling down last, so that a small lane does not underflow on the way.
    let [up, down] = [ocl::fmax, ocl::fmin].map(|kind| scale.combine(kind, 1.0).spread(wide));
    (finite * up * inverse.spread(wide) * down).convert(spv::FConvert, x.code.cx.scalar_type(x.ty))
}
