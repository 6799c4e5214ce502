//! Float folding against the host's arithmetic. Integer folding is checked against the solver, with the built-in rules.

use fastrand::Rng;
use spirula::ir::{BigUint, Context, Flags, OpKind, Outcome, Scalar, Type};
use spirula::spv::{self, ocl, pseudo};

fn evaluate(cx: &Context, kind: OpKind, result: Type, operands: &[(Type, u64)]) -> Option<Outcome> {
    let operands: Vec<Scalar> = operands.iter().map(|&(ty, bits)| Scalar { ty, bits: bits.into() }).collect();
    cx.evaluate(kind, Flags::empty(), result, &operands)
}

fn bits(bits: impl Into<BigUint>) -> Option<Outcome> {
    Some(Outcome::Bits(bits.into()))
}

#[test]
fn floats_fold_as_the_host_computes_them() {
    let cx = Context::new(&spv::DIALECTS).unwrap();
    let mut random = Rng::with_seed(3);
    let edges = [0.0, 1.0, 0.5, 3.0, f32::MAX, f32::MIN_POSITIVE, 1e-45, 1e-40, f32::INFINITY, f32::NAN, 16_777_216.0];
    for _ in 0..2000 {
        let [a, b, c] = [(); 3].map(|()| {
            let size = [edges[random.usize(..edges.len())], f32::from_bits(random.u32(..)), random.f32() * 4.0]
                [random.usize(..3)];
            if random.bool() { size } else { -size }
        });
        let (whole, double) = (random.u64(..) >> random.u32(..64), f64::from(a) * (1.0 + random.f64() * 1e-6));
        let floats = [a, b, c].map(|x| (Type::F32, x.to_bits().into()));
        let cases: [(_, &[_], _); 10] = [
            (spv::FAdd, &floats[..2], a + b),
            (spv::FSub, &floats[..2], a - b),
            (spv::FMul, &floats[..2], a * b),
            (spv::FDiv, &floats[..2], a / b),
            (spv::FRem, &floats[..2], a % b),
            (ocl::sqrt, &floats[..1], a.sqrt()),
            (pseudo::Fma, &floats, a.mul_add(b, c)),
            (spv::FConvert, &[(Type::F64, double.to_bits())], double as f32),
            (spv::ConvertUToF, &[(Type::I64, whole)], whole as f32),
            (spv::ConvertSToF, &[(Type::I64, !whole)], !whole as i64 as f32),
        ];
        for (kind, operands, expected) in cases {
            let expected = bits(expected.to_bits()).filter(|_| !expected.is_nan());
            assert_eq!(evaluate(&cx, kind, Type::F32, operands), expected, "{} of {operands:x?}", cx.info(kind).name());
        }
        let fits = (-2_147_483_648.0..2_147_483_648.0).contains(&a);
        let truncated = if fits { bits(a as i32 as u32) } else { Some(Outcome::Undefined) };
        assert_eq!(evaluate(&cx, spv::ConvertFToS, Type::I32, &floats[..1]), truncated, "{a}");
        assert_eq!(evaluate(&cx, spv::IsNormal, Type::BOOL, &floats[..1]), bits(a.is_normal()), "{a}");
        assert_eq!(evaluate(&cx, spv::FOrdLessThan, Type::BOOL, &floats[..2]), bits(a < b), "{a} {b}");
        assert_eq!(evaluate(&cx, spv::FUnordNotEqual, Type::BOOL, &floats[..2]), bits(a != b), "{a} {b}");
    }
}

#[test]
fn a_fused_result_is_not_rounded_through_a_double() {
    // The product is just halfway between two floats, and the addend is too small for a double to keep.
    let cx = Context::new(&spv::DIALECTS).unwrap();
    let (x, tiny) = (1.0 + 1.0_f32 / 4096.0, 1e-30_f32);
    let operands = [x, x, tiny].map(|x| (Type::F32, x.to_bits().into()));
    assert_eq!(evaluate(&cx, pseudo::Fma, Type::F32, &operands), bits((x * x).to_bits() + 1));
    assert_eq!(evaluate(&cx, pseudo::MulAdd, Type::F32, &operands), None);
}
