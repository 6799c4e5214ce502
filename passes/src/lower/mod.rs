//! The passes from the `llvm` dialect to the `spv` dialect that both targets share.

pub(crate) mod builtins;
pub(crate) mod calls;
pub(crate) mod constructs;
pub(crate) mod device;
pub(crate) mod integers;
pub(crate) mod interface;
pub(crate) mod intrinsics;
pub(crate) mod layout;
pub(crate) mod operations;
pub(crate) mod pointers;
pub(crate) mod prepare;
pub mod requirements;
pub(crate) mod small_floats;
pub(crate) mod triples;
