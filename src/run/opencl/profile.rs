//! The target that an OpenCL device reports.

use opencl3::device::Device;
use opencl3::error_codes::ClError;
use spirula_spv::Version;

use super::{failure, open};
use crate::{Environment, Result, Target};

/// Each OpenCL extension, and a SPIR-V extension that it makes the device take.
const EXTENSIONS: &[(&str, &str)] = &[
    ("cl_khr_expect_assume", "SPV_KHR_expect_assume"),
    ("cl_khr_extended_bit_ops", "SPV_KHR_bit_instructions"),
    ("cl_khr_integer_dot_product", "SPV_KHR_integer_dot_product"),
    ("cl_khr_kernel_clock", "SPV_KHR_shader_clock"),
    ("cl_khr_spirv_linkonce_odr", "SPV_KHR_linkonce_odr"),
    ("cl_khr_spirv_no_integer_wrap_decoration", "SPV_KHR_no_integer_wrap_decoration"),
    ("cl_khr_subgroup_rotate", "SPV_KHR_subgroup_rotate"),
    ("cl_khr_work_group_uniform_arithmetic", "SPV_KHR_uniform_group_instructions"),
    ("cl_intel_bfloat16_conversions", "SPV_INTEL_bfloat16_conversion"),
    ("cl_intel_split_work_group_barrier", "SPV_INTEL_split_barrier"),
    ("cl_intel_spirv_subgroups", "SPV_INTEL_subgroups"),
];

/// Each OpenCL extension, and a capability that a device without it lacks.
const CAPABILITIES: &[(&str, &str)] = &[
    ("cl_khr_fp16", "Float16"),
    ("cl_khr_fp64", "Float64"),
    ("cl_khr_int64_base_atomics", "Int64Atomics"),
    ("cl_khr_mipmap_image", "ImageMipmap"),
    ("cl_khr_subgroup_ballot", "GroupNonUniformBallot"),
    ("cl_khr_subgroup_clustered_reduce", "GroupNonUniformClustered"),
    ("cl_khr_subgroup_non_uniform_arithmetic", "GroupNonUniformArithmetic"),
    ("cl_khr_subgroup_non_uniform_vote", "GroupNonUniformVote"),
    ("cl_khr_subgroup_shuffle", "GroupNonUniformShuffle"),
    ("cl_khr_subgroup_shuffle_relative", "GroupNonUniformShuffleRelative"),
];

pub(in crate::run) fn profile(number: usize) -> Result<Target> {
    reported(open(number)?).map_err(failure("describe the device"))
}

fn reported(device: Device) -> Result<Target, ClError> {
    let (mut target, extensions) = (Target::new(Environment::OpenCl), device.extensions()?);
    let has = |name: &str| extensions.split_whitespace().any(|each| each == name);
    let languages = device.il_version()?;
    let versions =
        languages.split_whitespace().filter_map(|name| name.strip_prefix("SPIR-V_")?.parse::<Version>().ok());
    target.max_version = versions.max().unwrap_or(target.max_version);
    target.extensions.extend(EXTENSIONS.iter().filter(|row| has(row.0)).map(|row| row.1.into()));
    target.missing_capabilities.extend(CAPABILITIES.iter().filter(|row| !has(row.0)).map(|row| row.1.into()));
    if !device.image_support()? {
        target.missing_capabilities.push("ImageBasic".into());
    }
    if device.profile()? == "EMBEDDED_PROFILE" && !has("cles_khr_int64") {
        target.missing_capabilities.push("Int64".into());
    }
    // No query tells of these, and the drivers that have wide integers get them wrong.
    (target.wide_switch, target.wide_division) = (false, false);
    Ok(target)
}
