//! Finds the symbols of some kind that each kernel reaches, without walking shared helpers once for each kernel.
//!
//! Each constant that holds an address gets a *frontier*: a list that leads to the same wanted symbols as the constant
//! does, in the same order. Short frontiers are copied into those of their users, so a long chain of helpers with
//! little to find costs a kernel one step.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Name, Value};

use super::Emitter;

/// A longer frontier is referred to, not copied, which keeps the work linear in the number of mentions.
const LONGEST_COPIED: usize = 32;

/// What an entry point must know of a symbol that it reaches.
#[derive(Default)]
pub(super) struct Summary {
    /// The constants in it that hold addresses, in the order of their first uses.
    mentions: Vec<Value>,
    distinct: FxHashSet<Value>,
    /// Whether it has float arithmetic that a driver must not fuse, or may have once it is linked.
    pub(super) forbids_contraction: bool,
}

impl Summary {
    #[inline]
    pub(super) fn mention(&mut self, constant: Value) {
        if self.distinct.insert(constant) {
            self.mentions.push(constant);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    Found(Name),
    /// All that the frontier of this constant leads to.
    Through(Value),
}

pub(super) struct Reach<'a, F> {
    emitter: &'a Emitter<'a>,
    is_wanted: F,
    /// `None` while the constant's mentions are being visited, which is how a cycle of addresses finds it.
    frontiers: FxHashMap<Value, Option<Vec<Step>>>,
}

impl<'a, F: Fn(Name) -> bool> Reach<'a, F> {
    /// For a module whose globals and functions are all written.
    pub(super) fn new(emitter: &'a Emitter<'a>, is_wanted: F) -> Reach<'a, F> {
        Reach { emitter, is_wanted, frontiers: FxHashMap::default() }
    }

    /// Whether `root` is or reaches a wanted symbol.
    pub(super) fn finds_any(&mut self, root: Value) -> bool {
        self.walk(root).next().is_some()
    }

    /// The wanted symbols that `root` reaches, depth first.
    pub(super) fn find_all(&mut self, root: Value) -> Vec<Name> {
        self.walk(root).collect()
    }

    fn walk(&mut self, root: Value) -> impl Iterator<Item = Name> {
        self.visit(root);
        let frontiers = &self.frontiers;
        let frontier = move |constant| frontiers[&constant].as_deref().unwrap_or_default().iter();
        let (mut pending, mut seen) = (vec![frontier(root)], FxHashSet::default());
        std::iter::from_fn(move || {
            loop {
                match pending.last_mut()?.find(|&&step| seen.insert(step)) {
                    Some(&Step::Found(name)) => return Some(name),
                    Some(&Step::Through(constant)) => pending.push(frontier(constant)),
                    None => _ = pending.pop(),
                }
            }
        })
    }

    /// Gives `root` and all that it reaches their frontiers.
    fn visit(&mut self, root: Value) {
        let mut pending = vec![(root, false)];
        while let Some((constant, has_visited_mentions)) = pending.pop() {
            if has_visited_mentions {
                self.frontiers.insert(constant, Some(self.frontier(constant)));
            } else if let Entry::Vacant(entry) = self.frontiers.entry(constant) {
                entry.insert(None);
                pending.push((constant, true));
                pending.extend(self.mentions(constant).map(|mention| (mention, false)));
            }
        }
    }

    fn frontier(&self, constant: Value) -> Vec<Step> {
        let own = self.emitter.cx.symbol(constant).filter(|&name| (self.is_wanted)(name));
        let mut steps: Vec<Step> = own.map(Step::Found).into_iter().collect();
        for mention in self.mentions(constant) {
            match &self.frontiers[&mention] {
                Some(short) if short.len() <= LONGEST_COPIED => steps.extend(short),
                _ => steps.push(Step::Through(mention)),
            }
        }
        let mut seen = FxHashSet::default();
        steps.retain(|&step| seen.insert(step));
        steps
    }

    /// The constants with addresses that are directly in `constant`, or in the symbol whose address it is.
    fn mentions(&self, constant: Value) -> impl Iterator<Item = Value> + use<'a, F> {
        let Emitter { cx, summaries, constants, .. } = self.emitter;
        let summary = cx.symbol(constant).and_then(|name| summaries.get(&name));
        let has_symbols = |each: &&Value| constants.get(**each).is_some_and(|written| written.mentions_symbols);
        let operands = cx.constant_operands(constant).iter().filter(has_symbols);
        summary.into_iter().flat_map(|summary| &summary.mentions).chain(operands).copied()
    }
}
