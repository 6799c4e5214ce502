//! Lowers LLVM's arithmetic, casts, composites, calls and branches, at any width and vector length.
//!
//! Of the `llvm` dialect, only `alloca`, `load`, `store` and `getelementptr` are left.
//!
//! ```text
//! %2 = llvm.icmp(%0, %1) {predicate = "slt"}   ⇒   %2 = spv.SLessThan(%0, %1)
//! %3 = llvm.zext(%2) : i32                         %3 = spv.Select(%2, 1, 0) : i32
//! ```

mod arithmetic;
mod casts;
mod composites;
mod control;
mod freeze;
mod indirect_calls;

use spirula_core::{Attribute, Builder, Context, Memo, Module, Op, OpKind, Result, Type, Value};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::Target;

pub(crate) use self::arithmetic::{FLOAT_COMPARISONS, INTEGER_COMPARISONS, direct_equivalent};
pub(crate) use self::casts::{address_space_casts, storage_class_of};
pub(crate) use self::indirect_calls::needs_function_pointers;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

pub(crate) fn lower_operations(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let layout = &DataLayout::of(module)?;
    for_each_body(module, session, |scope, body| {
        let (cx, module, target) = (scope.cx, scope.module, session.target);
        let mut lowering = Lowering { cx, module, target, layout, kept: KeptAttributes::default() };
        rewrite_ops(cx, body, |builder, op| match builder.body.kind(op) {
            llvm::Load | llvm::Store | llvm::GetElementPtr | llvm::Freeze => Ok(Rewrite::Keep),
            _ => lowering.lower(builder, op),
        })
    })?;
    freeze::remove(module, session, layout)
}

/// Of a lowered operation's attributes, only those of the `spv` dialect still mean something.
#[derive(Default)]
pub(crate) struct KeptAttributes(Memo<Attribute, Attribute>);

impl KeptAttributes {
    #[inline(always)]
    pub(crate) fn of(&self, cx: &Context, attributes: Attribute) -> Attribute {
        if attributes == Attribute::EMPTY {
            return attributes;
        }
        self.0.get_or(attributes, || {
            let kept = cx.entries(attributes).iter().filter(|(key, _)| key.starts_with("spv.") || *key == "name");
            cx.dictionary(&kept.copied().collect::<Vec<_>>())
        })
    }
}

struct Lowering<'a> {
    cx: &'a Context,
    module: &'a Module,
    target: &'a Target,
    layout: &'a DataLayout,
    kept: KeptAttributes,
}

impl Lowering<'_> {
    fn lower(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let kind = builder.body.kind(op);
        Ok(match kind {
            llvm::Alloca => self.allocate(builder, op),
            llvm::ICmp => self.compare_integers(builder, op),
            llvm::FCmp => self.compare_floats(builder, op),
            llvm::Select => self.select(builder, op),
            llvm::Trunc
            | llvm::ZExt
            | llvm::SExt
            | llvm::FPToUI
            | llvm::FPToSI
            | llvm::UIToFP
            | llvm::SIToFP
            | llvm::PtrToInt
            | llvm::IntToPtr
            | llvm::AddrSpaceCast
            | llvm::Bitcast => self.cast(builder, op)?,
            llvm::ExtractElement | llvm::InsertElement => self.access_lane(builder, op),
            llvm::ShuffleVector => self.shuffle(builder, op),
            llvm::ExtractValue | llvm::InsertValue => self.access_member(builder, op),
            llvm::Call => self.call(builder, op)?,
            llvm::Switch => self.switch(builder, op),
            llvm::Return if builder.body.operands(op).is_empty() => self.turn_into(builder, op, spirula_spv::Return),
            _ => match direct_equivalent(kind) {
                Some(equivalent) => self.arithmetic(builder, op, equivalent),
                None => Rewrite::Keep,
            },
        })
    }

    /// Turns `op` into `kind` where it stands, with its flags and decorations.
    #[inline]
    fn turn_into(&mut self, builder: &mut Builder<'_>, op: Op, kind: OpKind) -> Rewrite {
        builder.body.set_kind(op, kind);
        builder.body.set_attributes(op, self.kept.of(self.cx, builder.body.attributes(op)));
        Rewrite::Keep
    }

    fn turn_into_with(&mut self, builder: &mut Builder<'_>, op: Op, kind: OpKind, operands: &[Value]) -> Rewrite {
        builder.body.set_operands(op, operands);
        self.turn_into(builder, op, kind)
    }

    fn is_boolean(&self, ty: Type) -> bool {
        self.cx.scalar_type(ty) == Type::BOOL
    }
}
