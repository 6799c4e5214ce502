//! The rules, costs and cache of one pass: takes an expression and gives its cheapest legal form.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Context, Flags, OpKind, Result, Traits, Type, Value};

use super::costs::{Costs, limits_widths, suits_width};
use super::extract::Extraction;
use super::fold::is_plain;
use super::form::{Form, Step, Window};
use super::graph::Graph;
use super::known::KnownBits;
use super::library::{BUILT_IN, Entry, Need, Purpose};
use super::matcher::{Terms, search};
use super::saturate::{Offers, Saturation};
use super::{FOLD_CONSTANTS, KNOWN_BITS, Limits, Rewriting, drawing};
use crate::manager::Session;

/// The limits of a window that [is hurried](Window::is_hurried), unless the user's are lower.
const HURRIED: Limits = Limits { nodes: 32, rounds: 2, window: 0 };

/// Where in the pipeline the rules apply.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// Before lowering: only the added rules apply, and every operation is legal.
    Early,
    Final,
}

/// An operand of the operation that [`Engine::cheapest_form`] is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Operand {
    pub(crate) ty: Type,
    pub(crate) constant: Option<Value>,
}

/// What a rule written in Rust asks for doing an operation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    pub(crate) rule: &'static str,
    pub(crate) cost: u32,
}

/// A rule, with what can be told of it without reading it.
pub(crate) struct Candidate<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) needs: SmallVec<[Need; 3]>,
    pub(crate) need_bits: u64,
    pub(crate) commutes: bool,
    /// Whether it is built in and its left side is one operation, so that its match adds nothing to a window.
    pub(crate) is_flat: bool,
    pub(crate) only_if_illegal: bool,
}

impl Candidate<'_> {
    /// Whether each operand meets its need, in either order if the root commutes.
    #[inline]
    pub(crate) fn may_match<T: Copy + Eq>(&self, operands: &[T], meets: impl Fn(usize, Need) -> bool) -> bool {
        let meets = |position: usize, need: Need| match need {
            Need::Nothing | Need::Unclear => true,
            Need::Repeat => operands.windows(2).any(|pair| pair[0] == pair[1]),
            _ => position < operands.len() && meets(position, need),
        };
        let in_order = |swap: usize| {
            self.needs
                .iter()
                .enumerate()
                .all(|(index, &need)| meets(if index < 2 { index ^ swap } else { index }, need))
        };
        in_order(0) || self.commutes && in_order(1)
    }

    pub(crate) fn may_match_in(&self, graph: &Graph<'_>, operands: &[Id]) -> bool {
        self.may_match(operands, |position, need| match need {
            Need::Op(kind) => !graph.shapes(operands[position], kind, false).is_empty(),
            _ => graph.facts(operands[position]).constant.is_some(),
        })
    }
}

/// All that the engine knows about one kind of operation.
#[derive(Default)]
pub(crate) struct Kind<'a> {
    pub(crate) is_pure: bool,
    is_allowed: bool,
    /// Whether it is legal whatever its operands.
    pub(crate) is_always_legal: bool,
    pub(crate) rules: Vec<Candidate<'a>>,
    bans: Vec<&'a Entry>,
}

/// What became of a window.
pub(crate) struct Choice {
    /// `None` if the window stays as it is.
    pub(crate) form: Option<Form>,
    /// See [`Form::existing`].
    pub(crate) existing: Vec<Option<u32>>,
    /// What the window cost; `None` if it was illegal.
    pub(crate) old_cost: Option<u64>,
    pub(crate) reached_limit: bool,
    pub(crate) drawing: Option<String>,
}

pub(crate) struct Engine<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) session: &'a Session<'a>,
    pub(crate) rewriting: &'a Rewriting,
    pub(crate) stage: Stage,
    pub(crate) optimize: bool,
    pub(crate) folds: bool,
    pub(crate) uses_known_bits: bool,
    pub(crate) gives_reasons: bool,
    costs: Costs,
    /// By dialect, then by operation.
    kinds: Vec<Vec<OnceLock<Box<Kind<'a>>>>>,
    unregistered: Kind<'a>,
    choices: RwLock<FxHashMap<Window, Arc<Choice>>>,
    /// How often each rule has been explained.
    pub(crate) counts: Mutex<BTreeMap<String, usize>>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(cx: &'a Context, session: &'a Session<'a>) -> Result<Engine<'a>> {
        let rewriting = session.rewriting;
        let slots = |count: usize| std::iter::repeat_with(OnceLock::new).take(count).collect();
        Ok(Engine {
            cx,
            session,
            rewriting,
            stage: Stage::Final,
            optimize: session.optimize,
            folds: rewriting.is_enabled(FOLD_CONSTANTS),
            uses_known_bits: rewriting.is_enabled(KNOWN_BITS),
            gives_reasons: session.explain,
            costs: Costs::new(cx, session.target)?,
            kinds: cx.dialects().iter().map(|dialect| slots(dialect.ops().count())).collect(),
            unregistered: Kind::default(),
            choices: RwLock::default(),
            counts: Mutex::default(),
        })
    }

    pub(crate) fn has_added_rules(&self) -> bool {
        !self.rewriting.added.is_empty()
    }

    #[inline]
    pub(crate) fn kind(&self, kind: OpKind) -> &Kind<'a> {
        let dialect = self.cx.dialects().iter().position(|dialect| dialect.contains(kind));
        let slot = dialect.and_then(|dialect| self.kinds[dialect].get(kind.index()));
        slot.map_or(&self.unregistered, |slot| slot.get_or_init(|| Box::new(self.study(kind))))
    }

    #[cold]
    fn study(&self, kind: OpKind) -> Kind<'a> {
        let (info, target) = (self.cx.info(kind), self.session.target);
        if !info.traits().contains(Traits::PURE) {
            return Kind { is_allowed: target.allows_op(kind), ..Kind::default() };
        }
        let is_final = self.stage == Stage::Final;
        let is_allowed = !is_final || target.allows_op(kind);
        let files = BUILT_IN.iter().filter(|(purpose, _)| match purpose {
            Purpose::Vulkan => is_final && target.is_vulkan(),
            Purpose::Simplification => is_final && self.optimize,
            _ => is_final,
        });
        let entries = self.rewriting.added.iter().map(|entry| &**entry).chain(files.flat_map(|file| file.1.iter()));
        let entries = entries.filter(|entry| entry.root == info.name() && self.rewriting.is_enabled(entry.name()));
        let (bans, rules): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_ban);
        let is_always_legal = !is_final || is_allowed && bans.is_empty() && !limits_widths(kind);
        let candidate = |entry: &'a Entry| {
            let needs = entry.needs();
            let is_deep = needs.iter().any(|need| matches!(need, Need::Op(_) | Need::Unclear));
            let is_flat = !is_deep && entry.purpose() != Purpose::Added;
            let expands = is_flat && matches!(entry.purpose(), Purpose::Expansion | Purpose::Vulkan);
            let only_if_illegal = !self.optimize || expands && target.costs.is_empty();
            let commutes = info.traits().contains(Traits::COMMUTATIVE);
            (!(only_if_illegal && is_always_legal)).then_some(Candidate {
                entry,
                need_bits: needs.iter().fold(0, |bits, need| bits | need.bit()),
                needs,
                commutes,
                is_flat,
                only_if_illegal,
            })
        };
        let rules = rules.into_iter().filter_map(candidate).collect();
        Kind { is_pure: true, is_allowed, is_always_legal, rules, bans }
    }

    /// Whether the target has the operation `kind` that makes `term` from `operands`, given that it has their types.
    pub(crate) fn is_legal<T: Terms>(
        &self,
        terms: &T,
        term: T::Term,
        kind: OpKind,
        operands: &[T::Term],
    ) -> Result<bool> {
        let info = self.kind(kind);
        if info.is_always_legal || !info.is_allowed {
            return Ok(info.is_always_legal);
        }
        for ban in &info.bans {
            if search(terms, ban.rule()?, term, |_| ControlFlow::Break(())).is_break() {
                return Ok(false);
            }
        }
        let mut widths = operands.iter().chain([&term]).filter_map(|&term| self.cx.int_width(terms.type_of(term)));
        Ok(widths.all(|width| suits_width(self.session.target, kind, width)))
    }

    /// The cost of the operation of `class`; `None` if it is illegal.
    pub(crate) fn price(&self, graph: &Graph<'_>, class: Id, kind: OpKind, operands: &[Id]) -> Result<Option<u32>> {
        let types: SmallVec<[Type; 4]> = operands.iter().chain([&class]).map(|&class| graph.type_of(class)).collect();
        let has_types =
            || self.stage == Stage::Early || types.iter().all(|&ty| self.session.target.has_type(self.cx, ty));
        Ok((self.is_legal(graph, class, kind, operands)? && has_types()).then(|| self.costs.of(self.cx, kind, &types)))
    }

    /// A graph of one operation.
    fn graph_of(&self, kind: OpKind, result: Type, operands: &[Operand]) -> (Graph<'a>, Id, SmallVec<[Id; 3]>) {
        let mut graph = Graph::new(self.cx, self.session.target);
        let add = |(index, operand): (u32, &Operand)| match operand.constant.filter(|&value| is_plain(self.cx, value)) {
            Some(constant) => graph.add_constant(constant),
            None => graph.add_input(index, operand.ty, KnownBits::UNKNOWN),
        };
        let children: SmallVec<[Id; 3]> = (0..).zip(operands).map(add).collect();
        let root = graph.add_op(kind, Flags::empty(), result, children.clone());
        (graph, root, children)
    }

    /// What one operation costs as it stands; `None` if it is illegal.
    pub(crate) fn cost(&self, kind: OpKind, result: Type, operands: &[Type]) -> Option<u32> {
        let operands: SmallVec<[_; 3]> = operands.iter().map(|&ty| Operand { ty, constant: None }).collect();
        let (graph, root, children) = self.graph_of(kind, result, &operands);
        self.price(&graph, root, kind, &children).ok().flatten()
    }

    /// The cheapest legal form of one operation, by the rules and by what `offers` can do; `None` if it has none.
    pub(crate) fn cheapest_form(
        &self,
        kind: OpKind,
        result: Type,
        operands: &[Operand],
        offers: Offers<'_>,
    ) -> Result<Option<Form>> {
        let (mut graph, root, _) = self.graph_of(kind, result, operands);
        Saturation { engine: self, graph: &mut graph, offers: Some(offers) }.run(self.rewriting.limits)?;
        let Some(extraction) = Extraction::new(self, &graph, root)? else { return Ok(None) };
        let (form, illegal) = Form::extracted(&graph, &extraction, graph.egraph.find(root).into());
        Ok(illegal.is_empty().then_some(form))
    }

    /// What becomes of `window`. The answer depends on nothing else, so it does not matter which thread asks first.
    pub(crate) fn choose(&self, window: &Window) -> Result<Arc<Choice>> {
        if let Some(choice) = self.choices.read().unwrap_or_else(PoisonError::into_inner).get(window) {
            return Ok(choice.clone());
        }
        let choice = Arc::new(self.solve(window)?);
        self.choices.write().unwrap_or_else(PoisonError::into_inner).insert(window.clone(), choice.clone());
        Ok(choice)
    }

    fn solve(&self, window: &Window) -> Result<Choice> {
        let mut graph = Graph::new(self.cx, self.session.target);
        let (mut classes, mut old_cost): (Vec<Id>, _) = (Vec::new(), Some(0));
        for (index, (step, shared)) in (0..).zip(window.steps.iter().zip(&window.shared)) {
            let children: SmallVec<[Id; 3]> =
                step.operands().iter().map(|&operand| classes[operand as usize]).collect();
            classes.push(match *step {
                Step::Constant(value) => graph.add_constant(value),
                Step::Input { ty, .. } | Step::Offered { ty, .. } => {
                    graph.add_input(index, ty, shared.unwrap_or_default())
                }
                Step::Op { kind, flags, ty, .. } => {
                    let class = graph.add_op(kind, flags, ty, children.clone());
                    if let Some(known) = *shared {
                        let input = graph.add_input(index, ty, known);
                        graph.egraph.union(class, input);
                    } else {
                        let cost = self.price(&graph, class, kind, &children)?;
                        old_cost = old_cost.zip(cost).map(|(sum, cost)| sum + u64::from(cost));
                    }
                    class
                }
            });
        }
        let mut limits = self.rewriting.limits;
        if window.is_hurried {
            (limits.nodes, limits.rounds) = (limits.nodes.min(HURRIED.nodes), limits.rounds.min(HURRIED.rounds));
        }
        let reached_limit = !Saturation { engine: self, graph: &mut graph, offers: None }.run(limits)?;
        let mut choice = Choice { form: None, existing: Vec::new(), old_cost, reached_limit, drawing: None };
        let root = graph.egraph.find(classes[classes.len() - 1]);
        let Some(extraction) = Extraction::new(self, &graph, root)? else { return Ok(choice) };
        choice.drawing = self.rewriting.draw.then(|| drawing::draw(&graph, &extraction, window));
        let (form, illegal) = Form::extracted(&graph, &extraction, root.into());
        let existing = form.existing(window);
        let is_unchanged = existing.last() == Some(&Some(classes.len() as u32 - 1));
        let adds_illegal = illegal.iter().any(|&step| existing[step as usize].is_none());
        if !is_unchanged && !adds_illegal && old_cost.is_none_or(|old_cost| form.cost <= old_cost) {
            (choice.form, choice.existing) = (Some(form), existing);
        }
        Ok(choice)
    }
}
