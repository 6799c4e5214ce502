//! Types.

use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};
use spirula_core::{FloatKind, Result, Type, TypeKind};

use super::{Importer, text};
use crate::import::common::{self, Nested, check_nesting};

impl Importer<'_> {
    #[inline(always)]
    pub(super) fn ty(&mut self, ty: LLVMTypeRef) -> Result<Type> {
        Ok(self.nested_type(ty, 0)?.item)
    }

    #[inline(always)]
    pub(super) fn type_of(&mut self, value: LLVMValueRef) -> Result<Type> {
        self.ty(unsafe { LLVMTypeOf(value) })
    }

    #[inline(always)]
    fn nested_type(&mut self, ty: LLVMTypeRef, depth: usize) -> Result<Nested<Type>> {
        match self.types.get(ty) {
            Some(known) => Ok(known),
            None => self.new_type(ty, depth),
        }
    }

    #[cold]
    fn new_type(&mut self, ty: LLVMTypeRef, depth: usize) -> Result<Nested<Type>> {
        check_nesting(depth, "types")?;
        let mut contained = vec![std::ptr::null_mut(); unsafe { LLVMGetNumContainedTypes(ty) } as usize];
        unsafe { LLVMGetSubtypes(ty, contained.as_mut_ptr()) };
        let mut height = 0;
        let parts = contained.into_iter().map(|part| Ok(self.nested_type(part, depth + 1)?.within(&mut height)));
        let parts: Vec<Type> = parts.collect::<Result<_>>()?;
        check_nesting(height, "types")?;
        let nested = Nested { item: self.assemble_type(ty, &parts)?, height };
        self.types.insert(ty, nested);
        Ok(nested)
    }

    /// `parts` are the types directly inside `ty`.
    fn assemble_type(&self, ty: LLVMTypeRef, parts: &[Type]) -> Result<Type> {
        let cx = self.cx;
        unsafe {
            Ok(match (LLVMGetTypeKind(ty), parts) {
                (LLVMVoidTypeKind, _) => Type::VOID,
                (LLVMHalfTypeKind, _) => Type::F16,
                (LLVMBFloatTypeKind, _) => cx.intern_type(TypeKind::Float(FloatKind::BFloat)),
                (LLVMFloatTypeKind, _) => Type::F32,
                (LLVMDoubleTypeKind, _) => Type::F64,
                (LLVMIntegerTypeKind, _) => common::int_type(cx, LLVMGetIntTypeWidth(ty))?,
                (LLVMPointerTypeKind, _) => cx.pointer_type(LLVMGetPointerAddressSpace(ty)),
                (LLVMVectorTypeKind, &[element]) => common::vector_type(cx, element, LLVMGetVectorSize(ty).into())?,
                (LLVMArrayTypeKind, &[element]) => cx.array_type(element, LLVMGetArrayLength2(ty)),
                (LLVMFunctionTypeKind, &[result, ref parameters @ ..]) => {
                    cx.intern_type(TypeKind::Function { result, parameters, variadic: LLVMIsFunctionVarArg(ty) != 0 })
                }
                (LLVMStructTypeKind, fields) => {
                    let attributes = common::struct_attributes(cx, &text::terminated(LLVMGetStructName(ty)));
                    cx.intern_type(TypeKind::Struct { fields, packed: LLVMIsPackedStruct(ty) != 0, attributes })
                }
                (LLVMTargetExtTypeKind, types) => {
                    let numbers = (0..LLVMGetTargetExtTypeNumIntParams(ty))
                        .map(|index| cx.int_attribute(LLVMGetTargetExtTypeIntParam(ty, index)));
                    let parameters: Vec<_> = types.iter().map(|&ty| cx.type_attribute(ty)).chain(numbers).collect();
                    cx.intern_type(TypeKind::Dialect(&text::terminated(LLVMGetTargetExtTypeName(ty)), &parameters))
                }
                _ => return Err(common::unsupported_type(&text::owned(LLVMPrintTypeToString(ty)))),
            })
        }
    }
}
