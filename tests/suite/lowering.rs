//! Tests: lowering.
