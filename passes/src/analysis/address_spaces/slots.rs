//! The `alloca`s that are only loaded and stored whole, in which unoptimised code keeps its variables.

use rustc_hash::FxHashMap;
use spirula_core::{Body, Context, Interface, Op, OpKind, Type, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

/// The slots of one body. A load from one gives what some store of that body has put there.
#[derive(Default)]
pub(crate) struct Slots {
    numbers: FxHashMap<Op, usize>,
    count: usize,
}

impl Slots {
    /// Those that hold a type that is `wanted`.
    pub(crate) fn find(cx: &Context, body: &Body, wanted: impl Fn(Type) -> bool) -> Slots {
        let element = |alloca| cx.get_type(body.attributes(alloca), "element").unwrap_or(Type::VOID);
        let is_candidate = |&op: &Op| body.kind(op) == llvm::Alloca && wanted(element(op));
        let mut numbers: FxHashMap<Op, usize> = body.all_ops().filter(is_candidate).zip(0..).collect();
        let count = numbers.len();
        for op in body.all_ops().take_while(|_| count > 0) {
            for (position, value) in body.uses(op).enumerate() {
                let Some(alloca) = allocation_of(body, value).filter(|op| numbers.contains_key(op)) else { continue };
                let is_followed = match (body.kind(op), position) {
                    (llvm::Load, 0) => body.result_type(op) == element(alloca),
                    (llvm::Store, 0) => body.type_of(cx, body.operands(op)[1]) == element(alloca),
                    (kind, _) if is_space_cast(kind) => body.defining_op(value) == Some(alloca),
                    _ => matches!(cx.interface(body, op), Some(Interface::Lifetime)),
                };
                if !is_followed {
                    numbers.remove(&alloca);
                }
            }
        }
        Slots { numbers, count }
    }

    /// One more than the highest number of a slot.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// The number of the slot that `op` allocates, loads or stores.
    #[inline]
    pub(crate) fn of(&self, body: &Body, op: Op) -> Option<usize> {
        let alloca = match body.kind(op) {
            _ if self.numbers.is_empty() => return None,
            llvm::Load | llvm::Store => allocation_of(body, body.operands(op)[0])?,
            _ => op,
        };
        self.numbers.get(&alloca).copied()
    }
}

fn is_space_cast(kind: OpKind) -> bool {
    matches!(kind, llvm::AddrSpaceCast | spv::PtrCastToGeneric)
}

/// The `alloca` whose address `value` is, perhaps in another address space.
fn allocation_of(body: &Body, value: Value) -> Option<Op> {
    let op = body.defining_op(value)?;
    let source = if is_space_cast(body.kind(op)) { body.defining_op(*body.operands(op).first()?)? } else { op };
    (body.kind(source) == llvm::Alloca).then_some(source)
}
