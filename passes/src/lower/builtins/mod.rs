//! Lowers the builtins of OpenCL C and the `__spirv_*` builtins, which are known by their mangled names.
//!
//! ```text
//! %i = llvm.call(@_Z13get_global_idj, 0)       %v = llvm.load(@__spirv_BuiltInGlobalInvocationId)
//!                                              %i = spv.CompositeExtract(%v, 0)
//! %m = llvm.call(@_Z3maxjj, %a, %b)            %m = ocl.u_max(%a, %b)
//! ```
//!
//! Afterwards no builtin is declared, builtin variables are `Input` globals that are only loaded whole, and images,
//! samplers, events, queues and pipes have their `!spirv.X` types.

mod arithmetic;
mod blocks;
mod call;
mod callee;
mod conversions;
mod demangle;
mod enqueue;
pub(crate) mod handles;
mod images;
pub(crate) mod instruction;
pub(crate) mod memory_model;
pub(crate) mod names;
mod operand_types;
mod recover;
pub(crate) mod row;
mod spirv;
pub(crate) mod table;
pub(crate) mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirula_core::{
    Attribute, Builder, Context, Error, Module, Name, Op, OpKind, Result, Type, TypeKind, Value, verify_op,
};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target};

use self::call::Call;
use self::callee::{Callee, Meaning};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, Scope, for_each_body, remove_dead_ops, rewrite_ops};

/// The builtins that a module declares, by their symbols.
type Callees<'a> = FxHashMap<Name, Callee<'a>>;

/// Whether `function` declares a builtin.
pub(crate) fn is_builtin(cx: &spirula_core::Context, function: &spirula_core::Function) -> bool {
    callee::recognize(cx, function).is_some()
}

pub(crate) fn lower_builtins(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout) = (&module.context().clone(), &DataLayout::of(module)?);
    blocks::forget_addresses(module, session)?;
    let places = variables::adopt_globals(module, layout)?;
    let callees = &declared_builtins(cx, module, layout)?;
    recover::recover_handles(module, layout, callees)?;
    if callees.is_empty() && places.is_empty() {
        return Ok(());
    }
    // No target can hold a function's address, so the casts that led to a block's kernel must go.
    let leaves_casts = callees.values().filter_map(|callee| callee.meaning.op()).any(takes_block);
    for_each_body(module, session, |scope, body| {
        let lowering = Lowering { scope, target: session.target, layout, callees };
        let mut places = places.clone();
        let is_builtin = |value| cx.symbol(value).is_some_and(|name| callees.contains_key(&name));
        if !places.is_empty() || body.used_values().any(is_builtin) {
            rewrite_ops(cx, body, |builder, op| {
                let traced =
                    if places.is_empty() { Rewrite::Keep } else { variables::trace(builder, layout, &mut places, op)? };
                if traced == Rewrite::Keep { lowering.op(builder, op) } else { Ok(traced) }
            })?;
        }
        if leaves_casts {
            remove_dead_ops(cx, body);
        }
        Ok(())
    })?;
    refuse_addresses_in_globals(cx, module, callees, |constant| places.contains_key(&constant))?;
    module.retain_symbols(|name| !callees.contains_key(&name));
    Ok(())
}

/// Reads each declaration, and declares the variables that the builtins among them read.
fn declared_builtins<'a>(cx: &'a Context, module: &mut Module, layout: &DataLayout) -> Result<Callees<'a>> {
    let mut callees = Callees::default();
    for index in 0..module.functions().len() {
        let function = &module.functions()[index];
        let Some(mut callee) = callee::recognize(cx, function) else { continue };
        let (name, result) = (function.name, cx.signature(function.ty).0);
        if let Some(built_in) = callee.meaning.built_in() {
            callee.variable = Some(variables::declare(module, layout, built_in, result)?);
        }
        callees.insert(name, callee);
    }
    Ok(callees)
}

fn address_taken(callee: &Callee<'_>) -> Error {
    let name = callee.signature.name;
    let error = Error::unsupported(format!("the builtin `{name}` is an instruction, so it has no address"));
    error.with_help("call it from a function of the module, and take that function's address")
}

fn refuse_addresses_in_globals(
    cx: &Context,
    module: &Module,
    callees: &Callees<'_>,
    is_variable: impl Fn(Value) -> bool,
) -> Result<()> {
    let mut seen = FxHashSet::default();
    for global in module.globals() {
        let mut pending: Vec<Value> = global.initializer.into_iter().collect();
        while let Some(constant) = pending.pop() {
            if let Some(callee) = cx.symbol(constant).and_then(|name| callees.get(&name)) {
                return Err(address_taken(callee).in_symbol(cx.text(global.name)));
            }
            if is_variable(constant) {
                return Err(variables::misuse().in_symbol(cx.text(global.name)));
            }
            let operands = cx.constant_operands(constant);
            if !operands.is_empty() && seen.insert(constant) {
                pending.extend(operands);
            }
        }
    }
    Ok(())
}

struct Lowering<'a> {
    scope: &'a Scope<'a>,
    callees: &'a Callees<'a>,
    target: &'a Target,
    layout: &'a DataLayout,
}

impl Lowering<'_> {
    fn op(&self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, is_call) = (builder.cx, builder.body.kind(op) == llvm::Call);
        let builtin = |value: Value| self.callees.get(&cx.symbol(value)?);
        if let Some(callee) = builder.body.uses(op).skip(is_call.into()).find_map(builtin) {
            return Err(address_taken(callee));
        }
        let Some(callee) = builder.body.operands(op).first().filter(|_| is_call).and_then(|&first| builtin(first))
        else {
            return Ok(Rewrite::Keep);
        };
        let (block, before) = (builder.block(), builder.body.ops(builder.block()).len());
        let rewrite = self.call(builder, op, callee)?;
        // The declaration chose the types, so they are the input's fault and are checked in every build.
        for &built in &builder.body.ops(block)[before..] {
            verify_op(self.scope.module, self.scope.function, builder.body, built).map_err(|error| {
                Error::invalid(format!(
                    "the builtin `{}` has the wrong types: {}",
                    callee.signature.name,
                    error.message()
                ))
            })?;
        }
        Ok(rewrite)
    }

    /// Lowers a call. C++ passes and returns structs through memory, and a builtin works on their values.
    fn call(&self, builder: &mut Builder<'_>, op: Op, callee: &Callee<'_>) -> Result<Rewrite> {
        let (cx, module, target, layout) = (builder.cx, self.scope.module, self.target, self.layout);
        let mut arguments: SmallVec<[Value; 8]> = builder.body.operands(op)[1..].into();
        let declaration = cx.symbol(builder.body.operands(op)[0]).and_then(|name| module.function(name));
        let passing = match cx.get_items(builder.body.attributes(op), "parameters") {
            [] => declaration.map_or(&[][..], |function| cx.get_items(function.attributes, "parameters")),
            stated => stated,
        };
        let in_memory = |attributes: Attribute, key| cx.get_type(attributes, key).map(|ty| value_type(cx, callee, ty));
        for (argument, &attributes) in arguments.iter_mut().zip(passing) {
            if let Some(ty) = in_memory(attributes, "byval").filter(|_| !callee.meaning.op().is_some_and(takes_block)) {
                let align = cx.get(attributes, "align").map(|align| ("align", align));
                let load = builder.create(llvm::Load, &[ty], &[*argument], cx.dictionary(align.as_slice()));
                *argument = builder.body.first_result(load);
            }
        }
        let stored = passing.first().and_then(|&attributes| in_memory(attributes, "sret")).zip(arguments.first());
        let returned = builder.body.result_type(op);
        let result = stored.map_or(returned, |(ty, _)| ty);
        let arguments = &arguments[usize::from(stored.is_some())..];
        let mut call = Call { builder, cx, module, target, layout, callee, op, arguments, result };
        let value = match &callee.meaning {
            Meaning::Row(row) => call.lower_row(row),
            Meaning::Instruction(kind) => call.lower_instruction(*kind),
            Meaning::Variable(_) => call.read_variable(),
            Meaning::SmallFloat(conversion) => conversion.lower(&mut call),
            Meaning::Refused(error) => Err(error.clone()),
        }?;
        call.require(value.map_or(Type::VOID, |value| call.type_of(value)) == result, "another result")?;
        match (value, stored) {
            (Some(value), Some((_, &address))) if returned == Type::VOID => call.store(address, value)?,
            (Some(value), None) => return Ok(Rewrite::Replace(value)),
            _ => call.require(returned == Type::VOID, "one result")?,
        }
        Ok(Rewrite::Erase)
    }
}

/// Whether `kind` takes a block, and perhaps an `ndrange_t`, which stays in memory.
fn takes_block(kind: OpKind) -> bool {
    (spv::EnqueueKernel..=spv::GetKernelPreferredWorkGroupSizeMultiple).contains(&kind)
}

/// The value in a struct that is passed through memory: the one member of a class that only wraps a number.
fn value_type(cx: &Context, callee: &Callee<'_>, mut ty: Type) -> Type {
    let on_structs = [spv::CompositeConstruct, spv::SpecConstantComposite, spv::BuildNDRange];
    if !callee.meaning.op().is_some_and(|kind| on_structs.contains(&kind)) {
        while let TypeKind::Struct { fields: &[member], .. } = cx.type_kind(ty) {
            ty = member;
        }
    }
    ty
}
