//! Lowers LLVM's intrinsics and atomic operations, at any integer width and vector length.
//!
//! Afterwards there is no `llvm.intrinsic`, `atomicrmw`, `cmpxchg`, `fence`, or atomic load or store. What stands for
//! them is `spv`, `ocl` and `pseudo` operations, and ordinary `llvm` ones that the next stage lowers.
//!
//! ```text
//! %r = llvm.intrinsic(%a, %b) {name = "ucmp"}   =>   %r = llvm.sub(zext(%a ugt %b), zext(%a ult %b))
//! ```

pub(crate) mod atomics;
mod build;
mod families;
mod floats;
mod integers;
mod masked;
mod memory;
mod table;
pub(crate) mod traps;
mod vectors;
mod work_items;

use std::cell::Cell;

use smallvec::SmallVec;
use spirula_core::{Attribute, Builder, Context, Error, Flags, Module, Op, Result, Traits, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::Target;

use self::table::Lowering;
use crate::lower::builtins::variables::read_built_in;
use crate::lower::layout::lanes::{constituents, construct};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};
use crate::note::{Note, NoteKind};

/// A use of an intrinsic, and what its lowering may ask of its surroundings.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// Without `llvm.` and type suffixes.
    name: &'a str,
    /// At least as many as the table's row states.
    operands: &'a [Value],
    /// The result's type.
    ty: Type,
    flags: Flags,
    attributes: Attribute,
    target: &'a Target,
    layout: &'a DataLayout,
    /// Set by a lowering that has something to tell the user.
    warning: &'a Cell<Option<&'static str>>,
}

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (target, layout) = (session.target, &DataLayout::of(module)?);
    for_each_body(module, session, |scope, body| {
        if !body.may_contain(|kind| kind == llvm::Intrinsic) {
            return Ok(());
        }
        let cx = scope.cx;
        let (mut has_opened_pair, mut warned) = (false, Vec::new());
        rewrite_ops(cx, body, |builder, op| match builder.body.kind(op) {
            llvm::Intrinsic => {
                let (body, warning) = (&*builder.body, &Cell::new(None));
                let operands: &SmallVec<[Value; 4]> = &body.operands(op).into();
                let (ty, flags, attributes) = (body.result_type(op), body.flags(op), body.attributes(op));
                let name = intrinsic_name(cx, attributes);
                if let Some(built_in) = work_items::built_in_of(name) {
                    return read_built_in(scope, builder, built_in, operands.first().copied(), ty)
                        .map(Rewrite::Replace);
                }
                let result = Call { name, operands, ty, flags, attributes, target, layout, warning }.lower(builder)?;
                if let Some(text) = warning.get().filter(|text| !warned.contains(text)) {
                    warned.push(text);
                    let message = format!("`llvm.{name}` in `@{}` {text}", cx.text(scope.function.name));
                    scope.note(Note::new(NoteKind::Warning, cx.place(builder.location), message));
                }
                Ok(result.map_or(Rewrite::Erase, Rewrite::Replace))
            }
            _ => Ok(open_pair(builder, op, &mut has_opened_pair)),
        })?;
        if has_opened_pair {
            remove_dead_ops(cx, body);
        }
        Ok(())
    })
}

fn intrinsic_name(cx: &Context, attributes: Attribute) -> &str {
    cx.get_str(attributes, "name").unwrap_or_default()
}

/// Reads a member of a pair that a lowering built, so that the pair and a member that nobody reads can go.
fn open_pair(builder: &Builder<'_>, op: Op, has_opened_pair: &mut bool) -> Rewrite {
    let (cx, body) = (builder.cx, &*builder.body);
    let member = llvm::ExtractValue::view(cx, body, op).and_then(|extract| {
        let &[index] = cx.items(extract.indices) else { return None };
        constituents(builder, extract.aggregate)?.get(usize::try_from(cx.as_int(index)?).ok()?).copied()
    });
    *has_opened_pair |= member.is_some();
    member.map_or(Rewrite::Keep, Rewrite::Replace)
}

impl<'a> Call<'a> {
    /// Builds what stands for the call, and gives its result if it has one.
    fn lower(&self, builder: &mut Builder<'_>) -> Result<Option<Value>> {
        let Some(&(_, count, lowering)) = table::find(self.name) else { return families::lower(builder, self) };
        let cx = builder.cx;
        let operands = self.operands.get(..count).ok_or_else(|| self.malformed())?;
        let is_on_booleans = |builder: &Builder<'_>| cx.scalar_type(builder.type_of(operands[0])) == Type::BOOL;
        let result = match lowering {
            Lowering::Nothing => return Ok((self.ty != Type::VOID).then(|| cx.zero(self.ty))),
            Lowering::Effect(lower) => {
                self.require(self.ty == Type::VOID)?;
                return lower(builder, self).map(|()| None);
            }
            _ if self.ty == Type::VOID => return Err(self.malformed()),
            Lowering::First => operands[0],
            Lowering::One => cx.int(self.ty, 1),
            Lowering::Op(kind) => {
                let decorations = cx.get(self.attributes, "spv.decorations").map(|all| ("spv.decorations", all));
                let op = builder.create(kind, &[self.ty], operands, cx.dictionary(decorations.as_slice()));
                builder.body.set_flags(op, self.flags);
                builder.body.first_result(op)
            }
            Lowering::Integer(_, on_booleans) if is_on_booleans(builder) => on_booleans.build(builder, operands),
            Lowering::Integer(kind, _) => builder.op(kind, self.ty, operands),
            Lowering::Overflow(kind, test, on_booleans) => {
                let value = builder.binary(kind, operands[0], operands[1]);
                let overflows = if is_on_booleans(builder) {
                    on_booleans.build(builder, operands)
                } else {
                    builder.compare(test, operands[0], operands[1])
                };
                construct(builder, self.ty, &[value, overflows])
            }
            Lowering::Expand(lower) => lower(builder, self)?,
        };
        self.require(builder.type_of(result) == self.ty)?;
        Ok(Some(result))
    }

    /// Builds the intrinsic or elementwise instruction `name`, with this call's flags.
    fn apply(&self, builder: &mut Builder<'_>, name: &str, ty: Type, operands: &[Value]) -> Result<Value> {
        if table::find(name).is_some() {
            return Call { name, operands, ty, ..*self }.lower(builder)?.ok_or_else(|| self.malformed());
        }
        let is_named = |full: &str| full.strip_prefix("llvm.") == Some(name);
        let (kind, info) = llvm::DIALECT
            .ops()
            .find(|(_, info)| is_named(info.name()) && info.traits().contains(Traits::ELEMENTWISE))
            .ok_or_else(|| self.unknown())?;
        self.require(info.arity() == Some(operands.len()))?;
        Ok(builder.op_with_flags(kind, self.flags, ty, operands))
    }

    /// The first operands, of which the table's row has promised enough.
    fn first<const COUNT: usize>(&self) -> [Value; COUNT] {
        std::array::from_fn(|index| self.operands[index])
    }

    /// Operand `index`, which must be a constant.
    fn immediate(&self, cx: &Context, index: usize) -> Result<u32> {
        let bits = self.operands.get(index).and_then(|&operand| cx.bits(operand));
        bits.and_then(|bits| u32::try_from(bits).ok()).ok_or_else(|| self.malformed())
    }

    /// The alignment stated for operand `index`.
    fn align(&self, cx: &Context, index: usize) -> Option<u64> {
        let align = cx.get_int(*cx.get_items(self.attributes, "parameters").get(index)?, "align")?;
        u64::try_from(align).ok().filter(|align| align.is_power_of_two())
    }

    /// The texts among the metadata arguments.
    fn metadata<'cx>(&self, cx: &'cx Context) -> impl Iterator<Item = &'cx str> + use<'cx> {
        cx.get_items(self.attributes, "metadata").iter().filter_map(|&item| cx.as_str(item))
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.malformed()) }
    }

    fn malformed(&self) -> Error {
        Error::invalid(format!("`llvm.{}` has the wrong operands or result", self.name))
    }

    fn unknown(&self) -> Error {
        Error::unsupported(format!("the intrinsic `llvm.{}` has no form in SPIR-V", self.name))
            .with_help("remove it or expand it before compiling; docs/lowering.md lists the supported intrinsics")
    }
}
