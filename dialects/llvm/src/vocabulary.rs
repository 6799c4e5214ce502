//! How generic passes measure memory and spell their accesses in this dialect.

use spirula_core::{Attribute, Builder, Context, Type, TypeKind, Value, Vocabulary};

use crate::{self as llvm, DataLayout, space};

impl Vocabulary for DataLayout {
    fn access_size(&self, cx: &Context, ty: Type) -> u64 {
        self.store_size(cx, ty)
    }

    fn offset_of(&self, cx: &Context, ty: Type, index: u64) -> u64 {
        self.member_offset(cx, ty, index)
    }

    fn is_read_only(&self, cx: &Context, pointer: Type) -> bool {
        matches!(cx.type_kind(pointer), TypeKind::Pointer(space::CONSTANT | space::INPUT))
    }

    /// Space 0 is not always private, so only global and work-group memory are known to be apart.
    fn may_overlap(&self, cx: &Context, first: Type, second: Type) -> bool {
        use TypeKind::Pointer;
        !matches!(
            (cx.type_kind(first), cx.type_kind(second)),
            (Pointer(space::GLOBAL), Pointer(space::LOCAL)) | (Pointer(space::LOCAL), Pointer(space::GLOBAL))
        )
    }

    fn forbids_unrolling(&self, cx: &Context, attributes: Attribute) -> bool {
        let properties = cx.get(attributes, "llvm.metadata").map_or(&[][..], |all| cx.get_items(all, "llvm.loop"));
        properties.iter().any(|&property| match *cx.items(property) {
            [key] => cx.as_str(key) == Some("llvm.loop.unroll.disable"),
            [key, count] => cx.as_str(key) == Some("llvm.loop.unroll.count") && cx.as_int(count) == Some(1),
            _ => false,
        })
    }

    fn stated_alignment(&self, cx: &Context, attributes: Attribute, index: usize, ty: Type) -> u64 {
        let holder = cx.get_items(attributes, "parameters").get(index).copied().unwrap_or(attributes);
        let stated = cx.get_int(holder, "align").and_then(|align| u64::try_from(align).ok());
        stated.filter(|align| align.is_power_of_two()).unwrap_or_else(|| self.align(cx, ty))
    }

    fn copy_argument(&self, builder: &mut Builder<'_>, argument: Value, parameter: Attribute) -> Option<Value> {
        let cx = builder.cx;
        let ty = cx.get_type(parameter, "byval")?;
        let stated = self.stated_alignment(cx, parameter, 0, ty);
        let own = cx.with(aligned(cx, stated.max(self.align(cx, ty)), 0), "element", cx.type_attribute(ty));
        let allocation = builder.create(llvm::Alloca, &[Type::PTR], &[cx.literal(1)], own);
        let copy = builder.body.first_result(allocation);
        let parameters = cx.array_attribute(&[aligned(cx, stated, 0); 2]);
        let attributes = cx.dictionary(&[("name", cx.str_attribute("memcpy")), ("parameters", parameters)]);
        let operands = [copy, argument, cx.int(self.size_type(), self.size(cx, ty)), cx.zero(Type::BOOL)];
        builder.create(llvm::Intrinsic, &[], &operands, attributes);
        let pointer_type = builder.type_of(argument);
        Some(if pointer_type == Type::PTR { copy } else { builder.op(llvm::AddrSpaceCast, pointer_type, &[copy]) })
    }

    fn load_at(&self, builder: &mut Builder<'_>, ty: Type, pointer: Value, offset: u64, align: u64) -> Value {
        let pointer = self.advance(builder, pointer, offset);
        let load = builder.create(llvm::Load, &[ty], &[pointer], aligned(builder.cx, align, offset));
        builder.body.first_result(load)
    }

    fn store_at(&self, builder: &mut Builder<'_>, value: Value, pointer: Value, offset: u64, align: u64) {
        let pointer = self.advance(builder, pointer, offset);
        builder.create(llvm::Store, &[], &[pointer, value], aligned(builder.cx, align, offset));
    }

    fn reinterpret(&self, builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
        if builder.type_of(value) == ty { value } else { builder.op(llvm::Bitcast, ty, &[value]) }
    }

    fn extract(&self, builder: &mut Builder<'_>, whole: Value, index: u32) -> Value {
        let (cx, ty) = (builder.cx, builder.type_of(whole));
        let member_type = cx.member_type(ty, index.into()).unwrap_or(ty);
        match cx.member(whole, index.into()) {
            Some(member) => member,
            None if cx.lanes(ty).is_some() => {
                llvm::ExtractElement::build(builder, member_type, whole, cx.literal(index))
            }
            None => llvm::ExtractValue::build(builder, member_type, whole, path(cx, index)),
        }
    }

    fn insert(&self, builder: &mut Builder<'_>, whole: Value, index: u32, member: Value) -> Value {
        let (cx, ty) = (builder.cx, builder.type_of(whole));
        match cx.lanes(ty) {
            Some(_) => llvm::InsertElement::build(builder, ty, whole, member, cx.literal(index)),
            None => llvm::InsertValue::build(builder, ty, whole, member, path(cx, index)),
        }
    }
}

impl DataLayout {
    fn advance(&self, builder: &mut Builder<'_>, pointer: Value, offset: u64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let (cx, ty) = (builder.cx, builder.type_of(pointer));
        llvm::GetElementPtr::build(
            builder,
            ty,
            pointer,
            &[cx.int(self.size_type(), offset)],
            cx.type_attribute(Type::I8),
        )
    }
}

/// The attributes of an access `offset` bytes after an address that is aligned to `align`.
fn aligned(cx: &Context, align: u64, offset: u64) -> Attribute {
    cx.dictionary(&[("align", cx.int_attribute(1_i64 << (align | offset).trailing_zeros().min(32)))])
}

fn path(cx: &Context, index: u32) -> Attribute {
    cx.array_attribute(&[cx.int_attribute(index)])
}
