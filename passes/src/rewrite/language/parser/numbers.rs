//! Reads the numbers, conditions and examples of a rule.

use num_bigint::BigInt;
use spirula_core::{Error, Result, limits};

use super::Parser;
use crate::rewrite::language::condition::{
    Expression, FEATURES, Feature, OPERATORS, Operator, PROPERTIES, Property, Sort,
};
use crate::rewrite::language::number::LONGEST;
use crate::rewrite::language::reader::Sexp;
use crate::rewrite::language::{Example, Given, Literal};

/// The most parts of a named number, and their deepest nesting. Each use copies it, so names could double both.
const PARTS: usize = 512;
const DEPTH: usize = 64;

impl<'a> Parser<'a, '_> {
    /// Reads `:let ?name NUMBER`.
    pub(super) fn name_number(&mut self, variable: &Sexp<'a>, number: &Sexp<'a>) -> Result<()> {
        self.check_new(variable)?;
        let expression = self.expression(number, Sort::Number)?;
        let (parts, depth) = expression.size_and_depth();
        if parts > PARTS || depth > DEPTH {
            let message = format!("written out, this number has over {PARTS} parts or nests over {DEPTH} deep");
            return Err(Error::limit(message).at(self.source.place(number.offset)));
        }
        self.numbers.push((variable.atom, expression));
        Ok(())
    }

    pub(super) fn named_number(&self, name: &str) -> Option<&Expression> {
        self.numbers.iter().find(|number| number.0 == name).map(|number| &number.1)
    }

    /// Reads the list after `:example`.
    pub(super) fn example(&self, list: &Sexp<'a>) -> Result<Example> {
        const USAGE: &str = "write pairs, as in `:example (?x i128 ?x (bits 100) ?d 1000 limb 32)`; a variable may be \
                             given a type, a value, `(bits N)`, `(signed-bits N)` or `(ones MASK)`";
        let mistake = |at: &Sexp<'_>| self.error(at, format!("`{at}` does not belong in an example")).with_help(USAGE);
        if list.items.is_empty() {
            return Err(mistake(list));
        }
        let mut example = Example::default();
        for pair in list.items.chunks(2) {
            let [subject, fact] = pair else { return Err(mistake(&pair[0])) };
            if subject.atom == "limb" {
                let limb = count(fact.atom).filter(|limb| limb.is_power_of_two() && (4..=64).contains(limb));
                example.limb = Some(limb.ok_or_else(|| mistake(fact))?);
            } else {
                example.givens.push((self.bound(subject)?, given(fact).ok_or_else(|| mistake(fact))?));
            }
        }
        Ok(example)
    }

    pub(super) fn expression(&self, form: &Sexp<'a>, expected: Sort) -> Result<Expression> {
        let (expression, found) = match (form.call(), literal(form.atom)) {
            (Some((name, arguments)), _) => self.function(form, name, arguments)?,
            (_, Some(Literal::Integer(number))) => (Expression::Number(number), Sort::Number),
            (_, Some(Literal::Boolean(truth))) => (Expression::Number(truth.into()), Sort::Truth),
            _ if form.is_variable() => match self.named_number(form.atom) {
                Some(number) => (number.clone(), Sort::Number),
                None => (Expression::Property(Property::Unsigned, self.bound(form)?), Sort::Number),
            },
            _ => return Err(self.error(form, format!("expected a whole number, a variable or a call, not `{form}`"))),
        };
        match (expected, found) {
            (Sort::Truth, Sort::Number) => {
                Err(self.error(form, "expected a condition, not a number").with_help(format!("write `(!= {form} 0)`")))
            }
            (Sort::Number, Sort::Truth) => Err(self.error(form, "expected a number, not a condition")),
            _ => Ok(expression),
        }
    }

    fn function(&self, form: &Sexp<'a>, name: &str, arguments: &[Sexp<'a>]) -> Result<(Expression, Sort)> {
        let takes = |what: &str| Err(self.error(form, format!("`{name}` takes {what}")));
        if let Some(&(_, property, sort)) = PROPERTIES.iter().find(|row| row.0 == name) {
            let [variable] = arguments else { return takes("one variable") };
            return Ok((Expression::Property(property, self.bound(variable)?), sort));
        }
        if let Some(&(_, operator, arity, takes_sort, sort)) = OPERATORS.iter().find(|row| row.0 == name) {
            let mut operands = Vec::new();
            match (arity, arguments.len()) {
                (_, 1) if operator == Operator::Subtract => operands.push(Expression::Number(0.into())),
                (Some(1), 1) | (Some(2), 2) | (None, 2..) => {}
                (None, 1) if takes_sort == Sort::Truth => {}
                (Some(1), _) => return takes("one operand"),
                (Some(_), _) => return takes("two operands"),
                (None, _) => return takes("two operands or more"),
            }
            for argument in arguments {
                operands.push(self.expression(argument, takes_sort)?);
            }
            return Ok((Expression::Apply(operator, operands), sort));
        }
        let test = match (name, arguments) {
            ("limb", []) => return Ok((Expression::Limb, Sort::Number)),
            ("limb", _) => return takes("nothing"),
            ("same-type", [one, other]) => Expression::SameType(self.bound(one)?, self.bound(other)?),
            ("same-type", _) => return takes("two variables"),
            ("allows", [op]) => Expression::Target(Feature::Op(self.op(op)?.0)),
            ("accurate", [op]) => Expression::Target(Feature::Accurate(self.op(op)?.0)),
            ("allows" | "accurate", _) => return takes("an operation's name"),
            ("target", _) => {
                let feature = FEATURES.iter().find(|row| matches!(arguments, [word] if word.atom == row.0));
                let names = || FEATURES.iter().map(|row| row.0).collect::<Vec<_>>().join(", ");
                let Some(&(_, feature)) = feature else { return takes(&format!("one of {}", names())) };
                Expression::Target(feature)
            }
            _ => {
                let names = PROPERTIES.iter().map(|row| row.0).chain(OPERATORS.iter().map(|row| row.0));
                let names: Vec<&str> = names.chain(["limb", "same-type", "allows", "accurate", "target"]).collect();
                return Err(self
                    .error(&form.items[0], format!("there is no function `{name}`"))
                    .with_suggestion(name, names.iter().copied())
                    .with_help(format!("the functions are {}", names.join(" "))));
            }
        };
        Ok((test, Sort::Truth))
    }
}

fn given(fact: &Sexp<'_>) -> Option<Given> {
    match (fact.call(), fact.atom.strip_prefix('i')) {
        (Some(("bits", [bits])), _) => count(bits.atom).map(Given::Bits),
        (Some(("signed-bits", [bits])), _) => count(bits.atom).filter(|&bits| bits > 0).map(Given::SignedBits),
        (Some(("ones", [mask])), _) => integer(mask.atom).map(Given::Ones),
        (_, Some(width)) => count(width).filter(|&width| width > 1).map(Given::Width),
        _ => integer(fact.atom).map(Given::Constant),
    }
}

fn count(atom: &str) -> Option<u32> {
    atom.parse().ok().filter(|&count| count <= limits::INTEGER_WIDTH)
}

/// A number's sign, its radix and its digits, if `atom` has the form of a whole one.
fn digits(atom: &str) -> Option<(i8, u32, &str)> {
    let (sign, digits) = atom.strip_prefix('-').map_or((1, atom), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    (!digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))).then_some((sign, radix, digits))
}

fn integer(atom: &str) -> Option<BigInt> {
    let (sign, radix, digits) = digits(atom).filter(|(.., digits)| digits.len() as u64 <= LONGEST / 4)?;
    Some(BigInt::parse_bytes(digits.as_bytes(), radix)? * sign)
}

pub(super) fn literal(atom: &str) -> Option<Literal> {
    if digits(atom).is_some() {
        return integer(atom).map(Literal::Integer);
    }
    atom.parse().map(Literal::Boolean).ok().or_else(|| atom.parse().map(Literal::Float).ok())
}
