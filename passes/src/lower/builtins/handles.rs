//! Handles: the opaque types of images, samplers, events, queues and pipes, and the names that they go by.

use spirula_core::{Attribute, Context, Type, TypeKind};
use spirula_spv::{access_qualifier, dim, image_operands};

use super::demangle::{Base, Mangled};

pub(crate) const IMAGE: &str = "spirv.Image";
pub(super) const SAMPLED_IMAGE: &str = "spirv.SampledImage";
pub(crate) const SAMPLER: &str = "spirv.Sampler";
pub(super) const EVENT: &str = "spirv.Event";
pub(super) const DEVICE_EVENT: &str = "spirv.DeviceEvent";
pub(super) const QUEUE: &str = "spirv.Queue";
pub(super) const RESERVE_ID: &str = "spirv.ReserveId";
pub(super) const PIPE: &str = "spirv.Pipe";

/// The handles without parameters, with their names in OpenCL C and in mangled names.
pub(crate) const PLAIN: &[(&str, &str, &str)] = &[
    (SAMPLER, "sampler_t", "ocl_sampler"),
    (EVENT, "event_t", "ocl_event"),
    (DEVICE_EVENT, "clk_event_t", "ocl_clkevent"),
    (QUEUE, "queue_t", "ocl_queue"),
    (RESERVE_ID, "reserve_id_t", "ocl_reserveid"),
];

/// Each access qualifier, with its keyword and its suffix in mangled names.
pub(crate) const ACCESSES: &[(u32, &str, &str)] = &[
    (access_qualifier::ReadOnly, "read_only", "_ro"),
    (access_qualifier::WriteOnly, "write_only", "_wo"),
    (access_qualifier::ReadWrite, "read_write", "_rw"),
];

/// The scalar types as the names of `__spirv_Image__float_…` spell them.
#[rustfmt::skip]
const SAMPLED_TYPES: &[(&str, Type)] = &[
    ("void", Type::VOID), ("half", Type::F16), ("float", Type::F32), ("int", Type::I32), ("uint", Type::I32),
    ("long", Type::I64), ("ulong", Type::I64),
];

/// Whether the type `name` is one that OpenCL C's builtins take.
pub(super) fn is_opencl_type(name: &str) -> bool {
    ["ocl_", "__spirv_", "memory_order", "memory_scope", "ndrange_t", "clk_profiling_info", "intel_sub_group_avc_"]
        .iter()
        .any(|start| name.starts_with(start))
}

pub(crate) fn plain(cx: &Context, name: &str) -> Type {
    cx.intern_type(TypeKind::Dialect(name, &[]))
}

pub(super) fn pipe(cx: &Context, access: u32) -> Type {
    cx.intern_type(TypeKind::Dialect(PIPE, &[cx.int_attribute(access)]))
}

/// The type that joins a sampler to an image of type `image`.
pub(super) fn sampled_image(cx: &Context, image: Type) -> Type {
    match cx.type_kind(image) {
        TypeKind::Dialect(_, parameters) => cx.intern_type(TypeKind::Dialect(SAMPLED_IMAGE, parameters)),
        _ => image,
    }
}

/// What builtins need to know of an image's type.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub(super) dim: u32,
    pub(crate) is_arrayed: bool,
    pub(super) is_multisampled: bool,
}

impl Image {
    pub(crate) fn of(cx: &Context, ty: Type) -> Option<Image> {
        let TypeKind::Dialect(IMAGE | SAMPLED_IMAGE, &[_, dim, _, arrayed, multisampled, ..]) = cx.type_kind(ty) else {
            return None;
        };
        let (is_arrayed, is_multisampled) = (cx.as_int(arrayed)? != 0, cx.as_int(multisampled)? != 0);
        Some(Image { dim: cx.as_int(dim)? as u32, is_arrayed, is_multisampled })
    }

    pub(crate) fn dimensions(self) -> u32 {
        match self.dim {
            dim::_1D | dim::Buffer => 1,
            dim::_3D => 3,
            _ => 2,
        }
    }

    /// The image operand that an integer after the coordinate is.
    pub(crate) fn index_operand(self) -> u32 {
        if self.is_multisampled { image_operands::Sample } else { image_operands::Lod }
    }
}

/// A handle's type as far as some name tells it.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub(super) ty: Type,
    /// Whether the name left the access qualifier out, so that any other hint knows better.
    pub(super) is_vague: bool,
}

impl Hint {
    pub(super) fn exact(ty: Type) -> Hint {
        Hint { ty, is_vague: false }
    }
}

/// The image called `image2d_array_depth_ro` or the like. SPIR 1.2 has neither the underscores nor the suffix.
fn image(cx: &Context, name: &str, access: Option<u32>) -> Option<Hint> {
    let (dimensions, rest) = name.strip_prefix("image")?.split_at_checked(2)?;
    let dim = match dimensions {
        "1d" if rest.contains("buffer") => dim::Buffer,
        "1d" => dim::_1D,
        "2d" => dim::_2D,
        "3d" => dim::_3D,
        _ => return None,
    };
    let access = ACCESSES.iter().find(|row| rest.ends_with(row.2)).map(|row| row.0).or(access);
    let words = ["array", "buffer", "depth", "msaa", "ro", "wo", "rw", "_"];
    words.iter().fold(rest.to_owned(), |left, word| left.replace(word, "")).is_empty().then_some(())?;
    let has = |word| u32::from(rest.contains(word));
    let numbers = [dim, has("depth"), has("array"), has("msaa"), 0, 0, access.unwrap_or(access_qualifier::ReadOnly)];
    let mut parameters = vec![cx.type_attribute(Type::VOID)];
    parameters.extend(numbers.map(|number| cx.int_attribute(number)));
    Some(Hint { ty: cx.intern_type(TypeKind::Dialect(IMAGE, &parameters)), is_vague: access.is_none() })
}

/// The handle called `__spirv_` and `name`: `Sampler`, `Pipe__0`, `Image__void_1_0_0_0_0_0_0`, `SampledImage__image2d_ro`.
fn spirv_handle(cx: &Context, name: &str) -> Option<Hint> {
    let (kind, parameters) = name.split_once("__").unwrap_or((name, ""));
    let kind = format!("spirv.{kind}");
    if PLAIN.iter().any(|row| row.0 == kind) {
        return Some(Hint::exact(plain(cx, &kind)));
    }
    if kind == SAMPLED_IMAGE && parameters.starts_with("image") {
        return image(cx, parameters, None).map(|hint| Hint { ty: sampled_image(cx, hint.ty), ..hint });
    }
    let parameter = |text: &str| match SAMPLED_TYPES.iter().find(|row| row.0 == text) {
        Some(row) => Some(cx.type_attribute(row.1)),
        None => text.parse::<u32>().ok().map(|number| cx.int_attribute(number)),
    };
    let parameters: Vec<Attribute> = parameters.split('_').map(parameter).collect::<Option<_>>()?;
    let is_handle = [IMAGE, SAMPLED_IMAGE, PIPE].contains(&kind.as_str());
    is_handle.then(|| Hint::exact(cx.intern_type(TypeKind::Dialect(&kind, &parameters))))
}

/// The handle in a mangled type, and the number of pointers that lead to it.
pub(super) fn from_mangled(cx: &Context, mangled: Mangled<'_>) -> Option<(Hint, u32)> {
    let Base::Named(name) = mangled.base else { return None };
    if let Some(name) = name.strip_prefix("__spirv_") {
        // These are mangled as pointers to structs.
        return Some((spirv_handle(cx, name)?, mangled.indirections.saturating_sub(1)));
    }
    let hint = match PLAIN.iter().find(|row| row.2 == name) {
        Some(row) => Hint::exact(plain(cx, row.0)),
        None if name == "ocl_pipe" => Hint { ty: pipe(cx, access_qualifier::ReadOnly), is_vague: true },
        None => image(cx, name.strip_prefix("ocl_")?, None)?,
    };
    Some((hint, mangled.indirections))
}

/// The handle that a kernel's `kernel_arg_*` metadata gives parameter `position`.
pub(super) fn from_metadata(cx: &Context, metadata: Attribute, position: usize) -> Option<Hint> {
    let text = |key| cx.get_items(metadata, key).get(position).and_then(|&item| cx.as_str(item));
    let keyword = text("kernel_arg_access_qual");
    let access = ACCESSES.iter().find(|row| Some(row.1) == keyword).map(|row| row.0);
    if text("kernel_arg_type_qual").is_some_and(|qualifiers| qualifiers.contains("pipe")) {
        return Some(Hint { ty: pipe(cx, access.unwrap_or(access_qualifier::ReadOnly)), is_vague: access.is_none() });
    }
    let name = text("kernel_arg_base_type").or_else(|| text("kernel_arg_type"))?;
    match PLAIN.iter().find(|row| row.1 == name) {
        Some(row) => Some(Hint::exact(plain(cx, row.0))),
        None => image(cx, name.strip_suffix("_t")?, access),
    }
}
