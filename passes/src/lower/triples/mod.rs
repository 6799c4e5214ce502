//! `lower-nvptx`, `lower-amdgcn` and `lower-host` turn a module for another target into one for SPIR.
//!
//! Each is a [`Machine`]: a table of address spaces and one of names. Afterwards the module holds only what its kernels
//! reach, no function has an address, and what was a flat pointer is a generic one, for [`infer`] to narrow.
//!
//! ```text
//! kernel @k(%out: ptr<0>)                             kernel @k(%buffer: ptr<1>)
//!   llvm.intrinsic() {name = "nvvm…tid.x"}       ⇒      %out = llvm.addrspacecast(%buffer) : ptr<4>
//!                                                       llvm.call(@__spirv_BuiltInLocalInvocationId_i32, 0)
//! ```

mod aborts;
pub(crate) mod amdgcn;
mod c_library;
pub(crate) mod clones;
pub(crate) mod host;
mod host_tables;
pub(crate) mod infer;
mod maths;
pub(crate) mod nvptx;
mod retype;

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Context, Error, Linkage, Location, Module, Name, Result};
use spirula_llvm::{DataLayout, space};

use crate::analysis::SymbolGraph;
use crate::lower::calls::indirect::{self, World};
use crate::lower::calls::recursion::copy_arguments;
use crate::lower::device::HAS_FLAT_POINTERS;
use crate::lower::device::names::{self, Lookup};
use crate::lower::prepare::remove_unreachable;
use crate::manager::Session;
use crate::transform::promote_allocations;

/// A target other than SPIR whose modules can be compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Architecture {
    /// NVIDIA's.
    Nvptx,
    /// AMD's.
    Amdgcn,
    /// x86-64 or AArch64.
    Host,
}

impl Architecture {
    /// The attribute of a symbol that could not be imported, which is an error only if a kernel reaches it. It lists the
    /// message and the help.
    pub const REFUSAL: &str = "refusal";
    /// The attribute of a function that would run before a host's `main`.
    pub const CONSTRUCTOR: &str = "constructor";

    /// That of a triple. Those with 32-bit pointers have none.
    pub fn of(triple: &str) -> Option<Architecture> {
        match triple.split('-').next()? {
            "nvptx64" => Some(Architecture::Nvptx),
            "amdgcn" => Some(Architecture::Amdgcn),
            "x86_64" | "aarch64" | "arm64" if !triple.ends_with("32") => Some(Architecture::Host),
            _ => None,
        }
    }

    pub(crate) fn of_module(module: &Module) -> Option<Architecture> {
        Architecture::of(module.context().get_str(module.attributes, "llvm.triple")?)
    }
}

/// What one target's IR means.
struct Machine {
    /// Its address spaces, each with the SPIR space that stands for it.
    spaces: &'static [(u32, u32)],
    /// The space of the variables that kernels cannot write. Its pointers may be made flat, which SPIR's may not.
    constant_space: u32,
    names: Lookup,
    /// How a module comes to have a kernel.
    kernel_help: &'static str,
}

fn translate(module: &mut Module, session: &Session<'_>, machine: &Machine) -> Result<()> {
    let cx = &module.context().clone();
    let triple = cx.get_str(module.attributes, "llvm.triple").unwrap_or_default();
    for kernel in module.functions().iter().filter(|function| function.is_kernel) {
        raise_refusal(cx, kernel.name, kernel.attributes, kernel.location)?;
    }
    if !module.functions().iter().any(|function| function.is_kernel && function.body.is_some()) {
        let error = Error::unsupported(format!("the module is for the target `{triple}`, and has no kernel"));
        return Err(error.with_help(machine.kernel_help));
    }
    refuse_constructed_globals(module);
    let is_foreign = Architecture::of(triple).is_some();
    if is_foreign || !session.input.kernels.is_empty() {
        keep_only_kernels(module);
    }
    aborts::replace(module, session)?;
    remove_unreachable(module, session)?;
    retype::adopt_spaces(module, session, machine)?;
    let layout = &DataLayout::of(module)?;
    for function in module.functions_mut() {
        if !function.is_kernel {
            copy_arguments(cx, layout, function);
            retype::forget_passing(cx, function);
        }
        function.body.iter_mut().for_each(|body| promote_allocations(cx, layout, body));
    }
    names::lower(module, session, machine.names)?;
    remove_unreachable(module, session)?;
    if indirect::replace(module, session, World::Closed)? {
        // The switches may call `sqrtf` and its like.
        remove_unreachable(module, session)?;
        names::lower(module, session, machine.names)?;
    }
    raise_refusals(module)?;
    if is_foreign {
        module.attributes = cx.without(module.attributes, "llvm.metadata");
        module.attributes = cx.with(module.attributes, "llvm.triple", cx.str_attribute("spir64-unknown-unknown"));
    }
    module.attributes = cx.with(module.attributes, HAS_FLAT_POINTERS, Attribute::UNIT);
    Ok(())
}

/// No other module follows these conventions, so nothing is exported.
fn keep_only_kernels(module: &mut Module) {
    for function in module.functions_mut().iter_mut().filter(|function| function.body.is_some()) {
        function.linkage = if function.is_kernel { Linkage::External } else { Linkage::Internal };
    }
    for global in module.globals_mut().iter_mut().filter(|global| global.initializer.is_some()) {
        global.linkage = Linkage::Internal;
    }
}

/// Nothing runs before a kernel, so what a constructor may write has the wrong value.
fn refuse_constructed_globals(module: &mut Module) {
    let cx = &module.context().clone();
    let marked =
        module.functions().iter().filter(|function| cx.get(function.attributes, Architecture::CONSTRUCTOR).is_some());
    let constructors: Vec<Name> = marked.map(|function| function.name).collect();
    if constructors.is_empty() {
        return;
    }
    let reached: FxHashSet<Name> = SymbolGraph::new(module).reachable(constructors).into_iter().collect();
    let texts =
        ["a constructor may set this variable, and nothing runs one before a kernel", "give it a constant initializer"];
    let refusal = cx.array_attribute(&texts.map(|text| cx.str_attribute(text)));
    for global in module.globals_mut().iter_mut().filter(|global| !global.is_constant && reached.contains(&global.name))
    {
        global.attributes = cx.with(global.attributes, Architecture::REFUSAL, refusal);
    }
}

fn raise_refusals(module: &Module) -> Result<()> {
    let functions = module.functions().iter().map(|function| (function.name, function.attributes, function.location));
    let globals = module.globals().iter().map(|global| (global.name, global.attributes, global.location));
    functions
        .chain(globals)
        .try_for_each(|(name, attributes, location)| raise_refusal(module.context(), name, attributes, location))
}

fn raise_refusal(cx: &Context, name: Name, attributes: Attribute, location: Location) -> Result<()> {
    let mut texts = cx.get_items(attributes, Architecture::REFUSAL).iter().filter_map(|&text| cx.as_str(text));
    let Some(message) = texts.next() else { return Ok(()) };
    let error = texts.fold(Error::unsupported(message), Error::with_help);
    Err(error.at_location(cx, location).in_symbol(cx.text(name)))
}

/// SPIR's own numbers, for a module whose space 0 is flat.
const FLAT_SPIR_SPACES: &[(u32, u32)] = &[
    (0, space::GENERIC),
    (space::GLOBAL, space::GLOBAL),
    (space::CONSTANT, space::CONSTANT),
    (space::LOCAL, space::LOCAL),
    (space::GENERIC, space::GENERIC),
    (space::INPUT, space::INPUT),
];
