//! What front ends for other devices assume of kernels, work items and their groups, in SPIR-V's terms.
//!
//! [`names`] is the driver that expands calls by a table, and the other files hold what the tables' rows are made of.

pub(crate) mod collectives;
pub(crate) mod dynamic_memory;
pub(crate) mod gpu_operations;
pub(crate) mod kernels;
pub(crate) mod names;
pub(crate) mod printf;
pub(crate) mod site;
pub(crate) mod sub_group_size;

/// The attribute of a module for another target, whose generic pointers stand for flat ones until their spaces are inferred.
pub(crate) const HAS_FLAT_POINTERS: &str = "spirula.flat_pointers";
