//! The standard pipelines. This is the only place that knows every pass.

use spirula_spv::Target;

use crate::lower::constructs::{
    ATOMICS, BUILTIN_CALLS, CONSTANT_EXPRESSIONS, INTRINSICS, LLVM_LAYOUTS, METADATA, OPAQUE_POINTERS, OPERATIONS,
    OTHER_TARGETS, TRAPS, UNORDERED_BLOCKS,
};
use crate::lower::{
    builtins, calls, device, integers, interface, intrinsics, layout, operations, pointers, prepare, small_floats,
    triples,
};
use crate::manager::{Construct, Pass, Pipeline, Session, Standing};
use crate::transform::{self, apply_rules};
use crate::{lift, vulkan};

/// The passes of the first release. Stored IR records each of them that it has been through, and no other need be.
#[rustfmt::skip]
const MILESTONES: &[&str] = &[
    "prepare", "lower-interface", "raise-optional", "builtins", "vulkan-builtins", "vulkan-inline", "vulkan-promote",
    "vulkan-interface", "lower-traps", "lower-intrinsics", "lower-atomics", "lower-operations", "lay-out-memory",
    "split-vectors", "type-pointers", "vulkan-maths", "vulkan-memory", "integers", "rewrite", "vulkan-structure",
    "vulkan-float-controls", "finish",
];

/// What `prepare` removes.
static UNPREPARED: [&Construct; 2] = [&UNORDERED_BLOCKS, &CONSTANT_EXPRESSIONS];
/// All that is gone once a module is in the `spv` dialect.
static UNLOWERED: [&Construct; 2] = [&OPERATIONS, &OPAQUE_POINTERS];

impl Pipeline {
    /// The built-in passes for `target` at the default level of optimisation.
    pub fn standard(target: &Target) -> Pipeline {
        Pipeline::complete(target).at_level(1)
    }

    /// The built-in passes for `target` at the highest level. [`Pipeline::at_level`] gives the others.
    pub fn complete(target: &Target) -> Pipeline {
        let stages = [reading(), optimizations(), lowering(target)];
        Pipeline::of(stages.into_iter().flatten().collect(), generic_passes())
    }
}

fn generic_passes() -> Vec<Pass> {
    use transform::{
        hoist, inline, number_values, promote, remove_dead_code, simplify_branches, split_aggregates, unroll,
    };
    vec![
        inline(),
        split_aggregates(),
        promote(),
        number_values(),
        simplify_branches(),
        unroll(),
        hoist(),
        remove_dead_code(),
    ]
}

/// After these a call is one to a function, and every other operation says what it does.
fn reading() -> Vec<Pass> {
    required([
        Pass::new("choose-kernels", device::kernels::choose),
        Pass::new("lower-nvptx", triples::nvptx::run),
        Pass::new("lower-amdgcn", triples::amdgcn::run),
        Pass::new("lower-host", triples::host::run).leaves_no(&[&OTHER_TARGETS]),
        Pass::new("lower-gpu-operations", device::gpu_operations::run),
        Pass::new("lower-calls", calls::run),
        Pass::new("pass-dynamic-memory", device::dynamic_memory::run),
        Pass::new("prepare", prepare::prepare).needs_no(&[&OTHER_TARGETS]).leaves_no(&UNPREPARED),
        Pass::new("infer-address-spaces", triples::infer::run).needs_no(&UNPREPARED),
        Pass::new("lower-interface", interface::lower_interface).leaves_no(&[&METADATA]),
        Pass::new("raise-optional", lift::raise_optional),
        Pass::new("builtins", builtins::lower_builtins)
            .needs_no(&UNPREPARED)
            .needs_no(&[&METADATA])
            .leaves_no(&[&BUILTIN_CALLS]),
    ])
}

/// Functions are cleaned before the inliner measures them. Unrolling fixes indices, which lets more be promoted.
fn optimizations() -> Vec<Pass> {
    let quick = |pass: Pass, option| pass.set(option, "false").expect("the pass has this option");
    let passes = [
        (2, transform::split_aggregates()),
        (2, transform::promote()),
        (2, transform::simplify_branches()),
        (2, transform::inline()),
        (2, transform::promote()),
        (2, transform::simplify_branches()),
        (2, transform::unroll()),
        (2, transform::split_aggregates()),
        (2, transform::promote()),
        (2, transform::hoist()),
        (2, transform::number_values()),
        (2, transform::simplify_branches()),
        (2, transform::remove_dead_code()),
        (1, quick(transform::number_values(), "loads")),
        (1, quick(transform::simplify_branches(), "all")),
    ];
    passes.into_iter().map(|(level, pass)| pass.with_standing(Standing::Optional(level))).collect()
}

fn lowering(target: &Target) -> Vec<Pass> {
    let (both, vulkan, opencl) = (true, target.is_vulkan(), !target.is_vulkan());
    let pass = |name, run: fn(&mut _, &Session<'_>) -> _, needs: &[&'static Construct]| {
        Pass::new(name, run).needs_no(&UNPREPARED).needs_no(needs)
    };
    let before_operations = [&METADATA, &BUILTIN_CALLS, &INTRINSICS, &ATOMICS];
    let rows = [
        (vulkan, pass("vulkan-builtins", vulkan::library::expand, &[&BUILTIN_CALLS])),
        (
            vulkan,
            pass("vulkan-inline", vulkan::calls::inline, &[&BUILTIN_CALLS]).leaves_no(&[&vulkan::calls::BOUND_CALLS]),
        ),
        (vulkan, pass("vulkan-promote", vulkan::calls::promote, &[])),
        (
            vulkan,
            pass("vulkan-interface", vulkan::interface::run, &[&METADATA, &BUILTIN_CALLS, &vulkan::calls::BOUND_CALLS]),
        ),
        (both, pass("lower-traps", intrinsics::traps::run, &[]).leaves_no(&[&TRAPS])),
        (both, pass("lower-intrinsics", intrinsics::run, &[&TRAPS]).leaves_no(&[&INTRINSICS])),
        (both, pass("lower-atomics", intrinsics::atomics::run, &[]).leaves_no(&[&ATOMICS])),
        (both, pass("lower-operations", operations::lower_operations, &before_operations).leaves_no(&[&OPERATIONS])),
        (both, pass("small-floats", small_floats::run, &[&OPERATIONS])),
        (both, pass("lay-out-memory", layout::lay_out_memory, &[&OPERATIONS]).leaves_no(&[&LLVM_LAYOUTS])),
        (both, pass("split-vectors", layout::vectors::split, &[&OPERATIONS, &LLVM_LAYOUTS])),
        (
            opencl,
            pass("type-pointers", pointers::type_pointers, &[&OPERATIONS, &LLVM_LAYOUTS])
                .leaves_no(&[&OPAQUE_POINTERS]),
        ),
        (vulkan, pass("vulkan-maths", vulkan::library::expand, &[&OPERATIONS])),
        (
            vulkan,
            pass("vulkan-memory", vulkan::memory::run, &[&OPERATIONS, &LLVM_LAYOUTS]).leaves_no(&[&OPAQUE_POINTERS]),
        ),
        (both, pass("integers", integers::run, &UNLOWERED)),
        (both, pass("rewrite", apply_rules::choose_instructions, &UNLOWERED)),
        (vulkan, pass("vulkan-library", vulkan::library::maths::run, &UNLOWERED)),
        (vulkan, pass("vulkan-structure", vulkan::structure::run, &UNLOWERED)),
        (vulkan, Pass::new("vulkan-float-controls", vulkan::interface::preserve_special_floats).needs_no(&UNLOWERED)),
        (both, Pass::new("finish", prepare::finish).needs_no(&UNLOWERED)),
    ];
    required(rows.into_iter().filter_map(|(is_wanted, pass)| is_wanted.then_some(pass)))
}

fn required(passes: impl IntoIterator<Item = Pass>) -> Vec<Pass> {
    let rank = |pass: Pass| match MILESTONES.contains(&pass.name()) {
        true => pass.with_standing(Standing::Milestone),
        false => pass.with_standing(Standing::Recent),
    };
    passes.into_iter().map(rank).collect()
}
