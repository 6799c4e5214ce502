//! What the passes of one compilation share besides the module.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use spirula_core::Place;
use spirula_spv::Target;

use crate::rewrite::Rewriting;

/// Why a [`Note`] was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// The module is valid, but may not be what the user wants.
    Warning,
    /// Worth knowing, such as a limit that cost quality.
    Remark,
    /// Asked for with [`Session::explain`].
    Explanation,
    /// An e-graph in the language of Graphviz, asked for with [`Rewriting::draw`].
    Graph,
}

/// Something to tell the user that is not an error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// Why it was made.
    pub kind: NoteKind,
    /// What it is about, where that is known.
    pub place: Option<Place>,
    /// Its text, which may have several lines.
    pub message: String,
}

impl Note {
    /// A note.
    pub fn new(kind: NoteKind, place: Option<Place>, message: impl Into<String>) -> Note {
        Note { kind, place, message: message.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}: {}", if self.kind == NoteKind::Warning { "warning" } else { "note" }, self.message)
    }
}

/// The settings of one compilation, and the notes that it has made.
#[non_exhaustive]
pub struct Session<'a> {
    /// What the module may use.
    pub target: &'a Target,
    /// The rules and their settings.
    pub rewriting: &'a Rewriting,
    /// Whether to improve the code. If not, passes do only what legality needs.
    pub optimize: bool,
    /// Whether to note the reasons for rewrites and requirements.
    pub explain: bool,
    notes: Mutex<Vec<Note>>,
}

impl<'a> Session<'a> {
    /// A session that optimises and does not explain.
    pub fn new(target: &'a Target, rewriting: &'a Rewriting) -> Session<'a> {
        Session { target, rewriting, optimize: true, explain: false, notes: Mutex::default() }
    }

    /// Adds a note. Code that runs on functions in parallel uses [`Scope::note`](crate::driver::Scope::note), which
    /// keeps their order fixed.
    pub fn note(&self, note: Note) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
    }

    /// Takes the notes made so far.
    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
