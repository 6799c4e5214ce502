//! The `llvm` dialect's evaluator against the host's arithmetic, in one word and in several.

use fastrand::Rng;
use spirula::ir::{Attribute, Context, Flags, OpKind, Outcome, Scalar, Type};
use spirula::{llvm, spv};

fn context() -> Context {
    Context::new(&[&llvm::DIALECT, &spv::DIALECT, &spv::ocl::DIALECT]).unwrap()
}

fn named(cx: &Context, key: &str, text: &str) -> Attribute {
    cx.dictionary(&[(key, cx.str_attribute(text))])
}

macro_rules! agrees_with_the_host {
    ($name:ident, $unsigned:ty, $signed:ty) => {
        #[test]
        fn $name() {
            let (cx, mut random, width) = (context(), Rng::with_seed(1), <$unsigned>::BITS);
            let ty = cx.int_type(width);
            let bits = |number: $unsigned| Outcome::Bits(number.into());
            let or_poison = |number: Option<$unsigned>| number.map_or(Outcome::Undefined, bits);
            for _ in 0..500 {
                let [a, b] = [(); 2].map(|()| {
                    let any = random.u128(..) as $unsigned;
                    let number = [0, 1, 1 << (width - 1), any, any >> random.u32(..width)][random.usize(..5)];
                    if random.bool() { number } else { !number }
                });
                let (signed_a, signed_b) = (a as $signed, b as $signed);
                let check = |kind: OpKind, flags, attributes, operands: &[$unsigned], expected| {
                    let operands: Vec<Scalar> = operands.iter().map(|&x| Scalar { ty, bits: x.into() }).collect();
                    let result = if kind == llvm::ICmp { Type::BOOL } else { ty };
                    let outcome = cx.compute(kind, flags, attributes, result, &operands);
                    assert_eq!(outcome, Some(expected), "{} {flags:?} of {operands:x?}", cx.info(kind).name());
                };
                let plain = |kind, flags, expected| check(kind, flags, Attribute::EMPTY, &[a, b], expected);
                let intrinsic = |name, operands: &[$unsigned], expected| {
                    check(llvm::Intrinsic, Flags::empty(), named(&cx, "name", name), operands, bits(expected))
                };
                let none = Flags::empty();
                plain(llvm::Mul, none, bits(a.wrapping_mul(b)));
                plain(llvm::Mul, Flags::NUW, or_poison(a.checked_mul(b)));
                plain(llvm::Mul, Flags::NSW, or_poison(signed_a.checked_mul(signed_b).map(|x| x as _)));
                plain(llvm::Sub, Flags::NUW, or_poison(a.checked_sub(b)));
                plain(llvm::Add, Flags::NSW, or_poison(signed_a.checked_add(signed_b).map(|x| x as _)));
                plain(llvm::SRem, none, signed_a.checked_rem(signed_b).map_or(Outcome::Trap, |x| bits(x as _)));
                plain(llvm::UDiv, none, a.checked_div(b).map_or(Outcome::Trap, bits));
                plain(llvm::AShr, none, or_poison((b < width as _).then(|| (signed_a >> b) as _)));
                let is_less = bits((signed_a < signed_b).into());
                check(llvm::ICmp, none, named(&cx, "predicate", "slt"), &[a, b], is_less);
                intrinsic("ssub.sat", &[a, b], signed_a.saturating_sub(signed_b) as _);
                intrinsic("fshl", &[a, a, b], a.rotate_left((b % width as $unsigned) as u32));
                intrinsic("fshr", &[a, a, b], a.rotate_right((b % width as $unsigned) as u32));
                intrinsic("cttz", &[a, 0], a.trailing_zeros() as _);
                intrinsic("ctlz", &[a, 0], a.leading_zeros() as _);
                intrinsic("bitreverse", &[a], a.reverse_bits());
                let operand = [Scalar { ty, bits: a.into() }];
                let converted = Outcome::Bits((signed_a as f32).to_bits().into());
                assert_eq!(cx.evaluate(llvm::SIToFP, none, Type::F32, &operand), Some(converted), "{signed_a}");
            }
        }
    };
}

agrees_with_the_host!(bytes_agree_with_the_host, u8, i8);
agrees_with_the_host!(words_agree_with_the_host, u64, i64);
agrees_with_the_host!(wide_integers_agree_with_the_host, u128, i128);

#[test]
fn vectors_fold_lane_by_lane_and_traps_do_not_fold() {
    let cx = context();
    let pair = cx.vector_type(Type::I8, 2);
    let vector = |lanes: [u64; 2]| cx.composite(pair, &lanes.map(|lane| cx.int(Type::I8, lane)));
    let fold = |kind, right| cx.fold(kind, Flags::empty(), Attribute::EMPTY, pair, &[vector([6, 1]), vector(right)]);
    assert_eq!(fold(llvm::Shl, [1, 8]), Some(cx.composite(pair, &[cx.int(Type::I8, 12), cx.poison(Type::I8)])));
    assert_eq!(fold(llvm::UDiv, [2, 1]), Some(vector([3, 1])));
    assert_eq!(fold(llvm::UDiv, [2, 0]), None);
}

#[test]
fn a_decoration_directs_a_conversion() {
    let cx = context();
    let convert = |mode, number: f64| {
        let attributes = spv::decorate(&cx, Attribute::EMPTY, &[spv::decoration::FPRoundingMode, mode]);
        let operand = [Scalar { ty: Type::F64, bits: number.to_bits().into() }];
        cx.compute(spv::FConvert, Flags::empty(), attributes, Type::F16, &operand)
    };
    let half = |bits: u16| Some(Outcome::Bits(bits.into()));
    assert_eq!(convert(spv::fp_rounding_mode::RTZ, 1e9), half(0x7bff));
    assert_eq!(convert(spv::fp_rounding_mode::RTP, 1e-300), half(1));
    assert_eq!(convert(spv::fp_rounding_mode::RTN, -1.0001), half(0xbc01));
    // Just above a tie, by less than a float can hold.
    assert_eq!(convert(spv::fp_rounding_mode::RTE, 1.0 + 0.5_f64.powi(11) + 1e-15), half(0x3c01));
}
