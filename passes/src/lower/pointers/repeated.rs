//! An `alloca` in a loop gives new memory each time. One variable serves as long as no older address can be kept, so
//! this follows each such address, into callees too, and refuses the module if it is.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Block, Body, Cfg, Context, Error, Module, Op, Region, Result, Traits, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use crate::analysis::parallel::map_functions;
use crate::analysis::{Slots, Uses};
use crate::lower::requirements::is_atomic;

/// A value that may be the address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    function: usize,
    value: Value,
    /// Whether the function has the loop. In a callee, what only its own variables keep is gone when it returns.
    is_in_owner: bool,
}

pub(crate) fn refuse_kept_addresses(module: &Module) -> Result<()> {
    let mut search = Search::default();
    let allocas = map_functions(module, |function| function.body.as_ref().map(repeated_allocas).unwrap_or_default());
    for (function, values) in allocas.into_iter().enumerate() {
        for value in values {
            search.reach(Address { function, value, is_in_owner: true });
        }
    }
    let mut indices = FxHashMap::default();
    while let Some(address) = search.pending.pop() {
        let (cx, function) = (module.context(), &module.functions()[address.function]);
        let Some(body) = &function.body else { continue };
        let index = &*indices.entry(address.function).or_insert_with(|| Index::new(cx, body));
        if let Some(&op) =
            index.uses.users(address.value).iter().find(|&&op| !search.follow(module, body, index, address, op))
        {
            return Err(Error::unsupported("the address of an `alloca` in a loop may outlive its iteration")
                .with_help("allocate room for all iterations in the entry block")
                .at_op(cx, body, op)
                .in_symbol(cx.text(function.name)));
        }
    }
    Ok(())
}

/// The results of the `alloca`s of a fixed size that are in a cycle.
fn repeated_allocas(body: &Body) -> Vec<Value> {
    let is_fixed = |&op: &Op| body.kind(op) == llvm::Alloca && body.operands(op)[0].is_constant();
    let later_blocks = body.blocks(Region::ROOT).iter().skip(1);
    if !later_blocks.flat_map(|&block| body.ops(block)).any(is_fixed) {
        return Vec::new();
    }
    // Every block of a cycle lies between the ends of one of its backward edges.
    let (cfg, mut open_until, mut allocas) = (Cfg::new(body, Region::ROOT), None, Vec::new());
    for (position, &block) in cfg.order().iter().enumerate() {
        open_until = cfg.predecessors(block).iter().map(|&from| cfg.position(from)).fold(open_until, Ord::max);
        if open_until >= Some(position) {
            allocas.extend(body.ops(block).iter().filter(|op| is_fixed(op)).map(|&op| body.first_result(op)));
        }
    }
    allocas
}

/// What is looked up in one body.
struct Index {
    uses: Uses,
    slots: Slots,
    /// What is loaded from each slot.
    loaded: FxHashMap<usize, Vec<Value>>,
    /// The backward edges, by terminator and target. Each cycle has one.
    turning: FxHashSet<(Op, Block)>,
}

impl Index {
    fn new(cx: &Context, body: &Body) -> Index {
        let (slots, mut loaded) = (Slots::find(cx, body, |_| true), FxHashMap::<_, Vec<_>>::default());
        for load in body.root_ops().filter(|&op| body.kind(op) == llvm::Load) {
            slots.of(body, load).inspect(|&slot| loaded.entry(slot).or_default().push(body.first_result(load)));
        }
        let (cfg, mut turning) = (Cfg::new(body, Region::ROOT), FxHashSet::default());
        for &block in cfg.order() {
            let backward = cfg.predecessors(block).iter().filter(|&&from| cfg.position(from) >= cfg.position(block));
            turning.extend(backward.filter_map(|&from| Some((*body.ops(from).last()?, block))));
        }
        Index { uses: Uses::new(body), slots, loaded, turning }
    }
}

#[derive(Default)]
struct Search {
    pending: Vec<Address>,
    seen: FxHashSet<Address>,
    seen_slots: FxHashSet<(usize, usize)>,
    /// The functions that may return the address, and the results of the calls that gave it to any other.
    returning: FxHashSet<usize>,
    waiting: FxHashMap<usize, Vec<Address>>,
}

impl Search {
    fn reach(&mut self, address: Address) {
        if self.seen.insert(address) {
            self.pending.push(address);
        }
    }

    /// Follows `address` through its user `op`, and tells whether that is sure not to keep it.
    fn follow(&mut self, module: &Module, body: &Body, index: &Index, address: Address, op: Op) -> bool {
        let (cx, kind, operands) = (module.context(), body.kind(op), body.operands(op));
        let derived = |value| Address { value, ..address };
        for edge in body.edges(op) {
            for (&argument, _) in
                body.arguments(edge.target).iter().zip(&edge.arguments).filter(|pair| *pair.1 == address.value)
            {
                if address.is_in_owner && index.turning.contains(&(op, edge.target)) {
                    return false;
                }
                self.reach(derived(argument));
            }
        }
        let is_written = operands.iter().skip(1).any(|&operand| operand == address.value);
        match kind {
            llvm::Store if is_written => {
                let Some(slot) = index.slots.of(body, op).filter(|_| !address.is_in_owner) else { return false };
                if self.seen_slots.insert((address.function, slot)) {
                    index.loaded.get(&slot).into_iter().flatten().for_each(|&value| self.reach(derived(value)));
                }
            }
            spv::FunctionCall => return self.follow_call(module, body, address, op),
            spv::FunctionPointerCallINTEL => return false,
            spv::ReturnValue if !address.is_in_owner => {
                self.returning.insert(address.function);
                self.waiting.remove(&address.function).into_iter().flatten().for_each(|result| self.reach(result));
            }
            _ if is_atomic(kind) => return !is_written,
            _ if cx.has_traits(kind, Traits::PURE) && cx.scalar_type(body.result_type(op)) != Type::BOOL => {
                body.results(op).for_each(|value| self.reach(derived(value)));
            }
            _ => {}
        }
        true
    }

    fn follow_call(&mut self, module: &Module, body: &Body, address: Address, call: Op) -> bool {
        let (cx, operands) = (module.context(), body.operands(call));
        let Some(function) = cx.symbol(operands[0]).and_then(|name| module.function_index(name)) else { return false };
        let callee = &module.functions()[function];
        let is_harmless = |position| {
            ["nocapture", "byval", "sret"]
                .iter()
                .any(|key| cx.get(callee.parameter_attributes(cx, position), key).is_some())
        };
        let positions = (0..operands.len() - 1).filter(|&position| operands[position + 1] == address.value);
        for position in positions.filter(|&position| !is_harmless(position)) {
            let Some(&value) = callee.body.as_ref().and_then(|body| body.parameters().get(position)) else {
                return false;
            };
            self.reach(Address { function, value, is_in_owner: false });
            match body.result(call).map(|value| Address { value, ..address }) {
                Some(result) if self.returning.contains(&function) => self.reach(result),
                result => self.waiting.entry(function).or_default().extend(result),
            }
        }
        true
    }
}
