//! Tests: interface.
