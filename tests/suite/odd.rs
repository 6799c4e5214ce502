//! Tests: odd.
