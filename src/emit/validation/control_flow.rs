//! Where operations may stand, and what edges may be, in the binary form of any function.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Block, Body, Context, Error, Op, Region, Result, Value};
use spirula_spv::{self as spv, Target};

use super::require;
use super::types::{is_logical_pointer, is_named};

pub(super) fn check(cx: &Context, target: &Target, body: &Body) -> Result<()> {
    let mut listing = Listing { body, homes: FxHashMap::default(), merges: FxHashSet::default() };
    for (position, &block) in body.blocks(Region::ROOT).iter().enumerate() {
        for &argument in body.arguments(block) {
            let ty = body.type_of(cx, argument);
            let is_pinned = is_named(cx, ty, "spirv.SampledImage")
                || target.is_vulkan()
                    && (is_logical_pointer(cx, ty)
                        || is_named(cx, ty, "spirv.Image")
                        || is_named(cx, ty, "spirv.Sampler"));
            if position > 0 && is_pinned {
                let error = Error::invalid(format!("a `{}` cannot be the argument of a block", cx.display_type(ty)));
                return Err(error.at_op(cx, body, body.ops(block)[0]));
            }
            listing.homes.insert(argument, block);
        }
        let mut may_declare = position == 0;
        for (index, &op) in body.ops(block).iter().enumerate() {
            may_declare &= body.kind(op) == spv::Variable;
            require(
                may_declare || body.kind(op) != spv::Variable,
                "a variable must stand at the start of its function",
            )
            .and_then(|()| listing.check_op(block, op, body.ops(block).get(index + 1).copied()))
            .map_err(|error| error.at_op(cx, body, op))?;
        }
    }
    Ok(())
}

/// What has been listed so far.
struct Listing<'a> {
    body: &'a Body,
    homes: FxHashMap<Value, Block>,
    merges: FxHashSet<Block>,
}

impl Listing<'_> {
    fn check_op(&mut self, block: Block, op: Op, next: Option<Op>) -> Result<()> {
        let body = self.body;
        for operand in body.operands(op).iter().filter(|operand| !operand.is_constant()) {
            // Dominance promises this only in blocks that can run.
            let home = self.homes.get(operand);
            require(home.is_some(), "an operand is listed before its definition")?;
            let is_fresh = body.defining_op(*operand).is_some_and(|source| body.kind(source) == spv::SampledImage);
            require(!is_fresh || home == Some(&block), "a sampled image must be used in the block that makes it")?;
        }
        self.homes.extend(body.results(op).map(|result| (result, block)));
        let (edges, next) = (body.edges(op), next.map(|next| body.kind(next)));
        match body.kind(op) {
            spv::SelectionMerge => {
                require(matches!(next, Some(spv::BranchConditional | spv::Switch)), "a choice must follow its merge")?;
            }
            spv::LoopMerge => {
                require(
                    matches!(next, Some(spv::Branch | spv::BranchConditional)),
                    "a branch must follow a loop's merge",
                )?;
                require(edges[0].target != edges[1].target, "a loop cannot merge where it continues")?;
            }
            kind => {
                let mut targets = FxHashSet::default();
                let may_repeat = |edge: &spirula_core::Edge| kind == spv::Switch && edge.arguments.is_empty();
                let are_distinct = edges.iter().all(|edge| may_repeat(edge) || targets.insert(edge.target));
                return require(
                    are_distinct,
                    "two edges lead to one block, which only a switch without values can say",
                );
            }
        }
        let merge = edges[0].target;
        require(merge != block && self.merges.insert(merge), "a merge needs a block of its own")
    }
}
