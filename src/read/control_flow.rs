//! The inside of a function: labels become blocks, and phis their arguments.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirula_core::{Attribute, Block, Body, Edge, Error, Function, Location, Op, Region, Result, Traits, Type, Value};
use spirula_spv as spv;
use spv::loop_control;

use super::decode::{DecodedOperand, Instruction, malformed};
use super::reader::{Reader, Typed, defined_twice, id_of, not_a};

/// An `OpPhi`, whose operands may be defined after it.
struct Phi {
    block: Block,
    result: u32,
    /// The ids of each value and its parent.
    sources: Vec<[u32; 2]>,
}

/// A function that is being read.
pub(super) struct Definition {
    function: Function,
    pub(super) body: Body,
    pub(super) values: FxHashMap<u32, Typed>,
    /// The block that operations are appended to, until its terminator.
    current: Option<Block>,
    entry: Block,
    parameters: Vec<Attribute>,
    /// Each label's block, and whether its `OpLabel` has come.
    labels: FxHashMap<u32, (Block, bool)>,
    phis: Vec<Phi>,
    /// The `llvm.loop` metadata that the branches back to each header get.
    loops: FxHashMap<Block, Attribute>,
}

impl Definition {
    pub(super) fn new(function: Function) -> Definition {
        let mut body = Body::default();
        let entry = body.create_block(&[]);
        let (values, labels, loops) = Default::default();
        Definition {
            function,
            body,
            values,
            current: None,
            entry,
            parameters: Vec::new(),
            labels,
            phis: Vec::new(),
            loops,
        }
    }

    pub(super) fn block(&self) -> Result<Block> {
        self.current.ok_or_else(|| malformed("it stands outside a block"))
    }

    fn block_of(&mut self, label: u32) -> Block {
        self.labels.entry(label).or_insert_with(|| (self.body.create_block(&[]), false)).0
    }

    fn enter(&mut self, label: u32) -> Result<()> {
        if self.current.is_some() {
            return Err(malformed("the block before it has no terminator"));
        }
        let block = if self.body.blocks(Region::ROOT).is_empty() { self.entry } else { self.block_of(label) };
        if let Some((_, true)) = self.labels.insert(label, (block, true)) {
            return Err(defined_twice(label));
        }
        self.body.blocks_mut(Region::ROOT).push(block);
        self.current = Some(block);
        Ok(())
    }
}

impl Reader<'_> {
    pub(super) fn definition(&mut self) -> Result<&mut Definition> {
        self.definition.as_mut().ok_or_else(|| malformed("it cannot stand outside a function"))
    }

    pub(super) fn read_in_function(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (kind, operands) = (instruction.grammar.kind, &instruction.operands[..]);
        let value = match (kind, operands) {
            (spv::FunctionEnd, _) => return self.finish_function(),
            (spv::Label, _) => return self.definition()?.enter(instruction.result),
            (spv::FunctionParameter, _) => Some(self.read_parameter(instruction)?),
            (spv::Phi, _) => Some(self.read_phi(instruction)?),
            (spv::Undef, _) => Some(self.cx.undef(self.data_type(instruction.result_type)?)),
            // A kernel's control flow need not be structured, so these are only hints.
            (spv::SelectionMerge | spv::LoopControlINTEL, _) => None,
            (spv::LoopMerge, &[_, _, DecodedOperand::Enum(_, control), ref parameters @ ..]) => {
                return self.read_loop_control(control, parameters);
            }
            _ if self.cx.has_traits(kind, Traits::TERMINATOR) => return self.read_terminator(instruction),
            (spv::ExtInst, [_, DecodedOperand::Operation(operation), operands @ ..]) => {
                self.read_operation(instruction, operation.kind, operands)?
            }
            _ if instruction.grammar.has_result && !instruction.grammar.has_type => {
                return Err(malformed("it cannot stand inside a function"));
            }
            _ => self.read_operation(instruction, kind, operands)?,
        };
        let (Some(value), id, type_id) = (value, instruction.result, instruction.result_type) else { return Ok(()) };
        if self.entries.contains_key(&id) || self.definition()?.values.insert(id, Typed { value, type_id }).is_some() {
            return Err(defined_twice(id));
        }
        Ok(())
    }

    fn read_parameter(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let (ty, attributes) = (self.data_type(instruction.result_type)?, self.parameter(instruction)?);
        let (cx, definition) = (self.cx, self.definition()?);
        let expected = cx.signature(definition.function.ty).1.get(definition.parameters.len());
        if expected != Some(&ty) || !definition.labels.is_empty() {
            return Err(Error::invalid("the function's type has no such parameter here"));
        }
        definition.parameters.push(attributes);
        Ok(definition.body.add_argument(definition.entry, ty))
    }

    fn read_phi(&mut self, instruction: &Instruction<'_>) -> Result<Value> {
        let ty = self.data_type(instruction.result_type)?;
        let pairs = instruction.operands.as_chunks().0.iter();
        let sources = pairs.map(|[value, parent]| Ok([id_of(value)?, id_of(parent)?])).collect::<Result<_>>()?;
        let definition = self.definition()?;
        let block = definition.block()?;
        if block == definition.entry {
            return Err(Error::invalid("a function's first block has no predecessors"));
        }
        definition.phis.push(Phi { block, result: instruction.result, sources });
        Ok(definition.body.add_argument(block, ty))
    }

    /// Keeps the requests to unroll, in the form that LLVM gives them.
    fn read_loop_control(&mut self, control: u32, parameters: &[DecodedOperand<'_>]) -> Result<()> {
        let cx = self.cx;
        let with_parameters = control & (loop_control::PartialCount - 1) & !(loop_control::DependencyLength - 1);
        let request = match parameters.get(with_parameters.count_ones() as usize) {
            _ if control & loop_control::DontUnroll != 0 => vec![cx.str_attribute("llvm.loop.unroll.disable")],
            Some(&DecodedOperand::Word(count)) if control & loop_control::PartialCount != 0 => {
                vec![cx.str_attribute("llvm.loop.unroll.count"), cx.int_attribute(count)]
            }
            _ if control & loop_control::Unroll != 0 => vec![cx.str_attribute("llvm.loop.unroll.enable")],
            _ => return Ok(()),
        };
        let node = cx.array_attribute(&[Attribute::UNIT, cx.array_attribute(&request)]);
        let definition = self.definition()?;
        let header = definition.block()?;
        definition.loops.insert(header, cx.dictionary(&[("llvm.metadata", cx.dictionary(&[("llvm.loop", node)]))]));
        Ok(())
    }

    fn read_terminator(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let kind = instruction.grammar.kind;
        let (mut operands, mut labels) = (SmallVec::<[Value; 4]>::new(), SmallVec::<[u32; 4]>::new());
        for (index, operand) in instruction.operands.iter().enumerate() {
            match *operand {
                DecodedOperand::Id(_) if index == 0 && kind != spv::Branch => operands.push(self.value(operand)?),
                DecodedOperand::Id(label) => labels.push(label),
                DecodedOperand::Number(words, _) => {
                    let ty = operands.first().map_or(Type::VOID, |&selector| self.type_of(selector));
                    if self.cx.int_width(ty).is_none() || self.cx.lanes(ty).is_some() {
                        return Err(Error::invalid("its selector is not an integer"));
                    }
                    operands.push(self.number(ty, words));
                }
                _ => {}
            }
        }
        if kind == spv::Switch && operands[1..].iter().collect::<FxHashSet<_>>().len() + 1 < operands.len() {
            return Err(Error::invalid("two of its cases have one value"));
        }
        let op = self.effect(kind, &operands, Attribute::EMPTY)?;
        self.line = Location::UNKNOWN;
        let definition = self.definition()?;
        let edges: SmallVec<[_; 2]> = labels.iter().map(|&label| Edge::new(definition.block_of(label), &[])).collect();
        if let Some(&attributes) = edges.iter().find_map(|edge| definition.loops.get(&edge.target)) {
            definition.body.set_attributes(op, attributes);
        }
        if !edges.is_empty() {
            definition.body.set_edges(op, edges);
        }
        definition.current = None;
        Ok(())
    }

    fn finish_function(&mut self) -> Result<()> {
        let (cx, definition) = (self.cx, self.definition()?);
        if definition.current.is_some() {
            return Err(malformed("the last block has no terminator"));
        }
        if definition.parameters.len() != cx.signature(definition.function.ty).1.len() {
            return Err(Error::invalid("the function has fewer parameters than its type"));
        }
        if let Some(missing) = definition.labels.iter().filter(|(_, label)| !label.1).map(|(&id, _)| id).min() {
            return Err(not_a(missing, "label of this function"));
        }
        self.pass_arguments()?;
        self.line = Location::UNKNOWN;
        let Some(Definition { mut function, body, parameters, labels, .. }) = self.definition.take() else {
            return Ok(());
        };
        if parameters.iter().any(|&attributes| attributes != Attribute::EMPTY) {
            function.set_parameter_attributes(cx, &parameters);
        }
        function.body = (!labels.is_empty()).then_some(body);
        self.add_function(function)
    }

    /// Gives each edge the values that the phis of its target take from it.
    fn pass_arguments(&mut self) -> Result<()> {
        let mut arguments: FxHashMap<(Block, Block), SmallVec<[Value; 4]>> = FxHashMap::default();
        let mut counts: FxHashMap<Block, usize> = FxHashMap::default();
        for Phi { block, result, sources } in std::mem::take(&mut self.definition()?.phis) {
            let count = counts.entry(block).or_default();
            for [value, parent] in sources {
                let in_phi = |error: Error| Error::invalid(format!("in the phi %{result}, {}", error.message()));
                let value = self.value(&DecodedOperand::Id(value)).map_err(in_phi)?;
                let label = self.definition()?.labels.get(&parent).ok_or_else(|| in_phi(not_a(parent, "label")))?;
                let passed = arguments.entry((label.0, block)).or_default();
                // A parent with two edges may be listed twice. One that is missing is left for the verifier.
                if passed.len() == *count {
                    passed.push(value);
                }
            }
            *count += 1;
        }
        let body = &self.definition()?.body;
        let blocks = body.blocks(Region::ROOT).iter().filter(|_| !arguments.is_empty());
        let branches: Vec<(Block, Op)> = blocks.filter_map(|&block| Some((block, body.terminator(block)?))).collect();
        let edges = branches.iter().flat_map(|&(_, op)| body.edges(op));
        let passed: usize = edges.map(|edge| body.arguments(edge.target).len()).sum();
        self.unfold(passed as u64)?;
        let body = &mut self.definition()?.body;
        for (block, op) in branches {
            for edge in body.edges_mut(op) {
                edge.arguments = arguments.get(&(block, edge.target)).cloned().unwrap_or_default();
            }
        }
        Ok(())
    }
}
