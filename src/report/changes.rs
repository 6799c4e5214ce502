//! Which lines of a function a pass changed. A line whose values were only numbered anew has not changed.

use rustc_hash::FxHashMap;
use serde::Serialize;
use similar::{Algorithm, DiffOp};

use super::listing::{NUMBER, Text};

/// Comparing takes quadratic time, so longer texts are compared piece by piece.
const PIECE: usize = 1500;

/// Runs of lines, each as its start and its length.
#[derive(Serialize)]
pub(super) struct Changes {
    /// Among the old lines.
    removed: Vec<(usize, usize)>,
    /// Among the new lines.
    added: Vec<(usize, usize)>,
}

/// A value or a block: its sigil and its number.
type Named = (char, u32);

/// What a line defines and uses.
struct Names {
    all: Vec<Named>,
    /// How many of them, from the first, it defines.
    defined: usize,
}

impl Changes {
    pub(super) fn between(old: &Text, new: &Text, shapes: &[String]) -> Changes {
        let mut pairs = lines_of_one_shape(old, new);
        let (old_names, new_names) = (names(old, shapes), names(new, shapes));
        let mut renamed: FxHashMap<&Named, &Named> = FxHashMap::default();
        for &(before, after) in &pairs {
            let (before, after) = (&old_names[before], &new_names[after]);
            renamed.extend(before.all.iter().zip(&after.all).take(before.defined));
        }
        // The use of a value whose definition changed is no change of its own.
        let is_same = |(before, after): (&Named, &Named)| renamed.get(before).is_none_or(|&now| now == after);
        pairs.retain(|&(before, after)| old_names[before].all.iter().zip(&new_names[after].all).all(is_same));
        Changes {
            removed: gaps(pairs.iter().map(|pair| pair.0), old.shapes.len()),
            added: gaps(pairs.iter().map(|pair| pair.1), new.shapes.len()),
        }
    }
}

/// The old and new lines that have the same shape and place, in order.
fn lines_of_one_shape(old: &Text, new: &Text) -> Vec<(usize, usize)> {
    let keys =
        |text: &Text| -> Vec<(u32, u64)> { text.shapes.iter().copied().zip(text.places.iter().copied()).collect() };
    let (old, new, mut pairs) = (keys(old), keys(new), Vec::new());
    let count = old.len().max(new.len()).div_ceil(PIECE);
    for piece in 0..count {
        let range = |length: usize| length * piece / count..length * (piece + 1) / count;
        for step in similar::capture_diff(Algorithm::Patience, &old, range(old.len()), &new, range(new.len())) {
            if let DiffOp::Equal { old_index, new_index, len } = step {
                pairs.extend((old_index..).zip(new_index..).take(len));
            }
        }
    }
    pairs
}

fn names(text: &Text, shapes: &[String]) -> Vec<Names> {
    let mut numbers = text.numbers.iter().copied();
    let of_line = |&shape: &u32| {
        let shape = shapes[shape as usize].trim_start();
        let sigils = shape.match_indices(NUMBER).map(|(position, _)| char::from(shape.as_bytes()[position - 1]));
        let definitions = match shape.chars().next() {
            Some('^') => shape,
            Some('%') => shape.split(" = ").next().unwrap_or_default(),
            _ => "",
        };
        Names { all: sigils.zip(&mut numbers).collect(), defined: definitions.matches(NUMBER).count() }
    };
    text.shapes.iter().map(of_line).collect()
}

/// The runs of lines below `count` that are not among the ascending `kept`.
fn gaps(kept: impl Iterator<Item = usize>, count: usize) -> Vec<(usize, usize)> {
    let (mut runs, mut next) = (Vec::new(), 0);
    for line in kept.chain([count]) {
        runs.extend((line > next).then_some((next, line - next)));
        next = line + 1;
    }
    runs
}
