//! What is known of an operation's result, given what is known of its operands.

use smallvec::SmallVec;
use spirula_core::OpKind;
use spirula_spv::{self as spv, ocl, pseudo};

use super::KnownBits;
use super::bounds::{Bounds, Unsigned};

pub(super) enum OperandWidths {
    /// Those of the operands that matter are the result's.
    OfResult,
    Own,
}

/// `None` if nothing is ever known of the result of `kind`.
#[inline]
pub(super) fn operand_widths(kind: OpKind) -> Option<OperandWidths> {
    match kind {
        spv::BitwiseAnd | spv::BitwiseOr | spv::BitwiseXor | spv::Not | spv::Select => Some(OperandWidths::OfResult),
        spv::LogicalAnd | spv::LogicalOr | spv::LogicalNot => Some(OperandWidths::OfResult),
        spv::IAdd | spv::ISub | spv::SNegate | spv::IMul | spv::UDiv | spv::UMod => Some(OperandWidths::OfResult),
        ocl::u_mul_hi | ocl::u_min | ocl::u_max | ocl::clz | ocl::ctz | ocl::popcount => Some(OperandWidths::OfResult),
        spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic => Some(OperandWidths::Own),
        spv::UConvert | spv::SConvert | spv::BitCount | spv::IEqual | spv::INotEqual => Some(OperandWidths::Own),
        spv::ULessThan | spv::ULessThanEqual | spv::UGreaterThan | spv::UGreaterThanEqual => Some(OperandWidths::Own),
        spv::SLessThan | pseudo::JoinBits | pseudo::ExtractBits => Some(OperandWidths::Own),
        pseudo::WideAdd | pseudo::WideSub | pseudo::WideMulAdd | pseudo::WideDivide => Some(OperandWidths::Own),
        _ => None,
    }
}

#[inline]
pub(super) fn apply<N: Unsigned>(kind: OpKind, width: u32, operands: &[&KnownBits], widths: &[u32]) -> KnownBits {
    let operands: SmallVec<[Bounds<N>; 4]> =
        operands.iter().zip(widths).map(|(known, &width)| Bounds::of(known, width)).collect();
    let result =
        Bounds { extended_from: extension(kind, width, &operands).unwrap_or(0), ..masks(kind, width, &operands) };
    result.into_known()
}

#[inline]
fn masks<N: Unsigned>(kind: OpKind, width: u32, operands: &[Bounds<N>]) -> Bounds<N> {
    let at_most = |limit: N| Bounds::at_most(limit, width);
    match (kind, operands) {
        (spv::BitwiseAnd | spv::LogicalAnd, [a, b]) => {
            Bounds::new(a.least.clone() & &b.least, a.most.clone() & &b.most, width)
        }
        (spv::BitwiseOr | spv::LogicalOr, [a, b]) => {
            Bounds::new(a.least.clone() | &b.least, a.most.clone() | &b.most, width)
        }
        (spv::BitwiseXor, [a, b]) => but_for(a.least.clone() ^ &b.least, a.open() | &b.open(), width),
        (spv::Not | spv::LogicalNot, [a]) => a.inverted(),
        (spv::Select, [_, a, b]) | (ocl::u_max, [a, b]) => {
            Bounds::new(a.least.clone() & &b.least, a.most.clone() | &b.most, width)
        }
        (spv::IAdd, [a, b]) => sum(a, b, 0),
        (spv::ISub, [a, b]) => sum(a, &b.inverted(), 1),
        (spv::SNegate, [a]) => sum(&Bounds::exactly(0.into(), width), &a.inverted(), 1),
        (spv::IMul, [a, b]) => {
            let low_zeros = width.min(a.most.low_zeros(width) + b.most.low_zeros(width));
            let most = N::mask((a.most.clone() * &b.most).length());
            Bounds::new(0.into(), most >> low_zeros << low_zeros, width)
        }
        (ocl::u_mul_hi, [a, b]) => at_most((a.most.clone() * &b.most) >> width),
        (spv::UDiv, [a, b]) => at_most(a.most.clone() / &b.least.clone().max(1.into())),
        (spv::UMod, [a, b]) => at_most(a.most.clone().min(greatest_remainder(b))),
        (ocl::u_min, [a, b]) => at_most((&a.most).min(&b.most).clone()),
        (ocl::clz, [a]) => at_most((width - a.least.length()).into()),
        (ocl::ctz | ocl::popcount | spv::BitCount, [a]) => at_most(a.width.into()),
        (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic, [a, b]) => shift(kind, a, b),
        (spv::UConvert, [a]) => Bounds::new(a.least.clone(), a.most.clone(), width),
        (spv::SConvert, [a]) => sign_extended(a, 0, width),
        (pseudo::ExtractBits, [a, offset]) if offset.least == offset.most => {
            let offset = offset.least.clone().try_into().map_or(a.width, |offset: u32| offset.min(a.width));
            Bounds::new(a.least.clone() >> offset, a.most.clone() >> offset, width)
        }
        (pseudo::JoinBits, pieces) => joined(pieces, width),
        (pseudo::WideAdd, [a, b, c]) => at_most(a.most.clone() + &b.most + &c.most),
        (pseudo::WideSub, [a, ..]) => at_most(N::mask(a.width + 1)),
        (pseudo::WideMulAdd, [a, b, c, d]) => at_most(a.most.clone() * &b.most + &c.most + &d.most),
        (pseudo::WideDivide, [high, low, divisor]) => {
            let dividend = (high.most.clone() << low.width) | &low.most;
            let quotient = Bounds::at_most(dividend / &divisor.least.clone().max(1.into()), low.width);
            joined(&[quotient, Bounds::at_most(greatest_remainder(divisor), divisor.width)], width)
        }
        (_, [a, b]) => comparison(kind, a, b)
            .map_or(Bounds::unknown(width), |holds| Bounds::exactly(u32::from(holds).into(), width)),
        _ => Bounds::unknown(width),
    }
}

/// How many bits the result is the sign extension of, where the masks may not show it.
#[inline]
fn extension<N: Unsigned>(kind: OpKind, width: u32, operands: &[Bounds<N>]) -> Option<u32> {
    match (kind, operands) {
        (spv::SConvert, [a]) => Some(a.signed_bits()),
        (spv::ShiftRightArithmetic, [a, b]) => Some(a.signed_bits().saturating_sub(amount(a, b).unwrap_or(0)).max(1)),
        _ if operands.iter().all(|operand| operand.extended_from == 0) => None,
        (spv::UConvert, [a]) if width < a.width => Some(a.signed_bits()),
        (spv::Select, [_, a, b]) | (spv::BitwiseAnd | spv::BitwiseOr | spv::BitwiseXor, [a, b]) => {
            Some(a.signed_bits().max(b.signed_bits()))
        }
        (spv::IAdd | spv::ISub, [a, b]) => Some(a.signed_bits().max(b.signed_bits()) + 1),
        (spv::SNegate, [a]) => Some(a.signed_bits() + 1),
        (spv::IMul, [a, b]) => Some(a.signed_bits() + b.signed_bits()),
        (spv::ShiftLeftLogical, [a, b]) => Some(a.signed_bits() + amount(a, b)?),
        _ => None,
    }
}

/// The bits of `number`, but for those in `open`.
#[inline]
fn but_for<N: Unsigned>(number: N, open: N, width: u32) -> Bounds<N> {
    let most = number | &open;
    Bounds::new(most.clone() ^ &open, most, width)
}

/// A bit of a sum is known where both operands' bits are, and the least and greatest sums carry alike into it.
#[inline]
fn sum<N: Unsigned>(a: &Bounds<N>, b: &Bounds<N>, carry: u32) -> Bounds<N> {
    let least = a.least.clone() + &b.least + &carry.into();
    let most = a.most.clone() + &b.most + &carry.into();
    let open = (most ^ &least) | &a.open() | &b.open();
    but_for(least, open, a.width)
}

fn greatest_remainder<N: Unsigned>(divisor: &Bounds<N>) -> N {
    divisor.most.clone().max(1.into()) - &1.into()
}

/// The amount by which `value` is shifted. One that is the width or more gives poison, so only its low bits need be
/// known.
fn amount<N: Unsigned>(value: &Bounds<N>, amount: &Bounds<N>) -> Option<u32> {
    let is_known = amount.open() & &(value.width.next_power_of_two() - 1).into() == 0.into();
    amount.least.clone().try_into().ok().filter(|&amount| is_known && amount < value.width)
}

fn shift<N: Unsigned>(kind: OpKind, a: &Bounds<N>, by: &Bounds<N>) -> Bounds<N> {
    let width = a.width;
    match (kind, amount(a, by)) {
        (spv::ShiftLeftLogical, Some(by)) => Bounds::new(a.least.clone() << by, a.most.clone() << by, width),
        (spv::ShiftLeftLogical, None) => {
            let farthest = by.most.clone().try_into().map_or(width, |by: u32| by.min(width));
            let (top, bottom) = (width.min(a.most.length() + farthest), a.most.low_zeros(width));
            Bounds::new(0.into(), N::mask(top) >> bottom << bottom, width)
        }
        (spv::ShiftRightLogical, Some(by)) => Bounds::new(a.least.clone() >> by, a.most.clone() >> by, width),
        (_, Some(by)) => sign_extended(a, by, width),
        _ if kind == spv::ShiftRightLogical || a.most.length() < width => Bounds::at_most(a.most.clone(), width),
        _ => Bounds::unknown(width),
    }
}

/// The bits of `a` from `offset` up, with copies of its sign past its end.
fn sign_extended<N: Unsigned>(a: &Bounds<N>, offset: u32, width: u32) -> Bounds<N> {
    let kept = a.width - offset;
    let extend = |bits: &N| {
        let fill = if bits.length() == a.width { N::mask(width) >> kept << kept } else { 0.into() };
        (bits.clone() >> offset) | &fill
    };
    Bounds::new(extend(&a.least), extend(&a.most), width)
}

fn joined<N: Unsigned>(pieces: &[Bounds<N>], width: u32) -> Bounds<N> {
    let (mut least, mut most, mut offset) = (N::from(0), N::from(0), 0);
    for piece in pieces {
        if offset >= width {
            break;
        }
        (least, most) = (least | &(piece.least.clone() << offset), most | &(piece.most.clone() << offset));
        offset += piece.width;
    }
    Bounds::new(least, most, width)
}

/// The result of a comparison, if the bounds settle it.
fn comparison<N: Unsigned>(kind: OpKind, a: &Bounds<N>, b: &Bounds<N>) -> Option<bool> {
    let less = |a: &Bounds<N>, b: &Bounds<N>| (a.most < b.least || a.least >= b.most).then_some(a.most < b.least);
    let lacks = |a: &Bounds<N>, b: &Bounds<N>| a.most.clone() | &b.least != a.most;
    match kind {
        spv::IEqual | spv::INotEqual => (lacks(a, b) || lacks(b, a)).then_some(kind == spv::INotEqual),
        spv::ULessThan => less(a, b),
        spv::UGreaterThan => less(b, a),
        spv::UGreaterThanEqual => less(a, b).map(|is_less| !is_less),
        spv::ULessThanEqual => less(b, a).map(|is_greater| !is_greater),
        spv::SLessThan if a.most.length() < a.width && b.most.length() < b.width => less(a, b),
        _ => None,
    }
}
