//! Tests: frontends.
