//! Operations that move integers about without computing: composites, indexing, bitcasts and addresses.

use smallvec::smallvec;
use spirula_core::{Op, OpKind, Result, Type};
use spirula_llvm::DataLayout;
use spirula_spv as spv;

use super::convert::{Arithmetic, needs_native};
use super::emitter::Emitter;
use super::regroup::Piece;
use super::storage::Number;
use crate::manager::driver::Scope;
use crate::manager::driver::split::Parts;

/// For an operation that only moves its other operands about: where its indices start, and whether they are signed.
fn indices_of(kind: OpKind) -> Option<(usize, bool)> {
    match kind {
        spv::Undef | spv::CopyObject | spv::ExpectKHR | spv::GroupNonUniformBroadcastFirst => Some((usize::MAX, false)),
        spv::CompositeConstruct | spv::CompositeExtract | spv::CompositeInsert | spv::VectorShuffle => {
            Some((usize::MAX, false))
        }
        spv::AccessChain | spv::InBoundsAccessChain | spv::PtrAccessChain | spv::InBoundsPtrAccessChain => {
            Some((1, true))
        }
        spv::VectorExtractDynamic => Some((1, false)),
        spv::VectorInsertDynamic | spv::CopyMemorySized | spv::GroupBroadcast | spv::GroupNonUniformBroadcast => {
            Some((2, false))
        }
        spv::GroupNonUniformShuffle | spv::GroupNonUniformShuffleXor => Some((2, false)),
        spv::GroupNonUniformShuffleUp | spv::GroupNonUniformShuffleDown => Some((2, false)),
        _ => None,
    }
}

pub(super) fn only_moves(kind: OpKind) -> bool {
    indices_of(kind).is_some()
}

/// Repeats an operation that [`only_moves`] for each part of its result, with indices of a native type.
pub(super) fn by_parts(arithmetic: Arithmetic<'_, '_, '_>, op: Op, operands: &[Number]) -> Result<Parts> {
    let (out, cx, storage) = (arithmetic.out, arithmetic.out.cx, arithmetic.out.planner.storage);
    let (kind, result) = out.code.build(|builder| (builder.body.kind(op), builder.body.result_type(op)));
    let (first_index, is_signed) = indices_of(kind).unwrap_or((usize::MAX, false));
    let native = |(position, operand): (usize, &Number)| {
        if position < first_index || !storage.lacks(cx, operand.ty) {
            return Ok(operand.parts.clone());
        }
        let size = storage.part_width(cx.int_width(operand.ty).unwrap_or(0));
        if !is_signed {
            return Ok(out.regrouper().resize(operand, size).parts);
        }
        Ok(arithmetic.compute(spv::SConvert, cx.int_type(size), std::slice::from_ref(operand))?.parts)
    };
    let operands = operands.iter().enumerate().map(native).collect::<Result<Vec<Parts>>>()?;
    let types = if storage.lacks(cx, result) { storage.part_types(cx, result) } else { smallvec![result] };
    Ok(out.code.build(|builder| {
        let (attributes, flags) = (builder.body.attributes(op), builder.body.flags(op));
        let repeat = |(index, ty): (usize, &Type)| {
            let operands: Parts = operands.iter().map(|parts| parts[index.min(parts.len() - 1)]).collect();
            let results = if result == Type::VOID { &[] } else { std::slice::from_ref(ty) };
            let copy = builder.create(kind, results, &operands, attributes);
            builder.body.set_flags(copy, flags);
            builder.body.result(copy)
        };
        types.iter().enumerate().filter_map(repeat).collect()
    }))
}

/// A bitcast between different numbers of lanes: lays the source's lanes end to end, and cuts the result's from them.
pub(super) fn regroup_lanes(
    arithmetic: Arithmetic<'_, '_, '_>,
    source: &Number,
    result: Type,
) -> Result<Option<Parts>> {
    let (cx, code, regrouper) = (arithmetic.out.cx, arithmetic.out.code, arithmetic.out.regrouper());
    let (Some(from), Some(to)) = (cx.scalar_width(source.ty), cx.scalar_width(result)) else { return Ok(None) };
    let bitcast =
        |lane: Number, ty: Type| if lane.ty == ty { Ok(lane) } else { arithmetic.compute(spv::Bitcast, ty, &[lane]) };
    let mut pieces = Vec::new();
    for index in 0..code.term(source.parts[0]).lane_count() {
        let parts = source.parts.iter().map(|&part| code.term(part).member(index).value).collect();
        pieces.extend(regrouper.pieces(&bitcast(Number { ty: source.ty, parts }, cx.int_type(from))?));
    }
    let lane = |index: u32| bitcast(regrouper.assemble(&pieces, index * to, to), cx.scalar_type(result));
    let lanes = (0..cx.lanes(result).unwrap_or(1)).map(lane).collect::<Result<Vec<Number>>>()?;
    let part = |index: usize| code.vector(lanes.iter().map(|lane| code.term(lane.parts[index]))).value;
    Ok(Some((0..lanes[0].parts.len()).map(part).collect()))
}

/// Converts between a pointer and an integer of `width` bits, through a native integer or a vector of two.
pub(super) fn convert_address(
    scope: &Scope<'_>,
    out: &Emitter<'_, '_>,
    source: &Number,
    result: Type,
    width: u32,
) -> Result<Parts> {
    let (cx, code, regrouper) = (out.cx, out.code, out.regrouper());
    let is_vulkan = out.planner.engine.target.is_vulkan();
    // Vulkan's buffer addresses have 64 bits whatever the data layout says.
    let is_long = is_vulkan || width > 32 && DataLayout::of(scope.module)?.pointer_width() == 64;
    let size = if is_long { 64 } else { 32 };
    if regrouper.storage.is_native(size) {
        return Ok(if cx.is_pointer(result) {
            smallvec![code.op(spv::ConvertUToPtr, result, &regrouper.resize(source, size).parts).value]
        } else {
            let term = code.op(spv::ConvertPtrToU, cx.int_type(size), &source.parts);
            regrouper.assemble(&[Piece { term, width: size }], 0, width).parts
        });
    }
    if !is_vulkan {
        return Err(needs_native(64, "converting between 64-bit pointers and integers"));
    }
    let halves = cx.vector_type(Type::I32, 2);
    Ok(if cx.is_pointer(result) {
        smallvec![code.op(spv::CompositeConstruct, halves, &regrouper.resize(source, 64).parts).cast(result).value]
    } else {
        let address = code.op(spv::Bitcast, halves, &source.parts);
        regrouper.assemble(&[0, 1].map(|half| Piece { term: address.member(half), width: 32 }), 0, width).parts
    })
}
