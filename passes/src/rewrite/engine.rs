//! The rules and costs of one pass: which operations are legal, and what each costs.
//!
//! `index` finds the rules for an operation, `choice` gives an expression its cheapest form, and `explain` tells of it.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Context, OpKind, Result, Traits, Type};
use spirula_spv::Target;

use super::choice::Choice;
use super::costs::{Costs, suits_width};
use super::explain::Journal;
use super::form::OperandSummary;
use super::graph::Graph;
use super::index::KindRules;
use super::matcher::{Terms, search};
use super::window::Window;
use super::{FOLD_CONSTANTS, KNOWN_BITS, Rewriting};

/// What an engine needs to know of a compilation.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) target: &'a Target,
    pub(crate) rewriting: &'a Rewriting,
    pub(crate) optimize: bool,
    pub(crate) explain: bool,
}

/// What an elementwise operation with this result and these operands costs once it is split; `None` if it cannot be.
pub(crate) type SplitPrice<'a> = &'a (dyn Fn(OpKind, Type, &[OperandSummary]) -> Option<u32> + Sync);

/// Where in the pipeline the rules apply.
#[derive(Clone, Copy)]
pub(crate) enum RuleStage<'a> {
    /// Only the added rules apply, and every operation is legal.
    BeforeLowering,
    /// Added rules and simplifications apply to integers that are about to be split. Only a `forbid` makes one illegal.
    BeforeSplitting(SplitPrice<'a>),
    /// All rules apply, and the target decides what is legal.
    Final,
}

pub(crate) struct Engine<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) target: &'a Target,
    pub(crate) rewriting: &'a Rewriting,
    pub(crate) stage: RuleStage<'a>,
    pub(crate) optimize: bool,
    pub(crate) explains: bool,
    pub(crate) folds: bool,
    pub(crate) uses_known_bits: bool,
    pub(crate) costs: Costs,
    /// By dialect, then by operation. Each is filled when the operation is first met.
    kinds: Vec<Vec<OnceLock<Box<KindRules<'a>>>>>,
    unregistered: KindRules<'a>,
    pub(super) choices: RwLock<FxHashMap<Window, Arc<Choice>>>,
    pub(super) journal: Mutex<Journal>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(cx: &'a Context, settings: Settings<'a>, stage: RuleStage<'a>) -> Result<Engine<'a>> {
        let Settings { target, rewriting, optimize, explain } = settings;
        let is_enabled = |rule| rewriting.applies_for(target, rule);
        let empty_slots = |count: usize| std::iter::repeat_with(OnceLock::new).take(count).collect();
        Ok(Engine {
            cx,
            target,
            rewriting,
            stage,
            optimize,
            explains: explain,
            folds: is_enabled(FOLD_CONSTANTS),
            uses_known_bits: is_enabled(KNOWN_BITS),
            costs: Costs::new(cx, target)?,
            kinds: cx.dialects().iter().map(|dialect| empty_slots(dialect.ops().count())).collect(),
            unregistered: KindRules::default(),
            choices: RwLock::default(),
            journal: Mutex::default(),
        })
    }

    pub(crate) fn has_added_rules(&self) -> bool {
        !self.rewriting.added.is_empty()
    }

    pub(crate) fn is_enabled(&self, rule: &str) -> bool {
        self.rewriting.applies_for(self.target, rule)
    }

    /// Whether a legal form from `rule` wins whatever it costs.
    pub(crate) fn prefers(&self, rule: &str) -> bool {
        self.target.preferred_rules.iter().any(|name| name == rule)
    }

    /// Whether an operation can be illegal at this stage.
    pub(crate) fn legalises(&self) -> bool {
        !matches!(self.stage, RuleStage::BeforeLowering)
    }

    #[inline]
    pub(crate) fn kind(&self, kind: OpKind) -> &KindRules<'a> {
        let dialect = self.cx.dialects().iter().position(|dialect| dialect.contains(kind));
        let slot = dialect.and_then(|dialect| self.kinds[dialect].get(kind.index()));
        slot.map_or(&self.unregistered, |slot| slot.get_or_init(|| Box::new(self.index(kind))))
    }

    /// Whether the target has the operation `kind` that makes `term` from `operands`, given that it has their types.
    pub(crate) fn is_legal<T: Terms>(
        &self,
        terms: &T,
        term: T::Term,
        kind: OpKind,
        operands: &[T::Term],
    ) -> Result<bool> {
        let rules = self.kind(kind);
        if rules.is_always_legal || !rules.is_allowed {
            return Ok(rules.is_always_legal);
        }
        for ban in &rules.bans {
            if search(terms, ban.rule()?, term, |_| ControlFlow::Break(())).is_break() {
                return Ok(false);
            }
        }
        let mut widths = operands.iter().chain([&term]).filter_map(|&term| self.cx.int_width(terms.type_of(term)));
        Ok(!matches!(self.stage, RuleStage::Final) || widths.all(|width| suits_width(self.target, kind, width)))
    }

    /// The cost of the operation of `class`; `None` if it is illegal.
    pub(crate) fn price(&self, graph: &Graph<'_>, class: Id, kind: OpKind, operands: &[Id]) -> Result<Option<u32>> {
        if !self.is_legal(graph, class, kind, operands)? {
            return Ok(None);
        }
        let types: SmallVec<[Type; 4]> = operands.iter().chain([&class]).map(|&class| graph.type_of(class)).collect();
        Ok(match self.stage {
            RuleStage::BeforeSplitting(price) if self.cx.has_traits(kind, Traits::ELEMENTWISE) => {
                let operands: SmallVec<[_; 3]> = operands.iter().map(|&operand| graph.summary(operand)).collect();
                price(kind, graph.type_of(class), &operands)
            }
            RuleStage::Final if !types.iter().all(|&ty| self.target.has_type(self.cx, ty)) => None,
            _ => Some(self.costs.of(self.cx, kind, &types)),
        })
    }
}
