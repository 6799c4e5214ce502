//! Helper functions: the loops that stand for operations whose straight-line code would be too large.

use std::cell::RefCell;
use std::sync::Arc;

use spirula_core::{Attribute, Builder, Edge, Function, Linkage, Region, Type, Value};
use spirula_spv::{self as spv, function_control};

use super::emitter::Emitter;
use super::storage::Number;
use crate::driver::remove_dead_ops;
use crate::driver::split::Parts;

/// A function that takes the parts of its operands, and returns those of its results in a struct.
pub(super) struct Helper {
    pub(super) function: Function,
    /// Of one call, with every turn of its loop.
    pub(super) cost: u32,
}

/// A helper of two operands and `RESULTS` results, all of one type.
pub(super) struct Algorithm<const RESULTS: usize> {
    pub(super) name: &'static str,
    /// How often the loop turns, given the operands' width and that of a limb.
    pub(super) turns: fn(u32, u32) -> u32,
    /// Builds the body, which has one [`Loop::repeat`].
    pub(super) body: fn(&Emitter<'_, '_>, Loop, &Number, &Number) -> [Number; RESULTS],
}

/// The one loop of a helper.
pub(super) struct Loop {
    turns: u32,
}

fn parts_of<const N: usize>(numbers: &[Number; N]) -> Parts {
    numbers.iter().flat_map(|number| number.parts.iter().copied()).collect()
}

/// Numbers of the type and size of `like`, made of the first of `parts`.
fn numbers_like<const N: usize>(like: &Number, parts: &[Value]) -> [Number; N] {
    let count = like.parts.len();
    std::array::from_fn(|index| Number { ty: like.ty, parts: parts[index * count..][..count].into() })
}

impl Loop {
    /// Applies `step` again and again to numbers of one type, starting from `first`.
    pub(super) fn repeat<const N: usize>(
        self,
        out: &Emitter<'_, '_>,
        first: [Number; N],
        step: impl FnOnce([Number; N]) -> [Number; N],
    ) -> [Number; N] {
        let (cx, words) = (out.cx, &out.words);
        let mut entering = parts_of(&first);
        entering.push(cx.literal(self.turns));
        let types: Vec<Type> = entering.iter().map(|&value| words.type_of(value)).collect();
        let (head, state) = {
            let mut builder = words.builder.borrow_mut();
            let head = builder.new_block(&types);
            builder.branch(spv::Branch, &[], [Edge::new(head, &entering)]);
            builder.enter(head);
            (head, builder.arguments().to_vec())
        };
        let last = step(numbers_like(&first[0], &state));
        let turns_left = words.by(spv::ISub, state[state.len() - 1], 1u8);
        let goes_on = words.is_nonzero(turns_left);
        let mut repeating = parts_of(&last);
        repeating.push(turns_left);
        let mut builder = words.builder.borrow_mut();
        let exit = builder.new_block(&[]);
        builder.branch(spv::BranchConditional, &[goes_on], [Edge::new(head, &repeating), Edge::new(exit, &[])]);
        builder.enter(exit);
        last
    }
}

impl<const RESULTS: usize> Algorithm<RESULTS> {
    /// Calls the helper for operands of the type of `left`, whose width is a multiple of the limbs'.
    pub(super) fn call(&self, out: &Emitter<'_, '_>, left: &Number, right: &Number) -> Option<[Number; RESULTS]> {
        let (cx, planner) = (out.cx, out.planner);
        let name = cx.name(&format!("{}{}_i{}", planner.helper_prefix, self.name, out.width(left)));
        let part = out.words.type_of(left.parts[0]);
        let result = cx.struct_type(&vec![part; RESULTS * left.parts.len()]);
        let declaration = Function::new(name, cx.function_type(result, &vec![part; 2 * left.parts.len()]));
        let operands = [&[declaration.address(cx)], &left.parts[..], &right.parts[..]].concat();
        planner.helpers.get_or(name, |_| self.define(out, declaration, left))?;
        let call = out.words.op(spv::FunctionCall, result, &operands);
        let parts: Parts = (0..RESULTS * left.parts.len()).map(|index| out.words.member(call, index as u32)).collect();
        Some(numbers_like(left, &parts))
    }

    fn define(&self, caller: &Emitter<'_, '_>, mut function: Function, like: &Number) -> Option<Arc<Helper>> {
        let (cx, planner, facts) = (caller.cx, caller.planner, RefCell::default());
        let turns = (self.turns)(caller.width(like), caller.storage.word);
        let result = cx.signature(function.ty).0;
        function.linkage = Linkage::Internal;
        function.attributes = cx.with(Attribute::EMPTY, "spv.control", cx.int_attribute(function_control::DontInline));
        let builder = Builder::define(cx, &mut function);
        let [left, right] = numbers_like(like, builder.arguments());
        let out = Emitter::new(planner, builder, &facts, caller.level.get());
        let results = (self.body)(&out, Loop { turns }, &left, &right);
        let returned = out.words.op(spv::CompositeConstruct, result, &parts_of(&results));
        if out.has_failed.get() {
            return None;
        }
        out.words.builder.into_inner().effect(spv::ReturnValue, &[returned]);
        let body = function.body.as_mut()?;
        remove_dead_ops(cx, body);
        let costs = body.blocks(Region::ROOT).iter().map(|&block| planner.cost(body, block));
        let cost = costs.zip([1, turns, 1]).map(|(cost, runs)| cost.saturating_mul(runs)).fold(0, u32::saturating_add);
        Some(Arc::new(Helper { function, cost }))
    }
}
