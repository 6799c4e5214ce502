//! Safe views of MLIR's objects, which live as long as their [`Session`](super::session::Session).
//!
//! melior's own views panic on text that is not UTF-8, and cannot read the LLVM dialect's types. Here a getter of one
//! class checks the class, and gives `None` for another.

#![allow(unsafe_code)]

mod attributes;
mod editing;
mod types;

use std::borrow::Cow;
use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use mlir_sys::*;

pub(crate) use self::attributes::Elements;
pub(crate) use self::types::{MemRefShape, TypeClass};

macro_rules! handles {
    ($($name:ident($raw:ty);)*) => {$(
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'s>(pub(crate) $raw, PhantomData<&'s ()>);

        impl $name<'_> {
            /// `raw` must live as long as the session.
            pub(crate) fn of(raw: $raw) -> Self {
                $name(raw, PhantomData)
            }

            #[allow(dead_code)]
            pub(crate) fn unless_null(raw: $raw) -> Option<Self> {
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

pub(crate) fn string(text: &str) -> MlirStringRef {
    MlirStringRef { data: text.as_ptr().cast(), length: text.len() }
}

pub(crate) fn bytes<'s>(string: MlirStringRef) -> &'s [u8] {
    if string.length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(string.data.cast(), string.length) } }
}

/// What `print` hands to the callback that it is given.
pub(crate) fn printed(print: impl FnOnce(MlirStringCallback, *mut c_void)) -> String {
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
    pub(crate) fn name(self) -> &'s str {
        str::from_utf8(bytes(unsafe { mlirIdentifierStr(mlirOperationGetName(self.0)) })).unwrap_or_default()
    }

    pub(crate) fn location(self) -> Location<'s> {
        Location::of(unsafe { mlirOperationGetLocation(self.0) })
    }

    pub(crate) fn operands(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirOperationGetNumOperands(self.0) })
            .map(move |index| Value::of(unsafe { mlirOperationGetOperand(self.0, index) }))
    }

    pub(crate) fn results(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirOperationGetNumResults(self.0) })
            .map(move |index| Value::of(unsafe { mlirOperationGetResult(self.0, index) }))
    }

    pub(crate) fn successors(self) -> impl ExactSizeIterator<Item = Block<'s>> {
        (0..unsafe { mlirOperationGetNumSuccessors(self.0) })
            .map(move |index| Block::of(unsafe { mlirOperationGetSuccessor(self.0, index) }))
    }

    pub(crate) fn regions(self) -> impl ExactSizeIterator<Item = Region<'s>> {
        (0..unsafe { mlirOperationGetNumRegions(self.0) })
            .map(move |index| Region::of(unsafe { mlirOperationGetRegion(self.0, index) }))
    }

    /// The operations directly inside.
    pub(crate) fn children(self) -> impl Iterator<Item = Operation<'s>> {
        self.regions().flat_map(Region::blocks).flat_map(Block::operations)
    }

    /// All operations inside, outer ones first.
    pub(crate) fn descendants(self) -> Vec<Operation<'s>> {
        let (mut all, mut next): (Vec<_>, _) = (self.children().collect(), 0);
        while let Some(&operation) = all.get(next) {
            all.extend(operation.children());
            next += 1;
        }
        all
    }

    /// An inherent or discardable attribute.
    pub(crate) fn attribute(self, name: &str) -> Option<Attribute<'s>> {
        Attribute::unless_null(unsafe { mlirOperationGetAttributeByName(self.0, string(name)) })
    }

    pub(crate) fn has(self, name: &str) -> bool {
        self.attribute(name).is_some()
    }

    pub(crate) fn number(self, name: &str) -> Option<i64> {
        self.attribute(name)?.integer()
    }

    /// All attributes, but for the properties of an operation that MLIR does not know.
    pub(crate) fn attributes(self) -> Vec<(Cow<'s, str>, Attribute<'s>)> {
        unsafe {
            (0..mlirOperationGetNumAttributes(self.0)).map(|at| named(mlirOperationGetAttribute(self.0, at))).collect()
        }
    }

    pub(crate) fn set_attribute(self, name: &str, attribute: Attribute<'s>) {
        unsafe { mlirOperationSetAttributeByName(self.0, string(name), attribute.0) };
    }

    /// The text without regions. It takes time in the size of the whole function.
    pub(crate) fn printed(self) -> String {
        self.printed_with(|_| {})
    }

    /// The generic form of a copy that stands alone, so that operands have no names and cost no time.
    pub(crate) fn printed_alone(self) -> String {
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
    pub(crate) fn blocks(self) -> impl Iterator<Item = Block<'s>> {
        let first = Block::unless_null(unsafe { mlirRegionGetFirstBlock(self.0) });
        std::iter::successors(first, |block| Block::unless_null(unsafe { mlirBlockGetNextInRegion(block.0) }))
    }
}

impl<'s> Block<'s> {
    pub(crate) fn arguments(self) -> impl ExactSizeIterator<Item = Value<'s>> {
        (0..unsafe { mlirBlockGetNumArguments(self.0) })
            .map(move |index| Value::of(unsafe { mlirBlockGetArgument(self.0, index) }))
    }

    pub(crate) fn operations(self) -> impl Iterator<Item = Operation<'s>> {
        let first = Operation::unless_null(unsafe { mlirBlockGetFirstOperation(self.0) });
        std::iter::successors(first, |at| Operation::unless_null(unsafe { mlirOperationGetNextInBlock(at.0) }))
    }
}

impl<'s> Value<'s> {
    pub(crate) fn ty(self) -> Type<'s> {
        Type::of(unsafe { mlirValueGetType(self.0) })
    }

    pub(crate) fn users(self) -> impl Iterator<Item = Operation<'s>> {
        let present = |each: MlirOpOperand| (!unsafe { mlirOpOperandIsNull(each) }).then_some(each);
        let next = move |&each: &MlirOpOperand| present(unsafe { mlirOpOperandGetNextUse(each) });
        std::iter::successors(present(unsafe { mlirValueGetFirstUse(self.0) }), next)
            .map(|each| Operation::of(unsafe { mlirOpOperandGetOwner(each) }))
    }

    pub(crate) fn set_type(self, ty: Type<'s>) {
        unsafe { mlirValueSetType(self.0, ty.0) };
    }
}

impl<'s> Location<'s> {
    /// Whether it is fused with a scope of LLVM's debug info, as that of a function compiled with `-g` is.
    pub(crate) fn has_debug_info(self) -> bool {
        unsafe {
            mlirLocationIsAFused(self.0)
                && Attribute::unless_null(mlirLocationFusedGetMetadata(self.0))
                    .is_some_and(|scope| bytes(mlirDialectGetNamespace(mlirAttributeGetDialect(scope.0))) == b"llvm")
        }
    }

    /// The file, line and column of the innermost code that the location stands for.
    pub(crate) fn position(self) -> Option<(&'s [u8], u32, u32)> {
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
