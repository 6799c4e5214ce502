//! Matches a rule's left side as far as it goes, and says what stops it.

use spirula_core::Result;

use super::explain::constant_text;
use super::language::condition::{Expression, Operator};
use super::language::reader::Sexp;
use super::language::{LEFT_NODES, Pattern, Rule};
use super::library::Entry;
use super::matcher::{Match, Terms};

/// The most commutative operations of a left side whose two orders are both tried.
const SWAPS: usize = 8;

/// What stops a rule, from the farthest miss to the nearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closeness {
    Operation,
    Operand,
    Type,
    Flag,
    Condition,
    RightSide,
    Match,
}

/// One way to lay a left side over an expression.
pub(crate) struct Attempt<T> {
    pub(crate) closeness: Closeness,
    /// What stops it, in words that follow "because"; `None` for a match.
    pub(crate) obstacle: Option<String>,
    /// The terms whose operations were matched.
    pub(crate) operations: Vec<T>,
}

impl<T> Attempt<T> {
    /// Keeps the obstacle that leaves the rule farthest from applying.
    fn stop(&mut self, closeness: Closeness, obstacle: String) {
        if closeness < self.closeness {
            (self.closeness, self.obstacle) = (closeness, Some(obstacle));
        }
    }
}

/// The attempt that comes closest to a match of `entry` at `root`.
pub(crate) fn closest_match<T: Terms>(terms: &T, entry: &Entry, root: T::Term) -> Result<Attempt<T::Term>> {
    let (rule, text) = (entry.rule()?, entry.form()?);
    let commutes = |node: &&Pattern| matches!(node, Pattern::Op { commutes: true, .. });
    let orders = 1_u32 << rule.nodes[..=rule.left].iter().filter(commutes).count().min(SWAPS);
    let mut best = attempt(terms, rule, &text, root, 0);
    for swaps in 1..orders {
        let other = attempt(terms, rule, &text, root, swaps);
        if (other.closeness, other.operations.len()) > (best.closeness, best.operations.len()) {
            best = other;
        }
    }
    Ok(best)
}

/// `swaps` has a bit for each commutative operation, which says whether its operands are taken in the other order.
fn attempt<T: Terms>(terms: &T, rule: &Rule, text: &Sexp<'_>, root: T::Term, mut swaps: u32) -> Attempt<T::Term> {
    let mut attempt = Attempt { closeness: Closeness::Match, obstacle: None, operations: Vec::new() };
    let (mut found, mut is_bound) = (Match::at(terms, root), [false; LEFT_NODES]);
    is_bound[rule.left] = true;
    for node in (0..=rule.left).rev() {
        let Pattern::Op { kind, flags, commutes, ref operands, .. } = rule.nodes[node] else { continue };
        if !is_bound[node] {
            continue;
        }
        let name = terms.cx().info(kind).name();
        let application = terms.applications(found.bound[node], kind, node == rule.left).pop();
        let Some(mut application) = application.filter(|each| each.operands.len() == operands.len()) else {
            attempt.stop(Closeness::Operation, format!("it needs an operand that is a plain `{name}`"));
            continue;
        };
        attempt.operations.push(found.bound[node]);
        if let Some(flag) = (flags - application.flags).keywords().next() {
            attempt.stop(Closeness::Flag, format!("`{name}` lacks the flag `:{flag}`"));
        }
        if commutes {
            application.operands.swap(0, (swaps & 1) as usize);
            swaps >>= 1;
        }
        for (&operand, &term) in operands.iter().zip(&application.operands) {
            let earlier = is_bound[operand].then_some(found.bound[operand]);
            if let Some(obstacle) = mismatch(terms, &rule.nodes[operand], term, earlier) {
                attempt.stop(Closeness::Operand, format!("an operand of `{name}` {obstacle}"));
            }
            (found.bound[operand], is_bound[operand]) = (term, true);
        }
    }
    if attempt.closeness > Closeness::Operand {
        check_types_and_conditions(terms, rule, text, &found, &mut attempt);
    }
    attempt
}

/// Why `term` cannot stand for `pattern`, which may have been bound `earlier`.
fn mismatch<T: Terms>(terms: &T, pattern: &Pattern, term: T::Term, earlier: Option<T::Term>) -> Option<String> {
    let cx = terms.cx();
    match (pattern, terms.constant(term)) {
        (Pattern::Variable(name), _) if earlier.is_some_and(|earlier| earlier != term) => {
            Some(format!("is not the value that {name} has elsewhere"))
        }
        _ if earlier.is_some_and(|earlier| earlier != term) => Some("is not the value that `bind` names".into()),
        (Pattern::Literal(literal), Some(value)) if literal.spells(cx, value) => None,
        (Pattern::Literal(literal), constant) => {
            let actual = constant.map_or_else(|| "no constant".into(), |value| constant_text(cx, value));
            Some(match literal.constant(cx, cx.scalar_type(terms.type_of(term))) {
                Some(wanted) => format!("is {actual}, and must be {}", constant_text(cx, wanted)),
                None => format!("is {actual}, and the rule's constant does not fit its type"),
            })
        }
        _ => None,
    }
}

fn check_types_and_conditions<T: Terms>(
    terms: &T,
    rule: &Rule,
    text: &Sexp<'_>,
    found: &Match<'_, T>,
    attempt: &mut Attempt<T::Term>,
) {
    let cx = terms.cx();
    for (node, pattern) in rule.nodes[..=rule.left].iter().enumerate() {
        let (actual, wanted) = (terms.type_of(found.bound[node]), rule.type_of(node, found));
        if wanted != Some(actual) {
            let what = match pattern {
                Pattern::Variable(name) => name.clone(),
                Pattern::Op { kind, .. } => format!("the result of `{}`", cx.info(*kind).name()),
                _ => "a constant".into(),
            };
            let wanted = wanted.map_or_else(|| "another type".into(), |ty| cx.display_type(ty));
            attempt.stop(Closeness::Type, format!("{what} is {}, and must be {wanted}", cx.display_type(actual)));
        }
    }
    let written = text.items.windows(2).filter(|pair| pair[0].atom == ":when").map(|pair| &pair[1]);
    for (condition, written) in rule.conditions.iter().zip(written) {
        if !holds(condition, found) {
            attempt.stop(Closeness::Condition, failure(condition, written, found));
        }
    }
    if attempt.obstacle.is_none() && rule.right_side(found).is_none() {
        attempt.stop(Closeness::RightSide, "a type or a constant of its right side does not exist here".into());
    }
}

fn holds<T: Terms>(condition: &Expression, found: &Match<'_, T>) -> bool {
    condition.holds(found)
}

/// The part of `condition` that fails, as it is `written`, with the values of its operands.
fn failure<T: Terms>(condition: &Expression, written: &Sexp<'_>, found: &Match<'_, T>) -> String {
    let Expression::Apply(operator, operands) = condition else { return format!("{written} does not hold") };
    let mut parts = operands.iter().zip(written.items.iter().skip(1));
    if *operator == Operator::And
        && let Some((part, written)) = parts.find(|(part, _)| !holds(part, found))
    {
        return failure(part, written, found);
    }
    let is_logical = matches!(operator, Operator::And | Operator::Or | Operator::Not);
    let value = |(part, written): (&Expression, &Sexp<'_>)| match part.evaluate(found) {
        _ if matches!(part, Expression::Number(_)) => None,
        None => Some(format!("{written} has no value, as of a variable that is not constant")),
        Some(_) if is_logical => Some(format!("{written} is {}", holds(part, found))),
        Some(number) => Some(format!("{written} is {number}")),
    };
    let values: Vec<String> = parts.filter_map(value).collect();
    format!("{written} does not hold: {}", values.join(", and "))
}
