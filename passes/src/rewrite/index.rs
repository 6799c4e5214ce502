//! The rules that an engine may apply, by the kind of operation at their root.

use egg::Id;
use spirula_core::{OpKind, Traits};

use super::costs::limits_widths;
use super::engine::{Engine, RuleStage};
use super::graph::Graph;
use super::library::{BUILT_IN, Entry, Need, Purpose};
use super::matcher::Terms;

/// A rule, with what can be told of it without reading it.
pub(crate) struct IndexedRule<'a> {
    pub(crate) entry: &'a Entry,
    needs: &'a [Need],
    /// The [bits](Need::bit) of all its needs.
    pub(crate) need_bits: u64,
    commutes: bool,
    /// Whether it is built in and its left side is one operation, so that its match adds nothing to a window.
    pub(crate) is_flat: bool,
    pub(crate) only_if_illegal: bool,
}

impl IndexedRule<'_> {
    /// Whether each operand meets its need, in either order if the root commutes.
    #[inline]
    pub(crate) fn may_match<T: Copy + Eq>(&self, operands: &[T], meets: impl Fn(usize, Need) -> bool) -> bool {
        let meets = |position: usize, need: Need| match need {
            Need::Nothing | Need::Unclear => true,
            Need::Repeat => operands.windows(2).any(|pair| pair[0] == pair[1]),
            _ => position < operands.len() && meets(position, need),
        };
        let swapped = |position: usize| if position < 2 { 1 - position } else { position };
        let needs = || self.needs.iter().copied().enumerate();
        needs().all(|(position, need)| meets(position, need))
            || self.commutes && needs().all(|(position, need)| meets(swapped(position), need))
    }

    pub(crate) fn may_match_in(&self, graph: &Graph<'_>, operands: &[Id]) -> bool {
        self.may_match(operands, |position, need| match need {
            Need::Op(kind) => !graph.applications(operands[position], kind, false).is_empty(),
            _ => graph.facts(operands[position]).constant.is_some(),
        })
    }
}

/// All that the engine knows about one kind of operation.
#[derive(Default)]
pub(crate) struct KindRules<'a> {
    pub(crate) is_pure: bool,
    /// Whether the target has it, for some operands.
    pub(super) is_allowed: bool,
    /// Whether it is legal whatever its operands.
    pub(crate) is_always_legal: bool,
    pub(crate) rules: Vec<IndexedRule<'a>>,
    pub(super) bans: Vec<&'a Entry>,
}

impl<'a> Engine<'a> {
    /// Gathers the rules and bans whose root is `kind`.
    #[cold]
    pub(super) fn index(&self, kind: OpKind) -> KindRules<'a> {
        let info = self.cx.info(kind);
        if !info.traits().contains(Traits::PURE) {
            return KindRules { is_allowed: self.target.allows_op(kind), ..KindRules::default() };
        }
        let has_root = |entry: &&Entry| entry.root == info.name() && self.is_enabled(entry.name());
        let (bans, rules): (Vec<_>, Vec<_>) = self.entries().filter(has_root).partition(|entry| entry.is_ban);
        let (is_allowed, is_always_legal) = match self.stage {
            RuleStage::BeforeLowering => (true, true),
            RuleStage::BeforeSplitting(_) => (true, bans.is_empty()),
            RuleStage::Final => {
                let is_allowed = self.target.allows_op(kind);
                (is_allowed, is_allowed && bans.is_empty() && !limits_widths(kind))
            }
        };
        let commutes = info.traits().contains(Traits::COMMUTATIVE);
        let rules = rules.into_iter().map(|entry| self.indexed(entry, commutes));
        let rules = rules.filter(|rule| !(rule.only_if_illegal && is_always_legal)).collect();
        KindRules { is_pure: true, is_allowed, is_always_legal, rules, bans }
    }

    /// The added rules, and then those of the built-in files that are in use.
    fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        let files = BUILT_IN.iter().filter(|(purpose, _)| self.uses_rules_for(*purpose));
        self.rewriting.added.iter().map(|entry| &**entry).chain(files.flat_map(|file| file.1.iter()))
    }

    /// Whether the rules with `purpose` may apply at this stage, on this target.
    pub(crate) fn uses_rules_for(&self, purpose: Purpose) -> bool {
        match (purpose, self.stage) {
            (Purpose::Added, _) => true,
            (_, RuleStage::BeforeLowering) => false,
            (Purpose::Fusion, RuleStage::BeforeSplitting(_)) => self.optimize,
            (Purpose::Splitting | Purpose::Fusion, _) => false,
            (Purpose::Simplification | Purpose::Identity, _) => self.optimize,
            // Choosing instructions for a wide operation is part of splitting it.
            (_, RuleStage::BeforeSplitting(_)) => false,
            (Purpose::Vulkan, RuleStage::Final) => self.target.is_vulkan(),
            (_, RuleStage::Final) => true,
        }
    }

    fn indexed(&self, entry: &'a Entry, commutes: bool) -> IndexedRule<'a> {
        let needs = entry.needs();
        let need_bits = needs.iter().fold(0, |bits, need| bits | need.bit());
        let is_deep = needs.iter().any(|need| matches!(need, Need::Op(_) | Need::Unclear));
        let is_flat = !is_deep && entry.purpose() != Purpose::Added;
        // At the built-in costs, an expansion never beats an instruction that the target has.
        let expands = is_flat && matches!(entry.purpose(), Purpose::Expansion | Purpose::Vulkan);
        let may_win = !self.target.costs.is_empty() || self.costs.latency_weight > 0 || self.prefers(entry.name());
        let only_if_illegal = !self.optimize || expands && !may_win;
        IndexedRule { entry, needs, need_bits, commutes, is_flat, only_if_illegal }
    }
}
