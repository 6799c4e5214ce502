//! Declares each constant when it is first used.

use spirula_core::{Constant, ConstantKind, Error, OpKind, Result, Type, TypeKind, Value};
use spirula_spv as spv;
use spirula_spv::grammar::{InstructionSet, OperandCursor};

use super::Emitter;
use super::operands::Words;
use super::validation::Subject;
use super::writer::{Id, Section};

/// The opaque types that have a null value.
const NULLABLE: &[&str] = &[
    "spirv.Event",
    "spirv.DeviceEvent",
    "spirv.ReserveId",
    "spirv.Queue",
    "spirv.Array",
    "spirv.CooperativeMatrixKHR",
];

/// The operations that `OpSpecConstantOp` takes in every module, and those that it also takes in a kernel.
const SPECIALIZABLE: [&[(OpKind, OpKind)]; 2] = [
    &[
        (spv::VectorShuffle, spv::VectorShuffle),
        (spv::CompositeExtract, spv::CompositeInsert),
        (spv::UConvert, spv::FConvert),
        (spv::SNegate, spv::SNegate),
        (spv::IAdd, spv::IAdd),
        (spv::ISub, spv::ISub),
        (spv::IMul, spv::IMul),
        (spv::UDiv, spv::SDiv),
        (spv::UMod, spv::SMod),
        (spv::LogicalEqual, spv::SLessThanEqual),
        (spv::ShiftRightLogical, spv::Not),
    ],
    &[
        (spv::AccessChain, spv::PtrAccessChain),
        (spv::InBoundsPtrAccessChain, spv::InBoundsPtrAccessChain),
        (spv::ConvertFToU, spv::ConvertUToF),
        (spv::ConvertPtrToU, spv::ConvertPtrToU),
        (spv::ConvertUToPtr, spv::GenericCastToPtr),
        (spv::Bitcast, spv::FMod),
    ],
];

#[derive(Clone, Copy)]
pub(super) struct WrittenConstant {
    id: Id,
    /// Whether its value is known only to the driver.
    is_specialized: bool,
    pub(super) mentions_symbols: bool,
}

impl Emitter<'_> {
    /// The id of a constant, or of a value of the function that is being written.
    #[inline(always)]
    pub(super) fn value(&mut self, value: Value) -> Result<Id> {
        match value.local_index() {
            Some(index) => Ok(self.local_id(index)),
            None => self.used_constant(value),
        }
    }

    fn used_constant(&mut self, value: Value) -> Result<Id> {
        let written = self.constant(value)?;
        if written.mentions_symbols {
            self.function.summary.mention(value);
        }
        Ok(written.id)
    }

    #[inline(always)]
    fn constant(&mut self, value: Value) -> Result<WrittenConstant> {
        match self.constants.get(value) {
            Some(known) => Ok(known),
            None => self.declare_constant(value),
        }
    }

    #[cold]
    fn declare_constant(&mut self, value: Value) -> Result<WrittenConstant> {
        let cx = self.cx;
        let Constant { ty, kind } =
            cx.constant(value).ok_or_else(|| Error::invalid("a constant holds a value that is not constant"))?;
        let mut written = WrittenConstant { id: 0, is_specialized: false, mentions_symbols: false };
        let mut words = Words::new();
        let instruction = match kind {
            ConstantKind::Address(name) => {
                let written = WrittenConstant { id: self.symbol(name)?, is_specialized: true, mentions_symbols: true };
                self.constants.insert(value, written);
                return Ok(written);
            }
            ConstantKind::Bits(0) if ty == Type::BOOL => spv::ConstantFalse,
            ConstantKind::Bits(_) if ty == Type::BOOL => spv::ConstantTrue,
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => {
                self.push_number(value, &mut words)?;
                spv::Constant
            }
            ConstantKind::Null if !matches!(cx.type_kind(ty), TypeKind::Dialect(name, _) if !NULLABLE.contains(&name)) => {
                spv::ConstantNull
            }
            ConstantKind::Composite(members) => {
                words.reserve(members.len() + 2);
                for &member in members {
                    let member = self.constant(member)?;
                    written.is_specialized |= member.is_specialized;
                    written.mentions_symbols |= member.mentions_symbols;
                    words.push(member.id);
                }
                if written.is_specialized { spv::SpecConstantComposite } else { spv::ConstantComposite }
            }
            ConstantKind::Expression { kind, operands, .. } => {
                let instruction = self.push_expression(kind, ty, operands, &mut words)?;
                self.expressions.check_constant(value)?;
                written.is_specialized = !matches!(instruction, spv::ConstantSampler | spv::ConstantPipeStorage);
                written.mentions_symbols =
                    operands.iter().any(|&each| self.constants.get(each).is_some_and(|c| c.mentions_symbols));
                instruction
            }
            _ => spv::Undef,
        };
        let ty = self.ty(ty)?;
        written.id = self.writer.new_id();
        words.splice(..0, [ty, written.id]);
        self.write(Section::Declarations, instruction, &words)?;
        if let ConstantKind::Expression { attributes, .. } = kind {
            self.decorate_listed(written.id, Subject::Constant(instruction), attributes)?;
        }
        self.constants.insert(value, written);
        Ok(written)
    }

    /// Appends the bits of a scalar constant, lowest word first.
    pub(super) fn push_number(&self, value: Value, words: &mut Words) -> Result<()> {
        let constant = self.cx.constant(value);
        let (limbs, width) = match (&constant, constant.and_then(|constant| self.cx.scalar_width(constant.ty))) {
            (Some(Constant { kind: ConstantKind::Bits(bits), .. }), Some(width)) => (std::slice::from_ref(bits), width),
            (Some(Constant { kind: ConstantKind::WideBits(limbs), .. }), Some(width)) => (*limbs, width),
            _ => return Err(Error::invalid("a literal operand is not a constant number")),
        };
        let halves = limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]);
        words.extend(halves.chain(std::iter::repeat(0)).take(width.div_ceil(32) as usize));
        Ok(())
    }

    /// Appends the operands of a constant expression, and gives the instruction that declares it.
    fn push_expression(&mut self, kind: OpKind, ty: Type, operands: &[Value], words: &mut Words) -> Result<OpKind> {
        if let (spv::SpecConstant, &[default]) = (kind, operands) {
            return Ok(match (ty, self.cx.is_zero(default)) {
                (Type::BOOL, true) => spv::SpecConstantFalse,
                (Type::BOOL, false) => spv::SpecConstantTrue,
                _ => self.push_number(default, words).map(|()| spv::SpecConstant)?,
            });
        }
        let (set, instruction) = self.instruction(kind)?;
        let name = instruction.name();
        let is_declaration =
            set == InstructionSet::Core && (name.starts_with("Constant") || name.starts_with("SpecConstant"));
        if !is_declaration {
            let lists = &SPECIALIZABLE[..if self.target.is_vulkan() { 1 } else { 2 }];
            if !lists.iter().copied().flatten().any(|&(first, last)| (first..=last).contains(&kind)) {
                return Err(Error::unsupported(format!(
                    "`{}` cannot be part of a constant",
                    self.cx.info(kind).name()
                )));
            }
            words.push(instruction.opcode.into());
        }
        self.push_operands(OperandCursor::new(instruction.operands), operands, words)?;
        Ok(if is_declaration { kind } else { spv::SpecConstantOp })
    }
}
