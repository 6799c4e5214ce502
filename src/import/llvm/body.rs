//! A function's blocks, values and edges. Phis become block arguments.

use llvm_sys::LLVMOpcode::{LLVMCall, LLVMInvoke, LLVMLandingPad, LLVMPHI, LLVMResume};
use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMMetadataRef, LLVMValueRef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Block, Body, Edge, Error, Location, Memo, Op, Region, Result, Value};
use spirula_llvm as llvm;

use super::{Importer, linked, text};

/// How many of the pending values are searched before they are all hashed.
const NEARBY: usize = 32;

pub(super) struct BodyImporter<'i, 'a> {
    pub(super) importer: &'i mut Importer<'a>,
    pub(super) body: Body,
    /// The operands of the instruction at hand.
    pub(super) operands: Vec<Value>,
    /// The constants so far, the values that have left `pending`, and a stand-in for each instruction that was used
    /// before it was met.
    values: Memo<LLVMValueRef, Value>,
    /// The latest parameters and instructions. Most are only used nearby, so they need never be hashed.
    pending: Vec<(LLVMValueRef, Value)>,
    blocks: FxHashMap<LLVMBasicBlockRef, Block>,
    /// An unlisted block whose arguments are the stand-ins.
    stand_ins: Option<Block>,
    phis: Vec<(LLVMValueRef, Block, usize)>,
    last_location: (LLVMMetadataRef, Location),
    /// What ends the block at hand, if that ended with an `invoke`.
    pending_jump: Option<Op>,
}

impl<'i, 'a> BodyImporter<'i, 'a> {
    pub(super) fn new(importer: &'i mut Importer<'a>) -> Self {
        BodyImporter {
            importer,
            body: Body::default(),
            operands: Vec::new(),
            values: Memo::default(),
            pending: Vec::new(),
            blocks: FxHashMap::default(),
            stand_ins: None,
            phis: Vec::new(),
            last_location: (std::ptr::null_mut(), Location::UNKNOWN),
            pending_jump: None,
        }
    }

    pub(super) fn import(mut self, function: LLVMValueRef) -> Result<Body> {
        let sources: Vec<_> = linked(unsafe { LLVMGetFirstBasicBlock(function) }, LLVMGetNextBasicBlock).collect();
        let blocks: Vec<Block> = sources.iter().map(|_| self.body.create_block(&[])).collect();
        self.blocks.extend(sources.iter().copied().zip(blocks.iter().copied()));
        let instructions = |source| linked(unsafe { LLVMGetFirstInstruction(source) }, LLVMGetNextInstruction);
        let count: usize = sources.iter().map(|&source| instructions(source).count()).sum();
        self.pending.reserve(count);
        // Lowering adds operations, and growing would copy them all.
        self.body.reserve(count + count / 8);
        for index in 0..unsafe { LLVMCountParams(function) } {
            self.add_argument(blocks[0], unsafe { LLVMGetParam(function, index) })?;
        }
        let has_debug_info = self.importer.reader.has_debug_info();
        let mut ops = Vec::new();
        for (&source, &block) in sources.iter().zip(&blocks) {
            for instruction in instructions(source) {
                let location = if has_debug_info { self.location(instruction) } else { Location::UNKNOWN };
                let imported = self.phi_or_operation(instruction, block, location);
                ops.extend(imported.map_err(|error| self.blame(error, instruction))?);
            }
            ops.extend(self.pending_jump.take());
            *self.body.ops_mut(block) = ops.clone();
            ops.clear();
        }
        self.pass_phi_values(&blocks)?;
        *self.body.blocks_mut(Region::ROOT) = blocks;
        self.body.resolve_all();
        Ok(self.body)
    }

    #[inline]
    fn phi_or_operation(&mut self, instruction: LLVMValueRef, block: Block, location: Location) -> Result<Option<Op>> {
        let opcode = unsafe { LLVMGetInstructionOpcode(instruction) };
        if matches!(opcode, LLVMInvoke | LLVMLandingPad | LLVMResume) && self.importer.architecture.is_some() {
            return self.without_unwinding(instruction, location);
        } else if opcode != LLVMPHI {
            return self.operation(instruction, opcode, location);
        }
        self.phis.push((instruction, block, self.body.arguments(block).len()));
        self.add_argument(block, instruction)?;
        Ok(None)
    }

    /// A panic traps and a `throw` is refused, so nothing unwinds: an `invoke` is a call, and a landing pad is never reached.
    #[cold]
    fn without_unwinding(&mut self, instruction: LLVMValueRef, location: Location) -> Result<Option<Op>> {
        match unsafe { LLVMGetInstructionOpcode(instruction) } {
            LLVMInvoke => {
                let jump = self.body.create_op(llvm::Br, &[], &[], location);
                self.body.set_edges(jump, [Edge::new(self.blocks[&unsafe { LLVMGetNormalDest(instruction) }], &[])]);
                self.pending_jump = Some(jump);
                self.operation(instruction, LLVMCall, location)
            }
            LLVMLandingPad => {
                let nothing = self.importer.cx.poison(self.importer.type_of(instruction)?);
                self.define(instruction, nothing);
                Ok(None)
            }
            _ => Ok(Some(self.body.create_op(llvm::Unreachable, &[], &[], location))),
        }
    }

    fn add_argument(&mut self, block: Block, source: LLVMValueRef) -> Result<()> {
        let argument = self.body.add_argument(block, self.importer.type_of(source)?);
        self.define(source, argument);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn define(&mut self, source: LLVMValueRef, value: Value) {
        if self.stand_ins.is_none() {
            self.pending.push((source, value));
        } else if let Some(stand_in) = self.values.insert(source, value) {
            self.body.replace(stand_in, value);
        }
    }

    #[inline(always)]
    pub(super) fn value(&mut self, source: LLVMValueRef) -> Result<Value> {
        match self.pending.last() {
            Some(&(newest, value)) if newest == source => Ok(value),
            _ => self.values.get(source).map_or_else(|| self.unhashed_value(source), Ok),
        }
    }

    #[inline(never)]
    fn unhashed_value(&mut self, source: LLVMValueRef) -> Result<Value> {
        if unsafe { LLVMIsAInstruction(source).is_null() && LLVMIsAArgument(source).is_null() } {
            return self.importer.constant(source).inspect(|&constant| _ = self.values.insert(source, constant));
        }
        if let Some(&(_, value)) = self.pending.iter().rev().take(NEARBY).find(|pending| pending.0 == source) {
            return Ok(value);
        }
        self.pending.drain(..).for_each(|(source, value)| _ = self.values.insert(source, value));
        if let Some(value) = self.values.get(source) {
            return Ok(value);
        }
        let block = *self.stand_ins.get_or_insert_with(|| self.body.create_block(&[]));
        let stand_in = self.body.add_argument(block, self.importer.type_of(source)?);
        self.values.insert(source, stand_in);
        Ok(stand_in)
    }

    /// Gives `op` the edges of `terminator`, so far without arguments.
    pub(super) fn add_edges(&mut self, op: Op, terminator: LLVMValueRef) {
        let targets = (0..unsafe { LLVMGetNumSuccessors(terminator) })
            .map(|index| self.blocks[&unsafe { LLVMGetSuccessor(terminator, index) }]);
        self.body.set_edges(op, targets.map(|target| Edge::new(target, &[])));
    }

    fn pass_phi_values(&mut self, blocks: &[Block]) -> Result<()> {
        if self.phis.is_empty() {
            return Ok(());
        }
        let mut passed = FxHashMap::<(Block, Block), SmallVec<[Value; 4]>>::default();
        for (phi, target, position) in std::mem::take(&mut self.phis) {
            for index in 0..unsafe { LLVMCountIncoming(phi) } {
                let origin = self.blocks[&unsafe { LLVMGetIncomingBlock(phi, index) }];
                let values = passed.entry((origin, target)).or_default();
                // A phi lists a block once for each of its edges, always with the same value.
                if values.len() == position {
                    let value = self.value(unsafe { LLVMGetIncomingValue(phi, index) });
                    values.push(value.map_err(|error| self.blame(error, phi))?);
                }
            }
        }
        for &origin in blocks {
            let Some(terminator) = self.body.terminator(origin) else { continue };
            for edge in self.body.edges_mut(terminator) {
                if let Some(values) = passed.get(&(origin, edge.target)) {
                    edge.arguments.extend_from_slice(values);
                }
            }
        }
        Ok(())
    }

    fn location(&mut self, instruction: LLVMValueRef) -> Location {
        let node = unsafe { LLVMInstructionGetDebugLoc(instruction) };
        if node != self.last_location.0 {
            self.last_location = (node, self.importer.location(node));
        }
        self.last_location.1
    }

    #[cold]
    fn blame(&mut self, error: Error, instruction: LLVMValueRef) -> Error {
        let location =
            if self.importer.reader.has_debug_info() { self.location(instruction) } else { Location::UNKNOWN };
        let text = text::printed(instruction);
        error.at_location(self.importer.cx, location).at_instruction(text.lines().next().unwrap_or_default())
    }
}
