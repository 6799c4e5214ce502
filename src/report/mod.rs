//! The whole of one compilation, as a page that needs no network.
//!
//! The page is `page.html`, with its style, its script and the data put in. The script writes all that comes from the
//! input as text, never as markup.

mod changes;
mod lines;
mod listing;
mod rewrites;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use spirula_core::{Module, Place};

use self::listing::{Listings, Snapshot};
use self::rewrites::Rewrites;
use crate::compiler::in_file;
use crate::{Compiler, Note, NoteKind, Output, Result};

const SCRIPT: [&str; 4] = [
    include_str!("page/common.js"),
    include_str!("page/passes.js"),
    include_str!("page/graph.js"),
    include_str!("page/main.js"),
];

/// How the explanations of what a module declares start.
const REQUIREMENTS: [&str; 3] = ["version ", "capability ", "extension "];

impl Compiler {
    /// One HTML page about the compilation of any input that [`Compiler::import`] reads: the source beside the IR after
    /// each pass, each rewrite with its e-graph, the reason for each capability, and the time of each pass.
    ///
    /// If a pass refuses the module, the page ends there, with the error. The compiler's observer is not called, and
    /// the files that debug information names are not read.
    ///
    /// # Errors
    /// If the input cannot be read.
    pub fn report(&self, name: &str, bytes: &[u8]) -> Result<String> {
        Report::new(self, name, bytes).map(|report| report.html())
    }
}

/// The page's data.
#[derive(Serialize)]
pub(crate) struct Report {
    title: String,
    /// Why the compilation stopped, if it did.
    error: Option<String>,
    sources: Vec<Source>,
    #[serde(flatten)]
    listings: Listings,
    #[serde(flatten)]
    rewrites: Rewrites,
    requirements: Vec<Message>,
    notes: Vec<Message>,
    assembly: String,
}

/// A file that the IR's locations name.
#[derive(Serialize)]
struct Source {
    name: String,
    text: Option<String>,
}

/// A line of a [`Source`]: its index, and the line's number.
type Line = (usize, u32);

#[derive(Serialize)]
struct Message {
    text: String,
    line: Option<Line>,
}

impl Report {
    /// Compiles the input twice: once for the times, and once to watch each pass.
    pub(crate) fn new(compiler: &Compiler, name: &str, bytes: &[u8]) -> Result<Report> {
        let start = Instant::now();
        let mut module = compiler.import(name, bytes)?;
        let import_time = start.elapsed();
        let (output, times) = time_passes(compiler, module.clone());
        let sources = lines::locate(&mut module, name, bytes);
        let (mut listings, notes) = watch_passes(compiler, module, &sources);
        listings.stages.push(Snapshot::unchanged("emit", listings.stages.last()));
        for (stage, time) in listings.stages.iter_mut().zip([import_time].into_iter().chain(times)) {
            stage.milliseconds = time.as_secs_f64() * 1e3;
        }
        let output = in_file(name, output);
        if output.is_err() {
            listings.stages.pop();
        }
        let line_of = |place: &Option<Place>| {
            let place = place.as_ref()?;
            Some((sources.iter().position(|source| source.name == place.file)?, place.line))
        };
        let messages = |is_wanted: fn(&&Note) -> bool| {
            let message = |note: &Note| Message { text: note.message.clone(), line: line_of(&note.place) };
            notes.iter().filter(is_wanted).map(message).collect()
        };
        Ok(Report {
            title: name.into(),
            error: output.as_ref().err().map(ToString::to_string),
            listings,
            rewrites: Rewrites::of(&notes, line_of),
            requirements: messages(is_requirement),
            notes: messages(|note| matches!(note.kind, NoteKind::Warning | NoteKind::Remark)),
            assembly: output.and_then(|output| output.assembly()).unwrap_or_default(),
            sources,
        })
    }

    /// Adds the text of the files that the input's debug information names. `read` gives a file's text, if it can.
    pub(crate) fn with_sources(mut self, read: impl Fn(&str) -> Option<String>) -> Report {
        for source in self.sources.iter_mut().filter(|source| source.text.is_none()) {
            source.text = read(&source.name);
        }
        self
    }

    pub(crate) fn html(&self) -> String {
        // Without a `<` the data can neither end its element nor start a comment in it.
        let data = serde_json::to_string(self).expect("a report has only strings as keys").replace('<', "\\u003c");
        let page = include_str!("page/page.html").replace("/* style */", include_str!("page/page.css"));
        page.replace("/* script */", &SCRIPT.concat()).replace("/* data */", &data)
    }
}

fn is_requirement(note: &&Note) -> bool {
    note.kind == NoteKind::Explanation && REQUIREMENTS.iter().any(|start| note.message.starts_with(start))
}

/// Compiles `module` as it would be without a report, and gives the time of each pass and then of emission.
fn time_passes(compiler: &Compiler, mut module: Module) -> (Result<Output>, Vec<Duration>) {
    let start = vec![Instant::now()];
    let (output, mut ends) = observe(compiler, &mut module, start, |ends, _, _| ends.push(Instant::now()));
    ends.push(Instant::now());
    (output, ends.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

/// Compiles `module` with every explanation, and lists it after each pass.
fn watch_passes(compiler: &Compiler, mut module: Module, sources: &[Source]) -> (Listings, Vec<Note>) {
    let mut rewriting = compiler.rewriting().clone();
    (rewriting.record, rewriting.draw) = (true, true);
    let compiler = compiler.clone().with_rewriting(rewriting).with_explanations(true);
    let mut listings = Listings::new(sources.iter().map(|source| source.name.as_str()));
    listings.add("import", &module);
    let (output, listings) = observe(&compiler, &mut module, listings, Listings::add);
    (listings, output.map(|output| output.notes).unwrap_or_default())
}

/// Compiles `module`, and lets `after` update `state` after each pass.
fn observe<T: Default + Send + 'static>(
    compiler: &Compiler,
    module: &mut Module,
    state: T,
    after: fn(&mut T, &str, &Module),
) -> (Result<Output>, T) {
    let shared = Arc::new(Mutex::new(state));
    let own = Arc::clone(&shared);
    let observer =
        move |pass: &str, module: &Module| after(&mut own.lock().unwrap_or_else(PoisonError::into_inner), pass, module);
    let output = compiler.clone().with_observer(observer).finish(module);
    let state = std::mem::take(&mut *shared.lock().unwrap_or_else(PoisonError::into_inner));
    (output, state)
}
