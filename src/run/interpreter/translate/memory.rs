//! Variables, addresses, loads, stores, copies and fills.

use std::rc::Rc;

use spirula_core::primitive::{FloatFunction, Primitive, Rounding};
use spirula_core::{Attribute, Body, Inspection, Interface, Op, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;
use spirula_spv::{
    self as spv, decoration, function_parameter_attribute, memory_access, memory_semantics, ocl, storage_class,
};

use super::{Operation, Translator, malformed};
use crate::run::interpreter::access::Access;
use crate::run::interpreter::machine::Machine;
use crate::run::interpreter::memory::Space;
use crate::run::interpreter::word::{Register, Word, mask, sign_extend};

/// The intrinsics of this family.
pub const INTRINSICS: &[&str] =
    &["memcpy", "memcpy.inline", "memmove", "memset", "memset.inline", "lifetime.start", "stacksave", "stackrestore"];

pub fn translate(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (cx, &Operation { kind, attributes, result, .. }) = (t.cx, operation);
    match (kind, operation.intrinsic) {
        (llvm::Alloca, _) => {
            let [count] = t.operands(operation)?;
            t.variable(operation, cx.get_type(attributes, "element").ok_or_else(malformed)?, Some(count))?;
        }
        (spv::VariableLengthArrayINTEL, _) => {
            let [count] = t.operands(operation)?;
            t.variable(operation, t.pointee(result)?, Some(count))?;
        }
        (spv::Variable, _) => {
            t.variable(operation, t.pointee(result)?, None)?;
            if let Ok([_, first]) = t.operands(operation) {
                t.store(result, first, Some(1))?;
            }
        }
        (llvm::Load | spv::Load, _) => {
            let [pointer] = t.operands(operation)?;
            t.load(pointer, result, stated_alignment(t, operation, 1))?;
        }
        (llvm::Store | spv::Store, _) => {
            let [pointer, value] = t.operands(operation)?;
            t.store(pointer, value, stated_alignment(t, operation, 2))?;
        }
        (llvm::GetElementPtr, _) => {
            t.address(operation, cx.get_type(attributes, "element").ok_or_else(malformed)?, true)?
        }
        (spv::AccessChain | spv::InBoundsAccessChain | spv::PtrAccessChain | spv::InBoundsPtrAccessChain, _) => {
            let [base] = t.operands(operation)?;
            t.address(operation, t.pointee(base)?, matches!(kind, spv::PtrAccessChain | spv::InBoundsPtrAccessChain))?;
        }
        (spv::CopyMemory, _) => {
            let [target, source] = t.operands(operation)?;
            let size = t.layout.store_size(cx, t.pointee(target)?);
            let size = t.number(Type::I64, size)?;
            t.copy([target, source, size], [1, 1]);
        }
        (spv::CopyMemorySized, _) => {
            let (operands, align) = (t.operands(operation)?, stated_alignment(t, operation, 3).unwrap_or(1));
            // With a second set of memory operands, the first is only the target's.
            t.copy(operands, [align, if operation.operands.len() > 5 { 1 } else { align }]);
        }
        (_, "memcpy" | "memcpy.inline" | "memmove") => {
            let operands = t.operands(operation)?;
            t.copy(operands, [0, 1].map(|index| argument_alignment(t, attributes, index)));
        }
        (_, "memset" | "memset.inline") => {
            let operands = t.operands(operation)?;
            t.fill(operands, argument_alignment(t, attributes, 0));
        }
        (spv::LifetimeStart, _) | (_, "lifetime.start") => start_lifetime(t, operation)?,
        (spv::SaveMemoryINTEL, _) | (_, "stacksave") => {
            t.emit_word(result, |machine| Ok(Word::of(machine.item.variables.len() as u64)));
        }
        (spv::RestoreMemoryINTEL, _) | (_, "stackrestore") => {
            let [saved] = t.operands(operation)?;
            t.emit(move |machine| {
                machine.release_variables(machine.item.get(saved).bits as usize);
                Ok(())
            });
        }
        (spv::GenericCastToPtrExplicit | spv::GenericPtrMemSemantics, _) => ask_storage(t, operation)?,
        (spv::PtrDiff, _) => {
            let [first, second] = t.operands(operation)?;
            let size = t.size_of(t.pointee(first)?)?.max(1) as i64;
            t.emit_word(result, move |machine| {
                let words = [first, second].map(|pointer| machine.item.get(pointer));
                let count = (words[0].bits.wrapping_sub(words[1].bits) as i64 / size) as u64;
                Ok(Word::derived(count & mask(result.format.width), result.format.width, words))
            });
        }
        _ => return vector_access(t, operation),
    }
    Ok(true)
}

pub fn by_interface(
    t: &mut Translator<'_>,
    operation: &Operation<'_>,
    interface: Interface,
    body: &Body,
    op: Op,
) -> Result<bool> {
    let (inspection, result) = (&Inspection::new(t.cx, body, op), operation.result);
    match interface {
        Interface::Allocate(ty) => t.variable(operation, ty(inspection).ok_or_else(malformed)?, None)?,
        Interface::Address(distance) => {
            let ([base], distance) = (t.operands(operation)?, distance(inspection, t.layout).ok_or_else(malformed)?);
            t.displace(result, base, distance as u64, Vec::new());
        }
        Interface::Load => t.operands(operation).and_then(|[pointer]| t.load(pointer, result, Some(1)))?,
        Interface::Store => t.operands(operation).and_then(|[pointer, value]| t.store(pointer, value, Some(1)))?,
        Interface::Copy => t.operands(operation).map(|operands| t.copy(operands, [1, 1]))?,
        Interface::Fill => t.operands(operation).map(|operands| t.fill(operands, 1))?,
        Interface::Lifetime => {}
        _ => return Ok(false),
    }
    Ok(true)
}

/// The attribute `align`, or the alignment among the memory operands that start at operand `first`.
fn stated_alignment(t: &Translator<'_>, operation: &Operation<'_>, first: usize) -> Option<u64> {
    let operand = |index: usize| t.cx.bits(*operation.operands.get(index)?);
    let in_operands =
        || operand(first).filter(|&bits| bits as u32 & memory_access::Aligned != 0).and(operand(first + 1));
    t.cx.get_int(operation.attributes, "align").map(|align| align as u64).or_else(in_operands)
}

fn argument_alignment(t: &Translator<'_>, attributes: Attribute, index: usize) -> u64 {
    let stated = t.cx.get_items(attributes, "parameters").get(index).and_then(|&each| t.cx.get_int(each, "align"));
    stated.map_or(1, |align| align.max(1) as u64)
}

/// Makes the callee's own copy of what a parameter that is passed by value points to.
pub fn copy_if_by_value(t: &mut Translator<'_>, parameter: Register, attributes: Attribute) -> Result<()> {
    let cx = t.cx;
    let mark = [decoration::FuncParamAttr, function_parameter_attribute::ByVal].map(|word| cx.int_attribute(word));
    let is_marked = cx.get_items(attributes, "spv.decorations").iter().any(|&entry| cx.items(entry) == mark);
    let typed = t.pointee(parameter).ok().filter(|_| is_marked);
    let Some(ty) = typed.or(cx.get_type(attributes, "byval")) else { return Ok(()) };
    let align = t.variable_alignment(attributes, ty)?.max(t.layout.align(cx, ty));
    let (size, label) = (t.size_of(ty)?, t.variable_label(attributes));
    t.emit_word(parameter, move |machine| {
        let copy = machine.allocate(&label, size, align)?;
        machine.copy((copy, 1), (machine.item.get(parameter), 1), size).map(|()| copy)
    });
    Ok(())
}

fn start_lifetime(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let operands = t.all_registers(operation.operands)?;
    let pointer = *operands.iter().find(|operand| t.cx.is_pointer(operand.ty)).ok_or_else(malformed)?;
    t.emit(move |machine| {
        let address = machine.item.get(pointer).bits;
        let id = machine.memory.owner_of(address);
        let object = &mut machine.memory.objects[id];
        if object.address == address && object.space == Space::Private(machine.item.id) {
            object.contents.forget(object.contents.bytes.len());
        }
        Ok(())
    });
    Ok(())
}

fn storage_at(machine: &Machine, address: u64) -> u32 {
    match machine.memory.objects[machine.memory.owner_of(address)].space {
        Space::Private(_) | Space::Replicated => storage_class::Function,
        Space::Local => storage_class::Workgroup,
        _ => storage_class::CrossWorkgroup,
    }
}

fn ask_storage(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<()> {
    let [pointer] = t.operands(operation)?;
    let wanted = if operation.kind == spv::GenericCastToPtrExplicit { Some(t.literal(operation, 1)?) } else { None };
    t.emit_word(operation.result, move |machine| {
        let address = machine.defined(pointer, "address from", "asks about an address that is")?;
        Ok(Word::of(match (wanted, storage_at(machine, address)) {
            (Some(wanted), storage) => {
                if wanted == storage {
                    address
                } else {
                    0
                }
            }
            (None, storage_class::Workgroup) => memory_semantics::WorkgroupMemory.into(),
            (None, _) => memory_semantics::CrossWorkgroupMemory.into(),
        }))
    });
    Ok(())
}

/// `vloadn`, `vstoren` and their forms for halves.
fn vector_access(t: &mut Translator<'_>, operation: &Operation<'_>) -> Result<bool> {
    let (cx, kind) = (t.cx, operation.kind);
    let is_load = matches!(kind, ocl::vloadn | ocl::vload_half | ocl::vload_halfn | ocl::vloada_halfn);
    let has_mode = matches!(kind, ocl::vstore_half_r | ocl::vstore_halfn_r | ocl::vstorea_halfn_r);
    let is_store = has_mode || matches!(kind, ocl::vstoren | ocl::vstore_half | ocl::vstore_halfn | ocl::vstorea_halfn);
    let [value, index, base] = match (is_load, is_store) {
        (true, _) => t.operands(operation).map(|[index, base]| [operation.result, index, base])?,
        (_, true) => t.operands(operation)?,
        _ => return Ok(false),
    };
    let is_converted = !matches!(kind, ocl::vloadn | ocl::vstoren);
    let stored = if is_converted { t.temporary(cx.shaped_like(value.ty, Type::F16))? } else { value };
    let lane_size = u64::from(stored.format.width / 8);
    let is_aligned = matches!(kind, ocl::vloada_halfn | ocl::vstorea_halfn | ocl::vstorea_halfn_r);
    let stride = lane_size * if is_aligned { value.lanes.next_power_of_two() } else { value.lanes } as u64;
    let (pointer, align) = (t.temporary(base.ty)?, Some(if is_aligned { stride } else { lane_size }));
    let rounding = if has_mode { spv::rounding_of_mode(t.literal(operation, 3)?) } else { None };
    let conversion = Primitive::Float(FloatFunction::Convert(rounding.unwrap_or(Rounding::NearestEven)));
    t.displace(pointer, base, 0, vec![(index, stride)]);
    if is_load {
        t.load(pointer, stored, align)?;
    }
    if is_converted {
        let (to, from) = if is_load { (value, stored) } else { (stored, value) };
        t.calculate(operation, conversion, to, &[from]);
    }
    if is_store {
        t.store(pointer, stored, align)?;
    }
    Ok(true)
}

impl Translator<'_> {
    pub(super) fn pointee(&self, pointer: Register) -> Result<Type> {
        match self.cx.type_kind(self.cx.scalar_type(pointer.ty)) {
            TypeKind::TypedPointer(_, pointee) => Ok(pointee),
            _ => Err(malformed()),
        }
    }

    fn variable_label(&self, attributes: Attribute) -> Rc<str> {
        let function = self.cx.text(self.module.functions()[self.function].name);
        match self.cx.get_str(attributes, "name") {
            Some(name) => format!("the variable `{name}` of `@{function}`").into(),
            None => format!("a variable of `@{function}`").into(),
        }
    }

    fn variable(&mut self, operation: &Operation<'_>, ty: Type, count: Option<Register>) -> Result<()> {
        let (size, align) = (self.size_of(ty)?, self.variable_alignment(operation.attributes, ty)?);
        let label = self.variable_label(operation.attributes);
        self.emit_word(operation.result, move |machine| {
            let count =
                count.map_or(Ok(1), |count| machine.defined(count, "size from", "makes an array whose size is"))?;
            machine.allocate(&label, size.saturating_mul(count), align)
        });
        Ok(())
    }

    /// Without a stated alignment, that of a scalar or of a vector's lanes is demanded.
    pub(super) fn access(&mut self, value: Register, align: Option<u64>) -> Result<Access> {
        let is_number = self.cx.scalar_width(value.ty).is_some();
        let natural = || if is_number { self.layout.align(self.cx, self.cx.scalar_type(value.ty)) } else { 1 };
        let least =
            || natural().min(u64::from(value.format.width * value.lanes as u32).div_ceil(8).next_power_of_two());
        let align = align.unwrap_or_else(least).max(1);
        Ok(Access { footprint: self.footprint(value)?, align })
    }

    pub(super) fn load(&mut self, pointer: Register, into: Register, align: Option<u64>) -> Result<()> {
        let access = self.access(into, align)?;
        if into.words > 0 {
            self.emit(move |machine| machine.load(machine.item.get(pointer), &access, into));
        }
        Ok(())
    }

    pub(super) fn store(&mut self, pointer: Register, value: Register, align: Option<u64>) -> Result<()> {
        let access = self.access(value, align)?;
        if value.words > 0 {
            self.emit(move |machine| machine.store(machine.item.get(pointer), &access, value));
        }
        Ok(())
    }

    fn copy(&mut self, [target, source, size]: [Register; 3], [target_align, source_align]: [u64; 2]) {
        self.emit(move |machine| {
            let size = machine.defined(size, "size from", "copies a number of bytes that is")?;
            machine.copy((machine.item.get(target), target_align), (machine.item.get(source), source_align), size)
        });
    }

    fn fill(&mut self, [target, byte, size]: [Register; 3], align: u64) {
        self.emit(move |machine| {
            let size = machine.defined(size, "size from", "sets a number of bytes that is")?;
            machine.fill(machine.item.get(target), align, machine.item.get(byte), size)
        });
    }

    /// The address of a member of the `ty` at the first operand. The first index may step over whole `ty`s.
    fn address(&mut self, operation: &Operation<'_>, ty: Type, steps_over: bool) -> Result<()> {
        let (cx, [base]) = (self.cx, self.operands(operation)?);
        let mut ty = if steps_over { cx.array_type(ty, 0) } else { self.plain_type(ty)? };
        let (mut fixed, mut scaled) = (0_u64, Vec::new());
        for &index in &operation.operands[1..] {
            let known = known_index(self, index);
            let member = self.plain_type(cx.member_type(ty, known.unwrap_or(0)).ok_or_else(malformed)?)?;
            match (cx.type_kind(ty), known) {
                (TypeKind::Struct { .. }, _) => {
                    fixed = fixed.wrapping_add(self.offset_of(ty, known.ok_or_else(malformed)?))
                }
                (_, Some(known)) => fixed = fixed.wrapping_add(known.wrapping_mul(self.size_of(member)?)),
                (_, None) => scaled.push((self.register(index)?, self.size_of(member)?)),
            }
            ty = member;
        }
        self.displace(operation.result, base, fixed, scaled);
        Ok(())
    }

    /// Emits `base + fixed`, plus each signed index times its stride.
    pub(super) fn displace(&mut self, result: Register, base: Register, fixed: u64, scaled: Vec<(Register, u64)>) {
        let width = result.format.width;
        self.emit(move |machine| {
            for lane in 0..result.lanes {
                let mut address = machine.item.get(base.narrow_lane(lane));
                for &(index, stride) in &scaled {
                    let steps = machine.item.get(index.lane(lane));
                    let distance = (sign_extend(steps.bits, index.format.width) as u64).wrapping_mul(stride);
                    address.bits = address.bits.wrapping_add(distance);
                    if steps.undefined != 0 {
                        address = Word::derived(address.bits, width, [address, steps]);
                    }
                }
                address.bits = address.bits.wrapping_add(fixed) & mask(width);
                machine.item.set(result.narrow_lane(lane), address);
            }
            Ok(())
        });
    }
}

fn known_index(t: &Translator<'_>, index: Value) -> Option<u64> {
    t.cx.signed_bits(t.cx.splat_value(index)?).map(|number| number as u64)
}
