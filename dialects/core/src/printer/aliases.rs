//! Chooses the types, attributes and constants that are printed once under an alias.
//!
//! They form a graph with sharing, so printing each in place could take space exponential in the size of the IR. One
//! that is long and is used more than once gets an alias, which keeps the text linear.

use rustc_hash::FxHashMap;

use crate::{Attribute, Type, Value};

/// About how many characters a shared entity may have and still be printed in place.
const LONGEST_IN_PLACE: usize = 72;

/// What an alias can stand for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Entity {
    Type(Type),
    Attribute(Attribute),
    Constant(Value),
}

/// What a dry run of the printer finds.
#[derive(Default)]
pub(super) struct Census {
    /// The length of the text so far, with no shared entity counted as more than just too long.
    pub(super) length: usize,
    /// Each entity's length, and whether it is shared.
    seen: FxHashMap<Entity, (usize, bool)>,
    /// The long ones, each after those inside it.
    long: Vec<Entity>,
}

impl Census {
    /// Counts a use of `entity`, if it has been measured.
    pub(super) fn revisit(&mut self, entity: Entity) -> bool {
        let Some((length, is_shared)) = self.seen.get_mut(&entity) else { return false };
        self.length += (*length).min(LONGEST_IN_PLACE + 1);
        *is_shared = true;
        true
    }

    /// Records the first use of `entity`, whose text began when the length was `start`.
    pub(super) fn measure(&mut self, entity: Entity, start: usize) {
        self.seen.insert(entity, (self.length - start, false));
        if self.length - start > LONGEST_IN_PLACE {
            self.long.push(entity);
        }
    }

    /// The entities that get an alias, each after those inside it.
    pub(super) fn aliased(self) -> Vec<Entity> {
        self.long.into_iter().filter(|entity| self.seen[entity].1).collect()
    }
}
