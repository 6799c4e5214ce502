//! The natural loops of a region, and how they nest.

use smallvec::SmallVec;
use spirula_core::{Block, Body, Cfg, Context, Effects};

use super::UnionFind;

/// A header, and the blocks that it dominates and that lead back to it.
#[non_exhaustive]
pub struct Loop {
    /// The block through which the loop is entered.
    pub header: Block,
    /// The blocks in the loop that branch to the header, once for each edge.
    pub latches: SmallVec<[Block; 2]>,
    /// The position in [`Loops::all`] of the loop around it.
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// Its blocks that are in no inner loop, in reverse post-order.
    pub own_blocks: Vec<Block>,
    /// The loops inside it are the next ones in [`Loops::all`], up to this position.
    end: usize,
}

/// The loops of a region. A cycle that can be entered at several blocks is not a loop.
///
/// ```
/// # use spirula_core::{Cfg, Region};
/// # use spirula_passes::analysis::Loops;
/// # let cx = spirula_core::Context::new(&[&spirula_llvm::DIALECT])?;
/// let text = "spirula.ir 1
///     function @f : fn(i1) -> void body {
///     ^entry(%again: i1):
///       llvm.br() [^spin]
///     ^spin:
///       llvm.cond_br(%again) [^spin, ^done]
///     ^done:
///       llvm.return()
///     }";
/// let module = spirula_core::parse(&cx, "f.sir", text)?;
/// let body = module.functions()[0].body.as_ref().unwrap();
/// let loops = Loops::new(body, &Cfg::new(body, Region::ROOT));
/// let &[_, spin, done] = body.blocks(Region::ROOT) else { panic!() };
/// assert_eq!((loops.innermost(spin), loops.innermost(done)), (Some(0), None));
/// # Ok::<(), spirula_core::Error>(())
/// ```
pub struct Loops {
    loops: Vec<Loop>,
    /// By block index.
    innermost: Vec<Option<u32>>,
}

impl Loops {
    /// Finds the loops of the region that `cfg` describes, in near-linear time.
    pub fn new(body: &Body, cfg: &Cfg) -> Loops {
        let order = cfg.order();
        let mut found = Loops { loops: Vec::new(), innermost: vec![None; body.block_count()] };
        let is_header: Vec<bool> = order.iter().map(|&block| latches(cfg, block).next().is_some()).collect();
        let enclosing = enclosing_headers(cfg, &is_header);
        let mut inner = vec![SmallVec::<[usize; 2]>::new(); order.len()];
        let mut pending = Vec::new();
        for position in (0..order.len()).rev().filter(|&position| is_header[position]) {
            match enclosing[position] {
                Some(outer) => inner[outer].push(position),
                None => pending.push((position, None::<usize>)),
            }
        }
        while let Some((position, parent)) = pending.pop() {
            let (header, index) = (order[position], found.loops.len());
            let (depth, latches) = (parent.map_or(1, |at| found.loops[at].depth + 1), latches(cfg, header).collect());
            found.loops.push(Loop { header, latches, parent, depth, own_blocks: Vec::new(), end: index + 1 });
            found.innermost[header.index()] = Some(index as u32);
            pending.extend(inner[position].iter().map(|&position| (position, Some(index))));
        }
        for index in (0..found.loops.len()).rev() {
            if let Loop { parent: Some(parent), end, .. } = found.loops[index] {
                found.loops[parent].end = found.loops[parent].end.max(end);
            }
        }
        for (position, &block) in order.iter().enumerate() {
            let header = if is_header[position] { Some(position) } else { enclosing[position] };
            if let Some(index) = header.and_then(|header| found.innermost[order[header].index()]) {
                found.innermost[block.index()] = Some(index);
                found.loops[index as usize].own_blocks.push(block);
            }
        }
        found
    }

    /// The loops, each before those inside it.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// The position of the innermost loop that holds `block`.
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost.get(block.index()).copied().flatten().map(|index| index as usize)
    }

    /// Whether the loop at `index`, or one inside it, holds `block`.
    pub fn contains(&self, index: usize, block: Block) -> bool {
        self.innermost(block).is_some_and(|inner| (index..self.loops[index].end).contains(&inner))
    }

    /// All blocks of the loop at `index`, its header first.
    pub fn blocks(&self, index: usize) -> impl Iterator<Item = Block> {
        self.loops[index..self.loops[index].end].iter().flat_map(|inner| &inner.own_blocks).copied()
    }

    /// For each loop, what the operations in it may do.
    pub fn effects(&self, cx: &Context, body: &Body) -> Vec<Effects> {
        let mut effects = vec![Effects::NONE; self.loops.len()];
        for (index, each) in self.loops.iter().enumerate().rev() {
            let ops = each.own_blocks.iter().flat_map(|&block| body.ops(block));
            ops.for_each(|&op| effects[index] |= cx.effects(body, op));
            let own = effects[index];
            each.parent.inspect(|&parent| effects[parent] |= own);
        }
        effects
    }

    /// Whether the loop at `index` holds no other.
    pub fn is_innermost(&self, index: usize) -> bool {
        self.loops[index].end == index + 1
    }
}

fn latches(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(header).iter().copied().filter(move |&block| cfg.dominates(header, block))
}

/// By position in the graph's order: that of the header of the innermost loop around the block, other than its own.
/// Inner loops are found first, and then count as one block.
fn enclosing_headers(cfg: &Cfg, is_header: &[bool]) -> Vec<Option<usize>> {
    let order = cfg.order();
    let (mut enclosing, mut collapsed) = (vec![None; order.len()], UnionFind::new(order.len()));
    for header in (0..order.len()).rev().filter(|&position| is_header[position]) {
        let mut pending: Vec<Block> = latches(cfg, order[header]).collect();
        while let Some(position) = pending.pop().and_then(|block| cfg.position(block)) {
            let member = collapsed.root(position);
            if member != header {
                enclosing[member] = Some(header);
                collapsed.merge(header, member);
                pending.extend(cfg.predecessors(order[member]));
            }
        }
    }
    enclosing
}
