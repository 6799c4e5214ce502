//! Folds the region that computes a global's first value into a constant.

use rustc_hash::FxHashMap;
use spirula_core::{Body, ConstantKind, Context, Error, Result, Traits, Type, Value};
use spirula_llvm as llvm;

use super::constants::check_expansion;
use super::malformed;
use crate::import::common::{Nested, check_nesting};

/// A constant whose members can be set one by one, as tables are built, without interning each step.
#[derive(Clone)]
enum Draft {
    Whole(Nested<Value>),
    Members(Type, Vec<Draft>),
}

impl Draft {
    fn member(&mut self, cx: &Context, index: u64) -> Result<&mut Draft> {
        if let Draft::Whole(Nested { item, height }) = *self
            && let Some(ty) = cx.constant(item).map(|constant| constant.ty)
            && let Some(count) = cx.member_count(ty)
        {
            check_expansion(count)?;
            let member =
                |at| Some(Draft::Whole(Nested { item: cx.member(item, at)?, height: height.saturating_sub(1) }));
            *self = Draft::Members(ty, (0..count).map(member).collect::<Option<_>>().ok_or_else(not_constant)?);
        }
        match self {
            Draft::Members(_, members) => members.get_mut(index as usize),
            Draft::Whole(_) => None,
        }
        .ok_or_else(|| malformed("position"))
    }

    fn finish(&self, cx: &Context) -> Nested<Value> {
        match self {
            Draft::Whole(whole) => *whole,
            Draft::Members(ty, members) => {
                let mut height = 0;
                let members: Vec<Value> = members.iter().map(|member| member.finish(cx).within(&mut height)).collect();
                Nested { item: cx.composite(*ty, &members), height }
            }
        }
    }
}

fn not_constant() -> Error {
    Error::unsupported("the initializer is not a constant")
}

/// The value that `body` returns.
pub(super) fn fold(cx: &Context, body: &Body) -> Result<Value> {
    let mut remaining_uses = vec![0u32; body.value_count()];
    body.root_ops().flat_map(|op| body.uses(op)).filter_map(Value::local_index).for_each(|at| remaining_uses[at] += 1);
    let mut drafts = FxHashMap::<Value, Draft>::default();
    for op in body.root_ops() {
        let take = |&value: &Value| {
            let Some(at) = value.local_index() else { return Some(Draft::Whole(Nested::leaf(value))) };
            remaining_uses[at] -= 1;
            if remaining_uses[at] == 0 {
                return drafts.remove(&value);
            }
            let draft = drafts.get_mut(&value)?;
            *draft = Draft::Whole(draft.finish(cx));
            Some(draft.clone())
        };
        let mut operands: Vec<Draft> =
            body.operands(op).iter().map(take).collect::<Option<_>>().ok_or_else(not_constant)?;
        let (kind, attributes) = (body.kind(op), body.attributes(op));
        let mut path: Vec<u64> =
            cx.get_items(attributes, "indices").iter().filter_map(|&at| cx.as_int(at)).map(|at| at as u64).collect();
        if let (llvm::InsertElement | llvm::ExtractElement, Some(lane)) = (kind, operands.last()) {
            path.push(cx.bits(lane.finish(cx).item).ok_or_else(not_constant)?);
        }
        let draft = match (kind, &mut operands[..]) {
            (llvm::Return, [value]) => return Ok(value.finish(cx).item),
            (llvm::InsertValue | llvm::InsertElement, [aggregate, value, ..]) => {
                std::mem::swap(path.iter().try_fold(aggregate, |part, &index| part.member(cx, index))?, value);
                operands.swap_remove(0)
            }
            (llvm::ExtractValue | llvm::ExtractElement, [aggregate, ..]) => {
                path.iter().try_fold(aggregate, |part, &index| part.member(cx, index))?.clone()
            }
            _ if llvm::DIALECT.contains(kind) && cx.has_traits(kind, Traits::PURE) => {
                let mut height = 0;
                let operands =
                    &operands.iter().map(|operand| operand.finish(cx).within(&mut height)).collect::<Vec<_>>();
                check_nesting(height, "constants")?;
                let expression = ConstantKind::Expression { kind, flags: body.flags(op), attributes, operands };
                Draft::Whole(Nested { item: cx.intern_constant(body.result_type(op), expression), height })
            }
            _ => return Err(not_constant().at_op(cx, body, op)),
        };
        drafts.insert(body.result(op).ok_or_else(not_constant)?, draft);
    }
    Err(not_constant())
}
