//! A module that is ready to run on one device, any number of times.

use std::borrow::Cow;

use spirula_core::Module;
use spirula_spv::grammar::MAGIC_NUMBER;

use super::device::{Bound, Host};
use super::interpreted::Interpreted;
use super::interpreter::DEFAULT_STEP_LIMIT;
use super::kernel::{choose_local_size, sizes};
use super::reflection::Reflection;
use super::{Device, Kernel, Launch, Results, Timing, describe, timing, usage};
use crate::compiler::{contain, in_file};
use crate::{Compiler, Error, Note, Output, Result, record};

const FIRST_LOWERING: &str = "prepare";

/// After this pass every image has its type, and no kernel has lost its parameters yet.
const DESCRIBED_AFTER: &str = "builtins";

/// A module that is ready to run on one device. It can be reused, and shared between threads.
///
/// A driver runs a kernel unchecked: on a device that shares the host's memory, an access out of bounds can corrupt or
/// end the process. The interpreter reports it instead.
pub struct Program {
    device: Device,
    kernels: Vec<Kernel>,
    engine: Engine,
    notes: Vec<Note>,
}

enum Engine {
    Interpreter(Interpreted),
    Driver(Box<dyn Host>),
}

/// A module that has been through the whole pipeline.
pub(super) struct Finished {
    module: Module,
    kernels: Vec<Kernel>,
    pub(super) output: Output,
}

impl Program {
    /// Compiles any input that [`Compiler::import`] reads, as [`Program::compile_module`] does.
    ///
    /// # Errors
    /// If the input is refused, or the device is absent or refuses the module.
    pub fn compile(device: Device, compiler: &Compiler, name: &str, bytes: &[u8]) -> Result<Program> {
        let module = compiler.import(name, bytes)?;
        Program::of_finished(device, in_file(name, Finished::compile(device, compiler, module))?)
    }

    /// Compiles `module` for `device`. The interpreter runs the finished IR. A compiler without a target compiles for
    /// the device's [profile](Device::profile).
    ///
    /// # Errors
    /// If the module is refused, or the device is absent or refuses it.
    pub fn compile_module(device: Device, compiler: &Compiler, module: Module) -> Result<Program> {
        Program::of_finished(device, Finished::compile(device, compiler, module)?)
    }

    /// Prepares to interpret `module` as it stands, at any level.
    ///
    /// # Errors
    /// If it is not valid.
    pub fn interpret(module: Module) -> Result<Program> {
        contain(|| spirula_core::verify(&module))?;
        let (kernels, engine) = (describe::kernels(&module)?, Engine::interpreter(module));
        Ok(Program { device: Device::Interpreter, kernels, engine, notes: Vec::new() })
    }

    /// Prepares to interpret `module` before any lowering. Only the passes that come before `prepare` run: those that
    /// choose the kernels, and those that bring another target's or one's own operations to the `llvm` dialect.
    ///
    /// # Errors
    /// If it is not valid, or one of those passes refuses it.
    pub fn interpret_input(compiler: &Compiler, mut module: Module) -> Result<Program> {
        let notes = run_until(compiler, &mut module, |names| names.iter().position(|&name| name == FIRST_LOWERING))?;
        Ok(Program { notes, ..Program::interpret(module)? })
    }

    /// Hands a SPIR-V binary to `device` unchanged. A Vulkan module needs its [reflection data](Output::reflection).
    /// `name` is the file's name in diagnostics.
    ///
    /// # Errors
    /// If the binary cannot be read, or the device is absent or refuses it.
    pub fn load(device: Device, name: &str, binary: &[u8], reflection: Option<&str>) -> Result<Program> {
        let words = in_file(name, words_of(binary))?;
        let import = || Compiler::default().import(name, binary);
        let (kernels, reflection) = match (device, reflection) {
            (Device::Interpreter, _) => return Program::interpret(import()?),
            (Device::OpenCl(_), _) => (describe::kernels(&import()?)?, None),
            (Device::Vulkan(_), Some(json)) => {
                let reflection = Reflection::parse(json)?;
                (reflection.kernels.iter().map(|shader| shader.kernel()).collect(), Some(reflection))
            }
            (Device::Vulkan(_), None) => return Err(usage("a Vulkan module cannot run without its reflection data")),
        };
        Ok(Program { device, kernels, engine: Engine::Driver(device.load(&words, reflection)?), notes: Vec::new() })
    }

    pub(super) fn of_finished(device: Device, Finished { module, kernels, output }: Finished) -> Result<Program> {
        let engine = match device {
            Device::Interpreter => Engine::interpreter(module),
            _ => Engine::Driver(device.load(output.words(), output.reflection().map(Reflection::parse).transpose()?)?),
        };
        Ok(Program { device, kernels, engine, notes: output.notes })
    }

    /// Sets the number of steps after which the interpreter takes a kernel to be in an endless loop.
    #[must_use]
    pub fn with_step_limit(mut self, steps: u64) -> Program {
        if let Engine::Interpreter(interpreted) = &mut self.engine {
            interpreted.step_limit = steps;
        }
        self
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// What the compiler had to say.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel `name`, or with `None` the only one.
    ///
    /// # Errors
    /// If there is no such kernel.
    pub fn kernel(&self, name: Option<&str>) -> Result<&Kernel> {
        find_kernel(&self.kernels, name)
    }

    /// Runs a kernel once.
    ///
    /// # Errors
    /// If the launch does not fit the kernel or the device, or the interpreter finds a fault.
    pub fn run(&self, launch: &Launch) -> Result<Results> {
        contain(|| {
            let launch = self.complete(launch)?;
            let mut bound = self.bind(&launch)?;
            bound.execute()?;
            bound.results()
        })
    }

    /// Runs a kernel repeatedly, each time from the arguments as they were given: first to warm up, and then for half a
    /// second and at least nine times.
    ///
    /// # Errors
    /// As for [`Program::run`].
    pub fn time(&self, launch: &Launch) -> Result<(Results, Timing)> {
        contain(|| {
            let launch = self.complete(launch)?;
            let mut bound = self.bind(&launch)?;
            timing::warm_up(&mut *bound)?;
            let times = timing::MEASUREMENT.repeat(|| bound.execute())?;
            Ok((bound.results()?, Timing::of(&times)))
        })
    }

    /// Checks `launch`, and gives it a local size where the device needs one.
    pub(super) fn complete<'a>(&self, launch: &'a Launch) -> Result<Cow<'a, Launch>> {
        complete(self.device, self.kernel(Some(&launch.kernel))?, launch)
    }

    pub(super) fn bind<'a>(&'a self, launch: &'a Launch) -> Result<Box<dyn Bound + 'a>> {
        let kernel = self.kernel(Some(&launch.kernel))?;
        match &self.engine {
            Engine::Interpreter(interpreted) => interpreted.bind(kernel, launch),
            Engine::Driver(host) => host.bind(kernel, launch),
        }
    }
}

impl Engine {
    fn interpreter(module: Module) -> Engine {
        Engine::Interpreter(Interpreted { module, step_limit: DEFAULT_STEP_LIMIT })
    }
}

impl Finished {
    pub(super) fn compile(device: Device, compiler: &Compiler, mut module: Module) -> Result<Finished> {
        let mut compiler = compiler.clone();
        if compiler.target().is_none() && record::target(&module)?.is_none() {
            compiler = compiler.with_target(device.profile()?);
        }
        let target = compiler.target_of(&module)?;
        if device.environment().is_some_and(|environment| environment != target.environment) {
            return Err(usage(format!("the target is for another API than the device `{device}`")));
        }
        let end = |names: &[&str]| Some(names.iter().position(|&name| name == DESCRIBED_AFTER)? + 1);
        let notes = run_until(&compiler, &mut module, end)?;
        let kernels = describe::kernels(&module)?;
        let mut output = compiler.with_reflection(matches!(device, Device::Vulkan(_))).finish(&mut module)?;
        output.notes.splice(0..0, notes);
        Ok(Finished { module, kernels, output })
    }
}

/// Runs those passes that have not yet run, up to the position that `end` finds among the names of all.
fn run_until(compiler: &Compiler, module: &mut Module, end: impl Fn(&[&str]) -> Option<usize>) -> Result<Vec<Note>> {
    let pipeline = compiler.pipeline(&compiler.target_of(module)?)?;
    let names: Vec<&str> = pipeline.passes().iter().map(|pass| pass.name()).collect();
    let wanted = pipeline.passes().iter().take(end(&names).unwrap_or(0)).filter(|pass| !pass.has_run(module));
    compiler.run_passes(module, Some(&wanted.map(|pass| pass.name()).collect::<Vec<_>>()))
}

pub(super) fn find_kernel<'a>(kernels: &'a [Kernel], name: Option<&str>) -> Result<&'a Kernel> {
    let names = || kernels.iter().map(|kernel| kernel.name.as_str());
    let listed = || format!("the kernels are {}", names().collect::<Vec<_>>().join(", "));
    match (name, kernels) {
        (_, []) => Err(usage("the module has no kernel")),
        (None, [only]) => Ok(only),
        (None, _) => Err(usage("the module has several kernels, and none was named").with_help(listed())),
        (Some(name), _) => kernels.iter().find(|kernel| kernel.name == name).ok_or_else(|| {
            usage(format!("there is no kernel `{name}`")).with_suggestion(name, names()).with_help(listed())
        }),
    }
}

pub(super) fn complete<'a>(device: Device, kernel: &Kernel, launch: &'a Launch) -> Result<Cow<'a, Launch>> {
    kernel.check_arguments(&launch.arguments)?;
    let mut local_size = kernel.stated_local_size(launch)?;
    // An OpenCL driver chooses a size itself, and may allow a smaller last work-group.
    if !matches!(device, Device::OpenCl(_)) {
        let local = local_size.get_or_insert_with(|| choose_local_size(&launch.global_size));
        if launch.global_size.iter().zip(&*local).any(|(global, &local)| !global.is_multiple_of(local)) {
            let (global, local) = (sizes(&launch.global_size), sizes(local));
            return Err(usage(format!("work-groups of {local} do not divide the global size, {global}")));
        }
    }
    Ok(match local_size == launch.local_size {
        true => Cow::Borrowed(launch),
        false => Cow::Owned(Launch { local_size, ..launch.clone() }),
    })
}

/// Whether `bytes` start as a SPIR-V binary of either byte order does.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

fn words_of(binary: &[u8]) -> Result<Vec<u32>> {
    if !is_binary(binary) || !binary.len().is_multiple_of(4) {
        return Err(Error::invalid("this is not a whole SPIR-V binary"));
    }
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(binary);
    Ok(if words[0] == MAGIC_NUMBER { words } else { words.into_iter().map(u32::swap_bytes).collect() })
}
