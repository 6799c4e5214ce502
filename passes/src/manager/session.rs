//! What the passes of one compilation share besides the module.

use std::sync::{Mutex, PoisonError};

use spirula_spv::Target;

use crate::note::Note;
use crate::rewrite::Rewriting;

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

    /// Adds a note. Code that runs on functions in parallel uses [`Scope::note`](crate::manager::driver::Scope::note), which
    /// keeps their order fixed.
    pub fn note(&self, note: Note) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
    }

    /// Takes the notes made so far.
    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
