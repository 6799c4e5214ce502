//! States that the two sides differ in the one bit at an unknown position.
//!
//! `(bn i)` is bit `i` of step `n`. Shifts and rotations only move that position, so a shift by an unknown amount is a
//! short sum at any width. Of a step that does more than move and combine bits, nothing is known but that it is itself.

use std::fmt::Write;

use spirula_spv::{self as spv, ocl, pseudo};

use super::super::case::Case;
use super::Script;
use super::bit_vectors::{self, Steps, number, resize};
use crate::rewrite::form::Step;

/// The most steps of a case. Each use of a step repeats its definition, so the script may grow exponentially.
const STEPS: usize = 32;

/// `None` if `case` is too large, does more than move bits at its root, or has an operation that is not known.
pub(in super::super) fn script(case: &Case<'_>) -> Option<Script> {
    (case.steps.len() <= STEPS).then_some(())?;
    // Wide enough for the sum of a position and two widths.
    let index_width = case.widest().ilog2() + 3;
    bit(case, case.left, index_width)?;
    let Steps { mut definitions, obligation, inputs, .. } = bit_vectors::define_steps(case)?;
    let index = format!("(_ BitVec {index_width})");
    for node in 0..case.steps.len() {
        let _ = match bit(case, node, index_width) {
            Some(term) => writeln!(definitions, "(define-fun b{node} ((i {index})) Bool {term})"),
            None => writeln!(definitions, "(declare-fun b{node} ({index}) Bool)"),
        };
    }
    // That a remainder is less than its divisor is hard to see in the circuit.
    for (node, kind, operands) in case.operations() {
        if let (pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight | ocl::rotate, [.., by]) = (kind, operands) {
            let width = number(case.width(node), case.width(node));
            let _ = writeln!(definitions, "(assert (bvult (bvurem v{by} {width}) {width}))");
        }
    }
    let _ = writeln!(definitions, "(declare-const position {index})");
    let (left, right, width) = (case.left, case.right, number(case.width(case.left), index_width));
    let differs = format!("(and (bvult position {width}) (distinct (b{left} position) (b{right} position)))");
    Some(obligation.into_script(definitions, &differs, inputs, false))
}

/// Bit `i` of the step `node`, where that is one of its bits and the step is not poison.
fn bit(case: &Case<'_>, node: usize, index_width: u32) -> Option<String> {
    let width = case.width(node);
    let (kind, operands) = match &case.steps[node] {
        Step::Op { kind, operands, .. } => (*kind, &operands[..]),
        Step::Constant(_) => {
            let position = resize("i", index_width, width, false);
            return Some(format!("(= #b1 ((_ extract 0 0) (bvlshr v{node} {position})))"));
        }
        _ => return None,
    };
    let [w, from] = [width, case.width(*operands.first()? as usize)].map(|width| number(width, index_width));
    let last = number(case.width(operands[0] as usize) - 1, index_width);
    let amount = |by: u32| resize(&format!("v{by}"), case.width(by as usize), index_width, false);
    let turn = |by: u32| resize(&format!("(bvurem v{by} {})", number(width, width)), width, index_width, false);
    // Bit `position` of `high:low`.
    let of_pair = |high: u32, low: u32, position: String| {
        format!("(ite (bvult {position} {w}) (b{low} {position}) (b{high} (bvsub {position} {w})))")
    };
    Some(match (kind, operands) {
        (spv::Not, [a]) => format!("(not (b{a} i))"),
        (spv::BitwiseAnd, [a, b]) => format!("(and (b{a} i) (b{b} i))"),
        (spv::BitwiseOr, [a, b]) => format!("(or (b{a} i) (b{b} i))"),
        (spv::BitwiseXor, [a, b]) => format!("(xor (b{a} i) (b{b} i))"),
        (spv::Select, [condition, yes, no]) => format!("(ite (= v{condition} #b1) (b{yes} i) (b{no} i))"),
        (spv::UConvert, [a]) => format!("(and (bvult i {from}) (b{a} i))"),
        (spv::SConvert, [a]) => format!("(b{a} (ite (bvult i {from}) i {last}))"),
        (spv::ShiftLeftLogical, &[a, by]) => format!("(and (bvuge i {0}) (b{a} (bvsub i {0})))", amount(by)),
        (spv::ShiftRightLogical, &[a, by]) => {
            format!("(and (bvult (bvadd i {0}) {w}) (b{a} (bvadd i {0})))", amount(by))
        }
        (spv::ShiftRightArithmetic, &[a, by]) => {
            format!("(b{a} (ite (bvult (bvadd i {0}) {w}) (bvadd i {0}) {last}))", amount(by))
        }
        (pseudo::FunnelShiftRight, &[high, low, by]) => of_pair(high, low, format!("(bvadd i {})", turn(by))),
        (pseudo::FunnelShiftLeft | ocl::rotate, &[.., low, by]) => {
            of_pair(operands[0], low, format!("(bvsub (bvadd i {w}) {})", turn(by)))
        }
        _ => return None,
    })
}
