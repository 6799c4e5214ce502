//! Builtin variables. However the input spells one, it is read by loading a whole `Input` global.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Builder, Context, Error, Global, Module, Op, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{self as spv, built_in, decoration};

use super::call::{Call, Lowered};
use crate::manager::driver::{Rewrite, Scope};

const PREFIX: &str = "__spirv_BuiltIn";

#[derive(Clone, Copy)]
enum VariableType {
    /// Three `size_t`, and the value of every further dimension.
    Dimensions(u64),
    Size,
    Word,
    Mask,
}

const TYPES: &[(u32, VariableType)] = &[
    (built_in::GlobalInvocationId, VariableType::Dimensions(0)),
    (built_in::GlobalOffset, VariableType::Dimensions(0)),
    (built_in::LocalInvocationId, VariableType::Dimensions(0)),
    (built_in::WorkgroupId, VariableType::Dimensions(0)),
    (built_in::GlobalSize, VariableType::Dimensions(1)),
    (built_in::WorkgroupSize, VariableType::Dimensions(1)),
    (built_in::EnqueuedWorkgroupSize, VariableType::Dimensions(1)),
    (built_in::NumWorkgroups, VariableType::Dimensions(1)),
    (built_in::GlobalLinearId, VariableType::Size),
    (built_in::LocalInvocationIndex, VariableType::Size),
    (built_in::WorkDim, VariableType::Word),
    (built_in::SubgroupSize, VariableType::Word),
    (built_in::SubgroupMaxSize, VariableType::Word),
    (built_in::NumSubgroups, VariableType::Word),
    (built_in::NumEnqueuedSubgroups, VariableType::Word),
    (built_in::SubgroupId, VariableType::Word),
    (built_in::SubgroupLocalInvocationId, VariableType::Word),
    (built_in::SubgroupEqMask, VariableType::Mask),
    (built_in::SubgroupGeMask, VariableType::Mask),
    (built_in::SubgroupGtMask, VariableType::Mask),
    (built_in::SubgroupLeMask, VariableType::Mask),
    (built_in::SubgroupLtMask, VariableType::Mask),
];

/// The `Input` global of a `BuiltIn`.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    address: Value,
    ty: Type,
    /// The value of a dimension out of range.
    beyond: u64,
}

/// The global for the `BuiltIn` `value`, with the environment's type. `stated` serves where that gives none.
fn input(module: &Module, layout: &DataLayout, value: u32, stated: Type) -> Result<(Global, Variable)> {
    let cx = module.context();
    let (ty, beyond) = match TYPES.iter().find(|row| row.0 == value).map(|row| row.1) {
        Some(VariableType::Dimensions(beyond)) => (cx.vector_type(layout.size_type(), 3), beyond),
        Some(VariableType::Size) => (layout.size_type(), 0),
        Some(VariableType::Word) => (Type::I32, 0),
        Some(VariableType::Mask) => (cx.vector_type(Type::I32, 4), 0),
        None => (stated, 0),
    };
    let text = [PREFIX, built_in::ENUMERATION.get(value).map_or("", |enumerant| enumerant.name)].concat();
    if cx.int_width(ty).is_none() {
        return Err(Error::unsupported(format!("the builtin `{text}` is not supported unless it holds integers")));
    }
    let mut global = Global::new(cx.name(&text), ty, cx.pointer_type(space::INPUT));
    global.is_constant = true;
    global.attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::BuiltIn, value]);
    if module.function(global.name).is_some() || module.global(global.name).is_some_and(|old| is_defined(cx, old)) {
        global.name = cx.name(&format!("{text}.input"));
    }
    let variable = Variable { address: global.address(cx), ty, beyond };
    Ok((global, variable))
}

fn is_defined(cx: &Context, global: &Global) -> bool {
    global.initializer.is_some_and(|value| !cx.is_undefined(value))
}

/// Adds the global for the `BuiltIn` `value`, in place of the input's own declaration if there is one.
pub(super) fn declare(module: &mut Module, layout: &DataLayout, value: u32, stated: Type) -> Result<Variable> {
    let (global, variable) = input(module, layout, value, stated)?;
    match module.global_index(global.name) {
        Some(index) => module.globals_mut()[index] = global,
        None => module.add_global(global)?,
    }
    Ok(variable)
}

/// Reads the `BuiltIn` `value`, or one of its dimensions, as integers of type `ty`. For the passes after this one.
pub(crate) fn read_built_in(
    scope: &mut Scope<'_>,
    builder: &mut Builder<'_>,
    value: u32,
    dimension: Option<Value>,
    ty: Type,
) -> Result<Value> {
    let (global, variable) = input(scope.module, &DataLayout::of(scope.module)?, value, ty)?;
    if !scope.has_symbol(global.name) {
        scope.add_global(global);
    }
    variable.read(builder, dimension, ty).ok_or_else(|| Error::invalid("a builtin variable is read as another type"))
}

/// Where a pointer points in a builtin variable that the input names.
#[derive(Clone, Copy)]
pub(super) struct Place {
    variable: Variable,
    /// The type that the input gives the variable.
    stated: Type,
    offset: u64,
    /// A number of lanes to add to the offset.
    lane: Option<Value>,
}

/// Declares each `@__spirv_BuiltInX` of the input anew, and gives the places that their old addresses stand for.
pub(super) fn adopt_globals(module: &mut Module, layout: &DataLayout) -> Result<FxHashMap<Value, Place>> {
    let cx = module.context().clone();
    let mut places = FxHashMap::default();
    for index in 0..module.globals().len() {
        let global = &module.globals()[index];
        let text = cx.text(global.name);
        let Some(name) = text.strip_prefix(PREFIX).filter(|_| !is_defined(&cx, global)) else { continue };
        if spv::find_decoration(&cx, global.attributes, decoration::BuiltIn).is_some()
            && global.pointer_type == cx.pointer_type(space::INPUT)
        {
            continue;
        }
        let unknown = || Error::unsupported(format!("the builtin variable `{text}` is not supported"));
        let value = built_in::ENUMERATION.find(name).ok_or_else(unknown)?.value;
        let (address, stated) = (global.address(&cx), global.ty);
        let variable = declare(module, layout, value, stated)?;
        if cx.int_width(stated).is_none() || cx.lanes(stated) != cx.lanes(variable.ty) {
            return Err(Error::invalid(format!("the builtin variable `{text}` has another type in SPIR-V")));
        }
        places.insert(address, Place { variable, stated, offset: 0, lane: None });
    }
    Ok(places)
}

impl Variable {
    /// The variable or one of its dimensions; `None` if `wanted` does not have that shape.
    fn read(self, builder: &mut Builder<'_>, dimension: Option<Value>, wanted: Type) -> Option<Value> {
        let (cx, Variable { address, ty, beyond }) = (builder.cx, self);
        let is_integer = |ty| matches!(cx.type_kind(ty), TypeKind::Int(2..));
        let value = match (dimension, cx.lanes(ty)) {
            (None, lanes) if lanes == cx.lanes(wanted) && is_integer(cx.scalar_type(wanted)) => {
                builder.op(llvm::Load, ty, &[address])
            }
            (Some(dimension), Some(lanes)) if is_integer(builder.type_of(dimension)) && is_integer(wanted) => {
                if cx.bits(dimension).is_some_and(|bits| bits >= lanes.into()) {
                    return Some(cx.int(wanted, beyond));
                }
                let (vector, lane_type) = (builder.op(llvm::Load, ty, &[address]), cx.scalar_type(ty));
                if let Some(bits) = cx.bits(dimension) {
                    builder.op(spv::CompositeExtract, lane_type, &[vector, cx.literal(bits as u32)])
                } else {
                    // Extracting out of range is undefined behaviour, so the index is made safe as well as the result.
                    let index_type = builder.type_of(dimension);
                    let is_inside = builder.compare(spv::ULessThan, dimension, cx.int(index_type, lanes.into()));
                    let index = builder.op(spv::Select, index_type, &[is_inside, dimension, cx.zero(index_type)]);
                    let lane = builder.op(spv::VectorExtractDynamic, lane_type, &[vector, index]);
                    builder.op(spv::Select, lane_type, &[is_inside, lane, cx.int(lane_type, beyond)])
                }
            }
            _ => return None,
        };
        Some(if builder.type_of(value) == wanted { value } else { builder.op(spv::UConvert, wanted, &[value]) })
    }
}

impl Call<'_, '_> {
    /// A work-item function: the variable, or the dimension that the argument chooses.
    pub(super) fn read_variable(&mut self) -> Lowered {
        let variable = self.callee.variable.filter(|_| self.arguments.len() < 2);
        let value = variable.and_then(|each| each.read(self.builder, self.arguments.first().copied(), self.result));
        value.map(Some).ok_or_else(|| self.needs("another signature"))
    }
}

/// Follows the addresses in `places` through casts and offsets to the loads that they end in.
pub(super) fn trace(
    builder: &mut Builder<'_>,
    layout: &DataLayout,
    places: &mut FxHashMap<Value, Place>,
    op: Op,
) -> Result<Rewrite> {
    let (cx, body) = (builder.cx, &*builder.body);
    let Some(place) = body.uses(op).find_map(|value| places.get(&value).copied()) else { return Ok(Rewrite::Keep) };
    let moved = match body.kind(op) {
        llvm::Load => return read(builder, layout, place, op).map(Rewrite::Replace).ok_or_else(misuse),
        llvm::AddrSpaceCast | llvm::Bitcast => Some(place),
        llvm::GetElementPtr => offset(cx, layout, place, builder, op),
        _ => None,
    };
    places.insert(body.result(op).ok_or_else(misuse)?, moved.ok_or_else(misuse)?);
    Ok(Rewrite::Erase)
}

pub(super) fn misuse() -> Error {
    let error = Error::unsupported("a builtin variable is used other than by loading it or some of its lanes");
    error.with_help("load the variable, and use its value")
}

fn offset(cx: &Context, layout: &DataLayout, mut place: Place, builder: &Builder<'_>, op: Op) -> Option<Place> {
    let mut stride_type = cx.get_type(builder.body.attributes(op), "element")?;
    for (depth, &index) in builder.body.operands(op)[1..].iter().enumerate() {
        if depth > 0 {
            let (TypeKind::Vector(element, _) | TypeKind::Array(element, _)) = cx.type_kind(stride_type) else {
                return None;
            };
            stride_type = element;
        }
        let stride = layout.size(cx, stride_type);
        match cx.signed_bits(index) {
            Some(steps) => place.offset = place.offset.wrapping_add(stride.wrapping_mul(steps as u64)),
            None if place.lane.is_none() && stride == layout.size(cx, cx.scalar_type(place.stated)) => {
                place.lane = Some(index);
            }
            None => return None,
        }
    }
    cx.is_pointer(builder.body.result_type(op)).then_some(place)
}

/// The load `op` of `place`, which reads whole lanes or the low part of one.
fn read(builder: &mut Builder<'_>, layout: &DataLayout, place: Place, op: Op) -> Option<Value> {
    let (cx, wanted, Variable { address, ty, .. }) = (builder.cx, builder.body.result_type(op), place.variable);
    let lane_size = layout.size(cx, cx.scalar_type(place.stated));
    let (first, lanes) = (place.offset / lane_size, u64::from(cx.lanes(ty).unwrap_or(1)));
    let fits = match cx.lanes(wanted) {
        Some(_) => cx.scalar_type(wanted) == cx.scalar_type(place.stated) && place.lane.is_none(),
        None => cx.int_width(wanted)? > 1 && cx.int_width(wanted) <= cx.int_width(place.stated),
    };
    if !fits || !place.offset.is_multiple_of(lane_size) || first >= lanes {
        return None;
    }
    let whole = builder.op(llvm::Load, ty, &[address]);
    let value = match (cx.lanes(wanted), place.lane) {
        _ if lanes == 1 => Some(whole).filter(|_| cx.lanes(wanted).is_none())?,
        (Some(count), _) if first == 0 && u64::from(count) == lanes => whole,
        (Some(count), _) => {
            // Clang reads three lanes as four, and the last is padding.
            let lane =
                |step: u32| Some(first + u64::from(step)).filter(|&lane| lane < lanes).map_or(-1, |lane| lane as i64);
            let mask: Vec<Attribute> = (0..count).map(|step| cx.int_attribute(lane(step))).collect();
            let ty = cx.vector_type(cx.scalar_type(ty), count);
            llvm::ShuffleVector::build(builder, ty, whole, whole, cx.array_attribute(&mask))
        }
        (None, None) => builder.op(spv::CompositeExtract, cx.scalar_type(ty), &[whole, cx.literal(first as u32)]),
        (None, Some(lane)) => {
            let lane = builder.body.resolve(lane);
            let step = cx.int(builder.type_of(lane), first);
            let index = if first == 0 { lane } else { builder.binary(spv::IAdd, lane, step) };
            builder.op(spv::VectorExtractDynamic, cx.scalar_type(ty), &[whole, index])
        }
    };
    Some(if builder.type_of(value) == wanted { value } else { builder.op(spv::UConvert, wanted, &[value]) })
}
