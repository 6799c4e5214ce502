//! Cuts a binary into instructions, and each into operands, as the grammar describes them.

use rustc_hash::FxHashMap;
use spirula_core::{Error, ErrorKind, OpKind, Place, Result};
use spirula_spv as spv;
use spv::grammar::{self, Enumeration, InstructionSet, MAGIC_NUMBER, OperandCursor, OperandKind};

const HEADER_WORDS: usize = 5;

/// A module's words in the host's byte order, with a whole header.
pub(super) struct Binary<'a> {
    name: &'a str,
    words: Vec<u32>,
}

impl<'a> Binary<'a> {
    pub(super) fn new(name: &'a str, bytes: &[u8]) -> Result<Binary<'a>> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let mut binary = Binary { name, words: chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect() };
        if binary.words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
            binary.words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let (offset, fault) = if binary.words.first() != Some(&MAGIC_NUMBER) {
            (0, "this is not a SPIR-V binary: it lacks the magic number")
        } else if !rest.is_empty() {
            (chunks.len(), "the file ends inside a word")
        } else if chunks.len() < HEADER_WORDS {
            (chunks.len(), "the file ends inside the header")
        } else {
            return Ok(binary);
        };
        Err(binary.locate(malformed(fault), offset))
    }

    /// The major and minor version.
    pub(super) fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// The generator's number, the bound on ids, and the schema.
    pub(super) fn header(&self) -> [u32; 3] {
        [self.words[2], self.words[3], self.words[4]]
    }

    /// `error` with the file's name and a word offset.
    pub(super) fn locate(&self, error: Error, offset: usize) -> Error {
        let located = Error::new(error.kind(), format!("word {offset}: {}", error.message()));
        error.help().into_iter().fold(located, Error::with_help).at(Place::new(self.name, 0, 0))
    }

    /// Calls `visit` with each instruction, and gives its errors the instruction's offset.
    pub(super) fn for_each<'b>(
        &'b self,
        continuations: Continuations,
        mut visit: impl FnMut(&Instruction<'b>) -> Result<()>,
    ) -> Result<()> {
        let mut decoder = Decoder { bound: self.words[3], numbers: FxHashMap::default(), sets: FxHashMap::default() };
        let (mut offset, mut operands) = (HEADER_WORDS, Vec::new());
        while offset < self.words.len() {
            let mut decode = |offset: &mut usize, operands| {
                let (instruction, length) =
                    decoder.instruction(&self.words, *offset, operands).map_err(|error| self.locate(error, *offset))?;
                *offset += length;
                Ok::<_, Error>(instruction)
            };
            operands.clear();
            let mut instruction = decode(&mut offset, operands)?;
            if let (Continuations::Merged, Some(opcode)) = (continuations, continuation_of(instruction.grammar.kind)) {
                while self.words.get(offset).is_some_and(|&first| first as u16 == opcode) {
                    instruction.operands = decode(&mut offset, instruction.operands)?.operands;
                }
            }
            visit(&instruction).map_err(|error| self.locate(error, instruction.offset))?;
            operands = instruction.operands;
        }
        Ok(())
    }

    /// The offset past the last instruction.
    pub(super) fn end(&self) -> usize {
        self.words.len()
    }
}

/// What becomes of the instructions that continue a long composite.
#[derive(Clone, Copy)]
pub(super) enum Continuations {
    Apart,
    /// Their operands join those of the instruction that they continue.
    Merged,
}

fn continuation_of(kind: OpKind) -> Option<u16> {
    let continuation = match kind {
        spv::TypeStruct => spv::TypeStructContinuedINTEL,
        spv::ConstantComposite => spv::ConstantCompositeContinuedINTEL,
        spv::SpecConstantComposite => spv::SpecConstantCompositeContinuedINTEL,
        spv::CompositeConstruct => spv::CompositeConstructContinuedINTEL,
        _ => return None,
    };
    grammar::Instruction::of(continuation).map(|(_, instruction)| instruction.opcode)
}

pub(super) fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Syntax, message)
}

/// An instruction whose operands fit the grammar.
pub(super) struct Instruction<'a> {
    pub(super) offset: usize,
    pub(super) grammar: &'static grammar::Instruction,
    /// Zero, which is no id, if there is none.
    pub(super) result_type: u32,
    /// Zero if there is none.
    pub(super) result: u32,
    pub(super) operands: Vec<DecodedOperand<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum DecodedOperand<'a> {
    Id(u32),
    Word(u32),
    /// The words of a string, up to the one with its terminator.
    Text(&'a [u32]),
    /// A literal of as many words as its type needs, lowest first.
    Number(&'a [u32], NumberType),
    Enum(&'static Enumeration, u32),
    /// The operation of an `OpExtInst` or `OpSpecConstantOp`, whose operands follow.
    Operation(&'static grammar::Instruction),
    /// A word of an extended instruction whose set has no table here.
    Unknown(u32),
}

/// How a literal is to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct NumberType {
    pub(super) width: u32,
    pub(super) form: NumberForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberForm {
    Unsigned,
    Signed,
    Ieee,
    OtherFloat,
}

const WORD: NumberType = NumberType { width: 32, form: NumberForm::Unsigned };

/// The bytes of a string operand, with its terminator and padding.
pub(super) fn text_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The text of a string operand.
pub(super) fn text(words: &[u32]) -> String {
    let bytes = text_bytes(words);
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

#[derive(Clone, Copy)]
enum ImportedSet {
    Known(InstructionSet),
    /// All its operands are ids.
    NonSemantic,
    Unknown,
}

/// What earlier instructions say about the operands of later ones. Ids are hashed, as the bound may be far too large.
struct Decoder {
    bound: u32,
    /// The number types, and the values of those whose literals are not plain words.
    numbers: FxHashMap<u32, NumberType>,
    sets: FxHashMap<u32, ImportedSet>,
}

fn take<'a>(words: &mut &'a [u32], count: usize) -> Result<&'a [u32]> {
    words.split_off(..count).ok_or_else(|| malformed("the instruction ends before its operands do"))
}

fn take_word(words: &mut &[u32]) -> Result<u32> {
    Ok(take(words, 1)?[0])
}

impl Decoder {
    /// The instruction at `offset`, with its operands appended to `operands`, and its length.
    fn instruction<'a>(
        &mut self,
        module: &'a [u32],
        offset: usize,
        operands: Vec<DecodedOperand<'a>>,
    ) -> Result<(Instruction<'a>, usize)> {
        let (length, opcode) = ((module[offset] >> 16) as usize, module[offset] & 0xffff);
        if length == 0 {
            return Err(malformed("an instruction has a length of zero"));
        }
        let words = module.get(offset + 1..offset + length);
        let mut words = words.ok_or_else(|| malformed("the file ends inside an instruction"))?;
        let grammar = InstructionSet::Core.get(opcode).ok_or_else(|| malformed(format!("unknown opcode {opcode}")))?;
        let mut instruction = Instruction { offset, grammar, result_type: 0, result: 0, operands };
        self.operands(&mut instruction, &mut words)
            .map_err(|error| malformed(format!("Op{}: {}", grammar.name(), error.message())))?;
        self.remember(&instruction);
        Ok((instruction, length))
    }

    fn id(&self, words: &mut &[u32]) -> Result<u32> {
        match take_word(words)? {
            id if id != 0 && id < self.bound => Ok(id),
            id => Err(malformed(format!("the id {id} is not between 0 and the bound {}", self.bound))),
        }
    }

    fn operands<'a>(&self, instruction: &mut Instruction<'a>, words: &mut &'a [u32]) -> Result<()> {
        let (grammar, operands) = (instruction.grammar, &mut instruction.operands);
        if grammar.has_type {
            instruction.result_type = self.id(words)?;
        }
        if grammar.has_result {
            instruction.result = self.id(words)?;
        }
        let Some(expected) = self.operation(grammar, words, operands)? else { return Ok(()) };
        let mut cursor = OperandCursor::new(expected.operands);
        while !words.is_empty() || !cursor.may_end() {
            match cursor.advance().ok_or_else(|| malformed("the instruction has words past its operands"))? {
                OperandKind::Id => operands.push(DecodedOperand::Id(self.id(words)?)),
                OperandKind::Text => {
                    let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
                    let last = last.ok_or_else(|| malformed("a string has no terminator"))?;
                    operands.push(DecodedOperand::Text(take(words, last + 1)?));
                }
                OperandKind::Number => {
                    let ty = self.numbers.get(&instruction.result_type);
                    operands.push(number(words, *ty.ok_or_else(|| malformed("the type is not a number's"))?)?);
                }
                OperandKind::Pair => {
                    let pair = match (grammar.kind, operands.first()) {
                        (spv::Switch, Some(DecodedOperand::Id(selector))) => {
                            let ty = self.numbers.get(selector).copied().unwrap_or(WORD);
                            [number(words, ty)?, DecodedOperand::Id(self.id(words)?)]
                        }
                        (spv::Phi, _) => [DecodedOperand::Id(self.id(words)?), DecodedOperand::Id(self.id(words)?)],
                        _ => [DecodedOperand::Id(self.id(words)?), DecodedOperand::Word(take_word(words)?)],
                    };
                    operands.extend(pair);
                }
                OperandKind::Enum(enumeration) => {
                    let word = take_word(words)?;
                    let unknown = || malformed(format!("{word} is not a known {}", enumeration.name));
                    cursor.expect_parameters(&enumeration.decode(word).ok_or_else(unknown)?);
                    operands.push(DecodedOperand::Enum(enumeration, word));
                }
                _ => operands.push(DecodedOperand::Word(take_word(words)?)),
            }
        }
        Ok(())
    }

    /// The instruction whose operands the rest of `words` are; `None` if it is unknown and they have been taken.
    fn operation(
        &self,
        outer: &'static grammar::Instruction,
        words: &mut &[u32],
        operands: &mut Vec<DecodedOperand<'_>>,
    ) -> Result<Option<&'static grammar::Instruction>> {
        let set = match outer.kind {
            spv::SpecConstantOp => ImportedSet::Known(InstructionSet::Core),
            spv::ExtInst | spv::ExtInstWithForwardRefsKHR => {
                let id = self.id(words)?;
                operands.push(DecodedOperand::Id(id));
                *self.sets.get(&id).ok_or_else(|| malformed(format!("%{id} is not an imported instruction set")))?
            }
            _ => return Ok(Some(outer)),
        };
        let number = take_word(words)?;
        if let ImportedSet::Known(set) = set {
            let inner = set.get(number).ok_or_else(|| malformed(format!("unknown operation {number}")))?;
            operands.push(DecodedOperand::Operation(inner));
            return Ok(Some(inner));
        }
        operands.push(DecodedOperand::Unknown(number));
        while !words.is_empty() {
            operands.push(match set {
                ImportedSet::NonSemantic => DecodedOperand::Id(self.id(words)?),
                _ => DecodedOperand::Unknown(take_word(words)?),
            });
        }
        Ok(None)
    }

    fn remember(&mut self, instruction: &Instruction<'_>) {
        let number = match (instruction.grammar.kind, &instruction.operands[..]) {
            (spv::TypeInt, &[DecodedOperand::Word(width), DecodedOperand::Word(0)]) => NumberType { width, ..WORD },
            (spv::TypeInt, &[DecodedOperand::Word(width), _]) => NumberType { width, form: NumberForm::Signed },
            (spv::TypeFloat, &[DecodedOperand::Word(width)]) => NumberType { width, form: NumberForm::Ieee },
            (spv::TypeFloat, &[DecodedOperand::Word(width), _]) => NumberType { width, form: NumberForm::OtherFloat },
            (spv::ExtInstImport, &[DecodedOperand::Text(words)]) => {
                let name = text(words);
                let set = match InstructionSet::ALL.iter().find(|set| set.import_name() == Some(&name)) {
                    Some(&set) => ImportedSet::Known(set),
                    None if name.starts_with("NonSemantic.") => ImportedSet::NonSemantic,
                    None => ImportedSet::Unknown,
                };
                self.sets.insert(instruction.result, set);
                return;
            }
            _ => match self.numbers.get(&instruction.result_type) {
                Some(&ty) if ty != WORD && ty.form != NumberForm::Ieee => ty,
                _ => return,
            },
        };
        self.numbers.insert(instruction.result, number);
    }
}

fn number<'a>(words: &mut &'a [u32], ty: NumberType) -> Result<DecodedOperand<'a>> {
    Ok(DecodedOperand::Number(take(words, ty.width.div_ceil(32).max(1) as usize)?, ty))
}
