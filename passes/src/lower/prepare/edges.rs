//! Gives each edge that carries values a predecessor of its own, because `OpPhi` tells edges apart by their source.
//!
//! ```text
//! spv.Switch(%x, 1, 2) [^0(), ^1(%a), ^1(%b)]   ⇒   spv.Switch(%x, 1, 2) [^0(), ^2(), ^3()]
//!                                                   ^2: spv.Branch() [^1(%a)]    ^3: spv.Branch() [^1(%b)]
//! ```

use rustc_hash::FxHashMap;
use spirula_core::{Block, Body, Builder, Context, Edge, Op, Region};
use spirula_spv as spv;

pub(super) fn separate_duplicates(cx: &Context, body: &mut Body) {
    let mut edge_counts = vec![0_u32; body.block_count()];
    for block in std::mem::take(body.blocks_mut(Region::ROOT)) {
        body.blocks_mut(Region::ROOT).push(block);
        let Some(terminator) = body.terminator(block).filter(|&op| body.edges(op).len() > 1) else { continue };
        if let (spv::BranchConditional, [first, second]) = (body.kind(terminator), body.edges(terminator))
            && first == second
        {
            let only = first.clone();
            make_unconditional(body, block, terminator, only);
            continue;
        }
        let mut edges = body.edges(terminator).to_vec();
        edges.iter().for_each(|edge| edge_counts[edge.target.index()] += 1);
        let mut detours = FxHashMap::default();
        for (index, edge) in edges.iter().enumerate() {
            if edge_counts[edge.target.index()] > 1 && !edge.arguments.is_empty() {
                let detour = *detours.entry((edge.target, edge.arguments.clone())).or_insert_with(|| {
                    let (detour, location) = (body.create_block(&[]), body.location(terminator));
                    let mut builder = Builder::new(cx, body, Region::ROOT, detour);
                    builder.location = location;
                    builder.enter(detour);
                    builder.branch(spv::Branch, &[], [edge.clone()]);
                    detour
                });
                body.edges_mut(terminator)[index] = Edge::new(detour, &[]);
            }
        }
        edges.drain(..).for_each(|edge| edge_counts[edge.target.index()] = 0);
    }
}

fn make_unconditional(body: &mut Body, block: Block, terminator: Op, edge: Edge) {
    body.set_kind(terminator, spv::Branch);
    body.set_operands(terminator, &[]);
    body.set_edges(terminator, [edge]);
    if let [.., merge, _] = *body.ops(block)
        && body.kind(merge) == spv::SelectionMerge
    {
        body.ops_mut(block).retain(|&op| op != merge);
    }
}
