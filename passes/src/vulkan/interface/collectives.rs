//! The collective operations of a work-group, through a variable with one element for each invocation.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use spirula_core::{Attribute, Body, Error, Result, Type, Value};
use spirula_spv::{self as spv, built_in, group_operation, memory_semantics, scope};

use super::{Interface, work_items};
use crate::expression::{Code, Term, with_code};
use crate::manager::driver::{Rewrite, rewrite_ops};
use crate::vulkan::library::{Collective, Identity};

pub(super) fn lower(interface: &mut Interface<'_>, body: &mut Body) -> Result<()> {
    if !body.may_contain(Collective::includes) {
        return Ok(());
    }
    let mut variables = FxHashMap::default();
    rewrite_ops(interface.cx, body, |builder, op| {
        let Some(collective) = Collective::of(builder.body.kind(op)) else { return Ok(Rewrite::Keep) };
        let operands = builder.body.operands(op).to_vec();
        with_code(builder, |code| {
            Ok(Rewrite::Replace(expand(interface, &mut variables, code, collective, &operands)?.value))
        })
    })
}

fn expand<'c>(
    interface: &mut Interface<'_>,
    variables: &mut FxHashMap<Type, Value>,
    code: Code<'c>,
    collective: &Collective,
    operands: &[Value],
) -> Result<Term<'c>> {
    let (cx, [x, y, z]) = (code.cx, interface.work_group_size.map(|size| code.term(size)));
    let (operation, given) = match (collective.kind, operands) {
        (spv::GroupAll | spv::GroupAny, &[_, value]) | (spv::GroupBroadcast, &[_, value, _]) => {
            (group_operation::Reduce, value)
        }
        (_, &[_, operation, value]) => (cx.bits(operation).map_or(u32::MAX, |word| word as u32), value),
        _ => return Err(Error::invalid("the collective operation has the wrong number of operands")),
    };
    let given = code.term(given);
    if operation > group_operation::ExclusiveScan || given.width() == 0 {
        return Err(Error::unsupported("a work-group can only reduce, scan and broadcast numbers in Vulkan"));
    }
    if let Entry::Vacant(entry) = variables.entry(given.ty) {
        let element = cx.literal(interface.layout.size(cx, given.ty) as u32);
        let size =
            [x, y, z].iter().fold(element, |size, axis| cx.expression(spv::IMul, Type::I32, &[size, axis.value]));
        entry.insert(interface.declare_local("collective", size)?);
    }
    let scratch = Scratch { variable: code.term(variables[&given.ty]), element: given.ty };
    let own = work_items::load(interface, code, built_in::LocalInvocationIndex, 1)?;
    scratch.write(own, given);
    if collective.kind == spv::GroupBroadcast {
        let place = code.term(operands[2]).resize(32);
        let strides = [x.like(1), x, x * y];
        return Ok(
            scratch.read(place.lanes().zip(strides).fold(x.like(0), |index, (lane, stride)| index + lane * stride))
        );
    }
    let count = x * y * z;
    scratch.scan(collective, own, count, given);
    Ok(match operation {
        group_operation::Reduce => scratch.read(count - 1),
        group_operation::InclusiveScan => scratch.read(own),
        _ => {
            let identity = match collective.identity {
                Identity::Integer(number) => given.like(number),
                Identity::Float(number) => given.like(number),
                Identity::LeastSigned => given.like(1) << u64::from(given.width() - 1),
                Identity::GreatestSigned => given.like(-1) >> 1,
            };
            let is_first = own.eq(0);
            is_first.select(identity, scratch.read((own - 1).unless(is_first, 0)))
        }
    })
}

/// Each access ends with a barrier, so no invocation is ever an access ahead of another.
struct Scratch<'c> {
    variable: Term<'c>,
    element: Type,
}

impl<'c> Scratch<'c> {
    fn wait(&self) {
        let (code, semantics) =
            (self.variable.code, memory_semantics::AcquireRelease | memory_semantics::WorkgroupMemory);
        code.effect(
            spv::ControlBarrier,
            &[scope::Workgroup, scope::Workgroup, semantics].map(|word| code.cx.literal(word)),
        );
    }

    fn write(&self, index: Term<'c>, value: Term<'c>) {
        self.variable.element_address(self.element, index).store_with(value, Attribute::EMPTY);
        self.wait();
    }

    fn read(&self, index: Term<'c>) -> Term<'c> {
        let value = self.variable.element_address(self.element, index).load_with(self.element, Attribute::EMPTY);
        self.wait();
        value
    }

    /// Hillis and Steele's inclusive scan: each turn doubles the number of elements that each one stands for.
    fn scan(&self, collective: &Collective, own: Term<'c>, count: Term<'c>, given: Term<'c>) {
        let code = own.code;
        let first = [own.like(1), given];
        let (turn, after) = (code.new_block(&first), code.new_block(&[]));
        code.jump(turn, &first);
        let carried = code.enter(turn);
        let (distance, partial) = (carried[0], carried[1]);
        let is_done = own.below(distance);
        let earlier = self.read((own - distance).unless(is_done, own));
        let partial = is_done.select(partial, earlier.combine(collective.combination, partial));
        self.write(own, partial);
        let next = distance << 1;
        code.fork(next.below(count), (turn, &[next, partial]), (after, &[]));
        code.enter(after);
    }
}
