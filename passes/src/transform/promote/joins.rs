//! Where slots need block arguments: at the iterated dominance frontier of their stores.

use smallvec::SmallVec;
use spirula_core::{Block, Body, Cfg, Context, TypeKind, Value};

use super::slots::{Slot, Slots};

/// The steps of search and the values on edges that promotion may spend, for each operation of the function.
const BUDGET_PER_OP: usize = 16;
const LEAST_BUDGET: usize = 4096;

/// By block index: the slots that it takes as further arguments.
pub(super) type Arguments = Vec<SmallVec<[(usize, Value); 2]>>;

/// Adds the arguments, and marks the slots that cannot afford theirs as not promoted.
pub(super) fn add_arguments(cx: &Context, body: &mut Body, cfg: &Cfg, slots: &mut Slots) -> Arguments {
    let is_required = |slot: &Slot| matches!(cx.type_kind(slot.ty), TypeKind::Dialect(..));
    let budget = LEAST_BUDGET + BUDGET_PER_OP * body.root_ops().count();
    let frontiers = frontiers(body, cfg, if slots.all.iter().any(is_required) { usize::MAX } else { budget });
    let mut search = JoinSearch { cfg, frontiers, last_slot: vec![usize::MAX; body.block_count()], steps: budget };
    let (mut arguments, mut room): (Arguments, _) = (vec![SmallVec::new(); body.block_count()], budget);
    // A pointer in memory hides what it points to, so pointers are served first.
    let mut order: Vec<usize> = (0..slots.all.len()).collect();
    order.sort_by_key(|&index| !cx.is_pointer(slots.all[index].ty));
    for index in order {
        let slot = &mut slots.all[index];
        let joins = search.joins(cx, index, slot, is_required(slot));
        let cost = joins.iter().flatten().map(|&join| cfg.predecessors(join).len()).sum::<usize>();
        match joins.filter(|_| cost <= room || is_required(slot)) {
            Some(joins) => {
                room = room.saturating_sub(cost);
                joins.iter().for_each(|&join| arguments[join.index()].push((index, body.add_argument(join, slot.ty))));
            }
            None => slot.is_promoted = false,
        }
    }
    arguments
}

type Frontiers = Vec<SmallVec<[Block; 2]>>;

/// By block index; `None` if they hold more than `budget` blocks in all.
fn frontiers(body: &Body, cfg: &Cfg, mut budget: usize) -> Option<Frontiers> {
    let mut frontiers: Frontiers = vec![SmallVec::new(); body.block_count()];
    for &block in cfg.order() {
        for &predecessor in cfg.predecessors(block) {
            let mut runner = Some(predecessor);
            while let Some(at) = runner.filter(|_| runner != cfg.immediate_dominator(block)) {
                if frontiers[at.index()].last() == Some(&block) {
                    break;
                }
                budget = budget.checked_sub(1)?;
                frontiers[at.index()].push(block);
                runner = cfg.immediate_dominator(at);
            }
        }
    }
    Some(frontiers)
}

struct JoinSearch<'a> {
    cfg: &'a Cfg,
    frontiers: Option<Frontiers>,
    /// By block index: the last slot that it was found a join of.
    last_slot: Vec<usize>,
    steps: usize,
}

impl JoinSearch<'_> {
    /// The blocks where values of `slot` meet; `None` if the search has run out of steps.
    fn joins(&mut self, cx: &Context, index: usize, slot: &Slot, is_required: bool) -> Option<Vec<Block>> {
        let mut pending: Vec<Block> =
            slot.accesses.iter().filter(|access| access.is_store).map(|access| access.block).collect();
        pending.dedup();
        let mut firsts = slot.accesses.chunk_by(|first, second| first.block == second.block).map(|run| &run[0]);
        let defines = |access: &&_| slot.is_whole(cx, access) && access.is_store;
        if firsts.all(|access| defines(&access)) {
            return Some(Vec::new());
        }
        // A variable that one block sets before all its uses is dead outside the blocks that this one dominates.
        let home = slot.accesses.first().filter(defines).map(|first| first.block);
        let home = home.filter(|&home| slot.accesses.iter().all(|access| self.cfg.dominates(home, access.block)));
        pending.retain(|&block| Some(block) != home);
        let mut joins = Vec::new();
        while let Some(block) = pending.pop() {
            let frontier = &self.frontiers.as_ref()?[block.index()];
            if !is_required {
                self.steps = self.steps.checked_sub(frontier.len())?;
            }
            for &join in frontier {
                let may_be_live = home.is_none_or(|home| home != join && self.cfg.dominates(home, join));
                if may_be_live && std::mem::replace(&mut self.last_slot[join.index()], index) != index {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        Some(joins)
    }
}
