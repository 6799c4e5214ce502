//! The `__spirv_*` builtins, which name instructions of the grammar and pass their operands in order.

use smallvec::SmallVec;
use spirula_core::{Attribute, ConstantKind, Error, Flags, OpKind, Traits, Type, TypeKind, Value};
use spirula_spv::grammar::{Instruction, InstructionSet};
use spirula_spv::{self as spv, built_in, decoration, ocl, pseudo};

use super::call::{Call, Lowered};
use super::callee::{Meaning, unsupported};
use super::demangle::Base;
use super::names::{Hole, Holes, ROUNDINGS};
use super::{handles, images};

/// Instructions that are lowered as another that means the same and that every target has.
const EQUIVALENTS: &[(OpKind, OpKind)] = &[
    (ocl::fma, pseudo::Fma),
    (spv::FmaKHR, pseudo::Fma),
    (spv::LessOrGreater, spv::FOrdNotEqual),
    (spv::AtomicCompareExchangeWeak, spv::AtomicCompareExchange),
    (spv::UntypedAccessChainKHR, spv::AccessChain),
    (spv::UntypedInBoundsAccessChainKHR, spv::InBoundsAccessChain),
];

/// The meaning of `name`, which is `__spirv_` and `rest`. Most suffixes only tell overloads apart. A name that has one
/// and is no instruction's is the user's.
pub(super) fn recognize(name: &str, rest: &str) -> Option<(Meaning, Holes)> {
    let (set, stem, suffixes) = match rest.strip_prefix("ocl_") {
        Some(rest) => (InstructionSet::OpenCl, rest.split_once("_R").map_or(rest, |(stem, _)| stem), ""),
        None => {
            let (stem, suffixes) = rest.split_once('_').unwrap_or((rest, ""));
            (InstructionSet::Core, stem, suffixes)
        }
    };
    let holes = suffixes.split('_').fold(Holes::default(), |holes, suffix| {
        match ROUNDINGS.iter().find(|row| row.0[1..] == *suffix) {
            Some(&(_, mode)) => holes.with(Hole::Rounding, mode),
            None if suffix == "sat" => holes.with(Hole::Saturated, 1),
            None if suffix.starts_with('R') => holes.with(Hole::Signed, u32::from(!suffix.starts_with("Ru"))),
            None => holes,
        }
    });
    if let Some(variable) = stem.strip_prefix("BuiltIn") {
        let found = built_in::ENUMERATION.find(variable);
        return Some((found.map_or_else(|| unsupported(name), |found| Meaning::Variable(found.value)), holes));
    }
    let meaning = match set.find(stem) {
        Some(instruction) if set == InstructionSet::OpenCl || is_callable(instruction) => {
            let equivalent = EQUIVALENTS.iter().find(|row| row.0 == instruction.kind);
            Meaning::Instruction(equivalent.map_or(instruction.kind, |row| row.1))
        }
        Some(_) => unsupported(name),
        None if !suffixes.is_empty() && holes.get(Hole::Signed).is_none() => return None,
        None => {
            let error = Error::unsupported(format!("the builtin `{name}` names no instruction that is supported"));
            Meaning::Refused(error.with_suggestion(stem, set.instructions().iter().map(Instruction::name)))
        }
    };
    Some((meaning, holes))
}

/// Whether a call can stand for `instruction`: not if it declares, annotates or branches.
fn is_callable(instruction: &Instruction) -> bool {
    const STRUCTURAL: &[&str] = &[
        "Capability",
        "Constant",
        "Decorat",
        "EntryPoint",
        "ExecutionMode",
        "ExtInst",
        "Extension",
        "Function",
        "GroupDecorate",
        "GroupMember",
        "Kill",
        "Line",
        "LoopMerge",
        "Member",
        "MemoryModel",
        "Name",
        "NoLine",
        "Phi",
        "SelectionMerge",
        "Source",
        "SpecConstant",
        "Terminate",
        "Type",
        "UntypedVariable",
        "Variable",
    ];
    let name = instruction.name();
    let is_terminator =
        spv::DIALECT.info(instruction.kind).is_some_and(|info| info.traits().contains(Traits::TERMINATOR));
    let is_structural = STRUCTURAL.iter().any(|start| name.starts_with(start)) || name.contains("Continued");
    matches!(
        instruction.kind,
        spv::SpecConstant | spv::SpecConstantComposite | spv::ConstantSampler | spv::NamedBarrierInitialize
    ) || !(is_structural || is_terminator || instruction.has_result != instruction.has_type)
}

impl Call<'_, '_> {
    /// What stands for a call of `__spirv_X`, where `kind` is `X`.
    pub(super) fn lower_instruction(&mut self, kind: OpKind) -> Lowered {
        let (cx, holes) = (self.cx, self.callee.holes);
        let mut operands: SmallVec<[Value; 8]> = self.arguments.into();
        match kind {
            spv::SpecConstant => return self.specialization_constant(),
            spv::ConstantSampler => {
                self.fit_operands(kind, &mut operands)?;
                return Ok(Some(cx.expression(kind, handles::plain(cx, handles::SAMPLER), &operands)));
            }
            spv::SpecConstantComposite => {
                self.require(operands.iter().all(|operand| operand.is_constant()), "constants")?;
                let types = operands.iter().map(|&operand| Some(self.type_of(operand)));
                let members = (0..cx.member_count(self.result).unwrap_or(0)).map(|at| cx.member_type(self.result, at));
                self.require(!operands.is_empty() && types.eq(members), "the members of its result's type")?;
                return Ok(Some(cx.expression(kind, self.result, &operands)));
            }
            // Its operand is a type, which an undefined value stands for.
            spv::CooperativeMatrixLengthKHR => {
                operands.iter_mut().for_each(|matrix| *matrix = cx.undef(self.type_of(*matrix)))
            }
            spv::BuildNDRange => {
                let dimensions = if self.callee.signature.name.ends_with("_3D") { 3 } else { 2 };
                for sizes in &mut operands {
                    if cx.is_pointer(self.type_of(*sizes)) {
                        *sizes = self.load(cx.array_type(self.layout.size_type(), dimensions), *sizes)?;
                    }
                }
            }
            spv::GenericCastToPtr => operands.truncate(1),
            spv::GenericCastToPtrExplicit if operands.len() == 1 => {
                let TypeKind::Pointer(space) = cx.type_kind(self.result) else { return Err(self.needs("a pointer")) };
                operands.extend(spv::storage_of_space(space).map(|storage| cx.literal(storage)));
            }
            spv::ImageRead | spv::ImageSampleExplicitLod => {
                let mangled = self.callee.signature.result.map(|result| !matches!(result.base, Base::Unsigned(_)));
                let is_signed = holes.get(Hole::Signed).map(|signed| signed == 1).or(mangled);
                return images::access(self, kind, operands, is_signed);
            }
            spv::ImageWrite => {
                let is_signed = self.mangled(2).map(|_| !self.is_unsigned(2));
                return images::access(self, kind, operands, is_signed);
            }
            spv::SConvert | spv::UConvert | spv::FConvert if self.type_of(self.argument(0)?) == self.result => {
                return Ok(Some(self.argument(0)?));
            }
            _ => {}
        }
        let value = self.instruction(kind, &mut operands)?;
        if let Some(value) = value {
            if let Some(mode) = holes.get(Hole::Rounding) {
                self.decorate(value, &[decoration::FPRoundingMode, mode]);
            }
            if holes.get(Hole::Saturated).is_some() {
                self.decorate(value, &[decoration::SaturatedConversion]);
            }
        }
        Ok(value)
    }

    /// `__spirv_SpecConstant(id, default)`. C++ passes the default of a `bool` as a byte.
    fn specialization_constant(&mut self) -> Lowered {
        let (cx, [id, default]) = (self.cx, self.exactly()?);
        let attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::SpecId, self.word(id, "id")?]);
        let default = match (self.result, cx.big_bits(default)) {
            (Type::BOOL, Some(_)) => cx.int(Type::BOOL, u64::from(!cx.is_zero(default))),
            (ty, Some(_)) if ty == self.type_of(default) => default,
            _ => return Err(self.needs("a constant of its result's type as its default")),
        };
        let (kind, flags) = (spv::SpecConstant, Flags::empty());
        let constant = ConstantKind::Expression { kind, flags, attributes, operands: &[default] };
        Ok(Some(cx.intern_constant(self.result, constant)))
    }
}
