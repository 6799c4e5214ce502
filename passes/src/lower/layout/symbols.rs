//! The types of variables, of arguments that are passed in memory, and of kernel arguments.

use spirula_core::{
    Attribute, Body, Builder, Context, Error, Function, Global, Module, Op, Region, Result, Type, TypeKind,
};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, decoration, function_parameter_attribute as parameter, pseudo};

use super::addresses::{element_of, is_legal_index};
use super::constants::Initializers;
use super::forms::Forms;
use super::index_type;

pub(super) fn convert(forms: &Forms<'_>, module: &mut Module) -> Result<()> {
    let (cx, mut initializers) = (forms.cx, Initializers::new(forms));
    for global in module.globals_mut() {
        convert_global(forms, &mut initializers, global)
            .map_err(|error| error.at_location(cx, global.location).in_symbol(cx.text(global.name)))?;
    }
    for function in module.functions_mut() {
        convert_copied_parameters(forms, function)
            .and_then(|()| if function.is_kernel { convert_kernel(forms, function) } else { Ok(()) })
            .map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(function.name)))?;
    }
    Ok(())
}

fn convert_global(forms: &Forms<'_>, initializers: &mut Initializers<'_>, global: &mut Global) -> Result<()> {
    let (cx, old) = (forms.cx, global.ty);
    if !matches!(cx.type_kind(global.pointer_type), TypeKind::Pointer(space) if space != space::INPUT) {
        return Ok(());
    }
    global.initializer = global.initializer.map(|value| initializers.convert(value)).transpose()?;
    global.ty = match global.initializer.and_then(|value| cx.constant(value)) {
        Some(constant) => constant.ty,
        None if forms.suits_variable(old) => old,
        None => forms.storage(old)?,
    };
    if global.ty != old {
        global.attributes = forms.with_alignment(global.attributes, old);
    }
    Ok(())
}

pub(super) fn is_legal_alloca(forms: &Forms<'_>, body: &Body, op: Op) -> bool {
    let count = body.operands(op)[0];
    forms.suits_variable(element_of(forms.cx, body, op))
        && (count.is_constant() || is_legal_index(forms, body.type_of(forms.cx, count)))
}

pub(super) fn convert_alloca(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op) -> Result<()> {
    let (cx, element, count) = (forms.cx, element_of(forms.cx, builder.body, op), builder.body.operands(op)[0]);
    if !forms.suits_variable(element) {
        let attributes = forms.with_alignment(builder.body.attributes(op), element);
        builder.body.set_attributes(op, cx.with(attributes, "element", cx.type_attribute(forms.storage(element)?)));
    }
    if !count.is_constant() && !is_legal_index(forms, builder.type_of(count)) {
        let count = builder.op(pseudo::JoinBits, index_type(forms.target, forms.layout), &[count]);
        builder.body.set_operands(op, &[count]);
    }
    Ok(())
}

/// Drivers take only a struct by value. The host sets a kernel's argument by its size, so that must stay exact.
fn copied_type(forms: &Forms<'_>, ty: Type, is_kernel: bool) -> Result<Type> {
    let (cx, size) = (forms.cx, forms.layout.size(forms.cx, ty));
    if is_kernel && forms.storage_size(ty)? != size {
        return Err(Error::unsupported(format!("the target has no kernel argument of {size} bytes"))
            .with_help("pad the argument to a multiple of 4 bytes"));
    }
    Ok(cx.struct_type(&[forms.storage(ty)?]))
}

/// `attributes` of a pointer parameter, with the alignment of `ty` unless they state one.
fn with_aligned_pointee(forms: &Forms<'_>, attributes: Attribute, ty: Type) -> Attribute {
    let (cx, aligned) = (forms.cx, forms.with_alignment(attributes, ty));
    if forms.target.is_vulkan() || spv::find_decoration(cx, attributes, decoration::Alignment).is_some() {
        return aligned;
    }
    spv::decorate(cx, aligned, &[decoration::Alignment, forms.align_of(aligned, ty).min(1 << 31) as u32])
}

fn convert_copied_parameters(forms: &Forms<'_>, function: &mut Function) -> Result<()> {
    let cx = forms.cx;
    let old = cx.get_items(function.attributes, "parameters");
    let convert = |&attributes: &Attribute| {
        let is_odd = |key| Some((key, cx.get_type(attributes, key).filter(|&ty| forms.plain(ty).is_none())?));
        let Some((key, ty)) = ["byval", "sret"].into_iter().find_map(is_odd) else { return Ok(attributes) };
        let copied = cx.type_attribute(copied_type(forms, ty, function.is_kernel)?);
        Ok(cx.with(with_aligned_pointee(forms, attributes, ty), key, copied))
    };
    let converted = old.iter().map(convert).collect::<Result<Vec<_>>>()?;
    if converted != old {
        function.set_parameter_attributes(cx, &converted);
    }
    Ok(())
}

/// A narrow integer arrives in the integer of its size. Anything else arrives as a struct of its size, and is loaded.
fn convert_kernel(forms: &Forms<'_>, kernel: &mut Function) -> Result<()> {
    let cx = forms.cx;
    let (result, old_types) = cx.signature(kernel.ty);
    let is_passed = |ty: Type| forms.is_direct(ty) || cx.is_pointer(ty);
    if old_types.iter().all(|&ty| is_passed(ty)) {
        return Ok(());
    }
    let mut types = old_types.to_vec();
    let mut dictionaries: Vec<Attribute> =
        (0..types.len()).map(|index| kernel.parameter_attributes(cx, index)).collect();
    for (ty, attributes) in types.iter_mut().zip(&mut dictionaries).filter(|(ty, _)| !is_passed(**ty)) {
        let size = forms.layout.size(cx, *ty);
        let integer = forms.widest_integer(size).filter(|found| found.1 == size);
        if let (TypeKind::Int(_), Some((integer, _))) = (cx.type_kind(*ty), integer) {
            *ty = integer;
            continue;
        }
        let named = cx.get(*attributes, "name").map_or(Attribute::EMPTY, |name| cx.dictionary(&[("name", name)]));
        let copied = cx.type_attribute(copied_type(forms, *ty, true)?);
        *attributes = cx.with(with_aligned_pointee(forms, named, *ty), "byval", copied);
        if !forms.target.is_vulkan() {
            *attributes = spv::decorate(cx, *attributes, &[decoration::FuncParamAttr, parameter::ByVal]);
        }
        *ty = Type::PTR;
    }
    kernel.ty = cx.function_type(result, &types);
    kernel.set_parameter_attributes(cx, &dictionaries);
    if let Some(body) = &mut kernel.body {
        receive_arguments(cx, body, &types);
    }
    Ok(())
}

/// Gives the parameters `types`, and starts the body with what makes their old values from them.
fn receive_arguments(cx: &Context, body: &mut Body, types: &[Type]) {
    let Some(&entry) = body.blocks(Region::ROOT).first() else { return };
    let (mut parameters, rest) = (body.parameters().to_vec(), std::mem::take(body.ops_mut(entry)));
    let mut builder = Builder::new(cx, body, Region::ROOT, entry);
    for (parameter, &ty) in parameters.iter_mut().zip(types) {
        let old_type = builder.type_of(*parameter);
        if old_type != ty {
            let old = std::mem::replace(parameter, builder.body.add_argument(entry, ty));
            let value =
                builder.op(if ty == Type::PTR { llvm::Load } else { pseudo::JoinBits }, old_type, &[*parameter]);
            builder.body.replace(old, value);
        }
    }
    body.set_arguments(entry, &parameters);
    body.ops_mut(entry).extend(rest);
    body.resolve_all();
}
