//! Rounding to whole numbers. The device's instructions will do for halves and floats, but not for doubles.

use super::fields::*;
use crate::expression::Term;

fn whole_part(x: Term<'_>) -> Term<'_> {
    let nearest = nearest_whole(abs(x));
    nearest.unless(nearest.gt(abs(x)), nearest - 1.0)
}

/// `x` rounded away from zero where `condition` holds, and else towards it.
fn away_if<'c>(x: Term<'c>, condition: Term<'c>) -> Term<'c> {
    times_sign(whole_part(x).unless(condition, whole_part(x) + 1.0), x)
}

pub(super) fn rint(x: Term<'_>) -> Term<'_> {
    times_sign(nearest_whole(abs(x)), x)
}

pub(super) fn trunc(x: Term<'_>) -> Term<'_> {
    times_sign(whole_part(x), x)
}

pub(super) fn floor(x: Term<'_>) -> Term<'_> {
    away_if(x, has_sign(x) & !is_whole(x))
}

pub(super) fn ceil(x: Term<'_>) -> Term<'_> {
    away_if(x, !has_sign(x) & !is_whole(x))
}

pub(super) fn round(x: Term<'_>) -> Term<'_> {
    away_if(x, (abs(x) - whole_part(x)).ge(0.5))
}
