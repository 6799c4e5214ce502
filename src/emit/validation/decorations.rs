//! What each decoration may stand on.

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Error, OpKind, Result, Type};
use spirula_spv as spv;
use spirula_spv::decoration::{self, *};
use spirula_spv::storage_class;

use super::{Declarations, require};

/// What is decorated.
#[derive(Clone, Copy)]
pub(in crate::emit) enum Subject {
    /// With its number of members.
    Struct(usize),
    Member,
    Function,
    Parameter(Type),
    /// With its storage class.
    Global(u32),
    /// The result of this instruction, in a function.
    Result(OpKind),
    /// The result of this instruction, outside any function.
    Constant(OpKind),
}

/// Those of the inputs and outputs of graphics stages, and of matrices.
#[rustfmt::skip]
const GRAPHICS: &[u32] = &[
    RowMajor, ColMajor, MatrixStride, GLSLShared, GLSLPacked, NoPerspective, Flat, Patch, Centroid, Sample, Invariant, Stream,
    Location, Component, Index, XfbBuffer, XfbStride, InputAttachmentIndex,
];

impl Declarations<'_> {
    /// Checks the entries of `spv.decorations` and `spv.member_decorations`.
    pub(in crate::emit) fn check_decorations(
        &self,
        subject: Subject,
        own: &[Attribute],
        of_members: &[Attribute],
    ) -> Result<()> {
        let (cx, mut seen) = (self.cx, FxHashSet::default());
        let mut check = |subject, member: Option<u32>, entry: &[Attribute]| {
            let (number, operand) = (self.word(entry, 0).unwrap_or(u32::MAX), self.word(entry, 1));
            let name = decoration::ENUMERATION.get(number).map_or("", |enumerant| enumerant.name);
            let fault = match self.place_needed(subject, number) {
                Some(place) => format!("can only stand on {place}"),
                None if number == Alignment && !operand.is_some_and(u32::is_power_of_two) => {
                    "needs a power of two".into()
                }
                None if !matches!(number, FuncParamAttr | UserSemantic) && !seen.insert((member, number)) => {
                    "is given twice".into()
                }
                None => return Ok(()),
            };
            Err(Error::invalid(format!("the decoration `{name}` {fault}")))
        };
        own.iter().try_for_each(|&entry| check(subject, None, cx.items(entry)))?;
        for &entry in of_members {
            let member = self.word(cx.items(entry), 0);
            let exists =
                matches!((subject, member), (Subject::Struct(count), Some(member)) if (member as usize) < count);
            require(exists, "a decoration names a member that does not exist")?;
            check(Subject::Member, member, &cx.items(entry)[1..])?;
        }
        require(
            !(seen.contains(&(None, Restrict)) && seen.contains(&(None, Aliased))),
            "`Restrict` and `Aliased` exclude each other",
        )
    }

    /// The number at `position` in an entry of a list.
    pub(super) fn word(&self, entry: &[Attribute], position: usize) -> Option<u32> {
        match self.cx.attribute_kind(*entry.get(position)?) {
            spirula_core::AttributeKind::Constant(value) => self.cx.bits(value).map(|bits| bits as u32),
            _ => self.cx.as_int(entry[position]).map(|number| number as u32),
        }
    }

    /// What the decoration must stand on, if `subject` is not that.
    fn place_needed(&self, subject: Subject, number: u32) -> Option<&'static str> {
        let is_variable = matches!(subject, Subject::Global(_) | Subject::Result(spv::Variable));
        let is_pointer_parameter = matches!(subject, Subject::Parameter(ty) if self.cx.is_pointer(ty));
        let is_member = matches!(subject, Subject::Member);
        let is_result_of = |wanted: &dyn Fn(OpKind) -> bool| matches!(subject, Subject::Result(kind) if wanted(kind));
        let (fits, place) = match number {
            SpecId => (
                matches!(
                    subject,
                    Subject::Constant(spv::SpecConstant | spv::SpecConstantTrue | spv::SpecConstantFalse)
                ),
                "a scalar specialisation constant",
            ),
            Block | CPacked => (matches!(subject, Subject::Struct(_)), "a struct"),
            BufferBlock => (false, "a struct before SPIR-V 1.4"),
            ArrayStride => (false, "an array, as the last parameter of `!spirv.Array`"),
            LinkageAttributes => (false, "a symbol, as its linkage"),
            Offset => (is_member, "a member"),
            BuiltIn => (matches!(subject, Subject::Global(_)), "a global"),
            Constant => (is_variable, "a variable"),
            Binding | DescriptorSet => (
                matches!(
                    subject,
                    Subject::Global(
                        storage_class::UniformConstant | storage_class::Uniform | storage_class::StorageBuffer
                    )
                ),
                "a resource",
            ),
            Restrict | Aliased | RestrictPointer | AliasedPointer => {
                (is_variable || is_pointer_parameter, "a variable or a pointer parameter")
            }
            Volatile | Coherent | NonWritable | NonReadable => {
                (is_variable || is_pointer_parameter || is_member, "a variable, a member or a pointer parameter")
            }
            FuncParamAttr => {
                (matches!(subject, Subject::Parameter(_) | Subject::Function), "a parameter or a function")
            }
            NoSignedWrap | NoUnsignedWrap => {
                let may_wrap = |kind| {
                    matches!(kind, spv::IAdd | spv::ISub | spv::IMul | spv::ShiftLeftLogical | spv::SNegate)
                        || !spv::DIALECT.contains(kind)
                };
                (is_result_of(&may_wrap), "integer arithmetic that may wrap")
            }
            FPRoundingMode if self.is_vulkan => (is_result_of(&|kind| kind == spv::FConvert), "a conversion of floats"),
            SaturatedConversion => {
                let gives_integers =
                    |kind| matches!(kind, spv::ConvertFToU | spv::ConvertFToS | spv::UConvert | spv::SConvert);
                (is_result_of(&gives_integers), "a conversion to integers")
            }
            RelaxedPrecision => (!matches!(subject, Subject::Struct(_)), "a value"),
            NoContraction | FPFastMathMode | FPRoundingMode | Uniform | UniformId => {
                (matches!(subject, Subject::Result(_) | Subject::Constant(_)), "an operation")
            }
            Alignment | MaxByteOffset | AlignmentId | MaxByteOffsetId => (!is_member, "what is not a member"),
            _ => (!GRAPHICS.contains(&number), "the interface of a graphics stage"),
        };
        (!fits).then_some(place)
    }
}
