//! The settings that a module records, so that its printed form resumes to the same bytes.

use serde_json::Value as Json;
use spirula_core::{Attribute, AttributeKind, Context, Module};
use spirula_passes::InputOptions;

use crate::{Error, Result, Target};

const TARGET: &str = "spirula.target";
const INPUT: &str = "spirula.input";
/// The levels of optimisation other than the default, each with the attribute that records it.
const LEVELS: [(u8, &str); 2] = [(0, "spirula.O0"), (2, "spirula.O2")];

/// Notes in `module` what it is being compiled for.
pub(crate) fn write(module: &mut Module, target: &Target, level: u8) -> Result<()> {
    let cx = module.context();
    let json = serde_json::to_value(target).map_err(|error| Error::internal(error.to_string()))?;
    let attributes = cx.with(module.attributes, TARGET, to_attribute(cx, &json));
    let key = LEVELS.iter().find(|row| row.0 == level).map(|row| row.1);
    module.attributes = key.map_or(attributes, |key| cx.with(attributes, key, Attribute::UNIT));
    Ok(())
}

/// The target that `module` has been partly compiled for.
pub(crate) fn target(module: &Module) -> Result<Option<Target>> {
    let cx = module.context();
    let Some(recorded) = cx.get(module.attributes, TARGET) else { return Ok(None) };
    serde_json::from_value(to_json(cx, recorded, 0))
        .map_err(|error| Error::invalid(format!("the attribute `{TARGET}` does not describe a target: {error}")))
}

/// The level of optimisation that `module` has been partly compiled at, unless it is the default.
pub(crate) fn level(module: &Module) -> Option<u8> {
    LEVELS.iter().find(|row| module.context().get(module.attributes, row.1).is_some()).map(|row| row.0)
}

/// Notes in `module` what the user has said of it, if anything.
pub(crate) fn write_input_options(module: &mut Module, options: &InputOptions) -> Result<()> {
    if *options != InputOptions::default() {
        let json = serde_json::to_value(options).map_err(|error| Error::internal(error.to_string()))?;
        module.attributes = module.context().with(module.attributes, INPUT, to_attribute(module.context(), &json));
    }
    Ok(())
}

/// The options that are `given`, and for the others those that `module` records.
pub(crate) fn input_options(module: &Module, given: &InputOptions) -> InputOptions {
    let cx = module.context();
    let recorded = cx.get(module.attributes, INPUT).and_then(|all| serde_json::from_value(to_json(cx, all, 0)).ok());
    let mut options: InputOptions = recorded.unwrap_or_default();
    let added: Vec<String> = given.kernels.iter().filter(|name| !options.kernels.contains(name)).cloned().collect();
    options.kernels.extend(added);
    options.workgroup_size = given.workgroup_size.or(options.workgroup_size);
    options.bare_pointers |= given.bare_pointers;
    options.recursion_depth = given.recursion_depth.or(options.recursion_depth);
    options
}

fn to_attribute(cx: &Context, json: &Json) -> Attribute {
    match json {
        Json::Null => Attribute::UNIT,
        Json::Bool(truth) => cx.intern_attribute(AttributeKind::Dialect(if *truth { "true" } else { "false" }, &[])),
        Json::Number(number) => cx.int_attribute(number.as_i64().unwrap_or(i64::MAX)),
        Json::String(text) => cx.str_attribute(text),
        Json::Array(items) => cx.array_attribute(&items.iter().map(|item| to_attribute(cx, item)).collect::<Vec<_>>()),
        Json::Object(entries) => {
            cx.dictionary(&entries.iter().map(|(key, item)| (key.as_str(), to_attribute(cx, item))).collect::<Vec<_>>())
        }
    }
}

fn to_json(cx: &Context, attribute: Attribute, depth: usize) -> Json {
    // A target has only lists and tables of scalars. Shared attributes could nest into a tree of any size.
    let nested = |item| to_json(cx, item, depth + 1);
    match cx.attribute_kind(attribute) {
        AttributeKind::Dialect(name @ ("true" | "false"), []) => Json::Bool(name == "true"),
        AttributeKind::Int(number) => number.into(),
        AttributeKind::Str(text) => text.into(),
        AttributeKind::Array(items) if depth < 2 => items.iter().copied().map(nested).collect(),
        AttributeKind::Dictionary(entries) if depth < 2 => {
            entries.iter().map(|&(key, item)| (key, nested(item))).collect()
        }
        _ => Json::Null,
    }
}
