//! A pass that makes lavapipe as inexact as Vulkan lets a device be.

use spirula::ir::{OpKind, Type};
use spirula::passes::Pass;
use spirula::passes::driver::{Rewrite, for_each_body, rewrite_ops};
use spirula::passes::expression::{Term, with_code};
use spirula::spv::{self, glsl};

/// Estimates are off by all that is allowed, either way, and have a float's precision at most. Arithmetic on floats
/// rounds towards zero, and fuses.
pub fn pass() -> Pass {
    Pass::new("worst-device", |module, session| {
        for_each_body(module, session, |scope, body| {
            rewrite_ops(scope.cx, body, |builder, op| {
                let (kind, ty) = (builder.body.kind(op), builder.body.result_type(op));
                let operands = builder.body.operands(op).to_vec();
                if ty != Type::F32 && ty != Type::F64 {
                    return Ok(Rewrite::Keep);
                }
                with_code(builder, |code| {
                    let operands: Vec<Term<'_>> = operands.iter().map(|&operand| code.term(operand)).collect();
                    let result = estimate(kind, &operands).or_else(|| truncated(kind, &operands));
                    Ok(result.map_or(Rewrite::Keep, |result| Rewrite::Replace(result.convert(spv::FConvert, ty).value)))
                })
            })
        })
    })
}

fn estimate<'c>(kind: OpKind, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let ulps = match kind {
        spv::FDiv => 2.0,
        glsl::InverseSqrt => 1.5,
        glsl::Sqrt | glsl::Exp2 | glsl::Log2 => 4.0,
        _ => return None,
    };
    let last = *operands.last()?;
    let wide: Vec<_> = operands.iter().map(|operand| operand.convert(spv::FConvert, Type::F64)).collect();
    let exact = match kind {
        spv::FDiv => wide[0] / wide[1],
        glsl::InverseSqrt | glsl::Sqrt => wide[0].apply(kind),
        _ => last.apply(kind).convert(spv::FConvert, Type::F64),
    };
    let error = (exact.bits() & (0x7ff_u64 << 52)).cast(Type::F64) * (ulps * f64::from(f32::EPSILON));
    let error = error.unless((last.bits() & 2).eq(0), -error);
    Some((exact + error).unless(exact.test(spv::IsInf) | exact.eq(0.0), exact).convert(spv::FConvert, Type::F32))
}

/// The result as a double that is a float too.
fn truncated<'c>(kind: OpKind, operands: &[Term<'c>]) -> Option<Term<'c>> {
    let wide = |index: usize| operands[index].convert(spv::FConvert, Type::F64);
    let exact = match kind {
        _ if operands.first()?.ty != Type::F32 => return None,
        spv::FAdd | spv::FSub | spv::FMul => wide(0).combine(kind, wide(1)),
        glsl::Fma => wide(0) * wide(1) + wide(2),
        _ => return None,
    };
    Some((exact.bits() & (u64::MAX << 29)).cast(Type::F64))
}
