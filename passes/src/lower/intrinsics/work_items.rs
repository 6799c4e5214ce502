//! The intrinsics of LLVM's SPIR-V target that read a builtin variable. An operand chooses the dimension.

use spirula_spv::built_in;

const VARIABLES: &[(&str, u32)] = &[
    ("thread.id", built_in::GlobalInvocationId),
    ("thread.id.in.group", built_in::LocalInvocationId),
    ("flattened.thread.id.in.group", built_in::LocalInvocationIndex),
    ("group.id", built_in::WorkgroupId),
    ("workgroup.size", built_in::WorkgroupSize),
    ("num.workgroups", built_in::NumWorkgroups),
    ("global.size", built_in::GlobalSize),
    ("global.offset", built_in::GlobalOffset),
    ("subgroup.id", built_in::SubgroupId),
    ("subgroup.size", built_in::SubgroupSize),
    ("subgroup.max.size", built_in::SubgroupMaxSize),
    ("subgroup.local.invocation.id", built_in::SubgroupLocalInvocationId),
    ("num.subgroups", built_in::NumSubgroups),
];

pub(super) fn built_in_of(intrinsic: &str) -> Option<u32> {
    let name = intrinsic.strip_prefix("spv.")?;
    VARIABLES.iter().find(|row| row.0 == name).map(|row| row.1)
}
