//! Records which parameters of a kernel are one memref.
//!
//! MLIR passes a memref as two pointers, an offset, its sizes and its strides. The first of them gets the attribute
//! `memref`, a dictionary of `element`, `offset`, `sizes` and `strides`, with unit for a number that its type leaves open.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Function};

use super::Importer;
use super::handles::{self, MemRefShape, Operation, TypeClass};
use super::symbols::{is_kernel, symbol_name};

/// By the name of a kernel: its ranked memrefs, each with the position that its first parameter will have.
pub(super) type MemRefs<'s> = FxHashMap<&'s [u8], Vec<(usize, MemRefShape<'s>)>>;

/// Those of the kernels of `unit`, which is not yet converted.
pub(super) fn of_kernels(unit: Operation<'_>) -> MemRefs<'_> {
    unit.children().filter(|&child| is_kernel(child)).map(|kernel| (symbol_name(kernel), of_kernel(kernel))).collect()
}

fn of_kernel(kernel: Operation<'_>) -> Vec<(usize, MemRefShape<'_>)> {
    let signature = kernel.attribute("function_type").and_then(handles::Attribute::as_type);
    let (mut memrefs, mut position) = (Vec::new(), 0);
    for ty in signature.map(handles::Type::inputs).unwrap_or_default() {
        let shape = ty.memref_shape();
        let parameter_count = match (&shape, ty.class()) {
            (Some(shape), _) => 3 + 2 * shape.sizes.len(),
            // Without a rank, it is its rank and the address of its descriptor.
            (None, TypeClass::MemRef) => 2,
            (None, _) => 1,
        };
        memrefs.extend(shape.map(|shape| (position, shape)));
        position += parameter_count;
    }
    memrefs
}

impl<'s> Importer<'_, 's> {
    pub(super) fn describe_memrefs(&mut self, source: Operation<'s>, kernel: &mut Function) {
        let cx = self.cx;
        let Some(memrefs) = self.memrefs.remove(symbol_name(source)).filter(|memrefs| !memrefs.is_empty()) else {
            return;
        };
        let number = |number: &Option<i64>| number.map_or(Attribute::UNIT, |number| cx.int_attribute(number));
        let list = |numbers: &[Option<i64>]| cx.array_attribute(&numbers.iter().map(number).collect::<Vec<_>>());
        let count = cx.signature(kernel.ty).1.len();
        let mut parameters: Vec<_> = (0..count).map(|index| kernel.parameter_attributes(cx, index)).collect();
        for (position, MemRefShape { element, offset, sizes, strides }) in memrefs {
            let mut entries = vec![("offset", number(&offset)), ("sizes", list(&sizes)), ("strides", list(&strides))];
            // An element that has no type here, such as a memref, is left unsaid.
            entries.extend(self.ty(element).ok().map(|ty| ("element", cx.type_attribute(ty))));
            if let Some(first) = parameters.get_mut(position) {
                *first = cx.with(*first, "memref", cx.dictionary(&entries));
            }
        }
        kernel.set_parameter_attributes(cx, &parameters);
    }
}
