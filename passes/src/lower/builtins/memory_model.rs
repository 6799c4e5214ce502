//! OpenCL C's scopes, orders and fence flags as SPIR-V's, and the atomics that are more than one instruction.

use spirula_core::{Context, Edge, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::memory_semantics::{
    Acquire, AcquireRelease, CrossWorkgroupMemory, ImageMemory, Relaxed, Release, SequentiallyConsistent,
    WorkgroupMemory,
};
use spirula_spv::{self as spv, scope};

use super::call::{Call, Lowered};
use super::names::Hole;

/// Each `memory_scope` and its `Scope`.
pub(crate) const SCOPES: &[(u32, u32)] =
    &[(0, scope::Invocation), (1, scope::Workgroup), (2, scope::Device), (3, scope::CrossDevice), (4, scope::Subgroup)];

/// Each `memory_order` and its semantics.
pub(crate) const ORDERS: &[(u32, u32)] =
    &[(0, Relaxed), (2, Acquire), (3, Release), (4, AcquireRelease), (5, SequentiallyConsistent)];

/// Each bit of `cl_mem_fence_flags` and its semantics.
pub(crate) const FENCES: &[(u32, u32)] = &[(1, WorkgroupMemory), (2, CrossWorkgroupMemory), (4, ImageMemory)];

/// Every scope and ordering fits in this many bits.
const ENTRY_BITS: u32 = 5;

impl Call<'_, '_> {
    /// The argument at `position` through `table`. One that is not constant indexes the table packed into a word.
    fn look_up(&mut self, position: usize, table: &[(u32, u32)], default: u32, what: &str) -> Result<Value> {
        let cx = self.cx;
        let Some(&key) = self.arguments.get(position) else { return Ok(cx.literal(default)) };
        self.require(self.type_of(key) == Type::I32, what)?;
        if let Some(bits) = cx.bits(key) {
            let row = table.iter().find(|row| u64::from(row.0) == bits);
            return row.map(|row| cx.literal(row.1)).ok_or_else(|| self.needs(what));
        }
        let packed = table.iter().map(|(key, entry)| entry << (key * ENTRY_BITS)).sum();
        let entry_mask: u64 = (1 << ENTRY_BITS) - 1;
        Ok(self
            .formula(|code| (code.term(cx.literal(packed)) >> (code.term(key) * u64::from(ENTRY_BITS))) & entry_mask))
    }

    /// The semantics with `ordering` on `memory`. Without an ordering, or without memory, nothing is ordered.
    fn semantics(&mut self, ordering: Value, memory: Value) -> Value {
        match (self.cx.bits(ordering), self.cx.bits(memory)) {
            (Some(0), _) | (_, Some(0)) => self.cx.literal(Relaxed),
            _ => self.formula(|code| code.term(ordering) | code.term(memory)),
        }
    }

    fn address_space(&self) -> Result<u32> {
        match self.cx.type_kind(self.type_of(self.argument(0)?)) {
            TypeKind::Pointer(space) => Ok(space),
            _ => Err(self.needs("a pointer as its first argument")),
        }
    }

    pub(super) fn scope(&mut self, position: usize, default: u32) -> Result<Value> {
        self.look_up(position, SCOPES, default, "a valid `memory_scope`")
    }

    pub(super) fn legacy_scope(&self) -> Result<Value> {
        Ok(self.cx.literal(if self.address_space()? == space::LOCAL { scope::Workgroup } else { scope::Device }))
    }

    pub(super) fn order(&mut self, position: usize) -> Result<Value> {
        let memory = match self.address_space()? {
            space::LOCAL => WorkgroupMemory,
            space::GLOBAL => CrossWorkgroupMemory,
            _ => WorkgroupMemory | CrossWorkgroupMemory,
        };
        let ordering = self.look_up(position, ORDERS, SequentiallyConsistent, "a valid `memory_order`")?;
        Ok(self.semantics(ordering, self.cx.literal(memory)))
    }

    pub(super) fn fence(&mut self, position: Option<usize>, default: u32) -> Result<Value> {
        let (cx, flags) = (self.cx, self.argument(0)?);
        self.require(self.type_of(flags) == Type::I32, "fence flags")?;
        let ordering = match position {
            Some(position) => self.look_up(position, ORDERS, default, "a valid `memory_order`")?,
            None => cx.literal(default),
        };
        let memory = self.formula(|code| {
            let flags = code.term(flags);
            let moved = |&(flag, semantics): &(u32, u32)| (flags & u64::from(flag)) * u64::from(semantics / flag);
            FENCES.iter().map(moved).reduce(|all, one| all | one).unwrap_or(flags)
        });
        Ok(self.semantics(ordering, memory))
    }
}

/// `get_fence(pointer)`.
pub(super) fn fence_of_pointer(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let semantics = call.instruction(kind, &mut call.exactly::<1>()?)?;
    let shift = call.cx.literal(WorkgroupMemory.trailing_zeros());
    Ok(semantics.map(|semantics| call.builder.binary(spv::ShiftRightLogical, semantics, shift)))
}

/// `atomic_fetch_sub(object, operand, order, scope)` of a float.
pub(super) fn subtract_float(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let negated = call.builder.unary(spv::FNegate, call.argument(1)?);
    let mut operands = [call.argument(0)?, call.scope(3, scope::Device)?, call.order(2)?, negated];
    call.instruction(kind, &mut operands)
}

/// `atomic_compare_exchange_*(object, expected, desired, success, failure, scope)`, which compares bits.
pub(super) fn compare_exchange(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (object, expected, desired) = (call.argument(0)?, call.argument(1)?, call.argument(2)?);
    let width = call.cx.scalar_width(call.type_of(desired)).ok_or_else(|| call.needs("an integer or a float"))?;
    let ty = call.cx.int_type(width);
    let (scope, success, failure) = (call.scope(5, scope::Device)?, call.order(3)?, call.order(4)?);
    let success = at_least(call.cx, success, failure);
    let (desired, comparator) = (call.formula(|code| code.term(desired).cast(ty)), call.load(ty, expected)?);
    let operands = [object, scope, success, failure, desired, comparator];
    call.check_types(kind, ty, &operands)?;
    let found = call.builder.op(kind, ty, &operands);
    let is_equal = call.builder.compare(spv::IEqual, found, comparator);
    // A success may hand `expected` to another work-item, as pushing onto a list does, so only a failure writes it.
    let (failed, after) = (call.builder.new_block(&[]), call.builder.new_block(&[]));
    call.builder.branch(llvm::CondBr, &[is_equal], [Edge::new(after, &[]), Edge::new(failed, &[])]);
    call.builder.enter(failed);
    call.store(expected, found)?;
    call.builder.branch(llvm::Br, &[], [Edge::new(after, &[])]);
    call.builder.enter(after);
    call.boolean_result(is_equal)
}

/// SPIR-V's ordering for a successful exchange may not be weaker than that for a failed one, as the input's may.
pub(crate) fn at_least(cx: &Context, success: Value, failure: Value) -> Value {
    const ORDERINGS: u32 = Acquire | Release | AcquireRelease | SequentiallyConsistent;
    let Some((success_bits, failure_bits)) = cx.bits(success).zip(cx.bits(failure)) else { return success };
    let (success, failure) = (success_bits as u32, failure_bits as u32);
    let ordering = match (success & ORDERINGS, failure & ORDERINGS) {
        pair if pair == (Release, Acquire) => AcquireRelease,
        (success, failure) => success.max(failure),
    };
    cx.literal(ordering | (success | failure) & !ORDERINGS)
}

/// `intel_sub_group_block_prefetch(pointer)`, whose name gives the size.
pub(super) fn prefetch_block(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let ([pointer], holes) = (call.exactly()?, call.callee.holes);
    let bytes = holes.get(Hole::Element).unwrap_or(4) * holes.get(Hole::Lanes).unwrap_or(1);
    call.instruction(kind, &mut [pointer, call.cx.literal(bytes)])
}
