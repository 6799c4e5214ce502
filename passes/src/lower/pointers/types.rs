//! Types with their opaque pointers replaced.

use spirula_core::{Attribute, Context, Error, Memo, Result, Type, TypeKind};
use spirula_spv::Target;

use crate::lower::operations::storage_class_of;

pub(super) struct Types<'a> {
    pub(super) cx: &'a Context,
    /// What a pointer points to when nothing says: a byte, where the target has one.
    pub(super) default_pointee: Type,
    pub(super) has_function_pointers: bool,
    converted: Memo<Type, Type>,
    pointers: Memo<(u32, Type), Type>,
    storages: Memo<Type, u32>,
    pointees: Memo<Type, Option<Type>>,
    elements: Memo<Attribute, Option<Type>>,
}

impl<'a> Types<'a> {
    pub(super) fn new(cx: &'a Context, target: &Target) -> Types<'a> {
        let default_pointee = if target.has_int(8) { Type::I8 } else { Type::I32 };
        let has_function_pointers = target.allows_capability(spirula_spv::capability::FunctionPointersINTEL);
        Types {
            cx,
            default_pointee,
            has_function_pointers,
            converted: Memo::default(),
            pointers: Memo::default(),
            storages: Memo::default(),
            pointees: Memo::default(),
            elements: Memo::default(),
        }
    }

    /// `ty`, with each opaque pointer in it pointing to the default.
    #[inline(always)]
    pub(super) fn convert(&self, ty: Type) -> Result<Type> {
        if is_predefined_number(ty) { Ok(ty) } else { self.converted.get(ty).map_or_else(|| self.convert_new(ty), Ok) }
    }

    #[cold]
    fn convert_new(&self, ty: Type) -> Result<Type> {
        let cx = self.cx;
        let mut failure = Ok(());
        let converted = match cx.type_kind(ty) {
            TypeKind::Pointer(_) => self.pointer_to(ty, self.default_pointee)?,
            _ => cx.map_member_types(ty, |member| {
                self.convert(member).map_err(|error| failure = Err(error)).unwrap_or(member)
            }),
        };
        failure?;
        self.converted.insert(ty, converted);
        Ok(converted)
    }

    /// The storage class of an opaque or typed pointer.
    #[inline(always)]
    pub(super) fn storage(&self, pointer: Type) -> Result<u32> {
        self.storages.get(pointer).map_or_else(|| self.new_storage(pointer), Ok)
    }

    #[cold]
    fn new_storage(&self, pointer: Type) -> Result<u32> {
        let storage = match self.cx.type_kind(pointer) {
            TypeKind::Pointer(space) => storage_class_of(space)?,
            TypeKind::TypedPointer(storage, _) => storage,
            _ => {
                return Err(Error::invalid(format!("`{}` stands where a pointer must", self.cx.display_type(pointer))));
            }
        };
        self.storages.insert(pointer, storage);
        Ok(storage)
    }

    /// The pointer to `pointee` in the memory that the pointer type `like` points into.
    #[inline(always)]
    pub(super) fn pointer_to(&self, like: Type, pointee: Type) -> Result<Type> {
        Ok(self.typed_pointer(self.storage(like)?, pointee))
    }

    #[inline(always)]
    pub(super) fn typed_pointer(&self, storage: u32, pointee: Type) -> Type {
        self.pointers.get_or((storage, pointee), || self.cx.intern_type(TypeKind::TypedPointer(storage, pointee)))
    }

    #[inline(always)]
    pub(super) fn pointee(&self, pointer: Type) -> Option<Type> {
        self.pointees.get_or(pointer, || match self.cx.type_kind(pointer) {
            TypeKind::TypedPointer(_, pointee) => Some(pointee),
            _ => None,
        })
    }

    /// The element type that a `getelementptr` with these attributes steps through.
    #[inline(always)]
    pub(super) fn element(&self, attributes: Attribute) -> Option<Type> {
        self.elements.get_or(attributes, || self.cx.get_type(attributes, "element"))
    }
}

/// Most values have such a type, which needs no lookup.
#[inline]
fn is_predefined_number(ty: Type) -> bool {
    matches!(
        ty,
        Type::VOID | Type::BOOL | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::F16 | Type::F32 | Type::F64
    )
}
