//! States in SMT-LIB that a case has a counterexample. No text of the user's goes into a script.
//!
//! No one statement suits every rule. `bit_vectors` is exact, but hopeless for wide products and shifts; `integers` suits
//! arithmetic, and `single_bit` what only moves bits. All share the meaning of poison and traps, which is here: `pn`
//! says that step `n` is poison.

mod arithmetic;
mod bit_vector_conditions;
pub(super) mod bit_vectors;
mod integer_conditions;
pub(super) mod integers;
mod polynomial;
pub(super) mod single_bit;

use std::fmt::Write;

use spirula_spv::pseudo;

use super::case::Case;
use crate::rewrite::form::Step;

pub(super) struct Script {
    /// Defines the steps, and assumes the rule's conditions.
    pub(super) setting: String,
    /// Says that the left side is defined.
    pub(super) applies: String,
    /// Says that the right side may not stand for the left.
    pub(super) fails: String,
    /// The value of each of the case's variables.
    pub(super) inputs: Vec<String>,
    /// Whether every solution is a real one. If not, the script has left facts out.
    pub(super) is_exact: bool,
}

/// What an operation's own operands make of it, as terms of the solver.
#[derive(Default)]
struct Hazards {
    /// That the quotient of a `WideDivide` does not fit, which traps unless the dividend is poison.
    too_long: Option<String>,
    /// Each makes it poison.
    poison: Vec<String>,
    /// For a choice, that its condition holds.
    selects_first: Option<String>,
    /// For a division, that its divisor makes it trap.
    trap: Option<String>,
    /// For a signed division, that the dividend is the least number, and that the divisor is -1.
    overflow: Option<[String; 2]>,
}

/// The part of a script that tells where the two sides are defined.
struct Obligation<'a> {
    case: &'a Case<'a>,
    /// Defines each `pn`.
    poison: String,
    /// Each step that may trap, with when it does.
    traps: Vec<(usize, String)>,
}

fn any(terms: impl IntoIterator<Item = String>) -> String {
    format!("(or false {})", terms.into_iter().collect::<Vec<_>>().join(" "))
}

impl<'a> Obligation<'a> {
    fn new(case: &'a Case<'a>) -> Self {
        Obligation { case, poison: String::new(), traps: Vec::new() }
    }

    fn add_step(&mut self, node: usize, hazards: Hazards) {
        let step = &self.case.steps[node];
        let is_poison = match (step, step.operands(), hazards.selects_first) {
            (Step::Input { .. }, ..) if self.case.may_be_poison(node) => return,
            (_, [condition, yes, no], Some(first)) => format!("(or p{condition} (ite {first} p{yes} p{no}))"),
            (_, operands, _) => any(operands.iter().map(|operand| format!("p{operand}")).chain(hazards.poison)),
        };
        let _ = writeln!(self.poison, "(assert (= p{node} {is_poison}))");
        // Poison may be any number, so it traps if some number would.
        let trap = match (step, step.operands(), hazards.trap, hazards.overflow) {
            (_, _, None, _) => return,
            (Step::Op { kind: pseudo::WideDivide, .. }, [high, _, divisor], Some(trap), _) => {
                let too_long = hazards.too_long.unwrap_or_else(|| "false".into());
                format!("(or p{divisor} {trap} (and (not p{high}) {too_long}))")
            }
            (_, [dividend, divisor], Some(trap), Some([is_least, is_minus_one])) => {
                format!("(or p{divisor} {trap} (and {is_minus_one} (or p{dividend} {is_least})))")
            }
            (_, operands, Some(trap), _) => format!("(or p{} {trap})", operands[1]),
        };
        self.traps.push((node, trap));
    }

    /// `definitions` may use the `pn`, and `differs` says that the values of the two sides do.
    fn into_script(self, definitions: String, differs: &str, inputs: Vec<String>, is_exact: bool) -> Script {
        let Case { left, right, .. } = *self.case;
        let [left_traps, right_traps] = [left, right].map(|root| {
            let is_needed = self.case.cone(root);
            any(self.traps.iter().filter(|(node, _)| is_needed[*node]).map(|(_, trap)| trap.clone()))
        });
        let declarations: String =
            (0..self.case.steps.len()).map(|node| format!("(declare-const p{node} Bool)\n")).collect();
        Script {
            setting: format!("{declarations}{definitions}{}(assert (not {left_traps}))\n", self.poison),
            applies: format!("(not p{left})"),
            fails: format!("(or {right_traps} (and (not p{left}) (or p{right} {differs})))"),
            inputs,
            is_exact,
        }
    }
}
