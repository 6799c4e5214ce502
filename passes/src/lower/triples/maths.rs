//! The maths functions, which libm, NVIDIA's libdevice and AMD's OCML name alike but for a prefix or a suffix.

use spirula_core::{OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_spv::grammar::InstructionSet;
use spirula_spv::{self as spv, ocl};

use crate::expression::Term;
use crate::lower::device::names::Lowering::{Effect, Formula, Intrinsic, Op};
use crate::lower::device::names::{self, Choices, Row};
use crate::lower::device::site::Site;

/// The row for `sinf`, `__nv_sinf` or `__ocml_sin_f32`. The types of the call give the precision.
pub(super) fn find(name: &str) -> Option<(&'static Row, Choices)> {
    let of_ocml = name.strip_prefix("__ocml_").and_then(|rest| Some(rest.rsplit_once('_')?.0));
    match of_ocml.or(name.strip_prefix("__nv_")) {
        Some(stem) => names::find(STANDARD, stem).or_else(|| names::find(OF_DEVICES, stem)),
        None => names::find(STANDARD, name),
    }
}

#[rustfmt::skip]
static STANDARD: &[Row] = &[
    Row("{acos|acosh|acospi|asin|asinh|asinpi|atan|atanh|atanpi|cbrt|ceil|cos|cosh|cospi|erf|erfc|exp|exp2|exp10|expm1|\
          fabs|floor|lgamma|log|log2|log10|log1p|logb|rint|round|rsqrt|sin|sinh|sinpi|sqrt|tan|tanh|tanpi|tgamma|trunc}{f|}",
        "f>f", Formula(same_name)),
    Row("{atan2|atan2pi|copysign|fdim|hypot|nextafter|pow|powr|remainder}{f|}", "ff>f", Formula(same_name)),
    Row("{nearbyint|roundeven}{f|}", "f>f", Op(ocl::rint)),
    Row("fma{f|}", "fff>f", Intrinsic("fma")),
    Row("fmin{f|}", "ff>f", Intrinsic("minnum")),
    Row("fmax{f|}", "ff>f", Intrinsic("maxnum")),
    Row("fmod{f|}", "ff>f", Op(llvm::FRem)),
    Row("{ldexp|scalbn|scalbln}{f|}", "fn>f", Intrinsic("ldexp")),
    Row("ilogb{f|}", "f>n", Formula(|site| site.arguments[0].convert(ocl::ilogb, Type::I32))),
    Row("{l|ll}round{f|}", "f>n", Intrinsic("lround")),
    Row("{l|ll}rint{f|}", "f>n", Intrinsic("lrint")),
    Row("frexp{f|}", "fp>f", Formula(|site| split(site, "frexp", Type::I32))),
    Row("modf{f|}", "fp>f", Formula(|site| split(site, "modf", site.ty))),
    Row("remquo{f|}", "ffp>f", Formula(remainder_and_quotient)),
    Row("sincos{pi|}{f|}", "fp*>?", Formula(sine_and_cosine)),
    Row("nan{f|}", "*>f", Formula(|site| site.code.term(site.code.cx.float(site.ty, f64::NAN)))),
    Row("{__|}isnan{f|d|}", "f>n", Formula(|site| site.arguments[0].test(spv::IsNan))),
    Row("{__|}isinf{f|d|}", "f>n", Formula(|site| site.arguments[0].test(spv::IsInf))),
    Row("{__|is|}finite{f|d|}", "f>n", Formula(|site| site.arguments[0].test(spv::IsFinite))),
    Row("{__|}signbit{f|d|}", "f>n", Formula(|site| site.arguments[0].bits().lt(0))),
];

#[rustfmt::skip]
static OF_DEVICES: &[Row] = &[
    // The precise functions meet the promises of the quick ones, as OpenCL's `native_` functions need not.
    Row("{fast_|native_}{cos|exp|exp2|exp10|log|log2|log10|rsqrt|sin|sqrt|tan}{f|}", "f>f", Formula(|site| named(site, site.choice(1)))),
    Row("fast_powf", "ff>f", Op(ocl::pow)),
    Row("fast_fdividef", "ff>f", Op(llvm::FDiv)),
    Row("fast_sincosf", "fpp>v", Effect(|site| _ = sine_and_cosine(site))),
    Row("{powi|pown}{f|}", "fn>f", Op(ocl::pown)),
    Row("saturatef", "f>f", Formula(saturate)),
    Row("rcbrt{f|}", "f>f", Formula(|site| reciprocal(site.arguments[0].apply(ocl::cbrt)))),
    Row("{norm3d|norm4d|len3|len4}{f|}", "fff*>f", Formula(length)),
    Row("{rhypot|rnorm3d|rnorm4d|rlen3|rlen4}{f|}", "ff*>f", Formula(|site| reciprocal(length(site)))),
    Row("{normcdf|ncdf}{f|}", "f>f", Formula(|site| (site.arguments[0] * -std::f64::consts::FRAC_1_SQRT_2).apply(ocl::erfc) * 0.5)),
    // These round once, so nothing may be fused with them.
    Row("{f|d|}add_{rn|rte}", "ff>f", Formula(|site| site.arguments[0] + site.arguments[1])),
    Row("{f|d|}sub_{rn|rte}", "ff>f", Formula(|site| site.arguments[0] - site.arguments[1])),
    Row("{f|d|}mul_{rn|rte}", "ff>f", Formula(|site| site.arguments[0] * site.arguments[1])),
    Row("{f|d|}div_{rn|rte}", "ff>f", Formula(|site| site.arguments[0] / site.arguments[1])),
    Row("{f|d}rcp_rn", "f>f", Formula(|site| reciprocal(site.arguments[0]))),
    Row("{f|d|}sqrt_{rn|rte}", "f>f", Op(ocl::sqrt)),
    Row("frsqrt_rn", "f>f", Op(ocl::rsqrt)),
    Row("fma{f_ieee|f|}_{rn|rte}", "fff>f", Intrinsic("fma")),
];

/// The `OpenCL.std` instruction `name` on the arguments.
pub(super) fn named<'c>(site: Site<'c>, name: &str) -> Term<'c> {
    let kind: OpKind = InstructionSet::OpenCl.find(name).map_or(spv::Nop, |instruction| instruction.kind);
    site.op(kind, site.ty, site.arguments)
}

fn same_name(site: Site<'_>) -> Term<'_> {
    named(site, site.choice(0))
}

pub(super) fn reciprocal(x: Term<'_>) -> Term<'_> {
    x.like(1.0) / x
}

/// Clamps to the range from zero to one. A NaN gives zero.
pub(super) fn saturate(site: Site<'_>) -> Term<'_> {
    let [x] = site.first();
    x.gt(0.0).select(x.unless(x.gt(1.0), 1.0), 0.0)
}

fn length(site: Site<'_>) -> Term<'_> {
    let like_first = site.arguments[1..].iter().filter(|argument| argument.ty == site.ty);
    like_first.fold(site.arguments[0], |length, &next| length.combine(ocl::hypot, next))
}

/// Gives the first result of the intrinsic `name`, and stores its second, of type `stored`.
fn split<'c>(site: Site<'c>, name: &str, stored: Type) -> Term<'c> {
    let [x, address] = site.first();
    let pair = site.intrinsic(
        name,
        site.code.cx.struct_type(&[x.ty, site.code.cx.shaped_like(x.ty, site.code.cx.scalar_type(stored))]),
        &[x],
    );
    site.store(address, pair.member(1));
    pair.member(0)
}

fn remainder_and_quotient(site: Site<'_>) -> Term<'_> {
    let ([x, y, address], quotient) = (site.first(), site.variable(Type::I32));
    let remainder = site.builtin(&format!("__spirv_ocl_remquo_R{}", x.width()), x.ty, &[x, y, quotient]);
    site.store(address, site.load(Type::I32, quotient));
    remainder
}

/// C stores both. OCML gives the sine, and stores the cosine.
fn sine_and_cosine(site: Site<'_>) -> Term<'_> {
    let kinds = if site.name.contains("pi") { [ocl::sinpi, ocl::cospi] } else { [ocl::sin, ocl::cos] };
    let results = kinds.map(|kind| site.op(kind, site.arguments[0].ty, &site.arguments[..1]));
    let addresses = site.arguments[1..].iter().filter(|address| site.code.cx.is_pointer(address.ty));
    addresses.rev().zip(results.into_iter().rev()).for_each(|(&address, result)| site.store(address, result));
    results[0]
}

/// The real and imaginary parts of two complex numbers.
type Operands<'c> = [Term<'c>; 4];

/// A function of compiler-rt, which gives its two parts as a struct or a vector.
pub(super) fn complex<'c>(site: Site<'c>, compute: fn(Operands<'c>) -> [Term<'c>; 2]) -> Result<Option<Term<'c>>> {
    let (cx, part) = (site.code.cx, site.arguments[0].ty);
    if ![cx.struct_type(&[part; 2]), cx.vector_type(part, 2), cx.array_type(part, 2)].contains(&site.ty) {
        return Err(site.malformed());
    }
    Ok(Some(site.code.construct(site.ty, compute(site.first()))))
}

fn is_infinite<'c>(real: Term<'c>, imaginary: Term<'c>) -> Term<'c> {
    real.test(spv::IsInf) | imaginary.test(spv::IsInf)
}

/// One for an infinity and zero for anything else, with the sign of `x`.
fn direction(x: Term<'_>) -> Term<'_> {
    x.test(spv::IsInf).select(x.like(1.0), 0.0).combine(ocl::copysign, x)
}

/// `plain`, unless both its parts are NaN and `applies`.
fn recovered<'c>(plain: [Term<'c>; 2], applies: Term<'c>, instead: [Term<'c>; 2]) -> [Term<'c>; 2] {
    let is_lost = plain[0].test(spv::IsNan) & plain[1].test(spv::IsNan) & applies;
    [0, 1].map(|part| plain[part].unless(is_lost, instead[part]))
}

fn product([a, b, c, d]: Operands<'_>) -> [Term<'_>; 2] {
    [a * c - b * d, a * d + b * c]
}

/// As Annex G of C has it: an infinite factor, or an overflow, gives an infinite product.
pub(super) fn complex_product(operands: Operands<'_>) -> [Term<'_>; 2] {
    let [a, b, c, d] = operands;
    let (left_is_infinite, right_is_infinite) = (is_infinite(a, b), is_infinite(c, d));
    let overflows = is_infinite(a * c, b * d) | is_infinite(a * d, b * c);
    let tamed = [(a, left_is_infinite), (b, left_is_infinite), (c, right_is_infinite), (d, right_is_infinite)]
        .map(|(part, is_of_infinity)| part.unless(is_of_infinity | part.test(spv::IsNan), direction(part)));
    let infinite = product(tamed).map(|part| part * f64::INFINITY);
    recovered(product(operands), left_is_infinite | right_is_infinite | overflows, infinite)
}

/// The divisor is scaled first, so that its square stays in range. The special cases are those of Annex G of C.
pub(super) fn complex_quotient([a, b, c, d]: Operands<'_>) -> [Term<'_>; 2] {
    let largest = c.apply(ocl::fabs).combine(ocl::fmax, d.apply(ocl::fabs));
    let can_scale = largest.test(spv::IsFinite) & largest.ne(0.0);
    let exponent = can_scale.select(-largest.convert(ocl::ilogb, Type::I32), 0);
    let scale = |part: Term<'_>| a.code.op(ocl::ldexp, a.ty, &[part.value, exponent.value]);
    let (c_scaled, d_scaled) = (scale(c), scale(d));
    let plain =
        product([a, b, c_scaled, -d_scaled]).map(|part| scale(part / (c_scaled * c_scaled + d_scaled * d_scaled)));
    let by_zero = [a, b].map(|part| c.like(f64::INFINITY).combine(ocl::copysign, c) * part);
    let of_infinity = product([direction(a), direction(b), c, -d]).map(|part| part * f64::INFINITY);
    let by_infinity = product([a, b, direction(c), -direction(d)]).map(|part| part * 0.0);
    let [dividend_is_finite, divisor_is_finite] =
        [(a, b), (c, d)].map(|(x, y)| x.test(spv::IsFinite) & y.test(spv::IsFinite));
    let quotient = recovered(plain, c.eq(0.0) & d.eq(0.0), by_zero);
    let quotient = recovered(quotient, is_infinite(a, b) & divisor_is_finite, of_infinity);
    recovered(quotient, is_infinite(c, d) & dividend_is_finite, by_infinity)
}
