//! Reads printed IR.

mod bodies;
mod cursor;
mod entities;

use rustc_hash::FxHashMap;

use self::cursor::Cursor;
use crate::printer::{Entity, FORMAT_VERSION};
use crate::{Context, Error, Function, Global, Linkage, Location, Module, Name, OpKind, Result, Type, verify};

const ITEMS: [&str; 8] = ["type", "attribute", "value", "module", "global", "constant", "function", "kernel"];

/// Parses and verifies what [`Module`]'s `Display` writes. `name` is the file's name in diagnostics.
///
/// # Errors
/// At the first mistake, with its line and column.
pub fn parse(cx: &Context, name: &str, text: &str) -> Result<Module> {
    let text = text.trim_start_matches('\u{feff}');
    let module = Parser::new(cx, name, text, false).module()?;
    let Err(fault) = verify(&module) else { return Ok(module) };
    // The locations in the text are those of its source, but this mistake is in the text itself.
    Err(verify(&Parser::new(cx, name, text, true).module()?).err().unwrap_or(fault))
}

struct Parser<'a> {
    cx: &'a Context,
    cursor: Cursor<'a>,
    /// Whether things get their positions in this text, in place of the locations that it states.
    locates_in_text: bool,
    /// Each alias, and how deeply it nests.
    aliases: FxHashMap<&'a str, (Entity, usize)>,
    op_kinds: FxHashMap<String, OpKind>,
    depth: usize,
    deepest: usize,
}

impl<'a> Parser<'a> {
    fn new(cx: &'a Context, name: &'a str, text: &'a str, locates_in_text: bool) -> Parser<'a> {
        let (aliases, op_kinds) = Default::default();
        Parser { cx, cursor: Cursor::new(name, text), locates_in_text, aliases, op_kinds, depth: 0, deepest: 0 }
    }

    fn module(mut self) -> Result<Module> {
        self.header()?;
        let mut module = Module::new(self.cx.clone());
        let mut has_attributes = false;
        while !self.cursor.is_at_end() {
            let (start, here) = (self.cursor.offset(), self.here());
            let added = match self.cursor.identifier() {
                "type" => Ok(self.alias_definition(|parser| parser.ty().map(Entity::Type))?),
                "attribute" => Ok(self.alias_definition(|parser| parser.attribute().map(Entity::Attribute))?),
                "value" => Ok(self.alias_definition(|parser| parser.constant().map(Entity::Constant))?),
                "module" if has_attributes => Err(Error::invalid("the module's attributes are given twice")),
                "module" => {
                    (module.attributes, has_attributes) = (self.attributes()?, true);
                    Ok(())
                }
                keyword @ ("global" | "constant") => module.add_global(self.global(keyword == "constant", here)?),
                keyword @ ("function" | "kernel") => module.add_function(self.function(keyword == "kernel", here)?),
                other => Err(self.cursor.expected_at(start, "a definition").with_suggestion(other, ITEMS)),
            };
            added.map_err(|error| error.at(self.cursor.place(start)))?;
        }
        Ok(module)
    }

    fn header(&mut self) -> Result<()> {
        self.cursor.expect_keyword("spirula.ir")?;
        let start = self.cursor.offset();
        match self.cursor.integer::<u32>("the format's version")? {
            FORMAT_VERSION => Ok(()),
            other => Err(Error::unsupported(format!("the IR has format version {other}, not {FORMAT_VERSION}"))
                .with_help("use the release of spirula that printed it, or a later one")
                .at(self.cursor.place(start))),
        }
    }

    fn alias_definition(&mut self, parse: fn(&mut Self) -> Result<Entity>) -> Result<()> {
        let start = self.cursor.offset();
        let name = self.cursor.label("$")?;
        self.cursor.expect("=")?;
        self.deepest = 0;
        let entity = parse(self)?;
        match self.aliases.insert(name, (entity, self.deepest)) {
            None => Ok(()),
            Some(_) => Err(self.cursor.error_at(start, format!("`${name}` is defined twice"))),
        }
    }

    fn symbol_head(&mut self) -> Result<(Linkage, Name, Type)> {
        let linkage = if self.cursor.eat_keyword("internal") {
            Linkage::Internal
        } else if self.cursor.eat_keyword("linkonce") {
            Linkage::LinkOnce
        } else {
            Linkage::External
        };
        let name = self.symbol()?;
        self.cursor.expect(":")?;
        Ok((linkage, name, self.ty()?))
    }

    fn global(&mut self, is_constant: bool, here: Option<Location>) -> Result<Global> {
        let (linkage, name, ty) = self.symbol_head()?;
        self.cursor.expect_keyword("at")?;
        let pointer_type = self.ty()?;
        let initializer = self.cursor.eat("=").then(|| self.constant()).transpose()?;
        let (attributes, location) = (self.attributes()?, self.location(here)?);
        Ok(Global { name, ty, pointer_type, linkage, is_constant, initializer, attributes, location })
    }

    fn function(&mut self, is_kernel: bool, here: Option<Location>) -> Result<Function> {
        let (linkage, name, ty) = self.symbol_head()?;
        let (attributes, location) = (self.attributes()?, self.location(here)?);
        let body = self.cursor.eat_keyword("body").then(|| self.body()).transpose()?;
        Ok(Function { name, ty, linkage, is_kernel, attributes, location, body })
    }

    /// The position of the next token, if things are located in this text.
    fn here(&mut self) -> Option<Location> {
        self.locates_in_text.then(|| {
            let (line, column) = self.cursor.line_and_column();
            self.cx.location(self.cx.name(self.cursor.file), line, column)
        })
    }

    /// An optional `loc("file", line, column)`, which `here` overrides.
    fn location(&mut self, here: Option<Location>) -> Result<Location> {
        if !self.cursor.eat_keyword("loc") {
            return Ok(here.unwrap_or(Location::UNKNOWN));
        }
        self.cursor.expect("(")?;
        let file = self.cx.name(&self.cursor.string()?);
        self.cursor.expect(",")?;
        let line = self.cursor.integer("a line number")?;
        self.cursor.expect(",")?;
        let column = self.cursor.integer("a column number")?;
        self.cursor.expect(")")?;
        Ok(here.unwrap_or_else(|| self.cx.location(file, line, column)))
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.cursor.eat(close) {
            if !items.is_empty() && !self.cursor.eat(",") {
                return Err(self.cursor.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
