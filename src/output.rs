//! What a compilation gives.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::{Note, Result, read};

/// A SPIR-V module, and what the compiler has to say about it.
#[derive(Clone, Debug)]
pub struct Output {
    /// The words as they were written. They are joined only for a caller who wants them so.
    pieces: Vec<Vec<u32>>,
    words: OnceLock<Vec<u32>>,
    reflection: Option<String>,
    pub(crate) notes: Vec<Note>,
}

impl Output {
    pub(crate) fn new(pieces: Vec<Vec<u32>>, reflection: Option<String>, notes: Vec<Note>) -> Output {
        Output { pieces, words: OnceLock::new(), reflection, notes }
    }

    /// The module's words.
    pub fn words(&self) -> &[u32] {
        self.words.get_or_init(|| self.pieces.concat())
    }

    /// The module as the content of a `.spv` file, little-endian.
    pub fn bytes(&self) -> Vec<u8> {
        self.content().concat()
    }

    /// [`Output::bytes`] in pieces, and without a copy where the host allows.
    pub(crate) fn content(&self) -> Vec<Cow<'_, [u8]>> {
        let pieces = self.pieces.iter().map(|words| match cfg!(target_endian = "little") {
            true => bytemuck::cast_slice(words).into(),
            false => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        });
        pieces.collect()
    }

    /// The module as SPIR-V assembly.
    ///
    /// # Errors
    /// Only through a fault in the compiler.
    pub fn assembly(&self) -> Result<String> {
        read::disassemble("<output>", &self.bytes())
    }

    /// How the host passes each kernel's arguments, as JSON, if [`with_reflection`](crate::Compiler::with_reflection)
    /// asked for it.
    pub fn reflection(&self) -> Option<&str> {
        self.reflection.as_deref()
    }

    /// Warnings, remarks and explanations, in a fixed order.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }
}
