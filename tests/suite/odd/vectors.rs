use spirula::Target;

use super::cases::{Cases, like, shape, splat};
use super::lacking;

fn targets() -> [Target; 2] {
    [Target::default(), lacking(&["Vector16"])]
}

fn list(numbers: impl Iterator<Item = usize>) -> String {
    format!("<{}>", numbers.map(|number| format!("i32 {number}")).collect::<Vec<_>>().join(", "))
}

#[test]
fn vectors_of_any_length_compute_and_permute() {
    let (mut cases, mut dice) = (Cases::default(), fastrand::Rng::with_seed(5));
    for ty in ["<1 x i32>", "<5 x i16>", "<7 x i64>", "<23 x i8>", "<32 x i32>", "<11 x i1>", "<5 x i128>"] {
        let ((Some(lanes), element), flags) = (shape(ty), like(ty, "i1")) else { unreachable!() };
        let body = format!(
            "%s = add {ty} %a, %b; %l = icmp slt {ty} %s, %c; %r = select {flags} %l, {ty} %s, {ty} {}",
            splat(ty, 1)
        );
        cases.value(&[ty, ty, ty], ty, &body);
        cases.value(&[ty, ty, "i1"], ty, &format!("%r = select i1 %c, {ty} %a, {ty} %b"));
        cases.value(&[ty, "i8"], element, &format!("%i = urem i8 %b, {lanes}; %r = extractelement {ty} %a, i8 %i"));
        let body = format!(
            "%i = urem i64 %c, {lanes}; %x = insertelement {ty} %a, {element} %b, i32 {}; %y = extractelement {ty} %a, i32 {};
             %r = insertelement {ty} %x, {element} %y, i64 %i",
            lanes / 2,
            lanes - 1
        );
        cases.value(&[ty, element, "i64"], ty, &body);
        for length in [1, 4, 13] {
            let mask = list((0..length).map(|_| dice.usize(..2 * lanes)));
            let body = format!("%r = shufflevector {ty} %a, {ty} %b, <{length} x i32> {mask}");
            cases.value(&[ty, ty], &format!("<{length} x {element}>"), &body);
        }
    }
    cases.declare(
        "define internal {<5 x i32>, [0 x i8], i8} @step(<5 x i32> %v, [0 x i8] %none) noinline {
           %w = mul <5 x i32> %v, <i32 1, i32 2, i32 3, i32 4, i32 5>
           %p = insertvalue {<5 x i32>, [0 x i8], i8} {<5 x i32> poison, [0 x i8] poison, i8 1}, <5 x i32> %w, 0
           %q = insertvalue {<5 x i32>, [0 x i8], i8} %p, [0 x i8] %none, 1
           ret {<5 x i32>, [0 x i8], i8} %q
         }",
    );
    let body =
        "br label %loop; loop:; %i = phi i32 [0, %entry], [%n, %loop]; %v = phi <5 x i32> [%a, %entry], [%r, %loop];
        %p = call {<5 x i32>, [0 x i8], i8} @step(<5 x i32> %v, [0 x i8] zeroinitializer);
        %r = extractvalue {<5 x i32>, [0 x i8], i8} %p, 0; %n = add i32 %i, 1; %more = icmp ult i32 %n, 3;
        br i1 %more, label %loop, label %end; end:";
    cases.value(&["<5 x i32>"], "<5 x i32>", body);
    cases.check(&targets());
}

#[test]
fn bitcasts_go_between_any_shapes_of_one_size() {
    let mut cases = Cases::default();
    let groups: [&[&str]; 5] = [
        &["i1", "<1 x i1>"],
        &["i32", "<32 x i1>", "<1 x i32>", "<8 x i4>"],
        &["i48", "<3 x i16>", "<2 x i24>", "<6 x i8>", "<16 x i3>"],
        &["<5 x i32>", "<10 x i16>", "<4 x i40>", "i160"],
        &["<4 x i64>", "<32 x i8>", "<2 x i128>"],
    ];
    for group in groups {
        for (from, to) in
            group.iter().flat_map(|from| group.iter().map(move |to| (from, to))).filter(|pair| pair.0 != pair.1)
        {
            // The arithmetic keeps the casts from cancelling with the loads and stores.
            let body = format!("%x = add {from} %a, %b; %y = bitcast {from} %x to {to}; %r = add {to} %y, %c");
            cases.value(&[from, from, to], to, &body);
        }
    }
    cases.value(
        &["<6 x float>"],
        "<3 x double>",
        "%x = fneg <6 x float> %a; %r = bitcast <6 x float> %x to <3 x double>",
    );
    cases.value(&["<16 x i1>"], "half", "%r = bitcast <16 x i1> %a to half");
    cases.check(&targets());
}

#[test]
fn intrinsics_work_across_lanes() {
    let mut cases = Cases::default();
    for ty in ["<1 x i16>", "<4 x i1>", "<7 x i1>", "<19 x i32>"] {
        for name in ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"] {
            cases.call(&format!("vector.reduce.{name}"), &[ty], "", shape(ty).1);
        }
    }
    for (ordered, extreme) in [("fadd", "fminimum"), ("fmul", "fmaximum")] {
        cases.call(&format!("vector.reduce.{ordered}"), &["float", "<5 x float>"], "", "float");
        cases.call(&format!("vector.reduce.{extreme}"), &["<3 x float>"], "", "float");
    }
    let (six, mask) = ("<6 x i32>", "<6 x i1>");
    cases.call("vector.reverse", &[six], "", six);
    cases.call("vector.extract", &[six], ", i64 3", "<3 x i32>");
    cases.call("vector.insert", &[six, "<2 x i32>"], ", i64 2", six);
    cases.call("vector.splice.left", &["<8 x i32>"; 2], ", i32 3", "<8 x i32>");
    cases.call("vector.splice.right", &["<8 x i32>"; 2], ", i32 3", "<8 x i32>");
    cases.call("vector.interleave2", &[six, six], "", "<12 x i32>");
    cases.call("stepvector", &[], "", six);
    cases.call("experimental.cttz.elts", &["<8 x i1>"], ", i1 false", "i32");
    cases.call("experimental.vector.compress", &["<8 x i32>", "<8 x i1>", "<8 x i32>"], "", "<8 x i32>");
    cases.call("experimental.vector.extract.last.active", &["<4 x i32>", "<4 x i1>", "i32"], "", "i32");
    cases.call("matrix.transpose", &[six], ", i32 2, i32 3", six);
    cases.call("matrix.multiply", &[six, "<12 x i32>"], ", i32 2, i32 3, i32 4", "<8 x i32>");
    let body = "%p = alloca <12 x i32>; store <12 x i32> %a, ptr %p;
        call void @llvm.matrix.column.major.store(<6 x i32> %b, ptr %p, i64 4, i1 false, i32 3, i32 2);
        %r = call <6 x i32> @llvm.matrix.column.major.load(ptr %p, i64 5, i1 false, i32 2, i32 3)";
    cases.value(&["<12 x i32>", six], six, body);
    cases.value(&["i8", "i8"], mask, "%r = call <6 x i1> @llvm.get.active.lane.mask(i8 %a, i8 %b)");
    let strands = "{<3 x i32>, <3 x i32>}";
    cases.value(
        &[six],
        "<3 x i32>",
        &format!("%p = call {strands} @llvm.vector.deinterleave2({six} %a); %r = extractvalue {strands} %p, 1"),
    );
    let body = "%x = call <8 x i32> @llvm.vp.smax(<8 x i32> %a, <8 x i32> %b, <8 x i1> %c, i32 4);
        %r = call i32 @llvm.vp.reduce.add(i32 7, <8 x i32> %x, <8 x i1> %c, i32 4)";
    cases.value(&["<8 x i32>", "<8 x i32>", "<8 x i1>"], "i32", body);
    cases.check(&targets());
}

#[test]
fn masked_accesses_touch_only_enabled_lanes() {
    let mut cases = Cases::default();
    for ty in ["<1 x i64>", "<4 x i16>", "<5 x i32>"] {
        let (mask, pointers, indices) = (like(ty, "i1"), like(ty, "ptr1"), like(ty, "i8"));
        let addresses = |base| {
            let element = shape(ty).1;
            format!(
                "%i = and {indices} %c, {}; %p = getelementptr {element}, ptr1 {base}, {indices} %i",
                splat(&indices, 15)
            )
        };
        for (name, address) in [("load", "ptr1 align 8 %from"), ("gather", &format!("{pointers} align 2 %p"))] {
            let call = format!("%r = call {ty} @llvm.masked.{name}({address}, {mask} %b, {ty} %a)");
            let body = format!("%from = getelementptr i8, ptr1 %in, i32 128; {}; {call}", addresses("%from"));
            cases.value(&[ty, &mask, &indices], ty, &body);
        }
        for (name, address) in [("store", "ptr1 align 8 %to"), ("scatter", &format!("{pointers} align 2 %p"))] {
            let call = format!("call void @llvm.masked.{name}({ty} %a, {address}, {mask} %b); %r = add i8 0, 0");
            let body = format!("%to = getelementptr i8, ptr1 %out, i32 16; {}; {call}", addresses("%to"));
            cases.value(&[ty, &mask, &indices], "i8", &body);
        }
    }
    let body = "%p = alloca [5 x i16]; store <5 x i16> %c, ptr %p, align 2;
        call void @llvm.masked.compressstore(<5 x i16> %a, ptr align 2 %p, <5 x i1> %b); %m = xor <5 x i1> %b, splat (i1 true);
        %r = call <5 x i16> @llvm.masked.expandload(ptr %p, <5 x i1> %m, <5 x i16> %a)";
    cases.value(&["<5 x i16>", "<5 x i1>", "<5 x i16>"], "<5 x i16>", body);
    // The disabled lanes are null pointers.
    let body = "%p = getelementptr {i8, i24}, ptr1 %in, <3 x i64> <i64 1, i64 5, i64 2>, i32 1;
        %q = select <3 x i1> %a, <3 x ptr1> %p, <3 x ptr1> zeroinitializer; %slot = alloca <3 x ptr1>;
        store <3 x ptr1> %q, ptr %slot; %back = load volatile <3 x ptr1>, ptr %slot;
        %turned = shufflevector <3 x ptr1> %back, <3 x ptr1> poison, <3 x i32> <i32 2, i32 0, i32 1>;
        %m = icmp ne <3 x ptr1> %turned, zeroinitializer;
        %r = call <3 x i32> @llvm.masked.gather(<3 x ptr1> align 4 %turned, <3 x i1> %m, <3 x i32> splat (i32 9))";
    cases.value(&["<3 x i1>"], "<3 x i32>", body);
    cases.check(&targets());
}
