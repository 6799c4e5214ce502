//! Atomic operations and barriers, with the scopes and semantics that Vulkan has.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Body, Context, Error, Op, OpKind, Result, Type, Value};
use spirula_spv::memory_semantics::{
    Acquire, AcquireRelease, CrossWorkgroupMemory, ImageMemory, Release, SequentiallyConsistent, UniformMemory,
    WorkgroupMemory,
};
use spirula_spv::{self as spv, ocl, scope};

use super::access::Access;
use crate::expression::{Code, Term};
use crate::lower::requirements::is_atomic;
use crate::vulkan::interface::signless;

/// What each read-modify-write does, for memory that only one invocation can see.
const ARITHMETIC: &[(OpKind, OpKind)] = &[
    (spv::AtomicIAdd, spv::IAdd),
    (spv::AtomicIIncrement, spv::IAdd),
    (spv::AtomicISub, spv::ISub),
    (spv::AtomicIDecrement, spv::ISub),
    (spv::AtomicSMin, ocl::s_min),
    (spv::AtomicUMin, ocl::u_min),
    (spv::AtomicSMax, ocl::s_max),
    (spv::AtomicUMax, ocl::u_max),
    (spv::AtomicAnd, spv::BitwiseAnd),
    (spv::AtomicOr, spv::BitwiseOr),
    (spv::AtomicXor, spv::BitwiseXor),
    (spv::AtomicFAddEXT, spv::FAdd),
    (spv::AtomicFMinEXT, ocl::fmin),
    (spv::AtomicFMaxEXT, ocl::fmax),
];

/// Vulkan has nothing wider than the device, and a scope must be constant.
fn memory_scope(cx: &Context, stated: Value) -> Value {
    cx.literal(match cx.bits(stated).map(|word| word as u32) {
        Some(scope::Workgroup) => scope::Workgroup,
        Some(scope::Subgroup | scope::Invocation) => scope::Subgroup,
        _ => scope::Device,
    })
}

/// What a semantics operand asks for.
#[derive(Clone, Copy)]
struct Semantics {
    acquires: bool,
    releases: bool,
    memory: u32,
}

impl Semantics {
    const ALL_MEMORY: u32 = UniformMemory | WorkgroupMemory | ImageMemory;

    /// One that is not constant asks for everything.
    fn of(cx: &Context, stated: Value) -> Semantics {
        let word = cx.bits(stated).map_or(u32::MAX, |word| word as u32);
        let has = |order| word & (order | AcquireRelease | SequentiallyConsistent) != 0;
        let buffers = if word & CrossWorkgroupMemory != 0 { UniformMemory } else { 0 };
        Semantics { acquires: has(Acquire), releases: has(Release), memory: word & Self::ALL_MEMORY | buffers }
    }

    /// An atomic operation that names no memory orders all of it.
    fn of_atomic(cx: &Context, stated: Value) -> Semantics {
        let semantics = Semantics::of(cx, stated);
        Semantics { memory: if semantics.memory == 0 { Self::ALL_MEMORY } else { semantics.memory }, ..semantics }
    }

    /// Vulkan wants an order and some memory together, or neither.
    fn operand(self, cx: &Context) -> Value {
        cx.literal(match (self.acquires, self.releases) {
            _ if self.memory == 0 => 0,
            (false, false) => 0,
            (true, false) => Acquire | self.memory,
            (false, true) => Release | self.memory,
            (true, true) => AcquireRelease | self.memory,
        })
    }
}

/// Whether `op` is a barrier or an atomic operation that orders other accesses to buffers.
#[inline]
pub(super) fn orders_buffers(cx: &Context, body: &Body, op: Op) -> bool {
    let orders =
        |semantics: Semantics| (semantics.acquires || semantics.releases) && semantics.memory & UniformMemory != 0;
    let atomic_orders = |stated| orders(Semantics::of_atomic(cx, stated));
    match (body.kind(op), body.operands(op)) {
        (spv::ControlBarrier | spv::MemoryBarrier, &[.., semantics]) => orders(Semantics::of(cx, semantics)),
        (spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak, &[_, _, equal, unequal, ..]) => {
            atomic_orders(equal) || atomic_orders(unequal)
        }
        (kind, &[_, _, semantics, ..]) => is_atomic(kind) && atomic_orders(semantics),
        _ => false,
    }
}

/// Translates the last two operands of a barrier, and tells whether it orders anything.
pub(super) fn translate_barrier(cx: &Context, operands: &mut [Value]) -> bool {
    let [.., scope, semantics] = operands else { return true };
    (*scope, *semantics) = (memory_scope(cx, *scope), Semantics::of(cx, *semantics).operand(cx));
    !cx.is_zero(*semantics)
}

/// An atomic operation, without its pointer.
pub(super) struct Atomic {
    kind: OpKind,
    ty: Type,
    /// The scope and the semantics.
    ordering: SmallVec<[Value; 3]>,
    values: SmallVec<[Value; 2]>,
    tests_flag: bool,
}

impl Atomic {
    /// `kind` on a `ty`, with the operands after the pointer.
    pub(super) fn new(cx: &Context, kind: OpKind, ty: Type, operands: &[Value]) -> Result<Atomic> {
        let [scope, semantics, rest @ ..] = operands else {
            return Err(Error::invalid("an atomic operation needs a scope and semantics"));
        };
        let (mut semantics, mut on_failure) = (Semantics::of_atomic(cx, *semantics), None);
        let tests_flag = kind == spv::AtomicFlagTestAndSet;
        let (kind, values) = match (kind, rest) {
            (spv::AtomicFlagTestAndSet, _) => (spv::AtomicExchange, smallvec![cx.literal(1)]),
            (spv::AtomicFlagClear, _) => (spv::AtomicStore, smallvec![cx.literal(0)]),
            (spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak, [unequal, values @ ..]) => {
                let acquires = Semantics::of(cx, *unequal).acquires;
                semantics.acquires |= acquires;
                on_failure = Some(Semantics { acquires, releases: false, ..semantics });
                (spv::AtomicCompareExchange, values.into())
            }
            _ => (kind, rest.into()),
        };
        semantics.acquires &= kind != spv::AtomicStore;
        semantics.releases &= kind != spv::AtomicLoad;
        let semantics = [semantics].into_iter().chain(on_failure).map(|semantics| semantics.operand(cx));
        let ordering = [memory_scope(cx, *scope)].into_iter().chain(semantics).collect();
        Ok(Atomic { kind, ty, ordering, values, tests_flag })
    }

    pub(super) fn at<'c>(&self, access: &Access<'_, 'c>) -> Result<Option<Term<'c>>> {
        let code = access.pointer.code;
        if !access.is_shared() {
            return Ok(self.result(self.privately(access)?));
        }
        let cell = access.region.map_or(self.ty, |region| region.cell);
        self.through(code, access.typed(cell, 0).value, cell)
    }

    /// Does it through a typed pointer to a `cell`.
    pub(super) fn through<'c>(&self, code: Code<'c>, pointer: Value, cell: Type) -> Result<Option<Term<'c>>> {
        let (cx, bits) = (code.cx, signless(code.cx, cell));
        let only_moves = matches!(self.kind, spv::AtomicLoad | spv::AtomicStore | spv::AtomicExchange);
        if bits != self.ty && !(only_moves && cx.scalar_width(bits) == cx.scalar_width(self.ty)) {
            return Err(Error::unsupported("atomic operations of different types meet in one variable or image")
                .with_help("give each type a variable of its own"));
        }
        let values = self.values.iter().map(|&value| code.term(value).cast(cell).value);
        let operands: SmallVec<[Value; 6]> =
            [pointer].into_iter().chain(self.ordering.iter().copied()).chain(values).collect();
        if self.kind == spv::AtomicStore {
            code.effect(self.kind, &operands);
            return Ok(None);
        }
        Ok(self.result(code.op(self.kind, cell, &operands).cast(self.ty)))
    }

    fn result<'c>(&self, old: Term<'c>) -> Option<Term<'c>> {
        (self.kind != spv::AtomicStore).then(|| if self.tests_flag { old.ne(0) } else { old })
    }

    /// Vulkan has no atomic operations on private memory, and none are needed.
    fn privately<'c>(&self, access: &Access<'_, 'c>) -> Result<Term<'c>> {
        let old = access.load(self.ty, 0)?;
        let value = self.values.first().map_or_else(|| old.like(1), |&value| old.code.term(value));
        let new = match (self.kind, ARITHMETIC.iter().find(|row| row.0 == self.kind), self.values.get(1)) {
            (spv::AtomicLoad, ..) => return Ok(old),
            (_, Some(&(_, arithmetic)), _) => old.combine(arithmetic, value),
            (_, None, Some(&expected)) => old.eq(old.code.term(expected)).select(value, old),
            _ => value,
        };
        access.store(new, self.ty, 0)?;
        Ok(old)
    }
}
