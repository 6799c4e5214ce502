//! Writes a legal module as a SPIR-V binary.

use spirula_core::{Error, Module, Result};
use spirula_passes::Session;

/// Works out the requirements of `module`, which the pipeline has finished, and writes its words.
pub(crate) fn emit(_module: &Module, _session: &Session<'_>) -> Result<Vec<u32>> {
    Err(Error::internal("no emitter"))
}
