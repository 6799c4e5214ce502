//! How long a kernel takes, from repeated runs.

use std::fmt;
use std::time::{Duration, Instant};

use super::device::Bound;
use crate::Result;

/// The first runs, in which the driver compiles and the caches fill, are not counted.
const WARM_UP: Effort = Effort { least_runs: 1, most_runs: 20, time: Duration::from_millis(50) };

pub(super) const MEASUREMENT: Effort = Effort { least_runs: 9, most_runs: 1001, time: Duration::from_millis(500) };

/// The runs to make: at least so many, and then more until the time is spent.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub(super) least_runs: usize,
    pub(super) most_runs: usize,
    pub(super) time: Duration,
}

/// The time of a kernel alone, without compilation or copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// The median.
    pub median: Duration,
    /// The first and third quartile: half of the runs lie between them.
    pub quartiles: [Duration; 2],
    /// The number of runs.
    pub runs: usize,
}

impl Timing {
    /// The statistics of `times`, of which there is at least one.
    pub(super) fn of(times: &[Duration]) -> Timing {
        let mut sorted = times.to_vec();
        sorted.sort_unstable();
        let quartile = |number: usize| sorted[((sorted.len() - 1) * number + 2) / 4];
        Timing { median: quartile(2), quartiles: [quartile(1), quartile(3)], runs: sorted.len() }
    }
}

impl Effort {
    pub(super) fn repeat<T>(self, mut run: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        let (start, mut runs) = (Instant::now(), Vec::new());
        while runs.len() < self.least_runs || (runs.len() < self.most_runs && start.elapsed() < self.time) {
            runs.push(run()?);
        }
        Ok(runs)
    }
}

pub(super) fn warm_up(bound: &mut dyn Bound) -> Result<()> {
    WARM_UP.repeat(|| bound.execute()).map(drop)
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Timing { median, quartiles: [low, high], runs } = self;
        write!(f, "median {median:.2?}, quartiles {low:.2?} to {high:.2?}, {runs} runs")
    }
}
