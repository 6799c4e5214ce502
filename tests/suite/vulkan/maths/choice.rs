//! When the device's instruction is used, and when the library's function.

use spirula::{Compiler, Target};

use super::SPECIAL;
use crate::support::{Assembly, HEADER, Launch, clang};
use crate::vulkan::{Shader, narrow_target};

fn portable() -> Target {
    Target::new(spirula::Environment::Vulkan)
}

/// A kernel that stores what `instruction` makes of `%x`.
fn kernel(ty: &str, instruction: &str) -> String {
    format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %out, {ty} %x) {{
          %y = {instruction}
          store {ty} %y, ptr addrspace(1) %out
          ret void
        }}"
    )
}

fn calls(target: &Target, input: impl AsRef<[u8]>) -> usize {
    Assembly::of(&Shader::new(target, input).output).count("OpFunctionCall")
}

#[test]
fn afn_or_the_profile_gives_a_function_to_the_device() {
    let profile = "environment = 'vulkan'\naccurate = ['glsl.Sin', 'glsl.Sqrt', 'spv.FDiv']";
    let vouched = Target::from_toml("vouched.toml", profile).unwrap();
    // The calls without either, with `afn`, and with the profile.
    let cases = [
        ("float", "call FLAG float @llvm.sin.f32(float %x)", [1, 0, 0]),
        ("float", "call FLAG float @llvm.exp.f32(float %x)", [1, 0, 1]),
        ("float", "call FLAG float @llvm.pow.f32(float %x, float %x)", [1, 0, 1]),
        ("float", "call FLAG float @llvm.sqrt.f32(float %x)", [1, 0, 0]),
        ("double", "call FLAG double @llvm.sin.f64(double %x)", [1, 1, 1]),
        ("double", "call FLAG double @llvm.sqrt.f64(double %x)", [1, 0, 0]),
        ("double", "fdiv FLAG double 3.0, %x", [1, 0, 0]),
        ("float", "fdiv FLAG float 3.0, %x", [0, 0, 0]),
    ];
    for (ty, instruction, expected) in cases {
        let [strict, quick] = ["", "afn"].map(|flag| kernel(ty, &instruction.replace("FLAG", flag)));
        let counts = [calls(&portable(), &strict), calls(&portable(), quick), calls(&vouched, &strict)];
        assert_eq!(counts, expected, "{instruction}");
    }
}

#[test]
fn native_and_half_functions_are_the_devices() {
    let terms = "cos(x) divide(x,y) exp(x) exp2(x) exp10(x) log(x) log2(x) log10(x) powr(x,y) recip(x) rsqrt(x) sin(x) \
        sqrt(x) tan(x)";
    let sum: String = terms.split(' ').map(|term| format!(" + native_{term} + half_{term}")).collect();
    let source = format!("kernel void k(global float *out, float x, float y) {{ *out = {sum}; }}");
    assert_eq!(calls(&portable(), clang(&source, &["-O1"])), 0);
}

#[test]
fn explanations_show_the_choice() {
    let explain = |instruction| {
        let compiler = Compiler::new(portable()).with_explanations(true);
        let output = compiler.compile("input", kernel("float", instruction).as_bytes()).unwrap();
        output.notes().iter().map(|note| note.message.as_str()).collect::<String>()
    };
    assert!(explain("call afn float @llvm.cos.f32(float %x)").contains("rewritten by glsl-cos"));
    assert!(explain("call float @llvm.cos.f32(float %x)").contains("ocl.cos of f32 calls @spirula.cos.f32"));
}

#[test]
fn a_function_is_there_once_and_needs_no_other_types() {
    let source = "kernel void a(global float4 *p) { p[0] = sin(p[0]) + sin(p[1]); }
        kernel void b(global float *p) { *p = sin(*p); }";
    let shader = Shader::new(&narrow_target(), clang(source, &["-O1"]));
    let assembly = Assembly::of(&shader.output);
    assert_eq!(["OpFunctionEnd", "OpFunctionCall", "OpTypeFloat"].map(|pattern| assembly.count(pattern)), [3, 9, 1]);
    let angles = [1e30_f32, -2.0, 1e5, 0.25, 0.0, 0.0, 0.0, 0.0];
    let sines = shader.dispatch(&[Launch::new("a").buffer(&angles)])[0].get::<f32>(0);
    for (sine, angle) in sines.into_iter().zip(angles) {
        assert!((f64::from(sine) - f64::from(angle).sin()).abs() < 1e-7, "sin({angle}) is not {sine}");
    }
}

#[test]
fn quick_powers_and_angles_keep_their_special_values() {
    let calls = ["pow(x, y)", "pown(x, (int)clamp(y, -3.0f, 3.0f))", "atan2(x, y)"];
    let stores: String = (0..).zip(calls).map(|(index, call)| format!("out[3 * id + {index}] = {call};")).collect();
    let source = format!(
        "kernel void k(global float *out, global float *in) {{
            int id = get_global_id(0);
            float x = in[id % 14], y = in[id / 14];
            {stores}
        }}"
    );
    let launch = [Launch::new("k").global_size(&[14 * 14]).buffer(&[0_f32; 3 * 14 * 14]).buffer(&SPECIAL)];
    let [accurate, quick] = [&["-O1"][..], &["-O1", "-fapprox-func"]].map(|flags| clang(&source, flags));
    assert_eq!(self::calls(&portable(), &quick), 0);
    let [accurate, quick] =
        [accurate, quick].map(|input| Shader::new(&portable(), input).dispatch(&launch)[0].get::<f32>(0));
    for (at, (expected, got)) in accurate.into_iter().zip(quick).enumerate() {
        let is_close = got.to_bits() == expected.to_bits() || (got / expected - 1.0).abs() < 1e-3;
        let (call, x, y) = (calls[at % 3], SPECIAL[at / 3 % 14], SPECIAL[at / 3 / 14]);
        assert!(is_close || (got.is_nan() && expected.is_nan()), "{call} at {x:?}, {y:?} is {got:?}, not {expected:?}");
    }
}

#[test]
fn the_devices_odd_functions_keep_the_sign_of_zero() {
    let names = ["sin", "tan", "asin", "atan", "asinpi", "atanpi", "sinh", "tanh", "asinh", "atanh", "sqrt"];
    let stores: String = names.iter().map(|name| format!("*out++ = {name}(x);")).collect();
    let source = format!("kernel void k(global float *out, float x) {{ {stores} }}");
    let shader = Shader::new(&portable(), clang(&source, &["-O1", "-fapprox-func"]));
    assert!(!Assembly::of(&shader.output).has("OpFunctionCall"));
    let results = shader.dispatch(&[Launch::new("k").buffer(&[1_u32; 11]).value(-0_f32)]);
    assert_eq!(results[0].get::<u32>(0), [1 << 31; 11]);
}
