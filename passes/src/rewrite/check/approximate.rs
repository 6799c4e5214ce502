//! Mathematical functions in double precision, to test rules over operations that no evaluator fixes to the bit.

use std::f64::consts::PI;

/// The value of the operation printed as `name`, and whether it is exact.
pub(super) fn approximate(name: &str, operands: &[f64]) -> Option<(f64, bool)> {
    let (dialect, mnemonic) = name.split_once('.')?;
    let mnemonic = mnemonic.trim_start_matches("native_").trim_start_matches("half_").to_lowercase();
    // An evaluator knows these but for a NaN, or the choice between two zeros.
    let exact = match (dialect, mnemonic.as_str(), operands) {
        ("spv", "fadd", &[a, b]) => Some(a + b),
        ("spv", "fsub", &[a, b]) => Some(a - b),
        ("spv", "fmul", &[a, b]) => Some(a * b),
        ("spv", "fdiv", &[a, b]) => Some(a / b),
        ("spv", "frem", &[a, b]) | ("ocl", "fmod", &[a, b]) => Some(a % b),
        ("spv", "fmakhr", &[a, b, c]) | ("pseudo" | "ocl", "fma", &[a, b, c]) => Some(a.mul_add(b, c)),
        ("spv", "fconvert", &[a]) => Some(a),
        ("ocl" | "glsl", "floor" | "ceil" | "trunc" | "round" | "rint" | "roundeven", &[a]) => Some(a),
        ("ocl" | "glsl", "sqrt", &[a]) => Some(a.sqrt()),
        _ => None,
    };
    if let Some(value) = exact.filter(|value| value.is_nan()) {
        return Some((value, true));
    }
    matches!(dialect, "ocl" | "glsl").then_some(())?;
    let value = match *operands {
        [x] => unary(&mnemonic, x)?,
        [x, y] => binary(&mnemonic, x, y)?,
        [x, y, z] => match mnemonic.as_str() {
            "fclamp" | "nclamp" if y <= z => x.max(y).min(z),
            "mix" | "fmix" => x + (y - x) * z,
            "smoothstep" if x < y => {
                let t = ((z - x) / (y - x)).clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some((value, false))
}

fn unary(name: &str, x: f64) -> Option<f64> {
    Some(match name {
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.tan(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "asinh" => x.asinh(),
        "acosh" => x.acosh(),
        "atanh" => x.atanh(),
        "sinpi" | "cospi" | "tanpi" => unary(&name[..3], x * PI).filter(|value| value.abs() < 1e3)?,
        "asinpi" | "acospi" | "atanpi" => unary(&name[..4], x)? / PI,
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "exp10" => 10_f64.powf(x),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "log1p" => x.ln_1p(),
        "logb" => x.abs().log2().floor(),
        "sqrt" => x.sqrt(),
        "cbrt" => x.cbrt(),
        "rsqrt" | "inversesqrt" => x.sqrt().recip(),
        "recip" => x.recip(),
        "degrees" => x.to_degrees(),
        "radians" => x.to_radians(),
        "fract" => x - x.floor(),
        "sign" | "fsign" => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        _ => return None,
    })
}

fn binary(name: &str, x: f64, y: f64) -> Option<f64> {
    Some(match name {
        "atan2" => x.atan2(y),
        "atan2pi" => x.atan2(y) / PI,
        "pow" | "pown" => x.powf(y),
        "powr" if x > 0.0 => x.powf(y),
        "rootn" if x > 0.0 && y != 0.0 => x.powf(y.recip()),
        "hypot" => x.hypot(y),
        "divide" => x / y,
        "ldexp" => x * y.exp2(),
        "fdim" => (x - y).max(0.0),
        "fmin" | "nmin" | "fmin_common" => x.min(y),
        "fmax" | "nmax" | "fmax_common" => x.max(y),
        "maxmag" | "minmag" if x.abs() != y.abs() => [x, y][usize::from((x.abs() < y.abs()) == (name == "maxmag"))],
        "remainder" => x - y * (x / y).round_ties_even(),
        "step" => f64::from(u8::from(y >= x)),
        _ => return None,
    })
}
