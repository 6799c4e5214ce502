//! What an operation costs on a target, and whether its types are legal there.

use rustc_hash::FxHashMap;
use spirula_core::{Context, Error, ErrorKind, OpKind, Result, Type};
use spirula_spv::{self as spv, Target, glsl, ocl};

/// The target's costs, with their names resolved.
#[derive(Default)]
pub(crate) struct Costs {
    ops: FxHashMap<OpKind, u32>,
    /// Factors on the operations that have an integer type.
    widths: FxHashMap<u32, u32>,
    latencies: FxHashMap<OpKind, u32>,
    /// What each unit of time on an expression's longest path adds to its cost.
    pub(crate) latency_weight: u32,
}

impl Costs {
    pub(crate) fn new(cx: &Context, target: &Target) -> Result<Costs> {
        let mut costs = Costs { latency_weight: target.latency_weight, ..Costs::default() };
        for (name, &cost) in &target.costs {
            match name.strip_prefix('i').and_then(|width| width.parse().ok()) {
                Some(width) => costs.widths.insert(width, cost),
                None => costs.ops.insert(named_op(cx, name, "cost")?, cost),
            };
        }
        for (name, &latency) in &target.latencies {
            costs.latencies.insert(named_op(cx, name, "latency")?, latency);
        }
        Ok(costs)
    }

    /// How long an operation that has this `cost` takes.
    pub(crate) fn latency(&self, kind: OpKind, cost: u32) -> u32 {
        self.latencies.get(&kind).copied().unwrap_or(cost)
    }

    /// The cost of `kind` where its result and operands have `types`.
    pub(crate) fn of(&self, cx: &Context, kind: OpKind, types: &[Type]) -> u32 {
        let factor = types.iter().filter_map(|&ty| self.widths.get(&cx.int_width(ty)?)).max().copied();
        self.ops.get(&kind).copied().unwrap_or_else(|| built_in(kind)).saturating_mul(factor.unwrap_or(1))
    }
}

/// The operation `name`, for which the target gives a `quantity`.
fn named_op(cx: &Context, name: &str, quantity: &str) -> Result<OpKind> {
    cx.find_op(name).ok_or_else(|| {
        let names = cx.dialects().iter().flat_map(|dialect| dialect.ops()).map(|(_, info)| info.name());
        Error::new(ErrorKind::Usage, format!("a {quantity} is given for `{name}`, which is no operation"))
            .with_suggestion(name, names)
            .with_help("give an operation's printed name, such as `spv.IMul`, or for a cost a type such as `i64`")
    })
}

/// Two operations cost more than any one, so at these costs no rewrite makes the code longer.
fn built_in(kind: OpKind) -> u32 {
    match kind {
        // A driver keeps the members of a composite in separate registers.
        spv::CompositeExtract | spv::CompositeConstruct => 0,
        spv::IMul | spv::UMulExtended | spv::SMulExtended => 3,
        spv::UDiv | spv::SDiv | spv::UMod | spv::SRem | spv::SMod | spv::FDiv | spv::FRem | spv::FMod => 3,
        _ if ocl::DIALECT.contains(kind) || glsl::DIALECT.contains(kind) => 3,
        _ => 2,
    }
}

/// Whether [`suits_width`] may be false for `kind`.
pub(crate) fn limits_widths(kind: OpKind) -> bool {
    is_division(kind) || needs_usual_width(kind)
}

/// Whether `kind` works on integers of `width` bits, given that the target has them.
pub(crate) fn suits_width(target: &Target, kind: OpKind, width: u32) -> bool {
    let is_32_bit_only = || {
        matches!(kind, spv::BitCount | spv::BitReverse | glsl::FindILsb | glsl::FindSMsb | glsl::FindUMsb)
            || matches!(kind, spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract)
    };
    match width {
        1 | 32 => true,
        8 | 16 | 64 => !(target.is_vulkan() && is_32_bit_only()),
        _ if is_division(kind) => width <= 64 || target.wide_division,
        _ => !needs_usual_width(kind),
    }
}

fn is_division(kind: OpKind) -> bool {
    matches!(kind, spv::UDiv | spv::SDiv | spv::UMod | spv::SRem | spv::SMod)
}

/// Drivers turn these into calls to a library, which has the widths of C.
fn needs_usual_width(kind: OpKind) -> bool {
    ocl::DIALECT.contains(kind)
        || glsl::DIALECT.contains(kind)
        || matches!(kind, spv::BitCount | spv::BitReverse | spv::IAddCarry | spv::ISubBorrow)
        || matches!(kind, spv::UMulExtended | spv::SMulExtended)
        || matches!(kind, spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract)
}
