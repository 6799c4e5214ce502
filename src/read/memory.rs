//! The instructions that need a pointer's pointee, or change a pointer's type. They become `llvm` operations, which
//! say themselves what they need of an opaque pointer.

use smallvec::SmallVec;
use spirula_core::{Attribute, Error, Flags, OpKind, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;
use spv::memory_access;

use super::decode::{DecodedOperand, Instruction};
use super::reader::{Reader, id_of};

/// Each access chain, whether it steps over whole elements first, and its flags.
const CHAINS: &[(OpKind, bool, Flags)] = &[
    (spv::AccessChain, false, Flags::empty()),
    (spv::InBoundsAccessChain, false, Flags::INBOUNDS),
    (spv::PtrAccessChain, true, Flags::empty()),
    (spv::InBoundsPtrAccessChain, true, Flags::INBOUNDS),
];

const UNTYPED_CHAINS: &[(OpKind, bool, Flags)] = &[
    (spv::UntypedAccessChainKHR, false, Flags::empty()),
    (spv::UntypedInBoundsAccessChainKHR, false, Flags::INBOUNDS),
    (spv::UntypedPtrAccessChainKHR, true, Flags::empty()),
    (spv::UntypedInBoundsPtrAccessChainKHR, true, Flags::INBOUNDS),
];

const CASTS: &[(OpKind, OpKind)] = &[
    (spv::ConvertPtrToU, llvm::PtrToInt),
    (spv::ConvertUToPtr, llvm::IntToPtr),
    (spv::PtrCastToGeneric, llvm::AddrSpaceCast),
    (spv::GenericCastToPtr, llvm::AddrSpaceCast),
    (spv::PtrCastToCrossWorkgroupALTERA, llvm::AddrSpaceCast),
    (spv::CrossWorkgroupCastToPtrALTERA, llvm::AddrSpaceCast),
];

/// What a memory operand says, but for its hints on aliasing.
#[derive(Clone, Copy, Default)]
struct Access {
    mask: u32,
    align: Option<u32>,
}

/// The memory operands in `operands`.
fn accesses(operands: &[DecodedOperand<'_>]) -> Result<SmallVec<[Access; 2]>> {
    let mut accesses = SmallVec::<[Access; 2]>::new();
    for operand in operands {
        match (*operand, accesses.last_mut()) {
            (DecodedOperand::Enum(_, mask), _) if mask & memory_access::NonPrivatePointer != 0 => {
                return Err(Error::unsupported("it uses Vulkan's memory model"));
            }
            (DecodedOperand::Enum(_, mask), _) => accesses.push(Access { mask, align: None }),
            (DecodedOperand::Word(align), Some(access)) if align.is_power_of_two() => access.align = Some(align),
            (DecodedOperand::Word(align @ 1..), _) => {
                return Err(Error::invalid(format!("the alignment {align} is not a power of two")));
            }
            _ => {}
        }
    }
    Ok(accesses)
}

impl Reader<'_> {
    /// Reads the operation if it is one of these, and then gives its result, if any.
    pub(super) fn read_memory_operation(
        &mut self,
        instruction: &Instruction<'_>,
        kind: OpKind,
        ty: Type,
        operands: &[DecodedOperand<'_>],
    ) -> Result<Option<Option<Value>>> {
        let cx = self.cx;
        let is_pointer = |ty| cx.is_pointer(cx.scalar_type(ty));
        let chain = |rows: &[(OpKind, bool, Flags)]| rows.iter().find(|row| row.0 == kind).copied();
        let intrinsic = |name| cx.dictionary(&[("name", cx.str_attribute(name))]);
        let result = match (kind, operands) {
            (spv::Store, [pointer, value, rest @ ..]) => {
                let attributes = self.access_attributes(rest)?;
                self.effect(llvm::Store, &[self.value(pointer)?, self.value(value)?], attributes)?;
                return Ok(Some(None));
            }
            (spv::CopyMemory, [target, source, rest @ ..]) => {
                let (layout, copied) = (self.layout()?, self.required_pointee(self.typed(target)?.type_id)?);
                let size = cx.int(layout.size_type(), layout.store_size(cx, copied));
                return self.copy(target, source, size, rest).map(|()| Some(None));
            }
            (spv::CopyMemorySized, [target, source, size, rest @ ..]) => {
                return self.copy(target, source, self.value(size)?, rest).map(|()| Some(None));
            }
            // Without them a variable lives as long as its function, which is always right.
            (spv::LifetimeStart | spv::LifetimeStop, _) => return Ok(Some(None)),
            (spv::RestoreMemoryINTEL, [saved]) if self.type_of(self.value(saved)?) == Type::PTR => {
                return self
                    .effect(llvm::Intrinsic, &[self.value(saved)?], intrinsic("stackrestore"))
                    .map(|_| Some(None));
            }
            _ if ty == Type::VOID => return Ok(None),
            (spv::SaveMemoryINTEL, _) if ty == Type::PTR => {
                self.make(llvm::Intrinsic, Flags::empty(), ty, &[], intrinsic("stacksave"))?
            }
            (spv::Variable | spv::UntypedVariableKHR | spv::VariableLengthArrayINTEL, _)
                if self.definition.is_some() =>
            {
                self.read_local(instruction, ty)?
            }
            (spv::Load, [pointer, rest @ ..]) if self.definition.is_some() => {
                self.make(llvm::Load, Flags::empty(), ty, &[self.value(pointer)?], self.access_attributes(rest)?)?
            }
            (spv::Bitcast, [operand]) if is_pointer(ty) || is_pointer(self.type_of(self.value(operand)?)) => {
                self.reinterpret(self.value(operand)?, ty)?
            }
            (spv::PtrEqual | spv::PtrNotEqual, [left, right]) => {
                let predicate = cx.str_attribute(if kind == spv::PtrEqual { "eq" } else { "ne" });
                let operands = [self.value(left)?, self.value(right)?];
                self.make(llvm::ICmp, Flags::empty(), ty, &operands, cx.dictionary(&[("predicate", predicate)]))?
            }
            (spv::PtrDiff, [left, right]) => self.difference(left, right, ty)?,
            (spv::SizeOf, [pointer]) if cx.int_width(ty).is_some() => {
                cx.int(ty, self.layout()?.size(cx, self.required_pointee(self.typed(pointer)?.type_id)?))
            }
            (_, [first, rest @ ..]) => {
                if let Some((_, steps, flags)) = chain(CHAINS) {
                    let Some(address) = self.access_chain(first, rest, steps, flags, ty)? else { return Ok(None) };
                    address
                } else if let Some((_, steps, flags)) = chain(UNTYPED_CHAINS) {
                    self.address(self.data_type(id_of(first)?)?, rest, steps, flags, ty)?
                } else if let Some(&(_, cast)) = CASTS.iter().find(|row| row.0 == kind) {
                    self.cast(cast, self.value(first)?, ty)?
                } else {
                    return Ok(None);
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(Some(result)))
    }

    fn read_local(&mut self, instruction: &Instruction<'_>, ty: Type) -> Result<Value> {
        let (cx, id) = (self.cx, instruction.result);
        if ty != Type::PTR {
            return Err(Error::invalid("a variable in a function must have the storage class `Function`"));
        }
        let one = Value::literal(1);
        let (element, count, initializer) = match (self.open_array(instruction.result_type), &instruction.operands[..])
        {
            (Some((element, length)), [DecodedOperand::Enum(..)]) => (element, length, None),
            (_, [length @ DecodedOperand::Id(_)]) => {
                (self.required_pointee(instruction.result_type)?, self.value(length)?, None)
            }
            _ => self.variable(instruction).map(|(element, initializer)| (element, one, initializer))?,
        };
        let attributes = self.named(id, cx.dictionary(&[("element", cx.type_attribute(element))]));
        let attributes = self.decorated_memory(id, attributes, |_| false)?;
        let variable = self.make(llvm::Alloca, Flags::empty(), ty, &[count], attributes)?;
        if let Some(value) = initializer {
            let align = cx.get(attributes, "align").map(|align| ("align", align));
            self.effect(llvm::Store, &[variable, value], cx.dictionary(align.as_slice()))?;
        }
        Ok(variable)
    }

    fn access_attributes(&self, operands: &[DecodedOperand<'_>]) -> Result<Attribute> {
        let Access { mask, align } = accesses(operands)?.first().copied().unwrap_or_default();
        let units = [(memory_access::Volatile, "volatile"), (memory_access::Nontemporal, "nontemporal")];
        let units = units.into_iter().filter(|unit| mask & unit.0 != 0).map(|unit| (unit.1, Attribute::UNIT));
        let entries: SmallVec<[_; 3]> =
            units.chain(align.map(|align| ("align", self.cx.int_attribute(align)))).collect();
        Ok(self.cx.dictionary(&entries))
    }

    fn copy(
        &mut self,
        target: &DecodedOperand<'_>,
        source: &DecodedOperand<'_>,
        size: Value,
        rest: &[DecodedOperand<'_>],
    ) -> Result<()> {
        let (cx, accesses, target, source) = (self.cx, accesses(rest)?, self.value(target)?, self.value(source)?);
        let is_size = matches!(cx.type_kind(self.type_of(size)), TypeKind::Int(2..));
        if !(is_size && cx.is_pointer(self.type_of(target)) && cx.is_pointer(self.type_of(source))) {
            return Err(Error::invalid("it needs two pointers and a size"));
        }
        let is_volatile = accesses.iter().any(|access| access.mask & memory_access::Volatile != 0);
        // A single memory operand serves both pointers.
        let parameters = [accesses.first(), accesses.last()].map(|access| {
            cx.dictionary(
                access.and_then(|access| access.align).map(|align| ("align", cx.int_attribute(align))).as_slice(),
            )
        });
        let attributes = [("name", cx.str_attribute("memcpy")), ("parameters", cx.array_attribute(&parameters))];
        let operands = [target, source, size, cx.int(Type::BOOL, is_volatile.into())];
        self.effect(llvm::Intrinsic, &operands, cx.dictionary(&attributes)).map(drop)
    }

    /// `None` for a component of a cooperative matrix, which has no offset and so stays an access chain.
    fn access_chain(
        &mut self,
        base: &DecodedOperand<'_>,
        indices: &[DecodedOperand<'_>],
        steps: bool,
        flags: Flags,
        ty: Type,
    ) -> Result<Option<Value>> {
        let type_id = self.typed(base)?.type_id;
        let (element, indices, steps) = match (self.open_array(type_id), indices) {
            (Some((element, _)), _) if !steps => (element, indices, true),
            (Some((element, _)), [step, rest @ ..]) if self.cx.is_zero(self.value(step)?) => (element, rest, true),
            _ => (self.required_pointee(type_id)?, indices, steps),
        };
        if matches!(self.cx.type_kind(element), TypeKind::Dialect(..)) && indices.len() > usize::from(steps) {
            return Ok(None);
        }
        let operands: SmallVec<[_; 8]> = [base].into_iter().chain(indices).copied().collect();
        self.address(element, &operands, steps, flags, ty).map(Some)
    }

    /// `operands` are the base and the indices.
    fn address(
        &mut self,
        element: Type,
        operands: &[DecodedOperand<'_>],
        steps: bool,
        flags: Flags,
        ty: Type,
    ) -> Result<Value> {
        let cx = self.cx;
        let mut values = operands.iter().map(|operand| self.value(operand)).collect::<Result<SmallVec<[_; 8]>>>()?;
        let is_integer = |&value: &Value| cx.int_width(self.type_of(value)).is_some();
        if !values
            .split_first()
            .is_some_and(|(&base, rest)| self.type_of(base) == ty && cx.is_pointer(ty) && rest.iter().all(is_integer))
        {
            return Err(Error::invalid("it needs a pointer of its own storage class, and integers"));
        }
        if !steps {
            values.insert(1, Value::literal(0));
        }
        let mut member = element;
        for index in values.iter_mut().skip(2) {
            let field = match cx.type_kind(member) {
                TypeKind::Struct { .. } => cx.bits(*index).inspect(|&field| *index = cx.int(Type::I32, field)),
                _ => Some(0),
            };
            let next = field.and_then(|field| cx.member_type(member, field));
            member = next.ok_or_else(|| Error::invalid("its indices do not fit the type that its base points to"))?;
        }
        self.make(llvm::GetElementPtr, flags, ty, &values, cx.dictionary(&[("element", cx.type_attribute(element))]))
    }

    /// The types are checked here, as a cast that changes nothing never reaches the verifier.
    fn cast(&mut self, kind: OpKind, value: Value, ty: Type) -> Result<Value> {
        let (cx, from) = (self.cx, self.type_of(value));
        let fits =
            |ty, is_integer| if is_integer { cx.int_width(ty).is_some() } else { cx.is_pointer(cx.scalar_type(ty)) };
        if !(fits(from, kind == llvm::IntToPtr) && fits(ty, kind == llvm::PtrToInt) && cx.lanes(from) == cx.lanes(ty)) {
            return Err(Error::invalid("it cannot convert between these types"));
        }
        if from == ty { Ok(value) } else { self.make(kind, Flags::empty(), ty, &[value], Attribute::EMPTY) }
    }

    /// An `OpBitcast` to or from a pointer.
    fn reinterpret(&mut self, mut value: Value, ty: Type) -> Result<Value> {
        let (cx, from, size_type) = (self.cx, self.type_of(value), self.layout()?.size_type());
        let is_pointer = |ty| cx.is_pointer(cx.scalar_type(ty));
        if is_pointer(from) && is_pointer(ty) {
            return self.cast(llvm::AddrSpaceCast, value, ty);
        }
        if is_pointer(from) {
            value = self.cast(llvm::PtrToInt, value, cx.shaped_like(from, size_type))?;
        }
        let bits = if is_pointer(ty) { cx.shaped_like(ty, size_type) } else { ty };
        if self.type_of(value) != bits {
            value = self.make(spv::Bitcast, Flags::empty(), bits, &[value], Attribute::EMPTY)?;
        }
        if is_pointer(ty) { self.cast(llvm::IntToPtr, value, ty) } else { Ok(value) }
    }

    /// How many elements lie between two pointers.
    fn difference(&mut self, left: &DecodedOperand<'_>, right: &DecodedOperand<'_>, ty: Type) -> Result<Value> {
        let (cx, layout) = (self.cx, self.layout()?);
        let (size_type, element) = (layout.size_type(), self.pointee(self.typed(left)?.type_id).unwrap_or(Type::I8));
        let size = cx.int(size_type, layout.size(cx, element).max(1));
        let left = self.cast(llvm::PtrToInt, self.value(left)?, size_type)?;
        let right = self.cast(llvm::PtrToInt, self.value(right)?, size_type)?;
        let mut make = |kind, ty, operands: &[Value]| self.make(kind, Flags::empty(), ty, operands, Attribute::EMPTY);
        let bytes = make(spv::ISub, size_type, &[left, right])?;
        let count = make(spv::SDiv, size_type, &[bytes, size])?;
        if ty == size_type { Ok(count) } else { make(spv::SConvert, ty, &[count]) }
    }
}
