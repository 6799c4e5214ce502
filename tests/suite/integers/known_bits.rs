//! What the analysis knows of a result holds for the value that the evaluator computes.

use spirula::ir::{BigUint, Context, Flags, OpKind, Outcome, Scalar};
use spirula::passes::analysis::KnownBits;
use spirula::spv::{self, ocl, pseudo};

use super::interesting;

/// Each operation, with a letter for the width of each operand and then of the result. Other letters are other widths,
/// `b` is a boolean, and `s` is a shift's amount.
#[rustfmt::skip]
const OPERATIONS: &[(OpKind, &str)] = &[
    (spv::IAdd, "iii"), (spv::ISub, "iii"), (spv::IMul, "iii"), (spv::SNegate, "ii"), (spv::UDiv, "iii"), (spv::UMod, "iii"),
    (spv::BitwiseAnd, "iii"), (spv::BitwiseOr, "iii"), (spv::BitwiseXor, "iii"), (spv::Not, "ii"), (spv::Select, "biii"),
    (spv::ShiftLeftLogical, "isi"), (spv::ShiftRightLogical, "isi"), (spv::ShiftRightArithmetic, "isi"),
    (spv::UConvert, "ij"), (spv::SConvert, "ij"), (spv::BitCount, "ii"), (ocl::clz, "ii"), (ocl::ctz, "ii"),
    (ocl::u_mul_hi, "iii"), (ocl::u_min, "iii"), (ocl::u_max, "iii"), (spv::IEqual, "iib"), (spv::INotEqual, "iib"),
    (spv::ULessThan, "iib"), (spv::ULessThanEqual, "iib"), (spv::UGreaterThan, "iib"), (spv::SLessThan, "iib"),
    (pseudo::JoinBits, "ijik"), (pseudo::ExtractBits, "isj"), (pseudo::WideAdd, "iijk"), (pseudo::WideSub, "iijk"),
    (pseudo::WideMulAdd, "ijijk"), (pseudo::WideDivide, "ijik"),
];

/// Some of what is true of `number`.
fn partly(dice: &mut fastrand::Rng, number: &BigUint, width: u32) -> KnownBits {
    let (exact, mask) = (KnownBits::exactly(number.clone(), width), interesting(dice, width));
    match dice.u8(..5) {
        0 => exact,
        1 => KnownBits::below(dice.u32(number.bits() as u32..=width), width),
        2 => KnownBits::sign_extended(dice.u32(exact.signed_bits(width)..=width), width),
        _ => KnownBits::new(exact.zeros() & &mask, exact.ones() & mask),
    }
}

#[test]
fn known_bits_agree_with_the_evaluator_at_any_width() {
    let (cx, dice) = (Context::new(&spv::DIALECTS).unwrap(), &mut fastrand::Rng::with_seed(1));
    for &(kind, letters) in OPERATIONS {
        let mut informative = 0;
        for _ in 0..300 {
            let [i, j, k] = [(); 3].map(|()| [3, 8, 33, 64, 64, 65, 128, 200][dice.usize(..8)]);
            let width_of = |letter| {
                [('i', i), ('s', i), ('j', j), ('k', k), ('b', 1)].iter().find(|row| row.0 == letter).unwrap().1
            };
            let mut widths: Vec<u32> = letters.chars().map(width_of).collect();
            let width = widths.pop().unwrap();
            let draw = |(letter, &width): (char, &u32)| {
                let bits = match letter {
                    's' => dice.u32(..width).into(),
                    'b' => dice.u8(..2).into(),
                    _ => interesting(dice, width),
                };
                Scalar { ty: cx.int_type(width), bits }
            };
            let operands: Vec<Scalar> = letters.chars().zip(&widths).map(draw).collect();
            let Some(Outcome::Bits(result)) = cx.evaluate(kind, Flags::empty(), cx.int_type(width), &operands) else {
                continue;
            };
            let given = |(operand, &width): (&Scalar, &u32)| {
                if width == 1 { KnownBits::UNKNOWN } else { partly(dice, &operand.bits, width) }
            };
            let given: Vec<KnownBits> = operands.iter().zip(&widths).map(given).collect();
            let known = KnownBits::of_result(kind, width, &Vec::from_iter(&given), |position| Some(widths[position]));
            let truth = KnownBits::exactly(result, width);
            let holds = known.zeros() | truth.zeros() == truth.zeros()
                && known.ones() | truth.ones() == truth.ones()
                && known.signed_bits(width) >= truth.signed_bits(width);
            assert!(holds, "{} at {widths:?} of {given:x?} is not {known:x?}", cx.info(kind).name());
            informative += usize::from(known != KnownBits::UNKNOWN);
        }
        assert!(informative > 5, "nothing is known of {}", cx.info(kind).name());
    }
}
