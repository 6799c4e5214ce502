//! The notes that tell which rules led to a form, and why others did not.

use std::collections::BTreeMap;
use std::sync::{MutexGuard, PoisonError};

use spirula_core::{Context, Flags, OpKind, Place, Type, Value};

use super::alternatives::Subject;
use super::choice::Choice;
use super::engine::Engine;
use super::fold::{float_value, uniform};
use super::form::{Form, Step};
use super::trace::{Contention, Trace};
use super::window::Window;
use crate::decision::Decision;
use crate::note::{Note, NoteKind};

/// An expression's text is cut short after this many characters: what it shares would be printed again and again.
const LONGEST: usize = 300;

const LIMIT: &str = "rewriting stopped at its limit of nodes or rounds here, so a better form may have been missed";

/// What an engine has to tell once its pass is over.
#[derive(Default)]
pub(crate) struct Journal {
    /// How often each rule applied.
    pub(crate) counts: BTreeMap<String, usize>,
    pub(crate) notes: Vec<Note>,
}

/// Where an expression is.
pub(crate) struct Site<'a> {
    pub(crate) place: Option<Place>,
    pub(crate) function: &'a str,
}

impl Site<'_> {
    /// A note that names the function, unless it has a better place.
    pub(crate) fn note(&self, kind: NoteKind, message: &str) -> Note {
        match &self.place {
            Some(place) => Note::new(kind, Some(place.clone()), message),
            None => Note::new(kind, None, format!("in @{}: {message}", self.function)),
        }
    }

    /// The note that `obstacle` kept `rule` from applying to `expression`.
    pub(crate) fn why_not(&self, rule: &str, expression: &str, obstacle: &str) -> Note {
        self.note(NoteKind::Explanation, &format!("`{rule}` did not apply to {expression}\n  because {obstacle}"))
    }
}

impl Engine<'_> {
    /// Whether anything is to be told or counted of each choice. Added rules are counted, to find those that never apply.
    pub(crate) fn reports(&self) -> bool {
        let rewriting = self.rewriting;
        self.explains || rewriting.draw || rewriting.record || !rewriting.watched.is_empty() || self.has_added_rules()
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a note about the whole module. Code that runs in parallel must not: the order would vary.
    pub(crate) fn note(&self, note: Note) {
        self.journal().notes.push(note);
    }

    pub(crate) fn take_journal(&self) -> Journal {
        std::mem::take(&mut self.journal())
    }

    /// The notes on what became of `window`, which has taken `form` or else stays as it is.
    pub(crate) fn report_choice(
        &self,
        site: &Site<'_>,
        window: &Window,
        choice: &Choice,
        form: Option<&Form>,
    ) -> Vec<Note> {
        let shared: Vec<usize> = window.shared_operations().collect();
        self.report(site, &window.steps, &shared, choice.old_cost, form, choice.trace.as_deref())
    }

    /// The notes on an operation of the program that takes `form` as it is split.
    pub(crate) fn report_plan(&self, site: &Site<'_>, subject: &Subject, form: &Form) -> Vec<Note> {
        let types: Vec<Type> = subject.operands.iter().map(|operand| operand.ty).collect();
        let old_cost = self.cost(subject.kind, subject.result, &types).map(u64::from);
        self.report(site, &subject.steps(), &[], old_cost, Some(form), form.trace.as_deref())
    }

    /// Counts the rules of `form`, and makes the notes that were asked for. `shared` are positions in `steps`.
    fn report(
        &self,
        site: &Site<'_>,
        steps: &[Step],
        shared: &[usize],
        old_cost: Option<u64>,
        form: Option<&Form>,
        trace: Option<&Trace>,
    ) -> Vec<Note> {
        let applied = form.map_or(&[][..], |form| &form.rules);
        for rule in applied {
            *self.journal().counts.entry(rule.clone()).or_default() += 1;
        }
        let rewriting = self.rewriting;
        if !(self.explains || rewriting.draw || rewriting.record || !rewriting.watched.is_empty()) {
            return Vec::new();
        }
        let texts = step_texts(self.cx, steps, &[]);
        let decision = Decision {
            function: site.function.to_owned(),
            before: texts.last().cloned().unwrap_or_default(),
            old_cost,
            after: form.and_then(|form| step_texts(self.cx, &form.steps, &texts).pop()),
            new_cost: form.map(|form| form.cost),
            applied: applied.to_vec(),
            offered: trace.map(|trace| trace.offered.clone()).unwrap_or_default(),
            graph: trace.and_then(|trace| trace.drawing.clone()),
        };
        let mut notes = Vec::new();
        notes.extend(decision.graph.iter().map(|graph| Note::new(NoteKind::Graph, site.place.clone(), graph)));
        if self.explains && form.is_some() {
            notes.push(site.note(NoteKind::Explanation, &summary(&decision)));
        }
        if let Some(trace) = trace {
            let shared: Vec<&str> = shared.iter().map(|&step| texts[step].as_str()).collect();
            for contender in trace.contenders.iter().filter(|contender| !applied.contains(&contender.rule)) {
                let obstacle = why_it_lost(&contender.outcome, &decision, &shared, trace.reached_limit);
                notes.push(site.why_not(&contender.rule, &decision.before, &obstacle));
            }
            // A rule that starts from this operation may not have had its turn.
            let root = if let Some(Step::Op { kind, .. }) = steps.last() { self.cx.info(*kind).name() } else { "" };
            for (rule, entry) in rewriting.watched().filter(|_| trace.reached_limit) {
                if entry.is_some_and(|entry| entry.root == root) && !trace.offered.iter().any(|other| other == rule) {
                    notes.push(site.why_not(rule, &decision.before, LIMIT));
                }
            }
        }
        if rewriting.record {
            let mut note = site.note(NoteKind::Decision, &summary(&decision));
            note.decision = Some(Box::new(decision));
            notes.push(note);
        }
        notes
    }
}

/// The rules, both expressions and both costs.
fn summary(decision: &Decision) -> String {
    let Decision { before, applied, .. } = decision;
    let old_cost = decision.old_cost.map_or_else(|| "not on this target".into(), |cost| format!("cost {cost}"));
    let (Some(after), Some(new_cost)) = (&decision.after, decision.new_cost) else {
        return format!("kept {before}  ({old_cost})");
    };
    let how = if applied.is_empty() { "shared a repeated part".into() } else { format!("by {}", applied.join(", ")) };
    format!("rewritten {how}\n  from: {before}  ({old_cost})\n  to:   {after}  (cost {new_cost})")
}

/// Why a form was not chosen, in an expression whose `shared` operations the function needs anyway.
fn why_it_lost(outcome: &Contention, decision: &Decision, shared: &[&str], reached_limit: bool) -> String {
    let mut reason = match outcome {
        Contention::Illegal { text } => format!("its form needs {text}, which is illegal on this target"),
        Contention::InUnusedForm => "it matches only inside a form that cannot be used".to_owned(),
        Contention::Legal { text, cost } => {
            let winner = decision.after.as_ref().unwrap_or(&decision.before);
            let winning_cost = decision.new_cost.or(decision.old_cost).unwrap_or(0);
            let tie = if *cost == winning_cost { ", and a tie goes to the form with fewer rules" } else { "" };
            format!(
                "its form costs {cost} and the chosen one {winning_cost}{tie}\n  its form: {text}\n  chosen:   {winner}"
            )
        }
    };
    for operation in shared {
        reason +=
            &format!("\n  {operation} is shared: it has another use or lies outside the loop, so it saves nothing");
    }
    if reached_limit {
        reason += &format!("\n  {LIMIT}");
    }
    reason
}

/// Each step as a rule would spell it. Inputs take their text from `inputs`, or else are lettered.
pub(crate) fn step_texts(cx: &Context, steps: &[Step], inputs: &[String]) -> Vec<String> {
    let (mut texts, mut numbers) = (Vec::<String>::new(), BTreeMap::new());
    for step in steps {
        let operands: String = step.operands().iter().map(|&operand| format!(" {}", texts[operand as usize])).collect();
        let mut text = match *step {
            Step::Input { index, ty } => inputs.get(index as usize).cloned().unwrap_or_else(|| {
                let next = numbers.len() + 1;
                let number = *numbers.entry(index).or_insert(next);
                let letter = ('a'..='z').nth(number - 1).map_or_else(|| format!("v{number}"), String::from);
                format!("{letter}:{}", cx.display_type(ty))
            }),
            Step::Constant(value) => constant_text(cx, value),
            Step::Op { kind, flags, .. } => format!("({}{operands})", op_text(cx, kind, flags)),
        };
        if let Some((end, _)) = text.char_indices().nth(LONGEST) {
            text.replace_range(end.., "…");
        }
        texts.push(text);
    }
    texts
}

pub(crate) fn op_text(cx: &Context, kind: OpKind, flags: Flags) -> String {
    let name = cx.info(kind).name();
    if flags == Flags::FAST {
        return format!("{name} :fast");
    }
    flags.keywords().fold(name.to_owned(), |text, keyword| format!("{text} :{keyword}"))
}

pub(crate) fn constant_text(cx: &Context, value: Value) -> String {
    let number = || {
        let scalar = uniform(cx, value)?;
        let (ty, bits) = (cx.constant(scalar)?.ty, cx.bits(scalar)?);
        Some(match float_value(cx, ty, bits) {
            Some(number) if ty == Type::F64 => format!("{number:?}"),
            Some(number) => format!("{:?}", number as f32),
            None if ty == Type::BOOL => (bits != 0).to_string(),
            _ => cx.signed_bits(scalar)?.to_string(),
        })
    };
    number().unwrap_or_else(|| cx.display_constant(value))
}
