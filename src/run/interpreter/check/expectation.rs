//! What a launch must leave behind, however a right compiler and device make their choices.
//!
//! The kernel is run once as it is, and once under each [`Variation`]. What all these runs agree on is fixed. A float
//! that they differ on must stay near them, and anything else that they differ on is free.

use std::ops::Range;

use spirula_core::primitive::float_value;
use spirula_core::{FloatKind, Module, Result};

use crate::run::Launch;
use crate::run::interpreter::memory::{Contents, Piece};
use crate::run::interpreter::variation::Variation;
use crate::run::interpreter::{Execution, Manner};

/// What may stand in the bytes of a float that is not fixed.
struct Tolerance {
    offset: usize,
    format: FloatKind,
    expected: f64,
    least: f64,
    greatest: f64,
    allows_nan: bool,
}

/// What one buffer or image must hold.
struct Output {
    argument: usize,
    bytes: Vec<u8>,
    /// The bits of each byte that may be anything.
    free: Vec<u8>,
    tolerances: Vec<Tolerance>,
}

pub struct Expectation {
    outputs: Vec<Output>,
    /// The printed lines in sorted order, if they are fixed.
    lines: Option<Vec<String>>,
}

fn contents(execution: &Execution, argument: usize) -> Option<&Contents> {
    let object = (*execution.bindings.outputs.get(argument)?)?;
    Some(&execution.machine.memory.objects[object].contents)
}

fn sorted_lines(execution: &Execution) -> Option<Vec<String>> {
    let results = execution.results().ok().filter(|results| results.dropped_prints == 0)?;
    let mut lines: Vec<String> = results.printed.lines().map(String::from).collect();
    lines.sort();
    Some(lines)
}

fn float_at(contents: &Contents, offset: usize, format: FloatKind) -> f64 {
    let bits = contents.read(offset, Piece::bytes(0, format.width() as usize / 8), 0).bits;
    float_value(format, bits)
}

impl Expectation {
    /// That of `module`, whose plain run was `reference`.
    pub fn of(module: &Module, launch: &Launch, reference: &Execution) -> Expectation {
        // A variation may spin where the plain run did not, as when it waits for a group that now runs later.
        let step_limit = reference.steps.saturating_mul(8).saturating_add(1 << 20);
        let vary = |variation| {
            Execution::of(module, launch, Manner { step_limit, is_strict: false, variation: Some(variation) }).ok()
        };
        let variants: Vec<Execution> = Variation::ALL.into_iter().filter_map(vary).collect();
        let outputs = (0..launch.arguments.len()).filter_map(|argument| Output::of(argument, reference, &variants));
        let lines = sorted_lines(reference);
        let is_fixed = variants.iter().all(|variant| sorted_lines(variant) == lines);
        Expectation { outputs: outputs.collect(), lines: lines.filter(|_| is_fixed) }
    }

    /// The first thing that `execution` has left and must not.
    pub fn difference(&self, execution: &Execution) -> Result<(), String> {
        for output in &self.outputs {
            contents(execution, output.argument).map_or(Ok(()), |contents| output.difference(contents))?;
        }
        let Some((expected, found)) = self.lines.as_ref().zip(sorted_lines(execution)) else { return Ok(()) };
        let differing = (0..expected.len().max(found.len())).find(|&index| expected.get(index) != found.get(index));
        let line =
            |lines: &[String], index: usize| lines.get(index).map_or("nothing".into(), |line| format!("{line:?}"));
        differing.map_or(Ok(()), |index| {
            Err(format!("it prints {} in place of {}", line(&found, index), line(expected, index)))
        })
    }
}

impl Output {
    fn of(argument: usize, reference: &Execution, variants: &[Execution]) -> Option<Output> {
        let plain = contents(reference, argument)?;
        let runs: Vec<&Contents> =
            [reference].into_iter().chain(variants).filter_map(|run| contents(run, argument)).collect();
        let size = plain.bytes.len();
        let free = (0..size).map(|offset| runs.iter().fold(0, |free, run| free | run.undefined_bits(offset))).collect();
        let mut output = Output { argument, bytes: plain.bytes.clone(), free, tolerances: Vec::new() };
        let mut varies: Vec<bool> =
            (0..size).map(|offset| runs.iter().any(|run| output.differs_at(run, offset))).collect();
        for (range, format) in stored_scalars(argument, variants) {
            if varies[range.clone()].contains(&true) {
                let is_defined = output.free[range.clone()].iter().all(|&free| free == 0);
                let format = format.filter(|_| is_defined);
                output.tolerances.extend(format.map(|format| Tolerance::of(range.start, format, &runs)));
                output.free[range.clone()].fill(0xff);
                varies[range].fill(false);
            }
        }
        // What was copied has no known type, and may be part of any scalar around it.
        for (free, varies) in output.free.chunks_mut(8).zip(varies.chunks(8)) {
            if varies.contains(&true) {
                free.fill(0xff);
            }
        }
        Some(output)
    }

    fn differs_at(&self, contents: &Contents, offset: usize) -> bool {
        (contents.bytes[offset] ^ self.bytes[offset] | contents.undefined_bits(offset)) & !self.free[offset] != 0
    }

    fn difference(&self, contents: &Contents) -> Result<(), String> {
        let argument = self.argument;
        if let Some(offset) = (0..self.bytes.len()).find(|&offset| self.differs_at(contents, offset)) {
            let word = offset / 4 * 4..self.bytes.len().min(offset / 4 * 4 + 4);
            let hex =
                |bytes: &[u8]| bytes[word.clone()].iter().rev().fold(0_u32, |high, &byte| high << 8 | u32::from(byte));
            let found = match contents.undefined_bits(offset) {
                0 => format!("{:#x}", hex(&contents.bytes)),
                _ => "undefined".into(),
            };
            return Err(format!(
                "the word at offset {} of argument {argument} is {found}, and must be {:#x}",
                word.start,
                hex(&self.bytes)
            ));
        }
        for tolerance in &self.tolerances {
            let Tolerance { offset, expected, .. } = *tolerance;
            let found = float_at(contents, offset, tolerance.format);
            if !tolerance.allows(found) {
                return Err(format!(
                    "the float at offset {offset} of argument {argument} is {found:?}, and must be near {expected:?}"
                ));
            }
        }
        Ok(())
    }
}

/// The bytes and the float format of each scalar that was stored in an argument, in order.
fn stored_scalars(argument: usize, variants: &[Execution]) -> Vec<(Range<usize>, Option<FloatKind>)> {
    let mut scalars = Vec::new();
    for variant in variants {
        let stores = variant.machine.stores.iter().flatten();
        let own = stores.filter(|((object, _), _)| Some(*object) == variant.bindings.outputs[argument]);
        scalars.extend(own.map(|(&(_, offset), &(size, format))| (offset..offset + size, format)));
    }
    scalars.sort_by_key(|(range, format)| (range.start, range.end, format.map(FloatKind::precision)));
    scalars
}

impl Tolerance {
    /// The range of the runs, widened by its own length on each side. Where numbers overflow in some, there is no bound.
    fn of(offset: usize, format: FloatKind, runs: &[&Contents]) -> Tolerance {
        let values: Vec<f64> = runs.iter().map(|run| float_at(run, offset, format)).collect();
        let (least, greatest) =
            (values.iter().copied().fold(f64::NAN, f64::min), values.iter().copied().fold(f64::NAN, f64::max));
        let allows_nan = values.iter().any(|value| !value.is_finite());
        let spread = if allows_nan { f64::INFINITY } else { greatest - least };
        let (least, greatest) = match spread.is_infinite() && !least.is_nan() {
            true => (f64::NEG_INFINITY, f64::INFINITY),
            false => (least - spread, greatest + spread),
        };
        Tolerance { offset, format, expected: values[0], least, greatest, allows_nan }
    }

    fn allows(&self, value: f64) -> bool {
        if value.is_nan() { self.allows_nan } else { (self.least..=self.greatest).contains(&value) }
    }
}
