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
//! The [`planner`] chooses a form for each shape of operation from what the [`rules`](mod@rules) offer, and keeps it
//! as a template. The [`emitter`] copies templates through the [`folder`], which drops what the operands make
//! needless. [`convert`] handles the operations that are not lane-wise expressions.

mod convert;
mod emitter;
mod folder;
mod helpers;
mod planner;
mod probes;
mod rules;
mod storage;
mod switches;

pub(crate) use probes::examples;
pub(crate) use rules::rules;
use spirula_core::{Attribute, Body, Context, Function, Module, Result, Type, TypeKind};
use spirula_spv::decoration;

use self::convert::{Converter, may_need_expansion};
use self::planner::Planner;
use self::storage::{Storage, is_standard};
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
    if !has_odd_widths && !module.functions().iter().flat_map(|function| &function.body).any(has_ops_to_expand) {
        return Ok(());
    }
    let (engine, prefix) = (apply_rules::engine_for(cx, session)?, unused_prefix(module));
    let mut plain_target = target.clone();
    plain_target.extensions.clear();
    let plain_session = Session::new(&plain_target, session.rewriting);
    let plain_engine = storage.has_any_width.then(|| apply_rules::engine_for(cx, &plain_session)).transpose()?;
    let new_planner = || {
        let mut planner = Planner::new(&engine, &prefix);
        planner.without_native_widths = plain_engine.as_ref().map(|plain| Box::new(Planner::new(plain, &prefix)));
        planner
    };
    let has_limbs = has_width(&|width| width > 32 && !storage.is_native(width));
    let planner = if has_limbs { Planner::with_cheapest_limbs(new_planner)? } else { new_planner() };
    if has_odd_widths {
        let price = |kind, result, operands: &[_]| planner.price(kind, result, operands);
        apply_rules::before_splitting(module, session, &price)?;
    }
    for_each_body(module, session, |scope, body| {
        let converter = Converter::new(&planner, target);
        if has_ops_to_expand(body)
            || has_odd_widths && (storage.has_any_width || has_split_values(cx, body, &converter))
        {
            split_body(scope, body, &converter)?;
            remove_dead_ops(cx, body);
        }
        Ok(())
    })?;
    planner.check()?;
    if has_odd_widths {
        module.functions_mut().iter_mut().for_each(|function| drop_extension_attributes(cx, &storage, function));
        split_signatures(module, &Converter::new(&planner, target));
    }
    apply_rules::finish(&engine, module, session);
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
