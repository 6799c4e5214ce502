//! Tests: importers.
