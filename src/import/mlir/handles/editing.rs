//! Making, moving and replacing operations.

use mlir_sys::*;

use super::{Attribute, Operation, Type, Value, string};

impl<'s> Operation<'s> {
    /// Makes an operation called `name` just before this one, with its location.
    pub(crate) fn precede(self, name: &str, operands: &[Value<'s>], results: &[Type<'s>]) -> Operation<'s> {
        let operands: Vec<_> = operands.iter().map(|operand| operand.0).collect();
        let results: Vec<_> = results.iter().map(|ty| ty.0).collect();
        let new = unsafe {
            let mut state = mlirOperationStateGet(string(name), self.location().0);
            mlirOperationStateAddOperands(&mut state, operands.len() as isize, operands.as_ptr());
            mlirOperationStateAddResults(&mut state, results.len() as isize, results.as_ptr());
            Operation::of(mlirOperationCreate(&mut state))
        };
        self.put_before(new);
        new
    }

    /// Puts `new`, which no block holds, just before this operation.
    pub(crate) fn put_before(self, new: Operation<'s>) {
        unsafe { mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(self.0), self.0, new.0) };
    }

    /// Removes it, and lets `values` stand for its results. No handle to it or its results may be used afterwards.
    pub(crate) fn replace_with(self, values: impl IntoIterator<Item = Value<'s>>) {
        unsafe {
            self.results().zip(values).for_each(|(old, new)| mlirValueReplaceAllUsesOfWith(old.0, new.0));
            mlirOperationDestroy(self.0);
        }
    }

    /// Replaces it with an operation called `name`, with the same operands and results and no attributes.
    pub(crate) fn rename(self, name: &str) -> Operation<'s> {
        let types: Vec<_> = self.results().map(Value::ty).collect();
        let new = self.precede(name, &self.operands().collect::<Vec<_>>(), &types);
        self.replace_with(new.results());
        new
    }

    /// A new operation called `name`, which takes the blocks of this one's first region. No block holds it yet.
    pub(crate) fn hand_over(self, name: &str) -> Operation<'s> {
        unsafe {
            let (mut state, region) = (mlirOperationStateGet(string(name), self.location().0), mlirRegionCreate());
            self.regions().take(1).for_each(|body| mlirRegionTakeBody(region, body.0));
            mlirOperationStateAddOwnedRegions(&mut state, 1, &region);
            Operation::of(mlirOperationCreate(&mut state))
        }
    }

    /// Moves it and the rest of its block to a new block, to which the old one goes with a `cf.br`.
    pub(crate) fn start_block(self) {
        unsafe {
            let (old, new) = (mlirOperationGetBlock(self.0), mlirBlockCreate(0, std::ptr::null(), std::ptr::null()));
            mlirRegionInsertOwnedBlockAfter(mlirBlockGetParentRegion(old), old, new);
            let mut next = self.0;
            while !next.ptr.is_null() {
                let moved = next;
                next = mlirOperationGetNextInBlock(moved);
                mlirOperationRemoveFromParent(moved);
                mlirBlockAppendOwnedOperation(new, moved);
            }
            let mut state = mlirOperationStateGet(string("cf.br"), self.location().0);
            mlirOperationStateAddSuccessors(&mut state, 1, &new);
            mlirBlockAppendOwnedOperation(old, mlirOperationCreate(&mut state));
        }
    }

    /// The same operation, with `attribute` under `name`.
    pub(crate) fn with(self, name: &str, attribute: Attribute<'s>) -> Operation<'s> {
        self.set_attribute(name, attribute);
        self
    }
}
