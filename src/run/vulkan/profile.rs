//! The target that a Vulkan device reports.

use super::gpu::Adapter;
use crate::{Environment, Result, Target};

/// Each feature, and a capability that a device without it lacks.
const CAPABILITIES: &[(&str, &str)] = &[
    ("shaderInt8", "Int8"),
    ("shaderInt16", "Int16"),
    ("shaderInt64", "Int64"),
    ("shaderFloat16", "Float16"),
    ("shaderFloat64", "Float64"),
    ("shaderBufferInt64Atomics", "Int64Atomics"),
    ("storageBuffer8BitAccess", "StorageBuffer8BitAccess"),
    ("storageBuffer16BitAccess", "StorageBuffer16BitAccess"),
    ("shaderStorageImageMultisample", "StorageImageMultisample"),
    ("VK_SUBGROUP_FEATURE_VOTE_BIT", "GroupNonUniformVote"),
    ("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT", "GroupNonUniformArithmetic"),
    ("VK_SUBGROUP_FEATURE_BALLOT_BIT", "GroupNonUniformBallot"),
    ("VK_SUBGROUP_FEATURE_SHUFFLE_BIT", "GroupNonUniformShuffle"),
    ("VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT", "GroupNonUniformShuffleRelative"),
    ("VK_SUBGROUP_FEATURE_CLUSTERED_BIT", "GroupNonUniformClustered"),
    ("VK_SUBGROUP_FEATURE_QUAD_BIT", "GroupNonUniformQuad"),
];

/// Each SPIR-V extension, and the features that it is allowed with: those of every use that a module may make of it.
const EXTENSIONS: &[(&str, &[&str])] = &[
    ("SPV_EXT_shader_image_int64", &["shaderImageInt64Atomics"]),
    ("SPV_KHR_fma", &["shaderFmaFloat16", "shaderFmaFloat32", "shaderFmaFloat64"]),
    ("SPV_KHR_shader_clock", &["shaderSubgroupClock"]),
    ("SPV_KHR_subgroup_rotate", &["shaderSubgroupRotate"]),
    (
        "SPV_EXT_shader_atomic_float_add",
        &[
            "shaderBufferFloat32AtomicAdd",
            "shaderSharedFloat32AtomicAdd",
            "shaderBufferFloat64AtomicAdd",
            "shaderSharedFloat64AtomicAdd",
        ],
    ),
];

pub(in crate::run) fn profile(number: usize) -> Result<Target> {
    let adapter = Adapter::find(number)?;
    let (features, mut target) = (adapter.features(), Target::new(Environment::Vulkan));
    let has_all = |names: &[&str]| names.iter().all(|name| features.contains(name));
    target.extensions.extend(EXTENSIONS.iter().filter(|row| has_all(row.1)).map(|row| row.0.into()));
    target.missing_capabilities.extend(CAPABILITIES.iter().filter(|row| !has_all(&[row.0])).map(|row| row.1.into()));
    target.push_constant_limit = adapter.properties.limits.max_push_constants_size;
    if has_all(&["subgroupSizeControl"]) {
        let (least, most) = adapter.subgroup_size_range();
        target.sub_group_sizes.extend((least..=most).filter(|size| size.is_power_of_two()));
    }
    Ok(target)
}
