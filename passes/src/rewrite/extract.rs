//! Chooses a node for each e-class so that the whole is cheap, paying once for what is shared.
//!
//! The first choice is the cheapest tree, which has no cycle. Then each class in use tries its other nodes, with
//! reference counts that tell exactly what the change adds and frees.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egg::Id;
use spirula_core::Result;

use super::engine::Engine;
use super::graph::{Graph, Head, Node};

/// Costs are scaled by this, and each rule on the way costs 1, so that a tie goes to the form with the fewest rules.
const SCALE: u128 = 1 << 20;
const ILLEGAL: u128 = 1 << 80;
const ROUNDS: usize = 4;

pub(crate) struct Candidate<'g> {
    pub(crate) class: usize,
    pub(crate) node: &'g Node,
    /// `None` if it is illegal.
    pub(crate) cost: Option<u32>,
    weight: u128,
}

pub(crate) struct Extraction<'g> {
    /// Every node, by class.
    pub(crate) candidates: Vec<Candidate<'g>>,
    /// For each class, the candidates that have it as a child.
    users: Vec<Vec<usize>>,
    /// For each class, its candidate; `None` if they all lead into cycles.
    chosen: Vec<Option<usize>>,
    references: Vec<u32>,
    total: u128,
}

impl<'g> Extraction<'g> {
    /// Extracts `root` from `graph`, which must be rebuilt; `None` if it has no form.
    pub(crate) fn new(engine: &Engine<'_>, graph: &'g Graph<'_>, root: Id) -> Result<Option<Extraction<'g>>> {
        let size = graph.size();
        let (mut candidates, mut users) = (Vec::new(), vec![Vec::new(); size]);
        for class in (0..size).filter(|&class| graph.egraph.find(class.into()) == class.into()) {
            for node in &graph.egraph[class.into()].nodes {
                let (cost, rules) = match node.head {
                    Head::Input(_) | Head::Constant(_) => (Some(0), 0),
                    Head::Op { kind, .. } => (engine.price(graph, class.into(), kind, &node.children)?, 0),
                    Head::Priced(index) => (Some(graph.prices[index as usize].cost), 1),
                    Head::Offer(_) => (Some(0), 1),
                };
                node.children.iter().for_each(|&child| users[usize::from(child)].push(candidates.len()));
                let weight = cost.map_or(ILLEGAL, |cost| u128::from(cost) * SCALE + rules);
                candidates.push(Candidate { class, node, cost, weight });
            }
        }
        let mut extraction =
            Extraction { candidates, users, chosen: vec![None; size], references: vec![0; size], total: 0 };
        extraction.choose_trees();
        let root = usize::from(graph.egraph.find(root));
        if extraction.chosen[root].is_none() {
            return Ok(None);
        }
        extraction.count(vec![root], true);
        for _ in 0..ROUNDS {
            let before = extraction.total;
            (0..extraction.candidates.len()).for_each(|candidate| extraction.try_candidate(candidate));
            if extraction.total == before {
                break;
            }
        }
        Ok(Some(extraction))
    }

    /// The candidate of `class`, if the result uses that class.
    pub(crate) fn used(&self, class: usize) -> Option<&Candidate<'g>> {
        self.chosen[class].filter(|_| self.references[class] > 0).map(|index| &self.candidates[index])
    }

    fn children(&self, candidate: usize) -> impl Iterator<Item = usize> + use<'g> {
        self.candidates[candidate].node.children.iter().map(|&child| usize::from(child))
    }

    /// Settles classes cheapest first, as Dijkstra's algorithm does.
    fn choose_trees(&mut self) {
        let mut waiting: Vec<(usize, u128)> =
            self.candidates.iter().map(|c| (c.node.children.len(), c.weight)).collect();
        let leaves = waiting.iter().enumerate().filter(|(_, waiting)| waiting.0 == 0);
        let mut ready: BinaryHeap<_> = leaves.map(|(candidate, waiting)| Reverse((waiting.1, candidate))).collect();
        while let Some(Reverse((weight, candidate))) = ready.pop() {
            let class = self.candidates[candidate].class;
            if self.chosen[class].is_some() {
                continue;
            }
            self.chosen[class] = Some(candidate);
            for &user in &self.users[class] {
                let (children, sum) = &mut waiting[user];
                (*children, *sum) = (*children - 1, sum.saturating_add(weight));
                if *children == 0 {
                    ready.push(Reverse((*sum, user)));
                }
            }
        }
    }

    /// Adds or drops one reference to each of `classes`, and gives those that came into or went out of use.
    fn count(&mut self, mut classes: Vec<usize>, adds: bool) -> Vec<usize> {
        let mut changed = Vec::new();
        while let Some(class) = classes.pop() {
            let before = self.references[class];
            self.references[class] = if adds { before + 1 } else { before - 1 };
            if let Some(candidate) = self.chosen[class].filter(|_| before == 0 || self.references[class] == 0) {
                let weight = self.candidates[candidate].weight;
                self.total = if adds { self.total + weight } else { self.total - weight };
                classes.extend(self.children(candidate));
                changed.push(class);
            }
        }
        changed
    }

    /// Whether `candidate` may take the place of the one that its class uses now.
    fn is_alternative(&self, candidate: usize) -> bool {
        let Candidate { class, cost, .. } = self.candidates[candidate];
        if self.references[class] == 0 || self.chosen[class] == Some(candidate) || cost.is_none() {
            return false;
        }
        let (mut pending, mut seen): (Vec<usize>, _) =
            (self.children(candidate).collect(), vec![false; self.chosen.len()]);
        while let Some(next) = pending.pop() {
            match self.chosen[next] {
                None => return false,
                Some(_) if next == class => return false,
                Some(chosen) if !std::mem::replace(&mut seen[next], true) => pending.extend(self.children(chosen)),
                Some(_) => {}
            }
        }
        true
    }

    /// Makes `candidate` the choice of its class, which is in use. Gives the old one, and the classes that came into use.
    fn switch(&mut self, candidate: usize) -> (usize, Vec<usize>) {
        let old = self.chosen[self.candidates[candidate].class].replace(candidate).unwrap_or(candidate);
        let added = self.count(self.children(candidate).collect(), true);
        self.total = self.total + self.candidates[candidate].weight - self.candidates[old].weight;
        self.count(self.children(old).collect(), false);
        (old, added)
    }

    /// Keeps `candidate` if it lowers the total, alone or with the offers that could share what it brings in: one
    /// instruction with two results is worth its cost only to both of their users.
    fn try_candidate(&mut self, candidate: usize) {
        if !self.is_alternative(candidate) {
            return;
        }
        let before = self.total;
        let (old, added) = self.switch(candidate);
        let mut undo = vec![old];
        let siblings = added.iter().flat_map(|&class| &self.users[class]).map(|&user| self.candidates[user].class);
        let partners: Vec<usize> = siblings.flat_map(|sibling| &self.users[sibling]).copied().take(16).collect();
        for partner in partners {
            let Candidate { class, node, .. } = self.candidates[partner];
            let is_offer = matches!(node.head, Head::Offer(_)) && class != self.candidates[candidate].class;
            if self.total >= before && is_offer && self.is_alternative(partner) {
                let (between, (old, _)) = (self.total, self.switch(partner));
                if self.total < between {
                    undo.push(old);
                } else {
                    self.switch(old);
                }
            }
        }
        if self.total >= before {
            undo.into_iter().rev().for_each(|old| drop(self.switch(old)));
        }
    }
}
