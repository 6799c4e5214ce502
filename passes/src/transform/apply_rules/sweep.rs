//! Rewrites one function: walks it in order, and puts the engine's choice for each window in which a rule matches.

use smallvec::SmallVec;
use spirula_core::{Attribute, Body, Builder, Cfg, Memo, Op, OpKind, Region, Result, Value};
use spirula_spv::{self as spv, decoration};

use super::cut::Cut;
use super::near_misses::NearMisses;
use super::trees;
use super::view::{Members, ValueState, View};
use crate::analysis::{Loops, for_each_use};
use crate::manager::driver::{Rewrite, Scope, remove_dead_ops, rewrite_ops};
use crate::note::{Note, NoteKind};
use crate::rewrite::fold::is_plain;
use crate::rewrite::{Engine, Form, KindRules, RuleStage, Site, Step};

/// How often the operations of a chosen form are themselves matched against their surroundings.
const DEPTH: u32 = 3;

/// After this many windows of a function have reached the limits, the rest get lower ones.
const PATIENCE: usize = 16;

/// What one walk over the function is for.
enum Walk {
    /// Rewrites whole [trees], and skips the values that are inner to one.
    Trees { is_inner: Vec<bool> },
    /// Improves what is legal, and leaves the rest for its users: a rule may look for it inside its left side.
    LegalOnly,
    /// Gives legal forms to what that walk left, and improves their users.
    LeftOver,
    /// Does both at once.
    Everything,
}

pub(super) struct Sweep<'a, 'e> {
    pub(super) engine: &'a Engine<'e>,
    kinds: Memo<OpKind, &'a KindRules<'e>>,
    function: &'a str,
    pub(super) states: Vec<ValueState>,
    loops: Option<Loops>,
    walk: Walk,
    cut: Cut,
    has_illegal_ops: bool,
    pub(super) has_dead_ops: bool,
    /// The roots of the windows that reached a limit.
    limited_ops: Vec<Op>,
    near_misses: NearMisses<'e>,
    notes: Vec<Note>,
}

pub(super) fn rewrite_body(engine: &Engine<'_>, scope: &mut Scope<'_>, body: &mut Body) -> Result<()> {
    let near_misses = NearMisses::new(engine);
    let may_be_illegal = |kind| engine.kind(kind).is_pure && !engine.kind(kind).is_always_legal;
    if !engine.optimize && !near_misses.is_wanted() && !body.may_contain(may_be_illegal) {
        return Ok(());
    }
    let mut sweep = Sweep {
        engine,
        kinds: Memo::default(),
        function: engine.cx.text(scope.function.name),
        states: count_uses(body),
        loops: find_loops(engine, body),
        walk: Walk::Everything,
        cut: Cut::default(),
        has_illegal_ops: false,
        has_dead_ops: false,
        limited_ops: Vec::new(),
        near_misses,
        notes: Vec::new(),
    };
    sweep.run(body)?;
    if sweep.has_dead_ops && engine.optimize {
        remove_dead_ops(engine.cx, body);
    }
    let limit_note = sweep.limit_note(body);
    let notes = sweep.notes.into_iter().chain(sweep.near_misses.into_notes(sweep.function)).chain(limit_note);
    notes.for_each(|note| scope.note(note));
    Ok(())
}

/// The loops, where a gain across blocks may be worth the time to find them: for added rules, and wide integers.
fn find_loops(engine: &Engine<'_>, body: &Body) -> Option<Loops> {
    let is_worth_it = engine.has_added_rules() || matches!(engine.stage, RuleStage::BeforeSplitting(_));
    let has_branches = body.blocks(Region::ROOT).len() > 1 && body.all_regions().len() == 1;
    (is_worth_it && has_branches).then(|| Loops::new(body, &Cfg::new(body, Region::ROOT)))
}

fn count_uses(body: &Body) -> Vec<ValueState> {
    let mut states = vec![ValueState::default(); body.value_count()];
    for_each_use(body, |index| states[index].uses += 1);
    states
}

impl<'a, 'e> Sweep<'a, 'e> {
    fn run(&mut self, body: &mut Body) -> Result<()> {
        let engine = self.engine;
        if engine.optimize && engine.has_added_rules() && engine.costs.latency_weight > 0 {
            let is_inner = trees::inner_values(&self.view(body));
            self.walk(body, Walk::Trees { is_inner })?;
        }
        let may_match_illegal_ops = engine.optimize && (engine.has_added_rules() || engine.target.is_vulkan());
        if !may_match_illegal_ops {
            return self.walk(body, Walk::Everything);
        }
        self.walk(body, Walk::LegalOnly)?;
        if self.has_illegal_ops {
            self.states.iter_mut().for_each(|state| state.is_replacement = false);
            self.walk(body, Walk::LeftOver)?;
        }
        Ok(())
    }

    fn walk(&mut self, body: &mut Body, walk: Walk) -> Result<()> {
        self.walk = walk;
        rewrite_ops(self.engine.cx, body, |builder, op| {
            Ok(self.visit(builder, op, 0)?.map_or(Rewrite::Keep, Rewrite::Replace))
        })
    }

    fn view<'v>(&'v self, body: &'v Body) -> View<'v, 'e> {
        View { engine: self.engine, body, states: &self.states }
    }

    /// The value that takes the place of the result of `op`, and has taken over its uses. `depth` is 0 for an operation
    /// of the function, and counts the rewrites that have led to a new one.
    #[inline(always)]
    pub(super) fn visit(&mut self, builder: &mut Builder<'_>, op: Op, depth: u32) -> Result<Option<Value>> {
        let (engine, kind) = (self.engine, builder.body.kind(op));
        let rules = self.kinds.get_or(kind, || engine.kind(kind));
        if rules.is_pure { self.visit_pure(builder, op, rules, depth) } else { Ok(None) }
    }

    fn visit_pure(
        &mut self,
        builder: &mut Builder<'_>,
        op: Op,
        rules: &KindRules<'_>,
        depth: u32,
    ) -> Result<Option<Value>> {
        let kind = builder.body.kind(op);
        let Some(index) = self.result_to_visit(builder.body, op, rules, depth) else { return Ok(None) };
        self.learn(builder, op, index);
        if self.engine.optimize && self.states[index].uses == 0 {
            self.has_dead_ops = true;
            return Ok(None);
        }
        let view = self.view(builder.body);
        let is_illegal = !rules.is_always_legal
            && !self.engine.is_legal(&view, view.body.first_result(op), kind, view.body.operands(op))?;
        let members = self.window_members(&view, op, rules, is_illegal, depth)?;
        if self.near_misses.is_wanted() && depth == 0 && matches!(self.walk, Walk::LegalOnly | Walk::Everything) {
            let view = View { engine: self.engine, body: builder.body, states: &self.states };
            self.near_misses.inspect(&view, self.function, op, is_illegal)?;
        }
        let replacement = match members {
            Some(members) => self.rewrite(builder, op, members, depth)?,
            None => None,
        };
        self.has_illegal_ops |= is_illegal && replacement.is_none();
        Ok(replacement)
    }

    /// The index of the result of `op`, if this walk has anything to do with it.
    #[inline]
    fn result_to_visit(&self, body: &Body, op: Op, rules: &KindRules<'_>, depth: u32) -> Option<usize> {
        if body.results(op).len() != 1 || !body.regions(op).is_empty() {
            return None;
        }
        if matches!(self.walk, Walk::LeftOver) && depth == 0 && rules.is_always_legal {
            let view = self.view(body);
            body.operands(op).iter().find(|&&operand| view.state(operand).is_replacement)?;
        }
        body.first_result(op).local_index()
    }

    /// Notes the block, the known bits and the latency of the result of `op`.
    #[inline]
    fn learn(&mut self, builder: &Builder<'_>, op: Op, index: usize) {
        let (view, block) = (self.view(builder.body), builder.block());
        let known = view.known_result(op);
        let ready = if self.engine.costs.latency_weight > 0 { view.ready_time(op, block) } else { 0 };
        let state = &mut self.states[index];
        (state.known, state.block, state.ready) = (known, Some(block), ready);
    }

    /// The operations that go into the window of `op`; `None` if it needs none.
    #[inline]
    fn window_members(
        &self,
        view: &View<'_, '_>,
        op: Op,
        rules: &KindRules<'_>,
        is_illegal: bool,
        depth: u32,
    ) -> Result<Option<Members>> {
        let Some(index) = view.body.first_result(op).local_index() else { return Ok(None) };
        let is_decorated = view.body.attributes(op) != Attribute::EMPTY;
        let may_improve = self.engine.optimize && !is_decorated && depth <= DEPTH;
        let may_match = match &self.walk {
            Walk::Trees { is_inner } => {
                let is_root = may_improve && depth == 0 && !is_inner[index];
                return Ok(is_root.then(|| trees::members(view, op)).flatten());
            }
            Walk::LeftOver | Walk::Everything if is_illegal => depth == 0,
            _ => may_improve && !is_illegal,
        };
        let has_rules = !rules.rules.is_empty();
        let matched =
            if may_match && has_rules && self.may_concern(view, op) { view.matched(op, is_illegal)? } else { None };
        Ok(match matched {
            // Rules would look through the decoration.
            Some(_) if is_decorated => Some(Members::new()),
            None if may_improve && self.is_constant(view, op, index) => Some(Members::new()),
            matched => matched,
        })
    }

    /// Before splitting, only a rule of the user's is worth looking for at an operation on native types.
    #[inline]
    fn may_concern(&self, view: &View<'_, '_>, op: Op) -> bool {
        self.engine.has_added_rules() || view.belongs_to_stage(view.body.first_result(op), &[])
    }

    /// Whether the known bits of the result of `op`, or its operands, make it a constant.
    #[inline]
    fn is_constant(&self, view: &View<'_, '_>, op: Op, index: usize) -> bool {
        let (engine, body) = (self.engine, view.body);
        let width = engine.cx.int_width(body.result_type(op));
        let is_known = width.is_some_and(|width| self.states[index].known.is_exact(width));
        let is_number = |&operand: &Value| operand.is_constant() && is_plain(engine.cx, operand);
        let is_constant = engine.uses_known_bits && is_known || engine.folds && body.operands(op).iter().all(is_number);
        is_constant && view.belongs_to_stage(body.first_result(op), &[])
    }

    #[inline(never)]
    fn rewrite(&mut self, builder: &mut Builder<'_>, op: Op, members: Members, depth: u32) -> Result<Option<Value>> {
        let (engine, attributes) = (self.engine, builder.body.attributes(op));
        let view = View { engine, body: builder.body, states: &self.states };
        self.cut.fill(&view, view.body.first_result(op), &members, self.loops.as_ref());
        self.cut.window.is_hurried = self.limited_ops.len() >= PATIENCE;
        if attributes != Attribute::EMPTY {
            self.cut.hide_constants(&view);
        }
        let choice = engine.choose(&self.cut.window)?;
        if choice.reached_limit {
            self.limited_ops.push(op);
        }
        let form = choice.form.as_ref().filter(|form| is_one_op(form) || !self.changes_result(attributes));
        if engine.reports() {
            let site = Site { place: engine.cx.place(builder.location), function: self.function };
            self.notes.extend(engine.report_choice(&site, &self.cut.window, &choice, form));
        }
        let Some(form) = form else { return Ok(None) };
        if !is_one_op(form) {
            builder.body.set_attributes(op, Attribute::EMPTY);
        }
        let value_of = |step: &Option<u32>| step.map(|step| self.cut.values[step as usize]);
        let existing: SmallVec<[Option<Value>; 16]> = choice.existing.iter().map(value_of).collect();
        self.replace(builder, op, form, &existing, depth)
    }

    /// Whether `attributes` hold a decoration that must stay with the operation.
    fn changes_result(&self, attributes: Attribute) -> bool {
        let is_present = |decoration| spv::find_decoration(self.engine.cx, attributes, decoration).is_some();
        [
            decoration::FPRoundingMode,
            decoration::SaturatedConversion,
            decoration::SaturatedToLargestFloat8NormalConversionEXT,
        ]
        .into_iter()
        .any(is_present)
    }

    fn limit_note(&self, body: &Body) -> Option<Note> {
        let (limits, count) = (self.engine.rewriting.limits, self.limited_ops.len());
        let place = self.engine.cx.place(body.location(*self.limited_ops.first()?));
        let message = format!(
            "rewriting stopped at its limit of {} nodes or {} rounds in {count} expression{} of @{}; the code is right, \
             but a cheaper form may have been missed",
            limits.nodes,
            limits.rounds,
            if count == 1 { "" } else { "s" },
            self.function,
        );
        Some(Note::new(NoteKind::Remark, place, message))
    }
}

fn is_one_op(form: &Form) -> bool {
    form.steps.iter().filter(|step| matches!(step, Step::Op { .. })).count() == 1
}
