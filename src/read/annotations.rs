//! Names, decorations and entry points, which come before what they are about and wait for it here.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, AttributeKind, Context, Error, Flags, Module, Result};
use spirula_spv as spv;
use spv::{decoration, fp_fast_math_mode as fast_math};

use super::decode::{DecodedOperand, Instruction, text};
use super::reader::{Entry, Reader, id_of, not_a, shader_refusal};

const FAST_MATH: &[(u32, Flags)] = &[
    (fast_math::NotNaN, Flags::NNAN),
    (fast_math::NotInf, Flags::NINF),
    (fast_math::NSZ, Flags::NSZ),
    (fast_math::AllowRecip, Flags::ARCP),
    (fast_math::Fast, Flags::FAST),
    (fast_math::AllowContract, Flags::CONTRACT),
    (fast_math::AllowReassoc, Flags::REASSOC),
];

/// A decoration or an execution mode.
#[derive(Clone)]
pub(super) struct Remark<'a> {
    pub(super) kind: u32,
    pub(super) operands: Vec<DecodedOperand<'a>>,
    /// The member of a struct that it is about.
    pub(super) member: Option<u32>,
}

#[derive(Default)]
pub(super) struct Annotations<'a> {
    names: FxHashMap<u32, &'a [u32]>,
    decorations: FxHashMap<u32, Vec<Remark<'a>>>,
    modes: FxHashMap<u32, Vec<Remark<'a>>>,
    strings: Vec<Attribute>,
}

impl<'a> Annotations<'a> {
    pub(super) fn name(&self, id: u32) -> Option<String> {
        self.names.get(&id).map(|words| text(words)).filter(|name| !name.is_empty())
    }

    pub(super) fn decorations(&self, id: u32) -> &[Remark<'a>] {
        self.decorations.get(&id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn find(&self, id: u32, kind: u32) -> Option<&[DecodedOperand<'a>]> {
        self.decorations(id).iter().find(|each| each.kind == kind).map(|each| &each.operands[..])
    }

    pub(super) fn modes(&self, id: u32) -> &[Remark<'a>] {
        self.modes.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The permissions that the decorations of `id` give.
    pub(super) fn flags(&self, id: u32) -> Flags {
        let flags = self.decorations(id).iter().map(|each| match (each.kind, &each.operands[..]) {
            (decoration::NoSignedWrap, _) => Flags::NSW,
            (decoration::NoUnsignedWrap, _) => Flags::NUW,
            (decoration::FPFastMathMode, &[DecodedOperand::Enum(_, mask)]) => {
                FAST_MATH.iter().filter(|row| mask & row.0 != 0).map(|row| row.1).collect()
            }
            _ => Flags::empty(),
        });
        let forbidden =
            self.find(id, decoration::NoContraction).map_or(Flags::empty(), |_| Flags::CONTRACT | Flags::REASSOC);
        flags.collect::<Flags>() - forbidden
    }

    /// Keeps the strings in which drivers find the source's names for kernel arguments' types. The others serve
    /// debug information.
    pub(super) fn keep_string(&mut self, cx: &Context, text: &str) {
        if text.starts_with("kernel_arg_type") {
            self.strings.push(cx.str_attribute(text));
        }
    }

    pub(super) fn add_strings(&self, module: &mut Module) {
        if !self.strings.is_empty() {
            let cx = module.context();
            module.attributes = cx.with(module.attributes, "spv.strings", cx.array_attribute(&self.strings));
        }
    }
}

impl<'a> Reader<'a> {
    /// Takes `instruction` if it is an annotation, and says whether it is.
    pub(super) fn read_annotation(&mut self, instruction: &Instruction<'a>) -> Result<bool> {
        use DecodedOperand::{Enum, Id, Text, Word};
        let remark =
            |kind, operands: &[DecodedOperand<'a>], member| Remark { kind, operands: operands.to_vec(), member };
        match (instruction.grammar.kind, &instruction.operands[..]) {
            (spv::Name, &[Id(id), Text(words)]) => drop(self.annotations.names.insert(id, words)),
            (spv::MemberName | spv::DecorationGroup, _) => {}
            (spv::EntryPoint, &[Enum(_, spv::execution_model::Kernel), Id(id), Text(words), ..]) => {
                self.symbols.add_entry_point(id, self.cx.name(&text(words)), self.offset)?;
            }
            (spv::EntryPoint, _) => return Err(shader_refusal()),
            (spv::ExecutionMode | spv::ExecutionModeId, &[Id(id), Enum(_, mode), ref operands @ ..]) => {
                self.annotations.modes.entry(id).or_default().push(remark(mode, operands, None));
            }
            (spv::Decorate | spv::DecorateId | spv::DecorateString, &[Id(id), Enum(_, kind), ref operands @ ..]) => {
                if let (decoration::LinkageAttributes, &[Text(words), _]) = (kind, operands) {
                    self.symbols.reserve(self.cx.name(&text(words)));
                }
                self.annotations.decorations.entry(id).or_default().push(remark(kind, operands, None));
            }
            (
                spv::MemberDecorate | spv::MemberDecorateString,
                &[Id(id), Word(member), Enum(_, kind), ref rest @ ..],
            ) => {
                self.annotations.decorations.entry(id).or_default().push(remark(kind, rest, Some(member)));
            }
            (spv::GroupDecorate, &[Id(group), ref targets @ ..]) => {
                targets.iter().try_for_each(|target| self.apply_group(group, id_of(target)?, None))?;
            }
            (spv::GroupMemberDecorate, &[Id(group), ref targets @ ..]) => {
                for pair in targets.chunks(2) {
                    if let &[Id(target), Word(member)] = pair {
                        self.apply_group(group, target, Some(member))?;
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn apply_group(&mut self, group: u32, target: u32, member: Option<u32>) -> Result<()> {
        let words = |operand: &DecodedOperand<'_>| {
            if let DecodedOperand::Text(words) = operand { words.len() as u64 } else { 1 }
        };
        let size = |each: &Remark<'_>| 1 + each.operands.iter().map(words).sum::<u64>();
        self.unfold(self.annotations.decorations(group).iter().map(size).sum())?;
        let copies = self.annotations.decorations(group).to_vec();
        let decorations = self.annotations.decorations.entry(target).or_default();
        decorations.extend(copies.into_iter().map(|each| Remark { member, ..each }));
        Ok(())
    }

    /// `attributes` with those decorations of `id` that have no other form, and that `is_taken` leaves.
    pub(super) fn decorated(
        &self,
        id: u32,
        mut attributes: Attribute,
        is_taken: impl Fn(&Remark<'_>) -> bool,
    ) -> Result<Attribute> {
        let (mut own, mut of_members) = (Vec::new(), Vec::new());
        for each in self.annotations.decorations(id) {
            match each.kind {
                decoration::LinkageAttributes
                | decoration::CPacked
                | decoration::NoSignedWrap
                | decoration::NoUnsignedWrap
                | decoration::FPFastMathMode
                | decoration::NoContraction
                | decoration::AliasScopeINTEL
                | decoration::NoAliasINTEL => {}
                _ if is_taken(each) => {}
                _ if each.member.is_some() => of_members.push(self.remark_attribute(each)?),
                _ => own.push(self.remark_attribute(each)?),
            }
        }
        for (key, list) in [("spv.decorations", own), ("spv.member_decorations", of_members)] {
            if !list.is_empty() {
                attributes = self.cx.with(attributes, key, self.cx.array_attribute(&list));
            }
        }
        Ok(attributes)
    }

    /// Like [`Reader::decorated`] for a variable or parameter, whose alignment is an attribute of its own.
    pub(super) fn decorated_memory(
        &self,
        id: u32,
        mut attributes: Attribute,
        is_taken: impl Fn(&Remark<'_>) -> bool,
    ) -> Result<Attribute> {
        let is_alignment = |each: &Remark<'_>| matches!(each.kind, decoration::Alignment | decoration::AlignmentId);
        for operand in
            self.annotations.decorations(id).iter().filter(|each| is_alignment(each)).flat_map(|each| &each.operands)
        {
            let number = match *operand {
                DecodedOperand::Word(word) => Some(word),
                _ => self.cx.bits(self.value(operand)?).and_then(|bits| u32::try_from(bits).ok()),
            };
            match number {
                None | Some(0) => {}
                Some(number) if !number.is_power_of_two() => {
                    return Err(Error::invalid(format!("the alignment {number} is not a power of two")));
                }
                Some(number) => attributes = self.cx.with(attributes, "align", self.cx.int_attribute(number)),
            }
        }
        self.decorated(id, attributes, |each| is_alignment(each) || is_taken(each))
    }

    /// The list `[member, kind, operands…]`.
    pub(super) fn remark_attribute(&self, remark: &Remark<'_>) -> Result<Attribute> {
        let cx = self.cx;
        let head = remark.member.into_iter().chain([remark.kind]).map(|word| Ok(cx.int_attribute(word)));
        let operands = remark.operands.iter().map(|operand| match *operand {
            DecodedOperand::Word(word) | DecodedOperand::Enum(_, word) => Ok(cx.int_attribute(word)),
            DecodedOperand::Text(words) => Ok(cx.str_attribute(&text(words))),
            _ => match self.entries.get(&id_of(operand)?) {
                Some(Entry::Constant(typed, _)) => Ok(cx.intern_attribute(AttributeKind::Constant(typed.value))),
                _ => Err(not_a(id_of(operand)?, "constant, which a decoration or execution mode needs")),
            },
        });
        Ok(cx.array_attribute(&head.chain(operands).collect::<Result<Vec<_>>>()?))
    }

    /// `attributes` with the `name` of `id`, if it has one.
    pub(super) fn named(&self, id: u32, attributes: Attribute) -> Attribute {
        self.annotations
            .name(id)
            .map_or(attributes, |name| self.cx.with(attributes, "name", self.cx.str_attribute(&name)))
    }
}
