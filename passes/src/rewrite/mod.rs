//! Chooses instructions and simplifies, with e-graphs.
//!
//! Rules offer other forms of an expression, and the target's costs choose among them. Afterwards no pure operation is
//! left that the target lacks or avoids, unless it has no legal form at all.
//!
//! ```text
//! %p = spv.FMul contract %a, %b
//! %s = spv.FAdd contract %p, %c    →    %s = spv.FmaKHR contract %a, %b, %c
//! ```
//!
//! Each function is walked in order (`sweep`). Where a rule's left side matches, a small `window` is cut out and
//! becomes a `graph`, which is saturated, and from which the cheapest form is extracted. The `engine` remembers the
//! answer for every window of the same shape.

mod check;
mod costs;
mod drawing;
mod engine;
mod explain;
mod extract;
mod fold;
mod form;
mod graph;
mod known;
mod language;
mod library;
mod matcher;
mod saturate;
mod sweep;
mod window;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Dialect, Error, ErrorKind, Module, Place, Result};
use spirula_spv::execution_mode;

pub use check::{Checking, Report, Verdict};
pub(crate) use engine::{Engine, Offer, Operand};
pub(crate) use form::{Form, Step};
use library::{BUILT_IN, Entry, Purpose};

use crate::manager::driver::for_each_body;
use crate::manager::{Pass, Session};
use crate::note::{Note, NoteKind};

/// The module attribute that says that a [`pass`] has run.
const REWRITTEN_EARLY: &str = "spirula.rewritten_early";

const FOLD_CONSTANTS: &str = "fold-constants";
const KNOWN_BITS: &str = "known-bits";

/// The rules that are written in Rust, each with what it does.
fn native_rules() -> impl Iterator<Item = (&'static str, &'static str)> {
    let own = [
        (FOLD_CONSTANTS, "an operation on constants is the constant that its dialect's evaluator computes"),
        (KNOWN_BITS, "a value whose bits are all known is that constant"),
    ];
    own.into_iter().chain(crate::lower::integers::rules())
}

/// A pass called `name` that applies the added rules, and folds constants, whatever the target has.
///
/// The built-in `rewrite` pass runs after lowering. Put this one before the lowering of your own dialect, so that rules
/// over its pure operations find them.
pub fn pass(name: &'static str) -> Pass {
    Pass::new(name, |module, session| run(module, session, engine::Stage::Early))
}

/// The pass `rewrite`.
pub(crate) fn choose_instructions(module: &mut Module, session: &Session<'_>) -> Result<()> {
    run(module, session, engine::Stage::Final)
}

fn run(module: &mut Module, session: &Session<'_>, stage: engine::Stage) -> Result<()> {
    let cx = module.context().clone();
    if stage == engine::Stage::Early {
        module.attributes = cx.with(module.attributes, REWRITTEN_EARLY, Attribute::UNIT);
    } else if cx.get(module.attributes, REWRITTEN_EARLY).is_none() {
        warn_of_rules_that_come_too_late(session);
    }
    let mut engine = Engine::new(&cx, session)?;
    engine.stage = stage;
    engine.optimize &= !changes_float_environment(module);
    for_each_body(module, session, |scope, body| sweep::rewrite_body(&engine, scope, body))?;
    engine.finish();
    if engine.has_added_rules() {
        // Inference does not know all that an operation asks of its operands.
        let help = "an added rule may have made this operation; `--explain` shows which rules apply";
        spirula_core::verify(module).map_err(|error| error.with_help(help))?;
    }
    Ok(())
}

fn warn_of_rules_that_come_too_late(session: &Session<'_>) {
    let is_lowered = |root: &str| spirula_spv::DIALECTS.iter().all(|dialect| dialect.find(root).is_none());
    for entry in session.rewriting.added.iter().filter(|entry| is_lowered(entry.root)) {
        let message = format!(
            "the rule `{}` cannot apply, because `{}` is lowered before rules run; write it over `spv` operations, or add \
             `rewrite::pass` to the pipeline",
            entry.name(),
            entry.root
        );
        session.note(Note::new(NoteKind::Warning, Some(entry.place()), message));
    }
}

/// Whether a kernel rounds or flushes otherwise than the rules and the evaluator assume.
fn changes_float_environment(module: &Module) -> bool {
    const MODES: [u32; 4] = [
        execution_mode::DenormFlushToZero,
        execution_mode::RoundingModeRTZ,
        execution_mode::RoundingModeRTPINTEL,
        execution_mode::RoundingModeRTNINTEL,
    ];
    let cx = module.context();
    let entries =
        module.functions().iter().flat_map(|function| cx.get_items(function.attributes, "spv.execution_modes"));
    let mut modes = entries.filter_map(|&entry| cx.as_int(*cx.items(entry).first()?));
    modes.any(|mode| MODES.map(i64::from).contains(&mode))
}

/// How far the rewriting of one expression may go. Reaching a limit may cost quality, but never legality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many nodes rules may add to its e-graph.
    pub nodes: usize,
    /// How often the rules are tried on the whole e-graph.
    pub rounds: usize,
    /// How many operations an added rule gets to work on at once, up to 256.
    pub window: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { nodes: 1000, rounds: 8, window: 16 }
    }
}

/// The rules of a compiler and their settings.
///
/// ```
/// use spirula_passes::rewrite::Rewriting;
///
/// let mut rewriting = Rewriting::default();
/// let text = "(rule times-nine (spv.IMul ?x 9) (spv.IAdd (spv.ShiftLeftLogical ?x 3) ?x))";
/// rewriting.add_rules("mine.rules", text, &[])?;
/// rewriting.disable("add-zero")?;
/// assert!(rewriting.list().iter().any(|rule| rule.name == "times-nine" && !rule.is_built_in));
/// # Ok::<(), spirula_core::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Rewriting {
    /// How far the rewriting of one expression may go.
    pub limits: Limits,
    /// Whether to draw each e-graph for Graphviz, in a note of kind [`Graph`](crate::NoteKind::Graph).
    pub draw: bool,
    added: Vec<Arc<Entry>>,
    /// Those that the added rules may name.
    dialects: Vec<&'static Dialect>,
    disabled: BTreeSet<String>,
}

/// A line of [`Rewriting::list`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleInfo {
    /// Its name.
    pub name: String,
    /// Where it is written; `None` for a rule written in Rust.
    pub place: Option<Place>,
    /// Its text on one line, or what a rule written in Rust does.
    pub text: String,
    /// Whether it came with the compiler.
    pub is_built_in: bool,
    /// Whether it applies.
    pub is_enabled: bool,
}

impl fmt::Display for RuleInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_enabled { "" } else { ", disabled" };
        match &self.place {
            Some(place) => write!(f, "{}  ; {}:{}{state}", self.text, place.file, place.line),
            None => write!(f, "; {}: {} (in Rust{state})", self.name, self.text),
        }
    }
}

impl Rewriting {
    /// Adds the rules in `text`, the content of `file`. They may name the operations of SPIR-V and of `dialects`.
    ///
    /// # Errors
    /// At the first mistake, or a name that another rule has. Then none of them is added.
    pub fn add_rules(&mut self, file: &str, text: &str, dialects: &[&'static Dialect]) -> Result<()> {
        let entries = library::read_file(file, text, dialects)?;
        let mut names: FxHashSet<&str> = self.names().collect();
        if let Some(entry) = entries.iter().find(|entry| !names.insert(entry.name())) {
            let error = Error::invalid(format!("there is already a rule `{}`", entry.name())).at(entry.place());
            return Err(error.with_help("give this one another name"));
        }
        self.dialects.extend(dialects);
        self.added.extend(entries.into_iter().map(Arc::new));
        Ok(())
    }

    /// Turns the rule `name` off.
    ///
    /// # Errors
    /// If there is no such rule.
    pub fn disable(&mut self, name: &str) -> Result<()> {
        if !self.names().any(|other| other == name) {
            return Err(Error::new(ErrorKind::Usage, format!("there is no rule `{name}`"))
                .with_suggestion(name, self.names())
                .with_help("`spirula rules list` shows them all"));
        }
        self.disabled.insert(name.to_owned());
        Ok(())
    }

    /// All rules: those written in Rust, the built-in files', and then the added ones.
    pub fn list(&self) -> Vec<RuleInfo> {
        let info = |name: &str, place, text, is_built_in| RuleInfo {
            name: name.to_owned(),
            place,
            text,
            is_built_in,
            is_enabled: self.is_enabled(name),
        };
        let written = self.entries().map(|entry| {
            let text = entry.form().map(|form| form.to_string()).unwrap_or_default();
            info(entry.name(), Some(entry.place()), text, entry.purpose() != Purpose::Added)
        });
        native_rules().map(|(name, summary)| info(name, None, summary.to_owned(), true)).chain(written).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        BUILT_IN.iter().flat_map(|file| file.1.iter()).chain(self.added.iter().map(|entry| &**entry))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        native_rules().map(|(name, _)| -> &str { name }).chain(self.entries().map(Entry::name))
    }

    fn is_enabled(&self, name: &str) -> bool {
        !self.disabled.contains(name)
    }
}
