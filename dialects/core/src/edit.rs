//! The edits that passes are made of: erasing, splitting and cloning. [`Body::replace`] is the one for values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Attribute, Block, Body, Cfg, Context, Edge, Op, OpKind, Region, Type, Value};

impl Body {
    /// Takes each operation that `is_erased` picks out of its block, in one sweep. Their results must not be in use.
    pub fn erase_ops(&mut self, mut is_erased: impl FnMut(Op) -> bool) {
        for block in self.all_blocks() {
            self.ops_mut(block).retain(|&op| !is_erased(op));
        }
    }

    /// The blocks of all regions, outer ones first.
    pub fn all_blocks(&self) -> Vec<Block> {
        self.all_regions().into_iter().flat_map(|region| self.blocks(region)).copied().collect()
    }

    /// Turns the terminator `op` into a `jump` along `edge`.
    pub fn make_jump(&mut self, op: Op, jump: OpKind, edge: Edge) {
        self.set_kind(op, jump);
        self.set_operands(op, &[]);
        self.set_attributes(op, Attribute::EMPTY);
        self.set_edges(op, [edge]);
    }

    /// Moves the operations of `block` from `position` on to a new block, to which `block` then goes with a `jump`.
    ///
    /// No region lists the new block until [`Body::order_blocks`], so that many splits cost one sweep.
    pub fn split_block(&mut self, block: Block, position: usize, jump: OpKind) -> Block {
        let (rest, location) = (self.create_block(&[]), self.location(self.ops(block)[position]));
        *self.ops_mut(rest) = self.ops_mut(block).split_off(position);
        let op = self.create_op(jump, &[], &[], location);
        self.set_edges(op, [Edge::new(rest, &[])]);
        self.ops_mut(block).push(op);
        rest
    }

    /// Puts a new block, which holds only a `jump`, on edge `index` of `terminator`. As with [`Body::split_block`], no
    /// region lists it yet.
    pub fn split_edge(&mut self, terminator: Op, index: usize, jump: OpKind) -> Block {
        let detour = self.create_block(&[]);
        let edge = std::mem::replace(&mut self.edges_mut(terminator)[index], Edge::new(detour, &[]));
        let op = self.create_op(jump, &[], &[], self.location(terminator));
        self.set_edges(op, [edge]);
        self.ops_mut(detour).push(op);
        detour
    }

    /// Lists in `region` just the blocks that its entry reaches, each after its dominators.
    pub fn order_blocks(&mut self, region: Region) {
        if !self.is_ordered(region) {
            *self.blocks_mut(region) = Cfg::reverse_post_order(self, region);
        }
    }

    /// Whether `region` lists every block that it branches to, and an earlier block branches to each. Then a path through
    /// earlier blocks reaches each, so its dominators are earlier.
    pub fn is_ordered(&self, region: Region) -> bool {
        let blocks = self.blocks(region);
        if matches!(*blocks, [only] if self.successors(only).is_empty()) {
            return true;
        }
        let (mut is_reached, mut reached_count) = (vec![false; self.block_count()], 1);
        for (position, &block) in blocks.iter().enumerate() {
            if position > 0 && !is_reached[block.index()] {
                return false;
            }
            for edge in self.successors(block) {
                reached_count += usize::from(!std::mem::replace(&mut is_reached[edge.target.index()], true));
            }
        }
        reached_count == blocks.len()
    }

    /// Keeps the arguments of blocks that `is_kept` picks, and the values that edges give them. A region's entry keeps
    /// all of its own.
    pub fn retain_arguments(&mut self, is_kept: impl Fn(Value) -> bool) {
        let joins: Vec<Block> =
            self.all_regions().into_iter().flat_map(|region| self.blocks(region).iter().skip(1)).copied().collect();
        let mut loses_some = vec![false; self.block_count()];
        for &block in &joins {
            loses_some[block.index()] = !self.arguments(block).iter().all(|&argument| is_kept(argument));
        }
        for block in self.all_blocks() {
            let Some(terminator) = self.terminator(block) else { continue };
            for index in 0..self.edges(terminator).len() {
                let edge = &self.edges(terminator)[index];
                if loses_some[edge.target.index()] {
                    let pairs = self.arguments(edge.target).iter().zip(&edge.arguments);
                    let kept = pairs.filter(|&(&argument, _)| is_kept(argument)).map(|(_, &value)| value).collect();
                    self.edges_mut(terminator)[index].arguments = kept;
                }
            }
        }
        for block in joins.into_iter().filter(|block| loses_some[block.index()]) {
            let kept: SmallVec<[Value; 4]> = self.arguments(block).iter().copied().filter(|&v| is_kept(v)).collect();
            self.set_arguments(block, &kept);
        }
    }
}

/// Copies blocks from one body to another, or within one, and remembers what stands for each value and block.
///
/// What is neither copied nor bound stands for itself, so between two bodies every value that the copied blocks use and
/// do not define must be bound first.
#[derive(Default)]
pub struct Cloner {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Cloner {
    /// Makes `new` stand for `old` in what is copied. A block's argument that is bound is left out of its copy.
    pub fn bind(&mut self, old: Value, new: Value) {
        self.values.insert(old, new);
    }

    /// What stands for `value`.
    pub fn value(&self, value: Value) -> Value {
        if value.is_constant() { value } else { self.values.get(&value).copied().unwrap_or(value) }
    }

    /// What stands for `block`.
    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Copies `blocks` of `source`, or of `target` itself if there is none, with the regions nested in them. Gives the
    /// copies in the same order, which no region lists yet.
    pub fn clone_blocks(
        &mut self,
        cx: &Context,
        source: Option<&Body>,
        blocks: &[Block],
        target: &mut Body,
    ) -> Vec<Block> {
        let mut ops = Vec::new();
        let copies = self.copy_blocks(cx, source, blocks, target, &mut ops);
        // Uses may come before their definitions in the list, so they are mapped last.
        for op in ops {
            target.map_uses(op, |value| self.value(value));
            target.edges_mut(op).iter_mut().for_each(|edge| edge.target = self.block(edge.target));
        }
        copies
    }

    /// Copies `region` of `source`, or of `target` itself if there is none, as [`Cloner::clone_blocks`] does.
    pub fn clone_region(
        &mut self,
        cx: &Context,
        source: Option<&Body>,
        region: Region,
        target: &mut Body,
    ) -> Vec<Block> {
        let blocks = source.unwrap_or(target).blocks(region).to_vec();
        self.clone_blocks(cx, source, &blocks, target)
    }

    fn copy_blocks(
        &mut self,
        cx: &Context,
        source: Option<&Body>,
        blocks: &[Block],
        target: &mut Body,
        ops: &mut Vec<Op>,
    ) -> Vec<Block> {
        let mut copies = Vec::with_capacity(blocks.len());
        for &block in blocks {
            let copy = target.create_block(&[]);
            for argument in SmallVec::<[Value; 4]>::from(source.unwrap_or(target).arguments(block)) {
                let ty = source.unwrap_or(target).type_of(cx, argument);
                self.values.entry(argument).or_insert_with(|| target.add_argument(copy, ty));
            }
            for position in 0..source.unwrap_or(target).ops(block).len() {
                let op = self.copy_op(cx, source, source.unwrap_or(target).ops(block)[position], target, ops);
                target.ops_mut(copy).push(op);
            }
            self.blocks.insert(block, copy);
            copies.push(copy);
        }
        copies
    }

    fn copy_op(&mut self, cx: &Context, source: Option<&Body>, op: Op, target: &mut Body, ops: &mut Vec<Op>) -> Op {
        let from = source.unwrap_or(target);
        let (kind, flags, attributes, results) = (from.kind(op), from.flags(op), from.attributes(op), from.results(op));
        let types: SmallVec<[Type; 2]> = from.results(op).map(|result| from.type_of(cx, result)).collect();
        let operands: SmallVec<[Value; 8]> = from.operands(op).into();
        let (edges, regions) = (from.edges(op).to_vec(), from.regions(op).to_vec());
        let copy = target.create_op(kind, &types, &operands, from.location(op));
        target.set_flags(copy, flags);
        target.set_attributes(copy, attributes);
        if !edges.is_empty() {
            target.set_edges(copy, edges);
        }
        self.values.extend(results.zip(target.results(copy)));
        for region in regions {
            let (blocks, nested) = (source.unwrap_or(target).blocks(region).to_vec(), target.add_region(copy));
            *target.blocks_mut(nested) = self.copy_blocks(cx, source, &blocks, target, ops);
        }
        ops.push(copy);
        copy
    }
}
