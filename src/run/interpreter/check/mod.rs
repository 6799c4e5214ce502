//! Interprets a module after each pass, and names the first pass that changes a result.

mod expectation;

use std::sync::{Arc, Mutex, PoisonError};

use spirula_core::{Error, ErrorKind, Module, Result, verify};
use spirula_passes::Note;
use spirula_passes::rewrite::Rewriting;

use self::expectation::Expectation;
use super::{DEFAULT_STEP_LIMIT, Execution, Manner, builtins};
use crate::Compiler;
use crate::compiler::contain;
use crate::run::program::{complete, find_kernel};
use crate::run::{Device, Launch, Results, describe};

/// The module as a pass has left it. The input has no pass.
struct Snapshot {
    pass: Option<String>,
    module: Module,
}

/// Compiles `module`, and interprets `launch` before the first pass and after each. Gives the results of the last run.
///
/// A result may change as far as fast-math flags, the precision of maths functions, undefined values and the order of
/// work items allow. Passes that come before the first IR that the interpreter can run, such as those that lower a
/// dialect without evaluators, are not checked. Without a `step_limit` the usual one holds.
///
/// # Errors
/// The error names the first pass that changes a result, and the rule if one is to blame. There is also one if the
/// kernel itself has a fault, or the module is refused.
pub fn check_each(
    compiler: &Compiler,
    mut module: Module,
    launch: &Launch,
    step_limit: Option<u64>,
) -> Result<Results> {
    contain(|| {
        let (snapshots, compiled) = snapshots(compiler, module.clone());
        let step_limit = step_limit.unwrap_or(DEFAULT_STEP_LIMIT);
        let (first, checker, mut last) = Checker::start(&snapshots, launch, step_limit)
            .map_err(|error| compiled.as_ref().err().filter(|_| cannot_run(&error)).cloned().unwrap_or(error))?;
        for pair in snapshots[first..].windows(2) {
            let notes = compiled.as_deref().unwrap_or_default();
            last =
                checker.check(&pair[1]).map_err(|error| checker.blame(error, compiler, &pair[0], &pair[1], notes))?;
        }
        compiled?;
        compiler.finish(&mut module)?;
        last.results()
    })
}

/// The input and the valid IR after each pass, and how the compilation ended.
fn snapshots(compiler: &Compiler, mut module: Module) -> (Vec<Snapshot>, Result<Vec<Note>>) {
    let taken = Arc::new(Mutex::new(vec![Snapshot { pass: None, module: module.clone() }]));
    let (shared, mut rewriting) = (Arc::clone(&taken), compiler.rewriting().clone());
    rewriting.record = true;
    let observed =
        compiler.clone().with_rewriting(rewriting).with_verification(true).with_observer(move |pass, module| {
            let snapshot = Snapshot { pass: Some(pass.into()), module: module.clone() };
            shared.lock().unwrap_or_else(PoisonError::into_inner).push(snapshot);
        });
    let compiled = observed.run_passes(&mut module, None);
    let mut taken = std::mem::take(&mut *taken.lock().unwrap_or_else(PoisonError::into_inner));
    taken.pop_if(|last| compiled.is_err() && verify(&last.module).is_err());
    (taken, compiled)
}

/// Whether `error` says that IR cannot be run with the launch, and not that it ran and did wrong.
fn cannot_run(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Usage)
}

struct Checker {
    launch: Launch,
    step_limit: u64,
    expectation: Expectation,
}

impl Checker {
    /// Runs the first of `snapshots` that can be run, and gives its position and its run too.
    fn start(snapshots: &[Snapshot], launch: &Launch, step_limit: u64) -> Result<(usize, Checker, Execution)> {
        let mut refusal = Error::invalid("the module is not valid");
        for (position, Snapshot { module, .. }) in snapshots.iter().enumerate() {
            let attempt = || {
                let kernels = describe::kernels(module)?;
                let launch =
                    complete(Device::Interpreter, find_kernel(&kernels, Some(&launch.kernel))?, launch)?.into_owned();
                let module = builtins::resolve(module)?;
                let reference = Execution::of(&module, &launch, Manner::strict(step_limit))?;
                let expectation = Expectation::of(&module, &launch, &reference);
                Ok((position, Checker { launch, step_limit, expectation }, reference))
            };
            match attempt() {
                Err(error) if cannot_run(&error) => refusal = error,
                outcome => return outcome,
            }
        }
        Err(refusal)
    }

    /// Lowering copies padding in whole words and reads bytes with their neighbours, so later runs are not strict.
    fn check(&self, Snapshot { pass, module }: &Snapshot) -> Result<Execution> {
        let pass = pass.as_deref().unwrap_or_default();
        let manner = Manner { is_strict: false, ..Manner::strict(self.step_limit) };
        let run = builtins::resolve(module).and_then(|module| Execution::of(&module, &self.launch, manner));
        let execution = run.map_err(|error| match cannot_run(&error) {
            true => error.introduced_by(&format!("the IR after the pass `{pass}` cannot be checked")),
            false => error.introduced_by(&format!("the pass `{pass}` makes the kernel fail")),
        })?;
        match self.expectation.difference(&execution) {
            Ok(()) => Ok(execution),
            Err(difference) => Err(Error::invalid(format!("the pass `{pass}` changes the result: {difference}"))),
        }
    }

    /// Disables the rules that were applied one after another, added ones first, until the pass does no more harm.
    fn blame(&self, error: Error, compiler: &Compiler, before: &Snapshot, after: &Snapshot, notes: &[Note]) -> Error {
        let decisions = || notes.iter().filter_map(|note| Some((note, note.decision.as_deref()?)));
        let mut suspects: Vec<&String> = decisions().flat_map(|(_, decision)| &decision.applied).collect();
        suspects.sort();
        suspects.dedup();
        suspects.sort_by_cached_key(|name| Rewriting::default().disable(name).is_ok());
        let mut rewriting = compiler.rewriting().clone();
        for suspect in suspects {
            let mut fewer = rewriting.clone();
            let Ok(()) = fewer.disable(suspect) else { continue };
            let (again, _) = snapshots(&compiler.clone().with_rewriting(fewer.clone()), before.module.clone());
            let Some(again) = again.get(1).filter(|again| again.pass == after.pass) else { continue };
            if self.check(again).is_ok() {
                let error = error.introduced_by(&format!("the rule `{suspect}` is wrong"));
                return match decisions().find(|(_, decision)| decision.applied.contains(suspect)) {
                    Some((note, decision)) => with_rewrite(error, note, decision),
                    None => error,
                };
            }
            rewriting = fewer;
        }
        error
    }
}

fn with_rewrite(error: Error, note: &Note, decision: &spirula_passes::Decision) -> Error {
    let (before, after) = (&decision.before, decision.after.as_deref().unwrap_or_default());
    let error =
        error.in_symbol(&decision.function).with_help(format!("its first rewrite is of `{before}` to `{after}`"));
    note.place.iter().cloned().fold(error, Error::at)
}
