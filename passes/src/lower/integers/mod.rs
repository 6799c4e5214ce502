//! Removes the integer widths that the target lacks, and `pseudo.JoinBits`, `ExtractBits` and `ByteSwap` at any width.
//!
//! A narrow integer is promoted to 32 bits and a wide one is split into limbs. Memory and kernel arguments already
//! have legal types.
//!
//! ```text
//! %sum = spv.IAdd(%a, %b) : i128     =>     %low = spv.IAdd(%a0, %b0) : i64
//!                                           %carry = spv.Select(spv.ULessThan(%low, %b0), 1, 0) : i64
//!                                           %high = spv.IAdd(spv.IAdd(%a1, %b1), %carry) : i64
//! ```
//!
//! The algorithms are rules, each of which takes an operation one step towards limbs. The [`planner`] finds the cheapest
//! [`plan`] for each [`signature`] by recursion on those steps. A plan's native code is a [`template`], which is copied
//! for each operation and simplified by what is known of its limbs. [`convert`] walks a function.

mod convert;
mod emitter;
mod explain;
mod helpers;
mod invariants;
mod memo;
mod moves;
mod names;
mod plan;
mod planner;
mod prices;
mod probes;
mod regroup;
mod signature;
mod storage;
mod switches;
mod template;
mod used_bits;

pub(crate) use names::rules;
pub(crate) use probes::examples;
use spirula_core::{Attribute, Body, Context, Function, Module, Result, Type, TypeKind};
use spirula_spv::decoration;

use self::convert::{Converter, may_need_expansion};
use self::planner::{Allowance, Planner};
use self::storage::{Storage, is_standard};
use crate::analysis::KnownValues;
use crate::analysis::parallel::any_body;
use crate::manager::Session;
use crate::manager::driver::split::{has_split_values, split_body, split_signatures};
use crate::manager::driver::{for_each_body, remove_dead_ops};
use crate::transform::apply_rules;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, target) = (&module.context().clone(), session.target);
    let storage = Storage::new(target);
    let has_width = |wanted: &dyn Fn(u32) -> bool| {
        cx.may_have_type(|ty| matches!(cx.type_kind(ty), TypeKind::Int(width) if wanted(width)))
    };
    let has_odd_widths = has_width(&|width| !is_standard(width) || !storage.is_native(width));
    let has_ops_to_expand = |body: &Body| body.may_contain(|kind| may_need_expansion(target, kind));
    if !has_odd_widths && !any_body(module, has_ops_to_expand) {
        return Ok(());
    }
    let (engine, prefix) = (apply_rules::engine_for(cx, session)?, unused_prefix(module));
    let planner = match has_width(&|width| width > 32 && !storage.is_native(width)) {
        true => Planner::with_cheapest_limbs(&engine, storage, &prefix)?,
        false => Planner::new(&engine, storage, &prefix),
    };
    if has_odd_widths {
        apply_rules::before_splitting(module, session, &|kind, result, operands| planner.cost(kind, result, operands))?;
    }
    split_module(module, session, &planner, planner.full_allowance(), has_odd_widths)?;
    apply_rules::finish(&engine, module, session);
    Ok(())
}

/// Without `has_odd_widths`, only some operations on standard types are left to expand.
fn split_module(
    module: &mut Module,
    session: &Session<'_>,
    planner: &Planner<'_>,
    allowance: Allowance,
    has_odd_widths: bool,
) -> Result<()> {
    let (cx, storage) = (planner.cx, planner.storage);
    for_each_body(module, session, |scope, body| {
        let mut converter = Converter::new(planner, allowance);
        let has_odd_values = has_odd_widths && (storage.has_any_width || has_split_values(cx, body, &converter));
        if has_odd_values {
            if session.rewriting.is_enabled(names::MULTIPLY_USED_BITS) {
                used_bits::narrow_products(cx, storage, body)?;
            }
            let is_wide =
                |op, body: &Body| cx.int_width(body.result_type(op)).is_some_and(|width| width > storage.word);
            converter.hoistings = invariants::hoist_divisors(cx, body, is_wide);
            converter.known = Some(KnownValues::new(cx, body));
        }
        if has_odd_values || body.may_contain(|kind| may_need_expansion(session.target, kind)) {
            split_body(scope, body, &converter)?;
            remove_dead_ops(cx, body);
        }
        Ok(())
    })?;
    if has_odd_widths {
        module.functions_mut().iter_mut().for_each(|function| drop_extension_attributes(cx, &storage, function));
        split_signatures(module, &Converter::new(planner, allowance));
    }
    Ok(())
}

/// A prefix for the names of helper functions that no symbol of `module` has.
fn unused_prefix(module: &Module) -> String {
    let functions = module.functions().iter().map(|function| function.name);
    let names = functions.chain(module.globals().iter().map(|global| global.name));
    let underscores = |name| {
        module.context().text(name).strip_prefix("spirula").map(|rest| rest.len() - rest.trim_start_matches('_').len())
    };
    format!("spirula_{}", "_".repeat(names.filter_map(underscores).max().unwrap_or(0)))
}

/// Removes `FuncParamAttr` from the results and parameters that split: it could only say how they are extended, which
/// no longer holds of a promoted integer and means nothing for a struct.
fn drop_extension_attributes(cx: &Context, storage: &Storage, function: &mut Function) {
    let cleaned = |attributes: Attribute, ty: Type| {
        if !storage.lacks(cx, ty) || spirula_spv::find_decoration(cx, attributes, decoration::FuncParamAttr).is_none() {
            return attributes;
        }
        let mut decorations = cx.get_items(attributes, "spv.decorations").to_vec();
        decorations.retain(|&entry| cx.items(entry).first() != Some(&cx.int_attribute(decoration::FuncParamAttr)));
        cx.with(attributes, "spv.decorations", cx.array_attribute(&decorations))
    };
    let (result, parameters) = cx.signature(function.ty);
    function.attributes = cleaned(function.attributes, result);
    if parameters.iter().any(|&ty| storage.lacks(cx, ty)) {
        let clean = |(index, &ty)| cleaned(function.parameter_attributes(cx, index), ty);
        function.set_parameter_attributes(cx, &parameters.iter().enumerate().map(clean).collect::<Vec<_>>());
    }
}
