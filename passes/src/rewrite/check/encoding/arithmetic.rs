//! Arithmetic on whole numbers, reduced to the linear kind that a solver decides.
//!
//! Sums and products are multiplied out here, so an identity of polynomials costs the solver nothing. Each quotient and
//! comparison is a new atom, which a linear constraint defines. A product of unknowns reaches the solver as one more
//! unknown with bounds. That only forgets facts: what the solver proves holds, but its counterexamples may not.

use std::collections::BTreeSet;
use std::fmt::Write;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

use super::polynomial::{Atom, Monomial, Polynomial, Quantity, Range};

/// The most terms in a product, before like ones are collected. Past it a case is left to the other encodings.
const TERMS: usize = 20_000;

/// The bits of an input, as its step and a position, at which it is best cut into pieces.
pub(super) type Cuts = BTreeSet<(usize, u32)>;

/// What an atom stands for. Equal definitions get one atom.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    /// The bits of an input from `offset` up to the next cut.
    Piece {
        step: usize,
        offset: u32,
    },
    IsNegative(Polynomial),
    IsZero(Polynomial),
    /// Rounded down.
    Quotient(Polynomial, Polynomial),
    CommonBits(Polynomial, Polynomial),
    /// Any number in its range; the index tells it from others.
    Free(usize),
}

#[derive(Default)]
pub(super) struct Arithmetic {
    /// The declarations and constraints so far.
    pub(super) script: String,
    /// Where inputs were divided by powers of two. With pieces that end there, those quotients need no atoms.
    pub(super) wanted_cuts: Cuts,
    /// Whether a product has passed [`TERMS`], so that the script means nothing.
    pub(super) has_overflowed: bool,
    atoms: Vec<(Definition, Range)>,
    defined: FxHashMap<Definition, Atom>,
    /// The solver's unknowns for products of numbers.
    products: FxHashMap<Monomial, usize>,
    /// The numbers whose signs are known by other means, each with whether it is negative.
    pub(super) signs: FxHashMap<Polynomial, Quantity>,
}

fn literal(number: &BigInt) -> String {
    if number.is_negative() { format!("(- {})", number.magnitude()) } else { number.to_string() }
}

fn index(atom: Atom) -> usize {
    let (Atom::Truth(index) | Atom::Number(index)) = atom;
    index as usize
}

impl Arithmetic {
    /// The solver's term for `polynomial`.
    pub(super) fn term(&mut self, polynomial: &Polynomial) -> String {
        let mut sum = String::from("(+ 0");
        for (monomial, coefficient) in polynomial.terms() {
            let (truths, numbers) = monomial.split_at(monomial.partition_point(|atom| matches!(atom, Atom::Truth(_))));
            let mut factor = self.product_of_numbers(numbers);
            for &truth in truths {
                factor = format!("(ite a{} {factor} 0)", index(truth));
            }
            let _ = write!(sum, " (* {} {factor})", literal(coefficient));
        }
        sum + ")"
    }

    /// The solver's term that says that `number` is not zero.
    pub(super) fn holds(&mut self, number: &Quantity) -> String {
        match number.polynomial.as_atom() {
            Some(Atom::Truth(index)) => format!("a{index}"),
            _ => format!("(distinct 0 {})", self.term(&number.polynomial)),
        }
    }

    fn product_of_numbers(&mut self, atoms: &[Atom]) -> String {
        let (&last, others) = match atoms.split_last() {
            None => return "1".into(),
            Some((&only, [])) => return format!("a{}", index(only)),
            Some(parts) => parts,
        };
        if let Some(product) = self.products.get(atoms) {
            return format!("m{product}");
        }
        let name = format!("m{}", self.products.len());
        self.products.insert(atoms.into(), self.products.len());
        let _ = writeln!(self.script, "(declare-const {name} Int)");
        let others = self.quantity([(others.into(), BigInt::one())].into_iter().collect());
        self.bound_product(&others, &self.quantity(Polynomial::atom(last)));
        name
    }

    fn assert_not_negative(&mut self, polynomial: &Polynomial) {
        let term = self.term(polynomial);
        let _ = writeln!(self.script, "(assert (>= {term} 0))");
    }

    /// McCormick's bounds: the distances of two factors from the ends of their ranges have no negative product.
    fn bound_product(&mut self, one: &Quantity, other: &Quantity) {
        let distances = |factor: &Quantity| {
            let [least, most] = [&factor.range.least, &factor.range.most].map(|end| Polynomial::constant(end.clone()));
            [&factor.polynomial - &least, &most - &factor.polynomial]
        };
        for first in distances(one) {
            distances(other).iter().for_each(|second| self.assert_not_negative(&(&first * second)));
        }
    }

    /// `polynomial`, with the range that its terms tell.
    fn quantity(&self, polynomial: Polynomial) -> Quantity {
        let mut range = Range::only(BigInt::ZERO);
        for (monomial, coefficient) in polynomial.terms() {
            let factors = monomial.iter().map(|&atom| &self.atoms[index(atom)].1);
            range =
                range.plus(&factors.fold(Range::only(coefficient.clone()), |product, factor| product.times(factor)));
        }
        Quantity { polynomial, range }
    }

    /// `number`, in a narrower range if terms have cancelled.
    pub(super) fn tightened(&self, number: Quantity) -> Quantity {
        let tight = self.quantity(number.polynomial).within(&number.range);
        if tight.range.least == tight.range.most { Quantity::constant(tight.range.least) } else { tight }
    }

    /// The atom with `definition`, and whether it is new and so still needs its constraint.
    fn atom(&mut self, definition: Definition, range: Range) -> (Quantity, bool) {
        if let Some(&atom) = self.defined.get(&definition) {
            return (self.quantity(Polynomial::atom(atom)), false);
        }
        let (position, is_truth) = (self.atoms.len() as u32, range == Range::up_to(BigInt::one()));
        let atom = if is_truth { Atom::Truth(position) } else { Atom::Number(position) };
        let _ = if is_truth {
            writeln!(self.script, "(declare-const a{position} Bool)")
        } else {
            let (least, most) = (literal(&range.least), literal(&range.most));
            writeln!(self.script, "(declare-const a{position} Int) (assert (<= {least} a{position} {most}))")
        };
        self.defined.insert(definition.clone(), atom);
        self.atoms.push((definition, range.clone()));
        (Quantity { polynomial: Polynomial::atom(atom), range }, true)
    }

    /// The input at `step`, of `width` bits, as the sum of its pieces between `cuts`.
    pub(super) fn input(&mut self, step: usize, width: u32, cuts: &Cuts) -> Quantity {
        let ends = cuts.range((step, 1)..(step, width.max(1))).map(|&(_, position)| position).chain([width]);
        let (mut sum, mut offset) = (Quantity::constant(0), 0);
        for end in ends.filter(|&end| end > 0) {
            let range = Range::up_to((BigInt::one() << (end - offset)) - 1);
            sum = sum + &self.atom(Definition::Piece { step, offset }, range).0.shifted_left(offset);
            offset = end;
        }
        sum
    }

    pub(super) fn free(&mut self, range: Range) -> Quantity {
        self.atom(Definition::Free(self.atoms.len()), range).0
    }

    pub(super) fn product(&mut self, one: &Quantity, other: &Quantity) -> Quantity {
        if one.polynomial.terms().len() * other.polynomial.terms().len() > TERMS {
            self.has_overflowed = true;
            return Quantity::constant(0);
        }
        let has_numbers = |factor: &Quantity| {
            factor.polynomial.terms().any(|(monomial, _)| matches!(monomial.last(), Some(Atom::Number(_))))
        };
        let is_atom = |factor: &Quantity| factor.polynomial.as_atom().is_some();
        if has_numbers(one) && has_numbers(other) && !(is_atom(one) && is_atom(other)) {
            self.bound_product(one, other);
        }
        Quantity { polynomial: &one.polynomial * &other.polynomial, range: one.range.times(&other.range) }
    }

    /// `yes` if `condition` is 1, and `no` if it is 0.
    pub(super) fn choice(&mut self, condition: &Quantity, yes: &Quantity, no: &Quantity) -> Quantity {
        if let Some(truth) = condition.polynomial.as_constant() {
            return if truth.is_zero() { no.clone() } else { yes.clone() };
        }
        let change = self.product(condition, &(yes.clone() - no));
        (no.clone() + &change).within(&yes.range.union(&no.range))
    }

    fn truth(&mut self, definition: Definition, relation: &str, polynomial: &Polynomial) -> Quantity {
        let (truth, is_new) = self.atom(definition, Range::up_to(BigInt::one()));
        if is_new {
            let (name, term) = (self.holds(&truth), self.term(polynomial));
            let _ = writeln!(self.script, "(assert (= {name} ({relation} {term} 0)))");
        }
        truth
    }

    pub(super) fn is_less(&mut self, one: &Quantity, other: &Quantity) -> Quantity {
        let Quantity { polynomial, range } = self.tightened(one.clone() - other);
        if range.most.is_negative() || !range.least.is_negative() {
            return Quantity::constant(range.most.is_negative());
        }
        if let Some(is_negative) = self.signs.get(&polynomial) {
            return is_negative.clone();
        }
        if range == (Range { least: -BigInt::one(), most: BigInt::ZERO }) {
            return Quantity { polynomial: -&polynomial, range: range.negated() };
        }
        if has_positive_lead(&polynomial) {
            return self.truth(Definition::IsNegative(polynomial.clone()), "<", &polynomial);
        }
        // A comparison and its opposite share an atom.
        let opposite = &Polynomial::constant(-BigInt::one()) - &polynomial;
        self.truth(Definition::IsNegative(opposite.clone()), "<", &opposite).not()
    }

    pub(super) fn is_equal(&mut self, one: &Quantity, other: &Quantity) -> Quantity {
        let Quantity { polynomial, range } = self.tightened(one.clone() - other);
        if range.least.is_positive() || range.most.is_negative() || range.least == range.most {
            return Quantity::constant(range.least.is_zero() && range.most.is_zero());
        }
        let polynomial = if has_positive_lead(&polynomial) { polynomial } else { -&polynomial };
        self.truth(Definition::IsZero(polynomial.clone()), "=", &polynomial)
    }

    /// The quotient by a positive `divisor`, rounded down, and the remainder.
    pub(super) fn divide(&mut self, dividend: &Quantity, divisor: &BigInt) -> (Quantity, Quantity) {
        let dividend = self.tightened(dividend.clone());
        let range = dividend.range.over(divisor);
        let quotient = if range.least == range.most {
            Quantity::constant(range.least)
        } else {
            // Multiples of the divisor leave the division, so congruent dividends share an atom.
            let rest = dividend.polynomial.map_coefficients(|coefficient| residue(coefficient, divisor));
            let whole = (&dividend.polynomial - &rest).map_coefficients(|coefficient| coefficient / divisor);
            let whole = self.quantity(whole);
            let rest = self.quantity(rest).within(&dividend.range.plus(&whole.times(&-divisor).range));
            let has_carry_only = |range: &Range| &range.least + 1 >= range.most;
            if has_carry_only(&range) && !has_carry_only(&rest.range.over(divisor)) {
                self.reduced_quotient(&dividend, divisor)
            } else {
                (whole + &self.reduced_quotient(&rest, divisor)).within(&range)
            }
        };
        let remainder = (dividend - &quotient.times(divisor)).within(&Range::up_to(divisor - 1));
        (quotient, self.tightened(remainder))
    }

    fn reduced_quotient(&mut self, dividend: &Quantity, divisor: &BigInt) -> Quantity {
        let range = dividend.range.over(divisor);
        if range.least == range.most {
            return Quantity::constant(range.least);
        }
        self.note_cuts(&dividend.polynomial, divisor);
        if &range.least + 1 == range.most {
            // A carry is a comparison, as the rules spell it.
            let is_least = self.is_less(dividend, &Quantity::constant(&range.most * divisor));
            return Quantity::constant(range.most) - &is_least;
        }
        let common = dividend.polynomial.content().gcd(divisor);
        let mut polynomial = dividend.polynomial.map_coefficients(|coefficient| coefficient / &common);
        let mut divisor = divisor / &common;
        // A quotient of a quotient is one quotient.
        if let Some(atom) = polynomial.as_atom()
            && let Definition::Quotient(inner, first_divisor) = &self.atoms[index(atom)].0
            && let Some(first_divisor) = first_divisor.as_constant()
        {
            (polynomial, divisor) = (inner.clone(), divisor * first_divisor);
        }
        let constant = Polynomial::constant(divisor.clone());
        let (quotient, is_new) = self.atom(Definition::Quotient(polynomial.clone(), constant.clone()), range);
        if is_new {
            let remainder = self.term(&(&polynomial - &(&quotient.polynomial * &constant)));
            let _ = writeln!(self.script, "(assert (<= 0 {remainder} {}))", divisor - 1);
        }
        quotient
    }

    /// Asks for a cut in each piece of an input that reaches across the power of two `divisor`.
    fn note_cuts(&mut self, dividend: &Polynomial, divisor: &BigInt) {
        let exponent = |number: &BigInt| number.trailing_zeros().filter(|_| number.magnitude().count_ones() == 1);
        for (monomial, coefficient) in dividend.terms() {
            if let ([atom], Some(scale), Some(position)) = (&monomial[..], exponent(coefficient), exponent(divisor))
                && let (Definition::Piece { step, offset }, range) = &self.atoms[index(*atom)]
                && (1..range.most.bits()).contains(&position.saturating_sub(scale))
            {
                self.wanted_cuts.insert((*step, offset + (position - scale) as u32));
            }
        }
    }

    /// The quotient and remainder of two numbers that are not negative. Division by zero gives zero and the dividend.
    pub(super) fn divide_naturals(&mut self, dividend: &Quantity, divisor: &Quantity) -> (Quantity, Quantity) {
        match divisor.polynomial.as_constant() {
            Some(zero) if zero.is_zero() => return (Quantity::constant(0), dividend.clone()),
            Some(constant) => return self.divide(dividend, &constant),
            None => {}
        }
        let range = Range::up_to(&dividend.range.most / divisor.range.least.clone().max(BigInt::one()));
        let definition = Definition::Quotient(dividend.polynomial.clone(), divisor.polynomial.clone());
        let (quotient, is_new) = self.atom(definition, range);
        let remainder = dividend.clone() - &self.product(&quotient, divisor);
        if is_new {
            let [q, r, d] = [&quotient, &remainder, divisor].map(|number| self.term(&number.polynomial));
            let _ = writeln!(self.script, "(assert (ite (= {d} 0) (= {q} 0) (and (<= 0 {r}) (< {r} {d}))))");
        }
        (quotient, remainder.within(&Range::up_to(dividend.range.most.clone())))
    }

    /// The bits that two numbers of `width` bits have in common. Only bounds on it are known.
    pub(super) fn common_bits(&mut self, one: &Quantity, other: &Quantity, width: u32) -> Quantity {
        let swapped = Definition::CommonBits(other.polynomial.clone(), one.polynomial.clone());
        let definition = Some(swapped).filter(|swapped| self.defined.contains_key(swapped));
        let definition =
            definition.unwrap_or_else(|| Definition::CommonBits(one.polynomial.clone(), other.polynomial.clone()));
        let (common, is_new) = self.atom(definition, Range::up_to((&one.range.most).min(&other.range.most).clone()));
        if is_new {
            let either = one.clone() + other - &common;
            let mask = Quantity::constant((BigInt::one() << width) - 1);
            for margin in [one.clone() - &common, other.clone() - &common, mask - &either] {
                self.assert_not_negative(&margin.polynomial);
            }
        }
        common
    }
}

fn has_positive_lead(polynomial: &Polynomial) -> bool {
    polynomial.terms().next_back().is_some_and(|(_, coefficient)| coefficient.is_positive())
}

/// A number congruent to `coefficient` and nearer to zero than `modulus`. One just short of it counts as a small one.
fn residue(coefficient: &BigInt, modulus: &BigInt) -> BigInt {
    let rest = coefficient % modulus;
    let other = &rest - rest.signum() * modulus;
    if other.bits() * 4 <= modulus.bits() * 3 && other.magnitude() < rest.magnitude() { other } else { rest }
}
