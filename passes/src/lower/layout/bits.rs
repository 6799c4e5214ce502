//! Cuts and joins integers, and expands the bitcasts that SPIR-V lacks.

use spirula_core::{Body, Op, Type, Value};
use spirula_spv::pseudo;

use super::forms::Forms;
use super::lanes::{lane_count, run_type, slice};
use crate::expression::{Code, Term};

/// Lays the integers `sources` end to end, lowest first, and cuts integers of `widths` from them. Zeros follow.
pub(super) fn regroup<'c>(
    code: Code<'c>,
    sources: &[Term<'c>],
    widths: impl IntoIterator<Item = u32>,
) -> Vec<Term<'c>> {
    let cx = code.cx;
    let (mut sources, mut offset) = (sources, 0);
    let next = |wanted: u32| {
        let (mut pieces, mut missing) = (Vec::<Value>::new(), wanted);
        while let (Some((&source, later)), 1..) = (sources.split_first(), missing) {
            let whole = source.width();
            let taken = if later.is_empty() { missing } else { missing.min(whole - offset) };
            // A join drops the excess of its last piece and fills a lack with zeros, so that piece need not be cut.
            pieces.push(if offset == 0 && (taken == whole || missing < wanted) {
                source.value
            } else {
                code.op(pseudo::ExtractBits, cx.int_type(taken), &[source.value, cx.literal(offset)]).value
            });
            (missing, offset) = (missing - taken, offset + taken);
            if offset >= whole {
                (sources, offset) = (later, 0);
            }
        }
        match pieces[..] {
            [] => code.int(cx.int_type(wanted), 0),
            [only] => code.term(only),
            _ => code.op(pseudo::JoinBits, cx.int_type(wanted), &pieces),
        }
    };
    widths.into_iter().map(next).collect()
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
pub(super) fn convert_bitcast<'c>(forms: &Forms<'_>, source: Term<'c>, to: Type) -> Term<'c> {
    let (code, cx) = (source.code, forms.cx);
    let (from_lane, to_lane) = (cx.scalar_type(source.ty), cx.scalar_type(to));
    let (from_count, to_count) = (source.lane_count(), lane_count(cx, to));
    let (fewer, more) = (from_count.min(to_count), from_count.max(to_count));
    let has_short_vector =
        [from_lane, to_lane].iter().all(|&lane| lane != Type::BOOL && !forms.lengths.is_never_lane(cx, lane))
            && more % fewer == 0
            && forms.lengths.has(more / fewer);
    if more == 1 || has_short_vector {
        let (taken, made) = (from_count / fewer, run_type(cx, to_lane, to_count / fewer));
        return code.construct(to, (0..fewer).map(|index| slice(source, index * taken, taken).cast(made)));
    }
    let pieces: Vec<Term<'c>> = source.lanes().map(Term::bits).collect();
    let lanes = regroup(code, &pieces, (0..to_count).map(|_| cx.scalar_width(to).unwrap_or(1)));
    code.construct(to, lanes.into_iter().map(|lane| lane.cast(to_lane)))
}
