//! Proves or refutes a case: picks the encodings that suit it, and splits it on a constant where that helps.

use std::path::Path;

use num_bigint::BigUint;
use num_traits::{One, Zero};
use spirula_core::{OpKind, Result};
use spirula_spv::{self as spv, ocl, pseudo};

use super::case::Case;
use super::comparison::{Comparison, Datum, Sample, compare, divides};
use super::encoding::{Script, bit_vectors, integers, single_bit};
use super::instances::is_wanted_constant;
use super::samples::Sampler;
use super::solver::{Reply, Solver};
use crate::rewrite::form::Step;
use crate::rewrite::language::condition::{Expression, Operator, Property};

/// The widest constant of which every value is tried.
const NARROW: u32 = 8;

/// The widest product or quotient of unknowns that is worth trying bit by bit, once whole numbers have failed.
const WIDEST_CIRCUIT: u32 = 64;

/// The most variables on whose signs a proof is split.
const SIGNS: usize = 3;

/// How often all variables but one are fixed, to find a real counterexample behind one that the solver imagines.
const REFINEMENTS: usize = 4;

pub(super) enum Answer {
    Proved,
    Counterexample(Sample),
    GaveUp,
    /// There is no solver, or the case cannot be stated for it.
    NotAsked,
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    BitVectors,
    Integers,
    SingleBit,
}

impl Encoding {
    fn script(self, case: &Case<'_>) -> Option<Script> {
        match self {
            Encoding::BitVectors => bit_vectors::script(case),
            Encoding::Integers => integers::script(case),
            Encoding::SingleBit => single_bit::script(case),
        }
    }

    /// z3's tactics, each with the number by which the effort is divided for it. Each is tried until it reaches that.
    fn tactics(self) -> &'static [(&'static str, u32)] {
        match self {
            Encoding::BitVectors => &[("(then simplify propagate-values solve-eqs simplify bit-blast sat)", 1)],
            Encoding::SingleBit => &[("(then simplify solve-eqs simplify ackermannize_bv simplify bit-blast sat)", 1)],
            // z3's two solvers for linear arithmetic fail on different problems. The steps of the second grow slower
            // as it goes, and it does not count those of its Hermite normal forms at all.
            Encoding::Integers => &[
                ("(then simplify propagate-values (using-params smt :arith.solver 2))", 4),
                (
                    "(then simplify propagate-values solve-eqs (using-params smt :arith.solver 6 :arith.enable_hnf false))",
                    40,
                ),
            ],
        }
    }
}

/// Proves the cases of one rule.
pub(super) struct Prover<'a> {
    solver: Solver<'a>,
    /// The solver's limit for one question.
    effort: u32,
    /// The encodings in which a case has reached that limit. Cases come easiest first, so later ones would too.
    exhausted: Vec<Encoding>,
    /// The encoding that gave the last proof, which is tried first.
    last_success: Option<Encoding>,
}

impl<'a> Prover<'a> {
    pub(super) fn new(program: Option<&'a Path>, effort: u32) -> Prover<'a> {
        Prover { solver: Solver::new(program), effort, exhausted: Vec::new(), last_success: None }
    }

    /// Gives every encoding a new chance, for a case that may be easier than those before.
    pub(super) fn start_afresh(&mut self) {
        self.exhausted.clear();
    }

    pub(super) fn prove(&mut self, case: &Case<'_>) -> Result<Answer> {
        if encodings(case).is_empty() || !self.solver.is_available()? {
            return Ok(Answer::NotAsked);
        }
        // Multiplying or dividing by an unknown constant is hard, and by each known one easy.
        if let Some((node, values)) = few_constants(case).filter(|_| is_arithmetic(case)) {
            return self.prove_for_each(case, node, &values);
        }
        match (self.prove_for_each_sign(case)?, shift_amounts(case).or_else(|| narrow_constants(case))) {
            (Answer::GaveUp, Some((node, values))) => {
                let exhausted = std::mem::take(&mut self.exhausted);
                let answer = self.prove_for_each(case, node, &values);
                self.exhausted = exhausted;
                answer
            }
            (answer, _) => Ok(answer),
        }
    }

    /// Whether the rule applies, with its left side defined, for any values; `None` if the solver cannot tell.
    pub(super) fn applies(&mut self, case: &Case<'_>) -> Result<Option<bool>> {
        for encoding in [Encoding::BitVectors, Encoding::Integers] {
            let Some(script) = encoding.script(case) else { continue };
            match self.check(encoding, &script, &script.applies)? {
                Reply::Unsatisfiable => return Ok(Some(false)),
                Reply::Satisfiable if script.is_exact => return Ok(Some(true)),
                Reply::Satisfiable if compare(case, &self.solution(case, &script)?) == Comparison::Agree => {
                    return Ok(Some(true));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Whether each encoding lets `case`, which has no conditions, take the values of `sample` and give the right side,
    /// or poison if `is_poison`. An exact one must allow nothing else. `None` if none could be asked.
    pub(super) fn admits(&mut self, case: &Case<'_>, sample: &Sample, is_poison: bool) -> Result<Option<bool>> {
        let mut verdict = None;
        for encoding in [Encoding::BitVectors, Encoding::Integers, Encoding::SingleBit] {
            let Some(script) = encoding.script(case) else { continue };
            if !self.solver.is_available()? {
                break;
            }
            let mut inputs = String::from("true");
            for (node, term) in case.variables().zip(&script.inputs) {
                let Datum::Bits(bits) = &sample.inputs[node] else { continue };
                let is_integer = encoding == Encoding::Integers;
                let value = if is_integer { bits.to_string() } else { bit_vectors::number(bits, case.width(node)) };
                inputs += &format!(" (= {term} {value})");
            }
            let Script { applies, fails, .. } = &script;
            let outcome = if is_poison { format!("(not {applies})") } else { format!("(and {applies} (not {fails}))") };
            let expected = self.check(encoding, &script, &format!("(and {inputs} {outcome})"))?;
            let other = format!("(and {inputs} (not {outcome}))");
            let allows_other = script.is_exact && matches!(self.check(encoding, &script, &other)?, Reply::Satisfiable);
            if matches!(expected, Reply::Unsatisfiable) || allows_other {
                return Ok(Some(false));
            }
            verdict = Some(true);
        }
        Ok(verdict)
    }

    /// `values` are all that the variable `node` can have where the rule matters. The more there are, the less
    /// effort each gets.
    fn prove_for_each(&mut self, case: &Case<'_>, node: usize, values: &[BigUint]) -> Result<Answer> {
        let whole_effort = self.effort;
        self.effort /= values.len().isqrt().max(1) as u32;
        let answer = self.prove_parts(case, node, values);
        self.effort = whole_effort;
        answer
    }

    fn prove_parts(&mut self, case: &Case<'_>, node: usize, values: &[BigUint]) -> Result<Answer> {
        for value in values {
            match self.prove_whole(&case.fixing(node, value))? {
                Answer::Proved => {}
                Answer::Counterexample(mut sample) => {
                    sample.inputs[node] = Datum::Bits(value.clone());
                    return Ok(Answer::Counterexample(sample));
                }
                other => return Ok(other),
            }
        }
        Ok(Answer::Proved)
    }

    /// With the signs of its operands known, a signed product or quotient is an unsigned one.
    fn prove_for_each_sign(&mut self, case: &Case<'_>) -> Result<Answer> {
        let variables = signed_factors(case);
        for signs in 0..1_u32 << variables.len() {
            let signs = variables.iter().enumerate().map(|(bit, &node)| (node, signs >> bit & 1 == 1)).collect();
            match self.prove_whole(&Case { signs, ..case.clone() })? {
                Answer::Proved => {}
                other => return Ok(other),
            }
        }
        Ok(Answer::Proved)
    }

    fn prove_whole(&mut self, case: &Case<'_>) -> Result<Answer> {
        let mut answer = Answer::NotAsked;
        let mut encodings = encodings(case);
        encodings.sort_by_key(|&encoding| Some(encoding) != self.last_success);
        for encoding in encodings {
            if self.exhausted.contains(&encoding) {
                answer = Answer::GaveUp;
                continue;
            }
            let Some(script) = encoding.script(case) else { continue };
            match self.check(encoding, &script, &script.fails)? {
                Reply::Unsatisfiable => {
                    self.last_success = Some(encoding);
                    return Ok(Answer::Proved);
                }
                Reply::Unknown => self.exhausted.push(encoding),
                Reply::Satisfiable => {
                    let sample = self.solution(case, &script)?;
                    if script.is_exact || compare(case, &sample) == Comparison::Differ {
                        return Ok(Answer::Counterexample(sample));
                    }
                    if encoding == Encoding::Integers
                        && is_arithmetic(case)
                        && let Some(sample) = self.refine(case, sample)?
                    {
                        return Ok(Answer::Counterexample(sample));
                    }
                }
            }
            answer = Answer::GaveUp;
        }
        Ok(answer)
    }

    /// With all variables but one fixed, a product of two of them is linear, and the solver's solutions are real.
    fn refine(&mut self, case: &Case<'_>, mut values: Sample) -> Result<Option<Sample>> {
        let (variables, mut sampler): (Vec<usize>, _) = (case.variables().collect(), Sampler::new(case));
        for &free in variables.iter().cycle().take(REFINEMENTS).filter(|_| variables.len() > 1) {
            let mut fixed = case.clone();
            for &node in variables.iter().filter(|&&node| node != free) {
                if let Datum::Bits(bits) = &values.inputs[node] {
                    fixed = fixed.fixing(node, bits);
                }
            }
            let Some(script) = integers::script(&fixed) else { break };
            match self.check(Encoding::Integers, &script, &script.fails)? {
                Reply::Unknown => break,
                Reply::Unsatisfiable => {}
                Reply::Satisfiable => {
                    let mut sample = Sample::of(values.inputs);
                    sample.inputs[free] = self.solution(&fixed, &script)?.inputs.swap_remove(free);
                    if compare(case, &sample) == Comparison::Differ {
                        return Ok(Some(sample));
                    }
                }
            }
            values = sampler.draw_large();
        }
        Ok(None)
    }

    fn check(&mut self, encoding: Encoding, script: &Script, goal: &str) -> Result<Reply> {
        for (tactic, slowness) in encoding.tactics() {
            match self.solver.check(&script.setting, goal, tactic, self.effort / slowness)? {
                Reply::Unknown => {}
                reply => return Ok(reply),
            }
        }
        Ok(Reply::Unknown)
    }

    fn solution(&mut self, case: &Case<'_>, script: &Script) -> Result<Sample> {
        let mut inputs = vec![Datum::Unknown; case.steps.len()];
        for (node, term) in case.variables().zip(&script.inputs) {
            inputs[node] = match self.solver.value(&format!("p{node}"))? {
                Some(is_poison) if !is_poison.is_zero() => Datum::Poison,
                _ => self.solver.value(term)?.map_or(Datum::Unknown, Datum::Bits),
            };
        }
        Ok(Sample::of(inputs))
    }
}

fn multiplies(kind: OpKind) -> bool {
    matches!(kind, spv::IMul | spv::UMulExtended | spv::SMulExtended | pseudo::WideMulAdd)
        || matches!(
            kind,
            ocl::u_mul_hi | ocl::s_mul_hi | ocl::u_mad_hi | ocl::s_mad_hi | ocl::u_mad_sat | ocl::s_mad_sat
        )
        || matches!(kind, pseudo::UMulOverflows | pseudo::SMulOverflows | pseudo::MontgomeryReduce)
}

fn shifts(kind: OpKind) -> bool {
    matches!(kind, spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic)
}

fn is_arithmetic(case: &Case<'_>) -> bool {
    case.operations().any(|(_, kind, _)| multiplies(kind) || divides(kind))
}

/// The encodings worth trying, the likeliest first. None states arithmetic on floats.
fn encodings(case: &Case<'_>) -> Vec<Encoding> {
    let is_float = |node: usize| case.cx.float_kind(case.types[node]).is_some();
    let only_moves = |kind| matches!(kind, spv::Bitcast | spv::Select | spv::CopyObject | ocl::bitselect);
    let is_composite = |kind| matches!(kind, spv::CompositeConstruct | spv::CompositeExtract);
    let (mut shifts_by_unknown, mut mixes_bits, mut widest_circuit) = (false, false, 0);
    for (node, kind, operands) in case.operations() {
        let nodes = || operands.iter().map(|&operand| operand as usize).chain([node]);
        if !only_moves(kind) && !is_composite(kind) && nodes().any(is_float) {
            return Vec::new();
        }
        let turns = matches!(kind, ocl::rotate | pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight);
        let is_known = |&operand: &u32| matches!(case.steps[operand as usize], Step::Constant(_));
        shifts_by_unknown |= (shifts(kind) || turns) && !operands.last().is_some_and(is_known);
        mixes_bits |=
            matches!(kind, spv::BitwiseAnd | spv::BitwiseOr | spv::BitwiseXor) && !operands.iter().any(is_known);
        if (multiplies(kind) || divides(kind)) && !operands.iter().all(is_known) {
            widest_circuit = widest_circuit.max(case.width(operands[0] as usize));
        }
    }
    match widest_circuit {
        0 if shifts_by_unknown => vec![Encoding::Integers, Encoding::SingleBit, Encoding::BitVectors],
        _ if shifts_by_unknown => vec![Encoding::Integers, Encoding::BitVectors, Encoding::SingleBit],
        0 if mixes_bits => vec![Encoding::BitVectors, Encoding::Integers],
        0 => vec![Encoding::Integers, Encoding::BitVectors],
        1..=WIDEST_CIRCUIT => vec![Encoding::Integers, Encoding::BitVectors],
        _ if integers::script(case).is_none() => vec![Encoding::BitVectors],
        _ => vec![Encoding::Integers],
    }
}

/// The first few variables that a signed product or quotient takes, and of which nothing is given.
fn signed_factors(case: &Case<'_>) -> Vec<usize> {
    let is_factor = |&node: &usize| {
        let mut users = case.operations().filter(|(_, _, operands)| operands.contains(&(node as u32)));
        users.any(|(_, kind, _)| integers::is_signed(kind) && (multiplies(kind) || divides(kind)))
    };
    case.variables().filter(is_factor).filter(|&node| case.givens(node).next().is_none()).take(SIGNS).collect()
}

/// A variable that the conditions allow only a few values, with those values.
fn few_constants(case: &Case<'_>) -> Option<(usize, Vec<BigUint>)> {
    let variable = |expression: &Expression| {
        case.variables().find(|&node| *expression == Expression::Property(Property::Unsigned, node))
    };
    case.conditions.iter().find_map(|condition| {
        let Expression::Apply(operator, operands) = condition else { return None };
        match (operator, &operands[..]) {
            (Operator::IsPowerOfTwo, [power]) => {
                let node = variable(power)?;
                Some((node, (0..case.width(node)).map(|exponent| BigUint::one() << exponent).collect()))
            }
            (Operator::Equal, [one, other]) => [(one, other), (other, one)].into_iter().find_map(|(unknown, known)| {
                let (node, value) = (variable(unknown)?, known.evaluate(case).filter(|_| case.decides(known))?);
                let value = value.to_biguint().filter(|value| value.bits() <= case.width(node).into())?;
                Some((node, vec![value]))
            }),
            _ => None,
        }
    })
}

/// A variable by which the left side shifts, with the amounts that are not poison. Where nothing can hide that poison
/// and nothing can trap, other amounts do not matter.
fn shift_amounts(case: &Case<'_>) -> Option<(usize, Vec<BigUint>)> {
    let matters = |(node, kind, _): (usize, OpKind, &[u32])| divides(kind) || kind == spv::Select && node <= case.left;
    if case.rule.is_none() || case.operations().any(matters) {
        return None;
    }
    let mut left_shifts = case.operations().filter(|&(node, kind, _)| node <= case.left && shifts(kind));
    left_shifts.find_map(|(shift, _, operands)| {
        let node = case.variables().find(|&node| node == operands[1] as usize)?;
        let amounts = (0..case.width(shift)).map(BigUint::from);
        Some((node, amounts.filter(|amount| amount.bits() <= case.width(node).into()).collect()))
    })
}

/// A narrow variable that the conditions need to be constant, with all its values.
fn narrow_constants(case: &Case<'_>) -> Option<(usize, Vec<BigUint>)> {
    let rule = case.rule?;
    let node = case.variables().find(|&node| case.width(node) <= NARROW && is_wanted_constant(rule, node))?;
    // A constant is never poison, which fixing the variable takes for granted.
    let is_constant = Expression::Property(Property::IsConstant, node);
    case.conditions.contains(&&is_constant).then(|| (node, (0..1_u32 << case.width(node)).map(BigUint::from).collect()))
}
