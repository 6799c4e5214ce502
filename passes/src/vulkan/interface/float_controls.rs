//! `vulkan-float-controls` asks for NaNs, infinities and signed zeros to be kept, which Vulkan does not by default. The
//! emitter forbids the rest of a driver's freedom, one operation at a time, with [`needs_no_contraction`].

use rustc_hash::FxHashMap;
use spirula_core::{Body, Context, Flags, Module, Name, OpKind, Result, Type};
use spirula_spv::{self as spv, capability, execution_mode};

use crate::analysis::SymbolGraph;
use crate::analysis::parallel::map_functions;
use crate::manager::Session;

const FORMATS: [(Type, u32); 3] = [(Type::F16, 16), (Type::F32, 32), (Type::F64, 64)];

/// Whether an operation needs the decoration `NoContraction`. Without it a driver may not only fuse: it reassociates,
/// and cancels one conversion or function against another. So `contract` alone is no reason to leave it out, and the
/// rule `contract` fuses instead.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
#[inline]
pub fn needs_no_contraction(kind: OpKind, flags: Flags) -> bool {
    use spv::*;
    let rounds = matches!(
        kind,
        FAdd | FSub | FMul | FDiv | FRem | FMod | Dot | FmaKHR | VectorTimesScalar
            | FConvert | ConvertSToF | ConvertUToF | ConvertFToS | ConvertFToU | QuantizeToF16
            | glsl::Fma | glsl::FMix | glsl::SmoothStep | glsl::Sqrt | glsl::InverseSqrt
            | glsl::Exp | glsl::Exp2 | glsl::Log | glsl::Log2 | glsl::Pow
    );
    rounds && !flags.contains(Flags::REASSOC | Flags::CONTRACT)
}

pub(crate) fn preserve_special_floats(module: &mut Module, session: &Session<'_>) -> Result<()> {
    if !session.target.allows_capability(capability::SignedZeroInfNanPreserve) {
        return Ok(());
    }
    let cx = module.context().clone();
    let own = map_functions(module, |function| {
        (function.name, function.body.as_ref().map(|body| strict_formats(&cx, body)).unwrap_or_default())
    });
    let mut needs: FxHashMap<Name, [bool; 3]> = own.into_iter().collect();
    // The call graph costs another walk, and matters only if a callee needs something.
    if module.functions().iter().any(|function| !function.is_kernel && needs[&function.name].contains(&true)) {
        let graph = SymbolGraph::new(module);
        for name in graph.callees_first(module.functions().iter().map(|function| function.name)) {
            let reached = graph.callees(name).iter().chain([&name]).filter_map(|function| needs.get(function));
            needs.insert(name, reached.fold([false; 3], |all, more| [0, 1, 2].map(|index| all[index] || more[index])));
        }
    }
    for kernel in module.functions_mut().iter_mut().filter(|function| function.is_kernel) {
        for (&(_, width), _) in FORMATS.iter().zip(needs[&kernel.name]).filter(|&(_, is_needed)| is_needed) {
            let mode = cx
                .array_attribute(&[execution_mode::SignedZeroInfNanPreserve, width].map(|word| cx.int_attribute(word)));
            if !cx.get_items(kernel.attributes, "spv.execution_modes").contains(&mode) {
                kernel.attributes = cx.with_item(kernel.attributes, "spv.execution_modes", mode);
            }
        }
    }
    Ok(())
}

/// For each of [`FORMATS`], whether `body` computes with it without permission to ignore those values.
fn strict_formats(cx: &Context, body: &Body) -> [bool; 3] {
    let mut is_strict = [false; 3];
    for op in body.root_ops() {
        if only_moves(body.kind(op)) || body.flags(op).contains(Flags::NNAN | Flags::NINF | Flags::NSZ) {
            continue;
        }
        for value in body.operands(op).iter().copied().chain(body.result(op)) {
            let scalar = cx.scalar_type(body.type_of(cx, value));
            FORMATS.iter().position(|format| format.0 == scalar).inspect(|&index| is_strict[index] = true);
        }
    }
    is_strict
}

/// Whether `kind` only passes floats on. These never have fast-math flags, and must not make a fast kernel strict.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
fn only_moves(kind: OpKind) -> bool {
    use spv::*;
    matches!(
        kind,
        Load | Store | Variable | FunctionCall | ReturnValue | CopyObject | Bitcast | Undef
            | CompositeConstruct | CompositeExtract | CompositeInsert
            | VectorShuffle | VectorExtractDynamic | VectorInsertDynamic
            | ImageRead | ImageWrite | ImageFetch | ImageSampleExplicitLod
    )
}
