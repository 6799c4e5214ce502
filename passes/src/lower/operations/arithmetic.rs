//! Arithmetic and comparisons.

use smallvec::SmallVec;
use spirula_core::{Builder, Flags, Op, OpKind, Value};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, ocl};

use super::Lowering;
use crate::expression::with_code;
use crate::manager::driver::Rewrite;

/// The operation that means the same as `kind` on the same operands, unless they are booleans.
#[inline]
pub(crate) fn direct_equivalent(kind: OpKind) -> Option<OpKind> {
    Some(match kind {
        llvm::Add => spv::IAdd,
        llvm::Sub => spv::ISub,
        llvm::Mul => spv::IMul,
        llvm::UDiv => spv::UDiv,
        llvm::SDiv => spv::SDiv,
        llvm::URem => spv::UMod,
        llvm::SRem => spv::SRem,
        llvm::Shl => spv::ShiftLeftLogical,
        llvm::LShr => spv::ShiftRightLogical,
        llvm::AShr => spv::ShiftRightArithmetic,
        llvm::And => spv::BitwiseAnd,
        llvm::Or => spv::BitwiseOr,
        llvm::Xor => spv::BitwiseXor,
        llvm::FNeg => spv::FNegate,
        llvm::FAdd => spv::FAdd,
        llvm::FSub => spv::FSub,
        llvm::FMul => spv::FMul,
        llvm::FDiv => spv::FDiv,
        llvm::FRem => spv::FRem,
        llvm::Trunc | llvm::ZExt => spv::UConvert,
        llvm::SExt => spv::SConvert,
        llvm::FPTrunc | llvm::FPExt => spv::FConvert,
        llvm::FPToUI => spv::ConvertFToU,
        llvm::FPToSI => spv::ConvertFToS,
        llvm::UIToFP => spv::ConvertUToF,
        llvm::SIToFP => spv::ConvertSToF,
        llvm::PtrToInt => spv::ConvertPtrToU,
        llvm::IntToPtr => spv::ConvertUToPtr,
        llvm::Bitcast => spv::Bitcast,
        llvm::Br => spv::Branch,
        llvm::CondBr => spv::BranchConditional,
        llvm::Return => spv::ReturnValue,
        llvm::Unreachable => spv::Unreachable,
        _ => return None,
    })
}

pub(crate) const INTEGER_COMPARISONS: &[(&str, OpKind)] = &[
    ("eq", spv::IEqual),
    ("ne", spv::INotEqual),
    ("ult", spv::ULessThan),
    ("slt", spv::SLessThan),
    ("ugt", spv::UGreaterThan),
    ("sgt", spv::SGreaterThan),
    ("ule", spv::ULessThanEqual),
    ("sle", spv::SLessThanEqual),
    ("uge", spv::UGreaterThanEqual),
    ("sge", spv::SGreaterThanEqual),
];

pub(crate) const FLOAT_COMPARISONS: &[(&str, OpKind)] = &[
    ("oeq", spv::FOrdEqual),
    ("ogt", spv::FOrdGreaterThan),
    ("oge", spv::FOrdGreaterThanEqual),
    ("olt", spv::FOrdLessThan),
    ("ole", spv::FOrdLessThanEqual),
    ("one", spv::FOrdNotEqual),
    ("ord", spv::Ordered),
    ("ueq", spv::FUnordEqual),
    ("ugt", spv::FUnordGreaterThan),
    ("uge", spv::FUnordGreaterThanEqual),
    ("ult", spv::FUnordLessThan),
    ("ule", spv::FUnordLessThanEqual),
    ("une", spv::FUnordNotEqual),
    ("uno", spv::Unordered),
];

impl Lowering<'_> {
    #[inline]
    pub(super) fn arithmetic(&mut self, builder: &mut Builder<'_>, op: Op, equivalent: OpKind) -> Rewrite {
        let ty = builder.body.result_type(op);
        match (equivalent, builder.body.operands(op)) {
            (spv::BitwiseXor, &[left, right]) if self.is_boolean(ty) && right == self.cx.int(ty, 1) => {
                self.turn_into_with(builder, op, spv::LogicalNot, &[left])
            }
            _ if self.is_boolean(ty) => as_logic(builder, op, equivalent),
            // `OpFRem` is undefined for a zero divisor, where LLVM gives a NaN.
            (spv::FRem, _) if !builder.body.flags(op).contains(Flags::NNAN) => self.turn_into(builder, op, ocl::fmod),
            _ => self.turn_into(builder, op, equivalent),
        }
    }

    pub(super) fn compare_integers(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = self.cx;
        let predicate = cx.get_str(builder.body.attributes(op), "predicate");
        let row = INTEGER_COMPARISONS.iter().find(|row| Some(row.0) == predicate);
        let (Some(&(_, kind)), &[left, right]) = (row, builder.body.operands(op)) else { return Rewrite::Keep };
        let (mut operands, ty) = ([left, right], builder.type_of(left));
        if self.is_boolean(ty) {
            return as_logic(builder, op, kind);
        }
        if cx.is_pointer(cx.scalar_type(ty)) {
            let addresses = cx.shaped_like(ty, self.layout.size_type());
            operands = operands.map(|pointer| builder.op(spv::ConvertPtrToU, addresses, &[pointer]));
        }
        self.turn_into_with(builder, op, kind, &operands)
    }

    pub(super) fn compare_floats(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let predicate = self.cx.get_str(builder.body.attributes(op), "predicate");
        match FLOAT_COMPARISONS.iter().find(|row| Some(row.0) == predicate) {
            Some(&(_, kind)) => self.turn_into(builder, op, kind),
            None => Rewrite::Replace(self.cx.int(builder.body.result_type(op), (predicate == Some("true")).into())),
        }
    }
}

/// Builds `op`, which takes or gives booleans, as the integer operation `kind`. The expression builder makes that logic.
pub(super) fn as_logic(builder: &mut Builder<'_>, op: Op, kind: OpKind) -> Rewrite {
    let (ty, operands) = (builder.body.result_type(op), SmallVec::<[Value; 2]>::from(builder.body.operands(op)));
    Rewrite::Replace(with_code(builder, |code| code.op(kind, ty, &operands).value))
}
