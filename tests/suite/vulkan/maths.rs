//! Maths against OpenCL's: to the bit where the input says so, and else to the accuracy that the manual states.

mod accuracy;
mod choice;
mod functions;
mod real;
mod worst_device;

use super::{Shader, lavapipe};
use crate::support::{Assembly, HEADER, Launch, clang, compile, run_all};

const SPECIAL: [f32; 14] =
    [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 2.5, -3.0, 3.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];

/// Computes each of `expressions` of `x`, `y`, `z` and the small integer `n` for each row, on Vulkan and on OpenCL.
/// Calls `compare` with the expression's index, the row and both results.
fn compare<T: bytemuck::Pod>(
    ty: &str,
    expressions: &[&str],
    rows: &[[T; 3]],
    mut compare: impl FnMut(usize, [T; 3], T, T),
) {
    let count = expressions.len();
    let stores = (0..).zip(expressions).map(|(index, text)| format!("out[id * {count} + {index}] = ({text});\n"));
    let source = format!(
        "kernel void k(global {ty} *in, global {ty} *out) {{
            int id = get_global_id(0), n = id % 9 - 4, i;
            {ty} x = in[3 * id], y = in[3 * id + 1], z = in[3 * id + 2], w;
            ushort h;
            {}
        }}",
        stores.collect::<String>()
    );
    let bitcode = clang(&source, &[]);
    let launches =
        [Launch::new("k")
            .global_size(&[rows.len()])
            .buffer(rows.as_flattened())
            .buffer(&vec![T::zeroed(); rows.len() * count])];
    let got = Shader::new(&lavapipe(), &bitcode).dispatch(&launches)[0].get::<T>(1);
    let expected = run_all(&compile(&bitcode).bytes(), &launches)[0].get::<T>(1);
    for (at, (got, expected)) in got.into_iter().zip(expected).enumerate() {
        compare(at % count, rows[at / count], got, expected);
    }
}

/// Every pair of special values, and then `count` rows that `draw` makes.
fn rows<T: From<f32>>(count: usize, mut draw: impl FnMut(&mut fastrand::Rng) -> [T; 3]) -> Vec<[T; 3]> {
    let mut random = fastrand::Rng::with_seed(11);
    let pairs = (0..SPECIAL.len().pow(2)).map(|at| [at % 14, at / 14, at % 13].map(|index| SPECIAL[index].into()));
    pairs.chain((0..count).map(|_| draw(&mut random))).collect()
}

/// The first fault of each expression.
#[derive(Default)]
struct Faults(std::collections::BTreeMap<String, String>);

impl Faults {
    fn check<T: std::fmt::Debug>(&mut self, is_right: bool, expression: &str, row: [T; 3], got: T, expected: T) {
        if !is_right {
            self.0.entry(expression.into()).or_insert_with(|| format!("{row:?} gives {got:?}, not {expected:?}"));
        }
    }

    #[track_caller]
    fn assert_none(&self) {
        assert!(self.0.is_empty(), "{:#?}", self.0);
    }
}

/// These never pass through the device's float arithmetic, so even subnormal numbers come out right.
const EXACT: &[&str] = &[
    "fma(x, y, z)",
    "fmod(x, y)",
    "remainder(x, y)",
    "remquo(x, y, &i), isfinite(x) && isnormal(y) ? i % 8 : 0",
    "ldexp(x, n * 40)",
    "frexp(x, &i)",
    "frexp(x, &i), i",
    "ilogb(x) % 4096",
    "logb(x)",
    "nextafter(x, y)",
    "copysign(x, y)",
    "signbit(x) + 2 * isnormal(x) + 4 * isfinite(x) + 8 * isordered(x, y)",
    "vstore_half(x, 0, (half *)&h), vload_half(0, (half *)&h)",
    "vstore_half_rtz(x, 0, (half *)&h), vload_half(0, (half *)&h)",
    "vstore_half_rtp(x, 0, (half *)&h), vload_half(0, (half *)&h)",
];

#[test]
fn exact_functions_of_floats_agree_to_the_bit() {
    let conversions = [
        "convert_float_rtz(as_int(x))",
        "convert_float_rtn(as_int(x))",
        "convert_float_rtp(as_ulong((float2)(x, y)))",
        "as_float(as_int(x) % (as_int(y) >> 20 | 2) ^ 0x40000000)",
    ];
    let expressions = [EXACT, &conversions].concat();
    let rows = rows(1500, |random| {
        let [x, y, z] = [0; 3].map(|_| f32::from_bits(random.u32(..) >> random.choice([0, 0, 0, 7]).unwrap()));
        let [a, b] = [0; 2].map(|_| (random.f32() - 0.5) * 2_f32.powi(random.i32(-26..18)));
        random.choice([[x, y, z], [a, b, -a * b], [a, b, z], [a, x, a * x]]).unwrap()
    });
    let mut faults = Faults::default();
    compare("float", &expressions, &rows, |index, row, got, expected| {
        let is_right = got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
        faults.check(is_right, expressions[index], row, got, expected);
    });
    faults.assert_none();
}

#[test]
fn exact_functions_of_doubles_agree_to_the_bit() {
    let others = [
        "as_int(convert_float_rtn(isnan(x) ? 0 : x))",
        "isnormal(x) ? modf(x * 0x1p30, &w) : 0",
        "isnormal(x) ? fract(x * 0x1p30, &w) : 0",
        "fabs(x) < 0x1p30 ? convert_long_rte(x * 0x1p30) : 0",
    ];
    let expressions = [EXACT, &others].concat();
    let rows = rows(1000, |random| {
        let [x, y, z] = [0; 3].map(|_| f64::from_bits(random.u64(..) >> random.choice([0, 0, 0, 10]).unwrap()));
        let [a, b] = [0; 2].map(|_| (random.f64() - 0.5) * 2_f64.powi(random.i32(-26..18)));
        random.choice([[x, y, z], [a, b, -a * b], [a, b, z], [a, x, a * x]]).unwrap()
    });
    let mut faults = Faults::default();
    compare("double", &expressions, &rows, |index, row, got, expected| {
        let is_right = got.to_bits() == expected.to_bits() || (got.is_nan() && expected.is_nan());
        faults.check(is_right, expressions[index], row, got, expected);
    });
    faults.assert_none();
}

#[test]
fn other_functions_have_the_same_special_values_and_are_close() {
    let unary = "degrees radians sign";
    let binary = "fdim fmax fmin maxmag minmag";
    let others = [
        "lgamma_r(x, &i), x > 0 || x != trunc(x) && isfinite(x) ? i : 0",
        "fract(x, &w)",
        "modf(x, &w)",
        "modf(x, &w), w",
        "sincos(x, &w), w",
        "length((float3)(x, y, z) * 1e-30f) * 1e30f",
        // Intel's runtime departs from the specification for zero and infinite vectors, and for an edge that is a NaN.
        "isnormal(x * x + y * y) ? normalize((float2)(x, y)).x : 0",
        "isunordered(x, y) ? 0 : step(x, y)",
        "cross((float3)(x, y, 1), (float3)(2, 3, 4)).y",
        "shuffle2((float2)(x, y), (float2)(z, 1), (uint2)(n, 0)).x",
        "select((float8)x, (float8)y, (int8)n).s5",
    ];
    let calls = unary
        .split_whitespace()
        .map(|name| format!("{name}(x)"))
        .chain(binary.split(' ').map(|name| format!("{name}(x, y)")));
    let calls: Vec<String> = calls.chain(others.map(String::from)).collect();
    let expressions: Vec<&str> = calls.iter().map(String::as_str).collect();
    let rows = rows(300, |random| [0; 3].map(|_| (random.f32() - 0.5) * random.choice([0.1, 2.0, 12.0]).unwrap()));
    let mut faults = Faults::default();
    compare("float", &expressions, &rows, |index, row, got, expected| {
        let is_close = expected.is_finite() && (got - expected).abs() <= 5e-4 * expected.abs().max(1.0);
        faults.check(
            got == expected || is_close || (got.is_nan() && expected.is_nan()),
            expressions[index],
            row,
            got,
            expected,
        );
    });
    faults.assert_none();
}

#[test]
fn minimum_and_maximum_give_an_operand_even_if_it_is_subnormal() {
    let calls = ["minimum", "maximum", "minimumnum", "maximumnum"].iter().enumerate().map(|(index, name)| {
        format!(
            "%r{index} = call <4 x float> @llvm.{name}.v4f32(<4 x float> %x, <4 x float> %y)
            %p{index} = getelementptr <4 x float>, ptr addrspace(1) %out, i32 {index}
            store <4 x float> %r{index}, ptr addrspace(1) %p{index}\n"
        )
    });
    let calls: String = calls.collect();
    let text = format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %out, <4 x float> %x, <4 x float> %y) {{ {calls} ret void }}"
    );
    let (minus, nan) = (1_u32 << 31, f32::NAN.to_bits());
    let launch =
        Launch::new("k").buffer(&[[0_u32; 4]; 4]).value([1, 0, minus | 1, nan]).value([2, minus, minus | 2, 3]);
    let expected = [[1, minus, minus | 2, nan], [2, 0, minus | 1, nan], [1, minus, minus | 2, 3], [2, 0, minus | 1, 3]];
    assert_eq!(Shader::new(&lavapipe(), text).dispatch(&[launch])[0].get::<[u32; 4]>(0), expected);
}

/// Lavapipe hides both of these faults, so only the instructions can show them.
#[test]
fn what_other_drivers_get_wrong_is_not_used() {
    let text = format!(
        "{HEADER}define spir_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b, float %x, float %y) {{
          %rest = srem i32 %a, %b
          store volatile i32 %rest, ptr addrspace(1) %out
          %fused = call float @llvm.fma.f32(float %x, float %y, float %x)
          store volatile float %fused, ptr addrspace(1) %out
          %either = call float @llvm.fmuladd.f32(float %y, float %y, float %x)
          %strict = fadd float %either, %x
          store volatile float %strict, ptr addrspace(1) %out
          ret void
        }}"
    );
    let counts = |target| {
        let assembly = Assembly::of(&Shader::new(&target, &text).output);
        assert!(assembly.has("OpDecorate NoContraction") && !assembly.has("OpSRem"));
        ["OpExtInst Fma", "OpFmaKHR", "OpFunctionCall"].map(|pattern| assembly.count(pattern))
    };
    let (mut vouched, mut extended) = (lavapipe(), lavapipe());
    vouched.fused_glsl_fma = true;
    extended.allow_extensions("+SPV_KHR_fma").unwrap();
    assert_eq!([counts(lavapipe()), counts(vouched)], [[1, 0, 1], [2, 0, 0]]);
    assert!(matches!(counts(extended), [_, 1 | 2, 0]));
}
