//! Vulkan's structured control flow: each edge stays in its construct, or leaves it in one of the ways that exist.
//!
//! Dominance here also counts the edges from a header to its merge and continue blocks. A block then lies in the same
//! construct as its immediate dominator, unless that is a header, so one walk places all blocks.

use rustc_hash::FxHashSet;
use spirula_core::{Block, Body, Cfg, Context, Op, Region, Result};
use spirula_spv as spv;

use super::require;

/// SPIR-V's universal limit.
const DEEPEST: u32 = 1023;

#[derive(Clone, Copy)]
struct Header {
    merge: Block,
    /// That of a loop.
    continue_target: Option<Block>,
    is_switch: bool,
}

/// The constructs that hold a block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Nest {
    depth: u32,
    /// The header of the innermost one, and the first block of the case if that is a switch.
    header: Option<Block>,
    case: Option<Block>,
    innermost_loop: Option<Block>,
    /// The innermost switch inside that loop.
    innermost_switch: Option<Block>,
    /// Whether the block lies in the continue construct of that loop, or of any loop.
    continues_innermost: bool,
    continues_any: bool,
}

pub(super) fn check(cx: &Context, body: &Body) -> Result<()> {
    if body.blocks(Region::ROOT).len() == 1 {
        return Ok(());
    }
    let mut structure = Structure::new(body);
    let blocks = structure.cfg.order().to_vec();
    let at_end = |block: Block| move |error: spirula_core::Error| error.at_op(cx, body, terminator(body, block));
    blocks.iter().try_for_each(|&block| structure.place(block).map_err(at_end(block)))?;
    blocks.iter().try_for_each(|&block| structure.check_edges(block).map_err(at_end(block)))?;
    for &block in body.blocks(Region::ROOT) {
        let checked = match structure.headers[block.index()] {
            _ if structure.cfg.position(block).is_none() => require(false, "no construct holds the block"),
            Some(Header { continue_target: Some(_), .. }) => {
                require(structure.closed_loops.contains(&block), "a loop has no edge back to its header")
            }
            _ => Ok(()),
        };
        checked.map_err(at_end(block))?;
    }
    Ok(())
}

fn terminator(body: &Body, block: Block) -> Op {
    body.ops(block)[body.ops(block).len() - 1]
}

struct Structure<'a> {
    body: &'a Body,
    cfg: Cfg,
    /// Both by block index.
    headers: Vec<Option<Header>>,
    nests: Vec<Nest>,
    closed_loops: FxHashSet<Block>,
}

impl<'a> Structure<'a> {
    fn new(body: &'a Body) -> Structure<'a> {
        let (mut widened, mut headers) = (body.clone(), vec![None; body.block_count()]);
        for &block in body.blocks(Region::ROOT) {
            if let [.., merge, branch] = *body.ops(block)
                && let [first, rest @ ..] = body.edges(merge)
            {
                let (continue_target, is_switch) =
                    (rest.first().map(|edge| edge.target), body.kind(branch) == spv::Switch);
                headers[block.index()] = Some(Header { merge: first.target, continue_target, is_switch });
                widened.set_edges(branch, body.edges(merge).iter().chain(body.edges(branch)).cloned());
            }
        }
        let (cfg, nests) = (Cfg::new(&widened, Region::ROOT), vec![Nest::default(); body.block_count()]);
        Structure { body, cfg, headers, nests, closed_loops: FxHashSet::default() }
    }

    fn header(&self, block: Option<Block>) -> Option<Header> {
        self.headers[block?.index()]
    }

    /// The nest of `inner`, which `block` immediately dominates or branches to, if it does not leave `block`'s construct.
    fn nest_after(&self, block: Block, inner: Block) -> Nest {
        let outer = self.nests[block.index()];
        let Some(header) = self.headers[block.index()] else { return outer };
        let nest = Nest { depth: outer.depth + 1, header: Some(block), case: None, ..outer };
        match header.continue_target {
            Some(target) => {
                let continues_innermost = target == inner || target == block;
                let continues_any = outer.continues_any || continues_innermost;
                Nest { innermost_loop: Some(block), innermost_switch: None, continues_innermost, continues_any, ..nest }
            }
            None if header.is_switch => Nest { case: Some(inner), innermost_switch: Some(block), ..nest },
            None => nest,
        }
    }

    fn place(&mut self, block: Block) -> Result<()> {
        if let Some(above) = self.cfg.immediate_dominator(block) {
            let is_merge = self.headers[above.index()].is_some_and(|header| header.merge == block);
            self.nests[block.index()] =
                if is_merge { self.nests[above.index()] } else { self.nest_after(above, block) };
        }
        require(self.nests[block.index()].depth <= DEEPEST, "constructs are nested deeper than SPIR-V allows")?;
        let Some(header) = self.headers[block.index()] else { return Ok(()) };
        let is_own = |inner: Block| inner == block || self.cfg.immediate_dominator(inner) == Some(block);
        require(
            is_own(header.merge) && header.continue_target.is_none_or(is_own),
            "a header must dominate the blocks that it names",
        )
    }

    fn check_edges(&mut self, block: Block) -> Result<()> {
        let (body, header) = (self.body, self.headers[block.index()]);
        let edges = body.successors(block);
        let is_selection = header.is_some_and(|header| header.continue_target.is_none());
        require(is_selection || body.kind(terminator(body, block)) != spv::Switch, "a switch needs a merge")?;
        require(
            !edges.is_empty() || !self.nests[block.index()].continues_any,
            "a loop's continue construct must reach its end",
        )?;
        let mut inner_targets = 0;
        for edge in edges {
            let (target, nest) = (edge.target, self.nest_after(block, edge.target));
            let merges_at = |header| self.header(header).is_some_and(|header| header.merge == target);
            let continues_at =
                self.header(nest.innermost_loop).is_some_and(|header| header.continue_target == Some(target));
            let is_allowed = if self.cfg.position(target) <= self.cfg.position(block) {
                let closes =
                    nest.innermost_loop == Some(target) && nest.continues_innermost && nest.header == Some(target);
                closes && self.closed_loops.insert(target)
            } else if merges_at(nest.innermost_loop) {
                !nest.continues_innermost || edges.iter().any(|other| Some(other.target) == nest.innermost_loop)
            } else if continues_at {
                !self.nests[block.index()].continues_innermost || nest.innermost_loop == Some(block)
            } else if merges_at(nest.header) || merges_at(nest.innermost_switch) {
                true
            } else {
                inner_targets += 1;
                self.nests[target.index()] == nest
            };
            require(is_allowed, "an edge enters or leaves a construct in a way that structured control flow lacks")?;
        }
        let closes_loop = edges.iter().any(|edge| self.cfg.position(edge.target) <= self.cfg.position(block));
        require(!closes_loop || inner_targets == 0, "the block that closes a loop can only repeat or leave it")?;
        require(is_selection || inner_targets < 2, "a choice between two blocks needs a merge")
    }
}
