//! A kernel's execution modes, and what the host can ask about its arguments.

use spirula_core::{Attribute, AttributeKind, Context, Error, Function, Module, Result, Type};
use spirula_spv::{Target, decoration, execution_mode, function_parameter_attribute};

use super::decorations::with_decoration;
use super::{has, metadata, numbers};

/// Metadata whose numbers are a mode's operands, and whether it is only a hint. Missing dimensions are 1.
pub(crate) const MODES: &[(&str, u32, bool)] = &[
    ("reqd_work_group_size", execution_mode::LocalSize, false),
    ("intel_reqd_sub_group_size", execution_mode::SubgroupSize, false),
    ("work_group_size_hint", execution_mode::LocalSizeHint, true),
    ("max_work_group_size", execution_mode::MaxWorkgroupSizeINTEL, true),
    ("max_global_work_dim", execution_mode::MaxWorkDimINTEL, true),
    ("num_simd_work_items", execution_mode::NumSIMDWorkitemsINTEL, true),
];

/// The element types of `VecTypeHint`, by their codes.
pub(crate) const HINT_TYPES: &[Type] = &[Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

pub(super) fn add_execution_modes(cx: &Context, kernel: &mut Function, target: &Target) -> Result<()> {
    for &(kind, mode, is_hint) in MODES {
        let given = metadata(cx, kernel.attributes, kind);
        if given.is_empty() || (is_hint && !has(target, &execution_mode::ENUMERATION, mode)) {
            continue;
        }
        let count = execution_mode::ENUMERATION.get(mode).map_or(0, |enumerant| enumerant.parameters.len());
        let operands =
            (0..count).map(|index| given.get(index).map_or(Some(1), |&each| u32::try_from(cx.as_int(each)?).ok()));
        let words: Option<Vec<u32>> = std::iter::once(Some(mode)).chain(operands).collect();
        let words = words.filter(|_| given.len() <= count).ok_or_else(|| {
            Error::invalid(format!("`{kind}` needs at most {count} sizes, each a 32-bit number"))
                .at_location(cx, kernel.location)
                .in_symbol(cx.text(kernel.name))
        })?;
        add_mode(cx, kernel, numbers(cx, &words));
    }
    if let Some(ty) = metadata(cx, kernel.attributes, "vec_type_hint").first().and_then(|&hint| carried_type(cx, hint))
        && let Some(code) = HINT_TYPES.iter().position(|&element| element == cx.scalar_type(ty))
        && has(target, &execution_mode::ENUMERATION, execution_mode::VecTypeHint)
    {
        add_mode(
            cx,
            kernel,
            numbers(cx, &[execution_mode::VecTypeHint, cx.lanes(ty).unwrap_or(0) << 16 | code as u32]),
        );
    }
    Ok(())
}

fn carried_type(cx: &Context, attribute: Attribute) -> Option<Type> {
    match cx.attribute_kind(attribute) {
        AttributeKind::Constant(value) => Some(cx.constant(value)?.ty),
        _ => cx.as_type(attribute),
    }
}

fn add_mode(cx: &Context, kernel: &mut Function, entry: Attribute) {
    if !cx.get_items(kernel.attributes, "spv.execution_modes").contains(&entry) {
        kernel.attributes = cx.with_item(kernel.attributes, "spv.execution_modes", entry);
    }
}

/// Gives kernels the modes of `spirv.ExecutionMode`, whose nodes are a kernel, a mode and its operands.
pub(super) fn add_listed_execution_modes(module: &mut Module) -> Result<()> {
    let cx = module.context().clone();
    for &node in metadata(&cx, module.attributes, "spirv.ExecutionMode") {
        let named = cx.items(node).split_first().and_then(|(&first, mode)| match cx.attribute_kind(first) {
            AttributeKind::Constant(address) if !mode.is_empty() => Some((cx.symbol(address)?, mode)),
            _ => None,
        });
        let (name, mode) =
            named.ok_or_else(|| Error::invalid("a node of `spirv.ExecutionMode` needs a kernel and a mode"))?;
        if let Some(index) = module.function_index(name) {
            add_mode(&cx, &mut module.functions_mut()[index], cx.array_attribute(mode));
        }
    }
    Ok(())
}

/// Names and qualifies the parameters from `kernel_arg_*`, and gives the strings in which drivers look for the source's
/// type names: `kernel_arg_type.NAME.float*,int,`.
pub(super) fn describe_arguments(cx: &Context, kernel: &mut Function, target: &Target) -> Vec<Attribute> {
    let (attributes, parameters) = (kernel.attributes, cx.signature(kernel.ty).1);
    let texts = |kind| {
        let texts: Option<Vec<&str>> = metadata(cx, attributes, kind).iter().map(|&each| cx.as_str(each)).collect();
        texts.filter(|texts| texts.len() == parameters.len()).unwrap_or_default()
    };
    let mut dictionaries: Vec<Attribute> =
        (0..parameters.len()).map(|index| kernel.parameter_attributes(cx, index)).collect();
    for (dictionary, name) in dictionaries.iter_mut().zip(texts("kernel_arg_name")) {
        *dictionary = cx.with(*dictionary, "name", cx.str_attribute(name));
    }
    let qualifiers = if target.is_vulkan() { Vec::new() } else { texts("kernel_arg_type_qual") };
    for ((dictionary, qualifiers), _) in
        dictionaries.iter_mut().zip(qualifiers).zip(parameters).filter(|(_, ty)| cx.is_pointer(**ty))
    {
        for qualifier in qualifiers.split(' ') {
            let words: &[u32] = match qualifier {
                "volatile" => &[decoration::Volatile],
                "restrict" => &[decoration::FuncParamAttr, function_parameter_attribute::NoAlias],
                _ => continue,
            };
            *dictionary = with_decoration(cx, *dictionary, numbers(cx, words));
        }
    }
    kernel.set_parameter_attributes(cx, &dictionaries);
    let string = |kind| {
        let texts = texts(kind);
        let is_wanted = !target.is_vulkan() && texts.iter().any(|text| !text.is_empty());
        is_wanted.then(|| cx.str_attribute(&format!("{kind}.{}.{},", cx.text(kernel.name), texts.join(","))))
    };
    ["kernel_arg_type", "kernel_arg_type_qual"].into_iter().filter_map(string).collect()
}
