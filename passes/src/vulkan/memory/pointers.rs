//! Rewrites a body with integers in place of its pointers, as the plan says. Each operation that touches a pointer is
//! of one of four kinds: it accesses memory, computes a pointer, asks about one, or only moves one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Attribute, Body, Builder, Context, Error, Module, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout, Displacement, space};
use spirula_spv::{self as spv, Target, memory_semantics, storage_class};

use super::access::Access;
use super::atomics::{Atomic, translate_barrier};
use super::classes::is_cast;
use super::dispatch::{dispatch, is_within};
use super::regions::{Plan, accessed_type};
use super::stand_ins::StandIns;
use super::{Memory, callee_operands, multiplied, plus};
use crate::expression::{Built, Code, Term};
use crate::lower::requirements::is_atomic;
use crate::manager::driver::{Rewrite, remove_dead_ops, rewrite_ops};
use crate::vulkan::interface::DEVICE_ADDRESS;
use crate::vulkan::typed_pointer;

/// The rewriting of one body.
pub(super) struct PointerLowering<'a> {
    cx: &'a Context,
    module: &'a Module,
    layout: &'a DataLayout,
    target: &'a Target,
    plan: &'a Plan,
    /// Whether a barrier or an atomic operation may have to order this body's accesses to buffers.
    is_ordered: bool,
    stand_ins: StandIns<'a>,
    /// The operands of each pointer to a texel, which is made again for each use.
    texels: FxHashMap<Value, [Value; 3]>,
}

/// An operation as it was, to read while its replacement is built.
struct Original {
    op: Op,
    kind: OpKind,
    attributes: Attribute,
    operands: SmallVec<[Value; 8]>,
    result: Option<Value>,
}

impl<'a> PointerLowering<'a> {
    pub(super) fn run(
        module: &'a Module,
        layout: &'a DataLayout,
        target: &'a Target,
        plan: &'a Plan,
        is_ordered: bool,
        body: &mut Body,
    ) -> Result<()> {
        let (cx, built) = (module.context(), Built::default());
        let mut stand_ins = StandIns::new(cx, layout, plan, body);
        stand_ins.replace_block_arguments(body);
        let texels = FxHashMap::default();
        let mut lowering = PointerLowering { cx, module, layout, target, plan, is_ordered, stand_ins, texels };
        rewrite_ops(cx, body, |builder, op| lowering.lower(&built, builder, op))?;
        remove_dead_ops(cx, body);
        Ok(())
    }

    fn lower(&mut self, built: &Built, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (kind, body) = (builder.body.kind(op), &mut *builder.body);
        if matches!(kind, spv::ControlBarrier | spv::MemoryBarrier) {
            let orders_memory = translate_barrier(self.cx, body.operands_mut(op));
            return Ok(if orders_memory || kind == spv::ControlBarrier { Rewrite::Keep } else { Rewrite::Erase });
        }
        let holds_pointers = |value| self.stand_ins.holds_pointers(value);
        if !body.uses(op).skip(callee_operands(kind)).chain(body.result(op)).any(holds_pointers) {
            return Ok(Rewrite::Keep);
        }
        let (attributes, operands, result) = (body.attributes(op), body.operands(op).into(), body.result(op));
        let original = Original { op, kind, attributes, operands, result };
        if self.defer_texel_pointer(&original) {
            return Ok(Rewrite::Erase);
        }
        let uses_texel = |skipped| body.uses(op).skip(skipped).any(|value| self.texels.contains_key(&value));
        if !self.texels.is_empty() && uses_texel(is_atomic(kind).into()) {
            return Err(Error::unsupported("a pointer to a texel can only be given straight to an atomic operation"));
        }
        built.with_code(builder, |code| self.replace(code, &original))
    }

    fn replace(&mut self, code: Code<'_>, original: &Original) -> Result<Rewrite> {
        let computed = match original.result {
            _ if matches!(original.kind, llvm::Load | llvm::Store) || is_atomic(original.kind) => {
                let loaded = self.access(code, original)?;
                return Ok(self.erase(original, loaded));
            }
            Some(pointer) if self.stand_ins.is_pointer(pointer) => self.compute_pointer(code, original, pointer)?,
            Some(answer) => self.ask_about_pointers(code, original, self.stand_ins.old_type(answer))?,
            None => None,
        };
        if computed.is_some() { Ok(self.erase(original, computed)) } else { self.move_pointers(code, original) }
    }

    /// Removes `original`, for whose result `replacement` stands.
    fn erase(&mut self, original: &Original, replacement: Option<Term<'_>>) -> Rewrite {
        match original.result.zip(replacement) {
            Some((result, term)) if !self.stand_ins.holds_pointers(result) => return Rewrite::Replace(term.value),
            Some((result, term)) => self.stand_ins.set(result, term.value),
            None => {}
        }
        Rewrite::Erase
    }

    /// Tells whether `original` makes or casts a pointer to a texel, and if so keeps its operands for its uses.
    fn defer_texel_pointer(&mut self, original: &Original) -> bool {
        let texel = match (original.kind, &original.operands[..]) {
            (spv::ImageTexelPointer, &[image, coordinate, sample]) => Some([image, coordinate, sample]),
            (kind, [source]) if is_cast(kind) => self.texels.get(source).copied(),
            _ => None,
        };
        self.texels.extend(original.result.zip(texel));
        texel.is_some()
    }
}

/// Operations that compute a pointer, or ask about one.
impl PointerLowering<'_> {
    /// The integer for `pointer`, the result of `original`; `None` if that only moves it.
    fn compute_pointer<'c>(&mut self, code: Code<'c>, original: &Original, pointer: Value) -> Result<Option<Term<'c>>> {
        let ty = self.plan.representation(pointer).ty();
        let is_pointer = |value| self.stand_ins.is_pointer(value);
        Ok(Some(match (original.kind, &original.operands[..]) {
            (llvm::Alloca, _) => self.stand_ins.start_of(code, pointer)?,
            (llvm::GetElementPtr, &[base, ref indices @ ..]) => {
                let displacement = Displacement::of(self.cx, self.layout, original.attributes, indices);
                displace(self.stand_ins.get(code, base, ty)?, displacement, self.plan.representation(pointer).unit)
            }
            (spv::Select, &[condition, if_true, if_false]) => {
                let if_true = self.stand_ins.get(code, if_true, ty)?;
                code.term(condition).select(if_true, self.stand_ins.get(code, if_false, ty)?)
            }
            (spv::GenericCastToPtrExplicit, &[generic, _]) => {
                let address = self.stand_ins.get(code, generic, ty)?;
                self.points_into(address, pointer, self.stand_ins.memory_of(pointer)).select(address, 0)
            }
            (kind, &[source]) if is_cast(kind) && is_pointer(source) => self.stand_ins.get(code, source, ty)?,
            (spv::ConvertUToPtr, &[address]) => match self.cx.get(original.attributes, DEVICE_ADDRESS) {
                Some(_) => code.term(address),
                None => self.stand_ins.out_of_memory(code.term(address), pointer)?,
            },
            _ => return Ok(None),
        }))
    }

    /// The result, of type `ty`, of an operation that looks at pointers; `None` if it only moves them.
    fn ask_about_pointers<'c>(&mut self, code: Code<'c>, original: &Original, ty: Type) -> Result<Option<Term<'c>>> {
        let mut bits_of = |pointer| self.stand_ins.in_memory(code, pointer);
        Ok(Some(match (original.kind, &original.operands[..]) {
            (spv::ConvertPtrToU, &[pointer]) => bits_of(pointer)?.convert(spv::UConvert, ty),
            (spv::PtrEqual, &[left, right]) => bits_of(left)?.eq(bits_of(right)?),
            (spv::PtrNotEqual, &[left, right]) => bits_of(left)?.ne(bits_of(right)?),
            (spv::GenericPtrMemSemantics, &[pointer]) => {
                let address = self.stand_ins.get_own(code, pointer)?;
                let local = code.int(ty, memory_semantics::WorkgroupMemory.into());
                // Any answer will do for private memory, which needs no fence.
                let other = u64::from(memory_semantics::CrossWorkgroupMemory);
                self.points_into(address, pointer, Some(Memory::Local)).select(local, other)
            }
            _ => return Ok(None),
        }))
    }

    /// Whether `address`, which stands for a pointer in the class of `pointer`, lies in `memory`.
    fn points_into<'c>(&self, address: Term<'c>, pointer: Value, memory: Option<Memory>) -> Term<'c> {
        // Buffers have no known addresses, so global memory is whatever lies in no other.
        let wants_global = memory == Some(Memory::Global);
        let regions = self.plan.reach(pointer, None).regions.into_iter().map(|index| &self.plan.regions[index]);
        let tested = regions.filter(|region| (Some(region.memory) == memory) != wants_global);
        let is_in_tested = tested.map(|region| is_within(address, region)).reduce(|earlier, next| earlier | next);
        let is_in_tested = is_in_tested.unwrap_or(address.code.int(Type::BOOL, 0));
        if wants_global { !is_in_tested } else { is_in_tested }
    }
}

/// `base`, which counts in `unit`s of bytes, moved by `displacement`.
fn displace(base: Term<'_>, displacement: Displacement, unit: u64) -> Term<'_> {
    let mut sum = base;
    for (index, stride) in displacement.scaled {
        let step = multiplied(as_offset(base.code.term(index), base.ty), stride / unit);
        sum = if sum.known() == Some(0) { step } else { sum + step };
    }
    plus(sum, (displacement.fixed as i64 / unit as i64) as u64)
}

/// The signed `index` as a `ty`. Most were widened from the very type that offsets have.
fn as_offset(index: Term<'_>, ty: Type) -> Term<'_> {
    let source = index.code.build(|builder| {
        let widening = builder.body.defining_op(index.value).filter(|_| ty == Type::I32 && index.ty == Type::I64)?;
        matches!(builder.body.kind(widening), spv::SConvert | spv::UConvert).then(|| builder.body.operands(widening)[0])
    });
    let source = source.map(|value| index.code.term(value)).filter(|source| source.ty == ty);
    source.unwrap_or_else(|| index.convert(spv::SConvert, ty))
}

/// Operations that move pointers between blocks, functions and aggregates.
impl PointerLowering<'_> {
    fn move_pointers(&mut self, code: Code<'_>, original: &Original) -> Result<Rewrite> {
        let &Original { op, kind, .. } = original;
        let crosses_call = matches!(kind, spv::FunctionCall | spv::ReturnValue);
        let rearranges = matches!(
            kind,
            spv::CompositeConstruct | spv::CompositeInsert | spv::CompositeExtract | spv::Select | spv::CopyObject
        );
        if !(crosses_call || rearranges || code.build(|builder| !builder.body.edges(op).is_empty())) {
            let name = self.cx.info(kind).name();
            return Err(Error::unsupported(format!("`{name}` on pointers has no form in Vulkan")));
        }
        // Only device addresses cross a call. An aggregate holds a pointer as memory does.
        let mut operands = original.operands.clone();
        for operand in &mut operands[callee_operands(kind)..] {
            let stand_in = match crosses_call {
                true => self.stand_ins.get(code, *operand, Type::I64)?,
                false => self.stand_ins.in_memory(code, *operand)?,
            };
            *operand = stand_in.value;
        }
        let Some(result) = original.result.filter(|&result| self.stand_ins.holds_pointers(result)) else {
            code.build(|builder| builder.body.set_operands(op, &operands));
            self.convert_edges(code, op)?;
            return Ok(Rewrite::Keep);
        };
        let moved = if self.stand_ins.is_pointer(result) && !crosses_call {
            self.stand_ins.out_of_memory(code.op(kind, self.layout.size_type(), &operands), result)?
        } else {
            code.op(kind, self.stand_ins.new_type(result), &operands)
        };
        Ok(self.erase(original, Some(moved)))
    }

    fn convert_edges(&mut self, code: Code<'_>, terminator: Op) -> Result<()> {
        for side in 0..code.build(|builder| builder.body.edges(terminator).len()) {
            let mut edge = code.build(|builder| builder.body.edges(terminator)[side].clone());
            for (index, value) in edge.arguments.iter_mut().enumerate() {
                let ty = code.build(|builder| builder.type_of(builder.body.arguments(edge.target)[index]));
                *value = self.stand_ins.get(code, *value, ty)?.value;
            }
            code.build(|builder| builder.body.edges_mut(terminator)[side] = edge);
        }
        Ok(())
    }
}

/// Loads, stores and atomic operations.
impl PointerLowering<'_> {
    /// Builds the access, and gives its result if it has one.
    fn access<'c>(&mut self, code: Code<'c>, original: &Original) -> Result<Option<Term<'c>>> {
        let (cx, kind, pointer) = (self.cx, original.kind, original.operands[0]);
        let ty = code.build(|builder| accessed_type(cx, builder.body, original.op)).unwrap_or(Type::VOID);
        let mut values: SmallVec<[Value; 5]> = original.operands[1..].into();
        for value in &mut values {
            *value = self.stand_ins.in_memory(code, *value)?.value;
        }
        let loaded = if is_atomic(kind) {
            let atomic = Atomic::new(cx, kind, self.stand_ins.converted(ty), &values)?;
            match self.texels.get(&pointer) {
                Some(texel) => self.update_texel(code, &atomic, texel)?,
                None => self.at_each_place(code, original, ty, |access| atomic.at(access))?,
            }
        } else if let Some(&stored) = values.first() {
            self.at_each_place(code, original, ty, |access| access.store(code.term(stored), ty, 0).map(|()| None))?
        } else {
            self.at_each_place(code, original, ty, |access| access.load(ty, 0).map(Some))?
        };
        match loaded.zip(original.result.filter(|&result| self.stand_ins.is_pointer(result))) {
            Some((integer, result)) => self.stand_ins.out_of_memory(integer, result).map(Some),
            None => Ok(loaded),
        }
    }

    /// Builds `perform` for each region or buffer that `original`, an access to a `ty`, may reach.
    fn at_each_place<'c>(
        &mut self,
        code: Code<'c>,
        original: &Original,
        ty: Type,
        perform: impl Fn(&Access<'_, 'c>) -> Result<Option<Term<'c>>>,
    ) -> Result<Option<Term<'c>>> {
        let (cx, layout, target, plan) = (self.cx, self.layout, self.target, self.plan);
        let pointer = original.operands[0];
        let align = code.build(|builder| plan.alignment(cx, layout, builder.body, original.op, ty));
        let is_volatile = cx.get(original.attributes, "volatile").is_some();
        let is_constant = cx.type_kind(self.stand_ins.old_type(pointer)) == TypeKind::Pointer(space::CONSTANT);
        let is_coherent = (self.is_ordered || is_volatile) && !is_constant;
        let (address, unit) = (self.stand_ins.get_own(code, pointer)?, plan.representation(pointer).unit);
        let reach = plan.reach(pointer, self.stand_ins.memory_of(pointer));
        dispatch(address, plan, &reach, |region, pointer| {
            perform(&Access { layout, target, region, pointer, unit, align, is_volatile, is_coherent })
        })
    }

    fn update_texel<'c>(&self, code: Code<'c>, atomic: &Atomic, texel: &[Value; 3]) -> Result<Option<Term<'c>>> {
        let cx = self.cx;
        let image = cx.symbol(texel[0]).and_then(|name| self.module.global(name));
        let Some(TypeKind::Dialect(_, &[component, ..])) = image.map(|global| cx.type_kind(global.ty)) else {
            return Err(Error::unsupported("a pointer to a texel needs an image that is a kernel's argument"));
        };
        let component = cx.as_type(component).unwrap_or(Type::I32);
        let pointer = code.op(spv::ImageTexelPointer, typed_pointer(cx, storage_class::Image, component), texel);
        atomic.through(code, pointer.value, component)
    }
}
