//! Tests: builtins.
