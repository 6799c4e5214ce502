//! Turns LLVM's attributes and metadata into decorations and execution modes.
//!
//! What the input asks for by name (`spirv.Decorations`, `spirv.ExecutionMode`) is always kept, and refused later if the
//! target lacks it. A hint is kept only where the target has it.

mod decorations;
mod kernels;
mod loops;

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, Context, Memo, Module, Op, Result};
use spirula_spv::{self as spv, Target, source_language};

pub(crate) use self::kernels::{HINT_TYPES, MODES};
use crate::manager::Session;
use crate::manager::driver::for_each_body;

pub(crate) fn lower_interface(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, target) = (module.context().clone(), session.target);
    let mut strings = cx.get_items(module.attributes, "spv.strings").to_vec();
    for function in module.functions_mut() {
        decorations::decorate_function(&cx, function, target)?;
        if function.is_kernel {
            kernels::add_execution_modes(&cx, function, target)?;
            strings.extend(kernels::describe_arguments(&cx, function, target));
        }
    }
    for global in module.globals_mut() {
        decorations::decorate_global(&cx, global, target)?;
    }
    kernels::add_listed_execution_modes(module)?;
    if !strings.is_empty() {
        module.attributes = cx.with(module.attributes, "spv.strings", cx.array_attribute(&strings));
    }
    if let Some(source) = source(&cx, module.attributes).filter(|_| !target.is_vulkan()) {
        module.attributes = cx.with(module.attributes, "spv.source", numbers(&cx, &source));
    }
    for_each_body(module, session, |_, body| translate_attachments(&cx, body, target))
}

/// The operands of the metadata `kind` among `attributes`.
fn metadata<'a>(cx: &'a Context, attributes: Attribute, kind: &str) -> &'a [Attribute] {
    cx.get(attributes, "llvm.metadata").map_or(&[], |all| cx.get_items(all, kind))
}

fn numbers(cx: &Context, words: &[u32]) -> Attribute {
    cx.array_attribute(&words.iter().map(|&word| cx.int_attribute(word)).collect::<Vec<_>>())
}

/// The language and its version, as `OpSource` gives them.
fn source(cx: &Context, attributes: Attribute) -> Option<[u32; 2]> {
    let pair = |kind| match *cx.items(*metadata(cx, attributes, kind).first()?) {
        [first, second, ..] => {
            Some([u16::try_from(cx.as_int(first)?).ok()?.into(), u32::try_from(cx.as_int(second)?).ok()?])
        }
        _ => None,
    };
    let version = |language, [major, minor]: [u32; 2]| {
        Some([language, major.checked_mul(100)?.checked_add(minor)?.checked_mul(1000)?])
    };
    pair("spirv.Source")
        .filter(|&[language, _]| source_language::ENUMERATION.get(language).is_some())
        .or_else(|| version(source_language::OpenCL_C, pair("opencl.ocl.version")?))
}

fn translate_attachments(cx: &Context, body: &mut Body, target: &Target) -> Result<()> {
    let (mut translated, has_metadata) = (FxHashMap::default(), Memo::default());
    let mut changes: Vec<(Op, Attribute)> = Vec::new();
    for op in body.all_ops() {
        let old = body.attributes(op);
        if !has_metadata.get_or(old, || cx.get(old, "llvm.metadata").is_some()) {
            continue;
        }
        let new = match translated.get(&old) {
            Some(&known) => known,
            None => {
                let mut new = decorations::with_listed(cx, old, metadata(cx, old, "spirv.Decorations"))
                    .map_err(|error| error.at_op(cx, body, op))?;
                if let Some(control) = loops::loop_control(cx, metadata(cx, old, "llvm.loop"), target) {
                    new = cx.with(new, "spv.loop_control", numbers(cx, &control));
                }
                translated.insert(old, new);
                new
            }
        };
        changes.push((op, new));
    }
    changes.into_iter().for_each(|(op, attributes)| body.set_attributes(op, attributes));
    Ok(())
}

/// Whether the target has `value` of an enumeration.
fn has(target: &Target, enumeration: &spv::grammar::Enumeration, value: u32) -> bool {
    enumeration.get(value).is_some_and(|enumerant| target.allows(&enumerant.availability))
}
