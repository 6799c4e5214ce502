//! Which functions an indirect call may reach.
//!
//! Any function whose address is taken would do, if it has the call's signature. But methods share signatures, and a
//! method that calls another would then seem to call itself. So the pointer is followed back to a table where it can be.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, ConstantKind, Context, Definition, Function, Global, Module, Name, Op, Type, Value};
use spirula_llvm::{self as llvm, DataLayout, Displacement};

/// How many values are followed for one call. Past that, it may reach any function of its signature.
const MOST_STEPS: usize = 64;

/// How the names of vtables start.
const CPP_VTABLE: &str = "_ZTV";
const RUST_VTABLE: &str = "vtable.";

/// A vtable of C++ is pointed into after its offset and its type.
const VTABLE_HEADER_POINTERS: u64 = 2;

/// Where the addresses of functions are.
pub(super) struct Addresses<'m> {
    module: &'m Module,
    layout: &'m DataLayout,
    is_rust: bool,
    /// The functions whose addresses are taken, in the order in which that was found.
    pub(super) taken: Vec<Name>,
    by_signature: FxHashMap<Type, Vec<Name>>,
    /// Those whose addresses are taken anywhere but in a vtable.
    loose: FxHashSet<Name>,
    /// Each function in a vtable, with its distance from where objects point.
    slots: FxHashSet<(Name, u64)>,
    /// The functions in each constant global that has some.
    tables: FxHashMap<Name, FxHashSet<Name>>,
}

/// One place that a pointer may have come from.
enum Origin {
    Function(Name),
    Table(Name),
    /// This far into the vtable of some object, or else a field of some struct.
    Slot(u64),
}

impl<'m> Addresses<'m> {
    pub(super) fn find(module: &'m Module, layout: &'m DataLayout) -> Addresses<'m> {
        let (taken, by_signature, loose, slots, tables) = Default::default();
        let is_rust = module.globals().iter().any(|global| module.context().text(global.name).starts_with(RUST_VTABLE));
        let mut addresses = Addresses { module, layout, is_rust, taken, by_signature, loose, slots, tables };
        module.globals().iter().for_each(|global| addresses.add_global(global));
        let mut seen = FxHashSet::default();
        for body in module.functions().iter().filter_map(|function| function.body.as_ref()) {
            let passed = body.all_ops().flat_map(|op| body.uses(op).skip(usize::from(body.kind(op) == llvm::Call)));
            for constant in passed.filter(|&value| value.is_constant() && seen.insert(value)) {
                for (name, _) in addresses.functions_in(constant) {
                    addresses.taken.push(name);
                    addresses.loose.insert(name);
                }
            }
        }
        let mut listed = FxHashSet::default();
        addresses.taken.retain(|&name| listed.insert(name));
        for function in addresses.taken.iter().filter_map(|&name| module.function(name)) {
            addresses.by_signature.entry(function.ty).or_default().push(function.name);
        }
        addresses
    }

    fn add_global(&mut self, global: &Global) {
        let (cx, Some(initializer)) = (self.module.context(), global.initializer) else { return };
        let text = cx.text(global.name);
        // `start` is where objects point into a vtable. That of C++ has an array for each base class.
        let (parts, start) = if text.starts_with(CPP_VTABLE) && self.has_plain_headers(initializer) {
            (
                cx.constant_operands(initializer),
                Some(VTABLE_HEADER_POINTERS * u64::from(self.layout.pointer_width() / 8)),
            )
        } else {
            (std::slice::from_ref(&initializer), text.starts_with(RUST_VTABLE).then_some(0))
        };
        for (name, offset) in parts.iter().flat_map(|&part| self.functions_in(part)).collect::<Vec<_>>() {
            self.taken.push(name);
            match start {
                Some(start) => self.slots.insert((name, offset.wrapping_sub(start))),
                None => self.loose.insert(name),
            };
            if global.is_constant {
                self.tables.entry(global.name).or_default().insert(name);
            }
        }
    }

    /// Whether each array of a C++ vtable has a method right after its header. Virtual bases put more before it.
    fn has_plain_headers(&self, vtable: Value) -> bool {
        let cx = self.module.context();
        cx.constant_operands(vtable).iter().all(|&array| {
            let first = cx.member(array, VTABLE_HEADER_POINTERS);
            first.is_some_and(|first| self.function_at(first).is_some())
        })
    }

    /// The function whose address `constant` is, in any address space. A kernel cannot be called.
    pub(super) fn function_at(&self, constant: Value) -> Option<&'m Function> {
        let cx = self.module.context();
        match cx.constant_kind(constant)? {
            ConstantKind::Expression { kind: llvm::AddrSpaceCast, operands: &[address], .. } => {
                self.function_at(address)
            }
            _ => self.module.function(cx.symbol(constant)?).filter(|function| !function.is_kernel),
        }
    }

    /// Each function in `constant`, with its offset. A part that is repeated counts once, and a vtable has none.
    fn functions_in(&self, constant: Value) -> Vec<(Name, u64)> {
        let cx = self.module.context();
        let (mut all, mut pending, mut seen) = (Vec::new(), vec![(constant, 0_u64)], FxHashSet::default());
        while let Some((constant, offset)) = pending.pop() {
            let (Some(ty), members) = (cx.constant(constant).map(|each| each.ty), cx.constant_operands(constant))
            else {
                continue;
            };
            if let Some(function) = self.function_at(constant) {
                all.push((function.name, offset));
            } else if !members.is_empty() && seen.insert(constant) {
                let place = |index: usize| offset.wrapping_add(self.layout.member_offset(cx, ty, index as u64));
                pending.extend(members.iter().enumerate().rev().map(|(index, &member)| (member, place(index))));
            }
        }
        all
    }

    /// The functions that the indirect `call` may reach.
    pub(super) fn targets(&self, body: &Body, incoming: &Incoming, call: Op) -> Vec<Name> {
        let cx = self.module.context();
        let arguments: Vec<Type> =
            body.operands(call)[1..].iter().map(|&argument| body.type_of(cx, argument)).collect();
        let signature = cx.function_type(body.result_type(call), &arguments);
        let mut targets = self.by_signature.get(&signature).cloned().unwrap_or_default();
        if let Some(origins) = self.origins(body, incoming, body.operands(call)[0]) {
            targets.retain(|&name| origins.iter().any(|origin| self.may_hold(origin, name)));
        }
        targets
    }

    fn may_hold(&self, origin: &Origin, function: Name) -> bool {
        match *origin {
            Origin::Function(name) => name == function,
            Origin::Table(table) => self.tables.get(&table).is_some_and(|all| all.contains(&function)),
            Origin::Slot(offset) => self.loose.contains(&function) || self.slots.contains(&(function, offset)),
        }
    }

    /// `None` if it may have come from anywhere.
    fn origins(&self, body: &Body, incoming: &Incoming, pointer: Value) -> Option<Vec<Origin>> {
        let cx = self.module.context();
        let origin = |source: Value| match body.defining_op(source) {
            Some(load) if body.kind(load) == llvm::Load => self.loaded_origin(body, incoming, load).map(Some),
            _ if cx.is_zero(source) || cx.is_undefined(source) => Some(None),
            _ => Some(Some(Origin::Function(self.function_at(source)?.name))),
        };
        let origins: Option<Vec<_>> = sources(body, incoming, pointer)?.into_iter().map(origin).collect();
        Some(origins?.into_iter().flatten().collect())
    }

    fn loaded_origin(&self, body: &Body, incoming: &Incoming, load: Op) -> Option<Origin> {
        let cx = self.module.context();
        let (base, offset) = base_and_offset(cx, self.layout, body, body.operands(load)[0]);
        if let Some(global) = cx.symbol(base).and_then(|name| self.module.global(name)) {
            return (global.is_constant && global.initializer.is_some()).then_some(Origin::Table(global.name));
        }
        // rustc marks its loads from a vtable. C++ loads the vtable from the object, or has it as a constant.
        let metadata = cx.get(body.attributes(load), "llvm.metadata");
        let is_marked = metadata.is_some_and(|all| cx.get(all, "invariant.load").is_some());
        let is_whole = |source: Value| body.defining_op(source).is_none_or(|op| body.kind(op) != llvm::GetElementPtr);
        let is_vtable = |source: Value| match body.defining_op(source) {
            _ if self.is_rust => is_marked && is_whole(source) && cx.constant_operands(source).len() < 2,
            Some(op) => body.kind(op) == llvm::Load,
            None => false,
        };
        sources(body, incoming, base)?.into_iter().all(is_vtable).then_some(Origin::Slot(offset?))
    }
}

/// The values that edges give each block argument.
pub(super) struct Incoming(FxHashMap<Value, Vec<Value>>);

impl Incoming {
    pub(super) fn of(body: &Body) -> Incoming {
        let mut incoming = FxHashMap::<Value, Vec<Value>>::default();
        for edge in body.all_blocks().into_iter().flat_map(|block| body.successors(block)) {
            for (&argument, &value) in body.arguments(edge.target).iter().zip(&edge.arguments) {
                incoming.entry(argument).or_default().push(value);
            }
        }
        Incoming(incoming)
    }
}

/// The values that `value` is one of, through choices, block arguments and casts; `None` if they are too many.
fn sources(body: &Body, incoming: &Incoming, value: Value) -> Option<Vec<Value>> {
    let (mut sources, mut pending, mut seen) = (Vec::new(), vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let earlier = match body.definition(value) {
            Some(Definition::Result(op)) if body.kind(op) == llvm::Select => Some(&body.operands(op)[1..]),
            Some(Definition::Result(op)) if body.kind(op) == llvm::AddrSpaceCast => Some(body.operands(op)),
            _ => incoming.0.get(&value).map(Vec::as_slice),
        };
        match earlier {
            Some(earlier) if seen.len() + pending.len() + earlier.len() > MOST_STEPS => return None,
            Some(earlier) => pending.extend(earlier),
            None => sources.push(value),
        }
    }
    Some(sources)
}

/// The pointer that `pointer` is an offset from, through casts, and the offset if that is known.
pub(crate) fn base_and_offset(
    cx: &Context,
    layout: &DataLayout,
    body: &Body,
    mut pointer: Value,
) -> (Value, Option<u64>) {
    let mut offset = Some(0_u64);
    loop {
        let (kind, attributes, operands) = match (cx.constant_kind(pointer), body.defining_op(pointer)) {
            (Some(ConstantKind::Expression { kind, attributes, operands, .. }), _) => (kind, attributes, operands),
            (_, Some(op)) => (body.kind(op), body.attributes(op), body.operands(op)),
            _ => return (pointer, offset),
        };
        let (llvm::AddrSpaceCast | llvm::GetElementPtr, [base, indices @ ..]) = (kind, operands) else {
            return (pointer, offset);
        };
        let step = Displacement::of(cx, layout, attributes, indices);
        offset = offset.filter(|_| step.scaled.is_empty()).map(|offset| offset.wrapping_add(step.fixed));
        pointer = *base;
    }
}
