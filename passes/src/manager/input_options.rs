//! What the user says of the input.

use serde::{Deserialize, Serialize};

/// What an input leaves open about its kernels and calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct InputOptions {
    /// The functions that are kernels, besides those that the input marks.
    pub kernels: Vec<String>,
    /// The size of the work-groups of each kernel that states none.
    pub workgroup_size: Option<[u32; 3]>,
    /// Whether a kernel takes an MLIR memref of static shape as one pointer.
    pub bare_pointers: bool,
    /// How many recursive calls may be in progress at once. Without it, only tail recursion is taken.
    pub recursion_depth: Option<u32>,
}
