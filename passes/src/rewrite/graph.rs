//! The e-graph of one window.
//!
//! An e-class is symmetric, but a rule is a permission in one direction: its left side may be poison where its right
//! side is not, or round in either of two ways. So a rule never merges its two sides. It adds an *offer* to the left
//! side's class: a node that costs nothing, and whose one child is the right side. Matching and extraction follow
//! offers forwards only, so a strict fma cannot reach the forms of a contractible one that stands beside it.
//!
//! Where the right side is a constant or a part of the left, nothing could be cheaper. There the left side's own nodes
//! are dropped and the classes do merge, and congruence carries that to the users.

use std::sync::LazyLock;

use egg::{Analysis, DidMerge, EGraph, Id, Language};
use smallvec::{SmallVec, smallvec};
use spirula_core::{Context, Flags, OpKind, Type, Value};
use spirula_spv::Target;

use super::fold::uniform;
use super::form::OperandSummary;
use super::matcher::{Application, Terms};
use crate::analysis::KnownBits;

/// How many classes a match looks into along offers.
const REACH: usize = 24;

/// Numbers index the tables of one graph, in order of first use, so no order here depends on a context's handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Head {
    /// A value that the program has anyway.
    Input(u32),
    Constant(u32),
    Op {
        kind: OpKind,
        flags: Flags,
        ty: u32,
    },
    Offer(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Node {
    pub(crate) head: Head,
    pub(crate) children: SmallVec<[Id; 3]>,
}

impl Language for Node {
    type Discriminant = ();

    fn discriminant(&self) {}

    fn matches(&self, other: &Node) -> bool {
        self.head == other.head && self.children.len() == other.children.len()
    }

    fn children(&self) -> &[Id] {
        &self.children
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.children
    }
}

/// What holds for every node of a class.
#[derive(Clone, Debug)]
pub(crate) struct ClassFacts {
    pub(crate) ty: Type,
    pub(crate) known: KnownBits,
    pub(crate) constant: Option<Value>,
}

/// The payloads of the nodes.
pub(crate) struct Tables<'a> {
    cx: &'a Context,
    types: Vec<Type>,
    constants: Vec<Value>,
    /// What is known of the next input or offer to be added.
    pending: ClassFacts,
}

impl Analysis<Node> for Tables<'_> {
    type Data = ClassFacts;

    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> ClassFacts {
        let Tables { cx, types, pending, .. } = &egraph.analysis;
        let Head::Op { kind, ty, .. } = node.head else { return pending.clone() };
        let ty = types[ty as usize];
        let known = cx.int_width(ty).map(|width| {
            let operands: SmallVec<[_; 4]> = node.children.iter().map(|&child| &egraph[child].data.known).collect();
            KnownBits::of_result(kind, width, &operands, |position| {
                cx.int_width(egraph[node.children[position]].data.ty)
            })
        });
        ClassFacts { ty, known: known.unwrap_or_default(), constant: None }
    }

    /// Goes by the operation that the class still has: what followed from a dropped one need not hold for it.
    fn remake(egraph: &mut EGraph<Node, Self>, _: &Node, class: Id) -> ClassFacts {
        match egraph[class].nodes.iter().find(|node| matches!(node.head, Head::Op { .. })).cloned() {
            Some(node) => Self::make(egraph, &node, class),
            None => egraph[class].data.clone(),
        }
    }

    fn merge(&mut self, kept: &mut ClassFacts, other: ClassFacts) -> DidMerge {
        let known = kept.known.and(&other.known);
        let changed = DidMerge(known != kept.known, known != other.known);
        (kept.known, kept.constant) = (known, kept.constant.or(other.constant));
        changed
    }
}

/// The rules that led to a form, in the order in which they applied.
pub(crate) type Reasons<'a> = SmallVec<[&'a str; 2]>;

pub(crate) struct Graph<'a> {
    pub(crate) egraph: EGraph<Node, Tables<'a>>,
    pub(crate) cx: &'a Context,
    target: &'a Target,
    pub(crate) offers: Vec<Reasons<'a>>,
    /// How many nodes there were before any rule applied.
    pub(crate) original_size: usize,
    /// The classes that took the place of others.
    pub(crate) collapses: Vec<(Id, Reasons<'a>)>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(cx: &'a Context, target: &'a Target) -> Graph<'a> {
        let pending = ClassFacts { ty: Type::VOID, known: KnownBits::UNKNOWN, constant: None };
        let egraph = EGraph::new(Tables { cx, types: Vec::new(), constants: Vec::new(), pending });
        Graph { egraph, cx, target, offers: Vec::new(), original_size: 0, collapses: Vec::new() }
    }

    /// How many nodes were ever added.
    pub(crate) fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub(crate) fn facts(&self, class: Id) -> &ClassFacts {
        &self.egraph[class].data
    }

    pub(crate) fn summary(&self, class: Id) -> OperandSummary {
        let facts = self.facts(class);
        OperandSummary { ty: facts.ty, constant: facts.constant, known: facts.known.clone() }
    }

    fn add(&mut self, head: Head, children: SmallVec<[Id; 3]>, facts: ClassFacts) -> Id {
        self.egraph.analysis.pending = facts;
        self.egraph.add(Node { head, children })
    }

    pub(crate) fn add_input(&mut self, index: u32, ty: Type, known: KnownBits) -> Id {
        self.add(Head::Input(index), SmallVec::new(), ClassFacts { ty, known, constant: None })
    }

    pub(crate) fn add_constant(&mut self, value: Value) -> Id {
        let index = intern(&mut self.egraph.analysis.constants, value);
        let ty = self.cx.constant(value).map_or(Type::VOID, |constant| constant.ty);
        let facts = ClassFacts { ty, known: KnownBits::of_constant(self.cx, value), constant: Some(value) };
        self.add(Head::Constant(index), SmallVec::new(), facts)
    }

    pub(crate) fn add_op(&mut self, kind: OpKind, flags: Flags, ty: Type, children: SmallVec<[Id; 3]>) -> Id {
        let ty = intern(&mut self.egraph.analysis.types, ty);
        self.egraph.add(Node { head: Head::Op { kind, flags, ty }, children })
    }

    /// Adds a node that tells nothing new about the value of `class`.
    fn extend(&mut self, class: Id, head: Head, children: SmallVec<[Id; 3]>) {
        let added = self.add(head, children, self.facts(class).clone());
        self.egraph.union(class, added);
    }

    /// Lets `form` stand for `class`; false if it already may.
    pub(crate) fn offer(&mut self, class: Id, form: Id, reasons: Reasons<'a>) -> bool {
        let form = self.egraph.find(form);
        if self.egraph.find(class) == form || self.offers_of(class).any(|(_, other)| other == form) {
            return false;
        }
        self.extend(class, Head::Offer(self.offers.len() as u32), smallvec![form]);
        self.offers.push(reasons);
        true
    }

    /// Puts `form`, a constant or a part of the operation of `class`, for every use of `class`.
    pub(crate) fn collapse(&mut self, class: Id, form: Id, reasons: Reasons<'a>) -> bool {
        if self.egraph.find(class) == self.egraph.find(form) {
            return false;
        }
        // Its users must learn what is known of the form, and only that.
        self.egraph[class].nodes.clear();
        self.egraph[class].data.known = KnownBits::UNKNOWN;
        self.egraph.union(form, class);
        // A constant that the window had anyway owes nothing to a new form that folds to it.
        let is_original = |class: Id| usize::from(class) < self.original_size;
        if is_original(class) || !is_original(form) || self.facts(form).constant.is_none() {
            self.collapses.push((form, reasons));
        }
        true
    }

    /// Restores congruence. egg times this, with a clock whose first use takes as long as compiling a small kernel.
    pub(crate) fn rebuild(&mut self) {
        static STOPPED: LazyLock<quanta::Clock> = LazyLock::new(|| quanta::Clock::mock().0);
        quanta::with_clock(&STOPPED, || self.egraph.rebuild());
    }

    /// The index and the form of each offer of `class`.
    pub(crate) fn offers_of(&self, class: Id) -> impl Iterator<Item = (usize, Id)> {
        self.egraph[class].nodes.iter().filter_map(|node| match node.head {
            Head::Offer(index) => Some((index as usize, self.egraph.find(node.children[0]))),
            _ => None,
        })
    }

    /// The one operation of `class`, if it has any.
    pub(crate) fn operation(&self, class: Id) -> Option<(OpKind, Application<Id>)> {
        self.egraph[class].nodes.iter().find_map(|node| {
            let Head::Op { kind, flags, .. } = node.head else { return None };
            let operands = node.children.iter().map(|&child| self.egraph.find(child)).collect();
            Some((kind, Application { owner: self.egraph.find(class), flags, operands }))
        })
    }

    pub(crate) fn has_node(&self, class: Id, wanted: fn(Head) -> bool) -> bool {
        self.egraph[class].nodes.iter().any(|node| wanted(node.head))
    }

    /// `class` and the nearest classes that it offers, each with the position of the one that offers it and the index
    /// of that offer.
    fn reach(&self, class: Id) -> SmallVec<[(Id, usize, usize); 8]> {
        let mut reached: SmallVec<[_; 8]> = smallvec![(class, 0, 0)];
        let mut next = 0;
        while let Some(&(from, ..)) = reached.get(next) {
            for (offer, form) in self.offers_of(from) {
                if reached.len() < REACH && reached.iter().all(|other| other.0 != form) {
                    reached.push((form, next, offer));
                }
            }
            next += 1;
        }
        reached
    }

    /// The rules that made `class` what it is, and then those that lead from it to `form`.
    pub(crate) fn reasons(&self, class: Id, form: Id) -> Reasons<'a> {
        let collapses = self.collapses.iter().filter(|(other, _)| self.egraph.find(*other) == class);
        let mut reasons: Reasons<'a> = collapses.flat_map(|(_, reasons)| reasons).copied().collect();
        let (reached, first) = (self.reach(class), reasons.len());
        let mut position = reached.iter().position(|step| step.0 == form).unwrap_or(0);
        while position != 0 {
            reasons.insert_from_slice(first, &self.offers[reached[position].2]);
            position = reached[position].1;
        }
        reasons
    }
}

fn intern<T: PartialEq>(table: &mut Vec<T>, item: T) -> u32 {
    let index = table.iter().position(|other| *other == item).unwrap_or_else(|| {
        table.push(item);
        table.len() - 1
    });
    index as u32
}

impl Terms for Graph<'_> {
    type Term = Id;

    fn cx(&self) -> &Context {
        self.cx
    }

    fn target(&self) -> &Target {
        self.target
    }

    fn type_of(&self, class: Id) -> Type {
        self.facts(class).ty
    }

    fn constant(&self, class: Id) -> Option<Value> {
        uniform(self.cx, self.facts(class).constant?)
    }

    fn known(&self, class: Id) -> KnownBits {
        self.facts(class).known.clone()
    }

    fn applications(&self, class: Id, kind: OpKind, is_root: bool) -> SmallVec<[Application<Id>; 1]> {
        let classes = if is_root { smallvec![(class, 0, 0)] } else { self.reach(class) };
        let operations = classes.into_iter().filter_map(|(class, ..)| self.operation(class));
        operations.filter(|operation| operation.0 == kind).map(|operation| operation.1).collect()
    }
}
