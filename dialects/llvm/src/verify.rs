//! The typing rules of the operations.

use spirula_core::{Attribute, Context, Result, Type, TypeKind, Verification};

use crate as llvm;

const INTEGER_PREDICATES: &[&str] = &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true",
];
const ORDERINGS: &[&str] = &["unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];

pub(crate) fn verify(v: &Verification<'_>) -> Result<()> {
    let (cx, kind, attributes) = (v.cx, v.body.kind(v.op), v.body.attributes(v.op));
    let (result, first, second) = (v.result_type(), v.operand_type(0), v.operand_type(1));
    let is_int = |ty| cx.int_width(ty).is_some();
    let is_float = |ty| cx.float_kind(ty).is_some();
    let is_pointer = |ty| cx.is_pointer(cx.scalar_type(ty));
    let is_index = |ty| matches!(cx.type_kind(ty), TypeKind::Int(_));
    let is_among = |key, allowed: &[&str]| cx.get_str(attributes, key).is_some_and(|text| allowed.contains(&text));
    let cast = |holds: bool, what| v.require(holds && cx.lanes(first) == cx.lanes(result), what);
    let compares = first == second && result == cx.shaped_like(first, Type::BOOL);
    for key in ["ordering", "failure_ordering"] {
        v.require(cx.get(attributes, key).is_none() || is_among(key, ORDERINGS), "an atomic ordering")?;
    }
    let is_alignment = |align| cx.as_int(align).is_some_and(|bytes| bytes.count_ones() == 1 && bytes > 0);
    v.require(cx.get(attributes, "align").is_none_or(is_alignment), "an alignment that is a power of two")?;
    match kind {
        llvm::Add
        | llvm::Sub
        | llvm::Mul
        | llvm::UDiv
        | llvm::SDiv
        | llvm::URem
        | llvm::SRem
        | llvm::Shl
        | llvm::LShr
        | llvm::AShr
        | llvm::And
        | llvm::Or
        | llvm::Xor => v.require(is_int(result), "integers"),
        llvm::FNeg | llvm::FAdd | llvm::FSub | llvm::FMul | llvm::FDiv | llvm::FRem => {
            v.require(is_float(result), "floats")
        }
        llvm::ICmp => v.require(
            compares && (is_int(first) || is_pointer(first)) && is_among("predicate", INTEGER_PREDICATES),
            "a predicate, two like integers or pointers, and a boolean result",
        ),
        llvm::FCmp => v.require(
            compares && is_float(first) && is_among("predicate", FLOAT_PREDICATES),
            "a predicate, two like floats, and a boolean result",
        ),
        llvm::Select => v.require(
            (first == Type::BOOL || first == cx.shaped_like(result, Type::BOOL))
                && second == result
                && v.operand_type(2) == result,
            "a boolean and two values of its result's type",
        ),
        llvm::Trunc => cast(is_int(result) && cx.int_width(first) > cx.int_width(result), "a narrower integer result"),
        llvm::ZExt | llvm::SExt => {
            cast(is_int(first) && cx.int_width(first) < cx.int_width(result), "a wider integer result")
        }
        llvm::FPTrunc | llvm::FPExt => cast(is_float(first) && is_float(result) && first != result, "two float types"),
        llvm::FPToUI | llvm::FPToSI => cast(is_float(first) && is_int(result), "a float and an integer result"),
        llvm::UIToFP | llvm::SIToFP => cast(is_int(first) && is_float(result), "an integer and a float result"),
        llvm::PtrToInt => cast(is_pointer(first) && is_int(result), "a pointer and an integer result"),
        llvm::IntToPtr => cast(is_int(first) && is_pointer(result), "an integer and a pointer result"),
        llvm::AddrSpaceCast => cast(is_pointer(first) && is_pointer(result), "a pointer and a pointer result"),
        llvm::Bitcast => {
            let bits = |ty| cx.scalar_width(ty).map(|width| u64::from(width) * u64::from(cx.lanes(ty).unwrap_or(1)));
            v.require(
                bits(first) == bits(result) && (bits(first).is_some() || is_pointer(first) == is_pointer(result)),
                "types of one size",
            )
        }
        llvm::ExtractElement => v.require(
            cx.lanes(first).is_some() && cx.scalar_type(first) == result && is_index(second),
            "a vector of its result's type and an index",
        ),
        llvm::InsertElement => v.require(
            cx.lanes(first).is_some()
                && first == result
                && cx.scalar_type(first) == second
                && is_index(v.operand_type(2)),
            "a vector, an element and an index",
        ),
        llvm::ShuffleVector => {
            let (mask, lanes) = (cx.get_items(attributes, "mask"), i64::from(cx.lanes(first).unwrap_or(0)));
            let is_in_range =
                mask.iter().all(|&lane| cx.as_int(lane).is_some_and(|lane| (-1..2 * lanes).contains(&lane)));
            let wanted = cx.vector_type(cx.scalar_type(first), mask.len() as u32);
            v.require(
                lanes > 0 && first == second && is_in_range && result == wanted,
                "two like vectors and a mask in range",
            )
        }
        llvm::ExtractValue => {
            v.require(member_at(cx, first, attributes) == Some(result), "indices that lead to its result's type")
        }
        llvm::InsertValue => v.require(
            first == result && member_at(cx, first, attributes) == Some(second),
            "indices that lead to its value's type",
        ),
        llvm::Alloca => v.require(
            is_index(first)
                && cx.is_pointer(result)
                && cx.get_type(attributes, "element").is_some_and(|ty| ty != Type::VOID),
            "a count, an element type and a pointer result",
        ),
        llvm::Load | llvm::Store => v.require(cx.is_pointer(first), "a pointer"),
        llvm::AtomicRmw => {
            v.require(cx.is_pointer(first) && second == result, "a pointer and a value of its result's type")
        }
        llvm::CmpXchg => v.require(
            cx.is_pointer(first) && second == v.operand_type(2) && result == cx.struct_type(&[second, Type::BOOL]),
            "a pointer, two like values, and a pair as its result",
        ),
        llvm::GetElementPtr => v.require(
            is_pointer(first) && cx.scalar_type(first) == cx.scalar_type(result) && indices_fit(v),
            "a pointer, and indices that fit its element type",
        ),
        llvm::Call => verify_call(v),
        llvm::Intrinsic => v.require(cx.get_str(attributes, "name").is_some(), "the attribute `name`"),
        llvm::CondBr => v.require(first == Type::BOOL, "a boolean"),
        llvm::Switch => v.require(
            is_index(first)
                && v.body.edges(v.op).len() == v.operands().len()
                && v.operands()[1..]
                    .iter()
                    .all(|&case| cx.big_bits(case).is_some() && v.body.type_of(cx, case) == first),
            "an integer, a default successor, and a successor for each constant case",
        ),
        llvm::Return => {
            v.require(v.operands().len() < 2 && first == cx.signature(v.function.ty).0, "the function's result type")
        }
        _ => Ok(()),
    }
}

fn member_at(cx: &Context, aggregate: Type, attributes: Attribute) -> Option<Type> {
    let indices = cx.get_items(attributes, "indices");
    indices.first()?;
    indices.iter().try_fold(aggregate, |ty, &index| {
        let index = u64::try_from(cx.as_int(index)?).ok()?;
        (index < cx.member_count(ty)? && cx.lanes(ty).is_none()).then(|| cx.member_type(ty, index))?
    })
}

fn indices_fit(v: &Verification<'_>) -> bool {
    let cx = v.cx;
    let lanes_fit =
        |index| cx.lanes(v.operand_type(index)).is_none_or(|lanes| Some(lanes) == cx.lanes(v.result_type()));
    let step = |ty, &index| match cx.type_kind(ty) {
        TypeKind::Struct { .. } => cx.member_type(ty, cx.bits(cx.splat_value(index)?)?),
        _ => cx.member_type(ty, 0),
    };
    let element = cx.get_type(v.body.attributes(v.op), "element");
    (0..v.operands().len())
        .all(|index| lanes_fit(index) && (index == 0 || cx.int_width(v.operand_type(index)).is_some()))
        && element.and_then(|element| v.operands().iter().skip(2).try_fold(element, step)).is_some()
}

/// A call whose types differ from its callee's is valid LLVM, so lowering judges that.
fn verify_call(v: &Verification<'_>) -> Result<()> {
    v.require(v.cx.is_pointer(v.operand_type(0)) && v.body.results(v.op).len() < 2, "a callee, and one result at most")
}
