//! Applies a primitive to values that may be undefined.

use smallvec::SmallVec;
use spirula_core::primitive::{Computation, Computed, Format, IntegerFunction, Primitive};
use spirula_core::{BigUint, Flags};

use super::fault::Stop;
use super::machine::Machine;
use super::undefined::{self, all_ones};
use super::word::{Cause, Datum, Register, Word};

/// What an operation gives outside its domain, as for a shift by the width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutOfRange {
    /// As in LLVM.
    Poison,
    /// As in SPIR-V.
    AnyValue,
}

#[derive(Clone)]
pub struct Calculation {
    computation: Computation,
    out_of_range: OutOfRange,
}

impl Calculation {
    pub fn new(computation: Computation, out_of_range: OutOfRange) -> Calculation {
        Calculation { computation, out_of_range }
    }

    /// One without flags.
    pub fn plain(primitive: Primitive, result: Format, operands: &[Format]) -> Calculation {
        let computation = Computation { primitive, flags: Flags::empty(), result, operands: operands.into() };
        Calculation::new(computation, OutOfRange::AnyValue)
    }

    /// The same, as one step of a sum or product whose order is open.
    pub fn in_any_order(mut self) -> Calculation {
        self.computation.flags |= Flags::REASSOC;
        self
    }

    /// Applies a [narrow](Computation::is_narrow) one. Words past its operands must be defined.
    #[inline]
    pub fn on_words(&self, machine: &mut Machine, words: &[Word; 4]) -> Result<Word, Stop> {
        let [a, b, c, d] = words;
        if a.undefined | b.undefined | c.undefined | d.undefined == 0
            && machine.variation.is_none()
            && let Computed::Exact(bits) | Computed::Approximate(bits) =
                self.computation.on_words(&[a.bits, b.bits, c.bits, d.bits])
        {
            return Ok(Word::of(bits));
        }
        self.on_unusual_words(machine, words)
    }

    pub fn on_pair(&self, machine: &mut Machine, left: Word, right: Word) -> Result<Word, Stop> {
        self.on_words(machine, &[left, right, Word::ZERO, Word::ZERO])
    }

    #[cold]
    fn on_unusual_words(&self, machine: &mut Machine, words: &[Word; 4]) -> Result<Word, Stop> {
        if let Some(variation) = &mut machine.variation
            && words.iter().all(|word| word.undefined == 0)
            && let Some(bits) = variation.compute(&self.computation, &words.map(|word| word.bits))
        {
            return Ok(Word::of(bits));
        }
        let words = &words[..self.computation.operands.len()];
        let operands: SmallVec<[Datum; 4]> = words.iter().map(|&word| Datum::of(&[word])).collect();
        let mut result = [Word::ZERO];
        self.on_data(machine, &operands)?.write_to(&mut result);
        Ok(result[0])
    }

    /// Applies one of any width to scalars in the current frame.
    pub fn in_registers(&self, machine: &mut Machine, operands: &[Register], result: Register) -> Result<(), Stop> {
        let operands: SmallVec<[Datum; 4]> = operands.iter().map(|&each| Datum::of(machine.item.words(each))).collect();
        self.on_data(machine, &operands)?.write_to(machine.item.words_mut(result));
        Ok(())
    }

    fn on_data(&self, machine: &mut Machine, operands: &[Datum]) -> Result<Datum, Stop> {
        self.check_divisor(machine, operands)?;
        let bits = || operands.iter().map(|operand| &operand.bits);
        let without_flags = || Computation { flags: Flags::empty(), ..self.computation.clone() };
        let wrapped = || match without_flags().on_wide(bits()) {
            Computed::Exact(bits) | Computed::Approximate(bits) => bits,
            _ => BigUint::ZERO,
        };
        if !operands.iter().all(Datum::is_defined) {
            let (undefined, origin) = undefined::spread(&without_flags(), operands);
            return Ok(Datum { bits: wrapped(), undefined, origin });
        }
        let width = self.computation.result.width;
        match self.computation.on_wide(bits()) {
            Computed::Exact(bits) | Computed::Approximate(bits) => Ok(Datum { bits, ..Datum::default() }),
            Computed::Unspecified if self.out_of_range == OutOfRange::AnyValue => {
                let words: Vec<Word> = (0..width.div_ceil(64)).map(|_| Word::of(machine.any_bits())).collect();
                Ok(Datum { bits: Datum::of(&words).bits & all_ones(width), ..Datum::default() })
            }
            Computed::Poison | Computed::Unspecified => {
                Ok(Datum { bits: wrapped(), undefined: all_ones(width), origin: machine.here(Cause::Poison) })
            }
            Computed::Trap => Err(machine.fault("overflow in a division", "divides the least integer by -1")),
            Computed::Unknown => Err(Stop::unsupported("the interpreter cannot compute this operation on these types")),
        }
    }

    fn check_divisor(&self, machine: &Machine, operands: &[Datum]) -> Result<(), Stop> {
        use IntegerFunction::{Divide, Modulo, Remainder};
        match (self.computation.primitive, operands) {
            (Primitive::Integer(Divide(_) | Remainder(_) | Modulo), [_, divisor])
                if &divisor.bits | &divisor.undefined == divisor.undefined =>
            {
                Err(match divisor.is_defined() {
                    true => machine.fault("division by zero", "divides an integer by 0"),
                    false => machine.undefined_use("division by", "divides by", divisor.origin),
                })
            }
            _ => Ok(()),
        }
    }
}
