//! Follows each frozen value back to all that could make it poison: through operations, branches, calls and memory.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirula_core::{Block, Body, Context, Definition, Linkage, Module, Op, OpKind, Region, Traits, Value};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{self as spv, Target, ocl};

use super::frozen;
use super::objects::{Objects, alloca_of};

/// The instructions that are undefined for some operands, and that are not worth a guard of their own.
const PARTIAL: &[OpKind] = &[
    spv::Undef,
    spv::BitFieldInsert,
    spv::BitFieldSExtract,
    spv::BitFieldUExtract,
    ocl::s_mul24,
    ocl::u_mul24,
    ocl::s_mad24,
    ocl::u_mad24,
];

#[derive(Clone, Copy)]
pub(super) enum Repair {
    /// A pure operation must be defined for all operands.
    Define,
    /// A load must not be looked through.
    MakeVolatile,
    /// An `alloca` must start as zeros.
    Clear,
}

/// What one function needs.
#[derive(Default)]
pub(super) struct Repairs {
    pub(super) ops: FxHashMap<Op, Repair>,
    /// The positions, in [`Body::uses`], of constants that may be undefined and of values that cannot be followed.
    pub(super) uses: FxHashMap<Op, SmallVec<[usize; 2]>>,
}

/// One use of a value, which must not be poison.
#[derive(Clone, Copy)]
struct Use {
    function: usize,
    op: Op,
    position: usize,
    value: Value,
}

/// The repairs of each function that needs any or has a `freeze`, by its position.
pub(super) fn find(module: &Module, target: &Target, layout: &DataLayout) -> FxHashMap<usize, Repairs> {
    let mut search = Search::new(module, target, layout);
    for (function, body) in bodies(module).filter(|(_, body)| body.may_contain(|kind| kind == llvm::Freeze)) {
        search.repairs.entry(function).or_default();
        body.all_ops().filter(|&op| body.kind(op) == llvm::Freeze).for_each(|op| search.follow_operands(function, op));
    }
    while let Some(Use { function, op, position, value }) = search.pending.pop() {
        let is_repaired_here = match value.is_constant() {
            true => frozen(search.cx, value, &mut search.frozen) != value,
            false => !search.follow(function, value),
        };
        if is_repaired_here {
            search.repairs.entry(function).or_default().uses.entry(op).or_default().push(position);
        }
    }
    search.repairs
}

fn bodies(module: &Module) -> impl Iterator<Item = (usize, &Body)> {
    module.functions().iter().enumerate().filter_map(|(index, function)| Some((index, function.body.as_ref()?)))
}

struct Search<'a> {
    cx: &'a Context,
    module: &'a Module,
    target: &'a Target,
    layout: &'a DataLayout,
    pending: Vec<Use>,
    /// Whether each value that has been reached could be followed.
    followed: FxHashMap<(usize, Value), bool>,
    followed_results: FxHashSet<usize>,
    repairs: FxHashMap<usize, Repairs>,
    frozen: FxHashMap<Value, Value>,
    /// What arrives at each block argument and parameter, for the functions of `indexed`.
    arrivals: FxHashMap<(usize, Value), Vec<Use>>,
    indexed: FxHashSet<usize>,
    has_indexed_calls: bool,
    objects: FxHashMap<usize, Objects<'a>>,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module, target: &'a Target, layout: &'a DataLayout) -> Search<'a> {
        let (pending, followed, followed_results, repairs, frozen, arrivals, indexed, objects) = Default::default();
        let (cx, has_indexed_calls) = (module.context(), false);
        Search {
            cx,
            module,
            target,
            layout,
            pending,
            followed,
            followed_results,
            repairs,
            frozen,
            arrivals,
            indexed,
            has_indexed_calls,
            objects,
        }
    }

    fn body(&self, function: usize) -> &'a Body {
        self.module.functions()[function].body.as_ref().expect("only functions with bodies are searched")
    }

    fn repair(&mut self, function: usize, op: Op, repair: Repair) {
        self.repairs.entry(function).or_default().ops.insert(op, repair);
    }

    fn follow_operands(&mut self, function: usize, op: Op) {
        let operands = self.body(function).operands(op).iter().enumerate();
        self.pending.extend(operands.map(|(position, &value)| Use { function, op, position, value }));
    }

    /// Sees to it that `value` is no poison, and tells whether that can be done where it comes from.
    fn follow(&mut self, function: usize, value: Value) -> bool {
        if let Some(&known) = self.followed.get(&(function, value)) {
            return known;
        }
        let is_followed = match self.body(function).definition(value) {
            Some(Definition::Result(op)) => self.follow_result(function, op),
            Some(Definition::Argument(block)) => self.follow_argument(function, block, value),
            _ => false,
        };
        self.followed.insert((function, value), is_followed);
        is_followed
    }

    fn follow_result(&mut self, function: usize, op: Op) -> bool {
        let (cx, body) = (self.cx, self.body(function));
        let kind = body.kind(op);
        let takes_pointer = || body.operands(op).iter().any(|&operand| cx.is_pointer(body.type_of(cx, operand)));
        let is_known = spv::DIALECTS.iter().any(|dialect| dialect.contains(kind)) || kind == llvm::GetElementPtr;
        match kind {
            llvm::Freeze | llvm::Alloca | spv::Load => {}
            llvm::Load => self.follow_load(function, op),
            spv::FunctionCall => return self.follow_call(body.operands(op)[0]),
            _ if !is_known || PARTIAL.contains(&kind) || kind == spv::FunctionPointerCallINTEL => return false,
            _ if cx.has_traits(kind, Traits::PURE) => {
                self.repair(function, op, Repair::Define);
                self.follow_operands(function, op);
            }
            // A driver inlines `vloadn` and its kin, and then sees plain loads.
            _ if ocl::DIALECT.contains(kind) && takes_pointer() => return false,
            _ => self.follow_operands(function, op),
        }
        true
    }

    fn follow_call(&mut self, callee: Value) -> bool {
        let Some(function) = self.cx.symbol(callee).and_then(|name| self.module.function_index(name)) else {
            return false;
        };
        let Some(body) = &self.module.functions()[function].body else { return false };
        if self.followed_results.insert(function) {
            body.root_ops()
                .filter(|&op| body.kind(op) == spv::ReturnValue)
                .for_each(|op| self.follow_operands(function, op));
        }
        true
    }

    fn follow_argument(&mut self, function: usize, block: Block, argument: Value) -> bool {
        let (owner, body) = (&self.module.functions()[function], self.body(function));
        if body.blocks(Region::ROOT)[0] == block {
            if owner.is_kernel {
                return true;
            }
            let is_exported = owner.linkage != Linkage::Internal && !self.target.is_vulkan();
            if is_exported || self.target.allows_op(spv::FunctionPointerCallINTEL) {
                return false;
            }
            self.index_calls();
        } else {
            self.index_edges(function);
        }
        self.pending.extend(self.arrivals.remove(&(function, argument)).unwrap_or_default());
        true
    }

    fn index_edges(&mut self, function: usize) {
        let body = self.body(function);
        if !self.indexed.insert(function) {
            return;
        }
        for op in body.all_ops() {
            let passed = body.edges(op).iter().flat_map(|edge| body.arguments(edge.target).iter().zip(&edge.arguments));
            for (position, (&argument, &value)) in (body.operands(op).len()..).zip(passed) {
                self.arrivals.entry((function, argument)).or_default().push(Use { function, op, position, value });
            }
        }
    }

    fn index_calls(&mut self) {
        if std::mem::replace(&mut self.has_indexed_calls, true) {
            return;
        }
        for (function, body) in bodies(self.module) {
            for op in body.all_ops().filter(|&op| body.kind(op) == spv::FunctionCall) {
                let operands = body.operands(op);
                let Some(callee) = self.cx.symbol(operands[0]).and_then(|name| self.module.function_index(name)) else {
                    continue;
                };
                let parameters = self.module.functions()[callee].body.iter().flat_map(Body::parameters);
                for (position, (&parameter, &value)) in (1..).zip(parameters.zip(&operands[1..])) {
                    self.arrivals.entry((callee, parameter)).or_default().push(Use { function, op, position, value });
                }
            }
        }
    }

    /// A driver sees poison in memory only by finding the store or the initialiser that put it there, or that there
    /// is none.
    fn follow_load(&mut self, function: usize, load: Op) {
        let (cx, module, body) = (self.cx, self.module, self.body(function));
        let objects = self.objects.entry(function).or_insert_with(|| Objects::new(cx, self.layout, body));
        let origin = objects.origins.of(body.operands(load)[0]).base;
        let is_in = |spaces: [u32; 2]| spaces.map(|space| cx.pointer_type(space)).contains(&body.type_of(cx, origin));
        let is_defined = match cx.symbol(origin).and_then(|name| module.global(name)) {
            Some(global) => {
                let is_whole = |value| frozen(cx, value, &mut self.frozen) == value;
                (global.is_constant || is_in([space::CONSTANT, space::INPUT]))
                    && global.initializer.is_none_or(is_whole)
            }
            None => {
                module.functions()[function].is_kernel
                    && is_parameter(body, origin)
                    && !objects.not_only_read.contains(&origin)
            }
        };
        if is_defined {
            return;
        }
        self.repair(function, load, Repair::MakeVolatile);
        if self.target.is_vulkan() && is_in([space::PRIVATE, space::GENERIC]) {
            self.follow_private_memory(function, alloca_of(body, origin));
        }
    }

    /// Defines all that `alloca` holds, or else all that any does. On Vulkan no other function can write there.
    fn follow_private_memory(&mut self, function: usize, alloca: Option<Op>) {
        let (body, Some(objects)) = (self.body(function), self.objects.get_mut(&function)) else { return };
        let (allocas, lists): (Vec<Op>, Vec<Vec<Op>>) = match alloca {
            Some(alloca) => {
                (vec![alloca], [Some(alloca), None].iter().filter_map(|key| objects.stores.remove(key)).collect())
            }
            None => (std::mem::take(&mut objects.allocas), std::mem::take(&mut objects.stores).into_values().collect()),
        };
        allocas.into_iter().for_each(|alloca| self.repair(function, alloca, Repair::Clear));
        let flat = [space::PRIVATE, space::GENERIC].map(|space| self.cx.pointer_type(space));
        for op in lists.into_iter().flatten() {
            if flat.contains(&body.type_of(self.cx, body.operands(op)[0])) {
                self.pending.push(Use { function, op, position: 1, value: body.operands(op)[1] });
            }
        }
    }
}

fn is_parameter(body: &Body, value: Value) -> bool {
    body.definition(value) == Some(Definition::Argument(body.blocks(Region::ROOT)[0]))
}
