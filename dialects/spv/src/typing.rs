//! The check that operations are well-typed. It admits any width and vector length, and opaque pointers.

use spirula_core::{Context, Result, Traits, Type, TypeKind, Value, Verification};

use crate::grammar::{Instruction, InstructionSet, OperandCursor, OperandKind};
use crate::{self as spv, pseudo, signature};

pub(crate) fn verify(v: &Verification<'_>) -> Result<()> {
    let (cx, kind, operands) = (v.cx, v.body.kind(v.op), v.operands());
    if let Some((set, instruction)) = Instruction::of(kind) {
        check_grammar(v, set, instruction)?;
    }
    let (result, first, second) = (v.result_type(), v.operand_type(0), v.operand_type(1));
    let is_int = |ty| cx.int_width(ty).is_some();
    let is_pointer = |ty| cx.is_pointer(cx.scalar_type(ty));
    let holds = |pointer, ty| cx.is_pointer(pointer) && pointee(cx, pointer).is_none_or(|pointee| pointee == ty);
    let leads_to = |outer, path: &[Value], inner| {
        let member = member_at(cx, outer, path);
        !path.is_empty()
            && is_in_range(cx, outer, path)
            && member.is_some_and(|member| member == inner || is_opaque(cx, member))
    };
    match kind {
        spv::Load => v.require(holds(first, result), "a pointer to its result's type"),
        spv::Store => v.require(holds(first, second), "a pointer to its object's type"),
        spv::Variable => v.require(cx.is_pointer(result), "a pointer result"),
        spv::AccessChain | spv::InBoundsAccessChain | spv::PtrAccessChain | spv::InBoundsPtrAccessChain => {
            let path = &operands[if matches!(kind, spv::AccessChain | spv::InBoundsAccessChain) { 1 } else { 2 }..];
            let member = pointee(cx, first).map(|outer| member_at(cx, outer, path));
            let fits = member.is_none_or(|member| member.is_some_and(|ty| holds(result, ty) || is_opaque(cx, ty)));
            let has_indices = (1..operands.len()).all(|index| is_int(v.operand_type(index)));
            v.require(
                is_pointer(first) && has_indices && fits,
                "a pointer, and indices that lead to its result's pointee",
            )
        }
        spv::ConvertPtrToU => v.require(is_pointer(first) && is_int(result), "a pointer and an integer result"),
        spv::ConvertUToPtr => v.require(is_int(first) && is_pointer(result), "an integer and a pointer result"),
        spv::PtrCastToGeneric | spv::GenericCastToPtr | spv::GenericCastToPtrExplicit => v.require(
            is_pointer(first) && is_pointer(result) && pointee(cx, first) == pointee(cx, result),
            "a pointer and a result with one pointee",
        ),
        spv::Bitcast => {
            let bits = |ty| cx.scalar_width(ty).map(|width| u64::from(width) * u64::from(cx.lanes(ty).unwrap_or(1)));
            let is_unsized = |ty| is_pointer(ty) || is_opaque(cx, ty);
            v.require(
                is_unsized(first) || is_unsized(result) || (bits(first).is_some() && bits(first) == bits(result)),
                "types of one size",
            )
        }
        spv::CompositeExtract => {
            v.require(leads_to(first, &operands[1..], result), "indices that lead to its result's type")
        }
        spv::CompositeInsert => v.require(
            second == result && leads_to(second, &operands[2..], first),
            "indices that lead to its object's type",
        ),
        spv::CompositeConstruct => {
            v.require(is_opaque(cx, result) || constituents_fit(v), "the members of its result's type")
        }
        spv::VectorShuffle => {
            let lanes = cx.lanes(first).zip(cx.lanes(second)).map_or(0, |(first, second)| u64::from(first + second));
            let is_lane = |&lane: &Value| cx.bits(lane).is_some_and(|lane| lane < lanes || lane == u32::MAX.into());
            let (element, mask) = (cx.scalar_type(first), &operands[2..]);
            let fits = element == cx.scalar_type(second) && result == cx.vector_type(element, mask.len() as u32);
            v.require(lanes > 0 && fits && mask.iter().all(is_lane), "two vectors of like lanes, and a mask in range")
        }
        spv::FunctionCall => {
            let callee = operands.first().and_then(|&callee| v.module.function(cx.symbol(callee)?));
            let arguments = (1..operands.len()).map(|index| v.operand_type(index));
            let fits =
                |(returns, parameters): (Type, &[Type])| returns == result && arguments.eq(parameters.iter().copied());
            v.require(
                callee.map(|callee| cx.signature(callee.ty)).is_some_and(fits),
                "a function, and the types of its signature",
            )
        }
        spv::Return | spv::ReturnValue => {
            v.require(first == cx.signature(v.function.ty).0, "the function's result type")
        }
        spv::BranchConditional => v.require(first == Type::BOOL, "a boolean"),
        spv::Switch => v.require(
            matches!(cx.type_kind(first), TypeKind::Int(2..))
                && v.body.edges(v.op).len() == operands.len()
                && operands[1..].iter().all(|&case| cx.big_bits(case).is_some() && v.body.type_of(cx, case) == first),
            "an integer, a default successor, and a successor for each constant case",
        ),
        pseudo::JoinBits => {
            v.require(is_int(result) && (0..operands.len()).all(|at| is_int(v.operand_type(at))), "integers")
        }
        pseudo::ByteSwap => v.require(cx.int_width(result).is_some_and(|width| width % 8 == 0), "whole bytes"),
        pseudo::ExtractBits => v.require(
            is_int(first) && is_int(result) && cx.bits(operands[1]).is_some(),
            "integers and a constant offset",
        ),
        _ => check_signature(v),
    }
}

/// The instructions that only the emitter may write, from the IR's own structure.
fn is_structural(instruction: &Instruction) -> bool {
    const FAMILIES: &[&str] =
        &["Type", "Constant", "SpecConstant", "Decorat", "MemberDecorate", "Source", "ExecutionMode"];
    FAMILIES
        .iter()
        .any(|family| instruction.name().starts_with(family) && instruction.kind != spv::ConstantFunctionPointerINTEL)
        || instruction.kind < spv::FunctionCall && !matches!(instruction.kind, spv::Nop | spv::Undef)
        || matches!(instruction.kind, spv::Phi | spv::Label)
}

fn check_grammar(v: &Verification<'_>, set: InstructionSet, instruction: &Instruction) -> Result<()> {
    let is_core = set == InstructionSet::Core;
    v.require(
        !(is_core && is_structural(instruction)),
        "to be written as a type, constant, attribute or block argument",
    )?;
    v.require(v.body.results(v.op).len() <= usize::from(!is_core || instruction.has_result), "fewer results")?;
    let labels = match instruction.kind {
        spv::Branch | spv::BranchConditional | spv::Switch => return Ok(()),
        spv::SelectionMerge => 1,
        spv::LoopMerge => 2,
        _ => 0,
    };
    v.require(v.body.edges(v.op).len() == labels, "a successor for each of its labels, and no other")?;
    let mut cursor = OperandCursor::new(&instruction.operands[labels..]);
    for &operand in v.operands() {
        let word = v.cx.bits(operand).and_then(|bits| u32::try_from(bits).ok());
        match cursor.advance() {
            None => return v.require(false, "fewer operands"),
            Some(OperandKind::Id) => {}
            Some(OperandKind::Enum(enumeration)) => match word.and_then(|word| enumeration.decode(word)) {
                Some(enumerants) => cursor.expect_parameters(&enumerants),
                None => return v.require(false, &format!("a constant {}", enumeration.name)),
            },
            Some(_) => v.require(word.is_some(), "constants for its literal operands")?,
        }
    }
    v.require(cursor.may_end(), "more operands")
}

/// Checks an operation against its letters in [`signature`].
fn check_signature(v: &Verification<'_>) -> Result<()> {
    let (cx, kind, count) = (v.cx, v.body.kind(v.op), v.operands().len());
    let info = cx.info(kind);
    let Some(letters) = signature(kind, info.name(), info.traits().contains(Traits::ELEMENTWISE)) else {
        return Ok(());
    };
    let letters = letters.as_bytes();
    let repeats = (count + 1).saturating_sub(letters.len());
    let typed = (0..=count)
        .map(|at| (letters[at.saturating_sub(repeats)], if at < count { v.operand_type(at) } else { v.result_type() }));
    if kind != spv::Select && typed.clone().any(|(_, ty)| is_opaque(cx, ty)) {
        return Ok(());
    }
    let (mut elements, mut lanes) = ([None; 26], None);
    for (letter, ty) in typed {
        let (element, capital) = (cx.scalar_type(ty), letter.to_ascii_uppercase());
        let (is_int, is_float) = (cx.int_width(ty) > Some(1), cx.float_kind(ty).is_some());
        let (fits, wanted) = match capital {
            b'I' | b'J' | b'S' | b'K' => (is_int, "integers"),
            b'F' | b'G' => (is_float, "floats"),
            b'N' | b'M' => (is_int || is_float, "numbers"),
            b'B' | b'C' => (element == Type::BOOL, "booleans"),
            b'T' => (true, ""),
            _ => continue,
        };
        if !fits {
            return v.require(false, &format!("{wanted} where it has `{}`", cx.display_type(ty)));
        }
        let is_alike = capital == b'K' || *elements[usize::from(capital - b'A')].get_or_insert(element) == element;
        let has_its_lanes = match (letter, cx.lanes(ty)) {
            (b'C', None) => true,
            (_, own) if letter == capital => *lanes.get_or_insert(own) == own,
            (_, own) => own.is_none(),
        };
        if !(is_alike && has_its_lanes) {
            return v.require(false, &format!("types that agree, and `{}` does not", cx.display_type(ty)));
        }
    }
    Ok(())
}

/// Whether the type is a dialect's own, such as a cooperative matrix, whose members are not checked.
fn is_opaque(cx: &Context, ty: Type) -> bool {
    matches!(cx.type_kind(cx.scalar_type(ty)), TypeKind::Dialect(..))
}

fn pointee(cx: &Context, pointer: Type) -> Option<Type> {
    match cx.type_kind(pointer) {
        TypeKind::TypedPointer(_, pointee) => Some(pointee),
        _ => None,
    }
}

/// The type that `path` leads to, or the first opaque one on the way.
fn member_at(cx: &Context, outer: Type, path: &[Value]) -> Option<Type> {
    path.iter().try_fold(outer, |ty, &index| match cx.type_kind(ty) {
        TypeKind::Dialect(..) => Some(ty),
        TypeKind::Struct { .. } => cx.member_type(ty, cx.bits(index)?),
        _ => cx.member_type(ty, 0),
    })
}

/// Whether each of the literal indices `path` names a member that exists.
fn is_in_range(cx: &Context, outer: Type, path: &[Value]) -> bool {
    let step = |ty, &index| match (cx.member_count(ty), cx.bits(index)?) {
        (None, _) => Some(ty),
        (Some(count), index) => cx.member_type(ty, index).filter(|_| index < count),
    };
    path.iter().try_fold(outer, step).is_some()
}

fn constituents_fit(v: &Verification<'_>) -> bool {
    let (cx, result) = (v.cx, v.result_type());
    let types = (0..v.operands().len()).map(|index| v.operand_type(index));
    match cx.type_kind(result) {
        TypeKind::Vector(element, lanes) => {
            types.clone().all(|ty| cx.scalar_type(ty) == element)
                && types.map(|ty| cx.lanes(ty).unwrap_or(1)).sum::<u32>() == lanes
        }
        _ => {
            cx.member_count(result) == Some(types.len() as u64)
                && (0..).zip(types).all(|(at, ty)| cx.member_type(result, at) == Some(ty))
        }
    }
}
