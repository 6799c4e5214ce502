//! The graph along which flat pointers flow. Its nodes are the values of all functions, and then what each function
//! returns, what each slot holds, and what has escaped.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, Context, Function, Linkage, Module, Name, Op, OpKind, Traits, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv as spv;

use super::{AddressSpaces, Memories, Slots, is_flat, of_constant};

/// The intrinsics whose result points where their first operand does.
const SAME_OBJECT: &[&str] =
    &["ptrmask", "ptr.annotation", "launder.invariant.group", "strip.invariant.group", "preserve.static.offset"];

bitflags::bitflags! {
    /// The flat address spaces whose pointers a type holds.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Held: u8 {
        const PLAIN = 1 << 0;
        const GENERIC = 1 << 1;
    }
}

type Node = usize;

#[derive(Clone, Copy)]
struct Flow {
    from: Node,
    to: Node,
    /// Whether `to` was loaded through `from`, rather than copied from it. The host may have written shared memory.
    is_load: bool,
}

pub(super) struct Flows<'a> {
    cx: &'a Context,
    module: &'a Module,
    /// By type index.
    held: Vec<Held>,
    starts: Vec<Node>,
    memories: Vec<Memories>,
    flows: Vec<Flow>,
    /// The node of what the first function returns.
    returned: Node,
    /// The pointers of space 0, and those of either space, that are in memory which is not followed.
    escaped_plain: Node,
    escaped: Node,
    /// The functions whose addresses are used for more than calling them.
    mentioned: FxHashSet<Name>,
    constants: FxHashMap<Value, Memories>,
}

impl<'a> Flows<'a> {
    pub(super) fn of(module: &'a Module, is_whole_program: bool) -> Flows<'a> {
        let (cx, functions) = (module.context(), module.functions());
        let mut starts = vec![0];
        for function in functions {
            starts.push(starts[starts.len() - 1] + function.body.as_ref().map_or(0, Body::value_count));
        }
        let returned = starts[functions.len()];
        let (escaped_plain, escaped) = (returned + functions.len(), returned + functions.len() + 1);
        let (memories, held) = (vec![Memories::empty(); escaped + 1], held_by_each_type(cx));
        let (flows, mentioned, constants) = Default::default();
        let mut graph =
            Flows { cx, module, held, starts, memories, flows, returned, escaped_plain, escaped, mentioned, constants };
        graph.memories[escaped] = Memories::GLOBAL;
        graph.connect(escaped_plain, escaped);
        for initializer in module.globals().iter().filter_map(|global| global.initializer) {
            let ty = cx.constant(initializer).map_or(Type::VOID, |constant| constant.ty);
            graph.escape(0, initializer, ty);
        }
        for (index, function) in functions.iter().enumerate() {
            function.body.as_ref().inspect(|body| graph.add_body(index, body));
        }
        for (index, function) in functions.iter().enumerate() {
            let is_exported = function.linkage != Linkage::Internal && !function.is_kernel && !is_whole_program;
            graph.add_signature(index, function, is_exported);
        }
        graph
    }

    pub(super) fn solve(mut self) -> AddressSpaces {
        self.flows.sort_unstable_by_key(|flow| flow.from);
        let mut pending: Vec<Node> = self.flows.iter().map(|flow| flow.from).collect();
        pending.dedup();
        while let Some(node) = pending.pop() {
            let first = self.flows.partition_point(|flow| flow.from < node);
            for flow in self.flows[first..].iter().take_while(|flow| flow.from == node) {
                let arriving = match self.memories[node] {
                    memories if !flow.is_load => memories,
                    memories if Memories::PRIVATE.contains(memories) => continue,
                    _ => Memories::GLOBAL,
                };
                if !self.memories[flow.to].contains(arriving) {
                    self.memories[flow.to] |= arriving;
                    pending.push(flow.to);
                }
            }
        }
        AddressSpaces { cx: self.cx.clone(), starts: self.starts, memories: self.memories }
    }

    fn held(&self, ty: Type) -> Held {
        self.held.get(ty.index()).copied().unwrap_or(Held::empty())
    }

    fn node(&self, function: usize, value: Value) -> Option<Node> {
        Some(self.starts[function] + value.local_index()?)
    }

    fn connect(&mut self, from: Node, to: Node) {
        self.flows.push(Flow { from, to, is_load: false });
    }

    /// Lets `value` of `function` flow into `to`.
    fn pour(&mut self, function: usize, value: Value, to: Node) {
        match self.node(function, value) {
            Some(from) => self.connect(from, to),
            None => {
                let memories = self.visit_constant(value);
                self.memories[to] |= memories;
            }
        }
    }

    /// Notes the functions that `constant` mentions, and gives what it points into.
    fn visit_constant(&mut self, constant: Value) -> Memories {
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let (mut pending, mut seen) = (vec![constant], FxHashSet::default());
        while let Some(inner) = pending.pop() {
            self.mentioned.extend(self.cx.symbol(inner));
            pending.extend(self.cx.constant_operands(inner).iter().filter(|&&operand| seen.insert(operand)));
        }
        *self.constants.entry(constant).or_insert(of_constant(self.cx, constant))
    }

    /// `value`, of type `ty`, goes where it is not followed.
    fn escape(&mut self, function: usize, value: Value, ty: Type) {
        if self.held(ty).contains(Held::PLAIN) {
            self.pour(function, value, self.escaped_plain);
        } else if self.held(ty).contains(Held::GENERIC) {
            self.pour(function, value, self.escaped);
        } else if value.is_constant() && self.cx.scalar_width(ty).is_none() {
            self.visit_constant(value);
        }
    }

    /// `to`, of type `ty`, comes from where it was not followed.
    fn retrieve(&mut self, to: Node, ty: Type) {
        self.connect(if self.held(ty) == Held::PLAIN { self.escaped_plain } else { self.escaped }, to);
    }

    /// `to`, of type `ty`, comes from another module.
    fn import(&mut self, to: Node, ty: Type) {
        self.retrieve(to, ty);
        let is_plain = self.held(ty) == Held::PLAIN;
        self.memories[to] |= if is_plain { Memories::PRIVATE } else { Memories::all() };
    }

    fn add_signature(&mut self, index: usize, function: &Function, is_exported: bool) {
        let (cx, (result, types)) = (self.cx, self.cx.signature(function.ty));
        let Some(body) = &function.body else { return self.import(self.returned + index, result) };
        let has_unknown_callers = is_exported || self.mentioned.contains(&function.name);
        for (position, (&parameter, &ty)) in body.parameters().iter().zip(types).enumerate() {
            let Some(node) = self.node(index, parameter) else { continue };
            let copied = cx.get_type(function.parameter_attributes(cx, position), "byval");
            if function.is_kernel && self.held(copied.unwrap_or(ty)).contains(Held::PLAIN) {
                self.memories[self.escaped_plain] |= Memories::GLOBAL;
            }
            if is_exported && cx.is_pointer(ty) {
                self.memories[self.escaped] = Memories::all();
            }
            match copied {
                _ if self.held(ty).is_empty() => {}
                Some(_) => self.memories[node] |= Memories::PRIVATE,
                None if function.is_kernel => self.memories[node] |= Memories::GLOBAL,
                None if is_exported => self.import(node, ty),
                None if has_unknown_callers => self.retrieve(node, ty),
                None => {}
            }
        }
        if has_unknown_callers && !self.held(result).is_empty() {
            let escaped = if self.held(result).contains(Held::PLAIN) { self.escaped_plain } else { self.escaped };
            self.connect(self.returned + index, escaped);
        }
    }

    fn add_body(&mut self, function: usize, body: &Body) {
        let (cx, start) = (self.cx, self.starts[function]);
        for (index, ty) in body.value_types().enumerate().filter(|&(_, ty)| !is_flat(cx, ty)) {
            self.memories[start + index] = Memories::of_type(cx, ty);
        }
        let (slots, first_slot) = (Slots::find(cx, body, |ty| !self.held(ty).is_empty()), self.memories.len());
        self.memories.resize(first_slot + slots.count(), Memories::empty());
        for op in body.all_ops() {
            self.add_edges(function, body, op);
            match (body.kind(op), slots.of(body, op).map(|slot| first_slot + slot)) {
                (kind, _) if cx.is_call(kind) => self.add_call(function, body, op),
                (llvm::Store, Some(slot)) => self.pour(function, body.operands(op)[1], slot),
                (llvm::Load, Some(slot)) => self.results(function, body, op).for_each(|to| self.connect(slot, to.0)),
                _ => {
                    self.add_uses(function, body, op);
                    self.results(function, body, op).for_each(|to| self.add_result(function, body, op, to));
                }
            }
        }
    }

    /// The node and type of each result of `op` that holds flat pointers.
    fn results(&self, function: usize, body: &Body, op: Op) -> impl Iterator<Item = (Node, Type)> + use<> {
        let mut flat = smallvec::SmallVec::<[_; 1]>::new();
        for result in body.results(op) {
            let ty = body.type_of(self.cx, result);
            flat.extend(self.node(function, result).filter(|_| !self.held(ty).is_empty()).map(|node| (node, ty)));
        }
        flat.into_iter()
    }

    fn add_edges(&mut self, function: usize, body: &Body, op: Op) {
        for edge in body.edges(op) {
            for (&argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                if !self.held(body.type_of(self.cx, argument)).is_empty() {
                    self.node(function, argument).inspect(|&to| self.pour(function, value, to));
                }
            }
        }
        // What an operation passes to its regions is its own affair.
        let entries = body.regions(op).iter().filter_map(|&region| body.blocks(region).first());
        for &argument in entries.flat_map(|&entry| body.arguments(entry)) {
            if !self.held(body.type_of(self.cx, argument)).is_empty() {
                self.node(function, argument).inspect(|&to| self.memories[to] = Memories::all());
            }
        }
    }

    fn add_call(&mut self, function: usize, body: &Body, op: Op) {
        let (cx, module) = (self.cx, self.module);
        let Some((&address, arguments)) = body.operands(op).split_first() else { return };
        let callee = cx.symbol(address).and_then(|name| module.function_index(name));
        let parameters = callee.and_then(|callee| module.functions()[callee].body.as_ref()).map(Body::parameters);
        for (position, &argument) in arguments.iter().enumerate() {
            let ty = body.type_of(cx, argument);
            match callee.zip(parameters.and_then(|parameters| parameters.get(position))) {
                Some((callee, &parameter)) if !self.held(ty).is_empty() => {
                    let attributes = module.functions()[callee].parameter_attributes(cx, position);
                    if cx.get(attributes, "byval").is_none() {
                        self.node(callee, parameter).inspect(|&to| self.pour(function, argument, to));
                    }
                }
                _ => self.escape(function, argument, ty),
            }
        }
        for (to, ty) in self.results(function, body, op) {
            match callee {
                Some(callee) => self.connect(self.returned + callee, to),
                None => self.retrieve(to, ty),
            }
        }
    }

    /// Follows the operands of `op` out of the function, into memory and into integers.
    fn add_uses(&mut self, function: usize, body: &Body, op: Op) {
        let (cx, kind, operands) = (self.cx, body.kind(op), body.operands(op));
        let escaping = match kind {
            llvm::Return | spv::ReturnValue => {
                let flat = operands.iter().find(|&&value| !self.held(body.type_of(cx, value)).is_empty());
                flat.inspect(|&&value| self.pour(function, value, self.returned + function));
                return;
            }
            llvm::Store | spv::Store | llvm::AtomicRmw | llvm::CmpXchg => operands.get(1..).unwrap_or_default(),
            llvm::PtrToInt | spv::ConvertPtrToU | spv::FunctionPointerCallINTEL | spv::EnqueueKernel => operands,
            spv::Bitcast if !cx.is_pointer(body.result_type(op)) => operands,
            llvm::Intrinsic if !intrinsic_name(cx, body, op).starts_with("mem") => {
                let name = intrinsic_name(cx, body, op);
                if ["store", "scatter", "pattern"].iter().any(|word| name.contains(word)) { operands } else { &[] }
            }
            _ if is_built_in(kind) => &[],
            _ => operands,
        };
        for &value in escaping {
            self.escape(function, value, body.type_of(cx, value));
        }
    }

    fn add_result(&mut self, function: usize, body: &Body, op: Op, (to, ty): (Node, Type)) {
        let (cx, kind, operands) = (self.cx, body.kind(op), body.operands(op));
        let is_source = |&&value: &&Value| {
            let from = body.type_of(cx, value);
            !self.held(from).is_empty() || (cx.is_pointer(cx.scalar_type(from)) && is_flat(cx, ty))
        };
        let sources: smallvec::SmallVec<[Value; 4]> = operands.iter().filter(is_source).copied().collect();
        let is_derived = match kind {
            llvm::Intrinsic => SAME_OBJECT.contains(&intrinsic_name(cx, body, op)),
            llvm::IntToPtr | spv::ConvertUToPtr => false,
            _ => is_built_in(kind) && cx.has_traits(kind, Traits::PURE) && !sources.is_empty(),
        };
        match kind {
            llvm::Alloca | spv::GenericCastToPtrExplicit | spv::SaveMemoryINTEL => {
                self.memories[to] |= Memories::PRIVATE
            }
            _ if is_derived => sources.into_iter().for_each(|source| self.pour(function, source, to)),
            llvm::Load | spv::Load | llvm::AtomicRmw | llvm::CmpXchg => {
                self.retrieve(to, ty);
                match self.node(function, operands[0]) {
                    Some(from) => self.flows.push(Flow { from, to, is_load: true }),
                    None => self.memories[to] |= Memories::GLOBAL,
                }
            }
            _ if is_built_in(kind) => self.connect(self.escaped, to),
            _ => self.memories[to] = Memories::all(),
        }
    }
}

/// By type index. A type is interned after its members.
fn held_by_each_type(cx: &Context) -> Vec<Held> {
    let mut held: Vec<Held> = Vec::new();
    cx.may_have_type(|ty| {
        let of = |member: Type| held.get(member.index()).copied().unwrap_or(Held::all());
        let own = match cx.type_kind(ty) {
            TypeKind::Pointer(space::PRIVATE) => Held::PLAIN,
            TypeKind::Pointer(space::GENERIC) => Held::GENERIC,
            TypeKind::Vector(element, _) | TypeKind::Array(element, _) => of(element),
            TypeKind::Struct { fields, .. } => fields.iter().map(|&field| of(field)).collect(),
            _ => Held::empty(),
        };
        held.push(own);
        false
    });
    held
}

/// Whether this analysis knows all that `kind` does with pointers.
fn is_built_in(kind: OpKind) -> bool {
    llvm::DIALECT.contains(kind) || spv::DIALECTS.iter().any(|dialect| dialect.contains(kind))
}

fn intrinsic_name<'cx>(cx: &'cx Context, body: &Body, op: Op) -> &'cx str {
    cx.get_str(body.attributes(op), "name").unwrap_or_default()
}
