//! The types that instructions take, where the dialect's verifier does not know them. A declaration may give a builtin
//! any types at all, and the grammar has none to check them by.

use spirula_core::{OpKind, Result, Traits, Type, TypeKind, Value};
use spirula_llvm::space;
use spirula_spv::{self as spv, ocl, scope};

use super::call::Call;
use super::handles::{self, Image};

/// A letter for the result, and one for each operand until the rest are free. [`Call::has_type`] gives their meaning.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
fn letters(kind: OpKind) -> &'static str {
    use spv::*;
    let is_between = |first, last| (first..=last).contains(&kind);
    match kind {
        ocl::fract | ocl::modf | ocl::sincos | ocl::frexp | ocl::lgamma_r => "F=o",
        ocl::remquo => "F==o",
        ocl::vloadn => "Vzp",
        ocl::vload_half => "fzp",
        ocl::vload_halfn | ocl::vloada_halfn => "Fzp",
        ocl::vstoren => "_Vzo",
        ocl::vstore_half | ocl::vstore_half_r => "_fzo",
        ocl::vstore_halfn | ocl::vstore_halfn_r | ocl::vstorea_halfn | ocl::vstorea_halfn_r => "_Fzo",
        ocl::shuffle => "VVI",
        ocl::shuffle2 => "VVVI",
        ocl::printf => "wp",
        ocl::prefetch => "_gz",
        GenericCastToPtr | GenericCastToPtrExplicit => "oG",
        Load => "_p",
        Store => "_o",
        PtrCastToGeneric => "Go",
        GenericPtrMemSemantics => "wG",
        PtrEqual | PtrNotEqual => "bpp",
        PtrDiff => "ipp",
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => "_ccw",
        MemoryBarrier => "_cw",
        AtomicLoad => "nocw",
        AtomicStore => "_ocwn",
        AtomicExchange => "nocw=",
        AtomicCompareExchange => "iocww==",
        AtomicIIncrement | AtomicIDecrement => "iocw",
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => "Focw=",
        AtomicFlagTestAndSet => "bocw",
        AtomicFlagClear => "_ocw",
        _ if is_between(AtomicIAdd, AtomicXor) => "iocw=",
        SampledImage => "Sms",
        Image => "mS",
        ImageSampleExplicitLod => "VSN",
        ImageRead => "NmI",
        ImageWrite => "_mIN",
        ImageQueryFormat | ImageQueryOrder | ImageQueryLevels | ImageQuerySamples => "im",
        ImageQuerySize => "Im",
        ImageQuerySizeLod => "Imi",
        ConvertHandleToImageINTEL => "mi",
        ConvertHandleToSamplerINTEL => "si",
        ConvertHandleToSampledImageINTEL => "Si",
        GroupAsyncCopy => "ecoozze",
        GroupWaitEvents => "_cwp",
        GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny => "bcb",
        GroupBroadcast => "Nc=I",
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR | GroupBitwiseAndKHR
        | GroupBitwiseOrKHR | GroupBitwiseXorKHR => "Ic_=",
        GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR => "Fc_=",
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => "Fc_=k",
        _ if is_between(GroupNonUniformIAdd, GroupNonUniformBitwiseXor) => "Ic_=k",
        _ if is_between(GroupNonUniformLogicalAnd, GroupNonUniformLogicalXor) => "_c_=k",
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR => "_c_=",
        GroupNonUniformElect => "bc",
        GroupNonUniformAllEqual => "bcN",
        GroupNonUniformBroadcastFirst => "Nc=",
        GroupNonUniformBroadcast | GroupNonUniformRotateKHR => "Nc=ik",
        _ if is_between(GroupNonUniformShuffle, GroupNonUniformShuffleDown) => "Nc=i",
        GroupNonUniformBallot => "4cb",
        GroupNonUniformInverseBallot => "bc4",
        GroupNonUniformBallotBitExtract => "bc4i",
        GroupNonUniformBallotBitCount => "ic_4",
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => "ic4",
        SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => "N=w",
        SubgroupShuffleUpINTEL | SubgroupShuffleDownINTEL => "N==w",
        SubgroupBlockReadINTEL => "Np",
        SubgroupBlockWriteINTEL => "_oN",
        SubgroupImageBlockReadINTEL => "NmI",
        SubgroupImageBlockWriteINTEL => "_mIN",
        SDot | UDot | SUDot => "iII",
        SDotAccSat | UDotAccSat | SUDotAccSat => "iII=",
        BitReverse => "I=",
        ReadClockKHR => "Ic",
        ReadPipe | WritePipe => "wPpww",
        ReadPipeBlockingALTERA | WritePipeBlockingALTERA => "_Ppww",
        ReservedReadPipe | ReservedWritePipe => "wPrwpww",
        ReserveReadPipePackets | ReserveWritePipePackets => "rPwww",
        CommitReadPipe | CommitWritePipe => "_Prww",
        GroupReserveReadPipePackets | GroupReserveWritePipePackets => "rcPwww",
        GroupCommitReadPipe | GroupCommitWritePipe => "_cPrww",
        GetNumPipePackets | GetMaxPipePackets => "wPww",
        IsValidReserveId => "br",
        GetDefaultQueue => "q",
        CreateUserEvent => "d",
        RetainEvent | ReleaseEvent => "_d",
        IsValidEvent => "bd",
        SetUserEventStatus => "_dw",
        CaptureEventProfilingInfo => "_dwg",
        EnqueueMarker => "wqwpp",
        EnqueueKernel => "wqw_wpp",
        _ if is_between(GetKernelNDrangeSubGroupCount, GetKernelPreferredWorkGroupSizeMultiple) => "w",
        _ => "",
    }
}

impl Call<'_, '_> {
    /// Refuses types that `kind` cannot take. The grammar has fixed the number of `operands`.
    pub(super) fn check_types(&self, kind: OpKind, result: Type, operands: &[Value]) -> Result<()> {
        let values = std::iter::once(None).chain(operands.iter().copied().map(Some));
        // The verifier lets arithmetic work on any opaque type, for the sake of cooperative matrices.
        let is_handle = |ty| matches!(self.cx.type_kind(ty), TypeKind::Dialect(name, _) if !name.contains("Matrix"));
        if self.cx.has_traits(kind, Traits::PURE) && !(spv::CompositeConstruct..=spv::CopyObject).contains(&kind) {
            let mut types = operands.iter().map(|&operand| self.type_of(operand)).chain([result]);
            self.require(!types.any(is_handle), "numbers, not handles")?;
        }
        for (letter, value) in letters(kind).bytes().zip(values) {
            let ty = value.map_or(result, |value| self.type_of(value));
            let (fits, wanted) = self.has_type(letter, ty, value, result);
            if !fits {
                let verb = if value.is_some() { "takes" } else { "gives" };
                return Err(self.needs(&format!("{wanted} where it {verb} `{}`", self.cx.display_type(ty))));
            }
        }
        self.require(self.types_agree(kind, result, operands), "types that agree with one another")
    }

    /// Whether `ty`, the type of `value` or of the result, is what `letter` stands for, and what that is.
    fn has_type(&self, letter: u8, ty: Type, value: Option<Value>, result: Type) -> (bool, &'static str) {
        let (cx, kind) = (self.cx, self.cx.type_kind(ty));
        let (is_int, is_float) = (cx.int_width(ty) > Some(1), cx.float_kind(ty).is_some());
        let is_scalar = cx.lanes(ty).is_none();
        let is_handle = |name| matches!(kind, TypeKind::Dialect(own, _) if own == name);
        let bits = value.and_then(|value| cx.bits(value));
        match letter {
            b'=' => (ty == result, "its result's type"),
            b'b' => (ty == Type::BOOL, "a boolean"),
            b'w' => (ty == Type::I32, "an `i32`"),
            b'c' => (ty == Type::I32 && bits <= Some(scope::QueueFamily.into()), "a valid scope"),
            b'k' => (is_int && bits.is_some_and(u64::is_power_of_two), "a constant power of two"),
            b'z' => (ty == self.layout.size_type(), "a `size_t`"),
            b'4' => (kind == TypeKind::Vector(Type::I32, 4), "four `i32`"),
            b'i' => (is_int && is_scalar, "an integer"),
            b'f' => (is_float && is_scalar, "a float"),
            b'n' => ((is_int || is_float) && is_scalar, "a number"),
            b'I' => (is_int, "integers"),
            b'F' => (is_float, "floats"),
            b'N' => (cx.scalar_width(ty).is_some(), "numbers"),
            b'V' => ((is_int || is_float) && !is_scalar, "a vector"),
            b'p' => (cx.is_pointer(ty), "a pointer"),
            b'o' => (cx.is_pointer(ty) && kind != TypeKind::Pointer(space::CONSTANT), "a pointer to writable memory"),
            b'g' => (kind == TypeKind::Pointer(space::GLOBAL), "a global pointer"),
            b'G' => (kind == TypeKind::Pointer(space::GENERIC), "a generic pointer"),
            b'm' => (is_handle(handles::IMAGE), "an image"),
            b's' => (is_handle(handles::SAMPLER), "a sampler"),
            b'S' => (is_handle(handles::SAMPLED_IMAGE), "a sampled image"),
            b'e' => (is_handle(handles::EVENT), "an event"),
            b'd' => (is_handle(handles::DEVICE_EVENT), "a device event"),
            b'q' => (is_handle(handles::QUEUE), "a queue"),
            b'r' => (is_handle(handles::RESERVE_ID), "a reservation"),
            b'P' => (is_handle(handles::PIPE), "a pipe"),
            _ => (true, ""),
        }
    }

    /// The rules that relate several types, or that limit widths and lanes.
    fn types_agree(&self, kind: OpKind, result: Type, operands: &[Value]) -> bool {
        let cx = self.cx;
        let ty = |position: usize| self.type_of(operands[position]);
        let lanes = |ty| cx.lanes(ty).unwrap_or(1);
        let axes = || Image::of(cx, ty(0)).map_or(0, |image| image.dimensions() + u32::from(image.is_arrayed));
        let is_wide_float = |ty| cx.scalar_width(ty) >= Some(32);
        match kind {
            ocl::vloadn => cx.bits(operands[2]) == Some(lanes(result).into()),
            ocl::vload_halfn | ocl::vloada_halfn => {
                cx.bits(operands[2]) == cx.lanes(result).map(u64::from) && is_wide_float(result)
            }
            ocl::vstore_half | ocl::vstore_half_r => is_wide_float(ty(0)),
            ocl::vstore_halfn | ocl::vstore_halfn_r | ocl::vstorea_halfn | ocl::vstorea_halfn_r => {
                lanes(ty(0)) > 1 && is_wide_float(ty(0))
            }
            ocl::shuffle | ocl::shuffle2 => {
                let (mask, last) = (ty(operands.len() - 1), ty(operands.len() - 2));
                (ty(0), cx.scalar_type(last)) == (last, cx.scalar_type(result))
                    && (cx.lanes(mask), cx.scalar_width(mask)) == (cx.lanes(result), cx.scalar_width(result))
                    && [result, last].iter().all(|&ty| lanes(ty).is_power_of_two())
            }
            ocl::select => cx.scalar_width(ty(2)) == cx.scalar_width(result),
            ocl::nan => cx.scalar_width(ty(0)) == cx.scalar_width(result),
            ocl::ldexp | ocl::pown | ocl::rootn => cx.scalar_type(ty(1)) == Type::I32,
            ocl::ilogb | ocl::s_mad24 | ocl::u_mad24 | ocl::s_mul24 | ocl::u_mul24 => {
                cx.scalar_type(result) == Type::I32
            }
            ocl::s_upsample | ocl::u_upsample => cx.int_width(ty(0)).map(|width| 2 * width) == cx.int_width(result),
            ocl::cross => matches!(lanes(result), 3 | 4),
            ocl::length | ocl::distance | ocl::normalize => lanes(ty(0)) <= 4,
            ocl::fast_length | ocl::fast_distance | ocl::fast_normalize => lanes(ty(0)) <= 4,
            spv::Any | spv::All | spv::VectorExtractDynamic | spv::VectorInsertDynamic => lanes(ty(0)) > 1,
            spv::SDot | spv::UDot | spv::SUDot | spv::SDotAccSat | spv::UDotAccSat | spv::SUDotAccSat => {
                let is_packed = operands.len() == if kind < spv::SDotAccSat { 3 } else { 4 };
                ty(0) == ty(1) && if is_packed { ty(0) == Type::I32 } else { lanes(ty(0)) > 1 }
            }
            spv::ReadClockKHR => result == Type::I64 || result == cx.vector_type(Type::I32, 2),
            spv::ImageRead => lanes(ty(1)) >= axes() && cx.scalar_type(result) != Type::BOOL,
            spv::ImageWrite => lanes(ty(1)) >= axes() && cx.scalar_type(ty(2)) != Type::BOOL,
            spv::ImageSampleExplicitLod => lanes(ty(1)) >= axes() && lanes(result) == 4,
            spv::ImageQuerySize | spv::ImageQuerySizeLod => lanes(result) == axes(),
            spv::SampledImage => result == handles::sampled_image(cx, ty(0)),
            spv::GroupAsyncCopy => {
                let spaces = [space::GLOBAL, space::LOCAL].map(|space| cx.pointer_type(space));
                [ty(1), ty(2)] == spaces || [ty(2), ty(1)] == spaces
            }
            spv::PtrEqual | spv::PtrNotEqual | spv::PtrDiff => ty(0) == ty(1),
            _ => true,
        }
    }
}
