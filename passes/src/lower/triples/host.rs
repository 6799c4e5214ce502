//! `lower-host`: C, C++, Rust and llvmlite for x86-64 or AArch64, where all pointers are flat.
//!
//! A front end that can name address spaces may use SPIR's. OpenCL's work-item functions are known by their plain names.

use spirula_core::{Context, Function, Module, Result, Type};
use spirula_llvm::space;
use spirula_spv::scope;

use super::{Architecture, FLAT_SPIR_SPACES, Machine, c_library, host_tables, translate};
use crate::expression::Term;
use crate::lower::device::kernels::metadata;
use crate::lower::device::names::Lowering::{Effect, Formula, Refused};
use crate::lower::device::names::{self, Row};
use crate::lower::device::site::Site;
use crate::manager::Session;

const HOST: Machine = Machine {
    spaces: FLAT_SPIR_SPACES,
    constant_space: space::CONSTANT,
    names: |name| names::find(NAMES, name).or_else(|| c_library::find(name)),
    kernel_help: "give `--kernel NAME` for each function that is one",
};

#[rustfmt::skip]
static NAMES: &[Row] = &[
    Row("get_{global_id|global_size|global_offset|local_id|local_size|group_id|num_groups}", "w>w", Formula(work_item)),
    Row("get_work_dim", ">w", Formula(|site| site.built_in("WorkDim", 32, &[]))),
    Row("{barrier|work_group_barrier}", "*>?", Effect(|site| site.barrier(scope::Workgroup))),
    Row("llvm.{x86|aarch64}.*", "*", Refused("a processor's own instructions are", "compile without `-march` and without its intrinsics")),
];

/// OpenCL's names without `get_`, and SPIR-V's.
const WORK_ITEM_FUNCTIONS: [(&str, &str); 7] = [
    ("global_id", "GlobalInvocationId"),
    ("global_size", "GlobalSize"),
    ("global_offset", "GlobalOffset"),
    ("local_id", "LocalInvocationId"),
    ("local_size", "WorkgroupSize"),
    ("group_id", "WorkgroupId"),
    ("num_groups", "NumWorkgroups"),
];

/// The work-item function that the name's first choice spells.
pub(super) fn work_item(site: Site<'_>) -> Term<'_> {
    let variable = WORK_ITEM_FUNCTIONS.iter().find(|row| row.0 == site.choice(0)).map_or("", |row| row.1);
    site.built_in(variable, 64, site.arguments)
}

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    if Architecture::of_module(module) != Some(Architecture::Host)
        && !module.functions().iter().any(|each| is_flat_kernel(cx, each))
    {
        return Ok(());
    }
    host_tables::define_type_information(module);
    host_tables::make_absolute(module, session)?;
    translate(module, session, &HOST)
}

/// No host can pass a kernel a private pointer, so a front end that writes one has a single address space, whatever its
/// triple. Older OpenCL front ends also spell a queue as a plain pointer, and say so in their metadata.
fn is_flat_kernel(cx: &Context, function: &Function) -> bool {
    let is_flat = |(index, &ty): (usize, &Type)| {
        let source_type = metadata(cx, function, "kernel_arg_type").get(index).and_then(|&name| cx.as_str(name));
        let is_handle = source_type.is_some_and(|name| name.ends_with("_t"));
        ty == Type::PTR && !is_handle && cx.get(function.parameter_attributes(cx, index), "byval").is_none()
    };
    function.is_kernel && function.body.is_some() && cx.signature(function.ty).1.iter().enumerate().any(is_flat)
}
