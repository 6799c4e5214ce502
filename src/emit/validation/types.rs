//! The rules for types, and the explicit layouts of Vulkan's buffers.

use spirula_core::{Attribute, AttributeKind, Context, Error, Result, Type, TypeKind};
use spirula_spv::operand_types::ImageType;
use spirula_spv::storage_class::{
    Function, Image, Input, PhysicalStorageBuffer, Private, PushConstant, StorageBuffer, Uniform, UniformConstant,
    Workgroup,
};
use spirula_spv::{self as spv, decoration, dim, image_format};

use super::{Declarations, require};

/// The storage classes of a compute shader whose layout the host sees, and the others.
const LAID_OUT: &[u32] = &[Uniform, PushConstant, StorageBuffer, PhysicalStorageBuffer];
const NOT_LAID_OUT: &[u32] = &[UniformConstant, Input, Workgroup, Private, Function, Image];

/// The types that the IR has forms of its own for.
const STRUCTURAL: &[&str] = &["Void", "Bool", "Float", "Vector", "Struct", "Pointer", "Function"];

/// What is inside a type, short of any pointer's pointee.
#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// Its alignment and size in a buffer; `None` if it has no valid explicit layout.
    layout: Option<(u64, u64)>,
    has_offsets: bool,
    pub(super) has_handle: bool,
    has_logical_pointer: bool,
    pub(super) has_runtime_array: bool,
}

pub(super) fn is_named(cx: &Context, ty: Type, name: &str) -> bool {
    matches!(cx.type_kind(ty), TypeKind::Dialect(own, _) if own == name)
}

pub(super) fn pointee(cx: &Context, pointer: Type) -> Option<Type> {
    let TypeKind::TypedPointer(_, pointee) = cx.type_kind(pointer) else { return None };
    Some(pointee)
}

/// Whether `ty` is a pointer that has no address on Vulkan.
pub(super) fn is_logical_pointer(cx: &Context, ty: Type) -> bool {
    matches!(cx.type_kind(ty), TypeKind::TypedPointer(storage, _) if storage != PhysicalStorageBuffer)
}

/// The type of the elements of a vector, or of any kind of array or matrix.
pub(super) fn element_of(cx: &Context, ty: Type) -> Option<Type> {
    match cx.type_kind(ty) {
        TypeKind::Vector(element, _) | TypeKind::Array(element, _) => Some(element),
        TypeKind::Dialect(name, &[element, ..]) if name.ends_with("Array") || name.contains("Matrix") => {
            cx.as_type(element)
        }
        _ => None,
    }
}

/// `ty`, with a plain integer for the signed one that a Vulkan image's components may be.
pub(super) fn signless(cx: &Context, ty: Type) -> Type {
    match cx.type_kind(cx.scalar_type(ty)) {
        TypeKind::Dialect("spirv.Int", &[width, _]) => match cx.as_int(width) {
            Some(width @ (32 | 64)) => cx.shaped_like(ty, cx.int_type(width as u32)),
            _ => ty,
        },
        _ => ty,
    }
}

impl Declarations<'_> {
    /// Checks a type, after all those inside it.
    pub(in crate::emit) fn check_type(&mut self, ty: Type) -> Result<()> {
        let cx = self.cx;
        self.check_shape(ty).map_err(|error| error.at_instruction(cx.display_type(ty)))?;
        if self.is_vulkan {
            let contents = self.find_contents(ty);
            self.contents.insert(ty, contents);
            self.check_for_vulkan(ty).map_err(|error| error.at_instruction(cx.display_type(ty)))?;
        }
        Ok(())
    }

    pub(super) fn contents(&self, ty: Type) -> Contents {
        self.contents.get(&ty).copied().unwrap_or_default()
    }

    fn check_shape(&self, ty: Type) -> Result<()> {
        let cx = self.cx;
        let is_value = |&ty: &Type| !matches!(cx.type_kind(ty), TypeKind::Void | TypeKind::Function { .. });
        let is_scalar = |ty| cx.lanes(ty).is_none() && cx.scalar_width(signless(cx, ty)).is_some();
        match cx.type_kind(ty) {
            TypeKind::Vector(element, _) => require(is_scalar(element), "the lanes of a vector must be scalars"),
            TypeKind::Array(element, _) => require(is_value(&element), "the elements of an array must be values"),
            TypeKind::Struct { fields, .. } => {
                require(fields.iter().all(is_value), "the members of a struct must be values")
            }
            TypeKind::Function { result, parameters, .. } => require(
                parameters.iter().all(is_value) && (result == Type::VOID || is_value(&result)),
                "a function must take and give values",
            ),
            TypeKind::Dialect("spirv.Int", parameters) => require(
                self.is_vulkan && is_scalar(ty) && cx.as_int(parameters[1]) == Some(1),
                "only Vulkan has this type, for signed integers of 32 or 64 bits",
            ),
            TypeKind::Dialect("spirv.Array", parameters) => require(
                element_of(cx, ty).is_some_and(|element| is_value(&element))
                    && self.array_length(parameters[1]) > Some(0),
                "an array needs values as its elements, and an integer above zero as its length",
            ),
            TypeKind::Dialect(name @ ("spirv.Image" | "spirv.SampledImage"), _) => {
                let is_valid = |image: ImageType| {
                    let is_number = is_scalar(image.component) && image.component != Type::BOOL;
                    (is_number || image.component == Type::VOID)
                        && image.depth.max(image.sampled) <= 2
                        && image.arrayed.max(image.multisampled) <= 1
                        && image.dim <= dim::Buffer
                        && (name == "spirv.Image" || image.sampled != 2)
                };
                require(ImageType::of(cx, ty).is_some_and(is_valid), "a parameter of the image is out of range")
            }
            TypeKind::Dialect(name, _) if STRUCTURAL.contains(&name.trim_start_matches("spirv.")) => {
                Err(Error::invalid("the type must be written in the IR's own form"))
            }
            _ => Ok(()),
        }
    }

    /// One that the host specialises counts as 1.
    fn array_length(&self, length: Attribute) -> Option<i64> {
        let cx = self.cx;
        let AttributeKind::Constant(value) = cx.attribute_kind(length) else { return cx.as_int(length) };
        let is_integer = matches!(cx.type_kind(cx.constant(value)?.ty), TypeKind::Int(2..)) && !cx.is_undefined(value);
        is_integer.then(|| cx.signed_bits(value).unwrap_or(1))
    }

    fn check_for_vulkan(&self, ty: Type) -> Result<()> {
        let (cx, contents) = (self.cx, self.contents(ty));
        match cx.type_kind(ty) {
            TypeKind::TypedPointer(storage, pointee) => {
                let held = self.contents(pointee);
                require(!held.has_logical_pointer, "memory cannot hold a logical pointer on Vulkan")?;
                if LAID_OUT.contains(&storage) {
                    return require(
                        held.layout.is_some(),
                        "a buffer's type needs offsets and strides that are aligned and do not overlap",
                    );
                }
                require(NOT_LAID_OUT.contains(&storage), "a compute shader has no such storage class")?;
                require(!held.has_runtime_array, "only a buffer can hold an array without a length")?;
                require(!held.has_offsets, "only a buffer's type can have offsets and strides")
            }
            TypeKind::Struct { .. } => require(
                !contents.has_handle && !contents.has_logical_pointer,
                "a struct cannot hold a handle on Vulkan",
            ),
            TypeKind::Dialect(name, _) => {
                let Some(image) = ImageType::of(cx, ty) else { return Ok(()) };
                require(image.sampled != 0 && image.dim != dim::Rect, "Vulkan has no such image")?;
                require(name == "spirv.Image" || image.dim != dim::Buffer, "a buffer image cannot be sampled")?;
                require(self.component_fits_format(image), "the image's component type does not fit its format")
            }
            _ => Ok(()),
        }
    }

    fn component_fits_format(&self, image: ImageType) -> bool {
        let name = image_format::ENUMERATION.get(image.format).map_or("", |format| format.name);
        let bits = signless(self.cx, image.component);
        let integer = if name.starts_with("R64") { Type::I64 } else { Type::I32 };
        match name {
            "Unknown" => [Type::F32, Type::I32].contains(&bits),
            _ if name.ends_with("ui") => image.component == integer,
            _ if name.ends_with('i') => bits == integer && image.component != integer,
            _ => bits == Type::F32,
        }
    }

    fn find_contents(&self, ty: Type) -> Contents {
        let cx = self.cx;
        let plain = |alignment: u64, size: u64| Contents { layout: Some((alignment, size)), ..Contents::default() };
        match cx.type_kind(signless(cx, ty)) {
            TypeKind::TypedPointer(PhysicalStorageBuffer, _) => plain(8, 8),
            TypeKind::TypedPointer(..) => Contents { has_logical_pointer: true, ..Contents::default() },
            TypeKind::Array(element, _) => Contents { layout: None, ..self.contents(element) },
            TypeKind::Struct { fields, attributes, .. } => self.struct_contents(fields, attributes),
            TypeKind::Dialect(name @ ("spirv.Array" | "spirv.RuntimeArray"), parameters) => {
                let element = self.contents(element_of(cx, ty).unwrap_or(Type::VOID));
                let has_length = name == "spirv.Array";
                let length = if has_length { self.array_length(parameters[1]).unwrap_or(1) as u64 } else { 1 };
                let stride =
                    parameters.get(1 + usize::from(has_length)).and_then(|&stride| cx.as_int(stride)).unwrap_or(0)
                        as u64;
                let layout = element
                    .layout
                    .filter(|&(alignment, size)| stride >= size.max(1) && stride.is_multiple_of(alignment));
                Contents {
                    layout: layout
                        .map(|(alignment, size)| (alignment, (length - 1).saturating_mul(stride).saturating_add(size))),
                    has_offsets: element.has_offsets || stride != 0,
                    has_runtime_array: element.has_runtime_array || !has_length,
                    ..element
                }
            }
            TypeKind::Dialect(name, _) => Contents { has_handle: !name.contains("Matrix"), ..Contents::default() },
            _ => match cx.scalar_width(signless(cx, ty)) {
                Some(width @ 8..) => plain((width / 8).into(), (width / 8 * cx.lanes(ty).unwrap_or(1)).into()),
                _ => Contents::default(),
            },
        }
    }

    fn struct_contents(&self, fields: &[Type], attributes: Attribute) -> Contents {
        let cx = self.cx;
        let mut offsets = Vec::new();
        for &entry in cx.get_items(attributes, "spv.member_decorations") {
            if let &[member, name, offset] = cx.items(entry)
                && cx.as_int(name) == Some(decoration::Offset.into())
            {
                let field = cx.as_int(member).and_then(|member| fields.get(member as usize));
                offsets.extend(cx.as_int(offset).zip(field).map(|(offset, &field)| (u64::from(offset as u32), field)));
            }
        }
        offsets.sort_by_key(|&(offset, _)| offset);
        let append = |(alignment, end): (u64, u64), &(offset, field): &(u64, Type)| {
            let (own_alignment, size) = self.contents(field).layout?;
            (offset >= end && offset.is_multiple_of(own_alignment))
                .then_some((alignment.max(own_alignment), offset.saturating_add(size)))
        };
        let any = |has: fn(Contents) -> bool| fields.iter().any(|&field| has(self.contents(field)));
        let is_block = spv::find_decoration(cx, attributes, decoration::Block).is_some();
        Contents {
            layout: offsets.iter().try_fold((1, 0), append).filter(|_| offsets.len() == fields.len()),
            has_offsets: is_block || !offsets.is_empty() || any(|member| member.has_offsets),
            has_handle: any(|member| member.has_handle),
            has_logical_pointer: any(|member| member.has_logical_pointer),
            has_runtime_array: any(|member| member.has_runtime_array),
        }
    }
}
