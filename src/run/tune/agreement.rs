//! Whether two runs gave the same results.

use spirula_core::FloatKind;

use crate::run::numbers::{display, float_value};
use crate::run::{Element, Input, Kernel, Number, Results};

/// Floats agree by default if they differ by at most this many units in the last place, as fusing and reordering can
/// make them. Halves have too few places for that many.
const UNITS: f64 = 64.0;
const UNITS_OF_HALVES: f64 = 4.0;

/// How to compare each array of a launch.
pub(crate) struct Agreement {
    arrays: Vec<Compared>,
    tolerance: Option<f64>,
}

struct Compared {
    argument: usize,
    name: String,
    element: Element,
}

impl Agreement {
    /// Arrays of floats may differ by `tolerance` times their magnitude. All others must have the same bytes.
    pub(crate) fn new(kernel: &Kernel, inputs: &[Input], tolerance: Option<f64>) -> Agreement {
        let compared = |(index, input): (usize, &Input)| {
            let element = match input.array()?.element() {
                Element::Complex(size) => Element::Float(size / 2),
                element => element,
            };
            Some(Compared { argument: kernel.argument_index(index), name: kernel.describe_parameter(index), element })
        };
        Agreement { arrays: inputs.iter().enumerate().filter_map(compared).collect(), tolerance }
    }

    /// The first difference. What the work items print is not compared, because they do so in no fixed order.
    pub(super) fn check(&self, expected: &Results, got: &Results) -> Result<(), String> {
        for &Compared { argument, ref name, element } in &self.arrays {
            let (expected, got, size) = (&expected.contents[argument], &got.contents[argument], element.size().max(1));
            if expected == got {
                continue;
            }
            let agrees = self.judge(element, expected);
            let mut pairs = expected.chunks(size).zip(got.chunks(size)).enumerate();
            if let Some((index, (expected, got))) = pairs.find(|(_, (expected, got))| !agrees(expected, got)) {
                return Err(format!(
                    "element {index} of {name} is {}, not {}",
                    display(element, got),
                    display(element, expected)
                ));
            }
        }
        Ok(())
    }

    /// What tells whether two elements agree. A small float may be the difference of large ones, so it may be off by as
    /// much as the array's median magnitude may.
    fn judge(&self, element: Element, expected: &[u8]) -> impl Fn(&[u8], &[u8]) -> bool + use<> {
        let limits = if let Some(Number::Float(kind)) = element.number() {
            let units = if kind == FloatKind::Half { UNITS_OF_HALVES } else { UNITS };
            let tolerance = self.tolerance.unwrap_or(units * 0.5_f64.powi(kind.precision() as i32 - 1));
            let values = expected.chunks(element.size()).filter_map(float_value);
            let mut magnitudes: Vec<f64> = values.filter(|value| value.is_finite()).map(f64::abs).collect();
            magnitudes.sort_unstable_by(f64::total_cmp);
            Some((tolerance, magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(0.0)))
        } else {
            None
        };
        move |expected, got| match (limits, float_value(expected), float_value(got)) {
            _ if expected == got => true,
            (Some((tolerance, typical)), Some(expected), Some(got)) => {
                let is_near = expected.is_finite() && (expected - got).abs() <= tolerance * expected.abs().max(typical);
                is_near || (expected.is_nan() && got.is_nan())
            }
            _ => false,
        }
    }
}
