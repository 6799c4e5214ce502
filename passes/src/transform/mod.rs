//! Passes for any dialect.

pub(crate) mod apply_rules;
