//! Switches on integers that the target lacks, or cannot switch on.

use spirula_core::{BigUint, Op, Value};
use spirula_spv::{self as spv, Target};

use super::emitter::Emitter;
use super::storage::Number;
use crate::manager::driver::Scope;
use crate::manager::driver::split::Parts;
use crate::note::{Note, NoteKind};

/// Cases below this keep their numbers in a 32-bit switch, which leaves numbers for all the others.
const SMALL: u32 = 1 << 30;

/// Appends the switch `op` with a selector that the target can switch on; `None` if it stays as it is.
pub(super) fn convert(
    scope: &mut Scope<'_>,
    target: &Target,
    out: &Emitter<'_, '_>,
    op: Op,
    selector: &Number,
    cases: &[Number],
) -> Option<Parts> {
    let width = out.width(selector);
    if width > 64 && out.storage.is_native(width) && target.wide_switch {
        let place = out.cx.place(out.words.builder.borrow().location);
        let message = format!(
            "`@{}` switches on i{width} with literals of over 64 bits, which some drivers run wrongly; \
             --profile with the driver's name expands them",
            out.cx.text(scope.function.name)
        );
        scope.note(Note::new(NoteKind::Warning, place, message));
        return None;
    }
    // Drivers crash on a native selector of a width such as 7 or 33, so that is extended too.
    let size = if width <= 32 { 32 } else { out.storage.word };
    let operands: Vec<Value> = if width <= size {
        [selector].into_iter().chain(cases).map(|number| out.resize(number, size).parts[0]).collect()
    } else {
        renumber(out, selector, cases)?
    };
    let mut builder = out.words.builder.borrow_mut();
    builder.body.set_operands(op, &operands);
    builder.append(op);
    Some(Parts::new())
}

/// A 32-bit selector and its cases. Small cases stay as they are, so that a dense switch is still a jump table, and
/// each of the others is compared for and given a number above them.
fn renumber(out: &Emitter<'_, '_>, selector: &Number, cases: &[Number]) -> Option<Vec<Value>> {
    let (cx, width) = (out.cx, out.width(selector));
    let small = |case: BigUint| u32::try_from(case).ok().filter(|&case| case < SMALL);
    let numbers: Vec<Option<u32>> = cases.iter().map(|case| out.as_constant(case).map(small)).collect::<Option<_>>()?;
    let mut unused = numbers.iter().flatten().max().map_or(0, |&highest| highest + 1);
    let is_small = out.compare(spv::ULessThan, selector, &out.constant(width, unused));
    let mut operands = vec![out.words.select(is_small, out.resize(selector, 32).parts[0], cx.literal(unused))];
    for (case, number) in cases.iter().zip(numbers) {
        operands.push(cx.literal(number.unwrap_or(unused + 1)));
        if number.is_none() {
            unused += 1;
            operands[0] = out.words.select(out.compare(spv::IEqual, selector, case), cx.literal(unused), operands[0]);
        }
    }
    Some(operands)
}
