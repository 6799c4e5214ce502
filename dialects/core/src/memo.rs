//! A map for the few keys that a walk over a function looks up again and again.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

const SLOTS: usize = 64;

/// A hash map behind a small direct-mapped cache, in which a hit is one multiplication and one comparison.
///
/// It is filled through `&self`, so the function whose results it keeps may itself look others up.
pub struct Memo<K, V> {
    recent: [Cell<Option<(K, V)>>; SLOTS],
    all: RefCell<FxHashMap<K, V>>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo { recent: [const { Cell::new(None) }; SLOTS], all: RefCell::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Memo<K, V> {
    /// The value of `key`, if it has one.
    #[inline(always)]
    pub fn get(&self, key: K) -> Option<V> {
        match self.slot(key).get() {
            Some((held, value)) if held == key => Some(value),
            _ => self.recall(key),
        }
    }

    /// The value of `key`, which `compute` gives the first time.
    #[inline(always)]
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.get(key).unwrap_or_else(|| self.fill(key, compute))
    }

    /// Sets the value of `key`, and gives the one that it had.
    pub fn insert(&self, key: K, value: V) -> Option<V> {
        self.slot(key).set(Some((key, value)));
        self.all.borrow_mut().insert(key, value)
    }

    #[inline(always)]
    fn slot(&self, key: K) -> &Cell<Option<(K, V)>> {
        &self.recent[FxBuildHasher.hash_one(key) as usize % SLOTS]
    }

    #[inline(never)]
    fn recall(&self, key: K) -> Option<V> {
        let value = *self.all.borrow().get(&key)?;
        self.slot(key).set(Some((key, value)));
        Some(value)
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let value = compute();
        self.insert(key, value);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_keys_than_slots_are_each_computed_once() {
        let (memo, computed) = (Memo::default(), Cell::new(0));
        for key in (0..5 * SLOTS).chain(0..5 * SLOTS) {
            let square = memo.get_or(key, || {
                computed.set(computed.get() + 1);
                key * key
            });
            assert_eq!(square, key * key);
        }
        assert_eq!(computed.get(), 5 * SLOTS);
    }

    #[test]
    fn a_new_value_replaces_the_cached_one() {
        let memo = Memo::default();
        assert_eq!((memo.get(7), memo.insert(7, 'a'), memo.get(7)), (None, None, Some('a')));
        assert_eq!((memo.insert(7, 'b'), memo.get(7)), (Some('a'), Some('b')));
    }
}
