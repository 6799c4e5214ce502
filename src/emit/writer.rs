//! The sections of a module, and the one place where words are put into them.

use spirula_core::{Error, Memo, OpKind, Result};
use spirula_passes::requirements::Requirements;
use spirula_spv::grammar::{Instruction, InstructionSet, OperandKind};
use spirula_spv::{self as spv, capability};

use super::Emitter;
use super::operands::Words;

pub(super) type Id = u32;

/// The words of the longest instruction, after its first.
const MOST_OPERANDS: usize = 65_534;

/// Few functions need more words than this for each operation.
const USUAL_WORDS: usize = 7;

/// In words. Small functions share a piece.
const SMALLEST_PIECE: usize = 16 << 10;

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

/// What is looked up once for each kind of instruction. It fits in a register.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    /// That of `OpExtInst` for an extended instruction.
    opcode: u16,
    form: Form,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub(super) struct Form: u16 {
        const TYPE = 1;
        const RESULT = 1 << 1;
        const EXTENDED = 1 << 2;
        const ONLY_IDS = 1 << 3;
        /// What it asks of the target depends on its operands.
        const VARYING_NEEDS = 1 << 4;
    }
}

impl Encoding {
    #[inline(always)]
    pub(super) fn has(self, form: Form) -> bool {
        self.form.contains(form)
    }

    #[inline(always)]
    fn first_word(self, operands: usize) -> u32 {
        (operands as u32 + 1) << 16 | u32::from(self.opcode)
    }
}

#[derive(Default)]
pub(super) struct Writer {
    sections: [Words; Section::Functions as usize + 1],
    /// The start of the functions' section. Pieces fit into memory that the passes have freed, where one buffer for a
    /// large module would take fresh pages.
    earlier_code: Vec<Words>,
    last_id: Id,
    encodings: Memo<OpKind, Encoding>,
}

impl Writer {
    /// Begins another piece, unless the one at hand has room for a function of `ops` operations.
    pub(super) fn reserve_code(&mut self, ops: usize) {
        let code = &mut self.sections[Section::Functions as usize];
        if code.spare_capacity_mut().len() < USUAL_WORDS * ops {
            let piece = Words::with_capacity(SMALLEST_PIECE.max(USUAL_WORDS * ops));
            self.earlier_code.push(std::mem::replace(code, piece));
        }
    }

    #[inline]
    pub(super) fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    #[inline]
    fn put(&mut self, section: Section, encoding: Encoding, words: &[u32]) {
        let section = &mut self.sections[section as usize];
        section.push(encoding.first_word(words.len()));
        // For so few, a loop is quicker than a call to `memcpy`.
        words.iter().for_each(|&word| section.push(word));
    }

    /// The module's words, in pieces.
    pub(super) fn into_pieces(self, header: &[u32]) -> Vec<Words> {
        let [earlier @ .., code] = self.sections;
        [[header, &earlier.concat()].concat()].into_iter().chain(self.earlier_code).chain([code]).collect()
    }
}

impl Emitter<'_> {
    /// How to write `kind`, which is reported to the requirements when it is first seen.
    #[inline(always)]
    pub(super) fn encoding(&mut self, kind: OpKind) -> Result<Encoding> {
        self.writer.encodings.get(kind).map_or_else(|| self.first_encoding(kind), Ok)
    }

    #[cold]
    fn first_encoding(&mut self, kind: OpKind) -> Result<Encoding> {
        let (set, instruction) = self.grammar_of(kind)?;
        self.requirements.instruction(set, instruction)?;
        let carrier = Instruction::of(spv::ExtInst).filter(|_| set != InstructionSet::Core);
        let carrier = carrier.map_or(instruction, |(_, carrier)| carrier);
        let mut form = Form::empty();
        form.set(Form::TYPE, carrier.has_type);
        form.set(Form::RESULT, carrier.has_result);
        form.set(Form::EXTENDED, set != InstructionSet::Core);
        form.set(Form::ONLY_IDS, instruction.operands.iter().all(|operand| matches!(operand.kind, OperandKind::Id)));
        form.set(Form::VARYING_NEEDS, Requirements::depends_on_operands(kind));
        let encoding = Encoding { opcode: carrier.opcode, form };
        self.writer.encodings.insert(kind, encoding);
        Ok(encoding)
    }

    /// What the grammar says of `kind`, which is reported as by [`Self::encoding`].
    pub(super) fn instruction(&mut self, kind: OpKind) -> Result<(InstructionSet, &'static Instruction)> {
        self.encoding(kind).and_then(|_| self.grammar_of(kind))
    }

    fn grammar_of(&self, kind: OpKind) -> Result<(InstructionSet, &'static Instruction)> {
        Instruction::of(kind).ok_or_else(|| {
            let name = self.cx.info(kind).name();
            Error::unsupported(format!(
                "`{name}` has no form in SPIR-V for this target, and no pass or rule has lowered it"
            ))
        })
    }

    /// Writes an instruction. `words` are all but its first.
    #[inline]
    pub(super) fn write(&mut self, section: Section, kind: OpKind, words: &[u32]) -> Result<()> {
        let encoding = self.encoding(kind)?;
        if words.len() > MOST_OPERANDS {
            return self.write_long(section, kind, words);
        }
        self.writer.put(section, encoding, words);
        Ok(())
    }

    /// Trades the functions' section for `code`. While it is lent, other sections can be written in mid-instruction.
    #[inline]
    pub(super) fn swap_code(&mut self, code: &mut Words) {
        std::mem::swap(&mut self.writer.sections[Section::Functions as usize], code);
    }

    /// Writes an instruction to the lent `code`, to which `push` appends all its words but the first.
    #[inline(always)]
    pub(super) fn write_code(
        &mut self,
        code: &mut Words,
        kind: OpKind,
        push: impl FnOnce(&mut Self, Encoding, &mut Words) -> Result<()>,
    ) -> Result<()> {
        let (encoding, start) = (self.encoding(kind)?, code.len());
        code.push(0);
        push(self, encoding, code)?;
        let count = code.len() - start - 1;
        code[start] = encoding.first_word(count);
        if count > MOST_OPERANDS {
            let words = code.split_off(start);
            self.swap_code(code);
            self.write_long(Section::Functions, kind, &words[1..])?;
            self.swap_code(code);
        }
        Ok(())
    }

    #[cold]
    fn write_long(&mut self, section: Section, kind: OpKind, words: &[u32]) -> Result<()> {
        let what = format!("an `Op{}` of {} words", self.grammar_of(kind)?.1.name(), words.len() + 1);
        let Some(&(_, continuation)) = CONTINUATIONS.iter().find(|row| row.0 == kind) else {
            return Err(Error::limit(format!("{what} is longer than the {} that SPIR-V allows", MOST_OPERANDS + 1)));
        };
        self.requirements.capability(&[capability::LongCompositesINTEL], || what)?;
        let (first, rest) = words.split_at(MOST_OPERANDS);
        self.write(section, kind, first)?;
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
