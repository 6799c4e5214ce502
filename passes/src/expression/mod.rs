//! Arithmetic on values with Rust's operators, so that an expansion reads like its formula.
//!
//! A number takes the type of the term beside it, in every lane. Integer division and `>>` are unsigned, `lt` is signed
//! or ordered, and float operations are strict. Operations on small integer constants are folded.

use std::cell::RefCell;
use std::ops;

use smallvec::SmallVec;
use spirula_core::{Builder, Context, OpKind, Type, Value};
use spirula_spv as spv;

/// Hides the builder's own lifetime, so that a term has only one.
trait Sink {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>));
}

impl Sink for RefCell<&mut Builder<'_>> {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>)) {
        borrower(&mut self.borrow_mut());
    }
}

/// Where terms are built.
#[derive(Clone, Copy)]
pub(crate) struct Code<'c> {
    pub(crate) cx: &'c Context,
    sink: &'c dyn Sink,
}

/// Runs `write`, whose terms go to `builder`.
pub(crate) fn with_code<R>(builder: &mut Builder<'_>, write: impl FnOnce(Code<'_>) -> R) -> R {
    write(Code { cx: builder.cx, sink: &RefCell::new(builder) })
}

impl<'c> Code<'c> {
    /// Lends the builder to `build`, which must not use terms.
    pub(crate) fn build<R>(self, build: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        let (mut build, mut result) = (Some(build), None);
        self.sink.lend(&mut |builder| result = build.take().map(|build| build(builder)));
        result.expect("a sink always lends its builder")
    }

    pub(crate) fn term(self, value: Value) -> Term<'c> {
        Term { code: self, value, ty: self.build(|builder| builder.type_of(value)) }
    }

    pub(crate) fn int(self, ty: Type, bits: u64) -> Term<'c> {
        Term { code: self, value: self.cx.int(ty, bits), ty }
    }

    pub(crate) fn op(self, kind: OpKind, ty: Type, operands: &[Value]) -> Term<'c> {
        Term { code: self, value: self.build(|builder| builder.op(kind, ty, operands)), ty }
    }

    /// The vector of `lanes`, or the only one of them.
    pub(crate) fn vector(self, lanes: impl IntoIterator<Item = Term<'c>>) -> Term<'c> {
        let values: SmallVec<[Value; 4]> = lanes.into_iter().map(|lane| lane.value).collect();
        let first = self.term(values[0]);
        match values.len() {
            1 => first,
            count => self.op(spv::CompositeConstruct, self.cx.vector_type(first.ty, count as u32), &values),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Term<'c> {
    pub(crate) code: Code<'c>,
    pub(crate) value: Value,
    pub(crate) ty: Type,
}

/// A term, or a number that becomes one.
pub(crate) trait Operand: Copy {
    fn as_value(self, cx: &Context, ty: Type) -> Value;
}

impl Operand for Term<'_> {
    fn as_value(self, _: &Context, _: Type) -> Value {
        self.value
    }
}

impl Operand for f64 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.float(ty, self)
    }
}

impl Operand for i32 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.signed_int(ty, self.into())
    }
}

impl Operand for u64 {
    fn as_value(self, cx: &Context, ty: Type) -> Value {
        cx.int(ty, self)
    }
}

impl<'c> Term<'c> {
    /// `operand` with this term's type.
    pub(crate) fn like(self, operand: impl Operand) -> Term<'c> {
        Term { value: operand.as_value(self.code.cx, self.ty), ..self }
    }

    pub(crate) fn is_float(self) -> bool {
        self.code.cx.float_kind(self.ty).is_some()
    }

    pub(crate) fn width(self) -> u32 {
        self.code.cx.scalar_width(self.ty).unwrap_or(0)
    }

    pub(crate) fn lane_count(self) -> u32 {
        self.code.cx.lanes(self.ty).unwrap_or(1)
    }

    /// Its bits, if it is a scalar constant of at most 64.
    pub(crate) fn known(self) -> Option<u64> {
        self.code.cx.bits(self.value).filter(|_| self.width() <= 64)
    }

    pub(crate) fn apply(self, kind: OpKind) -> Term<'c> {
        self.code.op(kind, self.ty, &[self.value])
    }

    pub(crate) fn combine(self, kind: OpKind, other: impl Operand) -> Term<'c> {
        let other = self.like(other);
        let folded = match (kind, self.known(), other.known()) {
            (spv::IAdd, Some(left), Some(right)) => left.wrapping_add(right),
            (spv::ISub, Some(left), Some(right)) => left.wrapping_sub(right),
            (spv::IMul, Some(left), Some(right)) => left.wrapping_mul(right),
            (spv::BitwiseAnd, Some(left), Some(right)) => left & right,
            (spv::ShiftLeftLogical, Some(left), Some(right @ ..64)) => left << right,
            (spv::ShiftRightLogical, Some(left), Some(right @ ..64)) => left >> right,
            (spv::IAdd | spv::BitwiseOr, Some(0), _) => return other,
            (spv::IAdd | spv::ISub | spv::ShiftLeftLogical | spv::ShiftRightLogical, _, Some(0)) => return self,
            (spv::IMul, _, Some(1)) => return self,
            _ => return self.code.op(kind, self.ty, &[self.value, other.value]),
        };
        self.like(folded)
    }

    /// The conversion `kind` to lanes of type `scalar`; the term itself if it has them.
    pub(crate) fn convert(self, kind: OpKind, scalar: Type) -> Term<'c> {
        let (cx, ty) = (self.code.cx, self.code.cx.shaped_like(self.ty, scalar));
        match (kind, self.known()) {
            _ if ty == self.ty => self,
            (spv::UConvert, Some(bits)) => self.code.int(ty, bits),
            _ if self.width() == 1 && matches!(kind, spv::UConvert | spv::SConvert) => {
                self.select(self.code.term(cx.signed_int(ty, if kind == spv::SConvert { -1 } else { 1 })), 0)
            }
            _ => self.code.op(kind, ty, &[self.value]),
        }
    }

    /// Cut or zero-extended to lanes of `width` bits.
    pub(crate) fn resize(self, width: u32) -> Term<'c> {
        self.convert(spv::UConvert, self.code.cx.int_type(width))
    }

    /// The same bits as a `ty`.
    pub(crate) fn cast(self, ty: Type) -> Term<'c> {
        if ty == self.ty { self } else { self.code.op(spv::Bitcast, ty, &[self.value]) }
    }

    /// The same bits as integer lanes.
    pub(crate) fn bits(self) -> Term<'c> {
        self.convert(spv::Bitcast, self.code.cx.int_type(self.width()))
    }

    /// Member `index` of a vector, array or struct, or a scalar itself.
    pub(crate) fn member(self, index: u32) -> Term<'c> {
        let cx = self.code.cx;
        match (cx.member_type(self.ty, index.into()), cx.member(self.value, index.into())) {
            (None, _) => self,
            (Some(ty), Some(value)) => Term { value, ty, ..self },
            (Some(ty), None) => self.code.op(spv::CompositeExtract, ty, &[self.value, cx.literal(index)]),
        }
    }

    pub(crate) fn lanes(self) -> impl Iterator<Item = Term<'c>> {
        (0..self.lane_count()).map(move |lane| self.member(lane))
    }

    /// This scalar in as many lanes as `like` has.
    pub(crate) fn spread(self, like: Term<'c>) -> Term<'c> {
        self.code.vector((0..like.lane_count()).map(|_| self))
    }

    pub(crate) fn test(self, kind: OpKind) -> Term<'c> {
        self.code.op(kind, self.code.cx.shaped_like(self.ty, Type::BOOL), &[self.value])
    }

    pub(crate) fn compare(self, kind: OpKind, other: impl Operand) -> Term<'c> {
        self.code.op(kind, self.code.cx.shaped_like(self.ty, Type::BOOL), &[self.value, self.like(other).value])
    }

    pub(crate) fn eq(self, other: impl Operand) -> Term<'c> {
        self.compare(if self.is_float() { spv::FOrdEqual } else { spv::IEqual }, other)
    }

    pub(crate) fn ne(self, other: impl Operand) -> Term<'c> {
        self.compare(if self.is_float() { spv::FUnordNotEqual } else { spv::INotEqual }, other)
    }

    pub(crate) fn lt(self, other: impl Operand) -> Term<'c> {
        self.compare(if self.is_float() { spv::FOrdLessThan } else { spv::SLessThan }, other)
    }

    pub(crate) fn gt(self, other: impl Operand) -> Term<'c> {
        self.like(other).lt(self)
    }

    /// Unsigned less than.
    pub(crate) fn below(self, other: impl Operand) -> Term<'c> {
        self.compare(spv::ULessThan, other)
    }

    /// `if_true` where this boolean holds, and else `if_false`.
    pub(crate) fn select(self, if_true: Term<'c>, if_false: impl Operand) -> Term<'c> {
        self.code.op(spv::Select, if_true.ty, &[self.value, if_true.value, if_true.like(if_false).value])
    }

    /// This term, but `instead` where `condition` holds.
    pub(crate) fn unless(self, condition: Term<'c>, instead: impl Operand) -> Term<'c> {
        condition.select(self.like(instead), self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $integer:ident, $other:ident if $is_other:expr;)*) => {$(
        impl<'c, Right: Operand> ops::$trait<Right> for Term<'c> {
            type Output = Term<'c>;

            fn $method(self, right: Right) -> Term<'c> {
                self.combine(if $is_other(self) { spv::$other } else { spv::$integer }, right)
            }
        }
    )*};
}

fn is_boolean(term: Term<'_>) -> bool {
    term.width() == 1
}

operators! {
    Add add: IAdd, FAdd if Term::is_float;
    Sub sub: ISub, FSub if Term::is_float;
    Mul mul: IMul, FMul if Term::is_float;
    Div div: UDiv, FDiv if Term::is_float;
    BitAnd bitand: BitwiseAnd, LogicalAnd if is_boolean;
    BitOr bitor: BitwiseOr, LogicalOr if is_boolean;
    BitXor bitxor: BitwiseXor, LogicalNotEqual if is_boolean;
}

impl<'c, Right: Operand> ops::Shl<Right> for Term<'c> {
    type Output = Term<'c>;

    fn shl(self, amount: Right) -> Term<'c> {
        self.combine(spv::ShiftLeftLogical, amount)
    }
}

impl<'c, Right: Operand> ops::Shr<Right> for Term<'c> {
    type Output = Term<'c>;

    fn shr(self, amount: Right) -> Term<'c> {
        self.combine(spv::ShiftRightLogical, amount)
    }
}

impl<'c> ops::Neg for Term<'c> {
    type Output = Term<'c>;

    fn neg(self) -> Term<'c> {
        self.apply(if self.is_float() { spv::FNegate } else { spv::SNegate })
    }
}

impl<'c> ops::Not for Term<'c> {
    type Output = Term<'c>;

    fn not(self) -> Term<'c> {
        self.apply(if is_boolean(self) { spv::LogicalNot } else { spv::Not })
    }
}
