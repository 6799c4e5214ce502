//! Removes the block arguments that nothing but other such arguments needs.

use smallvec::SmallVec;
use spirula_core::{Body, Region, Value};

pub(super) fn remove_unused_arguments(body: &mut Body) {
    let blocks = body.blocks(Region::ROOT).to_vec();
    let mut sources = vec![SmallVec::<[Value; 2]>::new(); body.value_count()];
    for edge in blocks.iter().flat_map(|&block| body.successors(block)) {
        for (argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
            argument.local_index().into_iter().for_each(|index| sources[index].push(value));
        }
    }
    let mut is_needed = vec![false; body.value_count()];
    let mut pending: Vec<Value> = body.root_ops().flat_map(|op| body.operands(op)).copied().collect();
    while let Some(value) = pending.pop() {
        if let Some(index) = value.local_index().filter(|&index| !is_needed[index]) {
            is_needed[index] = true;
            pending.extend(&sources[index]);
        }
    }
    let is_needed = |argument: &Value| argument.local_index().is_some_and(|index| is_needed[index]);
    for &block in &blocks {
        let Some(terminator) = body.terminator(block) else { continue };
        for index in 0..body.edges(terminator).len() {
            let edge = &body.edges(terminator)[index];
            let pairs = body.arguments(edge.target).iter().zip(&edge.arguments);
            let kept = pairs.filter(|(argument, _)| is_needed(argument)).map(|(_, &value)| value).collect();
            body.edges_mut(terminator)[index].arguments = kept;
        }
    }
    for &block in &blocks[1..] {
        let kept: SmallVec<[Value; 4]> = body.arguments(block).iter().copied().filter(is_needed).collect();
        body.set_arguments(block, &kept);
    }
}
