use super::{LOAD_PAIR, compile, kernel, outputs, store_all};
use crate::support::{self, HEADER};

type Row<T> = (&'static str, fn(T, T) -> bool);

/// Runs each row's instruction, whose result is an `i1`, on `%a` and `%b`, and compares with the row's function.
fn check_predicates<T: Copy + std::fmt::Debug>(prologue: &str, rows: &[Row<T>], values: &[(i32, T)]) {
    let lines =
        rows.iter().enumerate().map(|(at, (text, _))| format!("%p{at} = {text}\n%r{at} = zext i1 %p{at} to i32\n"));
    let stores = store_all((0..rows.len()).map(|at| format!("%r{at}")));
    let output = compile(&kernel(&format!("{LOAD_PAIR}{prologue}\n{}{stores}", lines.collect::<String>())));
    let pairs: Vec<_> = values.iter().flat_map(|&a| values.iter().map(move |&b| ([a.0, b.0], a.1, b.1))).collect();
    let inputs: Vec<&[i32]> = pairs.iter().map(|pair| &pair.0[..]).collect();
    for ((_, a, b), results) in pairs.iter().zip(outputs(&output, &inputs, rows.len())) {
        for ((text, expected), result) in rows.iter().zip(results) {
            assert_eq!(result, i32::from(expected(*a, *b)), "{text} of {a:?} and {b:?}");
        }
    }
}

#[test]
fn booleans_compute_as_one_bit_integers() {
    let rows: &[Row<i32>] = &[
        ("add i1 %a, %b", |a, b| (a + b) & 1 == 1),
        ("sub i1 %a, %b", |a, b| (a - b) & 1 == 1),
        ("mul i1 %a, %b", |a, b| a * b == 1),
        ("or i1 %a, %b", |a, b| a | b == 1),
        ("xor i1 %a, true", |a, _| a == 0),
        ("udiv i1 %a, true", |a, _| a == 1),
        ("urem i1 %a, true", |_, _| false),
        ("ashr i1 %a, false", |a, _| a == 1),
        ("icmp eq i1 %a, %b", |a, b| a == b),
        ("icmp ne i1 %a, %b", |a, b| a != b),
        ("icmp ult i1 %a, %b", |a, b| a < b),
        ("icmp ule i1 %a, %b", |a, b| a <= b),
        ("icmp ugt i1 %a, %b", |a, b| a > b),
        ("icmp uge i1 %a, %b", |a, b| a >= b),
        ("icmp slt i1 %a, %b", |a, b| -a < -b),
        ("icmp sle i1 %a, %b", |a, b| -a <= -b),
        ("icmp sgt i1 %a, %b", |a, b| -a > -b),
        ("icmp sge i1 %a, %b", |a, b| -a >= -b),
        ("fptosi float %signed to i1", |a, _| a == 1),
        ("fptoui float %unsigned to i1", |_, b| b == 1),
    ];
    let prologue = "%a = trunc i32 %x to i1\n%b = trunc i32 %y to i1\n%signed = sitofp i1 %a to float\n%unsigned = uitofp i1 %b to float";
    check_predicates(prologue, rows, &[(6, 0), (7, 1)]);
}

#[test]
fn float_comparisons_treat_nan_as_their_predicates_say() {
    let rows: &[Row<f32>] = &[
        ("fcmp false float %a, %b", |_, _| false),
        ("fcmp oeq float %a, %b", |a, b| a == b),
        ("fcmp ogt float %a, %b", |a, b| a > b),
        ("fcmp oge float %a, %b", |a, b| a >= b),
        ("fcmp olt float %a, %b", |a, b| a < b),
        ("fcmp ole float %a, %b", |a, b| a <= b),
        ("fcmp one float %a, %b", |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne())),
        ("fcmp ord float %a, %b", |a, b| a.partial_cmp(&b).is_some()),
        ("fcmp ueq float %a, %b", |a, b| a.partial_cmp(&b).is_none_or(|order| order.is_eq())),
        ("fcmp ugt float %a, %b", |a, b| a.partial_cmp(&b).is_none_or(|order| order.is_gt())),
        ("fcmp uge float %a, %b", |a, b| a.partial_cmp(&b).is_none_or(|order| order.is_ge())),
        ("fcmp ult float %a, %b", |a, b| a.partial_cmp(&b).is_none_or(|order| order.is_lt())),
        ("fcmp ule float %a, %b", |a, b| a.partial_cmp(&b).is_none_or(|order| order.is_le())),
        ("fcmp une float %a, %b", |a, b| a != b),
        ("fcmp uno float %a, %b", |a, b| a.partial_cmp(&b).is_none()),
        ("fcmp true float %a, %b", |_, _| true),
    ];
    let values = [-1.5, -0.0, 0.0, f32::NAN].map(|number: f32| (number.to_bits() as i32, number));
    check_predicates("%a = bitcast i32 %x to float\n%b = bitcast i32 %y to float", rows, &values);
}

#[test]
fn lanes_and_members_are_read_and_replaced() {
    let body = "%index = trunc i32 %y to i2
        %vector = insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 %x, i2 %index
        %shuffled = shufflevector <4 x i32> %vector, <4 x i32> zeroinitializer, <3 x i32> <i32 3, i32 poison, i32 4>
        %a = extractelement <3 x i32> %shuffled, i64 0
        %b = extractelement <3 x i32> %shuffled, i8 2
        %outside = extractelement <4 x i32> %vector, i32 9
        %frozen = freeze i32 %outside
        %c = sub i32 %frozen, %frozen
        %record = insertvalue { i8, [2 x i32] } { i8 1, [2 x i32] [i32 5, i32 6] }, i32 %x, 1, 0
        %is_odd = trunc i32 %y to i1
        %chosen = select i1 %is_odd, { i8, [2 x i32] } %record, { i8, [2 x i32] } zeroinitializer
        %d = extractvalue { i8, [2 x i32] } %chosen, 1, 0
        %e = extractvalue { i8, [2 x i32] } %chosen, 1, 1
        %lanes = select i1 %is_odd, <4 x i32> %vector, <4 x i32> zeroinitializer
        %f = extractelement <4 x i32> %lanes, i32 %y\n";
    let text = kernel(&format!("{LOAD_PAIR}{body}{}", store_all(["%a", "%b", "%c", "%d", "%e", "%f"])));
    let mut oldest = spirula::Target::default();
    oldest.max_version = spirula::spv::Version::V1_0;
    for output in [compile(&text), support::compile_for(&oldest, format!("{HEADER}{text}"))] {
        assert_eq!(outputs(&output, &[&[70, 3], &[70, 2]], 6), [[70, 0, 0, 70, 6, 70], [4, 0, 0, 0, 0, 0]]);
    }
}

#[test]
fn a_shift_may_take_an_amount_of_another_width() {
    let text = "spirula.ir 1
        kernel @k : fn(ptr<1>, i32) -> void body {
        ^entry(%p: ptr<1>, %amount: i32):
          %x = llvm.load(%p) : i64
          %y = spv.ShiftLeftLogical(%x, %amount) : i64
          llvm.store(%p, %y)
          llvm.return()
        }";
    let launch = support::Launch::new("k").buffer(&[3_u64]).value(40);
    assert_eq!(support::run(&support::compile(text), launch).get::<u64>(0), [3 << 40]);
}
