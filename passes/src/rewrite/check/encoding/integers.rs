//! States a case over whole numbers, where products, quotients and carries of any width are easy, and bits are not.
//!
//! Each step is a number that is congruent to its value. It is wrapped only where an operation needs the value itself,
//! so a sum of products stays one polynomial.

use num_bigint::BigInt;
use num_traits::{One, ToPrimitive};
use spirula_core::{Flags, OpKind};
use spirula_spv::{self as spv, glsl, ocl, pseudo};

use super::super::case::{Case, member_offset};
use super::arithmetic::{Arithmetic, Cuts};
use super::polynomial::{Quantity, Range};
use super::{Hazards, Obligation, Script};
use crate::rewrite::form::Step;

/// How often a case is stated again, with its inputs cut where the last statement divided them.
const RECUTS: usize = 3;

/// The most runs of ones in a mask that is taken apart into fields.
const FIELDS: usize = 16;

/// `None` if `case` has an operation that is not known here, such as a shift by an unknown amount.
pub(in super::super) fn script(case: &Case<'_>) -> Option<Script> {
    let mut cuts = Cuts::new();
    for _ in 0..RECUTS {
        let (script, wanted) = state(case, &cuts)?;
        if wanted.is_subset(&cuts) {
            return Some(script);
        }
        cuts.extend(wanted);
    }
    Some(state(case, &cuts)?.0)
}

fn state(case: &Case<'_>, cuts: &Cuts) -> Option<(Script, Cuts)> {
    let mut encoder = Encoder { case, math: Arithmetic::default(), values: Vec::new(), ceilings: Vec::new() };
    let mut obligation = Obligation::new(case);
    for (node, step) in case.steps.iter().enumerate() {
        let mut hazards = Hazards::default();
        let value = match (step, case.computed(node)) {
            (_, Some(expression)) => encoder.computed_constant(expression, case.width(node)),
            (&Step::Constant(value), _) => Quantity::constant(case.cx.big_bits(value)?),
            (Step::Op { kind, flags, operands, .. }, _) => {
                let operands: Vec<usize> = operands.iter().map(|&operand| operand as usize).collect();
                let value = encoder.operation(*kind, &operands, node).filter(|_| !flags.intersects(Flags::FAST))?;
                hazards = encoder.hazards(*kind, *flags, &operands, node)?;
                value
            }
            _ => encoder.input(node, cuts),
        };
        encoder.values.push(encoder.math.tightened(value));
        obligation.add_step(node, hazards);
    }
    case.conditions.iter().for_each(|condition| encoder.assume(condition));
    let difference = encoder.values[case.left].clone() - &encoder.values[case.right];
    let difference = encoder.wrap(&difference, case.width(case.left));
    let differs = encoder.math.holds(&difference);
    let input = |node: usize| {
        let value = encoder.unsigned(node);
        encoder.math.term(&value.polynomial)
    };
    let inputs = case.variables().map(input).collect();
    let Arithmetic { script, wanted_cuts, has_overflowed, .. } = encoder.math;
    (!has_overflowed).then(|| (obligation.into_script(script, &differs, inputs, false), wanted_cuts))
}

pub(super) struct Encoder<'a> {
    pub(super) case: &'a Case<'a>,
    pub(super) math: Arithmetic,
    /// For each step so far, a number congruent to its value.
    values: Vec<Quantity>,
    /// The steps whose `highest` a condition has asked for, each with that.
    pub(super) ceilings: Vec<(usize, Quantity)>,
}

fn power(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

/// Whether `kind` reads its operands as signed.
pub(in super::super) fn is_signed(kind: OpKind) -> bool {
    matches!(kind, spv::SLessThan | spv::SLessThanEqual | spv::SGreaterThan | spv::SGreaterThanEqual)
        || matches!(kind, spv::SDiv | spv::SRem | spv::SMod | spv::SConvert | spv::ShiftRightArithmetic)
        || matches!(kind, spv::SMulExtended | pseudo::SAddOverflows | pseudo::SSubOverflows | pseudo::SMulOverflows)
        || matches!(kind, ocl::s_mul_hi | ocl::s_mad_hi | ocl::s_min | ocl::s_max | ocl::s_abs | ocl::s_abs_diff)
        || matches!(kind, ocl::s_add_sat | ocl::s_sub_sat | ocl::s_mad_sat | ocl::s_hadd | ocl::s_rhadd)
        || matches!(kind, ocl::s_clamp | glsl::SClamp | glsl::SMin | glsl::SMax | glsl::SAbs)
}

impl Encoder<'_> {
    /// A variable, of which the case may say that it is short.
    fn input(&mut self, node: usize, cuts: &Cuts) -> Quantity {
        let (width, known) = (self.case.width(node), self.case.given_bits(node));
        let (bits, signed_bits) = (known.significant_bits(width), known.signed_bits(width));
        if signed_bits < bits {
            return self.math.input(node, signed_bits, cuts) - &Quantity::power_of_two(signed_bits - 1);
        }
        // Of the bits that are set, those at the top and at the bottom narrow the range.
        let ones = known.ones();
        let low = ones.trailing_ones().min(bits.into()) as u32;
        let high = (low..bits).rev().take_while(|&bit| ones.bit(bit.into())).count() as u32;
        let set = Quantity::constant(power(bits) - power(bits - high) + power(low) - 1);
        set + &self.math.input(node, bits - high - low, cuts).shifted_left(low)
    }

    fn shifted_right(&mut self, number: &Quantity, amount: u32) -> Quantity {
        self.math.divide(number, &power(amount)).0
    }

    /// The lowest `width` bits of `number`.
    pub(super) fn wrap(&mut self, number: &Quantity, width: u32) -> Quantity {
        self.math.divide(number, &power(width)).1
    }

    pub(super) fn unsigned(&mut self, node: usize) -> Quantity {
        self.wrap(&self.values[node].clone(), self.case.width(node))
    }

    pub(super) fn signed(&mut self, node: usize) -> Quantity {
        let (width, value) = (self.case.width(node), &self.values[node]);
        let range = Range { least: -power(width - 1), most: power(width - 1) - 1 };
        if value.range.intersection(&range) == value.range {
            return value.clone();
        }
        let unsigned = self.unsigned(node);
        let is_negative = self.math.is_less(&unsigned, &Quantity::power_of_two(width - 1)).not();
        let signed = (unsigned - &is_negative.shifted_left(width)).within(&range);
        self.math.signs.insert(signed.polynomial.clone(), is_negative);
        signed
    }

    fn read(&mut self, node: usize, is_signed: bool) -> Quantity {
        if is_signed { self.signed(node) } else { self.unsigned(node) }
    }

    fn constant(&mut self, node: usize) -> Option<BigInt> {
        self.unsigned(node).polynomial.as_constant()
    }

    /// The constant amount of a shift of `width` bits. A longer shift is poison, so its value does not matter.
    fn amount(&mut self, node: usize, width: u32) -> Option<u32> {
        self.constant(node)?.min(width.into()).to_u32()
    }

    /// A number congruent to the result of the operation at `node`.
    fn operation(&mut self, kind: OpKind, operands: &[usize], node: usize) -> Option<Quantity> {
        let (&first, width) = (operands.first()?, self.case.width(node));
        let (a, from) = (self.values[first].clone(), self.case.width(first));
        let b = operands.get(1).map(|&second| self.values[second].clone());
        Some(match (kind, operands) {
            (spv::IAdd, _) => a + &b?,
            (spv::ISub, _) => a - &b?,
            (spv::IMul, _) => self.math.product(&a, &b?),
            (spv::SNegate, _) => Quantity::constant(0) - &a,
            (spv::Not | spv::LogicalNot, _) => Quantity::constant(power(width) - 1) - &a,
            (spv::Bitcast | spv::CopyObject | ocl::u_abs, _) => a,
            (spv::UConvert | spv::SConvert, _) if width == from => a,
            (spv::UConvert | spv::SConvert, _) if width < from => self.wrap(&a, width),
            (spv::UConvert | spv::SConvert, _) => self.read(first, is_signed(kind)),
            (spv::Select, &[_, yes, no]) => {
                let condition = self.unsigned(first);
                self.math.choice(&condition, &self.values[yes], &self.values[no])
            }
            (spv::ShiftLeftLogical, &[_, amount]) => a.shifted_left(self.amount(amount, width)?),
            (spv::ShiftRightLogical | spv::ShiftRightArithmetic | pseudo::ExtractBits, &[_, amount]) => {
                let (whole, amount) = (self.read(first, is_signed(kind)), self.amount(amount, from)?);
                let shifted = self.shifted_right(&whole, amount);
                if kind == pseudo::ExtractBits { self.wrap(&shifted, width) } else { shifted }
            }
            (spv::CompositeExtract, &[_, index]) => {
                let (types, index) = (&self.case.types, self.constant(index)?.to_u64());
                let shifted = self.shifted_right(&a, member_offset(self.case.cx, types[first], index, types[node])?);
                self.wrap(&shifted, width)
            }
            (pseudo::JoinBits | spv::CompositeConstruct, _) => self.join(operands, width),
            (ocl::u_upsample | ocl::s_upsample, &[high, low]) => self.join(&[low, high], width),
            (pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight | ocl::rotate, &[.., low, amount]) => {
                let amount = (self.constant(amount)? % width).to_u32()?;
                let (high, low) = (self.unsigned(first), self.unsigned(low));
                let whole = high.shifted_left(width) + &low;
                self.shifted_right(&whole, if kind == pseudo::FunnelShiftRight { amount } else { width - amount })
            }
            _ => {
                let exact: Vec<Quantity> = operands.iter().map(|&node| self.read(node, is_signed(kind))).collect();
                let widths: Vec<u32> = operands.iter().map(|&node| self.case.width(node)).collect();
                self.on_exact_operands(kind, &exact, &widths)?
            }
        })
    }

    /// `pieces` side by side, the first lowest, modulo a power of two of `width` bits.
    fn join(&mut self, pieces: &[usize], width: u32) -> Quantity {
        let (mut sum, mut offset) = (Quantity::constant(0), 0);
        for &piece in pieces {
            let end = offset + self.case.width(piece);
            let value = if end >= width { self.values[piece].clone() } else { self.unsigned(piece) };
            (sum, offset) = (sum + &value.shifted_left(offset), end);
        }
        sum
    }

    /// The operations that need the values of their operands, which have these `widths`.
    fn on_exact_operands(&mut self, kind: OpKind, exact: &[Quantity], widths: &[u32]) -> Option<Quantity> {
        let (zero, signed, width) = (Quantity::constant(0), is_signed(kind), widths[0]);
        let (a, b, c) = (&exact[0], exact.get(1).unwrap_or(&zero), exact.get(2).unwrap_or(&zero));
        let (sum, difference) = (a.clone() + b, a.clone() - b);
        Some(match kind {
            spv::IEqual | spv::LogicalEqual => self.math.is_equal(a, b),
            spv::INotEqual | spv::LogicalNotEqual => self.math.is_equal(a, b).not(),
            spv::ULessThan | spv::SLessThan | pseudo::USubOverflows => self.math.is_less(a, b),
            spv::UGreaterThan | spv::SGreaterThan => self.math.is_less(b, a),
            spv::ULessThanEqual | spv::SLessThanEqual => self.math.is_less(b, a).not(),
            spv::UGreaterThanEqual | spv::SGreaterThanEqual => self.math.is_less(a, b).not(),
            spv::BitwiseAnd | spv::LogicalAnd => self.and(a, b, width),
            spv::BitwiseOr | spv::LogicalOr => (sum - &self.and(a, b, width)).within(&span(a, b)),
            spv::BitwiseXor => (sum - &self.and(a, b, width).shifted_left(1)).within(&span(a, b)),
            spv::UDiv => self.math.divide_naturals(a, b).0,
            spv::UMod => self.math.divide_naturals(a, b).1,
            spv::SDiv | spv::SRem | spv::SMod => self.divide_signed(kind, a, b),
            ocl::u_min | ocl::s_min | glsl::UMin | glsl::SMin => self.least(a, b),
            ocl::u_max | ocl::s_max | glsl::UMax | glsl::SMax => self.greatest(a, b),
            ocl::u_clamp | ocl::s_clamp | glsl::UClamp | glsl::SClamp => {
                let raised = self.greatest(a, b);
                self.least(&raised, c)
            }
            ocl::s_abs | glsl::SAbs | ocl::u_abs_diff | ocl::s_abs_diff => self.magnitude(&difference).0,
            ocl::u_hadd | ocl::s_hadd => self.shifted_right(&sum, 1),
            ocl::u_rhadd | ocl::s_rhadd => self.shifted_right(&(sum + &Quantity::constant(1)), 1),
            ocl::u_add_sat | ocl::s_add_sat => self.saturated(&sum, width, signed),
            ocl::u_sub_sat | ocl::s_sub_sat => self.saturated(&difference, width, signed),
            pseudo::UAddOverflows | pseudo::SAddOverflows => self.overflows(&sum, width, signed),
            pseudo::SSubOverflows => self.overflows(&difference, width, signed),
            spv::IAddCarry | pseudo::WideAdd => sum + c,
            spv::ISubBorrow | pseudo::WideSub => {
                let difference = difference - c;
                self.wrap(&difference, width) + &self.math.is_less(&difference, &zero).shifted_left(width)
            }
            pseudo::WideMulAdd => self.math.product(a, b) + c + exact.get(3)?,
            pseudo::MontgomeryReduce => {
                let product = self.math.product(a, c);
                let multiple = self.wrap(&product, widths[2]);
                let sum = self.math.product(&multiple, b) + a;
                self.shifted_right(&sum, widths[2])
            }
            pseudo::WideDivide => {
                let (quotient, remainder) = self.math.divide_naturals(&(a.shifted_left(widths[1]) + b), c);
                // Where the quotient is longer than `low`, the division traps.
                quotient + &remainder.shifted_left(widths[1])
            }
            spv::UMulExtended | spv::SMulExtended => self.math.product(a, b),
            ocl::u_mul_hi | ocl::s_mul_hi | ocl::u_mad_hi | ocl::s_mad_hi => {
                let product = self.math.product(a, b);
                self.shifted_right(&product, width) + c
            }
            ocl::u_mad_sat | ocl::s_mad_sat => {
                let product = self.math.product(a, b);
                self.saturated(&(product + c), width, signed)
            }
            pseudo::UMulOverflows | pseudo::SMulOverflows => {
                let product = self.math.product(a, b);
                self.overflows(&product, width, signed)
            }
            _ => return None,
        })
    }

    pub(super) fn least(&mut self, a: &Quantity, b: &Quantity) -> Quantity {
        let is_less = self.math.is_less(a, b);
        self.math.choice(&is_less, a, b)
    }

    pub(super) fn greatest(&mut self, a: &Quantity, b: &Quantity) -> Quantity {
        let is_less = self.math.is_less(a, b);
        self.math.choice(&is_less, b, a)
    }

    /// `number` without its sign, and whether it is negative.
    fn magnitude(&mut self, number: &Quantity) -> (Quantity, Quantity) {
        let is_negative = self.math.is_less(number, &Quantity::constant(0));
        let most = (-&number.range.least).max(number.range.most.clone());
        (self.negated_if(&is_negative, number).within(&Range::up_to(most)), is_negative)
    }

    fn negated_if(&mut self, condition: &Quantity, number: &Quantity) -> Quantity {
        self.math.choice(condition, &(Quantity::constant(0) - number), number)
    }

    fn divide_signed(&mut self, kind: OpKind, a: &Quantity, b: &Quantity) -> Quantity {
        let ((dividend, a_is_negative), (divisor, b_is_negative)) = (self.magnitude(a), self.magnitude(b));
        let (quotient, remainder) = self.math.divide_naturals(&dividend, &divisor);
        let signs_differ = self.math.choice(&a_is_negative, &b_is_negative.not(), &b_is_negative);
        if kind == spv::SDiv {
            return self.negated_if(&signs_differ, &quotient);
        }
        let rest = self.negated_if(&a_is_negative, &remainder);
        if kind == spv::SRem {
            return rest;
        }
        let is_exact = self.math.is_equal(&remainder, &Quantity::constant(0));
        let needs_divisor = self.math.product(&signs_differ, &is_exact.not());
        rest + &self.math.product(&needs_divisor, b)
    }

    fn saturated(&mut self, number: &Quantity, width: u32, is_signed: bool) -> Quantity {
        let [least, most] = limits(width, is_signed);
        let raised = self.greatest(number, &least);
        self.least(&raised, &most).within(&least.range.union(&most.range))
    }

    fn overflows(&mut self, number: &Quantity, width: u32, is_signed: bool) -> Quantity {
        let [least, most] = limits(width, is_signed);
        let either = self.math.is_less(number, &least) + &self.math.is_less(&most, number);
        either.within(&Range::up_to(BigInt::one()))
    }

    /// The bitwise and of two unsigned numbers.
    pub(super) fn and(&mut self, a: &Quantity, b: &Quantity, width: u32) -> Quantity {
        for (value, mask) in [(a, b), (b, a)] {
            if let Some(result) = self.and_with_plain_mask(value, mask, width) {
                return result.within(&Range::up_to((&a.range.most).min(&b.range.most).clone()));
            }
        }
        // The sign bits are kept exact, because rules test them.
        let top = Quantity::power_of_two(width - 1);
        let [a_sign, b_sign] = [a, b].map(|number| self.math.is_less(number, &top).not());
        let below_top = Range::up_to(power(width - 1) - 1);
        let [a_rest, b_rest] = [(a, &a_sign), (b, &b_sign)]
            .map(|(number, sign)| (number.clone() - &sign.shifted_left(width - 1)).within(&below_top));
        self.math.product(&a_sign, &b_sign).shifted_left(width - 1)
            + &self.math.common_bits(&a_rest, &b_rest, width - 1)
    }

    /// `None` unless `mask` lies above `value`, or is a constant, or a truth times one.
    fn and_with_plain_mask(&mut self, value: &Quantity, mask: &Quantity, width: u32) -> Option<Quantity> {
        let content = mask.polynomial.content();
        if content.trailing_zeros().is_none_or(|zeros| zeros >= value.range.most.bits()) {
            return Some(Quantity::constant(0));
        }
        // The mask is a multiple of its content, so one that is less than twice that is either it or zero.
        (mask.range.most < &content * 2).then_some(())?;
        let is_set = Quantity {
            polynomial: mask.polynomial.map_coefficients(|coefficient| coefficient / &content),
            range: Range::up_to(BigInt::one()),
        };
        let is_edge = |&bit: &u32| content.bit(bit.into()) != (bit > 0 && content.bit(u64::from(bit) - 1));
        let edges: Vec<u32> = (0..=width).filter(is_edge).collect();
        (edges.len() <= 2 * FIELDS).then_some(())?;
        let mut fields = Quantity::constant(0);
        for field in edges.chunks_exact(2) {
            let shifted = self.shifted_right(value, field[0]);
            fields = fields + &self.wrap(&shifted, field[1] - field[0]).shifted_left(field[0]);
        }
        Some(self.math.choice(&is_set, &fields, &Quantity::constant(0)))
    }

    /// When the operation at `node` is poison or traps of itself.
    fn hazards(&mut self, kind: OpKind, flags: Flags, operands: &[usize], node: usize) -> Option<Hazards> {
        let (zero, first, width) = (Quantity::constant(0), operands[0], self.case.width(node));
        let mut poison = Vec::new();
        for (flag, is_signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
            if flags.contains(flag) {
                let exact = self.exact_result(kind, operands, is_signed)?;
                poison.push(self.overflows(&exact, width, is_signed));
            }
        }
        if flags.contains(Flags::NNEG) {
            let source = self.signed(first);
            poison.push(self.math.is_less(&source, &zero));
        }
        if flags.contains(Flags::DISJOINT) {
            poison.push(self.operation(spv::BitwiseAnd, operands, node)?);
        }
        if let (ocl::u_clamp | ocl::s_clamp | glsl::UClamp | glsl::SClamp, &[_, least, most]) = (kind, operands) {
            let [least, most] = [least, most].map(|bound| self.read(bound, is_signed(kind)));
            poison.push(self.math.is_less(&most, &least));
        }
        let is_shift = matches!(kind, spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic);
        let amount = if is_shift { Some(self.amount(operands[1], width)?) } else { None };
        poison.push(Quantity::constant(amount == Some(width)));
        if flags.contains(Flags::EXACT) {
            poison.push(match (kind, amount) {
                (_, Some(amount)) => self.wrap(&self.values[first].clone(), amount),
                (spv::UDiv, _) => self.operation(spv::UMod, operands, node)?,
                (spv::SDiv, _) => self.operation(spv::SRem, operands, node)?,
                _ => return None,
            });
        }
        let mut hazards = Hazards::default();
        hazards.poison.extend(poison.iter().map(|reason| self.math.holds(reason)));
        match (kind, operands) {
            (spv::Select, _) => hazards.selects_first = Some(self.is(first, BigInt::one())),
            (spv::UDiv | spv::UMod, &[_, divisor]) => hazards.trap = Some(self.is(divisor, BigInt::ZERO)),
            (spv::SDiv | spv::SRem | spv::SMod, &[_, divisor]) => {
                hazards.trap = Some(self.is(divisor, BigInt::ZERO));
                hazards.overflow = Some([self.is(first, power(width - 1)), self.is(divisor, power(width) - 1)]);
            }
            (pseudo::WideDivide, &[high, _, divisor]) => {
                hazards.trap = Some(self.is(divisor, BigInt::ZERO));
                let (high, divisor) = (self.unsigned(high), self.unsigned(divisor));
                let is_too_long = self.math.is_less(&high, &divisor).not();
                hazards.too_long = Some(self.math.holds(&is_too_long));
            }
            _ => {}
        }
        Some(hazards)
    }

    /// The solver's term that says that the step `node` is the unsigned `number`.
    fn is(&mut self, node: usize, number: BigInt) -> String {
        let value = self.unsigned(node);
        let truth = self.math.is_equal(&value, &Quantity::constant(number));
        self.math.holds(&truth)
    }

    /// What an operation that may have `nuw` or `nsw` gives before it wraps.
    fn exact_result(&mut self, kind: OpKind, operands: &[usize], is_signed: bool) -> Option<Quantity> {
        let a = self.read(operands[0], is_signed);
        Some(match (kind, operands) {
            (spv::UConvert, _) => a,
            (spv::SNegate, _) => Quantity::constant(0) - &a,
            (spv::ShiftLeftLogical, &[value, amount]) => a.shifted_left(self.amount(amount, self.case.width(value))?),
            (spv::IAdd, &[_, b]) => a + &self.read(b, is_signed),
            (spv::ISub, &[_, b]) => a - &self.read(b, is_signed),
            (spv::IMul, &[_, b]) => {
                let b = self.read(b, is_signed);
                self.math.product(&a, &b)
            }
            _ => return None,
        })
    }
}

/// The least and the greatest integer of `width` bits.
fn limits(width: u32, is_signed: bool) -> [Quantity; 2] {
    let least = if is_signed { -power(width - 1) } else { BigInt::ZERO };
    [least.clone(), least + power(width) - 1].map(Quantity::constant)
}

/// The numbers that have no more bits than the longer of `a` and `b`.
fn span(a: &Quantity, b: &Quantity) -> Range {
    Range::up_to(power(a.range.most.bits().max(b.range.most.bits()) as u32) - 1)
}
