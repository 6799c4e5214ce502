//! Views of types.

use std::borrow::Cow;

use mlir_sys::*;

use super::{Attribute, Type, bytes, printed};

/// What a [`Type`] is.
pub(crate) enum TypeClass<'s> {
    Void,
    Integer(u32),
    Index,
    Float,
    Pointer(u32),
    /// A vector of fixed size, with its outermost dimension first.
    Vector(Type<'s>, Vec<u64>),
    Array(Type<'s>),
    Struct {
        name: Cow<'s, str>,
        fields: Vec<Type<'s>>,
        packed: bool,
    },
    Function {
        result: Type<'s>,
        parameters: Vec<Type<'s>>,
        variadic: bool,
    },
    MemRef,
    Other,
}

/// What the type of a ranked memref fixes of its descriptor. `None` is a number that is known only at run time.
pub(crate) struct MemRefShape<'s> {
    pub(crate) element: Type<'s>,
    pub(crate) offset: Option<i64>,
    pub(crate) sizes: Vec<Option<i64>>,
    pub(crate) strides: Vec<Option<i64>>,
}

impl<'s> Type<'s> {
    pub(crate) fn printed(self) -> String {
        printed(|append, all| unsafe { mlirTypePrint(self.0, append, all) })
    }

    pub(crate) fn class(self) -> TypeClass<'s> {
        let ty = self.0;
        unsafe {
            // The C API has no test for some classes of the LLVM dialect, but it can make a sample of each.
            let context = mlirTypeGetContext(ty);
            let is_like = |sample| mlirTypeIDEqual(mlirTypeGetTypeID(ty), mlirTypeGetTypeID(sample));
            let void = mlirLLVMVoidTypeGet(context);
            if mlirTypeIsAInteger(ty) {
                TypeClass::Integer(mlirIntegerTypeGetWidth(ty))
            } else if mlirTypeIsAIndex(ty) {
                TypeClass::Index
            } else if mlirTypeIsAFloat(ty) {
                TypeClass::Float
            } else if mlirTypeIsALLVMPointerType(ty) {
                TypeClass::Pointer(mlirLLVMPointerTypeGetAddressSpace(ty))
            } else if mlirTypeIsAVector(ty) && !mlirVectorTypeIsScalable(ty) {
                let shape = self.shape().into_iter().map(|size| size as u64).collect();
                TypeClass::Vector(Type::of(mlirShapedTypeGetElementType(ty)), shape)
            } else if mlirTypeIsAMemRef(ty) || mlirTypeIsAUnrankedMemRef(ty) {
                TypeClass::MemRef
            } else if mlirTypeIsALLVMStructType(ty) {
                let name =
                    if mlirLLVMStructTypeIsLiteral(ty) { &[] } else { bytes(mlirLLVMStructTypeGetIdentifier(ty)) };
                let fields = (0..mlirLLVMStructTypeGetNumElementTypes(ty))
                    .map(|index| Type::of(mlirLLVMStructTypeGetElementType(ty, index)))
                    .collect();
                TypeClass::Struct {
                    name: String::from_utf8_lossy(name),
                    fields,
                    packed: mlirLLVMStructTypeIsPacked(ty),
                }
            } else if is_like(void) {
                TypeClass::Void
            } else if is_like(mlirLLVMArrayTypeGet(mlirIntegerTypeGet(context, 8), 1)) {
                TypeClass::Array(Type::of(mlirLLVMArrayTypeGetElementType(ty)))
            } else if is_like(mlirLLVMFunctionTypeGet(void, 0, std::ptr::null(), false)) {
                let (result, count) = (mlirLLVMFunctionTypeGetReturnType(ty), mlirLLVMFunctionTypeGetNumInputs(ty));
                let inputs: Vec<_> = (0..count).map(|index| mlirLLVMFunctionTypeGetInput(ty, index)).collect();
                let variadic = !mlirTypeEqual(ty, mlirLLVMFunctionTypeGet(result, count, inputs.as_ptr(), false));
                TypeClass::Function {
                    result: Type::of(result),
                    parameters: inputs.into_iter().map(Type::of).collect(),
                    variadic,
                }
            } else {
                TypeClass::Other
            }
        }
    }

    /// Only of a ranked, shaped type.
    fn shape(self) -> Vec<i64> {
        unsafe {
            (0..mlirShapedTypeGetRank(self.0)).map(|axis| mlirShapedTypeGetDimSize(self.0, axis as isize)).collect()
        }
    }

    /// The shape of a ranked memref whose layout has strides.
    pub(crate) fn memref_shape(self) -> Option<MemRefShape<'s>> {
        if !unsafe { mlirTypeIsAMemRef(self.0) } {
            return None;
        }
        let (sizes, mut offset) = (self.shape(), 0);
        let mut strides = vec![0; sizes.len()];
        if unsafe { mlirMemRefTypeGetStridesAndOffset(self.0, strides.as_mut_ptr(), &mut offset) }.value == 0 {
            return None;
        }
        let fixed = |number| (!unsafe { mlirShapedTypeIsDynamicStrideOrOffset(number) }).then_some(number);
        Some(MemRefShape {
            element: Type::of(unsafe { mlirShapedTypeGetElementType(self.0) }),
            offset: fixed(offset),
            sizes: sizes.into_iter().map(fixed).collect(),
            strides: strides.into_iter().map(fixed).collect(),
        })
    }

    /// The types of the parameters of a builtin function type.
    pub(crate) fn inputs(self) -> Vec<Type<'s>> {
        unsafe {
            let count = if mlirTypeIsAFunction(self.0) { mlirFunctionTypeGetNumInputs(self.0) } else { 0 };
            (0..count).map(|index| Type::of(mlirFunctionTypeGetInput(self.0, index))).collect()
        }
    }

    /// The type with `map` applied to the memory space of a memref, or of the memrefs in a signature.
    pub(crate) fn map_memory_spaces(self, map: &impl Fn(Attribute<'s>) -> Attribute<'s>) -> Type<'s> {
        let ty = self.0;
        let space = |space| Attribute::unless_null(space).map_or(space, |space| map(space).0);
        Type::of(unsafe {
            if mlirTypeIsAMemRef(ty) {
                let (element, shape) = (mlirShapedTypeGetElementType(ty), self.shape());
                let space = space(mlirMemRefTypeGetMemorySpace(ty));
                mlirMemRefTypeGet(element, shape.len() as isize, shape.as_ptr(), mlirMemRefTypeGetLayout(ty), space)
            } else if mlirTypeIsAUnrankedMemRef(ty) {
                mlirUnrankedMemRefTypeGet(mlirShapedTypeGetElementType(ty), space(mlirUnrankedMemrefGetMemorySpace(ty)))
            } else if mlirTypeIsAFunction(ty) {
                let all = |count, get: unsafe extern "C" fn(MlirType, isize) -> MlirType| -> Vec<_> {
                    (0..count).map(|index| Type::of(get(ty, index)).map_memory_spaces(map).0).collect()
                };
                let (input_count, result_count) = (mlirFunctionTypeGetNumInputs(ty), mlirFunctionTypeGetNumResults(ty));
                let (inputs, results) =
                    (all(input_count, mlirFunctionTypeGetInput), all(result_count, mlirFunctionTypeGetResult));
                mlirFunctionTypeGet(
                    mlirTypeGetContext(ty),
                    input_count,
                    inputs.as_ptr(),
                    result_count,
                    results.as_ptr(),
                )
            } else {
                ty
            }
        })
    }

    pub(crate) fn to_attribute(self) -> Attribute<'s> {
        Attribute::of(unsafe { mlirTypeAttrGet(self.0) })
    }
}
