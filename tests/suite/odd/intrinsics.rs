use spirula::Target;

use super::cases::{Cases, like, shape, splat};
use super::{kernel, lacking};
use crate::support::{Assembly, Launch, allowing, clang, compile, compile_for, run};

#[test]
fn integer_intrinsics_hold_on_booleans_and_other_widths() {
    let mut cases = Cases::default();
    for ty in ["<4 x i1>", "i7", "<5 x i16>", "i72"] {
        for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "clmul"] {
            cases.call(name, &[ty, ty], "", ty);
        }
        ["ctpop", "bitreverse"].into_iter().for_each(|name| cases.call(name, &[ty], "", ty));
        ["abs", "ctlz", "cttz"].into_iter().for_each(|name| cases.call(name, &[ty], ", i1 false", ty));
        ["fshl", "fshr"].into_iter().for_each(|name| cases.call(name, &[ty, ty, ty], "", ty));
        ["scmp", "ucmp"].into_iter().for_each(|name| cases.call(name, &[ty, ty], "", &like(ty, "i8")));
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let flag = like(ty, "i1");
            let pair = format!("{{{ty}, {flag}}}");
            let body = format!(
                "%p = call {pair} @llvm.{name}.with.overflow({ty} %a, {ty} %b); %x = extractvalue {pair} %p, 0;
                 %o = extractvalue {pair} %p, 1; %y = xor {ty} %x, {}; %r = select {flag} %o, {ty} %y, {ty} %x",
                splat(ty, -1)
            );
            cases.value(&[ty, ty], ty, &body);
        }
    }
    cases.check(&[Target::default()]);
}

#[test]
fn saturating_shifts_and_fixed_point_are_exact() {
    let mut cases = Cases::default();
    for ty in ["i8", "i32", "<8 x i16>"] {
        for sign in ["s", "u"] {
            let body =
                format!("%n = and {ty} %b, {}; %r = call {ty} @llvm.{sign}shl.sat({ty} %a, {ty} %n)", splat(ty, 7));
            cases.value(&[ty, ty], ty, &body);
            cases.call(&format!("{sign}mul.fix.sat"), &[ty, ty], ", i32 5", ty);
            for (name, dividend) in [("mul.fix", 7), ("div.fix", 4), ("div.fix.sat", 0)] {
                let shift = if sign == "s" { "ashr" } else { "lshr" };
                let body = format!(
                    "%x = {shift} {ty} %a, {}; %s = {shift} {ty} %b, {}; %y = or {ty} %s, {};
                     %r = call {ty} @llvm.{sign}{name}({ty} %x, {ty} %y, i32 3)",
                    splat(ty, dividend),
                    splat(ty, 4),
                    splat(ty, 1)
                );
                if name != "mul.fix" || ty == "i8" {
                    cases.value(&[ty, ty], ty, &body);
                }
            }
        }
    }
    cases.check(&[Target::default()]);
}

#[test]
fn float_intrinsics_keep_nans_zeros_and_infinities() {
    let mut cases = Cases::default();
    for ty in ["<16 x float>", "<5 x double>", "half"] {
        for name in ["fabs", "floor", "ceil", "trunc", "round", "rint", "roundeven"] {
            cases.call(name, &[ty], "", ty);
        }
        for name in ["minimum", "maximum", "minimumnum", "maximumnum", "copysign"] {
            cases.call(name, &[ty, ty], "", ty);
        }
        for integer in ["i1", "i8", "i24", "i32", "i64"] {
            ["fptosi.sat", "fptoui.sat"].into_iter().for_each(|name| cases.call(name, &[ty], "", &like(ty, integer)));
        }
        for mask in [0, 1, 2, 3, 4, 32, 60, 96, 144, 264, 504, 519, 682, 896, 1023] {
            cases.call("is.fpclass", &[ty], &format!(", i32 {mask}"), &like(ty, "i1"));
        }
        let integers = like(ty, "i32");
        if shape(ty).1 == "half" {
            continue;
        }
        let (parts, split) = (format!("{{{ty}, {ty}}}"), format!("{{{ty}, {integers}}}"));
        for member in 0..2 {
            cases.value(
                &[ty],
                ty,
                &format!("%p = call {parts} @llvm.modf({ty} %a); %r = extractvalue {parts} %p, {member}"),
            );
            let body = format!("%p = call {split} @llvm.frexp({ty} %a); %r = extractvalue {split} %p, {member}");
            cases.value(&[ty], [ty, &integers][member], &body);
        }
        let body = format!(
            "%n = srem {integers} %b, {}; %r = call {ty} @llvm.ldexp({ty} %a, {integers} %n)",
            splat(&integers, 300)
        );
        cases.value(&[ty, &integers], ty, &body);
    }
    cases.call("fptosi.sat", &["double"], "", "i100");
    cases.call("powi", &["<2 x float>"], ", i32 11", "<2 x float>");
    cases.call("fptoui.sat", &["float"], "", "i128");
    for name in ["lround", "llrint"] {
        let body = format!(
            "%m = call float @llvm.fabs(float %a); %fits = fcmp olt float %m, 1.0e9; %x = select i1 %fits, float %a, float 2.5;
             %r = call i64 @llvm.{name}(float %x)"
        );
        cases.value(&["float"], "i64", &body);
    }
    cases.check(&[Target::default()]);
}

/// Each call is of floats that the driver cannot know, and gives a float with the stated bits.
#[test]
fn floats_that_hosts_differ_on_follow_the_language_reference() {
    let upward = "metadata !\"round.upward\"";
    let calls = [
        ("minnum(float %zero, float %minus_zero)", 0x8000_0000_u32),
        ("minnum(float %minus_zero, float %zero)", 0x8000_0000),
        ("maxnum(float %zero, float %minus_zero)", 0),
        ("maxnum(float %minus_zero, float %zero)", 0),
        ("minnum(float %quiet, float %two)", 0x4000_0000),
        ("minimumnum(float %signalling, float %two)", 0x4000_0000),
        ("maximumnum(float %signalling, float %signalling)", 0x7fc0_0000),
        ("canonicalize(float %signalling)", 0x7fc0_0001),
        ("canonicalize(float %minus_zero)", 0x8000_0000),
        ("powi(float %two, i16 -2)", 0x3e80_0000),
        ("powi(float %two, i32 %two.bits)", 0x7f80_0000),
        ("ldexp(float %two, i64 4294967296)", 0x7f80_0000),
        ("arithmetic.fence(float %two)", 0x4000_0000),
        (&format!("fptrunc.round(double %near_two, {upward})"), 0x4000_0001),
        (&format!("experimental.constrained.sitofp(i32 %odd, {upward}, metadata !\"fpexcept.strict\")"), 0x4e80_0001),
        (
            "experimental.constrained.fadd(float %two, float %two, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")",
            0x4080_0000,
        ),
    ];
    let inputs = [
        ("zero", 0_u32),
        ("minus_zero", 0x8000_0000),
        ("two", 0x4000_0000),
        ("quiet", 0x7fc0_0000),
        ("signalling", 0x7f80_0001),
    ];
    let address = |name: &str, index| format!("%{name}.at = getelementptr float, ptr addrspace(1) %out, i32 {index}\n");
    let mut body = String::new();
    for (index, (name, _)) in inputs.iter().enumerate() {
        body += &format!("{}%{name} = load float, ptr addrspace(1) %{name}.at\n", address(name, index));
    }
    body += "%wide = fpext float %two to double\n%near_two = fadd double %wide, 1.0e-10\n";
    body += "%two.bits = bitcast float %two to i32\n%odd = or i32 %two.bits, 1\n";
    for (index, (call, _)) in calls.iter().enumerate() {
        body += &address(&format!("r{index}"), index);
        body += &format!("%r{index} = call float @llvm.{call}\nstore float %r{index}, ptr addrspace(1) %r{index}.at\n");
    }
    let mut buffer = inputs.map(|input| input.1).to_vec();
    buffer.resize(calls.len(), 0);
    let found = run(&compile(kernel("", &body)), Launch::new("k").buffer(&buffer)).get::<u32>(0);
    for ((call, expected), found) in calls.into_iter().zip(found) {
        assert_eq!(found, expected, "{call}");
    }
}

#[test]
fn copies_and_fills_touch_exactly_their_bytes() {
    let mut cases = Cases::default();
    let dynamic = "%n = and i8 %a, 63; %from = and i8 %b, 31; %to = and i8 %c, 31; %size = zext i8 %n to i32";
    for (size, align) in [("0", 1), ("3", 1), ("24", 8), ("34", 2), ("160", 4), ("165", 1), ("%size", 1)] {
        let setup = format!(
            "{dynamic}; %f = and i8 %from, -{align}; %t = and i8 %to, -{align}; %base = getelementptr i8, ptr1 %out, i32 16;
             %source = getelementptr i8, ptr1 %base, i8 %f; %target = getelementptr i8, ptr1 %base, i8 %t; %r = add i8 %a, 0"
        );
        let target = format!("ptr1 align {align} %target");
        for call in [
            format!("memcpy({target}, ptr1 align {align} %in"),
            format!("memmove({target}, ptr1 align {align} %source"),
            format!("memset({target}, i8 %b"),
            format!("memset({target}, i8 -85"),
        ] {
            cases.value(&["i8"; 3], "i8", &format!("{setup}; call void @llvm.{call}, i32 {size}, i1 false)"));
        }
    }
    cases.effect("call void @llvm.experimental.memset.pattern(ptr1 align 4 %out, i24 66051, i32 5, i1 false)");
    cases.effect(
        "%p = alloca [40 x i8], align 8; call void @llvm.lifetime.start(ptr %p);
         call void @llvm.memmove(ptr align 8 %p, ptr1 align 8 %in, i64 40, i1 false);
         %q = getelementptr i8, ptr %p, i32 3; %g = addrspacecast ptr %p to ptr addrspace(4);
         call void @llvm.memmove(ptr %q, ptr addrspace(4) %g, i64 33, i1 true);
         call void @llvm.memcpy(ptr1 %out, ptr %p, i64 40, i1 false); call void @llvm.lifetime.end(ptr %p)",
    );
    let masking = "%p = getelementptr i8, ptr1 %in, i32 77; %q = call ptr1 @llvm.ptrmask(ptr1 %p, i64 -16); %r = load i32, ptr1 %q";
    cases.value(&[], "i32", masking);
    cases.check(&[Target::default(), lacking(&["Int8", "Int16"])]);
}

#[test]
fn hints_are_kept_only_with_their_extension() {
    let source = kernel(
        "",
        "%x = load i32, ptr addrspace(1) %out\n%c = icmp ne i32 %x, 0\ncall void @llvm.assume(i1 %c)
         %e = call i32 @llvm.expect(i32 %x, i32 1)\n%k = call i1 @llvm.is.constant(i32 %x)
         %s = call i32 @llvm.objectsize(ptr addrspace(1) %out, i1 false, i1 true, i1 false)
         %r = select i1 %k, i32 0, i32 %s\n%t = add i32 %r, %e\nstore i32 %t, ptr addrspace(1) %out",
    );
    let (plain, hinted) = (compile(&source), compile_for(&allowing("+SPV_KHR_expect_assume"), &source));
    for instruction in ["OpAssumeTrueKHR", "OpExpectKHR"] {
        assert_eq!([&plain, &hinted].map(|output| Assembly::of(output).count(instruction)), [0, 1]);
    }
    assert_eq!(run(&plain, Launch::new("k").buffer(&[8_u32])).get::<u32>(0), [7]);
}

#[test]
fn clangs_spirv_builtins_read_the_work_item() {
    let source = "kernel void k(global uint *out) {
        out[__builtin_spirv_global_invocation_id(0)] = 10 * __builtin_spirv_workgroup_id(0) + __builtin_spirv_local_invocation_id(0);
    }";
    let module = compile(clang(source, &["--target=spirv64", "-O2"]));
    let launch = Launch::new("k").global_size(&[4]).local_size(&[2]).buffer(&[0_u32; 4]);
    assert_eq!(run(&module, launch).get::<u32>(0), [0, 1, 10, 11]);
}
