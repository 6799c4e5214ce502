//! Rules and the engine that applies them, with e-graphs.
//!
//! Rules offer other forms of an expression, and the target's costs choose among them. A pass cuts a small `window` out
//! of a function where a rule's left side matches. That becomes a `graph`, which is saturated, and from which the
//! cheapest form is extracted. The `engine` remembers the answer for every equal window. Nothing here knows a pass.

mod alternatives;
mod check;
mod choice;
mod costs;
mod drawing;
mod engine;
pub(crate) mod explain;
mod extract;
pub(crate) mod fold;
pub(crate) mod form;
mod graph;
mod index;
pub(crate) mod language;
pub(crate) mod library;
pub(crate) mod matcher;
pub(crate) mod obstacles;
pub(crate) mod procedures;
pub(crate) mod saturate;
mod simplifier;
mod trace;
mod window;

use std::collections::BTreeSet;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use spirula_core::{Body, Context, Dialect, Error, ErrorKind, Place, Result};
use spirula_spv::Target;

pub(crate) use alternatives::{Alternative, RuleSets, Subject};
pub use check::{Checking, Report, Verdict};
pub(crate) use engine::{Engine, RuleStage, Settings, SplitPrice};
pub(crate) use explain::Site;
pub(crate) use form::{Form, OperandSummary, Step};
pub(crate) use index::KindRules;
use library::{BUILT_IN, Entry, Purpose};
pub(crate) use procedures::HelperSource;
pub use procedures::{Expansion, Procedure};
pub(crate) use simplifier::Simplifier;
pub(crate) use trace::Trace;
pub(crate) use window::Window;

const FOLD_CONSTANTS: &str = "fold-constants";
const KNOWN_BITS: &str = "known-bits";

/// The engine's own rules, each with what it does.
const OWN_RULES: [(&str, &str); 2] = [
    (FOLD_CONSTANTS, "an operation on constants is the constant that its dialect's evaluator computes"),
    (KNOWN_BITS, "a value whose bits are all known is that constant"),
];

/// The rules that a lowering has written in Rust. They are listed, turned off and checked as the others are.
#[derive(Clone, Copy)]
pub(crate) struct LoweringRules {
    /// Each one's name, and what it does.
    pub(crate) list: fn() -> Vec<(&'static str, &'static str)>,
    /// What the rule of this name makes of some operations.
    pub(crate) examples: fn(&Context, &str) -> Vec<Example>,
}

/// A function of straight-line code before and after a rule, for the checker to compare.
pub(crate) struct Example {
    pub(crate) label: String,
    pub(crate) before: Body,
    pub(crate) after: Body,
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
#[derive(Clone)]
pub struct Rewriting {
    /// How far the rewriting of one expression may go.
    pub limits: Limits,
    /// Whether to draw each e-graph for Graphviz, in a note of kind [`Graph`](crate::NoteKind::Graph).
    pub draw: bool,
    /// Whether to make a note of kind [`Decision`](crate::NoteKind::Decision) for each expression at which a rule matches.
    pub record: bool,
    lowering: LoweringRules,
    added: Vec<Arc<Entry>>,
    procedures: Vec<Arc<dyn Procedure>>,
    /// Those that the added rules may name.
    dialects: Vec<&'static Dialect>,
    disabled: BTreeSet<String>,
    /// Those that [`Rewriting::why_not`] has named.
    watched: BTreeSet<String>,
}

// Procedures need not be unwind-safe themselves: they are only called, and nothing here changes while they run.
impl UnwindSafe for Rewriting {}
impl RefUnwindSafe for Rewriting {}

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
    /// The built-in rules, with those of a lowering.
    pub(crate) fn new(lowering: LoweringRules) -> Rewriting {
        Rewriting {
            limits: Limits::default(),
            draw: false,
            record: false,
            lowering,
            added: Vec::new(),
            procedures: Vec::new(),
            dialects: Vec::new(),
            disabled: BTreeSet::new(),
            watched: BTreeSet::new(),
        }
    }

    /// Whether there are rules besides the built-in ones.
    #[doc(hidden)]
    pub fn has_added_rules(&self) -> bool {
        !self.added.is_empty()
    }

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

    /// Adds a rule that is written in Rust.
    ///
    /// # Errors
    /// If another rule has its name.
    pub fn add_procedure(&mut self, procedure: impl Procedure + 'static) -> Result<()> {
        if self.names().any(|name| name == procedure.name()) {
            let error = Error::invalid(format!("there is already a rule `{}`", procedure.name()));
            return Err(error.with_help("give this one another name"));
        }
        self.procedures.push(Arc::new(procedure));
        Ok(())
    }

    /// Turns the rule `name` off, and the built-in rules whose names are `name`, a dot and more.
    ///
    /// # Errors
    /// If there is no such rule.
    pub fn disable(&mut self, name: &str) -> Result<()> {
        let family = self.existing(name)? + ".";
        let variants =
            BUILT_IN.iter().flat_map(|file| file.1.iter()).map(Entry::name).filter(|other| other.starts_with(&family));
        self.disabled.extend(variants.chain([name]).map(String::from));
        Ok(())
    }

    /// Asks for a note at each place where the rule `name` nearly applies, which says what stops it.
    ///
    /// # Errors
    /// If there is no such rule.
    pub fn why_not(&mut self, name: &str) -> Result<()> {
        self.watched.insert(self.existing(name)?);
        Ok(())
    }

    fn existing(&self, name: &str) -> Result<String> {
        if self.names().any(|other| other == name) {
            return Ok(name.to_owned());
        }
        Err(Error::new(ErrorKind::Usage, format!("there is no rule `{name}`"))
            .with_suggestion(name, self.names())
            .with_help("`spirula rules list` shows them all"))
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
        let is_built_in = |name| self.procedures.iter().all(|procedure| procedure.name() != name);
        let in_rust = self.rust_rules().map(|(name, summary)| info(name, None, summary.to_owned(), is_built_in(name)));
        in_rust.chain(written).collect()
    }

    fn rust_rules(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let procedures = procedures::built_in().chain(self.procedures.iter().map(|procedure| &**procedure));
        let procedures = procedures.map(|procedure| (procedure.name(), procedure.summary()));
        OWN_RULES.into_iter().chain((self.lowering.list)()).chain(procedures)
    }

    pub(crate) fn added(&self) -> impl Iterator<Item = &Entry> {
        self.added.iter().map(|entry| &**entry)
    }

    /// The names that [`Rewriting::why_not`] was given, each with its rule if that is written as text.
    pub(crate) fn watched(&self) -> impl Iterator<Item = (&str, Option<&Entry>)> {
        self.watched.iter().map(|name| (name.as_str(), self.entries().find(|entry| entry.name() == name)))
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        BUILT_IN.iter().flat_map(|file| file.1.iter()).chain(self.added())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.rust_rules().map(|(name, _)| -> &str { name }).chain(self.entries().map(Entry::name))
    }

    /// Whether neither these settings nor `target` turn `rule` off.
    pub(crate) fn applies_for(&self, target: &Target, rule: &str) -> bool {
        self.is_enabled(rule) && !target.disabled_rules.iter().any(|name| name == rule)
    }

    pub(crate) fn folds_constants(&self, target: &Target) -> bool {
        self.applies_for(target, FOLD_CONSTANTS)
    }

    pub(crate) fn is_enabled(&self, name: &str) -> bool {
        !self.disabled.contains(name)
    }
}
