//! A rule's conditions and computed constants as bit-vectors, each wide enough that it never wraps.
//!
//! What the compiler may or may not know is free: the known bits of a value are any that agree with it, and a target
//! may have anything.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{One, Signed};

use super::super::case::Case;
use super::bit_vectors::{number, resize};
use crate::rewrite::language::condition::{Expression, Operator, Property};

/// The widest number that is stated.
const WIDEST: u32 = 1 << 14;

pub(super) struct Conditions<'a> {
    case: &'a Case<'a>,
    /// Declarations and assertions that are not yet in the script.
    pending: String,
    /// The free things that have been declared; the position is the name.
    free: Vec<Expression>,
    definitions: usize,
    /// Whether every number so far is stated for all inputs.
    pub(super) is_exact: bool,
}

#[derive(Clone)]
struct Term {
    value: String,
    width: u32,
    is_signed: bool,
    /// When it is defined.
    defined: String,
    /// When `value` and `defined` say nothing, because it is too large or its operator is not known here.
    unstated: String,
}

impl Term {
    fn natural(value: String, width: u32) -> Term {
        Term { value, width, is_signed: false, defined: "true".into(), unstated: "false".into() }
    }

    fn truth(holds: &str) -> Term {
        Term::natural(format!("(bit {holds})"), 1)
    }

    fn literal(value: &BigInt) -> Term {
        let (is_signed, width) = (value.is_negative(), value.bits() as u32 + 1);
        let bits = if is_signed { value + (BigInt::one() << width) } else { value.clone() };
        let width = if is_signed { width } else { (width - 1).max(1) };
        Term { is_signed, ..Term::natural(number(bits, width), width) }
    }

    fn at(&self, width: u32) -> String {
        resize(&self.value, self.width, width, self.is_signed)
    }

    /// The bits that it needs as a signed number if `is_signed`, or else as it is.
    fn bits(&self, is_signed: bool) -> u32 {
        self.width + u32::from(is_signed && !self.is_signed)
    }

    fn bit(&self, position: u32) -> String {
        format!("(= #b1 ((_ extract {position} {position}) {}))", self.value)
    }

    fn is_zero(&self) -> String {
        format!("(= {} {})", self.value, number(0, self.width))
    }

    fn is_natural(&self) -> String {
        if self.is_signed { format!("(not {})", self.bit(self.width - 1)) } else { "true".into() }
    }

    fn defined_if(self, condition: &str) -> Term {
        Term { defined: format!("(and {} {condition})", self.defined), ..self }
    }
}

impl<'a> Conditions<'a> {
    pub(super) fn new(case: &'a Case<'a>) -> Conditions<'a> {
        Conditions { case, pending: String::new(), free: Vec::new(), definitions: 0, is_exact: true }
    }

    pub(super) fn take_declarations(&mut self) -> String {
        std::mem::take(&mut self.pending)
    }

    pub(super) fn require(&mut self, condition: &Expression) {
        if let Expression::Apply(Operator::And, parts) = condition {
            return parts.iter().for_each(|part| self.require(part));
        }
        let term = self.term(condition);
        let _ =
            writeln!(self.pending, "(assert (or {} (and {} (not {}))))", term.unstated, term.defined, term.is_zero());
    }

    /// The integer of `width` bits that `expression` computes. The rule applies only where it fits.
    pub(super) fn constant(&mut self, expression: &Expression, width: u32) -> String {
        let term = self.term(expression);
        let both = term.width.max(width) + 1;
        let ends = [-(BigInt::one() << (width - 1)), (BigInt::one() << width) - 1];
        let ([least, most], value) = (ends.map(|end| Term::literal(&end).at(both)), term.at(both));
        let fits = format!("(bvsle {least} {value}) (bvsle {value} {most})");
        let anything = self.name("c");
        let _ = writeln!(self.pending, "(declare-const {anything} (_ BitVec {width}))");
        let _ = writeln!(self.pending, "(assert (or {} (and {} {fits})))", term.unstated, term.defined);
        format!("(ite {} {anything} {})", term.unstated, term.at(width))
    }

    fn name(&mut self, prefix: &str) -> String {
        self.definitions += 1;
        format!("{prefix}{}", self.definitions)
    }

    fn unstated(&mut self) -> Term {
        self.is_exact = false;
        Term { unstated: "true".into(), ..Term::truth("false") }
    }

    /// A number of `width` bits that may be anything for which `holds`, but is the same wherever `key` is written.
    fn free(&mut self, key: Expression, width: u32, holds: impl FnOnce(&str) -> String) -> Term {
        let index = self.free.iter().position(|other| *other == key).unwrap_or_else(|| {
            let name = format!("f{}", self.free.len());
            let _ = writeln!(self.pending, "(declare-const {name} (_ BitVec {width})) (assert {})", holds(&name));
            self.free.push(key);
            self.free.len() - 1
        });
        Term::natural(format!("f{index}"), width)
    }

    fn term(&mut self, expression: &Expression) -> Term {
        if self.case.decides(expression) {
            let value = expression.evaluate(self.case);
            return Term { defined: value.is_some().to_string(), ..Term::literal(&value.unwrap_or_default()) };
        }
        match expression {
            Expression::Property(property, node) => self.property(*property, *node),
            Expression::Apply(operator, operands) if *operator != Operator::HasInt => {
                let mut result = self.term(&operands[0]);
                if operands.len() == 1 {
                    let applied = of_one(*operator, &result);
                    return self.define(applied, &[&result]);
                }
                for operand in &operands[1..] {
                    let operand = self.term(operand);
                    result = self.combine(*operator, &result, operand);
                }
                result
            }
            _ => self.free(expression.clone(), 1, |_| "true".into()),
        }
    }

    fn property(&mut self, property: Property, node: usize) -> Term {
        let (key, width) = (Expression::Property(property, node), self.case.width(node));
        let unless_poison = |fact: String| format!("(or p{node} {fact})");
        match property {
            Property::Unsigned | Property::Signed => {
                let is_constant = self.property(Property::IsConstant, node).bit(0);
                let value =
                    Term { is_signed: property == Property::Signed, ..Term::natural(format!("v{node}"), width) };
                value.defined_if(&is_constant)
            }
            Property::IsConstant => self.free(key, 1, |is| format!("(or (= {is} #b0) (not p{node}))")),
            Property::IsInvariant => self.free(key, 1, |_| "true".into()),
            Property::Lanes => self.free(key, 16, |lanes| format!("(distinct {lanes} #x0000)")),
            Property::Zeros => {
                self.free(key, width, |bits| unless_poison(format!("(= {} (bvand {bits} v{node}))", number(0, width))))
            }
            Property::Ones => self.free(key, width, |bits| unless_poison(format!("(= {bits} (bvand {bits} v{node}))"))),
            Property::Highest => {
                Term::natural(format!("(bvnot {})", self.property(Property::Zeros, node).value), width)
            }
            Property::Bits => {
                let highest = self.property(Property::Highest, node);
                self.define(of_one(Operator::BitLength, &highest), &[&highest])
            }
            Property::SignedBits => self.free(key, width, |bits| {
                let spare = format!("(bvsub {} {bits})", number(width, width));
                let is_extension = unless_poison(format!("(= v{node} (bvashr (bvshl v{node} {spare}) {spare}))"));
                format!("(and (bvult {spare} {}) {is_extension})", number(width, width))
            }),
            _ => self.unstated(),
        }
    }

    fn combine(&mut self, operator: Operator, a: &Term, mut b: Term) -> Term {
        match operator {
            // The second operand counts only if the first has not decided.
            Operator::And => b.defined = format!("(or {} {})", a.is_zero(), b.defined),
            Operator::Or => b.defined = format!("(or (not {}) {})", a.is_zero(), b.defined),
            _ => {}
        }
        let combined = match operator {
            Operator::ShiftLeft => Some(self.shift_left(a, &b)),
            _ => of_two(operator, a, &b),
        };
        self.define(combined, &[a, &b])
    }

    /// A shift is stated as far as a rule at this case's widths is likely to go.
    fn shift_left(&mut self, a: &Term, amount: &Term) -> Term {
        let (possible, likely) = ((1 << amount.width.min(20)) - 1, 2 * self.case.widest().max(64));
        let width = (a.width + likely.min(possible)).max(amount.width);
        let value = format!("(bvshl {} {})", a.at(width), amount.at(width));
        let mut shifted = Term { is_signed: a.is_signed, ..Term::natural(value, width) };
        if possible > likely {
            self.is_exact = false;
            shifted.unstated = format!("(bvugt {} {})", amount.value, number(likely, amount.width));
        }
        shifted.defined_if(&amount.is_natural())
    }

    /// Names `result`, so that no term is written twice. It is defined and stated only where its operands are.
    fn define(&mut self, result: Option<Term>, operands: &[&Term]) -> Term {
        let Some(result) = result.filter(|result| result.width <= WIDEST) else { return self.unstated() };
        let all = |part: fn(&Term) -> &str| operands.iter().copied().chain([&result]).map(part).collect::<Vec<_>>();
        let [value, defined, unstated] = ["n", "d", "u"].map(|prefix| self.name(prefix));
        let _ = writeln!(
            self.pending,
            "(define-fun {value} () (_ BitVec {}) {})\n(define-fun {defined} () Bool (and {}))\n\
             (define-fun {unstated} () Bool (or {}))",
            result.width,
            result.value,
            all(|term| &term.defined).join(" "),
            all(|term| &term.unstated).join(" "),
        );
        Term { value, defined, unstated, ..result }
    }
}

fn of_one(operator: Operator, a: &Term) -> Option<Term> {
    let count_width = a.width.ilog2() + 1;
    // The count that belongs to the last of `positions` whose bit is set.
    let last_set = |positions: &mut dyn Iterator<Item = u32>, offset: u32| {
        let choose = |rest, bit| format!("(ite {} {} {rest})", a.bit(bit), number(bit + offset, count_width));
        Term::natural(positions.fold(number(0, count_width), choose), count_width)
    };
    let (is_natural, is_not_zero) = (a.is_natural(), format!("(not {})", a.is_zero()));
    Some(match operator {
        Operator::And | Operator::Or => a.clone(),
        Operator::Not => Term::truth(&a.is_zero()),
        Operator::BitNot => {
            let width = a.bits(true);
            Term { is_signed: true, ..Term::natural(format!("(bvnot {})", a.at(width)), width) }
        }
        Operator::Log2 => last_set(&mut (0..a.width), 0).defined_if(&is_natural).defined_if(&is_not_zero),
        Operator::BitLength => last_set(&mut (0..a.width), 1).defined_if(&is_natural),
        Operator::TrailingZeros => last_set(&mut (0..a.width).rev(), 0).defined_if(&is_not_zero),
        Operator::CountOnes => {
            let each = (0..a.width).map(|bit| Term::truth(&a.bit(bit)).at(count_width));
            let sum = format!("(bvadd {} {})", number(0, count_width), each.collect::<Vec<_>>().join(" "));
            Term::natural(sum, count_width).defined_if(&is_natural)
        }
        Operator::IsPowerOfTwo => {
            let (value, zero, one) = (&a.value, number(0, a.width), number(1, a.width));
            Term::truth(&format!("(and {is_natural} {is_not_zero} (= {zero} (bvand {value} (bvsub {value} {one}))))"))
        }
        _ => return None,
    })
}

fn of_two(operator: Operator, a: &Term, b: &Term) -> Option<Term> {
    let is_signed = a.is_signed || b.is_signed || operator == Operator::Subtract;
    let (common, sign) = (a.bits(is_signed).max(b.bits(is_signed)), if is_signed { "s" } else { "u" });
    let call = |function: &str, width: u32| format!("({function} {} {})", a.at(width), b.at(width));
    let result = |function: &str, width: u32| Term { is_signed, ..Term::natural(call(function, width), width) };
    let order = |relation: &str| call(&format!("bv{sign}{relation}"), common);
    let extreme = |relation: &str| result(&format!("ite {}", order(relation)), common);
    let divides = format!("(not {})", b.is_zero());
    Some(match operator {
        Operator::Add => result("bvadd", common + 1),
        Operator::Subtract => result("bvsub", common + 1),
        Operator::Multiply => result("bvmul", a.bits(is_signed) + b.bits(is_signed)),
        Operator::Divide => result(&format!("bv{sign}div"), common + u32::from(is_signed)).defined_if(&divides),
        Operator::Remainder => result(&format!("bv{sign}rem"), common).defined_if(&divides),
        Operator::ShiftRight => result(if is_signed { "bvashr" } else { "bvlshr" }, common).defined_if(&b.is_natural()),
        Operator::BitAnd | Operator::And => result("bvand", common),
        Operator::BitOr | Operator::Or => result("bvor", common),
        Operator::BitXor => result("bvxor", common),
        Operator::Min => extreme("lt"),
        Operator::Max => extreme("gt"),
        Operator::Equal => Term::truth(&call("=", common)),
        Operator::NotEqual => Term::truth(&call("distinct", common)),
        Operator::Less => Term::truth(&order("lt")),
        Operator::LessOrEqual => Term::truth(&order("le")),
        Operator::Greater => Term::truth(&order("gt")),
        Operator::GreaterOrEqual => Term::truth(&order("ge")),
        _ => return None,
    })
}
