//! Functions: their attributes, the names of their values, and block arguments as phis.

use std::cell::Cell;

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Block, Body, Context, Edge, Error, Function, Region, Result, Type, TypeKind, Value};
use spirula_llvm as llvm;

use super::values::identifier;
use super::{Writer, linkage, list};

/// Of the attributes in one group a function takes only the first that it has.
const FUNCTION_ATTRIBUTES: &[&[(&str, &str)]] = &[
    &[("optnone", " noinline optnone"), ("noinline", " noinline"), ("alwaysinline", " alwaysinline")],
    &[("readnone", " memory(none)"), ("readonly", " memory(read)")],
];

const INTEGER_ATTRIBUTES: &[&[(&str, &str)]] = &[&[("zeroext", " zeroext"), ("signext", " signext")]];

const POINTER_ATTRIBUTES: &[&[(&str, &str)]] = &[
    &[("noalias", " noalias")],
    &[("nocapture", " captures(none)")],
    &[("readnone", " readnone"), ("readonly", " readonly")],
];

fn keywords(cx: &Context, attributes: Attribute, groups: &[&[(&str, &'static str)]]) -> String {
    let present = groups.iter().filter_map(|group| group.iter().find(|row| cx.get(attributes, row.0).is_some()));
    present.map(|row| row.1).collect()
}

/// The names of a body's values and blocks, by their indices. Those without a name of their own are numbered in order.
pub(super) struct Locals<'a> {
    pub(super) body: &'a Body,
    values: Vec<String>,
    blocks: Vec<usize>,
}

impl<'a> Locals<'a> {
    fn new(cx: &Context, function: &Function, body: &'a Body) -> Locals<'a> {
        let (mut values, mut blocks) = (vec![String::new(); body.value_count()], vec![0; body.block_count()]);
        let (count, mut taken) = (Cell::new(0), FxHashSet::default());
        let next_number = || count.replace(count.get() + 1);
        let mut name = |value: Value, attributes| {
            let own = cx.get_str(attributes, "name").filter(|&name| taken.insert(name));
            if let Some(index) = value.local_index() {
                values[index] = own.map_or_else(|| format!("%{}", next_number()), |own| identifier('%', own));
            }
        };
        for (index, &parameter) in body.parameters().iter().enumerate() {
            name(parameter, function.parameter_attributes(cx, index));
        }
        for (position, &block) in body.blocks(Region::ROOT).iter().enumerate() {
            blocks[block.index()] = next_number();
            body.arguments(block).iter().filter(|_| position > 0).for_each(|&phi| name(phi, Attribute::EMPTY));
            for &op in body.ops(block) {
                let attributes = if body.kind(op) == llvm::Alloca { body.attributes(op) } else { Attribute::EMPTY };
                body.results(op).for_each(|result| name(result, attributes));
            }
        }
        Locals { body, values, blocks }
    }

    pub(super) fn label(&self, block: Block) -> String {
        format!("%{}", self.blocks[block.index()])
    }
}

impl Writer<'_> {
    pub(super) fn value(&mut self, locals: &Locals<'_>, value: Value) -> Result<String> {
        value.local_index().map_or_else(|| self.constant(value), |index| Ok(locals.values[index].clone()))
    }

    pub(super) fn typed(&mut self, locals: &Locals<'_>, value: Value) -> Result<String> {
        Ok(format!("{} {}", self.ty(locals.body.type_of(self.cx, value))?, self.value(locals, value)?))
    }

    /// A parameter's type, and those of its attributes that LLVM allows on that type.
    pub(super) fn parameter(&mut self, ty: Type, attributes: Attribute) -> Result<String> {
        let (cx, mut text) = (self.cx, self.ty(ty)?);
        match cx.type_kind(ty) {
            TypeKind::Int(_) => text += &keywords(cx, attributes, INTEGER_ATTRIBUTES),
            TypeKind::Pointer(_) => {
                text += &keywords(cx, attributes, POINTER_ATTRIBUTES);
                if let Some((key, ty)) =
                    ["byval", "sret"].iter().find_map(|key| Some((key, cx.get_type(attributes, key)?)))
                {
                    text += &format!(" {key}({})", self.ty(ty)?);
                }
                text.extend(cx.get_int(attributes, "align").map(|bytes| format!(" align {bytes}")));
            }
            _ => {}
        }
        Ok(text)
    }

    /// The calling convention and the attributes of the result, which a function and its calls both state.
    pub(super) fn convention(&self, function: &Function) -> String {
        let cx = self.cx;
        let is_integer = matches!(cx.type_kind(cx.signature(function.ty).0), TypeKind::Int(_));
        let result = cx.get(function.attributes, "result").filter(|_| is_integer).unwrap_or(Attribute::EMPTY);
        format!(
            "spir_{}{}",
            if function.is_kernel { "kernel" } else { "func" },
            keywords(cx, result, INTEGER_ATTRIBUTES)
        )
    }

    pub(super) fn function(&mut self, function: &Function) -> Result<String> {
        let (cx, (result, types)) = (self.cx, self.cx.signature(function.ty));
        if function.body.is_some() && cx.text(function.name).starts_with("llvm.") {
            return Err(Error::unsupported("LLVM keeps the names that start with `llvm.` for its intrinsics"));
        }
        let locals = function.body.as_ref().map(|body| Locals::new(cx, function, body));
        let mut parameters = list(types.iter().enumerate(), |(index, &ty)| {
            let text = self.parameter(ty, function.parameter_attributes(cx, index))?;
            let Some(locals) = &locals else { return Ok(text) };
            Ok(format!("{text} {}", self.value(locals, locals.body.parameters()[index])?))
        })?;
        if matches!(cx.type_kind(function.ty), TypeKind::Function { variadic: true, .. }) {
            parameters += ", ...";
        }
        // Any function may hold a barrier. Clang says so too, and leaves it to the optimiser to find those that do not.
        let attributes = format!("convergent nounwind{}", keywords(cx, function.attributes, FUNCTION_ATTRIBUTES));
        let (convention, result, name) = (self.convention(function), self.ty(result)?, self.symbol(function.name));
        let head = format!("{convention} {result} {name}({parameters}) {attributes}");
        let attachments = self.attachments(function.attributes, " ")?;
        Ok(match locals {
            Some(locals) => {
                format!("\ndefine {}{head}{attachments} {{\n{}}}\n", linkage(function.linkage), self.blocks(&locals)?)
            }
            None => format!("\ndeclare{attachments} {head}\n"),
        })
    }

    fn blocks(&mut self, locals: &Locals<'_>) -> Result<String> {
        let (cx, body, mut text) = (self.cx, locals.body, String::new());
        let mut incoming: Vec<Vec<(Block, &Edge)>> = vec![Vec::new(); body.block_count()];
        for &block in body.blocks(Region::ROOT) {
            body.successors(block).iter().for_each(|edge| incoming[edge.target.index()].push((block, edge)));
        }
        for (position, &block) in body.blocks(Region::ROOT).iter().enumerate() {
            if position > 0 {
                text += &format!("\n{}:\n", locals.blocks[block.index()]);
                for (index, &argument) in body.arguments(block).iter().enumerate() {
                    let sources = list(&incoming[block.index()], |&(parent, edge)| {
                        Ok(format!("[ {}, {} ]", self.value(locals, edge.arguments[index])?, locals.label(parent)))
                    })?;
                    let (name, ty) = (self.value(locals, argument)?, self.ty(body.type_of(cx, argument))?);
                    text += &format!("  {name} = phi {ty} {sources}\n");
                }
            }
            for &op in body.ops(block) {
                text += &self.instruction(locals, op).map_err(|error| error.at_op(cx, body, op))?;
            }
        }
        Ok(text)
    }
}
