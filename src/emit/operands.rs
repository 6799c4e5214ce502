//! Encodes operands as the grammar describes them, and reports their enumerants to the requirements.

use smallvec::SmallVec;
use spirula_core::{Attribute, AttributeKind, Error, OpKind, Result, Value};
use spirula_spv::grammar::{Enumerant, Enumeration, OperandCursor, OperandKind};

use super::Emitter;
use super::writer::{Section, string_words};

pub(super) type Words = Vec<u32>;

fn too_many() -> Error {
    Error::invalid("there are more operands than the instruction takes")
}

fn check_end(cursor: &OperandCursor) -> Result<()> {
    if cursor.may_end() { Ok(()) } else { Err(Error::invalid("there are fewer operands than the instruction takes")) }
}

impl Emitter<'_> {
    /// Reports the enumerants that `word` stands for.
    #[inline]
    pub(super) fn enumerant(
        &mut self,
        enumeration: &Enumeration,
        word: u32,
    ) -> Result<SmallVec<[&'static Enumerant; 4]>> {
        let enumerants = enumeration
            .decode(word)
            .ok_or_else(|| Error::invalid(format!("there is no {} {word}", enumeration.name)))?;
        enumerants.iter().try_for_each(|&enumerant| self.requirements.enumerant(enumeration.name, enumerant))?;
        Ok(enumerants)
    }

    #[inline]
    fn push_word(
        &mut self,
        cursor: &mut OperandCursor,
        kind: OperandKind,
        word: Option<u32>,
        words: &mut Words,
    ) -> Result<()> {
        let word = word.ok_or_else(|| Error::invalid("a literal operand is not a constant of 32 bits"))?;
        match kind {
            OperandKind::Enum(enumeration) => cursor.expect_parameters(&self.enumerant(enumeration, word)?),
            OperandKind::Word | OperandKind::Number => {}
            _ => return Err(Error::invalid("a number stands where the instruction takes another kind of operand")),
        }
        words.push(word);
        Ok(())
    }

    /// Appends the operands of an operation or a constant expression.
    #[inline]
    pub(super) fn push_operands(
        &mut self,
        mut cursor: OperandCursor,
        operands: &[Value],
        words: &mut Words,
    ) -> Result<()> {
        for &operand in operands {
            match cursor.advance().ok_or_else(too_many)? {
                OperandKind::Id => words.push(self.value(operand)?),
                kind => self.push_word(
                    &mut cursor,
                    kind,
                    self.cx.bits(operand).and_then(|bits| bits.try_into().ok()),
                    words,
                )?,
            }
        }
        check_end(&cursor)
    }

    /// Appends operands that are attributes, as those of types, decorations and execution modes are. Gives whether any
    /// was an id.
    pub(super) fn push_listed(
        &mut self,
        mut cursor: OperandCursor,
        items: &[Attribute],
        words: &mut Words,
    ) -> Result<bool> {
        let (cx, mut has_ids) = (self.cx, false);
        for &item in items {
            let kind = cursor.advance().ok_or_else(too_many)?;
            has_ids |= matches!(kind, OperandKind::Id);
            // LLVM's metadata has signed numbers.
            let word =
                cx.as_int(item).and_then(|n| u32::try_from(n).ok().or_else(|| Some(i32::try_from(n).ok()? as u32)));
            match (kind, cx.attribute_kind(item), word) {
                (OperandKind::Text, AttributeKind::Str(text), _) => words.extend(string_words(text)?),
                (OperandKind::Id, AttributeKind::Type(ty), _) => words.push(self.ty(ty)?),
                (OperandKind::Id, AttributeKind::Constant(value), _) => words.push(self.value(value)?),
                (OperandKind::Id, _, Some(word)) => words.push(self.value(cx.literal(word))?),
                (_, AttributeKind::Constant(value), _) => {
                    self.push_word(&mut cursor, kind, cx.bits(value).and_then(|bits| bits.try_into().ok()), words)?;
                }
                _ => self.push_word(&mut cursor, kind, word, words)?,
            }
        }
        check_end(&cursor).map(|()| has_ids)
    }

    /// The words of `kind` with the plain operands `first` and then `items`, and whether any item is an id.
    pub(super) fn listed_words(&mut self, kind: OpKind, first: &[u32], items: &[Attribute]) -> Result<(Words, bool)> {
        let mut cursor = OperandCursor::new(self.instruction(kind)?.1.operands);
        first.iter().try_for_each(|_| cursor.advance().map(drop).ok_or_else(too_many))?;
        let mut words = first.to_vec();
        let has_ids = self.push_listed(cursor, items, &mut words).map_err(|error| {
            error.at_instruction(format!("Op{}", self.cx.info(kind).name().trim_start_matches("spv.")))
        })?;
        Ok((words, has_ids))
    }

    pub(super) fn write_listed(
        &mut self,
        section: Section,
        kind: OpKind,
        first: &[u32],
        items: &[Attribute],
    ) -> Result<()> {
        let (words, _) = self.listed_words(kind, first, items)?;
        self.write(section, kind, &words)
    }
}
