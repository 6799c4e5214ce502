//! Errors: a cause, a place, and what to do about it.

use std::fmt;

use crate::{Body, Context, Location, Op};

/// The result of anything that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input could not be read as what it is meant to be.
    Syntax,
    /// The input breaks a rule of its own language.
    Invalid,
    /// The input is valid, but has no form on the target.
    Unsupported,
    /// The input passes one of the stated limits.
    Limit,
    /// A file could not be read or written.
    Io,
    /// An option or a call to the library makes no sense.
    Usage,
    /// A fault in the compiler.
    Internal,
}

/// A position in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// Counted from 1; 0 if unknown.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
}

impl Place {
    /// A position in `file`.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Place {
        Place { file: file.into(), line, column }
    }

    /// The position of byte `offset` in `text`, the content of `file`.
    pub fn at_offset(file: impl Into<String>, text: &str, offset: usize) -> Place {
        let before = text.get(..offset).unwrap_or(text);
        let line = before.rsplit('\n').next().unwrap_or_default();
        Place::new(file, before.matches('\n').count() as u32 + 1, line.chars().count() as u32 + 1)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        [self.line, self.column].iter().take_while(|&&number| number != 0).try_for_each(|number| write!(f, ":{number}"))
    }
}

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    symbol: Option<String>,
    instruction: Option<String>,
    help: Option<String>,
}

/// Why the input was refused. The methods that add context keep what is already there, so the innermost wins.
#[derive(Clone)]
pub struct Error(Box<Details>);

impl Error {
    /// An error with a one-line `message`: lower case, no full stop.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details { kind, message, place: None, symbol: None, instruction: None, help: None }))
    }

    /// An [`ErrorKind::Invalid`].
    pub fn invalid(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    /// An [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    /// An [`ErrorKind::Limit`].
    pub fn limit(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Limit, message)
    }

    /// An [`ErrorKind::Internal`].
    pub fn internal(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Internal, message)
    }

    /// Says what to do about it.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Error {
        self.0.help.get_or_insert_with(|| help.into());
        self
    }

    /// Offers the candidate that `misspelt` was probably meant to be.
    #[must_use]
    pub fn with_suggestion<'a>(self, misspelt: &str, candidates: impl IntoIterator<Item = &'a str>) -> Error {
        match suggest(misspelt, candidates) {
            Some(candidate) => self.with_help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// Puts `introduction` and a colon before its message.
    #[must_use]
    pub fn introduced_by(mut self, introduction: &str) -> Error {
        self.0.message = format!("{introduction}: {}", self.0.message);
        self
    }

    /// Gives the position in a file.
    #[must_use]
    pub fn at(mut self, place: Place) -> Error {
        self.0.place.get_or_insert(place);
        self
    }

    /// Gives the position of `location`, if it is known.
    #[must_use]
    pub fn at_location(self, cx: &Context, location: Location) -> Error {
        match cx.place(location) {
            Some(place) => self.at(place),
            None => self,
        }
    }

    /// Gives the position and text of `op`.
    #[must_use]
    pub fn at_op(self, cx: &Context, body: &Body, op: Op) -> Error {
        self.at_location(cx, body.location(op)).at_instruction(cx.display_op(body, op))
    }

    /// Gives the text of the instruction at fault.
    #[must_use]
    pub fn at_instruction(mut self, text: impl Into<String>) -> Error {
        self.0.instruction.get_or_insert_with(|| text.into());
        self
    }

    /// Names the function or global at fault.
    #[must_use]
    pub fn in_symbol(mut self, name: &str) -> Error {
        self.0.symbol.get_or_insert_with(|| name.into());
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its context.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The position in a file, where one is known.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { kind, message, place, symbol, instruction, help } = &*self.0;
        if let Some(place) = place {
            write!(f, "{place}: ")?;
        }
        let severity = if *kind == ErrorKind::Internal { "internal error" } else { "error" };
        write!(f, "{severity}: {message}")?;
        if let Some(symbol) = symbol {
            write!(f, "\n  in: @{symbol}")?;
        }
        if let Some(instruction) = instruction {
            write!(f, "\n  at: {instruction}")?;
        }
        help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// The candidate most like `misspelt`, if any is close.
pub fn suggest<'a>(misspelt: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let misspelt = misspelt.to_lowercase();
    let likeness = |candidate: &str| strsim::normalized_damerau_levenshtein(&misspelt, &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|&(score, _)| score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
