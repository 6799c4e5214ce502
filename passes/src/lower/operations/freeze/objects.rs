//! What a body does with the objects that its pointers are offsets into.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Body, Context, Op, Value};
use spirula_llvm::{self as llvm, DataLayout};

use crate::analysis::Origins;

pub(super) struct Objects<'a> {
    pub(super) origins: Origins<'a>,
    /// The objects that are used for more than loading.
    pub(super) not_only_read: FxHashSet<Value>,
    /// The stores by the `alloca` that they write. Those under `None` may write any.
    pub(super) stores: FxHashMap<Option<Op>, Vec<Op>>,
    pub(super) allocas: Vec<Op>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(cx: &'a Context, layout: &'a DataLayout, body: &Body) -> Objects<'a> {
        let (not_only_read, stores, allocas) = Default::default();
        let mut found = Objects { origins: Origins::new(cx, layout, body), not_only_read, stores, allocas };
        for op in body.root_ops() {
            let object = |value| found.origins.of(value).base;
            match body.kind(op) {
                llvm::Load => continue,
                llvm::GetElementPtr if object(body.first_result(op)) == object(body.operands(op)[0]) => continue,
                llvm::Alloca => found.allocas.push(op),
                llvm::Store => found.stores.entry(alloca_of(body, object(body.operands(op)[0]))).or_default().push(op),
                _ => {}
            }
            found.not_only_read.extend(body.uses(op).map(object));
        }
        found
    }
}

/// The `alloca` that gives `object`.
pub(super) fn alloca_of(body: &Body, object: Value) -> Option<Op> {
    body.defining_op(object).filter(|&op| body.kind(op) == llvm::Alloca)
}
