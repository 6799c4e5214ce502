//! Polynomials with whole coefficients, and the ranges of whole numbers.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};
use smallvec::{SmallVec, smallvec};

/// An unknown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Atom {
    /// It is 0 or 1, and so is its own square.
    Truth(u32),
    Number(u32),
}

/// A product of atoms, in order.
pub(super) type Monomial = SmallVec<[Atom; 3]>;

/// No coefficient is zero, so equal polynomials are equal maps.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(BTreeMap<Monomial, BigInt>);

impl Polynomial {
    pub(super) fn constant(number: BigInt) -> Polynomial {
        [(Monomial::new(), number)].into_iter().collect()
    }

    pub(super) fn atom(atom: Atom) -> Polynomial {
        [(smallvec![atom], BigInt::one())].into_iter().collect()
    }

    /// The constant term, if there is one, comes first.
    pub(super) fn terms(&self) -> impl DoubleEndedIterator<Item = (&Monomial, &BigInt)> + ExactSizeIterator {
        self.0.iter()
    }

    pub(super) fn as_constant(&self) -> Option<BigInt> {
        match self.0.last_key_value() {
            None => Some(BigInt::ZERO),
            Some((monomial, coefficient)) => monomial.is_empty().then(|| coefficient.clone()),
        }
    }

    pub(super) fn as_atom(&self) -> Option<Atom> {
        let (monomial, coefficient) = self.0.first_key_value()?;
        (self.0.len() == 1 && monomial.len() == 1 && coefficient.is_one()).then(|| monomial[0])
    }

    pub(super) fn map_coefficients(&self, map: impl Fn(&BigInt) -> BigInt) -> Polynomial {
        self.terms().map(|(monomial, coefficient)| (monomial.clone(), map(coefficient))).collect()
    }

    /// The greatest number that divides every coefficient.
    pub(super) fn content(&self) -> BigInt {
        self.0.values().fold(BigInt::ZERO, |content, coefficient| content.gcd(coefficient))
    }
}

impl FromIterator<(Monomial, BigInt)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, BigInt)>>(terms: I) -> Polynomial {
        let mut sums: BTreeMap<Monomial, BigInt> = BTreeMap::new();
        for (monomial, coefficient) in terms {
            *sums.entry(monomial).or_default() += coefficient;
        }
        sums.retain(|_, coefficient| !coefficient.is_zero());
        Polynomial(sums)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: &Polynomial) -> Polynomial {
        self.terms()
            .chain(other.terms())
            .map(|(monomial, coefficient)| (monomial.clone(), coefficient.clone()))
            .collect()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        self.map_coefficients(|coefficient| -coefficient)
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: &Polynomial) -> Polynomial {
        self + &-other
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: &Polynomial) -> Polynomial {
        let mut terms = Vec::new();
        for (left, left_coefficient) in self.terms() {
            for (right, right_coefficient) in other.terms() {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort_unstable();
                monomial.dedup_by(|one, other| one == other && matches!(one, Atom::Truth(_)));
                terms.push((monomial, left_coefficient * right_coefficient));
            }
        }
        terms.into_iter().collect()
    }
}

/// The numbers from `least` to `most`.
#[derive(Clone, PartialEq)]
pub(super) struct Range {
    pub(super) least: BigInt,
    pub(super) most: BigInt,
}

impl Range {
    pub(super) fn only(number: BigInt) -> Range {
        Range { least: number.clone(), most: number }
    }

    /// From 0 to `most`.
    pub(super) fn up_to(most: BigInt) -> Range {
        Range { least: BigInt::ZERO, most }
    }

    pub(super) fn plus(&self, other: &Range) -> Range {
        Range { least: &self.least + &other.least, most: &self.most + &other.most }
    }

    pub(super) fn negated(&self) -> Range {
        Range { least: -&self.most, most: -&self.least }
    }

    pub(super) fn times(&self, other: &Range) -> Range {
        let (a, b, c, d) = (&self.least, &self.most, &other.least, &other.most);
        let mut corners = [a * c, a * d, b * c, b * d];
        corners.sort_unstable();
        let [least, _, _, most] = corners;
        Range { least, most }
    }

    /// The quotients by a positive `divisor`, rounded down.
    pub(super) fn over(&self, divisor: &BigInt) -> Range {
        Range { least: self.least.div_floor(divisor), most: self.most.div_floor(divisor) }
    }

    pub(super) fn union(&self, other: &Range) -> Range {
        Range { least: (&self.least).min(&other.least).clone(), most: (&self.most).max(&other.most).clone() }
    }

    pub(super) fn intersection(&self, other: &Range) -> Range {
        Range { least: (&self.least).max(&other.least).clone(), most: (&self.most).min(&other.most).clone() }
    }
}

/// A whole number. Its range holds for all inputs, and is often far narrower than its terms would tell.
#[derive(Clone)]
pub(super) struct Quantity {
    pub(super) polynomial: Polynomial,
    pub(super) range: Range,
}

impl Quantity {
    pub(super) fn constant(number: impl Into<BigInt>) -> Quantity {
        let number = number.into();
        Quantity { polynomial: Polynomial::constant(number.clone()), range: Range::only(number) }
    }

    pub(super) fn power_of_two(exponent: u32) -> Quantity {
        Quantity::constant(BigInt::one() << exponent)
    }

    pub(super) fn times(&self, factor: &BigInt) -> Quantity {
        let polynomial = self.polynomial.map_coefficients(|coefficient| coefficient * factor);
        Quantity { polynomial, range: self.range.times(&Range::only(factor.clone())) }
    }

    pub(super) fn shifted_left(&self, amount: u32) -> Quantity {
        self.times(&(BigInt::one() << amount))
    }

    /// The other of 0 and 1.
    pub(super) fn not(&self) -> Quantity {
        Quantity::constant(1) - self
    }

    /// The same number, which is known to lie in `range`.
    pub(super) fn within(self, range: &Range) -> Quantity {
        Quantity { range: self.range.intersection(range), ..self }
    }
}

impl Add<&Quantity> for Quantity {
    type Output = Quantity;

    fn add(self, other: &Quantity) -> Quantity {
        Quantity { polynomial: &self.polynomial + &other.polynomial, range: self.range.plus(&other.range) }
    }
}

impl Sub<&Quantity> for Quantity {
    type Output = Quantity;

    fn sub(self, other: &Quantity) -> Quantity {
        Quantity { polynomial: &self.polynomial - &other.polynomial, range: self.range.plus(&other.range.negated()) }
    }
}
