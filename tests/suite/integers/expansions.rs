//! Every expansion against the evaluator: each operation is interpreted before and after the pass.

use spirula::ir::{BigUint, Builder, Context, Function, Module, OpKind, Type, TypeKind, Value};
use spirula::passes::expression::with_code;
use spirula::passes::rewrite::Rewriting;
use spirula::passes::{Pipeline, Session};
use spirula::run::{Launch, Program};
use spirula::spv::{self, ocl, pseudo, storage_class};
use spirula::{Environment, Target};

use super::{ANY_WIDTH, interesting, with_32_bit_limbs, without};

#[rustfmt::skip]
const UNARY: &[OpKind] =
    &[spv::SNegate, spv::Not, spv::BitCount, spv::BitReverse, ocl::popcount, ocl::clz, ocl::ctz, ocl::s_abs, ocl::u_abs];
#[rustfmt::skip]
const BINARY: &[OpKind] = &[
    spv::IAdd, spv::ISub, spv::IMul,
    spv::BitwiseAnd, spv::BitwiseOr, spv::BitwiseXor, ocl::rotate, ocl::u_mul_hi, ocl::s_mul_hi,
    ocl::u_min, ocl::u_max, ocl::s_min, ocl::s_max, ocl::u_abs_diff, ocl::s_abs_diff,
    ocl::u_add_sat, ocl::s_add_sat, ocl::u_sub_sat, ocl::s_sub_sat, ocl::u_hadd, ocl::s_hadd, ocl::u_rhadd, ocl::s_rhadd,
];
#[rustfmt::skip]
const TERNARY: &[OpKind] = &[
    pseudo::FunnelShiftLeft, pseudo::FunnelShiftRight, ocl::u_mad_hi, ocl::s_mad_hi, ocl::u_mad_sat, ocl::s_mad_sat,
    ocl::bitselect,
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

/// The operations that are undefined for some operands, with others in the place of those.
fn partial_operations(builder: &mut Builder<'_>, operands: [Value; 3]) -> Vec<Value> {
    with_code(builder, |code| {
        let [a, b, c] = operands.map(|operand| code.term(operand));
        let divisor = b.unless(b.eq(0), 1);
        let overflows = a.eq(&(BigUint::from(1u8) << (a.width() - 1))) & divisor.eq(-1);
        let mut results = vec![a / divisor, a % divisor];
        results.extend([spv::SDiv, spv::SRem, spv::SMod].map(|kind| a.unless(overflows, 0).combine(kind, divisor)));
        for [clamp, least, most] in [[ocl::u_clamp, ocl::u_min, ocl::u_max], [ocl::s_clamp, ocl::s_min, ocl::s_max]] {
            results.push(code.op(clamp, a.ty, &[a.value, b.combine(least, c).value, b.combine(most, c).value]));
        }
        for float in [Type::F16, Type::F32, Type::F64] {
            for (there, back) in [(spv::ConvertUToF, spv::ConvertFToU), (spv::ConvertSToF, spv::ConvertFToS)] {
                let real = a.convert(there, float);
                let fraction = (real * 0.375).unless(real.test(spv::IsInf), 0.0);
                results.extend([real.bits(), fraction.convert(back, code.cx.scalar_type(a.ty))]);
            }
        }
        results.iter().map(|result| result.value).collect()
    })
}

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
    results.extend(partial_operations(builder, [a, b, c]));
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

/// A kernel that takes the 32-bit words of three operands, and stores the words of all results. The bits of the last
/// word past the width are left in the operands' spare bits, where they must do no harm. Also gives, for each word that is
/// stored, the operation behind it.
fn kernel(cx: &Context, width: u32, operands: Operands) -> (Function, Vec<String>) {
    let (ty, words) = (cx.int_type(width), width.div_ceil(64) as usize * 2);
    let pointer = cx.intern_type(TypeKind::TypedPointer(storage_class::CrossWorkgroup, Type::I32));
    let types = [vec![Type::I32; 3 * words], vec![pointer]].concat();
    let mut function = Function::new(cx.name("k"), cx.function_type(Type::VOID, &types));
    function.is_kernel = true;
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
    let mut writers = Vec::new();
    for result in all_operations(&mut builder, operands) {
        let writer = builder.body.defining_op(result).map(|op| cx.display_op(builder.body, op)).unwrap_or_default();
        with_code(&mut builder, |code| {
            for lane in code.term(result).lanes() {
                for offset in (0..lane.width()).step_by(32) {
                    let word = code.op(pseudo::ExtractBits, Type::I32, &[lane.value, cx.literal(offset)]);
                    let address = code.op(
                        spv::PtrAccessChain,
                        pointer,
                        &[parameters[3 * words], cx.literal(writers.len() as u32)],
                    );
                    code.effect(spv::Store, &[address.value, word.value]);
                    writers.push(writer.clone());
                }
            }
        });
    }
    builder.effect(spv::Return, &[]);
    (function, writers)
}

/// Checks all operations at `width` on the `rows` of operands.
fn check_rows(target: &Target, width: u32, operands: Operands, rows: impl Iterator<Item = [BigUint; 3]>) {
    let cx = Context::new(&spv::DIALECTS).unwrap();
    let mut before = Module::new(cx.clone());
    let (function, writers) = kernel(&cx, width, operands);
    before.add_function(function).unwrap();
    let (mut after, rewriting) = (before.clone(), Rewriting::default());
    let pass = Pipeline::standard(target).pass("integers").unwrap().clone();
    pass.run(&mut after, &Session::new(target, &rewriting)).unwrap();
    for body in after.functions().iter().flat_map(|function| &function.body) {
        let is_legal = |op| target.has_type(&cx, body.result_type(op)) && body.kind(op) != pseudo::JoinBits;
        assert!(body.root_ops().all(is_legal), "i{width} with {operands:?} is left illegal");
    }
    let programs = [before, after].map(|module| Program::interpret(module).unwrap());
    for row in rows {
        let words = |number: &BigUint| {
            number.to_u32_digits().into_iter().chain(std::iter::repeat(0)).take(width.div_ceil(64) as usize * 2)
        };
        let launch =
            row.iter().flat_map(words).fold(Launch::new("k"), Launch::value).buffer(&vec![0_u32; writers.len()]);
        let [wanted, got] =
            programs.each_ref().map(|program| program.run(&launch).unwrap().get::<u32>(launch.arguments.len() - 1));
        if let Some(wrong) = got.iter().zip(&wanted).position(|(got, wanted)| got != wanted) {
            panic!(
                "`{}` of {row:x?} ({operands:?}) has the word {:x}, not {:x}",
                writers[wrong], got[wrong], wanted[wrong]
            );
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
fn very_wide_integers_overflow_floats_and_multiply_in_functions() {
    check(&Target::default(), 1100, Operands::Unknown, 1);
}

#[test]
fn long_division_corrects_a_digit_that_is_two_too_large() {
    let divisor: BigUint = (BigUint::from(1u8) << 191) + (BigUint::from(1u8) << 128) - 1u8;
    let dividend: BigUint = BigUint::from(u64::MAX >> 1) << 192;
    assert_eq!((&dividend >> 128u32) / (&divisor >> 128u32), &dividend / &divisor + 2u8);
    check_rows(&Target::default(), 256, Operands::Unknown, [[dividend, divisor, BigUint::ZERO]].into_iter());
}
