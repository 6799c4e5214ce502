//! The builtins of OpenCL C. Lowering reads the table forwards and lifting backwards, so of several spellings of one
//! instruction the preferred one is first.

use spirula_spv::group_operation::{ClusteredReduce, ExclusiveScan, InclusiveScan, Reduce};
use spirula_spv::memory_semantics::{Acquire, AcquireRelease, Relaxed, Release, SequentiallyConsistent};
use spirula_spv::scope::{Device, Subgroup, Workgroup};
use spirula_spv::{self as spv, built_in, ocl, pseudo, storage_class};

use super::names::Hole;
use super::row::OperandSource::{
    Argument, Arguments, Fence, Joined, LegacyScope, Named, Order, Scope, Splatted, UnitStride, Word,
};
use super::row::Recipe::{Custom, Mapped, Offset, Variable};
use super::row::{Builtin, Class, Recipe};
use super::{arithmetic, conversions, enqueue, images, memory_model};

/// `CLK_SNORM_INT8` and `CLK_R`, the first of OpenCL C's channel data types and orders. SPIR-V counts both from 0.
const FIRST_CHANNEL_DATA_TYPE: u32 = 0x10d0;
const FIRST_CHANNEL_ORDER: u32 = 0x10b0;

const PLAIN: Recipe = Mapped(&[Arguments]);
const SPLATTED: Recipe = Mapped(&[Splatted]);
const WITH_LANES: Recipe = Mapped(&[Arguments, Named(Hole::Lanes)]);
const WITH_ROUNDING: Recipe = Mapped(&[Arguments, Named(Hole::Rounding)]);
const TO_GLOBAL: Recipe = Mapped(&[Argument(0), Word(storage_class::CrossWorkgroup)]);
const TO_LOCAL: Recipe = Mapped(&[Argument(0), Word(storage_class::Workgroup)]);
const TO_PRIVATE: Recipe = Mapped(&[Argument(0), Word(storage_class::Function)]);
const OLD_ATOMIC: Recipe = Mapped(&[Argument(0), LegacyScope, Word(Relaxed), Argument(1)]);
const OLD_ATOMIC_STEP: Recipe = Mapped(&[Argument(0), LegacyScope, Word(Relaxed)]);
const ATOMIC: Recipe = Mapped(&[Argument(0), Scope(3, Device), Order(2), Argument(1)]);
const ATOMIC_WITHOUT_VALUE: Recipe = Mapped(&[Argument(0), Scope(2, Device), Order(1)]);
const GROUP: Recipe = Mapped(&[Named(Hole::Group), Arguments]);
const COLLECTIVE: Recipe = Mapped(&[Named(Hole::Group), Named(Hole::Operation), Argument(0)]);
const SUB_GROUP: Recipe = Mapped(&[Word(Subgroup), Arguments]);
const NON_UNIFORM: Recipe = Mapped(&[Word(Subgroup), Named(Hole::Operation), Argument(0)]);
const CLUSTERED: Recipe = Mapped(&[Word(Subgroup), Word(ClusteredReduce), Argument(0), Argument(1)]);

/// Each line is `name class => op, form;`. Those under `same_name` take their name from their `OpenCL.std` instruction.
macro_rules! table {
    ($(same_name $same_class:ident: $($same:ident)*;)* --- $($name:literal $class:ident => $op:expr, $form:expr;)*) => {&[
        $($(Builtin { name: stringify!($same), class: Class::$same_class, op: ocl::$same, form: SPLATTED },)*)*
        $(Builtin { name: $name, class: Class::$class, op: $op, form: $form },)*
    ]};
}

pub(crate) static BUILTINS: &[Builtin] = table! {
    same_name Float:
        acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf
        exp exp2 exp10 expm1 fabs fdim floor fmax fmin fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log2 log10
        log1p logb mad maxmag minmag modf nextafter pow pown powr remainder remquo rint rootn round rsqrt sin sincos
        sinh sinpi sqrt tan tanh tanpi tgamma trunc
        half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_powr half_recip
        half_rsqrt half_sin half_sqrt half_tan
        native_cos native_divide native_exp native_exp2 native_exp10 native_log native_log2 native_log10 native_powr
        native_recip native_rsqrt native_sin native_sqrt native_tan
        degrees mix radians step smoothstep sign
        cross distance length normalize fast_distance fast_length fast_normalize;
    same_name Integer: nan clz ctz rotate popcount;
    same_name Any: bitselect select shuffle shuffle2 prefetch;
    ---
    "fma" Float => pseudo::Fma, PLAIN;
    "clamp" Float => ocl::fclamp, SPLATTED;
    "max" Float => ocl::fmax_common, SPLATTED;
    "min" Float => ocl::fmin_common, SPLATTED;
    "dot" Float => spv::Dot, PLAIN;

    // Integers.
    "abs" Signed => ocl::s_abs, PLAIN;
    "abs" Unsigned => ocl::u_abs, PLAIN;
    "abs_diff" Signed => ocl::s_abs_diff, PLAIN;
    "abs_diff" Unsigned => ocl::u_abs_diff, PLAIN;
    "add_sat" Signed => ocl::s_add_sat, PLAIN;
    "add_sat" Unsigned => ocl::u_add_sat, PLAIN;
    "sub_sat" Signed => ocl::s_sub_sat, PLAIN;
    "sub_sat" Unsigned => ocl::u_sub_sat, PLAIN;
    "hadd" Signed => ocl::s_hadd, PLAIN;
    "hadd" Unsigned => ocl::u_hadd, PLAIN;
    "rhadd" Signed => ocl::s_rhadd, PLAIN;
    "rhadd" Unsigned => ocl::u_rhadd, PLAIN;
    "clamp" Signed => ocl::s_clamp, SPLATTED;
    "clamp" Unsigned => ocl::u_clamp, SPLATTED;
    "max" Signed => ocl::s_max, SPLATTED;
    "max" Unsigned => ocl::u_max, SPLATTED;
    "min" Signed => ocl::s_min, SPLATTED;
    "min" Unsigned => ocl::u_min, SPLATTED;
    "mad_hi" Signed => ocl::s_mad_hi, PLAIN;
    "mad_hi" Unsigned => ocl::u_mad_hi, PLAIN;
    "mad_sat" Signed => ocl::s_mad_sat, PLAIN;
    "mad_sat" Unsigned => ocl::u_mad_sat, PLAIN;
    "mul_hi" Signed => ocl::s_mul_hi, PLAIN;
    "mul_hi" Unsigned => ocl::u_mul_hi, PLAIN;
    "mad24" Signed => ocl::s_mad24, PLAIN;
    "mad24" Unsigned => ocl::u_mad24, PLAIN;
    "mul24" Signed => ocl::s_mul24, PLAIN;
    "mul24" Unsigned => ocl::u_mul24, PLAIN;
    "upsample" Signed => ocl::s_upsample, PLAIN;
    "upsample" Unsigned => ocl::u_upsample, PLAIN;
    "bit_reverse" Integer => spv::BitReverse, PLAIN;
    "bitfield_insert" Integer => spv::BitFieldInsert, PLAIN;
    "bitfield_extract_signed" Integer => spv::BitFieldSExtract, PLAIN;
    "bitfield_extract_unsigned" Integer => spv::BitFieldUExtract, PLAIN;
    "dot" Integer => spv::SDot, Custom(arithmetic::integer_dot);
    "dot_acc_sat" Integer => spv::SDotAccSat, Custom(arithmetic::integer_dot);
    "dot_4x8packed_{signs}" Integer => spv::SDot, Custom(arithmetic::integer_dot);
    "dot_acc_sat_4x8packed_{signs}" Integer => spv::SDotAccSat, Custom(arithmetic::integer_dot);

    // Relations.
    "isequal" Float => spv::FOrdEqual, PLAIN;
    "isnotequal" Float => spv::FUnordNotEqual, PLAIN;
    "isgreater" Float => spv::FOrdGreaterThan, PLAIN;
    "isgreaterequal" Float => spv::FOrdGreaterThanEqual, PLAIN;
    "isless" Float => spv::FOrdLessThan, PLAIN;
    "islessequal" Float => spv::FOrdLessThanEqual, PLAIN;
    "islessgreater" Float => spv::FOrdNotEqual, PLAIN;
    "isordered" Float => spv::Ordered, PLAIN;
    "isunordered" Float => spv::Unordered, PLAIN;
    "isfinite" Float => spv::IsFinite, PLAIN;
    "isinf" Float => spv::IsInf, PLAIN;
    "isnan" Float => spv::IsNan, PLAIN;
    "isnormal" Float => spv::IsNormal, PLAIN;
    "signbit" Float => spv::SignBitSet, PLAIN;
    "any" Integer => spv::Any, Custom(arithmetic::sign_bits);
    "all" Integer => spv::All, Custom(arithmetic::sign_bits);

    // Conversions.
    "convert_{type}{n?}{sat?}{rounding?}" Any => spv::CopyObject, Custom(conversions::convert);
    "intel_convert_bfloat16{n?}_as_ushort{n?}" Float => spv::ConvertFToBF16INTEL, PLAIN;
    "intel_convert_as_bfloat16{n?}_float{n?}" Integer => spv::ConvertBF16ToFINTEL, PLAIN;

    // Work-items.
    "get_work_dim" Any => spv::Load, Variable(built_in::WorkDim);
    "get_global_id" Any => spv::Load, Variable(built_in::GlobalInvocationId);
    "get_global_size" Any => spv::Load, Variable(built_in::GlobalSize);
    "get_global_offset" Any => spv::Load, Variable(built_in::GlobalOffset);
    "get_global_linear_id" Any => spv::Load, Variable(built_in::GlobalLinearId);
    "get_local_id" Any => spv::Load, Variable(built_in::LocalInvocationId);
    "get_local_size" Any => spv::Load, Variable(built_in::WorkgroupSize);
    "get_local_linear_id" Any => spv::Load, Variable(built_in::LocalInvocationIndex);
    "get_enqueued_local_size" Any => spv::Load, Variable(built_in::EnqueuedWorkgroupSize);
    "get_group_id" Any => spv::Load, Variable(built_in::WorkgroupId);
    "get_num_groups" Any => spv::Load, Variable(built_in::NumWorkgroups);
    "get_sub_group_size" Any => spv::Load, Variable(built_in::SubgroupSize);
    "get_max_sub_group_size" Any => spv::Load, Variable(built_in::SubgroupMaxSize);
    "get_num_sub_groups" Any => spv::Load, Variable(built_in::NumSubgroups);
    "get_enqueued_num_sub_groups" Any => spv::Load, Variable(built_in::NumEnqueuedSubgroups);
    "get_sub_group_id" Any => spv::Load, Variable(built_in::SubgroupId);
    "get_sub_group_local_id" Any => spv::Load, Variable(built_in::SubgroupLocalInvocationId);
    "get_sub_group_eq_mask" Any => spv::Load, Variable(built_in::SubgroupEqMask);
    "get_sub_group_ge_mask" Any => spv::Load, Variable(built_in::SubgroupGeMask);
    "get_sub_group_gt_mask" Any => spv::Load, Variable(built_in::SubgroupGtMask);
    "get_sub_group_le_mask" Any => spv::Load, Variable(built_in::SubgroupLeMask);
    "get_sub_group_lt_mask" Any => spv::Load, Variable(built_in::SubgroupLtMask);
    "clock_read_{clock}" Any => spv::ReadClockKHR, Mapped(&[Named(Hole::Clock)]);
    "clock_read_hilo_{clock}" Any => spv::ReadClockKHR, Mapped(&[Named(Hole::Clock)]);

    // Memory.
    "vload{n}" Any => ocl::vloadn, WITH_LANES;
    "vstore{n}" Any => ocl::vstoren, PLAIN;
    "vload_half" Any => ocl::vload_half, PLAIN;
    "vload_half{n}" Any => ocl::vload_halfn, WITH_LANES;
    "vloada_half" Any => ocl::vload_half, PLAIN;
    "vloada_half{n}" Any => ocl::vloada_halfn, WITH_LANES;
    "vstore_half" Float => ocl::vstore_half, PLAIN;
    "vstore_half{rounding}" Float => ocl::vstore_half_r, WITH_ROUNDING;
    "vstore_half{n}" Float => ocl::vstore_halfn, PLAIN;
    "vstore_half{n}{rounding}" Float => ocl::vstore_halfn_r, WITH_ROUNDING;
    "vstorea_half" Float => ocl::vstore_half, PLAIN;
    "vstorea_half{rounding}" Float => ocl::vstore_half_r, WITH_ROUNDING;
    "vstorea_half{n}" Float => ocl::vstorea_halfn, PLAIN;
    "vstorea_half{n}{rounding}" Float => ocl::vstorea_halfn_r, WITH_ROUNDING;
    "async_work_group_copy" Any => spv::GroupAsyncCopy,
        Mapped(&[Word(Workgroup), Argument(0), Argument(1), Argument(2), UnitStride, Argument(3)]);
    "async_work_group_strided_copy" Any => spv::GroupAsyncCopy, Mapped(&[Word(Workgroup), Arguments]);
    "wait_group_events" Any => spv::GroupWaitEvents, Mapped(&[Word(Workgroup), Arguments]);
    "__to_global" Any => spv::GenericCastToPtrExplicit, TO_GLOBAL;
    "__to_local" Any => spv::GenericCastToPtrExplicit, TO_LOCAL;
    "__to_private" Any => spv::GenericCastToPtrExplicit, TO_PRIVATE;
    "to_global" Any => spv::GenericCastToPtrExplicit, TO_GLOBAL;
    "to_local" Any => spv::GenericCastToPtrExplicit, TO_LOCAL;
    "to_private" Any => spv::GenericCastToPtrExplicit, TO_PRIVATE;
    "get_fence" Any => spv::GenericPtrMemSemantics, Custom(memory_model::fence_of_pointer);
    "printf" Any => ocl::printf, PLAIN;

    // Barriers and fences.
    "barrier" Any => spv::ControlBarrier,
        Mapped(&[Word(Workgroup), Word(Workgroup), Fence(None, SequentiallyConsistent)]);
    "work_group_barrier" Any => spv::ControlBarrier,
        Mapped(&[Word(Workgroup), Scope(1, Workgroup), Fence(None, SequentiallyConsistent)]);
    "sub_group_barrier" Any => spv::ControlBarrier,
        Mapped(&[Word(Subgroup), Scope(1, Subgroup), Fence(None, SequentiallyConsistent)]);
    "intel_work_group_barrier_arrive" Any => spv::ControlBarrierArriveINTEL,
        Mapped(&[Word(Workgroup), Scope(1, Workgroup), Fence(None, Release)]);
    "intel_work_group_barrier_wait" Any => spv::ControlBarrierWaitINTEL,
        Mapped(&[Word(Workgroup), Scope(1, Workgroup), Fence(None, Acquire)]);
    "atomic_work_item_fence" Any => spv::MemoryBarrier, Mapped(&[Scope(2, Device), Fence(Some(1), AcquireRelease)]);
    "mem_fence" Any => spv::MemoryBarrier, Mapped(&[Word(Workgroup), Fence(None, AcquireRelease)]);
    "read_mem_fence" Any => spv::MemoryBarrier, Mapped(&[Word(Workgroup), Fence(None, Acquire)]);
    "write_mem_fence" Any => spv::MemoryBarrier, Mapped(&[Word(Workgroup), Fence(None, Release)]);

    // The atomics of OpenCL 1.2.
    "{atomic}_add" Integer => spv::AtomicIAdd, OLD_ATOMIC;
    "{atomic}_sub" Integer => spv::AtomicISub, OLD_ATOMIC;
    "{atomic}_xchg" Any => spv::AtomicExchange, OLD_ATOMIC;
    "{atomic}_inc" Integer => spv::AtomicIIncrement, OLD_ATOMIC_STEP;
    "{atomic}_dec" Integer => spv::AtomicIDecrement, OLD_ATOMIC_STEP;
    "{atomic}_min" Signed => spv::AtomicSMin, OLD_ATOMIC;
    "{atomic}_min" Unsigned => spv::AtomicUMin, OLD_ATOMIC;
    "{atomic}_max" Signed => spv::AtomicSMax, OLD_ATOMIC;
    "{atomic}_max" Unsigned => spv::AtomicUMax, OLD_ATOMIC;
    "{atomic}_and" Integer => spv::AtomicAnd, OLD_ATOMIC;
    "{atomic}_or" Integer => spv::AtomicOr, OLD_ATOMIC;
    "{atomic}_xor" Integer => spv::AtomicXor, OLD_ATOMIC;
    "{atomic}_cmpxchg" Integer => spv::AtomicCompareExchange,
        Mapped(&[Argument(0), LegacyScope, Word(Relaxed), Word(Relaxed), Argument(2), Argument(1)]);

    // The atomics of C11.
    "atomic_init" Any => spv::Store, PLAIN;
    "atomic_load{explicit?}" Any => spv::AtomicLoad, ATOMIC_WITHOUT_VALUE;
    "atomic_store{explicit?}" Any => spv::AtomicStore, ATOMIC;
    "atomic_exchange{explicit?}" Any => spv::AtomicExchange, ATOMIC;
    "atomic_fetch_add{explicit?}" Integer => spv::AtomicIAdd, ATOMIC;
    "atomic_fetch_add{explicit?}" Float => spv::AtomicFAddEXT, ATOMIC;
    "atomic_fetch_sub{explicit?}" Integer => spv::AtomicISub, ATOMIC;
    "atomic_fetch_sub{explicit?}" Float => spv::AtomicFAddEXT, Custom(memory_model::subtract_float);
    "atomic_fetch_min{explicit?}" Signed => spv::AtomicSMin, ATOMIC;
    "atomic_fetch_min{explicit?}" Unsigned => spv::AtomicUMin, ATOMIC;
    "atomic_fetch_min{explicit?}" Float => spv::AtomicFMinEXT, ATOMIC;
    "atomic_fetch_max{explicit?}" Signed => spv::AtomicSMax, ATOMIC;
    "atomic_fetch_max{explicit?}" Unsigned => spv::AtomicUMax, ATOMIC;
    "atomic_fetch_max{explicit?}" Float => spv::AtomicFMaxEXT, ATOMIC;
    "atomic_fetch_and{explicit?}" Integer => spv::AtomicAnd, ATOMIC;
    "atomic_fetch_or{explicit?}" Integer => spv::AtomicOr, ATOMIC;
    "atomic_fetch_xor{explicit?}" Integer => spv::AtomicXor, ATOMIC;
    "atomic_flag_test_and_set{explicit?}" Any => spv::AtomicFlagTestAndSet, ATOMIC_WITHOUT_VALUE;
    "atomic_flag_clear{explicit?}" Any => spv::AtomicFlagClear, ATOMIC_WITHOUT_VALUE;
    "atomic_compare_exchange_strong{explicit?}" Any => spv::AtomicCompareExchange, Custom(memory_model::compare_exchange);
    "atomic_compare_exchange_weak{explicit?}" Any => spv::AtomicCompareExchange, Custom(memory_model::compare_exchange);

    // Images.
    "__translate_sampler_initializer" Any => spv::ConstantSampler, Custom(images::sampler);
    "read_imagef" Image => spv::ImageRead, Custom(images::read);
    "read_imageh" Image => spv::ImageRead, Custom(images::read);
    "read_imagei" Image => spv::ImageRead, Custom(images::read);
    "read_imageui" Image => spv::ImageRead, Custom(images::read);
    "write_imagef" Image => spv::ImageWrite, Custom(images::write);
    "write_imageh" Image => spv::ImageWrite, Custom(images::write);
    "write_imagei" Image => spv::ImageWrite, Custom(images::write);
    "write_imageui" Image => spv::ImageWrite, Custom(images::write);
    "get_image_width" Image => spv::ImageQuerySizeLod, Custom(images::extent::<0>);
    "get_image_height" Image => spv::ImageQuerySizeLod, Custom(images::extent::<1>);
    "get_image_depth" Image => spv::ImageQuerySizeLod, Custom(images::extent::<2>);
    "get_image_dim" Image => spv::ImageQuerySizeLod, Custom(images::extents);
    "get_image_array_size" Image => spv::ImageQuerySizeLod, Custom(images::layers);
    "get_image_channel_data_type" Image => spv::ImageQueryFormat, Offset(FIRST_CHANNEL_DATA_TYPE);
    "get_image_channel_order" Image => spv::ImageQueryOrder, Offset(FIRST_CHANNEL_ORDER);
    "get_image_num_mip_levels" Image => spv::ImageQueryLevels, PLAIN;
    "get_image_num_samples" Image => spv::ImageQuerySamples, PLAIN;

    // Work-groups and sub-groups, with every member taking part.
    "{group}_all" Any => spv::GroupAll, GROUP;
    "{group}_any" Any => spv::GroupAny, GROUP;
    "{group}_broadcast" Any => spv::GroupBroadcast, Mapped(&[Named(Hole::Group), Argument(0), Joined(1)]);
    "{group}_{operation}_add" Integer => spv::GroupIAdd, COLLECTIVE;
    "{group}_{operation}_add" Float => spv::GroupFAdd, COLLECTIVE;
    "{group}_{operation}_min" Signed => spv::GroupSMin, COLLECTIVE;
    "{group}_{operation}_min" Unsigned => spv::GroupUMin, COLLECTIVE;
    "{group}_{operation}_min" Float => spv::GroupFMin, COLLECTIVE;
    "{group}_{operation}_max" Signed => spv::GroupSMax, COLLECTIVE;
    "{group}_{operation}_max" Unsigned => spv::GroupUMax, COLLECTIVE;
    "{group}_{operation}_max" Float => spv::GroupFMax, COLLECTIVE;
    "{group}_{operation}_mul" Integer => spv::GroupIMulKHR, COLLECTIVE;
    "{group}_{operation}_mul" Float => spv::GroupFMulKHR, COLLECTIVE;
    "{group}_{operation}_and" Integer => spv::GroupBitwiseAndKHR, COLLECTIVE;
    "{group}_{operation}_or" Integer => spv::GroupBitwiseOrKHR, COLLECTIVE;
    "{group}_{operation}_xor" Integer => spv::GroupBitwiseXorKHR, COLLECTIVE;
    "{group}_{operation}_logical_and" Integer => spv::GroupLogicalAndKHR, COLLECTIVE;
    "{group}_{operation}_logical_or" Integer => spv::GroupLogicalOrKHR, COLLECTIVE;
    "{group}_{operation}_logical_xor" Integer => spv::GroupLogicalXorKHR, COLLECTIVE;

    // Sub-groups, with the active members taking part.
    "sub_group_elect" Any => spv::GroupNonUniformElect, SUB_GROUP;
    "sub_group_non_uniform_all" Any => spv::GroupNonUniformAll, SUB_GROUP;
    "sub_group_non_uniform_any" Any => spv::GroupNonUniformAny, SUB_GROUP;
    "sub_group_non_uniform_all_equal" Any => spv::GroupNonUniformAllEqual, SUB_GROUP;
    "sub_group_non_uniform_broadcast" Any => spv::GroupNonUniformBroadcast, SUB_GROUP;
    "sub_group_broadcast_first" Any => spv::GroupNonUniformBroadcastFirst, SUB_GROUP;
    "sub_group_ballot" Any => spv::GroupNonUniformBallot, SUB_GROUP;
    "sub_group_inverse_ballot" Any => spv::GroupNonUniformInverseBallot, SUB_GROUP;
    "sub_group_ballot_bit_extract" Any => spv::GroupNonUniformBallotBitExtract, SUB_GROUP;
    "sub_group_ballot_bit_count" Any => spv::GroupNonUniformBallotBitCount,
        Mapped(&[Word(Subgroup), Word(Reduce), Argument(0)]);
    "sub_group_ballot_inclusive_scan" Any => spv::GroupNonUniformBallotBitCount,
        Mapped(&[Word(Subgroup), Word(InclusiveScan), Argument(0)]);
    "sub_group_ballot_exclusive_scan" Any => spv::GroupNonUniformBallotBitCount,
        Mapped(&[Word(Subgroup), Word(ExclusiveScan), Argument(0)]);
    "sub_group_ballot_find_lsb" Any => spv::GroupNonUniformBallotFindLSB, SUB_GROUP;
    "sub_group_ballot_find_msb" Any => spv::GroupNonUniformBallotFindMSB, SUB_GROUP;
    "sub_group_shuffle" Any => spv::GroupNonUniformShuffle, SUB_GROUP;
    "sub_group_shuffle_xor" Any => spv::GroupNonUniformShuffleXor, SUB_GROUP;
    "sub_group_shuffle_up" Any => spv::GroupNonUniformShuffleUp, SUB_GROUP;
    "sub_group_shuffle_down" Any => spv::GroupNonUniformShuffleDown, SUB_GROUP;
    "sub_group_rotate" Any => spv::GroupNonUniformRotateKHR, Mapped(&[Word(Subgroup), Argument(0), Argument(1)]);
    "sub_group_clustered_rotate" Any => spv::GroupNonUniformRotateKHR, SUB_GROUP;
    "sub_group_non_uniform_{operation}_add" Integer => spv::GroupNonUniformIAdd, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_add" Float => spv::GroupNonUniformFAdd, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_mul" Integer => spv::GroupNonUniformIMul, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_mul" Float => spv::GroupNonUniformFMul, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_min" Signed => spv::GroupNonUniformSMin, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_min" Unsigned => spv::GroupNonUniformUMin, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_min" Float => spv::GroupNonUniformFMin, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_max" Signed => spv::GroupNonUniformSMax, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_max" Unsigned => spv::GroupNonUniformUMax, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_max" Float => spv::GroupNonUniformFMax, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_and" Integer => spv::GroupNonUniformBitwiseAnd, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_or" Integer => spv::GroupNonUniformBitwiseOr, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_xor" Integer => spv::GroupNonUniformBitwiseXor, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_logical_and" Integer => spv::GroupNonUniformLogicalAnd, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_logical_or" Integer => spv::GroupNonUniformLogicalOr, NON_UNIFORM;
    "sub_group_non_uniform_{operation}_logical_xor" Integer => spv::GroupNonUniformLogicalXor, NON_UNIFORM;
    "sub_group_clustered_reduce_add" Integer => spv::GroupNonUniformIAdd, CLUSTERED;
    "sub_group_clustered_reduce_add" Float => spv::GroupNonUniformFAdd, CLUSTERED;
    "sub_group_clustered_reduce_mul" Integer => spv::GroupNonUniformIMul, CLUSTERED;
    "sub_group_clustered_reduce_mul" Float => spv::GroupNonUniformFMul, CLUSTERED;
    "sub_group_clustered_reduce_min" Signed => spv::GroupNonUniformSMin, CLUSTERED;
    "sub_group_clustered_reduce_min" Unsigned => spv::GroupNonUniformUMin, CLUSTERED;
    "sub_group_clustered_reduce_min" Float => spv::GroupNonUniformFMin, CLUSTERED;
    "sub_group_clustered_reduce_max" Signed => spv::GroupNonUniformSMax, CLUSTERED;
    "sub_group_clustered_reduce_max" Unsigned => spv::GroupNonUniformUMax, CLUSTERED;
    "sub_group_clustered_reduce_max" Float => spv::GroupNonUniformFMax, CLUSTERED;
    "sub_group_clustered_reduce_and" Integer => spv::GroupNonUniformBitwiseAnd, CLUSTERED;
    "sub_group_clustered_reduce_or" Integer => spv::GroupNonUniformBitwiseOr, CLUSTERED;
    "sub_group_clustered_reduce_xor" Integer => spv::GroupNonUniformBitwiseXor, CLUSTERED;
    "sub_group_clustered_reduce_logical_and" Integer => spv::GroupNonUniformLogicalAnd, CLUSTERED;
    "sub_group_clustered_reduce_logical_or" Integer => spv::GroupNonUniformLogicalOr, CLUSTERED;
    "sub_group_clustered_reduce_logical_xor" Integer => spv::GroupNonUniformLogicalXor, CLUSTERED;

    // Intel's sub-groups.
    "intel_sub_group_shuffle" Any => spv::SubgroupShuffleINTEL, PLAIN;
    "intel_sub_group_shuffle_down" Any => spv::SubgroupShuffleDownINTEL, PLAIN;
    "intel_sub_group_shuffle_up" Any => spv::SubgroupShuffleUpINTEL, PLAIN;
    "intel_sub_group_shuffle_xor" Any => spv::SubgroupShuffleXorINTEL, PLAIN;
    "intel_sub_group_block_read{element?}{n?}" Image => spv::SubgroupImageBlockReadINTEL, PLAIN;
    "intel_sub_group_block_read{element?}{n?}" Integer => spv::SubgroupBlockReadINTEL, PLAIN;
    "intel_sub_group_block_write{element?}{n?}" Image => spv::SubgroupImageBlockWriteINTEL, PLAIN;
    "intel_sub_group_block_write{element?}{n?}" Integer => spv::SubgroupBlockWriteINTEL, PLAIN;
    "intel_sub_group_block_prefetch{element?}{n?}" Integer => spv::SubgroupBlockPrefetchINTEL,
        Custom(memory_model::prefetch_block);
    "intel_sub_group_media_block_read{element}{n?}" Any => spv::SubgroupImageMediaBlockReadINTEL,
        Mapped(&[Argument(3), Argument(0), Argument(1), Argument(2)]);
    "intel_sub_group_media_block_write{element}{n?}" Any => spv::SubgroupImageMediaBlockWriteINTEL,
        Mapped(&[Argument(4), Argument(0), Argument(1), Argument(2), Argument(3)]);

    // Pipes. Clang adds the size and alignment of a packet to the arguments.
    "__read_pipe_2" Any => spv::ReadPipe, PLAIN;
    "__write_pipe_2" Any => spv::WritePipe, PLAIN;
    "__read_pipe_2_bl" Any => spv::ReadPipeBlockingALTERA, PLAIN;
    "__write_pipe_2_bl" Any => spv::WritePipeBlockingALTERA, PLAIN;
    "__read_pipe_4" Any => spv::ReservedReadPipe, PLAIN;
    "__write_pipe_4" Any => spv::ReservedWritePipe, PLAIN;
    "__reserve_read_pipe" Any => spv::ReserveReadPipePackets, PLAIN;
    "__reserve_write_pipe" Any => spv::ReserveWritePipePackets, PLAIN;
    "__commit_read_pipe" Any => spv::CommitReadPipe, PLAIN;
    "__commit_write_pipe" Any => spv::CommitWritePipe, PLAIN;
    "__{group}_reserve_read_pipe" Any => spv::GroupReserveReadPipePackets, GROUP;
    "__{group}_reserve_write_pipe" Any => spv::GroupReserveWritePipePackets, GROUP;
    "__{group}_commit_read_pipe" Any => spv::GroupCommitReadPipe, GROUP;
    "__{group}_commit_write_pipe" Any => spv::GroupCommitWritePipe, GROUP;
    "__get_pipe_num_packets_ro" Any => spv::GetNumPipePackets, PLAIN;
    "__get_pipe_num_packets_wo" Any => spv::GetNumPipePackets, PLAIN;
    "__get_pipe_max_packets_ro" Any => spv::GetMaxPipePackets, PLAIN;
    "__get_pipe_max_packets_wo" Any => spv::GetMaxPipePackets, PLAIN;
    "is_valid_reserve_id" Any => spv::IsValidReserveId, PLAIN;

    // Device enqueue.
    "get_default_queue" Any => spv::GetDefaultQueue, PLAIN;
    "create_user_event" Any => spv::CreateUserEvent, PLAIN;
    "retain_event" Any => spv::RetainEvent, PLAIN;
    "release_event" Any => spv::ReleaseEvent, PLAIN;
    "is_valid_event" Any => spv::IsValidEvent, PLAIN;
    "set_user_event_status" Any => spv::SetUserEventStatus, PLAIN;
    "capture_event_profiling_info" Any => spv::CaptureEventProfilingInfo, PLAIN;
    "enqueue_marker" Any => spv::EnqueueMarker, PLAIN;
    "ndrange_1D" Any => spv::BuildNDRange, Custom(enqueue::range::<1>);
    "ndrange_2D" Any => spv::BuildNDRange, Custom(enqueue::range::<2>);
    "ndrange_3D" Any => spv::BuildNDRange, Custom(enqueue::range::<3>);
    "__enqueue_kernel_basic" Any => spv::EnqueueKernel, Custom(enqueue::kernel);
    "__enqueue_kernel_basic_events" Any => spv::EnqueueKernel, Custom(enqueue::kernel);
    "__enqueue_kernel_varargs" Any => spv::EnqueueKernel, Custom(enqueue::kernel);
    "__enqueue_kernel_events_varargs" Any => spv::EnqueueKernel, Custom(enqueue::kernel);
    "__get_kernel_work_group_size_impl" Any => spv::GetKernelWorkGroupSize, Custom(enqueue::query);
    "__get_kernel_preferred_work_group_size_multiple_impl" Any => spv::GetKernelPreferredWorkGroupSizeMultiple,
        Custom(enqueue::query);
    "__get_kernel_max_sub_group_size_for_ndrange_impl" Any => spv::GetKernelNDrangeMaxSubGroupSize,
        Custom(enqueue::query);
    "__get_kernel_sub_group_count_for_ndrange_impl" Any => spv::GetKernelNDrangeSubGroupCount, Custom(enqueue::query);
};

/// How the names start of builtins that SPIR-V has no instructions for, or that have no rows.
pub(super) static UNSUPPORTED: &[&str] = &[
    "amd_bfe",
    "amd_bfm",
    "amd_bitalign",
    "amd_bytealign",
    "amd_lerp",
    "amd_max3",
    "amd_median3",
    "amd_min3",
    "amd_mqsad",
    "amd_msad",
    "amd_pack",
    "amd_qsad",
    "amd_sad",
    "amd_unpack",
    "arm_dot",
    "async_work_group_copy_",
    "intel_sub_group_avc_",
    "intel_sub_group_ime_",
];
