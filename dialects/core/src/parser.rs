//! Reads printed IR.

use crate::{Context, Error, Module, Result};

/// Parses what [`Module`]'s `Display` writes. `name` is the file's name in diagnostics.
///
/// # Errors
/// At the first mistake, with its line and column.
pub fn parse(_cx: &Context, _name: &str, _text: &str) -> Result<Module> {
    Err(Error::internal("no parser"))
}
