//! Declares the variable of each region, with the bytes of its objects' initializers.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, AttributeKind, Body, Context, Global, Linkage, Op, Result, Type, TypeKind, Value};
use spirula_llvm::DataLayout;
use spirula_spv::{self as spv, storage_class};

use super::Memory;
use super::regions::{Plan, Region, fold};
use crate::manager::driver::Scope;
use crate::vulkan::initializers::{InitialBytes, LARGEST_INITIALIZER, too_large};
use crate::vulkan::typed_pointer;

/// The most constituents of one constant instruction. A longer table becomes rows.
const LONGEST_CONSTANT: u64 = 65_532;
pub(super) const ROW_LENGTH: u64 = 1 << 12;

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
                let (table, has_addresses) =
                    first_value(cx, layout, plan, region, ty).map_err(|error| error.at_location(cx, first.location))?;
                let is_shared = region.objects.len() == 1 && first.is_constant && !has_addresses;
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

/// The first value of `region`, as a constant of `ty`, and whether it holds addresses.
fn first_value(cx: &Context, layout: &DataLayout, plan: &Plan, region: &Region, ty: Type) -> Result<(Value, bool)> {
    let size = layout.size(cx, ty);
    if size > LARGEST_INITIALIZER {
        return Err(too_large());
    }
    let mut content = InitialBytes::new(cx, layout, plan);
    for object in region.objects.iter().map(|&object| &plan.objects()[object]) {
        let offset = plan.place(object.address).and_then(|(_, offset)| cx.bits(offset)).unwrap_or(0);
        object.initializer.map_or(Ok(()), |value| content.write(value, offset))?;
    }
    content.bytes.resize(size as usize, 0);
    Ok((constant_of(cx, layout, ty, &content.bytes), content.has_addresses))
}

/// The `ty` that `bytes` start with.
fn constant_of(cx: &Context, layout: &DataLayout, ty: Type, bytes: &[u8]) -> Value {
    if let Some((count, member)) = cx.member_count(ty).zip(cx.member_type(ty, 0)) {
        let parts = bytes.chunks(layout.size(cx, member) as usize).take(count as usize);
        return cx.composite(ty, &parts.map(|part| constant_of(cx, layout, member, part)).collect::<Vec<_>>());
    }
    let own = &bytes[..layout.store_size(cx, ty) as usize];
    cx.int(ty, own.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}
