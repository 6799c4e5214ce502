//! Times two programs in turns, so that whatever else slows the machine slows both.

use std::time::Duration;

use crate::Result;
use crate::run::timing::{self, Effort};
use crate::run::{Launch, Program, Timing};

pub(super) const HEAT: Effort = Effort { least_runs: 5, most_runs: 101, time: Duration::from_millis(200) };
pub(super) const FINAL: Effort = Effort { least_runs: 21, most_runs: 1001, time: Duration::from_secs(1) };

/// Where code and buffers happen to lie in memory is worth a few percent in every run, and no repetition averages that.
const LEAST_GAIN: f64 = 0.03;

/// The challenger must win this many standard deviations more turns than a tossed coin would.
const DEVIATIONS: f64 = 3.0;

pub(crate) struct Race {
    pub(crate) holder: Timing,
    pub(crate) challenger: Timing,
    /// The median, over the turns, of the challenger's time divided by the holder's.
    pub(crate) ratio: f64,
    /// Whether the challenger is quicker beyond the noise.
    pub(crate) is_won: bool,
}

impl Race {
    pub(super) fn run(holder: &Program, challenger: &Program, launch: &Launch, effort: Effort) -> Result<Race> {
        let launch = holder.complete(launch)?;
        let mut runners = [holder.bind(&launch)?, challenger.bind(&launch)?];
        runners.iter_mut().try_for_each(|runner| timing::warm_up(&mut **runner))?;
        let mut first = 0;
        let turns = effort.repeat(|| {
            let mut times = [Duration::ZERO; 2];
            first = 1 - first;
            for index in [first, 1 - first] {
                times[index] = runners[index].execute()?;
            }
            Ok(times)
        })?;
        Ok(Race::of(&turns))
    }

    /// Each turn has the holder's time and the challenger's.
    fn of(turns: &[[Duration; 2]]) -> Race {
        let [holder, challenger] =
            [0, 1].map(|index| Timing::of(&turns.iter().map(|turn| turn[index]).collect::<Vec<_>>()));
        let nanoseconds = |time: Duration| time.as_nanos().max(1) as f64;
        let mut ratios: Vec<f64> = turns.iter().map(|&[old, new]| nanoseconds(new) / nanoseconds(old)).collect();
        ratios.sort_by(f64::total_cmp);
        let (count, ratio) = (turns.len() as f64, ratios[ratios.len() / 2]);
        let wins = ratios.iter().filter(|&&ratio| ratio < 1.0).count() as f64;
        let is_no_chance = wins >= (count + DEVIATIONS * count.sqrt()) / 2.0;
        let is_won = is_no_chance && ratio <= 1.0 - LEAST_GAIN && challenger.median < holder.quartiles[0];
        Race { holder, challenger, ratio, is_won }
    }
}

#[cfg(test)]
mod tests {
    use super::{Duration, Race};

    /// How many of 10,000 races a challenger wins whose times are `ratio` of the holder's, each off by up to `noise`.
    fn races_won(ratio: f64, noise: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let mut time = |scale: f64| Duration::from_secs_f64(scale * (1.0 + noise * random.f64()));
        let mut race = || Race::of(&(0..21).map(|_| [time(1.0), time(ratio)]).collect::<Vec<_>>());
        (0..10_000).filter(|_| race().is_won).count()
    }

    #[test]
    fn only_a_gain_beyond_the_noise_wins() {
        // Chance wins 18 of 21 turns in about 7 races.
        assert!(races_won(1.0, 0.5) <= 20);
        assert_eq!(races_won(0.99, 0.0), 0);
        assert_eq!(races_won(0.9, 0.05), 10_000);
    }
}
