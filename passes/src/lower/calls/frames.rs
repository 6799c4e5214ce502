//! The explicit stack of a merged cycle of functions.
//!
//! It is one private array for each variable, and for each value that lives across a call, with an element for each depth.
//! One more array holds the continuation of each call in progress. A call that would go deeper traps.

use rustc_hash::FxHashMap;
use spirula_core::{
    Attribute, Block, Body, Builder, Cfg, Context, Edge, Error, Location, Name, Op, Region, Result, Type, TypeKind,
    Value,
};
use spirula_llvm::{self as llvm, DataLayout};

use super::indirect::trap;
use crate::analysis::Uses;

/// A recursive call that its caller waits for.
pub(super) struct Suspension {
    pub(super) caller: Name,
    pub(super) callee: Name,
    /// The call as it was, which no block lists.
    pub(super) call: Op,
    /// The block that ends with the jump to the callee.
    pub(super) block: Block,
    /// The block that takes the result.
    pub(super) continuation: Block,
    pub(super) returned: Type,
}

/// An array with one `element` for each depth.
#[derive(Clone, Copy)]
struct Column {
    address: Value,
    element: Type,
}

pub(super) struct Frames<'a> {
    cx: &'a Context,
    pub(super) layout: &'a DataLayout,
    /// How many calls may be in progress; `None` if all calls are in tail position.
    limit: Option<u32>,
    /// The allocas for the entry block.
    allocas: Vec<Op>,
    /// The variable that counts the calls in progress, and the column of their continuations.
    stack: Option<(Value, Column)>,
}

impl<'a> Frames<'a> {
    pub(super) fn new(cx: &'a Context, layout: &'a DataLayout, limit: Option<u32>) -> Frames<'a> {
        Frames { cx, layout, limit, allocas: Vec::new(), stack: None }
    }

    fn alloca(&mut self, body: &mut Body, ty: Type, align: u64) -> Value {
        let (cx, op) = (self.cx, body.create_op(llvm::Alloca, &[Type::PTR], &[Value::literal(1)], Location::UNKNOWN));
        let align = cx.int_attribute(align.max(self.layout.align(cx, ty)) as i64);
        body.set_attributes(op, cx.dictionary(&[("align", align), ("element", cx.type_attribute(ty))]));
        self.allocas.push(op);
        body.first_result(op)
    }

    /// Each element is padded to a multiple of `align`.
    fn column(&mut self, body: &mut Body, ty: Type, align: u64) -> Column {
        let (cx, size) = (self.cx, self.layout.size(self.cx, ty));
        let element = match size.checked_next_multiple_of(align).map_or(0, |padded| padded - size) {
            0 => ty,
            padding => cx.struct_type(&[ty, cx.array_type(Type::I8, padding)]),
        };
        let array = cx.array_type(element, u64::from(self.limit.unwrap_or(0)) + 1);
        Column { address: self.alloca(body, array, align), element }
    }

    fn depth(&self, builder: &mut Builder<'_>) -> Value {
        self.stack.map_or(Value::literal(0), |(depth, _)| llvm::Load::build(builder, Type::I32, depth))
    }

    /// The address of the current frame's element.
    fn place(&self, builder: &mut Builder<'_>, column: Column) -> Value {
        let depth = self.depth(builder);
        llvm::GetElementPtr::build(builder, Type::PTR, column.address, &[depth], self.cx.type_attribute(column.element))
    }

    /// Moves each variable to the frame, and each value that lives across a call too.
    ///
    /// Were the continuations entries like `starts`, those would be the values whose definitions do not dominate a use.
    pub(super) fn keep_values(&mut self, body: &mut Body, starts: &[Block], suspensions: &[Suspension]) -> Result<()> {
        let (cx, root) = (self.cx, body.blocks(Region::ROOT)[0]);
        if self.limit.is_some() {
            self.stack = Some((self.alloca(body, Type::I32, 1), self.column(body, Type::I32, 1)));
        }
        let entries = starts.iter().copied().chain(suspensions.iter().map(|suspension| suspension.continuation));
        Builder::new(cx, body, Region::ROOT, root).branch(
            llvm::Switch,
            &[],
            entries.map(|entry| Edge::new(entry, &[])),
        );
        *body.blocks_mut(Region::ROOT) = Cfg::reverse_post_order(body, Region::ROOT);
        let (graph, uses) = (Cfg::new(body, Region::ROOT), Uses::new(body));
        body.ops_mut(root).clear();
        let homes: Vec<_> = body
            .root_ops()
            .flat_map(|op| body.uses(op))
            .map(|value| (value, uses.defining_block(body, value)))
            .collect();
        let homes: FxHashMap<Value, Block> =
            homes.into_iter().filter_map(|(value, home)| Some((value, home?))).collect();
        let is_lost = |value: Value, block: Block| homes.get(&value).is_some_and(|&home| !graph.dominates(home, block));
        let (variables, mut saved) = (self.variable_columns(body)?, FxHashMap::default());
        for &block in graph.order() {
            for op in body.ops(block).to_vec() {
                for value in body
                    .uses(op)
                    .filter(|&value| is_lost(value, block) && !variables.contains_key(&value))
                    .collect::<Vec<_>>()
                {
                    let ty = body.type_of(cx, value);
                    if matches!(cx.type_kind(ty), TypeKind::Dialect(..)) {
                        let message = format!("a `{}` cannot be kept across a recursive call", cx.display_type(ty));
                        return Err(Error::unsupported(message).at_op(cx, body, op));
                    }
                    saved.entry(value).or_insert_with(|| self.column(body, ty, 1));
                }
            }
        }
        for &block in &graph.order()[1..] {
            self.rewrite_block(body, block, &variables, &saved, |value| is_lost(value, block));
        }
        Ok(())
    }

    fn variable_columns(&mut self, body: &mut Body) -> Result<FxHashMap<Value, Column>> {
        let (cx, mut columns) = (self.cx, FxHashMap::default());
        for op in body.root_ops().filter(|&op| body.kind(op) == llvm::Alloca).collect::<Vec<_>>() {
            let (attributes, count) = (body.attributes(op), cx.bits(body.operands(op)[0]));
            let ty = match (cx.get_type(attributes, "element"), count) {
                (Some(element), Some(count)) if body.result_type(op) == Type::PTR => {
                    if count == 1 {
                        element
                    } else {
                        cx.array_type(element, count)
                    }
                }
                _ => {
                    let error = Error::unsupported("a recursive function has a variable whose size is not constant");
                    return Err(error.with_help("give it its largest size").at_op(cx, body, op));
                }
            };
            let align = cx.get_int(attributes, "align").unwrap_or(1) as u64;
            let column = match self.limit {
                Some(_) => self.column(body, ty, align),
                None => Column { address: self.alloca(body, ty, align), element: ty },
            };
            columns.insert(body.first_result(op), column);
        }
        Ok(columns)
    }

    /// Stores each of `saved` where it is defined, and loads it where it `is_lost`.
    fn rewrite_block(
        &self,
        body: &mut Body,
        block: Block,
        variables: &FxHashMap<Value, Column>,
        saved: &FxHashMap<Value, Column>,
        is_lost: impl Fn(Value) -> bool,
    ) {
        let ops = std::mem::take(body.ops_mut(block));
        let builder = &mut Builder::new(self.cx, body, Region::ROOT, block);
        let save = |builder: &mut Builder<'_>, values: Vec<Value>| {
            for (value, &column) in values.into_iter().filter_map(|value| Some((value, saved.get(&value)?))) {
                let place = self.place(builder, column);
                llvm::Store::build(builder, place, value);
            }
        };
        save(builder, builder.arguments().to_vec());
        let mut restored = FxHashMap::default();
        for op in ops {
            builder.location = builder.body.location(op);
            for value in builder.body.uses(op).collect::<Vec<_>>() {
                let restore = || match (variables.get(&value), saved.get(&value)) {
                    (Some(variable), _) if self.limit.is_none() => variable.address,
                    (Some(&variable), _) => self.place(builder, variable),
                    (_, Some(&column)) if is_lost(value) => {
                        let place = self.place(builder, column);
                        llvm::Load::build(builder, column.element, place)
                    }
                    _ => value,
                };
                restored.entry(value).or_insert_with(restore);
            }
            builder.body.map_uses(op, |value| restored[&value]);
            if builder.body.kind(op) != llvm::Alloca {
                builder.append(op);
                save(builder, builder.body.results(op).collect());
            }
        }
    }

    /// Has each jump to a callee note its continuation and go one frame deeper.
    pub(super) fn push_at(&self, body: &mut Body, suspensions: &[Suspension]) {
        let (cx, Some(((counter, continuations), limit))) = (self.cx, self.stack.zip(self.limit)) else { return };
        let overflow = body.create_block(&[]);
        let builder = &mut Builder::new(cx, body, Region::ROOT, overflow);
        trap(builder);
        builder.effect(llvm::Unreachable, &[]);
        for (number, suspension) in (0..).zip(suspensions) {
            let Some(jump) = body.ops_mut(suspension.block).pop() else { continue };
            let builder = &mut Builder::new(cx, body, Region::ROOT, suspension.block);
            builder.location = builder.body.location(jump);
            let (depth, room) = (self.depth(builder), builder.new_block(&[]));
            let is_full = llvm::ICmp::build(builder, Type::BOOL, depth, cx.literal(limit), cx.str_attribute("eq"));
            builder.branch(llvm::CondBr, &[is_full], [Edge::new(overflow, &[]), Edge::new(room, &[])]);
            builder.enter(room);
            let (place, deeper) = (self.place(builder, continuations), builder.binary(llvm::Add, depth, cx.literal(1)));
            llvm::Store::build(builder, place, cx.literal(number));
            llvm::Store::build(builder, counter, deeper);
            builder.append(jump);
        }
    }

    /// Goes to the continuation of the call in progress, with the block's arguments, which are a result of type `ty`. The
    /// builder goes on where no call is in progress.
    pub(super) fn pop_unless_outermost(&self, builder: &mut Builder<'_>, suspensions: &[Suspension], ty: Type) {
        let (cx, result) = (self.cx, builder.arguments().to_vec());
        let waiting: Vec<(u32, &Suspension)> = (0..).zip(suspensions).filter(|(_, each)| each.returned == ty).collect();
        let Some((counter, continuations)) = self.stack.filter(|_| !waiting.is_empty()) else { return };
        let (depth, outermost, inner) = (self.depth(builder), builder.new_block(&[]), builder.new_block(&[]));
        let is_outermost = llvm::ICmp::build(builder, Type::BOOL, depth, cx.literal(0), cx.str_attribute("eq"));
        builder.branch(llvm::CondBr, &[is_outermost], [Edge::new(outermost, &[]), Edge::new(inner, &[])]);
        builder.enter(inner);
        let shallower = builder.binary(llvm::Sub, depth, cx.literal(1));
        llvm::Store::build(builder, counter, shallower);
        let place = self.place(builder, continuations);
        let number = llvm::Load::build(builder, Type::I32, place);
        // The first serves as the default.
        let cases = waiting[1..].iter().map(|&(number, _)| cx.literal(number));
        let edges = waiting.iter().map(|(_, suspension)| Edge::new(suspension.continuation, &result));
        builder.branch(llvm::Switch, &[number].into_iter().chain(cases).collect::<Vec<_>>(), edges);
        builder.enter(outermost);
    }

    /// Starts the entry block.
    pub(super) fn allocate(&self, builder: &mut Builder<'_>) {
        self.allocas.iter().for_each(|&op| builder.append(op));
        if let Some((counter, _)) = self.stack {
            builder.create(llvm::Store, &[], &[counter, Value::literal(0)], Attribute::EMPTY);
        }
    }
}
