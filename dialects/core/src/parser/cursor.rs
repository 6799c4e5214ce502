//! The tokens of printed IR.

use std::borrow::Cow;
use std::str::FromStr;

use crate::printer::is_identifier_character;
use crate::{Error, ErrorKind, Place, Result};

/// How much of an unexpected token an error quotes.
const QUOTED_LENGTH: usize = 40;

/// A position in the text, which is always at a token or at the end.
pub(super) struct Cursor<'a> {
    pub(super) file: &'a str,
    text: &'a str,
    rest: &'a str,
    /// The offset, line and column that were last asked for, so that counting them is linear in all.
    counted: (usize, u32, u32),
}

impl<'a> Cursor<'a> {
    pub(super) fn new(file: &'a str, text: &'a str) -> Cursor<'a> {
        let mut cursor = Cursor { file, text, rest: text, counted: (0, 1, 1) };
        cursor.advance(0);
        cursor
    }

    /// Takes `length` bytes, and skips the space and comments after them.
    fn advance(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_ascii_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once(['\n', '\r']).map_or("", |(_, next)| next.trim_ascii_start());
        }
        token
    }

    fn length_of(&self, belongs: impl Fn(char) -> bool) -> usize {
        self.rest.find(|character| !belongs(character)).unwrap_or(self.rest.len())
    }

    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub(super) fn eat(&mut self, punctuation: &str) -> bool {
        let is_next = self.rest.starts_with(punctuation);
        if is_next {
            self.advance(punctuation.len());
        }
        is_next
    }

    pub(super) fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{punctuation}`"))) }
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|rest| !rest.starts_with(is_identifier_character))
            && self.eat(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.expected(&format!("`{keyword}`"))) }
    }

    /// The next identifier; empty if there is none.
    pub(super) fn identifier(&mut self) -> &'a str {
        self.advance(self.length_of(is_identifier_character))
    }

    /// The name after `sigil`, as in `%x`.
    pub(super) fn label(&mut self, sigil: &str) -> Result<&'a str> {
        if !self.rest.strip_prefix(sigil).is_some_and(|rest| rest.starts_with(is_identifier_character)) {
            return Err(self.expected(&format!("`{sigil}` and a name")));
        }
        self.advance(sigil.len());
        Ok(self.identifier())
    }

    /// An identifier or a string, which is `what`.
    pub(super) fn word(&mut self, what: &str) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some('"') => self.string(),
            Some(first) if is_identifier_character(first) => Ok(self.identifier().into()),
            _ => Err(self.expected(what)),
        }
    }

    /// The text of a number in any notation.
    pub(super) fn number(&mut self) -> &'a str {
        self.advance(self.length_of(|character| is_identifier_character(character) || "+-".contains(character)))
    }

    pub(super) fn integer<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let start = self.offset();
        self.number().parse().map_err(|_| self.expected_at(start, what))
    }

    /// A string in double quotes, with Rust's escapes.
    pub(super) fn string(&mut self) -> Result<Cow<'a, str>> {
        let Some(mut rest) = self.rest.strip_prefix('"') else { return Err(self.expected("a string")) };
        let mut content = Cow::Borrowed("");
        loop {
            let (plain, special) = rest.split_at(rest.find(['"', '\\', '\n']).unwrap_or(rest.len()));
            content += plain;
            if let Some(after) = special.strip_prefix('"') {
                self.advance(self.rest.len() - after.len());
                return Ok(content);
            }
            let Some(escape) = special.strip_prefix('\\') else {
                return Err(self.error_at(self.offset(), "the string has no closing `\"` on its line"));
            };
            let Some((character, after)) = unescape(escape) else {
                let error = self.error_at(self.text.len() - special.len(), "unknown escape in a string");
                return Err(error.with_help(r#"the escapes are \n \r \t \0 \\ \" \' and \u{hex}"#));
            };
            content.to_mut().push(character);
            rest = after;
        }
    }

    pub(super) fn line_and_column(&mut self) -> (u32, u32) {
        let (offset, mut line, mut column) = self.counted;
        for character in self.text[offset..self.offset()].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        self.counted = (self.offset(), line, column);
        (line, column)
    }

    pub(super) fn place(&self, offset: usize) -> Place {
        Place::at_offset(self.file, self.text, offset)
    }

    pub(super) fn error_at(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Syntax, message).at(self.place(offset))
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        self.expected_at(self.offset(), what)
    }

    pub(super) fn expected_at(&self, offset: usize, what: &str) -> Error {
        let mut characters = self.text[offset..].chars();
        let Some(first) = characters.next() else {
            return self.error_at(offset, format!("expected {what}, but the file ends"));
        };
        let others = characters.take_while(|&character| is_identifier_character(character)).take(QUOTED_LENGTH);
        self.error_at(
            offset,
            format!("expected {what}, found `{}`", first.escape_debug().chain(others).collect::<String>()),
        )
    }
}

/// The character that the escape at the start of `text` stands for, and what follows it.
fn unescape(text: &str) -> Option<(char, &str)> {
    if let Some(code) = text.strip_prefix("u{") {
        let (digits, rest) = code.split_once('}')?;
        return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest));
    }
    let character = match text.chars().next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        literal @ ('\\' | '"' | '\'') => literal,
        _ => return None,
    };
    Some((character, &text[1..]))
}
