//! Builds the instruction that a call stands for, and says what LLVM's types leave out: which operands are literals,
//! which integers are booleans, and what pointers point to.

use smallvec::SmallVec;
use spirula_core::{Attribute, Context, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::grammar::{Instruction, OperandCursor, OperandKind};
use spirula_spv::{self as spv, memory_access, ocl};

use super::call::{Call, Lowered};
use super::{arithmetic, handles};
use crate::lower::requirements::is_atomic;

/// Whether the result of `kind` is a boolean, where a builtin may return an integer.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub(crate) fn gives_boolean(kind: OpKind) -> bool {
    use spv::*;
    matches!(
        kind,
        Any | All | IsNan | IsInf | IsFinite | IsNormal | SignBitSet | Ordered | Unordered
            | LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot | PtrEqual | PtrNotEqual
            | IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual
            | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual
            | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan | FUnordLessThan
            | FOrdGreaterThan | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual
            | FOrdGreaterThanEqual | FUnordGreaterThanEqual
            | AtomicFlagTestAndSet | IsValidReserveId | IsValidEvent
            | GroupAll | GroupAny | GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR
            | GroupNonUniformElect | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual
            | GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract
            | GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor
            | SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR
    )
}

/// Whether operand `position` of `kind` is a boolean, where a builtin may take an integer.
#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub(crate) fn boolean_operand(kind: OpKind, position: usize) -> bool {
    use spv::*;
    match kind {
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | LogicalNot => true,
        Any | All | Select | AssumeTrueKHR | SubgroupBallotKHR | SubgroupAllKHR | SubgroupAnyKHR
        | SubgroupAllEqualKHR => position == 0,
        GroupAll | GroupAny | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformBallot => position == 1,
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR | GroupNonUniformLogicalAnd
        | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => position == 2,
        _ => false,
    }
}

impl Call<'_, '_> {
    /// Builds `kind` with the call's result type, or what stands for it on the target.
    pub(super) fn instruction(&mut self, kind: OpKind, operands: &mut [Value]) -> Lowered {
        let cx = self.cx;
        self.fit_operands(kind, operands)?;
        match (kind, &mut *operands) {
            (spv::Load, [pointer, access @ ..]) => return self.access(llvm::Load, &[*pointer], access),
            (spv::Store, [pointer, value, access @ ..]) => {
                return self.access(llvm::Store, &[*pointer, *value], access);
            }
            // Only a format in constant memory needs no extension.
            (ocl::printf, [format, ..]) if self.type_of(self.uncast(*format)) == cx.pointer_type(space::CONSTANT) => {
                *format = self.uncast(*format);
            }
            _ => {}
        }
        let has_result = Instruction::of(kind).is_none_or(|(_, instruction)| instruction.has_result);
        let ty = if gives_boolean(kind) { cx.shaped_like(self.result, Type::BOOL) } else { self.result };
        // Clang's blocking pipes return a status, which is always success.
        let is_blocking = matches!(kind, spv::ReadPipeBlockingALTERA | spv::WritePipeBlockingALTERA);
        let ty = if is_blocking { Type::VOID } else { ty };
        self.require((ty != Type::VOID) == (has_result && !is_void(kind)), "another result")?;
        self.check_types(kind, ty, operands)?;
        if let Some(value) = arithmetic::expand(self, kind, operands)? {
            return Ok(Some(value));
        }
        match self.build(kind, ty, operands) {
            Some(boolean) if ty != self.result => self.boolean_result(boolean),
            None if ty != self.result => Ok(Some(cx.zero(self.result))),
            value => Ok(value),
        }
    }

    /// Builds `kind` as it is given, with the call's flags and decorations and with its pointees.
    pub(super) fn build(&mut self, kind: OpKind, ty: Type, operands: &[Value]) -> Option<Value> {
        let cx = self.cx;
        let decorations = cx.get(self.builder.body.attributes(self.op), "spv.decorations");
        let mut entries: SmallVec<[_; 3]> = decorations.map(|list| ("spv.decorations", list)).into_iter().collect();
        let is_pointer = |value| cx.is_pointer(self.type_of(value));
        // An atomic's pointee is the type of its value, so it goes unsaid.
        if !is_atomic(kind) && operands.iter().any(|&operand| is_pointer(operand)) {
            let pointee = |(position, &operand): (usize, &Value)| {
                let is_function = cx.symbol(operand).is_some_and(|name| self.module.function(name).is_some());
                if !is_pointer(operand) || is_function {
                    return Attribute::UNIT;
                }
                cx.type_attribute(self.pointee(kind, operands, position))
            };
            let pointees: SmallVec<[Attribute; 8]> = operands.iter().enumerate().map(pointee).collect();
            entries.push(("pointees", cx.array_attribute(&pointees)));
        }
        if cx.is_pointer(ty) {
            entries.push(("result_pointee", cx.type_attribute(self.result_pointee(kind, operands))));
        }
        let results = if ty == Type::VOID { &[][..] } else { &[ty] };
        let op = self.builder.create(kind, results, operands, cx.dictionary(&entries));
        let flags = self.builder.body.flags(self.op);
        self.builder.body.set_flags(op, flags);
        self.builder.body.result(op)
    }

    /// Checks the number of operands against the grammar, and makes literals and booleans of those that are.
    pub(super) fn fit_operands(&mut self, kind: OpKind, operands: &mut [Value]) -> Result<()> {
        let cx = self.cx;
        let Some((_, instruction)) = Instruction::of(kind) else {
            return self.require(cx.info(kind).arity() == Some(operands.len()), "another number of arguments");
        };
        let mut cursor = OperandCursor::new(instruction.operands);
        for (position, operand) in operands.iter_mut().enumerate() {
            match cursor.advance().ok_or_else(|| self.needs("fewer arguments"))? {
                OperandKind::Id if boolean_operand(kind, position) => {
                    let ty = self.type_of(*operand);
                    self.require(cx.int_width(ty).is_some(), "a boolean or an integer as its condition")?;
                    if cx.int_width(ty) != Some(1) {
                        *operand = self.builder.compare(spv::INotEqual, *operand, cx.zero(ty));
                    }
                }
                OperandKind::Id => {}
                OperandKind::Word => *operand = cx.literal(self.word(*operand, "literal operand")?),
                OperandKind::Enum(enumeration) => {
                    let word = self.word(*operand, enumeration.name)?;
                    let unknown = || self.needs(&format!("a valid {}, not {word}", enumeration.name));
                    cursor.expect_parameters(&enumeration.decode(word).ok_or_else(unknown)?);
                    *operand = cx.literal(word);
                }
                _ => return Err(self.needs("an operand that no call can pass")),
            }
        }
        self.require(cursor.may_end(), "more arguments")
    }

    /// A load or store, with SPIR-V's memory operands as LLVM's attributes.
    fn access(&mut self, kind: OpKind, operands: &[Value], access: &[Value]) -> Lowered {
        let cx = self.cx;
        let word = |position: usize| access.get(position).and_then(|&value| cx.bits(value)).unwrap_or(0) as u32;
        let (mask, alignment) = (word(0), word(1));
        let known = [
            (memory_access::Volatile, "volatile", Attribute::UNIT),
            (memory_access::Aligned, "align", cx.int_attribute(alignment)),
            (memory_access::Nontemporal, "nontemporal", Attribute::UNIT),
        ];
        let entries: SmallVec<[_; 3]> =
            known.iter().filter(|row| mask & row.0 != 0).map(|row| (row.1, row.2)).collect();
        self.require(
            entries.len() == mask.count_ones() as usize && (access.len() < 2 || alignment.is_power_of_two()),
            "no memory operands but Volatile, Nontemporal, and Aligned to a power of two",
        )?;
        let is_load = kind == llvm::Load;
        self.check_types(if is_load { spv::Load } else { spv::Store }, self.result, operands)?;
        self.require(is_load != (self.result == Type::VOID), "another result")?;
        let results = if is_load { &[self.result][..] } else { &[] };
        let op = self.builder.create(kind, results, operands, cx.dictionary(&entries));
        Ok(self.builder.body.result(op))
    }

    /// What the pointer at `position` must point to.
    #[rustfmt::skip]
    fn pointee(&self, kind: OpKind, operands: &[Value], position: usize) -> Type {
        let cx = self.cx;
        let lane_of = |position: usize| cx.scalar_type(self.type_of(operands[position]));
        let mangled = |operand: Value| {
            self.mangled(self.arguments.iter().position(|&argument| argument == operand)?)?.pointee(cx)
        };
        let stated = |operand: Value| mangled(operand).or_else(|| self.variable_type(operand));
        match kind {
            ocl::fract | ocl::modf | ocl::sincos => Some(self.result),
            ocl::frexp | ocl::lgamma_r | ocl::remquo => Some(cx.shaped_like(self.result, Type::I32)),
            ocl::vloadn | spv::SubgroupBlockReadINTEL => Some(cx.scalar_type(self.result)),
            ocl::vstoren => Some(lane_of(0)),
            spv::SubgroupBlockWriteINTEL => Some(lane_of(1)),
            ocl::vload_half | ocl::vload_halfn | ocl::vloada_halfn | ocl::vstore_half | ocl::vstore_half_r
            | ocl::vstore_halfn | ocl::vstore_halfn_r | ocl::vstorea_halfn | ocl::vstorea_halfn_r => Some(Type::F16),
            spv::GroupWaitEvents => Some(handles::plain(cx, handles::EVENT)),
            spv::EnqueueMarker => Some(handles::plain(cx, handles::DEVICE_EVENT)),
            spv::EnqueueKernel if matches!(position, 4 | 5) => Some(handles::plain(cx, handles::DEVICE_EVENT)),
            spv::EnqueueKernel if position >= 10 => Some(self.layout.size_type()),
            spv::EnqueueKernel if position == 2 => self.range_type(operands[position]),
            spv::GetKernelNDrangeSubGroupCount | spv::GetKernelNDrangeMaxSubGroupSize if position == 0 => {
                self.range_type(operands[position])
            }
            spv::AccessChain | spv::InBoundsAccessChain | spv::PtrAccessChain | spv::InBoundsPtrAccessChain => {
                self.variable_type(operands[0]).or_else(|| mangled(operands[0]))
            }
            // The stride counts pointees.
            spv::CooperativeMatrixLoadKHR => mangled(operands[0]).or_else(|| component(cx, self.result)),
            spv::CooperativeMatrixStoreKHR => mangled(operands[0]).or_else(|| component(cx, self.type_of(operands[1]))),
            // Both pointers have one type.
            spv::PtrDiff | spv::PtrEqual | spv::PtrNotEqual | spv::CopyMemory => stated(operands[0]),
            spv::GroupAsyncCopy => stated(operands[1]),
            ocl::printf | spv::GenericCastToPtrExplicit | spv::GenericPtrMemSemantics => None,
            _ => mangled(operands[position]),
        }
        .unwrap_or(Type::I8)
    }

    fn result_pointee(&self, kind: OpKind, operands: &[Value]) -> Type {
        let cx = self.cx;
        let first_pointer = operands.iter().position(|&operand| cx.is_pointer(self.type_of(operand)));
        let base = first_pointer.map_or(Type::I8, |position| self.pointee(kind, operands, position));
        let indices = match kind {
            spv::AccessChain | spv::InBoundsAccessChain => &operands[1..],
            spv::PtrAccessChain | spv::InBoundsPtrAccessChain => &operands[2..],
            _ => &[],
        };
        let member = |ty, index| component(cx, ty).or_else(|| cx.member_type(ty, cx.bits(index).unwrap_or(0)));
        indices.iter().fold(base, |ty, &index| member(ty, index).unwrap_or(ty))
    }
}

/// The type of the elements of a cooperative matrix.
fn component(cx: &Context, matrix: Type) -> Option<Type> {
    let TypeKind::Dialect(_, &[component, ..]) = cx.type_kind(matrix) else { return None };
    cx.as_type(component)
}

/// Whether `kind` is an extended instruction whose result is void.
#[rustfmt::skip]
fn is_void(kind: OpKind) -> bool {
    matches!(
        kind,
        ocl::vstoren | ocl::vstore_half | ocl::vstore_half_r | ocl::vstore_halfn | ocl::vstore_halfn_r
            | ocl::vstorea_halfn | ocl::vstorea_halfn_r | ocl::prefetch
    )
}
