//! The module and its globals, functions and aliases.

use llvm_sys::LLVMCallConv::{self, *};
use llvm_sys::LLVMLinkage::*;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use spirula_core::{Error, ErrorKind, Function, Global, Linkage, Module, Name, Result, Type};

use super::body::BodyImporter;
use super::{Importer, linked, text};
use crate::import::common::{self, Nested};
use crate::import::special;

const KERNEL_CONVENTIONS: [LLVMCallConv; 3] = [LLVMSPIRKERNELCallConv, LLVMPTXKernelCallConv, LLVMAMDGPUKERNELCallConv];
const SHADER_CONVENTIONS: [LLVMCallConv; 7] = [
    LLVMAMDGPUVSCallConv,
    LLVMAMDGPUGSCallConv,
    LLVMAMDGPUPSCallConv,
    LLVMAMDGPUCSCallConv,
    LLVMAMDGPUHSCallConv,
    LLVMAMDGPULSCallConv,
    LLVMAMDGPUESCallConv,
];

/// A global or function, and its name in the imported module.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub(super) source: LLVMValueRef,
    name: Name,
}

pub(super) struct Symbols {
    globals: Vec<Symbol>,
    pub(super) functions: Vec<Symbol>,
    /// The globals with appending linkage.
    lists: Vec<LLVMValueRef>,
}

impl Importer<'_> {
    /// `import_functions` gives [`Importer::function`] of each symbol, in order.
    pub(super) fn module(
        &mut self,
        import_functions: impl FnOnce(&mut Self, &[Symbol]) -> Result<Vec<Function>>,
    ) -> Result<Module> {
        let (cx, source) = (self.cx, self.reader.module);
        let mut module = unsafe {
            // What a host's assembly defines is an undefined function like any other.
            let assembly = text::counted_bytes(|length| LLVMGetModuleInlineAsm(source, length));
            if !assembly.trim_ascii().is_empty() && self.architecture.is_none() {
                return Err(common::inline_assembly());
            }
            if let Some(first) = linked(LLVMGetFirstGlobalIFunc(source), LLVMGetNextGlobalIFunc).next() {
                return Err(common::indirect_function().in_symbol(&text::name_of(first)));
            }
            let (triple, layout) = (LLVMGetTarget(source), LLVMGetDataLayoutStr(source));
            common::new_module(cx, &text::terminated(triple), &text::terminated(layout))?
        };
        let Symbols { globals, functions, lists } = self.declare_symbols()?;
        for Symbol { source, name } in globals {
            let location = self.global_location(source);
            let imported = self.global(source, name).or_else(|error| {
                let mut declaration = Global::new(name, Type::I8, self.type_of(source)?);
                declaration.attributes = self.defer(error)?;
                Ok::<_, Error>(declaration)
            });
            let mut global = imported.map_err(|error| error.at_location(cx, location).in_symbol(cx.text(name)))?;
            global.location = location;
            module.add_global(global)?;
        }
        module.attributes = self.with_named_metadata(module.attributes)?;
        import_functions(self, &functions)?.into_iter().try_for_each(|function| module.add_function(function))?;
        for list in lists {
            let (name, rows) = (text::name_of(list), unsafe { LLVMGetInitializer(list) });
            let rows = || (!rows.is_null()).then(|| self.constant(rows)).transpose();
            special::apply_list(&mut module, &name, rows).map_err(|error| error.in_symbol(&name))?;
        }
        for alias in linked(unsafe { LLVMGetFirstGlobalAlias(source) }, LLVMGetNextGlobalAlias) {
            let name = text::name_of(alias);
            self.constant(alias)
                .and_then(|aliasee| special::export_alias(&mut module, cx.name(&name), linkage(alias), aliasee))
                .map_err(|error| error.in_symbol(&name))?;
        }
        if !self.files.is_empty() {
            common::keep_lines(&mut module);
        }
        Ok(module)
    }

    /// Names the globals and functions, so that constants can hold their addresses.
    pub(super) fn declare_symbols(&mut self) -> Result<Symbols> {
        let (lists, globals): (Vec<_>, Vec<_>) =
            linked(unsafe { LLVMGetFirstGlobal(self.reader.module) }, LLVMGetNextGlobal)
                .partition(|&global| unsafe { LLVMGetLinkage(global) } == LLVMAppendingLinkage);
        let (count, functions) = (globals.len(), self.reader.functions().filter(|&function| !is_intrinsic(function)));
        let mut globals = (globals.into_iter().chain(functions).enumerate())
            .map(|(position, source)| Ok(Symbol { source, name: self.declare(source, position)? }))
            .collect::<Result<Vec<_>>>()?;
        Ok(Symbols { functions: globals.split_off(count), globals, lists })
    }

    fn declare(&mut self, symbol: LLVMValueRef, position: usize) -> Result<Name> {
        let bytes = text::counted_bytes(|length| unsafe { LLVMGetValueName2(symbol, length) });
        let name = match common::exported_name(bytes) {
            Ok(name) if !name.is_empty() => self.cx.name(name),
            Err(error) if linkage(symbol) != Linkage::Internal => return Err(error),
            _ => {
                let mut name = format!("__unnamed_{position}");
                while self.is_taken(&name) {
                    name.push('_');
                }
                self.cx.name(&name)
            }
        };
        let address = self.cx.address(self.type_of(symbol)?, name);
        self.constants.insert(symbol, Nested::leaf(address));
        Ok(name)
    }

    fn is_taken(&self, name: &str) -> bool {
        [LLVMGetNamedGlobalWithLength, LLVMGetNamedFunctionWithLength]
            .iter()
            .any(|find| !unsafe { find(self.reader.module, name.as_ptr().cast(), name.len()) }.is_null())
    }

    fn global(&mut self, source: LLVMValueRef, name: Name) -> Result<Global> {
        let cx = self.cx;
        let mut global = Global::new(name, self.ty(unsafe { LLVMGlobalGetValueType(source) })?, self.type_of(source)?);
        unsafe {
            if LLVMIsThreadLocal(source) != 0 {
                return Err(common::thread_local());
            }
            global.is_constant = LLVMIsGlobalConstant(source) != 0;
            // Another module holds such a variable, and a copy would not see what is written to it.
            let is_elsewhere = LLVMGetLinkage(source) == LLVMAvailableExternallyLinkage && !global.is_constant;
            if LLVMIsDeclaration(source) == 0 && !is_elsewhere {
                global.linkage = linkage(source);
                global.initializer = Some(self.constant(LLVMGetInitializer(source))?);
            }
            if let align @ 1.. = LLVMGetAlignment(source) {
                global.attributes = cx.dictionary(&[("align", cx.int_attribute(align))]);
            }
        }
        global.attributes = self.with_attachments(global.attributes, source, LLVMGlobalCopyAllMetadata)?;
        Ok(global)
    }

    pub(super) fn function(&mut self, Symbol { source, name }: Symbol) -> Result<Function> {
        // Where a cycle of metadata is cut must not depend on the functions that this thread imported before.
        self.nodes = Default::default();
        let (cx, mut location) = (self.cx, self.function_location(source));
        let imported = self.unlocated_function(source, name).or_else(|error| {
            if has_convention(source, &KERNEL_CONVENTIONS) || has_convention(source, &SHADER_CONVENTIONS) {
                return Err(error);
            }
            location = error.place().map_or(location, |at| cx.location(cx.name(&at.file), at.line, at.column));
            let ty = self.ty(unsafe { LLVMGlobalGetValueType(source) }).unwrap_or(cx.function_type(Type::VOID, &[]));
            let mut declaration = Function::new(name, ty);
            declaration.attributes = self.defer(error)?;
            Ok(declaration)
        });
        let mut function = imported.map_err(|error| error.at_location(cx, location).in_symbol(cx.text(name)))?;
        function.location = location;
        Ok(function)
    }

    /// The attributes of a declaration that stands for what could not be imported, unless `error` cannot wait.
    fn defer(&self, error: Error) -> Result<spirula_core::Attribute> {
        if self.architecture.is_some() && error.kind() == ErrorKind::Unsupported {
            return Ok(common::deferred(self.cx, &error));
        }
        Err(error)
    }

    fn unlocated_function(&mut self, source: LLVMValueRef, name: Name) -> Result<Function> {
        if unsafe { LLVMHasPrefixData(source) != 0 || LLVMHasPrologueData(source) != 0 } {
            return Err(Error::unsupported("a function's prefix or prologue data has no form in SPIR-V"));
        }
        if has_convention(source, &SHADER_CONVENTIONS) {
            return Err(common::shader_stage());
        }
        let mut function = Function::new(name, self.ty(unsafe { LLVMGlobalGetValueType(source) })?);
        function.linkage = linkage(source);
        function.is_kernel = has_convention(source, &KERNEL_CONVENTIONS);
        let attributes = self.function_attributes(source)?;
        function.attributes = self.with_attachments(attributes, source, LLVMGlobalCopyAllMetadata)?;
        if unsafe { LLVMIsDeclaration(source) } == 0 {
            function.body = Some(BodyImporter::new(self).import(source)?);
        }
        Ok(function)
    }
}

fn has_convention(function: LLVMValueRef, conventions: &[LLVMCallConv]) -> bool {
    let own = unsafe { LLVMGetFunctionCallConv(function) };
    conventions.iter().any(|&convention| convention as u32 == own)
}

/// LLVM reserves the prefix, also for intrinsics that this version does not know.
pub(super) fn is_intrinsic(function: LLVMValueRef) -> bool {
    text::counted_bytes(|length| unsafe { LLVMGetValueName2(function, length) }).starts_with(b"llvm.")
}

/// A weak definition must be kept even if unused, so it is exported. One that is available externally is a private
/// copy of what another module exports.
fn linkage(symbol: LLVMValueRef) -> Linkage {
    match unsafe { LLVMGetLinkage(symbol) } {
        LLVMInternalLinkage | LLVMPrivateLinkage | LLVMAvailableExternallyLinkage => Linkage::Internal,
        LLVMLinkOnceAnyLinkage | LLVMLinkOnceODRLinkage => Linkage::LinkOnce,
        _ => Linkage::External,
    }
}
