//! Applies rules to an e-graph until nothing changes or a count runs out.

use std::ops::ControlFlow;

use egg::Id;
use smallvec::{SmallVec, smallvec};
use spirula_core::{Context, Flags, OpKind, Result, Type, Value};
use spirula_spv as spv;

use super::choice::Offer;
use super::engine::Engine;
use super::fold::fold;
use super::form::OperandSummary;
use super::graph::{Graph, Head, Price, Reasons};
use super::known::tracked_width;
use super::language::condition::Bindings;
use super::language::{Literal, Pattern, Rule};
use super::library::Purpose;
use super::matcher::{Application, Match, Terms, search};
use super::{FOLD_CONSTANTS, KNOWN_BITS, Limits};

/// The built-in rules for illegal operations always finish, far below this.
const LEGALITY: Limits = Limits { nodes: 100_000, rounds: 64, window: 0 };

/// The most matches of one rule at one class in one round.
const MATCHES: usize = 32;

/// The rules written in Rust that can do an operation, with their costs.
pub(crate) type Offers<'a> = &'a dyn Fn(OpKind, Type, &[OperandSummary]) -> Vec<Offer>;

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
    /// For each node of the right side, its type, and its value if it is a literal.
    nodes: SmallVec<[(Type, Option<Value>); 8]>,
    inherited: Flags,
    /// Whether the match followed no offer.
    is_direct: bool,
    reasons: Reasons<'a>,
}

pub(crate) struct Saturation<'a, 'g> {
    pub(crate) engine: &'g Engine<'a>,
    pub(crate) graph: &'g mut Graph<'a>,
    pub(crate) offers: Option<Offers<'g>>,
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
        let Some((kind, shape)) = self.graph.operation(class).filter(|_| !is_input) else { return Ok(false) };
        if let Some((constant, reasons)) = self.constant_value(class, kind, &shape) {
            let form = self.graph.add_constant(constant);
            return Ok(self.graph.collapse(class, form, reasons));
        }
        let is_illegal = self.engine.price(self.graph, class, kind, &shape.operands)?.is_none();
        if phase != Phase::All && !is_illegal {
            return Ok(false);
        }
        self.add_prices(class, kind, &shape);
        let mut changed = false;
        for candidate in &self.engine.kind(kind).rules {
            let entry = candidate.entry;
            if phase == Phase::BuiltInLegality && entry.purpose() == Purpose::Added
                || candidate.only_if_illegal && !is_illegal
                || !candidate.may_match_in(self.graph, &shape.operands)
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
                let form = self.build(rule, right, &instance);
                if self.graph.facts(form).constant.is_some() || right <= rule.left && instance.is_direct {
                    return Ok(self.graph.collapse(class, form, instance.reasons) || changed);
                }
                changed |= self.graph.offer(class, form, instance.reasons);
            }
        }
        Ok(changed)
    }

    /// The constant that `class` is, if its operands, its known bits or one of its forms tell.
    fn constant_value(&self, class: Id, kind: OpKind, shape: &Application<Id>) -> Option<(Value, Reasons<'a>)> {
        let (graph, cx) = (&*self.graph, self.graph.cx);
        let facts = graph.facts(class);
        let folded = || {
            let constants = shape.operands.iter().map(|&operand| graph.facts(operand).constant);
            let constants: SmallVec<[Value; 3]> = constants.collect::<Option<_>>()?;
            let is_float = |&class: &Id| cx.float_kind(graph.type_of(class)).is_some();
            let rounds = kind != spv::Bitcast && shape.operands.iter().chain([&class]).any(is_float);
            let may_fold = self.engine.folds && (self.engine.optimize || !rounds);
            Some((may_fold.then(|| fold(cx, kind, shape.flags, facts.ty, &constants))??, smallvec![FOLD_CONSTANTS]))
        };
        let known = || {
            let bits = facts.known.value(tracked_width(cx, facts.ty)?).filter(|_| self.engine.uses_known_bits)?;
            Some((cx.int(facts.ty, bits), smallvec![KNOWN_BITS]))
        };
        let offered = || {
            let constant =
                |(offer, form): (usize, Id)| Some((graph.facts(form).constant?, graph.offers[offer].clone()));
            graph.offers_of(class).find_map(constant)
        };
        folded().or_else(known).or_else(offered)
    }

    fn add_prices(&mut self, class: Id, kind: OpKind, shape: &Application<Id>) {
        let is_priced = self.graph.has_node(class, |head| matches!(head, Head::Priced(_)));
        let Some(offers) = self.offers.filter(|_| !is_priced) else { return };
        let operands: Vec<_> = shape.operands.iter().map(|&operand| self.graph.summary(operand)).collect();
        for (index, Offer { rule, cost }) in (0..).zip(offers(kind, self.graph.type_of(class), &operands)) {
            if self.engine.rewriting.is_enabled(rule) {
                self.graph.add_price(class, Price { rule, cost, kind, index }, shape.operands.clone());
            }
        }
    }

    /// `None` if a type or a literal of the right side does not exist for this match.
    fn instance(&self, name: &'a str, rule: &Rule, found: &Match<'_, Graph<'a>>) -> Option<Instance<'a>> {
        let nodes = rule.right_nodes(found)?;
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
        let inherited = rule.inherited_flags(found, &found.flags);
        Some(Instance { bound: found.bound[..=rule.left].into(), nodes, inherited, is_direct, reasons })
    }

    fn build(&mut self, rule: &Rule, right: usize, instance: &Instance<'_>) -> Id {
        let mut classes = instance.bound.clone();
        for (pattern, &(ty, constant)) in rule.nodes[rule.left + 1..].iter().zip(&instance.nodes) {
            let class = match (pattern, constant) {
                (Pattern::Op { kind, flags, inherits, operands, .. }, _) => {
                    let children: SmallVec<[Id; 3]> = operands.iter().map(|&operand| classes[operand]).collect();
                    if is_conversion(*kind) && self.graph.type_of(children[0]) == ty {
                        children[0]
                    } else {
                        let inherited = if *inherits { instance.inherited } else { Flags::empty() };
                        self.graph.add_op(*kind, *flags | inherited, ty, children)
                    }
                }
                (_, constant) => self.graph.add_constant(constant.unwrap_or_else(|| self.graph.cx.undef(ty))),
            };
            classes.push(class);
        }
        classes[right]
    }
}

/// Whether `kind` must change the type of its operand, and so stands for nothing where a rule makes it keep it.
pub(crate) fn is_conversion(kind: OpKind) -> bool {
    matches!(kind, spv::UConvert | spv::SConvert | spv::FConvert | spv::Bitcast)
}

/// Whether `kind` can make a `result` of a `source`, where that takes more than their being numbers.
pub(crate) fn widths_fit(cx: &Context, kind: OpKind, source: Type, result: Type) -> bool {
    match kind {
        spv::Bitcast => cx.scalar_width(source) == cx.scalar_width(result),
        spv::ocl::u_upsample | spv::ocl::s_upsample => {
            cx.int_width(source).map(|width| 2 * width) == cx.int_width(result)
        }
        _ => true,
    }
}

impl Rule {
    /// The type of each node of the right side, and its value if it is a literal; `None` if one does not exist.
    pub(crate) fn right_nodes(&self, found: &impl Bindings) -> Option<SmallVec<[(Type, Option<Value>); 8]>> {
        let cx = found.cx();
        let node = |node: usize| {
            let ty = self.type_of(node, found)?;
            let literal = match &self.nodes[node] {
                Pattern::Literal(literal) => *literal,
                Pattern::Computed(number) => Literal::Integer(number.evaluate(found)?),
                Pattern::Op { kind, operands, .. } => {
                    let source = operands.first().map_or(Some(ty), |&operand| self.type_of(operand, found))?;
                    return widths_fit(cx, *kind, source, ty).then_some((ty, None));
                }
                Pattern::Variable(_) => return None,
            };
            Some((ty, Some(literal.constant(cx, ty)?)))
        };
        (self.left + 1..self.nodes.len()).map(node).collect()
    }

    /// The fast-math flags that all the left side's operations on floats have, given the `flags` of each node.
    pub(crate) fn inherited_flags(&self, bindings: &impl Bindings, flags: &[Flags]) -> Flags {
        let is_float = |&node: &usize| bindings.cx().float_kind(bindings.type_of(node)).is_some();
        let of_floats = (0..=self.left).filter_map(|node| match &self.nodes[node] {
            Pattern::Op { operands, .. } if operands.iter().any(is_float) => Some(flags[node]),
            _ => None,
        });
        of_floats.reduce(Flags::intersection).unwrap_or_default() & Flags::FAST
    }
}
