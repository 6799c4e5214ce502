//! The rules of SPIR-V and of its environments that well-typed IR can still break.
//!
//! Types, decorations and symbols come from the input almost as they are, and are few, so the emitter checks each with
//! [`Declarations`] as it writes it. Code that the built-in passes make of LLVM IR is valid by construction; any other
//! goes through [`validate`] first.

// Enumerants are matched under their names in the specification.
#![allow(non_upper_case_globals)]

mod control_flow;
mod decorations;
mod images;
mod instructions;
mod memory;
mod structure;
mod symbols;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Body, ConstantKind, Context, Error, Function, Location, Module, Name, Result, Type, Value, verify, verify_op,
};
use spirula_llvm::DataLayout;
use spirula_passes::symbols::SymbolGraph;
use spirula_spv::{self as spv, Target};

pub(super) use self::decorations::Subject;
use self::instructions::Site;

fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(message)) }
}

/// Checks what a module declares. The grammar has been checked before.
pub(super) struct Declarations<'a> {
    cx: &'a Context,
    is_vulkan: bool,
    /// For each type that has been checked.
    contents: FxHashMap<Type, types::Contents>,
}

impl<'a> Declarations<'a> {
    pub(super) fn new(cx: &'a Context, target: &Target) -> Declarations<'a> {
        Declarations { cx, is_vulkan: target.is_vulkan(), contents: FxHashMap::default() }
    }
}

/// Whether `module` is as an importer makes it: no pass has run, and all its operations are LLVM's.
pub(crate) fn is_plain_llvm(module: &Module) -> bool {
    let is_foreign = |body: &Body| body.may_contain(|kind| !spirula_llvm::DIALECT.contains(kind));
    module.context().get(module.attributes, "spirula.passes").is_none()
        && !module.functions().iter().filter_map(|function| function.body.as_ref()).any(is_foreign)
}

/// Checks the code of a module that the pipeline has finished. What has no form in SPIR-V is left to the emitter.
pub(crate) fn validate(module: &Module, target: &Target) -> Result<()> {
    verify(module)?;
    let cx = module.context();
    let mut validator = Validator::new(module, target)?;
    for global in module.globals() {
        let checked = global.initializer.map_or(Ok(()), |value| validator.check_constant(value));
        checked.map_err(|error| error.at_location(cx, global.location).in_symbol(cx.text(global.name)))?;
    }
    let graph = SymbolGraph::new(module);
    let mut finished: FxHashSet<Name> = FxHashSet::default();
    for name in graph.callees_first(module.functions().iter().map(|function| function.name)) {
        let Some(function) = module.function(name) else { continue };
        let is_recursive = graph.callees(name).iter().any(|callee| !finished.contains(callee));
        require(!is_recursive, "the function is recursive, and a kernel has no call stack")
            .and_then(|()| validator.check_function(function))
            .map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(name)))?;
        finished.insert(name);
    }
    Ok(())
}

/// Checks code: functions, and the constant expressions that the emitter also meets in types and execution modes.
pub(super) struct Validator<'a> {
    cx: &'a Context,
    module: &'a Module,
    target: &'a Target,
    size_type: Type,
    /// Those that have been checked.
    constants: FxHashSet<Value>,
}

impl<'a> Validator<'a> {
    pub(super) fn new(module: &'a Module, target: &'a Target) -> Result<Validator<'a>> {
        let size_type = DataLayout::of(module)?.size_type();
        Ok(Validator { cx: module.context(), module, target, size_type, constants: FxHashSet::default() })
    }

    fn check_function(&mut self, function: &Function) -> Result<()> {
        let Some(body) = &function.body else { return Ok(()) };
        for op in body.root_ops() {
            let mut constants = body.uses(op).filter(|value| value.is_constant());
            constants
                .try_for_each(|constant| self.check_constant(constant))
                .and_then(|()| Site::new(self, body, op).check())
                .map_err(|error| error.at_op(self.cx, body, op))?;
        }
        control_flow::check(self.cx, self.target, body)?;
        if self.target.is_vulkan() { structure::check(self.cx, body) } else { Ok(()) }
    }

    /// An expression is checked as the operation that it stands for.
    pub(super) fn check_constant(&mut self, value: Value) -> Result<()> {
        let cx = self.cx;
        let Some(constant) = cx.constant(value).filter(|_| cx.bits(value).is_none() && self.constants.insert(value))
        else {
            return Ok(());
        };
        cx.constant_operands(value).iter().try_for_each(|&operand| self.check_constant(operand))?;
        let is_logical = self.target.is_vulkan() && cx.is_pointer(constant.ty);
        match constant.kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => {
                require(!is_logical, "a pointer cannot be null or undefined on Vulkan")
            }
            ConstantKind::Expression { kind: spv::SpecConstant, operands, .. } => {
                let is_number = |&default: &Value| cx.big_bits(default).is_some() && cx.lanes(constant.ty).is_none();
                let fits =
                    |default: &Value| is_number(default) && cx.constant(*default).is_some_and(|c| c.ty == constant.ty);
                require(matches!(operands, [default] if fits(default)), "`spv.SpecConstant` needs a number of its type")
            }
            ConstantKind::Expression { kind: spv::ConstantSampler, .. } => require(
                types::is_named(cx, constant.ty, "spirv.Sampler"),
                "`spv.ConstantSampler` needs a sampler's type",
            ),
            ConstantKind::Expression { kind, operands, .. } if !cx.info(kind).name().contains("Constant") => {
                let (mut body, function) =
                    (Body::default(), Function::new(cx.name(""), cx.function_type(Type::VOID, &[])));
                let op = body.create_op(kind, &[constant.ty], operands, Location::UNKNOWN);
                verify_op(self.module, &function, &body, op)?;
                Site::new(self, &body, op).check()
            }
            _ => Ok(()),
        }
    }
}
