//! What each instruction asks of its operands. Memory and images have files of their own.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirula_core::{Body, Context, Error, Op, OpKind, Result, Type, TypeKind, Value};
use spirula_spv::grammar::{Instruction, InstructionSet};
use spirula_spv::operand_types::Instance;
use spirula_spv::{self as spv, glsl, group_operation, loop_control, ocl, selection_control};

use super::Validator;
use super::types::{element_of, signless};

/// Ranges of the instructions that need a stage other than compute, or types that the IR does not check.
const GRAPHICS: &[(OpKind, OpKind)] = &[
    (spv::ImageSampleImplicitLod, spv::ImageSampleImplicitLod),
    (spv::ImageSampleDrefImplicitLod, spv::ImageSampleDrefImplicitLod),
    (spv::ImageSampleProjImplicitLod, spv::ImageSampleProjImplicitLod),
    (spv::ImageSampleProjDrefImplicitLod, spv::ImageSampleProjDrefImplicitLod),
    (spv::ImageQueryLod, spv::ImageQueryLod),
    (spv::DPdx, spv::EndStreamPrimitive),
    (spv::Kill, spv::Kill),
    (spv::TerminateInvocation, spv::TerminateInvocation),
    (spv::DemoteToHelperInvocation, spv::IsHelperInvocationEXT),
    (glsl::InterpolateAtCentroid, glsl::InterpolateAtOffset),
];

/// An operation that is being checked. Its types have no signs.
pub(super) struct Site<'a> {
    pub(super) cx: &'a Context,
    pub(super) validator: &'a Validator<'a>,
    pub(super) is_vulkan: bool,
    pub(super) body: &'a Body,
    pub(super) op: Op,
    pub(super) kind: OpKind,
    pub(super) result: Type,
    pub(super) operands: &'a [Value],
    typed: SmallVec<[(Type, Option<u64>); 8]>,
}

impl<'a> Site<'a> {
    pub(super) fn new(validator: &'a Validator<'a>, body: &'a Body, op: Op) -> Site<'a> {
        let (cx, operands) = (validator.cx, body.operands(op));
        let typed = operands.iter().map(|&each| (signless(cx, body.type_of(cx, each)), cx.bits(each))).collect();
        let (kind, result, is_vulkan) =
            (body.kind(op), signless(cx, body.result_type(op)), validator.target.is_vulkan());
        Site { cx, validator, is_vulkan, body, op, kind, result, operands, typed }
    }

    /// The type of an operand; void if there is none.
    pub(super) fn ty(&self, position: usize) -> Type {
        self.typed.get(position).map_or(Type::VOID, |operand| operand.0)
    }

    /// The type of an operand with its sign.
    pub(super) fn exact_type(&self, position: usize) -> Type {
        self.operands.get(position).map_or(Type::VOID, |&operand| self.body.type_of(self.cx, operand))
    }

    /// An operand that is a constant number.
    pub(super) fn word(&self, position: usize) -> Option<u32> {
        u32::try_from(self.typed.get(position)?.1?).ok()
    }

    pub(super) fn require(&self, holds: bool, what: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::invalid(format!("`{}` needs {what}", self.cx.info(self.kind).name()))) }
    }

    pub(super) fn check(&self) -> Result<()> {
        let &Site { cx, kind, result, .. } = self;
        let Some((set, instruction)) = Instruction::of(kind) else { return Ok(()) };
        self.require(!GRAPHICS.iter().any(|&(first, last)| (first..=last).contains(&kind)), "a graphics stage")?;
        self.check_result(set, instruction)?;
        let instance = Instance { cx, size_type: self.validator.size_type, kind, result, operands: &self.typed };
        instance.lack().map_or(Ok(()), |lack| self.require(false, &lack))?;
        self.check_arithmetic()?;
        self.check_composites()?;
        self.check_groups()?;
        self.check_control()?;
        self.check_memory()?;
        self.check_images()
    }

    fn check_result(&self, set: InstructionSet, instruction: &Instruction) -> Result<()> {
        let name = instruction.name();
        let gives_value = match set {
            _ if name.contains("Call") => return Ok(()),
            InstructionSet::Core => instruction.has_type,
            _ => !name.starts_with("vstore") && self.kind != ocl::prefetch,
        };
        self.require((self.result != Type::VOID) == gives_value, if gives_value { "a result" } else { "no result" })
    }

    fn check_arithmetic(&self) -> Result<()> {
        let (&Site { cx, kind, result, .. }, first) = (self, self.ty(0));
        let is_signed = |position| self.ty(position) != self.exact_type(position);
        let has_signs = result != self.body.result_type(self.op) || (0..self.operands.len()).any(is_signed);
        let only_moves = kind == spv::Bitcast || (spv::VectorShuffle..=spv::CopyObject).contains(&kind);
        let computes =
            spv::signature(kind, cx.info(kind).name(), !spv::DIALECT.contains(kind)).is_some() && !only_moves;
        self.require(!(has_signs && computes), "integers without a sign")?;
        match kind {
            spv::UConvert | spv::SConvert | spv::FConvert => self.require(first != result, "a result of another width"),
            spv::Bitcast if !cx.is_pointer(first) && !cx.is_pointer(result) => {
                let bits = |ty| cx.scalar_width(ty).map(|width| width * cx.lanes(ty).unwrap_or(1));
                let is_boolean = |ty| cx.scalar_type(ty) == Type::BOOL;
                self.require(
                    bits(first) == bits(result) && !is_boolean(first) && !is_boolean(result),
                    "numbers of one size",
                )
            }
            spv::IAddCarry | spv::ISubBorrow | spv::UMulExtended | spv::SMulExtended => {
                let is_pair = matches!(cx.type_kind(result), TypeKind::Struct { fields, .. } if fields == [first; 2]);
                self.require(is_pair, "a struct of two of its operands' type as its result")
            }
            spv::BitCount | spv::BitReverse | spv::BitFieldInsert | spv::BitFieldSExtract | spv::BitFieldUExtract => {
                self.require(!self.is_vulkan || cx.int_width(first) == Some(32), "32-bit integers on Vulkan")
            }
            spv::Dot | spv::VectorTimesScalar => self.require(cx.lanes(first).is_some(), "a vector"),
            spv::QuantizeToF16 => self.require(cx.scalar_type(result) == Type::F32, "32-bit floats"),
            glsl::FindSMsb | glsl::FindUMsb | glsl::FindILsb => {
                self.require(first == result && cx.int_width(first) == Some(32), "32-bit integers")
            }
            glsl::UnpackHalf2x16 => self.require_types(Type::I32, cx.vector_type(Type::F32, 2)),
            glsl::PackHalf2x16 => self.require_types(cx.vector_type(Type::F32, 2), Type::I32),
            glsl::Cross => self.require(cx.lanes(result) == Some(3), "three lanes"),
            _ if (glsl::Radians..=glsl::Log2).contains(&kind) => {
                self.require(cx.scalar_width(result) <= Some(32), "floats of 16 or 32 bits")
            }
            _ => Ok(()),
        }
    }

    /// The verifier takes any opaque type for a composite, and does not look inside it.
    fn check_composites(&self) -> Result<()> {
        let (cx, result) = (self.cx, self.body.result_type(self.op));
        let member_at = |outer, first_index| {
            let step = |ty, position| cx.member_type(ty, self.word(position)?.into()).or_else(|| element_of(cx, ty));
            (first_index..self.operands.len()).try_fold(outer, step)
        };
        let is_handle = matches!(cx.type_kind(self.result), TypeKind::Dialect(..)) && element_of(cx, result).is_none();
        match self.kind {
            spv::CompositeExtract => {
                self.require(member_at(self.exact_type(0), 1) == Some(result), "indices that lead to its result's type")
            }
            spv::CompositeInsert => {
                self.require(member_at(result, 2) == Some(self.exact_type(0)), "indices that lead to its object's type")
            }
            spv::CompositeConstruct if cx.lanes(result).is_some() => {
                let is_part = |position| cx.scalar_type(self.exact_type(position)) == cx.scalar_type(result);
                self.require(self.operands.len() > 1 && (0..self.operands.len()).all(is_part), "two or more parts")
            }
            spv::CompositeConstruct | spv::Select => self.require(!is_handle, "a result that is no handle"),
            _ => Ok(()),
        }
    }

    fn require_types(&self, operand: Type, result: Type) -> Result<()> {
        let [from, to] = [operand, result].map(|ty| self.cx.display_type(ty));
        self.require((self.ty(0), self.result) == (operand, result), &format!("a `{from}` and the result `{to}`"))
    }

    fn check_groups(&self) -> Result<()> {
        let is_plain = self.word(1) <= Some(group_operation::ExclusiveScan);
        match self.kind {
            spv::GroupNonUniformBallotBitCount => self.require(is_plain, "a reduction or a scan"),
            kind if (spv::GroupNonUniformIAdd..=spv::GroupNonUniformLogicalXor).contains(&kind) => self
                .require(is_plain == (self.operands.len() == 3), "a cluster's size if it is clustered, and only then"),
            spv::GroupNonUniformQuadSwap => self.require(matches!(self.word(2), Some(0..=2)), "a constant direction"),
            spv::GroupBroadcast => self.require(self.cx.lanes(self.ty(2)) <= Some(3), "an id of three lanes at most"),
            _ => Ok(()),
        }
    }

    fn check_control(&self) -> Result<()> {
        let (cx, operands) = (self.cx, self.operands);
        let has_both = |bits: u32| self.word(0).is_some_and(|mask| mask & bits == bits);
        match self.kind {
            spv::FunctionCall => {
                let callee = cx.symbol(operands[0]).and_then(|name| self.validator.module.function(name));
                let is_entry_point = callee.is_some_and(|callee| callee.is_kernel && callee.body.is_some());
                self.require(!is_entry_point, "a callee that is not a kernel")
            }
            spv::BranchConditional => {
                let has_weights = operands.len() == 3 && (self.word(1) > Some(0) || self.word(2) > Some(0));
                self.require(operands.len() == 1 || has_weights, "two weights that are not both zero, or none")
            }
            spv::Switch => {
                let mut cases = FxHashSet::default();
                self.require(operands[1..].iter().all(|&case| cases.insert(case)), "cases that differ")
            }
            spv::SelectionMerge => self
                .require(!has_both(selection_control::Flatten | selection_control::DontFlatten), "controls that agree"),
            spv::LoopMerge => {
                let unrolling = [loop_control::Unroll, loop_control::PeelCount, loop_control::PartialCount];
                let disagree = unrolling.into_iter().any(|bit| has_both(bit | loop_control::DontUnroll));
                self.require(!disagree, "controls that agree")
            }
            _ => Ok(()),
        }
    }
}
