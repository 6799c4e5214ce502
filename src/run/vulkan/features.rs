//! Device features by their names in the specification: which ones a device has, and how to enable them.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::mem::offset_of;
use std::ptr::null_mut;

use ash::vk::{self, TaggedStructure};

/// A member of one of Vulkan's feature structures.
struct Feature {
    name: &'static str,
    structure: vk::StructureType,
    /// Its position among the structure's booleans.
    index: usize,
    /// The extension that brings the structure, unless Vulkan 1.3 has it.
    extension: Option<&'static CStr>,
}

/// Any feature structure: each is a header and a row of booleans, and none has more than these.
#[repr(C)]
struct Structure {
    kind: vk::StructureType,
    next: *mut c_void,
    members: [vk::Bool32; 64],
}

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`, which is newer than `ash`.
#[repr(C)]
struct FmaFeatures {
    kind: vk::StructureType,
    next: *mut c_void,
    float16: vk::Bool32,
    float32: vk::Bool32,
    float64: vk::Bool32,
}

// SAFETY: it has the header of a Vulkan structure, and this is its type.
unsafe impl TaggedStructure for FmaFeatures {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_579_000);
}

macro_rules! features {
    ($($structure:ty, $extension:expr => { $($name:literal: $($member:ident).+,)* })*) => {
        const FEATURES: &[Feature] = &[$($(Feature {
            name: $name,
            structure: <$structure>::STRUCTURE_TYPE,
            index: (offset_of!($structure, $($member).+) - offset_of!(Structure, members)) / size_of::<vk::Bool32>(),
            extension: $extension,
        },)*)*];
    };
}

features! {
    vk::PhysicalDeviceFeatures2<'_>, None => {
        "shaderInt16": features.shader_int16,
        "shaderInt64": features.shader_int64,
        "shaderFloat64": features.shader_float64,
        "shaderImageGatherExtended": features.shader_image_gather_extended,
        "shaderStorageImageExtendedFormats": features.shader_storage_image_extended_formats,
        "shaderStorageImageMultisample": features.shader_storage_image_multisample,
        "shaderStorageImageReadWithoutFormat": features.shader_storage_image_read_without_format,
        "shaderStorageImageWriteWithoutFormat": features.shader_storage_image_write_without_format,
    }
    vk::PhysicalDeviceVulkan11Features<'_>, None => {
        "storageBuffer16BitAccess": storage_buffer16_bit_access,
        "uniformAndStorageBuffer16BitAccess": uniform_and_storage_buffer16_bit_access,
        "storagePushConstant16": storage_push_constant16,
        "variablePointers": variable_pointers,
        "variablePointersStorageBuffer": variable_pointers_storage_buffer,
    }
    vk::PhysicalDeviceVulkan12Features<'_>, None => {
        "bufferDeviceAddress": buffer_device_address,
        "scalarBlockLayout": scalar_block_layout,
        "shaderBufferInt64Atomics": shader_buffer_int64_atomics,
        "shaderSharedInt64Atomics": shader_shared_int64_atomics,
        "shaderFloat16": shader_float16,
        "shaderInt8": shader_int8,
        "shaderSubgroupExtendedTypes": shader_subgroup_extended_types,
        "storageBuffer8BitAccess": storage_buffer8_bit_access,
        "uniformAndStorageBuffer8BitAccess": uniform_and_storage_buffer8_bit_access,
        "storagePushConstant8": storage_push_constant8,
        "subgroupBroadcastDynamicId": subgroup_broadcast_dynamic_id,
        "uniformBufferStandardLayout": uniform_buffer_standard_layout,
        "vulkanMemoryModel": vulkan_memory_model,
        "vulkanMemoryModelDeviceScope": vulkan_memory_model_device_scope,
        "vulkanMemoryModelAvailabilityVisibilityChains": vulkan_memory_model_availability_visibility_chains,
    }
    vk::PhysicalDeviceVulkan13Features<'_>, None => {
        "computeFullSubgroups": compute_full_subgroups,
        "maintenance4": maintenance4,
        "shaderIntegerDotProduct": shader_integer_dot_product,
        "shaderZeroInitializeWorkgroupMemory": shader_zero_initialize_workgroup_memory,
        "subgroupSizeControl": subgroup_size_control,
    }
    vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'_>, Some(c"VK_EXT_shader_atomic_float") => {
        "shaderBufferFloat32Atomics": shader_buffer_float32_atomics,
        "shaderBufferFloat32AtomicAdd": shader_buffer_float32_atomic_add,
        "shaderBufferFloat64Atomics": shader_buffer_float64_atomics,
        "shaderBufferFloat64AtomicAdd": shader_buffer_float64_atomic_add,
        "shaderSharedFloat32Atomics": shader_shared_float32_atomics,
        "shaderSharedFloat32AtomicAdd": shader_shared_float32_atomic_add,
        "shaderSharedFloat64Atomics": shader_shared_float64_atomics,
        "shaderSharedFloat64AtomicAdd": shader_shared_float64_atomic_add,
        "shaderImageFloat32Atomics": shader_image_float32_atomics,
        "shaderImageFloat32AtomicAdd": shader_image_float32_atomic_add,
    }
    vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'_>, Some(c"VK_EXT_shader_atomic_float2") => {
        "shaderBufferFloat16Atomics": shader_buffer_float16_atomics,
        "shaderBufferFloat16AtomicAdd": shader_buffer_float16_atomic_add,
        "shaderBufferFloat16AtomicMinMax": shader_buffer_float16_atomic_min_max,
        "shaderBufferFloat32AtomicMinMax": shader_buffer_float32_atomic_min_max,
        "shaderBufferFloat64AtomicMinMax": shader_buffer_float64_atomic_min_max,
        "shaderSharedFloat16Atomics": shader_shared_float16_atomics,
        "shaderSharedFloat16AtomicAdd": shader_shared_float16_atomic_add,
        "shaderSharedFloat16AtomicMinMax": shader_shared_float16_atomic_min_max,
        "shaderSharedFloat32AtomicMinMax": shader_shared_float32_atomic_min_max,
        "shaderSharedFloat64AtomicMinMax": shader_shared_float64_atomic_min_max,
        "shaderImageFloat32AtomicMinMax": shader_image_float32_atomic_min_max,
    }
    vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'_>, Some(c"VK_EXT_shader_image_atomic_int64") => {
        "shaderImageInt64Atomics": shader_image_int64_atomics,
    }
    vk::PhysicalDeviceShaderClockFeaturesKHR<'_>, Some(c"VK_KHR_shader_clock") => {
        "shaderSubgroupClock": shader_subgroup_clock,
        "shaderDeviceClock": shader_device_clock,
    }
    vk::PhysicalDeviceShaderExpectAssumeFeaturesKHR<'_>, Some(c"VK_KHR_shader_expect_assume") => {
        "shaderExpectAssume": shader_expect_assume,
    }
    vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'_>, Some(c"VK_KHR_shader_float_controls2") => {
        "shaderFloatControls2": shader_float_controls2,
    }
    vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'_>, Some(c"VK_KHR_shader_maximal_reconvergence") => {
        "shaderMaximalReconvergence": shader_maximal_reconvergence,
    }
    vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR<'_>, Some(c"VK_KHR_shader_subgroup_rotate") => {
        "shaderSubgroupRotate": shader_subgroup_rotate,
        "shaderSubgroupRotateClustered": shader_subgroup_rotate_clustered,
    }
    vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'_>, Some(c"VK_KHR_workgroup_memory_explicit_layout") => {
        "workgroupMemoryExplicitLayout": workgroup_memory_explicit_layout,
        "workgroupMemoryExplicitLayoutScalarBlockLayout": workgroup_memory_explicit_layout_scalar_block_layout,
        "workgroupMemoryExplicitLayout8BitAccess": workgroup_memory_explicit_layout8_bit_access,
        "workgroupMemoryExplicitLayout16BitAccess": workgroup_memory_explicit_layout16_bit_access,
    }
    FmaFeatures, Some(c"VK_KHR_shader_fma") => {
        "shaderFmaFloat16": float16,
        "shaderFmaFloat32": float32,
        "shaderFmaFloat64": float64,
    }
}

/// Extensions that must be enabled together with another.
const PREREQUISITES: &[(&CStr, &CStr)] = &[(c"VK_EXT_shader_atomic_float2", c"VK_EXT_shader_atomic_float")];

const SUBGROUP_OPERATIONS: &[(&str, vk::SubgroupFeatureFlags)] = &[
    ("VK_SUBGROUP_FEATURE_BASIC_BIT", vk::SubgroupFeatureFlags::BASIC),
    ("VK_SUBGROUP_FEATURE_VOTE_BIT", vk::SubgroupFeatureFlags::VOTE),
    ("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT", vk::SubgroupFeatureFlags::ARITHMETIC),
    ("VK_SUBGROUP_FEATURE_BALLOT_BIT", vk::SubgroupFeatureFlags::BALLOT),
    ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT", vk::SubgroupFeatureFlags::SHUFFLE),
    ("VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT", vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE),
    ("VK_SUBGROUP_FEATURE_CLUSTERED_BIT", vk::SubgroupFeatureFlags::CLUSTERED),
    ("VK_SUBGROUP_FEATURE_QUAD_BIT", vk::SubgroupFeatureFlags::QUAD),
];

/// The structures that hold some features, and the extensions that bring them.
pub(super) struct Request {
    /// The first is `VkPhysicalDeviceFeatures2`.
    structures: Vec<Structure>,
    pub(super) extensions: Vec<&'static CStr>,
}

impl Request {
    /// Enables those of `names` that are features. Properties need no enabling.
    pub(super) fn enabling(names: &[&str]) -> Request {
        Request::of(FEATURES.iter().filter(|feature| names.contains(&feature.name)), vk::TRUE)
    }

    fn of(features: impl Iterator<Item = &'static Feature>, setting: vk::Bool32) -> Request {
        let mut request = Request { structures: Vec::new(), extensions: Vec::new() };
        request.structure(vk::StructureType::PHYSICAL_DEVICE_FEATURES_2);
        for feature in features {
            request.structure(feature.structure).members[feature.index] = setting;
            let prerequisites = PREREQUISITES.iter().filter(|row| Some(row.0) == feature.extension);
            request.extensions.extend(prerequisites.map(|row| row.1).chain(feature.extension));
        }
        request.extensions.sort_unstable();
        request.extensions.dedup();
        request
    }

    fn structure(&mut self, kind: vk::StructureType) -> &mut Structure {
        let position = self.structures.iter().position(|structure| structure.kind == kind).unwrap_or_else(|| {
            self.structures.push(Structure { kind, next: null_mut(), members: [vk::FALSE; 64] });
            self.structures.len() - 1
        });
        &mut self.structures[position]
    }

    /// Links the structures, and gives the first. The chain holds until the request is next used.
    pub(super) fn chain(&mut self) -> *mut c_void {
        let link = |next, structure: &mut Structure| {
            structure.next = next;
            std::ptr::from_mut(structure).cast()
        };
        self.structures.iter_mut().rev().fold(null_mut(), link)
    }
}

/// The names of the features, properties and sub-group operations that a Vulkan 1.3 device has.
pub(super) fn offered(instance: &ash::Instance, device: vk::PhysicalDevice) -> BTreeSet<&'static str> {
    // SAFETY: the device is the instance's.
    let extensions = unsafe { instance.enumerate_device_extension_properties(device) }.unwrap_or_default();
    let has_extension = |name| extensions.iter().any(|each| each.extension_name_as_c_str() == Ok(name));
    let known = || FEATURES.iter().filter(|feature| feature.extension.is_none_or(has_extension));
    let mut request = Request::of(known(), vk::FALSE);
    let (mut subgroups, mut floats) =
        (vk::PhysicalDeviceSubgroupProperties::default(), vk::PhysicalDeviceFloatControlsProperties::default());
    // SAFETY: each structure of the chain is at least as large as the one whose type it states.
    unsafe {
        (instance.fp_v1_1().get_physical_device_features2)(device, request.chain().cast());
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups).push_next(&mut floats);
        instance.get_physical_device_properties2(device, &mut properties);
    }
    let mut names = BTreeSet::new();
    names.extend(
        known().filter(|each| request.structure(each.structure).members[each.index] != 0).map(|each| each.name),
    );
    names.extend(
        SUBGROUP_OPERATIONS.iter().filter(|row| subgroups.supported_operations.contains(row.1)).map(|row| row.0),
    );
    names.extend(float_controls(&floats).into_iter().filter(|row| row.1 != vk::FALSE).map(|row| row.0));
    names
}

fn float_controls(floats: &vk::PhysicalDeviceFloatControlsProperties<'_>) -> [(&'static str, vk::Bool32); 9] {
    [
        ("shaderSignedZeroInfNanPreserveFloat16", floats.shader_signed_zero_inf_nan_preserve_float16),
        ("shaderSignedZeroInfNanPreserveFloat32", floats.shader_signed_zero_inf_nan_preserve_float32),
        ("shaderSignedZeroInfNanPreserveFloat64", floats.shader_signed_zero_inf_nan_preserve_float64),
        ("shaderDenormPreserveFloat16", floats.shader_denorm_preserve_float16),
        ("shaderDenormPreserveFloat32", floats.shader_denorm_preserve_float32),
        ("shaderDenormPreserveFloat64", floats.shader_denorm_preserve_float64),
        ("shaderRoundingModeRTEFloat16", floats.shader_rounding_mode_rte_float16),
        ("shaderRoundingModeRTEFloat32", floats.shader_rounding_mode_rte_float32),
        ("shaderRoundingModeRTEFloat64", floats.shader_rounding_mode_rte_float64),
    ]
}
