//! Imports LLVM assembly and bitcode, in one walk over the module that LLVM has read and verified.
//!
//! All `unsafe` here is a call to LLVM's C API, and rests on one invariant: every reference belongs to the live,
//! verified module of one [`Reader`], on that reader's thread, and its class is checked before a getter of that class.

#![allow(unsafe_code)]

mod attributes;
mod body;
mod constants;
mod instructions;
mod metadata;
mod reader;
mod streaming;
mod symbols;
mod text;
mod types;

use std::sync::Arc;

use llvm_sys::core::LLVMGetTarget;
use llvm_sys::prelude::{LLVMMetadataRef, LLVMTypeRef, LLVMValueRef};
use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Context, Memo, Module, Name, Result, Type, Value};
use spirula_passes::Architecture;

use self::reader::Reader;
use self::symbols::Symbol;
use super::common::{Nested, check_brackets};
use super::containment::contain;

/// Plain, and with a wrapper.
const BITCODE_MAGIC_NUMBERS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// Reads LLVM assembly or bitcode. `name` is the file's name in diagnostics.
pub(crate) fn import_llvm(cx: &Context, name: &str, mut bytes: Vec<u8>) -> Result<Module> {
    if !BITCODE_MAGIC_NUMBERS.iter().any(|magic| bytes.starts_with(magic)) {
        check_brackets(name, &bytes, b";")?;
    }
    // LLVM's lexer needs a terminator.
    bytes.reserve_exact(1);
    bytes.push(0);
    let input = Arc::new(bytes);
    if let Some(module) = streaming::import(cx, name, &input) {
        return Ok(module);
    }
    let (cx, file, size) = (cx.clone(), name.to_owned(), input.len());
    let read = move || {
        let mut reader = Reader::new(&input);
        let module = reader.read_whole(&file).and_then(|()| {
            let in_order = |importer: &mut Importer<'_>, symbols: &[Symbol]| {
                symbols.iter().map(|&symbol| importer.function(symbol)).collect()
            };
            Importer::new(&cx, &reader).module(in_order)
        });
        (module, reader)
    };
    contain(name, size, read)?.wait()
}

/// What has been imported so far, by LLVM's pointer to it.
struct Importer<'a> {
    cx: &'a Context,
    reader: &'a Reader,
    /// The module's target, if that is not SPIR.
    architecture: Option<Architecture>,
    attribute_kinds: attributes::AttributeKinds,
    types: Memo<LLVMTypeRef, Nested<Type>>,
    constants: FxHashMap<LLVMValueRef, Nested<Value>>,
    nodes: FxHashMap<LLVMValueRef, Nested<Attribute>>,
    /// The name of each kind of metadata attachment; `None` for one that is left out.
    attachment_names: FxHashMap<u32, Option<&'a str>>,
    dictionaries: Memo<instructions::DictionaryKey, Attribute>,
    /// The dictionary that names each intrinsic; `None` for one that is left out.
    intrinsics: FxHashMap<LLVMValueRef, Option<Attribute>>,
    scope_names: FxHashMap<u32, Attribute>,
    files: FxHashMap<LLVMMetadataRef, Name>,
}

impl<'a> Importer<'a> {
    fn new(cx: &'a Context, reader: &'a Reader) -> Importer<'a> {
        Importer {
            cx,
            reader,
            architecture: Architecture::of(&text::terminated(unsafe { LLVMGetTarget(reader.module) })),
            attribute_kinds: attributes::AttributeKinds::new(),
            types: Memo::default(),
            constants: FxHashMap::default(),
            nodes: FxHashMap::default(),
            attachment_names: FxHashMap::default(),
            dictionaries: Memo::default(),
            intrinsics: FxHashMap::default(),
            scope_names: FxHashMap::default(),
            files: FxHashMap::default(),
        }
    }
}

/// Walks one of LLVM's linked lists. It reads an item's link before it gives the item, which may then be freed.
fn linked<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let mut item = first;
    std::iter::from_fn(move || {
        let following = (!item.is_null()).then(|| unsafe { next(item) })?;
        Some(std::mem::replace(&mut item, following))
    })
}
