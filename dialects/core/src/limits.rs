//! Limits on the input. Whatever recurses in the compiler recurses on a depth bounded here.

/// The widest integer type, in bits.
pub const INTEGER_WIDTH: u32 = 8192;

/// The most lanes in a vector type.
pub const VECTOR_LENGTH: u32 = 4096;

/// How deeply types, constants, attributes and regions may each nest.
pub const NESTING: usize = 128;

/// The most scalars that one aggregate value is taken apart into.
pub const AGGREGATE_EXPANSION: u64 = 1 << 20;
