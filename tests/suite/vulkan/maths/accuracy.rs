//! Sweeps each function over its edges and seeded random points. `--nocapture` shows the worst errors, and the variable
//! `SPIRULA_MATHS_POINTS` sets the number of random points.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use fastrand::Rng;
use half::f16;
use spirula::run::Device;
use spirula::{Compiler, Placement, Target};

use super::functions::{FUNCTIONS, Function, ROUNDED};
use super::real::real;
use super::worst_device;
use crate::support::{Launch, clang, run_on, validate};

const GROUP_SIZE: usize = 64;

struct Format {
    name: &'static str,
    /// Its place in [`Function::ulps`].
    column: usize,
    precision: i32,
    largest_exponent: i32,
    round: fn(f64) -> f64,
    encode: fn(f64) -> Vec<u8>,
    decode: fn(&[u8]) -> f64,
}

const HALF: Format = Format {
    name: "half",
    column: 0,
    precision: 11,
    largest_exponent: 15,
    round: |x| f16::from_f64(x).into(),
    encode: |x| f16::from_f64(x).to_le_bytes().into(),
    decode: |bytes| f16::from_bits(bytemuck::pod_read_unaligned(bytes)).into(),
};

const FLOAT: Format = Format {
    name: "float",
    column: 1,
    precision: 24,
    largest_exponent: 127,
    round: |x| (x as f32).into(),
    encode: |x| (x as f32).to_le_bytes().into(),
    decode: |bytes| bytemuck::pod_read_unaligned::<f32>(bytes).into(),
};

const DOUBLE: Format = Format {
    name: "double",
    column: 2,
    precision: 53,
    largest_exponent: 1023,
    round: |x| x,
    encode: |x| x.to_le_bytes().into(),
    decode: bytemuck::pod_read_unaligned::<f64>,
};

fn power(exponent: i32) -> f64 {
    libm::scalbn(1.0, exponent)
}

impl Format {
    fn least_exponent(&self) -> i32 {
        2 - self.largest_exponent - self.precision
    }

    fn largest(&self) -> f64 {
        (2.0 - power(1 - self.precision)) * power(self.largest_exponent)
    }

    /// Every pair of these is tried.
    fn special_values(&self) -> Vec<f64> {
        let sizes = [0.0, power(self.least_exponent()), 0.5, 1.0, 2.0, 3.0, self.largest(), f64::INFINITY];
        sizes.into_iter().flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
    }

    /// Where a formula changes its method or its result leaves the range, and the numbers nearest to multiples of π/2.
    fn edges(&self) -> Vec<f64> {
        let limits = [self.largest_exponent + 1, 1 - self.largest_exponent, self.least_exponent()].map(f64::from);
        let powers = [
            3,
            5,
            10,
            20,
            30,
            64,
            self.precision - 1,
            -self.precision,
            -self.precision / 2 - 1,
            1 - self.largest_exponent,
        ];
        let hardest = [161.0 * FRAC_PI_2, 16_367_173.0 * power(72), 6_381_956_970_095_103.0 * power(797)];
        let others = [
            SQRT_2,
            SQRT_2 - 1.0,
            LN_2 / 2.0,
            FRAC_PI_2,
            0.5,
            1.0,
            1.5,
            2.5,
            28.0,
            40.0,
            power(40) + 0.5,
            power(40) + 1.5,
        ];
        let sizes = [&limits[..], &limits.map(|limit| limit * LN_2), &powers.map(power), &hardest, &others].concat();
        let beside = |size: f64| [size, -size, size * (1.0 - power(-self.precision))];
        self.special_values().into_iter().chain(sizes.into_iter().flat_map(beside)).collect()
    }

    /// A number whose exponential may be anywhere in the range.
    fn draw_logarithm(&self, random: &mut Rng) -> f64 {
        (random.f64() * 2.0 - 1.0) * f64::from(self.least_exponent()) * LN_2
    }

    fn draw(&self, random: &mut Rng) -> f64 {
        let size = match random.u8(..8) {
            0 => (1.0 + random.f64()) * power(random.i32(self.least_exponent()..=self.largest_exponent)),
            1 => random.f64() * power(random.i32(-self.precision..self.precision + 2)),
            2 | 3 => random.f64() * power(random.i32(0..3)),
            4 => random.f64() * 30.0,
            5 => self.draw_logarithm(random),
            6 => 1.0 + (random.f64() - 0.5) * power(-random.i32(0..self.precision)),
            _ => f64::from(random.u32(..) >> random.u32(8..32)) * random.choice([0.5, FRAC_PI_2]).unwrap(),
        };
        (self.round)(if random.u8(..3) == 0 { -size } else { size })
    }

    fn points(&self, function: &Function, count: usize) -> Vec<[f64; 2]> {
        let (special, mut random) = (self.special_values(), Rng::with_seed(16));
        let fixed: Vec<[f64; 2]> = match function.call.ends_with("(x)") {
            true => self.edges().into_iter().map(|x| [x, 1.0]).collect(),
            false => special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect(),
        };
        let drawn = std::iter::repeat_with(|| match (self.draw(&mut random), random.u8(..3)) {
            (x, 0) => [x, self.draw_logarithm(&mut random) / x.abs().ln()],
            (x, _) => [x, self.draw(&mut random)],
        });
        let second = |y: f64| match function.call {
            call if call.ends_with("(x)") => 1.0,
            call if call.ends_with(" n)") => f64::from(y as i32),
            _ => (self.round)(y),
        };
        fixed.into_iter().chain(drawn).take(count).map(|[x, y]| [(self.round)(x), second(y)]).collect()
    }

    /// How many ulps `got` is off. A wrong sign or special value is infinitely many.
    fn error(&self, function: &Function, [x, y]: [f64; 2], got: f64) -> f64 {
        let expected = (function.double)(x, y);
        let is_ordinary = |number: f64| number.is_finite() && number != 0.0;
        let are_ordinary = is_ordinary(x) && is_ordinary(y);
        let is_same = got.to_bits() == (self.round)(expected).to_bits() || (got.is_nan() && expected.is_nan());
        let is_overflow = (self.round)(expected).is_infinite() && is_same;
        if !is_ordinary(expected) || is_overflow || (!are_ordinary && expected.abs() == 1.0) {
            return if is_same { 0.0 } else { f64::INFINITY };
        }
        let has_wrong_sign = got.is_sign_negative() != expected.is_sign_negative() && function.call != "lgamma(x)";
        if got.is_nan() || has_wrong_sign || (function.ulps[self.column] == ROUNDED && !is_same) {
            return f64::INFINITY;
        }
        let exact = match self.precision > 24 && are_ordinary {
            true => (function.precise)(real(x), real(y)).abs() * expected.signum(),
            false => real(expected),
        };
        // Near its zeros the error of `lgamma` is absolute.
        let lowest_binade = if function.call == "lgamma(x)" { 0 } else { 1 - self.largest_exponent };
        let last_place = exact.magnitude().max(lowest_binade.into()) + 1 - i64::from(self.precision);
        let got =
            if got.is_finite() { real(got) } else { real(got.signum()).scaled((self.largest_exponent + 1).into()) };
        (got - exact).scaled(-last_place).approximate().abs()
    }

    /// What the kernel computes itself, with the device's arithmetic, may be flushed.
    fn is_promised(&self, function: &Function, [x, y]: [f64; 2]) -> bool {
        let is_subnormal = |number: f64| number != 0.0 && number.abs() < power(1 - self.largest_exponent);
        let is_flushed = [x, y, (function.double)(x, y)].into_iter().any(is_subnormal);
        match (self.name, function.call) {
            ("float", "x / y") => !is_flushed && !is_subnormal(1.0 / y),
            ("float", "rsqrt(x)" | "floor(x)" | "ceil(x)") | (_, "degrees(x)" | "radians(x)") => !is_flushed,
            (_, call) if call.contains("(T2)") => !is_flushed && x.is_normal() && y.is_normal(),
            _ => true,
        }
    }
}

/// The result of each function at each of its points.
fn compute(compiler: Compiler, format: &Format, points: &[Vec<[f64; 2]>]) -> Vec<f64> {
    let statement = |function: &Function| {
        format!("x = xs[at], y = ys[at], n = ns[at]; out[at] = {}; at += get_global_size(0);\n", function.call)
    };
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef {0} T;
        typedef {0}2 T2;
        kernel void k(global T *out, global T *xs, global T *ys, global int *ns) {{
            T x, y;
            int n, at = get_global_id(0);
            {1}
        }}",
        format.name,
        FUNCTIONS.iter().map(statement).collect::<String>()
    );
    let output = compiler.with_reflection(true).compile("input", &clang(&source, &[])).unwrap();
    validate(&target(), &output);
    let all = points.concat();
    let [xs, ys] = [0, 1].map(|index| all.iter().flat_map(|point| (format.encode)(point[index])).collect::<Vec<u8>>());
    let ns: Vec<i32> = all.iter().map(|point| point[1] as i32).collect();
    let launch = Launch::new("k").global_size(&[points[0].len()]).local_size(&[GROUP_SIZE]);
    let launch = launch.buffer(&vec![0_u8; xs.len()]).buffer(&xs).buffer(&ys).buffer(&ns);
    let results = run_on(Device::Vulkan(0), &output.bytes(), output.reflection(), &[launch]);
    results[0].get::<u8>(0).chunks(xs.len() / all.len()).map(format.decode).collect()
}

/// It vouches for no instruction.
fn target() -> Target {
    Target::new(spirula::Environment::Vulkan)
}

fn sweep(compiler: Compiler, format: &Format) {
    let drawn = std::env::var("SPIRULA_MATHS_POINTS").map_or(150, |count| count.parse().unwrap());
    let count = (format.special_values().len().pow(2) + drawn).next_multiple_of(GROUP_SIZE);
    let points: Vec<_> = FUNCTIONS.iter().map(|function| format.points(function, count)).collect();
    let results = compute(compiler, format, &points);
    let mut faults = Vec::new();
    for ((function, points), results) in FUNCTIONS.iter().zip(&points).zip(results.chunks(count)) {
        let promised = points.iter().zip(results).filter(|&(&point, _)| format.is_promised(function, point));
        let errors = promised.map(|(&point, &got)| (format.error(function, point, got), point, got));
        let (error, point, got) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let line = format!("{} {}: {error:.2} ulp at {point:?}, which gives {got:?}", format.name, function.call);
        println!("{line}");
        faults.extend((error > function.ulps[format.column]).then_some(line));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn on_lavapipe() -> Compiler {
    Compiler::new(target())
}

fn on_the_worst_device() -> Compiler {
    on_lavapipe().with_pass(Placement::After("vulkan-library"), worst_device::pass())
}

#[test]
fn halves_are_accurate() {
    sweep(on_lavapipe(), &HALF);
}

#[test]
fn floats_are_accurate() {
    sweep(on_lavapipe(), &FLOAT);
}

#[test]
fn floats_are_accurate_on_the_worst_device() {
    sweep(on_the_worst_device(), &FLOAT);
}

#[test]
fn doubles_are_accurate_on_the_worst_device() {
    sweep(on_the_worst_device(), &DOUBLE);
}
