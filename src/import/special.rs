//! The symbols that are neither variables nor functions: aliases, and the lists with appending linkage.

use spirula_core::{Attribute, AttributeKind, Error, Linkage, Module, Name, Result, Value};
use spirula_passes::Architecture;

fn is_for_another_target(module: &Module) -> bool {
    module.context().get_str(module.attributes, "llvm.triple").and_then(Architecture::of).is_some()
}

/// Exports what an alias stands for under the alias's name too. SPIR-V gives a symbol one name, so this is a copy.
pub(super) fn export_alias(module: &mut Module, alias: Name, linkage: Linkage, aliasee: Value) -> Result<()> {
    if linkage != Linkage::External
        || (is_for_another_target(module)
            && module.context().symbol(aliasee).and_then(|name| module.function(name)).is_none())
    {
        return Ok(());
    }
    let Some(mut copy) = module.context().symbol(aliasee).and_then(|name| module.function(name)).cloned() else {
        return Err(Error::unsupported("an exported alias of a variable has no form in SPIR-V")
            .with_help("give the alias internal linkage"));
    };
    (copy.name, copy.linkage) = (alias, linkage);
    module.add_function(copy)
}

/// When a function of `llvm.global_ctors` or `llvm.global_dtors` runs, as SPIR-V's execution modes number it.
#[derive(Clone, Copy)]
pub(super) enum Structor {
    Initializer = 33,
    Finalizer = 34,
}

/// Records in the `spirv.ExecutionMode` metadata that the kernel at `address` constructs or destroys globals.
pub(super) fn add_structor(module: &mut Module, address: Value, mode: Structor) -> Result<()> {
    let cx = module.context().clone();
    if is_for_another_target(module) {
        let index = cx.symbol(address).and_then(|name| module.function_index(name));
        if let (Structor::Initializer, Some(index)) = (mode, index) {
            let attributes = &mut module.functions_mut()[index].attributes;
            *attributes = cx.with(*attributes, Architecture::CONSTRUCTOR, Attribute::UNIT);
        }
        return Ok(());
    }
    if !cx.symbol(address).and_then(|name| module.function(name)).is_some_and(|function| function.is_kernel) {
        return Err(Error::unsupported(
            "a constructor or destructor of globals is not a kernel, so nothing can run it",
        )
        .with_help("give it the calling convention `spir_kernel`, or use constant initializers"));
    }
    let function = cx.intern_attribute(AttributeKind::Constant(address));
    let row = cx.array_attribute(&[function, cx.int_attribute(mode as i64)]);
    let metadata = cx.get(module.attributes, "llvm.metadata").unwrap_or(Attribute::EMPTY);
    module.attributes = cx.with(module.attributes, "llvm.metadata", cx.with_item(metadata, "spirv.ExecutionMode", row));
    Ok(())
}

/// Applies the global `name` of appending linkage: a list through which a front end speaks to the back end.
pub(super) fn apply_list(module: &mut Module, name: &str, rows: impl FnOnce() -> Result<Option<Value>>) -> Result<()> {
    let cx = module.context().clone();
    let mode = match name {
        "llvm.used" | "llvm.compiler.used" => return Ok(()),
        "llvm.global_ctors" => Some(Structor::Initializer),
        "llvm.global_dtors" => Some(Structor::Finalizer),
        "llvm.global.annotations" => None,
        _ => return Err(Error::unsupported("appending linkage has no form in SPIR-V")),
    };
    for &row in rows()?.map_or(&[][..], |rows| cx.constant_operands(rows)) {
        match (mode, cx.constant_operands(row)) {
            (Some(mode), &[_, function, ..]) if !cx.is_zero(function) => add_structor(module, function, mode)?,
            (None, &[subject, text, ..]) => _ = annotate(module, subject, text),
            _ => {}
        }
    }
    Ok(())
}

/// Lists the string at `text` in the `annotations` of the symbol at `subject`; `None` if they are something else.
fn annotate(module: &mut Module, subject: Value, text: Value) -> Option<()> {
    let cx = module.context().clone();
    let symbol = |address| {
        std::iter::successors(Some(address), |&cast| cx.constant_operands(cast).first().copied())
            .find_map(|inner| cx.symbol(inner))
    };
    let characters = cx.constant_operands(module.global(symbol(text)?)?.initializer?);
    let bytes: Vec<u8> =
        characters.iter().map_while(|&byte| cx.bits(byte).filter(|&bits| bits != 0)).map(|bits| bits as u8).collect();
    let subject = symbol(subject)?;
    let attributes: &mut Attribute = match (module.function_index(subject), module.global_index(subject)) {
        (Some(index), _) => &mut module.functions_mut()[index].attributes,
        (_, index) => &mut module.globals_mut()[index?].attributes,
    };
    *attributes = cx.with_item(*attributes, "annotations", cx.str_attribute(&String::from_utf8_lossy(&bytes)));
    Some(())
}
