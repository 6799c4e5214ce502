//! Writes the IR as text.
//!
//! Values and blocks are numbered in the order of their definitions, so the text does not depend on handles.

mod aliases;

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use self::aliases::Census;
pub(crate) use self::aliases::Entity;
use crate::{
    Attribute, AttributeKind, Body, Constant, ConstantKind, Context, FloatKind, Function, Global, Linkage, Location,
    Module, Name, Op, Region, Type, TypeKind, Value,
};

/// The number in the first line. Text of one version must stay readable for ever.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// How much of a type, constant or operation a diagnostic quotes.
const EXCERPT_LENGTH: usize = 240;

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self.context(), out);
        printer.census = Some(Census::default());
        printer.module(self)?;
        let aliased = printer.census.take().map(Census::aliased).unwrap_or_default();
        writeln!(printer, "spirula.ir {FORMAT_VERSION}")?;
        aliased.into_iter().try_for_each(|entity| printer.alias_definition(entity))?;
        printer.module(self)
    }
}

/// Whether `character` may be part of a name that is not quoted.
pub(crate) fn is_identifier_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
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
    /// Present in the dry run, which writes nothing.
    census: Option<Census>,
    aliases: FxHashMap<Entity, usize>,
}

impl Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let Some(census) = &mut self.census else { return self.out.write_str(text) };
        census.length += text.len();
        Ok(())
    }
}

impl<'a> Printer<'a> {
    fn new(cx: &'a Context, out: &'a mut dyn Write) -> Printer<'a> {
        let (value_numbers, block_numbers, aliases) = Default::default();
        Printer { cx, out, value_numbers, block_numbers, census: None, aliases }
    }

    fn put(&mut self, text: &str) -> fmt::Result {
        self.write_str(text)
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
            && text.chars().all(is_identifier_character);
        if is_plain { self.put(text) } else { write!(self, "{text:?}") }
    }

    fn symbol(&mut self, name: Name) -> fmt::Result {
        self.put("@")?;
        self.word(self.cx.text(name))
    }

    fn entity(&mut self, entity: Entity) -> fmt::Result {
        if let Some(&number) = self.aliases.get(&entity) {
            return write!(self, "${number}");
        }
        if self.census.as_mut().is_some_and(|census| census.revisit(entity)) {
            return Ok(());
        }
        let start = self.census.as_ref().map_or(0, |census| census.length);
        match entity {
            Entity::Type(ty) => self.plain_type(ty),
            Entity::Attribute(attribute) => self.plain_attribute(attribute),
            Entity::Constant(value) => self.plain_value(value),
        }?;
        self.census.iter_mut().for_each(|census| census.measure(entity, start));
        Ok(())
    }

    fn alias_definition(&mut self, entity: Entity) -> fmt::Result {
        let keyword = match entity {
            Entity::Type(_) => "type",
            Entity::Attribute(_) => "attribute",
            Entity::Constant(_) => "value",
        };
        let number = self.aliases.len();
        self.list(&format!("{keyword} ${number} = "), [entity], "\n", Self::entity)?;
        self.aliases.insert(entity, number);
        Ok(())
    }

    fn ty(&mut self, ty: Type) -> fmt::Result {
        self.entity(Entity::Type(ty))
    }

    fn attribute(&mut self, attribute: Attribute) -> fmt::Result {
        match self.cx.attribute_kind(attribute) {
            AttributeKind::Type(ty) => self.ty(ty),
            _ => self.entity(Entity::Attribute(attribute)),
        }
    }

    fn value(&mut self, value: Value) -> fmt::Result {
        // A symbol reads better by its name, however long that is.
        let is_plain = !value.is_constant() || self.cx.symbol(value).is_some();
        if is_plain { self.plain_value(value) } else { self.entity(Entity::Constant(value)) }
    }

    fn plain_type(&mut self, ty: Type) -> fmt::Result {
        match self.cx.type_kind(ty) {
            TypeKind::Void => self.put("void"),
            TypeKind::Int(width) => write!(self, "i{width}"),
            TypeKind::Float(format) => self.put(format.keyword()),
            TypeKind::Vector(element, lanes) => self.list(&format!("vector<{lanes}, "), [element], ">", Self::ty),
            TypeKind::Array(element, length) => self.list(&format!("array<{length}, "), [element], ">", Self::ty),
            TypeKind::Pointer(space) => write!(self, "ptr<{space}>"),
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
        if parameters.is_empty() { Ok(()) } else { self.list("<", parameters.iter().copied(), ">", Self::attribute) }
    }

    fn plain_attribute(&mut self, attribute: Attribute) -> fmt::Result {
        match self.cx.attribute_kind(attribute) {
            AttributeKind::Unit => self.put("unit"),
            AttributeKind::Int(number) => write!(self, "{number}"),
            AttributeKind::Str(text) => write!(self, "{text:?}"),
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
        let file = self.cx.text(file);
        write!(self, " loc({file:?}, {line}, {column})")
    }

    fn plain_value(&mut self, value: Value) -> fmt::Result {
        let Some(Constant { ty, kind }) = self.cx.constant(value) else {
            let index = value.0 as usize;
            let number = *self.value_numbers.get(index).unwrap_or(&index);
            return write!(self, "%{number}");
        };
        match kind {
            ConstantKind::Bits(bits) => self.bits(ty, bits),
            ConstantKind::WideBits(_) => self.put(&self.cx.big_bits(value).unwrap_or_default().to_string()),
            ConstantKind::Null => self.put("null"),
            ConstantKind::Undef => self.put("undef"),
            ConstantKind::Poison => self.put("poison"),
            ConstantKind::Composite(members) => self.list("[", members.iter().copied(), "]", Self::value),
            ConstantKind::Address(name) => self.symbol(name),
            ConstantKind::Expression { kind, flags, attributes, operands } => {
                self.word(self.cx.info(kind).name())?;
                flags.keywords().try_for_each(|keyword| write!(self, " {keyword}"))?;
                self.list("(", operands.iter().copied(), ")", Self::value)?;
                self.attributes(" ", attributes)
            }
        }?;
        self.list(":", [ty], "", Self::ty)
    }

    fn bits(&mut self, ty: Type, bits: u64) -> fmt::Result {
        // `Debug` gives the shortest decimal that reads back as the same float.
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match self.cx.float_kind(ty) {
            Some(FloatKind::Single) if single.is_finite() => write!(self, "{single:?}"),
            Some(FloatKind::Double) if double.is_finite() => write!(self, "{double:?}"),
            Some(_) => write!(self, "{bits:#x}"),
            None => write!(self, "{bits}"),
        }
    }

    fn op_head(&mut self, body: &Body, op: Op) -> fmt::Result {
        let cx = self.cx;
        let has_results = body.result(op).is_some();
        self.list("", body.results(op), if has_results { " = " } else { "" }, Self::value)?;
        self.word(cx.info(body.kind(op)).name())?;
        body.flags(op).keywords().try_for_each(|keyword| write!(self, " {keyword}"))?;
        self.list("(", body.operands(op).iter().copied(), ")", Self::value)?;
        if !body.edges(op).is_empty() {
            self.list(" [", body.edges(op), "]", |printer, edge| {
                let index = edge.target.index();
                let number = *printer.block_numbers.get(index).unwrap_or(&index);
                write!(printer, "^{number}")?;
                printer.list("(", edge.arguments.iter().copied(), ")", Self::value)
            })?;
        }
        self.attributes(" ", body.attributes(op))?;
        self.list(if has_results { " : " } else { "" }, body.results(op).map(|v| body.type_of(cx, v)), "", Self::ty)
    }

    fn region(&mut self, body: &Body, region: Region, indent: usize) -> fmt::Result {
        self.put(" body {\n")?;
        for &block in body.blocks(region) {
            let number = self.block_numbers[block.index()];
            write!(self, "{:indent$}^{number}", "")?;
            self.list("(", body.arguments(block), "):\n", |printer, &argument| {
                printer.value(argument)?;
                printer.list(": ", [body.type_of(printer.cx, argument)], "", Self::ty)
            })?;
            for &op in body.ops(block) {
                write!(self, "{:indent$}  ", "")?;
                self.op_head(body, op)?;
                self.location(body.location(op))?;
                body.regions(op).iter().try_for_each(|&nested| self.region(body, nested, indent + 2))?;
                self.put("\n")?;
            }
        }
        write!(self, "{:indent$}}}", "")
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
        if module.attributes != Attribute::EMPTY {
            self.list("module ", [module.attributes], "\n", Self::attribute)?;
        }
        module.globals().iter().try_for_each(|global| self.global(global))?;
        module.functions().iter().try_for_each(|function| self.function(function))
    }
}
