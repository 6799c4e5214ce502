//! What the interpreter computes with: words that know which of their bits are undefined, and why.

use spirula_core::primitive::Format;
use spirula_core::{BigUint, Type};

/// Why bits are undefined. Where two causes meet, the later one counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// They are in memory that nothing has written or read.
    #[default]
    Unread,
    /// They come from a constant `undef` or `poison`, or a specification leaves them open.
    Open,
    /// They were poison, and were loaded together with other bits.
    PartlyPoison,
    /// They were read from uninitialised memory, and since then only moved. They may be padding.
    Uninitialised,
    /// They are part of a value that was all uninitialised, as when a bit field is about to be set.
    Masked,
    /// They were computed from uninitialised memory.
    Computed,
    /// The whole value is poison, and so is whatever is computed from it.
    Poison,
}

impl Cause {
    pub fn is_uninitialised(self) -> bool {
        matches!(self, Cause::Uninitialised | Cause::Masked | Cause::Computed)
    }
}

/// A cause, and the instruction at which it arose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub cause: Cause,
    pub site: u32,
}

impl Origin {
    pub const OPEN: Origin = Origin { cause: Cause::Open, site: 0 };
}

/// Up to 64 bits of a scalar. Bits past its width are zero, and defined.
#[derive(Clone, Copy, Debug, Default)]
pub struct Word {
    pub bits: u64,
    pub undefined: u64,
    /// The default if no bit is undefined.
    pub origin: Origin,
}

impl Word {
    pub const ZERO: Word = Word::of(0);

    #[inline]
    pub const fn of(bits: u64) -> Word {
        Word { bits, undefined: 0, origin: Origin { cause: Cause::Unread, site: 0 } }
    }

    pub fn undefined(width: u32, origin: Origin) -> Word {
        Word { bits: 0, undefined: mask(width), origin }
    }

    /// These `bits`, which are all undefined if any bit of `sources` is.
    pub fn derived(bits: u64, width: u32, sources: impl IntoIterator<Item = Word>) -> Word {
        match sources.into_iter().filter(|source| source.undefined != 0).map(|source| source.origin).max() {
            None => Word::of(bits),
            Some(origin) => Word { bits, undefined: mask(width), origin: origin.computed() },
        }
    }

    /// Its `width` bits from `offset` up.
    pub fn field(self, offset: u32, width: u32) -> Word {
        let undefined = self.undefined >> offset & mask(width);
        let origin = if undefined == 0 { Origin::default() } else { self.origin };
        Word { bits: self.bits >> offset & mask(width), undefined, origin }
    }
}

impl Origin {
    /// The origin of what is computed from bits of this one.
    pub fn computed(self) -> Origin {
        match self.cause {
            Cause::Uninitialised | Cause::Masked => Origin { cause: Cause::Computed, ..self },
            _ => self,
        }
    }
}

/// The number whose lowest `width` bits are set, up to all 64.
#[inline]
pub fn mask(width: u32) -> u64 {
    if width < 64 { (1 << width) - 1 } else { u64::MAX }
}

/// The value of the lowest `width` bits in two's complement, modulo 2^64.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64_u32.saturating_sub(width);
    (bits << unused) as i64 >> unused
}

/// Where a value is in its function's frame. The scalars in it follow each other, each in words of its own.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub ty: Type,
    pub start: usize,
    pub words: usize,
    /// 1 for what is no vector.
    pub lanes: usize,
    /// That of a scalar or a lane. Pointers and handles are integers.
    pub format: Format,
}

impl Register {
    /// The result of an operation that has none.
    pub const NONE: Register = Register { ty: Type::VOID, start: 0, words: 0, lanes: 1, format: Format::integer(0) };

    /// Lane `index`, which keeps the vector's `ty`. What has one lane serves for every lane.
    #[inline]
    pub fn lane(self, index: usize) -> Register {
        if self.lanes == 1 {
            return self;
        }
        let words = self.words / self.lanes;
        Register { start: self.start + index * words, words, lanes: 1, ..self }
    }

    /// [`lane`](Self::lane), where each is one word.
    #[inline]
    pub fn narrow_lane(self, index: usize) -> Register {
        self.word(if self.lanes == 1 { 0 } else { index })
    }

    #[inline]
    pub fn word(self, index: usize) -> Register {
        Register { start: self.start + index, words: 1, lanes: 1, ..self }
    }

    pub fn each_lane(self) -> impl Iterator<Item = Register> {
        (0..self.lanes).map(move |index| self.lane(index))
    }
}

/// A whole scalar of any width.
#[derive(Clone, Debug, Default)]
pub struct Datum {
    pub bits: BigUint,
    pub undefined: BigUint,
    pub origin: Origin,
}

impl Datum {
    pub fn of(words: &[Word]) -> Datum {
        let join = |part: fn(&Word) -> u64| match words {
            [only] => part(only).into(),
            _ => BigUint::new(words.iter().map(part).flat_map(|bits| [bits as u32, (bits >> 32) as u32]).collect()),
        };
        let origin = words.iter().map(|word| word.origin).max().unwrap_or_default();
        Datum { bits: join(|word| word.bits), undefined: join(|word| word.undefined), origin }
    }

    pub fn is_defined(&self) -> bool {
        self.undefined == BigUint::ZERO
    }

    pub fn write_to(&self, words: &mut [Word]) {
        let (mut bits, mut undefined) = (self.bits.iter_u64_digits(), self.undefined.iter_u64_digits());
        for word in words {
            let (bits, undefined) = (bits.next().unwrap_or(0), undefined.next().unwrap_or(0));
            *word = Word { bits, undefined, origin: if undefined == 0 { Origin::default() } else { self.origin } };
        }
    }
}
