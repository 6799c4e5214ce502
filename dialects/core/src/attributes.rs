//! Attributes: compile-time data on operations, symbols, types and modules.

use smallvec::SmallVec;

use crate::{Attribute, Context, Type, Value};

/// What an [`Attribute`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AttributeKind<'a> {
    /// Present, with no value.
    Unit,
    /// A number.
    Int(i64),
    /// Text.
    Str(&'a str),
    /// A type.
    Type(Type),
    /// A constant, which may be the address of a symbol.
    Constant(Value),
    /// A list.
    Array(&'a [Attribute]),
    /// Entries sorted by their distinct keys. [`Context::dictionary`] sorts them.
    Dictionary(&'a [(&'a str, Attribute)]),
    /// A dialect's own attribute: a name and parameters.
    Dialect(&'a str, &'a [Attribute]),
}

pub(crate) const PREDEFINED: [AttributeKind<'static>; 2] = [AttributeKind::Dictionary(&[]), AttributeKind::Unit];

impl Attribute {
    /// The empty dictionary.
    pub const EMPTY: Attribute = Attribute(0);
    /// [`AttributeKind::Unit`].
    pub const UNIT: Attribute = Attribute(1);
}

impl Context {
    /// Interns an attribute.
    pub fn intern_attribute(&self, kind: AttributeKind<'_>) -> Attribute {
        let found = self.tables(|tables| tables.attributes.find(|attributes| attributes.get(&kind).copied()));
        Attribute(found.unwrap_or_else(|| {
            self.with_arena(|arena, tables| {
                tables.attributes.insert(match kind {
                    AttributeKind::Unit => AttributeKind::Unit,
                    AttributeKind::Int(number) => AttributeKind::Int(number),
                    AttributeKind::Str(text) => AttributeKind::Str(arena.alloc_str(text)),
                    AttributeKind::Type(ty) => AttributeKind::Type(ty),
                    AttributeKind::Constant(value) => AttributeKind::Constant(value),
                    AttributeKind::Array(items) => AttributeKind::Array(arena.alloc_slice_copy(items)),
                    AttributeKind::Dictionary(entries) => {
                        let entries: SmallVec<[_; 8]> =
                            entries.iter().map(|&(key, value)| (&*arena.alloc_str(key), value)).collect();
                        AttributeKind::Dictionary(arena.alloc_slice_copy(&entries))
                    }
                    AttributeKind::Dialect(name, parameters) => {
                        AttributeKind::Dialect(arena.alloc_str(name), arena.alloc_slice_copy(parameters))
                    }
                })
            })
        }))
    }

    /// What `attribute` is.
    #[inline]
    pub fn attribute_kind(&self, attribute: Attribute) -> AttributeKind<'_> {
        self.tables(|tables| tables.attributes.get(attribute.0))
    }

    /// A number as an attribute.
    pub fn int_attribute(&self, number: impl Into<i64>) -> Attribute {
        self.intern_attribute(AttributeKind::Int(number.into()))
    }

    /// Text as an attribute.
    pub fn str_attribute(&self, text: &str) -> Attribute {
        self.intern_attribute(AttributeKind::Str(text))
    }

    /// A type as an attribute.
    pub fn type_attribute(&self, ty: Type) -> Attribute {
        self.intern_attribute(AttributeKind::Type(ty))
    }

    /// A list of attributes.
    pub fn array_attribute(&self, items: &[Attribute]) -> Attribute {
        self.intern_attribute(AttributeKind::Array(items))
    }

    /// A dictionary. Of entries with the same key, the first counts.
    pub fn dictionary(&self, entries: &[(&str, Attribute)]) -> Attribute {
        if entries.is_empty() {
            return Attribute::EMPTY;
        }
        let mut sorted: SmallVec<[_; 8]> = entries.into();
        sorted.sort_by_key(|&(key, _)| key);
        sorted.dedup_by_key(|&mut (key, _)| key);
        self.intern_attribute(AttributeKind::Dictionary(&sorted))
    }

    /// The entries of a dictionary; none for any other attribute.
    #[inline]
    pub fn entries(&self, dictionary: Attribute) -> &[(&str, Attribute)] {
        match self.attribute_kind(dictionary) {
            AttributeKind::Dictionary(entries) => entries,
            _ => &[],
        }
    }

    /// The items of a list; none for any other attribute.
    #[inline]
    pub fn items(&self, array: Attribute) -> &[Attribute] {
        match self.attribute_kind(array) {
            AttributeKind::Array(items) => items,
            _ => &[],
        }
    }

    /// The number in `attribute`.
    #[inline]
    pub fn as_int(&self, attribute: Attribute) -> Option<i64> {
        match self.attribute_kind(attribute) {
            AttributeKind::Int(number) => Some(number),
            _ => None,
        }
    }

    /// The text in `attribute`.
    #[inline]
    pub fn as_str(&self, attribute: Attribute) -> Option<&str> {
        match self.attribute_kind(attribute) {
            AttributeKind::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The type in `attribute`.
    #[inline]
    pub fn as_type(&self, attribute: Attribute) -> Option<Type> {
        match self.attribute_kind(attribute) {
            AttributeKind::Type(ty) => Some(ty),
            _ => None,
        }
    }

    /// The entry `key` of a dictionary.
    #[inline]
    pub fn get(&self, dictionary: Attribute, key: &str) -> Option<Attribute> {
        if dictionary == Attribute::EMPTY {
            return None;
        }
        self.entries(dictionary).iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The entry `key`, if it is a number.
    #[inline]
    pub fn get_int(&self, dictionary: Attribute, key: &str) -> Option<i64> {
        self.as_int(self.get(dictionary, key)?)
    }

    /// The entry `key`, if it is text.
    #[inline]
    pub fn get_str(&self, dictionary: Attribute, key: &str) -> Option<&str> {
        self.as_str(self.get(dictionary, key)?)
    }

    /// The entry `key`, if it is a type.
    #[inline]
    pub fn get_type(&self, dictionary: Attribute, key: &str) -> Option<Type> {
        self.as_type(self.get(dictionary, key)?)
    }

    /// The items of the entry `key`; none if it is absent.
    #[inline]
    pub fn get_items(&self, dictionary: Attribute, key: &str) -> &[Attribute] {
        self.get(dictionary, key).map_or(&[], |array| self.items(array))
    }

    /// `dictionary` with `key` set to `value`.
    #[must_use]
    pub fn with(&self, dictionary: Attribute, key: &str, value: Attribute) -> Attribute {
        let entries: SmallVec<[_; 8]> = [(key, value)].iter().chain(self.entries(dictionary)).copied().collect();
        self.dictionary(&entries)
    }

    /// `dictionary` with `item` added to the list at `key`.
    #[must_use]
    pub fn with_item(&self, dictionary: Attribute, key: &str, item: Attribute) -> Attribute {
        self.with(dictionary, key, self.array_attribute(&[self.get_items(dictionary, key), &[item]].concat()))
    }

    /// `dictionary` without `key`.
    #[must_use]
    pub fn without(&self, dictionary: Attribute, key: &str) -> Attribute {
        if self.get(dictionary, key).is_none() {
            return dictionary;
        }
        let entries: SmallVec<[_; 8]> = self.entries(dictionary).iter().filter(|e| e.0 != key).copied().collect();
        self.dictionary(&entries)
    }
}
