//! The parts of allocations that can each become one value.

use rustc_hash::FxHashMap;
use spirula_core::{Block, Body, Builder, Context, Interface, Op, Region, Type, Value, Vocabulary};

use crate::analysis::Origins;

/// The most lanes of a slot that is accessed in parts.
const MOST_LANES: u64 = 16;

#[derive(Clone, Copy)]
pub(super) struct Access {
    op: Op,
    pub(super) block: Block,
    pub(super) is_store: bool,
    /// From the start of the allocation, and in a slot from the start of that.
    offset: i64,
    ty: Type,
    /// Its place among all accesses, which follows the order of the blocks.
    number: usize,
}

/// Bytes that overlapping accesses cover. Where they differ in size it is a vector, and each takes some of its lanes.
pub(super) struct Slot {
    pub(super) ty: Type,
    /// In the order of the function.
    pub(super) accesses: Vec<Access>,
    pub(super) is_promoted: bool,
    allocation: usize,
}

#[derive(Default)]
struct Allocation {
    accesses: Vec<Access>,
    /// The allocation itself, and what computes its addresses and marks its lifetime.
    scaffolding: Vec<Op>,
    /// Whether it is copied or filled.
    has_bulk_access: bool,
    /// Whether all its accesses are in slots.
    is_covered: bool,
}

/// What promotion does with an operation. Accesses name their slot, and their offset in it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Stays,
    Goes,
    Loads(usize, u64),
    Stores(usize, u64),
}

pub(super) struct Slots {
    pub(super) all: Vec<Slot>,
    allocations: Vec<Allocation>,
}

impl Slots {
    pub(super) fn find(cx: &Context, vocabulary: &dyn Vocabulary, body: &Body) -> Slots {
        let mut allocations = find_allocations(cx, body, &Origins::new(cx, vocabulary, body));
        let mut all = Vec::new();
        for (index, allocation) in allocations.iter_mut().enumerate().filter(|(_, each)| !each.has_bulk_access) {
            allocation.is_covered = true;
            allocation.accesses.sort_by_key(|access| access.offset);
            let end = |access: &Access| access.offset.saturating_add_unsigned(vocabulary.access_size(cx, access.ty));
            let mut rest = &allocation.accesses[..];
            while let Some(first) = rest.first() {
                let (mut count, mut reach) = (1, end(first));
                while let Some(next) = rest.get(count).filter(|next| next.offset < reach) {
                    (count, reach) = (count + 1, reach.max(end(next)));
                }
                let relative =
                    |access: &Access| Access { offset: access.offset.saturating_sub(first.offset), ..*access };
                let mut accesses: Vec<Access> = rest[..count].iter().map(relative).collect();
                accesses.sort_by_key(|access| access.number);
                match slot_type(cx, &accesses, reach.abs_diff(first.offset)) {
                    Some(ty) => all.push(Slot { ty, accesses, is_promoted: true, allocation: index }),
                    None => allocation.is_covered = false,
                }
                rest = &rest[count..];
            }
        }
        Slots { all, allocations }
    }

    /// Whether promotion would change nothing.
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty() && !self.allocations.iter().any(|allocation| allocation.is_covered)
    }

    /// By operation.
    pub(super) fn fates(&self, body: &Body) -> Vec<Fate> {
        let mut fates = vec![Fate::Stays; body.op_count()];
        let mut is_emptied: Vec<bool> = self.allocations.iter().map(|allocation| allocation.is_covered).collect();
        for (index, slot) in self.all.iter().enumerate() {
            is_emptied[slot.allocation] &= slot.is_promoted;
            for access in slot.accesses.iter().filter(|_| slot.is_promoted) {
                let fate = if access.is_store { Fate::Stores } else { Fate::Loads };
                fates[access.op.index()] = fate(index, access.offset as u64);
            }
        }
        for (allocation, _) in self.allocations.iter().zip(is_emptied).filter(|&(_, is_emptied)| is_emptied) {
            allocation.scaffolding.iter().for_each(|op| fates[op.index()] = Fate::Goes);
        }
        fates
    }
}

fn find_allocations(cx: &Context, body: &Body, origins: &Origins<'_>) -> Vec<Allocation> {
    let (mut allocations, mut indices) = (Vec::<Allocation>::new(), FxHashMap::default());
    let ops = body.blocks(Region::ROOT).iter().flat_map(|&block| body.ops(block).iter().map(move |&op| (block, op)));
    for (number, (block, op)) in ops.enumerate() {
        let Some(interface) = cx.interface(body, op) else { continue };
        if matches!(interface, Interface::Allocate(_)) && origins.is_fixed(body.first_result(op)) {
            indices.insert(body.first_result(op), allocations.len());
            allocations.push(Allocation { scaffolding: vec![op], ..Allocation::default() });
        }
        for &pointer in body.operands(op).iter().filter(|&&operand| origins.is_fixed(operand)) {
            let origin = origins.of(pointer);
            let (Some(&index), Some(offset)) = (indices.get(&origin.base), origin.offset) else { continue };
            let (allocation, is_store) = (&mut allocations[index], matches!(interface, Interface::Store));
            match interface {
                Interface::Load | Interface::Store => {
                    let ty = if is_store { body.type_of(cx, body.operands(op)[1]) } else { body.result_type(op) };
                    allocation.accesses.push(Access { op, block, is_store, offset, ty, number });
                }
                Interface::Address(_) | Interface::Lifetime => allocation.scaffolding.push(op),
                _ => allocation.has_bulk_access = true,
            }
        }
    }
    allocations
}

/// The bits of a number or of a vector of numbers.
fn bit_count(cx: &Context, ty: Type) -> Option<u64> {
    Some(u64::from(cx.scalar_width(ty)?) * u64::from(cx.lanes(ty).unwrap_or(1)))
}

fn is_same_size(cx: &Context, first: Type, second: Type) -> bool {
    first == second || bit_count(cx, first).is_some_and(|bits| bit_count(cx, second) == Some(bits))
}

/// A type of `size` bytes from which each of `accesses` can be taken. Lanes, unlike bit fields, keep poison apart.
fn slot_type(cx: &Context, accesses: &[Access], size: u64) -> Option<Type> {
    let first = accesses[0].ty;
    if accesses.iter().all(|access| access.offset == 0 && is_same_size(cx, access.ty, first)) {
        return Some(first);
    }
    let mut lane_size = 8;
    for access in accesses {
        let width = cx.scalar_width(access.ty).filter(|width| [8, 16, 32, 64].contains(width))?;
        lane_size = 1 << (lane_size | u64::from(width / 8) | access.offset as u64).trailing_zeros();
    }
    let (scalar, width) = (cx.scalar_type(first), 8 * lane_size as u32);
    let is_uniform =
        cx.scalar_width(scalar) == Some(width) && accesses.iter().all(|each| cx.scalar_type(each.ty) == scalar);
    let lanes = Some(size / lane_size).filter(|&lanes| lanes <= MOST_LANES)?;
    Some(cx.vector_type(if is_uniform { scalar } else { cx.int_type(width) }, lanes as u32))
}

impl Slot {
    /// Whether `access`, if it stores, leaves nothing of the value before.
    pub(super) fn is_whole(&self, cx: &Context, access: &Access) -> bool {
        is_same_size(cx, access.ty, self.ty)
    }

    /// The first lane that a `ty` at `offset` takes, and the vector or scalar of all that it takes.
    fn lanes_of(&self, cx: &Context, offset: u64, ty: Type) -> (u32, Type) {
        let (lane, width) = (cx.scalar_type(self.ty), cx.scalar_width(self.ty).map_or(8, u64::from));
        let count = (bit_count(cx, ty).unwrap_or(width) / width) as u32;
        ((8 * offset / width) as u32, if count == 1 { lane } else { cx.vector_type(lane, count) })
    }

    /// The `ty` at `offset` in `whole`, the slot's value.
    pub(super) fn read(
        &self,
        words: &dyn Vocabulary,
        builder: &mut Builder<'_>,
        whole: Value,
        offset: u64,
        ty: Type,
    ) -> Value {
        let cx = builder.cx;
        if is_same_size(cx, ty, self.ty) {
            return words.reinterpret(builder, whole, ty);
        }
        let (first, part_type) = self.lanes_of(cx, offset, ty);
        let part = match cx.lanes(part_type) {
            None => words.extract(builder, whole, first),
            Some(count) => (0..count).fold(cx.undef(part_type), |part, lane| {
                let value = words.extract(builder, whole, first + lane);
                words.insert(builder, part, lane, value)
            }),
        };
        words.reinterpret(builder, part, ty)
    }

    /// `whole`, the slot's value, with `value` at `offset`.
    pub(super) fn write(
        &self,
        words: &dyn Vocabulary,
        builder: &mut Builder<'_>,
        whole: Value,
        offset: u64,
        value: Value,
    ) -> Value {
        let (cx, ty) = (builder.cx, builder.type_of(value));
        if is_same_size(cx, ty, self.ty) {
            return words.reinterpret(builder, value, self.ty);
        }
        let (first, part_type) = self.lanes_of(cx, offset, ty);
        let part = words.reinterpret(builder, value, part_type);
        match cx.lanes(part_type) {
            None => words.insert(builder, whole, first, part),
            Some(count) => (0..count).fold(whole, |whole, lane| {
                let value = words.extract(builder, part, lane);
                words.insert(builder, whole, first + lane, value)
            }),
        }
    }
}
