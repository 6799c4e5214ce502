//! Device enqueue: ranges, and the blocks that clang passes as a kernel and a literal that holds the captures.
//!
//! The specification passes a range and the sizes of local buffers by value. The drivers that have device enqueue read
//! SPIR-V with the Khronos translator, which expects their addresses, so addresses are passed.

use smallvec::{SmallVec, smallvec};
use spirula_core::{OpKind, Result, Type, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv as spv;

use super::call::{Call, Lowered};

impl Call<'_, '_> {
    /// The `ndrange_t` that `pointer` points to.
    pub(super) fn range_type(&self, pointer: Value) -> Option<Type> {
        let sizes = self.cx.array_type(self.layout.size_type(), 3);
        self.variable_type(pointer).or_else(|| Some(self.cx.struct_type(&[Type::I32, sizes, sizes, sizes])))
    }

    /// The operands Invoke, Param, Param Size and Param Align.
    fn block(&mut self, kernel: Value, literal: Value) -> Result<[Value; 4]> {
        let (cx, kernel) = (self.cx, self.uncast(kernel));
        let is_function = cx.symbol(kernel).is_some_and(|name| self.module.function(name).is_some());
        let ty = self.variable_type(literal).filter(|_| is_function);
        let ty = ty.ok_or_else(|| self.needs("a block that is known at compile time"))?;
        // The literal is packed, so its variable knows its alignment better than its type does.
        let variable = self.uncast(literal);
        let attributes = match self.builder.body.defining_op(variable) {
            Some(op) => Some(self.builder.body.attributes(op)),
            None => cx.symbol(variable).and_then(|name| self.module.global(name)).map(|global| global.attributes),
        };
        let stated = attributes.and_then(|attributes| cx.get_int(attributes, "align"));
        let alignment = stated.map_or(self.layout.align(cx, ty), |bytes| bytes as u64);
        Ok([kernel, literal, cx.int(Type::I32, self.layout.size(cx, ty)), cx.int(Type::I32, alignment)])
    }
}

/// `ndrange_ND(global)`, `(global, local)` and `(offset, global, local)`, whose sizes are in memory if N is 2 or 3.
pub(super) fn range<const DIMENSIONS: u64>(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (cx, size) = (call.cx, call.layout.size_type());
    let ty = if DIMENSIONS == 1 { size } else { cx.array_type(size, DIMENSIONS) };
    let mut sizes: SmallVec<[Value; 3]> = SmallVec::new();
    for &argument in call.arguments {
        sizes.push(match DIMENSIONS {
            1 => call.formula(|code| code.term(argument).convert(spv::UConvert, size)),
            _ => call.load(ty, argument)?,
        });
    }
    let mut operands = match sizes[..] {
        [global] => [global, cx.zero(ty), cx.zero(ty)],
        [global, local] => [global, local, cx.zero(ty)],
        [offset, global, local] => [global, local, offset],
        _ => return Err(call.needs("one to three arguments")),
    };
    call.instruction(kind, &mut operands)
}

/// `__enqueue_kernel_*(queue, flags, range, [count, wait list, event,] kernel, literal [, count, local sizes])`.
pub(super) fn kernel(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let (cx, arguments) = (call.cx, call.arguments);
    let has_events = call.callee.signature.name.contains("events");
    let (before, after) = arguments.split_at_checked(if has_events { 6 } else { 3 }).unwrap_or_default();
    let [kernel, literal, local @ ..] = after else { return Err(call.needs("more arguments")) };
    let mut operands: SmallVec<[Value; 12]> = before.into();
    if !has_events {
        let null = cx.zero(cx.pointer_type(space::GENERIC));
        operands.extend([cx.literal(0), null, null]);
    }
    operands.extend(call.block(*kernel, *literal)?);
    if let &[count, sizes] = local {
        const MAX_PARAMETERS: u32 = 255;
        let count = call.word(count, "number of local buffers")?;
        call.require(count <= MAX_PARAMETERS && cx.is_pointer(call.type_of(sizes)), "a short list of local sizes")?;
        let (ty, element) = (call.type_of(sizes), cx.type_attribute(call.layout.size_type()));
        let address = |index| llvm::GetElementPtr::build(call.builder, ty, sizes, &[cx.literal(index)], element);
        operands.extend((0..count).map(address));
    }
    call.instruction(kind, &mut operands)
}

/// `__get_kernel_*_impl([range,] kernel, literal)`.
pub(super) fn query(call: &mut Call<'_, '_>, kind: OpKind) -> Lowered {
    let [range @ .., kernel, literal] = call.arguments else { return Err(call.needs("more arguments")) };
    let mut operands: SmallVec<[Value; 5]> = smallvec![];
    operands.extend_from_slice(range);
    operands.extend(call.block(*kernel, *literal)?);
    call.instruction(kind, &mut operands)
}
