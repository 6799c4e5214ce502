//! `spirula._native`, which the package beside it wraps. Whatever takes time runs without the interpreter's lock.

mod compiler;
mod program;

use std::ffi::OsString;

use pyo3::prelude::*;
use spirula::ir::Place;
use spirula::run::Device;
use spirula::{Error, Note};

mod exceptions {
    pyo3::import_exception!(spirula._messages, Error);
}

/// A file, a line and a column.
type Position = (Option<String>, u32, u32);

/// A note's kind, message, whole text and position.
type NoteFields = (String, String, String, Position);

fn position(place: Option<&Place>) -> Position {
    place.map_or((None, 0, 0), |place| (Some(place.file.clone()), place.line, place.column))
}

fn raise(error: Error) -> PyErr {
    let (file, line, column) = position(error.place());
    let kind = format!("{:?}", error.kind()).to_lowercase();
    let (message, help) = (error.message().to_owned(), error.help().map(String::from));
    exceptions::Error::new_err((error.to_string(), kind, message, help, file, line, column))
}

fn note_fields(notes: &[Note]) -> Vec<NoteFields> {
    let fields = |note: &Note| {
        (
            format!("{:?}", note.kind).to_lowercase(),
            note.message.clone(),
            note.to_string(),
            position(note.place.as_ref()),
        )
    };
    notes.iter().map(fields).collect()
}

/// Each device's spelling and its own name.
#[pyfunction]
fn devices(py: Python<'_>) -> Vec<(String, String)> {
    py.detach(Device::list).into_iter().map(|(device, name)| (device.to_string(), name)).collect()
}

/// Runs the command, and gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| spirula::cli::run_with(spirula::Compiler::default(), arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<compiler::Compiler>()?;
    module.add_class::<compiler::Output>()?;
    module.add_class::<program::Program>()?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
