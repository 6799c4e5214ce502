//! Which object each pointer was derived from, and whether two accesses may touch the same bytes.

use spirula_core::{Body, Context, Inspection, Interface, Op, Type, TypeKind, Value, Vocabulary};

/// A pointer, as another and a distance from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The first pointer in a chain of [`Interface::Address`] operations.
    pub base: Value,
    /// In bytes, if it is known.
    pub offset: Option<i64>,
}

/// Some bytes of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// Where they start.
    pub pointer: Value,
    /// How many they are, if that is known.
    pub size: Option<u64>,
}

/// What is known of the memory that an [`Interface::Allocate`] gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exposure {
    /// It is only loaded, stored, copied and filled, in the function's own blocks and at known offsets.
    Fixed,
    /// It is only loaded, stored, copied and filled.
    Indexed,
    /// Its address may be anywhere.
    Escaped,
}

/// The origins of the pointers of a body.
pub struct Origins<'a> {
    cx: &'a Context,
    vocabulary: &'a dyn Vocabulary,
    /// By value; `None` for one that is its own base.
    origins: Vec<Option<Origin>>,
    /// By value; `None` for what is no allocation.
    exposures: Vec<Option<Exposure>>,
}

impl<'a> Origins<'a> {
    /// Analyses `body`, whose blocks must be listed after their dominators.
    pub fn new(cx: &'a Context, vocabulary: &'a dyn Vocabulary, body: &Body) -> Origins<'a> {
        let (origins, exposures) = (vec![None; body.value_count()], vec![None; body.value_count()]);
        let mut found = Origins { cx, vocabulary, origins, exposures };
        let root_count = body.root_ops().count();
        for (position, op) in body.all_ops().enumerate() {
            found.visit(body, op, position >= root_count);
        }
        found
    }

    fn visit(&mut self, body: &Body, op: Op, is_nested: bool) {
        let (operands, result) = (body.operands(op), body.result(op).and_then(Value::local_index));
        let (understood, is_sized) = match (self.cx.interface(body, op), result) {
            (Some(Interface::Allocate(_)), Some(result)) => {
                self.exposures[result] = Some(if is_nested { Exposure::Indexed } else { Exposure::Fixed });
                (0, true)
            }
            (Some(Interface::Address(distance)), Some(result)) => {
                let Origin { base, offset } = self.of(operands[0]);
                let step =
                    |offset: i64| offset.checked_add(distance(&Inspection::new(self.cx, body, op), self.vocabulary)?);
                let offset = offset.and_then(step);
                self.origins[result] = Some(Origin { base, offset });
                (1, offset.is_some())
            }
            (Some(Interface::Load | Interface::Store), _) => (1, true),
            (Some(Interface::Fill), _) => (1, self.cx.bits(operands[2]).is_some()),
            (Some(Interface::Copy), _) => (2, self.cx.bits(operands[2]).is_some()),
            (Some(Interface::Lifetime), _) => (operands.len(), true),
            _ => (0, true),
        };
        for (index, value) in body.uses(op).enumerate() {
            if let Some(Some(exposure)) = self.of(value).base.local_index().map(|base| &mut self.exposures[base]) {
                if index >= understood {
                    *exposure = Exposure::Escaped;
                } else if *exposure == Exposure::Fixed && (is_nested || !is_sized) {
                    *exposure = Exposure::Indexed;
                }
            }
        }
    }

    /// The origin of `pointer`.
    #[inline]
    pub fn of(&self, pointer: Value) -> Origin {
        let known = pointer.local_index().and_then(|index| *self.origins.get(index)?);
        known.unwrap_or(Origin { base: pointer, offset: Some(0) })
    }

    fn exposure(&self, pointer: Value) -> Option<Exposure> {
        *self.exposures.get(self.of(pointer).base.local_index()?)?
    }

    /// Whether `pointer` points into an allocation whose address goes nowhere, so that no call or barrier touches it.
    pub fn is_unshared(&self, pointer: Value) -> bool {
        matches!(self.exposure(pointer), Some(Exposure::Fixed | Exposure::Indexed))
    }

    /// Whether, beyond that, each access to the allocation has a known place and size, and is in no nested region.
    pub fn is_fixed(&self, pointer: Value) -> bool {
        self.exposure(pointer) == Some(Exposure::Fixed)
    }

    /// The bytes that `op` reads, if it is an [`Interface::Load`], or writes, if it has an interface that says so.
    pub fn extent(&self, body: &Body, op: Op) -> Option<Extent> {
        let (cx, operands) = (self.cx, body.operands(op));
        let size_of = |ty: Type| {
            (!matches!(cx.type_kind(ty), TypeKind::Dialect(..))).then(|| self.vocabulary.access_size(cx, ty))
        };
        let (pointer, size) = match cx.interface(body, op)? {
            Interface::Load => (operands[0], size_of(body.result_type(op))),
            Interface::Store => (operands[0], size_of(body.type_of(cx, operands[1]))),
            Interface::Copy | Interface::Fill => (operands[0], cx.bits(operands[2])),
            Interface::Lifetime => (*operands.last()?, None),
            _ => return None,
        };
        Some(Extent { pointer, size })
    }

    /// Whether a byte may be in both.
    pub fn may_overlap(&self, body: &Body, first: Extent, second: Extent) -> bool {
        let (cx, origins) = (self.cx, [first, second].map(|extent| self.of(extent.pointer)));
        if origins[0].base == origins[1].base {
            let (Some(first_start), Some(second_start)) = (origins[0].offset, origins[1].offset) else { return true };
            // Addresses may wrap at 32 bits.
            let gap = u64::from(second_start.wrapping_sub(first_start) as u32);
            return first.size.is_none_or(|size| size > gap) || second.size.is_none_or(|size| size > (1 << 32) - gap);
        }
        // Two symbols may name the same bytes, as the work-group arrays that a host sizes do.
        let is_allocation = origins.map(|origin| self.exposure(origin.base).is_some());
        let is_object = |side: usize| is_allocation[side] || cx.symbol(origins[side].base).is_some();
        let are_distinct = is_allocation[0] && is_object(1) || is_allocation[1] && is_object(0);
        let [first_type, second_type] = origins.map(|origin| body.type_of(cx, origin.base));
        !(self.is_unshared(first.pointer) || self.is_unshared(second.pointer) || are_distinct)
            && self.vocabulary.may_overlap(cx, first_type, second_type)
    }
}
