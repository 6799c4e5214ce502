//! The sections of a module, and the one place where words are put into them.

use spirula_core::{Body, Error, Module, OpKind, Result};
use spirula_passes::requirements::Requirements;
use spirula_spv::grammar::{Instruction, InstructionSet};
use spirula_spv::{self as spv, capability};

use super::Emitter;

pub(super) type Id = u32;

/// The words of the longest instruction, after its first.
const MOST_OPERANDS: usize = 65_534;

/// Few functions need more words than this for each operation.
const USUAL_WORDS: usize = 7;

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
    /// That of `OpExtInst` for an extended instruction.
    opcode: u32,
}

pub(super) struct Writer {
    sections: [Vec<u32>; Section::Functions as usize + 1],
    last_id: Id,
    /// By instruction set and index.
    encodings: [Vec<Option<Encoding>>; 3],
}

impl Writer {
    pub(super) fn new(module: &Module) -> Writer {
        let mut writer = Writer { sections: Default::default(), last_id: 0, encodings: Default::default() };
        let ops: usize = module.functions().iter().filter_map(|f| f.body.as_ref()).map(Body::op_count).sum();
        writer.sections[Section::Functions as usize].reserve(USUAL_WORDS * ops);
        writer
    }

    #[inline]
    pub(super) fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    #[inline]
    fn put(&mut self, section: Section, encoding: &Encoding, words: &[u32]) {
        let section = &mut self.sections[section as usize];
        section.push((words.len() as u32 + 1) << 16 | encoding.opcode);
        // For so few, a loop is quicker than a call to `memcpy`.
        words.iter().for_each(|&word| section.push(word));
    }

    /// The functions are most of a module, so the rest moves into their buffer.
    pub(super) fn join(self, header: &[u32]) -> Vec<u32> {
        let [earlier @ .., mut words] = self.sections;
        words.splice(..0, [header, &earlier.concat()].concat());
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
        let carrier = Instruction::of(spv::ExtInst).filter(|_| set != InstructionSet::Core);
        let encoding = Encoding {
            set,
            instruction,
            has_only_ids: instruction
                .operands
                .iter()
                .all(|operand| matches!(operand.kind, spv::grammar::OperandKind::Id)),
            depends_on_operands: Requirements::depends_on_operands(kind),
            opcode: carrier.map_or(instruction, |(_, carrier)| carrier).opcode.into(),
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
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
