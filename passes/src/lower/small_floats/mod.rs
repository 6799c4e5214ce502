//! Removes arithmetic on `bfloat` and the 8-bit floats, and those types themselves where the target lacks them.
//!
//! SPIR-V only moves and converts such floats, so an operation on them is done on `float`s and rounded back. A `float`
//! has over twice their precision, so for one operation that is rounding once. Without the type's extension the
//! conversions are [`formulas`], and integers of the same width are its [`carriers`].
//!
//! ```text
//! %c = spv.FMul(%a, %b) : bf16   =>   %c = round(spv.FMul(bitcast(zext(%a) << 16), bitcast(zext(%b) << 16))) : i16
//! ```

mod carriers;
mod formats;
mod formulas;

use smallvec::SmallVec;
use spirula_core::{
    Attribute, Builder, Context, Error, Flags, FloatKind, Module, Op, OpKind, Result, Traits, Type, Value,
};
use spirula_spv::{self as spv, Target, capability, decoration, fp_rounding_mode, ocl, pseudo};

pub use self::formats::SmallFloat;
use self::formulas::{Narrowing, integer_to_odd, multiply_add_to_odd};
use crate::analysis::parallel::any_body;
use crate::expression::{Built, Term};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

const CONVERSIONS: [OpKind; 5] =
    [spv::FConvert, spv::ConvertUToF, spv::ConvertSToF, spv::ConvertFToU, spv::ConvertFToS];
const INTEL_CONVERSIONS: [OpKind; 2] = [spv::ConvertFToBF16INTEL, spv::ConvertBF16ToFINTEL];

/// The instructions, besides the elementwise ones, that compute with floats.
const REDUCTIONS: &[OpKind] = &[
    spv::Dot,
    spv::VectorTimesScalar,
    spv::GroupFAdd,
    spv::GroupFMin,
    spv::GroupFMax,
    spv::GroupFMulKHR,
    spv::GroupNonUniformFAdd,
    spv::GroupNonUniformFMul,
    spv::GroupNonUniformFMin,
    spv::GroupNonUniformFMax,
    spv::GroupNonUniformAllEqual,
];

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, target) = (&module.context().clone(), session.target);
    let has_small_types = cx.may_have_type(|ty| SmallFloat::of(cx, ty).is_some());
    let is_expanded = |kind| INTEL_CONVERSIONS.contains(&kind) && !target.allows_op(kind);
    if !has_small_types && !any_body(module, |body| body.may_contain(is_expanded)) {
        return Ok(());
    }
    for_each_body(module, session, |_, body| {
        let lowering = Lowering { cx, target, built: Built::default() };
        rewrite_ops(cx, body, |builder, op| lowering.lower(builder, op))
    })?;
    if cx.may_have_type(|ty| cx.float_kind(ty).is_some_and(|kind| is_lacking(target, kind))) {
        carriers::retype(module, session)?;
    }
    Ok(())
}

fn is_lacking(target: &Target, kind: FloatKind) -> bool {
    match kind {
        FloatKind::BFloat => !target.allows_capability(capability::BFloat16TypeKHR),
        FloatKind::E4M3 | FloatKind::E5M2 => !target.allows_capability(capability::Float8EXT),
        _ => false,
    }
}

struct Lowering<'a> {
    cx: &'a Context,
    target: &'a Target,
    built: Built,
}

/// All of an operation but its operands.
#[derive(Clone, Copy)]
struct Operation {
    kind: OpKind,
    flags: Flags,
    attributes: Attribute,
    ty: Type,
}

impl Operation {
    /// The same operation on `operands`, with lanes of type `scalar` in its result.
    fn redo<'c>(self, scalar: Type, operands: &[Term<'c>]) -> Term<'c> {
        let code = operands[0].code;
        let values: SmallVec<[Value; 4]> = operands.iter().map(|operand| operand.value).collect();
        match (self.attributes, code.cx.shaped_like(self.ty, scalar)) {
            (Attribute::EMPTY, ty) => code.op_with_flags(self.kind, self.flags, ty, &values),
            (attributes, ty) => code.op_with_attributes(self.kind, attributes, ty, &values),
        }
    }
}

impl Lowering<'_> {
    fn lower(&self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, body) = (self.cx, &*builder.body);
        let (kind, ty) = (body.kind(op), body.result_type(op));
        let types = || body.operands(op).iter().map(|&operand| body.type_of(cx, operand)).chain([ty]);
        let (is_small, is_lacking) =
            (types().any(|ty| SmallFloat::of(cx, ty).is_some()), || types().any(|ty| self.lacking(ty).is_some()));
        let is_rewritten = match kind {
            _ if INTEL_CONVERSIONS.contains(&kind) => !self.target.allows_op(kind) && cx.scalar_width(ty).is_some(),
            _ if !is_small || kind == spv::Select => false,
            _ if CONVERSIONS.contains(&kind) => is_lacking(),
            spv::Dot if !is_lacking() => !self.target.allows_capability(capability::BFloat16DotProductKHR),
            _ if ocl::DIALECT.contains(kind) && is_lacking() && !is_arithmetic(cx, kind, types()) => {
                let name = cx.info(kind).name();
                return Err(Error::unsupported(format!("`{name}` does not work on `bfloat` and 8-bit floats"))
                    .with_help("convert its operands to `float`"));
            }
            _ => is_arithmetic(cx, kind, types()),
        };
        if !is_rewritten {
            return Ok(Rewrite::Keep);
        }
        let operation = Operation { kind, flags: body.flags(op), attributes: body.attributes(op), ty };
        let values: SmallVec<[Value; 4]> = body.operands(op).into();
        Ok(Rewrite::Replace(self.built.with_code(builder, |code| {
            let operands: SmallVec<[Term<'_>; 4]> = values.iter().map(|&value| code.term(value)).collect();
            self.expand(operation, &operands).value
        })))
    }

    /// The format of `ty`, if the target lacks it.
    fn lacking(&self, ty: Type) -> Option<SmallFloat> {
        SmallFloat::of(self.cx, ty).filter(|format| format.kind.is_some_and(|kind| is_lacking(self.target, kind)))
    }

    fn expand<'c>(&self, operation: Operation, operands: &[Term<'c>]) -> Term<'c> {
        let Operation { kind, ty, .. } = operation;
        let sign = || 1_u64 << (operands[0].width() - 1);
        match (kind, operands) {
            (spv::ConvertFToBF16INTEL, &[x]) => SmallFloat::BFLOAT.encode(x, Narrowing::NEAREST),
            (spv::ConvertBF16ToFINTEL, &[bits]) => SmallFloat::BFLOAT.decode(bits),
            (_, &[x]) if CONVERSIONS.contains(&kind) => self.convert(operation, x),
            // These keep a NaN's bits.
            (spv::FNegate, &[x]) => (x.bits() ^ sign()).cast(ty),
            (ocl::fabs, &[x]) => (x.bits() & (sign() - 1)).cast(ty),
            (ocl::copysign, &[x, y]) => ((x.bits() & (sign() - 1)) | (y.bits() & sign())).cast(ty),
            (spv::SignBitSet, &[x]) => x.bits().lt(0),
            (spv::IsNormal, &[x]) => SmallFloat::of(self.cx, x.ty).map_or(x, |format| {
                let least_normal = 1_u64 << format.fraction_bits;
                ((x.bits() & (sign() - 1)) - least_normal).at_most(format.largest() - least_normal)
            }),
            (pseudo::Fma | pseudo::MulAdd | spv::FmaKHR | ocl::fma | ocl::mad, &[a, b, c]) => {
                self.narrow(multiply_add_to_odd(self.widen(a), self.widen(b), self.widen(c)), ty)
            }
            _ => {
                let widened: SmallVec<[Term<'c>; 4]> = operands.iter().map(|&x| self.widen(x)).collect();
                match SmallFloat::of(self.cx, ty) {
                    Some(_) => self.narrow(operation.redo(Type::F32, &widened), ty),
                    None => operation.redo(self.cx.scalar_type(ty), &widened),
                }
            }
        }
    }

    /// A conversion from or to a format that the target lacks.
    fn convert<'c>(&self, operation: Operation, x: Term<'c>) -> Term<'c> {
        let (cx, Operation { kind, attributes, ty, .. }, x) = (self.cx, operation, self.widen(x));
        let Some(format) = self.lacking(ty) else {
            return if x.ty == ty { x } else { operation.redo(cx.scalar_type(ty), &[x]) };
        };
        let mode = spv::find_decoration(cx, attributes, decoration::FPRoundingMode)
            .and_then(|words| cx.as_int(*words.first()?));
        let saturation = spv::find_decoration(cx, attributes, decoration::SaturatedToLargestFloat8NormalConversionEXT);
        let narrowing =
            Narrowing { mode: mode.map_or(fp_rounding_mode::RTE, |mode| mode as u32), saturates: saturation.is_some() };
        let float = if x.is_float() { x } else { integer_to_odd(x, kind == spv::ConvertSToF) };
        format.encode(float, narrowing).cast(ty)
    }

    /// `x` as a `float` if it is a small float.
    fn widen<'c>(&self, x: Term<'c>) -> Term<'c> {
        match self.lacking(x.ty) {
            Some(format) => format.decode(x.bits()),
            None if SmallFloat::of(self.cx, x.ty).is_some() => x.convert(spv::FConvert, Type::F32),
            None => x,
        }
    }

    /// The small float of type `ty` that is nearest to `x`.
    fn narrow<'c>(&self, x: Term<'c>, ty: Type) -> Term<'c> {
        match self.lacking(ty) {
            Some(format) => format.encode(x, Narrowing::NEAREST).cast(ty),
            None => x.convert(spv::FConvert, self.cx.scalar_type(ty)),
        }
    }
}

/// Whether `kind`, on operands and a result of these `types`, computes what it would on wider floats but for rounding.
fn is_arithmetic(cx: &Context, kind: OpKind, mut types: impl Iterator<Item = Type>) -> bool {
    let is_built_in = spv::DIALECTS.iter().any(|dialect| dialect.contains(kind));
    let computes =
        cx.has_traits(kind, Traits::ELEMENTWISE) || ocl::DIALECT.contains(kind) || REDUCTIONS.contains(&kind);
    let is_on_bits = matches!(kind, ocl::nextafter | ocl::nan | ocl::bitselect | ocl::select | ocl::printf);
    is_built_in && computes && !is_on_bits && types.all(|ty| cx.scalar_width(ty).is_some())
}
