//! Lowers LLVM's intrinsics and atomic operations, at any integer width and vector length.
//!
//! Afterwards there is no `llvm.intrinsic`, `atomicrmw`, `cmpxchg`, `fence`, or atomic load or store. What stands for
//! them is `spv`, `ocl` and `pseudo` operations, and ordinary `llvm` ones that the next stage lowers.
//!
//! ```text
//! %r = llvm.intrinsic(%a, %b) {name = "ucmp"}   =>   %r = %a < %b ? -1 : (%a > %b ? 1 : 0)
//! ```

pub(crate) mod atomics;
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
use spirula_core::{Attribute, Builder, Context, Error, Flags, Module, Op, OpKind, Result, Traits, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::Target;

pub(crate) use self::memory::remove_empty_copies;
use self::table::Lowering;
use crate::expression::{Code, Term, with_code};
use crate::lower::builtins::variables::read_built_in;
use crate::lower::layout::index_type;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};
use crate::note::{Note, NoteKind};

/// A use of an intrinsic, and what its lowering may ask of its surroundings.
struct Call<'c> {
    code: Code<'c>,
    /// Without `llvm.` and type suffixes.
    name: &'c str,
    /// At least as many as the table's row states.
    operands: SmallVec<[Term<'c>; 4]>,
    /// The result's type.
    ty: Type,
    flags: Flags,
    attributes: Attribute,
    target: &'c Target,
    layout: &'c DataLayout,
    /// Set by a lowering that has something to tell the user.
    warning: &'c Cell<Option<&'static str>>,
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
                let rewrite = with_code(builder, |code| {
                    let operands = operands.iter().map(|&operand| code.term(operand)).collect();
                    let result =
                        Call { code, name, operands, ty, flags, attributes, target, layout, warning }.lower()?;
                    Ok::<_, Error>(result.map_or(Rewrite::Erase, |result| Rewrite::Replace(result.value)))
                })?;
                if let Some(text) = warning.get().filter(|text| !warned.contains(text)) {
                    warned.push(text);
                    let message = format!("`llvm.{name}` in `@{}` {text}", cx.text(scope.function.name));
                    scope.note(Note::new(NoteKind::Warning, cx.place(builder.location), message));
                }
                Ok(rewrite)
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
fn open_pair(builder: &mut Builder<'_>, op: Op, has_opened_pair: &mut bool) -> Rewrite {
    let cx = builder.cx;
    let member = llvm::ExtractValue::view(cx, builder.body, op).and_then(|extract| {
        let &[index] = cx.items(extract.indices) else { return None };
        with_code(builder, |code| code.term(extract.aggregate).constituent(u32::try_from(cx.as_int(index)?).ok()?))
    });
    *has_opened_pair |= member.is_some();
    member.map_or(Rewrite::Keep, Rewrite::Replace)
}

fn values(terms: &[Term<'_>]) -> SmallVec<[Value; 4]> {
    terms.iter().map(|term| term.value).collect()
}

impl<'c> Call<'c> {
    /// Builds what stands for the call, and gives its result if it has one.
    fn lower(&self) -> Result<Option<Term<'c>>> {
        let Some(&(_, count, lowering)) = table::find(self.name) else { return families::lower(self) };
        let (code, cx) = (self.code, self.code.cx);
        let operands = self.operands.get(..count).ok_or_else(|| self.malformed())?;
        let result = match lowering {
            Lowering::Nothing => return Ok((self.ty != Type::VOID).then(|| code.term(cx.zero(self.ty)))),
            Lowering::Effect(lower) => {
                self.require(self.ty == Type::VOID)?;
                return lower(self).map(|()| None);
            }
            _ if self.ty == Type::VOID => return Err(self.malformed()),
            Lowering::First => operands[0],
            Lowering::One => self.number(1),
            Lowering::Op(kind) => self.decorated(kind, operands),
            Lowering::Overflow(kind, test) => {
                let [left, right] = self.first();
                code.construct(self.ty, [left.combine(kind, right), left.compare(test, right)])
            }
            Lowering::Expand(lower) => lower(self)?,
        };
        self.require(result.ty == self.ty)?;
        Ok(Some(result))
    }

    /// The operation `kind`, with this call's type, flags and decorations.
    fn decorated(&self, kind: OpKind, operands: &[Term<'c>]) -> Term<'c> {
        let (code, cx) = (self.code, self.code.cx);
        let Some(decorations) = cx.get(self.attributes, "spv.decorations").filter(|_| !operands[0].is_boolean()) else {
            return code.op_with_flags(kind, self.flags, self.ty, &values(operands));
        };
        code.term(code.build(|builder| {
            let op =
                builder.create(kind, &[self.ty], &values(operands), cx.dictionary(&[("spv.decorations", decorations)]));
            builder.body.set_flags(op, self.flags);
            builder.body.first_result(op)
        }))
    }

    /// This call with other operands.
    fn with(&self, operands: &[Term<'c>]) -> Call<'c> {
        Call { operands: operands.into(), ..*self }
    }

    /// Builds the intrinsic or elementwise instruction `name`, with this call's flags.
    fn apply(&self, name: &'c str, ty: Type, operands: &[Term<'c>]) -> Result<Term<'c>> {
        if table::find(name).is_some() {
            return Call { name, ty, ..self.with(operands) }.lower()?.ok_or_else(|| self.malformed());
        }
        let is_named = |full: &str| full.strip_prefix("llvm.") == Some(name);
        let (kind, info) = llvm::DIALECT
            .ops()
            .find(|(_, info)| is_named(info.name()) && info.traits().contains(Traits::ELEMENTWISE))
            .ok_or_else(|| self.unknown())?;
        self.require(info.arity() == Some(operands.len()))?;
        Ok(self.code.op_with_flags(kind, self.flags, ty, &values(operands)))
    }

    /// The first operands, of which the table's row has promised enough.
    fn first<const COUNT: usize>(&self) -> [Term<'c>; COUNT] {
        std::array::from_fn(|index| self.operands[index])
    }

    /// The constant `number` of the result's type.
    fn number(&self, number: i64) -> Term<'c> {
        self.code.term(self.code.cx.signed_int(self.ty, number))
    }

    /// The bits of a lane of the result.
    fn width(&self) -> u32 {
        self.code.cx.scalar_width(self.ty).unwrap_or(1)
    }

    fn lane_count(&self) -> u32 {
        self.code.cx.lanes(self.ty).unwrap_or(1)
    }

    /// An unsigned size or count, in the type that indices are computed in.
    fn as_index(&self, count: Term<'c>) -> Term<'c> {
        count.convert(spirula_spv::UConvert, index_type(self.target, self.layout))
    }

    /// Whether operand `index`, a constant flag, is set.
    fn is_set(&self, index: usize) -> bool {
        !self.code.cx.is_zero(self.operands[index].value)
    }

    /// Operand `index`, which must be a constant.
    fn immediate(&self, index: usize) -> Result<u32> {
        let bits = self.operands.get(index).and_then(|operand| operand.known());
        bits.and_then(|bits| u32::try_from(bits).ok()).ok_or_else(|| self.malformed())
    }

    /// The alignment stated for operand `index`.
    fn align(&self, index: usize) -> Option<u64> {
        let cx = self.code.cx;
        let align = cx.get_int(*cx.get_items(self.attributes, "parameters").get(index)?, "align")?;
        u64::try_from(align).ok().filter(|align| align.is_power_of_two())
    }

    /// The texts among the metadata arguments.
    fn metadata(&self) -> impl Iterator<Item = &'c str> + use<'c> {
        let cx = self.code.cx;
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
