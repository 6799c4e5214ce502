//! Reads S-expressions, remembering where each stood.

use std::fmt;

use spirula_core::{Error, ErrorKind, Place, Result};

/// How deeply lists may nest. Everything that recurses on a rule recurses on this depth.
const NESTING: usize = 32;

/// The text of a rule file.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) file: &'a str,
    pub(crate) text: &'a str,
}

/// An atom or a list, at a byte offset of its [`Source`].
pub(crate) struct Sexp<'a> {
    pub(crate) offset: usize,
    /// Empty for a list.
    pub(crate) atom: &'a str,
    pub(crate) items: Vec<Sexp<'a>>,
}

impl<'a> Sexp<'a> {
    /// The atom that starts a list, and the items after it.
    pub(crate) fn call(&self) -> Option<(&'a str, &[Sexp<'a>])> {
        let (first, rest) = self.items.split_first()?;
        (!first.atom.is_empty()).then_some((first.atom, rest))
    }

    pub(crate) fn is_keyword(&self) -> bool {
        self.atom.starts_with(':')
    }

    pub(crate) fn is_variable(&self) -> bool {
        self.atom.starts_with('?')
    }
}

impl fmt::Display for Sexp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.atom.is_empty() {
            return f.write_str(self.atom);
        }
        write!(f, "({})", self.items.iter().map(Sexp::to_string).collect::<Vec<_>>().join(" "))
    }
}

impl<'a> Source<'a> {
    pub(crate) fn place(self, offset: usize) -> Place {
        Place::at_offset(self.file, self.text, offset)
    }

    pub(crate) fn error(self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, message).at(self.place(offset))
    }

    /// Reads the expression at or after `cursor`, and moves past it; `None` at the end of the text.
    pub(crate) fn read(self, cursor: &mut usize) -> Result<Option<Sexp<'a>>> {
        match self.skip_blanks(cursor) {
            None => Ok(None),
            Some(b')') => Err(self.error(*cursor, "this `)` closes nothing").with_help("remove it")),
            Some(_) => self.read_nested(cursor, 0).map(Some),
        }
    }

    fn read_nested(self, cursor: &mut usize, depth: usize) -> Result<Sexp<'a>> {
        let offset = *cursor;
        let rest = &self.text[offset..];
        if !rest.starts_with('(') {
            let ends_atom = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'(' | b')' | b';');
            *cursor += rest.bytes().position(ends_atom).unwrap_or(rest.len());
            return Ok(Sexp { offset, atom: &self.text[offset..*cursor], items: Vec::new() });
        }
        if depth == NESTING {
            let error = Error::limit(format!("lists nest more than {NESTING} deep")).at(self.place(offset));
            return Err(error.with_help("name the inner parts with `:with`"));
        }
        *cursor += 1;
        let mut items = Vec::new();
        loop {
            match self.skip_blanks(cursor) {
                None => return Err(self.error(offset, "this `(` is never closed").with_help("add a `)`")),
                Some(b')') => {
                    *cursor += 1;
                    return Ok(Sexp { offset, atom: "", items });
                }
                Some(_) => items.push(self.read_nested(cursor, depth + 1)?),
            }
        }
    }

    /// Moves past white space and comments, and gives the byte that follows.
    fn skip_blanks(self, cursor: &mut usize) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(*cursor)? {
                b';' => *cursor += self.text[*cursor..].find(['\n', '\r'])?,
                byte if byte.is_ascii_whitespace() => *cursor += 1,
                byte => return Some(byte),
            }
        }
    }
}
