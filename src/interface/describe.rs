//! Finds a module's kernels and what their parameters take, at any level of the IR.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, Context, FloatKind, Function, Module, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{decoration, dim, execution_mode, function_parameter_attribute, storage_class};

use super::reflection::Shader;
use super::{ImageShape, Kernel, Layout, Memref, Number, Parameter, ParameterKind};
use crate::Result;

/// OpenCL C's names for numbers, without their sign.
const OPENCL_NUMBERS: &[(&str, Number)] = &[
    ("char", Number::Int(8)),
    ("short", Number::Int(16)),
    ("int", Number::Int(32)),
    ("long", Number::Int(64)),
    ("half", Number::Float(FloatKind::Half)),
    ("float", Number::Float(FloatKind::Single)),
    ("double", Number::Float(FloatKind::Double)),
];

/// OpenCL C's image types: the start of the name, the dimensions, and whether it is a buffer.
const OPENCL_IMAGES: &[(&str, usize, bool)] =
    &[("image1d_buffer", 1, true), ("image1d_", 1, false), ("image2d_", 2, false), ("image3d_", 3, false)];

/// The kernels that `module` defines.
pub(crate) fn kernels(module: &Module) -> Result<Vec<Kernel>> {
    let (cx, layout) = (module.context(), DataLayout::of(module)?);
    let mut kernels = Vec::new();
    for function in module.functions().iter().filter(|function| function.is_kernel) {
        let Some(body) = &function.body else { continue };
        kernels.push(match Shader::of(cx, function)? {
            Some(shader) => shader.kernel(),
            None => Describer { cx, layout: &layout, function, accessed: accessed_numbers(cx, body) }.kernel(),
        });
    }
    Ok(kernels)
}

struct Describer<'a> {
    cx: &'a Context,
    layout: &'a DataLayout,
    function: &'a Function,
    accessed: FxHashMap<usize, Option<Number>>,
}

impl Describer<'_> {
    fn kernel(&self) -> Kernel {
        let (cx, mut parameters, mut index) = (self.cx, Vec::new(), 0);
        let types = cx.signature(self.function.ty).1;
        while let Some(&ty) = types.get(index) {
            let attributes = self.function.parameter_attributes(cx, index);
            let name =
                self.metadata_text("kernel_arg_name", index).or(cx.get_str(attributes, "name")).map(String::from);
            let kind = self.kind(index, ty, attributes);
            let is_whole = |memref: &Memref| index + memref.argument_count() <= types.len();
            match self.memref(attributes).filter(is_whole).filter(|_| matches!(kind, ParameterKind::Buffer(_))) {
                Some(memref) => {
                    index += memref.argument_count();
                    parameters.push(Parameter { name, kind: ParameterKind::Memref(memref) });
                }
                None => {
                    index += 1;
                    parameters.push(Parameter { name, kind });
                }
            }
        }
        Kernel { name: cx.text(self.function.name).into(), parameters, workgroup_size: self.workgroup_size() }
    }

    fn metadata(&self, kind: &str) -> &[Attribute] {
        self.cx.get(self.function.attributes, "llvm.metadata").map_or(&[], |all| self.cx.get_items(all, kind))
    }

    fn metadata_text(&self, kind: &str, index: usize) -> Option<&str> {
        self.cx.as_str(*self.metadata(kind).get(index)?).filter(|text| !text.is_empty())
    }

    fn workgroup_size(&self) -> Option<[usize; 3]> {
        let cx = self.cx;
        let mut modes = cx.get_items(self.function.attributes, "spv.execution_modes").iter();
        let as_mode =
            modes.find_map(|&mode| cx.items(mode).strip_prefix(&[cx.int_attribute(execution_mode::LocalSize)]));
        let sizes = as_mode.unwrap_or(self.metadata("reqd_work_group_size"));
        let size = |axis: usize| sizes.get(axis).and_then(|&size| cx.as_int(size)).map_or(1, |size| size as usize);
        (!sizes.is_empty()).then(|| [0, 1, 2].map(size))
    }

    fn kind(&self, index: usize, ty: Type, attributes: Attribute) -> ParameterKind {
        let cx = self.cx;
        if let Some(held) = self.by_value(ty, attributes) {
            return ParameterKind::Value(self.layout_of(held));
        }
        let stated = self.metadata_text("kernel_arg_base_type", index).or(self.metadata_text("kernel_arg_type", index));
        match (cx.type_kind(ty), stated.and_then(opencl_handle)) {
            (TypeKind::Dialect("spirv.Sampler", _), _) => ParameterKind::Sampler,
            (TypeKind::Dialect("spirv.Image", &[_, dim, _, arrayed, ..]), _) => {
                let (dimensions, is_buffer) = match cx.as_int(dim).unwrap_or(0) as u32 {
                    dim::Buffer => (1, true),
                    dim::_1D => (1, false),
                    dim::_3D => (3, false),
                    _ => (2, false),
                };
                ParameterKind::Image(ImageShape { dimensions, is_arrayed: cx.as_int(arrayed) != Some(0), is_buffer })
            }
            (TypeKind::Dialect(..), _) => ParameterKind::Other(cx.display_type(ty).to_string()),
            // Old front ends pass a handle as a bare pointer or a number.
            (_, Some(handle)) => handle,
            (TypeKind::Pointer(space::LOCAL) | TypeKind::TypedPointer(storage_class::Workgroup, _), _) => {
                ParameterKind::Local
            }
            (TypeKind::Pointer(_) | TypeKind::TypedPointer(..), _) => ParameterKind::Buffer(match stated {
                Some(name) => opencl_number(name),
                None => self.accessed.get(&index).copied().flatten(),
            }),
            _ => ParameterKind::Value(self.layout_of(ty)),
        }
    }

    /// What a pointer parameter points to, if the host passes that itself.
    fn by_value(&self, ty: Type, attributes: Attribute) -> Option<Type> {
        let cx = self.cx;
        let mark = [decoration::FuncParamAttr, function_parameter_attribute::ByVal].map(|word| cx.int_attribute(word));
        let is_marked = cx.get_items(attributes, "spv.decorations").iter().any(|&entry| cx.items(entry) == mark);
        match cx.type_kind(ty) {
            TypeKind::TypedPointer(_, pointee) if is_marked => Some(pointee),
            _ => cx.get_type(attributes, "byval"),
        }
    }

    fn memref(&self, attributes: Attribute) -> Option<Memref> {
        let (cx, memref) = (self.cx, self.cx.get(attributes, "memref")?);
        let size = |&size: &Attribute| usize::try_from(cx.as_int(size)?).ok();
        Some(Memref {
            element: self.layout_of(cx.get_type(memref, "element")?),
            shape: cx.get_items(memref, "sizes").iter().map(size).collect(),
            strides: cx.get_items(memref, "strides").iter().map(|&stride| cx.as_int(stride)).collect(),
            offset: cx.get_int(memref, "offset"),
            is_bare: cx.get(memref, "bare").is_some(),
        })
    }

    fn layout_of(&self, ty: Type) -> Layout {
        let (size, lanes) = (self.layout.size(self.cx, ty) as usize, self.cx.lanes(ty).unwrap_or(1) as usize);
        Layout { size, number: number_of(self.cx, ty), lanes }
    }
}

fn number_of(cx: &Context, ty: Type) -> Option<Number> {
    cx.int_width(ty).map(Number::Int).or(cx.float_kind(ty).map(Number::Float))
}

fn opencl_handle(name: &str) -> Option<ParameterKind> {
    if name == "sampler_t" {
        return Some(ParameterKind::Sampler);
    }
    let &(_, dimensions, is_buffer) =
        OPENCL_IMAGES.iter().find(|row| name.starts_with(row.0) && name.ends_with("_t"))?;
    Some(ParameterKind::Image(ImageShape { dimensions, is_arrayed: name.contains("array"), is_buffer }))
}

/// The numbers that a pointer such as `uint4*` points to.
fn opencl_number(name: &str) -> Option<Number> {
    let pointee = name.strip_suffix('*').filter(|pointee| !pointee.ends_with('*'))?;
    let word = pointee.split(' ').next()?.trim_end_matches(|character: char| character.is_ascii_digit());
    OPENCL_NUMBERS.iter().find(|row| row.0 == word.strip_prefix('u').unwrap_or(word)).map(|row| row.1)
}

/// For each parameter that the body accesses, the numbers that it loads and stores there; `None` if they differ.
fn accessed_numbers(cx: &Context, body: &Body) -> FxHashMap<usize, Option<Number>> {
    let mut origins: FxHashMap<Value, usize> = body.parameters().iter().copied().zip(0..).collect();
    let mut accessed = FxHashMap::default();
    for op in body.root_ops() {
        let Some(&parameter) = body.operands(op).first().and_then(|pointer| origins.get(pointer)) else { continue };
        let ty = match (body.kind(op), body.operands(op)) {
            (llvm::GetElementPtr | llvm::AddrSpaceCast, _) => {
                origins.insert(body.first_result(op), parameter);
                continue;
            }
            (llvm::Load, _) => body.result_type(op),
            (llvm::Store, &[_, stored]) => body.type_of(cx, stored),
            _ => continue,
        };
        let number = number_of(cx, ty);
        let known = accessed.entry(parameter).or_insert(number);
        *known = known.filter(|_| *known == number);
    }
    accessed
}
