//! The types that instructions take, beyond what well-typed IR promises. The grammar has none to check them by.
//!
//! They are checked where an instruction is made from a builtin, whose declaration may have any types at all, and in
//! IR that a user has written. Pointers may be opaque or typed, and pointees are not looked at.

use spirula_core::{Attribute, Context, OpKind, Traits, Type, TypeKind};

use crate::{self as spv, dim, ocl, scope, storage_class};

/// A letter for the result, and one for each operand until the rest are free. [`Instance::has_type`] gives their meaning.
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
        CopyMemory => "_op",
        CopyMemorySized => "_opi",
        LifetimeStart | LifetimeStop => "_p",
        SizeOf => "wp",
        AssumeTrueKHR => "_b",
        ExpectKHR => "N==",
        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => "_ccw",
        MemoryBarrier => "_cw",
        AtomicLoad => "nocw",
        AtomicStore => "_ocwn",
        AtomicExchange => "nocw=",
        AtomicCompareExchange | AtomicCompareExchangeWeak => "iocww==",
        AtomicIIncrement | AtomicIDecrement => "iocw",
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => "Focw=",
        AtomicFlagTestAndSet => "bocw",
        AtomicFlagClear => "_ocw",
        _ if is_between(AtomicIAdd, AtomicXor) => "iocw=",
        ImageTexelPointer => "ppIi",
        SampledImage => "Sms",
        Image => "mS",
        ImageSampleExplicitLod => "VSN",
        ImageRead | ImageFetch => "NmI",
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
        _ if is_between(GroupNonUniformLogicalAnd, GroupNonUniformLogicalXor) => "Bc_=k",
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR => "Bc_=",
        GroupNonUniformElect => "bc",
        GroupNonUniformAllEqual => "bcN",
        GroupNonUniformBroadcastFirst => "Nc=",
        GroupNonUniformBroadcast | GroupNonUniformRotateKHR => "Nc=ik",
        _ if is_between(GroupNonUniformShuffle, GroupNonUniformShuffleDown) => "Nc=i",
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => "Nc=i",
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

/// The storage class of a typed pointer, or that which an opaque one has in OpenCL.
pub fn storage_of(cx: &Context, pointer: Type) -> Option<u32> {
    match cx.type_kind(pointer) {
        TypeKind::TypedPointer(storage, _) => Some(storage),
        TypeKind::Pointer(space) => spv::storage_of_space(space),
        _ => None,
    }
}

fn is_writable(storage: u32) -> bool {
    use storage_class::{Input, PushConstant, Uniform, UniformConstant};
    ![UniformConstant, Input, Uniform, PushConstant].contains(&storage)
}

fn parameters(cx: &Context, ty: Type) -> &[Attribute] {
    match cx.type_kind(ty) {
        TypeKind::Dialect(_, parameters) => parameters,
        _ => &[],
    }
}

/// The parameters of an image's type, or of a sampled image's.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct ImageType {
    pub component: Type,
    pub dim: u32,
    pub depth: u32,
    pub arrayed: u32,
    pub multisampled: u32,
    /// 1 for use with a sampler, 2 for use without one, and 0 if that is not known.
    pub sampled: u32,
    pub format: u32,
    pub access: Option<u32>,
}

impl ImageType {
    /// Those of `ty`; `None` for any other type.
    pub fn of(cx: &Context, ty: Type) -> Option<ImageType> {
        let TypeKind::Dialect("spirv.Image" | "spirv.SampledImage", all) = cx.type_kind(ty) else { return None };
        let word = |position: usize| u32::try_from(cx.as_int(*all.get(position)?)?).ok();
        Some(ImageType {
            component: cx.as_type(*all.first()?)?,
            dim: word(1)?,
            depth: word(2)?,
            arrayed: word(3)?,
            multisampled: word(4)?,
            sampled: word(5)?,
            format: word(6)?,
            access: word(7),
        })
    }

    /// The number of coordinates in one layer.
    pub fn dimensions(self) -> u32 {
        match self.dim {
            dim::_1D | dim::Buffer => 1,
            dim::_3D => 3,
            _ => 2,
        }
    }

    /// The number of coordinates, with the layer's.
    pub fn axes(self) -> u32 {
        self.dimensions() + u32::from(self.arrayed != 0)
    }
}

/// An instruction with its types. The grammar has fixed the number of its operands.
pub struct Instance<'a> {
    /// The context of the types.
    pub cx: &'a Context,
    /// The module's `size_t`.
    pub size_type: Type,
    /// The instruction.
    pub kind: OpKind,
    /// Void if there is no result.
    pub result: Type,
    /// The type of each operand, and its bits if it is a constant number.
    pub operands: &'a [(Type, Option<u64>)],
}

impl Instance<'_> {
    /// What the instruction needs and does not have.
    pub fn lack(&self) -> Option<String> {
        let (cx, kind) = (self.cx, self.kind);
        // The verifier lets arithmetic work on any opaque type, for the sake of cooperative matrices.
        let is_handle = |ty| matches!(cx.type_kind(ty), TypeKind::Dialect(name, _) if !name.contains("Matrix") && name != "spirv.Array");
        let values = || std::iter::once((self.result, None)).chain(self.operands.iter().copied());
        let computes =
            cx.has_traits(kind, Traits::PURE) && !(spv::CompositeConstruct..=spv::CopyObject).contains(&kind);
        if computes && values().any(|(ty, _)| is_handle(ty)) {
            return Some("numbers, not handles".into());
        }
        for (position, (letter, (ty, bits))) in letters(kind).bytes().zip(values()).enumerate() {
            let (fits, wanted) = self.has_type(letter, ty, bits);
            if !fits {
                let verb = if position > 0 { "takes" } else { "gives" };
                return Some(format!("{wanted} where it {verb} `{}`", cx.display_type(ty)));
            }
        }
        (!self.types_agree()).then(|| "types that agree with one another".into())
    }

    /// Whether `ty`, the type of an operand or of the result, is what `letter` stands for, and what that is.
    fn has_type(&self, letter: u8, ty: Type, bits: Option<u64>) -> (bool, &'static str) {
        let (cx, kind, storage) = (self.cx, self.cx.type_kind(ty), storage_of(self.cx, ty));
        let (is_int, is_float) = (cx.int_width(ty) > Some(1), cx.float_kind(ty).is_some());
        let is_scalar = cx.lanes(ty).is_none();
        let is_handle = |name| matches!(kind, TypeKind::Dialect(own, _) if own == name);
        match letter {
            b'=' => (ty == self.result, "its result's type"),
            b'b' => (ty == Type::BOOL, "a boolean"),
            b'w' => (ty == Type::I32, "an `i32`"),
            b'c' => (ty == Type::I32 && bits <= Some(scope::QueueFamily.into()), "a valid scope"),
            b'k' => (is_int && bits.is_some_and(u64::is_power_of_two), "a constant power of two"),
            b'z' => (ty == self.size_type, "a `size_t`"),
            b'4' => (kind == TypeKind::Vector(Type::I32, 4), "four `i32`"),
            b'i' => (is_int && is_scalar, "an integer"),
            b'f' => (is_float && is_scalar, "a float"),
            b'n' => ((is_int || is_float) && is_scalar, "a number"),
            b'B' => (cx.scalar_type(ty) == Type::BOOL, "booleans"),
            b'I' => (is_int, "integers"),
            b'F' => (is_float, "floats"),
            b'N' => (cx.scalar_width(ty).is_some(), "numbers"),
            b'V' => ((is_int || is_float) && !is_scalar, "a vector"),
            b'p' => (cx.is_pointer(ty), "a pointer"),
            b'o' => (cx.is_pointer(ty) && storage.is_none_or(is_writable), "a pointer to writable memory"),
            b'g' => (storage == Some(storage_class::CrossWorkgroup), "a global pointer"),
            b'G' => (storage == Some(storage_class::Generic), "a generic pointer"),
            b'm' => (is_handle("spirv.Image"), "an image"),
            b's' => (is_handle("spirv.Sampler"), "a sampler"),
            b'S' => (is_handle("spirv.SampledImage"), "a sampled image"),
            b'e' => (is_handle("spirv.Event"), "an event"),
            b'd' => (is_handle("spirv.DeviceEvent"), "a device event"),
            b'q' => (is_handle("spirv.Queue"), "a queue"),
            b'r' => (is_handle("spirv.ReserveId"), "a reservation"),
            b'P' => (is_handle("spirv.Pipe"), "a pipe"),
            _ => (true, ""),
        }
    }

    /// The rules that relate several types, or that limit widths and lanes.
    fn types_agree(&self) -> bool {
        let &Instance { cx, kind, result, operands, .. } = self;
        let ty = |position: usize| operands[position].0;
        let lanes = |ty| cx.lanes(ty).unwrap_or(1);
        let axes = || ImageType::of(cx, ty(0)).map_or(0, ImageType::axes);
        let is_wide_float = |ty| cx.scalar_width(ty) >= Some(32);
        match kind {
            ocl::vloadn => operands[2].1 == Some(lanes(result).into()),
            ocl::vload_halfn | ocl::vloada_halfn => {
                operands[2].1 == cx.lanes(result).map(u64::from) && is_wide_float(result)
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
            spv::ImageRead | spv::ImageFetch => lanes(ty(1)) >= axes() && cx.scalar_type(result) != Type::BOOL,
            spv::ImageWrite => lanes(ty(1)) >= axes() && cx.scalar_type(ty(2)) != Type::BOOL,
            spv::ImageSampleExplicitLod => lanes(ty(1)) >= axes() && lanes(result) == 4,
            spv::ImageQuerySize | spv::ImageQuerySizeLod => lanes(result) == axes(),
            spv::SampledImage | spv::Image => parameters(cx, result) == parameters(cx, ty(0)),
            spv::GroupAsyncCopy => {
                let [target, source] = [1, 2].map(|position| storage_of(cx, ty(position)));
                let sides = [Some(storage_class::CrossWorkgroup), Some(storage_class::Workgroup)];
                [target, source] == sides || [source, target] == sides
            }
            spv::PtrEqual | spv::PtrNotEqual | spv::PtrDiff => ty(0) == ty(1),
            _ => true,
        }
    }
}
