//! Chooses a node for each e-class so that the whole is cheap, paying once for what is shared.
//!
//! The first choice is the cheapest tree, which has no cycle. Then each class in use tries its other nodes, with
//! reference counts that tell exactly what the change adds and frees. Where latency counts, the longest path from an
//! input to the root is paid for too.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::rc::Rc;

use egg::Id;
use spirula_core::Result;

use super::engine::Engine;
use super::graph::{Graph, Head, Node};
use super::window::Window;

/// Costs are scaled by this, and each rule on the way costs 1, so that a tie goes to the form with the fewest rules.
const SCALE: u128 = 1 << 20;
const ILLEGAL: u128 = 1 << 100;
const ROUNDS: usize = 4;

/// How many of a rule's offers in one e-graph are tried, to find its best form.
pub(super) const OFFERS_TRIED: usize = 16;

pub(crate) struct PricedNode<'g> {
    pub(crate) class: usize,
    pub(crate) node: &'g Node,
    /// `None` if it is illegal.
    pub(crate) cost: Option<u32>,
    weight: u128,
    /// How long after its last operand its value is ready.
    latency: u32,
}

/// A *candidate* is a position in `nodes`.
#[derive(Clone)]
pub(crate) struct Extraction<'g> {
    /// Every node, by class.
    pub(crate) nodes: Rc<Vec<PricedNode<'g>>>,
    /// For each class, the candidates that have it as a child.
    users: Rc<Vec<Vec<usize>>>,
    pub(crate) root: usize,
    latency_weight: u32,
    /// For each class, its candidate; `None` if they all lead into cycles.
    chosen: Vec<Option<usize>>,
    /// The classes whose choices must stay.
    pinned: Vec<usize>,
    references: Vec<u32>,
    /// The weight of the candidates in use.
    total: u128,
}

impl<'g> Extraction<'g> {
    /// Extracts `root` from `graph`, which must be rebuilt; `None` if it has no form. Latency counts only in a `window`.
    pub(crate) fn new(
        engine: &Engine<'_>,
        graph: &'g Graph<'_>,
        root: Id,
        window: Option<&Window>,
    ) -> Result<Option<Extraction<'g>>> {
        let (size, nodes) = (graph.size(), priced_nodes(engine, graph, window)?);
        let mut users = vec![Vec::new(); size];
        for (candidate, priced) in nodes.iter().enumerate() {
            priced.node.children.iter().for_each(|&child| users[usize::from(child)].push(candidate));
        }
        let empty = Extraction {
            nodes: Rc::new(nodes),
            users: Rc::new(users),
            root: graph.egraph.find(root).into(),
            latency_weight: window.map_or(0, |_| engine.costs.latency_weight),
            chosen: vec![None; size],
            pinned: Vec::new(),
            references: vec![0; size],
            total: 0,
        };
        // One change at a time seldom leads from the smallest form to a shallow one, so the search starts from both.
        let shallow = (empty.latency_weight > 0).then(|| empty.clone().solve(empty.latency_weight)).flatten();
        let best = empty.solve(0).into_iter().chain(shallow).min_by_key(Extraction::score);
        Ok(best.map(|best| best.with_preferences(engine, graph)))
    }

    /// The best extraction that is found with `candidate` in it; `None` if the root cannot be made to need it.
    pub(crate) fn forced_to_use(&self, candidate: usize) -> Option<Extraction<'g>> {
        let mut forced = self.clone();
        for candidate in self.path_into_use(candidate)? {
            let class = self.nodes[candidate].class;
            if forced.chosen[class] != Some(candidate) {
                (!forced.pinned.contains(&class) && !forced.would_cycle(candidate)).then_some(())?;
                if forced.references[class] > 0 {
                    forced.switch(candidate);
                } else {
                    forced.chosen[class] = Some(candidate);
                }
            }
            forced.pinned.push(class);
        }
        forced.improve();
        Some(forced).filter(|forced| forced.pinned.iter().all(|&class| forced.references[class] > 0))
    }

    /// `candidate`, and the fewest legal candidates, each a user of the one before, that lead from it to a class in use.
    fn path_into_use(&self, candidate: usize) -> Option<Vec<usize>> {
        let (mut paths, mut is_seen) = (VecDeque::from([vec![candidate]]), vec![false; self.chosen.len()]);
        while let Some(path) = paths.pop_front() {
            let class = self.nodes[*path.last()?].class;
            if self.references[class] > 0 {
                return Some(path);
            }
            if !std::mem::replace(&mut is_seen[class], true) {
                let users = self.users[class].iter().filter(|&&user| self.nodes[user].cost.is_some());
                paths.extend(users.map(|&user| [&path[..], &[user]].concat()));
            }
        }
        None
    }

    /// The same, with a legal form from each rule that the target prefers, whatever that costs.
    fn with_preferences(mut self, engine: &Engine<'_>, graph: &Graph<'_>) -> Self {
        for rule in &engine.target.preferred_rules {
            let forced = self.offers_by(graph, rule).filter_map(|offer| self.forced_to_use(offer));
            let best = forced.take(OFFERS_TRIED).min_by_key(Extraction::score);
            if let Some(best) = best.filter(|best| best.total < ILLEGAL) {
                self = best;
            }
        }
        self
    }

    /// The candidates by which `rule` offers a form.
    pub(crate) fn offers_by(&self, graph: &Graph<'_>, rule: &str) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&candidate| match self.nodes[candidate].node.head {
            Head::Offer(offer) => graph.offers[offer as usize].last() == Some(&rule),
            _ => false,
        })
    }

    /// The node of `class`, if the result uses that class.
    pub(crate) fn used(&self, class: usize) -> Option<&PricedNode<'g>> {
        self.chosen[class].filter(|_| self.references[class] > 0).map(|index| &self.nodes[index])
    }

    /// What is minimised.
    pub(crate) fn score(&self) -> u128 {
        self.total + u128::from(self.cost_of_latency()) * SCALE
    }

    /// The weighted time at which the root is ready.
    pub(crate) fn cost_of_latency(&self) -> u64 {
        if self.latency_weight == 0 {
            return 0;
        }
        let mut ready: Vec<Option<u64>> = vec![None; self.chosen.len()];
        let mut pending = vec![self.root];
        while let Some((class, candidate)) = pending.last().and_then(|&class| Some((class, self.chosen[class]?))) {
            if let Some(child) = self.children(candidate).find(|&child| ready[child].is_none()) {
                pending.push(child);
                continue;
            }
            let start = self.children(candidate).filter_map(|child| ready[child]).max().unwrap_or(0);
            ready[class] = Some(start + u64::from(self.nodes[candidate].latency));
            pending.pop();
        }
        ready[self.root].unwrap_or(0).saturating_mul(self.latency_weight.into())
    }

    fn children(&self, candidate: usize) -> impl Iterator<Item = usize> + use<'g> {
        self.nodes[candidate].node.children.iter().map(|&child| usize::from(child))
    }

    fn solve(mut self, latency_weight: u32) -> Option<Self> {
        self.choose_trees(latency_weight);
        self.chosen[self.root]?;
        self.count(vec![self.root], true);
        self.improve();
        Some(self)
    }

    fn improve(&mut self) {
        for _ in 0..ROUNDS {
            let before = self.score();
            (0..self.nodes.len()).for_each(|candidate| self.try_candidate(candidate));
            if self.score() == before {
                break;
            }
        }
    }

    /// Settles classes cheapest first, as Dijkstra's algorithm does.
    fn choose_trees(&mut self, latency_weight: u32) {
        let mut trees: Vec<Tree> = self.nodes.iter().map(Tree::of_node).collect();
        let entry = |candidate: usize, tree: &Tree| {
            let latency = u128::from(tree.ready()) * u128::from(latency_weight);
            Reverse((tree.weight.saturating_add(latency.saturating_mul(SCALE)), candidate))
        };
        let leaves = trees.iter().enumerate().filter(|(_, tree)| tree.unsettled_children == 0);
        let mut complete: BinaryHeap<_> = leaves.map(|(candidate, tree)| entry(candidate, tree)).collect();
        while let Some(Reverse((_, candidate))) = complete.pop() {
            let (class, settled) = (self.nodes[candidate].class, trees[candidate]);
            if self.chosen[class].is_some() {
                continue;
            }
            self.chosen[class] = Some(candidate);
            for &user in &self.users[class] {
                trees[user].add_child(&settled);
                if trees[user].unsettled_children == 0 {
                    complete.push(entry(user, &trees[user]));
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
                let weight = self.nodes[candidate].weight;
                self.total = if adds { self.total + weight } else { self.total - weight };
                classes.extend(self.children(candidate));
                changed.push(class);
            }
        }
        changed
    }

    /// Whether `candidate` may take the place of the one that its class uses now.
    fn is_alternative(&self, candidate: usize) -> bool {
        let PricedNode { class, cost, .. } = self.nodes[candidate];
        let is_open = self.references[class] > 0 && !self.pinned.contains(&class);
        is_open && self.chosen[class] != Some(candidate) && cost.is_some() && !self.would_cycle(candidate)
    }

    /// Whether the choices below `candidate` lead back to its class, or to one that has no form.
    fn would_cycle(&self, candidate: usize) -> bool {
        let class = self.nodes[candidate].class;
        let (mut pending, mut seen): (Vec<usize>, _) =
            (self.children(candidate).collect(), vec![false; self.chosen.len()]);
        while let Some(next) = pending.pop() {
            match self.chosen[next] {
                None => return true,
                Some(_) if next == class => return true,
                Some(chosen) if !std::mem::replace(&mut seen[next], true) => pending.extend(self.children(chosen)),
                Some(_) => {}
            }
        }
        false
    }

    /// Makes `candidate` the choice of its class, which is in use. Gives the old one, and the classes that came into use.
    fn switch(&mut self, candidate: usize) -> (usize, Vec<usize>) {
        let old = self.chosen[self.nodes[candidate].class].replace(candidate).unwrap_or(candidate);
        let added = self.count(self.children(candidate).collect(), true);
        self.total = self.total + self.nodes[candidate].weight - self.nodes[old].weight;
        self.count(self.children(old).collect(), false);
        (old, added)
    }

    /// Keeps `candidate` if it lowers the score, alone or with the offers that could share what it brings in: one
    /// instruction with two results is worth its cost only to both of their users.
    fn try_candidate(&mut self, candidate: usize) {
        if !self.is_alternative(candidate) {
            return;
        }
        let before = self.score();
        let (old, added) = self.switch(candidate);
        let mut undo = vec![old];
        let siblings = added.iter().flat_map(|&class| &self.users[class]).map(|&user| self.nodes[user].class);
        let partners: Vec<usize> = siblings.flat_map(|sibling| &self.users[sibling]).copied().take(16).collect();
        for partner in partners {
            let PricedNode { class, node, .. } = self.nodes[partner];
            let is_offer = matches!(node.head, Head::Offer(_)) && class != self.nodes[candidate].class;
            if self.score() >= before && is_offer && self.is_alternative(partner) {
                let (between, (old, _)) = (self.score(), self.switch(partner));
                if self.score() < between {
                    undo.push(old);
                } else {
                    self.switch(old);
                }
            }
        }
        if self.score() >= before {
            undo.into_iter().rev().for_each(|old| drop(self.switch(old)));
        }
    }
}

/// A node with the trees of those of its children that are settled.
#[derive(Clone, Copy)]
struct Tree {
    unsettled_children: usize,
    weight: u128,
    /// When its last operand is ready.
    start: u64,
    latency: u32,
}

impl Tree {
    fn of_node(priced: &PricedNode<'_>) -> Tree {
        Tree {
            unsettled_children: priced.node.children.len(),
            weight: priced.weight,
            start: 0,
            latency: priced.latency,
        }
    }

    fn ready(&self) -> u64 {
        self.start + u64::from(self.latency)
    }

    fn add_child(&mut self, child: &Tree) {
        self.unsettled_children -= 1;
        self.weight = self.weight.saturating_add(child.weight);
        self.start = self.start.max(child.ready());
    }
}

fn priced_nodes<'g>(engine: &Engine<'_>, graph: &'g Graph<'_>, window: Option<&Window>) -> Result<Vec<PricedNode<'g>>> {
    let mut nodes = Vec::new();
    for class in (0..graph.size()).filter(|&class| graph.egraph.find(class.into()) == class.into()) {
        for node in &graph.egraph[class.into()].nodes {
            let (cost, rules) = match node.head {
                Head::Input(_) | Head::Constant(_) => (Some(0), 0),
                Head::Op { kind, .. } => (engine.price(graph, class.into(), kind, &node.children)?, 0),
                Head::Offer(_) => (Some(0), 1),
            };
            let latency = match node.head {
                Head::Input(step) => window.map_or(0, |window| window.arrival(step)),
                Head::Op { kind, .. } => engine.costs.latency(kind, cost.unwrap_or(0)),
                _ => cost.unwrap_or(0),
            };
            let weight = cost.map_or(ILLEGAL, |cost| u128::from(cost) * SCALE + rules);
            nodes.push(PricedNode { class, node, cost, weight, latency });
        }
    }
    Ok(nodes)
}
