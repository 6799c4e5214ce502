//! The objects that a kernel can address. Each has pages of its own with room on both sides, so an address tells which
//! object it was meant for, even when it is out of bounds or has been through an integer.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirula_core::{Error, Result};

use super::races::History;
use super::word::{Cause, Origin, Word, mask};

/// The most bytes that the kernel's own variables may have at one time.
const MOST_VARIABLE_BYTES: u64 = 1 << 30;

/// So many objects must have died after one before its addresses serve again.
const QUARANTINE: usize = 256;

/// Who can use an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Nobody: it stands for the addresses of no object.
    Nowhere,
    /// It is the code of the function with this index.
    Function(usize),
    /// All work items, and afterwards the host.
    Output,
    /// All work items.
    Global,
    /// All work items, for reading.
    Constant,
    /// The work items of a group.
    Local,
    /// Each work item has a copy of its own at the one address.
    Replicated,
    /// The work item with this id.
    Private(u32),
    /// Nobody any more: its function has returned.
    Dead,
}

/// Where a word lies in memory.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: usize,
    /// The bits of its first byte that belong to the piece before it, in a vector of lanes that are no whole bytes.
    pub shift: u32,
    pub width: u32,
}

impl Piece {
    pub const fn bytes(offset: usize, count: usize) -> Piece {
        Piece { offset, shift: 0, width: 8 * count as u32 }
    }

    pub fn range(self, start: usize) -> std::ops::Range<usize> {
        start + self.offset..start + self.offset + (self.shift + self.width).div_ceil(8) as usize
    }
}

#[derive(Clone, Default)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// The undefined bits of each byte. Empty until there are some.
    undefined: Vec<u8>,
    /// Their origin. Empty while it is the default for all.
    origins: Vec<Origin>,
}

#[inline]
fn read_number(bytes: &[u8]) -> u128 {
    match *bytes {
        [a] => a.into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]).into(),
        _ => bytes.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte)),
    }
}

/// Writes `bits` above the lowest `shift` bits of `bytes`, and zeros above them.
#[inline]
fn write_number(bytes: &mut [u8], shift: u32, bits: u64) {
    let number = u128::from(bits) << shift | u128::from(u64::from(bytes[0]) & mask(shift));
    bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
}

impl Contents {
    pub fn of(bytes: Vec<u8>) -> Contents {
        Contents { bytes, ..Contents::default() }
    }

    /// Makes it `size` uninitialised bytes.
    pub fn forget(&mut self, size: usize) {
        for (bytes, value) in [(&mut self.bytes, 0), (&mut self.undefined, 0xff)] {
            bytes.clear();
            bytes.resize(size, value);
        }
        self.origins.clear();
    }

    pub fn undefined_bits(&self, offset: usize) -> u8 {
        self.undefined.get(offset).copied().unwrap_or(0)
    }

    /// The word in `piece`, which is counted from `start`. Bits that nothing wrote have their origin at `site`.
    #[inline]
    pub fn read(&self, start: usize, piece: Piece, site: u32) -> Word {
        let (range, all) = (piece.range(start), mask(piece.width));
        let bits = (read_number(&self.bytes[range.clone()]) >> piece.shift) as u64 & all;
        let undefined = match self.undefined.get(range.clone()) {
            Some(marks) => (read_number(marks) >> piece.shift) as u64 & all,
            None => 0,
        };
        if undefined == 0 {
            return Word::of(bits);
        }
        let origin_of = |at: usize| match self.origins.get(at) {
            Some(&origin) if origin.cause == Cause::Poison && undefined != all => {
                Origin { cause: Cause::PartlyPoison, ..origin }
            }
            Some(&origin) if origin.cause != Cause::Unread => origin,
            _ => Origin { cause: Cause::Uninitialised, site },
        };
        let origin = range.filter(|&at| self.undefined[at] != 0).map(origin_of).max().unwrap_or_default();
        Word { bits, undefined, origin }
    }

    /// Writes `word`, and gives whether any byte changed.
    #[inline]
    pub fn write(&mut self, start: usize, piece: Piece, word: Word) -> bool {
        let range = piece.range(start);
        let bytes = &mut self.bytes[range.clone()];
        let has_changed = (read_number(bytes) >> piece.shift) as u64 != word.bits;
        write_number(bytes, piece.shift, word.bits);
        if word.undefined != 0 {
            self.undefined.resize(self.bytes.len(), 0);
            self.origins.resize(self.bytes.len(), Origin::default());
            self.origins[range.clone()].fill(word.origin);
        }
        if let Some(marks) = self.undefined.get_mut(range) {
            write_number(marks, piece.shift, word.undefined);
        }
        has_changed
    }

    /// A copy of some of its bytes.
    pub fn slice(&self, start: usize, size: usize) -> Contents {
        let range = start..start + size;
        let undefined = self.undefined.get(range.clone()).filter(|marks| marks.iter().any(|&mark| mark != 0));
        let origins = undefined.and(self.origins.get(range.clone())).unwrap_or_default().into();
        Contents { bytes: self.bytes[range].into(), undefined: undefined.unwrap_or_default().into(), origins }
    }

    /// `size` copies of the byte `word`.
    pub fn repeating(word: Word, size: usize) -> Contents {
        let marked = if word.undefined == 0 { 0 } else { size };
        let (undefined, origins) = (vec![word.undefined as u8; marked], vec![word.origin; marked]);
        Contents { bytes: vec![word.bits as u8; size], undefined, origins }
    }

    /// Puts `other` at `start`, and gives whether any byte changed.
    pub fn paste(&mut self, start: usize, other: &Contents) -> bool {
        fn overlay<T: Copy + Default>(own: &mut Vec<T>, size: usize, range: std::ops::Range<usize>, new: &[T]) {
            if !new.is_empty() {
                own.resize(size, T::default());
                own[range].copy_from_slice(new);
            } else if let Some(own) = own.get_mut(range) {
                own.fill(T::default());
            }
        }
        let (size, range) = (self.bytes.len(), start..start + other.bytes.len());
        let has_changed = self.bytes[range.clone()] != other.bytes;
        self.bytes[range.clone()].copy_from_slice(&other.bytes);
        overlay(&mut self.undefined, size, range.clone(), &other.undefined);
        overlay(&mut self.origins, size, range, &other.origins);
        has_changed
    }
}

pub struct Object {
    /// How messages speak of it.
    pub label: Rc<str>,
    pub space: Space,
    pub address: u64,
    pub contents: Contents,
    pub history: History,
    /// Whether a store has reached it since this was last cleared.
    pub is_written: bool,
    first_page: u64,
    pages: u64,
}

/// An index of [`Memory::objects`].
pub type ObjectId = usize;

pub struct Memory {
    pub objects: Vec<Object>,
    /// The object that owns each page.
    owners: Vec<u32>,
    page_shift: u32,
    most_pages: u64,
    /// Added to each object's address, before that is aligned.
    displacement: u64,
    /// By their number of pages, oldest first.
    dead: FxHashMap<u64, VecDeque<ObjectId>>,
    variable_bytes: u64,
}

impl Memory {
    pub fn new(pointer_width: u32, displacement: u64) -> Memory {
        let (page_shift, most_pages) = if pointer_width == 32 { (12, 1 << 20) } else { (36, 1 << 26) };
        let (objects, owners) = (vec![Object::nowhere(0, 1)], vec![0; 1 + displacement as usize]);
        Memory { objects, owners, page_shift, most_pages, displacement, dead: FxHashMap::default(), variable_bytes: 0 }
    }

    #[inline]
    pub fn owner_of(&self, address: u64) -> ObjectId {
        self.owners.get((address >> self.page_shift) as usize).map_or(0, |&owner| owner as ObjectId)
    }

    /// An object of the host's, with these bytes.
    pub fn add(&mut self, label: &str, space: Space, bytes: Vec<u8>) -> Result<ObjectId> {
        const PAGE_ALIGNMENT: u64 = 4096;
        let id = self.place(label.into(), space, bytes.len() as u64, PAGE_ALIGNMENT)?;
        self.objects[id].contents = Contents::of(bytes);
        Ok(id)
    }

    /// An uninitialised variable.
    pub fn allocate(&mut self, label: Rc<str>, space: Space, size: u64, align: u64) -> Result<ObjectId> {
        self.variable_bytes = self.variable_bytes.saturating_add(size);
        if self.variable_bytes > MOST_VARIABLE_BYTES {
            return Err(Error::limit(format!("the kernel's variables take more than {MOST_VARIABLE_BYTES} bytes")));
        }
        let id = self.place(label, space, size, align)?;
        self.objects[id].contents.forget(size as usize);
        Ok(id)
    }

    /// Finds addresses for an object. It gets no more alignment than it asks for, so that a wrong claim shows.
    fn place(&mut self, label: Rc<str>, space: Space, size: u64, align: u64) -> Result<ObjectId> {
        const WIDEST_MARGIN: u64 = 1 << 24;
        let page = 1_u64 << self.page_shift;
        let margin = (page / 4).max(size.min(WIDEST_MARGIN));
        let pages = (size + 2 * margin + 3 * align + self.displacement).div_ceil(page);
        let id = match self.dead.get_mut(&pages).filter(|dead| dead.len() > QUARANTINE).and_then(VecDeque::pop_front) {
            Some(id) => id,
            None => self.add_pages(pages)?,
        };
        let object = &mut self.objects[id];
        let earliest = object.first_page * page + margin + self.displacement;
        object.address = match self.displacement {
            0 => earliest.next_multiple_of(2 * align) + align,
            _ => earliest.next_multiple_of(align),
        };
        (object.label, object.space) = (label, space);
        Ok(id)
    }

    fn add_pages(&mut self, pages: u64) -> Result<ObjectId> {
        let (id, first_page) = (self.objects.len(), self.owners.len() as u64);
        if first_page + pages > self.most_pages {
            return Err(Error::limit("the kernel's buffers and variables do not fit in its address space"));
        }
        self.owners.resize((first_page + pages) as usize, id as u32);
        self.objects.push(Object::nowhere(first_page, pages));
        Ok(id)
    }

    /// Ends the life of a variable.
    pub fn release(&mut self, id: ObjectId) {
        const KEPT_BYTES: usize = 4096;
        let object = &mut self.objects[id];
        object.space = Space::Dead;
        self.variable_bytes -= object.contents.bytes.len() as u64;
        if object.contents.bytes.len() > KEPT_BYTES {
            object.contents = Contents::default();
        }
        self.dead.entry(object.pages).or_default().push_back(id);
    }
}

impl Object {
    fn nowhere(first_page: u64, pages: u64) -> Object {
        let (label, contents, history) = Default::default();
        Object { label, space: Space::Nowhere, address: 0, contents, history, is_written: false, first_page, pages }
    }
}
