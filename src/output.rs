//! What a compilation gives.

use std::borrow::Cow;

use crate::{Note, Result, read};

/// A SPIR-V module, and what the compiler has to say about it.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) words: Vec<u32>,
    pub(crate) reflection: Option<String>,
    pub(crate) notes: Vec<Note>,
}

impl Output {
    /// The module's words.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The module as the content of a `.spv` file, little-endian.
    pub fn bytes(&self) -> Vec<u8> {
        self.content().into_owned()
    }

    /// [`Output::bytes`] without a copy, where the host allows.
    pub(crate) fn content(&self) -> Cow<'_, [u8]> {
        match cfg!(target_endian = "little") {
            true => bytemuck::cast_slice(&self.words).into(),
            false => self.words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        }
    }

    /// The module as SPIR-V assembly.
    ///
    /// # Errors
    /// Only through a fault in the compiler.
    pub fn assembly(&self) -> Result<String> {
        read::disassemble("<output>", &self.content())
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
