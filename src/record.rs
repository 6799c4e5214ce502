//! The settings that a module records, so that its printed form resumes to the same bytes.

use serde_json::Value as Json;
use spirula_core::{Attribute, AttributeKind, Context, Module};

use crate::{Error, Result, Target};

const TARGET: &str = "spirula.target";
const UNOPTIMIZED: &str = "spirula.O0";

/// Notes in `module` what it is being compiled for.
pub(crate) fn write(module: &mut Module, target: &Target, optimize: bool) -> Result<()> {
    let cx = module.context();
    let json = serde_json::to_value(target).map_err(|error| Error::internal(error.to_string()))?;
    let attributes = cx.with(module.attributes, TARGET, to_attribute(cx, &json));
    module.attributes = if optimize { attributes } else { cx.with(attributes, UNOPTIMIZED, Attribute::UNIT) };
    Ok(())
}

/// The target that `module` has been partly compiled for.
pub(crate) fn target(module: &Module) -> Result<Option<Target>> {
    let cx = module.context();
    let Some(recorded) = cx.get(module.attributes, TARGET) else { return Ok(None) };
    serde_json::from_value(to_json(cx, recorded, 0))
        .map_err(|error| Error::invalid(format!("the attribute `{TARGET}` does not describe a target: {error}")))
}

/// Whether `module` has been partly compiled without optimisation.
pub(crate) fn is_unoptimized(module: &Module) -> bool {
    module.context().get(module.attributes, UNOPTIMIZED).is_some()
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
