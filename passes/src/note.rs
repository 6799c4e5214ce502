//! What a compilation tells the user besides errors.

use std::fmt;

use spirula_core::Place;

use crate::decision::Decision;

/// Why a [`Note`] was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// The module is valid, but may not be what the user wants.
    Warning,
    /// Worth knowing, such as a limit that cost quality.
    Remark,
    /// Asked for with [`Session::explain`](crate::Session::explain).
    Explanation,
    /// An e-graph in the language of Graphviz, asked for with [`Rewriting::draw`](crate::rewrite::Rewriting::draw).
    Graph,
    /// It holds a [`Decision`], asked for with [`Rewriting::record`](crate::rewrite::Rewriting::record).
    Decision,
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
    /// For a note of kind [`NoteKind::Decision`], the same as data.
    pub decision: Option<Box<Decision>>,
}

impl Note {
    /// A note.
    pub fn new(kind: NoteKind, place: Option<Place>, message: impl Into<String>) -> Note {
        Note { kind, place, message: message.into(), decision: None }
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
