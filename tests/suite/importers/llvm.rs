//! LLVM assembly and bitcode.

use spirula::{Compiler, ErrorKind, Target};

use super::{FEATURES, assert_in_order, check_block_order, check_keywords, convert, expected_features, imported};
use crate::support::{Launch, clang, compile, refusal, run};

#[test]
fn assembly_and_bitcode_keep_every_feature() {
    let text = imported(&Compiler::default(), FEATURES);
    assert_in_order(&text, expected_features(&["=>", "=>>"]));
    assert_eq!(imported(&Compiler::default(), convert("llvm-as-22", FEATURES)), text);
}

#[test]
fn keywords_keep_their_meaning() {
    check_keywords(String::into_bytes);
}

#[test]
fn blocks_may_come_in_any_order() {
    check_block_order(|text| text.into());
}

#[test]
fn a_kernel_may_call_a_kernel_as_older_clang_does() {
    let output = compile(
        "define spir_kernel void @inner(ptr addrspace(1) %p) { store i32 5, ptr addrspace(1) %p\n ret void }
         define spir_kernel void @outer(ptr addrspace(1) %p) {
           call spir_kernel void @inner(ptr addrspace(1) %p)
           ret void
         }",
    );
    assert_eq!(run(&output, Launch::new("outer").buffer(&[0_u32])).get::<u32>(0), [5]);
}

#[test]
fn metadata_annotations_and_linkage_are_kept() {
    let source = r#"
        @llvm.global.annotations = appending global [1 x { ptr, ptr }] [{ ptr, ptr } { ptr @f, ptr @note }]
        @note = private constant [3 x i8] c"hi\00"
        @elsewhere = available_externally global i32 1
        @__unnamed_3 = global i8 0
        @0 = internal global i8 1
        define available_externally void @f() !my.kind !0 { ret void }
        !named = !{!0}
        !0 = distinct !{!0, null, !"text", i1 true, i32 -1, i128 5, ptr @f, !{}}"#;
    let node = r#"[unit, unit, "text", 1, -1, const(5:i128), const(@f:ptr<0>), []]"#;
    let text = imported(&Compiler::default(), source);
    assert_in_order(
        &text,
        [
            "global @elsewhere : i32 at ptr<0>\n",
            "@__unnamed_3_ ",
            "function internal @f",
            "annotations = [\"hi\"]",
            "my.kind = ",
        ],
    );
    assert_in_order(&text, [node]);
}

#[test]
fn an_error_is_placed_by_debug_info_or_else_by_its_instruction() {
    let source = "kernel void k(global int *p) {\n  *p = 1;\n    __asm__(\"nop\");\n}";
    let error = refusal(&Target::default(), clang(source, &["-g"]));
    let place = error.place().unwrap();
    assert!(place.file.ends_with(".cl"), "{error}");
    assert_eq!((place.line, place.column), (3, 5));
    assert_in_order(
        &refusal(&Target::default(), clang(source, &[])).to_string(),
        ["inline assembly", "in: @", "at: call void asm"],
    );
}

#[test]
fn only_debug_info_gives_lines() {
    super::check_lines(|bitcode| bitcode);
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    let error = refusal(&Target::default(), "define void @f() {\n  %x = add i32 1, %y\n  ret void\n}");
    assert_eq!((error.kind(), error.place().unwrap().to_string()), (ErrorKind::Syntax, "input:2:19".into()));
    assert!(error.message().contains("'%y'"), "{error}");
}

#[test]
fn broken_debug_info_is_left_out() {
    let source = r#"define void @f() { ret void, !dbg !1 }
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !"Debug Info Version", i32 3}
        !1 = !DILocation(line: 4, scope: !0)"#;
    assert!(imported(&Compiler::default(), source).contains("llvm.return()\n"));
}

/// Enough functions for bitcode that several threads read, and then `last`.
fn large_module(last: &str) -> String {
    let function = |n: u64| {
        let steps: String = (0..40)
            .map(|i| {
                format!("%v{} = xor i64 %v{i}, {}\n", i + 1, (n * 40 + i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1)
            })
            .collect();
        format!(
            "define i64 @f{n}(i64 %v0) !own !{} {{\n{steps} %a = call i64 @llvm.bswap.i64(i64 %v40)
             store i64 %a, ptr addrspace(1) @g\n br label %next
             next: %r = call i64 @f{}(i64 %a)\n ret i64 %r }}\n",
            n % 2,
            n * 7 % 300
        )
    };
    let functions: String = (0..300).map(function).collect();
    format!("@g = addrspace(1) global i64 0\n{functions}{last}\n!0 = !{{!1, i32 0}}\n!1 = !{{!0, i32 1}}")
}

#[test]
fn large_bitcode_gives_the_module_of_its_assembly_on_any_number_of_threads() {
    let source = large_module("@copy = alias i64 (i64), ptr @f5");
    let bitcode = convert("llvm-as-22", &source);
    assert!(bitcode.len() > 3 << 16);
    let printed = |bytes: &[u8]| Compiler::default().import("input", bytes).unwrap().to_string();
    let expected = printed(source.as_bytes());
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| printed(&bitcode)) == expected, "{threads} threads");
    }
}

#[test]
fn large_bitcode_may_hold_loops_and_debug_records_without_a_version() {
    let function = |n| {
        format!(
            "define i32 @loop{n}(i32 %x) !dbg !{n} {{ entry: br label %head
             head: %i = phi i32 [ %x, %entry ], [ %next, %head ]
             %next = add i32 %i, 1
             #dbg_value(i32 %next, !DILocalVariable(scope: !{n}), !DIExpression(), !DILocation(scope: !{n}))
             %done = icmp eq i32 %next, {n}
             br i1 %done, label %exit, label %head
             exit: ret i32 %i }}
             !{n} = distinct !DISubprogram(unit: !2)\n"
        )
    };
    let unit = r#"!llvm.dbg.cu = !{!2}
        !2 = distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "a.c", directory: ""))"#;
    let source = large_module(&((10..30).map(function).collect::<String>() + unit));
    let bitcode = convert("llvm-as-22 --disable-auto-upgrade-debug-info", &source);
    assert!(imported(&Compiler::default(), bitcode) == imported(&Compiler::default(), &source));
}

#[test]
fn a_value_is_found_at_any_distance_before_or_after_its_use() {
    for distance in [1, 2, 31, 32, 33, 34, 100] {
        let steps: String = (0..distance).map(|i| format!("%v{} = add i32 %v{i}, 1\n", i + 1)).collect();
        let late = format!("late: %v0 = mul i32 %x, 3\n{steps} %near = sub i32 %v{distance}, %v0\n br label %early\n");
        let early = "early: %far = xor i32 %near, %v0\n %sum = add i32 %far, %x\n ret i32 %sum\n";
        let check = |first: &str, second: &str| {
            let source = format!("define i32 @f(i32 %x) {{ br label %late\n{first}{second}}}");
            let module = Compiler::default().import("input", source.as_bytes()).unwrap();
            let body = module.functions()[0].body.as_ref().unwrap();
            let only = |kind| body.root_ops().find(|&op| body.kind(op) == kind).unwrap();
            let [product, difference, far] = [spirula_llvm::Mul, spirula_llvm::Sub, spirula_llvm::Xor].map(only);
            assert_eq!(body.operands(product)[0], body.parameters()[0]);
            assert_eq!(body.operands(difference)[1], body.first_result(product));
            assert_eq!(body.operands(far), [difference, product].map(|op| body.first_result(op)));
        };
        check(&late, early);
        check(early, &late);
    }
}

#[test]
fn a_module_of_many_pieces_has_the_same_words_and_bytes() {
    let store = "store volatile i32 1, ptr addrspace(1) %p\n".repeat(1500);
    let kernel = |n| format!("define spir_kernel void @k{n}(ptr addrspace(1) %p) {{\n{store} ret void }}\n");
    let output = Compiler::default().compile("input", (0..5).map(kernel).collect::<String>().as_bytes()).unwrap();
    assert!(output.words().iter().flat_map(|word| word.to_le_bytes()).eq(output.bytes()));
    assert_eq!(output.assembly().unwrap().matches("OpStore").count(), 5 * 1500);
}

#[test]
fn large_bitcode_is_verified() {
    let source = large_module("define i32 @bad() { %a = add i32 %b, 1\n %b = add i32 1, 1\n ret i32 %a }");
    let error = refusal(&Target::default(), convert("llvm-as-22 --disable-verify", source));
    assert_in_order(&error.to_string(), ["does not dominate", "in: @bad"]);
}
