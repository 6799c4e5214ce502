//! `vulkan-builtins` and `vulkan-maths` take away the operations whose Vulkan form needs memory, lanes, loops or many
//! steps. One runs before inlining, and the other on what lowering has made since. What is left of `OpenCL.std` is
//! mapped to `GLSL.std.450` by rules, or else computed by [`maths`].
//!
//! ```text
//! %f = ocl.modf(%x, %p)    =>    %i = ocl.trunc(%x); llvm.store(%p, %i); %f = … %x - %i …
//! ```

mod exact;
mod formats;
mod functions;
mod groups;
pub(crate) mod maths;
mod vectors;

use smallvec::SmallVec;
use spirula_core::{Builder, Context, Error, Flags, Module, Op, OpKind, Result, Type};
use spirula_llvm as llvm;
use spirula_spv::{self as spv, Target, decoration, ocl, pseudo};

use self::formats::Unpacked;
pub(super) use self::groups::{Collective, Identity};
use crate::expression::{Code, Term, with_code};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, Scope, for_each_body, rewrite_ops};

pub(crate) fn expand(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        if !body.may_contain(may_expand) {
            return Ok(());
        }
        rewrite_ops(scope.cx, body, |builder, op| {
            if may_expand(builder.body.kind(op)) {
                expand_op(scope, session.target, builder, op)
            } else {
                Ok(Rewrite::Keep)
            }
        })
    })
}

fn may_expand(kind: OpKind) -> bool {
    ocl::DIALECT.contains(kind)
        || matches!(
            kind,
            pseudo::Fma | spv::FmaKHR | spv::FRem | spv::SignBitSet | spv::IsNormal | spv::ImageTexelPointer
        )
        || matches!(kind, spv::FConvert | spv::ConvertSToF | spv::ConvertUToF | spv::ConvertFToS | spv::ConvertFToU)
        || matches!(kind, llvm::Intrinsic | spv::ControlBarrierArriveINTEL | spv::ControlBarrierWaitINTEL)
        || Collective::includes(kind)
}

fn expand_op(scope: &mut Scope<'_>, target: &Target, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    let (cx, kind, ty) = (builder.cx, builder.body.kind(op), builder.body.result_type(op));
    let (attributes, flags) = (builder.body.attributes(op), builder.body.flags(op));
    let rounding =
        spv::find_decoration(cx, attributes, decoration::FPRoundingMode).and_then(|words| cx.as_int(*words.first()?));
    match kind {
        _ if Collective::includes(kind) => return groups::translate(builder, op),
        spv::ImageTexelPointer => return Ok(name_image_itself(builder, op)),
        llvm::Intrinsic => return Ok(expand_intrinsic(builder, op)),
        ocl::prefetch => return Ok(Rewrite::Erase),
        ocl::printf => return Ok(Rewrite::Keep),
        spv::ControlBarrierArriveINTEL | spv::ControlBarrierWaitINTEL => {
            return Err(Error::unsupported("Vulkan has no split barriers").with_help("use `barrier`"));
        }
        ocl::fma | pseudo::Fma | spv::FmaKHR
            if target.allows_op(spv::FmaKHR) || target.fused_glsl_fma || flags.contains(Flags::AFN) =>
        {
            return Ok(Rewrite::Keep);
        }
        _ => {}
    }
    let operands: SmallVec<[_; 4]> = builder.body.operands(op).into();
    with_code(builder, |code| {
        let terms: SmallVec<[Term<'_>; 4]> = operands.iter().map(|&operand| code.term(operand)).collect();
        if vectors::store(kind, &terms)? {
            return Ok(Rewrite::Erase);
        }
        let expanded = match rounding {
            Some(mode) => formats::convert(kind, ty, &terms, mode as u32),
            None => exact::expand(scope, kind, &terms),
        };
        let expanded =
            expanded.or_else(|| with_second_result(kind, flags, &terms)).or_else(|| formats::expand(kind, ty, &terms));
        let expanded = expanded.or_else(|| vectors::expand(kind, flags, ty, &terms));
        match expanded {
            Some(result) if result.ty != ty => {
                Err(Error::invalid(format!("`{}` has operands of the wrong types", cx.info(kind).name())))
            }
            Some(result) => Ok(Rewrite::Replace(result.value)),
            None => Ok(Rewrite::Keep),
        }
    })
}

/// IEEE's minimum and maximum give one of their operands. A device's may flush it to zero.
fn expand_intrinsic(builder: &mut Builder<'_>, op: Op) -> Rewrite {
    let name = builder.cx.get_str(builder.body.attributes(op), "name").unwrap_or_default();
    let is_fast = builder.body.flags(op).contains(Flags::NNAN | Flags::NSZ);
    match *builder.body.operands(op) {
        [left, right] if matches!(name, "minimum" | "maximum" | "minimumnum" | "maximumnum") && !is_fast => {
            with_code(builder, |code| {
                let (x, y) = (code.term(left), code.term(right));
                let extreme = formats::extreme(x, y, name.starts_with("min"), name.ends_with("num"));
                Rewrite::Replace(extreme.value)
            })
        }
        _ => Rewrite::Keep,
    }
}

/// SPIR-V's `OpImageTexelPointer` takes a pointer to the image. The interface needs to see the image.
fn name_image_itself(builder: &mut Builder<'_>, op: Op) -> Rewrite {
    let (cx, body) = (builder.cx, &*builder.body);
    let pointer = body.operands(op)[0];
    let stated = cx.get_items(body.attributes(op), "pointees").first().and_then(|&pointee| cx.as_type(pointee));
    let allocated = body.defining_op(pointer).and_then(|alloca| cx.get_type(body.attributes(alloca), "element"));
    if let Some(image) =
        allocated.or(stated).filter(|_| cx.is_pointer(builder.type_of(pointer)) && !pointer.is_constant())
    {
        builder.body.operands_mut(op)[0] = builder.op(llvm::Load, image, &[pointer]);
    }
    Rewrite::Keep
}

/// The functions that give a second result through their last operand.
fn with_second_result<'c>(kind: OpKind, flags: Flags, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let &[x, pointer] = operands else { return None };
    let (first, second) = match kind {
        _ if !x.is_float() => return None,
        ocl::sincos => (apply(ocl::sin, flags, x), apply(ocl::cos, flags, x)),
        ocl::frexp => Unpacked::of(x).fraction_and_exponent(),
        ocl::lgamma_r => (apply(ocl::lgamma, flags, x), sign_of_gamma(x)),
        ocl::modf => {
            let whole = x.apply(ocl::trunc);
            (formats::copy_sign((x - whole).unless(x.test(spv::IsInf), 0.0), x), whole)
        }
        ocl::fract => {
            let (whole, almost_one) = (x.apply(ocl::floor), (x.like(1.0).bits() - 1).cast(x.ty));
            let fraction = x - whole;
            let fraction = fraction.unless(fraction.eq(1.0), almost_one);
            (fraction.unless(x.test(spv::IsInf) | x.eq(0.0), formats::copy_sign(x.like(0.0), x)), whole)
        }
        _ => return None,
    };
    store(pointer, second, None);
    Some(first)
}

/// A part of an expansion that keeps the flags of the whole, because rules choose its form by them.
fn apply(kind: OpKind, flags: Flags, x: Term<'_>) -> Term<'_> {
    x.code.op_with_flags(kind, flags, x.ty, &[x.value])
}

/// Gamma is negative between -1 and -0, -3 and -2, and so on.
fn sign_of_gamma(x: Term<'_>) -> Term<'_> {
    let half = x.apply(ocl::trunc) * 0.5;
    let is_negative = formats::has_sign_bit(x) & half.apply(ocl::trunc).eq(half);
    is_negative.select(x.code.int(x.code.cx.shaped_like(x.ty, Type::I32), u64::MAX), 1)
}

fn aligned(cx: &Context, align: Option<u32>) -> spirula_core::Attribute {
    cx.dictionary(align.map(|align| ("align", cx.int_attribute(align))).as_slice())
}

fn load(pointer: Term<'_>, ty: Type, align: u32) -> Term<'_> {
    let code: Code<'_> = pointer.code;
    code.term(code.build(|builder| {
        let op = builder.create(llvm::Load, &[ty], &[pointer.value], aligned(code.cx, Some(align)));
        builder.body.first_result(op)
    }))
}

fn store(pointer: Term<'_>, value: Term<'_>, align: Option<u32>) {
    let attributes = aligned(pointer.code.cx, align);
    pointer.code.build(|builder| builder.create(llvm::Store, &[], &[pointer.value, value.value], attributes));
}
