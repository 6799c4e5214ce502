//! The fused multiply-add and the remainders, exactly, in integer arithmetic. Each is a function of scalars.

use spirula_core::{OpKind, Type};
use spirula_spv::{self as spv, ocl, pseudo};

use super::formats::{Format, Unpacked, shift_sticky};
use super::functions::{call_by_lane, define};
use crate::expression::Term;
use crate::manager::driver::Scope;

type Definition = for<'c> fn(&[Term<'c>]) -> Term<'c>;

pub(super) fn expand<'c>(scope: &mut Scope<'_>, kind: OpKind, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let &first = operands.first().filter(|first| first.is_float())?;
    let (code, scalar) = (first.code, first.code.cx.scalar_type(first.ty));
    Some(match (kind, operands) {
        (ocl::fma | pseudo::Fma | spv::FmaKHR, [_, _, _]) => code.vector(call(scope, "fma", scalar, operands, fma)),
        (ocl::fmod | spv::FRem, [_, _]) => code.vector(call(scope, "fmod", scalar, operands, fmod)),
        (ocl::remainder, [_, _]) | (ocl::remquo, [_, _, _]) => {
            let pairs = call(scope, "remquo", code.cx.struct_type(&[scalar, Type::I32]), &operands[..2], remquo);
            if let Some(&pointer) = operands.get(2) {
                super::store(pointer, code.vector(pairs.iter().map(|pair| pair.member(1))), None);
            }
            code.vector(pairs.iter().map(|pair| pair.member(0)))
        }
        _ => return None,
    })
}

fn call<'c>(
    scope: &mut Scope<'_>,
    stem: &str,
    result: Type,
    operands: &[Term<'c>],
    definition: Definition,
) -> Vec<Term<'c>> {
    let cx = scope.cx;
    let scalar = cx.scalar_type(operands[0].ty);
    let name = cx.name(&format!("spirula.{stem}.{}", cx.display_type(scalar)));
    if !scope.has_symbol(name) {
        scope.add_function(define(cx, name, result, &vec![scalar; operands.len()], definition));
    }
    call_by_lane(name, result, operands)
}

fn fma<'c>(operands: &[Term<'c>]) -> Term<'c> {
    let [x, y, z] = [0, 1, 2].map(|index| operands[index]);
    let ([a, b, c], format) = ([x, y, z].map(Unpacked::of), Format::of(x));
    // Both terms lie just under the sign bit with zeros below them. The smaller loses bits only when it is so much
    // smaller that nothing cancels.
    let width = 2 * format.carrier();
    let (product_shift, addend_shift) = (width as i32 - 2 - 2 * format.precision, width as i32 - 2 - format.precision);
    let product = (a.mantissa.resize(width) * b.mantissa.resize(width)) << product_shift;
    let product_exponent = a.exponent + b.exponent - product_shift;
    let addend_exponent = (c.exponent - addend_shift).unless(c.magnitude.eq(0), product_exponent);
    let exponent = product_exponent.combine(ocl::s_max, addend_exponent);
    let product = shift_sticky(product, exponent - product_exponent);
    let addend = shift_sticky(c.mantissa.resize(width) << addend_shift, exponent - addend_exponent);
    let sum = product.unless(a.is_negative ^ b.is_negative, -product) + addend.unless(c.is_negative, -addend);
    let rounded = a.rebuilt(sum.unless(sum.lt(0), -sum), exponent, sum.lt(0));
    // A product of zero is exact, so only the sign of a zero sum is left to the device.
    let plain = (x * y + z).unless(a.is_finite() & b.is_finite() & c.magnitude.ne(0), z);
    let plain = plain.unless(!(a.is_finite() & b.is_finite()), stand_in(a, x) * stand_in(b, y) + z);
    rounded.unless(a.is_special() | b.is_special() | !c.is_finite(), plain)
}

/// `x`, but 1 with its sign if it is an ordinary number: a device may take a subnormal one for zero.
fn stand_in<'c>(parts: Unpacked<'c>, x: Term<'c>) -> Term<'c> {
    parts.is_special().select(x, parts.is_negative.select(x.like(-1.0), 1.0))
}

/// The long division of two mantissas: the remainder in units of the divisor's last place, and the quotient's low bits.
/// It takes as many bits at a time as the integers have to spare.
fn divide<'c>(x: Unpacked<'c>, y: Unpacked<'c>, format: Format) -> (Term<'c>, Term<'c>) {
    let code = x.mantissa.code;
    let divisor = y.mantissa.combine(ocl::u_max, 1);
    let start = [x.mantissa, x.mantissa.like(0), (x.exponent - y.exponent).combine(ocl::s_max, 0)];
    let (turn, after) = (code.new_block(&start), code.new_block(&[]));
    code.jump(turn, &start);
    let carried = code.enter(turn);
    let [remainder, quotient, distance] = [0, 1, 2].map(|index| carried[index]);
    let step = distance.combine(ocl::s_min, format.carrier() as i32 - format.precision);
    let (dividend, distance) = (remainder << step.resize(format.carrier()), distance - step);
    let digits = dividend / divisor;
    let next = [dividend - digits * divisor, (quotient << step.resize(format.carrier())) + digits, distance];
    code.fork(distance.ne(0), (turn, &next), (after, &[]));
    code.enter(after);
    (next[0], next[1].resize(32))
}

fn has_no_remainder<'c>(x: Unpacked<'c>, y: Unpacked<'c>) -> Term<'c> {
    !x.is_finite() | y.is_nan() | y.magnitude.eq(0)
}

fn fmod<'c>(operands: &[Term<'c>]) -> Term<'c> {
    let (x, y) = (Unpacked::of(operands[0]), Unpacked::of(operands[1]));
    let remainder = x.rebuilt(divide(x, y, Format::of(operands[0])).0, y.exponent, x.is_negative);
    remainder.unless(x.magnitude.below(y.magnitude), operands[0]).unless(has_no_remainder(x, y), f64::NAN)
}

fn remquo<'c>(operands: &[Term<'c>]) -> Term<'c> {
    let (x, y) = (Unpacked::of(operands[0]), Unpacked::of(operands[1]));
    let (remainder, quotient) = divide(x, y, Format::of(operands[0]));
    // From here the unit is half the divisor's last place, which is the last place of a dividend that is just smaller.
    let is_smaller = x.exponent.lt(y.exponent);
    let (remainder, quotient) = ((remainder << 1).unless(is_smaller, x.mantissa), quotient.unless(is_smaller, 0));
    let is_unchanged = (x.exponent + 1).lt(y.exponent) | !y.is_finite();
    let rounds_up = y.mantissa.below(remainder + (quotient & 1).resize(remainder.width())) & !is_unchanged;
    let nearest = x.rebuilt(
        remainder.unless(rounds_up, (y.mantissa << 1) - remainder),
        y.exponent - 1,
        x.is_negative ^ rounds_up,
    );
    let is_invalid = has_no_remainder(x, y);
    let nearest = nearest.unless(is_unchanged, operands[0]).unless(is_invalid, f64::NAN);
    let quotient = ((quotient + rounds_up.resize(32)) & 0x7f).unless(is_invalid, 0);
    let quotient = quotient.unless(x.is_negative ^ y.is_negative, -quotient);
    let pair = nearest.code.cx.struct_type(&[nearest.ty, Type::I32]);
    nearest.code.op(spv::CompositeConstruct, pair, &[nearest.value, quotient.value])
}
