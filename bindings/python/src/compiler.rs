//! Compiling, and checking rules.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use spirula::passes::rewrite::Checking;

use crate::{NoteFields, note_fields, raise};

#[pyclass(frozen, module = "spirula._native")]
pub(crate) struct Compiler(pub(crate) spirula::Compiler);

#[pymethods]
impl Compiler {
    /// Rules and libraries each come with a name for diagnostics.
    #[new]
    fn new(
        options: Vec<String>,
        rules: Vec<(String, String)>,
        libraries: Vec<(String, PyBackedBytes)>,
    ) -> PyResult<Self> {
        let mut compiler = spirula::Compiler::default();
        for (name, text) in rules {
            compiler = compiler.with_rules(&name, &text).map_err(raise)?;
        }
        for (name, bytes) in libraries {
            compiler = compiler.with_library(&name, &*bytes);
        }
        spirula::cli::configure(compiler, &options).map(Compiler).map_err(raise)
    }

    fn compile(&self, py: Python<'_>, name: &str, source: &[u8]) -> PyResult<Output> {
        py.detach(|| self.0.compile(name, source)).map(Output).map_err(raise)
    }

    fn reflect(&self, py: Python<'_>, name: &str, source: &[u8]) -> PyResult<Option<String>> {
        let output = py.detach(|| self.0.clone().with_reflection(true).compile(name, source)).map_err(raise)?;
        Ok(output.reflection().map(String::from))
    }

    fn report(&self, py: Python<'_>, name: &str, source: &[u8]) -> PyResult<String> {
        py.detach(|| self.0.report(name, source)).map_err(raise)
    }

    /// The input as printed IR. It guards LLVM's and MLIR's readers as the command does, so it is for a process of its own.
    fn read_guarded(&self, py: Python<'_>, name: &str, source: &[u8]) -> PyResult<String> {
        spirula::cli::guard_readers();
        py.detach(|| self.0.import(name, source).map(|module| module.to_string())).map_err(raise)
    }

    /// Each added rule's name, verdict and detail.
    fn check_rules(&self, py: Python<'_>, solver: Option<PathBuf>) -> PyResult<Vec<(String, String, String)>> {
        let mut checking = Checking::default();
        checking.solver = solver;
        let reports = py.detach(|| self.0.rewriting().check(&checking)).map_err(raise)?;
        Ok(reports.into_iter().map(|report| (report.name, report.verdict.to_string(), report.detail)).collect())
    }
}

#[pyclass(frozen, module = "spirula._native")]
pub(crate) struct Output(spirula::Output);

#[pymethods]
impl Output {
    fn binary(&self) -> Vec<u8> {
        self.0.bytes()
    }

    fn assembly(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.assembly()).map_err(raise)
    }

    fn notes(&self) -> Vec<NoteFields> {
        note_fields(self.0.notes())
    }
}
