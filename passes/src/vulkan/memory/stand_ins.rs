//! The integers that stand for a body's pointers, and the aggregates of integers that stand for aggregates of them.
//!
//! A pointer has two forms. As a value it has its class's representation. In memory and in aggregates it is an
//! integer of the data layout's pointer width, which counts bytes.

use rustc_hash::FxHashMap;
use spirula_core::{Body, ConstantKind, Context, Error, Region, Result, Type, TypeKind, Value};
use spirula_llvm::DataLayout;
use spirula_spv as spv;

use super::regions::{Plan, REGION_TAG};
use super::{Memory, divided, plus, space_of, without_pointers};
use crate::expression::{Code, Term};
use crate::vulkan::initializers::evaluate;

pub(super) struct StandIns<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    plan: &'a Plan,
    /// By value: its type, for those that were there before this pass.
    old_types: Vec<Type>,
    /// By value: what stands for one that holds pointers. Its uses keep naming it until they are reached.
    values: Vec<Option<Value>>,
    /// The arrays and structs that have been asked about, each without its pointers.
    aggregates: FxHashMap<Type, Type>,
}

impl<'a> StandIns<'a> {
    pub(super) fn new(cx: &'a Context, layout: &'a DataLayout, plan: &'a Plan, body: &Body) -> StandIns<'a> {
        let (old_types, values) = (body.value_types().collect(), vec![None; body.value_count()]);
        StandIns { cx, layout, plan, old_types, values, aggregates: FxHashMap::default() }
    }

    /// Gives each block a new argument in place of each one that holds pointers.
    pub(super) fn replace_block_arguments(&mut self, body: &mut Body) {
        for block in body.blocks(Region::ROOT).to_vec() {
            let mut arguments = body.arguments(block).to_vec();
            for argument in &mut arguments {
                if self.holds_pointers(*argument) {
                    let new = body.add_argument(block, self.new_type(*argument));
                    self.set(std::mem::replace(argument, new), new);
                }
            }
            body.set_arguments(block, &arguments);
        }
    }

    /// The type that `value` had; void for one that this pass has made, which holds no pointers.
    #[inline]
    pub(super) fn old_type(&self, value: Value) -> Type {
        match value.local_index() {
            Some(index) => self.old_types.get(index).copied().unwrap_or(Type::VOID),
            None => self.cx.constant(value).map_or(Type::VOID, |constant| constant.ty),
        }
    }

    /// The type of what stands for `value`.
    pub(super) fn new_type(&mut self, value: Value) -> Type {
        if self.is_pointer(value) { self.plan.representation(value).ty() } else { self.converted(self.old_type(value)) }
    }

    /// `ty` as memory holds it.
    #[inline]
    pub(super) fn converted(&mut self, ty: Type) -> Type {
        match self.cx.type_kind(ty) {
            TypeKind::Pointer(_) => self.layout.size_type(),
            TypeKind::Array(..) | TypeKind::Struct { .. } => {
                *self.aggregates.entry(ty).or_insert_with(|| without_pointers(self.cx, self.layout, ty))
            }
            _ => ty,
        }
    }

    pub(super) fn is_pointer(&self, value: Value) -> bool {
        space_of(self.cx, self.old_type(value)).is_some()
    }

    #[inline]
    pub(super) fn holds_pointers(&mut self, value: Value) -> bool {
        let ty = self.old_type(value);
        self.converted(ty) != ty
    }

    /// The memory that the type of `pointer` names; `None` for a generic one.
    pub(super) fn memory_of(&self, pointer: Value) -> Option<Memory> {
        space_of(self.cx, self.old_type(pointer)).and_then(Memory::of)
    }

    pub(super) fn set(&mut self, old: Value, new: Value) {
        if let Some(index) = old.local_index() {
            self.values[index] = Some(new);
        }
    }

    /// What stands for `value`. A null pointer is in no class, and becomes a zero of `null_type`.
    pub(super) fn get<'c>(&mut self, code: Code<'c>, value: Value, null_type: Type) -> Result<Term<'c>> {
        Ok(match value.local_index() {
            Some(index) => code.term(self.values.get(index).copied().flatten().unwrap_or(value)),
            None if !self.is_pointer(value) => code.term(self.constant(value)?),
            None if self.cx.is_zero(value) || self.cx.is_undefined(value) => code.int(null_type, 0),
            None => self.start_of(code, value)?,
        })
    }

    /// What stands for `value`, where nothing else decides the type of a null pointer.
    pub(super) fn get_own<'c>(&mut self, code: Code<'c>, value: Value) -> Result<Term<'c>> {
        self.get(code, value, self.plan.representation(value).ty())
    }

    /// What stands for the address of the alloca or global `object`.
    pub(super) fn start_of<'c>(&self, code: Code<'c>, object: Value) -> Result<Term<'c>> {
        let (region, offset) = self.plan.place(object).ok_or_else(|| Error::internal("an object has no place"))?;
        let representation = self.plan.representation(object);
        let start = divided(plus(code.term(offset), region.base), representation.unit);
        Ok(if representation.is_wide { start.resize(64) + (REGION_TAG << 32) } else { start })
    }

    /// `value` as memory holds it.
    pub(super) fn in_memory<'c>(&mut self, code: Code<'c>, value: Value) -> Result<Term<'c>> {
        let term = self.get_own(code, value)?;
        if !self.is_pointer(value) {
            return Ok(term);
        }
        if term.known() != Some(0) {
            self.check_that_memory_holds(value)?;
        }
        Ok(term.convert(spv::UConvert, self.layout.size_type()))
    }

    /// `integer`, which is `pointer` as memory holds it, in that one's representation.
    pub(super) fn out_of_memory<'c>(&self, integer: Term<'c>, pointer: Value) -> Result<Term<'c>> {
        self.check_that_memory_holds(pointer)?;
        Ok(integer.convert(spv::UConvert, self.plan.representation(pointer).ty()))
    }

    fn check_that_memory_holds(&self, pointer: Value) -> Result<()> {
        if self.plan.representation(pointer).is_wide && self.layout.pointer_width() < 64 {
            let message = "a pointer to a buffer is stored, compared or converted, and 32 bits cannot hold it";
            return Err(Error::unsupported(message).with_help("compile for `spir64`"));
        }
        Ok(())
    }

    /// `constant` as memory holds it.
    fn constant(&mut self, constant: Value) -> Result<Value> {
        if !self.holds_pointers(constant) {
            return Ok(constant);
        }
        let (cx, ty) = (self.cx, self.converted(self.old_type(constant)));
        Ok(match cx.constant_kind(constant) {
            Some(ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison) => cx.zero(ty),
            Some(ConstantKind::Composite(members)) => {
                let members = members.iter().map(|&member| self.constant(member));
                cx.composite(ty, &members.collect::<Result<Vec<_>>>()?)
            }
            _ => cx.int(ty, evaluate(cx, self.layout, self.plan, constant)?.number),
        })
    }
}
