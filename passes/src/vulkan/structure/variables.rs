//! The variables that carry values past guards and dispatchers. Phis could do so too, but in quadratic numbers.

use rustc_hash::FxHashMap;
use spirula_core::{Block, Body, Builder, Cfg, Context, Edge, Error, Location, Op, Region, Result, Value};
use spirula_spv::{self as spv, storage_class};

use crate::vulkan::typed_pointer;

#[derive(Default)]
pub(super) struct Variables {
    declarations: Vec<Op>,
    /// For a block argument, the variable that holds it on the way to its block.
    in_transit: FxHashMap<Value, Value>,
}

impl Variables {
    fn create(&mut self, cx: &Context, body: &mut Body, like: Value) -> Value {
        let ty = typed_pointer(cx, storage_class::Function, body.type_of(cx, like));
        let op = body.create_op(spv::Variable, &[ty], &[cx.literal(storage_class::Function)], Location::UNKNOWN);
        self.declarations.push(op);
        body.first_result(op)
    }

    fn of_argument(&mut self, cx: &Context, body: &mut Body, argument: Value) -> Value {
        if let Some(&variable) = self.in_transit.get(&argument) {
            return variable;
        }
        let variable = self.create(cx, body, argument);
        self.in_transit.insert(argument, variable);
        variable
    }

    /// Stores the arguments of `edge`. That is harmless even if another edge is then taken.
    pub(super) fn send(&mut self, builder: &mut Builder<'_>, edge: &Edge) {
        for (index, &value) in edge.arguments.iter().enumerate() {
            let argument = builder.body.arguments(edge.target)[index];
            let variable = self.of_argument(builder.cx, builder.body, argument);
            builder.effect(spv::Store, &[variable, value]);
        }
    }

    /// An edge to `target` with the arguments that were last sent to it.
    pub(super) fn receive(&mut self, builder: &mut Builder<'_>, target: Block) -> Edge {
        let mut edge = Edge::new(target, builder.body.arguments(target));
        for argument in &mut edge.arguments {
            let variable = self.of_argument(builder.cx, builder.body, *argument);
            *argument = builder.op(spv::Load, builder.type_of(*argument), &[variable]);
        }
        edge
    }

    /// Passes each value through a variable to those of its uses that it no longer dominates.
    pub(super) fn restore_dominance(&mut self, cx: &Context, body: &mut Body) -> Result<()> {
        let cfg = Cfg::new(body, Region::ROOT);
        let mut homes = vec![None; body.value_count()];
        for &block in cfg.order() {
            let results = body.ops(block).iter().flat_map(|&op| body.results(op));
            let defined = results.chain(body.arguments(block).iter().copied());
            defined.filter_map(Value::local_index).for_each(|index| homes[index] = Some(block));
        }
        let mut saved = FxHashMap::default();
        let mut stores = Vec::new();
        for &block in cfg.order() {
            let mut position = 0;
            let mut ops = Vec::with_capacity(body.ops(block).len());
            while let Some(&op) = body.ops(block).get(position) {
                let home = |value: Value| *homes.get(value.local_index()?)?;
                let stranded = body.uses(op).filter_map(|value| Some((value, home(value)?)));
                let stranded: Vec<_> = stranded.filter(|&(_, home)| !cfg.dominates(home, block)).collect();
                let mut loaded = FxHashMap::default();
                for (value, home) in stranded {
                    let ty = body.type_of(cx, value);
                    if cx.is_pointer(ty) {
                        return Err(Error::internal("a pointer is used far from its definition").at_op(cx, body, op));
                    }
                    let variable = *saved.entry(value).or_insert_with(|| {
                        let variable = self.create(cx, body, value);
                        stores.push((home, body.create_op(spv::Store, &[], &[variable, value], Location::UNKNOWN)));
                        variable
                    });
                    loaded.entry(value).or_insert_with(|| {
                        let load = body.create_op(spv::Load, &[ty], &[variable], body.location(op));
                        insert_before_merge(body, &mut ops, load);
                        body.first_result(load)
                    });
                }
                body.map_uses(op, |value| loaded.get(&value).copied().unwrap_or(value));
                ops.push(op);
                position += 1;
            }
            *body.ops_mut(block) = ops;
        }
        for (home, store) in stores {
            let mut ops = std::mem::take(body.ops_mut(home));
            let terminator = ops.pop();
            insert_before_merge(body, &mut ops, store);
            ops.extend(terminator);
            *body.ops_mut(home) = ops;
        }
        Ok(())
    }

    /// Lists the variables first in the entry block.
    pub(super) fn declare(self, body: &mut Body) {
        let entry = body.blocks(Region::ROOT)[0];
        body.ops_mut(entry).splice(0..0, self.declarations);
    }
}

/// Nothing may come between a merge instruction and its terminator.
fn insert_before_merge(body: &Body, ops: &mut Vec<Op>, op: Op) {
    let ends_with_merge =
        ops.last().is_some_and(|&last| matches!(body.kind(last), spv::LoopMerge | spv::SelectionMerge));
    ops.insert(ops.len() - usize::from(ends_with_merge), op);
}
