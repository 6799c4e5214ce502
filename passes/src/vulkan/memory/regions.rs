//! Lays the objects of each class out in regions, and chooses their element types and how its pointers are held.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Context, Error, Op, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target};

use super::access::for_each_leaf;
use super::classes::{Classes, Object};
use super::{Memory, alignment_of, space_of};
use crate::lower::requirements::is_atomic;
use crate::vulkan::initializers::{Addresses, Relocatable};

/// The size of the largest element type, `<4 x double>`. Every object starts at a multiple of it.
const OBJECT_ALIGNMENT: u64 = 32;

/// The bytes of all variables of a function, far above what devices have.
const MOST_BYTES: u64 = 1 << 30;

/// The addresses that are set aside for a region whose size the host chooses.
const CHOSEN_EXTENT: u64 = 1 << 22;

/// The upper half of a wide pointer into a region. No device has such addresses: they are not canonical.
pub(super) const REGION_TAG: u64 = 0x7f00_0000;

/// How the pointers of a class are held.
#[derive(Clone)]
pub(super) struct Representation {
    /// Whether they are 64-bit addresses, which may be a buffer's. If not, they are 32-bit offsets.
    pub(super) is_wide: bool,
    /// Whether even those whose type says private may point into any memory.
    is_flat: bool,
    /// The bytes that they count in.
    pub(super) unit: u64,
    /// What they all are multiples of, in bytes.
    alignment: u64,
    regions: SmallVec<[usize; 2]>,
}

impl Representation {
    pub(super) fn ty(&self) -> Type {
        if self.is_wide { Type::I64 } else { Type::I32 }
    }
}

/// Where an access may go.
pub(super) struct Reach {
    /// Indices of regions.
    pub(super) regions: SmallVec<[usize; 2]>,
    pub(super) may_be_buffer: bool,
}

/// One variable, which holds the objects of a class in one kind of memory.
pub(super) struct Region {
    pub(super) memory: Memory,
    /// Indices of objects, those of fixed size first.
    pub(super) objects: Vec<usize>,
    /// The type of its elements.
    pub(super) cell: Type,
    /// The address of its first byte.
    pub(super) base: u64,
    /// How many addresses are its own.
    pub(super) extent: u64,
    /// Its bytes, as an `i32` constant.
    pub(super) size: Value,
    /// The rest is set when the variable is declared.
    pub(super) variable: Value,
    pub(super) storage: u32,
    /// How many levels of arrays lead to an element.
    pub(super) depth: usize,
}

impl Region {
    fn new(memory: Memory, first_object: usize) -> Region {
        let (objects, cell, unset) = (vec![first_object], Type::I32, Value::literal(0));
        Region { memory, objects, cell, base: 0, extent: 0, size: unset, variable: unset, storage: 0, depth: 0 }
    }
}

/// What the accesses to a region have in common.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// Void once two differ, or one is not aligned to its size.
    whole: Option<Type>,
    scalar: Option<Type>,
    atomic: Option<Type>,
}

impl Usage {
    fn add(&mut self, cx: &Context, layout: &DataLayout, ty: Type, align: u64) {
        for (common, ty) in [(&mut self.whole, ty), (&mut self.scalar, cx.scalar_type(ty))] {
            let size = layout.size(cx, ty);
            let fits = common.is_none_or(|common| common == ty) && align >= size && size.is_power_of_two();
            *common = Some(if fits { ty } else { Type::VOID });
        }
    }

    fn cell(self, cx: &Context, target: &Target) -> Type {
        let common =
            [self.whole, self.scalar].into_iter().flatten().find(|&ty| ty != Type::VOID && target.has_type(cx, ty));
        let has_wide_atomics = self.atomic.is_some_and(|ty| cx.scalar_width(ty) == Some(64));
        common.unwrap_or(if has_wide_atomics { Type::I64 } else { Type::I32 })
    }
}

pub(super) struct Plan {
    classes: Classes,
    /// By class, for those that have objects.
    representations: FxHashMap<usize, Representation>,
    /// That of the other classes, which can only point into buffers.
    device: Representation,
    pub(super) regions: Vec<Region>,
    /// By an object's address: its region, and its offset there in bytes as an `i32` constant.
    places: FxHashMap<Value, (usize, Value)>,
}

impl Plan {
    pub(super) fn new(
        cx: &Context,
        layout: &DataLayout,
        target: &Target,
        body: &Body,
        classes: Classes,
    ) -> Result<Plan> {
        let device = Representation { is_wide: true, is_flat: true, unit: 1, alignment: 1, regions: SmallVec::new() };
        let (representations, regions, places) = Default::default();
        let mut plan = Plan { classes, representations, device, regions, places };
        plan.group_objects();
        if plan.regions.is_empty() {
            return Ok(plan);
        }
        let mut usages = vec![Usage::default(); plan.regions.len()];
        for op in body.root_ops() {
            plan.note_access(cx, layout, body, op, &mut usages).map_err(|error| error.at_op(cx, body, op))?;
        }
        let mut used = 0;
        for (index, usage) in usages.into_iter().enumerate() {
            plan.regions[index].cell = usage.cell(cx, target);
            plan.lay_out(cx, layout, index, &mut used)?;
        }
        Ok(plan)
    }

    pub(super) fn objects(&self) -> &[Object] {
        &self.classes.objects
    }

    pub(super) fn representation(&self, pointer: Value) -> &Representation {
        self.classes.of(pointer).and_then(|class| self.representations.get(&class)).unwrap_or(&self.device)
    }

    /// The region of the object at `address`, and its offset there.
    pub(super) fn place(&self, address: Value) -> Option<(&Region, Value)> {
        self.places.get(&address).map(|&(region, offset)| (&self.regions[region], offset))
    }

    /// Where `pointer` may point if its type names `memory`, or is generic.
    pub(super) fn reach(&self, pointer: Value, memory: Option<Memory>) -> Reach {
        let representation = self.representation(pointer);
        let memory = memory.filter(|&memory| !(memory == Memory::Private && representation.is_flat));
        let is_reached = |&index: &usize| memory.is_none_or(|memory| self.regions[index].memory == memory);
        let regions: SmallVec<_> = representation.regions.iter().copied().filter(is_reached).collect();
        let may_be_buffer = match memory {
            Some(Memory::Local) => false,
            Some(Memory::Private) => regions.is_empty(),
            _ => true,
        };
        Reach { regions, may_be_buffer: representation.is_wide && may_be_buffer }
    }

    /// The alignment of the access `op` of `ty`, which is a load, a store or an atomic operation.
    pub(super) fn alignment(&self, cx: &Context, layout: &DataLayout, body: &Body, op: Op, ty: Type) -> u64 {
        let stated = cx.get_int(body.attributes(op), "align").map(|align| align as u64);
        let natural = || if is_atomic(body.kind(op)) { layout.store_size(cx, ty) } else { layout.align(cx, ty) };
        stated.unwrap_or_else(natural).max(self.representation(body.operands(op)[0]).alignment)
    }

    fn group_objects(&mut self) {
        for (index, object) in self.classes.objects.iter().enumerate() {
            let Some(class) = self.classes.of(object.address) else { continue };
            let summary = self.classes.summary(class);
            let representation = self.representations.entry(class).or_insert_with(|| Representation {
                is_wide: summary.is_device,
                is_flat: summary.is_flat,
                unit: 1,
                alignment: if summary.is_device { 1 } else { alignment_of(summary.steps | OBJECT_ALIGNMENT) },
                regions: SmallVec::new(),
            });
            match representation.regions.iter().find(|&&region| self.regions[region].memory == object.memory) {
                Some(&region) => self.regions[region].objects.push(index),
                None => {
                    representation.regions.push(self.regions.len());
                    self.regions.push(Region::new(object.memory, index));
                }
            }
        }
    }

    fn note_access(&self, cx: &Context, layout: &DataLayout, body: &Body, op: Op, usages: &mut [Usage]) -> Result<()> {
        let (Some(ty), Some(&pointer)) = (accessed_type(cx, body, op), body.operands(op).first()) else {
            return Ok(());
        };
        let Some(space) = space_of(cx, body.type_of(cx, pointer)) else { return Ok(()) };
        for region in self.reach(pointer, Memory::of(space)).regions {
            let (usage, align) = (&mut usages[region], self.alignment(cx, layout, body, op, ty));
            if is_atomic(body.kind(op)) && usage.atomic.is_none_or(|known| cx.scalar_width(known) < cx.scalar_width(ty))
            {
                usage.atomic = Some(ty);
            }
            for_each_leaf(cx, layout, ty, &mut |leaf, offset| {
                usage.add(cx, layout, leaf, alignment_of(align | offset))
            })?;
        }
        Ok(())
    }

    /// Places the objects of a region. `used` counts the addresses that regions have taken so far.
    fn lay_out(&mut self, cx: &Context, layout: &DataLayout, index: usize, used: &mut u64) -> Result<()> {
        let (objects, region) = (&self.classes.objects, &mut self.regions[index]);
        region.objects.sort_by_key(|&object| objects[object].chosen_size.is_some());
        let (mut end, mut chosen_end, mut strictest) = (0_u64, None, OBJECT_ALIGNMENT);
        for object in region.objects.iter().map(|&object| &objects[object]) {
            strictest = strictest.max(object.align);
            let start = end.next_multiple_of(object.align.max(OBJECT_ALIGNMENT));
            let offset = chosen_end.map_or(cx.literal(start as u32), |end| {
                let rounded = fold(cx, spv::IAdd, end, OBJECT_ALIGNMENT as u32 - 1);
                fold(cx, spv::BitwiseAnd, rounded, !(OBJECT_ALIGNMENT as u32 - 1))
            });
            self.places.insert(object.address, (index, offset));
            chosen_end = object.chosen_size.map(|size| {
                if cx.is_zero(offset) { size } else { cx.expression(spv::IAdd, Type::I32, &[offset, size]) }
            });
            end = start.saturating_add(object.size.max(1));
            if end.saturating_add(*used).saturating_add(strictest) > MOST_BYTES {
                let error = Error::limit(format!("the variables of one function take more than {MOST_BYTES} bytes"));
                return Err(error.with_help("keep large arrays in a buffer").at_location(cx, object.location));
            }
        }
        region.size = chosen_end.unwrap_or(cx.literal(end as u32));
        // A pointer may be one past the end.
        region.extent = if chosen_end.is_some() { end + CHOSEN_EXTENT } else { end + 1 };
        let Some(class) = self.classes.of(objects[region.objects[0]].address) else { return Ok(()) };
        let Some(representation) = self.representations.get_mut(&class) else { return Ok(()) };
        if self.classes.summary(class).is_exposed || representation.is_wide || representation.regions.len() > 1 {
            region.base = (*used + 1).next_multiple_of(strictest);
            *used = region.base + region.extent;
        } else {
            representation.unit = representation.alignment.min(layout.size(cx, region.cell));
        }
        Ok(())
    }
}

impl Addresses for Plan {
    fn locate(&self, cx: &Context, address: Value) -> Option<Relocatable> {
        let (region, offset) = self.place(address)?;
        let tag = if self.representation(address).is_wide { REGION_TAG << 32 } else { 0 };
        Some(Relocatable::absolute(tag + region.base + cx.bits(offset)?))
    }
}

/// The type that `op` reads or writes through its first operand.
pub(super) fn accessed_type(cx: &Context, body: &Body, op: Op) -> Option<Type> {
    match body.kind(op) {
        llvm::Load => Some(body.result_type(op)),
        llvm::Store | spv::AtomicStore => body.operands(op).last().map(|&value| body.type_of(cx, value)),
        spv::AtomicFlagTestAndSet | spv::AtomicFlagClear => Some(Type::I32),
        kind => is_atomic(kind).then(|| body.result_type(op)),
    }
}

/// `kind` of a specialisation constant and a number.
pub(super) fn fold(cx: &Context, kind: spirula_core::OpKind, left: Value, right: u32) -> Value {
    cx.expression(kind, Type::I32, &[left, cx.literal(right)])
}
