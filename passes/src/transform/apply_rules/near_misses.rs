//! Answers `why_not` where a rule gets no window. Where it gets one and loses, the engine gives the costs.

use spirula_core::{Attribute, Op, Result};

use super::cut::Cut;
use super::view::View;
use crate::note::{Note, NoteKind};
use crate::rewrite::explain::step_texts;
use crate::rewrite::library::{Entry, Purpose};
use crate::rewrite::obstacles::{Closeness, closest_match};
use crate::rewrite::{Engine, RuleStage, Site};

/// How many places of one function are told of for one rule.
const PLACES: usize = 8;

/// For each rule that was asked about, the places of one function where it came closest.
pub(super) struct NearMisses<'e>(Vec<Watch<'e>>);

struct Watch<'e> {
    entry: &'e Entry,
    /// The closest first, and otherwise in the function's order.
    closest: Vec<(Closeness, Note)>,
    /// How many there were in all.
    count: usize,
}

impl<'e> NearMisses<'e> {
    pub(super) fn new(engine: &Engine<'e>) -> Self {
        let entries = engine.rewriting.watched().filter_map(|(_, entry)| entry);
        let has_its_turn = |entry: &&Entry| match (entry.purpose(), engine.stage) {
            _ if !engine.is_enabled(entry.name()) => false,
            (Purpose::Splitting | Purpose::Fusion, stage) => matches!(stage, RuleStage::BeforeSplitting(_)),
            // The last stage also speaks for the rules that no stage uses.
            (_, RuleStage::Final) => true,
            (purpose, _) => engine.uses_rules_for(purpose),
        };
        NearMisses(entries.filter(has_its_turn).map(|entry| Watch { entry, closest: Vec::new(), count: 0 }).collect())
    }

    #[inline]
    pub(super) fn is_wanted(&self) -> bool {
        !self.0.is_empty()
    }

    /// Finds what keeps each rule that starts from the kind of `op` from getting a window there.
    pub(super) fn inspect(&mut self, view: &View<'_, '_>, function: &str, op: Op, is_illegal: bool) -> Result<()> {
        let (cx, body) = (view.engine.cx, view.body);
        let root = body.first_result(op);
        for watch in self.0.iter_mut().filter(|watch| watch.entry.root == cx.info(body.kind(op)).name()) {
            let attempt = closest_match(view, watch.entry, root)?;
            let obstacle = attempt.obstacle.or_else(|| why_not_tried(view, watch.entry, op, is_illegal));
            let Some(obstacle) = obstacle.filter(|_| view.belongs_to_stage(root, &attempt.operations)) else {
                continue;
            };
            let mut cut = Cut::default();
            cut.fill(view, root, &attempt.operations, None);
            let expression = step_texts(cx, &cut.window.steps, &[]).pop().unwrap_or_default();
            let site = Site { place: cx.place(body.location(op)), function };
            watch.add(attempt.closeness, site.why_not(watch.entry.name(), &expression, &obstacle));
        }
        Ok(())
    }

    pub(super) fn into_notes(self, function: &str) -> Vec<Note> {
        let mut notes = Vec::new();
        for Watch { entry, closest, count } in self.0 {
            let untold = count - closest.len();
            notes.extend(closest.into_iter().map(|(_, note)| note));
            if untold > 0 {
                let message = format!("`{}` came no closer at {untold} more", entry.name());
                notes.push(Site { place: None, function }.note(NoteKind::Explanation, &message));
            }
        }
        notes
    }
}

impl Watch<'_> {
    fn add(&mut self, closeness: Closeness, note: Note) {
        let position = self.closest.partition_point(|(other, _)| *other >= closeness);
        self.closest.insert(position, (closeness, note));
        self.closest.truncate(PLACES);
        self.count += 1;
    }
}

/// Why a rule that matches at `op` is not even tried there.
fn why_not_tried(view: &View<'_, '_>, entry: &Entry, op: Op, is_illegal: bool) -> Option<String> {
    let engine = view.engine;
    let indexed = engine.kind(view.body.kind(op)).rules.iter().find(|rule| std::ptr::eq(rule.entry, entry));
    let reason = match indexed {
        _ if entry.is_ban || entry.purpose() == Purpose::Splitting => return None,
        Some(_) if is_illegal => return None,
        _ if !engine.optimize => "without optimisation, rules apply only to illegal operations",
        _ if !engine.uses_rules_for(entry.purpose()) => "it is for another target",
        _ if view.body.attributes(op) != Attribute::EMPTY => "the operation has a decoration",
        Some(rule) if !rule.only_if_illegal => return None,
        _ => "the target has the operation, which at the built-in costs is cheaper",
    };
    Some(reason.to_owned())
}
