//! The interface of a compiled module, in a form that serialises to JSON.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use spirula_core::{Attribute, AttributeKind, Context, Error, ErrorKind, Module, Result};
use spirula_spv::capability;

use super::features;
use super::interface::{DESCRIPTION, GLOBALS, PRINTF};
use crate::lower::requirements::Resolution;

/// Describes how the host supplies each kernel's arguments, and what the device must have. `module` has been
/// through the whole pipeline, and `resolution` is what it declares.
///
/// # Errors
/// If the module was not compiled for Vulkan.
pub fn reflect<'a>(module: &'a Module, resolution: &'a Resolution) -> Result<impl Serialize + 'a> {
    let cx = module.context();
    let descriptions = module.functions().iter().filter_map(|function| cx.get(function.attributes, DESCRIPTION));
    let kernels: Vec<_> = descriptions.map(|description| Described(cx, description)).collect();
    if kernels.is_empty() {
        return Err(Error::new(ErrorKind::Usage, "only a Vulkan module has reflection data")
            .with_help("give `--target vulkan`"));
    }
    let [printf, globals] = [PRINTF, GLOBALS].map(|key| Some(Described(cx, cx.get(module.attributes, key)?)));
    let features = features::needed(module, &resolution.capabilities);
    let capabilities = resolution.capabilities.iter().filter_map(|&value| capability::ENUMERATION.get(value));
    let capabilities = capabilities.map(|enumerant| enumerant.name).collect();
    Ok(Reflection { kernels, printf, globals, features, capabilities, extensions: &resolution.extensions })
}

#[derive(Serialize)]
struct Reflection<'a> {
    kernels: Vec<Described<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    printf: Option<Described<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    globals: Option<Described<'a>>,
    features: BTreeSet<String>,
    capabilities: Vec<&'static str>,
    extensions: &'a [&'static str],
}

struct Described<'a>(&'a Context, Attribute);

impl Serialize for Described<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Described(cx, attribute) = self;
        match cx.attribute_kind(attribute) {
            AttributeKind::Int(number) => serializer.serialize_i64(number),
            AttributeKind::Str(text) => serializer.serialize_str(text),
            AttributeKind::Array(items) => serializer.collect_seq(items.iter().map(|&item| Described(cx, item))),
            AttributeKind::Dictionary(entries) => {
                serializer.collect_map(entries.iter().map(|&(key, value)| (key, Described(cx, value))))
            }
            _ => serializer.serialize_unit(),
        }
    }
}
