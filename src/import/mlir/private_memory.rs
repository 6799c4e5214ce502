//! Moves a `memref.alloca` without a memory space back to private memory.
//!
//! MLIR's GPU pass takes every memref without a memory space for global memory, where nothing can be allocated.
//!
//! ```text
//! %0 = llvm.alloca(%n) : ptr<1>                   %0 = llvm.alloca(%n) : ptr<0>
//! %1 = llvm.getelementptr(%0, %i) : ptr<1>   ->   %1 = llvm.getelementptr(%0, %i) : ptr<0>
//! ```

use rustc_hash::FxHashSet;
use spirula_core::{Body, Context, Error, Op, Result, Type};
use spirula_llvm as llvm;

pub(super) fn restore(cx: &Context, body: &mut Body) -> Result<()> {
    let (global, mut moved) = (cx.pointer_type(llvm::space::GLOBAL), FxHashSet::default());
    let ops: Vec<Op> = body.all_ops().collect();
    for &op in &ops {
        let is_moved = match (body.kind(op), body.operands(op)) {
            (llvm::Alloca, _) => true,
            (llvm::GetElementPtr, [base, ..]) => moved.contains(base),
            _ => false,
        };
        if is_moved && body.result_type(op) == global {
            moved.insert(body.first_result(op));
            body.set_type(body.first_result(op), Type::PTR);
        }
    }
    for op in ops {
        // How many of its first operands it takes in any address space, without keeping them.
        let accessed = match body.kind(op) {
            llvm::Load | llvm::Store | llvm::AtomicRmw | llvm::CmpXchg => 1,
            llvm::GetElementPtr if body.result_type(op) == Type::PTR => 1,
            llvm::Intrinsic if body.result_type(op) != global => usize::MAX,
            _ => 0,
        };
        if body.uses(op).skip(accessed).any(|value| moved.contains(&value)) {
            return Err(Error::unsupported(
                "a `memref.alloca` is passed on as global memory, which is what a memref without a memory space is",
            )
            .with_help("give its type the memory space `#gpu.address_space<private>`")
            .at_op(cx, body, op));
        }
    }
    Ok(())
}
