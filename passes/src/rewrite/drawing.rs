//! An e-graph in Graphviz's language: a box for each class, with the extracted nodes filled.

use std::fmt::Write;

use spirula_core::{Context, Type};

use super::explain::{constant_text, op_text, step_texts};
use super::extract::Extraction;
use super::form::{Form, Step};
use super::graph::{Graph, Head};

/// A form with more steps than this is drawn as one node.
const LARGEST_FORM: usize = 200;

struct DrawnNode {
    label: String,
    /// Whether it is a rule's offer, and not an operation or a value.
    is_rule: bool,
    is_extracted: bool,
    children: Vec<usize>,
}

struct Drawing<'a> {
    cx: &'a Context,
    classes: String,
    edges: String,
}

impl<'a> Drawing<'a> {
    fn new(cx: &'a Context) -> Self {
        Drawing { cx, classes: String::new(), edges: String::new() }
    }

    fn add_class(&mut self, class: usize, ty: Type, nodes: impl IntoIterator<Item = DrawnNode>) {
        let ty = quoted(&self.cx.display_type(ty));
        let _ = writeln!(self.classes, "  subgraph cluster_{class} {{\n    style=dotted; label={ty}");
        for (index, node) in nodes.into_iter().enumerate() {
            let (label, shape) = (quoted(&node.label), if node.is_rule { "oval" } else { "box" });
            let (fill, style) =
                if node.is_extracted { (", style=filled, fillcolor=palegreen", "bold") } else { ("", "dashed") };
            let _ = writeln!(self.classes, "    n{class}_{index} [label={label}, shape={shape}{fill}]");
            for child in node.children {
                let _ = writeln!(self.edges, "  n{class}_{index} -> n{child}_0 [lhead=cluster_{child}, style={style}]");
            }
        }
        self.classes.push_str("  }\n");
    }

    /// `texts` are those of the expression's steps.
    fn finish(self, texts: &[String]) -> String {
        let (title, Drawing { classes, edges, .. }) = (quoted(texts.last().map_or("", String::as_str)), self);
        format!(
            "digraph egraph {{\n  compound=true; labelloc=t; label={title}\n  node [shape=box]\n{classes}{edges}}}\n"
        )
    }
}

/// `steps` are the expression that `graph` was made from.
pub(super) fn draw(graph: &Graph<'_>, extraction: &Extraction<'_>, steps: &[Step]) -> String {
    let (cx, texts) = (graph.cx, step_texts(graph.cx, steps, &[]));
    let mut drawing = Drawing::new(cx);
    for nodes in extraction.nodes.chunk_by(|one, other| one.class == other.class) {
        let class = nodes[0].class;
        let facts = graph.facts(class.into());
        let drawn = nodes.iter().map(|priced| {
            let cost = priced.cost.map_or_else(|| "illegal".into(), |cost| format!("cost {cost}"));
            let label = match priced.node.head {
                Head::Input(step) => texts[step as usize].clone(),
                Head::Constant(_) => facts.constant.map(|value| constant_text(cx, value)).unwrap_or_default(),
                Head::Op { kind, flags, .. } => format!("{}\n{cost}", op_text(cx, kind, flags)),
                Head::Offer(offer) => graph.offers[offer as usize].last().copied().unwrap_or_default().into(),
            };
            DrawnNode {
                label,
                is_rule: matches!(priced.node.head, Head::Offer(_)),
                is_extracted: extraction.used(class).is_some_and(|used| std::ptr::eq(used, priced)),
                children: priced.node.children.iter().map(|&child| child.into()).collect(),
            }
        });
        drawing.add_class(class, facts.ty, drawn);
    }
    drawing.finish(&texts)
}

/// The one operation `steps`, in a class with an offer of each of `forms`. The first rule of each is the one that offers.
pub(super) fn draw_alternatives(cx: &Context, steps: &[Step], forms: &[Form], chosen: usize) -> String {
    let (mut drawing, texts, root) = (Drawing::new(cx), step_texts(cx, steps, &[]), steps.len() - 1);
    for (class, step) in steps[..root].iter().enumerate() {
        let node = DrawnNode { label: texts[class].clone(), is_rule: false, is_extracted: true, children: Vec::new() };
        drawing.add_class(class, step.ty(cx), [node]);
    }
    let operation = DrawnNode {
        label: step_label(cx, &steps[root]),
        is_rule: false,
        is_extracted: false,
        children: (0..root).collect(),
    };
    let (mut offers, mut next_class) = (vec![operation], steps.len());
    for (position, form) in forms.iter().enumerate() {
        let (is_extracted, mut classes) = (position == chosen, Vec::new());
        for step in form.steps.iter().filter(|_| form.steps.len() <= LARGEST_FORM) {
            if let Step::Input { index, .. } = *step {
                classes.push(index as usize);
                continue;
            }
            let children = step.operands().iter().map(|&operand| classes[operand as usize]).collect();
            let node = DrawnNode { label: step_label(cx, step), is_rule: false, is_extracted, children };
            drawing.add_class(next_class, step.ty(cx), [node]);
            classes.push(next_class);
            next_class += 1;
        }
        let label = format!("{}\ncost {}", form.rules.first().map_or("as it is", String::as_str), form.cost);
        offers.push(DrawnNode { label, is_rule: true, is_extracted, children: classes.pop().into_iter().collect() });
    }
    drawing.add_class(root, steps[root].ty(cx), offers);
    drawing.finish(&texts)
}

fn step_label(cx: &Context, step: &Step) -> String {
    match *step {
        Step::Constant(value) => constant_text(cx, value),
        Step::Op { kind, flags, .. } => op_text(cx, kind, flags),
        _ => String::new(),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}
