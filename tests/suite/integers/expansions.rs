//! Every expansion against the evaluator: each operation is interpreted before and after the pass.

use spirula::ir::{BigUint, Builder, Context, Function, Module, OpKind, Type, Value, verify};
use spirula::passes::rewrite::Rewriting;
use spirula::passes::{Pipeline, Session};
use spirula::spv::{self, ocl, pseudo};
use spirula::{Environment, Target};

use super::interpreter::{Datum, call};
use super::{ANY_WIDTH, interesting, with_32_bit_limbs, without};

#[rustfmt::skip]
const UNARY: &[OpKind] =
    &[spv::SNegate, spv::Not, spv::BitCount, spv::BitReverse, ocl::popcount, ocl::clz, ocl::ctz, ocl::s_abs, ocl::u_abs];
#[rustfmt::skip]
const BINARY: &[OpKind] = &[
    spv::IAdd, spv::ISub, spv::IMul, spv::UDiv, spv::UMod, spv::SDiv, spv::SRem, spv::SMod,
    spv::BitwiseAnd, spv::BitwiseOr, spv::BitwiseXor, ocl::rotate, ocl::u_mul_hi, ocl::s_mul_hi,
    ocl::u_min, ocl::u_max, ocl::s_min, ocl::s_max, ocl::u_abs_diff, ocl::s_abs_diff,
    ocl::u_add_sat, ocl::s_add_sat, ocl::u_sub_sat, ocl::s_sub_sat, ocl::u_hadd, ocl::s_hadd, ocl::u_rhadd, ocl::s_rhadd,
];
#[rustfmt::skip]
const TERNARY: &[OpKind] = &[
    pseudo::FunnelShiftLeft, pseudo::FunnelShiftRight, ocl::u_mad_hi, ocl::s_mad_hi, ocl::u_mad_sat, ocl::s_mad_sat,
    ocl::u_clamp, ocl::s_clamp, ocl::bitselect,
];
#[rustfmt::skip]
const PREDICATES: &[OpKind] = &[
    spv::IEqual, spv::INotEqual, spv::ULessThan, spv::ULessThanEqual, spv::UGreaterThan, spv::UGreaterThanEqual,
    spv::SLessThan, spv::SLessThanEqual, spv::SGreaterThan, spv::SGreaterThanEqual,
    pseudo::UAddOverflows, pseudo::SAddOverflows, pseudo::USubOverflows, pseudo::SSubOverflows,
    pseudo::UMulOverflows, pseudo::SMulOverflows,
];
const SHIFTS: [OpKind; 3] = [spv::ShiftLeftLogical, spv::ShiftRightLogical, spv::ShiftRightArithmetic];
const PAIRS: [OpKind; 4] = [spv::IAddCarry, spv::ISubBorrow, spv::UMulExtended, spv::SMulExtended];

/// Applies each operation to three operands of one type, and gives the results.
fn all_operations(builder: &mut Builder<'_>, [a, b, c]: [Value; 3]) -> Vec<Value> {
    let (cx, ty) = (builder.cx, builder.type_of(a));
    let width = cx.int_width(ty).unwrap();
    let mut results: Vec<Value> = UNARY.iter().map(|&kind| builder.unary(kind, a)).collect();
    results.extend(BINARY.iter().map(|&kind| builder.binary(kind, a, b)));
    results.extend(TERNARY.iter().map(|&kind| builder.op(kind, ty, &[a, b, c])));
    results.extend(PREDICATES.iter().map(|&kind| builder.compare(kind, a, b)));
    results.extend((width % 16 == 0).then(|| builder.unary(pseudo::ByteSwap, a)));
    let amount = if c.is_constant() {
        cx.int(ty, (width * 2 / 3).into())
    } else {
        builder.binary(spv::UMod, c, cx.int(ty, width.into()))
    };
    results.extend(SHIFTS.map(|kind| builder.binary(kind, a, amount)));
    for kind in PAIRS {
        let pair = builder.op(kind, cx.struct_type(&[ty, ty]), &[a, b]);
        results.extend([0, 1].map(|member| builder.op(spv::CompositeExtract, ty, &[pair, cx.literal(member)])));
    }
    let longer = cx.shaped_like(ty, cx.int_type(width + 37));
    results.extend([spv::UConvert, spv::SConvert].map(|kind| builder.op(kind, longer, &[a])));
    for float in [Type::F16, Type::F32, Type::F64].map(|float| cx.shaped_like(ty, float)) {
        for (there, back) in [(spv::ConvertUToF, spv::ConvertFToU), (spv::ConvertSToF, spv::ConvertFToS)] {
            let real = builder.op(there, float, &[a]);
            let fraction = builder.binary(spv::FMul, real, cx.float(float, 0.375));
            let bits = cx.shaped_like(ty, cx.int_type(cx.scalar_width(float).unwrap()));
            results.extend([builder.op(spv::Bitcast, bits, &[real]), builder.op(back, ty, &[fraction])]);
        }
    }
    results
}

/// What the pass can know of the operands.
#[derive(Clone, Copy, Debug)]
enum Operands {
    Unknown,
    /// Vectors of two lanes.
    Vectors,
    /// The first two are extended from these widths, by this conversion.
    Extended(OpKind, u32, u32),
    /// The second and third are this constant.
    Constant(i64),
}

/// A function of the 32-bit words of three operands, which returns the words of all results. The bits of the last word
/// past the width are left in the operands' spare bits, where they must do no harm.
fn function(cx: &Context, width: u32, operands: Operands) -> Function {
    let (ty, words) = (cx.int_type(width), width.div_ceil(64) as usize * 2);
    let mut function = Function::new(cx.name("f"), cx.function_type(Type::VOID, &vec![Type::I32; 3 * words]));
    let mut builder = Builder::define(cx, &mut function);
    let parameters = builder.arguments().to_vec();
    let [a, b, c] = [0, 1, 2].map(|index| builder.op(pseudo::JoinBits, ty, &parameters[index * words..][..words]));
    let operands = match operands {
        Operands::Unknown => [a, b, c],
        Operands::Vectors => {
            [[a, b], [b, c], [c, a]].map(|lanes| builder.op(spv::CompositeConstruct, cx.vector_type(ty, 2), &lanes))
        }
        Operands::Extended(kind, first, second) => [(a, first), (b, second), (c, second)].map(|(value, from)| {
            let narrow = builder.op(spv::UConvert, cx.int_type(from), &[value]);
            builder.op(kind, ty, &[narrow])
        }),
        Operands::Constant(number) => [a, cx.signed_int(ty, number), cx.signed_int(ty, number)],
    };
    let mut members = Vec::new();
    for result in all_operations(&mut builder, operands) {
        let ty = builder.type_of(result);
        let word = cx.shaped_like(ty, Type::I32);
        let offsets = (0..cx.int_width(ty).unwrap()).step_by(32);
        members.extend(offsets.map(|offset| builder.op(pseudo::ExtractBits, word, &[result, cx.literal(offset)])));
    }
    let result = cx.struct_type(&members.iter().map(|&member| builder.type_of(member)).collect::<Vec<_>>());
    let returned = builder.op(spv::CompositeConstruct, result, &members);
    builder.effect(spv::ReturnValue, &[returned]);
    function.ty = cx.function_type(result, cx.signature(function.ty).1);
    function
}

/// Checks all operations at `width` on the `rows` of operands.
fn check_rows(target: &Target, width: u32, operands: Operands, rows: impl Iterator<Item = [BigUint; 3]>) {
    let cx = Context::new(&spv::DIALECTS).unwrap();
    let mut before = Module::new(cx.clone());
    before.add_function(function(&cx, width, operands)).unwrap();
    let (mut after, rewriting) = (before.clone(), Rewriting::default());
    let pass = Pipeline::standard(target).pass("integers").unwrap().clone();
    pass.run(&mut after, &Session::new(target, &rewriting)).unwrap();
    verify(&after).unwrap();
    for body in after.functions().iter().flat_map(|function| &function.body) {
        let is_legal = |op| target.has_type(&cx, body.result_type(op)) && body.kind(op) != pseudo::JoinBits;
        assert!(body.root_ops().all(is_legal), "i{width} with {operands:?} is left illegal");
    }
    let word = |number: &BigUint, index| Datum::number(Type::I32, (number >> (32 * index)) & BigUint::from(u32::MAX));
    for row in rows {
        let words = row.iter().flat_map(|number| (0..width.div_ceil(64) * 2).map(move |index| word(number, index)));
        let [wanted, got] =
            [&before, &after].map(|module| call(module, &module.functions()[0], words.clone().collect()));
        let (Datum::Composite(wanted), Datum::Composite(got)) = (wanted, got) else { panic!("a struct is returned") };
        if let Some(wrong) = got.iter().zip(&wanted).position(|(got, wanted)| !got.refines(wanted)) {
            let body = before.functions()[0].body.as_ref().unwrap();
            let source = |value, operand| body.operands(body.defining_op(value).unwrap())[operand];
            let returned = body.operands(body.root_ops().last().unwrap())[0];
            let op = cx.display_op(body, body.defining_op(source(source(returned, wrong), 0)).unwrap());
            panic!("`{op}` of {row:x?} ({operands:?}) has the word {:x?}, not {:x?}", got[wrong], wanted[wrong]);
        }
    }
}

fn check(target: &Target, width: u32, operands: Operands, rows: usize) {
    let mut dice = fastrand::Rng::with_seed(width.into());
    let mut number = move || interesting(&mut dice, width) | BigUint::from(dice.u64(..)) << width;
    check_rows(target, width, operands, (0..rows).map(|_| [number(), number(), number()]));
}

#[test]
fn the_smallest_widths_are_right_for_all_operands() {
    for width in [2, 3] {
        let spare = 0x5a5a_5a5au32 << width;
        let row = |index: u32| {
            [index, index >> width, index * 3 + 1].map(|bits| BigUint::from((bits % (1 << width)) | spare))
        };
        check_rows(&Target::default(), width, Operands::Unknown, (0..1 << (2 * width)).map(row));
    }
}

#[test]
fn widths_around_64_bit_limbs_are_right() {
    for width in [17, 31, 33, 48, 63, 65, 96, 127, 128, 129, 208] {
        check(&Target::default(), width, Operands::Unknown, 12);
    }
}

#[test]
fn a_target_with_only_32_bit_integers_is_right() {
    for width in [8, 16, 33, 64, 80] {
        check(&without(&["Int8", "Int16", "Int64"]), width, Operands::Unknown, 12);
    }
    check(&with_32_bit_limbs(), 128, Operands::Unknown, 6);
}

#[test]
fn vulkan_forms_are_right() {
    for width in [8, 16, 32, 64, 100] {
        check(&Target::new(Environment::Vulkan), width, Operands::Unknown, 12);
    }
}

#[test]
fn forms_without_mul_hi_are_right() {
    let mut target = Target::default();
    target.avoid.extend(["ocl.u_mul_hi".into(), "ocl.s_mul_hi".into()]);
    for width in [8, 32, 64] {
        check(&target, width, Operands::Unknown, 12);
    }
}

#[test]
fn native_widths_get_what_drivers_lack() {
    let mut target = Target::default();
    target.extensions.push(ANY_WIDTH.into());
    target.wide_division = false;
    for width in [5, 48, 100, 128] {
        check(&target, width, Operands::Unknown, 12);
    }
}

#[test]
fn vectors_are_right_in_each_lane() {
    check(&Target::default(), 24, Operands::Vectors, 6);
    check(&Target::default(), 72, Operands::Vectors, 6);
    check(&without(&["Int16", "Int64"]), 64, Operands::Vectors, 3);
}

#[test]
fn what_is_known_of_operands_folds_rightly() {
    let extended =
        [(spv::UConvert, 64, 64), (spv::UConvert, 130, 20), (spv::UConvert, 70, 40), (spv::SConvert, 64, 32)];
    for (kind, first, second) in extended {
        check(&Target::default(), 136, Operands::Extended(kind, first, second), 8);
    }
    for (width, number) in [(128, 0), (128, 64), (100, -10), (100, 1 << 40), (24, 3), (24, -1)] {
        check(&Target::default(), width, Operands::Constant(number), 8);
    }
}

#[test]
fn very_wide_integers_overflow_floats_and_multiply_in_a_loop() {
    check(&Target::default(), 1100, Operands::Unknown, 1);
}

#[test]
fn long_division_corrects_a_digit_that_is_two_too_large() {
    let (dividend, divisor) = (0x7fff_ffff_u128 << 96, 0x8000_0000_ffff_ffff_ffff_ffff_u128);
    assert_eq!((dividend >> 64) / (divisor >> 64), dividend / divisor + 2);
    check_rows(&Target::default(), 128, Operands::Unknown, [[dividend, divisor, 0].map(BigUint::from)].into_iter());
}
