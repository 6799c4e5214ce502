//! Switches on integers that the target lacks, or cannot switch on.

use spirula_core::{BigUint, Op, Result, Type, Value};
use spirula_spv as spv;

use super::convert::Arithmetic;
use super::storage::Number;
use crate::manager::driver::Scope;
use crate::manager::driver::split::Parts;
use crate::note::{Note, NoteKind};

/// Cases below this keep their numbers in a 32-bit switch, which leaves numbers for all the others.
const SMALL: u32 = 1 << 30;

/// Appends the switch `op` with a selector that the target can switch on; `None` if it stays as it is.
pub(super) fn convert(
    scope: &mut Scope<'_>,
    arithmetic: Arithmetic<'_, '_, '_>,
    op: Op,
    selector: &Number,
    cases: &[Number],
) -> Result<Option<Parts>> {
    let (out, cx, storage) = (arithmetic.out, arithmetic.out.cx, arithmetic.out.planner.storage);
    let width = cx.int_width(selector.ty).unwrap_or(0);
    if width > 64 && storage.is_native(width) && out.planner.engine.target.wide_switch {
        let place = cx.place(out.code.build(|builder| builder.location));
        let message = format!(
            "`@{}` switches on i{width} with literals of over 64 bits, which some drivers run wrongly; \
             --profile with the driver's name expands them",
            cx.text(scope.function.name)
        );
        scope.note(Note::new(NoteKind::Warning, place, message));
        return Ok(None);
    }
    // Drivers crash on a native selector of a width such as 7 or 33, so that is extended too.
    let size = if width <= 32 { 32 } else { storage.word };
    let operands: Vec<Value> = if width <= size {
        [selector].into_iter().chain(cases).map(|number| out.regrouper().resize(number, size).parts[0]).collect()
    } else {
        renumber(arithmetic, selector, cases)?
    };
    out.code.build(|builder| {
        builder.body.set_operands(op, &operands);
        builder.append(op);
    });
    Ok(Some(Parts::new()))
}

/// A 32-bit selector and its cases. Small cases stay as they are, so that a dense switch is still a jump table, and
/// each of the others is compared for and given a number above them.
fn renumber(arithmetic: Arithmetic<'_, '_, '_>, selector: &Number, cases: &[Number]) -> Result<Vec<Value>> {
    let (cx, code, regrouper) = (arithmetic.out.cx, arithmetic.out.code, arithmetic.out.regrouper());
    let small = |case: BigUint| u32::try_from(case).ok().filter(|&case| case < SMALL);
    let numbers: Vec<Option<u32>> =
        cases.iter().map(|case| regrouper.storage.as_constant(cx, case).and_then(small)).collect();
    let mut unused = numbers.iter().flatten().max().map_or(0, |&highest| highest + 1);
    let is_small = code.term(arithmetic.compare_with(spv::ULessThan, selector, unused)?.parts[0]);
    let mut chosen = is_small.select(code.term(regrouper.resize(selector, 32).parts[0]), u64::from(unused));
    let mut literals = Vec::new();
    for (case, number) in cases.iter().zip(numbers) {
        literals.push(cx.literal(number.unwrap_or(unused + 1)));
        if number.is_none() {
            unused += 1;
            let is_case = arithmetic.compute(spv::IEqual, Type::BOOL, &[selector.clone(), case.clone()])?;
            chosen = chosen.unless(code.term(is_case.parts[0]), u64::from(unused));
        }
    }
    Ok([chosen.value].into_iter().chain(literals).collect())
}
