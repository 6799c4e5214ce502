//! What the rules made of each expression. Many expressions are alike, so each text and each e-graph is stored once.

use serde::Serialize;
use spirula_core::Place;

use super::Line;
use super::listing::Table;
use crate::Note;

#[derive(Default, Serialize)]
pub(super) struct Rewrites {
    rewrites: Vec<Rewrite>,
    texts: Table,
}

/// A [`Decision`](spirula_passes::Decision), whose texts are numbers in the table.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rewrite {
    function: u32,
    line: Option<Line>,
    before: u32,
    old_cost: Option<u64>,
    after: Option<u32>,
    new_cost: Option<u64>,
    applied: Vec<u32>,
    offered: Vec<u32>,
    graph: Option<u32>,
}

impl Rewrites {
    pub(super) fn of(notes: &[Note], line_of: impl Fn(&Option<Place>) -> Option<Line>) -> Rewrites {
        let mut all = Rewrites::default();
        for note in notes {
            let Some(decision) = &note.decision else { continue };
            let mut number = |text: &String| all.texts.number(text);
            all.rewrites.push(Rewrite {
                function: number(&decision.function),
                line: line_of(&note.place),
                before: number(&decision.before),
                old_cost: decision.old_cost,
                after: decision.after.as_ref().map(&mut number),
                new_cost: decision.new_cost,
                applied: decision.applied.iter().map(&mut number).collect(),
                offered: decision.offered.iter().map(&mut number).collect(),
                graph: decision.graph.as_ref().map(&mut number),
            });
        }
        all
    }
}
