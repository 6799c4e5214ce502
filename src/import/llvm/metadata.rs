//! Metadata as attributes, and debug info as locations.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMMetadataKind::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use smallvec::SmallVec;
use spirula_core::{Attribute, AttributeKind, Location, Result, Type};

use super::{Importer, linked, text};
use crate::import::common::{Nested, check_nesting};

/// Debug info, aliasing, and other hints for LLVM's optimiser.
const LEFT_OUT: &[&str] = &[
    "dbg",
    "DIAssignID",
    "heapallocsite",
    "srcloc",
    "tbaa",
    "tbaa.struct",
    "alias.scope",
    "noalias",
    "noalias.addrspace",
    "noundef",
    "llvm.dbg.cu",
    "llvm.errno.tbaa",
];

/// The number of the attachment `dbg`, which LLVM fixes.
const DEBUG_KIND: u32 = 0;

/// Gives a value's attachments, and writes their number.
pub(super) type AttachmentGetter = unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *mut LLVMValueMetadataEntry;

fn attached(value: LLVMValueRef, get: AttachmentGetter) -> SmallVec<[(u32, LLVMMetadataRef); 4]> {
    let mut count = 0;
    unsafe {
        let entries = get(value, &mut count);
        let entry =
            |at| (LLVMValueMetadataEntriesGetKind(entries, at), LLVMValueMetadataEntriesGetMetadata(entries, at));
        let all = (0..count as u32).map(entry).collect();
        LLVMDisposeValueMetadataEntries(entries);
        all
    }
}

impl<'a> Importer<'a> {
    /// `dictionary` with the attachments of `value`, if it has any that matter.
    pub(super) fn with_attachments(
        &mut self,
        dictionary: Attribute,
        value: LLVMValueRef,
        get: AttachmentGetter,
    ) -> Result<Attribute> {
        let (mut dictionary, mut entries) = (dictionary, SmallVec::<[_; 8]>::new());
        for (kind, node) in attached(value, get) {
            match self.attachment_name(kind) {
                None => {}
                Some("nontemporal") => dictionary = self.cx.with(dictionary, "nontemporal", Attribute::UNIT),
                Some(name) => entries.push((name, self.metadata(self.as_value(node))?)),
            }
        }
        Ok(self.with_metadata(dictionary, &entries))
    }

    /// `dictionary` with the module's named metadata.
    pub(super) fn with_named_metadata(&mut self, dictionary: Attribute) -> Result<Attribute> {
        let (cx, module) = (self.cx, self.reader.module);
        let mut entries = Vec::new();
        for named in linked(unsafe { LLVMGetFirstNamedMetadata(module) }, LLVMGetNextNamedMetadata) {
            let mut length = 0;
            let start = unsafe { LLVMGetNamedMetadataName(named, &mut length) };
            let name = text::terminated(start);
            if !LEFT_OUT.contains(&&*name) {
                let mut nodes = vec![null_mut(); unsafe { LLVMGetNamedMetadataNumOperands(module, start) } as usize];
                unsafe { LLVMGetNamedMetadataOperands(module, start, nodes.as_mut_ptr()) };
                let items: Vec<_> = nodes.into_iter().map(|node| self.metadata(node)).collect::<Result<_>>()?;
                entries.push((cx.text(cx.name(&name)), cx.array_attribute(&items)));
            }
        }
        Ok(self.with_metadata(dictionary, &entries))
    }

    fn with_metadata(&self, dictionary: Attribute, entries: &[(&str, Attribute)]) -> Attribute {
        if entries.is_empty() {
            dictionary
        } else {
            self.cx.with(dictionary, "llvm.metadata", self.cx.dictionary(entries))
        }
    }

    fn as_value(&self, node: LLVMMetadataRef) -> LLVMValueRef {
        unsafe { LLVMMetadataAsValue(self.reader.context, node) }
    }

    /// The C API has no getter for the name of a kind, so this prints a scratch global with such an attachment.
    fn attachment_name(&mut self, kind: u32) -> Option<&'a str> {
        let (cx, context) = (self.cx, self.reader.context);
        *self.attachment_names.entry(kind).or_insert_with(|| {
            let printed = unsafe {
                let scratch = LLVMModuleCreateWithNameInContext(c"".as_ptr(), context);
                let global = LLVMAddGlobal(scratch, LLVMInt8TypeInContext(context), c"g".as_ptr());
                LLVMGlobalSetMetadata(global, kind, LLVMMDNodeInContext2(context, null_mut(), 0));
                let printed = text::printed(global);
                LLVMDisposeModule(scratch);
                printed
            };
            let name = printed.split_once(", !")?.1.split(' ').next()?;
            (!LEFT_OUT.contains(&name)).then(|| cx.text(cx.name(name)))
        })
    }

    /// `operand` is metadata wrapped as a value, a constant, or null.
    pub(super) fn metadata(&mut self, operand: LLVMValueRef) -> Result<Attribute> {
        Ok(self.nested_metadata(operand, 0)?.item)
    }

    fn nested_metadata(&mut self, operand: LLVMValueRef, depth: usize) -> Result<Nested<Attribute>> {
        if operand.is_null() {
            return Ok(Nested::leaf(Attribute::UNIT));
        }
        if let Some(&known) = self.nodes.get(&operand) {
            return Ok(known);
        }
        check_nesting(depth, "metadata nodes")?;
        // What an operand finds if it closes a cycle.
        self.nodes.insert(operand, Nested::leaf(Attribute::UNIT));
        let (cx, mut height) = (self.cx, 0);
        let item = if unsafe { LLVMIsConstant(operand) } != 0 {
            let value = self.constant(operand)?;
            match (self.type_of(operand)?, cx.signed_bits(value)) {
                (Type::BOOL, Some(number)) => cx.int_attribute(number & 1),
                (_, Some(number)) => cx.int_attribute(number),
                _ => cx.intern_attribute(AttributeKind::Constant(value)),
            }
        } else {
            match unsafe { LLVMGetMetadataKind(LLVMValueAsMetadata(operand)) } {
                LLVMMDStringMetadataKind => {
                    cx.str_attribute(&text::counted(|length| unsafe { LLVMGetMDString(operand, length) }))
                }
                // Wrapping a node of one constant as a value leaves only that constant's metadata.
                LLVMMDTupleMetadataKind | LLVMConstantAsMetadataMetadataKind => {
                    let mut parts = vec![null_mut(); unsafe { LLVMGetMDNodeNumOperands(operand) } as usize];
                    unsafe { LLVMGetMDNodeOperands(operand, parts.as_mut_ptr()) };
                    let items =
                        parts.iter().map(|&part| Ok(self.nested_metadata(part, depth + 1)?.within(&mut height)));
                    cx.array_attribute(&items.collect::<Result<Vec<_>>>()?)
                }
                _ => Attribute::UNIT,
            }
        };
        check_nesting(height, "metadata nodes")?;
        self.nodes.insert(operand, Nested { item, height });
        Ok(Nested { item, height })
    }

    /// The position of a `DILocation`.
    pub(super) fn location(&mut self, node: LLVMMetadataRef) -> Location {
        if node.is_null() {
            return Location::UNKNOWN;
        }
        unsafe {
            let file = LLVMDIScopeGetFile(LLVMDILocationGetScope(node));
            self.position(file, LLVMDILocationGetLine(node), LLVMDILocationGetColumn(node))
        }
    }

    pub(super) fn function_location(&mut self, function: LLVMValueRef) -> Location {
        match unsafe { LLVMGetSubprogram(function) } {
            subprogram if subprogram.is_null() || !self.reader.has_debug_info() => Location::UNKNOWN,
            subprogram => unsafe {
                self.position(LLVMDIScopeGetFile(subprogram), LLVMDISubprogramGetLine(subprogram), 0)
            },
        }
    }

    pub(super) fn global_location(&mut self, global: LLVMValueRef) -> Location {
        match attached(global, LLVMGlobalCopyAllMetadata).iter().find(|entry| entry.0 == DEBUG_KIND) {
            Some(&(_, expression)) if self.reader.has_debug_info() => unsafe {
                let variable = LLVMDIGlobalVariableExpressionGetVariable(expression);
                self.position(LLVMDIVariableGetFile(variable), LLVMDIVariableGetLine(variable), 0)
            },
            _ => Location::UNKNOWN,
        }
    }

    /// Line 0 marks code that the compiler made up.
    fn position(&mut self, file: LLVMMetadataRef, line: u32, column: u32) -> Location {
        if file.is_null() || line == 0 {
            return Location::UNKNOWN;
        }
        let cx = self.cx;
        let name = || cx.name(&text::counted(|length| unsafe { LLVMDIFileGetFilename(file, length) }));
        cx.location(*self.files.entry(file).or_insert_with(name), line, column)
    }
}
