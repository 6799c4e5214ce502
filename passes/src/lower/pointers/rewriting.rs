//! Lowers the operations on memory, and casts each pointer whose pointee is not the one that its use needs.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{
    Attribute, Body, Builder, Constant, ConstantKind, Context, Error, Memo, Op, OpKind, Region, Result, Type, TypeKind,
    Value,
};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target, decoration, memory_access, storage_class};

use super::constants::Constants;
use super::types::Types;
use super::uses::{self, Need};
use crate::lower::operations::KeptAttributes;
use crate::manager::driver::{Rewrite, Scope, rewrite_ops};

/// What the attributes of a load or store become.
#[derive(Clone, Copy)]
struct Access {
    kept: Attribute,
    /// The two memory operands.
    mask: Option<Value>,
    alignment: Option<Value>,
}

pub(super) fn rewrite(scope: &Scope<'_>, body: &mut Body, target: &Target, layout: &DataLayout) -> Result<()> {
    let mut rewriter = Rewriter {
        scope,
        layout,
        constants: Constants::new(scope.module, Types::new(scope.cx, target)),
        kept: KeptAttributes::default(),
        accesses: Memo::default(),
        casts: FxHashMap::default(),
        unplaced: Vec::new(),
    };
    rewrite_ops(scope.cx, body, |builder, op| rewriter.rewrite(builder, op))?;
    place_casts(body, rewriter.unplaced);
    Ok(())
}

pub(super) struct Rewriter<'a> {
    scope: &'a Scope<'a>,
    pub(super) layout: &'a DataLayout,
    pub(super) constants: Constants<'a>,
    kept: KeptAttributes,
    accesses: Memo<Attribute, Access>,
    /// A pointer is cast to each pointee once, just after its definition.
    casts: FxHashMap<(Value, Type), Value>,
    unplaced: Vec<Op>,
}

impl Rewriter<'_> {
    /// Takes the accesses that need no cast, which are most operations, and leaves the rest to [`Self::convert_uses`].
    #[inline(always)]
    fn rewrite(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        match (builder.body.kind(op), builder.body.operands(op)) {
            (llvm::GetElementPtr, _) => self.access_chain(builder, op),
            (llvm::Load, &[address]) if self.points_to(builder, address, builder.body.result_type(op)) => {
                Ok(self.memory_access(builder, op, spv::Load))
            }
            (llvm::Store, &[address, value])
                if !value.is_constant()
                    && self.points_to(builder, address, builder.type_of(value))
                    && self.is_writable(builder.type_of(address))? =>
            {
                Ok(self.memory_access(builder, op, spv::Store))
            }
            _ => self.convert_uses(builder, op),
        }
    }

    #[inline(never)]
    fn convert_uses(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, kind) = (builder.cx, builder.body.kind(op));
        match (kind, builder.body.operands(op)) {
            (llvm::Alloca, _) => return Ok(self.variable(builder, op)),
            (spv::Bitcast, &[pointer]) if cx.is_pointer(builder.type_of(pointer)) => {
                if let Some(pointee) = self.constants.types.pointee(builder.body.result_type(op)) {
                    return self.cast(builder, pointer, pointee).map(Rewrite::Replace);
                }
            }
            _ => {}
        }
        let mut has_pointers = cx.is_pointer(builder.body.result_type(op));
        // Backwards, so that a stored value has its type before its address is cast.
        for index in (0..builder.body.operands(op).len()).rev() {
            let operand = builder.body.operands(op)[index];
            builder.body.operands_mut(op)[index] = if cx.is_pointer(builder.type_of(operand)) {
                has_pointers = true;
                self.pointer_operand(builder, op, index)?
            } else {
                self.constants.convert(operand)?
            };
        }
        for index in 0..builder.body.edges(op).len() {
            self.convert_edge(builder, op, index)?;
        }
        Ok(match kind {
            llvm::Load => self.memory_access(builder, op, spv::Load),
            llvm::Store => self.memory_access(builder, op, spv::Store),
            _ if has_pointers && !llvm::DIALECT.contains(kind) => {
                builder.body.set_attributes(
                    op,
                    cx.without(cx.without(builder.body.attributes(op), "pointees"), "result_pointee"),
                );
                Rewrite::Keep
            }
            _ => Rewrite::Keep,
        })
    }

    /// Whether `pointer` is a value of the function that needs no cast to point to a `pointee`.
    #[inline(always)]
    fn points_to(&self, builder: &Builder<'_>, pointer: Value, pointee: Type) -> bool {
        !pointer.is_constant() && self.constants.types.pointee(builder.type_of(pointer)) == Some(pointee)
    }

    #[inline(always)]
    fn is_writable(&self, pointer: Type) -> Result<bool> {
        Ok(!matches!(self.constants.types.storage(pointer)?, storage_class::UniformConstant | storage_class::Input))
    }

    fn pointer_operand(&mut self, builder: &mut Builder<'_>, op: Op, index: usize) -> Result<Value> {
        let (cx, kind, operands) = (builder.cx, builder.body.kind(op), builder.body.operands(op));
        let (pointer, function) = (operands[index], |value| self.scope.module.function(cx.symbol(value)?));
        if ((kind, index) == (spv::FunctionCall, 0) || uses::takes_function(kind)) && function(pointer).is_some() {
            return Ok(pointer);
        }
        let types = &self.constants.types;
        if index == 0
            && matches!(kind, llvm::Store | spv::Store | spv::CopyMemory | spv::CopyMemorySized)
            && !self.is_writable(builder.type_of(pointer))?
        {
            return Err(Error::invalid("the memory that is written is read-only"));
        }
        let wanted = match kind {
            spv::FunctionCall => {
                function(operands[0]).and_then(|callee| types.pointee(*cx.signature(callee.ty).1.get(index - 1)?))
            }
            spv::ReturnValue => types.pointee(cx.signature(self.scope.function.ty).0),
            llvm::Store | spv::Store if index == 1 && pointer.is_constant() => {
                let slot = types.pointee(builder.type_of(operands[0]));
                let storage = types.storage(builder.type_of(pointer))?;
                slot.filter(|&slot| types.storage(slot).ok() == Some(storage)).and_then(|slot| types.pointee(slot))
            }
            _ => match uses::need(cx, builder.body, op, index) {
                Need::Nothing => None,
                Need::Default => Some(types.default_pointee),
                Need::Pointee(pointee) => Some(types.convert(pointee)?),
                Need::Holds(value) => Some(builder.type_of(value)),
                Need::SameAs(other) => self.pointee_of(builder, other)?,
            },
        };
        match wanted {
            Some(pointee) => self.cast(builder, pointer, pointee),
            None => self.constants.convert(pointer),
        }
    }

    fn convert_edge(&mut self, builder: &mut Builder<'_>, op: Op, index: usize) -> Result<()> {
        for position in 0..builder.body.edges(op)[index].arguments.len() {
            let edge = &builder.body.edges(op)[index];
            let (value, argument) = (edge.arguments[position], builder.body.arguments(edge.target)[position]);
            builder.body.edges_mut(op)[index].arguments[position] =
                match self.constants.types.pointee(builder.type_of(argument)) {
                    Some(pointee) => self.cast(builder, value, pointee)?,
                    None => self.constants.convert(value)?,
                };
        }
        Ok(())
    }

    pub(super) fn pointee_of(&mut self, builder: &Builder<'_>, pointer: Value) -> Result<Option<Type>> {
        let pointer = self.constants.convert(pointer)?;
        Ok(self.constants.types.pointee(builder.type_of(pointer)))
    }

    /// `pointer` as a pointer to `pointee`.
    #[inline(always)]
    pub(super) fn cast(&mut self, builder: &mut Builder<'_>, pointer: Value, pointee: Type) -> Result<Value> {
        if self.points_to(builder, pointer, pointee) { Ok(pointer) } else { self.cast_other(builder, pointer, pointee) }
    }

    fn cast_other(&mut self, builder: &mut Builder<'_>, pointer: Value, pointee: Type) -> Result<Value> {
        let pointer = self.constants.convert(pointer)?;
        let types = &self.constants.types;
        if types.pointee(builder.type_of(pointer)) == Some(pointee) {
            return Ok(pointer);
        }
        let ty = types.pointer_to(builder.type_of(pointer), pointee)?;
        if let Some(Constant {
            kind: kind @ (ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison), ..
        }) = builder.cx.constant(pointer)
        {
            return Ok(builder.cx.intern_constant(ty, kind));
        }
        let source = builder.body.defining_op(pointer).filter(|&op| builder.body.kind(op) == spv::Bitcast);
        if let Some(&[original]) = source.map(|op| builder.body.operands(op))
            && builder.cx.is_pointer(builder.type_of(original))
        {
            return self.cast(builder, original, pointee);
        }
        Ok(*self.casts.entry((pointer, pointee)).or_insert_with(|| {
            let cast = builder.body.create_op(spv::Bitcast, &[ty], &[pointer], builder.location);
            self.unplaced.push(cast);
            builder.body.first_result(cast)
        }))
    }

    #[inline(always)]
    pub(super) fn turn_into(&self, builder: &mut Builder<'_>, op: Op, kind: OpKind) -> Rewrite {
        builder.body.set_kind(op, kind);
        builder.body.set_attributes(op, self.kept.of(builder.cx, builder.body.attributes(op)));
        Rewrite::Keep
    }

    #[inline(always)]
    fn memory_access(&self, builder: &mut Builder<'_>, op: Op, kind: OpKind) -> Rewrite {
        let (cx, attributes) = (builder.cx, builder.body.attributes(op));
        let Access { kept, mask, alignment } = self.accesses.get_or(attributes, || self.access(cx, attributes));
        // Lists of a known length are copied without a loop.
        match (builder.body.operands(op), mask, alignment) {
            (&[address], Some(mask), Some(alignment)) => builder.body.set_operands(op, &[address, mask, alignment]),
            (&[address, value], Some(mask), Some(alignment)) => {
                builder.body.set_operands(op, &[address, value, mask, alignment]);
            }
            _ => builder.body.add_operands(op, &[mask.as_slice(), alignment.as_slice()].concat()),
        }
        builder.body.set_attributes(op, kept);
        builder.body.set_kind(op, kind);
        Rewrite::Keep
    }

    fn access(&self, cx: &Context, attributes: Attribute) -> Access {
        let bit = |key, bit| if cx.get(attributes, key).is_some() { bit } else { 0 };
        let mask = bit("volatile", memory_access::Volatile)
            | bit("align", memory_access::Aligned)
            | bit("nontemporal", memory_access::Nontemporal);
        Access {
            kept: self.kept.of(cx, attributes),
            mask: (mask != 0).then(|| cx.literal(mask)),
            alignment: cx.get_int(attributes, "align").map(|bytes| cx.literal(bytes.min(1 << 31) as u32)),
        }
    }

    fn variable(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let (cx, attributes) = (builder.cx, builder.body.attributes(op));
        if !builder.body.operands(op)[0].is_constant() {
            return self.turn_into(builder, op, spv::VariableLengthArrayINTEL);
        }
        let element = cx.get_type(attributes, "element").unwrap_or(Type::I8);
        let is_plain = matches!(cx.type_kind(element), TypeKind::Int(_) | TypeKind::Float(_)) || cx.is_pointer(element);
        let natural = if is_plain { self.layout.align(cx, element) } else { 1 };
        if let Some(align) = cx.get_int(attributes, "align").and_then(|bytes| u32::try_from(bytes).ok())
            && u64::from(align) > natural
            && spv::find_decoration(cx, attributes, decoration::Alignment).is_none()
        {
            builder.body.set_attributes(op, spv::decorate(cx, attributes, &[decoration::Alignment, align]));
        }
        builder.body.set_operands(op, &[cx.literal(storage_class::Function)]);
        self.turn_into(builder, op, spv::Variable)
    }
}

/// Lists each cast after the definition of its operand, and after the function's variables.
fn place_casts(body: &mut Body, casts: Vec<Op>) {
    if casts.is_empty() {
        return;
    }
    let mut by_operand: FxHashMap<Option<Value>, SmallVec<[Op; 2]>> = FxHashMap::default();
    for cast in casts {
        by_operand.entry(Some(body.operands(cast)[0]).filter(|operand| !operand.is_constant())).or_default().push(cast);
    }
    let mut waiting = by_operand.remove(&None).unwrap_or_default();
    for block in body.blocks(Region::ROOT).to_vec() {
        let mut placed = Vec::with_capacity(body.ops(block).len());
        waiting
            .extend(body.arguments(block).iter().filter_map(|&argument| by_operand.remove(&Some(argument))).flatten());
        for &op in body.ops(block) {
            if body.kind(op) != spv::Variable {
                placed.extend(waiting.drain(..));
            }
            placed.push(op);
            waiting.extend(body.results(op).filter_map(|result| by_operand.remove(&Some(result))).flatten());
        }
        *body.ops_mut(block) = placed;
    }
}
