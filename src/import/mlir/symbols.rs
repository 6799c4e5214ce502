//! The globals, functions and aliases of one symbol table.

use rustc_hash::FxHashSet;
use spirula_core::{Error, Function, Global, Linkage, Module, Name, Result, Type, TypeKind, Value};
use spirula_llvm::space;

use super::body::BodyImporter;
use super::handles::{Attribute, Operation, Region};
use super::{Importer, initializers, malformed, private_memory, syntax};
use crate::import::common::{self, check_nesting};
use crate::import::special::{self, Structor};

/// What only a host's linker reads.
const LEFT_OUT: [&str; 3] = ["llvm.comdat", "llvm.linker_options", "llvm.module_flags"];

pub(super) fn symbol_name(operation: Operation<'_>) -> &[u8] {
    operation.attribute("sym_name").and_then(Attribute::bytes).unwrap_or_default()
}

fn linkage_name(operation: Operation<'_>) -> String {
    let text = operation.attribute("linkage").map(Attribute::printed).unwrap_or_default();
    syntax::name_and_parameters(&text).1.first().map_or("external", |name| name).into()
}

pub(super) fn is_kernel(function: Operation<'_>) -> bool {
    function.has("gpu.kernel")
        || function.attribute("CConv").is_some_and(|convention| convention.printed().contains("spir_kernelcc"))
}

/// The region of a symbol that has a body or an initializer.
fn definition(operation: Operation<'_>) -> Option<Region<'_>> {
    operation.regions().find(|region| region.blocks().next().is_some())
}

impl<'s> Importer<'_, 's> {
    /// Adds the symbols of `unit` to `module`, which may hold those of other units.
    pub(super) fn unit(&mut self, module: &mut Module, unit: Operation<'s>) -> Result<()> {
        let (session, mut names) = (self.session, Vec::new());
        let blame = |operation| {
            move |error: Error| match symbol_name(operation) {
                b"" => session.blame(error, operation),
                name => session.blame(error.in_symbol(&String::from_utf8_lossy(name)), operation),
            }
        };
        let mut taken: FxHashSet<Name> = unit.children().map(|child| self.spelt_name(child)).collect();
        for operation in unit.children() {
            names.push(self.declare(module, operation, &mut taken).map_err(blame(operation))?);
        }
        self.resolve_aliases(unit)?;
        for (operation, name) in unit.children().zip(&names) {
            match (operation.name(), *name) {
                ("llvm.func", Some(name)) => self.function(module, operation, name, &mut taken),
                ("llvm.mlir.global", Some(name)) => self.global(module, operation, name),
                _ => Ok(()),
            }
            .map_err(blame(operation))?;
        }
        unit.children().try_for_each(|operation| self.refer_to_others(module, operation).map_err(blame(operation)))
    }

    pub(super) fn symbol(&self, name: &[u8]) -> Result<Value> {
        let missing = || Error::unsupported(format!("`@{}` has no address in SPIR-V", name.escape_ascii()));
        self.symbols.get(name).copied().ok_or_else(missing)
    }

    fn spelt_name(&self, operation: Operation<'s>) -> Name {
        self.cx.name(&String::from_utf8_lossy(symbol_name(operation)))
    }

    fn linkage(&self, operation: Operation<'s>) -> Linkage {
        let is_private = operation.attribute("sym_visibility").and_then(Attribute::bytes) == Some(b"private");
        match linkage_name(operation).as_str() {
            "internal" | "private" | "available_externally" => Linkage::Internal,
            _ if self.was_converted && is_private && definition(operation).is_some() => Linkage::Internal,
            "linkonce" | "linkonce_odr" => Linkage::LinkOnce,
            _ => Linkage::External,
        }
    }

    /// Names a global or function; `None` for what is not one in the `llvm` dialect.
    fn declare(
        &mut self,
        module: &Module,
        operation: Operation<'s>,
        taken: &mut FxHashSet<Name>,
    ) -> Result<Option<Name>> {
        let spelling = symbol_name(operation);
        if operation.has("thread_local_") {
            return Err(common::thread_local());
        }
        let pointer = match operation.name() {
            "llvm.func" if spelling.starts_with(b"llvm.") && definition(operation).is_none() => return Ok(None),
            "llvm.func" => Type::PTR,
            "llvm.mlir.global" if linkage_name(operation) == "appending" => return Ok(None),
            "llvm.mlir.global" => self.cx.pointer_type(operation.number("addr_space").unwrap_or(0) as u32),
            "llvm.mlir.alias" | "llvm.mlir.global_ctors" | "llvm.mlir.global_dtors" => return Ok(None),
            "llvm.mlir.ifunc" => return Err(common::indirect_function()),
            name if LEFT_OUT.contains(&name) => return Ok(None),
            name => return Err(Error::unsupported(format!("`{name}` cannot stand outside a function"))),
        };
        let mut name = self.spelt_name(operation);
        if self.linkage(operation) != Linkage::Internal {
            common::exported_name(spelling)?;
        } else if module.has_symbol(name) || spelling.is_empty() || str::from_utf8(spelling).is_err() {
            name = self.fresh_name(module, self.cx.text(name), taken);
        }
        self.symbols.insert(spelling, self.cx.address(pointer, name));
        Ok(Some(name))
    }

    /// A name that neither `module` nor the unit has.
    fn fresh_name(&self, module: &Module, stem: &str, taken: &mut FxHashSet<Name>) -> Name {
        let mut number = taken.len();
        loop {
            let name = self.cx.name(&format!("{stem}.{number}"));
            if !module.has_symbol(name) && taken.insert(name) {
                return name;
            }
            number += 1;
        }
    }

    /// An alias may name one that follows it, so each round resolves those that it can.
    fn resolve_aliases(&mut self, unit: Operation<'s>) -> Result<()> {
        let mut pending: Vec<_> = unit.children().filter(|child| child.name() == "llvm.mlir.alias").collect();
        for round in 0.. {
            let (before, mut failure) = (pending.len(), Ok(()));
            pending.retain(|&alias| {
                let region = definition(alias).ok_or_else(|| malformed("region"));
                match region.and_then(|region| self.initializer(region)) {
                    Ok(address) => _ = self.symbols.insert(symbol_name(alias), address),
                    Err(error) => failure = Err(error),
                }
                !self.symbols.contains_key(symbol_name(alias))
            });
            if pending.len() == before {
                return failure;
            }
            check_nesting(round, "aliases")?;
        }
        Ok(())
    }

    fn initializer(&mut self, region: Region<'s>) -> Result<Value> {
        initializers::fold(self.cx, &BodyImporter::new(self).import(region, &[])?)
    }

    fn first_value(&mut self, global: Operation<'s>, ty: Type) -> Result<Option<Value>> {
        match (global.attribute("value"), definition(global)) {
            (Some(value), _) => self.constant(value, ty).map(Some),
            (None, region) => region.map(|region| self.initializer(region)).transpose(),
        }
    }

    pub(super) fn type_in(&mut self, operation: Operation<'s>, key: &str) -> Result<Type> {
        self.ty(operation.attribute(key).and_then(Attribute::as_type).ok_or_else(|| malformed(key))?)
    }

    fn global(&mut self, module: &mut Module, source: Operation<'s>, name: Name) -> Result<()> {
        let cx = self.cx;
        let pointer = cx.pointer_type(source.number("addr_space").unwrap_or(0) as u32);
        let mut global = Global::new(name, self.type_in(source, "global_type")?, pointer);
        (global.is_constant, global.location) = (source.has("constant"), self.location(source));
        global.initializer = match linkage_name(source).as_str() {
            "available_externally" if !global.is_constant => None,
            "external" | "extern_weak" => self.first_value(source, global.ty)?,
            _ => self.first_value(source, global.ty)?.or(Some(cx.undef(global.ty))),
        };
        if global.initializer.is_some() {
            global.linkage = self.linkage(source);
        }
        if let Some(align @ 1..) = source.number("alignment") {
            global.attributes = cx.dictionary(&[("align", cx.int_attribute(align))]);
        }
        // Each `gpu.module` declares the dynamic shared memory that it uses.
        let is_declared = |other: &Global| other.initializer.is_none() && other.pointer_type == global.pointer_type;
        if global.initializer.is_none() && module.global(name).is_some_and(is_declared) {
            return Ok(());
        }
        module.add_global(global)
    }

    fn function(
        &mut self,
        module: &mut Module,
        source: Operation<'s>,
        name: Name,
        taken: &mut FxHashSet<Name>,
    ) -> Result<()> {
        let cx = self.cx;
        let ty = self.type_in(source, "function_type")?;
        let TypeKind::Function { result, parameters, variadic } = cx.type_kind(ty) else {
            return Err(malformed("type"));
        };
        let mut bound = vec![None; parameters.len()];
        let dictionaries =
            source.attribute("arg_attrs").and_then(Attribute::items).filter(|_| definition(source).is_some());
        for (address, dictionary) in bound.iter_mut().zip(dictionaries.unwrap_or_default()) {
            if let Some(ty) = self.workgroup_attribution(dictionary)? {
                let name = self.fresh_name(module, &format!("{}.workgroup", cx.text(name)), taken);
                let mut global = Global::new(name, ty, cx.pointer_type(space::LOCAL));
                (global.linkage, global.initializer) = (Linkage::Internal, Some(cx.undef(ty)));
                *address = Some(global.address(cx));
                module.add_global(global)?;
            }
        }
        let is_kept: Vec<bool> = bound.iter().map(Option::is_none).collect();
        let parameters =
            &parameters.iter().zip(&is_kept).filter(|pair| *pair.1).map(|pair| *pair.0).collect::<Vec<_>>();
        let mut function = Function::new(name, cx.intern_type(TypeKind::Function { result, parameters, variadic }));
        (function.linkage, function.location) = (self.linkage(source), self.location(source));
        function.is_kernel = is_kernel(source);
        function.attributes = self.function_attributes(source, &is_kept)?;
        self.describe_memrefs(source, &mut function);
        function.body = definition(source).map(|region| BodyImporter::new(self).import(region, &bound)).transpose()?;
        if let Some(body) = function.body.as_mut().filter(|_| self.was_converted) {
            private_memory::restore(cx, body)?;
        }
        // Each `gpu.module` declares the builtins that it calls, and may call what another defines.
        let Some(index) = module.function_index(name) else { return module.add_function(function) };
        let other = &mut module.functions_mut()[index];
        let is_shared = other.body.is_none() || function.body.is_none() || function.linkage == Linkage::LinkOnce;
        if other.ty != function.ty || other.linkage == Linkage::Internal || !is_shared {
            return Err(Error::invalid("two `gpu.module`s have different functions of one name")
                .with_help("rename one, or compile the modules apart"));
        }
        if function.body.is_some() {
            *other = function;
        }
        Ok(())
    }

    /// The type of the workgroup memory that a parameter with this dictionary stands for. The host is not asked for it.
    fn workgroup_attribution(&mut self, dictionary: Attribute<'s>) -> Result<Option<Type>> {
        let entries = dictionary.entries().unwrap_or_default();
        let Some((_, attribution)) = entries.iter().find(|entry| entry.0 == "llvm.workgroup_attribution") else {
            return Ok(None);
        };
        let parameters = self.parameters(&syntax::name_and_parameters(&attribution.printed()).1, 0, &mut 0)?;
        match parameters[..] {
            [length, element] => self.cx.as_int(length).zip(self.cx.as_type(element)),
            _ => None,
        }
        .map(|(length, element)| Some(self.cx.array_type(element, length as u64)))
        .ok_or_else(|| malformed("workgroup attribution"))
    }

    /// Imports what needs the other symbols to be in `module`.
    fn refer_to_others(&mut self, module: &mut Module, operation: Operation<'s>) -> Result<()> {
        let (key, mode) = match operation.name() {
            "llvm.mlir.global_ctors" => ("ctors", Structor::Initializer),
            "llvm.mlir.global_dtors" => ("dtors", Structor::Finalizer),
            "llvm.mlir.alias" => {
                let aliasee = self.symbol(symbol_name(operation))?;
                return special::export_alias(module, self.spelt_name(operation), self.linkage(operation), aliasee);
            }
            "llvm.mlir.global" if linkage_name(operation) == "appending" => {
                let ty = self.type_in(operation, "global_type")?;
                let name = String::from_utf8_lossy(symbol_name(operation));
                return special::apply_list(module, &name, || self.first_value(operation, ty));
            }
            _ => return Ok(()),
        };
        for function in operation.attribute(key).and_then(Attribute::items).unwrap_or_default() {
            special::add_structor(module, self.symbol(function.symbol().unwrap_or_default())?, mode)?;
        }
        Ok(())
    }
}
