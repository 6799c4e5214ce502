//! What the passes of one compilation share besides the module.

use std::sync::{Mutex, PoisonError};

use spirula_core::{Module, Result, Vocabulary};
use spirula_llvm::DataLayout;
use spirula_spv::{Target, execution_mode};

use super::InputOptions;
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
    /// Whether each pass's contract is checked. The standard pipeline on a whole input keeps them without that.
    pub checks_contracts: bool,
    /// What the user says of the input.
    pub input: InputOptions,
    notes: Mutex<Vec<Note>>,
}

impl<'a> Session<'a> {
    /// A session that optimises and does not explain.
    pub fn new(target: &'a Target, rewriting: &'a Rewriting) -> Session<'a> {
        Session {
            target,
            rewriting,
            optimize: true,
            explain: false,
            checks_contracts: true,
            input: InputOptions::default(),
            notes: Mutex::default(),
        }
    }

    /// How generic passes measure the memory of `module`, and spell the accesses that they make.
    ///
    /// # Errors
    /// If the module's data layout is malformed.
    pub fn vocabulary(&self, module: &Module) -> Result<Box<dyn Vocabulary>> {
        Ok(Box::new(DataLayout::of(module)?))
    }

    /// Whether every kernel of `module` rounds to nearest and keeps denormals, as rules and evaluators assume.
    pub fn has_default_floats(&self, module: &Module) -> bool {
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
        !modes.any(|mode| MODES.map(i64::from).contains(&mode))
    }

    /// Adds a note. Code that runs on functions in parallel uses [`Scope::note`](crate::driver::Scope::note),
    /// which keeps their order fixed.
    pub fn note(&self, note: Note) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
    }

    /// Takes the notes made so far.
    pub fn take_notes(&self) -> Vec<Note> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
