//! Finds the device code in an MLIR module, and has MLIR's passes bring its higher dialects to the LLVM dialect.

use spirula_core::{Error, Module, Result};
use spirula_llvm::{DataLayout, space};

use super::gpu;
use super::handles::{Operation, TypeClass};
use super::session::Session;
use super::symbols::is_kernel;

const HIGHER_DIALECTS: [&str; 12] =
    ["affine", "arith", "cf", "func", "gpu", "index", "linalg", "math", "memref", "scf", "ub", "vector"];

/// These come first, and run on each function with one of [`COMPOUND_VECTOR_OPERATIONS`].
const FUNCTION_PIPELINE: &str = "lower-vector-mask,lower-vector-multi-reduction";
const COMPOUND_VECTOR_OPERATIONS: [&str; 2] = ["vector.mask", "vector.multi_reduction"];

/// This also puts every memref without a memory space into global memory.
const GPU_PIPELINE: &str = "convert-gpu-to-llvm-spv{use-64bit-index=true}";

/// Passes, each with the dialect that must occur for it to run. An empty name stands for always. Each pass may leave
/// operations of the dialects that follow it.
type Pipeline = &'static [(&'static str, &'static str)];

/// These leave the control flow structured.
const STRUCTURED_PIPELINE: Pipeline = &[
    ("vector", "convert-vector-to-scf{full-unroll=true}"),
    ("math", "math-expand-ops{ops=clampf},convert-math-to-funcs{min-width-of-fpowi-exponent=33}"),
    ("", "memref-expand,expand-strided-metadata,lower-affine"),
    ("vector", "convert-vector-to-llvm"),
];

const BRANCHING_PIPELINE: Pipeline = &[
    ("", "convert-scf-to-cf{allow-pattern-rollback=false},finalize-memref-to-llvm"),
    ("math", "convert-math-to-llvm"),
    ("", "arith-expand,convert-arith-to-llvm,convert-index-to-llvm"),
    ("", "convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm"),
    // The last two take memref descriptors apart.
    ("", "reconcile-unrealized-casts,canonicalize,cse"),
];

/// For each operation with regions that it lowers, MLIR moves the rest of the block. So a block may hold only this many.
const REGIONS_IN_A_BLOCK: usize = 64;

/// The operations that MLIR lowers inexactly or not at all, and ours for each.
const EXACT_MATH: [(&str, &str); 11] = [
    ("math.acosh", "ocl.acosh"),
    ("math.asinh", "ocl.asinh"),
    ("math.atanh", "ocl.atanh"),
    ("math.cbrt", "ocl.cbrt"),
    ("math.erf", "ocl.erf"),
    ("math.erfc", "ocl.erfc"),
    ("math.expm1", "ocl.expm1"),
    ("math.log1p", "ocl.log1p"),
    ("math.rsqrt", "ocl.rsqrt"),
    ("math.isinf", "spv.IsInf"),
    ("math.isnormal", "spv.IsNormal"),
];

/// The operations that MLIR would lower to calls into a host's run-time library, and what to do instead.
const HOST_ONLY: [(&str, &str); 7] = [
    ("cf.assert", "remove it, or report the failure through a buffer"),
    ("gpu.launch", "launch kernels from a function outside the `gpu.module`"),
    ("gpu.launch_func", "launch kernels from a function outside the `gpu.module`"),
    ("memref.alloc", "use `memref.alloca`, a workgroup attribution or a kernel argument"),
    ("memref.dealloc", "remove it"),
    ("memref.realloc", "use a buffer of the largest size"),
    ("vector.print", "use `gpu.printf`"),
];

const ADDRESS_SPACES: [(&str, u32); 3] =
    [("global", space::GLOBAL), ("workgroup", space::LOCAL), ("private", space::PRIVATE)];

/// The module that states the target, and the modules whose symbols are device code: every `gpu.module`, beside which
/// all is host code, or else the module itself.
pub(super) fn device_code<'s>(
    session: &'s Session,
    mut top: Operation<'s>,
) -> Result<(Operation<'s>, Vec<Operation<'s>>)> {
    while let [only] = top.children().take(2).collect::<Vec<_>>()[..]
        && only.name() == "builtin.module"
    {
        for (key, value) in top.attributes().into_iter().filter(|(key, _)| !only.has(key)) {
            only.set_attribute(&key, value);
        }
        top = only;
    }
    gpu::outline_launches(session, top)?;
    let units: Vec<_> = top.children().filter(|child| child.name() == "gpu.module").collect();
    if units.is_empty() {
        return Ok((top, vec![top]));
    }
    match top.children().find(|&child| is_kernel(child) || child.name() == "builtin.module") {
        Some(_) => Err(Error::unsupported("a kernel or a nested module stands beside a `gpu.module`")
            .with_help("move all device code into `gpu.module`s of the outermost module")),
        None => Ok((top, units)),
    }
}

fn dialect(operation: Operation<'_>) -> &str {
    operation.name().split('.').next().unwrap_or_default()
}

/// The operations of the higher dialects in `unit`, outer ones first.
pub(super) fn higher_operations(unit: Operation<'_>) -> Vec<Operation<'_>> {
    let mut higher = unit.descendants();
    higher.retain(|&operation| HIGHER_DIALECTS.contains(&dialect(operation)));
    higher
}

/// A module of the LLVM dialect that has taken over the content of `unit`; `None` if `unit` needs no conversion.
pub(super) fn to_llvm_dialect<'s>(
    session: &'s Session,
    module: &Module,
    unit: Operation<'s>,
) -> Result<Option<Operation<'s>>> {
    super::small_floats::compute_in_f32(session, unit)?;
    let higher = higher_operations(unit);
    let Some(&first) = higher.first() else { return Ok(None) };
    if DataLayout::of(module)?.pointer_width() != 64 {
        let error = Error::unsupported("the higher dialects are lowered for 64-bit pointers only");
        return Err(session.blame(error.with_help("lower the module to the LLVM dialect first"), first));
    }
    let occurs = |name| higher.iter().any(|&operation| dialect(operation) == name);
    let has_linalg = occurs("linalg");
    // The regions of `linalg`'s named operations are among `higher`, so their dialects count.
    let [structured, branching] = [STRUCTURED_PIPELINE, BRANCHING_PIPELINE].map(|pipeline| {
        let passes: Vec<_> = pipeline.iter().filter(|row| row.0.is_empty() || occurs(row.0)).map(|row| row.1).collect();
        passes.join(",")
    });
    session.load_own_dialects();
    for operation in higher {
        if let Some((name, help)) = HOST_ONLY.iter().find(|row| row.0 == operation.name()) {
            let error =
                Error::unsupported(format!("`{name}` needs a host, and has no form in SPIR-V")).with_help(*help);
            return Err(session.blame(error, operation));
        }
        keep_exact(operation);
    }
    gpu::keep_for_lowering(session, unit)?;
    for function in unit.children().filter(|child| child.has("function_type")) {
        if function.descendants().iter().any(|operation| COMPOUND_VECTOR_OPERATIONS.contains(&operation.name())) {
            session.run_as_func(FUNCTION_PIPELINE, function)?;
        }
    }
    let kernels = session.rehouse_as_kernels(unit);
    if has_linalg {
        session.run("convert-linalg-to-loops", kernels)?;
    }
    session.run(GPU_PIPELINE, kernels)?;
    number_address_spaces(session, kernels);
    let converted = session.rehouse(kernels);
    session.run(&structured, converted)?;
    converted.children().for_each(split_long_blocks);
    session.run(&branching, converted)?;
    let is_host_copy =
        |call: &Operation<'_>| call.attribute("callee").and_then(|callee| callee.symbol()) == Some(b"memrefCopy");
    if let Some(call) = converted.descendants().into_iter().find(is_host_copy) {
        let error =
            Error::unsupported("a `memref.copy` that is not contiguous needs a host").with_help("copy in a loop");
        return Err(session.blame(error, call));
    }
    Ok(Some(converted))
}

/// Keeps to [`REGIONS_IN_A_BLOCK`] in a function's own blocks and in the bodies of its `scf.for` loops. Those may have
/// several blocks by the time that they are lowered, and MLIR verifies nothing before.
fn split_long_blocks(function: Operation<'_>) {
    let loops = function.descendants().into_iter().filter(|operation| operation.name() == "scf.for");
    for holder in loops.chain([function]) {
        let with_regions = holder.children().filter(|operation| operation.regions().len() > 0);
        let starts: Vec<_> = with_regions.step_by(REGIONS_IN_A_BLOCK).skip(1).collect();
        starts.into_iter().rev().for_each(Operation::start_block);
    }
}

/// Hides one of [`EXACT_MATH`] from MLIR, as the operation that it is imported as.
fn keep_exact(operation: Operation<'_>) {
    let is_flat = |ty: TypeClass<'_>| !matches!(ty, TypeClass::Vector(_, shape) if shape.len() > 1);
    if let Some((_, ours)) = EXACT_MATH.iter().find(|row| row.0 == operation.name())
        && operation.results().all(|result| is_flat(result.ty().class()))
    {
        operation.rename(ours);
    }
}

/// The passes after the GPU pass know memory spaces only as numbers. Before it, private memory's 0 would read as none.
fn number_address_spaces<'s>(session: &'s Session, kernels: Operation<'s>) {
    let parse = |(name, number): (&str, u32)| {
        Some((
            session.parse_attribute(&format!("#gpu.address_space<{name}>"))?,
            session.parse_attribute(&number.to_string())?,
        ))
    };
    let numbers: Vec<_> = ADDRESS_SPACES.into_iter().filter_map(parse).collect();
    let number = |space| numbers.iter().find(|row| row.0 == space).map_or(space, |row| row.1);
    for operation in kernels.descendants() {
        let arguments = operation.regions().flat_map(|region| region.blocks()).flat_map(|block| block.arguments());
        for value in operation.results().chain(arguments) {
            value.set_type(value.ty().map_memory_spaces(&number));
        }
        for key in ["function_type", "type"] {
            if let Some(ty) = operation.attribute(key).and_then(|attribute| attribute.as_type()) {
                operation.set_attribute(key, ty.map_memory_spaces(&number).to_attribute());
            }
        }
    }
}
