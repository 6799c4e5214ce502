//! `number-values` folds operations on constants, and removes an operation or a load whose value one that dominates it
//! already has. No load is merged across a write that it may see, a barrier, or anything else of unknown effects.
//!
//! ```text
//! %a = mul %x, %y; store %p, %a; %b = mul %y, %x; %c = load %p    =>    %b and %c are %a
//! ```

mod constants;
mod memory;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{
    Attribute, Block, Body, Cfg, Context, Effects, Flags, Interface, Module, Op, OpKind, Region, Traits, Type, Value,
};

use self::memory::{History, Source, Version};
use super::folding::Folding;
use super::for_each_optimizable_body;
use crate::analysis::Origins;
use crate::manager::Pass;

/// The pass `number-values`. With `loads=false` it leaves all loads.
pub fn number_values() -> Pass {
    Pass::with_options("number-values", &[("loads", "true")], |module, session, options| {
        let vocabulary = options.get::<bool>("loads")?.then(|| session.vocabulary(module)).transpose()?;
        let folding = Folding::new(module, session);
        for_each_optimizable_body(module, session, |scope, body| {
            let (cx, module) = (scope.cx, scope.module);
            let history = vocabulary.as_deref().map(|words| History::new(cx, words, Origins::new(cx, words, body)));
            let known = FxHashMap::with_capacity_and_hasher(body.op_count() / 2, Default::default());
            let is_open = vec![false; body.block_count()];
            Numbering { cx, module, folding, body, history, known, is_open }.walk(Region::ROOT);
            body.resolve_all();
            Ok(())
        })
    })
}

/// All that decides an operation's result.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: OpKind,
    /// Only those that allow another result. Of the others, the shared operation keeps what both have.
    flags: Flags,
    attributes: Attribute,
    ty: Type,
    memory: Version,
    operands: SmallVec<[Value; 4]>,
}

struct Numbering<'a> {
    cx: &'a Context,
    module: &'a Module,
    folding: Folding,
    body: &'a mut Body,
    history: Option<History<'a>>,
    /// The last operation that was kept for each key, and its block.
    known: FxHashMap<Key, (Op, Block)>,
    /// By block: whether it dominates the one being visited. Once closed, it dominates none of the rest.
    is_open: Vec<bool>,
}

impl Numbering<'_> {
    fn walk(&mut self, region: Region) {
        let cfg = Cfg::new(self.body, region);
        let mut open: Vec<Block> = Vec::new();
        if let Some(history) = &mut self.history {
            history.start_region(self.body, &cfg);
        }
        for block in cfg.dominator_order() {
            while let Some(closed) = open.pop_if(|&mut last| Some(last) != cfg.immediate_dominator(block)) {
                self.is_open[closed.index()] = false;
            }
            open.push(block);
            self.is_open[block.index()] = true;
            let mut memory = self.history.as_mut().map_or(Version::CONSTANT, |history| history.enter(&cfg, block));
            let mut ops = std::mem::take(self.body.ops_mut(block));
            ops.retain(|&op| self.visit(op, block, &mut memory));
            *self.body.ops_mut(block) = ops;
            if let Some(history) = &mut self.history {
                history.leave(block, memory);
            }
        }
        open.into_iter().for_each(|block| self.is_open[block.index()] = false);
    }

    /// Tells whether `op` stays.
    fn visit(&mut self, op: Op, block: Block, memory: &mut Version) -> bool {
        self.body.resolve_uses(op);
        let behaviour = self.cx.behaviour(self.body, op);
        let mut effects = behaviour.effects;
        for index in 0..self.body.regions(op).len() {
            self.walk(self.body.regions(op)[index]);
            effects = self.cx.effects(self.body, op) | Effects::READS;
        }
        let same = match (behaviour.interface, &mut self.history) {
            (Some(Interface::Load), Some(history)) => match history.source(self.module, self.body, op, *memory) {
                Source::Value(value) => Some(value),
                Source::Memory(version) => self.share(op, block, Some(version)),
            },
            (_, Some(history)) if effects.intersects(Effects::WRITES | Effects::CONVERGENT) => {
                *memory = history.write(op, *memory);
                None
            }
            _ if effects.is_repeatable() && self.body.results(op).len() == 1 => {
                let folded = self.folding.result(self.cx, self.body, op, self.body.operands(op));
                folded.or_else(|| self.share(op, block, None))
            }
            _ => None,
        };
        same.inspect(|&value| self.body.replace(self.body.first_result(op), value)).is_none()
    }

    /// The result of an equal operation that dominates `op`. If there is none, later ones will find `op`.
    fn share(&mut self, op: Op, block: Block, memory: Option<Version>) -> Option<Value> {
        let (kind, flags, body) = (self.body.kind(op), self.body.flags(op), &mut *self.body);
        let mut operands: SmallVec<[Value; 4]> = SmallVec::from_slice(body.operands(op));
        if let [left, right, ..] = operands[..]
            && left.local_index() > right.local_index()
            && self.cx.has_traits(kind, Traits::COMMUTATIVE)
        {
            operands.swap(0, 1);
        }
        // What a plain load says of itself does not change what it finds.
        let attributes = if memory.is_some() { Attribute::EMPTY } else { body.attributes(op) };
        let (ty, memory) = (body.result_type(op), memory.unwrap_or(Version::CONSTANT));
        let key = Key { kind, flags: flags & Flags::FAST, attributes, ty, memory, operands };
        let known = self.known.entry(key).or_insert((op, block));
        let (earlier, home) = *known;
        if earlier == op || !self.is_open[home.index()] {
            *known = (op, block);
            return None;
        }
        body.set_flags(earlier, body.flags(earlier) & flags);
        Some(body.first_result(earlier))
    }
}
