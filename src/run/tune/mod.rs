//! Finds the target under which one launch is quickest on a device.
//!
//! Each round tries every single [`Choice`] on top of the best target so far, and keeps the quickest one whose results
//! agree, if a second, longer race confirms that it is quicker. A choice that gives a module that has been tried
//! before is passed over.

mod agreement;
mod choices;
mod race;

use rustc_hash::FxHashSet;
use spirula_core::Module;

pub(crate) use self::agreement::Agreement;
pub(crate) use self::choices::Choice;
pub(crate) use self::race::Race;
use super::program::Finished;
use super::{Device, Launch, Program, Results, usage};
use crate::compiler::contain;
use crate::{Compiler, Error, Result, Target, record};

/// The winner differs from the start by at most this many choices.
const MOST_ROUNDS: usize = 4;

/// What has just happened, for a display of progress.
pub(crate) enum Event<'a> {
    /// A round starts, with this many choices.
    Round(usize),
    /// The tuner turns to a choice.
    Trying(&'a Choice),
    Tried(&'a Choice, Trial),
    /// The round's quickest choice has had its second race.
    Judged(&'a Choice, &'a Race),
}

pub(crate) enum Trial {
    /// It leaves something without a legal form, or gives a module that has been timed.
    NothingNew,
    /// The device refused it.
    Refused(Error),
    /// Its results differ from those of the start, in this way.
    Differs(String),
    Timed(Race),
}

pub(crate) struct Outcome {
    pub(crate) target: Target,
    /// How `target` differs from the start.
    pub(crate) choices: Vec<Choice>,
    /// The winner against the start, unless it is the start.
    pub(crate) race: Option<Race>,
}

/// The module, compiled for one target.
struct Variant {
    target: Target,
    program: Program,
}

pub(crate) struct Tuner {
    device: Device,
    compiler: Compiler,
    module: Module,
    start: Variant,
    tried: FxHashSet<Vec<u32>>,
}

impl Tuner {
    /// Starts from the compiler's target, or else from the device's profile.
    pub(crate) fn new(device: Device, compiler: &Compiler, module: Module) -> Result<Tuner> {
        if record::target(&module)?.is_some() {
            return Err(usage("the input has been partly compiled, so its target can no longer be chosen"));
        }
        let mut rewriting = compiler.rewriting().clone();
        rewriting.record = true;
        let target = compiler.target().cloned().map_or_else(|| device.profile(), Ok)?;
        let compiler = compiler.clone().with_rewriting(rewriting).with_target(target.clone());
        let finished = Finished::compile(device, &compiler, module.clone())?;
        let tried = FxHashSet::from_iter([finished.output.words().to_vec()]);
        let start = Variant { target, program: Program::of_finished(device, finished)? };
        Ok(Tuner { device, compiler, module, start, tried })
    }

    /// The module as it is without tuning.
    pub(crate) fn program(&self) -> &Program {
        &self.start.program
    }

    pub(crate) fn tune(
        mut self,
        launch: &Launch,
        agreement: &Agreement,
        tell: &mut dyn FnMut(Event<'_>),
    ) -> Result<Outcome> {
        contain(|| {
            let expected = self.repeatable_results(launch, agreement)?;
            let is_expected = |results: &Results| agreement.check(&expected, results);
            let (mut best, mut choices) = (None, Vec::new());
            for _ in 0..MOST_ROUNDS {
                let Some((choice, variant)) = self.round(best.as_ref(), launch, &is_expected, tell)? else { break };
                choices.push(choice);
                best = Some(variant);
            }
            let race = |best: &Variant| Race::run(&self.start.program, &best.program, launch, race::FINAL);
            let race = best.as_ref().map(race).transpose()?;
            Ok(Outcome { target: best.as_ref().unwrap_or(&self.start).target.clone(), choices, race })
        })
    }

    /// A second program starts from the same variables in global memory, which a second run would not.
    fn repeatable_results(&self, launch: &Launch, agreement: &Agreement) -> Result<Results> {
        let expected = self.start.program.run(launch)?;
        let again = Program::compile_module(self.device, &self.compiler, self.module.clone())?.run(launch)?;
        agreement.check(&expected, &again).map_err(|difference| {
            Error::invalid(format!("two runs of the kernel differ, so no choice can be checked: {difference}"))
        })?;
        Ok(expected)
    }

    /// The choice that improves most on `best`, if any does so beyond the noise.
    fn round(
        &mut self,
        best: Option<&Variant>,
        launch: &Launch,
        is_expected: &dyn Fn(&Results) -> Result<(), String>,
        tell: &mut dyn FnMut(Event<'_>),
    ) -> Result<Option<(Choice, Variant)>> {
        let best = best.unwrap_or(&self.start);
        let choices = choices::offered(&best.program, &launch.kernel);
        tell(Event::Round(choices.len()));
        let mut leader: Option<(f64, Choice, Variant)> = None;
        for choice in choices {
            tell(Event::Trying(&choice));
            let (target, mut program) = (choice.applied_to(&best.target), None);
            let mut attempt = || {
                let compiler = self.compiler.clone().with_target(target.clone());
                let Ok(finished) = Finished::compile(self.device, &compiler, self.module.clone()) else {
                    return Ok(Trial::NothingNew);
                };
                let words = finished.output.words().to_vec();
                if self.tried.contains(&words) {
                    return Ok(Trial::NothingNew);
                }
                let program = program.insert(Program::of_finished(self.device, finished)?);
                // A wrong module is not remembered: one rule can lead to another's form, and each is to be named.
                if let Err(difference) = is_expected(&program.run(launch)?) {
                    return Ok(Trial::Differs(difference));
                }
                self.tried.insert(words);
                Race::run(&best.program, program, launch, race::HEAT).map(Trial::Timed)
            };
            let trial = attempt().unwrap_or_else(Trial::Refused);
            if let (Trial::Timed(race), Some(program)) = (&trial, program)
                && race.ratio < leader.as_ref().map_or(1.0, |leader| leader.0)
            {
                leader = Some((race.ratio, choice.clone(), Variant { target, program }));
            }
            tell(Event::Tried(&choice, trial));
        }
        // The quickest of many heats is likely to have been lucky, so it must win again.
        let Some((_, choice, variant)) = leader else { return Ok(None) };
        let race = Race::run(&best.program, &variant.program, launch, race::FINAL)?;
        tell(Event::Judged(&choice, &race));
        Ok(race.is_won.then_some((choice, variant)))
    }
}
