//! The attributes of functions, parameters and call arguments.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMAttributeRef, LLVMValueRef};
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex};
use smallvec::SmallVec;
use spirula_core::{Attribute, Result};

use super::{Importer, text};
use crate::import::common;

/// The attributes that are kept. Those that calls use come first: see [`OF_CALLS`] and [`OF_INTRINSICS`].
const KEPT: [&str; 16] = [
    "byval",
    "sret",
    "align",
    "dereferenceable",
    "zeroext",
    "signext",
    "noalias",
    "captures",
    "readonly",
    "readnone",
    "alwaysinline",
    "noinline",
    "optnone",
    "memory",
    "byref",
    "noreturn",
];
const OF_CALLS: std::ops::Range<usize> = 0..2;
const OF_INTRINSICS: std::ops::Range<usize> = 2..3;

/// `memory(…)` has two bits for each kind of memory, and the upper one means that it is written.
const MEMORY_WRITES: u64 = 0xaaaa_aaaa_aaaa_aaaa;

type Entries = SmallVec<[(&'static str, Attribute); 8]>;

/// LLVM's numbers for [`KEPT`].
pub(super) struct AttributeKinds([u32; KEPT.len()]);

impl AttributeKinds {
    pub(super) fn new() -> AttributeKinds {
        AttributeKinds(KEPT.map(|name| unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }))
    }
}

fn attributes_at(function: LLVMValueRef, index: u32) -> SmallVec<[LLVMAttributeRef; 16]> {
    let mut all = SmallVec::from_elem(null_mut(), unsafe { LLVMGetAttributeCountAtIndex(function, index) } as usize);
    unsafe { LLVMGetAttributesAtIndex(function, index, all.as_mut_ptr()) };
    all
}

impl Importer<'_> {
    /// The dictionary of `function`, without its metadata.
    pub(super) fn function_attributes(&mut self, function: LLVMValueRef) -> Result<Attribute> {
        let cx = self.cx;
        let own = attributes_at(function, LLVMAttributeFunctionIndex);
        let mut entries = self.kept(&own)?;
        entries.retain(|entry| entry.0 != "align");
        let strings: Vec<_> = (own.iter().filter(|&&attribute| unsafe { LLVMIsStringAttribute(attribute) } != 0))
            .map(|&attribute| {
                let value = text::counted(|length| unsafe { LLVMGetStringAttributeValue(attribute, length) });
                (
                    text::counted(|length| unsafe { LLVMGetStringAttributeKind(attribute, length) }),
                    cx.str_attribute(&value),
                )
            })
            .collect();
        let strings: Vec<_> = strings.iter().map(|(key, value)| (&**key, *value)).collect();
        let result = self.kept(&attributes_at(function, LLVMAttributeReturnIndex))?;
        let mut parameters = Vec::new();
        for index in 0..unsafe { LLVMCountParams(function) } {
            let mut entries = self.kept(&attributes_at(function, index + 1))?;
            let name = text::name_of(unsafe { LLVMGetParam(function, index) });
            entries.extend((!name.is_empty()).then(|| ("name", cx.str_attribute(&name))));
            parameters.push(cx.dictionary(&entries));
        }
        entries.extend([("llvm.attributes", cx.dictionary(&strings)), ("result", cx.dictionary(&result))]);
        entries.retain(|entry| entry.1 != Attribute::EMPTY);
        Ok(common::with_parameters(self.cx, cx.dictionary(&entries), &parameters))
    }

    /// `dictionary` with what the arguments of `call` say of themselves. `arguments` are their positions.
    pub(super) fn with_argument_attributes(
        &mut self,
        dictionary: Attribute,
        call: LLVMValueRef,
        arguments: impl Iterator<Item = u32>,
        is_intrinsic: bool,
    ) -> Result<Attribute> {
        let mut parameters = SmallVec::<[Attribute; 8]>::new();
        for index in arguments {
            let kinds = &self.attribute_kinds.0[if is_intrinsic { OF_INTRINSICS } else { OF_CALLS }];
            let mut found = kinds.iter().map(|&kind| unsafe { LLVMGetCallSiteEnumAttribute(call, index + 1, kind) });
            parameters.push(match found.find(|attribute| !attribute.is_null()) {
                Some(attribute) => self.cx.dictionary(&self.kept(&[attribute])?),
                None => Attribute::EMPTY,
            });
        }
        Ok(common::with_parameters(self.cx, dictionary, &parameters))
    }

    fn kept(&mut self, attributes: &[LLVMAttributeRef]) -> Result<Entries> {
        let (cx, mut entries) = (self.cx, Entries::new());
        for &attribute in attributes.iter().filter(|&&attribute| unsafe { LLVMIsStringAttribute(attribute) } == 0) {
            let kind = unsafe { LLVMGetEnumAttributeKind(attribute) };
            let Some(position) = self.attribute_kinds.0.iter().position(|&kept| kept == kind) else { continue };
            let number = || unsafe { LLVMGetEnumAttributeValue(attribute) };
            entries.push(match KEPT[position] {
                "byref" | "noreturn" if self.architecture.is_none() => continue,
                name @ ("byval" | "sret" | "byref") => {
                    (name, cx.type_attribute(self.ty(unsafe { LLVMGetTypeAttributeValue(attribute) })?))
                }
                name @ ("align" | "dereferenceable") => (name, cx.int_attribute(number().min(i64::MAX as u64) as i64)),
                "captures" if number() == 0 => ("nocapture", Attribute::UNIT),
                "memory" if number() == 0 => ("readnone", Attribute::UNIT),
                "memory" if number() & MEMORY_WRITES == 0 => ("readonly", Attribute::UNIT),
                "captures" | "memory" => continue,
                name => (name, Attribute::UNIT),
            });
        }
        Ok(entries)
    }
}
