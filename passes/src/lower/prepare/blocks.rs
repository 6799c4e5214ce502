//! Drops unreachable blocks, and lists the others after their dominators.

use spirula_core::{Body, Cfg};

pub(super) fn order_blocks(body: &mut Body) {
    for region in body.all_regions() {
        if body.blocks(region).len() > 1 && !is_ordered(body, region) {
            *body.blocks_mut(region) = Cfg::reverse_post_order(body, region);
        }
    }
}

/// If an earlier block branches to each block, a path through earlier blocks reaches it, so its dominators are earlier.
fn is_ordered(body: &Body, region: spirula_core::Region) -> bool {
    let mut is_reached = vec![false; body.block_count()];
    body.blocks(region).iter().enumerate().all(|(position, &block)| {
        let follows_a_predecessor = position == 0 || is_reached[block.index()];
        body.successors(block).iter().for_each(|edge| is_reached[edge.target.index()] = true);
        follows_a_predecessor
    })
}
