//! The module and its globals, functions and aliases.

use llvm_sys::LLVMCallConv::LLVMSPIRKERNELCallConv;
use llvm_sys::LLVMLinkage::*;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use spirula_core::{Error, Function, Global, Linkage, Module, Name, Result};

use super::body::BodyImporter;
use super::{Importer, linked, text};
use crate::import::common::{self, Nested};
use crate::import::special;

impl Importer<'_> {
    pub(super) fn module(&mut self) -> Result<Module> {
        let (cx, source) = (self.cx, self.reader.module);
        let mut module = unsafe {
            if !text::counted_bytes(|length| LLVMGetModuleInlineAsm(source, length)).trim_ascii().is_empty() {
                return Err(common::inline_assembly());
            }
            if let Some(first) = linked(LLVMGetFirstGlobalIFunc(source), LLVMGetNextGlobalIFunc).next() {
                return Err(common::indirect_function().in_symbol(&text::name_of(first)));
            }
            let (triple, layout) = (LLVMGetTarget(source), LLVMGetDataLayoutStr(source));
            common::new_module(cx, &text::terminated(triple), &text::terminated(layout))?
        };
        let (lists, globals): (Vec<_>, Vec<_>) = linked(unsafe { LLVMGetFirstGlobal(source) }, LLVMGetNextGlobal)
            .partition(|&global| unsafe { LLVMGetLinkage(global) } == LLVMAppendingLinkage);
        let functions: Vec<_> = self.reader.functions().filter(|&function| !is_intrinsic(function)).collect();
        let names = (globals.iter().chain(&functions).enumerate())
            .map(|(position, &symbol)| self.declare(symbol, position))
            .collect::<Result<Vec<Name>>>()?;
        let (global_names, function_names) = names.split_at(globals.len());

        for (&global, &name) in globals.iter().zip(global_names) {
            let location = self.global_location(global);
            let imported = self.global(global, name);
            let mut global = imported.map_err(|error| error.at_location(cx, location).in_symbol(cx.text(name)))?;
            global.location = location;
            module.add_global(global)?;
        }
        for (&function, &name) in functions.iter().zip(function_names) {
            let location = self.function_location(function);
            let imported = self.function(function, name);
            let mut function = imported.map_err(|error| error.at_location(cx, location).in_symbol(cx.text(name)))?;
            function.location = location;
            module.add_function(function)?;
        }
        module.attributes = self.with_named_metadata(module.attributes)?;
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
        Ok(module)
    }

    /// Names a global or function, so that constants can hold its address.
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

    fn function(&mut self, source: LLVMValueRef, name: Name) -> Result<Function> {
        if unsafe { LLVMHasPrefixData(source) != 0 || LLVMHasPrologueData(source) != 0 } {
            return Err(Error::unsupported("a function's prefix or prologue data has no form in SPIR-V"));
        }
        let mut function = Function::new(name, self.ty(unsafe { LLVMGlobalGetValueType(source) })?);
        function.linkage = linkage(source);
        function.is_kernel = unsafe { LLVMGetFunctionCallConv(source) } == LLVMSPIRKERNELCallConv as u32;
        let attributes = self.function_attributes(source)?;
        function.attributes = self.with_attachments(attributes, source, LLVMGlobalCopyAllMetadata)?;
        if unsafe { LLVMIsDeclaration(source) } == 0 {
            function.body = Some(BodyImporter::new(self).import(source)?);
        }
        Ok(function)
    }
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
