//! Running kernels. Arrays cross as the content of `.npy` files, which states their type, order and byte order.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use spirula::run::{Array, Element, Input, Launch};
use spirula::{Error, ErrorKind, Result};

use crate::compiler::Compiler;
use crate::{NoteFields, note_fields, raise};

/// The arrays that a run left, each with its parameter's index, and what the kernel printed.
type Outcome = (Vec<(usize, Vec<u8>)>, String);

#[pyclass(frozen, module = "spirula._native")]
pub(crate) struct Program {
    program: spirula::run::Program,
    kernel: spirula::run::Kernel,
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python<'_>,
        compiler: &Compiler,
        device: &str,
        name: &str,
        source: &[u8],
        kernel: Option<&str>,
    ) -> PyResult<Self> {
        let prepare = || {
            let program = spirula::run::Program::compile(device.parse()?, &compiler.0, name, source)?;
            Ok(Program { kernel: program.kernel(kernel)?.clone(), program })
        };
        py.detach(prepare).map_err(raise)
    }

    fn name(&self) -> &str {
        &self.kernel.name
    }

    fn notes(&self) -> Vec<NoteFields> {
        note_fields(self.program.notes())
    }

    /// Each argument is spelt as for `spirula run --arg`, with the content of the file that it names, if any.
    fn run(
        &self,
        py: Python<'_>,
        arguments: Vec<(String, PyBackedBytes)>,
        global_size: Vec<usize>,
        local_size: Option<Vec<usize>>,
    ) -> PyResult<Outcome> {
        let run = || {
            let parse = |(text, file): &(String, PyBackedBytes)| Input::parse(text, &|_| Array::from_npy(file));
            let inputs: Vec<Input> = arguments.iter().map(parse).collect::<Result<_>>()?;
            let mut launch = Launch::new(&self.kernel.name).global_size(&global_size);
            (launch.local_size, launch.arguments) = (local_size, self.kernel.arguments(&inputs)?);
            self.refuse_misreadings(&inputs)?;
            let mut results = self.program.run(&launch)?;
            let printed = std::mem::take(&mut results.printed);
            let arrays = self.kernel.arrays(&inputs, results)?.into_iter();
            Ok((arrays.map(|(index, array)| Ok((index, array.to_npy()?))).collect::<Result<_>>()?, printed))
        };
        py.detach(run).map_err(raise)
    }
}

impl Program {
    /// The command only warns of these. Bytes stand for anything.
    fn refuse_misreadings(&self, inputs: &[Input]) -> Result<()> {
        for (index, input) in inputs.iter().enumerate() {
            let array = if let Input::Same(first) = *input { inputs[first].array() } else { input.array() };
            let element = array.map(Array::element).filter(|&element| element != Element::Unsigned(1));
            if let Some(message) = element.and_then(|element| self.kernel.misreading(index, element)) {
                let help = "convert it with `astype`, or pass its bytes with `view(numpy.uint8)`";
                return Err(Error::new(ErrorKind::Usage, message).with_help(help));
            }
        }
        Ok(())
    }
}
