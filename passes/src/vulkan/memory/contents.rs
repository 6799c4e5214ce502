//! Declares the variable of each region, with the bytes of its objects' initializers.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use spirula_core::{
    Attribute, AttributeKind, Body, ConstantKind, Context, Error, Global, Linkage, Op, Result, Type, TypeKind, Value,
};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, storage_class};

use super::Memory;
use super::regions::{Plan, REGION_TAG, Region, fold};
use crate::manager::driver::Scope;
use crate::vulkan::typed_pointer;
use spirula_llvm::Displacement;

/// The most constituents of one constant instruction. A longer table becomes rows.
const LONGEST_CONSTANT: u64 = 65_532;
pub(super) const ROW_LENGTH: u64 = 1 << 12;

/// The most bytes of a region whose first value is not zero.
const LARGEST_TABLE: u64 = 1 << 26;

/// The converted constant tables that hold no address, by their address and element type: many functions may use one.
#[derive(Default)]
pub(super) struct Tables(Mutex<FxHashMap<(Value, Type), Value>>);

/// Adds the globals, and gives the function's own variables, which no block lists yet.
pub(super) fn declare(
    scope: &mut Scope<'_>,
    layout: &DataLayout,
    tables: &Tables,
    body: &mut Body,
    plan: &mut Plan,
) -> Result<Vec<Op>> {
    let (cx, mut variables) = (scope.cx, Vec::new());
    for index in 0..plan.regions.len() {
        let region = &plan.regions[index];
        let objects = || region.objects.iter().map(|&object| &plan.objects()[object]);
        let first = &plan.objects()[region.objects[0]];
        let has_bytes = objects().any(|object| object.initializer.is_some_and(|value| !cx.is_zero(value)));
        let (ty, depth) = variable_type(cx, layout, region, has_bytes);
        let key = (first.address, region.cell);
        let known = || tables.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = known().get(&key).copied().filter(|_| region.objects.len() == 1);
        let (initializer, is_shared) = match shared {
            Some(table) => (Some(table), true),
            None if has_bytes => {
                let mut image = Image { cx, layout, plan, bytes: Vec::new(), has_addresses: false };
                let table = image.of(region, ty).map_err(|error| error.at_location(cx, first.location))?;
                let is_shared = region.objects.len() == 1 && first.is_constant && !image.has_addresses;
                known().extend(is_shared.then_some((key, table)));
                (Some(table), is_shared)
            }
            None => (objects().any(|object| object.initializer.is_some()).then(|| cx.zero(ty)), false),
        };
        let storage = match region.memory {
            Memory::Local => storage_class::Workgroup,
            _ if objects().all(|object| object.address.is_constant()) => storage_class::Private,
            _ => storage_class::Function,
        };
        let pointer_type = typed_pointer(cx, storage, ty);
        let variable = if let Some(name) = cx.symbol(first.address).filter(|_| storage != storage_class::Function) {
            // The name determines the content.
            let owner =
                if is_shared { cx.display_type(region.cell) } else { format!("in {}", cx.text(scope.function.name)) };
            let mut global = Global::new(cx.name(&format!("{} {owner}", cx.text(name))), ty, pointer_type);
            (global.linkage, global.location) = (Linkage::Internal, first.location);
            global.initializer = initializer.or(Some(cx.undef(ty)));
            let address = global.address(cx);
            scope.add_global(global);
            address
        } else {
            let operands: Vec<Value> = [cx.literal(storage)].into_iter().chain(initializer).collect();
            variables.push(body.create_op(spv::Variable, &[pointer_type], &operands, first.location));
            body.first_result(variables[variables.len() - 1])
        };
        let region = &mut plan.regions[index];
        (region.variable, region.storage, region.depth) = (variable, storage, depth);
    }
    Ok(variables)
}

/// The type of a region's variable, and how many levels of arrays it has.
fn variable_type(cx: &Context, layout: &DataLayout, region: &Region, has_bytes: bool) -> (Type, usize) {
    let cell_size = layout.size(cx, region.cell);
    match cx.bits(region.size).map(|size| size.div_ceil(cell_size)) {
        Some(1) => (region.cell, 0),
        Some(count) if count <= LONGEST_CONSTANT || !has_bytes => (cx.array_type(region.cell, count), 1),
        Some(count) => (cx.array_type(cx.array_type(region.cell, ROW_LENGTH), count.div_ceil(ROW_LENGTH)), 2),
        None => {
            let length = fold(cx, spv::UDiv, fold(cx, spv::IAdd, region.size, cell_size as u32 - 1), cell_size as u32);
            let length = cx.intern_attribute(AttributeKind::Constant(length));
            let parameters: [Attribute; 3] = [cx.type_attribute(region.cell), length, cx.int_attribute(0)];
            (cx.intern_type(TypeKind::Dialect("spirv.Array", &parameters)), 1)
        }
    }
}

/// The bytes of a region.
struct Image<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    plan: &'a Plan,
    bytes: Vec<u8>,
    has_addresses: bool,
}

impl Image<'_> {
    /// The first value of `region`, as a constant of `ty`.
    fn of(&mut self, region: &Region, ty: Type) -> Result<Value> {
        let (cx, size) = (self.cx, self.layout.size(self.cx, ty));
        if size > LARGEST_TABLE {
            let error = Error::limit(format!("a constant table has more than {LARGEST_TABLE} bytes"));
            return Err(error.with_help("pass it in a buffer"));
        }
        self.bytes = vec![0; size as usize];
        for object in region.objects.iter().map(|&object| &self.plan.objects()[object]) {
            let offset = self.plan.place(object.address).and_then(|(_, offset)| cx.bits(offset)).unwrap_or(0);
            object.initializer.map_or(Ok(()), |value| self.write(value, offset))?;
        }
        Ok(self.read(ty, 0))
    }

    fn write(&mut self, value: Value, offset: u64) -> Result<()> {
        let (cx, layout) = (self.cx, self.layout);
        match cx.constant(value).map(|constant| (constant.ty, constant.kind)) {
            Some((ty, ConstantKind::Composite(members))) => (0..)
                .zip(members)
                .try_for_each(|(index, &member)| self.write(member, offset + layout.member_offset(cx, ty, index))),
            Some((_, ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison)) | None => Ok(()),
            Some((ty, _)) => {
                let bytes = evaluate(cx, layout, self.plan, value)?.to_le_bytes();
                self.has_addresses |= cx.bits(value).is_none();
                let room = self.bytes.iter_mut().skip(offset as usize).take(layout.store_size(cx, ty) as usize);
                room.zip(bytes).for_each(|(byte, new)| *byte = new);
                Ok(())
            }
        }
    }

    fn read(&self, ty: Type, offset: u64) -> Value {
        let (cx, layout) = (self.cx, self.layout);
        if let Some((count, member)) = cx.member_count(ty).zip(cx.member_type(ty, 0)) {
            let stride = layout.size(cx, member);
            let members: Vec<Value> = (0..count).map(|index| self.read(member, offset + index * stride)).collect();
            return cx.composite(ty, &members);
        }
        let bytes = &self.bytes[offset as usize..][..layout.store_size(cx, ty) as usize];
        cx.int(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

/// The bits of a scalar constant, which may be an expression of addresses.
pub(super) fn evaluate(cx: &Context, layout: &DataLayout, plan: &Plan, value: Value) -> Result<u64> {
    let unknown = || Error::unsupported(format!("Vulkan cannot keep `{}` in a constant", cx.display_constant(value)));
    let constant = cx.constant(value).ok_or_else(unknown)?;
    let operand =
        |index: usize| evaluate(cx, layout, plan, *cx.constant_operands(value).get(index).ok_or_else(unknown)?);
    let bits = match constant.kind {
        ConstantKind::Bits(bits) => bits,
        ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => 0,
        ConstantKind::Address(_) => {
            let (region, offset) = plan.place(value).ok_or_else(unknown)?;
            let tag = if plan.form(value).is_wide { REGION_TAG << 32 } else { 0 };
            tag + region.base + cx.bits(offset).ok_or_else(unknown)?
        }
        ConstantKind::Expression { kind, attributes, operands, .. } if cx.member_count(constant.ty).is_none() => {
            match kind {
                llvm::GetElementPtr => {
                    let displacement = Displacement::of(cx, layout, attributes, &operands[1..]);
                    displacement
                        .scaled
                        .is_empty()
                        .then_some(operand(0)?.wrapping_add(displacement.fixed))
                        .ok_or_else(unknown)?
                }
                llvm::AddrSpaceCast | llvm::Bitcast | llvm::PtrToInt | llvm::IntToPtr | llvm::Trunc => operand(0)?,
                llvm::Add => operand(0)?.wrapping_add(operand(1)?),
                llvm::Sub => operand(0)?.wrapping_sub(operand(1)?),
                llvm::Xor => operand(0)? ^ operand(1)?,
                _ => return Err(unknown()),
            }
        }
        _ => return Err(unknown()),
    };
    Ok(bits & u64::MAX >> 64_u32.saturating_sub(cx.scalar_width(constant.ty).unwrap_or(64)))
}
