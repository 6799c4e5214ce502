//! Which pointers of a function may meet, and what they may point into: an analysis by unification.
//!
//! Memory is not followed. If the function makes any pointer from memory or from an integer, that pointer is in one
//! class with all that the function lets out.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Attribute, AttributeKind, Body, Context, Error, Location, Module, Op, Region, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv as spv;

use super::atomics::is_atomic;
use super::{Memory, space_of};
use crate::vulkan::interface::{DEVICE_ADDRESS, SIZE};
use spirula_llvm::Displacement;

/// What is known of a class.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// It may point into a buffer.
    pub(super) is_device: bool,
    /// Even as a pointer to private memory, as for front ends that have one address space.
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

pub(super) struct Classes {
    /// The nodes are the body's values, and then the globals that it uses.
    parents: Vec<u32>,
    facts: Vec<Facts>,
    globals: FxHashMap<Value, usize>,
    /// In the order of their first mention.
    pub(super) objects: Vec<Object>,
}

impl Classes {
    pub(super) fn find(module: &Module, layout: &DataLayout, body: &Body) -> Result<Classes> {
        let (parents, facts) = ((0..body.value_count() as u32).collect(), vec![Facts::default(); body.value_count()]);
        let classes = Classes { parents, facts, globals: FxHashMap::default(), objects: Vec::new() };
        let (cx, seen) = (module.context(), FxHashSet::default());
        let (let_out, made, searched, repeated) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut finder = Finder { cx, module, layout, body, classes, let_out, made, searched, seen, repeated };
        finder.run()?;
        let mut classes = finder.classes;
        for node in 0..classes.parents.len() {
            classes.parents[node] = classes.root(node) as u32;
        }
        Ok(classes)
    }

    /// The class of a pointer, by its root; `None` for null and undefined pointers.
    pub(super) fn of(&self, pointer: Value) -> Option<usize> {
        let node = pointer.local_index().or_else(|| self.globals.get(&pointer).copied())?;
        self.parents.get(node).map(|&root| root as usize)
    }

    pub(super) fn facts(&self, class: usize) -> Facts {
        self.facts[class]
    }

    fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] as usize != node {
            self.parents[node] = self.parents[self.parents[node] as usize];
            node = self.parents[node] as usize;
        }
        node
    }

    fn facts_mut(&mut self, node: usize) -> &mut Facts {
        let root = self.root(node);
        &mut self.facts[root]
    }

    fn unite(&mut self, first: usize, second: usize) {
        let (first, second) = (self.root(first), self.root(second));
        let (kept, merged) = (first.min(second), first.max(second));
        self.parents[merged] = kept as u32;
        let (other, facts) = (self.facts[merged], &mut self.facts[kept]);
        facts.is_device |= other.is_device;
        facts.is_flat |= other.is_flat;
        facts.is_exposed |= other.is_exposed;
        facts.steps |= other.steps;
    }
}

struct Finder<'a> {
    cx: &'a Context,
    module: &'a Module,
    layout: &'a DataLayout,
    body: &'a Body,
    classes: Classes,
    /// The pointers that go to memory, integers or aggregates, and those that come from there.
    let_out: Vec<usize>,
    made: Vec<usize>,
    /// Constants that are yet to be searched for addresses, and those that have been.
    searched: Vec<Value>,
    seen: FxHashSet<Value>,
    /// The allocas that may run more than once.
    repeated: Vec<Op>,
}

impl Finder<'_> {
    fn run(&mut self) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        for &parameter in body.parameters() {
            self.mark_device(parameter)?;
        }
        for (position, &block) in body.blocks(Region::ROOT).iter().enumerate() {
            for &op in body.ops(block) {
                self.repeated.extend((position > 0 && body.kind(op) == llvm::Alloca).then_some(op));
                self.visit(op).map_err(|error| error.at_op(cx, body, op))?;
            }
        }
        while let Some(constant) = self.searched.pop() {
            if self.seen.insert(constant) {
                self.searched.extend(cx.constant_operands(constant).iter().filter(|&&inner| cx.bits(inner).is_none()));
                let node = self.node(constant)?;
                self.let_out.extend(node);
            }
        }
        for &node in self.let_out.iter().chain(&self.made) {
            self.classes.facts_mut(node).is_exposed = true;
            self.made.first().into_iter().for_each(|&first| self.classes.unite(first, node));
        }
        self.refuse_kept_allocas()
    }

    /// An alloca has one place however often it runs, so its pointer must not outlive a turn of a loop.
    fn refuse_kept_allocas(&mut self) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        if self.repeated.is_empty() {
            return Ok(());
        }
        let mut is_listed = vec![false; body.block_count()];
        let (mut has_loop, mut kept) = (false, FxHashSet::default());
        for &block in body.blocks(Region::ROOT) {
            is_listed[block.index()] = true;
            for edge in body.successors(block).iter().filter(|edge| is_listed[edge.target.index()]) {
                has_loop = true;
                kept.extend(
                    edge.arguments.iter().filter_map(|value| value.local_index()).map(|node| self.classes.root(node)),
                );
            }
        }
        for &op in self.repeated.iter().filter(|_| has_loop) {
            let Some(root) = body.first_result(op).local_index().map(|node| self.classes.root(node)) else { continue };
            if kept.contains(&root) || self.made.first().is_some_and(|&made| self.classes.root(made) == root) {
                let error = Error::unsupported("an `alloca` may run again while its earlier memory is still in use");
                return Err(error.with_help("move it to the entry block").at_op(cx, body, op));
            }
        }
        Ok(())
    }

    fn space(&self, value: Value) -> Option<u32> {
        space_of(self.cx, self.body.type_of(self.cx, value))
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
            return Err(
                refusal("a writable variable in global memory, which Vulkan lacks").with_help("pass it in a buffer")
            );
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
        let node = self.classes.parents.len();
        self.classes.parents.push(node as u32);
        self.classes.facts.push(Facts::default());
        self.classes.globals.insert(value, node);
        Ok(Some(node))
    }

    fn align(&self, attributes: Attribute, ty: Type) -> u64 {
        self.layout.align(self.cx, ty).max(self.cx.get_int(attributes, "align").unwrap_or(1) as u64)
    }

    fn mark_device(&mut self, pointer: Value) -> Result<()> {
        if let Some(node) = self.node(pointer)? {
            let is_flat = self.space(pointer).and_then(Memory::of) == Some(Memory::Private);
            let facts = self.classes.facts_mut(node);
            (facts.is_device, facts.is_flat) = (true, facts.is_flat | is_flat);
        }
        Ok(())
    }

    /// `from` may become `to`.
    fn flow(&mut self, from: Value, to: Value) -> Result<()> {
        match (self.node(from)?, self.node(to)?) {
            (Some(from), Some(to)) => self.classes.unite(from, to),
            (None, Some(to)) if self.cx.is_zero(from) => self.classes.facts_mut(to).is_exposed = true,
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
                self.node(result)?.into_iter().for_each(|node| self.classes.facts_mut(node).steps |= steps);
            }
            (spv::Select, &[_, if_true, if_false], Some(result)) => {
                self.flow(if_true, result)?;
                self.flow(if_false, result)?;
            }
            (_, &[source, ..], Some(result)) if is_cast(kind) && self.space(source).is_some() => {
                self.flow(source, result)?;
                if kind == spv::GenericCastToPtrExplicit {
                    self.flow(cx.zero(Type::PTR), result)?;
                }
            }
            (spv::ConvertUToPtr, _, Some(result)) if cx.get(attributes, DEVICE_ADDRESS).is_some() => {
                self.mark_device(result)?
            }
            (spv::ImageTexelPointer, ..) => {}
            (spv::FunctionCall | spv::ReturnValue, ..) => {
                for value in operands.iter().skip((kind == spv::FunctionCall).into()).copied().chain(pointer) {
                    self.mark_device(value)?;
                    self.searched.extend((!cx.constant_operands(value).is_empty()).then_some(value));
                }
            }
            _ => {
                let is_access = matches!(kind, llvm::Load | llvm::Store) || is_atomic(kind);
                for (index, &operand) in operands.iter().enumerate() {
                    if is_access && index == 0 { _ = self.node(operand)? } else { self.release(operand)? }
                }
                if let Some((result, node)) = pointer.zip(pointer.and_then(Value::local_index)) {
                    self.made.push(node);
                    let memory = self.space(result).and_then(Memory::of);
                    let facts = self.classes.facts_mut(node);
                    facts.steps |= 1;
                    facts.is_device |= matches!(memory, None | Some(Memory::Global));
                }
            }
        }
        Ok(())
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

/// Whether `kind`, from a pointer to a pointer, keeps the address.
pub(super) fn is_cast(kind: spirula_core::OpKind) -> bool {
    matches!(
        kind,
        spv::Bitcast | spv::CopyObject | spv::PtrCastToGeneric | spv::GenericCastToPtr | spv::GenericCastToPtrExplicit
    )
}
