//! Writes the IR as text.
//!
//! Values and blocks are numbered in the order of their definitions, so the text does not depend on handles.

use std::fmt::{self, Write};

use crate::{
    Attribute, AttributeKind, Body, Constant, ConstantKind, Context, Function, Global, Linkage, Location, Module, Name,
    Op, Region, Type, TypeKind, Value,
};

/// How much of a type, constant or operation a diagnostic quotes.
const EXCERPT_LENGTH: usize = 240;

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printer::new(self.context(), out).module(self)
    }
}

impl Context {
    /// The text of `ty` for a diagnostic, cut short if it is long.
    pub fn display_type(&self, ty: Type) -> String {
        self.excerpt(|printer| printer.ty(ty))
    }

    /// The text of a constant for a diagnostic, cut short if it is long.
    pub fn display_constant(&self, value: Value) -> String {
        self.excerpt(|printer| printer.value(value))
    }

    /// The text of `op` for a diagnostic, without its regions, cut short if it is long.
    pub fn display_op(&self, body: &Body, op: Op) -> String {
        self.excerpt(|printer| printer.op_head(body, op))
    }

    fn excerpt(&self, print: impl FnOnce(&mut Printer<'_>) -> fmt::Result) -> String {
        let mut excerpt = Excerpt(String::new());
        let is_cut = print(&mut Printer::new(self, &mut excerpt)).is_err();
        excerpt.0 + if is_cut { "…" } else { "" }
    }
}

/// Fails when it is full, which stops the printer.
struct Excerpt(String);

impl Write for Excerpt {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend(text.chars().take(EXCERPT_LENGTH));
        if self.0.len() < EXCERPT_LENGTH { Ok(()) } else { Err(fmt::Error) }
    }
}

struct Printer<'a> {
    cx: &'a Context,
    out: &'a mut dyn Write,
    /// By index; empty in an excerpt, which shows the indices themselves.
    value_numbers: Vec<usize>,
    block_numbers: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, out: &'a mut dyn Write) -> Printer<'a> {
        Printer { cx, out, value_numbers: Vec::new(), block_numbers: Vec::new() }
    }

    fn put(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }

    fn list<T>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = T>,
        close: &str,
        mut print: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        self.put(open)?;
        for (index, item) in items.into_iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" })?;
            print(self, item)?;
        }
        self.put(close)
    }

    /// A name, quoted unless it is an identifier.
    fn word(&mut self, text: &str) -> fmt::Result {
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
        if is_plain { self.put(text) } else { write!(self.out, "{text:?}") }
    }

    fn symbol(&mut self, name: Name) -> fmt::Result {
        self.put("@")?;
        self.word(self.cx.text(name))
    }

    fn ty(&mut self, ty: Type) -> fmt::Result {
        match self.cx.type_kind(ty) {
            TypeKind::Void => self.put("void"),
            TypeKind::Int(width) => write!(self.out, "i{width}"),
            TypeKind::Float(format) => self.put(format.keyword()),
            TypeKind::Vector(element, lanes) => self.list(&format!("vector<{lanes}, "), [element], ">", Self::ty),
            TypeKind::Array(element, length) => self.list(&format!("array<{length}, "), [element], ">", Self::ty),
            TypeKind::Pointer(space) => write!(self.out, "ptr<{space}>"),
            TypeKind::TypedPointer(storage, pointee) => {
                self.list(&format!("ptr<{storage}, "), [pointee], ">", Self::ty)
            }
            TypeKind::Struct { fields, packed, attributes } => {
                self.put(if packed { "packed" } else { "struct" })?;
                self.attributes("", attributes)?;
                self.list("<", fields.iter().copied(), ">", Self::ty)
            }
            TypeKind::Function { result, parameters, variadic } => {
                self.list("fn(", parameters.iter().copied(), if variadic { " ...) -> " } else { ") -> " }, Self::ty)?;
                self.ty(result)
            }
            TypeKind::Dialect(name, parameters) => self.dialect_item("!", name, parameters),
        }
    }

    fn dialect_item(&mut self, sigil: &str, name: &str, parameters: &[Attribute]) -> fmt::Result {
        self.put(sigil)?;
        self.word(name)?;
        self.list("<", parameters.iter().copied(), ">", Self::attribute)
    }

    fn attribute(&mut self, attribute: Attribute) -> fmt::Result {
        match self.cx.attribute_kind(attribute) {
            AttributeKind::Unit => self.put("unit"),
            AttributeKind::Int(number) => write!(self.out, "{number}"),
            AttributeKind::Str(text) => write!(self.out, "{text:?}"),
            AttributeKind::Type(ty) => self.ty(ty),
            AttributeKind::Constant(value) => self.list("const(", [value], ")", Self::value),
            AttributeKind::Array(items) => self.list("[", items.iter().copied(), "]", Self::attribute),
            AttributeKind::Dictionary(entries) => self.list("{", entries, "}", |printer, &(key, value)| {
                printer.word(key)?;
                printer.put(" = ")?;
                printer.attribute(value)
            }),
            AttributeKind::Dialect(name, parameters) => self.dialect_item("#", name, parameters),
        }
    }

    fn attributes(&mut self, before: &str, attributes: Attribute) -> fmt::Result {
        if attributes == Attribute::EMPTY { Ok(()) } else { self.list(before, [attributes], "", Self::attribute) }
    }

    fn location(&mut self, location: Location) -> fmt::Result {
        let Some((file, line, column)) = self.cx.position(location) else { return Ok(()) };
        write!(self.out, " loc({:?}, {line}, {column})", self.cx.text(file))
    }

    fn value(&mut self, value: Value) -> fmt::Result {
        let Some(Constant { ty, kind }) = self.cx.constant(value) else {
            let index = value.0 as usize;
            return write!(self.out, "%{}", self.value_numbers.get(index).unwrap_or(&index));
        };
        match kind {
            ConstantKind::Bits(bits) if self.cx.float_kind(ty).is_some() => write!(self.out, "{bits:#x}"),
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => {
                write!(self.out, "{}", self.cx.big_bits(value).unwrap_or_default())
            }
            ConstantKind::Null => self.put("null"),
            ConstantKind::Undef => self.put("undef"),
            ConstantKind::Composite(members) => self.list("[", members.iter().copied(), "]", Self::value),
            ConstantKind::Address(name) => self.symbol(name),
            ConstantKind::Expression { kind, flags, attributes, operands } => {
                self.put(self.cx.info(kind).name())?;
                flags.keywords().try_for_each(|keyword| write!(self.out, " {keyword}"))?;
                self.list("(", operands.iter().copied(), ")", Self::value)?;
                self.attributes(" ", attributes)
            }
        }?;
        self.list(":", [ty], "", Self::ty)
    }

    fn op_head(&mut self, body: &Body, op: Op) -> fmt::Result {
        let cx = self.cx;
        let has_results = body.result(op).is_some();
        self.list("", body.results(op), if has_results { " = " } else { "" }, Self::value)?;
        self.put(cx.info(body.kind(op)).name())?;
        body.flags(op).keywords().try_for_each(|keyword| write!(self.out, " {keyword}"))?;
        self.list("(", body.operands(op).iter().copied(), ")", Self::value)?;
        if !body.edges(op).is_empty() {
            self.list(" [", body.edges(op), "]", |printer, edge| {
                let index = edge.target.index();
                write!(printer.out, "^{}", printer.block_numbers.get(index).unwrap_or(&index))?;
                printer.list("(", edge.arguments.iter().copied(), ")", Self::value)
            })?;
        }
        self.attributes(" ", body.attributes(op))?;
        self.list(if has_results { " : " } else { "" }, body.results(op).map(|v| body.type_of(cx, v)), "", Self::ty)
    }

    fn region(&mut self, body: &Body, region: Region, indent: usize) -> fmt::Result {
        self.put(" body {\n")?;
        for &block in body.blocks(region) {
            write!(self.out, "{:indent$}^{}", "", self.block_numbers[block.index()])?;
            self.list("(", body.arguments(block), "):\n", |printer, &argument| {
                printer.value(argument)?;
                printer.list(": ", [body.type_of(printer.cx, argument)], "", Self::ty)
            })?;
            for &op in body.ops(block) {
                write!(self.out, "{:indent$}  ", "")?;
                self.op_head(body, op)?;
                self.location(body.location(op))?;
                body.regions(op).iter().try_for_each(|&nested| self.region(body, nested, indent + 2))?;
                self.put("\n")?;
            }
        }
        write!(self.out, "{:indent$}}}", "")
    }

    fn number(&mut self, body: &Body) {
        self.value_numbers = vec![usize::MAX; body.value_count()];
        self.block_numbers = vec![usize::MAX; body.block_count()];
        let mut next_value = 0;
        for (number, &block) in body.all_regions().into_iter().flat_map(|region| body.blocks(region)).enumerate() {
            self.block_numbers[block.index()] = number;
            let results = body.ops(block).iter().flat_map(|&op| body.results(op));
            for value in body.arguments(block).iter().copied().chain(results) {
                self.value_numbers[value.0 as usize] = next_value;
                next_value += 1;
            }
        }
    }

    fn symbol_head(&mut self, keyword: &str, linkage: Linkage, name: Name, ty: Type) -> fmt::Result {
        self.put(keyword)?;
        self.put(match linkage {
            Linkage::External => " ",
            Linkage::Internal => " internal ",
            Linkage::LinkOnce => " linkonce ",
        })?;
        self.symbol(name)?;
        self.list(" : ", [ty], "", Self::ty)
    }

    fn global(&mut self, global: &Global) -> fmt::Result {
        self.symbol_head(
            if global.is_constant { "constant" } else { "global" },
            global.linkage,
            global.name,
            global.ty,
        )?;
        self.list(" at ", [global.pointer_type], "", Self::ty)?;
        global.initializer.map_or(Ok(()), |value| self.list(" = ", [value], "", Self::value))?;
        self.attributes(" ", global.attributes)?;
        self.location(global.location)?;
        self.put("\n")
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        let keyword = if function.is_kernel { "\nkernel" } else { "\nfunction" };
        self.symbol_head(keyword, function.linkage, function.name, function.ty)?;
        self.attributes(" ", function.attributes)?;
        self.location(function.location)?;
        if let Some(body) = &function.body {
            self.number(body);
            self.region(body, Region::ROOT, 0)?;
        }
        self.put("\n")
    }

    fn module(&mut self, module: &Module) -> fmt::Result {
        self.put("spirula.ir 1")?;
        self.attributes(" ", module.attributes)?;
        self.put("\n")?;
        module.globals().iter().try_for_each(|global| self.global(global))?;
        module.functions().iter().try_for_each(|function| self.function(function))
    }
}
