//! Helper functions: the loops that stand for operations whose straight-line code would be too large.

use std::cell::RefCell;
use std::sync::Arc;

use spirula_core::{Attribute, Builder, Edge, Function, Linkage, Region, Type, Value};
use spirula_spv::{self as spv, function_control};

use super::emitter::Emitter;
use super::rules::Limbs;
use super::storage::Number;
use crate::manager::driver::remove_dead_ops;
use crate::manager::driver::split::Parts;

/// A function from a struct of its operands' parts, which may be more than a function can have parameters, to a struct
/// of its results' parts.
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

/// Numbers of type `ty` that share `parts` evenly.
fn numbers_of<const N: usize>(ty: Type, parts: &[Value]) -> [Number; N] {
    let count = parts.len() / N;
    std::array::from_fn(|index| Number { ty, parts: parts[index * count..][..count].into() })
}

/// The limbs of the numbers of `width` bits in a struct.
fn unpack<const N: usize>(out: &Emitter<'_, '_>, width: u32, members: Value) -> [Number; N] {
    let parts: Parts = (0..N as u32 * width / out.storage.word).map(|index| out.words.member(members, index)).collect();
    numbers_of(out.cx.int_type(width), &parts)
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
        let (turns, numbers) = (state[state.len() - 1], &state[..state.len() - 1]);
        let last = step(numbers_of(first[0].ty, numbers));
        let turns_left = words.by(spv::ISub, turns, 1u8);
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
    /// Calls the helper that computes with `width` bits, a whole number of limbs. The results have the operands' type.
    pub(super) fn call(&self, out: &Emitter<'_, '_>, width: u32, operands: [&Number; 2]) -> Option<[Number; RESULTS]> {
        let (cx, planner, word) = (out.cx, out.planner, out.storage.word);
        let name = cx.name(&format!("{}{}_i{width}", planner.helper_prefix, self.name));
        let limbs = |numbers: usize| cx.struct_type(&vec![cx.int_type(word); numbers * (width / word) as usize]);
        let declaration = Function::new(name, cx.function_type(limbs(RESULTS), &[limbs(2)]));
        let address = declaration.address(cx);
        planner.helpers.get_or(name, |_| self.define(out, declaration, width))?;
        let members: Parts =
            operands.iter().flat_map(|number| out.regroup(&out.pieces(number), 0, width, word)).collect();
        let argument = out.words.op(spv::CompositeConstruct, limbs(2), &members);
        let results = unpack(out, width, out.words.op(spv::FunctionCall, limbs(RESULTS), &[address, argument]));
        Some(results.map(|result| Limbs::new(out, word).join(&result.parts, 0, out.width(operands[0]))))
    }

    fn define(&self, caller: &Emitter<'_, '_>, mut function: Function, width: u32) -> Option<Arc<Helper>> {
        let (cx, facts) = (caller.cx, RefCell::default());
        let planner = caller.planner.without_native_widths.as_deref().unwrap_or(caller.planner);
        let (turns, result) = ((self.turns)(width, planner.storage.word), cx.signature(function.ty).0);
        function.linkage = Linkage::Internal;
        function.attributes = cx.with(Attribute::EMPTY, "spv.control", cx.int_attribute(function_control::DontInline));
        let builder = Builder::define(cx, &mut function);
        let parameter = builder.arguments()[0];
        let out = Emitter::new(planner, builder, &facts, caller.level.get());
        let [left, right] = unpack(&out, width, parameter);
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
