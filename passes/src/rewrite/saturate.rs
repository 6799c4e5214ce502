//! Applies rules to an e-graph until nothing changes or a count runs out.

use std::ops::ControlFlow;

use egg::Id;
use smallvec::{SmallVec, smallvec};
use spirula_core::{Flags, OpKind, Result, Type, Value};
use spirula_spv as spv;

use super::engine::Engine;
use super::graph::{Graph, Head, Reasons};
use super::language::instance::{Forms, RightSide};
use super::language::{Pattern, Rule};
use super::library::Purpose;
use super::matcher::{Application, Match, Terms, search};
use super::{FOLD_CONSTANTS, KNOWN_BITS, Limits};
use crate::expression::fold;

/// The built-in rules for illegal operations always finish, far below this.
const LEGALITY: Limits = Limits { nodes: 100_000, rounds: 64, window: 0 };

/// The most matches of one rule at one class in one round.
const MATCHES: usize = 32;

/// Which rules apply.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Those whose root is illegal.
    Legality,
    /// The built-in ones among them.
    BuiltInLegality,
    All,
}

/// A right side, with all that it needs from the match.
struct Instance<'a> {
    /// The class of each node of the left side.
    bound: SmallVec<[Id; 8]>,
    right: RightSide,
    /// Whether the match followed no offer.
    is_direct: bool,
    reasons: Reasons<'a>,
}

pub(crate) struct Saturation<'a, 'g> {
    pub(crate) engine: &'g Engine<'a>,
    pub(crate) graph: &'g mut Graph<'a>,
}

impl<'a> Saturation<'a, '_> {
    /// Returns false if `limits` were reached. Legal forms are found regardless.
    pub(crate) fn run(mut self, limits: Limits) -> Result<bool> {
        self.graph.original_size = self.graph.size();
        let mut is_complete = true;
        if self.engine.legalises() {
            if self.engine.has_added_rules() {
                is_complete &= self.run_phase(Phase::Legality, limits)?;
            }
            is_complete &= self.run_phase(Phase::BuiltInLegality, LEGALITY)?;
        }
        if self.engine.optimize {
            is_complete &= self.run_phase(Phase::All, limits)?;
        }
        self.graph.rebuild();
        Ok(is_complete)
    }

    fn run_phase(&mut self, phase: Phase, limits: Limits) -> Result<bool> {
        let most = self.graph.size().saturating_add(limits.nodes);
        for _ in 0..limits.rounds {
            let (mut changed, mut next) = (false, 0);
            while next < self.graph.size() {
                if self.graph.size() > most {
                    return Ok(false);
                }
                let class = Id::from(next);
                changed |= self.graph.egraph.find(class) == class && self.rewrite(class, phase, most)?;
                next += 1;
            }
            if !changed {
                return Ok(true);
            }
            self.graph.rebuild();
        }
        Ok(false)
    }

    fn rewrite(&mut self, class: Id, phase: Phase, most: usize) -> Result<bool> {
        // A value that the program has anyway has had its own turn.
        let is_input = self.graph.has_node(class, |head| matches!(head, Head::Input(_)));
        let Some((kind, operation)) = self.graph.operation(class).filter(|_| !is_input) else { return Ok(false) };
        if let Some((constant, reasons)) = self.constant_value(class, kind, &operation) {
            let form = self.graph.add_constant(constant);
            return Ok(self.graph.collapse(class, form, reasons));
        }
        let is_illegal = self.engine.price(self.graph, class, kind, &operation.operands)?.is_none();
        if phase != Phase::All && !is_illegal {
            return Ok(false);
        }
        let mut changed = false;
        for candidate in &self.engine.kind(kind).rules {
            let entry = candidate.entry;
            if phase == Phase::BuiltInLegality && entry.purpose() == Purpose::Added
                || candidate.only_if_illegal && !is_illegal
                || !candidate.may_match_in(self.graph, &operation.operands)
            {
                continue;
            }
            let rule = entry.rule()?;
            let mut instances = Vec::new();
            let _ = search(self.graph, rule, class, |found| {
                instances.extend(self.instance(entry.name(), rule, found));
                if instances.len() == MATCHES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            for instance in instances {
                let Some(right) = rule.right.filter(|_| self.graph.size() <= most) else { return Ok(true) };
                let form = instance.right.build(rule, &instance.bound, self.graph);
                if self.graph.facts(form).constant.is_some() || right <= rule.left && instance.is_direct {
                    return Ok(self.graph.collapse(class, form, instance.reasons) || changed);
                }
                changed |= self.graph.offer(class, form, instance.reasons);
            }
        }
        Ok(changed)
    }

    /// The constant that `class` is, if its operands, its known bits or one of its forms tell.
    fn constant_value(&self, class: Id, kind: OpKind, operation: &Application<Id>) -> Option<(Value, Reasons<'a>)> {
        let (graph, cx) = (&*self.graph, self.graph.cx);
        let facts = graph.facts(class);
        let folded = || {
            let constants = operation.operands.iter().map(|&operand| graph.facts(operand).constant);
            let constants: SmallVec<[Value; 3]> = constants.collect::<Option<_>>()?;
            let is_float = |&class: &Id| cx.float_kind(graph.type_of(class)).is_some();
            let rounds = kind != spv::Bitcast && operation.operands.iter().chain([&class]).any(is_float);
            let may_fold = self.engine.folds && (self.engine.optimize || !rounds);
            Some((may_fold.then(|| fold(cx, kind, operation.flags, facts.ty, &constants))??, smallvec![FOLD_CONSTANTS]))
        };
        let known = || {
            let constant = facts.known.constant(cx, facts.ty).filter(|_| self.engine.uses_known_bits)?;
            Some((constant, smallvec![KNOWN_BITS]))
        };
        let offered = || {
            let constant =
                |(offer, form): (usize, Id)| Some((graph.facts(form).constant?, graph.offers[offer].clone()));
            graph.offers_of(class).find_map(constant)
        };
        folded().or_else(known).or_else(offered)
    }

    /// `None` if a type or a literal of the right side does not exist for this match.
    fn instance(&self, name: &'a str, rule: &Rule, found: &Match<'_, Graph<'a>>) -> Option<Instance<'a>> {
        let right = rule.right_side(found)?;
        let (mut is_direct, mut reasons) = (true, Reasons::new());
        for node in 0..rule.left {
            let is_op = matches!(rule.nodes[node], Pattern::Op { .. });
            let (class, form) = (found.bound[node], if is_op { found.owners[node] } else { found.bound[node] });
            is_direct &= class == form;
            if self.engine.reports() {
                reasons.extend(self.graph.reasons(class, form));
            }
        }
        if self.engine.reports() {
            let mut distinct = Reasons::new();
            reasons.iter().for_each(|&reason| distinct.extend(Some(reason).filter(|r| !distinct.contains(r))));
            reasons = distinct;
        }
        reasons.push(name);
        Some(Instance { bound: found.bound[..=rule.left].into(), right, is_direct, reasons })
    }
}

impl Forms for Graph<'_> {
    type Term = Id;

    fn make_constant(&mut self, value: Value) -> Id {
        self.add_constant(value)
    }

    fn make_operation(&mut self, kind: OpKind, flags: Flags, ty: Type, operands: SmallVec<[Id; 3]>) -> Id {
        self.add_op(kind, flags, ty, operands)
    }
}
