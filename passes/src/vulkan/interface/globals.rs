//! Writable variables in global memory, as parts of one buffer that the host makes from the module's attribute
//! `vulkan.globals`. A variable that nothing can write becomes a constant table instead.
//!
//! ```text
//! global @count : i32 at ptr<1> = 7; store @count, %n    =>    store (the buffer's address + 0), %n
//! ```

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Attribute, Body, Context, Error, Global, Module, Name, Op, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout, space};

use super::entry::replace_addresses;
use super::runtime_buffers::RuntimeBuffer;
use crate::analysis::{SymbolGraph, UnionFind};
use crate::vulkan::initializers::{Addresses, InitialBytes, Relocatable};
use crate::vulkan::{LARGEST_GLOBALS, MODULE_PRIVATE};

/// The module attribute that [`reflect`](crate::vulkan::reflect) writes out.
pub(in crate::vulkan) const GLOBALS: &str = "vulkan.globals";

/// The least alignment of the buffer and of its size, so that no access through whole words leaves it.
const LEAST_ALIGNMENT: u64 = 8;

pub(super) fn lower(module: &mut Module, layout: &DataLayout) -> Result<Option<RuntimeBuffer>> {
    let cx = &module.context().clone();
    if !module.globals().iter().any(|global| is_device_variable(cx, global) && !global.is_constant) {
        return Ok(None);
    }
    let graph = SymbolGraph::new(module);
    mark_constants(module, &graph)?;
    let used: FxHashSet<Name> = graph.reachable(module.functions().iter().map(|f| f.name)).into_iter().collect();
    // The optimiser can leave a table unused, and it must not outlast the variables that it points to.
    module.retain_symbols(|name| used.contains(&name) || graph.mentions(name).is_empty());
    let members = choose_members(module, &graph, &used);
    if members.is_empty() {
        return Ok(None);
    }
    let buffer_layout = BufferLayout::new(cx, layout, &members)?;
    module.attributes = cx.with(module.attributes, GLOBALS, buffer_layout.describe(cx, layout, &members)?);
    let buffer = RuntimeBuffer::declare(module, "globals_buffer")?;
    for function in module.functions_mut() {
        let uses_buffer = graph.mentions(function.name).iter().any(|name| buffer_layout.offsets.contains_key(name));
        if let Some(body) = function.body.as_mut().filter(|_| uses_buffer) {
            replace_addresses(cx, body, |name, address| {
                buffer_layout.offsets.get(&name).map(|&offset| buffer.pointer(address.code, address.ty, offset))
            });
        }
    }
    module.retain_symbols(|name| !buffer_layout.offsets.contains_key(&name));
    Ok(Some(buffer))
}

/// Whether `global` is defined, and all invocations share it.
fn is_device_variable(cx: &Context, global: &Global) -> bool {
    let TypeKind::Pointer(space) = cx.type_kind(global.pointer_type) else { return false };
    let is_handle = matches!(cx.type_kind(global.ty), TypeKind::Dialect(..));
    global.initializer.is_some() && !is_handle && !matches!(space, space::LOCAL | space::INPUT | MODULE_PRIVATE)
}

/// Makes a constant of each variable that nothing can write.
fn mark_constants(module: &mut Module, graph: &SymbolGraph) -> Result<()> {
    let cx = &module.context().clone();
    let in_initializers = module.globals().iter().flat_map(|global| graph.mentions(global.name));
    let mut written: FxHashSet<Name> = in_initializers.copied().collect();
    for body in module.functions().iter().filter_map(|function| function.body.as_ref()) {
        written.extend(possibly_written(cx, body));
    }
    for global in module.globals_mut().iter_mut().filter(|global| is_device_variable(cx, global)) {
        global.is_constant |= !written.contains(&global.name);
        // Its type says that each invocation has its own, and LLVM that they share it. Either may be meant.
        if !global.is_constant && global.pointer_type == Type::PTR {
            let name = cx.text(global.name);
            return Err(Error::unsupported(format!("`@{name}` is a writable variable in the private address space"))
                .with_help("define it in address space 1 to share it through a buffer, or make it a constant")
                .at_location(cx, global.location));
        }
    }
    Ok(())
}

/// The symbols whose addresses `body` uses for anything but reading.
fn possibly_written(cx: &Context, body: &Body) -> Vec<Name> {
    // The class of the last node is that of the addresses which are let out.
    let let_out = body.value_count();
    let (mut partition, mut nodes, mut aggregates) = (UnionFind::new(let_out + 1), FxHashMap::default(), Vec::new());
    let mut flow = |from: Value, to: Option<usize>| {
        let symbol_node = |name| *nodes.entry(name).or_insert_with(|| partition.add(1));
        match from.local_index().or_else(|| cx.symbol(from).map(symbol_node)) {
            Some(node) => partition.merge(to.unwrap_or(let_out), node),
            None => aggregates.extend(cx.constant_operands(from)),
        }
    };
    for op in body.root_ops() {
        for edge in body.edges(op) {
            edge.arguments.iter().zip(body.arguments(edge.target)).for_each(|(&from, to)| flow(from, to.local_index()));
        }
        let moves = matches!(body.kind(op), llvm::GetElementPtr | llvm::AddrSpaceCast | llvm::Bitcast | llvm::Select);
        let destination = body.result(op).filter(|_| moves).and_then(Value::local_index);
        for (position, &operand) in body.operands(op).iter().enumerate() {
            let may_be_address = operand.is_constant() || cx.is_pointer(cx.scalar_type(body.type_of(cx, operand)));
            if may_be_address && !only_reads(cx, body, op, position) {
                flow(operand, destination);
            }
        }
    }
    let mut written: Vec<Name> = Vec::new();
    let mut seen = FxHashSet::default();
    while let Some(constant) = aggregates.pop() {
        written.extend(cx.symbol(constant));
        aggregates.extend(cx.constant_operands(constant).iter().filter(|&&inner| seen.insert(inner)));
    }
    let let_out = partition.root(let_out);
    written.extend(nodes.into_iter().filter(|&(_, node)| partition.root(node) == let_out).map(|(name, _)| name));
    written
}

/// Whether `op` neither writes through its operand at `position` nor passes it on.
fn only_reads(cx: &Context, body: &Body, op: Op, position: usize) -> bool {
    let is_copy = || matches!(cx.get_str(body.attributes(op), "name"), Some("memcpy" | "memcpy.inline" | "memmove"));
    match body.kind(op) {
        llvm::Load | llvm::ICmp => true,
        llvm::Intrinsic => position == 1 && is_copy(),
        _ => false,
    }
}

/// The variables in the buffer. A constant table has no address that outlasts a function, so where pointers tie
/// writable variables to others, the constants go there too.
fn choose_members<'a>(module: &'a Module, graph: &SymbolGraph, used: &FxHashSet<Name>) -> Vec<&'a Global> {
    let cx = module.context();
    let mut members: Vec<&Global> = module.globals().iter().collect();
    members.retain(|global| is_device_variable(cx, global) && used.contains(&global.name));
    let writable: FxHashSet<Name> = members.iter().filter(|global| !global.is_constant).map(|g| g.name).collect();
    let mut searched = FxHashSet::default();
    let is_tied = members.iter().any(|global| match (global.is_constant, graph.mentions(global.name)) {
        (true, mentions) => mentions.iter().any(|name| writable.contains(name)),
        (false, mentions) => !mentions.is_empty() || holds_pointer(cx, global.ty, &mut searched),
    });
    members.retain(|global| is_tied || !global.is_constant);
    members
}

/// `searched` has the types that were found to hold none.
fn holds_pointer(cx: &Context, ty: Type, searched: &mut FxHashSet<Type>) -> bool {
    searched.insert(ty)
        && match cx.type_kind(ty) {
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => holds_pointer(cx, element, searched),
            TypeKind::Struct { fields, .. } => fields.iter().any(|&field| holds_pointer(cx, field, searched)),
            _ => cx.is_pointer(ty),
        }
}

/// Where the variables lie in the buffer.
struct BufferLayout {
    offsets: FxHashMap<Name, u64>,
    size: u64,
    alignment: u64,
}

impl Addresses for BufferLayout {
    fn locate(&self, cx: &Context, address: Value) -> Option<Relocatable> {
        self.offsets.get(&cx.symbol(address)?).map(|&number| Relocatable { number, bases: 1 })
    }
}

impl BufferLayout {
    fn new(cx: &Context, layout: &DataLayout, members: &[&Global]) -> Result<BufferLayout> {
        let (mut offsets, mut end, mut alignment) = (FxHashMap::default(), 0_u64, LEAST_ALIGNMENT);
        for global in members {
            let stated = cx.get_int(global.attributes, "align").map_or(1, |align| align.clamp(1, 1 << 32) as u64);
            let align = layout.align(cx, global.ty).max(stated);
            let offset = end.next_multiple_of(align);
            offsets.insert(global.name, offset);
            (end, alignment) = (offset.saturating_add(layout.size(cx, global.ty).max(1)), alignment.max(align));
            if end > LARGEST_GLOBALS {
                let message = format!("the variables in global memory take more than {LARGEST_GLOBALS} bytes");
                let error = Error::limit(message).with_help("pass the large ones as arguments");
                return Err(error.at_location(cx, global.location).in_symbol(cx.text(global.name)));
            }
        }
        Ok(BufferLayout { offsets, size: end.next_multiple_of(LEAST_ALIGNMENT), alignment })
    }

    fn describe(&self, cx: &Context, layout: &DataLayout, members: &[&Global]) -> Result<Attribute> {
        let number = |number: u64| cx.int_attribute(number as i64);
        let mut variables = Vec::new();
        for global in members {
            let (name, mut content) = (cx.text(global.name), InitialBytes::new(cx, layout, self));
            let written = global.initializer.map_or(Ok(()), |value| content.write(value, 0));
            written.map_err(|error| error.at_location(cx, global.location).in_symbol(name))?;
            let mut hexadecimal = String::new();
            content.bytes.iter().for_each(|byte| _ = write!(hexadecimal, "{byte:02x}"));
            variables.push(cx.dictionary(&[
                ("name", cx.str_attribute(name)),
                ("offset", number(self.offsets[&global.name])),
                ("size", number(layout.size(cx, global.ty))),
                ("initial_bytes", cx.str_attribute(&hexadecimal)),
                ("pointers", cx.array_attribute(&content.relocations.into_iter().map(number).collect::<Vec<_>>())),
            ]));
        }
        let variables = cx.array_attribute(&variables);
        Ok(cx.dictionary(&[
            ("size", number(self.size)),
            ("alignment", number(self.alignment)),
            ("variables", variables),
        ]))
    }
}
