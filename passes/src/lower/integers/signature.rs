//! All that decides how an operation is split. Operations with equal signatures share one plan.

use smallvec::SmallVec;
use spirula_core::{BigUint, Context, OpKind, Type, Value};
use spirula_spv::{self as spv, ocl, pseudo};

use super::storage::Storage;
use crate::analysis::KnownBits;
use crate::rewrite::{OperandSummary, Subject};

/// Bounds on addends and factors are rounded up to a multiple of this, so that there are few signatures.
const BOUND_STEP: u32 = 16;

/// What a plan may assume of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Assumption {
    Nothing,
    Constant(Value),
    /// Only this many of its lowest bits may be set.
    Bits(u32),
    /// The same, and the highest of them is set.
    Length(u32),
    /// It is the sign extension of this many bits.
    SignedBits(u32),
}

/// An operation on scalars.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub(super) kind: OpKind,
    pub(super) result: Type,
    pub(super) operands: SmallVec<[(Type, Assumption); 4]>,
    /// Whether its first two operands are one value, as in a square.
    pub(super) has_twins: bool,
    /// Whether it divides in a loop that does not change the divisor.
    pub(super) has_invariant_divisor: bool,
}

/// What an operand is to its operation, which says how much of what is known of it can change the plan.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Divisor,
    Dividend,
    /// A shift's amount, a lane's index, or another operand whose value changes the algorithm.
    Parameter,
    Factor,
    Addend,
    Other,
}

/// Whether `kind` gives a struct of two integers.
pub(super) fn is_pair(kind: OpKind) -> bool {
    matches!(kind, spv::IAddCarry | spv::ISubBorrow | spv::UMulExtended | spv::SMulExtended)
}

/// The position of the divisor of `kind`, if it divides integers.
pub(super) fn divisor_of(kind: OpKind) -> Option<usize> {
    match kind {
        spv::UDiv | spv::UMod | spv::SDiv | spv::SRem | spv::SMod => Some(1),
        pseudo::WideDivide => Some(2),
        _ => None,
    }
}

/// Whether no bit of the result of `kind` depends on a higher bit of an operand of the same type.
pub(super) fn ignores_higher_bits(kind: OpKind) -> bool {
    matches!(kind, spv::IAdd | spv::ISub | spv::SNegate | spv::IMul | spv::Select)
        || matches!(kind, spv::BitwiseAnd | spv::BitwiseOr | spv::BitwiseXor | spv::Not)
}

fn role(kind: OpKind, position: usize) -> Role {
    match (kind, position) {
        _ if divisor_of(kind) == Some(position) => Role::Divisor,
        _ if divisor_of(kind).is_some() => Role::Dividend,
        (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic | ocl::rotate, 1) => {
            Role::Parameter
        }
        (pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight, 2) | (spv::CompositeExtract, 1) => Role::Parameter,
        (spv::IMul | spv::UMulExtended | ocl::u_mul_hi | ocl::s_mul_hi, _) | (pseudo::WideMulAdd, ..2) => Role::Factor,
        (pseudo::MontgomeryReduce, 1..) => Role::Parameter,
        (pseudo::UMulOverflows | pseudo::SMulOverflows, _) => Role::Factor,
        (spv::IAdd | spv::ISub | spv::IAddCarry | pseudo::WideAdd | pseudo::WideSub | pseudo::WideMulAdd, _) => {
            Role::Addend
        }
        _ => Role::Other,
    }
}

/// Whether a limb of `number` is zero, a power of two, or the sum or difference of two. Other constant factors have the
/// plan of any factor of their length.
fn has_sparse_limb(number: &BigUint, limb_width: u32) -> bool {
    let signed_digits = |limb: u128| (limb ^ (3 * limb)).count_ones();
    match limb_width {
        32 => number.iter_u32_digits().any(|limb| signed_digits(limb.into()) <= 2),
        _ => number.iter_u64_digits().any(|limb| signed_digits(limb.into()) <= 2),
    }
}

impl Assumption {
    fn of(cx: &Context, storage: Storage, kind: OpKind, role: Role, operand: &OperandSummary) -> Assumption {
        let Some(width @ 2..) = cx.int_width(operand.ty) else { return Assumption::Nothing };
        let (ty, known) = (cx.scalar_type(operand.ty), &operand.known);
        let (bits, is_constant) = (known.significant_bits(width), known.is_exact(width));
        let keeps_constant = match role {
            Role::Divisor | Role::Parameter => true,
            Role::Factor => bits == 0 || is_constant && has_sparse_limb(&known.ones(), storage.word),
            _ => bits == 0,
        };
        if let Some(constant) = keeps_constant.then(|| known.constant(cx, ty)).flatten() {
            return Assumption::Constant(constant);
        }
        let step = match role {
            Role::Divisor if known.ones().bits() == u64::from(bits) => return Assumption::Length(bits),
            Role::Divisor | Role::Dividend | Role::Parameter => 1,
            // A carry.
            _ if bits == 1 => 1,
            Role::Factor | Role::Addend => BOUND_STEP,
            Role::Other => storage.word,
        };
        let reads_signs =
            matches!(kind, spv::IMul | spv::SDiv | spv::SRem | spv::SMod | ocl::s_mul_hi | pseudo::SMulOverflows);
        let signed_bits = if reads_signs { known.signed_bits(width).next_multiple_of(step) } else { width };
        // A factor with a bit to spare in its top limb can be doubled.
        let spare_bit = if role == Role::Factor { bits | (storage.word - 1) } else { u32::MAX };
        match bits.next_multiple_of(step).min(spare_bit) {
            bits if bits < width => Assumption::Bits(bits),
            _ if signed_bits < width => Assumption::SignedBits(signed_bits),
            _ => Assumption::Nothing,
        }
    }

    pub(super) fn known(self, cx: &Context, ty: Type) -> KnownBits {
        let width = cx.int_width(ty).unwrap_or(0);
        match self {
            Assumption::Nothing => KnownBits::UNKNOWN,
            Assumption::Constant(value) => KnownBits::of_constant(cx, value),
            Assumption::Bits(bits) => KnownBits::below(bits, width),
            Assumption::Length(bits) => {
                KnownBits::new(KnownBits::below(bits, width).zeros(), BigUint::from(1u8) << (bits - 1))
            }
            Assumption::SignedBits(bits) => KnownBits::sign_extended(bits, width),
        }
    }

    pub(super) fn constant(self) -> Option<Value> {
        if let Assumption::Constant(value) = self { Some(value) } else { None }
    }
}

impl Signature {
    /// The signature of one lane of `subject`.
    pub(super) fn of(cx: &Context, storage: Storage, subject: &Subject) -> Signature {
        let kind = subject.kind;
        let assume = |(position, operand): (usize, &OperandSummary)| {
            (operand.ty, Assumption::of(cx, storage, kind, role(kind, position), operand))
        };
        let operands: SmallVec<[_; 4]> = subject.operands.iter().enumerate().map(assume).collect();
        let is_variable = |position: usize| operands[position].1.constant().is_none();
        let likes_twins = matches!(kind, spv::IMul | pseudo::WideMulAdd | ocl::u_mul_hi)
            || matches!(kind, pseudo::FunnelShiftLeft | pseudo::FunnelShiftRight);
        let has_twins = subject.has_twins && likes_twins && is_variable(0);
        let has_invariant_divisor = subject.invariant.is_some_and(|at| divisor_of(kind) == Some(at) && is_variable(at));
        Signature { kind, result: subject.result, operands, has_twins, has_invariant_divisor }
    }

    /// The operation as rules see it.
    pub(super) fn subject(&self, cx: &Context) -> Subject {
        let summary = |&(ty, assumption): &(Type, Assumption)| OperandSummary {
            ty,
            constant: assumption.constant(),
            known: assumption.known(cx, ty),
        };
        Subject {
            kind: self.kind,
            result: self.result,
            operands: self.operands.iter().map(summary).collect(),
            has_twins: self.has_twins,
            invariant: divisor_of(self.kind).filter(|_| self.has_invariant_divisor),
        }
    }

    pub(super) fn operand_types(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().map(|operand| operand.0)
    }

    /// The same operation on all the bits of its limbs, if that leaves its own bits right and there are others.
    pub(super) fn padded(&self, cx: &Context, storage: Storage) -> Option<Signature> {
        let width =
            cx.int_width(self.result).filter(|&width| ignores_higher_bits(self.kind) && !storage.is_native(width))?;
        let size = storage.part_width(width);
        let padded = Some(width.next_multiple_of(size)).filter(|&padded| padded != width)?;
        let result = cx.int_type(padded);
        // What is known of the last limb does not hold for its spare bits.
        let pad = |&(ty, assumption): &(Type, Assumption)| match assumption {
            _ if ty != self.result => (ty, assumption),
            Assumption::Constant(value) => {
                (result, Assumption::Constant(cx.big_int(result, &cx.big_bits(value).unwrap_or_default())))
            }
            Assumption::Bits(bits) | Assumption::SignedBits(bits) if bits <= padded - size => (result, assumption),
            _ => (result, Assumption::Nothing),
        };
        Some(Signature { result, operands: self.operands.iter().map(pad).collect(), ..*self })
    }

    /// A word that no other signature of its operation has, for the name of a function.
    pub(super) fn spelling(&self, cx: &Context) -> String {
        let mut text = cx.display_type(self.result) + if self.has_twins { "_square" } else { "" };
        for &(ty, assumption) in &self.operands {
            text += &format!("_{}", cx.display_type(ty));
            text += &match assumption {
                Assumption::Nothing => String::new(),
                Assumption::Constant(value) => format!("x{:x}", cx.big_bits(value).unwrap_or_default()),
                Assumption::Bits(bits) => format!("u{bits}"),
                Assumption::Length(bits) => format!("n{bits}"),
                Assumption::SignedBits(bits) => format!("s{bits}"),
            };
        }
        text
    }
}
