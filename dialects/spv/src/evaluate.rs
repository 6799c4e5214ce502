//! Computes operations on known scalars.

use spirula_core::{Evaluation, Outcome};

pub(crate) fn evaluate(_evaluation: &Evaluation<'_>) -> Option<Outcome> {
    None
}
