//! Lowers `atomicrmw`, `cmpxchg`, `fence`, atomic loads and stores, and the float atomics that the target lacks.
//!
//! An operation that SPIR-V has on the target is one instruction. Any other is a compare-exchange loop, which for 8 and
//! 16 bits works on the aligned word that holds them. On memory that is proved unshared it is an ordinary operation.
//! On OpenCL, a generic pointer that is proved to point into one space is cast to it.
//!
//! ```text
//! llvm.atomicrmw(%p, %v) {operation = "nand"}
//!   =>   loop(%old): %seen = spv.AtomicCompareExchange(%p, ~(%old & %v), %old)
//! ```

mod cell;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirula_core::{
    Attribute, Body, Builder, Context, Error, Flags, Function, Memo, Module, Op, OpKind, Result, Type, Value,
};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{self as spv, Target, capability, memory_semantics as semantics, scope};

use self::cell::AtomicCell;
use super::{Call, open_pair};
use crate::analysis::parallel::map_functions;
use crate::analysis::{AddressSpaces, Memories};
use crate::expression::{Term, access, with_code};
use crate::lower::builtins::memory_model::at_least;
use crate::lower::requirements::is_atomic;
use crate::lower::triples::clones::separate_callers;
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

const FLOAT_INSTRUCTIONS: [OpKind; 3] = [spv::AtomicFAddEXT, spv::AtomicFMinEXT, spv::AtomicFMaxEXT];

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
    let cx = &module.context().clone();
    let holds_atomics =
        map_functions(module, |function| function.body.as_ref().is_some_and(|body| has_atomics(cx, body)));
    if !holds_atomics.contains(&true) {
        return Ok(());
    }
    let (target, layout, has_widened) = (session.target, &DataLayout::of(module)?, &AtomicBool::new(false));
    let holders = module.functions().iter().zip(&holds_atomics).filter(|&(_, &holds)| holds);
    // The analysis walks the whole module, and adds nothing where the types say which memory is meant.
    let needs_analysis =
        holders.filter_map(|(function, _)| function.body.as_ref()).any(|body| has_flat_atomic(cx, body));
    let spaces = match (needs_analysis, target.is_vulkan()) {
        (false, _) => None,
        (true, true) => Some(AddressSpaces::of_whole_program(module)),
        (true, false) => Some(spaces_for_opencl(module)?),
    };
    for_each_body(module, session, |scope, body| {
        let Some(function) = scope.module.function_index(scope.function.name).filter(|&index| {
            // The analysis may have cloned and removed functions.
            if spaces.is_some() { has_atomics(cx, body) } else { holds_atomics[index] }
        }) else {
            return Ok(());
        };
        // An operand that is replaced on the way is a new value, of which the analysis knows nothing.
        let memories_at = |op| match (body.operands(op).first(), &spaces) {
            (None, _) => Memories::all(),
            (Some(&pointer), Some(spaces)) => spaces.of(function, pointer),
            (Some(&pointer), None) => Memories::of_type(cx, body.type_of(cx, pointer)),
        };
        let atomic_ops = body.root_ops().filter(|&op| is_atomic_op(cx, body, op));
        let memories: FxHashMap<Op, Memories> = atomic_ops.map(|op| (op, memories_at(op))).collect();
        let atomics = Atomics { target, layout, has_widened, warning: &Cell::new(None) };
        let mut has_opened_pair = false;
        rewrite_ops(cx, body, |builder, op| match memories.get(&op) {
            Some(&memories) => atomics.lower(builder, op, memories),
            None => Ok(open_pair(builder, op, &mut has_opened_pair)),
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

/// Where an atomic operation's generic pointer may point into several spaces, functions are cloned to tell them apart.
fn spaces_for_opencl(module: &mut Module) -> Result<AddressSpaces> {
    let (cx, spaces) = (module.context(), AddressSpaces::new(module));
    let has_mixed_pointer = |(index, function): (usize, &Function)| {
        let Some(body) = &function.body else { return false };
        let pointers =
            body.root_ops().filter(|&op| is_atomic_op(cx, body, op)).filter_map(|op| body.operands(op).first());
        let mut generic = pointers.filter(|&&pointer| body.type_of(cx, pointer) == cx.pointer_type(space::GENERIC));
        generic.any(|&pointer| spaces.of(index, pointer).bits().count_ones() > 1)
    };
    if module.functions().iter().enumerate().any(has_mixed_pointer) { separate_callers(module) } else { Ok(spaces) }
}

fn is_atomic_op(cx: &Context, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        llvm::Load | llvm::Store => cx.get(body.attributes(op), "ordering").is_some(),
        llvm::AtomicRmw | llvm::CmpXchg | llvm::Fence => true,
        kind => is_atomic(kind),
    }
}

fn has_flat_atomic(cx: &Context, body: &Body) -> bool {
    let is_flat = |&pointer: &Value| {
        ![space::GLOBAL, space::LOCAL].map(|space| cx.pointer_type(space)).contains(&body.type_of(cx, pointer))
    };
    body.root_ops().any(|op| is_atomic_op(cx, body, op) && body.operands(op).first().is_some_and(is_flat))
}

fn has_atomics(cx: &Context, body: &Body) -> bool {
    let is_atomic_access = Memo::default();
    body.root_ops().any(|op| match body.kind(op) {
        llvm::Load | llvm::Store => is_atomic_access.get_or(body.attributes(op), || is_atomic_op(cx, body, op)),
        _ => is_atomic_op(cx, body, op),
    })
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

fn semantics_operand(cx: &Context, ordering: u32) -> Value {
    cx.literal(if ordering == semantics::Relaxed { ordering } else { ordering | ALL_MEMORY })
}

/// An atomic access.
#[derive(Clone, Copy)]
struct Access<'c> {
    pointer: Term<'c>,
    /// Whether another work-item may write there. If not, an ordinary access is atomic.
    is_shared: bool,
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
    /// What a [`Call`] needs. No update has anything to warn of.
    warning: &'a Cell<Option<&'static str>>,
}

impl<'a> Atomics<'a> {
    /// Lowers `op`, whose pointer points into `memories`.
    fn lower(self, builder: &mut Builder<'_>, op: Op, memories: Memories) -> Result<Rewrite> {
        let (cx, kind, attributes) = (builder.cx, builder.body.kind(op), builder.body.attributes(op));
        if matches!(kind, llvm::Load | llvm::Store) && !memories.is_shared() {
            builder.body.set_attributes(op, cx.without(cx.without(attributes, "ordering"), "syncscope"));
            return Ok(Rewrite::Keep);
        }
        self.narrow_pointer(builder, op, memories);
        let (values, result): (SmallVec<[Value; 4]>, _) =
            (builder.body.operands(op).into(), builder.body.result_type(op));
        let is_shared = memories.is_shared();
        with_code(builder, |code| {
            let operands: SmallVec<[Term<'_>; 4]> = values.iter().map(|&value| code.term(value)).collect();
            if !llvm::DIALECT.contains(kind) {
                return self.lower_instruction(kind, result, &operands, is_shared);
            }
            let scope_name = cx.get_str(attributes, "syncscope").unwrap_or_default();
            let scope = SCOPES.iter().find(|row| row.0.contains(&scope_name)).map_or(scope::CrossDevice, |row| row.1);
            let (scope, failure) = (cx.literal(scope), ordering(cx, attributes, "failure_ordering"));
            let semantics = at_least(
                cx,
                semantics_operand(cx, ordering(cx, attributes, "ordering")),
                semantics_operand(cx, failure),
            );
            let Some(&pointer) = operands.first() else {
                code.effect(spv::MemoryBarrier, &[scope, semantics]);
                return Ok(Rewrite::Erase);
            };
            let ty = operands.get(1).map_or(result, |value| value.ty);
            let align = cx.get_int(attributes, "align").map_or(self.layout.store_size(cx, ty), |align| align as u64);
            let access = Access { pointer, is_shared, ty, align, scope, semantics };
            let old = match (kind, &operands[1..]) {
                (llvm::Load, []) => AtomicCell::of(self, access)?.load(),
                (llvm::Store, &[value]) => return AtomicCell::of(self, access)?.store(value).map(|()| Rewrite::Erase),
                (llvm::AtomicRmw, &[value]) => {
                    self.update(access, cx.get_str(attributes, "operation").unwrap_or_default(), value)?
                }
                (llvm::CmpXchg, &[expected, new]) => {
                    let old = self.compare_exchange(access, failure, expected, new)?;
                    code.construct(result, [old, self.is_same(old, expected)])
                }
                _ => return Err(Error::invalid("an atomic operation has the wrong operands")),
            };
            Ok(Rewrite::Replace(old.value))
        })
    }

    /// Drivers that read a module as OpenCL 1.2, as Intel's does by default, have no atomics on generic pointers.
    fn narrow_pointer(self, builder: &mut Builder<'_>, op: Op, memories: Memories) {
        let cx = builder.cx;
        if let Some(&pointer) = builder.body.operands(op).first()
            && let Some(space @ (space::GLOBAL | space::LOCAL)) = memories.space()
            && builder.type_of(pointer) == cx.pointer_type(space::GENERIC)
            && !self.target.is_vulkan()
        {
            let cast = builder.body.defining_op(pointer).and_then(|op| llvm::AddrSpaceCast::view(cx, builder.body, op));
            let source = cast.map_or(pointer, |cast| cast.value);
            let narrowed =
                with_code(builder, |code| code.term(source).convert(llvm::AddrSpaceCast, cx.pointer_type(space)).value);
            builder.body.operands_mut(op)[0] = narrowed;
        }
    }

    /// Expands one of SPIR-V's atomic instructions if it is an update that the target lacks.
    fn lower_instruction(self, kind: OpKind, ty: Type, operands: &[Term<'a>], is_shared: bool) -> Result<Rewrite> {
        let operation = OPERATIONS.iter().find(|row| row.2 == Some(kind) && FLOAT_INSTRUCTIONS.contains(&kind));
        match (operation, operands) {
            (Some(&(operation, ..)), &[pointer, scope, semantics, value]) if !self.has_instruction(kind, ty) => {
                let (align, scope, semantics) = (self.layout.align(pointer.code.cx, ty), scope.value, semantics.value);
                let old = self.update(Access { pointer, is_shared, ty, align, scope, semantics }, operation, value)?;
                Ok(Rewrite::Replace(old.value))
            }
            _ => Ok(Rewrite::Keep),
        }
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

    /// Whether two integers or pointers are equal.
    fn is_same(self, left: Term<'a>, right: Term<'a>) -> Term<'a> {
        let number = |x: Term<'a>| match x.address_space() {
            Some(_) => x.convert(spv::ConvertPtrToU, self.layout.size_type()),
            None => x,
        };
        number(left).eq(number(right))
    }

    /// Applies the `atomicrmw` operation, and gives the old value.
    fn update(self, access: Access<'a>, operation: &str, value: Term<'a>) -> Result<Term<'a>> {
        let (Access { pointer, is_shared, ty, align, scope, semantics }, code) = (access, value.code);
        if is_shared {
            let is_negated = operation == "fsub";
            let native = OPERATIONS.iter().find(|row| row.0 == if is_negated { "fadd" } else { operation });
            if let Some(kind) = native.and_then(|row| row.2)
                && self.has_instruction(kind, ty)
                && align >= self.layout.store_size(code.cx, ty)
            {
                let value = if is_negated { -value } else { value };
                return Ok(code.op(kind, ty, &[pointer.value, scope, semantics, value.value]));
            } else if operation == "xchg" {
                return AtomicCell::of(self, access)?.exchange(value);
            }
        }
        self.modify(access, |old| self.combine(operation, old, value))
    }

    /// Gives the old value.
    fn compare_exchange(self, access: Access<'a>, failure: u32, expected: Term<'a>, new: Term<'a>) -> Result<Term<'a>> {
        let cx = new.code.cx;
        if access.is_shared && self.layout.store_size(cx, access.ty) >= 4 {
            return Ok(AtomicCell::of(self, access)?.compare_exchange(semantics_operand(cx, failure), expected, new));
        }
        self.modify(access, |old| Ok(old.unless(self.is_same(old, expected), new)))
    }

    /// Replaces the value in memory by `change` of it, and gives the old one.
    fn modify(self, at: Access<'a>, change: impl FnOnce(Term<'a>) -> Result<Term<'a>>) -> Result<Term<'a>> {
        if at.is_shared {
            return AtomicCell::of(self, at)?.modify(change);
        }
        let access = access(at.pointer.code.cx, at.align, false);
        let old = at.pointer.load_with(at.ty, access);
        at.pointer.store_with(change(old)?, access);
        Ok(old)
    }

    /// What the `atomicrmw` operation writes.
    fn combine(self, operation: &str, old: Term<'a>, value: Term<'a>) -> Result<Term<'a>> {
        Ok(match operation {
            "xchg" => value,
            "nand" => !(old & value),
            "uinc_wrap" => (old + 1).unless(old.at_least(value), 0),
            // Zero wraps to the greatest number, so one comparison also covers it.
            "udec_wrap" => (old - 1).unless((old - 1).at_least(value), value),
            "usub_cond" => old.unless(old.at_least(value), old - value),
            _ => {
                let &(_, name, _) = OPERATIONS
                    .iter()
                    .find(|row| row.0 == operation)
                    .ok_or_else(|| Error::unsupported(format!("`{operation}` is not an `atomicrmw` operation")))?;
                let (Atomics { target, layout, warning, .. }, Term { code, ty, .. }) = (self, old);
                let (flags, attributes, operands) = (Flags::empty(), Attribute::EMPTY, smallvec![old, value]);
                Call { code, name, operands, ty, flags, attributes, target, layout, warning }.apply(
                    name,
                    ty,
                    &[old, value],
                )?
            }
        })
    }
}
