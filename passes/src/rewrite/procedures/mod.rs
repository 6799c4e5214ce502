//! Rules written in Rust, for what text cannot say.

mod division;
mod floats;
mod reversal;

use std::cell::RefCell;

use spirula_core::{Builder, Function, OpKind, Type, Value};
use spirula_spv::{self as spv, pseudo};

use crate::analysis::KnownBits;
use crate::expression::{Code, Term, with_code};

/// A rule written in Rust. It offers a form for an operation on integers that the target lacks, beside the forms of
/// text rules, and costs choose. The operations of its form may have any width, and are split in their turn.
///
/// ```
/// use spirula_core::OpKind;
/// use spirula_passes::expression::Term;
/// use spirula_passes::rewrite::{Expansion, Procedure, Rewriting};
///
/// struct ByHorner;
///
/// impl Procedure for ByHorner {
///     fn name(&self) -> &'static str {
///         "multiply-by-horner"
///     }
///
///     fn summary(&self) -> &'static str {
///         "multiplies by a factor of up to four bits with a shift and a sum for each"
///     }
///
///     fn roots(&self) -> &[OpKind] {
///         &[spirula_spv::IMul]
///     }
///
///     fn expand<'c>(&self, operation: &Expansion<'c>) -> Option<Term<'c>> {
///         let &[x, factor] = operation.operands() else { return None };
///         let bits = operation.known(factor).significant_bits(factor.width());
///         let step = |sum: Term<'c>, bit: u32| (sum << 1) + (factor & 1_u64 << bit).ne(0).select(x, 0);
///         (bits <= 4).then(|| (0..bits).rev().fold(x.like(0), step))
///     }
/// }
///
/// let mut rewriting = Rewriting::default();
/// rewriting.add_procedure(ByHorner)?;
/// rewriting.disable("multiply-by-horner")?;
/// # Ok::<(), spirula_core::Error>(())
/// ```
pub trait Procedure: Send + Sync {
    /// The name by which it is listed, explained and turned off.
    fn name(&self) -> &'static str;

    /// What it does, in one line.
    fn summary(&self) -> &'static str;

    /// The operations for which it may have a form.
    fn roots(&self) -> &[OpKind];

    /// Builds a form of `operation` from pure operations; `None` if it has none for these operands. It must give the
    /// same form whenever it is asked the same.
    fn expand<'c>(&self, operation: &Expansion<'c>) -> Option<Term<'c>>;
}

/// The operation on scalars that a [`Procedure`] is asked about. One on vectors is asked about for a single lane.
pub struct Expansion<'c> {
    code: Code<'c>,
    kind: OpKind,
    result: Type,
    operands: Vec<Term<'c>>,
    limb_width: u32,
    known: &'c dyn Fn(Value) -> KnownBits,
    helpers: RefCell<Vec<HelperSource>>,
}

/// A function that a form calls, before its integers are split.
pub(crate) struct HelperSource {
    pub(crate) function: Function,
    /// How often each of its loops turns.
    pub(crate) turns: u32,
}

impl<'c> Expansion<'c> {
    pub(super) fn new(
        code: Code<'c>,
        kind: OpKind,
        result: Type,
        operands: &[Value],
        limb_width: u32,
        known: &'c dyn Fn(Value) -> KnownBits,
    ) -> Self {
        let operands = operands.iter().map(|&operand| code.term(operand)).collect();
        Expansion { code, kind, result, operands, limb_width, known, helpers: RefCell::default() }
    }

    pub(super) fn into_helpers(self) -> Vec<HelperSource> {
        self.helpers.into_inner()
    }

    /// Where its form is built.
    pub fn code(&self) -> Code<'c> {
        self.code
    }

    /// Which operation it is.
    pub fn kind(&self) -> OpKind {
        self.kind
    }

    /// The type that its form must have.
    pub fn result(&self) -> Type {
        self.result
    }

    /// Its operands. A divisor or a shift's amount is a constant if it is one in the program.
    pub fn operands(&self) -> &[Term<'c>] {
        &self.operands
    }

    /// The width of the limbs that integers are split into.
    pub fn limb_width(&self) -> u32 {
        self.limb_width
    }

    /// What is known of an operand, or of a term that was built from them.
    pub fn known(&self, term: Term<'c>) -> KnownBits {
        (self.known)(term.value)
    }

    /// Calls a function that the whole module shares, whose result `body` builds from its parameters. `name` and the
    /// types must determine that body. It may branch, and its loops are priced as if they turned `turns` times.
    ///
    /// It must have no effects, end, and not divide by zero, whatever its arguments: a call may be moved out of a loop.
    pub fn call(
        &self,
        name: &str,
        result: Type,
        arguments: &[Term<'c>],
        turns: u32,
        body: impl for<'f> FnOnce(Code<'f>, &[Term<'f>]) -> Term<'f>,
    ) -> Term<'c> {
        let cx = self.code.cx;
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty).collect();
        let suffix: String = types.iter().chain([&result]).map(|&ty| format!("_{}", cx.display_type(ty))).collect();
        let mut function = Function::new(cx.name(&format!("{name}{suffix}")), cx.function_type(result, &types));
        let operands: Vec<Value> =
            [function.address(cx)].into_iter().chain(arguments.iter().map(|term| term.value)).collect();
        let mut builder = Builder::define(cx, &mut function);
        let parameters = builder.arguments().to_vec();
        with_code(&mut builder, |code| {
            let parameters: Vec<Term<'_>> = parameters.iter().map(|&parameter| code.term(parameter)).collect();
            code.effect(spv::ReturnValue, &[body(code, &parameters).value]);
        });
        self.helpers.borrow_mut().push(HelperSource { function, turns });
        self.code.op(spv::FunctionCall, result, &operands)
    }
}

/// The `width` bits of `term` from `offset` up.
fn slice(term: Term<'_>, offset: u32, width: u32) -> Term<'_> {
    let cx = term.code.cx;
    term.code.op(pseudo::ExtractBits, cx.int_type(width), &[term.value, cx.literal(offset)])
}

/// `low` and `high` side by side.
fn join<'c>(low: Term<'c>, high: Term<'c>) -> Term<'c> {
    low.code.op(pseudo::JoinBits, low.code.cx.int_type(low.width() + high.width()), &[low.value, high.value])
}

struct BuiltIn {
    name: &'static str,
    summary: &'static str,
    roots: &'static [OpKind],
    expand: for<'c> fn(&Expansion<'c>) -> Option<Term<'c>>,
}

impl Procedure for BuiltIn {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn roots(&self) -> &[OpKind] {
        self.roots
    }

    fn expand<'c>(&self, operation: &Expansion<'c>) -> Option<Term<'c>> {
        (self.expand)(operation)
    }
}

static BUILT_IN: [BuiltIn; 5] = [
    BuiltIn {
        name: "reverse-by-swaps",
        summary: "reverses the bits or bytes of a word by swapping ever smaller neighbours",
        roots: &[spv::BitReverse, pseudo::ByteSwap],
        expand: reversal::by_swaps,
    },
    BuiltIn {
        name: "bitcast-through-vector",
        summary: "moves the bits of a float to or from 32-bit limbs through a vector",
        roots: &[spv::Bitcast],
        expand: floats::bitcast_through_vector,
    },
    BuiltIn {
        name: "long-division",
        summary: "divides by several limbs in a helper function, a limb of the quotient at a time",
        roots: &[pseudo::WideDivide],
        expand: division::in_loop,
    },
    BuiltIn {
        name: "round-leading-bits",
        summary: "converts a wide integer to a float from its leading bits and a sticky bit",
        roots: &[spv::ConvertUToF, spv::ConvertSToF],
        expand: floats::from_integer,
    },
    BuiltIn {
        name: "shift-significand",
        summary: "converts a float to a wide integer by shifting its significand",
        roots: &[spv::ConvertFToU, spv::ConvertFToS],
        expand: floats::to_integer,
    },
];

pub(crate) fn built_in<'a>() -> impl Iterator<Item = &'a dyn Procedure> {
    BUILT_IN.iter().map(|procedure| procedure as &dyn Procedure)
}
