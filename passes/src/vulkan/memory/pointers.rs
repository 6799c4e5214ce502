//! Rewrites a body with integers in place of its pointers, as the plan says.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Body, Builder, ConstantKind, Context, Edge, Error, Module, Op, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target, storage_class};

use super::access::Place;
use super::atomics::{Atomic, is_atomic, translate_barrier};
use super::classes::is_cast;
use super::regions::{Form, Plan, REGION_TAG, Region, accessed_type};
use super::{Memory, contents, space_of, without_pointers};
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, remove_dead_ops, rewrite_ops};
use crate::vulkan::interface::DEVICE_ADDRESS;
use crate::vulkan::typed_pointer;
use spirula_llvm::Displacement;

pub(super) fn lower(module: &Module, layout: &DataLayout, target: &Target, body: &mut Body, plan: &Plan) -> Result<()> {
    let (cx, types) = (module.context(), body.value_types().collect());
    let (integers, converted, texels) = (vec![None; body.value_count()], Vec::new(), FxHashMap::default());
    let mut lowering = Lowering { cx, module, layout, target, plan, types, integers, converted, texels };
    for block in body.blocks(spirula_core::Region::ROOT).to_vec() {
        let mut arguments = body.arguments(block).to_vec();
        for argument in &mut arguments {
            if lowering.holds_pointers(*argument) {
                let new = body.add_argument(block, lowering.new_type(*argument));
                lowering.stand_for(std::mem::replace(argument, new), new);
            }
        }
        body.set_arguments(block, &arguments);
    }
    rewrite_ops(cx, body, |builder, op| lowering.lower(builder, op))?;
    remove_dead_ops(cx, body);
    Ok(())
}

struct Lowering<'a> {
    cx: &'a Context,
    module: &'a Module,
    layout: &'a DataLayout,
    target: &'a Target,
    plan: &'a Plan,
    /// By value: its type, for those that were there before this pass.
    types: Vec<Type>,
    /// By value: what stands for one that holds pointers. Its uses keep naming it until they are reached.
    integers: Vec<Option<Value>>,
    /// By type: the same without pointers.
    converted: Vec<Option<Type>>,
    /// The operands of each pointer to a texel, which is made again for each use.
    texels: FxHashMap<Value, [Value; 3]>,
}

impl Lowering<'_> {
    /// The type that `value` had; void for one that this pass has made, which holds no pointers.
    #[inline]
    fn old_type(&self, value: Value) -> Type {
        match value.local_index() {
            Some(index) => self.types.get(index).copied().unwrap_or(Type::VOID),
            None => self.cx.constant(value).map_or(Type::VOID, |constant| constant.ty),
        }
    }

    fn is_pointer(&self, value: Value) -> bool {
        space_of(self.cx, self.old_type(value)).is_some()
    }

    #[inline]
    fn convert_type(&mut self, ty: Type) -> Type {
        if self.converted.len() <= ty.index() {
            self.converted.resize(ty.index() + 1, None);
        }
        *self.converted[ty.index()].get_or_insert_with(|| without_pointers(self.cx, self.layout, ty))
    }

    #[inline]
    fn holds_pointers(&mut self, value: Value) -> bool {
        let ty = self.old_type(value);
        self.convert_type(ty) != ty
    }

    fn stand_for(&mut self, old: Value, new: Value) {
        if let Some(index) = old.local_index() {
            self.integers[index] = Some(new);
        }
    }

    fn new_type(&mut self, value: Value) -> Type {
        if self.is_pointer(value) { self.plan.form(value).ty() } else { self.convert_type(self.old_type(value)) }
    }

    fn lower(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, kind, result) = (self.cx, builder.body.kind(op), builder.body.result(op));
        if matches!(kind, spv::ControlBarrier | spv::MemoryBarrier) {
            let is_needed = translate_barrier(cx, builder.body.operands_mut(op)) || kind == spv::ControlBarrier;
            return Ok(if is_needed { Rewrite::Keep } else { Rewrite::Erase });
        }
        let is_call = kind == spv::FunctionCall;
        if !builder.body.uses(op).skip(is_call.into()).chain(result).any(|value| self.holds_pointers(value)) {
            return Ok(Rewrite::Keep);
        }
        let operands: SmallVec<[Value; 8]> = builder.body.operands(op).into();
        let computed =
            with_code(builder, |code| Ok(self.compute(code, op, &operands)?.map(|term| term.map(|term| term.value))))?;
        let Some(value) = computed else { return self.pass_through(builder, op, &operands) };
        match result.zip(value) {
            Some((result, value)) if !self.holds_pointers(result) => return Ok(Rewrite::Replace(value)),
            Some((result, value)) => self.stand_for(result, value),
            None => {}
        }
        Ok(Rewrite::Erase)
    }

    /// Converts an operation that only moves pointers: between blocks, functions and aggregates.
    fn pass_through(&mut self, builder: &mut Builder<'_>, op: Op, operands: &[Value]) -> Result<Rewrite> {
        let (kind, result) = (builder.body.kind(op), builder.body.result(op));
        let crosses_call = matches!(kind, spv::FunctionCall | spv::ReturnValue);
        let moves = matches!(
            kind,
            spv::CompositeConstruct | spv::CompositeInsert | spv::CompositeExtract | spv::Select | spv::CopyObject
        );
        if !(crosses_call || moves || !builder.body.edges(op).is_empty()) {
            return Err(Error::unsupported(format!(
                "`{}` on pointers has no form in Vulkan",
                self.cx.info(kind).name()
            )));
        }
        for (index, &operand) in operands.iter().enumerate().skip((kind == spv::FunctionCall).into()) {
            let convert = |code: Code<'_>| {
                Ok(if crosses_call {
                    self.value(code, operand, Type::I64)?.value
                } else {
                    self.in_memory(code, operand)?.value
                })
            };
            builder.body.operands_mut(op)[index] = with_code(builder, convert)?;
        }
        for side in 0..builder.body.edges(op).len() {
            let mut edge = builder.body.edges(op)[side].clone();
            for (index, value) in edge.arguments.iter_mut().enumerate() {
                let ty = builder.type_of(builder.body.arguments(edge.target)[index]);
                *value = with_code(builder, |code| self.value(code, *value, ty).map(|term| term.value))?;
            }
            builder.body.edges_mut(op)[side] = edge;
        }
        let Some(result) = result.filter(|&result| self.holds_pointers(result)) else { return Ok(Rewrite::Keep) };
        let is_from_memory = self.is_pointer(result) && !crosses_call;
        let ty = if is_from_memory { self.layout.size_type() } else { self.new_type(result) };
        let operands = builder.body.operands(op).to_vec();
        let value = with_code(builder, |code| {
            let value = code.op(kind, ty, &operands);
            Ok(if is_from_memory { self.out_of_memory(value, result)? } else { value }.value)
        })?;
        self.stand_for(result, value);
        Ok(Rewrite::Erase)
    }

    /// Builds what stands for `op`, and gives its result if it has one; `None` if `op` should stay.
    fn compute<'c>(&mut self, code: Code<'c>, op: Op, operands: &[Value]) -> Result<Option<Option<Term<'c>>>> {
        let cx = self.cx;
        let (kind, attributes, result) = code.build(|b| (b.body.kind(op), b.body.attributes(op), b.body.result(op)));
        let pointer = result.filter(|&result| self.is_pointer(result));
        let own = pointer.map_or(Type::VOID, |pointer| self.plan.form(pointer).ty());
        let value = match (kind, operands, pointer) {
            (llvm::Load | llvm::Store, ..) => return self.access(code, op, operands).map(Some),
            _ if is_atomic(kind) => return self.access(code, op, operands).map(Some),
            (llvm::Alloca, _, Some(result)) => self.address(code, result)?,
            (llvm::GetElementPtr, &[base, ref indices @ ..], Some(result)) => {
                let Displacement { fixed, scaled } = Displacement::of(cx, self.layout, attributes, indices);
                let (base, unit) = (self.value(code, base, own)?, self.plan.form(result).unit);
                let step =
                    |(index, stride): (Value, u64)| code.term(index).convert(spv::SConvert, base.ty) * (stride / unit);
                scaled.into_iter().map(step).fold(base, |sum, step| sum + step) + (fixed as i64 / unit as i64) as u64
            }
            (spv::Select, &[condition, if_true, if_false], Some(_)) => {
                code.term(condition).select(self.value(code, if_true, own)?, self.value(code, if_false, own)?)
            }
            (spv::ImageTexelPointer, &[image, coordinate, sample], Some(result)) => {
                self.texels.insert(result, [image, coordinate, sample]);
                return Ok(Some(None));
            }
            (_, &[source], Some(result)) if is_cast(kind) && self.texels.contains_key(&source) => {
                self.texels.insert(result, self.texels[&source]);
                return Ok(Some(None));
            }
            (spv::GenericCastToPtrExplicit, &[source, _], Some(result)) => {
                let (value, form) = (self.value(code, source, own)?, self.plan.form(result));
                let memory = space_of(cx, self.old_type(result)).and_then(Memory::of);
                let is_other = |region: &&Region| Some(region.memory) != memory;
                let regions = self.plan.reach(form, None).0.into_iter().map(|index| &self.plan.regions[index]);
                if memory == Some(Memory::Global) {
                    regions.filter(is_other).fold(value, |cast, region| cast.unless(is_within(value, region), 0))
                } else {
                    regions
                        .filter(|region| !is_other(region))
                        .fold(value.like(0), |cast, region| cast.unless(is_within(value, region), value))
                }
            }
            (_, &[source], Some(_)) if is_cast(kind) && self.is_pointer(source) => self.value(code, source, own)?,
            (spv::ConvertUToPtr, &[address], Some(_)) if cx.get(attributes, DEVICE_ADDRESS).is_some() => {
                code.term(address)
            }
            (spv::ConvertUToPtr, &[address], Some(result)) => self.out_of_memory(code.term(address), result)?,
            (spv::ConvertPtrToU, &[source], None) => self
                .in_memory(code, source)?
                .convert(spv::UConvert, result.map_or(Type::VOID, |result| self.old_type(result))),
            (spv::PtrEqual, &[left, right], None) => self.in_memory(code, left)?.eq(self.in_memory(code, right)?),
            (spv::PtrNotEqual, &[left, right], None) => self.in_memory(code, left)?.ne(self.in_memory(code, right)?),
            _ => return Ok(None),
        };
        Ok(Some(Some(value)))
    }

    /// What stands for `value`. A null pointer becomes a zero of `null_type`.
    fn value<'c>(&mut self, code: Code<'c>, value: Value, null_type: Type) -> Result<Term<'c>> {
        if self.texels.contains_key(&value) {
            return Err(Error::unsupported("a pointer to a texel can only be given straight to an atomic operation"));
        }
        Ok(match (value.local_index(), self.cx.constant_kind(value)) {
            (Some(index), _) => code.term(self.integers.get(index).copied().flatten().unwrap_or(value)),
            _ if !self.is_pointer(value) => code.term(self.aggregate(value)?),
            (_, Some(ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison)) => code.int(null_type, 0),
            _ => self.address(code, value)?,
        })
    }

    /// The pointer to the start of an object.
    fn address<'c>(&self, code: Code<'c>, object: Value) -> Result<Term<'c>> {
        let (region, offset) = self.plan.place(object).ok_or_else(|| Error::internal("an object has no place"))?;
        let form = self.plan.form(object);
        let offset = (code.term(offset) + region.base) >> u64::from(form.unit.ilog2());
        Ok(if form.is_wide { offset.resize(64) + (REGION_TAG << 32) } else { offset })
    }

    /// A constant with integers in place of the pointers inside it.
    fn aggregate(&mut self, constant: Value) -> Result<Value> {
        let (cx, ty) = (self.cx, self.convert_type(self.old_type(constant)));
        Ok(match cx.constant_kind(constant) {
            _ if !self.holds_pointers(constant) => constant,
            Some(ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison) => cx.zero(ty),
            Some(ConstantKind::Composite(members)) => {
                cx.composite(ty, &members.iter().map(|&member| self.aggregate(member)).collect::<Result<Vec<_>>>()?)
            }
            _ => cx.int(ty, contents::evaluate(cx, self.layout, self.plan, constant)?),
        })
    }

    fn check_width(&self, form: &Form) -> Result<()> {
        if form.is_wide && self.layout.pointer_width() < 64 {
            return Err(Error::unsupported(
                "a pointer to a buffer is stored, compared or converted, and 32 bits cannot hold it",
            )
            .with_help("compile for `spir64`"));
        }
        Ok(())
    }

    /// `value` as memory holds it.
    fn in_memory<'c>(&mut self, code: Code<'c>, value: Value) -> Result<Term<'c>> {
        let term = self.value(code, value, self.plan.form(value).ty())?;
        if !self.is_pointer(value) {
            return Ok(term);
        }
        if term.known() != Some(0) {
            self.check_width(self.plan.form(value))?;
        }
        Ok(term.convert(spv::UConvert, self.layout.size_type()))
    }

    /// `integer` in the form of `pointer`.
    fn out_of_memory<'c>(&self, integer: Term<'c>, pointer: Value) -> Result<Term<'c>> {
        self.check_width(self.plan.form(pointer))?;
        Ok(integer.convert(spv::UConvert, self.plan.form(pointer).ty()))
    }

    fn access<'c>(&mut self, code: Code<'c>, op: Op, operands: &[Value]) -> Result<Option<Term<'c>>> {
        let (cx, layout, pointer) = (self.cx, self.layout, operands[0]);
        let (kind, result, ty) = code.build(|b| (b.body.kind(op), b.body.result(op), accessed_type(cx, b.body, op)));
        let written = operands.last().filter(|_| result.is_none() && kind != spv::AtomicFlagClear);
        let ty = written.map(|&value| self.old_type(value)).filter(|&ty| ty != Type::VOID).or(ty).unwrap_or(Type::VOID);
        let align = code.build(|builder| self.plan.alignment(cx, layout, builder.body, op, ty));
        let is_volatile = code.build(|builder| cx.get(builder.body.attributes(op), "volatile").is_some());
        let values = operands[1..].iter().map(|&value| Ok(self.in_memory(code, value)?.value));
        let values = values.collect::<Result<SmallVec<[Value; 5]>>>()?;
        let atomic = is_atomic(kind).then(|| Atomic::new(cx, kind, self.convert_type(ty), &values)).transpose()?;
        if let (Some(atomic), Some(texel)) = (&atomic, self.texels.get(&pointer)) {
            let image =
                cx.symbol(texel[0]).and_then(|name| self.module.global(name)).map(|global| cx.type_kind(global.ty));
            let Some(spirula_core::TypeKind::Dialect(_, &[component, ..])) = image else {
                return Err(Error::unsupported("a pointer to a texel needs an image that is a kernel's argument"));
            };
            let component = cx.as_type(component).unwrap_or(Type::I32);
            let pointer = code.op(spv::ImageTexelPointer, typed_pointer(cx, storage_class::Image, component), texel);
            return atomic.through(code, pointer.value, component);
        }
        let (target, unit) = (self.target, self.plan.form(pointer).unit);
        let loaded = self.dispatch(code, pointer, |region, pointer| {
            let place = Place { layout, target, region, pointer, unit, align, is_volatile };
            match (&atomic, values.first()) {
                (Some(atomic), _) => atomic.at(&place),
                (None, Some(&value)) => place.store(code.term(value), ty, 0).map(|()| None),
                (None, None) => place.load(ty, 0).map(Some),
            }
        })?;
        match loaded.zip(result.filter(|&result| self.is_pointer(result))) {
            Some((integer, result)) => self.out_of_memory(integer, result).map(Some),
            None => Ok(loaded),
        }
    }

    /// Builds `access` for each region that `pointer` may reach, and for a buffer, and branches to the right one.
    fn dispatch<'c>(
        &mut self,
        code: Code<'c>,
        pointer: Value,
        access: impl Fn(Option<&Region>, Term<'c>) -> Result<Option<Term<'c>>>,
    ) -> Result<Option<Term<'c>>> {
        let (address, plan) = (self.value(code, pointer, self.plan.form(pointer).ty())?, self.plan);
        let memory = space_of(self.cx, self.old_type(pointer)).and_then(Memory::of);
        let (regions, may_be_buffer) = plan.reach(plan.form(pointer), memory);
        let mut candidates: SmallVec<[_; 4]> = regions.iter().map(|&index| Some(&plan.regions[index])).collect();
        candidates.extend(may_be_buffer.then_some(None));
        let access =
            |region: Option<&Region>| access(region, region.map_or(address, |region| address.resize(32) - region.base));
        let Some((&last, others)) = candidates.split_last() else {
            return Err(Error::unsupported(
                "the pointer comes from no variable, and Vulkan's local memory has no addresses",
            ));
        };
        if others.is_empty() {
            return access(last);
        }
        let join = code.build(|builder| builder.new_block(&[]));
        let leave = |result: Option<Term<'c>>| {
            let arguments = result.map(|result| result.value);
            code.build(|builder| builder.branch(spv::Branch, &[], [Edge::new(join, arguments.as_slice())]));
            result
        };
        let access_if = |condition: Term<'c>, region: Option<&Region>| {
            let otherwise = code.build(|builder| {
                let blocks = [0; 2].map(|_| builder.new_block(&[]));
                builder.branch(spv::BranchConditional, &[condition.value], blocks.map(|block| Edge::new(block, &[])));
                builder.enter(blocks[0]);
                blocks[1]
            });
            let result = leave(access(region)?);
            code.build(|builder| builder.enter(otherwise));
            Ok::<_, Error>(result)
        };
        for &region in others.iter().flatten() {
            access_if(is_within(address, region), Some(region))?;
        }
        let result = if last.is_none() {
            // Lavapipe runs a short arm that no invocation takes, and would load from a region's address as if it were
            // a buffer's. It does skip an arm that holds a branch, unless it can fold that, as it does a test for null.
            let is_buffer = (address >> 32).ne(REGION_TAG);
            access_if(is_buffer, None)?.map(|loaded| code.term(self.cx.undef(loaded.ty)))
        } else {
            access(last)?
        };
        let ty = leave(result).map(|result| result.ty);
        let joined = code.build(|builder| {
            builder.enter(join);
            ty.map(|ty| builder.body.add_argument(join, ty))
        });
        Ok(joined.map(|value| code.term(value)))
    }
}

fn is_within<'c>(address: Term<'c>, region: &Region) -> Term<'c> {
    let tag = if address.width() == 64 { REGION_TAG << 32 } else { 0 };
    (address - (tag + region.base)).below(region.extent)
}
