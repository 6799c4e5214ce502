//! Types with their opaque pointers replaced.

use rustc_hash::FxHashMap;
use spirula_core::{Context, Error, Result, Type, TypeKind};
use spirula_spv::Target;

use crate::lower::operations::storage_class_of;

pub(super) struct Types<'a> {
    pub(super) cx: &'a Context,
    /// What a pointer points to when nothing says: a byte, where the target has one.
    pub(super) default_pointee: Type,
    pub(super) has_function_pointers: bool,
    converted: FxHashMap<Type, Type>,
    pointers: FxHashMap<(u32, Type), Type>,
}

impl<'a> Types<'a> {
    pub(super) fn new(cx: &'a Context, target: &Target) -> Types<'a> {
        let default_pointee = if target.has_int(8) { Type::I8 } else { Type::I32 };
        let has_function_pointers = target.allows_capability(spirula_spv::capability::FunctionPointersINTEL);
        Types {
            cx,
            default_pointee,
            has_function_pointers,
            converted: FxHashMap::default(),
            pointers: FxHashMap::default(),
        }
    }

    /// `ty`, with each opaque pointer in it pointing to the default.
    #[inline]
    pub(super) fn convert(&mut self, ty: Type) -> Result<Type> {
        if is_predefined_number(ty) { Ok(ty) } else { self.convert_other(ty) }
    }

    fn convert_other(&mut self, ty: Type) -> Result<Type> {
        if let Some(&known) = self.converted.get(&ty) {
            return Ok(known);
        }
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
    pub(super) fn storage(&self, pointer: Type) -> Result<u32> {
        match self.cx.type_kind(pointer) {
            TypeKind::Pointer(space) => storage_class_of(space),
            TypeKind::TypedPointer(storage, _) => Ok(storage),
            _ => Err(Error::invalid(format!("`{}` stands where a pointer must", self.cx.display_type(pointer)))),
        }
    }

    /// The pointer to `pointee` in the memory that the pointer type `like` points into.
    pub(super) fn pointer_to(&mut self, like: Type, pointee: Type) -> Result<Type> {
        Ok(self.typed_pointer(self.storage(like)?, pointee))
    }

    pub(super) fn typed_pointer(&mut self, storage: u32, pointee: Type) -> Type {
        self.pointers.get(&(storage, pointee)).copied().unwrap_or_else(|| {
            let pointer = self.cx.intern_type(TypeKind::TypedPointer(storage, pointee));
            self.pointers.insert((storage, pointee), pointer);
            pointer
        })
    }

    #[inline]
    pub(super) fn pointee(&self, pointer: Type) -> Option<Type> {
        match self.cx.type_kind(pointer) {
            TypeKind::TypedPointer(_, pointee) => Some(pointee),
            _ => None,
        }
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
