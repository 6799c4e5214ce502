//! What is kept of an e-graph for the user: its drawing, the rules that offered forms, and why some of them lost.

use super::alternatives::Subject;
use super::drawing;
use super::engine::Engine;
use super::explain::step_texts;
use super::extract::{Extraction, OFFERS_TRIED};
use super::form::{Form, Step};
use super::graph::Graph;

#[derive(Debug)]
pub(crate) struct Trace {
    pub(super) drawing: Option<String>,
    /// The rules that offered a form, chosen or not, in the order in which they first did.
    pub(super) offered: Vec<String>,
    /// One for each of them that `why_not` asks about.
    pub(super) contenders: Vec<Contender>,
    pub(super) reached_limit: bool,
}

/// The best that a rule could make of an expression.
#[derive(Debug)]
pub(super) struct Contender {
    pub(super) rule: String,
    pub(super) outcome: Contention,
}

#[derive(Debug)]
pub(super) enum Contention {
    /// The whole expression would be `text`.
    Legal { text: String, cost: u64 },
    /// It needs the operation `text`, which has no legal form.
    Illegal { text: String },
    /// It matched only inside a form that cannot be used.
    InUnusedForm,
}

impl Trace {
    /// `steps` are the expression that `graph` was made from.
    pub(super) fn new(
        engine: &Engine<'_>,
        graph: &Graph<'_>,
        extraction: &Extraction<'_>,
        steps: &[Step],
        reached_limit: bool,
    ) -> Trace {
        let of_offers = graph.offers.iter().chain(graph.collapses.iter().map(|(_, reasons)| reasons));
        let mut offered: Vec<String> = Vec::new();
        for rule in of_offers.filter_map(|reasons| reasons.last().copied()) {
            if !offered.iter().any(|other| other == rule) {
                offered.push(rule.to_owned());
            }
        }
        let watched = offered.iter().filter(|&rule| engine.rewriting.watched.contains(rule));
        let contender =
            |rule: &String| Contender { rule: rule.clone(), outcome: best_form(rule, graph, extraction, steps) };
        let contenders = watched.map(contender).collect();
        let drawing = engine.rewriting.draw.then(|| drawing::draw(graph, extraction, steps));
        Trace { drawing, offered, contenders, reached_limit }
    }

    /// The trace of a choice among `forms` for one operation. The first rule of each is the one that offers it.
    pub(crate) fn of_alternatives(engine: &Engine<'_>, subject: &Subject, forms: &[Form], chosen: usize) -> Trace {
        let (cx, steps) = (engine.cx, subject.steps());
        let (mut offered, mut contenders) = (Vec::new(), Vec::new());
        for (rule, form) in forms.iter().filter_map(|form| Some((form.rules.first()?, form))) {
            offered.push(rule.clone());
            if engine.rewriting.watched.contains(rule) {
                let text = step_texts(cx, &form.steps, &step_texts(cx, &steps, &[])).pop().unwrap_or_default();
                contenders.push(Contender { rule: rule.clone(), outcome: Contention::Legal { text, cost: form.cost } });
            }
        }
        let drawing = engine.rewriting.draw.then(|| drawing::draw_alternatives(cx, &steps, forms, chosen));
        Trace { drawing, offered, contenders, reached_limit: false }
    }
}

/// The cheapest form of the expression `steps` among those in which `rule` has a part.
fn best_form(rule: &str, graph: &Graph<'_>, extraction: &Extraction<'_>, steps: &[Step]) -> Contention {
    let forced = extraction.offers_by(graph, rule).filter_map(|offer| extraction.forced_to_use(offer));
    let Some(best) = forced.take(OFFERS_TRIED).min_by_key(Extraction::score) else { return Contention::InUnusedForm };
    let (form, illegal) = Form::extracted(graph, &best, best.root);
    let mut texts = step_texts(graph.cx, &form.steps, &step_texts(graph.cx, steps, &[]));
    match illegal.first() {
        Some(&step) => Contention::Illegal { text: texts.swap_remove(step as usize) },
        None => Contention::Legal { text: texts.pop().unwrap_or_default(), cost: form.cost + best.cost_of_latency() },
    }
}
