//! `--report`.

use std::path::Path;

use tracing::subscriber::{NoSubscriber, with_default};

use super::files;
use crate::report::Report;
use crate::{Compiler, Result};

/// Debug information may name any file, and the page is made to be passed on, so only these kinds are put into it.
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cl", "clcpp", "cpp", "cu", "cuh", "cxx", "d", "f90", "h", "hh", "hip", "hpp", "inc", "jl", "ll",
    "mlir", "py", "rs", "zig",
];

const LARGEST_SOURCE: u64 = 16 << 20;

/// Writes the page for an input. Its compilations are not among those that `--time-passes` adds up.
pub(super) fn write(compiler: &Compiler, name: &str, bytes: &[u8], page: Option<&Path>) -> Result<()> {
    let Some(page) = page else { return Ok(()) };
    let report = with_default(NoSubscriber::new(), || Report::new(compiler, name, bytes))?;
    files::write(page, report.with_sources(|file| read_source(name, file)).html().as_bytes())
}

/// A relative name is looked for from the current folder, and then from the input's.
fn read_source(input: &str, file: &str) -> Option<String> {
    let extension = Path::new(file).extension()?.to_str()?;
    let is_plain_file =
        |path: &_| std::fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_SOURCE);
    let path = [file.into(), Path::new(input).with_file_name(file)].into_iter().find(is_plain_file)?;
    let bytes = SOURCE_EXTENSIONS.contains(&extension).then(|| std::fs::read(path).ok())??;
    Some(String::from_utf8_lossy(&bytes).into())
}
