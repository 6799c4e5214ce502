//! Builds operations on native types, and leaves out those that constants and known zero bits make needless.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Block, Builder, Context, Flags, OpKind, Outcome, Scalar, Traits, Type, Value};
use spirula_spv::{self as spv, ocl};

type Operands = SmallVec<[Value; 3]>;

/// How far to look into operations that others built, for their zero bits.
const LOOK_BACK: u32 = 4;

/// The word whose lowest `bits` bits are set.
pub(super) fn low_mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits.min(64)).unwrap_or(0)
}

/// What is known of the values of one body.
#[derive(Default)]
pub(super) struct Facts {
    possible_ones: FxHashMap<Value, u64>,
    built: FxHashMap<(Block, OpKind, Type, Operands), Value>,
}

/// Appends pure operations to a block. Its methods take `&self` so that expressions nest.
pub(super) struct Folder<'a> {
    pub(super) cx: &'a Context,
    pub(super) builder: RefCell<Builder<'a>>,
    facts: &'a RefCell<Facts>,
}

/// Shorthands.
impl Folder<'_> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.builder.borrow().type_of(value)
    }

    pub(super) fn width(&self, value: Value) -> u32 {
        self.cx.scalar_width(self.type_of(value)).unwrap_or(0)
    }

    /// The constant `bits` in the type of `like`.
    pub(super) fn constant(&self, like: Value, bits: impl Into<u64>) -> Value {
        self.cx.int(self.type_of(like), bits.into())
    }

    pub(super) fn unary(&self, kind: OpKind, operand: Value) -> Value {
        self.op(kind, self.type_of(operand), &[operand])
    }

    pub(super) fn binary(&self, kind: OpKind, left: Value, right: Value) -> Value {
        self.op(kind, self.type_of(left), &[left, right])
    }

    pub(super) fn add(&self, left: Value, right: Value) -> Value {
        self.binary(spv::IAdd, left, right)
    }

    pub(super) fn or(&self, left: Value, right: Value) -> Value {
        self.binary(spv::BitwiseOr, left, right)
    }

    /// `kind` of `left` and the constant `right`.
    pub(super) fn by(&self, kind: OpKind, left: Value, right: impl Into<u64>) -> Value {
        self.binary(kind, left, self.constant(left, right))
    }

    /// The lowest `bits` bits of a value of at most 64.
    pub(super) fn mask(&self, value: Value, bits: u32) -> Value {
        self.by(spv::BitwiseAnd, value, low_mask(bits))
    }

    /// The top bit of `value` in every bit.
    pub(super) fn sign_fill(&self, value: Value) -> Value {
        self.by(spv::ShiftRightArithmetic, value, self.width(value) - 1)
    }

    pub(super) fn compare(&self, kind: OpKind, left: Value, right: Value) -> Value {
        self.op(kind, self.cx.shaped_like(self.type_of(left), Type::BOOL), &[left, right])
    }

    pub(super) fn is_nonzero(&self, value: Value) -> Value {
        self.compare(spv::INotEqual, value, self.constant(value, 0u8))
    }

    pub(super) fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(spv::Select, self.type_of(then), &[condition, then, otherwise])
    }

    /// An integer or boolean, zero-extended or cut to `width` bits.
    pub(super) fn resize(&self, value: Value, width: u32) -> Value {
        let ty = self.cx.shaped_like(self.type_of(value), self.cx.int_type(width));
        match (self.width(value), width) {
            (1, 2..) => self.select(value, self.cx.int(ty, 1), self.cx.zero(ty)),
            (2.., 1) => self.is_nonzero(self.mask(value, 1)),
            _ => self.op(spv::UConvert, ty, &[value]),
        }
    }

    pub(super) fn member(&self, composite: Value, index: u32) -> Value {
        let ty = self.cx.member_type(self.type_of(composite), index.into()).unwrap_or(Type::VOID);
        self.op(spv::CompositeExtract, ty, &[composite, self.cx.literal(index)])
    }
}

impl<'a> Folder<'a> {
    pub(super) fn new(builder: Builder<'a>, facts: &'a RefCell<Facts>) -> Folder<'a> {
        Folder { cx: builder.cx, builder: RefCell::new(builder), facts }
    }

    /// Appends an operation, unless a constant, an operand or an earlier one of the block is equal to it.
    pub(super) fn op(&self, kind: OpKind, ty: Type, operands: &[Value]) -> Value {
        let mut operands: Operands = operands.into();
        if matches!(operands[..], [first, _] if first.is_constant()) && self.cx.has_traits(kind, Traits::COMMUTATIVE) {
            operands.swap(0, 1);
        }
        if let Some(constant) = self.evaluate(kind, ty, &operands) {
            return constant;
        }
        let ones = self.ones_of_result(kind, ty, &operands, LOOK_BACK);
        if ones == 0 {
            return self.cx.zero(ty);
        }
        if let Some(simpler) = self.simplify(kind, ty, &operands) {
            return simpler;
        }
        let (mut builder, mut facts) = (self.builder.borrow_mut(), self.facts.borrow_mut());
        let built = facts.built.entry((builder.block(), kind, ty, operands));
        let value = *built.or_insert_with_key(|(.., operands)| builder.op(kind, ty, operands));
        facts.possible_ones.insert(value, ones);
        value
    }

    /// The bits that may be set in a lane of `value`, which is so an upper bound too. Nothing is known past 64 bits.
    pub(super) fn possible_ones(&self, value: Value) -> u64 {
        self.ones_within(value, LOOK_BACK)
    }

    /// Records that only `ones` may be set in the parameter `value`.
    pub(super) fn assume(&self, value: Value, ones: u64) {
        self.facts.borrow_mut().possible_ones.insert(value, ones);
    }

    /// The constant in every lane of `value`.
    fn bits(&self, value: Value) -> Option<u64> {
        self.cx.bits(self.cx.splat_value(value)?)
    }

    /// The operands of `value`, if it is the result of a `kind`.
    fn operands_of<const N: usize>(&self, value: Value, kind: OpKind) -> Option<[Value; N]> {
        let body = &self.builder.borrow().body;
        body.operands(body.defining_op(value).filter(|&op| body.kind(op) == kind)?).try_into().ok()
    }

    /// The first operand of `value` and its constant second one, if it is the result of a `kind`.
    fn by_constant(&self, value: Value, kind: OpKind) -> Option<(Value, u64)> {
        let [left, right] = self.operands_of(value, kind)?;
        Some((left, self.bits(right)?))
    }

    fn evaluate(&self, kind: OpKind, ty: Type, operands: &[Value]) -> Option<Value> {
        let cx = self.cx;
        if !operands.iter().all(|operand| operand.is_constant()) {
            return None;
        }
        if kind == spv::CompositeConstruct {
            return (cx.member_count(ty)? == operands.len() as u64).then(|| cx.composite(ty, operands));
        }
        if let (spv::CompositeExtract, &[composite, index]) = (kind, operands) {
            return cx.member(composite, cx.bits(index)?);
        }
        let scalar = |&operand: &Value| {
            let lane = cx.splat_value(operand)?;
            Some(Scalar { ty: self.type_of(lane), bits: cx.big_bits(lane)? })
        };
        let is_lane_wise = cx.has_traits(kind, Traits::ELEMENTWISE);
        let scalars: Vec<Scalar> = operands.iter().map(scalar).collect::<Option<_>>().filter(|_| is_lane_wise)?;
        match cx.evaluate(kind, Flags::empty(), cx.scalar_type(ty), &scalars)? {
            Outcome::Bits(bits) => Some(cx.big_int(ty, &bits)),
            _ => None,
        }
    }

    fn ones_within(&self, value: Value, depth: u32) -> u64 {
        if let Some(&ones) = self.facts.borrow().possible_ones.get(&value) {
            return ones;
        }
        let builder = self.builder.borrow();
        let (body, ty) = (&builder.body, builder.type_of(value));
        let Some(width @ ..=64) = self.cx.int_width(ty) else { return u64::MAX };
        match body.defining_op(value) {
            Some(op) if depth > 0 => self.ones_of_result(body.kind(op), ty, body.operands(op), depth - 1),
            _ => self.bits(value).unwrap_or(low_mask(width)),
        }
    }

    fn ones_of_result(&self, kind: OpKind, ty: Type, operands: &[Value], depth: u32) -> u64 {
        let Some(width @ ..=64) = self.cx.int_width(ty) else { return u64::MAX };
        let ones = |value: Value| u128::from(self.ones_within(value, depth));
        let up_to = |bound: u128| u128::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0);
        let amount = |value: Value| self.bits(value).filter(|&amount| amount < u64::from(width));
        let possible = match (kind, operands) {
            (spv::BitwiseAnd | spv::LogicalAnd, &[a, b]) => ones(a) & ones(b),
            (spv::BitwiseOr | spv::BitwiseXor, &[a, b]) | (spv::Select, &[_, a, b]) => ones(a) | ones(b),
            (spv::IAdd, &[a, b]) => up_to(ones(a) + ones(b)),
            (spv::IMul, &[a, b]) => up_to(ones(a) * ones(b)),
            (ocl::u_mul_hi, &[a, b]) => up_to((ones(a) * ones(b)) >> width),
            (spv::UDiv, &[a, _]) => up_to(ones(a)),
            (spv::UMod, &[a, b]) => up_to(ones(a).min(ones(b))),
            (spv::ShiftLeftLogical, &[a, by]) => {
                amount(by).map_or(ones(a) | ones(a).wrapping_neg(), |by| ones(a) << by)
            }
            (spv::ShiftRightArithmetic, &[a, _]) if ones(a) >> (width - 1) != 0 => u128::MAX,
            (spv::ShiftRightLogical | spv::ShiftRightArithmetic, &[a, by]) => {
                amount(by).map_or(up_to(ones(a)), |by| ones(a) >> by)
            }
            (spv::UConvert, &[a]) => ones(a),
            (spv::BitCount | ocl::popcount | ocl::clz | ocl::ctz, &[a]) => up_to(self.width(a).into()),
            _ => u128::MAX,
        };
        possible as u64 & low_mask(width)
    }

    fn simplify(&self, kind: OpKind, ty: Type, operands: &[Value]) -> Option<Value> {
        let cx = self.cx;
        match (kind, operands) {
            (spv::UConvert | spv::SConvert | spv::Bitcast, &[value]) if self.type_of(value) == ty => Some(value),
            (spv::UConvert, &[value]) => self.simplify_conversion(value, cx.int_width(ty)?),
            (spv::Select, &[_, then, otherwise]) if then == otherwise => Some(then),
            (spv::Select, &[condition, then, otherwise]) => {
                Some(if self.bits(condition)? != 0 { then } else { otherwise })
            }
            (spv::CompositeExtract, &[composite, index]) => {
                let body = &self.builder.borrow().body;
                let op = body.defining_op(composite).filter(|&op| body.kind(op) == spv::CompositeConstruct)?;
                let members = body.operands(op);
                let is_flat = cx.member_count(self.type_of(composite))? == members.len() as u64;
                members.get(cx.bits(index)? as usize).copied().filter(|_| is_flat)
            }
            (spv::IAddCarry | spv::ISubBorrow, &[left, zero]) | (spv::IAddCarry, &[zero, left]) if cx.is_zero(zero) => {
                Some(self.op(spv::CompositeConstruct, ty, &[left, zero]))
            }
            (spv::UMulExtended | spv::SMulExtended, _) => operands.iter().any(|&v| cx.is_zero(v)).then(|| cx.zero(ty)),
            (_, &[left, right]) => match self.decide(kind, left, right) {
                Some(holds) => Some(cx.int(ty, holds.into())),
                None => self.simplify_binary(kind, left, right),
            },
            _ => None,
        }
    }

    fn simplify_conversion(&self, value: Value, width: u32) -> Option<Value> {
        let from = self.width(value);
        if let Some((unmasked, mask)) = self.by_constant(value, spv::BitwiseAnd) {
            return (width < from.min(65) && low_mask(width) & !mask == 0).then(|| self.resize(unmasked, width));
        }
        let [source] = self.operands_of(value, spv::UConvert)?;
        let fitted = self.width(source) <= 64 && self.possible_ones(source) & !low_mask(from) == 0;
        (fitted || from >= width.min(self.width(source))).then(|| self.resize(source, width))
    }

    fn simplify_binary(&self, kind: OpKind, left: Value, right: Value) -> Option<Value> {
        let width = self.cx.int_width(self.type_of(left))?;
        let is_shift = matches!(kind, spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic);
        match (kind, self.bits(right)) {
            (spv::IAdd | spv::ISub | spv::BitwiseOr | spv::BitwiseXor | spv::LogicalOr, Some(0)) => Some(left),
            (spv::IMul | spv::UDiv, Some(1)) => Some(left),
            (spv::LogicalOr, Some(1)) => Some(right),
            (spv::ISub | spv::BitwiseXor, _) if left == right => Some(self.constant(left, 0u8)),
            (spv::BitwiseAnd | spv::BitwiseOr, _) if left == right => Some(left),
            (spv::BitwiseAnd | spv::LogicalAnd, Some(mask)) if width <= 64 => {
                if self.possible_ones(left) & !mask == 0 {
                    return Some(left);
                }
                let (inner, earlier) = self.by_constant(left, kind)?;
                Some(self.by(kind, inner, mask & earlier))
            }
            // Two carries are joined while they are still booleans.
            (spv::BitwiseOr, None) => {
                let [first, one, zero] = self.operands_of(left, spv::Select)?;
                let [second, arms @ ..] = self.operands_of::<3>(right, spv::Select)?;
                let agree = arms == [one, zero] && self.cx.is_zero(zero) && self.type_of(first) == self.type_of(second);
                agree.then(|| self.select(self.binary(spv::LogicalOr, first, second), one, zero))
            }
            (_, Some(0)) if is_shift => Some(left),
            (_, Some(amount)) if is_shift && width <= 64 && amount < width.into() => {
                self.simplify_shift(kind, left, amount as u32)
            }
            _ => None,
        }
    }

    fn simplify_shift(&self, kind: OpKind, value: Value, amount: u32) -> Option<Value> {
        let width = self.width(value);
        if let Some((inner, earlier)) = self.by_constant(value, kind) {
            let total = earlier.saturating_add(amount.into());
            let is_all_out = total >= width.into() && kind != spv::ShiftRightArithmetic;
            return Some(if is_all_out {
                self.constant(value, 0u8)
            } else {
                self.by(kind, inner, total.min((width - 1).into()))
            });
        }
        // What is left is a sign extension in place, of a value that may need none.
        let (inner, _) = self
            .by_constant(value, spv::ShiftLeftLogical)
            .filter(|&(_, left)| kind == spv::ShiftRightArithmetic && left == amount.into())?;
        let kept = width - amount;
        let is_extended = self.possible_ones(inner) >> (kept - 1) == 0
            || self.by_constant(inner, kind).is_some_and(|(_, earlier)| earlier >= amount.into())
            || self.operands_of(inner, spv::SConvert).is_some_and(|[source]| self.width(source) <= kept);
        if is_extended {
            return Some(inner);
        }
        let [source] = self.operands_of(inner, spv::UConvert).filter(|&[source]| self.width(source) == kept)?;
        Some(self.op(spv::SConvert, self.type_of(value), &[source]))
    }

    /// The result of a comparison, if the operands' bounds settle it.
    fn decide(&self, kind: OpKind, left: Value, right: Value) -> Option<bool> {
        let is_signed = match kind {
            spv::IEqual | spv::ULessThan => false,
            spv::SLessThan => true,
            spv::INotEqual => return self.decide(spv::IEqual, left, right).map(|equal| !equal),
            spv::ULessThanEqual => return self.decide(spv::ULessThan, right, left).map(|greater| !greater),
            spv::SLessThanEqual => return self.decide(spv::SLessThan, right, left).map(|greater| !greater),
            _ => return None,
        };
        if left == right {
            return Some(kind == spv::IEqual);
        }
        let width = Some(self.width(left)).filter(|&width| width <= 64)?;
        let (left_most, right_most) = (self.possible_ones(left), self.possible_ones(right));
        if kind == spv::IEqual {
            return (self.bits(right)? & !left_most != 0).then_some(false);
        }
        if is_signed && (left_most | right_most) >> (width - 1) != 0 {
            return None;
        }
        let cannot_carry = |addends: [Value; 2]| {
            let most: u128 = addends.iter().map(|&addend| u128::from(self.possible_ones(addend))).sum();
            addends.contains(&right) && most >> width == 0
        };
        if self.bits(left).unwrap_or(0) >= right_most || self.operands_of(left, spv::IAdd).is_some_and(cannot_carry) {
            return Some(false);
        }
        (left_most < self.bits(right)?).then_some(true)
    }
}
