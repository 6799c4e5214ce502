//! Appends operations and blocks to a body.

use smallvec::SmallVec;

use crate::{Attribute, Block, Body, Context, Edge, Flags, Function, Location, Op, OpKind, Region, Type, Value};

/// Appends operations to the end of a block, each with the builder's current location.
#[non_exhaustive]
pub struct Builder<'a> {
    /// The module's context.
    pub cx: &'a Context,
    /// The body that is being built.
    pub body: &'a mut Body,
    /// The location of the operations that are built next.
    pub location: Location,
    region: Region,
    block: Block,
}

impl<'a> Builder<'a> {
    /// A builder at the end of `block`, which `region` lists.
    pub fn new(cx: &'a Context, body: &'a mut Body, region: Region, block: Block) -> Builder<'a> {
        Builder { cx, body, location: Location::UNKNOWN, region, block }
    }

    /// Gives `function` a new body, and starts in an entry block whose arguments are its parameters.
    pub fn define(cx: &'a Context, function: &'a mut Function) -> Builder<'a> {
        let body = function.body.insert(Body::default());
        let entry = body.create_block(cx.signature(function.ty).1);
        body.blocks_mut(Region::ROOT).push(entry);
        Builder::new(cx, body, Region::ROOT, entry)
    }

    /// The block that operations are appended to.
    pub fn block(&self) -> Block {
        self.block
    }

    /// The arguments of the current block.
    pub fn arguments(&self) -> &[Value] {
        self.body.arguments(self.block)
    }

    /// Makes a block, to branch to now and to [`enter`](Self::enter) later.
    pub fn new_block(&mut self, arguments: &[Type]) -> Block {
        self.body.create_block(arguments)
    }

    /// Lists `block` last in the current region, and goes on in it. Enter a block once, and after its dominators.
    pub fn enter(&mut self, block: Block) {
        self.body.blocks_mut(self.region).push(block);
        self.block = block;
    }

    /// Nests a new region in `op`, and returns a builder in its entry block.
    pub fn nest(&mut self, op: Op, arguments: &[Type]) -> Builder<'_> {
        let (region, block) = (self.body.add_region(op), self.body.create_block(arguments));
        self.body.blocks_mut(region).push(block);
        Builder { cx: self.cx, body: self.body, location: self.location, region, block }
    }

    /// The type of `value`.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body.type_of(self.cx, value)
    }

    /// Appends an existing operation that no block lists.
    #[inline]
    pub fn append(&mut self, op: Op) {
        self.body.ops_mut(self.block).push(op);
    }

    /// Appends an operation with any number of results.
    #[inline]
    pub fn create(&mut self, kind: OpKind, results: &[Type], operands: &[Value], attributes: Attribute) -> Op {
        let op = self.body.create_op(kind, results, operands, self.location);
        self.body.set_attributes(op, attributes);
        self.append(op);
        op
    }

    #[doc(hidden)]
    pub fn create_joined(
        &mut self,
        kind: OpKind,
        results: &[Type],
        operands: &[&[Value]],
        attributes: Attribute,
    ) -> Op {
        let operands: SmallVec<[Value; 8]> = operands.iter().copied().flatten().copied().collect();
        self.create(kind, results, &operands, attributes)
    }

    /// Appends an operation with one result, of type `ty`.
    #[inline]
    pub fn op(&mut self, kind: OpKind, ty: Type, operands: &[Value]) -> Value {
        self.op_with_flags(kind, Flags::empty(), ty, operands)
    }

    /// Appends an operation with flags and one result.
    #[inline]
    pub fn op_with_flags(&mut self, kind: OpKind, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let op = self.create(kind, &[ty], operands, Attribute::EMPTY);
        self.body.set_flags(op, flags);
        self.body.first_result(op)
    }

    /// Appends an operation whose result has the type of `operand`.
    pub fn unary(&mut self, kind: OpKind, operand: Value) -> Value {
        self.op(kind, self.type_of(operand), &[operand])
    }

    /// Appends an operation whose result has the type of `left`.
    pub fn binary(&mut self, kind: OpKind, left: Value, right: Value) -> Value {
        self.op(kind, self.type_of(left), &[left, right])
    }

    /// Appends an operation whose result is a boolean for each lane of `left`.
    pub fn compare(&mut self, kind: OpKind, left: Value, right: Value) -> Value {
        self.op(kind, self.cx.shaped_like(self.type_of(left), Type::BOOL), &[left, right])
    }

    /// Appends an operation without results.
    pub fn effect(&mut self, kind: OpKind, operands: &[Value]) -> Op {
        self.create(kind, &[], operands, Attribute::EMPTY)
    }

    /// Appends an operation with edges.
    pub fn branch(&mut self, kind: OpKind, operands: &[Value], edges: impl IntoIterator<Item = Edge>) -> Op {
        let op = self.effect(kind, operands);
        self.body.set_edges(op, edges);
        op
    }
}
