//! Matches a rule's left side, on the IR to see whether an e-graph is worth building, and then in the e-graph.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use spirula_core::{Context, Flags, OpKind, Type, Value};
use spirula_spv::Target;

use super::language::condition::{Bindings, Feature};
use super::language::{LEFT_NODES, Pattern, Rule};
use crate::analysis::KnownBits;

/// How many forms one search may try. Commutative operations and large e-classes multiply the possibilities.
const FUEL: u32 = 2048;

/// An operation that may stand for a term.
pub(crate) struct Application<T> {
    /// The term whose own operation it is.
    pub(crate) owner: T,
    pub(crate) flags: Flags,
    pub(crate) operands: SmallVec<[T; 3]>,
}

/// Where rules are matched.
pub(crate) trait Terms {
    type Term: Copy + Eq;

    fn cx(&self) -> &Context;
    fn target(&self) -> &Target;
    fn type_of(&self, term: Self::Term) -> Type;
    /// The scalar that is in every lane, if that is known.
    fn constant(&self, term: Self::Term) -> Option<Value>;
    fn known(&self, term: Self::Term) -> KnownBits;
    /// The operations of `kind` that may stand for `term`; for a rule's root, only the term's own.
    fn applications(&self, term: Self::Term, kind: OpKind, is_root: bool) -> SmallVec<[Application<Self::Term>; 1]>;

    /// See [`Bindings::is_invariant`].
    fn is_invariant(&self, term: Self::Term) -> bool {
        self.constant(term).is_some()
    }

    fn limb_width(&self) -> u32 {
        if self.target().has_int(64) { 64 } else { 32 }
    }
}

/// The terms that the nodes of a left side stand for.
pub(crate) struct Match<'a, T: Terms> {
    terms: &'a T,
    pub(crate) bound: [T::Term; LEFT_NODES],
    /// For each operation, the owner of the application that matched.
    pub(crate) owners: [T::Term; LEFT_NODES],
    /// For each operation, all its flags.
    pub(crate) flags: [Flags; LEFT_NODES],
    fuel: u32,
}

/// Calls `found` with each match of `rule` at `root`, until it breaks.
pub(crate) fn search<T: Terms>(
    terms: &T,
    rule: &Rule,
    root: T::Term,
    mut found: impl FnMut(&Match<'_, T>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    Match::at(terms, root).solve(rule, rule.left + 1, 0, &mut found)
}

impl<'a, T: Terms> Match<'a, T> {
    /// The start of a match, in which every node stands for `root`.
    pub(crate) fn at(terms: &'a T, root: T::Term) -> Self {
        let (bound, flags) = ([root; LEFT_NODES], [Flags::empty(); LEFT_NODES]);
        Match { terms, bound, owners: bound, flags, fuel: FUEL }
    }

    /// Matches the operations before `end`, last first, so that each is bound before its turn. `taken` has a bit for
    /// each node that is bound.
    fn solve(
        &mut self,
        rule: &Rule,
        end: usize,
        taken: u32,
        found: &mut impl FnMut(&Self) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let next = rule.nodes[..end].iter().enumerate().rev().find_map(|(node, pattern)| match pattern {
            Pattern::Op { kind, flags, commutes, operands, .. } => Some((node, *kind, *flags, *commutes, operands)),
            _ => None,
        });
        let Some((node, kind, flags, commutes, operands)) = next else {
            return if rule.admits(self) { found(self) } else { ControlFlow::Continue(()) };
        };
        for mut application in self.terms.applications(self.bound[node], kind, node == rule.left) {
            if !application.flags.contains(flags) || application.operands.len() != operands.len() || self.fuel == 0 {
                continue;
            }
            self.fuel -= 1;
            (self.owners[node], self.flags[node]) = (application.owner, application.flags);
            if let Some(taken) = self.bind(rule, operands, &application.operands, taken) {
                self.solve(rule, node, taken, found)?;
            }
            if commutes && application.operands[0] != application.operands[1] {
                application.operands.swap(0, 1);
                if let Some(taken) = self.bind(rule, operands, &application.operands, taken) {
                    self.solve(rule, node, taken, found)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn bind(&mut self, rule: &Rule, nodes: &[usize], terms: &[T::Term], mut taken: u32) -> Option<u32> {
        for (&node, &term) in nodes.iter().zip(terms) {
            let fits = match rule.nodes[node] {
                _ if taken & 1 << node != 0 => self.bound[node] == term,
                Pattern::Literal(ref literal) => literal.spells(self.terms.cx(), self.terms.constant(term)?),
                _ => true,
            };
            if !fits {
                return None;
            }
            self.bound[node] = term;
            taken |= 1 << node;
        }
        Some(taken)
    }
}

impl<T: Terms> Bindings for Match<'_, T> {
    fn cx(&self) -> &Context {
        self.terms.cx()
    }

    fn type_of(&self, node: usize) -> Type {
        self.terms.type_of(self.bound[node])
    }

    fn constant(&self, node: usize) -> Option<Value> {
        self.terms.constant(self.bound[node])
    }

    fn known(&self, node: usize) -> KnownBits {
        self.terms.known(self.bound[node])
    }

    fn is_invariant(&self, node: usize) -> bool {
        self.terms.is_invariant(self.bound[node])
    }

    fn limb_width(&self) -> u32 {
        self.terms.limb_width()
    }

    fn has(&self, feature: Feature) -> bool {
        let target = self.terms.target();
        match feature {
            Feature::OpenCl => !target.is_vulkan(),
            Feature::Vulkan => target.is_vulkan(),
            Feature::FusedGlslFma => target.fused_glsl_fma,
            Feature::WideDivision => target.wide_division,
            Feature::Accurate(kind) => target.is_accurate(kind),
            Feature::Op(kind) => target.allows_op(kind),
            Feature::Int(width) => target.has_int(width),
        }
    }
}
