//! What each operation asks of the pointers that it uses.

use spirula_core::{Body, Context, Op, OpKind, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use crate::lower::requirements::is_atomic;

/// What an operation asks of one pointer operand.
pub(super) enum Need {
    /// Any pointee will do.
    Nothing,
    /// This pointee, whose own opaque pointers are still to be converted.
    Pointee(Type),
    /// The type of this value as its pointee.
    Holds(Value),
    /// The same pointee as this pointer.
    SameAs(Value),
    /// The default pointee, because it goes into an aggregate.
    Default,
}

/// For all but calls, returns and `getelementptr`.
pub(super) fn need(cx: &Context, body: &Body, op: Op, index: usize) -> Need {
    let (kind, operands) = (body.kind(op), body.operands(op));
    let holds = |value: Option<Value>| value.map_or(Need::Nothing, Need::Holds);
    match (kind, index) {
        (llvm::Load | spv::Load, 0) => return holds(body.result(op)),
        (llvm::Store | spv::Store, 0) => return holds(operands.get(1).copied()),
        (llvm::Store | spv::Store, _) => return Need::Nothing,
        _ => {}
    }
    if let Some(pointee) = cx.get_items(body.attributes(op), "pointees").get(index).and_then(|&each| cx.as_type(each)) {
        return Need::Pointee(pointee);
    }
    match (kind, index) {
        (spv::AtomicStore, 0) => holds(operands.get(3).copied()),
        (spv::AtomicFlagTestAndSet | spv::AtomicFlagClear, 0) => Need::Pointee(Type::I32),
        (_, 0) if is_atomic(kind) => holds(body.result(op)),
        (spv::CopyMemory | spv::PtrEqual | spv::PtrNotEqual | spv::PtrDiff, 1) => Need::SameAs(operands[0]),
        (spv::CompositeConstruct | spv::CompositeInsert, _) => Need::Default,
        _ if keeps_pointee(kind) => body.result(op).map_or(Need::Nothing, Need::SameAs),
        _ => Need::Nothing,
    }
}

/// Whether the result and the pointer operands of `kind` share one pointee.
pub(super) fn keeps_pointee(kind: OpKind) -> bool {
    matches!(
        kind,
        spv::Select
            | spv::CopyObject
            | spv::PtrCastToGeneric
            | spv::GenericCastToPtr
            | spv::GenericCastToPtrExplicit
            | spv::PtrCastToCrossWorkgroupALTERA
            | spv::CrossWorkgroupCastToPtrALTERA
    )
}

/// Whether the result of `kind`, if it is a pointer, may point to anything.
pub(super) fn has_free_result(kind: OpKind) -> bool {
    matches!(kind, llvm::Load | spv::Load | spv::ConvertUToPtr | spv::Bitcast | spv::Undef) || keeps_pointee(kind)
}

/// Whether `kind` takes a function, for the driver to call, among its operands.
pub(super) fn takes_function(kind: OpKind) -> bool {
    matches!(
        kind,
        spv::EnqueueKernel
            | spv::GetKernelNDrangeSubGroupCount
            | spv::GetKernelNDrangeMaxSubGroupSize
            | spv::GetKernelWorkGroupSize
            | spv::GetKernelPreferredWorkGroupSizeMultiple
            | spv::GetKernelLocalSizeForSubgroupCount
            | spv::GetKernelMaxNumSubgroups
    )
}
