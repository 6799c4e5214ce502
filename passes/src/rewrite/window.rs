//! An expression cut from a function, with all that a rule can see of it.

use super::form::Step;
use crate::analysis::KnownBits;

/// An expression whose last step is its root. Equal windows get the same form, so it is the key of the engine's cache.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Window {
    pub(crate) steps: Vec<Step>,
    /// For each step whose value the function needs anyway, its known bits.
    pub(crate) shared: Vec<Option<KnownBits>>,
    /// Where latency counts, how long after the earliest of them each shared step is ready. Otherwise empty.
    pub(crate) arrivals: Vec<u32>,
    /// Whether the limits are cut down, since many windows before it reached them.
    pub(crate) is_hurried: bool,
}

impl Window {
    /// When the value of the shared `step` is ready.
    pub(crate) fn arrival(&self, step: u32) -> u32 {
        self.arrivals.get(step as usize).copied().unwrap_or(0)
    }

    /// The operations that stay in the function whatever becomes of the root.
    pub(crate) fn shared_operations(&self) -> impl Iterator<Item = usize> {
        let is_shared_operation =
            |&step: &usize| self.shared[step].is_some() && matches!(self.steps[step], Step::Op { .. });
        (0..self.steps.len()).filter(is_shared_operation)
    }
}
