//! Raises the `spv` dialect to the `llvm` dialect.
//!
//! ```text
//! %v = llvm.load(@__spirv_BuiltInGlobalInvocationId)
//! %i = spv.CompositeExtract(%v, 0)                      %i = llvm.call(@_Z13get_global_idj, 0)
//! %n = spv.IAdd(%i, 1)                                  %n = llvm.add(%i, 1)
//! %m = ocl.u_max(%i, %n)                                %m = llvm.call(@_Z3maxmm, %i, %n)
//! ```

mod arithmetic;
mod composites;
mod constants;
mod images;
mod mangle;
mod metadata;
mod opencl;
mod signatures;
mod site;
mod spirv;
mod variables;

use rustc_hash::FxHashSet;
use spirula_core::{Body, Error, Module, Op, OpKind, Region, Result, Type, TypeKind, verify};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, ocl};

use self::arithmetic::Equivalents;
use self::site::Site;
use crate::lower::prepare::expressions::expand_where;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, rewrite_ops};

/// How builtins are spelt in a lifted module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtins {
    /// As mangled OpenCL C names, wherever that language has one.
    #[default]
    OpenCl,
    /// As mangled `__spirv_*` names.
    Spirv,
}

/// Raises an OpenCL module that was read from a binary to the `llvm` dialect, with kernel metadata.
///
/// # Errors
/// If it holds something that LLVM IR cannot express. The module is then fit only to be dropped.
pub fn lift(module: &mut Module, builtins: Builtins) -> Result<()> {
    let (cx, lifter) = (&module.context().clone(), Lifter::new(module, builtins)?);
    constants::raise_initializers(module, &lifter.equivalents)?;
    for index in 0..module.functions().len() {
        lifter.with_body(module, index, |module, body| {
            expand_where(cx, body, |_| true);
            // What later operations look through stays for one sweep, and is raised only if it is still used.
            lifter.raise(module, body, |module, body, op| !is_looked_through(module, body, op))?;
            remove_looked_through(module, body);
            lifter.raise(module, body, |_, _, _| true)
        })?;
    }
    variables::remove_unused(module);
    metadata::write(module);
    verify(module)
}

/// Raises the instructions of an input that only some targets have, and the forms that drivers fail on, so that they
/// are lowered again as this target needs.
pub(crate) fn raise_optional(module: &mut Module, _: &Session<'_>) -> Result<()> {
    let has_work = |body: &Body| body.may_contain(|kind| spv::DIALECT.contains(kind) || kind == ocl::fma);
    let mut lifter = None;
    for index in 0..module.functions().len() {
        if !module.functions()[index].body.as_ref().is_some_and(has_work) {
            continue;
        }
        let lifter = match &mut lifter {
            Some(lifter) => lifter,
            absent => absent.insert(Lifter::new(module, Builtins::Spirv)?),
        };
        lifter.with_body(module, index, |module, body| lifter.raise(module, body, is_optional))?;
    }
    Ok(())
}

fn is_optional(module: &Module, body: &Body, op: Op) -> bool {
    let cx = module.context();
    match (body.kind(op), body.operands(op)) {
        (spv::Select, _) => matches!(cx.type_kind(body.result_type(op)), TypeKind::Array(..) | TypeKind::Struct { .. }),
        // An import may be a builtin that the module's producer did not know.
        (spv::FunctionCall, &[callee, ..]) => {
            cx.symbol(callee).and_then(|name| module.function(name)).is_some_and(|callee| callee.body.is_none())
        }
        // Drivers turn each of these into one instruction of LLVM, which has no such mixed forms.
        (spv::CompositeConstruct, parts) => {
            cx.lanes(body.result_type(op)).is_some_and(|lanes| lanes as usize != parts.len())
        }
        (spv::CompositeExtract, [_, _, _, ..]) | (spv::CompositeInsert, [_, _, _, _, ..]) => true,
        (spv::VectorShuffle, &[first, second, ..]) => body.type_of(cx, first) != body.type_of(cx, second),
        (kind, _) => OPTIONAL.contains(&kind),
    }
}

/// The instructions that lowering chooses by the target, or replaces by one that means the same.
#[rustfmt::skip]
const OPTIONAL: &[OpKind] = &[
    ocl::fma, spv::FmaKHR, spv::IAddCarry, spv::ISubBorrow, spv::UMulExtended, spv::SMulExtended, spv::LessOrGreater,
    spv::AtomicCompareExchangeWeak, spv::BitReverse, spv::BitFieldInsert, spv::BitFieldSExtract,
    spv::BitFieldUExtract, spv::SDot, spv::UDot, spv::SUDot, spv::SDotAccSat, spv::UDotAccSat, spv::SUDotAccSat,
    spv::AssumeTrueKHR, spv::ExpectKHR, spv::ArithmeticFenceEXT,
];

fn is_looked_through(module: &Module, body: &Body, op: Op) -> bool {
    body.kind(op) == spv::SampledImage || variables::loaded(module, body, op).is_some()
}

fn remove_looked_through(module: &Module, body: &mut Body) {
    let used: FxHashSet<_> = body.root_ops().flat_map(|op| body.uses(op)).filter_map(|v| body.defining_op(v)).collect();
    for block in body.blocks(Region::ROOT).to_vec() {
        let mut ops = std::mem::take(body.ops_mut(block));
        ops.retain(|op| used.contains(op) || !is_looked_through(module, body, *op));
        *body.ops_mut(block) = ops;
    }
}

/// What is the same for all operations of a module.
struct Lifter {
    builtins: Builtins,
    size_type: Type,
    equivalents: Equivalents,
}

impl Lifter {
    fn new(module: &Module, builtins: Builtins) -> Result<Lifter> {
        Ok(Lifter { builtins, size_type: DataLayout::of(module)?.size_type(), equivalents: Equivalents::new() })
    }

    /// Changes the body of function `index` while declarations are added to the module.
    fn with_body(
        &self,
        module: &mut Module,
        index: usize,
        change: impl FnOnce(&mut Module, &mut Body) -> Result<()>,
    ) -> Result<()> {
        let Some(mut body) = module.functions_mut()[index].body.as_mut().map(std::mem::take) else { return Ok(()) };
        let outcome = change(module, &mut body);
        module.functions_mut()[index].body = Some(body);
        outcome.map_err(|error| error.in_symbol(module.context().text(module.functions()[index].name)))
    }

    fn raise(
        &self,
        module: &mut Module,
        body: &mut Body,
        is_wanted: impl Fn(&Module, &Body, Op) -> bool,
    ) -> Result<()> {
        let (cx, mut variables) = (&module.context().clone(), Vec::new());
        rewrite_ops(cx, body, |builder, op| {
            let kind = builder.body.kind(op);
            if !is_wanted(module, builder.body, op) || llvm::DIALECT.contains(kind) && kind != llvm::Load {
                return Ok(Rewrite::Keep);
            }
            let (operands, result) = (builder.body.operands(op).into(), builder.body.result_type(op));
            let variables = &mut variables;
            raise_op(&mut Site { builder, cx, module, lifter: self, variables, op, kind, operands, result })
        })?;
        if let Some(&entry) = body.blocks(Region::ROOT).first() {
            body.ops_mut(entry).splice(..0, variables);
        }
        Ok(())
    }
}

fn raise_op(site: &mut Site<'_, '_>) -> Result<Rewrite> {
    if let Some(value) = variables::raise(site)? {
        return Ok(Rewrite::Replace(value));
    }
    if site.kind == llvm::Load {
        return Ok(Rewrite::Keep);
    }
    if let Some(rewrite) = arithmetic::raise(site)? {
        return Ok(rewrite);
    }
    if let Some(value) = composites::raise(site)? {
        return Ok(Rewrite::Replace(value));
    }
    let named = match site.lifter.builtins {
        Builtins::OpenCl => opencl::raise(site)?,
        Builtins::Spirv => None,
    };
    match named.map_or_else(|| spirv::raise(site), Ok)? {
        Some(value) if site.type_of(value) == site.result => Ok(Rewrite::Replace(value)),
        None if site.result == Type::VOID => Ok(Rewrite::Erase),
        _ => Err(Error::invalid("the result is not of the type that the instruction gives")),
    }
}
