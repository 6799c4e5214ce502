//! Constants and constant expressions.

use llvm_sys::LLVMValueKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use num_bigint::BigInt;
use spirula_core::{Attribute, ConstantKind, Error, Flags, Result, Type, Value};
use spirula_llvm as llvm;

use super::instructions::op_kind;
use super::{Importer, text};
use crate::import::common::{self, Nested, check_nesting};

impl Importer<'_> {
    #[inline]
    pub(super) fn constant(&mut self, constant: LLVMValueRef) -> Result<Value> {
        match self.constants.get(&constant) {
            Some(known) => Ok(known.item),
            None => Ok(self.nested_constant(constant, 0)?.item),
        }
    }

    fn nested_constant(&mut self, constant: LLVMValueRef, depth: usize) -> Result<Nested<Value>> {
        if let Some(&known) = self.constants.get(&constant) {
            return Ok(known);
        }
        check_nesting(depth, "constants")?;
        let nested = self.new_constant(constant, depth)?;
        check_nesting(nested.height, "constants")?;
        self.constants.insert(constant, nested);
        Ok(nested)
    }

    fn new_constant(&mut self, constant: LLVMValueRef, depth: usize) -> Result<Nested<Value>> {
        let (cx, ty) = (self.cx, self.type_of(constant)?);
        let mut height = 0;
        let mut operands = || {
            (0..unsafe { LLVMGetNumOperands(constant) } as u32)
                .map(|index| self.nested_constant(unsafe { LLVMGetOperand(constant, index) }, depth + 1))
                .map(|operand| Ok(operand?.within(&mut height)))
                .collect::<Result<Vec<Value>>>()
        };
        let item = match unsafe { LLVMGetValueKind(constant) } {
            LLVMConstantIntValueKind | LLVMConstantFPValueKind => self.number(constant, ty)?,
            LLVMUndefValueValueKind => cx.undef(ty),
            LLVMPoisonValueKind => cx.poison(ty),
            LLVMConstantAggregateZeroValueKind | LLVMConstantPointerNullValueKind | LLVMConstantTargetNoneValueKind => {
                cx.zero(ty)
            }
            LLVMConstantDataArrayValueKind | LLVMConstantDataVectorValueKind => self.packed_numbers(constant, ty),
            LLVMConstantArrayValueKind | LLVMConstantStructValueKind | LLVMConstantVectorValueKind => {
                cx.composite(ty, &operands()?)
            }
            LLVMConstantExprValueKind => {
                let operands = operands()?;
                self.expression(constant, ty, &operands)?
            }
            LLVMGlobalAliasValueKind => {
                return self.nested_constant(unsafe { LLVMAliasGetAliasee(constant) }, depth + 1);
            }
            LLVMInlineAsmValueKind => return Err(common::inline_assembly()),
            LLVMBlockAddressValueKind => return Err(common::computed_goto()),
            LLVMFunctionValueKind | LLVMGlobalVariableValueKind => {
                let name = text::name_of(constant);
                return Err(Error::unsupported(format!("`@{name}` is LLVM's own, and has no address in SPIR-V")));
            }
            _ => return Err(unsupported_constant(constant)),
        };
        Ok(Nested { item, height })
    }

    /// An integer or float, which may stand for every lane of a vector.
    fn number(&mut self, constant: LLVMValueRef, ty: Type) -> Result<Value> {
        let cx = self.cx;
        if cx.lanes(ty).is_some() {
            return Ok(cx.splat(ty, self.constant(unsafe { LLVMGetAggregateElement(constant, 0) })?));
        }
        let width = cx.scalar_width(ty).unwrap_or(64);
        if width <= 64 {
            // Through its bits, a float keeps the payload of a signalling NaN.
            let integer = unsafe { LLVMConstBitCast(constant, LLVMIntTypeInContext(self.reader.context, width)) };
            return Ok(cx.int(ty, unsafe { LLVMConstIntGetZExtValue(integer) }));
        }
        // The C API gives wider integers only as text.
        let number = text::printed(constant).rsplit(' ').next().and_then(|digits| digits.parse::<BigInt>().ok());
        Ok(common::big_constant(cx, ty, &number.ok_or_else(|| unsupported_constant(constant))?))
    }

    /// An array or vector that LLVM keeps as bytes, so that no LLVM constant is made for each element.
    fn packed_numbers(&self, constant: LLVMValueRef, ty: Type) -> Value {
        let cx = self.cx;
        let element = cx.member_type(ty, 0).unwrap_or(Type::I8);
        let bytes = text::counted_bytes::<usize>(|size| unsafe { LLVMGetRawDataValues(constant, size as _) });
        let number = |bytes: &[u8]| {
            let bits = match *bytes {
                [a] => a.into(),
                [a, b] => u16::from_ne_bytes([a, b]).into(),
                [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
                _ => u64::from_ne_bytes(bytes.try_into().unwrap_or_default()),
            };
            cx.intern_constant(element, ConstantKind::Bits(bits))
        };
        let size = cx.scalar_width(element).unwrap_or(8) as usize / 8;
        cx.composite(ty, &bytes.chunks_exact(size).map(number).collect::<Vec<_>>())
    }

    fn expression(&mut self, constant: LLVMValueRef, ty: Type, operands: &[Value]) -> Result<Value> {
        let kind = op_kind(unsafe { LLVMGetConstOpcode(constant) })?;
        let (flags, attributes) = match kind {
            llvm::GetElementPtr => self.address_details(constant)?,
            // The C API cannot read a constant shuffle's mask, and LLVM folds all but those of scalable vectors.
            llvm::ShuffleVector => return Err(unsupported_constant(constant)),
            _ => (Flags::empty(), Attribute::EMPTY),
        };
        Ok(self.cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands }))
    }
}

fn unsupported_constant(constant: LLVMValueRef) -> Error {
    Error::unsupported(format!("the constant `{}` has no form in SPIR-V", text::printed(constant)))
}
