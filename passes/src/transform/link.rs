//! Linking: takes from libraries the definitions that a module only declares, and what those need in turn.
//!
//! ```text
//! function @f : fn(i32) -> i32    =>    function internal @f : fn(i32) -> i32 body { … }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{ConstantKind, Context, Error, Function, Global, Linkage, Module, Name, Result, Type, Value};

use crate::analysis::SymbolGraph;

/// Defines in `module` what it declares and one of `libraries` exports. Each library has a name for diagnostics, and
/// must share the module's context. What is taken becomes private, and a private symbol whose name is in use gets another.
///
/// # Errors
/// If two of the modules define one external symbol, or a declaration does not have its definition's type.
pub fn link(module: &mut Module, libraries: &[(&str, Module)]) -> Result<()> {
    let exports = exports(module, libraries)?;
    let graphs: Vec<SymbolGraph> = libraries.iter().map(|(_, library)| SymbolGraph::new(library)).collect();
    let mut linker =
        Linker { libraries, exports, names: FxHashMap::default(), taken: Vec::new(), used: FxHashSet::default() };
    linker.used.extend(symbols(module).map(|symbol| symbol.name));
    // Whatever may be named from another module keeps its name.
    let outer = libraries.iter().flat_map(|(_, library)| symbols(library)).filter(|symbol| !symbol.is_private());
    linker.used.extend(outer.map(|symbol| symbol.name));
    for declared in symbols(module).filter(|symbol| !symbol.is_defined) {
        if let Some(&library) = linker.exports.get(&declared.name) {
            linker.check(module.context(), &declared, library)?;
            linker.take(library, declared.name, declared.name);
        }
    }
    let mut next = 0;
    while let Some(&(library, name)) = linker.taken.get(next) {
        next += 1;
        graphs[library].mentions(name).iter().try_for_each(|&mentioned| linker.resolve(module, library, mentioned))?;
    }
    linker.copy_into(module)
}

/// What linking needs to know of a function or a global.
struct Symbol {
    name: Name,
    /// A function's signature, or the type of a global's address: a declaration may leave out an array's length.
    ty: Type,
    linkage: Linkage,
    is_defined: bool,
}

impl Symbol {
    fn of_function(function: &Function) -> Symbol {
        Symbol { name: function.name, ty: function.ty, linkage: function.linkage, is_defined: function.body.is_some() }
    }

    fn of_global(global: &Global) -> Symbol {
        Symbol {
            name: global.name,
            ty: global.pointer_type,
            linkage: global.linkage,
            is_defined: global.initializer.is_some(),
        }
    }

    fn find(module: &Module, name: Name) -> Option<Symbol> {
        module.function(name).map(Symbol::of_function).or_else(|| module.global(name).map(Symbol::of_global))
    }

    fn is_private(&self) -> bool {
        self.linkage == Linkage::Internal && self.is_defined
    }

    fn is_strong(&self) -> bool {
        self.linkage == Linkage::External && self.is_defined
    }
}

fn symbols(module: &Module) -> impl Iterator<Item = Symbol> {
    module.functions().iter().map(Symbol::of_function).chain(module.globals().iter().map(Symbol::of_global))
}

/// For each symbol that a library exports, the position of that library.
fn exports(module: &Module, libraries: &[(&str, Module)]) -> Result<FxHashMap<Name, usize>> {
    let mut exports: FxHashMap<Name, usize> = FxHashMap::default();
    for (index, (file, library)) in libraries.iter().enumerate() {
        for symbol in symbols(library).filter(|symbol| symbol.is_defined && !symbol.is_private()) {
            let is_strong_in = |module| Symbol::find(module, symbol.name).is_some_and(|other| other.is_strong());
            let earlier = exports.get(&symbol.name).map(|&at| &libraries[at]).filter(|(_, other)| is_strong_in(other));
            let rival = earlier
                .map(|(file, _)| format!("`{file}`"))
                .or_else(|| is_strong_in(module).then(|| "the input".into()));
            match rival {
                Some(rival) if symbol.is_strong() => {
                    let name = module.context().text(symbol.name);
                    return Err(Error::invalid(format!("`@{name}` is defined twice: in {rival} and in `{file}`"))
                        .with_help("keep one, or make one private"));
                }
                _ if symbol.is_strong() => _ = exports.insert(symbol.name, index),
                _ => _ = exports.entry(symbol.name).or_insert(index),
            }
        }
    }
    Ok(exports)
}

struct Linker<'a> {
    libraries: &'a [(&'a str, Module)],
    exports: FxHashMap<Name, usize>,
    /// For a symbol of a library, its name in the module.
    names: FxHashMap<(usize, Name), Name>,
    /// The symbols to copy, in order.
    taken: Vec<(usize, Name)>,
    used: FxHashSet<Name>,
}

impl Linker<'_> {
    /// Checks `declared` against the symbol of its name in a library.
    fn check(&self, cx: &Context, declared: &Symbol, library: usize) -> Result<()> {
        let (file, library) = &self.libraries[library];
        match Symbol::find(library, declared.name) {
            Some(other) if other.ty != declared.ty => Err(Error::invalid(format!(
                "`@{}` has the type `{}` in `{file}`, and `{}` in a module that is linked with it",
                cx.text(declared.name),
                cx.display_type(other.ty),
                cx.display_type(declared.ty)
            ))),
            _ => Ok(()),
        }
    }

    fn take(&mut self, library: usize, name: Name, new_name: Name) {
        if self.names.insert((library, name), new_name).is_none() {
            self.taken.push((library, name));
        }
    }

    /// Settles what `name` stands for where a symbol that was taken from `library` mentions it.
    fn resolve(&mut self, module: &Module, library: usize, name: Name) -> Result<()> {
        let cx = module.context();
        let Some(symbol) = Symbol::find(&self.libraries[library].1, name) else { return Ok(()) };
        if self.names.contains_key(&(library, name)) {
            return Ok(());
        }
        let own = Symbol::find(module, name).filter(|_| !symbol.is_private());
        let provider = if symbol.is_private() { library } else { self.exports.get(&name).copied().unwrap_or(library) };
        match own {
            Some(own) if !own.is_private() && (own.is_defined || !self.exports.contains_key(&name)) => {
                self.check(cx, &own, library)?;
                self.names.insert((library, name), name);
            }
            Some(own) if own.is_private() && !self.exports.contains_key(&name) => {
                let (file, name) = (self.libraries[library].0, cx.text(name));
                return Err(Error::invalid(format!("`{file}` needs `@{name}`, which is private in the input")));
            }
            _ => {
                self.check(cx, &symbol, provider)?;
                let must_differ = symbol.is_private() || own.is_some_and(|own| own.is_private());
                let known = self.names.get(&(provider, name)).copied();
                let new_name = known.unwrap_or_else(|| if must_differ { self.unused_name(cx, name) } else { name });
                self.take(provider, name, new_name);
                self.names.insert((library, name), new_name);
            }
        }
        Ok(())
    }

    fn unused_name(&mut self, cx: &Context, name: Name) -> Name {
        let (mut candidate, mut number) = (name, self.taken.len());
        while !self.used.insert(candidate) {
            (candidate, number) = (cx.name(&format!("{}.{number}", cx.text(name))), number + 1);
        }
        candidate
    }

    fn copy_into(self, module: &mut Module) -> Result<()> {
        let cx = &module.context().clone();
        let replaced: FxHashSet<Name> = self.taken.iter().map(|key| self.names[key]).collect();
        module.retain_symbols(|name| !replaced.contains(&name));
        let mut renamed = vec![FxHashMap::default(); self.libraries.len()];
        for &(library, name) in &self.taken {
            let (source, new_name) = (&self.libraries[library].1, self.names[&(library, name)]);
            let mut rename = |value| self.rename(cx, library, value, &mut renamed[library]);
            if module.has_symbol(new_name) {
                // Several libraries declare it, and none defines it.
            } else if let Some(mut function) = source.function(name).cloned() {
                if let Some(body) = &mut function.body {
                    body.all_ops().collect::<Vec<_>>().into_iter().for_each(|op| body.map_uses(op, &mut rename));
                    (function.linkage, function.is_kernel) = (Linkage::Internal, false);
                }
                function.name = new_name;
                module.add_function(function)?;
            } else if let Some(mut global) = source.global(name).cloned() {
                if let Some(initializer) = global.initializer {
                    (global.linkage, global.initializer) = (Linkage::Internal, Some(rename(initializer)));
                }
                global.name = new_name;
                module.add_global(global)?;
            }
        }
        Ok(())
    }

    /// `value` of `library`, with the names that its symbols have in the module.
    fn rename(&self, cx: &Context, library: usize, value: Value, known: &mut FxHashMap<Value, Value>) -> Value {
        let Some(constant) = cx.constant(value) else { return value };
        if let Some(&renamed) = known.get(&value) {
            return renamed;
        }
        let inner: Vec<Value> =
            cx.constant_operands(value).iter().map(|&each| self.rename(cx, library, each, known)).collect();
        let kind = match constant.kind {
            ConstantKind::Address(name) => {
                ConstantKind::Address(self.names.get(&(library, name)).copied().unwrap_or(name))
            }
            ConstantKind::Composite(_) => ConstantKind::Composite(&inner),
            ConstantKind::Expression { kind, flags, attributes, .. } => {
                ConstantKind::Expression { kind, flags, attributes, operands: &inner }
            }
            _ => return value,
        };
        *known.entry(value).or_insert(cx.intern_constant(constant.ty, kind))
    }
}
