//! The expression builder: arithmetic on values with Rust's operators, so that an expansion reads like its formula.
//!
//! [`with_code`] wraps a [`Builder`] in a [`Code`], whose values are [`Term`]s. The operators and methods of a term
//! build `spv` operations, and [`Code::op`] builds those of any dialect. Three things happen as they are built:
//!
//! - An operation on constants becomes the constant that its evaluator gives. One with an undefined result or operand
//!   is built as it is, so `undef` and `poison` never turn into a number or into each other.
//! - A pure operation that this code has already built in the current block is not built again.
//! - Integer arithmetic on `i1` becomes logic, because SPIR-V's boolean is no integer.
//!
//! Nothing else is simplified. `x + 0` is built, and is left to the rule `add-zero`.
//!
//! A number takes the type of the term beside it, in every lane. Integer `/`, `%` and `>>` are unsigned, and float
//! operations are strict. Floats have no `%`.
//!
//! ```
//! use spirula_core::{Builder, Context, Function, Type};
//! use spirula_passes::expression::with_code;
//!
//! let cx = Context::new(&spirula_spv::DIALECTS)?;
//! let mut function = Function::new(cx.name("f"), cx.function_type(Type::I32, &[Type::I32]));
//! let mut builder = Builder::define(&cx, &mut function);
//! let parameter = builder.arguments()[0];
//! with_code(&mut builder, |code| {
//!     let x = code.term(parameter);
//!     let mask = (x.like(1) << 8) - 1;
//!     assert_eq!(mask.known(), Some(255));
//!     code.effect(spirula_spv::ReturnValue, &[((x & mask) * (x & mask)).value]);
//! });
//! // One `BitwiseAnd`, one `IMul` and the return.
//! assert_eq!(builder.body.all_ops().count(), 3);
//! # Ok::<(), spirula_core::Error>(())
//! ```

mod booleans;
mod control;
mod fold;
mod memory;
mod operators;
mod term;

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Attribute, Block, Builder, Context, Flags, Op, OpKind, Traits, Type, Value};
use spirula_spv as spv;

pub(crate) use self::fold::fold;
pub(crate) use self::memory::access;
pub use self::term::{IntoTerm, Term};

/// Hides the builder's own lifetime, so that a term has only one.
trait Sink {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>));
}

impl Sink for RefCell<&mut Builder<'_>> {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Builder<'_>)) {
        borrower(&mut self.borrow_mut());
    }
}

/// All that tells one pure operation from another.
#[derive(PartialEq, Eq, Hash)]
struct Computation {
    block: Block,
    kind: OpKind,
    flags: Flags,
    ty: Type,
    operands: SmallVec<[Value; 4]>,
}

/// The pure operations that have been built in one body.
///
/// A pass that keeps one while it converts a body shares operations between its expansions. It must not change, move
/// or remove them meanwhile.
#[derive(Default)]
pub(crate) struct Built(RefCell<FxHashMap<Computation, Value>>);

impl Built {
    /// Runs `write`, whose terms go to `builder`.
    pub(crate) fn with_code<R>(&self, builder: &mut Builder<'_>, write: impl FnOnce(Code<'_>) -> R) -> R {
        with_code_through(
            builder,
            &|builder, kind, flags, ty, operands| self.make(builder, kind, flags, ty, operands),
            write,
        )
    }

    /// The result of a pure operation: a constant, that of an equal operation of the block, or that of a new one.
    pub(crate) fn make(
        &self,
        builder: &mut Builder<'_>,
        kind: OpKind,
        flags: Flags,
        ty: Type,
        operands: &[Value],
    ) -> Value {
        fold(builder.cx, kind, flags, ty, operands).unwrap_or_else(|| {
            let computation = Computation { block: builder.block(), kind, flags, ty, operands: operands.into() };
            *self.0.borrow_mut().entry(computation).or_insert_with(|| builder.op_with_flags(kind, flags, ty, operands))
        })
    }
}

/// Gives the result of a pure operation, and appends it if need be.
pub(crate) type Make<'a> = dyn Fn(&mut Builder<'_>, OpKind, Flags, Type, &[Value]) -> Value + 'a;

/// Runs `write`, whose pure operations `make` makes in place of [`Built::make`].
pub(crate) fn with_code_through<R>(builder: &mut Builder<'_>, make: &Make<'_>, write: impl FnOnce(Code<'_>) -> R) -> R {
    write(Code { cx: builder.cx, sink: &RefCell::new(builder), make })
}

/// Runs `write`, whose terms go to `builder`.
pub fn with_code<R>(builder: &mut Builder<'_>, write: impl FnOnce(Code<'_>) -> R) -> R {
    Built::default().with_code(builder, write)
}

/// Where terms are built.
#[derive(Clone, Copy)]
pub struct Code<'c> {
    /// The module's context.
    pub cx: &'c Context,
    sink: &'c dyn Sink,
    make: &'c Make<'c>,
}

impl<'c> Code<'c> {
    /// Lends the builder to `build`.
    ///
    /// # Panics
    /// If `build` makes or combines terms.
    pub fn build<R>(self, build: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        let (mut build, mut result) = (Some(build), None);
        self.sink.lend(&mut |builder| result = build.take().map(|build| build(builder)));
        result.expect("a sink always lends its builder")
    }

    /// A value of the body, or a constant.
    pub fn term(self, value: Value) -> Term<'c> {
        Term { code: self, value, ty: self.build(|builder| builder.type_of(value)) }
    }

    /// The constant with these `bits` in every lane of `ty`.
    pub fn int(self, ty: Type, bits: u64) -> Term<'c> {
        Term { code: self, value: self.cx.int(ty, bits), ty }
    }

    /// The result of an operation of any dialect.
    pub fn op(self, kind: OpKind, ty: Type, operands: &[Value]) -> Term<'c> {
        self.op_with_flags(kind, Flags::empty(), ty, operands)
    }

    /// The result of an operation with flags.
    pub fn op_with_flags(self, kind: OpKind, flags: Flags, ty: Type, operands: &[Value]) -> Term<'c> {
        if let Some(logic) = booleans::as_logic(self, kind, ty, operands) {
            return logic;
        }
        let value = self.build(|builder| match self.cx.has_traits(kind, Traits::PURE) {
            true => (self.make)(builder, kind, flags, ty, operands),
            false => builder.op_with_flags(kind, flags, ty, operands),
        });
        Term { code: self, value, ty }
    }

    /// The result of an operation with a dictionary of attributes. They may change its meaning, as a rounding mode
    /// does, so it is neither folded nor shared.
    pub fn op_with_attributes(self, kind: OpKind, attributes: Attribute, ty: Type, operands: &[Value]) -> Term<'c> {
        let value = self.build(|builder| {
            let op = builder.create(kind, &[ty], operands, attributes);
            builder.body.first_result(op)
        });
        Term { code: self, value, ty }
    }

    /// Appends an operation without results.
    pub fn effect(self, kind: OpKind, operands: &[Value]) -> Op {
        self.build(|builder| builder.effect(kind, operands))
    }

    /// The vector, array or struct `ty` that has `members`. A scalar is its one member.
    pub fn construct(self, ty: Type, members: impl IntoIterator<Item = Term<'c>>) -> Term<'c> {
        let values: SmallVec<[Value; 4]> = members.into_iter().map(|member| member.value).collect();
        match values[..] {
            [only] if self.term(only).ty == ty => self.term(only),
            _ => self.op(spv::CompositeConstruct, ty, &values),
        }
    }

    /// The vector of `lanes`, or the only one of them.
    ///
    /// # Panics
    /// If there are none.
    pub fn vector(self, lanes: impl IntoIterator<Item = Term<'c>>) -> Term<'c> {
        let lanes: SmallVec<[Term<'c>; 4]> = lanes.into_iter().collect();
        match lanes[..] {
            [only] => only,
            _ => self.construct(self.cx.vector_type(lanes[0].ty, lanes.len() as u32), lanes),
        }
    }
}
