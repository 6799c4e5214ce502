//! A rule's conditions and computed constants over whole numbers.
//!
//! A condition that cannot be stated is not assumed, and such a constant may be anything. Both only make a proof harder.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive};

use super::integers::Encoder;
use super::polynomial::{Quantity, Range};
use crate::rewrite::language::condition::{Expression, Operator, Property};

/// The longest shift that is stated.
const LONGEST_SHIFT: u32 = 1 << 17;

impl Encoder<'_> {
    pub(super) fn assume(&mut self, condition: &Expression) {
        if let Expression::Apply(Operator::And, parts) = condition {
            return parts.iter().for_each(|part| self.assume(part));
        }
        if let Some(truth) = self.number(condition) {
            let holds = self.math.holds(&truth);
            let _ = writeln!(self.math.script, "(assert {holds})");
        }
    }

    pub(super) fn computed_constant(&mut self, expression: &Expression, width: u32) -> Quantity {
        if self.case.decides(expression) && expression.evaluate(self.case).is_none() {
            self.math.script += "(assert false)\n";
        }
        self.number(expression).unwrap_or_else(|| self.math.free(Range::up_to((BigInt::one() << width) - 1)))
    }

    /// The value of `expression` wherever it is defined. Elsewhere it has some value, and the rule does not apply.
    fn number(&mut self, expression: &Expression) -> Option<Quantity> {
        if self.case.decides(expression) {
            return Some(Quantity::constant(expression.evaluate(self.case).unwrap_or_default()));
        }
        match expression {
            Expression::Property(Property::Unsigned, node) => Some(self.unsigned(*node)),
            Expression::Property(Property::Signed, node) => Some(self.signed(*node)),
            Expression::Property(Property::Highest, node) => Some(self.ceiling(*node)),
            Expression::Apply(operator, operands) => {
                let mut value = self.number(operands.first()?)?;
                match (operator, operands.len()) {
                    (Operator::Not, _) => return Some(value.not()),
                    (Operator::BitNot, _) => return Some(Quantity::constant(-1) - &value),
                    (_, 1) => return None,
                    _ => {}
                }
                for operand in &operands[1..] {
                    let operand = self.number(operand)?;
                    value = self.combine(*operator, value, &operand)?;
                }
                Some(value)
            }
            _ => None,
        }
    }

    /// Any bound that known bits might give for the step `node`.
    fn ceiling(&mut self, node: usize) -> Quantity {
        if let Some((_, ceiling)) = self.ceilings.iter().find(|(other, _)| *other == node) {
            return ceiling.clone();
        }
        let ceiling = self.math.free(Range::up_to((BigInt::one() << self.case.width(node)) - 1));
        let margin = ceiling.clone() - &self.unsigned(node);
        let margin = self.math.term(&margin.polynomial);
        let _ = writeln!(self.math.script, "(assert (or p{node} (>= {margin} 0)))");
        self.ceilings.push((node, ceiling.clone()));
        ceiling
    }

    fn combine(&mut self, operator: Operator, a: Quantity, b: &Quantity) -> Option<Quantity> {
        let amount = || b.polynomial.as_constant()?.to_u32().filter(|&amount| amount <= LONGEST_SHIFT);
        let are_natural = !a.range.least.is_negative() && !b.range.least.is_negative();
        Some(match operator {
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Multiply | Operator::And => self.math.product(&a, b),
            Operator::Or => self.math.product(&a.not(), &b.not()).not(),
            Operator::Divide if are_natural => self.math.divide_naturals(&a, b).0,
            Operator::Remainder if are_natural => self.math.divide_naturals(&a, b).1,
            Operator::BitAnd if are_natural => self.and(&a, b, a.range.most.bits().max(b.range.most.bits()) as u32 + 1),
            Operator::ShiftLeft => a.shifted_left(amount()?),
            Operator::ShiftRight => self.math.divide(&a, &(BigInt::one() << amount()?)).0,
            Operator::Min => self.least(&a, b),
            Operator::Max => self.greatest(&a, b),
            Operator::Equal => self.math.is_equal(&a, b),
            Operator::NotEqual => self.math.is_equal(&a, b).not(),
            Operator::Less => self.math.is_less(&a, b),
            Operator::LessOrEqual => self.math.is_less(b, &a).not(),
            Operator::Greater => self.math.is_less(b, &a),
            Operator::GreaterOrEqual => self.math.is_less(&a, b).not(),
            _ => return None,
        })
    }
}
