//! The decorations of functions, parameters and globals.

use spirula_core::{Attribute, Context, Error, Function, Global, Result};
use spirula_spv::{self as spv, Target, decoration, function_control, function_parameter_attribute as parameter};

use super::{has, metadata};

/// Of two that exclude each other, the earlier wins.
const FUNCTION_CONTROLS: &[&[(&str, u32)]] = &[
    &[("noinline", function_control::DontInline), ("alwaysinline", function_control::Inline)],
    &[("readnone", function_control::Const), ("readonly", function_control::Pure)],
    &[("optnone", function_control::OptNoneEXT)],
];

/// LLVM's `dereferenceable` is missing on purpose: it is a least size, and `MaxByteOffset` a greatest.
const PARAMETER_ATTRIBUTES: &[(&str, u32)] = &[
    ("zeroext", parameter::Zext),
    ("signext", parameter::Sext),
    ("byval", parameter::ByVal),
    ("sret", parameter::Sret),
    ("noalias", parameter::NoAlias),
    ("nocapture", parameter::NoCapture),
    ("readonly", parameter::NoWrite),
    ("readnone", parameter::NoReadWrite),
];

pub(super) fn decorate_function(cx: &Context, function: &mut Function, target: &Target) -> Result<()> {
    let (old, name, location) = (function.attributes, function.name, function.location);
    let place = |error: Error| error.at_location(cx, location).in_symbol(cx.text(name));
    let is_wanted =
        |&&(key, bit): &&(&str, u32)| cx.get(old, key).is_some() && has(target, &function_control::ENUMERATION, bit);
    let control =
        FUNCTION_CONTROLS.iter().filter_map(|group| group.iter().find(is_wanted)).fold(0, |mask, row| mask | row.1);
    if control != 0 {
        function.attributes = cx.with(function.attributes, "spv.control", cx.int_attribute(control));
    }
    function.attributes = with_annotations(cx, function.attributes, target);
    function.attributes =
        with_listed(cx, function.attributes, metadata(cx, old, "spirv.Decorations")).map_err(place)?;
    if target.is_vulkan() {
        return Ok(());
    }
    let listed = metadata(cx, old, "spirv.ParameterDecorations");
    if cx.get(old, "parameters").is_some() || !listed.is_empty() {
        let decorated = (0..cx.signature(function.ty).1.len()).map(|index| {
            let attributes =
                with_alignment(cx, with_parameter_attributes(cx, function.parameter_attributes(cx, index)));
            with_listed(cx, attributes, listed.get(index).map_or(&[], |&list| cx.items(list)))
        });
        let dictionaries = decorated.collect::<Result<Vec<_>>>().map_err(place)?;
        function.set_parameter_attributes(cx, &dictionaries);
    }
    if let Some(result) = cx.get(old, "result") {
        let decorations = cx.get_items(with_parameter_attributes(cx, result), "spv.decorations");
        function.attributes = decorations.iter().fold(function.attributes, |all, &each| with_decoration(cx, all, each));
    }
    Ok(())
}

pub(super) fn decorate_global(cx: &Context, global: &mut Global, target: &Target) -> Result<()> {
    let listed = metadata(cx, global.attributes, "spirv.Decorations");
    global.attributes = with_listed(cx, with_annotations(cx, global.attributes, target), listed)
        .map_err(|error| error.at_location(cx, global.location).in_symbol(cx.text(global.name)))?;
    Ok(())
}

fn with_parameter_attributes(cx: &Context, attributes: Attribute) -> Attribute {
    let present = PARAMETER_ATTRIBUTES.iter().filter(|(key, _)| cx.get(attributes, key).is_some());
    present.fold(attributes, |all, &(_, value)| spv::decorate(cx, all, &[decoration::FuncParamAttr, value]))
}

fn with_alignment(cx: &Context, attributes: Attribute) -> Attribute {
    match cx.get_int(attributes, "align").and_then(|bytes| u32::try_from(bytes).ok()) {
        Some(bytes) => spv::decorate(cx, attributes, &[decoration::Alignment, bytes]),
        None => attributes,
    }
}

fn with_annotations(cx: &Context, attributes: Attribute, target: &Target) -> Attribute {
    let texts = cx.get_items(attributes, "annotations").iter();
    texts.filter(|_| has(target, &decoration::ENUMERATION, decoration::UserSemantic)).fold(attributes, |all, &text| {
        with_decoration(cx, all, cx.array_attribute(&[cx.int_attribute(decoration::UserSemantic), text]))
    })
}

/// `attributes` with the nodes of a `spirv.Decorations` list. Linkage comes from the symbol itself.
pub(super) fn with_listed(cx: &Context, attributes: Attribute, nodes: &[Attribute]) -> Result<Attribute> {
    nodes.iter().try_fold(attributes, |all, &node| match cx.items(node).first().and_then(|&first| cx.as_int(first)) {
        Some(number) if number == decoration::LinkageAttributes.into() => Ok(all),
        Some(_) => Ok(with_decoration(cx, all, node)),
        None => Err(Error::invalid("a node of `spirv.Decorations` does not start with a decoration's number")),
    })
}

/// `attributes` with `entry`, unless it is there.
pub(super) fn with_decoration(cx: &Context, attributes: Attribute, entry: Attribute) -> Attribute {
    let is_alignment =
        |entry| cx.items(entry).first().and_then(|&first| cx.as_int(first)) == Some(decoration::Alignment.into());
    let repeats = |&other: &Attribute| other == entry || (is_alignment(other) && is_alignment(entry));
    if cx.get_items(attributes, "spv.decorations").iter().any(repeats) {
        return attributes;
    }
    cx.with_item(attributes, "spv.decorations", entry)
}
