//! The instructions that are LLVM's own: arithmetic, comparisons, casts, calls and branches.

use rustc_hash::FxHashMap;
use spirula_core::{Context, Flags, OpKind, Result, Traits, Type, TypeKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use super::site::{CONVERSIONS, Site};
use crate::lower::operations::{FLOAT_COMPARISONS, INTEGER_COMPARISONS, direct_equivalent};
use crate::manager::driver::Rewrite;

/// The equivalents that lowering does not find by its tables, each with its predicate.
const OTHERS: &[(OpKind, OpKind, Option<&str>)] = &[
    (spv::LogicalAnd, llvm::And, None),
    (spv::LogicalOr, llvm::Or, None),
    (spv::LogicalEqual, llvm::ICmp, Some("eq")),
    (spv::LogicalNotEqual, llvm::ICmp, Some("ne")),
    (spv::LessOrGreater, llvm::FCmp, Some("one")),
    (spv::Select, llvm::Select, None),
    (spv::VectorExtractDynamic, llvm::ExtractElement, None),
    (spv::VectorInsertDynamic, llvm::InsertElement, None),
    (spv::FunctionCall, llvm::Call, None),
    (spv::FunctionPointerCallINTEL, llvm::Call, None),
    (spv::Switch, llvm::Switch, None),
    (spv::Return, llvm::Return, None),
];

/// The instructions that are intrinsics of the same operands, which all have one type.
const INTRINSICS: &[(OpKind, &str)] = &[
    (spv::BitReverse, "bitreverse"),
    (spv::ExpectKHR, "expect"),
    (spv::AssumeTrueKHR, "assume"),
    (spv::ArithmeticFenceEXT, "arithmetic.fence"),
];

/// The tables of lowering, read backwards.
pub(super) struct Equivalents(FxHashMap<OpKind, (OpKind, Option<&'static str>)>);

impl Equivalents {
    pub(super) fn new() -> Equivalents {
        let direct = llvm::DIALECT.ops().filter_map(|(kind, _)| Some((direct_equivalent(kind)?, kind, None)));
        let integers = INTEGER_COMPARISONS.iter().map(|row| (row.1, llvm::ICmp, Some(row.0)));
        let floats = FLOAT_COMPARISONS.iter().map(|row| (row.1, llvm::FCmp, Some(row.0)));
        let rows = direct.chain(integers).chain(floats).chain(OTHERS.iter().copied());
        Equivalents(rows.map(|(kind, equivalent, predicate)| (kind, (equivalent, predicate))).collect())
    }

    /// The operation that does to an operand of type `from` what `kind` does, and its predicate.
    pub(super) fn get(
        &self,
        cx: &Context,
        kind: OpKind,
        from: Type,
        to: Type,
    ) -> Option<(OpKind, Option<&'static str>)> {
        let narrows = cx.scalar_width(from) > cx.scalar_width(to);
        match kind {
            spv::UConvert | spv::SConvert if narrows => Some((llvm::Trunc, None)),
            spv::UConvert => Some((llvm::ZExt, None)),
            spv::FConvert => Some((if narrows { llvm::FPTrunc } else { llvm::FPExt }, None)),
            _ => self.0.get(&kind).copied(),
        }
    }
}

/// Raises the operation if LLVM needs no builtin for it.
pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Option<Rewrite>> {
    let (cx, kind, ty, op) = (site.cx, site.kind, site.result, site.op);
    let first = site.operands.first().map_or(Type::VOID, |&first| site.type_of(first));
    let flags = site.builder.body.flags(op);
    if CONVERSIONS.contains(&kind) && !site.conversion_suffixes(false).is_empty() {
        return Ok(None);
    }
    // LLVM only moves values of target types, such as cooperative matrices, and computes nothing with them.
    let is_opaque = |ty| matches!(cx.type_kind(ty), TypeKind::Dialect(..));
    if kind != spv::Select && cx.has_traits(kind, Traits::PURE) && (is_opaque(first) || is_opaque(ty)) {
        return Ok(None);
    }
    if let Some(&(_, name)) = INTRINSICS.iter().find(|row| row.0 == kind) {
        let (wanted, is_float) = (if ty == Type::VOID { Type::BOOL } else { ty }, kind == spv::ArithmeticFenceEXT);
        let is_number = if is_float { cx.float_kind(wanted).is_some() } else { cx.int_width(wanted).is_some() };
        if !is_number || site.operands.iter().any(|&operand| site.type_of(operand) != wanted) {
            return Err(site.malformed());
        }
        return Ok(Some(site.intrinsic(name, ty, &site.operands.clone()).map_or(Rewrite::Erase, Rewrite::Replace)));
    }
    let value = match (kind, &site.operands[..]) {
        (spv::UConvert | spv::SConvert | spv::FConvert, &[value]) if first == ty => value,
        // LLVM's casts change the width, and two formats of one width both fit a `float`.
        (spv::FConvert, &[value]) if cx.scalar_width(first) == cx.scalar_width(ty) => {
            let wide = site.builder.op(llvm::FPExt, cx.shaped_like(ty, Type::F32), &[value]);
            site.builder.op(llvm::FPTrunc, ty, &[wide])
        }
        (spv::SNegate, &[value]) => {
            site.builder.op_with_flags(llvm::Sub, flags & Flags::NSW, ty, &[cx.zero(ty), value])
        }
        (spv::Not | spv::LogicalNot, &[value]) if cx.int_width(ty).is_some() => {
            site.builder.binary(llvm::Xor, value, cx.signed_int(ty, -1))
        }
        (spv::BitCount, &[value]) if cx.int_width(first).is_some() => {
            let count = site.intrinsic("ctpop", first, &[value]).ok_or_else(|| site.malformed())?;
            site.resize(count, ty, false)
        }
        (spv::SMod | spv::FMod, &[left, right]) => modulus(site, left, right),
        (spv::VectorTimesScalar, &[vector, scalar]) => {
            let factors = site.vector(ty, &vec![scalar; cx.lanes(ty).unwrap_or(1) as usize]);
            site.builder.op_with_flags(llvm::FMul, flags, ty, &[vector, factors])
        }
        // Shifting too far gives some value in SPIR-V, and in LLVM poison, which spreads.
        (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic, &[value, amount])
            if !is_in_range(site, amount) =>
        {
            let (shift, _) = site.lifter.equivalents.get(cx, kind, first, ty).ok_or_else(|| site.malformed())?;
            let shifted = site.builder.op_with_flags(shift, flags, ty, &[value, amount]);
            site.builder.unary(llvm::Freeze, shifted)
        }
        _ => {
            let Some((equivalent, predicate)) = site.lifter.equivalents.get(cx, kind, first, ty) else {
                return Ok(None);
            };
            let kept = site.kept_attributes();
            let attributes =
                predicate.map_or(kept, |predicate| cx.with(kept, "predicate", cx.str_attribute(predicate)));
            site.builder.body.set_kind(op, equivalent);
            site.builder.body.set_attributes(op, attributes);
            return Ok(Some(Rewrite::Keep));
        }
    };
    if site.type_of(value) == ty { Ok(Some(Rewrite::Replace(value))) } else { Err(site.malformed()) }
}

/// Whether `amount` is a constant less than the width, or is masked with one.
fn is_in_range(site: &Site<'_, '_>, amount: Value) -> bool {
    let (cx, body) = (site.cx, &*site.builder.body);
    let width = cx.int_width(site.result).unwrap_or(0);
    let is_small =
        |&value: &Value| cx.splat_value(value).and_then(|lane| cx.bits(lane)).is_some_and(|bits| bits < width.into());
    is_small(&amount)
        || body
            .defining_op(amount)
            .is_some_and(|op| body.kind(op) == llvm::And && body.operands(op).iter().any(is_small))
}

/// The remainder with the sign of `right`.
fn modulus(site: &mut Site<'_, '_>, left: Value, right: Value) -> Value {
    let (ty, zero) = (site.result, site.cx.zero(site.result));
    let (remainder, add, compare, less, unequal) = match site.kind {
        spv::SMod => (llvm::SRem, llvm::Add, llvm::ICmp, "slt", "ne"),
        _ => (llvm::FRem, llvm::FAdd, llvm::FCmp, "olt", "one"),
    };
    let remainder = site.builder.op(remainder, ty, &[left, right]);
    let [first_sign, second_sign] = [remainder, right].map(|value| site.compare(compare, less, value, zero));
    let (signs_differ, is_left) =
        (site.builder.binary(llvm::Xor, first_sign, second_sign), site.compare(compare, unequal, remainder, zero));
    let (is_wrong, moved) =
        (site.builder.binary(llvm::And, signs_differ, is_left), site.builder.binary(add, remainder, right));
    site.builder.op(llvm::Select, ty, &[is_wrong, moved, remainder])
}
