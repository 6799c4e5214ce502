//! Attributes: those of a user's dialect as they are, and the LLVM dialect's by the conventions of the `llvm` dialect.

use std::borrow::Cow;

use spirula_core::{Attribute, AttributeKind, Error, Flags, Result};

use super::handles::{self, Operation};
use super::{Importer, syntax};
use crate::import::common::{self, Nested, check_nesting};

const PARAMETER_ATTRIBUTES: [&str; 10] =
    ["byval", "sret", "align", "dereferenceable", "zeroext", "signext", "noalias", "nocapture", "readonly", "readnone"];

/// MLIR's name and ours.
const FUNCTION_ATTRIBUTES: [(&str, &str); 3] =
    [("always_inline", "alwaysinline"), ("no_inline", "noinline"), ("optimize_none", "optnone")];

/// The attributes that stand for the metadata of the same name, which is a list of numbers.
const KERNEL_METADATA: [&str; 3] = ["reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"];

impl<'s> Importer<'_, 's> {
    /// The dictionary of all attributes and properties of a user's operation.
    pub(super) fn all_attributes(&mut self, operation: Operation<'s>) -> Result<Attribute> {
        let mut entries = operation.attributes();
        if let Some(text) = syntax::properties(&operation.printed_alone()) {
            let properties = self.session.parse_attribute(text).and_then(handles::Attribute::entries);
            entries.extend(
                properties.ok_or_else(|| Error::unsupported("the operation's properties are not a dictionary"))?,
            );
        }
        self.dictionary(&entries, 0, &mut 0)
    }

    fn dictionary(
        &mut self,
        entries: &[(Cow<'s, str>, handles::Attribute<'s>)],
        depth: usize,
        height: &mut usize,
    ) -> Result<Attribute> {
        let cx = self.cx;
        let entries =
            entries.iter().map(|(key, value)| Ok((&**key, self.attribute(*value, depth + 1)?.within(height))));
        Ok(cx.dictionary(&entries.collect::<Result<Vec<_>>>()?))
    }

    fn attribute(&mut self, source: handles::Attribute<'s>, depth: usize) -> Result<Nested<Attribute>> {
        if let Some(&known) = self.attributes.get(&source) {
            return Ok(known);
        }
        check_nesting(depth, "attributes")?;
        let (cx, mut height) = (self.cx, 0);
        let constant = |value| cx.intern_attribute(AttributeKind::Constant(value));
        let item = if source.is_unit() {
            Attribute::UNIT
        } else if let Some(number) = source.integer() {
            cx.int_attribute(number)
        } else if let Some(ty) = source.number_type() {
            let ty = self.ty(ty)?;
            constant(self.constant(source, ty)?)
        } else if let Some(elements) = source.elements() {
            let ty = cx.array_type(self.ty(elements.element)?, elements.count);
            constant(self.constant(source, ty)?)
        } else if let Some(text) = source.text() {
            cx.str_attribute(&text)
        } else if let Some(name) = source.symbol() {
            constant(self.symbol(name)?)
        } else if let Some(ty) = source.as_type() {
            cx.type_attribute(self.nested_type(ty, depth + 1)?.within(&mut height))
        } else if let Some(numbers) = source.numbers() {
            self.numbers(&numbers)
        } else if let Some(items) = source.items() {
            let items = items.into_iter().map(|item| Ok(self.attribute(item, depth + 1)?.within(&mut height)));
            cx.array_attribute(&items.collect::<Result<Vec<_>>>()?)
        } else if let Some(entries) = source.entries() {
            self.dictionary(&entries, depth, &mut height)?
        } else {
            let text = source.printed();
            let (name, parameters) = syntax::name_and_parameters(&text);
            cx.intern_attribute(AttributeKind::Dialect(name, &self.parameters(&parameters, depth, &mut height)?))
        };
        check_nesting(height, "attributes")?;
        self.attributes.insert(source, Nested { item, height });
        Ok(Nested { item, height })
    }

    /// The parameters of a type or attribute: each what MLIR parses it as, or else its text.
    pub(super) fn parameters(&mut self, texts: &[&str], depth: usize, height: &mut usize) -> Result<Vec<Attribute>> {
        let parameter = |text: &&str| match self.session.parse_attribute(text) {
            Some(attribute) => Ok(self.attribute(attribute, depth + 1)?.within(height)),
            None => Ok(self.cx.str_attribute(text)),
        };
        texts.iter().map(parameter).collect()
    }

    pub(super) fn numbers(&self, numbers: &[i64]) -> Attribute {
        self.cx.array_attribute(&numbers.iter().map(|&number| self.cx.int_attribute(number)).collect::<Vec<_>>())
    }

    /// One dictionary for each item of the list `key` of `operation`, with those of the attributes that `kept` names.
    pub(super) fn parameter_attributes(
        &mut self,
        operation: Operation<'s>,
        key: &str,
        kept: &[&str],
    ) -> Result<Vec<Attribute>> {
        let dictionaries = operation.attribute(key).and_then(handles::Attribute::items).unwrap_or_default();
        let convert = |dictionary: handles::Attribute<'s>| {
            let mut entries = Vec::new();
            for (name, value) in dictionary.entries().unwrap_or_default() {
                if let Some(&name) = kept.iter().find(|&&kept| name.strip_prefix("llvm.") == Some(kept)) {
                    entries.push((name, self.attribute(value, 0)?.item));
                }
            }
            Ok(self.cx.dictionary(&entries))
        };
        dictionaries.into_iter().map(convert).collect()
    }

    /// The dictionary of `function`. `is_kept` tells which of its parameters remain.
    pub(super) fn function_attributes(&mut self, function: Operation<'s>, is_kept: &[bool]) -> Result<Attribute> {
        let cx = self.cx;
        let mut entries: Vec<_> =
            FUNCTION_ATTRIBUTES.iter().filter(|row| function.has(row.0)).map(|row| (row.1, Attribute::UNIT)).collect();
        if let Some(effects) = function.attribute("memory_effects").map(handles::Attribute::printed)
            && !effects.contains("write")
        {
            entries.push((if effects.contains("read") { "readonly" } else { "readnone" }, Attribute::UNIT));
        }
        let mut strings = Attribute::EMPTY;
        for pair in function.attribute("passthrough").and_then(handles::Attribute::items).unwrap_or_default() {
            if let [key, value] =
                &pair.items().unwrap_or_default().iter().filter_map(|item| item.text()).collect::<Vec<_>>()[..]
            {
                strings = cx.with(strings, key, cx.str_attribute(value));
            }
        }
        let result =
            self.parameter_attributes(function, "res_attrs", &PARAMETER_ATTRIBUTES)?.pop().unwrap_or(Attribute::EMPTY);
        entries.extend([
            ("llvm.attributes", strings),
            ("result", result),
            ("llvm.metadata", self.kernel_metadata(function)?),
        ]);
        entries.retain(|entry| entry.1 != Attribute::EMPTY);
        let parameters = self.parameter_attributes(function, "arg_attrs", &PARAMETER_ATTRIBUTES)?;
        let parameters: Vec<_> =
            parameters.into_iter().zip(is_kept).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        Ok(common::with_parameters(cx, cx.dictionary(&entries), &parameters))
    }

    fn kernel_metadata(&mut self, function: Operation<'s>) -> Result<Attribute> {
        let (cx, mut entries) = (self.cx, Vec::new());
        for key in KERNEL_METADATA {
            let known = || function.attribute("gpu.known_block_size").filter(|_| key == "reqd_work_group_size");
            let numbers = function
                .attribute(key)
                .or_else(known)
                .and_then(|sizes| sizes.numbers().or_else(|| Some(vec![sizes.integer()?])));
            entries.extend(numbers.map(|numbers| (key, self.numbers(&numbers))));
        }
        if let Some(hint) = function.attribute("vec_type_hint").map(handles::Attribute::printed)
            && let Some(ty) =
                syntax::field(&hint, "hint").and_then(|text| self.session.parse_attribute(text)?.as_type())
        {
            let carrier = cx.intern_attribute(AttributeKind::Constant(cx.undef(self.ty(ty)?)));
            let is_signed = cx.int_attribute(syntax::field(&hint, "is_signed") == Some("true"));
            entries.push(("vec_type_hint", cx.array_attribute(&[carrier, is_signed])));
        }
        Ok(cx.dictionary(&entries))
    }

    /// The metadata of a branch: its weights, and how its loop is to be unrolled.
    pub(super) fn branch_metadata(&self, branch: Operation<'s>) -> Attribute {
        let (cx, mut entries) = (self.cx, Vec::new());
        let node = |name, numbers: &[i64]| {
            cx.array_attribute(&[&[cx.str_attribute(name)], cx.items(self.numbers(numbers))].concat())
        };
        if let Some(weights) = branch.attribute("branch_weights").and_then(handles::Attribute::numbers) {
            entries.push(("prof", node("branch_weights", &weights)));
        }
        let annotation = branch.attribute("loop_annotation").map(handles::Attribute::printed).unwrap_or_default();
        if let Some(unroll) = syntax::field(&annotation, "unroll") {
            let count = syntax::field(unroll, "count").and_then(|count| count.split(' ').next()?.parse().ok());
            let control = match (syntax::field(unroll, "disable"), count) {
                (Some("true"), _) => Some(node("llvm.loop.unroll.disable", &[])),
                (_, Some(count)) => Some(node("llvm.loop.unroll.count", &[count])),
                _ if syntax::field(unroll, "full") == Some("true") => Some(node("llvm.loop.unroll.full", &[])),
                (enabled, _) => enabled.map(|_| node("llvm.loop.unroll.enable", &[])),
            };
            entries.extend(control.map(|control| ("llvm.loop", cx.array_attribute(&[Attribute::UNIT, control]))));
        }
        cx.dictionary(&entries)
    }

    pub(super) fn flags(&mut self, operation: Operation<'s>) -> Flags {
        let units = [("isExact", Flags::EXACT), ("isDisjoint", Flags::DISJOINT), ("nonNeg", Flags::NNEG)];
        let Some(fast_math) = operation.attribute("fastmathFlags") else {
            return units.into_iter().filter(|unit| operation.has(unit.0)).map(|unit| unit.1).collect();
        };
        *self.fast_math.entry(fast_math).or_insert_with(|| {
            syntax::name_and_parameters(&fast_math.printed()).1.into_iter().filter_map(Flags::from_keyword).collect()
        })
    }
}
