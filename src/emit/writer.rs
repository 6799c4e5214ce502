//! The sections of a module, and the one place where words are put into them.

use rspirv::binary::Assemble;
use rspirv::dr;
use spirula_core::{Error, OpKind, Result};
use spirula_passes::requirements::Requirements;
use spirula_spv::grammar::{Instruction, InstructionSet};
use spirula_spv::{self as spv, capability};

use super::Emitter;

pub(super) type Id = u32;

/// The words of the longest instruction, after its first.
const MOST_OPERANDS: usize = 65_534;

/// The instructions that can go on in another, which holds nothing but further members.
const CONTINUATIONS: &[(OpKind, OpKind)] = &[
    (spv::TypeStruct, spv::TypeStructContinuedINTEL),
    (spv::ConstantComposite, spv::ConstantCompositeContinuedINTEL),
    (spv::SpecConstantComposite, spv::SpecConstantCompositeContinuedINTEL),
    (spv::CompositeConstruct, spv::CompositeConstructContinuedINTEL),
];

/// In the order of a module's logical layout.
#[derive(Clone, Copy)]
pub(super) enum Section {
    Capabilities,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Strings,
    Names,
    Decorations,
    Declarations,
    Functions,
}

/// What is looked up once for each kind of instruction.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub(super) set: InstructionSet,
    pub(super) instruction: &'static Instruction,
    pub(super) has_only_ids: bool,
    pub(super) depends_on_operands: bool,
    class: &'static rspirv::grammar::Instruction<'static>,
}

pub(super) struct Writer {
    sections: [Vec<u32>; Section::Functions as usize + 1],
    last_id: Id,
    /// By instruction set and index.
    encodings: [Vec<Option<Encoding>>; 3],
    /// rspirv searches its grammar for each instruction that it makes, so one is reused.
    scratch: dr::Instruction,
}

impl Writer {
    pub(super) fn new() -> Writer {
        let scratch = dr::Instruction::new(rspirv::spirv::Op::Nop, None, None, Vec::new());
        Writer { sections: Default::default(), last_id: 0, encodings: Default::default(), scratch }
    }

    #[inline]
    pub(super) fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    #[inline]
    fn put(&mut self, section: Section, encoding: &Encoding, words: &[u32]) {
        self.scratch.class = encoding.class;
        self.scratch.operands.clear();
        self.scratch.operands.extend(words.iter().map(|&word| dr::Operand::LiteralBit32(word)));
        self.scratch.assemble_into(&mut self.sections[section as usize]);
    }

    pub(super) fn join(self, mut words: Vec<u32>) -> Vec<u32> {
        words.reserve(self.sections.iter().map(Vec::len).sum());
        self.sections.into_iter().for_each(|section| words.extend(section));
        words
    }
}

impl Emitter<'_> {
    /// How to write `kind`, which is reported to the requirements when it is first seen.
    #[inline]
    pub(super) fn encoding(&mut self, kind: OpKind) -> Result<Encoding> {
        let set = InstructionSet::ALL.iter().position(|set| set.dialect().contains(kind));
        match set.and_then(|set| *self.writer.encodings[set].get(kind.index())?) {
            Some(known) => Ok(known),
            None => self.first_encoding(kind),
        }
    }

    #[cold]
    fn first_encoding(&mut self, kind: OpKind) -> Result<Encoding> {
        let name = self.cx.info(kind).name();
        let Some((set, instruction)) = Instruction::of(kind) else {
            return Err(Error::unsupported(format!(
                "`{name}` has no form in SPIR-V for this target, and no pass or rule has lowered it"
            )));
        };
        self.requirements.instruction(set, instruction)?;
        let opcode =
            if set == InstructionSet::Core { instruction.opcode.into() } else { rspirv::spirv::Op::ExtInst as u32 };
        let class = rspirv::grammar::INSTRUCTION_TABLE.lookup_opcode(opcode);
        let encoding = Encoding {
            set,
            instruction,
            has_only_ids: instruction
                .operands
                .iter()
                .all(|operand| matches!(operand.kind, spv::grammar::OperandKind::Id)),
            depends_on_operands: Requirements::depends_on_operands(kind),
            class: class.ok_or_else(|| Error::unsupported(format!("`{name}` is newer than the assembler")))?,
        };
        let known = &mut self.writer.encodings[InstructionSet::ALL.iter().position(|&each| each == set).unwrap_or(0)];
        known.resize(known.len().max(kind.index() + 1), None);
        known[kind.index()] = Some(encoding);
        Ok(encoding)
    }

    /// Writes an instruction. `words` are all but its first.
    #[inline]
    pub(super) fn write(&mut self, section: Section, kind: OpKind, words: &[u32]) -> Result<()> {
        let encoding = self.encoding(kind)?;
        self.write_encoded(section, &encoding, words)
    }

    #[inline]
    pub(super) fn write_encoded(&mut self, section: Section, encoding: &Encoding, words: &[u32]) -> Result<()> {
        if words.len() > MOST_OPERANDS {
            return self.write_long(section, encoding, words);
        }
        self.writer.put(section, encoding, words);
        Ok(())
    }

    #[cold]
    fn write_long(&mut self, section: Section, encoding: &Encoding, words: &[u32]) -> Result<()> {
        let what = format!("an `Op{}` of {} words", encoding.instruction.name(), words.len() + 1);
        let Some(&(_, continuation)) = CONTINUATIONS.iter().find(|row| row.0 == encoding.instruction.kind) else {
            return Err(Error::limit(format!("{what} is longer than the {} that SPIR-V allows", MOST_OPERANDS + 1)));
        };
        self.requirements.capability(&[capability::LongCompositesINTEL], || what)?;
        let (first, rest) = words.split_at(MOST_OPERANDS);
        self.writer.put(section, encoding, first);
        rest.chunks(MOST_OPERANDS).try_for_each(|members| self.write(section, continuation, members))
    }

    /// Writes an `OpString`.
    pub(super) fn string(&mut self, text: &str) -> Result<Id> {
        let id = self.writer.new_id();
        self.write(Section::Strings, spv::String, &[&[id], &string_words(text)?[..]].concat())?;
        Ok(id)
    }

    /// Writes an `OpName`, unless SPIR-V cannot hold the text.
    pub(super) fn name(&mut self, id: Id, text: &str) -> Result<()> {
        match string_words(text) {
            Ok(words) if !text.is_empty() && words.len() < MOST_OPERANDS => {
                self.write(Section::Names, spv::Name, &[&[id], &words[..]].concat())
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn string_words(text: &str) -> Result<Vec<u32>> {
    if text.contains('\0') {
        return Err(Error::unsupported(format!("{text:?} holds a zero byte, which would end a SPIR-V string")));
    }
    Ok(dr::Operand::LiteralString(text.to_owned()).assemble())
}
