//! The reader's state: what each id stands for, and which part takes each instruction.

use rustc_hash::FxHashMap;
use spirula_core::{
    Attribute, Body, Context, Error, Function, Location, Module, Name, Op, Region, Result, Type, Value, limits, verify,
};
use spirula_llvm::DataLayout;
use spirula_spv as spv;

use super::annotations::Annotations;
use super::contraction::Contraction;
use super::control_flow::Definition;
use super::decode::{DecodedOperand, Instruction, malformed, text};
use super::symbols::Symbols;

/// How many items a module may unfold to, beyond one for each of its words, where a few words stand for many.
const UNFOLDING: u64 = 1 << 22;

const VECTOR_ALIGNMENTS: &str = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

/// The extended instruction sets that only describe the source, by the starts of their names.
const DEBUG_SETS: &[&str] = &["NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo", "SPIRV.debug"];

/// What the locations of operations hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Locations {
    /// What `OpLine` says.
    Lines,
    /// The word offset, as the line.
    Offsets,
}

/// The size of a type or constant when it is written out as a tree.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    depth: u32,
    nodes: u64,
}

/// What an id outside functions stands for.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// `pointee` is the id of a pointer's pointee type, or zero.
    Type {
        ty: Type,
        pointee: u32,
        extent: Extent,
    },
    /// A pointer type whose pointee comes later.
    ForwardPointer(Type),
    /// An array type whose length is a specialisation constant. Only a function's variable can have it.
    OpenArray {
        element: Type,
        length: Value,
    },
    Constant(Typed, Extent),
    Text(Name),
    /// Debug information or a hint, or a set of instructions for them.
    Dropped,
    /// A set of instructions that mean something.
    Set(Name),
}

/// A value, with the id of its type, which knows a pointer's pointee.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub(super) value: Value,
    pub(super) type_id: u32,
}

pub(super) struct Reader<'a> {
    pub(super) cx: &'a Context,
    pub(super) module: Module,
    pub(super) annotations: Annotations<'a>,
    pub(super) symbols: Symbols,
    pub(super) contraction: Contraction,
    /// The function that is being read.
    pub(super) definition: Option<Definition>,
    /// The constant expressions as operations, so that the verifier checks their types.
    pub(super) expressions: Body,
    pub(super) expression_ops: Vec<Op>,
    pub(super) entries: FxHashMap<u32, Entry>,
    /// The offset of the instruction that is being read.
    pub(super) offset: usize,
    pub(super) line: Location,
    layout: Option<DataLayout>,
    locations: Locations,
    length: usize,
    unfolded: u64,
}

impl<'a> Reader<'a> {
    /// A reader of a module of `length` words.
    pub(super) fn new(cx: &'a Context, length: usize, locations: Locations) -> Reader<'a> {
        Reader {
            cx,
            module: Module::new(cx.clone()),
            annotations: Annotations::default(),
            symbols: Symbols::default(),
            contraction: Contraction::default(),
            definition: None,
            expressions: Body::default(),
            expression_ops: Vec::new(),
            entries: FxHashMap::default(),
            offset: 0,
            line: Location::UNKNOWN,
            layout: None,
            locations,
            length,
            unfolded: 0,
        }
    }

    pub(super) fn read(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        self.offset = instruction.offset;
        self.dispatch(instruction).map_err(|error| {
            let named = Error::new(error.kind(), format!("Op{}: {}", instruction.grammar.name(), error.message()));
            error.help().into_iter().fold(named, Error::with_help)
        })
    }

    fn dispatch(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        let (cx, result) = (self.cx, instruction.result);
        match (instruction.grammar.kind, &instruction.operands[..]) {
            (spv::Line, &[DecodedOperand::Id(file), DecodedOperand::Word(line), DecodedOperand::Word(column)]) => {
                let Some(&Entry::Text(file)) = self.entries.get(&file) else { return Err(not_a(file, "string")) };
                if self.line == Location::UNKNOWN {
                    self.module.attributes = cx.with(self.module.attributes, "spv.debug_lines", Attribute::UNIT);
                }
                self.line = cx.location(file, line, column);
            }
            (spv::NoLine, _) => self.line = Location::UNKNOWN,
            (spv::Nop, _) => {}
            (
                spv::ExtInst | spv::ExtInstWithForwardRefsKHR,
                [DecodedOperand::Id(set), DecodedOperand::Unknown(_), ..],
            ) => {
                if let Some(&Entry::Set(name)) = self.entries.get(set) {
                    return Err(Error::unsupported(format!("the instruction set `{}` is not known", cx.text(name))));
                }
            }
            (spv::AliasDomainDeclINTEL | spv::AliasScopeDeclINTEL | spv::AliasScopeListDeclINTEL, _) => {
                self.define(result, Entry::Dropped)?;
            }
            _ if self.definition.is_some() => self.read_in_function(instruction)?,
            _ => self.read_outside_functions(instruction)?,
        }
        Ok(())
    }

    fn read_outside_functions(&mut self, instruction: &Instruction<'a>) -> Result<()> {
        let (cx, grammar, result) = (self.cx, instruction.grammar, instruction.result);
        match (grammar.kind, &instruction.operands[..]) {
            (spv::Capability, &[DecodedOperand::Enum(_, capability)]) => self.contraction.declare(capability),
            (spv::Extension | spv::SourceExtension | spv::SourceContinued | spv::ModuleProcessed, _) => {}
            (spv::ExtInstImport, &[DecodedOperand::Text(words)]) => {
                let name = text(words);
                let is_debug = DEBUG_SETS.iter().any(|start| name.starts_with(start));
                self.define(result, if is_debug { Entry::Dropped } else { Entry::Set(cx.name(&name)) })?;
            }
            (spv::MemoryModel, &[DecodedOperand::Enum(_, addressing), DecodedOperand::Enum(_, model)]) => {
                self.read_memory_model(addressing, model)?;
            }
            (spv::Source, &[DecodedOperand::Enum(_, language), DecodedOperand::Word(version), ..]) => {
                let source = cx.array_attribute(&[language, version].map(|word| cx.int_attribute(word)));
                self.module.attributes = cx.with(self.module.attributes, "spv.source", source);
            }
            (spv::String, &[DecodedOperand::Text(words)]) => {
                let text = text(words);
                self.annotations.keep_string(cx, &text);
                self.define(result, Entry::Text(cx.name(&text)))?;
            }
            _ if self.read_annotation(instruction)? => {}
            _ if self.layout.is_none() => return Err(malformed("there is no `OpMemoryModel` before it")),
            (spv::Function, _) => self.start_function(instruction)?,
            (spv::Variable | spv::UntypedVariableKHR, _) => self.read_global(instruction)?,
            _ if grammar.has_type => self.read_constant(instruction)?,
            _ if grammar.name().starts_with("Type") => self.read_type(instruction)?,
            _ => return Err(malformed("it cannot stand outside a function")),
        }
        Ok(())
    }

    fn read_memory_model(&mut self, addressing: u32, model: u32) -> Result<()> {
        let (triple, pointers) = match (addressing, model) {
            _ if self.layout.is_some() => return Err(malformed("the module already has one")),
            (spv::addressing_model::Physical32, spv::memory_model::OpenCL) => ("spir-unknown-unknown", "-p:32:32"),
            (spv::addressing_model::Physical64, spv::memory_model::OpenCL) => ("spir64-unknown-unknown", ""),
            _ => return Err(shader_refusal()),
        };
        let (cx, layout) = (self.cx, format!("e{pointers}-i64:64-{VECTOR_ALIGNMENTS}"));
        for (key, text) in [("llvm.triple", triple), ("llvm.datalayout", &layout)] {
            self.module.attributes = cx.with(self.module.attributes, key, cx.str_attribute(text));
        }
        self.layout = Some(DataLayout::of(&self.module)?);
        Ok(())
    }

    /// The module, or an error and its offset. A fault that only the verifier finds has an offset if locations are offsets.
    pub(super) fn finish(mut self) -> Result<Module, (Error, usize)> {
        if self.definition.is_some() {
            return Err((malformed("the module ends inside a function"), self.length));
        }
        self.layout().map_err(|error| (error, self.length))?;
        self.symbols.check_functions()?;
        self.annotations.add_strings(&mut self.module);
        self.contraction.permit(&mut self.module);
        let offset = |error: &Error| error.place().map_or(self.length, |place| place.line as usize);
        verify_with(&mut self.module, self.expressions, self.expression_ops)
            .map_err(|error| (error.clone(), offset(&error)))?;
        Ok(self.module)
    }

    pub(super) fn layout(&self) -> Result<&DataLayout> {
        self.layout.as_ref().ok_or_else(|| malformed("the module has no `OpMemoryModel`"))
    }

    /// The location of what the current instruction makes.
    pub(super) fn location(&self) -> Location {
        match self.locations {
            Locations::Lines => self.line,
            Locations::Offsets => self.cx.location(self.cx.name("word"), self.offset as u32, 0),
        }
    }

    pub(super) fn define(&mut self, id: u32, entry: Entry) -> Result<()> {
        match self.entries.insert(id, entry) {
            None => Ok(()),
            Some(_) => Err(defined_twice(id)),
        }
    }

    fn check_unfolding(&self, items: u64) -> Result<()> {
        let limit = UNFOLDING + self.length as u64;
        if items <= limit { Ok(()) } else { Err(Error::limit(format!("it unfolds to more than {limit} items"))) }
    }

    /// Counts `items` that are about to be made from fewer words.
    pub(super) fn unfold(&mut self, items: u64) -> Result<()> {
        self.unfolded = self.unfolded.saturating_add(items);
        self.check_unfolding(self.unfolded)
    }

    /// The extent of the type or constant that is made of `operands`, each `copies` times.
    pub(super) fn extent(&self, operands: &[DecodedOperand<'_>], copies: u64) -> Result<Extent> {
        let mut whole = Extent { depth: 1, nodes: 1 };
        for operand in operands {
            if let DecodedOperand::Id(id) = operand
                && let Some(Entry::Type { extent, .. } | Entry::Constant(_, extent)) = self.entries.get(id)
            {
                whole.depth = whole.depth.max(extent.depth + 1);
                whole.nodes = whole.nodes.saturating_add(extent.nodes.saturating_mul(copies));
            }
        }
        if whole.depth as usize > limits::NESTING {
            return Err(Error::limit(format!("it is nested more than {} deep", limits::NESTING)));
        }
        self.check_unfolding(whole.nodes).map(|()| whole)
    }

    /// The value that `operand` names.
    pub(super) fn typed(&self, operand: &DecodedOperand<'_>) -> Result<Typed> {
        let id = id_of(operand)?;
        if let Some(&typed) = self.definition.as_ref().and_then(|definition| definition.values.get(&id)) {
            return Ok(typed);
        }
        match self.entries.get(&id) {
            Some(&Entry::Constant(typed, _)) => Ok(typed),
            _ => Err(not_a(id, "value that is defined before this use")),
        }
    }

    pub(super) fn value(&self, operand: &DecodedOperand<'_>) -> Result<Value> {
        Ok(self.typed(operand)?.value)
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        match &self.definition {
            Some(definition) => definition.body.type_of(self.cx, value),
            None => self.cx.constant(value).map_or(Type::VOID, |constant| constant.ty),
        }
    }
}

/// Verifies `module`, and the operations `ops` of `body` as if they were a function of it.
fn verify_with(module: &mut Module, mut body: Body, mut ops: Vec<Op>) -> Result<()> {
    let block = body.create_block(&[]);
    body.blocks_mut(Region::ROOT).push(block);
    ops.push(body.create_op(spv::Return, &[], &[], Location::UNKNOWN));
    *body.ops_mut(block) = ops;
    let name = module.fresh_name("constants");
    let mut function = Function::new(name, module.context().function_type(Type::VOID, &[]));
    function.body = Some(body);
    module.add_function(function)?;
    verify(module)?;
    module.retain_symbols(|other| other != name);
    Ok(())
}

pub(super) fn id_of(operand: &DecodedOperand<'_>) -> Result<u32> {
    match *operand {
        DecodedOperand::Id(id) => Ok(id),
        _ => Err(malformed("a literal stands where an id must")),
    }
}

pub(super) fn not_a(id: u32, what: &str) -> Error {
    Error::invalid(format!("%{id} is not a {what}"))
}

pub(super) fn defined_twice(id: u32) -> Error {
    Error::invalid(format!("%{id} is defined twice"))
}

pub(super) fn shader_refusal() -> Error {
    Error::unsupported("this is a shader module, and only OpenCL modules can be compiled or lifted")
        .with_help("`spirula dis` prints a module of any kind")
}
