//! Writes a lifted module as LLVM IR text, without LLVM.

mod functions;
mod instructions;
mod metadata;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{Attribute, Context, Global, Linkage, Module, Result, Type, TypeKind};

/// The text of `module`, as LLVM 22 reads it. The module verifies, and holds only the `llvm` dialect.
pub(crate) fn write(module: &Module) -> Result<String> {
    let cx = module.context();
    let mut writer = Writer::new(module);
    let mut symbols = String::new();
    for global in module.globals() {
        symbols += &writer.global(global).map_err(|error| error.in_symbol(cx.text(global.name)))?;
    }
    for function in module.functions() {
        symbols += &writer.function(function).map_err(|error| error.in_symbol(cx.text(function.name)))?;
    }
    let named_metadata = writer.named_metadata()?;
    let target = [("llvm.datalayout", "datalayout"), ("llvm.triple", "triple")].map(|(key, keyword)| {
        cx.get_str(module.attributes, key)
            .map(|text| format!("target {keyword} = {}\n", values::quoted(text.as_bytes())))
    });
    let parts = [
        target.into_iter().flatten().collect(),
        writer.structs,
        symbols,
        writer.intrinsics,
        named_metadata,
        writer.nodes,
    ];
    let parts: Vec<&str> =
        parts.iter().map(|part| part.trim_start_matches('\n')).filter(|part| !part.is_empty()).collect();
    Ok(parts.join("\n"))
}

/// What is defined once for the whole text, at its first use.
struct Writer<'a> {
    cx: &'a Context,
    module: &'a Module,
    type_names: FxHashMap<Type, String>,
    struct_names: FxHashSet<String>,
    structs: String,
    intrinsic_names: FxHashSet<String>,
    intrinsics: String,
    node_numbers: FxHashMap<Attribute, usize>,
    node_count: usize,
    nodes: String,
}

impl<'a> Writer<'a> {
    fn new(module: &'a Module) -> Writer<'a> {
        Writer {
            cx: module.context(),
            module,
            type_names: FxHashMap::default(),
            struct_names: FxHashSet::default(),
            structs: String::new(),
            intrinsic_names: FxHashSet::default(),
            intrinsics: String::new(),
            node_numbers: FxHashMap::default(),
            node_count: 0,
            nodes: String::new(),
        }
    }

    fn global(&mut self, global: &Global) -> Result<String> {
        let cx = self.cx;
        let linkage = if global.initializer.is_some() { linkage(global.linkage) } else { "external " };
        let space = match cx.type_kind(global.pointer_type) {
            TypeKind::Pointer(space @ 1..) => format!("addrspace({space}) "),
            _ => String::new(),
        };
        let keyword = if global.is_constant { "constant" } else { "global" };
        let content = match global.initializer {
            Some(value) => self.typed_constant(value)?,
            None => self.ty(global.ty)?,
        };
        let (name, align) = (self.symbol(global.name), alignment(cx, global.attributes));
        Ok(format!(
            "{name} = {linkage}{space}{keyword} {content}{align}{}\n",
            self.attachments(global.attributes, ", ")?
        ))
    }
}

fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Internal => "internal ",
        Linkage::LinkOnce => "linkonce_odr ",
        _ => "",
    }
}

fn alignment(cx: &Context, attributes: Attribute) -> String {
    cx.get_int(attributes, "align").map(|bytes| format!(", align {bytes}")).unwrap_or_default()
}

/// The texts of `items`, with commas between them.
fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> Result<String>) -> Result<String> {
    Ok(items.into_iter().map(text).collect::<Result<Vec<_>>>()?.join(", "))
}
