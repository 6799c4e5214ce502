//! Choices, switches and calls.

use spirula_core::{Builder, Edge, Error, Op, Result, Type, TypeKind};
use spirula_spv::{self as spv, Version};

use super::Lowering;
use crate::manager::driver::Rewrite;

/// The most cases in one `OpSwitch` that SPIR-V's universal limits promise.
const SWITCH_CASES: usize = 16_383;
/// The words of the longest instruction, less an `OpSwitch`'s first three.
const SWITCH_WORDS: usize = 65_532;

impl Lowering<'_> {
    pub(super) fn select(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let ty = builder.body.result_type(op);
        let needs_branch = match self.cx.type_kind(ty) {
            TypeKind::Array(..) | TypeKind::Struct { .. } => self.target.max_version < Version::V1_4,
            TypeKind::Dialect(..) => true,
            _ => false,
        };
        let (true, &[condition, if_true, if_false]) = (needs_branch, builder.body.operands(op)) else {
            return self.turn_into(builder, op, spv::Select);
        };
        let (detour, join) = (builder.new_block(&[]), builder.new_block(&[ty]));
        builder.branch(spv::BranchConditional, &[condition], [Edge::new(detour, &[]), Edge::new(join, &[if_false])]);
        builder.enter(detour);
        builder.branch(spv::Branch, &[], [Edge::new(join, &[if_true])]);
        builder.enter(join);
        Rewrite::Replace(builder.arguments()[0])
    }

    pub(super) fn switch(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let (operands, edges) = (builder.body.operands(op).to_vec(), builder.body.edges(op).to_vec());
        let (Some((&selector, cases)), Some((default, targets))) = (operands.split_first(), edges.split_first()) else {
            return Rewrite::Keep;
        };
        let width = self.cx.int_width(builder.type_of(selector)).unwrap_or(1);
        if cases.is_empty() {
            builder.branch(spv::Branch, &[], [default.clone()]);
            return Rewrite::Erase;
        }
        if width == 1 {
            let edge_for =
                |bit| cases.iter().position(|&case| self.cx.bits(case) == Some(bit)).map_or(default, |at| &targets[at]);
            builder.branch(spv::BranchConditional, &[selector], [edge_for(1).clone(), edge_for(0).clone()]);
            return Rewrite::Erase;
        }
        let most = SWITCH_CASES.min(SWITCH_WORDS / (width.div_ceil(32) as usize + 1));
        if cases.len() <= most {
            return self.turn_into(builder, op, spv::Switch);
        }
        for (cases, targets) in cases.chunks(most).zip(targets.chunks(most)) {
            let rest = builder.new_block(&[]);
            let edges = std::iter::once(Edge::new(rest, &[])).chain(targets.iter().cloned());
            builder.branch(spv::Switch, &[&[selector], cases].concat(), edges);
            builder.enter(rest);
        }
        builder.branch(spv::Branch, &[], [default.clone()]);
        Rewrite::Erase
    }

    pub(super) fn call(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, operands) = (self.cx, builder.body.operands(op));
        let Some(callee) = operands.first().and_then(|&callee| self.module.function(cx.symbol(callee)?)) else {
            return self.call_through_pointer(builder, op);
        };
        let (name, (result, parameters)) = (cx.text(callee.name), cx.signature(callee.ty));
        let arguments = operands[1..].iter().map(|&argument| builder.type_of(argument));
        if result == builder.body.result_type(op) && arguments.eq(parameters.iter().copied()) {
            return Ok(self.turn_into(builder, op, spv::FunctionCall));
        }
        if !is_variadic(self, callee.ty) && self.target.allows_op(spv::FunctionPointerCallINTEL) {
            return self.call_through_pointer(builder, op);
        }
        Err(if is_variadic(self, callee.ty) && operands.len() > parameters.len() + 1 {
            Error::unsupported(format!("`@{name}` takes variable arguments, and in SPIR-V only `printf` does"))
                .with_help("pass them in a struct or an array")
        } else {
            Error::unsupported(format!("the call does not fit the type of `@{name}`, `{}`", cx.display_type(callee.ty)))
        })
    }
}

fn is_variadic(lowering: &Lowering<'_>, ty: Type) -> bool {
    matches!(lowering.cx.type_kind(ty), TypeKind::Function { variadic: true, .. })
}
