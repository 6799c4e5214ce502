//! Which object each pointer of a body is an offset into, and which objects the body only reads.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, Op, OpKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

#[derive(Default)]
pub(super) struct Origins {
    /// For each pointer that is derived from another.
    origins: FxHashMap<Value, Value>,
    /// The origins of all that is used for more than loading.
    not_only_read: FxHashSet<Value>,
    /// The stores by the `alloca` that they write. Those under `None` may write any.
    pub(super) stores: FxHashMap<Option<Op>, Vec<Op>>,
    pub(super) allocas: Vec<Op>,
}

fn derives(kind: OpKind) -> bool {
    matches!(kind, llvm::GetElementPtr | spv::PtrCastToGeneric | spv::GenericCastToPtr)
}

impl Origins {
    /// Each block of `body` must be listed after its dominators.
    pub(super) fn new(body: &Body) -> Origins {
        let mut found = Origins::default();
        for op in body.root_ops() {
            let (kind, first) = (body.kind(op), body.operands(op).first().map(|&first| found.of(first)));
            match (kind, first) {
                (llvm::Load, _) => continue,
                (llvm::Alloca, _) => found.allocas.push(op),
                (llvm::Store, Some(origin)) => found.stores.entry(alloca_of(body, origin)).or_default().push(op),
                (_, Some(origin)) if derives(kind) => {
                    found.origins.insert(body.first_result(op), origin);
                    continue;
                }
                _ => {}
            }
            for value in body.uses(op) {
                found.not_only_read.insert(found.of(value));
            }
        }
        found
    }

    pub(super) fn of(&self, pointer: Value) -> Value {
        self.origins.get(&pointer).copied().unwrap_or(pointer)
    }

    pub(super) fn is_only_read(&self, origin: Value) -> bool {
        !self.not_only_read.contains(&origin)
    }
}

/// The `alloca` that gives `origin`.
pub(super) fn alloca_of(body: &Body, origin: Value) -> Option<Op> {
    body.defining_op(origin).filter(|&op| body.kind(op) == llvm::Alloca)
}
