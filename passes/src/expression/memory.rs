//! Opaque pointers as terms. These are `llvm` operations, so they serve until pointers are typed.

use spirula_core::{Attribute, Context, Type, TypeKind};
use spirula_llvm as llvm;

use super::Term;

/// The attributes of a load or store.
pub(crate) fn access(cx: &Context, align: u64, is_volatile: bool) -> Attribute {
    let entries = [("align", cx.int_attribute(align as i64)), ("volatile", Attribute::UNIT)];
    cx.dictionary(&entries[..if is_volatile { 2 } else { 1 }])
}

impl<'c> Term<'c> {
    /// Its address space, if it is an opaque pointer.
    pub(crate) fn address_space(self) -> Option<u32> {
        match self.code.cx.type_kind(self.ty) {
            TypeKind::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// The address of element `index` of an array of `element` that starts here.
    pub(crate) fn element_address(self, element: Type, index: Term<'c>) -> Term<'c> {
        let cx = self.code.cx;
        if cx.is_zero(index.value) {
            return self;
        }
        let attributes = cx.dictionary(&[("element", cx.type_attribute(element))]);
        self.code.op_with_attributes(llvm::GetElementPtr, attributes, self.ty, &[self.value, index.value])
    }

    /// The `ty` at this address. `access` is the load's attributes.
    pub(crate) fn load_with(self, ty: Type, access: Attribute) -> Term<'c> {
        self.code.op_with_attributes(llvm::Load, access, ty, &[self.value])
    }

    /// Writes `value` at this address. `access` is the store's attributes.
    pub(crate) fn store_with(self, value: Term<'c>, access: Attribute) {
        self.code.build(|builder| builder.create(llvm::Store, &[], &[self.value, value.value], access));
    }
}
