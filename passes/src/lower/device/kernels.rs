//! `choose-kernels` applies what the user has said of kernels: which functions they are, how large their work-groups
//! are, and how they take a memref.
//!
//! ```text
//! function @k : fn(ptr<1>, ptr<1>, i64, i64, i64)   ⇒   kernel @k : fn(ptr<1>) {reqd_work_group_size = [64, 1, 1]}
//! ```

use spirula_core::{Attribute, Context, Error, ErrorKind, Function, Linkage, Module, Name, Region, Result, Type};

use crate::analysis::SymbolGraph;
use crate::manager::Session;

const WORKGROUP_SIZE: &str = "reqd_work_group_size";

pub(crate) fn choose(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, options) = (&module.context().clone(), &session.input);
    module.functions().iter().try_for_each(|function| refuse_shader(cx, function))?;
    adopt_annotations(module);
    options.kernels.iter().try_for_each(|name| make_kernel(module, name))?;
    for kernel in module.functions_mut().iter_mut().filter(|function| function.is_kernel) {
        let size = size_from_nvvm(cx, kernel).or(options.workgroup_size);
        if let (None, Some(size)) = (stated_workgroup_size(cx, kernel), size) {
            set_metadata(cx, kernel, WORKGROUP_SIZE, &size);
        }
        if options.bare_pointers {
            pass_bare_pointers(cx, kernel);
        }
    }
    Ok(())
}

/// The operands of the function's metadata `kind`.
pub(crate) fn metadata<'cx>(cx: &'cx Context, function: &Function, kind: &str) -> &'cx [Attribute] {
    cx.get(function.attributes, "llvm.metadata").map_or(&[], |all| cx.get_items(all, kind))
}

pub(super) fn set_metadata(cx: &Context, function: &mut Function, kind: &str, numbers: &[u32]) {
    let all = cx.get(function.attributes, "llvm.metadata").unwrap_or(Attribute::EMPTY);
    let numbers: Vec<_> = numbers.iter().map(|&number| cx.int_attribute(number)).collect();
    function.attributes =
        cx.with(function.attributes, "llvm.metadata", cx.with(all, kind, cx.array_attribute(&numbers)));
}

pub(super) fn stated_workgroup_size(cx: &Context, kernel: &Function) -> Option<[u32; 3]> {
    let sizes = metadata(cx, kernel, WORKGROUP_SIZE);
    let size = |axis: usize| sizes.get(axis).and_then(|&size| u32::try_from(cx.as_int(size)?).ok()).unwrap_or(1);
    (!sizes.is_empty()).then(|| [0, 1, 2].map(size))
}

/// One of LLVM's string attributes.
pub(crate) fn string_attribute<'cx>(cx: &'cx Context, function: &Function, key: &str) -> Option<&'cx str> {
    cx.get_str(cx.get(function.attributes, "llvm.attributes")?, key)
}

fn refuse_shader(cx: &Context, function: &Function) -> Result<()> {
    let Some(stage) = string_attribute(cx, function, "hlsl.shader") else { return Ok(()) };
    Err(Error::unsupported(format!("HLSL's shader stages are not supported, and this is a {stage} shader"))
        .with_help("write a kernel in OpenCL C, CUDA, HIP or C; DXC compiles HLSL to SPIR-V")
        .at_location(cx, function.location)
        .in_symbol(cx.text(function.name)))
}

/// Before LLVM 21, and still in front ends that write text, a node of `nvvm.annotations` is what marks a kernel.
fn adopt_annotations(module: &mut Module) {
    let cx = module.context().clone();
    let nodes = cx.get(module.attributes, "llvm.metadata").map_or(&[][..], |all| cx.get_items(all, "nvvm.annotations"));
    for &node in nodes {
        let Some((&subject, pairs)) = cx.items(node).split_first() else { continue };
        let is_kernel =
            pairs.chunks_exact(2).any(|pair| cx.as_str(pair[0]) == Some("kernel") && cx.as_int(pair[1]) == Some(1));
        if let (true, spirula_core::AttributeKind::Constant(address)) = (is_kernel, cx.attribute_kind(subject))
            && let Some(index) = cx.symbol(address).and_then(|name| module.function_index(name))
        {
            module.functions_mut()[index].is_kernel = true;
        }
    }
}

fn size_from_nvvm(cx: &Context, kernel: &Function) -> Option<[u32; 3]> {
    let mut sizes = string_attribute(cx, kernel, "nvvm.reqntid")?.split(',');
    Some([(); 3].map(|()| sizes.next().and_then(|size| size.trim().parse().ok()).unwrap_or(1)))
}

fn make_kernel(module: &mut Module, wanted: &str) -> Result<()> {
    let cx = module.context().clone();
    let name = find_function(module, wanted)?;
    let name = rename_unless_mentioned(module, name, cx.name(wanted))?;
    let Some(index) = module.function_index(name) else { return Ok(()) };
    let kernel = &mut module.functions_mut()[index];
    let result = cx.signature(kernel.ty).0;
    if result != Type::VOID {
        return Err(Error::unsupported(format!(
            "a kernel cannot return a value, and this returns `{}`",
            cx.display_type(result)
        ))
        .with_help("store the result through a pointer parameter")
        .at_location(&cx, kernel.location)
        .in_symbol(cx.text(name)));
    }
    (kernel.is_kernel, kernel.linkage) = (true, Linkage::External);
    Ok(())
}

/// The function that is defined with the name `wanted`, or else the only one that has it in C++.
fn find_function(module: &Module, wanted: &str) -> Result<Name> {
    let cx = module.context();
    // One that could not be imported has lost its body, and its own error says why.
    let is_defined = |function: &&Function| function.body.is_some() || cx.get(function.attributes, "refusal").is_some();
    let defined = || module.functions().iter().filter(is_defined).map(|function| function.name);
    let mangled = format!("_Z{}{wanted}", wanted.len());
    let overloads: Vec<Name> = defined().filter(|&name| cx.text(name).starts_with(&mangled)).collect();
    match (defined().find(|&name| cx.text(name) == wanted), &overloads[..]) {
        (Some(name), _) | (None, &[name]) => Ok(name),
        (None, []) => {
            Err(Error::new(ErrorKind::Usage, format!("`--kernel` names `{wanted}`, which the module does not define"))
                .with_suggestion(wanted, defined().map(|name| cx.text(name)))
                .with_help("keep its name with `extern \"C\"`, or in Rust with `#[no_mangle]`"))
        }
        (None, _) => {
            let names: Vec<&str> = overloads.iter().map(|&name| cx.text(name)).collect();
            Err(Error::invalid(format!("several functions are called `{wanted}`"))
                .with_help(format!("give `--kernel` one of {}", names.join(", "))))
        }
    }
}

/// Gives the name that the function `old` has afterwards.
fn rename_unless_mentioned(module: &mut Module, old: Name, new: Name) -> Result<Name> {
    if module.has_symbol(new) {
        return Ok(old);
    }
    let Some(mut renamed) = module.function(old).cloned() else { return Ok(old) };
    renamed.name = new;
    module.add_function(renamed)?;
    let graph = SymbolGraph::new(module);
    let symbols = module.functions().iter().map(|f| f.name).chain(module.globals().iter().map(|g| g.name));
    let is_mentioned = symbols.into_iter().any(|symbol| graph.mentions(symbol).contains(&old));
    match module.function_index(old) {
        Some(index) if is_mentioned => module.functions_mut()[index].is_kernel = false,
        _ => module.retain_symbols(|name| name != old),
    }
    Ok(new)
}

/// The offset, sizes and strides of a memref whose type fixes them all.
fn fixed_descriptor(cx: &Context, parameter: Attribute) -> Option<Vec<i64>> {
    let memref = cx.get(parameter, "memref").filter(|&memref| cx.get(memref, "bare").is_none())?;
    let numbers =
        [&[cx.get(memref, "offset")?], cx.get_items(memref, "sizes"), cx.get_items(memref, "strides")].concat();
    numbers.into_iter().map(|number| cx.as_int(number)).collect()
}

/// Keeps only the first parameter of each memref of static shape. The second is the same pointer, and the rest are known.
fn pass_bare_pointers(cx: &Context, kernel: &mut Function) {
    let count = cx.signature(kernel.ty).1.len();
    let dictionaries: Vec<_> = (0..count).map(|index| kernel.parameter_attributes(cx, index)).collect();
    let Some(body) = &mut kernel.body else { return };
    let (old, mut kept, mut kept_dictionaries) = (body.parameters().to_vec(), Vec::new(), Vec::new());
    let mut position = 0;
    while let Some((&parameter, &dictionary)) = old.get(position).zip(dictionaries.get(position)) {
        position += 1;
        let numbers =
            fixed_descriptor(cx, dictionary).map(|numbers| numbers.into_iter().map(|n| cx.signed_int(Type::I64, n)));
        let values: Vec<_> = numbers.map_or_else(Vec::new, |numbers| [parameter].into_iter().chain(numbers).collect());
        let has_type = |(&other, &value)| body.type_of(cx, other) == body.type_of(cx, value);
        let others =
            old.get(position..position + values.len()).filter(|others| others.iter().zip(&values).all(has_type));
        kept.push(parameter);
        kept_dictionaries.push(match (others, cx.get(dictionary, "memref")) {
            (Some(others @ [_, ..]), Some(memref)) => {
                others.iter().zip(values).for_each(|(&other, value)| body.replace(other, value));
                position += others.len();
                cx.with(dictionary, "memref", cx.with(memref, "bare", Attribute::UNIT))
            }
            _ => dictionary,
        });
    }
    if kept.len() < old.len() {
        body.set_arguments(body.blocks(Region::ROOT)[0], &kept);
        body.resolve_all();
        let types: Vec<Type> = kept.iter().map(|&parameter| body.type_of(cx, parameter)).collect();
        kernel.ty = cx.function_type(cx.signature(kernel.ty).0, &types);
        kernel.set_parameter_attributes(cx, &kept_dictionaries);
    }
}
