//! The Khronos grammar as tables: each instruction's operands, and what it needs of a module.

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;
use spirula_core::{Dialect, Error, ErrorKind, OpKind};

use crate::{glsl, instructions, ocl};

/// The first word of every binary, which also shows its byte order.
pub const MAGIC_NUMBER: u32 = 0x0723_0203;

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(u8);

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Version = Version(0);
    pub const V1_1: Version = Version(1);
    pub const V1_2: Version = Version(2);
    pub const V1_3: Version = Version(3);
    pub const V1_4: Version = Version(4);
    pub const V1_5: Version = Version(5);
    pub const V1_6: Version = Version(6);

    /// The number after the point.
    pub fn minor(self) -> u8 {
        self.0
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Version, Error> {
        (0..=Version::V1_6.0).map(Version).find(|version| version.to_string() == text).ok_or_else(|| {
            Error::new(ErrorKind::Usage, format!("`{text}` is not a SPIR-V version from 1.0 to {}", Version::V1_6))
        })
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Version, String> {
        text.parse().map_err(|error: Error| error.message().to_owned())
    }
}

impl From<Version> for String {
    fn from(version: Version) -> String {
        version.to_string()
    }
}

/// When an instruction or enumerant may be used: with any one of its capabilities, and also from its version or with
/// any one of its extensions. For a capability, `capabilities` are those that it implies.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Availability {
    /// The version that made it core; `None` if none has.
    pub version: Option<Version>,
    /// Values of [`capability`](crate::capability).
    pub capabilities: &'static [u32],
    /// Extension names.
    pub extensions: &'static [&'static str],
}

/// What the words of an operand mean.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum OperandKind {
    /// The id of a value, type, label or function.
    Id,
    /// A literal of one word.
    Word,
    /// A literal string.
    Text,
    /// A literal as wide as the result's type.
    Number,
    /// Two operands that repeat together, as in `OpPhi` and `OpSwitch`.
    Pair,
    /// An enumerant or a mask of them, which their own parameters follow.
    Enum(&'static Enumeration),
}

/// How often an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Once.
    One,
    /// Once or not at all.
    Optional,
    /// Any number of times.
    Many,
}

/// An operand of an instruction, or a parameter of an enumerant.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Operand {
    /// What its words mean.
    pub kind: OperandKind,
    /// How often it occurs.
    pub quantity: Quantity,
}

/// An instruction of SPIR-V or of an extended set.
#[non_exhaustive]
pub struct Instruction {
    /// Its operation.
    pub kind: OpKind,
    /// Its opcode, or its number in its set.
    pub opcode: u16,
    /// Its other names, without `Op`.
    pub aliases: &'static [&'static str],
    /// Whether a result type comes first.
    pub has_type: bool,
    /// Whether a result id comes next.
    pub has_result: bool,
    /// The operands after those.
    pub operands: &'static [Operand],
    /// What it needs.
    pub availability: Availability,
}

/// A kind of enumerated operand, such as `StorageClass`.
#[non_exhaustive]
pub struct Enumeration {
    /// Its name in the grammar.
    pub name: &'static str,
    /// Whether its values are bits that combine.
    pub is_mask: bool,
    /// Its enumerants, sorted by value.
    pub enumerants: &'static [Enumerant],
}

/// A value of an [`Enumeration`].
#[non_exhaustive]
pub struct Enumerant {
    /// Its name in the grammar.
    pub name: &'static str,
    /// Its value.
    pub value: u32,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// The operands that follow it.
    pub parameters: &'static [Operand],
    /// What it needs.
    pub availability: Availability,
}

impl Enumeration {
    /// The enumerant with `value`.
    #[inline]
    pub fn get(&self, value: u32) -> Option<&'static Enumerant> {
        self.enumerants.binary_search_by_key(&value, |each| each.value).ok().map(|index| &self.enumerants[index])
    }

    /// The enumerant called `name`, by any of its names.
    pub fn find(&self, name: &str) -> Option<&'static Enumerant> {
        self.enumerants.iter().find(|each| each.name == name || each.aliases.contains(&name))
    }

    /// The enumerants that `word` stands for, lowest bit first; `None` if any is unknown.
    pub fn decode(&self, word: u32) -> Option<SmallVec<[&'static Enumerant; 4]>> {
        if !self.is_mask {
            return Some([self.get(word)?].into_iter().collect());
        }
        let bits =
            std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1))).take_while(|&rest| rest != 0);
        bits.map(|rest| self.get(1 << rest.trailing_zeros())).collect()
    }
}

/// SPIR-V's own instructions, or an extended set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum InstructionSet {
    /// The dialect `spv`.
    Core,
    /// The dialect `ocl`.
    OpenCl,
    /// The dialect `glsl`.
    Glsl,
}

impl InstructionSet {
    /// Every set.
    pub const ALL: &[InstructionSet] = &[Self::Core, Self::OpenCl, Self::Glsl];

    /// The name that `OpExtInstImport` takes.
    pub fn import_name(self) -> Option<&'static str> {
        match self {
            Self::Core => None,
            Self::OpenCl => Some("OpenCL.std"),
            Self::Glsl => Some("GLSL.std.450"),
        }
    }

    /// The dialect of its operations.
    #[inline]
    pub fn dialect(self) -> &'static Dialect {
        match self {
            Self::Core => &instructions::DIALECT,
            Self::OpenCl => &ocl::DIALECT,
            Self::Glsl => &glsl::DIALECT,
        }
    }

    /// Its instructions, sorted by opcode.
    #[inline]
    pub fn instructions(self) -> &'static [Instruction] {
        match self {
            Self::Core => instructions::INSTRUCTIONS,
            Self::OpenCl => ocl::INSTRUCTIONS,
            Self::Glsl => glsl::INSTRUCTIONS,
        }
    }

    /// The instruction with `opcode`.
    pub fn get(self, opcode: u32) -> Option<&'static Instruction> {
        let all = self.instructions();
        all.binary_search_by_key(&opcode, |each| each.opcode.into()).ok().map(|index| &all[index])
    }

    /// The instruction called `name` (without `Op`), by any of its names.
    pub fn find(self, name: &str) -> Option<&'static Instruction> {
        self.instructions().iter().find(|each| each.name() == name || each.aliases.contains(&name))
    }
}

impl Instruction {
    /// The instruction that the operation `kind` is, and its set; `None` for any other dialect's.
    #[inline]
    pub fn of(kind: OpKind) -> Option<(InstructionSet, &'static Instruction)> {
        let &set = InstructionSet::ALL.iter().find(|set| set.dialect().contains(kind))?;
        Some((set, set.instructions().get(kind.index())?))
    }

    /// Its name, without `Op`.
    pub fn name(&self) -> &'static str {
        let info = InstructionSet::ALL.iter().find_map(|set| set.dialect().info(self.kind));
        info.and_then(|info| info.name().split_once('.')).map_or("", |(_, mnemonic)| mnemonic)
    }
}

/// Tells the kind of each operand in turn, as enumerants bring in their parameters.
pub struct OperandCursor {
    /// The last list is read first.
    pending: SmallVec<[&'static [Operand]; 4]>,
}

impl OperandCursor {
    /// A cursor before `operands`.
    #[inline]
    pub fn new(operands: &'static [Operand]) -> OperandCursor {
        OperandCursor { pending: [operands].into_iter().collect() }
    }

    /// Moves past one operand; `None` if there may be no more.
    #[inline]
    pub fn advance(&mut self) -> Option<OperandKind> {
        loop {
            let list = self.pending.last_mut()?;
            let Some((first, rest)) = list.split_first() else {
                self.pending.pop();
                continue;
            };
            if first.quantity != Quantity::Many {
                *list = rest;
            }
            return Some(first.kind);
        }
    }

    /// Expects the parameters of `enumerants`, which the last operand stood for.
    #[inline]
    pub fn expect_parameters(&mut self, enumerants: &[&'static Enumerant]) {
        self.pending.extend(enumerants.iter().rev().map(|enumerant| enumerant.parameters));
    }

    /// Whether the operands may end here.
    #[inline]
    pub fn may_end(&self) -> bool {
        self.pending.iter().all(|list| list.first().is_none_or(|operand| operand.quantity != Quantity::One))
    }
}

/// The names of all extensions that the grammar mentions, sorted.
pub fn extension_names() -> Vec<&'static str> {
    let all = instructions::INSTRUCTIONS;
    let mut names: Vec<&str> = all.iter().flat_map(|each| each.availability.extensions).copied().collect();
    let mut operands: Vec<&Operand> = all.iter().flat_map(|each| each.operands).collect();
    let mut seen: Vec<&str> = Vec::new();
    while let Some(operand) = operands.pop() {
        if let OperandKind::Enum(enumeration) = operand.kind
            && !seen.contains(&enumeration.name)
        {
            seen.push(enumeration.name);
            names.extend(enumeration.enumerants.iter().flat_map(|each| each.availability.extensions));
            operands.extend(enumeration.enumerants.iter().flat_map(|each| each.parameters));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// What the generated tables are written with.
pub(crate) mod rows {
    pub(crate) use super::OperandKind::{Enum, Id, Number, Pair, Text, Word};
    use super::{Availability, Enumerant, OpKind, Operand, OperandKind, Quantity};
    pub(crate) use super::{Enumeration, Instruction, Version};
    pub(crate) use crate::enumerations::*;

    type Names = &'static [&'static str];

    pub(crate) const ALWAYS: Availability = needs(Some(Version::V1_0), &[], &[]);

    pub(crate) const fn needs(
        version: Option<Version>,
        capabilities: &'static [u32],
        extensions: Names,
    ) -> Availability {
        Availability { version, capabilities, extensions }
    }

    pub(crate) const fn one(kind: OperandKind) -> Operand {
        Operand { kind, quantity: Quantity::One }
    }

    pub(crate) const fn optional(kind: OperandKind) -> Operand {
        Operand { kind, quantity: Quantity::Optional }
    }

    pub(crate) const fn many(kind: OperandKind) -> Operand {
        Operand { kind, quantity: Quantity::Many }
    }

    pub(crate) const fn instruction(
        kind: OpKind,
        opcode: u16,
        aliases: Names,
        has_type: bool,
        has_result: bool,
        operands: &'static [Operand],
        availability: Availability,
    ) -> Instruction {
        Instruction { kind, opcode, aliases, has_type, has_result, operands, availability }
    }

    pub(crate) const fn enumerant(
        name: &'static str,
        value: u32,
        aliases: Names,
        parameters: &'static [Operand],
        availability: Availability,
    ) -> Enumerant {
        Enumerant { name, value, aliases, parameters, availability }
    }

    pub(crate) const fn enumeration(
        name: &'static str,
        is_mask: bool,
        enumerants: &'static [Enumerant],
    ) -> Enumeration {
        Enumeration { name, is_mask, enumerants }
    }
}
