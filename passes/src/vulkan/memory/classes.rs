//! Which pointers of a function may meet, and what they may point into: an analysis by unification.
//!
//! Memory is not followed. If the function makes any pointer from memory or from an integer, that pointer is in one
//! class with all that the function lets out.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Attribute, AttributeKind, Body, Constant, ConstantKind, Context, Error, Location, Module, Op, OpKind, Result, Type,
    Value,
};
use spirula_llvm::{self as llvm, DataLayout, Displacement};
use spirula_spv as spv;

use super::{Memory, callee_operands, space_of};
use crate::analysis::UnionFind;
use crate::lower::requirements::is_atomic;
use crate::vulkan::interface::{DEVICE_ADDRESS, SIZE};

/// What is known of a class.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassSummary {
    /// It may point into a buffer.
    pub(super) is_device: bool,
    /// Even a pointer whose type says private may point into any memory, as for front ends with one address space.
    pub(super) is_flat: bool,
    /// Its numeric values can be seen, so they must be in bytes and differ from null and from other classes'.
    pub(super) is_exposed: bool,
    /// The bitwise or of all distances that its pointers move by.
    pub(super) steps: u64,
}

/// An alloca or a global.
pub(super) struct Object {
    pub(super) address: Value,
    pub(super) memory: Memory,
    pub(super) size: u64,
    /// Its size instead, if the host chooses that.
    pub(super) chosen_size: Option<Value>,
    pub(super) align: u64,
    pub(super) initializer: Option<Value>,
    pub(super) is_constant: bool,
    pub(super) location: Location,
}

#[derive(Default)]
pub(super) struct Classes {
    /// The nodes are the body's values, and then the globals that it uses.
    roots: Vec<u32>,
    /// By root.
    summaries: Vec<ClassSummary>,
    globals: FxHashMap<Value, usize>,
    /// In the order of their first mention.
    pub(super) objects: Vec<Object>,
}

impl Classes {
    pub(super) fn find(module: &Module, layout: &DataLayout, body: &Body) -> Result<Classes> {
        // Without objects every pointer is a device address, whatever it meets.
        if !body.root_ops().any(|op| may_mention_object(module.context(), body, op)) {
            return Ok(Classes::default());
        }
        let summaries = vec![ClassSummary::default(); body.value_count()];
        let mut finder = Finder {
            cx: module.context(),
            module,
            layout,
            body,
            classes: Classes { summaries, ..Classes::default() },
            partition: UnionFind::new(body.value_count()),
            let_out: Vec::new(),
            made: Vec::new(),
            searched: Vec::new(),
            seen: FxHashSet::default(),
        };
        finder.run()?;
        let roots = (0..finder.classes.summaries.len()).map(|node| finder.partition.root(node) as u32).collect();
        Ok(Classes { roots, ..finder.classes })
    }

    /// The class of a pointer, by its root; `None` for null and undefined pointers.
    pub(super) fn of(&self, pointer: Value) -> Option<usize> {
        let node = pointer.local_index().or_else(|| self.globals.get(&pointer).copied())?;
        self.roots.get(node).map(|&root| root as usize)
    }

    pub(super) fn summary(&self, class: usize) -> ClassSummary {
        self.summaries[class]
    }
}

#[inline]
fn may_mention_object(cx: &Context, body: &Body, op: Op) -> bool {
    let may_hold_address = |value| match cx.constant(value) {
        Some(Constant { ty, kind: ConstantKind::Address(_) }) => space_of(cx, ty).is_some(),
        Some(Constant { ty, kind: ConstantKind::Composite(_) }) => cx.float_kind(ty).is_none(),
        Some(Constant { kind: ConstantKind::Expression { kind, .. }, .. }) => kind != spv::SpecConstant,
        _ => false,
    };
    body.kind(op) == llvm::Alloca || body.uses(op).skip(callee_operands(body.kind(op))).any(may_hold_address)
}

struct Finder<'a> {
    cx: &'a Context,
    module: &'a Module,
    layout: &'a DataLayout,
    body: &'a Body,
    classes: Classes,
    partition: UnionFind,
    /// The pointers that go to memory, integers or aggregates, and those that come from there.
    let_out: Vec<usize>,
    made: Vec<usize>,
    /// Constants that are yet to be searched for addresses, and those that have been.
    searched: Vec<Value>,
    seen: FxHashSet<Value>,
}

impl Finder<'_> {
    fn run(&mut self) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        for &parameter in body.parameters() {
            self.mark_device(parameter)?;
        }
        for op in body.root_ops() {
            self.visit(op).map_err(|error| error.at_op(cx, body, op))?;
        }
        while let Some(constant) = self.searched.pop() {
            if self.seen.insert(constant) {
                self.searched.extend(cx.constant_operands(constant).iter().filter(|&&inner| cx.bits(inner).is_none()));
                let node = self.node(constant)?;
                self.let_out.extend(node);
            }
        }
        for node in [&self.let_out[..], &self.made].concat() {
            self.summary(node).is_exposed = true;
            if let Some(&first) = self.made.first() {
                self.unite(first, node);
            }
        }
        Ok(())
    }

    fn summary(&mut self, node: usize) -> &mut ClassSummary {
        &mut self.classes.summaries[self.partition.root(node)]
    }

    fn unite(&mut self, kept: usize, merged: usize) {
        let other = *self.summary(merged);
        self.partition.merge(kept, merged);
        let summary = self.summary(kept);
        summary.is_device |= other.is_device;
        summary.is_flat |= other.is_flat;
        summary.is_exposed |= other.is_exposed;
        summary.steps |= other.steps;
    }

    fn space(&self, value: Value) -> Option<u32> {
        space_of(self.cx, self.body.type_of(self.cx, value))
    }

    /// Whether the type of `pointer` says that it points to private memory.
    fn is_private(&self, pointer: Value) -> bool {
        self.space(pointer).and_then(Memory::of) == Some(Memory::Private)
    }

    /// The node of `value`, if it is a pointer that may point to something.
    fn node(&mut self, value: Value) -> Result<Option<usize>> {
        let (cx, Some(space)) = (self.cx, self.space(value)) else { return Ok(None) };
        if let Some(node) = value.local_index().or_else(|| self.classes.globals.get(&value).copied()) {
            return Ok(Some(node));
        }
        let Some(name) = cx.symbol(value) else { return Ok(None) };
        let refusal = |what: &str| Error::unsupported(format!("`@{}` is {what}", cx.text(name)));
        let global =
            self.module.global(name).ok_or_else(|| refusal("a function, and Vulkan has no pointers to those"))?;
        let memory = Memory::of(space).unwrap_or(Memory::Global);
        let initializer = global.initializer.filter(|&value| !cx.is_undefined(value));
        let size = self.layout.size(cx, global.ty);
        if global.initializer.is_none() && (memory != Memory::Local || size == 0) {
            return Err(
                refusal("not defined, and Vulkan has no linking").with_help("define it, or pass it as an argument")
            );
        } else if memory == Memory::Global && !global.is_constant {
            return Err(refusal("a writable variable that `vulkan-interface` has not put in a buffer"));
        } else if memory == Memory::Local && initializer.is_some_and(|value| !cx.is_zero(value)) {
            return Err(
                refusal("local memory with a first value other than zero").with_help("store the value in the kernel")
            );
        }
        let chosen_size = cx.get(global.attributes, SIZE).and_then(|size| match cx.attribute_kind(size) {
            AttributeKind::Constant(size) => Some(size),
            _ => None,
        });
        let (align, is_constant, location) =
            (self.align(global.attributes, global.ty), global.is_constant, global.location);
        self.classes.objects.push(Object {
            address: value,
            memory,
            size,
            chosen_size,
            align,
            initializer,
            is_constant,
            location,
        });
        self.searched.extend(initializer);
        let node = self.partition.add(1);
        self.classes.summaries.push(ClassSummary::default());
        self.classes.globals.insert(value, node);
        Ok(Some(node))
    }

    fn align(&self, attributes: Attribute, ty: Type) -> u64 {
        self.layout.align(self.cx, ty).max(self.cx.get_int(attributes, "align").unwrap_or(1) as u64)
    }

    fn mark_device(&mut self, pointer: Value) -> Result<()> {
        if let Some(node) = self.node(pointer)? {
            let is_flat = self.is_private(pointer);
            let summary = self.summary(node);
            (summary.is_device, summary.is_flat) = (true, summary.is_flat | is_flat);
        }
        Ok(())
    }

    /// `from` may become `to`.
    fn flow(&mut self, from: Value, to: Value) -> Result<()> {
        match (self.node(from)?, self.node(to)?) {
            (Some(from), Some(to)) => self.unite(from, to),
            (None, Some(to)) if self.cx.is_zero(from) => self.summary(to).is_exposed = true,
            _ => self.release(from)?,
        }
        Ok(())
    }

    /// Notes that the pointers in `value` go where they are not followed.
    fn release(&mut self, value: Value) -> Result<()> {
        let node = self.node(value)?;
        self.let_out.extend(node);
        self.searched.extend((!self.cx.constant_operands(value).is_empty()).then_some(value));
        Ok(())
    }

    fn visit(&mut self, op: Op) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        let (kind, operands, attributes) = (body.kind(op), body.operands(op), body.attributes(op));
        for edge in body.edges(op) {
            edge.arguments.iter().zip(body.arguments(edge.target)).try_for_each(|(&from, &to)| self.flow(from, to))?;
        }
        let pointer = body.result(op).filter(|&result| self.space(result).is_some());
        match (kind, operands, pointer) {
            (llvm::Alloca, &[count], Some(address)) => self.add_alloca(op, count, address)?,
            (llvm::GetElementPtr, &[base, ref indices @ ..], Some(result)) => {
                self.flow(base, result)?;
                let Displacement { fixed, scaled } = Displacement::of(cx, self.layout, attributes, indices);
                let steps = scaled.iter().fold(fixed, |steps, &(_, stride)| steps | stride);
                self.node(result)?.into_iter().for_each(|node| self.summary(node).steps |= steps);
            }
            (spv::Select, &[_, if_true, if_false], Some(result)) => {
                self.flow(if_true, result)?;
                self.flow(if_false, result)?;
            }
            (_, &[source, ..], Some(result)) if is_cast(kind) && self.space(source).is_some() => {
                self.flow(source, result)?;
                if kind == spv::GenericCastToPtrExplicit {
                    self.flow(cx.zero(Type::PTR), result)?;
                } else if self.is_private(result) && !self.is_private(source) {
                    self.node(result)?.into_iter().for_each(|node| self.summary(node).is_flat = true);
                }
            }
            (spv::ConvertUToPtr, _, Some(result)) if cx.get(attributes, DEVICE_ADDRESS).is_some() => {
                self.mark_device(result)?
            }
            (spv::ImageTexelPointer, ..) => {}
            (spv::GenericPtrMemSemantics, &[asked], _) => self.flow(cx.zero(Type::PTR), asked)?,
            (spv::FunctionCall | spv::ReturnValue, ..) => {
                for value in operands.iter().skip(callee_operands(kind)).copied().chain(pointer) {
                    self.mark_device(value)?;
                    self.searched.extend((!cx.constant_operands(value).is_empty()).then_some(value));
                }
            }
            _ => {
                let is_access = matches!(kind, llvm::Load | llvm::Store) || is_atomic(kind);
                for (index, &operand) in operands.iter().enumerate() {
                    if is_access && index == 0 { _ = self.node(operand)? } else { self.release(operand)? }
                }
                pointer.map_or(Ok(()), |pointer| self.add_made(kind, pointer))?;
            }
        }
        Ok(())
    }

    /// Notes that an operation of `kind` makes `pointer` from memory, an integer or an aggregate.
    fn add_made(&mut self, kind: OpKind, pointer: Value) -> Result<()> {
        let Some(node) = self.node(pointer)? else { return Ok(()) };
        self.made.push(node);
        self.summary(node).steps |= 1;
        let may_be_buffer = match self.space(pointer).and_then(Memory::of) {
            None | Some(Memory::Global) => true,
            Some(Memory::Local) => false,
            Some(Memory::Private) if self.layout.pointer_width() < 64 => false,
            // Only OpenCL C's types promise that a private pointer in memory is one.
            Some(Memory::Private) => kind == spv::ConvertUToPtr || !is_opencl_c(self.module),
        };
        if may_be_buffer { self.mark_device(pointer) } else { Ok(()) }
    }

    fn add_alloca(&mut self, op: Op, count: Value, address: Value) -> Result<()> {
        let (cx, attributes) = (self.cx, self.body.attributes(op));
        let element = cx.get_type(attributes, "element").unwrap_or(Type::I8);
        let count = cx.bits(count).ok_or_else(|| {
            Error::unsupported("Vulkan has no arrays of a length that is not constant")
                .with_help("give it its largest length")
        })?;
        self.classes.objects.push(Object {
            address,
            memory: Memory::Private,
            size: self.layout.size(cx, element).saturating_mul(count),
            chosen_size: None,
            align: self.align(attributes, element),
            initializer: None,
            is_constant: false,
            location: self.body.location(op),
        });
        Ok(())
    }
}

fn is_opencl_c(module: &Module) -> bool {
    let cx = module.context();
    cx.get(module.attributes, "llvm.metadata").is_some_and(|metadata| cx.get(metadata, "opencl.ocl.version").is_some())
}

/// Whether `kind`, from a pointer to a pointer, keeps the address.
pub(super) fn is_cast(kind: OpKind) -> bool {
    matches!(
        kind,
        spv::Bitcast | spv::CopyObject | spv::PtrCastToGeneric | spv::GenericCastToPtr | spv::GenericCastToPtrExplicit
    )
}
