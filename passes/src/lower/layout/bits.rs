//! Cuts and joins integers, and expands the bitcasts that SPIR-V lacks.

use spirula_core::{Body, Builder, Op, Type, Value};
use spirula_spv::{self as spv, pseudo};

use super::forms::Forms;
use super::lanes::{construct, lane_count, lanes_of, run_type, slice, width};

/// Lays the integers `sources` end to end, lowest first, and cuts integers of `widths` from them. Zeros follow.
pub(super) fn regroup(
    builder: &mut Builder<'_>,
    sources: &[Value],
    widths: impl IntoIterator<Item = u32>,
) -> Vec<Value> {
    let cx = builder.cx;
    let (mut sources, mut offset) = (sources, 0);
    let next = |wanted: u32| {
        let (mut pieces, mut missing) = (Vec::new(), wanted);
        while let (Some((&source, later)), 1..) = (sources.split_first(), missing) {
            let whole = width(cx, builder.type_of(source));
            let taken = if later.is_empty() { missing } else { missing.min(whole - offset) };
            // A join drops the excess of its last piece and fills a lack with zeros, so that piece need not be cut.
            pieces.push(if offset == 0 && (taken == whole || missing < wanted) {
                source
            } else {
                builder.op(pseudo::ExtractBits, cx.int_type(taken), &[source, cx.literal(offset)])
            });
            (missing, offset) = (missing - taken, offset + taken);
            if offset >= whole {
                (sources, offset) = (later, 0);
            }
        }
        match pieces[..] {
            [] => cx.zero(cx.int_type(wanted)),
            [only] => only,
            _ => builder.op(pseudo::JoinBits, cx.int_type(wanted), &pieces),
        }
    };
    widths.into_iter().map(next).collect()
}

pub(super) fn bitcast(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    if builder.type_of(value) == ty { value } else { builder.op(spv::Bitcast, ty, &[value]) }
}

/// A bitcast that keeps the lanes is legal here: if the target lacks its vectors, it splits with them.
pub(super) fn is_legal_bitcast(forms: &Forms<'_>, body: &Body, op: Op) -> bool {
    let (cx, from, to) = (forms.cx, body.type_of(forms.cx, body.operands(op)[0]), body.result_type(op));
    let is_usable = |ty| cx.scalar_type(ty) != Type::BOOL && !forms.lengths.splits(cx, ty);
    let (from_count, to_count) = (lane_count(cx, from), lane_count(cx, to));
    cx.lanes(from) == cx.lanes(to)
        || (is_usable(from) && is_usable(to) && from_count.max(to_count).is_multiple_of(from_count.min(to_count)))
}

/// Casts each wide lane to or from a short vector of narrow ones where it can, and otherwise goes by the bits.
pub(super) fn convert_bitcast(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op) -> Value {
    let (cx, value, to) = (forms.cx, builder.body.operands(op)[0], builder.body.result_type(op));
    let from = builder.type_of(value);
    let (from_lane, to_lane) = (cx.scalar_type(from), cx.scalar_type(to));
    let (from_count, to_count) = (lane_count(cx, from), lane_count(cx, to));
    let (fewer, more) = (from_count.min(to_count), from_count.max(to_count));
    let ratio = more / fewer;
    let has_booleans = from_lane == Type::BOOL || to_lane == Type::BOOL;
    let runs: Vec<Value> = if more == 1 || (more % fewer == 0 && !has_booleans && forms.lengths.has(ratio)) {
        let (taken, made) = (from_count / fewer, run_type(cx, to_lane, to_count / fewer));
        let cast = |index| {
            let run = slice(builder, value, index * taken, taken);
            bitcast(builder, run, made)
        };
        (0..fewer).map(cast).collect()
    } else {
        let from_bits = cx.int_type(width(cx, from));
        let lanes: Vec<Value> =
            lanes_of(builder, value).into_iter().map(|lane| bitcast(builder, lane, from_bits)).collect();
        let lanes = regroup(builder, &lanes, (0..to_count).map(|_| width(cx, to)));
        lanes.into_iter().map(|lane| bitcast(builder, lane, to_lane)).collect()
    };
    construct(builder, to, &runs)
}
