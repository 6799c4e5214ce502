//! Writes loop controls as the `OpLoopMerge` of the loop's header.
//!
//! A control is only a hint, so it is dropped where the loop has no header and exit that the instruction could name.

use rustc_hash::FxHashSet;
use spirula_core::{Block, Body, Cfg, Context, Edge, Region, Value};
use spirula_spv as spv;

pub(super) fn add_merges(cx: &Context, body: &mut Body) {
    let control = |body: &Body, block| {
        body.terminator(block).map_or(&[][..], |op| cx.get_items(body.attributes(op), "spv.loop_control"))
    };
    let latches: Vec<Block> =
        body.blocks(Region::ROOT).iter().copied().filter(|&block| !control(body, block).is_empty()).collect();
    if latches.is_empty() {
        return;
    }
    let cfg = Cfg::new(body, Region::ROOT);
    let merges = body.root_ops().filter(|&op| matches!(body.kind(op), spv::LoopMerge | spv::SelectionMerge));
    let mut taken_exits: FxHashSet<Block> = merges.filter_map(|op| Some(body.edges(op).first()?.target)).collect();
    for latch in latches {
        let Some((header, exit)) = header_and_exit(body, &cfg, latch) else { continue };
        let Some((&terminator, before)) = body.ops(header).split_last() else { continue };
        let has_merge = before.last().is_some_and(|&op| !body.edges(op).is_empty());
        if has_merge
            || !matches!(body.kind(terminator), spv::Branch | spv::BranchConditional)
            || !taken_exits.insert(exit)
        {
            continue;
        }
        let position = before.len();
        let words = control(body, latch).iter().filter_map(|&word| cx.as_int(word));
        let operands: Vec<Value> = words.map(|word| cx.literal(word as u32)).collect();
        let merge = body.create_op(spv::LoopMerge, &[], &operands, body.location(terminator));
        body.set_edges(merge, [Edge::new(exit, &[]), Edge::new(latch, &[])]);
        body.ops_mut(header).insert(position, merge);
    }
}

fn header_and_exit(body: &Body, cfg: &Cfg, latch: Block) -> Option<(Block, Block)> {
    let targets = |block| body.successors(block).iter().map(|edge| edge.target);
    let header = targets(latch).find(|&target| cfg.dominates(target, latch))?;
    let exit = targets(latch).chain(targets(header)).find(|&target| !cfg.dominates(target, latch))?;
    Some((header, exit))
}
