//! Tests: integers.
