//! Functions and their operations. Block arguments become `OpPhi`.

use spirula_core::{Attribute, Block, Body, Function, Location, Op, Region, Result, Value};
use spirula_passes::requirements::Origin;
use spirula_spv::grammar::{InstructionSet, OperandCursor};
use spirula_spv::{self as spv, decoration, function_control, memory_access};

use super::Emitter;
use super::operands::Words;
use super::reach::Summary;
use super::validation::Subject;
use super::writer::{Encoding, Form, Id, Section, string_words};

const ALIGNED: Value = Value::literal(memory_access::Aligned as u16);

/// What is known while one function is written.
#[derive(Default)]
pub(super) struct FunctionState {
    /// By value and block index; 0 until first use.
    values: Vec<Id>,
    labels: Vec<Id>,
    /// What the last `OpLine` of the block said.
    line: Option<Location>,
    writes_lines: bool,
    pub(super) has_wrap_decorations: bool,
    pub(super) summary: Summary,
}

impl Emitter<'_> {
    /// Writes the declarations, and then the definitions.
    pub(super) fn functions(&mut self) -> Result<()> {
        let (cx, module) = (self.cx, self.module);
        self.function.writes_lines = cx.get(module.attributes, "spv.debug_lines").is_some();
        let no_wrap = decoration::ENUMERATION.get(decoration::NoSignedWrap);
        self.function.has_wrap_decorations =
            !self.target.is_vulkan() && no_wrap.is_some_and(|each| self.target.allows(&each.availability));
        let (definitions, declarations): (Vec<&Function>, Vec<&Function>) =
            module.functions().iter().partition(|f| f.body.is_some());
        declarations.into_iter().chain(definitions).try_for_each(|function| {
            self.write_function(function)
                .map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(function.name)))
        })
    }

    fn write_function(&mut self, function: &Function) -> Result<()> {
        let (cx, id) = (self.cx, self.symbol(function.name)?);
        let (result, parameters) = cx.signature(function.ty);
        self.requirements.origin = Origin::Symbol(function.name);
        self.writer.reserve_code(function.body.as_ref().map_or(0, Body::op_count));
        self.function.values.clear();
        self.function.values.resize(function.body.as_ref().map_or(0, Body::value_count), 0);
        self.function.labels.clear();
        self.function.labels.resize(function.body.as_ref().map_or(0, Body::block_count), 0);
        let control = cx.get_int(function.attributes, "spv.control").unwrap_or(0) as u32;
        self.enumerant(&function_control::ENUMERATION, control)?;
        let head = [self.value_type(result)?, id, control, self.ty(function.ty)?];
        self.function.line = None;
        self.line(function.location)?;
        self.write(Section::Functions, spv::Function, &head)?;
        self.name(id, cx.text(function.name))?;
        self.decorate_listed(id, Subject::Function, function.attributes)?;
        if !(function.is_kernel && function.body.is_some()) {
            self.linkage(id, function.name, function.linkage, function.body.is_some())?;
        }
        for (index, &ty) in parameters.iter().enumerate() {
            let id = match function.body.as_ref().and_then(|body| body.parameters().get(index)) {
                Some(&parameter) => self.value(parameter)?,
                None => self.writer.new_id(),
            };
            let (type_id, attributes) = (self.value_type(ty)?, function.parameter_attributes(cx, index));
            self.write(Section::Functions, spv::FunctionParameter, &[type_id, id])?;
            self.decorate_listed(id, Subject::Parameter(ty), attributes)?;
            self.name(id, cx.get_str(attributes, "name").unwrap_or_default())?;
        }
        match &function.body {
            Some(body) => self.write_body(function, body)?,
            None => self.function.summary.forbids_contraction = true,
        }
        self.summaries.insert(function.name, std::mem::take(&mut self.function.summary));
        self.write(Section::Functions, spv::FunctionEnd, &[])
    }

    fn write_body(&mut self, function: &Function, body: &Body) -> Result<()> {
        let blocks = body.blocks(Region::ROOT);
        let mut incoming: Vec<Vec<(Block, &[Value])>> = vec![Vec::new(); body.block_count()];
        for &block in blocks {
            for edge in body.successors(block).iter().filter(|edge| !edge.arguments.is_empty()) {
                incoming[edge.target.index()].push((block, &edge.arguments));
            }
        }
        let mut words = Words::new();
        for (position, &block) in blocks.iter().enumerate() {
            let label = self.label(block);
            self.write(Section::Functions, spv::Label, &[label])?;
            self.function.line = None;
            for (index, &argument) in body.arguments(block).iter().enumerate().filter(|_| position > 0) {
                words.clear();
                words.extend([self.value_type(body.type_of(self.cx, argument))?, self.value(argument)?]);
                for &(predecessor, values) in &incoming[block.index()] {
                    words.extend([self.value(values[index])?, self.label(predecessor)]);
                }
                self.write(Section::Functions, if words.len() > 2 { spv::Phi } else { spv::Undef }, &words)?;
            }
            self.write_ops(function, body, block)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn write_ops(&mut self, function: &Function, body: &Body, block: Block) -> Result<()> {
        let (mut code, mut follows_merge) = (Words::new(), false);
        self.swap_code(&mut code);
        for &op in body.ops(block) {
            self.requirements.origin = Origin::Op(function.name, op);
            if self.function.writes_lines && !follows_merge {
                self.swap_code(&mut code);
                self.line(body.location(op))?;
                self.swap_code(&mut code);
                follows_merge = !body.edges(op).is_empty();
            }
            let written = self.write_code(&mut code, body.kind(op), |emitter, encoding, words| {
                if encoding.has(Form::VARYING_NEEDS) {
                    emitter.requirements.op(emitter.cx, body, op)?;
                }
                emitter.push_op_head(body, op, encoding, words)?;
                emitter.push_op_operands(body, op, encoding, words)
            });
            written.map_err(|error| error.at_op(self.cx, body, op))?;
        }
        self.swap_code(&mut code);
        Ok(())
    }

    /// Appends the words before the operands, and writes the result's name and decorations.
    #[inline(always)]
    fn push_op_head(&mut self, body: &Body, op: Op, encoding: Encoding, words: &mut Words) -> Result<()> {
        let (kind, attributes) = (body.kind(op), body.attributes(op));
        if encoding.has(Form::TYPE) {
            words.push(self.value_type(body.result_type(op))?);
        }
        if encoding.has(Form::RESULT) {
            let id = match body.result(op) {
                Some(result) => self.value(result)?,
                None => self.writer.new_id(),
            };
            words.push(id);
            self.decorate_flags(id, kind, body.flags(op), attributes)?;
            if attributes != Attribute::EMPTY {
                self.decorate_listed(id, Subject::Result(kind), attributes)?;
                self.cx.get_str(attributes, "name").map_or(Ok(()), |name| self.name(id, name))?;
            }
        }
        if encoding.has(Form::EXTENDED) {
            let (set, instruction) = self.instruction(kind)?;
            words.extend([self.imported_set(set)?, instruction.opcode.into()]);
        }
        Ok(())
    }

    #[inline(always)]
    fn push_op_operands(&mut self, body: &Body, op: Op, encoding: Encoding, words: &mut Words) -> Result<()> {
        let operands = body.operands(op);
        // Half of all unoptimised code is aligned accesses, which need no look at the grammar either.
        let (ids, alignment) = match (body.kind(op), operands) {
            (spv::Load, &[_, ALIGNED, alignment]) => (&operands[..1], Some(alignment)),
            (spv::Store, &[_, _, ALIGNED, alignment]) => (&operands[..2], Some(alignment)),
            (spv::CooperativeMatrixLengthKHR, _) => return self.push_mixed_operands(body, op, words),
            _ if encoding.has(Form::ONLY_IDS) && body.edges(op).is_empty() => (operands, None),
            _ => return self.push_mixed_operands(body, op, words),
        };
        for &operand in ids {
            words.push(self.value(operand)?);
        }
        if let Some(alignment) = alignment {
            words.push(memory_access::Aligned);
            words.push(self.cx.bits(alignment).unwrap_or(1) as u32);
        }
        Ok(())
    }

    #[inline(never)]
    fn push_mixed_operands(&mut self, body: &Body, op: Op, words: &mut Words) -> Result<()> {
        let (operands, edges) = (body.operands(op), body.edges(op));
        match (body.kind(op), operands, edges) {
            (spv::CooperativeMatrixLengthKHR, &[matrix], _) => words.push(self.ty(body.type_of(self.cx, matrix))?),
            (spv::Switch, [selector, cases @ ..], [default, targets @ ..]) => {
                words.extend([self.value(*selector)?, self.label(default.target)]);
                for (&case, edge) in cases.iter().zip(targets) {
                    self.push_number(case, words)?;
                    words.push(self.label(edge.target));
                }
            }
            (kind, ..) => {
                // Labels come first, but after a branch's condition.
                let (before, after) =
                    operands.split_at(usize::from(kind == spv::BranchConditional).min(operands.len()));
                for &operand in before {
                    words.push(self.value(operand)?);
                }
                words.extend(edges.iter().map(|edge| self.label(edge.target)));
                let mut cursor = OperandCursor::new(self.instruction(kind)?.1.operands);
                (0..before.len() + edges.len()).for_each(|_| _ = cursor.advance());
                self.push_operands(cursor, after, words)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn local_id(&mut self, index: usize) -> Id {
        let id = &mut self.function.values[index];
        if *id == 0 {
            *id = self.writer.new_id();
        }
        *id
    }

    #[inline]
    fn label(&mut self, block: Block) -> Id {
        let id = &mut self.function.labels[block.index()];
        if *id == 0 {
            *id = self.writer.new_id();
        }
        *id
    }

    fn imported_set(&mut self, set: InstructionSet) -> Result<Id> {
        if let Some(&(_, id)) = self.imported_sets.iter().find(|known| known.0 == set) {
            return Ok(id);
        }
        let (id, name) = (self.writer.new_id(), string_words(set.import_name().unwrap_or_default())?);
        self.write(Section::Imports, spv::ExtInstImport, &[&[id], &name[..]].concat())?;
        self.imported_sets.push((set, id));
        Ok(id)
    }

    /// Writes an `OpLine` or `OpNoLine` if the instructions that follow have another location than those before.
    fn line(&mut self, location: Location) -> Result<()> {
        let location = Some(location).filter(|&location| location != Location::UNKNOWN && self.function.writes_lines);
        if std::mem::replace(&mut self.function.line, location) == location {
            return Ok(());
        }
        let Some((file, line, column)) = location.and_then(|location| self.cx.position(location)) else {
            return self.write(Section::Functions, spv::NoLine, &[]);
        };
        let file = match self.files.get(&file) {
            Some(&id) => id,
            None => {
                let id = self.string(self.cx.text(file))?;
                *self.files.entry(file).or_insert(id)
            }
        };
        self.write(Section::Functions, spv::Line, &[file, line, column])
    }
}
