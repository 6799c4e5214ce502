//! Modules and their symbols.

use rustc_hash::FxHashMap;

use crate::{Attribute, Body, Context, Error, Location, Name, Result, Type, Value};

/// Who can see a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Linkage {
    /// Exported if it is defined, and imported if it is only declared.
    External,
    /// Seen only in this module.
    Internal,
    /// Defined alike in every module that uses it.
    LinkOnce,
}

/// A function or kernel.
#[derive(Clone)]
#[non_exhaustive]
pub struct Function {
    /// Its name, which must not change while a module holds it.
    pub name: Name,
    /// Its signature.
    pub ty: Type,
    /// Who can see it.
    pub linkage: Linkage,
    /// Whether it is an entry point.
    pub is_kernel: bool,
    /// A dictionary. Its entry `parameters` lists one dictionary for each parameter.
    pub attributes: Attribute,
    /// Where it was defined.
    pub location: Location,
    /// `None` for a declaration.
    pub body: Option<Body>,
}

impl Function {
    /// The declaration of an external function.
    pub fn new(name: Name, ty: Type) -> Function {
        let (attributes, location) = (Attribute::EMPTY, Location::UNKNOWN);
        Function { name, ty, linkage: Linkage::External, is_kernel: false, attributes, location, body: None }
    }

    /// Its address, which a call takes as its first operand.
    pub fn address(&self, cx: &Context) -> Value {
        cx.address(Type::PTR, self.name)
    }

    /// The dictionary of attributes of parameter `index`.
    pub fn parameter_attributes(&self, cx: &Context, index: usize) -> Attribute {
        cx.get_items(self.attributes, "parameters").get(index).copied().unwrap_or(Attribute::EMPTY)
    }

    /// Sets the dictionaries of attributes of all parameters.
    pub fn set_parameter_attributes(&mut self, cx: &Context, dictionaries: &[Attribute]) {
        self.attributes = cx.with(self.attributes, "parameters", cx.array_attribute(dictionaries));
    }
}

/// A variable or constant in memory, at module scope.
#[derive(Clone)]
#[non_exhaustive]
pub struct Global {
    /// Its name, which must not change while a module holds it.
    pub name: Name,
    /// The type of what it holds.
    pub ty: Type,
    /// The type of its address, which gives its address space or storage class.
    pub pointer_type: Type,
    /// Who can see it.
    pub linkage: Linkage,
    /// Whether it is never written.
    pub is_constant: bool,
    /// `None` for a declaration; undefined for a definition without a first value.
    pub initializer: Option<Value>,
    /// A dictionary.
    pub attributes: Attribute,
    /// Where it was defined.
    pub location: Location,
}

impl Global {
    /// The declaration of an external variable.
    pub fn new(name: Name, ty: Type, pointer_type: Type) -> Global {
        let (linkage, attributes, location) = (Linkage::External, Attribute::EMPTY, Location::UNKNOWN);
        Global { name, ty, pointer_type, linkage, is_constant: false, initializer: None, attributes, location }
    }

    /// Its address.
    pub fn address(&self, cx: &Context) -> Value {
        cx.address(self.pointer_type, self.name)
    }
}

#[derive(Clone, Copy)]
enum Symbol {
    Function(usize),
    Global(usize),
}

/// A unit of compilation, at any level of lowering.
#[derive(Clone)]
pub struct Module {
    /// A dictionary, which records the data layout, the target and the passes already run.
    pub attributes: Attribute,
    context: Context,
    globals: Vec<Global>,
    functions: Vec<Function>,
    symbols: FxHashMap<Name, Symbol>,
}

impl Module {
    /// An empty module.
    pub fn new(context: Context) -> Module {
        let symbols = FxHashMap::default();
        Module { attributes: Attribute::EMPTY, context, globals: Vec::new(), functions: Vec::new(), symbols }
    }

    /// Its context. Clone it to keep it while the module changes.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether a function or global is called `name`.
    pub fn has_symbol(&self, name: Name) -> bool {
        self.symbols.contains_key(&name)
    }

    /// `stem`, with a number appended if a symbol already has that name.
    pub fn fresh_name(&self, stem: &str) -> Name {
        let (mut name, mut number) = (self.context.name(stem), self.symbols.len());
        while self.has_symbol(name) {
            name = self.context.name(&format!("{stem}.{number}"));
            number += 1;
        }
        name
    }

    fn declare(&mut self, name: Name, symbol: Symbol) -> Result<()> {
        if self.has_symbol(name) {
            return Err(Error::invalid(format!("`@{}` is defined twice", self.context.text(name))));
        }
        self.symbols.insert(name, symbol);
        Ok(())
    }

    /// Adds a function.
    ///
    /// # Errors
    /// If its name is taken.
    pub fn add_function(&mut self, function: Function) -> Result<()> {
        self.declare(function.name, Symbol::Function(self.functions.len()))?;
        self.functions.push(function);
        Ok(())
    }

    /// Adds a global.
    ///
    /// # Errors
    /// If its name is taken.
    pub fn add_global(&mut self, global: Global) -> Result<()> {
        self.declare(global.name, Symbol::Global(self.globals.len()))?;
        self.globals.push(global);
        Ok(())
    }

    /// The position of the function `name` in [`Module::functions`].
    #[inline]
    pub fn function_index(&self, name: Name) -> Option<usize> {
        match self.symbols.get(&name)? {
            Symbol::Function(index) => Some(*index),
            Symbol::Global(_) => None,
        }
    }

    /// The position of the global `name` in [`Module::globals`].
    #[inline]
    pub fn global_index(&self, name: Name) -> Option<usize> {
        match self.symbols.get(&name)? {
            Symbol::Global(index) => Some(*index),
            Symbol::Function(_) => None,
        }
    }

    /// The function `name`.
    #[inline]
    pub fn function(&self, name: Name) -> Option<&Function> {
        self.function_index(name).map(|index| &self.functions[index])
    }

    /// The global `name`.
    #[inline]
    pub fn global(&self, name: Name) -> Option<&Global> {
        self.global_index(name).map(|index| &self.globals[index])
    }

    /// The functions, in the order in which they were added.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The functions, to change but not to rename or reorder.
    pub fn functions_mut(&mut self) -> &mut [Function] {
        &mut self.functions
    }

    /// The globals, in the order in which they were added.
    pub fn globals(&self) -> &[Global] {
        &self.globals
    }

    /// The globals, to change but not to rename or reorder.
    pub fn globals_mut(&mut self) -> &mut [Global] {
        &mut self.globals
    }

    /// Removes the functions and globals whose names `keep` rejects.
    pub fn retain_symbols(&mut self, mut keep: impl FnMut(Name) -> bool) {
        self.functions.retain(|function| keep(function.name));
        self.globals.retain(|global| keep(global.name));
        let functions = self.functions.iter().enumerate().map(|(index, f)| (f.name, Symbol::Function(index)));
        let globals = self.globals.iter().enumerate().map(|(index, g)| (g.name, Symbol::Global(index)));
        self.symbols = functions.chain(globals).collect();
    }
}
