//! Turns the permission to contract, which SPIR-V gives to whole kernels by saying nothing, into flags.

use spirula_core::{Flags, Linkage, Module, Name, Op, OpKind};
use spirula_spv as spv;

#[derive(Default)]
pub(super) struct Contraction {
    /// With `FloatControls2` each instruction states its own permissions.
    is_explicit: bool,
    /// The kernels with `ContractionOff`.
    strict: Vec<Name>,
    /// The operations that may be contracted unless a caller forbids it, each with its function's index.
    candidates: Vec<(usize, Op)>,
}

impl Contraction {
    pub(super) fn declare(&mut self, capability: u32) {
        self.is_explicit |= capability == spv::capability::FloatControls2;
    }

    pub(super) fn forbid(&mut self, kernel: Name) {
        self.strict.push(kernel);
    }

    pub(super) fn offer(&mut self, function: usize, kind: OpKind, op: Op) {
        if !self.is_explicit && matches!(kind, spv::FAdd | spv::FSub | spv::FMul) {
            self.candidates.push((function, op));
        }
    }

    /// Flags the candidates that neither a strict kernel can reach, nor another module, whose kernels may be strict.
    pub(super) fn permit(&self, module: &mut Module) {
        if self.candidates.is_empty() {
            return;
        }
        let cx = module.context();
        let exported = module.functions().iter().filter(|each| !each.is_kernel && each.linkage != Linkage::Internal);
        let mut pending: Vec<Name> =
            exported.map(|function| function.name).chain(self.strict.iter().copied()).collect();
        let mut is_strict = vec![false; module.functions().len()];
        while let Some(name) = pending.pop() {
            let Some(index) = module.function_index(name) else { continue };
            if let (false, Some(body)) =
                (std::mem::replace(&mut is_strict[index], true), &module.functions()[index].body)
            {
                for op in body.root_ops() {
                    if body.kind(op) == spv::FunctionPointerCallINTEL {
                        return;
                    }
                    pending.extend(body.uses(op).filter_map(|value| cx.symbol(value)));
                }
            }
        }
        for &(function, op) in self.candidates.iter().filter(|candidate| !is_strict[candidate.0]) {
            if let Some(body) = &mut module.functions_mut()[function].body {
                body.set_flags(op, body.flags(op) | Flags::CONTRACT);
            }
        }
    }
}
