//! Runs the IR at any level, without a driver, and reports what a device would hide.
//!
//! [`builtins`] resolves the calls to builtins, [`arguments`] puts the launch in memory, [`translate`] turns functions
//! into instructions, and [`schedule`] runs them on a [`Machine`] for each work item in turn.

mod access;
mod arguments;
mod builtins;
mod calculation;
mod check;
mod fault;
mod geometry;
mod machine;
mod memory;
mod picture;
mod races;
mod schedule;
mod translate;
mod undefined;
mod variation;
mod word;

use spirula_core::{Context, Error, Function, Module, Result};
use spirula_llvm::DataLayout;
use spirula_spv::execution_mode;

use self::arguments::Bindings;
pub use self::check::check_each;
use self::fault::{Fault, Stop};
use self::geometry::Geometry;
use self::machine::{Instruction, Machine, Stores};
use self::memory::Memory;
use self::schedule::Scheduler;
use self::variation::Variation;
use super::reflection::Shader;
use super::{Launch, Results, usage};

/// The steps that one work-group may take, unless another number is given.
pub(super) const DEFAULT_STEP_LIMIT: u64 = 500_000_000;

/// Runs a launch that fits its kernel and has a local size.
pub(super) fn run(module: &Module, launch: &Launch, step_limit: u64) -> Result<Results> {
    Execution::of(&*builtins::resolve(module)?, launch, Manner::strict(step_limit))?.results()
}

#[derive(Clone, Copy)]
struct Manner {
    step_limit: u64,
    /// See [`Machine::is_strict`].
    is_strict: bool,
    variation: Option<Variation>,
}

impl Manner {
    fn strict(step_limit: u64) -> Manner {
        Manner { step_limit, is_strict: true, variation: None }
    }
}

/// A run that has ended without a fault.
struct Execution {
    machine: Machine,
    bindings: Bindings,
    /// The most that a group took.
    steps: u64,
}

impl Execution {
    /// Runs a module whose builtins are resolved.
    fn of(module: &Module, launch: &Launch, manner: Manner) -> Result<Execution> {
        let (cx, layout) = (module.context(), DataLayout::of(module)?);
        let index = module.function_index(cx.name(&launch.kernel));
        let index = index.ok_or_else(|| usage(format!("there is no kernel `{}`", launch.kernel)))?;
        let kernel = &module.functions()[index];
        let shader = Shader::of(cx, kernel)?;
        let subgroup_size =
            shader.as_ref().map_or_else(|| required_subgroup_size(cx, kernel), |shader| shader.subgroup_size);
        let geometry = Geometry::new(launch.grid(), subgroup_size, shader.is_some())?;
        let displacement = manner.variation.map_or(0, |variation| variation.displacement);
        let mut machine = Machine::new(Memory::new(layout.pointer_width(), displacement), geometry);
        (machine.is_strict, machine.variation) = (manner.is_strict, manner.variation);
        machine.stores = manner.variation.map(|_| Stores::default());
        let bindings = arguments::bind(module, kernel, shader.as_ref(), launch, &mut machine)?;
        let (code, start) = translate::translate(module, &layout, index, &bindings, &mut machine)?;
        match Scheduler::new(&mut machine, &code, &start, manner.step_limit).run() {
            Ok(steps) => Ok(Execution { machine, bindings, steps }),
            Err(Stop::Fault(fault)) => Err(report(module, &code, machine.item.site(), *fault)),
            Err(_) => Err(Error::internal("a work item stopped outside its turn")),
        }
    }

    fn results(&self) -> Result<Results> {
        let bytes = |object: usize| &self.machine.memory.objects[object].contents.bytes;
        let contents =
            self.bindings.outputs.iter().map(|output| output.map_or(Vec::new(), |id| bytes(id).clone())).collect();
        let (text, dropped_prints) = match &self.bindings.printf {
            Some((buffer, printf)) => printf.decode(bytes(*buffer)).map(|printed| (printed.text, printed.dropped))?,
            None => (self.machine.printed.clone(), 0),
        };
        Ok(Results { contents, printed: String::from_utf8_lossy(&text).into(), dropped_prints })
    }
}

fn required_subgroup_size(cx: &Context, kernel: &Function) -> Option<u32> {
    let mode = [cx.int_attribute(execution_mode::SubgroupSize)];
    let mut modes = cx.get_items(kernel.attributes, "spv.execution_modes").iter();
    let size = modes.find_map(|&entry| cx.items(entry).strip_prefix(&mode))?;
    cx.as_int(*size.first()?).map(|size| size as u32)
}

/// Gives a fault the place of the instruction `site`, and that of the other instruction that has a part in it.
fn report(module: &Module, code: &[Instruction], site: u32, Fault { mut error, related }: Fault) -> Error {
    let cx = module.context();
    let find = |site: u32| {
        let instruction = code.get(site as usize)?;
        let function = &module.functions()[instruction.function];
        Some((function, function.body.as_ref().zip(instruction.op)))
    };
    if let Some((introduction, other)) = related
        && let Some((function, Some((body, op)))) = find(other)
    {
        let place = cx
            .place(body.location(op))
            .map_or(format!("in `@{}`", cx.text(function.name)), |place| format!("at {place}"));
        error = error.with_help(format!("{introduction} `{}` {place}", cx.display_op(body, op)));
    }
    let Some((function, operation)) = find(site) else { return error };
    if let Some((body, op)) = operation {
        error = error.at_op(cx, body, op);
    }
    error.at_location(cx, function.location).in_symbol(cx.text(function.name))
}
