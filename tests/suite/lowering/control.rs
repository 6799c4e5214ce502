use super::{LOAD_PAIR, compile, kernel, outputs, store_all};
use crate::support::{self, Assembly, Launch};

#[test]
fn blocks_come_in_any_order_and_edges_may_repeat() {
    let body = "br label %choose
        join:
          %r = phi i32 [%doubled, %choose], [%doubled, %choose], [%y, %both], [%y, %both], [9, %dead]
          store i32 %r, ptr addrspace(1) %out
          br label %end
        dead:
          %itself = add i32 %itself, 1
          br label %join
        both:
          %is_odd = trunc i32 %y to i1
          br i1 %is_odd, label %join, label %join
        choose:
          %doubled = shl i32 %y, 1
          switch i32 %x, label %both [i32 1, label %join i32 2, label %join]
        end:";
    let output = compile(&kernel(&format!("{LOAD_PAIR}{body}")));
    assert_eq!(outputs(&output, &[&[1, 5], &[2, 6], &[3, 7]], 1), [[10], [12], [7]]);
}

#[test]
fn a_switch_on_a_boolean_is_a_branch() {
    let body = "%bit = trunc i32 %x to i1\nswitch i1 %bit, label %set [i1 false, label %end]\nset:\nstore i32 %y, ptr addrspace(1) %out\nbr label %end\nend:";
    assert_eq!(outputs(&compile(&kernel(&format!("{LOAD_PAIR}{body}"))), &[&[0, 5], &[1, 5]], 1), [[0], [5]]);
}

#[test]
fn a_switch_too_long_for_one_instruction_becomes_several() {
    let cases: String = (0..17_000).map(|case| format!("i32 {}, label %hit\n", 3 * case)).collect();
    let body =
        format!("switch i32 %x, label %end [{cases}]\nhit:\nstore i32 %y, ptr addrspace(1) %out\nbr label %end\nend:");
    let output = compile(&kernel(&format!("{LOAD_PAIR}{body}")));
    assert_eq!(Assembly::of(&output).count("OpSwitch"), 2);
    assert_eq!(outputs(&output, &[&[3, 5], &[50_997, 6], &[50_998, 7]], 1), [[5], [6], [0]]);
}

#[test]
fn a_kernel_can_be_called() {
    let inner = "define spir_kernel void @inner(ptr addrspace(1) %out, i32 %x) {\nstore i32 %x, ptr addrspace(1) %out\nret void\n}\n";
    let output = compile(&(kernel("call spir_func void @inner(ptr addrspace(1) %out, i32 8)") + inner));
    let launches = [Launch::new("inner").buffer(&[0]).value(3), Launch::new("k").buffer(&[0]).buffer(&[0])];
    let results = support::run_all(&output.bytes(), &launches);
    assert_eq!((results[0].get::<i32>(0), results[1].get::<i32>(1)), (vec![3], vec![8]));
}

#[test]
fn a_struct_passed_by_value_is_a_copy() {
    let callee = "define internal spir_func i32 @f(ptr byval({ i32, i32 }) %p) noinline {
        %old = load i32, ptr %p\nstore i32 0, ptr %p\nret i32 %old\n}\n";
    let body = "%p = alloca { i32, i32 }\nstore i32 %x, ptr %p\n%a = call spir_func i32 @f(ptr byval({ i32, i32 }) %p)\n%b = load i32, ptr %p\n";
    let output = compile(&(kernel(&format!("{LOAD_PAIR}{body}{}", store_all(["%a", "%b"]))) + callee));
    assert_eq!(outputs(&output, &[&[4, 0]], 2), [[4, 4]]);
}

#[test]
fn what_clang_makes_runs_the_same_at_every_level() {
    let source = include_str!("../../inputs/lowering/records.cl");
    let collatz = |mut n: i32| {
        std::iter::from_fn(|| (n != 1).then(|| n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 })).count() as i32
    };
    let expected: Vec<i32> = (0..8).map(|id| collatz(8 - id) * [3, 1, 4, 1][id as usize % 4] + 100 * id).collect();
    for flags in [&["-O0"][..], &["-O2"], &["-O2", "-g"], &["-O0", "--target=spirv64"]] {
        let launch = Launch::new("k").global_size(&[8]).local_size(&[8]).buffer(&[0; 8]);
        assert_eq!(
            support::run(&support::compile(support::clang(source, flags)), launch).get::<i32>(0),
            expected,
            "{flags:?}"
        );
    }
    for triple in ["--target=spir", "--target=spirv32"] {
        let assembly = Assembly::of(&support::compile(support::clang(source, &[triple])));
        assert!(assembly.has("OpMemoryModel Physical32"), "{triple}");
    }
}
