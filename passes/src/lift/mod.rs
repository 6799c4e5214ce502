//! Raises the `spv` dialect to the `llvm` dialect.
