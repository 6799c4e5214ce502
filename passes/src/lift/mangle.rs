//! Itanium-mangled names, as clang gives them to OpenCL C's overloads.

use spirula_core::{Attribute, Context, FloatKind, Type, TypeKind};
use spirula_spv::dim;

use super::Builtins;
use crate::lower::builtins::handles::{ACCESSES, IMAGE, PLAIN};

/// Each number type with its name in OpenCL C, and its codes when it is signed and unsigned.
const NUMBERS: &[(Type, &str, &str, &str)] = &[
    (Type::I8, "char", "c", "h"),
    (Type::I16, "short", "s", "t"),
    (Type::I32, "int", "i", "j"),
    (Type::I64, "long", "l", "m"),
    (Type::F16, "half", "Dh", "Dh"),
    (Type::F32, "float", "f", "f"),
    (Type::F64, "double", "d", "d"),
];

/// The name of a scalar or vector type, if OpenCL C has it: `uint4`.
pub(super) fn number_name(cx: &Context, ty: Type, is_unsigned: bool) -> Option<String> {
    let (_, name, ..) = NUMBERS.iter().find(|row| row.0 == cx.scalar_type(ty))?;
    let sign = if is_unsigned && cx.int_width(ty).is_some() { "u" } else { "" };
    match cx.lanes(ty) {
        None => Some(format!("{sign}{name}")),
        Some(lanes @ (2 | 3 | 4 | 8 | 16)) => Some(format!("{sign}{name}{lanes}")),
        Some(_) => None,
    }
}

/// An image type of OpenCL C.
pub(super) struct ImageName {
    /// `image2d_array_depth`.
    pub(super) stem: String,
    pub(super) access: &'static (u32, &'static str, &'static str),
    pub(super) is_depth: bool,
}

impl ImageName {
    pub(super) fn of(cx: &Context, ty: Type) -> Option<ImageName> {
        let TypeKind::Dialect(IMAGE, [sampled, numbers @ ..]) = cx.type_kind(ty) else { return None };
        let numbers: Vec<u32> = numbers.iter().filter_map(|&number| Some(cx.as_int(number)? as u32)).collect();
        let (Some(Type::VOID), &[dim, depth, arrayed, multisampled, 0, 0, access]) =
            (cx.as_type(*sampled), &numbers[..])
        else {
            return None;
        };
        let shape = match (dim, depth, arrayed, multisampled) {
            (dim::_1D, 0, 0 | 1, 0) => "1d",
            (dim::Buffer, 0, 0, 0) => "1d_buffer",
            (dim::_2D, 0 | 1, 0 | 1, 0 | 1) => "2d",
            (dim::_3D, 0, 0, 0) => "3d",
            _ => return None,
        };
        let words = [(arrayed, "_array"), (multisampled, "_msaa"), (depth, "_depth")];
        let stem = ["image", shape].into_iter().chain(words.iter().filter(|word| word.0 == 1).map(|word| word.1));
        Some(ImageName {
            stem: stem.collect(),
            access: ACCESSES.iter().find(|row| row.0 == access)?,
            is_depth: depth == 1,
        })
    }
}

/// The mangled name of a handle that OpenCL C has.
fn opencl_handle(cx: &Context, ty: Type) -> Option<String> {
    match cx.type_kind(ty) {
        TypeKind::Dialect("spirv.Pipe", _) => Some("ocl_pipe".into()),
        TypeKind::Dialect(name, []) => PLAIN.iter().find(|row| row.0 == name).map(|row| row.2.into()),
        _ => ImageName::of(cx, ty).map(|image| format!("ocl_{}{}", image.stem, image.access.2)),
    }
}

/// Whether OpenCL C's builtins take values of `ty`.
pub(super) fn is_opencl_type(cx: &Context, ty: Type) -> bool {
    cx.is_pointer(ty) || number_name(cx, ty, false).is_some() || opencl_handle(cx, ty).is_some()
}

/// A type as a mangled name spells it: its parts from the outside in. Each tail of them is a type of its own, which
/// later parameters refer back to.
#[derive(Clone)]
pub(super) struct SourceType(Vec<String>);

impl SourceType {
    /// The type of a value. A pointer's pointee is taken to be `char`.
    pub(super) fn of(cx: &Context, ty: Type, is_unsigned: bool, builtins: Builtins) -> SourceType {
        if let Some(&(.., signed, unsigned)) = NUMBERS.iter().find(|row| row.0 == ty) {
            return SourceType::code(if is_unsigned { unsigned } else { signed });
        }
        let inner = |ty| SourceType::of(cx, ty, is_unsigned, builtins);
        match cx.type_kind(ty) {
            TypeKind::Void => SourceType::code("v"),
            TypeKind::Int(1) => SourceType::code("b"),
            TypeKind::Int(width) => SourceType::code(&format!("D{}{width}_", if is_unsigned { 'U' } else { 'B' })),
            TypeKind::Float(FloatKind::BFloat) => SourceType::code("DF16b"),
            TypeKind::Vector(element, lanes) => inner(element).within(format!("Dv{lanes}_")),
            TypeKind::Array(element, length) => inner(element).within(format!("A{length}_")),
            TypeKind::Pointer(space) => inner(Type::I8).pointed_to(space, ""),
            TypeKind::Dialect(name, parameters) => match opencl_handle(cx, ty).filter(|_| builtins == Builtins::OpenCl)
            {
                Some(name) => SourceType::named(&name),
                None => spirv_handle(cx, name, parameters),
            },
            _ => SourceType::named("structtype"),
        }
    }

    fn code(code: &str) -> SourceType {
        SourceType(vec![code.into()])
    }

    pub(super) fn ellipsis() -> SourceType {
        SourceType::code("z")
    }

    /// A struct, an enumeration or an opaque type.
    pub(super) fn named(name: &str) -> SourceType {
        SourceType(vec![format!("{}{name}", name.len())])
    }

    fn within(mut self, part: String) -> SourceType {
        self.0.insert(0, part);
        self
    }

    pub(super) fn atomic(self) -> SourceType {
        self.within("U7_Atomic".into())
    }

    /// A pointer to this type in `space`, with `qualifiers` from `V` and `K`. The private address space is not spelt,
    /// and still makes a type of its own.
    pub(super) fn pointed_to(self, space: u32, qualifiers: &str) -> SourceType {
        let space = if space == 0 { String::new() } else { format!("U{}AS{space}", 3 + space.ilog10()) };
        self.within(space + qualifiers).within("P".into())
    }
}

/// The Khronos translator spells a handle as a pointer to a struct with the parameters in its name.
fn spirv_handle(cx: &Context, name: &str, parameters: &[Attribute]) -> SourceType {
    let kind = name.strip_prefix("spirv.").unwrap_or(name);
    let mut text = format!("__spirv_{kind}{}", if parameters.is_empty() { "" } else { "_" });
    for &parameter in parameters {
        let spelt = match cx.as_int(parameter) {
            Some(number) => Some(number.to_string()),
            None => cx.as_type(parameter).and_then(|ty| number_name(cx, ty, false)),
        };
        text = format!("{text}_{}", spelt.as_deref().unwrap_or("void"));
    }
    let space = match kind {
        "Sampler" => 2,
        "Event" | "DeviceEvent" | "Queue" | "ReserveId" => 0,
        _ => 1,
    };
    SourceType::named(&text).pointed_to(space, "")
}

/// The symbol of the overload of `name` with these parameters.
pub(super) fn mangle(name: &str, parameters: &[SourceType]) -> String {
    let mut symbol = format!("_Z{}{name}{}", name.len(), if parameters.is_empty() { "v" } else { "" });
    let mut seen: Vec<&[String]> = Vec::new();
    for SourceType(parts) in parameters {
        let earlier = |start: usize| Some((start, seen.iter().position(|&tail| tail == &parts[start..])?));
        let substitution = (0..parts.len()).find_map(earlier);
        let new = substitution.map_or(parts.len(), |(start, _)| start);
        symbol.extend(parts[..new].iter().map(String::as_str));
        symbol.extend(substitution.map(|(_, position)| reference(position)));
        // The language's own types are never referred back to, as their codes are as short.
        let is_own = |tail: &[String]| matches!(tail, [code] if !code.starts_with(|c: char| c.is_ascii_digit()));
        seen.extend((0..new).rev().map(|start| &parts[start..]).filter(|tail| !is_own(tail)));
    }
    symbol
}

/// `S_`, `S0_`, … `SZ_`, `S10_`, …
fn reference(position: usize) -> String {
    let number = position.checked_sub(1).map(|number| num_bigint::BigUint::from(number).to_str_radix(36));
    format!("S{}_", number.unwrap_or_default().to_uppercase())
}
