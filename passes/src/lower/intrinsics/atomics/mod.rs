//! Lowers `atomicrmw`, `cmpxchg`, `fence`, atomic loads and stores, and the float atomics that the target lacks.
//!
//! An operation that SPIR-V has on the target is one instruction. Any other is a compare-exchange loop, which for 8 and
//! 16 bits works on the aligned word that holds them.
//!
//! ```text
//! llvm.atomicrmw(%p, %v) {operation = "nand"}
//!   =>   loop(%old): %seen = spv.AtomicCompareExchange(%p, ~(%old & %v), %old)
//! ```

mod cell;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;
use spirula_core::{Attribute, Builder, Context, Error, Flags, Module, Op, OpKind, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{self as spv, Target, capability, memory_semantics as semantics, scope};

use self::cell::AtomicCell;
use super::build::{Build, access, space_of};
use super::{Call, open_pair};
use crate::lower::layout::lanes::construct;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};

/// Each `atomicrmw` operation that is an instruction or intrinsic too: its name, that one's, and SPIR-V's atomic.
const OPERATIONS: &[(&str, &str, Option<OpKind>)] = &[
    ("add", "add", Some(spv::AtomicIAdd)),
    ("sub", "sub", Some(spv::AtomicISub)),
    ("and", "and", Some(spv::AtomicAnd)),
    ("or", "or", Some(spv::AtomicOr)),
    ("xor", "xor", Some(spv::AtomicXor)),
    ("min", "smin", Some(spv::AtomicSMin)),
    ("max", "smax", Some(spv::AtomicSMax)),
    ("umin", "umin", Some(spv::AtomicUMin)),
    ("umax", "umax", Some(spv::AtomicUMax)),
    ("usub_sat", "usub.sat", None),
    ("fadd", "fadd", Some(spv::AtomicFAddEXT)),
    ("fsub", "fsub", None),
    ("fmin", "minnum", Some(spv::AtomicFMinEXT)),
    ("fmax", "maxnum", Some(spv::AtomicFMaxEXT)),
    ("fminimum", "minimum", None),
    ("fmaximum", "maximum", None),
    ("fminimumnum", "minimumnum", None),
    ("fmaximumnum", "maximumnum", None),
];

/// The capabilities for adding, and for minima and maxima, of each float type.
const FLOAT_CAPABILITIES: &[(Type, u32, u32)] = &[
    (Type::F16, capability::AtomicFloat16AddEXT, capability::AtomicFloat16MinMaxEXT),
    (Type::F32, capability::AtomicFloat32AddEXT, capability::AtomicFloat32MinMaxEXT),
    (Type::F64, capability::AtomicFloat64AddEXT, capability::AtomicFloat64MinMaxEXT),
];

/// The names that LLVM's GPU targets give scopes. Any other is taken as the widest, which is never wrong.
const SCOPES: &[(&[&str], u32)] = &[
    (&["singlethread", "work_item"], scope::Invocation),
    (&["subgroup", "sub_group", "wavefront"], scope::Subgroup),
    (&["workgroup", "work_group", "block"], scope::Workgroup),
    (&["device", "agent"], scope::Device),
];

/// An LLVM ordering covers all memory, not only the pointer's address space.
const ALL_MEMORY: u32 = semantics::CrossWorkgroupMemory | semantics::WorkgroupMemory;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (layout, has_widened) = (&DataLayout::of(module)?, &AtomicBool::new(false));
    let atomics = Atomics { target: session.target, layout, has_widened };
    for_each_body(module, session, |scope, body| {
        let cx = scope.cx;
        // Neighbouring accesses mostly have the same attributes, and then one look at them does.
        let mut ordinary = Attribute::EMPTY;
        let mut is_atomic = |kind, attributes| match kind {
            llvm::Load | llvm::Store if attributes == ordinary => false,
            llvm::Load | llvm::Store if cx.get(attributes, "ordering").is_none() => {
                ordinary = attributes;
                false
            }
            llvm::Load | llvm::Store | llvm::AtomicRmw | llvm::CmpXchg | llvm::Fence => true,
            _ => matches!(kind, spv::AtomicFAddEXT | spv::AtomicFMinEXT | spv::AtomicFMaxEXT),
        };
        if !body.root_ops().any(|op| is_atomic(body.kind(op), body.attributes(op))) {
            return Ok(());
        }
        let mut has_opened_pair = false;
        rewrite_ops(cx, body, |builder, op| {
            if is_atomic(builder.body.kind(op), builder.body.attributes(op)) {
                atomics.lower(builder, op)
            } else {
                Ok(open_pair(builder, op, &mut has_opened_pair))
            }
        })?;
        if has_opened_pair {
            remove_dead_ops(cx, body);
        }
        Ok(())
    })?;
    if has_widened.load(Ordering::Relaxed) {
        align_globals_to_words(module, layout);
    }
    Ok(())
}

/// A driver takes it that an access cannot touch a variable whose size, rounded up to its alignment, is smaller.
fn align_globals_to_words(module: &mut Module, layout: &DataLayout) {
    let cx = module.context().clone();
    for global in module.globals_mut().iter_mut().filter(|global| global.initializer.is_some() && !global.is_constant) {
        if cx.get_int(global.attributes, "align").map_or(layout.align(&cx, global.ty), |align| align as u64) < 4 {
            global.attributes = cx.with(global.attributes, "align", cx.int_attribute(4));
        }
    }
}

/// The memory semantics of the ordering at `key`, without the kinds of memory.
fn ordering(cx: &Context, attributes: Attribute, key: &str) -> u32 {
    match cx.get_str(attributes, key) {
        Some("acquire") => semantics::Acquire,
        Some("release") => semantics::Release,
        Some("acq_rel") => semantics::AcquireRelease,
        Some("seq_cst") => semantics::SequentiallyConsistent,
        _ => semantics::Relaxed,
    }
}

/// SPIR-V's ordering for a successful exchange may not be weaker than that for a failed one, as LLVM's may.
fn at_least(success: u32, failure: u32) -> u32 {
    match (success, failure) {
        (semantics::Release, semantics::Acquire) => semantics::AcquireRelease,
        _ => success.max(failure),
    }
}

fn semantics_operand(cx: &Context, ordering: u32) -> Value {
    cx.literal(if ordering == semantics::Relaxed { ordering } else { ordering | ALL_MEMORY })
}

/// An atomic access.
#[derive(Clone, Copy)]
struct Access {
    pointer: Value,
    ty: Type,
    align: u64,
    scope: Value,
    semantics: Value,
}

#[derive(Clone, Copy)]
struct Atomics<'a> {
    target: &'a Target,
    layout: &'a DataLayout,
    /// Whether any access has been widened to the word around it.
    has_widened: &'a AtomicBool,
}

impl Atomics<'_> {
    fn lower(self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, kind, attributes) = (builder.cx, builder.body.kind(op), builder.body.attributes(op));
        let operands: SmallVec<[Value; 4]> = builder.body.operands(op).into();
        let result = builder.body.result_type(op);
        if let Some(&(operation, ..)) = OPERATIONS.iter().find(|row| row.2 == Some(kind)) {
            return match operands[..] {
                [pointer, scope, semantics, value] if !self.has_instruction(kind, result) => {
                    let access = Access { pointer, ty: result, align: self.layout.align(cx, result), scope, semantics };
                    self.update(builder, access, operation, value).map(Rewrite::Replace)
                }
                _ => Ok(Rewrite::Keep),
            };
        }
        let scope_name = cx.get_str(attributes, "syncscope").unwrap_or_default();
        let scope =
            cx.literal(SCOPES.iter().find(|row| row.0.contains(&scope_name)).map_or(scope::CrossDevice, |row| row.1));
        let failure = ordering(cx, attributes, "failure_ordering");
        let semantics = semantics_operand(cx, at_least(ordering(cx, attributes, "ordering"), failure));
        let Some(&pointer) = operands.first() else {
            builder.effect(spv::MemoryBarrier, &[scope, semantics]);
            return Ok(Rewrite::Erase);
        };
        let ty = operands.get(1).map_or(result, |&value| builder.type_of(value));
        let align = cx.get_int(attributes, "align").map_or(self.layout.store_size(cx, ty), |align| align as u64);
        let access = Access { pointer, ty, align, scope, semantics };
        let value = match (kind, &operands[1..]) {
            (llvm::Load | llvm::Store, _) if is_unshared(builder, pointer) => {
                builder.body.set_attributes(op, cx.without(cx.without(attributes, "ordering"), "syncscope"));
                return Ok(Rewrite::Keep);
            }
            (llvm::Load, []) => AtomicCell::of(builder, self, access)?.load(builder),
            (llvm::Store, &[value]) => {
                AtomicCell::of(builder, self, access)?.store(builder, value)?;
                return Ok(Rewrite::Erase);
            }
            (llvm::AtomicRmw, &[value]) => {
                self.update(builder, access, cx.get_str(attributes, "operation").unwrap_or_default(), value)?
            }
            (llvm::CmpXchg, &[expected, replacement]) => {
                let old = self.compare_exchange(builder, access, failure, [expected, replacement])?;
                let has_matched = builder.test("eq", old, expected);
                construct(builder, result, &[old, has_matched])
            }
            _ => return Err(Error::invalid("an atomic operation has the wrong operands")),
        };
        Ok(Rewrite::Replace(value))
    }

    /// Whether the target has the read-modify-write instruction `kind` on `ty`.
    fn has_instruction(self, kind: OpKind, ty: Type) -> bool {
        match FLOAT_CAPABILITIES.iter().find(|row| row.0 == ty) {
            Some(&(_, add, extreme)) => {
                self.target.allows_op(kind)
                    && self.target.allows_capability(if kind == spv::AtomicFAddEXT { add } else { extreme })
            }
            None => (ty == Type::I32 || ty == Type::I64 && self.has_long_atomics()) && self.target.allows_op(kind),
        }
    }

    fn has_long_atomics(self) -> bool {
        self.target.allows_capability(capability::Int64Atomics)
    }

    /// Applies the `atomicrmw` operation, and gives the old value.
    fn update(self, builder: &mut Builder<'_>, access: Access, operation: &str, value: Value) -> Result<Value> {
        let Access { pointer, ty, align, scope, semantics } = access;
        if !is_unshared(builder, pointer) {
            let is_negated = operation == "fsub";
            let native = OPERATIONS.iter().find(|row| row.0 == if is_negated { "fadd" } else { operation });
            if let Some(kind) = native.and_then(|row| row.2)
                && self.has_instruction(kind, ty)
                && align >= self.layout.store_size(builder.cx, ty)
            {
                let value = if is_negated { builder.unary(llvm::FNeg, value) } else { value };
                return Ok(builder.op(kind, ty, &[pointer, scope, semantics, value]));
            } else if operation == "xchg" {
                return AtomicCell::of(builder, self, access)?.exchange(builder, value);
            }
        }
        self.modify(builder, access, |builder, old| self.combine(builder, operation, old, value))
    }

    /// Gives the old value.
    fn compare_exchange(
        self,
        builder: &mut Builder<'_>,
        access: Access,
        failure: u32,
        values: [Value; 2],
    ) -> Result<Value> {
        if !is_unshared(builder, access.pointer) && self.layout.store_size(builder.cx, access.ty) >= 4 {
            let failure = semantics_operand(builder.cx, failure);
            return Ok(AtomicCell::of(builder, self, access)?.compare_exchange(builder, failure, values));
        }
        self.modify(builder, access, |builder, old| {
            let has_matched = builder.test("eq", old, values[0]);
            Ok(builder.select(has_matched, values[1], old))
        })
    }

    /// Replaces the value in memory by `change` of it, and gives the old one.
    fn modify(
        self,
        builder: &mut Builder<'_>,
        at: Access,
        change: impl FnOnce(&mut Builder<'_>, Value) -> Result<Value>,
    ) -> Result<Value> {
        if !is_unshared(builder, at.pointer) {
            return AtomicCell::of(builder, self, at)?.modify(builder, change);
        }
        let access = access(builder.cx, at.align, false);
        let old = builder.load(at.ty, at.pointer, access);
        let new = change(builder, old)?;
        builder.store(at.pointer, new, access);
        Ok(old)
    }

    /// What the `atomicrmw` operation writes.
    fn combine(self, builder: &mut Builder<'_>, operation: &str, old: Value, value: Value) -> Result<Value> {
        let (cx, ty) = (builder.cx, builder.type_of(old));
        Ok(match operation {
            "xchg" => value,
            "nand" => {
                let both = builder.binary(llvm::And, old, value);
                builder.not(both)
            }
            "uinc_wrap" => {
                let (wraps, next) = (builder.test("uge", old, value), builder.with_number(llvm::Add, old, 1));
                builder.select(wraps, cx.zero(ty), next)
            }
            // Zero wraps to the greatest number, so one comparison also covers it.
            "udec_wrap" => {
                let previous = builder.with_number(llvm::Sub, old, 1);
                let wraps = builder.test("uge", previous, value);
                builder.select(wraps, value, previous)
            }
            "usub_cond" => {
                let (fits, difference) = (builder.test("uge", old, value), builder.binary(llvm::Sub, old, value));
                builder.select(fits, difference, old)
            }
            _ => {
                let &(_, name, _) = OPERATIONS
                    .iter()
                    .find(|row| row.0 == operation)
                    .ok_or_else(|| Error::unsupported(format!("`{operation}` is not an `atomicrmw` operation")))?;
                let Atomics { target, layout, .. } = self;
                let (flags, attributes, warning) = (Flags::empty(), Attribute::EMPTY, &Cell::new(None));
                let call = Call { name, operands: &[old, value], ty, flags, attributes, target, layout, warning };
                call.apply(builder, name, ty, call.operands)?
            }
        })
    }
}

/// Whether no other work-item can write where `pointer` points, so that an ordinary access is atomic.
fn is_unshared(builder: &Builder<'_>, pointer: Value) -> bool {
    matches!(space_of(builder, pointer), Some(space::PRIVATE | space::CONSTANT))
}
