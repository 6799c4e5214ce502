//! Turns the LLVM constant expressions that a body uses into operations of its entry block. None of them can trap.
//!
//! ```text
//! llvm.load(llvm.getelementptr(@table, 4))   ⇒   %0 = llvm.getelementptr(@table, 4)
//!                                                llvm.load(%0)
//! ```

use rustc_hash::FxHashMap;
use spirula_core::{Body, Builder, Constant, ConstantKind, Context, Op, OpKind, Region, Value};
use spirula_llvm as llvm;

pub(super) fn expand(cx: &Context, body: &mut Body) {
    expand_where(cx, body, |kind| llvm::DIALECT.contains(kind));
}

/// Expands the expressions whose operations are `wanted`, and the constants that hold them.
pub(crate) fn expand_where(cx: &Context, body: &mut Body, wanted: fn(OpKind) -> bool) {
    let mut expander = Expander { cx, wanted, holds_expression: FxHashMap::default(), expanded: FxHashMap::default() };
    if !body.used_values().any(|value| expander.applies(value)) {
        return;
    }
    let users: Vec<Op> = body.all_ops().filter(|&op| body.uses(op).any(|value| expander.applies(value))).collect();
    let (Some(&entry), false) = (body.blocks(Region::ROOT).first(), users.is_empty()) else { return };
    let is_leading_variable = |&&op: &&Op| {
        body.kind(op) == llvm::Alloca && body.uses(op).all(|count| count.is_constant() && !expander.applies(count))
    };
    let variables = body.ops(entry).iter().take_while(is_leading_variable).count();
    let rest = body.ops_mut(entry).split_off(variables);
    let mut builder = Builder::new(cx, body, Region::ROOT, entry);
    for op in users {
        builder.location = builder.body.location(op);
        let uses: Vec<Value> = builder.body.uses(op).collect();
        let mut expanded =
            uses.into_iter().map(|value| expander.expand(&mut builder, value)).collect::<Vec<_>>().into_iter();
        builder.body.map_uses(op, |value| expanded.next().unwrap_or(value));
    }
    body.ops_mut(entry).extend(rest);
}

struct Expander<'a> {
    cx: &'a Context,
    wanted: fn(OpKind) -> bool,
    holds_expression: FxHashMap<Value, bool>,
    expanded: FxHashMap<Value, Value>,
}

impl Expander<'_> {
    #[inline]
    fn applies(&mut self, value: Value) -> bool {
        value.is_compound() && self.applies_to_compound(value)
    }

    fn applies_to_compound(&mut self, value: Value) -> bool {
        match self.cx.constant_kind(value) {
            Some(ConstantKind::Expression { kind, .. }) if (self.wanted)(kind) => true,
            Some(ConstantKind::Composite(members) | ConstantKind::Expression { operands: members, .. }) => {
                self.holds_expression.get(&value).copied().unwrap_or_else(|| {
                    let holds = members.iter().any(|&member| self.applies(member));
                    self.holds_expression.insert(value, holds);
                    holds
                })
            }
            _ => false,
        }
    }

    fn expand(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let cx = self.cx;
        let (true, Some(Constant { ty, kind })) = (self.applies(value), cx.constant(value)) else { return value };
        if let Some(&known) = self.expanded.get(&value) {
            return known;
        }
        let operands: Vec<Value> = cx.constant_operands(value).iter().map(|&each| self.expand(builder, each)).collect();
        let result = if let ConstantKind::Expression { kind, flags, attributes, .. } = kind {
            let op = builder.create(kind, &[ty], &operands, attributes);
            builder.body.set_flags(op, flags);
            builder.body.first_result(op)
        } else {
            let constant_or_hole =
                |&member: &Value| if member.is_constant() { member } else { cx.undef(builder.type_of(member)) };
            let mut composite = cx.composite(ty, &operands.iter().map(constant_or_hole).collect::<Vec<_>>());
            for (index, &member) in (0_u32..).zip(&operands).filter(|(_, member)| !member.is_constant()) {
                composite = if cx.lanes(ty).is_some() {
                    llvm::InsertElement::build(builder, ty, composite, member, cx.literal(index))
                } else {
                    llvm::InsertValue::build(
                        builder,
                        ty,
                        composite,
                        member,
                        cx.array_attribute(&[cx.int_attribute(index)]),
                    )
                };
            }
            composite
        };
        self.expanded.insert(value, result);
        result
    }
}
