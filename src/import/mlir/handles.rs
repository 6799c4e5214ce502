//! Safe views of MLIR's objects, which live as long as their [`Session`](super::session::Session).
//!
//! melior's own views panic on text that is not UTF-8, and cannot read the LLVM dialect's types. Here a getter of one
//! class checks the class, and gives `None` for another.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use mlir_sys::*;

macro_rules! handles {
    ($($name:ident($raw:ty);)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name<'s>(pub(super) $raw, PhantomData<&'s ()>);

        impl $name<'_> {
            /// `raw` must live as long as the session.
            pub(super) fn of(raw: $raw) -> Self {
                $name(raw, PhantomData)
            }

            #[allow(dead_code)]
            pub(super) fn unless_null(raw: $raw) -> Option<Self> {
                (!raw.ptr.is_null()).then(|| Self::of(raw))
            }
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.0.ptr == other.0.ptr
            }
        }

        impl Eq for $name<'_> {}

        impl Hash for $name<'_> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.ptr.hash(state);
            }
        }
    )*};
}

handles! {
    Operation(MlirOperation);
    Region(MlirRegion);
    Block(MlirBlock);
    Value(MlirValue);
    Type(MlirType);
    Attribute(MlirAttribute);
    Location(MlirLocation);
}

pub(super) fn string(text: &str) -> MlirStringRef {
    MlirStringRef { data: text.as_ptr().cast(), length: text.len() }
}

pub(super) fn bytes<'s>(string: MlirStringRef) -> &'s [u8] {
    if string.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(string.data.cast(), string.length) } }
}

/// What `print` hands to the callback that it is given.
pub(super) fn printed(print: impl FnOnce(MlirStringCallback, *mut c_void)) -> String {
    unsafe extern "C" fn append(piece: MlirStringRef, all: *mut c_void) {
        unsafe { &mut *all.cast::<Vec<u8>>() }.extend_from_slice(bytes(piece));
    }
    let mut all = Vec::<u8>::new();
    print(Some(append), (&raw mut all).cast());
    String::from_utf8_lossy(&all).into_owned()
}

fn named<'s>(entry: MlirNamedAttribute) -> (Cow<'s, str>, Attribute<'s>) {
    (String::from_utf8_lossy(bytes(unsafe { mlirIdentifierStr(entry.name) })), Attribute::of(entry.attribute))
}

impl<'s> Operation<'s> {
    pub(super) fn name(self) -> &'s str {
        str::from_utf8(bytes(unsafe { mlirIdentifierStr(mlirOperationGetName(self.0)) })).unwrap_or_default()
    }

    pub(super) fn location(self) -> Location<'s> {
        Location::of(unsafe { mlirOperationGetLocation(self.0) })
    }

    pub(super) fn operands(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirOperationGetNumOperands(self.0) })
            .map(move |index| Value::of(unsafe { mlirOperationGetOperand(self.0, index) }))
    }

    pub(super) fn results(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirOperationGetNumResults(self.0) })
            .map(move |index| Value::of(unsafe { mlirOperationGetResult(self.0, index) }))
    }

    pub(super) fn successors(self) -> impl ExactSizeIterator<Item = Block<'s>> {
        (0..unsafe { mlirOperationGetNumSuccessors(self.0) })
            .map(move |index| Block::of(unsafe { mlirOperationGetSuccessor(self.0, index) }))
    }

    pub(super) fn regions(self) -> impl ExactSizeIterator<Item = Region<'s>> {
        (0..unsafe { mlirOperationGetNumRegions(self.0) })
            .map(move |index| Region::of(unsafe { mlirOperationGetRegion(self.0, index) }))
    }

    /// The operations directly inside.
    pub(super) fn children(self) -> impl Iterator<Item = Operation<'s>> {
        self.regions().flat_map(Region::blocks).flat_map(Block::operations)
    }

    /// All operations inside, outer ones first.
    pub(super) fn descendants(self) -> Vec<Operation<'s>> {
        let (mut all, mut next): (Vec<_>, _) = (self.children().collect(), 0);
        while let Some(&operation) = all.get(next) {
            all.extend(operation.children());
            next += 1;
        }
        all
    }

    /// An inherent or discardable attribute.
    pub(super) fn attribute(self, name: &str) -> Option<Attribute<'s>> {
        Attribute::unless_null(unsafe { mlirOperationGetAttributeByName(self.0, string(name)) })
    }

    pub(super) fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    pub(super) fn number(self, name: &str) -> Option<i64> {
        self.attribute(name)?.integer()
    }

    /// All attributes, but for the properties of an operation that MLIR does not know.
    pub(super) fn attributes(self) -> Vec<(Cow<'s, str>, Attribute<'s>)> {
        unsafe {
            (0..mlirOperationGetNumAttributes(self.0)).map(|at| named(mlirOperationGetAttribute(self.0, at))).collect()
        }
    }

    pub(super) fn set_attribute(self, name: &str, attribute: Attribute<'s>) {
        unsafe { mlirOperationSetAttributeByName(self.0, string(name), attribute.0) };
    }

    /// The text without regions. It takes time in the size of the whole function.
    pub(super) fn printed(self) -> String {
        self.printed_with(|_| {})
    }

    /// The generic form of a copy that stands alone, so that operands have no names and cost no time.
    pub(super) fn printed_alone(self) -> String {
        let copy = Operation::of(unsafe { mlirOperationClone(self.0) });
        let text = copy.printed_with(|flags| unsafe { mlirOpPrintingFlagsPrintGenericOpForm(flags) });
        unsafe { mlirOperationDestroy(copy.0) };
        text
    }

    fn printed_with(self, configure: impl FnOnce(MlirOpPrintingFlags)) -> String {
        unsafe {
            let flags = mlirOpPrintingFlagsCreate();
            mlirOpPrintingFlagsUseLocalScope(flags);
            mlirOpPrintingFlagsSkipRegions(flags);
            configure(flags);
            let text = printed(|append, all| mlirOperationPrintWithFlags(self.0, flags, append, all));
            mlirOpPrintingFlagsDestroy(flags);
            text
        }
    }
}

impl<'s> Region<'s> {
    pub(super) fn blocks(self) -> impl Iterator<Item = Block<'s>> {
        let first = Block::unless_null(unsafe { mlirRegionGetFirstBlock(self.0) });
        std::iter::successors(first, |block| Block::unless_null(unsafe { mlirBlockGetNextInRegion(block.0) }))
    }
}

impl<'s> Block<'s> {
    pub(super) fn arguments(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirBlockGetNumArguments(self.0) })
            .map(move |index| Value::of(unsafe { mlirBlockGetArgument(self.0, index) }))
    }

    pub(super) fn operations(self) -> impl Iterator<Item = Operation<'s>> {
        let first = Operation::unless_null(unsafe { mlirBlockGetFirstOperation(self.0) });
        std::iter::successors(first, |at| Operation::unless_null(unsafe { mlirOperationGetNextInBlock(at.0) }))
    }
}

impl<'s> Value<'s> {
    pub(super) fn ty(self) -> Type<'s> {
        Type::of(unsafe { mlirValueGetType(self.0) })
    }

    pub(super) fn set_type(self, ty: Type<'s>) {
        unsafe { mlirValueSetType(self.0, ty.0) };
    }
}

/// What a [`Type`] is.
pub(super) enum TypeClass<'s> {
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

impl<'s> Type<'s> {
    pub(super) fn printed(self) -> String {
        printed(|append, all| unsafe { mlirTypePrint(self.0, append, all) })
    }

    pub(super) fn class(self) -> TypeClass<'s> {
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

    /// The type with `map` applied to the memory space of a memref, or of the memrefs in a signature.
    pub(super) fn map_memory_spaces(self, map: &impl Fn(Attribute<'s>) -> Attribute<'s>) -> Type<'s> {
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

    pub(super) fn to_attribute(self) -> Attribute<'s> {
        Attribute::of(unsafe { mlirTypeAttrGet(self.0) })
    }
}

/// The integers or floats of a `dense<…>` attribute, in row-major order.
pub(super) struct Elements<'s> {
    attribute: Attribute<'s>,
    pub(super) element: Type<'s>,
    pub(super) count: u64,
    pub(super) is_splat: bool,
    width: u32,
}

impl<'s> Elements<'s> {
    /// The bytes of element `index`, lowest first.
    pub(super) fn get(&self, index: u64) -> Option<&'s [u8]> {
        let index = (index < self.count).then_some(if self.is_splat { 0 } else { index as usize })?;
        if self.width == 1 {
            return Some(if unsafe { mlirDenseElementsAttrGetBoolValue(self.attribute.0, index as isize) } {
                &[1]
            } else {
                &[0]
            });
        }
        let size = self.width.div_ceil(8) as usize;
        let start = unsafe { mlirDenseElementsAttrGetRawData(self.attribute.0) }.cast::<u8>();
        Some(unsafe { std::slice::from_raw_parts(start.add(index * size), size) })
    }
}

impl<'s> Attribute<'s> {
    pub(super) fn printed(self) -> String {
        printed(|append, all| unsafe { mlirAttributePrint(self.0, append, all) })
    }

    pub(super) fn is_unit(self) -> bool {
        unsafe { mlirAttributeIsAUnit(self.0) }
    }

    /// The type of an integer or float.
    pub(super) fn number_type(self) -> Option<Type<'s>> {
        unsafe {
            (mlirAttributeIsAInteger(self.0) || mlirAttributeIsAFloat(self.0))
                .then(|| Type::of(mlirAttributeGetType(self.0)))
        }
    }

    /// An integer of at most 64 bits. Booleans and unsigned integers are not sign-extended.
    pub(super) fn integer(self) -> Option<i64> {
        let ty = self.number_type()?;
        match ty.class() {
            TypeClass::Integer(1) => Some(unsafe { mlirIntegerAttrGetValueInt(self.0) } & 1),
            TypeClass::Integer(2..=64) if unsafe { mlirIntegerTypeIsUnsigned(ty.0) } => {
                Some(unsafe { mlirIntegerAttrGetValueUInt(self.0) } as i64)
            }
            TypeClass::Integer(2..=64) | TypeClass::Index => Some(unsafe { mlirIntegerAttrGetValueInt(self.0) }),
            _ => None,
        }
    }

    pub(super) fn float(self) -> Option<f64> {
        unsafe { mlirAttributeIsAFloat(self.0).then(|| mlirFloatAttrGetValueDouble(self.0)) }
    }

    pub(super) fn bytes(self) -> Option<&'s [u8]> {
        unsafe { mlirAttributeIsAString(self.0).then(|| bytes(mlirStringAttrGetValue(self.0))) }
    }

    pub(super) fn text(self) -> Option<Cow<'s, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    pub(super) fn symbol(self) -> Option<&'s [u8]> {
        unsafe { mlirAttributeIsAFlatSymbolRef(self.0).then(|| bytes(mlirFlatSymbolRefAttrGetValue(self.0))) }
    }

    pub(super) fn as_type(self) -> Option<Type<'s>> {
        unsafe { mlirAttributeIsAType(self.0).then(|| Type::of(mlirTypeAttrGetValue(self.0))) }
    }

    pub(super) fn items(self) -> Option<Vec<Attribute<'s>>> {
        let item = |index| Attribute::of(unsafe { mlirArrayAttrGetElement(self.0, index) });
        unsafe { mlirAttributeIsAArray(self.0).then(|| (0..mlirArrayAttrGetNumElements(self.0)).map(item).collect()) }
    }

    pub(super) fn entries(self) -> Option<Vec<(Cow<'s, str>, Attribute<'s>)>> {
        let entry = |index| named(unsafe { mlirDictionaryAttrGetElement(self.0, index) });
        unsafe {
            mlirAttributeIsADictionary(self.0)
                .then(|| (0..mlirDictionaryAttrGetNumElements(self.0)).map(entry).collect())
        }
    }

    /// The numbers of an `array<i32: …>` or `array<i64: …>`.
    pub(super) fn numbers(self) -> Option<Vec<i64>> {
        let array = self.0;
        let all = |get: &dyn Fn(isize) -> i64| (0..unsafe { mlirDenseArrayGetNumElements(array) }).map(get).collect();
        unsafe {
            if mlirAttributeIsADenseI32Array(array) {
                return Some(all(&|index| mlirDenseI32ArrayGetElement(array, index).into()));
            }
            mlirAttributeIsADenseI64Array(array).then(|| all(&|index| mlirDenseI64ArrayGetElement(array, index)))
        }
    }

    pub(super) fn elements(self) -> Option<Elements<'s>> {
        unsafe {
            if !mlirAttributeIsADenseElements(self.0) {
                return None;
            }
            let element = Type::of(mlirShapedTypeGetElementType(mlirAttributeGetType(self.0)));
            let width = match element.class() {
                TypeClass::Integer(width @ 1..) => width,
                TypeClass::Index => 64,
                TypeClass::Float => mlirFloatTypeGetWidth(element.0),
                _ => return None,
            };
            let (count, is_splat) =
                (mlirElementsAttrGetNumElements(self.0) as u64, mlirDenseElementsAttrIsSplat(self.0));
            Some(Elements { attribute: self, element, count, is_splat, width })
        }
    }
}

impl<'s> Location<'s> {
    /// The file, line and column of the innermost code that the location stands for.
    pub(super) fn position(self) -> Option<(&'s [u8], u32, u32)> {
        let mut pending = smallvec::SmallVec::<[_; 4]>::from_elem(self.0, 1);
        // Locations share their parts, so a full search of those without a position could take exponential time.
        for _ in 0..spirula_core::limits::NESTING {
            let at = pending.pop()?;
            unsafe {
                if mlirLocationIsAFileLineColRange(at) {
                    let file = bytes(mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(at)));
                    let (line, column) =
                        (mlirLocationFileLineColRangeGetStartLine(at), mlirLocationFileLineColRangeGetStartColumn(at));
                    return Some((file, line as u32, column as u32));
                } else if mlirLocationIsACallSite(at) {
                    pending.extend([mlirLocationCallSiteGetCaller(at), mlirLocationCallSiteGetCallee(at)]);
                } else if mlirLocationIsAName(at) {
                    pending.push(mlirLocationNameGetChildLoc(at));
                } else if mlirLocationIsAFused(at) {
                    let mut parts = vec![at; mlirLocationFusedGetNumLocations(at) as usize];
                    mlirLocationFusedGetLocations(at, parts.as_mut_ptr());
                    pending.extend(parts.into_iter().rev());
                }
            }
        }
        None
    }
}
