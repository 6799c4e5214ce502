//! The interning tables and the dialect registry that the functions of a module share.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use bumpalo_herd::{Herd, Member};
use rustc_hash::FxHashMap;

use crate::{
    AttributeKind, Constant, Dialect, Error, ErrorKind, Location, Name, OpInfo, OpKind, Place, Result, Traits,
    TypeKind, attributes, types,
};

/// An append-only table that is read without a lock.
pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    indices: RwLock<FxHashMap<T, u32>>,
}

impl<T: Copy + Eq + Hash> Interner<T> {
    fn starting_with(items: impl IntoIterator<Item = T>) -> Self {
        let items: boxcar::Vec<T> = items.into_iter().collect();
        let indices = RwLock::new(items.iter().map(|(index, &item)| (item, index as u32)).collect());
        Interner { items, indices }
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> T {
        self.items[index as usize]
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = (u32, T)> {
        self.items.iter().map(|(index, &item)| (index as u32, item))
    }

    /// Looks an item up through `lookup`, which can compare it with a key that borrows from the caller.
    pub(crate) fn find(&self, lookup: impl FnOnce(&FxHashMap<T, u32>) -> Option<u32>) -> Option<u32> {
        lookup(&self.indices.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn insert(&self, item: T) -> u32 {
        let mut indices = self.indices.write().unwrap_or_else(PoisonError::into_inner);
        *indices.entry(item).or_insert_with(|| self.items.push(item) as u32)
    }
}

pub(crate) struct Tables<'arena> {
    pub(crate) types: Interner<TypeKind<'arena>>,
    pub(crate) attributes: Interner<AttributeKind<'arena>>,
    pub(crate) constants: Interner<Constant<'arena>>,
    names: Interner<&'arena str>,
    locations: Interner<(Name, u32, u32)>,
}

self_cell::self_cell!(
    struct Storage {
        owner: Herd,
        #[not_covariant]
        dependent: Tables,
    }
);

struct Shared {
    storage: Storage,
    dialects: Vec<&'static Dialect>,
}

/// Owns a module's types, attributes, constants, names and locations, in arenas that are freed at once.
///
/// A clone is another handle to the same tables. Interning takes `&self` and may happen on any thread.
#[derive(Clone)]
pub struct Context(Arc<Shared>);

impl Context {
    /// A context whose operations come from `dialects`.
    ///
    /// # Errors
    /// If two different dialects have names that cannot be told apart.
    pub fn new(dialects: &[&'static Dialect]) -> Result<Context> {
        let mut distinct: Vec<&'static Dialect> = Vec::new();
        for &dialect in dialects {
            match distinct.iter().find(|other| other.id() == dialect.id()) {
                None => distinct.push(dialect),
                Some(&other) if std::ptr::eq(other, dialect) => {}
                Some(other) => {
                    let message = format!("the dialects `{}` and `{}` have the same id", other.name(), dialect.name());
                    return Err(Error::new(ErrorKind::Usage, message).with_help("rename one of them"));
                }
            }
        }
        let storage = Storage::new(Herd::new(), |_| Tables {
            types: Interner::starting_with(types::PREDEFINED),
            attributes: Interner::starting_with(attributes::PREDEFINED),
            constants: Interner::starting_with([]),
            names: Interner::starting_with([""]),
            locations: Interner::starting_with([(Name(0), 0, 0)]),
        });
        Ok(Context(Arc::new(Shared { storage, dialects: distinct })))
    }

    #[inline]
    pub(crate) fn tables<'cx, R>(&'cx self, read: impl for<'a> FnOnce(&'cx Tables<'a>) -> R) -> R {
        self.0.storage.with_dependent(|_, tables| read(tables))
    }

    /// Runs `insert` with an arena to copy a new item's payload into.
    pub(crate) fn with_arena(&self, insert: impl for<'a> FnOnce(&Member<'a>, &Tables<'a>) -> u32) -> u32 {
        self.0.storage.with_dependent(|herd, tables| insert(&herd.get(), tables))
    }

    /// The registered dialects.
    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.0.dialects
    }

    /// The descriptor of `kind`. An operation of an unregistered dialect has no traits and does not verify.
    #[inline]
    pub fn info(&self, kind: OpKind) -> &'static OpInfo {
        self.0.dialects.iter().find_map(|dialect| dialect.info(kind)).unwrap_or(&OpInfo::UNREGISTERED)
    }

    /// Whether `kind` has all of `traits`.
    #[inline]
    pub fn has_traits(&self, kind: OpKind, traits: Traits) -> bool {
        self.info(kind).traits().contains(traits)
    }

    /// The operation printed as `name`, such as `spv.IAdd`.
    pub fn find_op(&self, name: &str) -> Option<OpKind> {
        self.0.dialects.iter().find_map(|dialect| dialect.find(name))
    }

    /// Interns a symbol or file name.
    pub fn name(&self, text: &str) -> Name {
        let found = self.tables(|tables| tables.names.find(|names| names.get(text).copied()));
        Name(found.unwrap_or_else(|| self.with_arena(|arena, tables| tables.names.insert(arena.alloc_str(text)))))
    }

    /// The text of `name`.
    #[inline]
    pub fn text(&self, name: Name) -> &str {
        self.tables(|tables| tables.names.get(name.0))
    }

    /// Interns a source position. Lines and columns count from 1, and 0 means unknown.
    pub fn location(&self, file: Name, line: u32, column: u32) -> Location {
        Location(self.tables(|tables| tables.locations.insert((file, line, column))))
    }

    /// The file, line and column of `location`, if it is known.
    #[inline]
    pub fn position(&self, location: Location) -> Option<(Name, u32, u32)> {
        (location != Location::UNKNOWN).then(|| self.tables(|tables| tables.locations.get(location.0)))
    }

    /// `location` as a diagnostic gives it.
    pub fn place(&self, location: Location) -> Option<Place> {
        self.position(location).map(|(file, line, column)| Place::new(self.text(file), line, column))
    }
}
