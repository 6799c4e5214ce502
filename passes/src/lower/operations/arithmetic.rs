//! Arithmetic and comparisons. SPIR-V's boolean is no integer, so `i1` has forms of its own.

use spirula_core::{Builder, Flags, FloatKind, Op, OpKind, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::Lowering;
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

/// A predicate, its operation on integers, and on booleans: the operation and which operand it takes negated. As a
/// signed number, true is -1.
pub(crate) const INTEGER_COMPARISONS: &[(&str, OpKind, OpKind, Option<usize>)] = &[
    ("eq", spv::IEqual, spv::LogicalEqual, None),
    ("ne", spv::INotEqual, spv::LogicalNotEqual, None),
    ("ult", spv::ULessThan, spv::LogicalAnd, Some(0)),
    ("slt", spv::SLessThan, spv::LogicalAnd, Some(1)),
    ("ugt", spv::UGreaterThan, spv::LogicalAnd, Some(1)),
    ("sgt", spv::SGreaterThan, spv::LogicalAnd, Some(0)),
    ("ule", spv::ULessThanEqual, spv::LogicalOr, Some(0)),
    ("sle", spv::SLessThanEqual, spv::LogicalOr, Some(1)),
    ("uge", spv::UGreaterThanEqual, spv::LogicalOr, Some(1)),
    ("sge", spv::SGreaterThanEqual, spv::LogicalOr, Some(0)),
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
        if self.is_boolean(ty) {
            return self.boolean_arithmetic(builder, op);
        }
        if equivalent != spv::FConvert && self.is_bfloat(ty) {
            let operands = self.widened_operands(builder, op);
            let wide = builder.op_with_flags(
                equivalent,
                builder.body.flags(op),
                self.cx.shaped_like(ty, Type::F32),
                &operands,
            );
            return Rewrite::Replace(builder.op(spv::FConvert, ty, &[wide]));
        }
        self.turn_into(builder, op, equivalent)
    }

    fn is_bfloat(&self, ty: Type) -> bool {
        self.cx.float_kind(ty) == Some(FloatKind::BFloat)
    }

    /// SPIR-V has no arithmetic on `bfloat`. A `float` has over twice its precision, so rounding twice changes nothing.
    fn widened_operands(&self, builder: &mut Builder<'_>, op: Op) -> Vec<Value> {
        let operands = builder.body.operands(op).to_vec();
        let widen =
            |operand| builder.op(spv::FConvert, self.cx.shaped_like(builder.type_of(operand), Type::F32), &[operand]);
        operands.into_iter().map(widen).collect()
    }

    /// The only defined divisor is 1, and the only defined shift is by 0.
    fn boolean_arithmetic(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let ty = builder.body.result_type(op);
        let &[left, right] = builder.body.operands(op) else { return Rewrite::Keep };
        builder.body.set_flags(op, Flags::empty());
        match builder.body.kind(op) {
            llvm::Xor if right == self.cx.int(ty, 1) => self.turn_into_with(builder, op, spv::LogicalNot, &[left]),
            llvm::Add | llvm::Sub | llvm::Xor => self.turn_into(builder, op, spv::LogicalNotEqual),
            llvm::Mul | llvm::And => self.turn_into(builder, op, spv::LogicalAnd),
            llvm::Or => self.turn_into(builder, op, spv::LogicalOr),
            llvm::URem | llvm::SRem => Rewrite::Replace(self.cx.zero(ty)),
            _ => Rewrite::Replace(left),
        }
    }

    pub(super) fn compare_integers(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = self.cx;
        let predicate = cx.get_str(builder.body.attributes(op), "predicate");
        let row = INTEGER_COMPARISONS.iter().find(|row| Some(row.0) == predicate);
        let (Some(&(_, on_integers, on_booleans, negated)), &[left, right]) = (row, builder.body.operands(op)) else {
            return Rewrite::Keep;
        };
        let (mut operands, ty) = ([left, right], builder.type_of(left));
        if self.is_boolean(ty) {
            if let Some(index) = negated {
                operands[index] = builder.unary(spv::LogicalNot, operands[index]);
            }
            return self.turn_into_with(builder, op, on_booleans, &operands);
        }
        if cx.is_pointer(cx.scalar_type(ty)) {
            operands =
                operands.map(|pointer| builder.op(spv::ConvertPtrToU, cx.shaped_like(ty, self.size_type), &[pointer]));
        }
        self.turn_into_with(builder, op, on_integers, &operands)
    }

    pub(super) fn compare_floats(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let predicate = self.cx.get_str(builder.body.attributes(op), "predicate");
        let Some(&(_, kind)) = FLOAT_COMPARISONS.iter().find(|row| Some(row.0) == predicate) else {
            return Rewrite::Replace(self.cx.int(builder.body.result_type(op), (predicate == Some("true")).into()));
        };
        if self.is_bfloat(builder.type_of(builder.body.operands(op)[0])) {
            let operands = self.widened_operands(builder, op);
            builder.body.set_operands(op, &operands);
        }
        self.turn_into(builder, op, kind)
    }
}
