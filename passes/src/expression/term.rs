//! A value that is being computed with, and what can be asked of it.

use smallvec::SmallVec;
use spirula_core::{BigUint, Context, Flags, OpKind, Type, Value};
use spirula_spv as spv;

use super::Code;

/// A value, with the code that operations on it go to.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Term<'c> {
    /// Where operations on it are built.
    pub code: Code<'c>,
    /// The value.
    pub value: Value,
    /// Its type.
    pub ty: Type,
}

/// A term, or a number that becomes one: an `f64` by its value, an `i32` sign-extended, and others by their bits.
pub trait IntoTerm: Copy {
    /// The value that stands for it beside a term of type `ty`.
    fn as_value(self, cx: &Context, ty: Type) -> Value;
}

impl IntoTerm for Term<'_> {
    fn as_value(self, _: &Context, _: Type) -> Value {
        self.value
    }
}

impl IntoTerm for f64 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.float(ty, self)
    }
}

impl IntoTerm for i32 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.signed_int(ty, self.into())
    }
}

impl IntoTerm for u64 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.int(ty, self)
    }
}

impl IntoTerm for &BigUint {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.big_int(ty, self)
    }
}

/// Questions.
impl Term<'_> {
    /// Whether its lanes are floats.
    pub fn is_float(self) -> bool {
        self.code.cx.float_kind(self.ty).is_some()
    }

    /// Whether its lanes are `i1`.
    pub fn is_boolean(self) -> bool {
        self.code.cx.scalar_type(self.ty) == Type::BOOL
    }

    /// The bits of a lane; 0 if it is no number.
    pub fn width(self) -> u32 {
        self.code.cx.scalar_width(self.ty).unwrap_or(0)
    }

    /// Its lanes, of which a scalar has one.
    pub fn lane_count(self) -> u32 {
        self.code.cx.lanes(self.ty).unwrap_or(1)
    }

    /// Its bits, if it is a scalar constant of at most 64.
    pub fn known(self) -> Option<u64> {
        self.code.cx.bits(self.value).filter(|_| self.width() <= 64)
    }
}

/// Arithmetic and conversions.
impl<'c> Term<'c> {
    /// `number` with this term's type.
    pub fn like(self, number: impl IntoTerm) -> Term<'c> {
        Term { value: number.as_value(self.code.cx, self.ty), ..self }
    }

    /// The unary operation `kind`, whose result has this term's type.
    pub fn apply(self, kind: OpKind) -> Term<'c> {
        self.code.op(kind, self.ty, &[self.value])
    }

    /// The binary operation `kind`, whose result has this term's type.
    pub fn combine(self, kind: OpKind, other: impl IntoTerm) -> Term<'c> {
        self.code.op(kind, self.ty, &[self.value, self.like(other).value])
    }

    /// The binary operation `kind` with `flags`, whose result has this term's type.
    pub fn combine_with(self, kind: OpKind, flags: Flags, other: impl IntoTerm) -> Term<'c> {
        self.code.op_with_flags(kind, flags, self.ty, &[self.value, self.like(other).value])
    }

    /// Shifted right, filling with the sign.
    pub fn shift_signed(self, amount: impl IntoTerm) -> Term<'c> {
        self.combine(spv::ShiftRightArithmetic, amount)
    }

    /// The conversion `kind` to lanes of type `scalar`. SPIR-V has none to the same type, so that is the term itself.
    pub fn convert(self, kind: OpKind, scalar: Type) -> Term<'c> {
        let ty = self.code.cx.shaped_like(self.ty, scalar);
        if ty == self.ty { self } else { self.code.op(kind, ty, &[self.value]) }
    }

    /// Cut or zero-extended to lanes of `width` bits.
    pub fn resize(self, width: u32) -> Term<'c> {
        self.convert(spv::UConvert, self.code.cx.int_type(width))
    }

    /// Cut or sign-extended to lanes of `width` bits.
    pub fn resize_signed(self, width: u32) -> Term<'c> {
        self.convert(if width > self.width() { spv::SConvert } else { spv::UConvert }, self.code.cx.int_type(width))
    }

    /// Cut or extended to lanes of `width` bits, with the sign if `is_signed`.
    pub fn resize_as(self, is_signed: bool, width: u32) -> Term<'c> {
        if is_signed { self.resize_signed(width) } else { self.resize(width) }
    }

    /// The same bits as a `ty`.
    pub fn cast(self, ty: Type) -> Term<'c> {
        if ty == self.ty { self } else { self.code.op(spv::Bitcast, ty, &[self.value]) }
    }

    /// The same bits as integer lanes.
    pub fn bits(self) -> Term<'c> {
        self.convert(spv::Bitcast, self.code.cx.int_type(self.width()))
    }
}

/// Members and lanes.
impl<'c> Term<'c> {
    /// Member `index` of a vector, array or struct, or a scalar itself. What was put together member by member is taken
    /// apart without an operation, so it need not be of a type that the target has.
    pub fn member(self, index: u32) -> Term<'c> {
        let cx = self.code.cx;
        let Some(ty) = cx.member_type(self.ty, index.into()) else { return self };
        match self.constituent(index) {
            Some(value) => Term { value, ty, ..self },
            None => self.code.op(spv::CompositeExtract, ty, &[self.value, cx.literal(index)]),
        }
    }

    /// Member `index`, if the term was built from its members one by one.
    pub(crate) fn constituent(self, index: u32) -> Option<Value> {
        let count = self.code.cx.member_count(self.ty)?;
        self.code.build(|builder| {
            let body = &*builder.body;
            let op = body.defining_op(self.value).filter(|&op| body.kind(op) == spv::CompositeConstruct)?;
            let members = Some(body.operands(op)).filter(|members| members.len() as u64 == count)?;
            members.get(index as usize).copied()
        })
    }

    /// Each of its lanes.
    pub fn lanes(self) -> impl Iterator<Item = Term<'c>> {
        (0..self.lane_count()).map(move |lane| self.member(lane))
    }

    /// The vector of the lanes `picks` of this vector and `second`, laid end to end.
    pub fn shuffle(self, second: Term<'c>, picks: impl IntoIterator<Item = u32>) -> Term<'c> {
        let cx = self.code.cx;
        let picks = picks.into_iter().map(|pick| cx.literal(pick));
        let operands: SmallVec<[Value; 18]> = [self.value, second.value].into_iter().chain(picks).collect();
        let ty = cx.vector_type(cx.scalar_type(self.ty), operands.len() as u32 - 2);
        self.code.op(spv::VectorShuffle, ty, &operands)
    }

    /// The vector of its lanes `picks`.
    pub fn permute(self, picks: impl IntoIterator<Item = u32>) -> Term<'c> {
        self.shuffle(self, picks)
    }

    /// This scalar in as many lanes as `like` has. A vector is left as it is.
    pub fn spread(self, like: Term<'c>) -> Term<'c> {
        self.spread_over(like.ty)
    }

    /// This scalar in as many lanes as the type `shape` has. A vector is left as it is.
    pub fn spread_over(self, shape: Type) -> Term<'c> {
        let cx = self.code.cx;
        match (cx.lanes(self.ty), cx.lanes(shape)) {
            (None, Some(count)) => self.code.construct(cx.vector_type(self.ty, count), (0..count).map(|_| self)),
            _ => self,
        }
    }
}

/// Comparisons and choices. Those of floats are false for a NaN, but for [`Term::ne`].
impl<'c> Term<'c> {
    /// The unary operation `kind`, whose result is a boolean for each lane.
    pub fn test(self, kind: OpKind) -> Term<'c> {
        self.code.op(kind, self.code.cx.shaped_like(self.ty, Type::BOOL), &[self.value])
    }

    /// The binary operation `kind`, whose result is a boolean for each lane.
    pub fn compare(self, kind: OpKind, other: impl IntoTerm) -> Term<'c> {
        self.code.op(kind, self.code.cx.shaped_like(self.ty, Type::BOOL), &[self.value, self.like(other).value])
    }

    /// Equal.
    pub fn eq(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(if self.is_float() { spv::FOrdEqual } else { spv::IEqual }, other)
    }

    /// Not equal.
    pub fn ne(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(if self.is_float() { spv::FUnordNotEqual } else { spv::INotEqual }, other)
    }

    /// Less than, as signed numbers.
    pub fn lt(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(if self.is_float() { spv::FOrdLessThan } else { spv::SLessThan }, other)
    }

    /// Less than or equal, as signed numbers.
    pub fn le(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(if self.is_float() { spv::FOrdLessThanEqual } else { spv::SLessThanEqual }, other)
    }

    /// Greater than, as signed numbers.
    pub fn gt(self, other: impl IntoTerm) -> Term<'c> {
        self.like(other).lt(self)
    }

    /// Greater than or equal, as signed numbers.
    pub fn ge(self, other: impl IntoTerm) -> Term<'c> {
        self.like(other).le(self)
    }

    /// Less than, as unsigned integers.
    pub fn below(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(spv::ULessThan, other)
    }

    /// Less than or equal, as unsigned integers.
    pub fn at_most(self, other: impl IntoTerm) -> Term<'c> {
        self.compare(spv::ULessThanEqual, other)
    }

    /// Greater than, as unsigned integers.
    pub fn above(self, other: impl IntoTerm) -> Term<'c> {
        self.like(other).below(self)
    }

    /// Greater than or equal, as unsigned integers.
    pub fn at_least(self, other: impl IntoTerm) -> Term<'c> {
        self.like(other).at_most(self)
    }

    /// `if_true` where this boolean holds, and else `if_false`.
    pub fn select(self, if_true: Term<'c>, if_false: impl IntoTerm) -> Term<'c> {
        self.code.op(spv::Select, if_true.ty, &[self.value, if_true.value, if_true.like(if_false).value])
    }

    /// This term, but `instead` where `condition` holds.
    pub fn unless(self, condition: Term<'c>, instead: impl IntoTerm) -> Term<'c> {
        condition.select(self.like(instead), self)
    }
}
