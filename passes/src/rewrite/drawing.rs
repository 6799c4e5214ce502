//! An e-graph in Graphviz's language: a box for each class, with the extracted nodes filled.

use std::fmt::Write;

use super::explain::{constant_text, op_text, step_texts};
use super::extract::Extraction;
use super::form::Step;
use super::graph::{Graph, Head};

pub(crate) fn draw(graph: &Graph<'_>, extraction: &Extraction<'_>, steps: &[Step]) -> String {
    let cx = graph.cx;
    let texts = step_texts(cx, steps, &[]);
    let title = quoted(texts.last().map_or("", String::as_str));
    let mut text = format!("digraph egraph {{\n  compound=true; labelloc=t; label={title}\n  node [shape=box]\n");
    let mut edges = String::new();
    for nodes in extraction.nodes.chunk_by(|one, other| one.class == other.class) {
        let class = nodes[0].class;
        let facts = graph.facts(class.into());
        let ty = quoted(&cx.display_type(facts.ty));
        let _ = writeln!(text, "  subgraph cluster_{class} {{\n    style=dotted; label={ty}");
        for (index, priced) in nodes.iter().enumerate() {
            let cost = priced.cost.map_or_else(|| "illegal".into(), |cost| format!("cost {cost}"));
            let (label, shape) = match priced.node.head {
                Head::Input(step) => (texts[step as usize].clone(), "box"),
                Head::Constant(_) => (facts.constant.map(|value| constant_text(cx, value)).unwrap_or_default(), "box"),
                Head::Op { kind, flags, .. } => (format!("{}\n{cost}", op_text(cx, kind, flags)), "box"),
                Head::Offer(offer) => (graph.offers[offer as usize].last().copied().unwrap_or_default().into(), "oval"),
            };
            let is_extracted = extraction.used(class).is_some_and(|used| std::ptr::eq(used, priced));
            let fill = if is_extracted { ", style=filled, fillcolor=palegreen" } else { "" };
            let _ = writeln!(text, "    n{class}_{index} [label={}, shape={shape}{fill}]", quoted(&label));
            let style = if is_extracted { "bold" } else { "dashed" };
            for child in &priced.node.children {
                let _ = writeln!(edges, "  n{class}_{index} -> n{child}_0 [lhead=cluster_{child}, style={style}]");
            }
        }
        text.push_str("  }\n");
    }
    text + &edges + "}\n"
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}
