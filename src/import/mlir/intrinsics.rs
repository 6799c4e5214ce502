//! Intrinsics. MLIR keeps their immediate arguments as attributes, and the `llvm` dialect as LLVM's operands.

use spirula_core::{Attribute, Result};
use spirula_llvm as llvm;

use super::handles::Operation;
use super::operations::{Imported, Operands};
use super::{Importer, malformed};
use crate::import::common;

/// The attributes that are an intrinsic's last operands, in the order in which any one intrinsic has them.
const IMMEDIATES: [&str; 16] = [
    "is_zero_poison",
    "is_int_min_poison",
    "bit",
    "len",
    "isVolatile",
    "prob",
    "pos",
    "rw",
    "hint",
    "cache",
    "failureKind",
    "lhs_rows",
    "lhs_columns",
    "rhs_columns",
    "rows",
    "columns",
];

/// The attributes that are metadata arguments, and their text by MLIR's number.
const METADATA: [(&str, &str, &[&str]); 2] = [
    ("roundingmode", "round", &["towardzero", "tonearest", "upward", "downward", "tonearestaway", "", "", "dynamic"]),
    ("fpExceptionBehavior", "fpexcept", &["ignore", "maytrap", "strict"]),
];

impl<'s> Importer<'_, 's> {
    /// An operation called `llvm.intr.` and `stem`.
    pub(super) fn intrinsic_operation(
        &mut self,
        operation: Operation<'s>,
        stem: &str,
        mut operands: Operands,
    ) -> Result<Imported> {
        if stem.starts_with("gpu.") {
            return self.gpu_operation(operation, stem, operands);
        }
        let cx = self.cx;
        let mut immediate = |key| {
            let Some(attribute) = operation.attribute(key) else { return Ok(None) };
            let ty = self.ty(attribute.number_type().ok_or_else(|| malformed(key))?)?;
            self.constant(attribute, ty).map(Some)
        };
        for key in IMMEDIATES {
            operands.extend(immediate(key)?);
        }
        // The size comes just before the pointer.
        if let ("invariant.start" | "invariant.end", Some(size)) = (stem, immediate("size")?) {
            operands.insert(operands.len().saturating_sub(1), size);
        }
        if matches!(stem, "masked.load" | "masked.gather") && operands.len() == 2 {
            operands.push(cx.undef(self.result_type(operation)?));
        }
        let mut parameters = self.parameter_attributes(operation, "arg_attrs", &["align"])?;
        parameters.resize(operands.len(), Attribute::EMPTY);
        let pointer = usize::from(matches!(stem, "masked.store" | "masked.scatter"));
        if let (Some(align @ 1..), Some(parameter)) = (operation.number("alignment"), parameters.get_mut(pointer)) {
            *parameter = cx.dictionary(&[("align", cx.int_attribute(align))]);
        }
        let mut attributes = common::with_parameters(cx, Attribute::EMPTY, &parameters);
        for (key, prefix, words) in METADATA {
            if let Some(number) = operation.number(key) {
                let word = words.get(number as usize).ok_or_else(|| malformed(key))?;
                attributes = cx.with_item(attributes, "metadata", cx.str_attribute(&format!("{prefix}.{word}")));
            }
        }
        Ok(self.intrinsic(operation, stem, attributes, operands))
    }

    /// A call to the intrinsic with the full `name`.
    pub(super) fn intrinsic_call(&mut self, call: Operation<'s>, name: &str, operands: Operands) -> Result<Imported> {
        let stem = common::intrinsic_stem(name);
        if common::is_left_out_intrinsic(stem) {
            return Ok(Imported::Nothing);
        }
        let parameters = self.parameter_attributes(call, "arg_attrs", &["align"])?;
        Ok(self.intrinsic(call, stem, common::with_parameters(self.cx, Attribute::EMPTY, &parameters), operands))
    }

    pub(super) fn intrinsic(
        &mut self,
        operation: Operation<'s>,
        stem: &str,
        attributes: Attribute,
        mut operands: Operands,
    ) -> Imported {
        // Operand bundles, which only give an intrinsic's hints, follow the arguments.
        let bundles = operation.attribute("op_bundle_sizes").and_then(|sizes| sizes.numbers()).unwrap_or_default();
        operands.truncate(operands.len().saturating_sub(bundles.iter().sum::<i64>() as usize));
        let attributes = self.cx.with(attributes, "name", self.cx.str_attribute(stem));
        Imported::Op { kind: llvm::Intrinsic, flags: self.flags(operation), attributes, operands }
    }
}
