//! The metadata that clang gives kernels, and the Khronos translator's for all other decorations and modes.

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, AttributeKind, Context, Function, Module, Type, TypeKind};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, decoration, execution_mode, source_language};

use super::mangle::{ImageName, number_name};
use crate::lower::builtins::handles::{ACCESSES, PLAIN};
use crate::lower::interface::{HINT_TYPES, MODES};

const SPV_KEYS: &[&str] =
    &["spv.decorations", "spv.execution_modes", "spv.source", "spv.strings", "pointees", "result_pointee"];

fn attach(cx: &Context, attributes: Attribute, kind: &str, items: &[Attribute]) -> Attribute {
    if items.is_empty() {
        return attributes;
    }
    let all = cx.get(attributes, "llvm.metadata").unwrap_or(Attribute::EMPTY);
    cx.with(attributes, "llvm.metadata", cx.with(all, kind, cx.array_attribute(items)))
}

/// `attributes` without those of the `spv` dialect, and with its decorations but `skipped` as metadata.
pub(super) fn attach_decorations(cx: &Context, attributes: Attribute, skipped: &[u32]) -> Attribute {
    if attributes == Attribute::EMPTY {
        return attributes;
    }
    let is_kept = |entry: &Attribute| {
        let kind = cx.items(*entry).first().and_then(|&kind| cx.as_int(kind));
        !skipped.iter().any(|&skipped| kind == Some(skipped.into()))
    };
    let kept: Vec<Attribute> = cx.get_items(attributes, "spv.decorations").iter().copied().filter(is_kept).collect();
    attach(cx, SPV_KEYS.iter().fold(attributes, |rest, key| cx.without(rest, key)), "spirv.Decorations", &kept)
}

pub(super) fn write(module: &mut Module) {
    let cx = &module.context().clone();
    let strings = cx.get_items(module.attributes, "spv.strings").iter().filter_map(|&text| cx.as_str(text));
    // `kernel_arg_type.NAME.float*,int,`, by all before the list.
    let lists: FxHashMap<&str, &str> = strings.filter_map(|text| text.rsplit_once('.')).collect();
    let mut other_modes = Vec::new();
    for function in module.functions_mut() {
        if function.is_kernel {
            describe_arguments(cx, function, &lists);
            other_modes.extend(attach_modes(cx, function));
        }
        let decorations = |&parameter: &Attribute| cx.array_attribute(cx.get_items(parameter, "spv.decorations"));
        let listed: Vec<Attribute> = cx.get_items(function.attributes, "parameters").iter().map(decorations).collect();
        if listed.iter().any(|&list| !cx.items(list).is_empty()) {
            function.attributes = attach(cx, function.attributes, "spirv.ParameterDecorations", &listed);
        }
        function.attributes = attach_decorations(cx, function.attributes, &[]);
        let Some(body) = &mut function.body else { continue };
        for variable in body.root_ops().filter(|&op| body.kind(op) == llvm::Alloca).collect::<Vec<_>>() {
            body.set_attributes(variable, attach_decorations(cx, body.attributes(variable), &[]));
        }
    }
    for global in module.globals_mut() {
        global.attributes = attach_decorations(cx, global.attributes, &[decoration::BuiltIn]);
    }
    let mut attributes = attach(cx, module.attributes, "spirv.ExecutionMode", &other_modes);
    if let source @ &[language, version] = cx.get_items(attributes, "spv.source") {
        attributes = attach(cx, attributes, "spirv.Source", &[cx.array_attribute(source)]);
        if let (true, Some(version @ 1..)) =
            (cx.as_int(language) == Some(source_language::OpenCL_C.into()), cx.as_int(version))
        {
            let parts = [version / 100_000, version / 1000 % 100].map(|part| cx.int_attribute(part));
            attributes = attach(cx, attributes, "opencl.ocl.version", &[cx.array_attribute(&parts)]);
        }
    }
    module.attributes = attach_decorations(cx, attributes, &[]);
}

/// Attaches the execution modes that clang has metadata for, and gives the others as nodes of `spirv.ExecutionMode`.
fn attach_modes(cx: &Context, kernel: &mut Function) -> Vec<Attribute> {
    let constant = |value| cx.intern_attribute(AttributeKind::Constant(value));
    let mut others = Vec::new();
    for entry in cx.get_items(kernel.attributes, "spv.execution_modes").iter().map(|&entry| cx.items(entry)) {
        let number =
            |position: usize| entry.get(position).and_then(|&item| cx.as_int(item)).map(|number| number as u32);
        let hint = number(1).filter(|_| number(0) == Some(execution_mode::VecTypeHint)).and_then(|code| {
            let (&element, lanes) = (HINT_TYPES.get(code as usize & 0xffff)?, code >> 16);
            Some(if lanes > 1 { cx.vector_type(element, lanes) } else { element })
        });
        if let Some(&(kind, ..)) = MODES.iter().find(|row| Some(row.1) == number(0)) {
            kernel.attributes = attach(cx, kernel.attributes, kind, &entry[1..]);
        } else if let Some(ty) = hint {
            let is_signed = cx.int_attribute(cx.int_width(ty).is_some());
            kernel.attributes = attach(cx, kernel.attributes, "vec_type_hint", &[constant(cx.undef(ty)), is_signed]);
        } else {
            others.push(cx.array_attribute(&[&[constant(kernel.address(cx))], entry].concat()));
        }
    }
    others
}

/// What `clGetKernelArgInfo` tells of a parameter.
struct Description {
    space: u32,
    access: &'static str,
    ty: String,
    qualifiers: String,
}

impl Description {
    fn of(cx: &Context, ty: Type, attributes: Attribute) -> Description {
        let plain = |ty| Description {
            space: space::PRIVATE,
            access: "none",
            ty: type_name(cx, ty),
            qualifiers: String::new(),
        };
        match (cx.type_kind(ty), cx.get_type(attributes, "byval")) {
            (_, Some(passed)) => plain(passed),
            (TypeKind::Pointer(space), _) => {
                let qualifiers = [
                    ("restrict", cx.get(attributes, "noalias").is_some()),
                    ("const", space == space::CONSTANT || cx.get(attributes, "readonly").is_some()),
                    ("volatile", spv::find_decoration(cx, attributes, decoration::Volatile).is_some()),
                ];
                let qualifiers: Vec<&str> = qualifiers.iter().filter(|each| each.1).map(|each| each.0).collect();
                let ty = type_name(cx, cx.get_type(attributes, "pointee").unwrap_or(Type::VOID)) + "*";
                Description { space, access: "none", ty, qualifiers: qualifiers.join(" ") }
            }
            (TypeKind::Dialect(name @ ("spirv.Image" | "spirv.Pipe"), parameters), _) => {
                let stated = parameters.last().and_then(|&access| cx.as_int(access));
                let access = ACCESSES.iter().find(|row| Some(row.0.into()) == stated).map_or("none", |row| row.1);
                let qualifiers = if name == "spirv.Pipe" { "pipe" } else { "" }.into();
                Description { space: space::GLOBAL, access, qualifiers, ..plain(ty) }
            }
            _ => plain(ty),
        }
    }
}

/// The nearest type of OpenCL C. Integers are taken to be signed.
fn type_name(cx: &Context, ty: Type) -> String {
    let image = || ImageName::of(cx, ty).map(|image| image.stem + "_t");
    number_name(cx, ty, false).or_else(image).unwrap_or_else(|| match cx.type_kind(ty) {
        TypeKind::Int(1) => "bool".into(),
        TypeKind::Pointer(_) => "void*".into(),
        TypeKind::Struct { attributes, .. } => {
            let name = cx.get_str(attributes, "name").unwrap_or("struct.anon");
            name.replacen('.', " ", usize::from(name.starts_with("struct.") || name.starts_with("union.")))
        }
        TypeKind::Dialect(name, _) => PLAIN.iter().find(|row| row.0 == name).map_or("void", |row| row.1).into(),
        _ => "void".into(),
    })
}

/// Attaches `kernel_arg_*`. `lists` has the source's own spellings, where the module's strings keep them.
fn describe_arguments(cx: &Context, kernel: &mut Function, lists: &FxHashMap<&str, &str>) {
    let types = cx.signature(kernel.ty).1.iter().enumerate();
    let parameters: Vec<_> = types.map(|(index, &ty)| (ty, kernel.parameter_attributes(cx, index))).collect();
    let described: Vec<_> = parameters.iter().map(|&(ty, attributes)| Description::of(cx, ty, attributes)).collect();
    let column = |kind: &str, text: fn(&Description) -> &str| {
        let stated = lists.get(format!("{kind}.{}", cx.text(kernel.name)).as_str());
        let stated = stated.map(|list| list.split_terminator(',').collect::<Vec<_>>());
        let texts = stated
            .filter(|texts| texts.len() == described.len())
            .unwrap_or_else(|| described.iter().map(text).collect());
        texts.into_iter().map(|text| cx.str_attribute(text)).collect::<Vec<_>>()
    };
    let names: Option<Vec<Attribute>> = parameters.iter().map(|&(_, attributes)| cx.get(attributes, "name")).collect();
    let columns = [
        ("kernel_arg_addr_space", described.iter().map(|each| cx.int_attribute(each.space)).collect()),
        ("kernel_arg_access_qual", column("kernel_arg_access_qual", |each| each.access)),
        ("kernel_arg_type", column("kernel_arg_type", |each| &each.ty)),
        ("kernel_arg_base_type", column("kernel_arg_base_type", |each| &each.ty)),
        ("kernel_arg_type_qual", column("kernel_arg_type_qual", |each| &each.qualifiers)),
    ];
    // A kernel without parameters has these too, empty.
    let attached = columns.into_iter().chain(names.map(|names| ("kernel_arg_name", names)));
    let entries: Vec<_> = attached.map(|(kind, items)| (kind, cx.array_attribute(&items))).collect();
    kernel.attributes = cx.with(kernel.attributes, "llvm.metadata", cx.dictionary(&entries));
}
