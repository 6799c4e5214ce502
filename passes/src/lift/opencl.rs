//! OpenCL C's builtins, from their table read backwards. A row is taken only if calling it means what the instruction
//! does, or promises more.

use spirula_core::{OpKind, Result, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::memory_semantics::{CrossWorkgroupMemory, Relaxed, WorkgroupMemory};
use spirula_spv::{self as spv, ocl, pseudo, scope};

use super::mangle::{ImageName, SourceType, is_opencl_type, number_name};
use super::signatures::Parameter;
use super::site::{Argument, CONVERSIONS, Raised, Site};
use super::{Builtins, images};
use crate::lower::builtins::handles::ACCESSES;
use crate::lower::builtins::instruction::{boolean_operand, gives_boolean};
use crate::lower::builtins::memory_model::{FENCES, ORDERS, SCOPES};
use crate::lower::builtins::names::{Hole, Holes};
use crate::lower::builtins::row::{Builtin, Class, OperandSource, Recipe};
use crate::lower::builtins::table::BUILTINS;

/// The bits of memory semantics that give the ordering.
const ORDERING: u32 = 0x1e;

/// The builtins that return `bool`, where the others return integers.
const RETURN_BOOL: &[OpKind] = &[spv::AtomicFlagTestAndSet, spv::IsValidEvent, spv::IsValidReserveId];

/// Where an argument comes from.
#[derive(Clone, Copy)]
enum Source {
    /// The operand at this position.
    Operand(usize),
    /// A lane of the operand at this position.
    Lane(usize, u32),
    /// A value of the enumeration with this name.
    Enumerant(&'static str, u32),
    FenceFlags(u32),
}

/// A call that a row would lower to the operation.
#[derive(Default)]
struct Plan {
    holes: Holes,
    /// Each with its position in the call.
    arguments: Vec<(usize, Source)>,
}

/// What stands for the operation, unless OpenCL C has no name for it.
pub(super) fn raise(site: &mut Site<'_, '_>) -> Result<Option<Raised>> {
    let (cx, result) = (site.cx, site.result);
    let kind = if [spv::FmaKHR, ocl::fma].contains(&site.kind) { pseudo::Fma } else { site.kind };
    for row in BUILTINS.iter().filter(|row| row.op == kind) {
        if let Some((name, plan)) = plan(site, row) {
            return call(site, row, &name, plan);
        }
    }
    let value = match (kind, &site.operands[..]) {
        (spv::Any | spv::All, &[lanes]) => {
            let bytes = cx.shaped_like(site.type_of(lanes), Type::I8);
            if !is_opencl_type(cx, bytes) {
                return Ok(None);
            }
            let signs = site.resize(lanes, bytes, true);
            let name = if kind == spv::Any { "any" } else { "all" };
            let answer = site.call_for_value(name, Type::I32, vec![site.argument(signs, false)])?;
            Some(site.compare(llvm::ICmp, "ne", answer, cx.literal(0)))
        }
        (_, &[value]) if CONVERSIONS.contains(&kind) => {
            let (takes_unsigned, gives_unsigned) = site.conversion_signs();
            let ty = number_name(cx, result, gives_unsigned).filter(|_| is_opencl_type(cx, site.type_of(value)));
            let suffixes = site.conversion_suffixes(matches!(kind, spv::SatConvertSToU | spv::SatConvertUToS));
            let arguments = vec![site.argument(value, takes_unsigned)];
            ty.map(|ty| site.call_for_value(&format!("convert_{ty}{suffixes}"), result, arguments)).transpose()?
        }
        (spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak, _) => compare_exchange(site)?,
        _ => return images::raise(site),
    };
    Ok(value.map(Some))
}

/// OpenCL C's number for SPIR-V's `word`.
fn backwards(table: &[(u32, u32)], word: u32) -> Option<u32> {
    table.iter().find(|row| row.1 == word).map(|row| row.0)
}

impl Site<'_, '_> {
    fn word_at(&self, position: usize) -> Option<u32> {
        self.word(*self.operands.get(position)?)
    }

    /// The address space of an atomic's object, if OpenCL C has atomics there and of its type.
    fn atomic_space(&self) -> Option<u32> {
        let ty = self.pointee(0)?;
        let is_known = [Type::I32, Type::I64, Type::F16, Type::F32, Type::F64].contains(&ty);
        match self.cx.type_kind(self.type_of(*self.operands.first()?)) {
            TypeKind::Pointer(space @ (space::GLOBAL | space::LOCAL | space::GENERIC)) if is_known => Some(space),
            _ => None,
        }
    }

    fn scope_at(&self, position: usize) -> Option<Source> {
        Some(Source::Enumerant("memory_scope", backwards(SCOPES, self.word_at(position)?)?))
    }

    /// An atomic of OpenCL C orders only the memory that its object is in.
    fn order_at(&self, position: usize) -> Option<Source> {
        let (semantics, space) = (self.word_at(position)?, self.atomic_space()?);
        let others = [(space::LOCAL, CrossWorkgroupMemory), (space::GLOBAL, WorkgroupMemory)];
        let foreign = others.iter().find(|row| row.0 == space).map_or(0, |row| row.1);
        let is_covered = semantics & !(ORDERING | WorkgroupMemory | CrossWorkgroupMemory) | semantics & foreign == 0;
        let order = backwards(ORDERS, semantics & ORDERING).filter(|_| is_covered || semantics & ORDERING == Relaxed);
        Some(Source::Enumerant("memory_order", order?))
    }
}

fn plan(site: &Site<'_, '_>, row: &Builtin) -> Option<(String, Plan)> {
    let cx = site.cx;
    let mut plan = match row.form {
        Recipe::Mapped(mapping) => invert(site, mapping)?,
        Recipe::Offset(_) => invert(site, &[OperandSource::Arguments])?,
        Recipe::Variable(_) | Recipe::Custom(_) => return None,
    };
    plan.arguments.sort_by_key(|&(position, _)| position);
    let is_mangled = is_mangled(row);
    let mut types = Vec::new();
    for &(_, source) in &plan.arguments {
        let Source::Operand(position) = source else { continue };
        let ty = site.type_of(site.operands[position]);
        let ty = if cx.is_pointer(ty) && is_mangled { site.pointee(position)? } else { ty };
        types.push(if boolean_operand(row.op, position) { Type::I32 } else { ty });
    }
    let first = types.first().copied().unwrap_or(Type::VOID);
    let is_of_class = match row.class {
        Class::Any => true,
        Class::Float => cx.float_kind(first).is_some(),
        Class::Integer | Class::Signed | Class::Unsigned => cx.int_width(first).is_some(),
        Class::Image => ImageName::of(cx, first).is_some(),
    };
    let has_result = site.result != Type::VOID && !gives_boolean(row.op);
    if !is_of_class || !types.iter().chain(has_result.then_some(&site.result)).all(|&ty| is_opencl_type(cx, ty)) {
        return None;
    }
    // The names that state a shape state that of the result, or else of the value that is stored.
    let stored = if ocl::DIALECT.contains(row.op) { site.operands.first() } else { site.operands.last() };
    let data = if has_result { site.result } else { stored.map_or(Type::VOID, |&value| site.type_of(value)) };
    let mut holes = plan.holes.with(Hole::Explicit, 1).with(Hole::Atom, u32::from(data == Type::I64));
    holes = cx.lanes(data).map_or(holes, |lanes| holes.with(Hole::Lanes, lanes));
    if data != cx.shaped_like(data, Type::I32) || !row.name.contains("{element?}") {
        holes = holes.with(Hole::Element, cx.scalar_width(data).unwrap_or(0) / 8);
    }
    let name = row.spell(&holes)?;
    let fits_name = match cx.type_kind(first) {
        TypeKind::Dialect("spirv.Pipe", &[access]) => {
            ACCESSES.iter().all(|row| !name.ends_with(row.2) || cx.as_int(access) == Some(row.0.into()))
        }
        _ => row.op != spv::ReadClockKHR || name.contains("hilo") == cx.lanes(data).is_some(),
    };
    fits_name.then_some((name, plan))
}

/// OpenCL C overloads every builtin but `printf` and clang's helpers.
fn is_mangled(row: &Builtin) -> bool {
    row.op != ocl::printf && !row.name.starts_with("__")
}

/// The arguments that `mapping` turns into the operation's operands.
fn invert(site: &Site<'_, '_>, mapping: &[OperandSource]) -> Option<Plan> {
    let (cx, mut plan, mut next) = (site.cx, Plan::default(), 0);
    let is_legacy_atomic = mapping.contains(&OperandSource::LegacyScope);
    for (index, &operand) in mapping.iter().enumerate() {
        if let OperandSource::Arguments | OperandSource::Splatted = operand {
            let end = site.operands.len().checked_sub(mapping.len() - index - 1)?;
            plan.arguments.extend((next..end).map(Source::Operand).enumerate());
            next = end.max(next);
            continue;
        }
        let (value, word) = (*site.operands.get(next)?, site.word_at(next));
        let holds = |condition: bool| condition.then_some(());
        match operand {
            OperandSource::Argument(position) => plan.arguments.push((position, Source::Operand(next))),
            OperandSource::Joined(position) => match cx.lanes(site.type_of(value)) {
                Some(lanes) => plan.arguments.extend((0..lanes).map(|lane| (position, Source::Lane(next, lane)))),
                None => plan.arguments.push((position, Source::Operand(next))),
            },
            OperandSource::Word(wanted) if wanted == Relaxed && is_legacy_atomic => holds(word? & ORDERING == Relaxed)?,
            OperandSource::Word(wanted) => holds(word? == wanted)?,
            OperandSource::Named(hole) => plan.holes = plan.holes.with(hole, word?),
            OperandSource::Scope(position, _) => plan.arguments.push((position, site.scope_at(next)?)),
            OperandSource::Order(position) => plan.arguments.push((position, site.order_at(next)?)),
            OperandSource::Fence(position, ordering) => {
                let (semantics, memories) = (word?, FENCES.iter().fold(ORDERING, |all, row| all | row.1));
                let flags = FENCES.iter().filter(|row| semantics & row.1 != 0).map(|row| row.0).sum();
                holds(semantics & !memories == 0)?;
                plan.arguments.push((0, Source::FenceFlags(flags)));
                match position {
                    Some(position) => {
                        let order = backwards(ORDERS, semantics & ORDERING)?;
                        plan.arguments.push((position, Source::Enumerant("memory_order", order)));
                    }
                    None => holds(semantics & ORDERING == ordering || flags == 0)?,
                }
            }
            OperandSource::LegacyScope => {
                let reaches =
                    |space| space == space::LOCAL || space == space::GLOBAL && word != Some(scope::CrossDevice);
                holds(word.is_some() && reaches(site.atomic_space()?))?;
                holds([Type::I32, Type::I64, Type::F32].contains(&site.result))?;
            }
            OperandSource::UnitStride => holds(cx.bits(value) == Some(1))?,
            OperandSource::Arguments | OperandSource::Splatted => {}
        }
        next += 1;
    }
    (next == site.operands.len()).then_some(plan)
}

fn build_argument(site: &mut Site<'_, '_>, source: Source, parameter: Parameter) -> Argument {
    let cx = site.cx;
    match source {
        Source::Operand(position) if boolean_operand(site.kind, position) => {
            let number = site.resize(site.operands[position], Type::I32, false);
            site.argument(number, false)
        }
        Source::Operand(position) => site.operand_as(position, parameter, Builtins::OpenCl),
        Source::Lane(position, lane) => {
            let lane = site.lane(site.operands[position], lane);
            site.argument(lane, true)
        }
        Source::Enumerant(name, number) => (cx.literal(number), SourceType::named(name)),
        Source::FenceFlags(flags) => site.argument(cx.literal(flags), true),
    }
}

fn call(site: &mut Site<'_, '_>, row: &Builtin, name: &str, plan: Plan) -> Result<Option<Raised>> {
    let (cx, count) = (site.cx, plan.arguments.len());
    let mapping = if let Recipe::Mapped(mapping) = row.form { mapping } else { &[] };
    let is_ordered = mapping.iter().any(|operand| matches!(operand, OperandSource::Order(_)));
    let mut arguments = Vec::new();
    for (position, (_, source)) in plan.arguments.into_iter().enumerate() {
        let mut parameter = Parameter::of(row, position, count);
        if is_ordered || mapping.contains(&OperandSource::LegacyScope) {
            (parameter.qualifiers, parameter.is_atomic) = ("V", is_ordered);
        }
        arguments.push(build_argument(site, source, parameter));
    }
    // A relation gives an `int`, or for vectors integers as wide as the lanes that it compares.
    let compared = site.operands.first().and_then(|&first| cx.scalar_width(site.type_of(first)));
    let result = match cx.lanes(site.result).zip(compared) {
        _ if !gives_boolean(row.op) || RETURN_BOOL.contains(&row.op) => site.result,
        Some((lanes, width)) => cx.vector_type(cx.int_type(width), lanes),
        None => Type::I32,
    };
    let raised = if is_mangled(row) {
        site.call(name, result, arguments)?
    } else {
        let values: Vec<Value> = arguments.into_iter().map(|(value, _)| value).collect();
        let ty = site.function_type(result, &values);
        if !site.can_declare(name, ty) {
            return Ok(None);
        }
        site.call_symbol(name, ty, &values)?
    };
    Ok(Some(raised.map(|value| match row.form {
        Recipe::Offset(offset) => site.builder.binary(llvm::Sub, value, cx.int(result, offset.into())),
        _ if result != site.result => site.compare(llvm::ICmp, "ne", value, cx.zero(result)),
        _ => value,
    })))
}

/// OpenCL C passes the comparator in memory, where the value that was found is left.
fn compare_exchange(site: &mut Site<'_, '_>) -> Result<Option<Value>> {
    let (cx, ty) = (site.cx, site.result);
    let (&[_, _, _, _, desired, comparator], Some(scope), Some(success), Some(failure)) =
        (&site.operands[..], site.scope_at(1), site.order_at(2), site.order_at(3))
    else {
        return Ok(None);
    };
    let variable = site.builder.body.create_op(llvm::Alloca, &[Type::PTR], &[cx.literal(1)], site.builder.location);
    site.builder.body.set_attributes(variable, cx.dictionary(&[("element", cx.type_attribute(ty))]));
    site.variables.push(variable);
    let expected = site.builder.body.first_result(variable);
    site.builder.effect(llvm::Store, &[expected, comparator]);
    let mut object = Parameter::default();
    (object.qualifiers, object.is_atomic) = ("V", true);
    let mut arguments = vec![site.operand_as(0, object, Builtins::OpenCl)];
    // An object in the generic address space goes with a comparator there.
    let space = site.atomic_space().filter(|&space| space == space::GENERIC).unwrap_or(space::PRIVATE);
    let passed = match space {
        space::PRIVATE => expected,
        _ => site.builder.op(llvm::AddrSpaceCast, cx.pointer_type(space), &[expected]),
    };
    arguments.push((passed, SourceType::of(cx, ty, false, Builtins::OpenCl).pointed_to(space, "")));
    arguments.push(site.argument(desired, false));
    arguments.extend([success, failure, scope].map(|source| build_argument(site, source, object)));
    site.call("atomic_compare_exchange_strong_explicit", Type::BOOL, arguments)?;
    Ok(Some(site.builder.op(llvm::Load, ty, &[expected])))
}
