//! Views of attributes.

use std::borrow::Cow;

use mlir_sys::*;

use super::{Attribute, Type, TypeClass, bytes, named, printed};

/// The integers or floats of a `dense<…>` attribute, in row-major order.
pub(crate) struct Elements<'s> {
    attribute: Attribute<'s>,
    pub(crate) element: Type<'s>,
    pub(crate) count: u64,
    pub(crate) is_splat: bool,
    width: u32,
}

impl<'s> Elements<'s> {
    /// The bytes of element `index`, lowest first.
    pub(crate) fn get(&self, index: u64) -> Option<&'s [u8]> {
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
    pub(crate) fn printed(self) -> String {
        printed(|append, all| unsafe { mlirAttributePrint(self.0, append, all) })
    }

    pub(crate) fn is_unit(self) -> bool {
        unsafe { mlirAttributeIsAUnit(self.0) }
    }

    /// The type of an integer or float.
    pub(crate) fn number_type(self) -> Option<Type<'s>> {
        unsafe {
            (mlirAttributeIsAInteger(self.0) || mlirAttributeIsAFloat(self.0))
                .then(|| Type::of(mlirAttributeGetType(self.0)))
        }
    }

    /// An integer of at most 64 bits. Booleans and unsigned integers are not sign-extended.
    pub(crate) fn integer(self) -> Option<i64> {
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

    pub(crate) fn float(self) -> Option<f64> {
        unsafe { mlirAttributeIsAFloat(self.0).then(|| mlirFloatAttrGetValueDouble(self.0)) }
    }

    pub(crate) fn bytes(self) -> Option<&'s [u8]> {
        unsafe { mlirAttributeIsAString(self.0).then(|| bytes(mlirStringAttrGetValue(self.0))) }
    }

    pub(crate) fn text(self) -> Option<Cow<'s, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    pub(crate) fn symbol(self) -> Option<&'s [u8]> {
        unsafe { mlirAttributeIsAFlatSymbolRef(self.0).then(|| bytes(mlirFlatSymbolRefAttrGetValue(self.0))) }
    }

    pub(crate) fn as_type(self) -> Option<Type<'s>> {
        unsafe { mlirAttributeIsAType(self.0).then(|| Type::of(mlirTypeAttrGetValue(self.0))) }
    }

    pub(crate) fn items(self) -> Option<Vec<Attribute<'s>>> {
        let item = |index| Attribute::of(unsafe { mlirArrayAttrGetElement(self.0, index) });
        unsafe { mlirAttributeIsAArray(self.0).then(|| (0..mlirArrayAttrGetNumElements(self.0)).map(item).collect()) }
    }

    pub(crate) fn entries(self) -> Option<Vec<(Cow<'s, str>, Attribute<'s>)>> {
        let entry = |index| named(unsafe { mlirDictionaryAttrGetElement(self.0, index) });
        unsafe {
            mlirAttributeIsADictionary(self.0)
                .then(|| (0..mlirDictionaryAttrGetNumElements(self.0)).map(entry).collect())
        }
    }

    /// The numbers of an `array<i32: …>` or `array<i64: …>`.
    pub(crate) fn numbers(self) -> Option<Vec<i64>> {
        let array = self.0;
        let all = |get: &dyn Fn(isize) -> i64| (0..unsafe { mlirDenseArrayGetNumElements(array) }).map(get).collect();
        unsafe {
            if mlirAttributeIsADenseI32Array(array) {
                return Some(all(&|index| mlirDenseI32ArrayGetElement(array, index).into()));
            }
            mlirAttributeIsADenseI64Array(array).then(|| all(&|index| mlirDenseI64ArrayGetElement(array, index)))
        }
    }

    pub(crate) fn elements(self) -> Option<Elements<'s>> {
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
