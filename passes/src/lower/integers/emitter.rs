//! Builds operations on [`Number`]s of any width, each from the template that the planner chose for it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use smallvec::smallvec;
use spirula_core::{BigUint, Builder, Context, Name, OpKind, Type, Value};
use spirula_spv as spv;

use super::folder::{Facts, Folder, low_mask};
use super::planner::{Planner, Shape, Template};
use super::rules::Level;
use super::storage::{Number, Storage};
use crate::manager::driver::split::Parts;

/// Some bits of an integer: the lowest `width` of `value`, whose other bits are unspecified.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) value: Value,
    pub(super) width: u32,
}

/// Appends to a block the native operations that stand for operations on numbers.
pub(super) struct Emitter<'body, 'module> {
    pub(super) cx: &'body Context,
    pub(super) planner: &'body Planner<'module>,
    pub(super) storage: Storage,
    /// Builds native operations as they are.
    pub(super) words: Folder<'body>,
    /// Only rules below this level may give forms to the operations that are emitted.
    pub(super) level: Cell<Level>,
    /// Whether an operation had no form, which makes all that was built worthless.
    pub(super) has_failed: Cell<bool>,
    /// The helper functions that were called.
    pub(super) callees: RefCell<Vec<Name>>,
    /// The rules behind the templates that were used, if the session explains.
    pub(super) rules: RefCell<Vec<String>>,
}

impl<'body, 'module> Emitter<'body, 'module> {
    pub(super) fn new(
        planner: &'body Planner<'module>,
        builder: Builder<'body>,
        facts: &'body RefCell<Facts>,
        level: Level,
    ) -> Self {
        Emitter {
            cx: planner.cx,
            planner,
            storage: planner.storage,
            words: Folder::new(builder, facts),
            level: Cell::new(level),
            has_failed: Cell::new(false),
            callees: RefCell::default(),
            rules: RefCell::default(),
        }
    }

    /// The cheapest form of an operation on these operands; `None` if it has no legal one.
    pub(super) fn plan(&self, kind: OpKind, result: Type, operands: &[&Number]) -> Option<Arc<Template>> {
        self.planner.template(Shape::of(self, kind, result, operands), self.level.get())
    }

    pub(super) fn op(&self, kind: OpKind, result: Type, operands: &[&Number]) -> Number {
        let parts = match self.plan(kind, result, operands) {
            Some(template) => self.instantiate(&template, operands),
            None => {
                self.has_failed.set(true);
                self.storage.part_types(self.cx, result).iter().map(|&ty| self.cx.undef(ty)).collect()
            }
        };
        Number { ty: result, parts }
    }

    /// Copies `template` onto `operands`, which may be vectors, and gives the parts of the result.
    pub(super) fn instantiate(&self, template: &Template, operands: &[&Number]) -> Parts {
        let (cx, words) = (self.cx, &self.words);
        if self.planner.explains {
            template.form.rules.iter().for_each(|rule| push_new(&self.rules, rule));
        }
        let inputs: Parts = operands.iter().flat_map(|operand| operand.parts.iter().copied()).collect();
        let lanes_of = |value: Value| cx.lanes(words.type_of(value));
        let Some(lanes) = inputs.iter().find_map(|&input| lanes_of(input)) else {
            return self.copy(template, &inputs, None);
        };
        let vector = |members: &[Value]| {
            words.op(spv::CompositeConstruct, cx.vector_type(words.type_of(members[0]), lanes), members)
        };
        if template.is_lane_wise {
            let spread =
                |&input: &Value| lanes_of(input).map_or_else(|| vector(&vec![input; lanes as usize]), |_| input);
            return self.copy(template, &inputs.iter().map(spread).collect::<Parts>(), Some(lanes));
        }
        let in_lane = |lane: u32| {
            let member = |&input: &Value| lanes_of(input).map_or(input, |_| words.member(input, lane));
            self.copy(template, &inputs.iter().map(member).collect::<Parts>(), None)
        };
        let results: Vec<Parts> = (0..lanes).map(in_lane).collect();
        (0..results[0].len()).map(|part| vector(&results.iter().map(|lane| lane[part]).collect::<Parts>())).collect()
    }

    fn copy(&self, template: &Template, inputs: &[Value], lanes: Option<u32>) -> Parts {
        let (cx, body) = (self.cx, &template.body);
        let shaped = |ty: Type| match lanes {
            None => ty,
            Some(lanes) if cx.member_count(ty).is_some() => cx.map_member_types(ty, |ty| cx.vector_type(ty, lanes)),
            Some(lanes) => cx.vector_type(ty, lanes),
        };
        // The parameters are the first values of the template's body.
        let mut copies = inputs.to_vec();
        copies.resize(body.value_count(), Value::literal(0));
        for op in body.root_ops() {
            let kind = body.kind(op);
            let copy = |&operand: &Value| match operand.local_index() {
                Some(index) => copies[index],
                None if lanes.is_none() || kind == spv::CompositeExtract => operand,
                None => cx.splat(shaped(body.type_of(cx, operand)), operand),
            };
            let operands: Parts = body.operands(op).iter().map(copy).collect();
            let Some(index) = body.result(op).and_then(Value::local_index) else { return operands };
            if kind == spv::FunctionCall {
                cx.symbol(operands[0]).iter().for_each(|callee| push_new(&self.callees, callee));
            }
            copies[index] = self.words.op(kind, shaped(body.result_type(op)), &operands);
        }
        Parts::new()
    }
}

fn push_new<T: Clone + PartialEq>(list: &RefCell<Vec<T>>, item: &T) {
    let mut list = list.borrow_mut();
    if !list.contains(item) {
        list.push(item.clone());
    }
}

/// Shorthands.
impl Emitter<'_, '_> {
    pub(super) fn width(&self, number: &Number) -> u32 {
        self.cx.scalar_width(number.ty).unwrap_or(0)
    }

    /// A value of a native type as a number.
    pub(super) fn native(&self, value: Value) -> Number {
        Number { ty: self.cx.scalar_type(self.words.type_of(value)), parts: smallvec![value] }
    }

    pub(super) fn constant(&self, width: u32, bits: impl Into<BigUint>) -> Number {
        self.storage.constant(self.cx, width, &bits.into())
    }

    pub(super) fn unary(&self, kind: OpKind, operand: &Number) -> Number {
        self.op(kind, operand.ty, &[operand])
    }

    pub(super) fn binary(&self, kind: OpKind, left: &Number, right: &Number) -> Number {
        self.op(kind, left.ty, &[left, right])
    }

    /// `kind` of `left` and the constant `right`.
    pub(super) fn by(&self, kind: OpKind, left: &Number, right: impl Into<BigUint>) -> Number {
        self.binary(kind, left, &self.constant(self.width(left), right))
    }

    /// SPIR-V lets an amount have another width than the value, but drivers fail on that.
    pub(super) fn shift(&self, kind: OpKind, value: &Number, amount: &Number) -> Number {
        self.binary(kind, value, &self.resize(amount, self.width(value)))
    }

    pub(super) fn compare(&self, kind: OpKind, left: &Number, right: &Number) -> Value {
        self.op(kind, Type::BOOL, &[left, right]).parts[0]
    }

    pub(super) fn is_negative(&self, number: &Number) -> Value {
        self.compare(spv::SLessThan, number, &self.constant(self.width(number), 0u8))
    }

    pub(super) fn select(&self, condition: Value, then: &Number, otherwise: &Number) -> Number {
        self.op(spv::Select, then.ty, &[&self.native(condition), then, otherwise])
    }

    pub(super) fn negate_if(&self, condition: Value, number: &Number) -> Number {
        self.select(condition, &self.unary(spv::SNegate, number), number)
    }

    /// `number`, zero-extended or cut to `width` bits.
    pub(super) fn resize(&self, number: &Number, width: u32) -> Number {
        self.extract(number, 0, width)
    }

    /// `number`, extended as `is_signed` says or cut to `width` bits.
    pub(super) fn extend(&self, number: &Number, width: u32, is_signed: bool) -> Number {
        if is_signed && width > self.width(number) {
            return self.op(spv::SConvert, self.cx.int_type(width), &[number]);
        }
        self.resize(number, width)
    }
}

/// Moving bits between parts of different sizes.
impl Emitter<'_, '_> {
    pub(super) fn pieces(&self, number: &Number) -> Vec<Piece> {
        let width = self.width(number);
        let size = self.storage.part_width(width);
        let offsets = (0..width).step_by(size as usize);
        number.parts.iter().zip(offsets).map(|(&value, at)| Piece { value, width: size.min(width - at) }).collect()
    }

    /// The `width` bits of `number` from `offset` up. Bits past its end are zero.
    pub(super) fn extract(&self, number: &Number, offset: u32, width: u32) -> Number {
        self.assemble(&self.pieces(number), offset, width)
    }

    /// The `width` bits from `offset` up of the scalar `pieces`, lowest first. Bits past their end are zero.
    pub(super) fn assemble(&self, pieces: &[Piece], offset: u32, width: u32) -> Number {
        Number {
            ty: self.cx.int_type(width),
            parts: self.regroup(pieces, offset, width, self.storage.part_width(width)),
        }
    }

    /// The same bits in values of `size` bits. The last one's bits past `width` are unspecified.
    pub(super) fn regroup(&self, mut pieces: &[Piece], offset: u32, width: u32, size: u32) -> Parts {
        let (words, end) = (&self.words, u64::from(offset) + u64::from(width));
        let mut first_start = 0;
        let word_from = |low: u64| {
            let high = end.min(low + u64::from(size));
            while let [first, rest @ ..] = pieces
                && first_start + u64::from(first.width) <= low
            {
                (first_start, pieces) = (first_start + u64::from(first.width), rest);
            }
            let (mut word, mut start) = (self.cx.zero(self.cx.int_type(size)), first_start);
            for &Piece { mut value, width } in pieces {
                if start >= high {
                    break;
                }
                if start + u64::from(width) < high && width < words.width(value) {
                    value = words.mask(value, width);
                }
                if start < low {
                    value = words.by(spv::ShiftRightLogical, value, low - start);
                }
                value = words.resize(value, size);
                if start > low {
                    value = words.by(spv::ShiftLeftLogical, value, start - low);
                }
                word = if self.cx.is_zero(word) { value } else { words.or(word, value) };
                start += u64::from(width);
            }
            word
        };
        (u64::from(offset)..end).step_by(size as usize).map(word_from).collect()
    }
}

/// What is known of numbers.
impl Emitter<'_, '_> {
    /// The constant that an integer is in every lane.
    pub(super) fn as_constant(&self, number: &Number) -> Option<BigUint> {
        let width = self.cx.int_width(number.ty)?;
        let mut bits = BigUint::ZERO;
        for &part in number.parts.iter().rev() {
            bits = bits << self.storage.part_width(width) | self.cx.big_bits(self.cx.splat_value(part)?)?;
        }
        Some(bits & ((BigUint::from(1u8) << width) - 1u8))
    }

    /// How many of the lowest bits of `number` may be set.
    pub(super) fn significant_bits(&self, number: &Number) -> u32 {
        let size = self.storage.part_width(self.width(number));
        if size > 64 {
            return self.as_constant(number).map_or(size, |bits| bits.bits() as u32);
        }
        let highest = |(index, piece): (usize, &Piece)| {
            let ones = self.words.possible_ones(piece.value) & low_mask(piece.width);
            Some(index as u32 * size + ones.checked_ilog2()? + 1)
        };
        self.pieces(number).iter().enumerate().rev().find_map(highest).unwrap_or(0)
    }

    /// Whether `number` has several limbs, and is known to be its first, sign-extended.
    pub(super) fn is_extended_limb(&self, number: &Number) -> bool {
        let [first, rest @ ..] = &number.parts[..] else { return false };
        !rest.is_empty() && rest.iter().all(|&limb| limb == rest[0]) && rest[0] == self.words.sign_fill(*first)
    }
}
