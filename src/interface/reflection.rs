//! Reflection data: reads a Vulkan module's, and writes that of either API.

// Without the drivers, only what describes a kernel is read.
#![cfg_attr(not(feature = "drivers"), allow(dead_code))]

use serde::Deserialize;
use serde_json::{Value as Json, json};
use spirula_core::{Attribute, AttributeKind, Context, Function, Module};
use spirula_passes::requirements::Resolution;
use spirula_spv::capability;

use super::{ImageShape, Kernel, Layout, Parameter, ParameterKind, describe};
use crate::reflection::{Globals, Printf};
use crate::{Error, Result, Target};

/// A kernel's description nests no deeper than this. Shared attributes could nest into a tree of any size.
const DESCRIPTION_DEPTH: usize = 4;

/// All that a host needs to know of a Vulkan module.
#[derive(Deserialize)]
pub(crate) struct Reflection {
    pub(crate) kernels: Vec<Shader>,
    pub(crate) features: Vec<String>,
    pub(crate) printf: Option<Printf>,
    pub(crate) globals: Option<Globals>,
}

/// One entry point.
#[derive(Deserialize)]
pub(crate) struct Shader {
    pub(crate) name: String,
    pub(crate) workgroup_size: Option<[usize; 3]>,
    pub(crate) workgroup_size_spec_ids: Option<[u32; 3]>,
    pub(crate) global_offset_spec_ids: Option<[u32; 3]>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) argument_block: Option<ArgumentBlock>,
    pub(crate) arguments: Vec<ShaderArgument>,
    pub(crate) samplers: Vec<ConstantSampler>,
    pub(crate) spec_constants: Vec<Question>,
    pub(crate) unsized_local: Option<UnsizedLocal>,
    pub(crate) printf_buffer: Option<AddressField>,
    pub(crate) globals_buffer: Option<AddressField>,
}

#[derive(Deserialize)]
pub(crate) struct UnsizedLocal {
    pub(crate) spec_id: u32,
}

/// Where in the argument block a buffer's address goes.
#[derive(Deserialize)]
pub(crate) struct AddressField {
    pub(crate) offset: usize,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum ArgumentBlock {
    PushConstants { size: usize },
    UniformBuffer { size: usize, binding: u32 },
}

#[derive(Deserialize)]
pub(crate) struct ShaderArgument {
    name: Option<String>,
    #[serde(flatten)]
    pub(crate) passing: Passing,
}

/// How an argument reaches the shader.
#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Passing {
    Value { offset: usize, size: usize },
    Buffer { offset: usize },
    Local { spec_id: u32 },
    Sampler { binding: u32 },
    SampledImage(ImageBinding),
    StorageImage(ImageBinding),
    UniformTexelBuffer { binding: u32 },
    StorageTexelBuffer { binding: u32 },
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct ImageBinding {
    pub(crate) binding: u32,
    /// 2 unless it is stated.
    dimensions: Option<usize>,
    #[serde(default)]
    arrayed: u8,
}

#[derive(Deserialize)]
pub(crate) struct ConstantSampler {
    pub(crate) binding: u32,
    pub(crate) address_mode: String,
    pub(crate) coordinates: String,
    pub(crate) filter: String,
}

/// A specialisation constant through which the shader asks about its launch.
#[derive(Deserialize)]
pub(crate) struct Question {
    pub(crate) spec_id: u32,
    pub(crate) meaning: String,
    pub(crate) argument: Option<usize>,
}

impl Reflection {
    pub(crate) fn parse(text: &str) -> Result<Reflection> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Error::invalid(format!("this is not the reflection data of a Vulkan module: {error}")))
    }
}

impl Shader {
    /// The interface of a kernel that has become a shader.
    pub(crate) fn of(cx: &Context, kernel: &Function) -> Result<Option<Shader>> {
        let Some(description) = cx.get(kernel.attributes, "vulkan.interface") else { return Ok(None) };
        serde_json::from_value(to_json(cx, description, DESCRIPTION_DEPTH))
            .map_err(|error| Error::invalid(format!("the attribute `vulkan.interface` is malformed: {error}")))
    }

    pub(crate) fn kernel(&self) -> Kernel {
        let parameter = |each: &ShaderArgument| Parameter { name: each.name.clone(), kind: each.passing.kind() };
        let parameters = self.arguments.iter().map(parameter).collect();
        Kernel { name: self.name.clone(), parameters, workgroup_size: self.workgroup_size }
    }
}

impl Passing {
    fn kind(self) -> ParameterKind {
        match self {
            Passing::Value { size, .. } => ParameterKind::Value(Layout { size, number: None, lanes: 1 }),
            Passing::Buffer { .. } => ParameterKind::Buffer(None),
            Passing::Local { .. } => ParameterKind::Local,
            Passing::Sampler { .. } => ParameterKind::Sampler,
            Passing::SampledImage(image) | Passing::StorageImage(image) => ParameterKind::Image(ImageShape {
                dimensions: image.dimensions.unwrap_or(2).clamp(1, 3),
                is_arrayed: image.arrayed != 0,
                is_buffer: false,
            }),
            Passing::UniformTexelBuffer { .. } | Passing::StorageTexelBuffer { .. } => {
                ParameterKind::Image(ImageShape { dimensions: 1, is_arrayed: false, is_buffer: true })
            }
        }
    }
}

pub(crate) fn to_json(cx: &Context, attribute: Attribute, depth: usize) -> Json {
    let nested = |item| to_json(cx, item, depth - 1);
    match cx.attribute_kind(attribute) {
        AttributeKind::Int(number) => number.into(),
        AttributeKind::Str(text) => text.into(),
        AttributeKind::Array(items) if depth > 0 => items.iter().copied().map(nested).collect(),
        AttributeKind::Dictionary(entries) if depth > 0 => {
            entries.iter().map(|&(key, item)| (key, nested(item))).collect()
        }
        _ => Json::Null,
    }
}

/// The reflection data of a finished module, as JSON.
pub(crate) fn reflect(module: &Module, target: &Target, resolution: &Resolution) -> Result<String> {
    let data = match target.is_vulkan() {
        true => json!(spirula_passes::vulkan::reflect(module, resolution)?),
        false => reflect_opencl(module, resolution)?,
    };
    Ok(format!("{data:#}\n"))
}

/// There is one argument for each call of `clSetKernelArg`.
fn reflect_opencl(module: &Module, resolution: &Resolution) -> Result<Json> {
    let kernels: Vec<Json> = describe::kernels(module)?.iter().map(kernel_json).collect();
    let capabilities = resolution.capabilities.iter().filter_map(|&value| capability::ENUMERATION.get(value));
    let capabilities: Vec<&str> = capabilities.map(|enumerant| enumerant.name).collect();
    Ok(json!({"kernels": kernels, "capabilities": capabilities, "extensions": resolution.extensions}))
}

fn kernel_json(kernel: &Kernel) -> Json {
    let mut arguments = Vec::new();
    for (index, kind) in kernel.slots() {
        let (parameter, mut argument) = (&kernel.parameters[index], argument_json(&kind));
        if let Some(name) = &parameter.name {
            argument["name"] = name.as_str().into();
        }
        if let ParameterKind::Memref(_) = parameter.kind {
            argument["memref"] = index.into();
        }
        arguments.push(argument);
    }
    let mut described = json!({"name": kernel.name, "arguments": arguments});
    if let Some(size) = kernel.workgroup_size {
        described["workgroup_size"] = json!(size);
    }
    described
}

fn argument_json(kind: &ParameterKind) -> Json {
    match kind {
        ParameterKind::Value(Layout { size, number: None, .. }) => json!({"kind": "value", "size": size}),
        ParameterKind::Value(layout) => json!({"kind": "value", "size": layout.size, "type": layout.to_string()}),
        ParameterKind::Buffer(_) | ParameterKind::Memref(_) => json!({"kind": "buffer"}),
        ParameterKind::Local => json!({"kind": "local"}),
        ParameterKind::Image(_) => json!({"kind": "image", "type": kind.to_string()}),
        ParameterKind::Sampler => json!({"kind": "sampler"}),
        ParameterKind::Other(name) => json!({"kind": "other", "type": name}),
    }
}
