//! The needs that the specifications state in words, because they depend on types or operands.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Context, Error, FloatKind, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_spv::capability::*;
use spirula_spv::operand_types::ImageType;
use spirula_spv::{self as spv, Version, access_qualifier, dim, group_operation, image_format, ocl, storage_class};

use super::{Requirements, is_atomic, synchronization};

/// Whether the grammar's choice of capabilities for `kind` is settled by each operation's types or operands.
pub(super) fn chooses_capability(kind: OpKind) -> bool {
    matches!(kind, spv::AtomicFAddEXT | spv::AtomicFMinEXT | spv::AtomicFMaxEXT) || is_group_arithmetic(kind)
}

fn is_group_arithmetic(kind: OpKind) -> bool {
    (spv::GroupNonUniformIAdd..=spv::GroupNonUniformLogicalXor).contains(&kind)
}

fn is_integer_dot(kind: OpKind) -> bool {
    (spv::SDot..=spv::SUDotAccSat).contains(&kind)
}

/// The capabilities for 8-bit and for 16-bit numbers in Vulkan's externally visible memory.
const NARROW_STORAGE: &[(u32, &[u32], &[u32])] = &[
    (storage_class::PhysicalStorageBuffer, &[StorageBuffer8BitAccess], &[StorageBuffer16BitAccess]),
    (storage_class::StorageBuffer, &[StorageBuffer8BitAccess], &[StorageBuffer16BitAccess]),
    (storage_class::Uniform, &[UniformAndStorageBuffer8BitAccess], &[UniformAndStorageBuffer16BitAccess]),
    (storage_class::PushConstant, &[StoragePushConstant8], &[StoragePushConstant16]),
];

impl Requirements<'_> {
    /// Reports a type, without those inside it.
    ///
    /// # Errors
    /// If the target lacks it.
    pub fn ty(&mut self, cx: &Context, ty: Type) -> Result<()> {
        let what = || format!("the type `{}`", cx.display_type(ty));
        let capabilities: &[u32] = match cx.type_kind(ty) {
            TypeKind::Int(1 | 32) => &[],
            TypeKind::Int(8) => &[Int8],
            TypeKind::Int(16) => &[Int16],
            TypeKind::Int(64) => &[Int64],
            TypeKind::Int(_) => &[ArbitraryPrecisionIntegersALTERA],
            TypeKind::Float(FloatKind::Half) => &[Float16Buffer, Float16],
            TypeKind::Float(FloatKind::Double) => &[Float64],
            TypeKind::Float(FloatKind::BFloat) => &[BFloat16TypeKHR],
            TypeKind::Float(FloatKind::E4M3 | FloatKind::E5M2) => &[Float8EXT],
            TypeKind::Vector(_, 8 | 16) => &[Vector16],
            TypeKind::TypedPointer(storage, pointee) => return self.narrow_storage(cx, storage, pointee),
            TypeKind::Dialect("spirv.Image", _) => return self.image(cx, ty),
            TypeKind::Dialect("spirv.CooperativeMatrixKHR", &[component, ..]) => {
                match cx.as_type(component).and_then(|component| cx.float_kind(component)) {
                    Some(FloatKind::BFloat) => &[BFloat16CooperativeMatrixKHR],
                    Some(FloatKind::E4M3 | FloatKind::E5M2) => &[Float8CooperativeMatrixEXT],
                    _ => &[],
                }
            }
            _ => &[],
        };
        self.capability(capabilities, what)
    }

    /// Reports that a value has the type `ty`, which asks more than a pointer to it does.
    ///
    /// # Errors
    /// If the target can only point to it.
    pub fn value(&mut self, cx: &Context, ty: Type) -> Result<()> {
        let is_half = cx.float_kind(ty) == Some(FloatKind::Half);
        self.capability(if is_half { &[Float16] } else { &[] }, || {
            format!("a value of the type `{}`", cx.display_type(ty))
        })
    }

    fn narrow_storage(&mut self, cx: &Context, storage: u32, pointee: Type) -> Result<()> {
        let Some(&(_, for_bytes, for_halves)) = NARROW_STORAGE.iter().find(|row| row.0 == storage) else {
            return Ok(());
        };
        let (mut pending, mut seen) = (vec![pointee], FxHashSet::default());
        while let Some(ty) = pending.pop() {
            match cx.type_kind(ty) {
                _ if !seen.insert(ty) => {}
                TypeKind::Struct { fields, .. } => pending.extend(fields),
                TypeKind::Array(element, _) => pending.push(element),
                TypeKind::Dialect(_, parameters) => {
                    pending.extend(parameters.iter().filter_map(|&each| cx.as_type(each)))
                }
                _ => {
                    let capabilities = match cx.scalar_width(ty) {
                        Some(8) => for_bytes,
                        Some(16) => for_halves,
                        _ => &[],
                    };
                    self.capability(capabilities, || format!("`{}` in a buffer", cx.display_type(ty)))?;
                }
            }
        }
        Ok(())
    }

    fn image(&mut self, cx: &Context, ty: Type) -> Result<()> {
        let what = || format!("the type `{}`", cx.display_type(ty));
        let Some(image) = ImageType::of(cx, ty) else { return Ok(()) };
        if !self.target.is_vulkan() {
            let is_read_write = image.access == Some(access_qualifier::ReadWrite);
            self.capability(&[ImageBasic], what)?;
            return self.capability(if is_read_write { &[ImageReadWrite] } else { &[] }, what);
        }
        let is_storage = image.sampled == 2;
        let of_shape: &[u32] = match image.dim {
            dim::_1D if is_storage => &[Image1D],
            dim::Buffer if is_storage => &[ImageBuffer],
            dim::Cube if is_storage && image.arrayed == 1 => &[ImageCubeArray],
            _ => &[],
        };
        self.capability(of_shape, what)?;
        if is_storage && image.multisampled == 1 {
            self.capability(&[StorageImageMultisample], what)?;
            self.capability(if image.arrayed == 1 { &[ImageMSArray] } else { &[] }, what)?;
        }
        Ok(())
    }

    /// Whether operations of `kind` must be reported one by one, with [`Requirements::op`].
    pub fn depends_on_operands(kind: OpKind) -> bool {
        chooses_capability(kind)
            || synchronization::has_scope(kind)
            || is_integer_dot(kind)
            || matches!(
                kind,
                spv::Select
                    | spv::Bitcast
                    | spv::Dot
                    | spv::CopyMemory
                    | spv::CopyMemorySized
                    | spv::ImageRead
                    | spv::ImageWrite
                    | spv::ImageSampleExplicitLod
                    | spv::ImageQueryLevels
                    | spv::Switch
                    | ocl::printf
            )
    }

    /// Reports what the types and operands of `op` need.
    ///
    /// # Errors
    /// If the target lacks it.
    pub fn op(&mut self, cx: &Context, body: &Body, op: Op) -> Result<()> {
        let (kind, operands, result) = (body.kind(op), body.operands(op), body.result_type(op));
        let operand_type = |index: usize| operands.get(index).map_or(Type::VOID, |&each| body.type_of(cx, each));
        let what = || format!("`{}` on `{}`", cx.info(kind).name(), cx.display_type(operand_type(0)));
        let literal = |index: usize| operands.get(index).and_then(|&each| cx.bits(each)).map(|word| word as u32);
        if synchronization::has_scope(kind) {
            self.scopes_and_semantics(cx, kind, operands)?;
        }
        let capabilities: &[u32] = match kind {
            spv::Select if operand_type(0) == Type::BOOL && cx.member_count(result).is_some() => {
                return self.version(Version::V1_4, "`spv.Select` of composites by one condition");
            }
            spv::Bitcast
                if cx.is_pointer(result) != cx.is_pointer(operand_type(0))
                    && cx.lanes(result).or(cx.lanes(operand_type(0))).is_some() =>
            {
                return self.version(Version::V1_5, "`spv.Bitcast` between a pointer and a vector");
            }
            spv::CopyMemory | spv::CopyMemorySized => {
                let first_mask = if kind == spv::CopyMemory { 2 } else { 3 };
                let parameters =
                    literal(first_mask).map_or(0, |mask| usize::from(mask & spv::memory_access::Aligned != 0));
                let version = if operands.len() > first_mask + 1 + parameters { Version::V1_4 } else { Version::V1_0 };
                return self.version(version, "a copy with memory operands for both sides");
            }
            spv::GroupNonUniformBroadcast | spv::GroupNonUniformQuadBroadcast
                if operands.get(2).is_some_and(|lane| !lane.is_constant()) =>
            {
                return self.version(Version::V1_5, "a broadcast from a lane that is not constant");
            }
            spv::Switch if !self.target.wide_switch && cx.int_width(operand_type(0)) > Some(64) => {
                return Err(Error::unsupported("the target has no switch on over 64 bits"));
            }
            ocl::printf
                if !matches!(
                    cx.type_kind(operand_type(0)),
                    TypeKind::TypedPointer(storage_class::UniformConstant, _)
                ) =>
            {
                let extensions = &["SPV_EXT_relaxed_printf_string_address_space"];
                return self.need(None, &[], extensions, || "a `printf` format outside constant memory".into());
            }
            spv::AtomicFAddEXT | spv::AtomicFMinEXT | spv::AtomicFMaxEXT => {
                match (kind == spv::AtomicFAddEXT, result) {
                    (true, Type::F16) => &[AtomicFloat16AddEXT],
                    (true, Type::F32) => &[AtomicFloat32AddEXT],
                    (true, Type::F64) => &[AtomicFloat64AddEXT],
                    (false, Type::F16) => &[AtomicFloat16MinMaxEXT],
                    (false, Type::F32) => &[AtomicFloat32MinMaxEXT],
                    (false, Type::F64) => &[AtomicFloat64MinMaxEXT],
                    _ => &[AtomicFloat16VectorNV],
                }
            }
            _ if is_atomic(kind) && points_to_long(cx, operand_type(0)) => &[Int64Atomics],
            _ if is_group_arithmetic(kind) => match literal(1) {
                Some(group_operation::ClusteredReduce) => &[GroupNonUniformClustered],
                _ => &[GroupNonUniformArithmetic],
            },
            _ if is_integer_dot(kind) => match cx.type_kind(operand_type(0)) {
                TypeKind::Vector(Type::I8, 4) => &[DotProductInput4x8Bit],
                TypeKind::Vector(..) => &[DotProductInputAll],
                _ => &[DotProductInput4x8BitPacked],
            },
            spv::Dot if cx.float_kind(result) == Some(FloatKind::BFloat) => &[BFloat16DotProductKHR],
            spv::ImageRead | spv::ImageWrite if self.target.is_vulkan() => {
                match (ImageType::of(cx, operand_type(0)).map(|image| image.format), kind) {
                    (Some(image_format::Unknown), spv::ImageRead) => &[StorageImageReadWithoutFormat],
                    (Some(image_format::Unknown), _) => &[StorageImageWriteWithoutFormat],
                    _ => &[],
                }
            }
            spv::ImageRead | spv::ImageWrite
                if literal(2 + usize::from(kind == spv::ImageWrite))
                    .is_some_and(|mask| mask & spv::image_operands::Lod != 0) =>
            {
                &[ImageReadWriteLodAMD]
            }
            _ if !self.target.is_vulkan() && uses_mipmaps(cx, kind, operands) => &[ImageMipmap],
            _ => &[],
        };
        self.capability(capabilities, what)
    }
}

/// Whether `pointer` points to a 64-bit integer. That of a signed image is `!spirv.Int<64, 1>`.
fn points_to_long(cx: &Context, pointer: Type) -> bool {
    let TypeKind::TypedPointer(_, pointee) = cx.type_kind(pointer) else { return false };
    pointee == Type::I64
        || matches!(cx.type_kind(pointee), TypeKind::Dialect("spirv.Int", &[width, _]) if cx.as_int(width) == Some(64))
}

fn uses_mipmaps(cx: &Context, kind: OpKind, operands: &[Value]) -> bool {
    let image_operands = match kind {
        spv::ImageQueryLevels => return true,
        spv::ImageRead | spv::ImageSampleExplicitLod => operands.get(2..),
        spv::ImageWrite => operands.get(3..),
        _ => None,
    };
    let Some(&[mask, first, ..]) = image_operands else { return false };
    let has = |bit: u32| cx.bits(mask).is_some_and(|mask| mask & u64::from(bit) != 0);
    has(spv::image_operands::Grad) || (has(spv::image_operands::Lod) && !cx.is_zero(first))
}
