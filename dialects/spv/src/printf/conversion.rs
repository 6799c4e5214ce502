//! The parts of a format: `%[flags][width][.precision][v lanes][length]letter`, and the text between those.

/// The greatest width and precision. Rust's formatter takes no precision much above it.
const LONGEST_FIELD: usize = 32_767;

/// Each length modifier with the bits of its integers, before any that it starts with.
const LENGTHS: &[(&str, u32)] =
    &[("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64), ("j", 64), ("z", 64), ("t", 64)];

const LETTERS: &[u8] = b"diouxXaAeEfFgGcsp";

pub(super) enum Piece<'a> {
    Literal(&'a [u8]),
    /// With the text that spells it.
    Conversion(Conversion, &'a [u8]),
}

/// A width or precision.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    Written(usize),
    /// `*`.
    NextArgument,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    /// `-`
    aligns_left: bool,
    /// `+`
    shows_plus: bool,
    /// A space.
    leaves_room_for_sign: bool,
    /// `#`
    pub(super) is_alternative: bool,
    /// `0`
    pads_with_zeros: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Conversion {
    options: Options,
    pub(super) width: Count,
    pub(super) precision: Option<Count>,
    pub(super) lanes: usize,
    bits: u32,
    pub(super) letter: u8,
}

/// How one lane is written.
pub(super) struct Style {
    pub(super) options: Options,
    width: usize,
    pub(super) precision: Option<usize>,
    /// How many bits of an integer count.
    pub(super) bits: u32,
    pub(super) letter: u8,
}

pub(super) fn pieces(mut rest: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let whole = rest;
        let (&first, mut after) = whole.split_first()?;
        if first == b'%' && skip(&mut after, "%") {
            rest = after;
            return Some(Piece::Literal(b"%"));
        }
        if let Some(conversion) = (first == b'%').then(|| Conversion::read(&mut after)).flatten() {
            rest = after;
            return Some(Piece::Conversion(conversion, &whole[..whole.len() - after.len()]));
        }
        let length = 1 + whole[1..].iter().take_while(|&&byte| byte != b'%').count();
        rest = &whole[length..];
        Some(Piece::Literal(&whole[..length]))
    })
}

fn skip(text: &mut &[u8], start: &str) -> bool {
    text.strip_prefix(start.as_bytes()).map(|rest| *text = rest).is_some()
}

/// Zero if there are no digits.
fn read_number(text: &mut &[u8]) -> usize {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |high, digit| (10 * high + usize::from(digit - b'0')).min(LONGEST_FIELD))
}

fn read_count(text: &mut &[u8]) -> Count {
    if skip(text, "*") { Count::NextArgument } else { Count::Written(read_number(text)) }
}

impl Conversion {
    /// Reads what follows a `%`.
    fn read(text: &mut &[u8]) -> Option<Conversion> {
        let mut options = Options::default();
        loop {
            match text.first()? {
                b'-' => options.aligns_left = true,
                b'+' => options.shows_plus = true,
                b' ' => options.leaves_room_for_sign = true,
                b'#' => options.is_alternative = true,
                b'0' => options.pads_with_zeros = true,
                _ => break,
            }
            *text = &text[1..];
        }
        let width = read_count(text);
        let precision = skip(text, ".").then(|| read_count(text));
        let lanes = if skip(text, "v") { read_number(text) } else { 1 };
        let bits = LENGTHS.iter().find(|row| skip(text, row.0)).map_or(32, |row| row.1);
        let &letter = text.split_off_first().filter(|letter| LETTERS.contains(letter))?;
        Some(Conversion { options, width, precision, lanes, bits, letter })
    }

    /// Its style, once `next_count` has given the number for each `*`.
    pub(super) fn style(self, mut next_count: impl FnMut() -> Option<i32>) -> Option<Style> {
        let mut value_of = |count| match count {
            Count::Written(number) => Some(number as i32),
            Count::NextArgument => next_count(),
        };
        let width = value_of(self.width)?;
        let precision = self.precision.map_or(Some(-1), value_of)?;
        Some(Style {
            options: Options { aligns_left: self.options.aligns_left || width < 0, ..self.options },
            width: (width.unsigned_abs() as usize).min(LONGEST_FIELD),
            precision: usize::try_from(precision).ok().map(|digits| digits.min(LONGEST_FIELD)),
            bits: self.bits,
            letter: self.letter,
        })
    }
}

impl Style {
    pub(super) fn sign(&self, is_negative: bool) -> &'static str {
        match self.options {
            _ if is_negative => "-",
            Options { shows_plus: true, .. } => "+",
            Options { leaves_room_for_sign: true, .. } => " ",
            _ => "",
        }
    }

    /// `prefix` and `text` in a field of the width. Zeros go between the two.
    pub(super) fn pad(&self, prefix: &str, text: &[u8], may_add_zeros: bool) -> Vec<u8> {
        let (prefix, room) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + text.len()));
        if self.options.aligns_left {
            [prefix, text, &vec![b' '; room]].concat()
        } else if self.options.pads_with_zeros && may_add_zeros {
            [prefix, &vec![b'0'; room], text].concat()
        } else {
            [&vec![b' '; room], prefix, text].concat()
        }
    }
}
