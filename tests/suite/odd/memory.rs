use spirula::{ErrorKind, Target};

use super::cases::Cases;
use super::{kernel, lacking};
use crate::support::{Argument, HEADER, Launch, allowing, compile, refusal, run};

fn targets() -> [Target; 5] {
    let native = allowing("+SPV_INTEL_arbitrary_precision_integers");
    [Target::default(), lacking(&["Int8"]), lacking(&["Int8", "Int16"]), lacking(&["Int64"]), native]
}

#[test]
fn accesses_touch_exactly_their_bytes() {
    let mut cases = Cases::default();
    for ty in [
        "i8",
        "i16",
        "i24",
        "i56",
        "i64",
        "i136",
        "<3 x i8>",
        "<5 x i16>",
        "<3 x i24>",
        "<16 x i1>",
        "<8 x i5>",
        "<2 x i64>",
    ] {
        for (offset, align) in [(16, 16), (3, 1), (6, 2)] {
            cases.effect(&format!(
                "%p = getelementptr i8, ptr1 %in, i32 {offset}; %q = getelementptr i8, ptr1 %out, i32 {offset};
                 %x = load {ty}, ptr1 %p, align {align}; %y = load {ty}, ptr1 %in, align 16; %r = add {ty} %x, %y;
                 store {ty} %r, ptr1 %q, align {align}"
            ));
        }
    }
    cases.check(&targets());
}

#[test]
fn odd_types_live_in_variables_and_aggregates() {
    let mut cases = Cases::default();
    for ty in ["i1", "i13", "i48", "<3 x i1>", "<5 x i8>"] {
        let (cell, cells) = (format!("{{i8, {ty}, [0 x i32], i16}}"), format!("[4 x {{i8, {ty}, [0 x i32], i16}}]"));
        let body = format!(
            "%cells = alloca {cells}; store {cells} zeroinitializer, ptr %cells; %i = and i8 %c, 3; %high = lshr i8 %c, 6;
             %j = trunc i8 %high to i3; %p = getelementptr {cells}, ptr %cells, i1 0, i8 %i, i32 1; store {ty} %a, ptr %p;
             %q = getelementptr {cell}, ptr %cells, i3 %j; %whole = load volatile {cell}, ptr %q;
             %x = extractvalue {cell} %whole, 1; %r = xor {ty} %x, %b"
        );
        cases.value(&[ty, ty, "i8"], ty, &body);
    }
    let body = "%i = and i32 %a, 7; %p = getelementptr {i32, [0 x i16]}, ptr1 %in, i32 0, i32 1, i32 %i; %r = load i16, ptr1 %p";
    cases.value(&["i32"], "i16", body);
    let body =
        "%base = getelementptr i8, ptr1 %in, i32 64; %p = getelementptr i32, ptr1 %base, i1 %a; %i = ashr i128 %b, 125;
        %q = getelementptr i24, ptr1 %p, i128 %i; %r = load i32, ptr1 %q";
    cases.value(&["i1", "i128"], "i32", body);
    let body = "%p = alloca i16; store i16 %a, ptr %p; %i = zext i1 %c to i32; %q = getelementptr i8, ptr %p, i32 %i;
        store i8 %b, ptr %q; %r = load i16, ptr %p";
    cases.value(&["i16", "i8", "i1"], "i16", body);
    cases.declare(
        "define internal i24 @second(ptr byval({i1, i24}) %p) noinline {
           %q = getelementptr {i1, i24}, ptr %p, i32 0, i32 1
           %x = load i24, ptr %q
           store volatile i24 0, ptr %q
           ret i24 %x
         }",
    );
    let body = "%p = alloca {i1, i24}; %q = getelementptr {i1, i24}, ptr %p, i32 0, i32 1; store i24 %a, ptr %q;
        %x = call i24 @second(ptr byval({i1, i24}) %p); %y = load i24, ptr %q; %r = add i24 %x, %y";
    cases.value(&["i24"], "i24", body);
    cases.check(&targets());
}

#[test]
fn initialisers_hold_odd_types_and_addresses() {
    let mut cases = Cases::default();
    cases.declare(
        "%entry = type {i1, i24, ptr addrspace(2), <5 x i16>, <8 x i3>, [2000 x i8], i40}
         @numbers = internal addrspace(2) constant [3 x i24] [i24 -2, i24 66051, i24 7]
         @entries = internal addrspace(2) constant [2 x %entry] [
           %entry {i1 true, i24 5, ptr addrspace(2) getelementptr ([3 x i24], ptr addrspace(2) @numbers, i64 0, i64 1),
                   <5 x i16> <i16 1, i16 2, i16 3, i16 4, i16 5>, <8 x i3> <i3 1, i3 2, i3 3, i3 4, i3 5, i3 6, i3 7, i3 0>,
                   [2000 x i8] zeroinitializer, i40 -3},
           %entry {i1 false, i24 -6, ptr addrspace(2) @numbers, <5 x i16> zeroinitializer, <8 x i3> splat (i3 5),
                   [2000 x i8] undef, i40 4294967296}]",
    );
    let field = |index| {
        format!("%i = zext i1 %a to i32; %p = getelementptr %entry, ptr addrspace(2) @entries, i32 %i, i32 {index}")
    };
    for (index, ty) in [(0, "i1"), (1, "i24"), (3, "<5 x i16>"), (4, "<8 x i3>"), (6, "i40")] {
        cases.value(&["i1"], ty, &format!("{}; %r = load {ty}, ptr addrspace(2) %p", field(index)));
    }
    cases.value(
        &["i1"],
        "i24",
        &format!("{}; %q = load ptr addrspace(2), ptr addrspace(2) %p; %r = load i24, ptr addrspace(2) %q", field(2)),
    );
    cases.check(&targets());
}

#[test]
fn offsets_are_the_data_layouts_where_a_driver_would_differ() {
    let body = |ty: &str| {
        format!(
            "@table = internal addrspace(2) constant [2 x {{i32, {ty}}}] [{{i32, {ty}}} {{i32 1, {ty} 2}}, {{i32, {ty}}} {{i32 3, {ty} 4}}]
             define spir_kernel void @k(ptr addrspace(1) %out, i32 %i) {{
               %p = getelementptr {{i32, {ty}}}, ptr addrspace(2) @table, i32 %i
               %pair = load {{i32, {ty}}}, ptr addrspace(2) %p
               %q = getelementptr {{i32, {ty}}}, ptr addrspace(1) %out, i32 %i
               store {{i32, {ty}}} %pair, ptr addrspace(1) %q
               ret void
             }}"
        )
    };
    let cases: [(_, _, &[u32]); 3] = [
        ("e-i64:32", "i64", &[9, 9, 9, 3, 4, 0, 9]),
        ("e-i64:64", "i128", &[9, 9, 9, 9, 9, 9, 3, 9, 4, 0, 0, 0, 9]),
        ("e-i64:64-i128:128", "i128", &[9, 9, 9, 9, 9, 9, 9, 9, 3, 9, 9, 9, 4, 0, 0, 0, 9]),
    ];
    for (layout, ty, expected) in cases {
        let module = compile(format!("target datalayout = \"{layout}\"\n{}", body(ty)));
        let launch = Launch::new("k").buffer(&vec![9_u32; expected.len()]).value(1_u32);
        assert_eq!(run(&module, launch).get::<u32>(0), expected, "{layout}");
    }
}

#[test]
fn kernel_arguments_keep_their_sizes() {
    let source = format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %out, i1 zeroext %a, i24 %b, i128 %c, <5 x i16> %d, ptr byval({{i1, i40}}) %e) {{
           %field = getelementptr {{i1, i40}}, ptr %e, i32 0, i32 1
           %f = load i40, ptr %field
           %x = select i1 %a, i24 %b, i24 0
           %p0 = insertvalue {{i128, <5 x i16>, i40, i24}} poison, i128 %c, 0
           %p1 = insertvalue {{i128, <5 x i16>, i40, i24}} %p0, <5 x i16> %d, 1
           %p2 = insertvalue {{i128, <5 x i16>, i40, i24}} %p1, i40 %f, 2
           %p3 = insertvalue {{i128, <5 x i16>, i40, i24}} %p2, i24 %x, 3
           store {{i128, <5 x i16>, i40, i24}} %p3, ptr addrspace(1) %out
           ret void
         }}"
    );
    let bytes = |first: u8, count: u8| (first..first + count).collect::<Vec<u8>>();
    let arguments = [bytes(1, 1), bytes(10, 4), bytes(20, 16), bytes(40, 16), bytes(60, 16)];
    let launch =
        arguments.into_iter().map(Argument::Value).fold(Launch::new("k").buffer(&[0_u8; 48]), Launch::argument);
    let expected =
        [bytes(20, 16), bytes(40, 10), vec![0; 6], bytes(68, 5), vec![0; 3], bytes(10, 3), vec![0; 5]].concat();
    assert_eq!(run(&compile(&source), launch).get::<u8>(0), expected);
    assert!(refusal(&lacking(&["Int8"]), &source).message().contains("kernel argument"));
}

#[test]
fn long_tables_are_nested() {
    const LENGTH: u32 = 65_533;
    let entries: Vec<String> = (0..LENGTH).map(|index| format!("i16 {}", index % 251)).collect();
    let ty = format!("{{i8, [{LENGTH} x i16], i32}}");
    let table = format!(
        "@table = internal addrspace(2) constant {ty} {{i8 1, [{LENGTH} x i16] [{}], i32 77}}",
        entries.join(", ")
    );
    let body = format!(
        "%id = call spir_func i64 @_Z13get_global_idj(i32 0)\n%slot = getelementptr i32, ptr addrspace(1) %out, i64 %id
         %i = load i32, ptr addrspace(1) %slot\n%p = getelementptr {ty}, ptr addrspace(2) @table, i32 0, i32 1, i32 %i
         %x = load i16, ptr addrspace(2) %p\n%r = zext i16 %x to i32\nstore i32 %r, ptr addrspace(1) %slot"
    );
    let module = compile(kernel(&format!("{table}\ndeclare spir_func i64 @_Z13get_global_idj(i32)"), &body));
    let indices = [0, 32_767, 32_768, LENGTH - 1, LENGTH];
    let found = run(&module, Launch::new("k").global_size(&[5]).buffer(&indices)).get::<u32>(0);
    assert_eq!(found, [0, 32_767 % 251, 32_768 % 251, (LENGTH - 1) % 251, 77]);
}

#[test]
fn an_access_past_the_limit_is_refused() {
    let error = refusal(&Target::default(), kernel("", "store [4000000 x i1] zeroinitializer, ptr addrspace(1) %out"));
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}
