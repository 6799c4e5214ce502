//! `tune`.

use std::path::PathBuf;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::Options;
use super::compile::import;
use super::run::{LaunchOptions, warn};
use super::{Status, files};
use crate::compiler::in_file;
use crate::run::Device;
use crate::run::tune::{Agreement, Event, Outcome, Race, Trial, Tuner};
use crate::{Compiler, Result};

#[derive(Args)]
pub(super) struct Tune {
    /// The profile to write; `-` is standard output
    #[arg(short, long, value_name = "PROFILE")]
    output: PathBuf,
    /// How far floats may differ, as a share of their magnitude [default: 64 units in the last place]
    #[arg(long, value_name = "SHARE", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten, next_help_heading = "Compiling")]
    options: Options,
}

fn parse_tolerance(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|share| (0.0..1.0).contains(share)).ok_or("expected a number from 0 to below 1".into())
}

pub(super) fn tune(compiler: Compiler, arguments: &Tune) -> Result<Status> {
    let Tune { launch: what, options, .. } = arguments;
    let (compiler, inputs, name) = (what.configure(compiler, options)?, what.inputs()?, files::name(&what.input));
    let module = import(&compiler, options, &name, files::read(&what.input)?)?;
    let tuner = in_file(&name, Tuner::new(what.device, &compiler, module))?;
    let (kernel, launch) = what.launch(tuner.program(), options.input.kernel.last(), &inputs)?;
    let agreement = Agreement::new(kernel, &inputs, arguments.tolerance);
    if what.device == Device::Interpreter {
        warn("the interpreter's times say little about a device's: give `--device opencl` or `--device vulkan`".into());
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {wide_msg}").expect("the template is well-formed");
    let bar = ProgressBar::new(0).with_style(style);
    let outcome = tuner.tune(&launch, &agreement, &mut |event| show(&bar, event));
    bar.finish_and_clear();
    let mut outcome = in_file(&name, outcome)?;
    outcome.target.disabled_rules.extend(options.disable_rule.iter().cloned());
    let (kernel, verdict) = (launch.kernel.escape_debug(), verdict(&outcome));
    let mut profile = format!("# Tuned for `{kernel}` on {}: {verdict}.\n", what.device);
    profile += "# It holds only the target: give options such as `--rules` and `-O` again.\n";
    files::write(&arguments.output, (profile + &outcome.target.to_toml()).as_bytes())?;
    files::report(verdict);
    Ok(Status::Success)
}

/// The bar appears only on a terminal. The lines go to standard error anywhere.
fn show(bar: &ProgressBar, event: Event<'_>) {
    let line = match event {
        Event::Round(choices) => return bar.inc_length(choices as u64),
        Event::Trying(choice) => return bar.set_message(choice.to_string()),
        Event::Tried(choice, trial) => {
            bar.inc(1);
            let result = match trial {
                Trial::NothingNew => return,
                Trial::Refused(error) => format!("refused: {}", error.message().lines().next().unwrap_or_default()),
                Trial::Differs(difference) => format!("WRONG RESULT: {difference}"),
                Trial::Timed(race) => times(&race),
            };
            format!("[{}/{}] {choice}: {result}", bar.position(), bar.length().unwrap_or(0))
        }
        Event::Judged(choice, race) => {
            format!("{choice}, timed again: {}, {}", times(race), if race.is_won { "kept" } else { "within the noise" })
        }
    };
    bar.suspend(|| files::report(line));
}

fn times(race: &Race) -> String {
    format!("{:.2?} against {:.2?} ({:+.1}%)", race.challenger.median, race.holder.median, 100.0 * (race.ratio - 1.0))
}

fn verdict(outcome: &Outcome) -> String {
    let Some(race) = &outcome.race else { return "the default stays, as no choice is quicker beyond the noise".into() };
    let choices: Vec<String> =
        outcome.choices.iter().map(|choice| choice.to_string().escape_debug().to_string()).collect();
    format!("with {} it takes {}", choices.join(" and "), times(race))
}
