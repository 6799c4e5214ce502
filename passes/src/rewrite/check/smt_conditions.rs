//! A rule's conditions and computed constants in SMT-LIB, as bit-vectors of 128 bits.
//!
//! What the compiler may or may not know is free: the known bits of a value are any that agree with it, and a target
//! may have anything.

use std::fmt::Write;

use spirula_core::{Type, Value};

use super::case::{Case, Given, bit_width};
use super::smt::{number, resize};
use crate::rewrite::language::condition::{Expression, Operator, Property};

const WIDTH: u32 = 128;

pub(super) struct Conditions<'a> {
    case: &'a Case<'a>,
    /// A variable whose value is given.
    fixed: Option<(usize, Value)>,
    /// Declarations and assertions that are not yet in the script.
    pending: String,
    /// The free things that have been declared; the position is the name.
    free: Vec<Expression>,
    definitions: usize,
}

/// A number, and when it is defined.
struct Term {
    value: String,
    defined: String,
}

fn literal(value: i128) -> String {
    number(value as u128, WIDTH)
}

fn truth(holds: &str) -> String {
    format!("(ite {holds} {} {})", literal(1), literal(0))
}

impl<'a> Conditions<'a> {
    pub(super) fn new(case: &'a Case<'a>, fixed: Option<(usize, Value)>) -> Conditions<'a> {
        Conditions { case, fixed, pending: String::new(), free: Vec::new(), definitions: 0 }
    }

    pub(super) fn take_declarations(&mut self) -> String {
        std::mem::take(&mut self.pending)
    }

    pub(super) fn require(&mut self, condition: &Expression) -> Option<()> {
        let Term { value, defined } = self.term(condition)?;
        writeln!(self.pending, "(assert (and {defined} (distinct {value} {})))", literal(0)).ok()
    }

    /// The integer of type `ty` that `expression` computes. The rule applies only where it fits.
    pub(super) fn constant(&mut self, expression: &Expression, ty: Type) -> Option<String> {
        let (Term { value, defined }, width) = (self.term(expression)?, self.case.cx.int_width(ty)?);
        let (least, limit) = if width > 126 { (i128::MIN, i128::MAX) } else { (-1 << (width - 1), (1 << width) - 1) };
        let fits = format!("(bvsle {} {value}) (bvsle {value} {})", literal(least), literal(limit));
        writeln!(self.pending, "(assert (and {defined} {fits}))").ok()?;
        Some(resize(&value, WIDTH, width, true))
    }

    /// A number of `width` bits that may be anything for which `holds`, but is the same wherever `key` is written.
    fn free(&mut self, key: Expression, width: u32, holds: impl FnOnce(&str) -> String) -> String {
        let index = self.free.iter().position(|other| *other == key).unwrap_or_else(|| {
            let name = format!("f{}", self.free.len());
            let _ = writeln!(self.pending, "(declare-const {name} (_ BitVec {width})) (assert {})", holds(&name));
            self.free.push(key);
            self.free.len() - 1
        });
        resize(&format!("f{index}"), width, WIDTH, false)
    }

    fn term(&mut self, expression: &Expression) -> Option<Term> {
        let always = |value: String| Term { value, defined: "true".into() };
        if expression.is_static(self.fixed.map(|(node, _)| node)) {
            let value = expression.evaluate(&Given { case: self.case, constant: self.fixed });
            let value = value.map(i128::try_from).transpose().ok()?;
            return Some(Term { value: literal(value.unwrap_or(0)), defined: value.is_some().to_string() });
        }
        match expression {
            Expression::Property(property, node) => self.property(*property, *node),
            Expression::Apply(operator, operands) if *operator != Operator::HasInt => {
                if let (Operator::Remainder, [Expression::Property(Property::Unsigned, node), divisor]) =
                    (operator, &operands[..])
                    && let Some(term) = self.narrow_remainder(*node, divisor)
                {
                    return Some(term);
                }
                let mut result = self.term(operands.first()?)?;
                if operands.len() == 1 && !matches!(operator, Operator::And | Operator::Or) {
                    return self.apply(*operator, result, always(String::new()));
                }
                for operand in &operands[1..] {
                    let operand = self.term(operand)?;
                    result = self.apply(*operator, result, operand)?;
                }
                Some(result)
            }
            _ => Some(always(self.free(expression.clone(), 1, |_| "true".into()))),
        }
    }

    /// The remainder of a constant by a fixed number, at the constant's own width: division at 128 bits is slow.
    fn narrow_remainder(&mut self, node: usize, divisor: &Expression) -> Option<Term> {
        let width = bit_width(self.case.cx, self.case.types[node]);
        let divisor = divisor
            .count(&self.case.types_only())
            .filter(|&number| divisor.is_static(None) && number > 0 && number.ilog2() < width)?;
        let value = resize(&format!("(bvurem v{node} {})", number(divisor, width)), width, WIDTH, false);
        Some(Term { value, ..self.property(Property::Unsigned, node)? })
    }

    fn property(&mut self, property: Property, node: usize) -> Option<Term> {
        let (key, width) = (Expression::Property(property, node), bit_width(self.case.cx, self.case.types[node]));
        let zero = number(0, width);
        let value = match property {
            Property::Unsigned | Property::Signed => {
                let value = resize(&format!("v{node}"), width, WIDTH, property == Property::Signed);
                let is_constant = self.property(Property::IsConstant, node)?.value;
                return Some(Term { value, defined: format!("(= {is_constant} {})", literal(1)) });
            }
            Property::Zeros | Property::Ones | Property::Highest if width > 64 => {
                return Some(Term { value: literal(0), defined: "false".into() });
            }
            Property::IsConstant => self.free(key, 1, |is| format!("(or (= {is} #b0) (not p{node}))")),
            Property::Zeros => self.free(key, width, |bits| format!("(or p{node} (= {zero} (bvand {bits} v{node})))")),
            Property::Ones => self.free(key, width, |bits| format!("(or p{node} (= {bits} (bvand {bits} v{node})))")),
            Property::Highest => {
                let mask = resize(&format!("(bvnot {zero})"), width, WIDTH, false);
                format!("(bvxor {mask} {})", self.property(Property::Zeros, node)?.value)
            }
            Property::Lanes => self.free(key, 16, |lanes| format!("(distinct {lanes} #x0000)")),
            _ => return None,
        };
        Some(Term { value, defined: "true".into() })
    }

    /// Names the result, so that no term is written twice.
    fn apply(&mut self, operator: Operator, left: Term, right: Term) -> Option<Term> {
        let (a, b, zero, one) = (&left.value, &right.value, literal(0), literal(1));
        let call = |function: &str| format!("({function} {a} {b})");
        let value = match operator {
            Operator::Add => call("bvadd"),
            Operator::Subtract => call("bvsub"),
            Operator::Multiply => call("bvmul"),
            Operator::Divide => call("bvsdiv"),
            Operator::Remainder => call("bvsrem"),
            Operator::ShiftLeft => call("bvshl"),
            Operator::ShiftRight => call("bvashr"),
            Operator::BitAnd | Operator::And => call("bvand"),
            Operator::BitOr | Operator::Or => call("bvor"),
            Operator::BitXor => call("bvxor"),
            Operator::BitNot => format!("(bvnot {a})"),
            Operator::Min => format!("(ite {} {a} {b})", call("bvslt")),
            Operator::Max => format!("(ite {} {b} {a})", call("bvslt")),
            Operator::Log2 => (1..127).fold(zero.clone(), |lower, bit| {
                format!("(ite (= #b1 ((_ extract {bit} {bit}) {a})) {} {lower})", literal(bit))
            }),
            Operator::Equal => truth(&call("=")),
            Operator::NotEqual => truth(&call("distinct")),
            Operator::Less => truth(&call("bvslt")),
            Operator::LessOrEqual => truth(&call("bvsle")),
            Operator::Greater => truth(&call("bvsgt")),
            Operator::GreaterOrEqual => truth(&call("bvsge")),
            Operator::IsPowerOfTwo => {
                truth(&format!("(and (bvsgt {a} {zero}) (= {zero} (bvand {a} (bvsub {a} {one}))))"))
            }
            Operator::Not => format!("(bvxor {a} {one})"),
            _ => return None,
        };
        let rest = &right.defined;
        let defined = match operator {
            Operator::And => format!("(or (= {a} {zero}) {rest})"),
            Operator::Or => format!("(or (= {a} {one}) {rest})"),
            Operator::Divide | Operator::Remainder => format!("(and {rest} (distinct {b} {zero}))"),
            Operator::ShiftLeft | Operator::ShiftRight => format!("(and {rest} (bvult {b} {}))", literal(WIDTH.into())),
            Operator::Log2 => format!("(bvsgt {a} {zero})"),
            _ => rest.clone(),
        };
        self.definitions += 1;
        let (name, first) = (self.definitions, &left.defined);
        writeln!(self.pending, "(define-fun n{name} () (_ BitVec {WIDTH}) {value})").ok()?;
        writeln!(self.pending, "(define-fun d{name} () Bool (and {first} {defined}))").ok()?;
        Some(Term { value: format!("n{name}"), defined: format!("d{name}") })
    }
}
