//! The regions, blocks and values of a function or an initializer.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Block, Body, Edge, Op, Region, Result, Type, Value};

use super::handles::{self, Operation};
use super::operations::Imported;
use super::{Importer, malformed};
use crate::import::common::check_nesting;

pub(super) struct BodyImporter<'i, 'a, 's> {
    importer: &'i mut Importer<'a, 's>,
    body: Body,
    /// The values so far, and a stand-in for each that was used before it was met.
    values: FxHashMap<handles::Value<'s>, Value>,
    blocks: FxHashMap<handles::Block<'s>, Block>,
    /// An unlisted block whose arguments are the stand-ins.
    stand_ins: Option<Block>,
}

impl<'i, 'a, 's> BodyImporter<'i, 'a, 's> {
    pub(super) fn new(importer: &'i mut Importer<'a, 's>) -> Self {
        BodyImporter {
            importer,
            body: Body::default(),
            values: FxHashMap::default(),
            blocks: FxHashMap::default(),
            stand_ins: None,
        }
    }

    /// A parameter for which `bound` has a constant is replaced by it.
    pub(super) fn import(mut self, source: handles::Region<'s>, bound: &[Option<Value>]) -> Result<Body> {
        let parameters = source.blocks().take(1).flat_map(handles::Block::arguments);
        self.values.extend(parameters.zip(bound).filter_map(|(parameter, &constant)| Some((parameter, constant?))));
        self.region(source, Region::ROOT, 0)?;
        self.body.resolve_all();
        Ok(self.body)
    }

    fn region(&mut self, source: handles::Region<'s>, region: Region, depth: usize) -> Result<()> {
        check_nesting(depth, "regions")?;
        for source in source.blocks() {
            let block = self.body.create_block(&[]);
            self.body.blocks_mut(region).push(block);
            self.blocks.insert(source, block);
            for argument in source.arguments() {
                if !self.values.get(&argument).is_some_and(|bound| bound.is_constant()) {
                    let value = self.body.add_argument(block, self.importer.ty(argument.ty())?);
                    self.define(argument, value);
                }
            }
        }
        for source in source.blocks() {
            for operation in source.operations() {
                let op = self.operation(operation).map_err(|error| self.importer.session.blame(error, operation))?;
                let Some(op) = op else { continue };
                self.body.ops_mut(self.blocks[&source]).push(op);
                for nested in operation.regions() {
                    let region = self.body.add_region(op);
                    self.region(nested, region, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn operation(&mut self, operation: Operation<'s>) -> Result<Option<Op>> {
        let Some(form) = self.importer.form(operation)? else { return Ok(None) };
        let mut operands = operation.operands().map(|operand| self.value(operand)).collect::<Result<SmallVec<_>>>()?;
        let edges = self.edges(operation, &mut operands)?;
        match self.importer.operation(operation, form, operands)? {
            Imported::Value(value) => {
                self.define(operation.results().next().ok_or_else(|| malformed("result"))?, value);
                Ok(None)
            }
            Imported::Nothing => Ok(None),
            Imported::Op { kind, flags, attributes, operands } => {
                let types = operation.results().map(|result| self.importer.ty(result.ty()));
                let types: SmallVec<[Type; 1]> = types.collect::<Result<_>>()?;
                u16::try_from(types.len()).map_err(|_| malformed("list of results"))?;
                let op = self.body.create_op(kind, &types, &operands, self.importer.location(operation));
                self.body.set_flags(op, flags);
                self.body.set_attributes(op, attributes);
                if !edges.is_empty() {
                    self.body.set_edges(op, edges);
                }
                operation.results().zip(self.body.results(op)).for_each(|(source, result)| self.define(source, result));
                Ok(Some(op))
            }
        }
    }

    /// Takes the arguments of the successors, which are the last operands, out of `operands`.
    fn edges(&self, operation: Operation<'s>, operands: &mut SmallVec<[Value; 4]>) -> Result<Vec<Edge>> {
        let passed: usize = operation.successors().map(|successor| successor.arguments().len()).sum();
        let first = operands.len().checked_sub(passed).ok_or_else(|| malformed("list of operands"))?;
        let mut arguments = operands.drain(first..);
        let edge = |successor: handles::Block<'s>| {
            let &target = self.blocks.get(&successor).ok_or_else(|| malformed("successor"))?;
            Ok(Edge { target, arguments: arguments.by_ref().take(successor.arguments().len()).collect() })
        };
        operation.successors().map(edge).collect()
    }

    fn define(&mut self, source: handles::Value<'s>, value: Value) {
        if let Some(stand_in) = self.values.insert(source, value).filter(|earlier| !earlier.is_constant()) {
            self.body.replace(stand_in, value);
        }
    }

    fn value(&mut self, source: handles::Value<'s>) -> Result<Value> {
        if let Some(&known) = self.values.get(&source) {
            return Ok(known);
        }
        let block = *self.stand_ins.get_or_insert_with(|| self.body.create_block(&[]));
        // The type is never seen, and a memref that is a cast of its descriptor has none.
        let stand_in = self.body.add_argument(block, Type::BOOL);
        self.values.insert(source, stand_in);
        Ok(stand_in)
    }
}
