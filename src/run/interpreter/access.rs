//! Loads, stores and copies, and the checks on them.

use std::rc::Rc;

use spirula_core::FloatKind;

use super::fault::{Step, Stop, bytes};
use super::machine::Machine;
use super::memory::{Contents, ObjectId, Piece, Space};
use super::races::{Stamp, Visit};
use super::word::{Cause, Origin, Register, Word, mask};

/// How a value lies in memory.
pub struct Footprint {
    /// One for each of its words, with the format of those that are floats.
    pub pieces: Vec<(Piece, Option<FloatKind>)>,
    pub size: u64,
}

/// The bytes that an access has been found to reach.
#[derive(Clone, Copy)]
pub struct Span {
    pub object: ObjectId,
    pub start: usize,
    pub size: usize,
}

/// What an access does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Intent {
    fn writes(self) -> bool {
        matches!(self, Intent::Write | Intent::AtomicWrite)
    }

    fn verb(self) -> &'static str {
        if self.writes() { "writes" } else { "reads" }
    }
}

/// A load or store of one type.
#[derive(Clone)]
pub struct Access {
    pub footprint: Rc<Footprint>,
    pub align: u64,
}

impl Machine {
    /// The `size` bytes at `pointer`, if the work item may use them so.
    #[inline]
    pub fn reach(&mut self, pointer: Word, size: u64, align: u64, intent: Intent) -> Result<Span, Stop> {
        let id = self.memory.owner_of(pointer.bits);
        let object = &mut self.memory.objects[id];
        let (start, length) = (pointer.bits.wrapping_sub(object.address), object.contents.bytes.len() as u64);
        let is_allowed = match object.space {
            Space::Private(owner) => owner == self.item.id,
            Space::Output | Space::Global | Space::Local | Space::Replicated => true,
            Space::Constant => !intent.writes(),
            Space::Nowhere | Space::Function(_) | Space::Dead => false,
        };
        let is_inside = start <= length && size <= length - start;
        if !(is_allowed && is_inside && pointer.undefined == 0 && pointer.bits & (align - 1) == 0) {
            return Err(self.bad_access(pointer, size, align, intent));
        }
        object.is_written |= intent.writes();
        Ok(Span { object: id, start: start as usize, size: size as usize })
    }

    #[cold]
    fn bad_access(&self, pointer: Word, size: u64, align: u64, intent: Intent) -> Stop {
        if pointer.undefined != 0 {
            let deed = format!("{} at an address that is", intent.verb());
            return self.undefined_use("address from", &deed, pointer.origin);
        }
        let object = &self.memory.objects[self.memory.owner_of(pointer.bits)];
        let (label, address, length) = (&object.label, pointer.bits, object.contents.bytes.len() as u64);
        let offset = address.wrapping_sub(object.address);
        let (kind, place) = match object.space {
            Space::Nowhere if address == 0 => ("out of bounds", "through a null pointer".into()),
            Space::Nowhere | Space::Function(_) => ("out of bounds", format!("at {address:#x}, where no object is")),
            Space::Dead => ("out of bounds", format!("of {label}, whose function has returned")),
            Space::Private(owner) if owner != self.item.id => {
                ("out of bounds", format!("of {label}, which belongs to {}", self.geometry.describe(owner)))
            }
            _ if offset > length || size > length - offset => {
                ("out of bounds", format!("at offset {} of {label}, which has {}", offset as i64, bytes(length)))
            }
            Space::Constant if intent.writes() => ("write to constant memory", format!("of {label}")),
            _ => {
                let actual = 1_u64 << address.trailing_zeros();
                ("misaligned access", format!("at offset {offset} of {label}, aligned to {actual} and not to {align}"))
            }
        };
        self.fault(kind, format!("{} {} {place}", intent.verb(), bytes(size)))
    }

    /// Checks an access to shared memory against the earlier ones.
    #[inline]
    pub fn record(&mut self, span: Span, intent: Intent, has_changed: bool) -> Step {
        let object = &mut self.memory.objects[span.object];
        let has_company = self.geometry.group_size > 1 || self.geometry.group_count > 1;
        if !(matches!(object.space, Space::Output | Space::Global | Space::Local) && has_company && self.is_strict) {
            return Ok(());
        }
        let (item, is_write) = (&self.item, intent.writes());
        let is_atomic = matches!(intent, Intent::AtomicRead | Intent::AtomicWrite);
        let visit = Visit {
            stamp: Stamp { item: item.id, site: item.site(), is_write, is_atomic, time: self.clock.now },
            knowledge: &item.knowledge,
            is_local: object.space == Space::Local,
            changes_nothing: intent == Intent::Write && !has_changed,
        };
        match object.history.record(span.start..span.start + span.size, &visit) {
            Ok(()) => Ok(()),
            Err((other, offset)) => Err(self.race(span.object, offset, intent, other)),
        }
    }

    #[cold]
    fn race(&self, object: ObjectId, offset: usize, intent: Intent, other: Stamp) -> Stop {
        let (label, rival) = (&self.memory.objects[object].label, self.geometry.describe(other.item));
        let (own, theirs) = (intent.verb(), if other.is_write { "writes" } else { "reads" });
        let deed = format!("{own} offset {offset} of {label}, which {rival} {theirs} with nothing to order them");
        self.fault("data race", deed).related_to("the other access is", other.site)
    }

    #[inline]
    pub fn load(&mut self, pointer: Word, access: &Access, into: Register) -> Step {
        let span = self.reach(pointer, access.footprint.size, access.align, Intent::Read)?;
        self.read_span(span, &access.footprint, into);
        self.record(span, Intent::Read, false)
    }

    #[inline]
    pub fn read_span(&mut self, span: Span, footprint: &Footprint, into: Register) {
        let (contents, site) = (&self.memory.objects[span.object].contents, self.item.site());
        for (word, &(piece, _)) in self.item.words_mut(into).iter_mut().zip(&footprint.pieces) {
            *word = contents.read(span.start, piece, site);
        }
    }

    #[inline]
    pub fn store(&mut self, pointer: Word, access: &Access, value: Register) -> Step {
        let span = self.reach(pointer, access.footprint.size, access.align, Intent::Write)?;
        let has_changed = self.write_span(span, &access.footprint, value)?;
        self.record(span, Intent::Write, has_changed)
    }

    /// Gives whether any byte changed.
    #[inline]
    pub fn write_span(&mut self, span: Span, footprint: &Footprint, value: Register) -> Result<bool, Stop> {
        let object = &mut self.memory.objects[span.object];
        let (mut has_changed, mut undefined) = (false, 0);
        for (&word, &(piece, _)) in self.item.words(value).iter().zip(&footprint.pieces) {
            has_changed |= object.contents.write(span.start, piece, word);
            undefined |= word.undefined;
        }
        if object.space == Space::Output && (undefined != 0 || self.stores.is_some()) {
            self.inspect_output(span, footprint, value)?;
        }
        Ok(has_changed)
    }

    #[cold]
    fn inspect_output(&mut self, span: Span, footprint: &Footprint, value: Register) -> Step {
        let words = self.item.words(value);
        // OpenCL C keeps three lanes as four, and the last is padding.
        let significant = if value.lanes == 4 && words.len() == 4 { 3 } else { words.len() };
        for (&word, &(piece, _)) in words[..significant].iter().zip(&footprint.pieces) {
            self.check_output(span.object, word.origin, word.undefined == mask(piece.width))?;
        }
        if let Some(stores) = &mut self.stores {
            for &(piece, float) in &footprint.pieces {
                let range = piece.range(span.start);
                stores.insert((span.object, range.start), (range.len(), float));
            }
        }
        Ok(())
    }

    /// Uninitialised bits beside defined ones are taken for padding, unless something was computed from them.
    fn check_output(&self, object: ObjectId, origin: Origin, is_whole: bool) -> Step {
        let is_wrong = match origin.cause {
            Cause::Uninitialised => is_whole,
            cause => matches!(cause, Cause::Masked | Cause::Computed),
        };
        if !(is_wrong && self.is_strict) {
            return Ok(());
        }
        let deed = format!("writes to {}", self.memory.objects[object].label);
        Err(self.undefined_use("output of", &deed, origin))
    }

    /// Reads one word of at most 8 bytes.
    pub fn read_word(&mut self, pointer: Word, size: usize) -> Result<Word, Stop> {
        let span = self.reach(pointer, size as u64, size as u64, Intent::Read)?;
        self.record(span, Intent::Read, false)?;
        Ok(self.memory.objects[span.object].contents.read(span.start, Piece::bytes(0, size), self.item.site()))
    }

    /// Writes one word of at most 8 bytes.
    pub fn write_word(&mut self, pointer: Word, size: usize, word: Word, float: Option<FloatKind>) -> Step {
        let span = self.reach(pointer, size as u64, size as u64, Intent::Write)?;
        let object = &mut self.memory.objects[span.object];
        let has_changed = object.contents.write(span.start, Piece::bytes(0, size), word);
        if object.space == Space::Output {
            self.check_output(span.object, word.origin, word.undefined == mask(8 * size as u32))?;
            self.stores.as_mut().map(|stores| stores.insert((span.object, span.start), (size, float)));
        }
        self.record(span, Intent::Write, has_changed)
    }

    /// Copies `size` bytes, which may overlap. Each pointer comes with its alignment.
    pub fn copy(&mut self, (target, target_align): (Word, u64), (source, align): (Word, u64), size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        let from = self.reach(source, size, align, Intent::Read)?;
        self.record(from, Intent::Read, false)?;
        let to = self.reach(target, size, target_align, Intent::Write)?;
        self.paste(to, &self.memory.objects[from.object].contents.slice(from.start, from.size))
    }

    /// Sets `size` bytes to `byte`.
    pub fn fill(&mut self, target: Word, align: u64, byte: Word, size: u64) -> Step {
        if size == 0 {
            return Ok(());
        }
        let span = self.reach(target, size, align, Intent::Write)?;
        self.paste(span, &Contents::repeating(byte, span.size))
    }

    fn paste(&mut self, span: Span, contents: &Contents) -> Step {
        if self.memory.objects[span.object].space == Space::Output {
            let byte = |offset| contents.read(offset, Piece::bytes(0, 1), self.item.site());
            let origin = (0..span.size).map(|offset| byte(offset).origin).max().unwrap_or_default();
            self.check_output(span.object, origin, (0..span.size).all(|offset| byte(offset).undefined != 0))?;
        }
        let has_changed = self.memory.objects[span.object].contents.paste(span.start, contents);
        self.record(span, Intent::Write, has_changed)
    }
}
