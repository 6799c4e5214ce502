//! `vulkan-library` removes the maths functions for which no rule has chosen an instruction of the device, and the
//! divisions of doubles and halves. Each becomes a call, for each lane, of a function with OpenCL's accuracy.
//!
//! ```text
//! %y = ocl.sin(%x) : f32    =>    %y = spv.FunctionCall(@spirula.sin.f32, %x) : f32
//! ```
//!
//! The pass runs after `rewrite`, so the formulas use only what every Vulkan device has, and cost no other pass any
//! time. They take from the device no more than Vulkan promises: `+`, `-` and `*` that round either way and may flush,
//! an `Fma` that may round twice, and estimates of a float's precision. Special values are chosen last, by their bits.

mod algebraic;
mod angles;
#[rustfmt::skip]
mod constants;
mod exponential;
mod fields;
mod logarithmic;
mod pair;
mod reduction;
mod rounding;
mod special;
mod trigonometric;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use spirula_core::{Body, Context, Flags, Module, Name, Op, OpKind, Result, Type};
use spirula_spv::{self as spv, Target, ocl};

use self::Formula::{Binary, Unary, WithInteger};
use self::angles::Unit::{HalfTurns, Radians};
use super::functions::{call_by_lane, define};
use crate::expression::{Term, with_code};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, remove_dead_ops, rewrite_ops};
use crate::note::{Note, NoteKind};
use crate::rewrite::Site;

#[derive(Clone, Copy)]
enum Formula {
    Unary(for<'c> fn(Term<'c>) -> Term<'c>),
    Binary(for<'c> fn(Term<'c>, Term<'c>) -> Term<'c>),
    /// The second operand is an `i32`.
    WithInteger(for<'c> fn(Term<'c>, Term<'c>) -> Term<'c>),
}

const FORMULAS: &[(OpKind, Formula)] = &[
    (spv::FDiv, Binary(algebraic::divide)),
    (ocl::sqrt, Unary(algebraic::sqrt)),
    (ocl::rsqrt, Unary(algebraic::rsqrt)),
    (ocl::cbrt, Unary(algebraic::cbrt)),
    (ocl::hypot, Binary(algebraic::hypot)),
    (ocl::rint, Unary(rounding::rint)),
    (ocl::trunc, Unary(rounding::trunc)),
    (ocl::floor, Unary(rounding::floor)),
    (ocl::ceil, Unary(rounding::ceil)),
    (ocl::round, Unary(rounding::round)),
    (ocl::exp, Unary(exponential::exp)),
    (ocl::exp2, Unary(exponential::exp2)),
    (ocl::exp10, Unary(exponential::exp10)),
    (ocl::expm1, Unary(exponential::expm1)),
    (ocl::sinh, Unary(exponential::sinh)),
    (ocl::cosh, Unary(exponential::cosh)),
    (ocl::tanh, Unary(exponential::tanh)),
    (ocl::log, Unary(logarithmic::log)),
    (ocl::log2, Unary(logarithmic::log2)),
    (ocl::log10, Unary(logarithmic::log10)),
    (ocl::log1p, Unary(logarithmic::log1p)),
    (ocl::asinh, Unary(logarithmic::asinh)),
    (ocl::acosh, Unary(logarithmic::acosh)),
    (ocl::atanh, Unary(logarithmic::atanh)),
    (ocl::pow, Binary(logarithmic::pow)),
    (ocl::powr, Binary(logarithmic::powr)),
    (ocl::pown, WithInteger(logarithmic::pown)),
    (ocl::rootn, WithInteger(logarithmic::rootn)),
    (ocl::sin, Unary(trigonometric::sin)),
    (ocl::cos, Unary(trigonometric::cos)),
    (ocl::tan, Unary(trigonometric::tan)),
    (ocl::sinpi, Unary(trigonometric::sinpi)),
    (ocl::cospi, Unary(trigonometric::cospi)),
    (ocl::tanpi, Unary(trigonometric::tanpi)),
    (ocl::asin, Unary(|x| angles::asin(x, Radians))),
    (ocl::acos, Unary(|x| angles::acos(x, Radians))),
    (ocl::atan, Unary(|x| angles::atan(x, Radians))),
    (ocl::atan2, Binary(|y, x| angles::atan2(y, x, Radians))),
    (ocl::asinpi, Unary(|x| angles::asin(x, HalfTurns))),
    (ocl::acospi, Unary(|x| angles::acos(x, HalfTurns))),
    (ocl::atanpi, Unary(|x| angles::atan(x, HalfTurns))),
    (ocl::atan2pi, Binary(|y, x| angles::atan2(y, x, HalfTurns))),
    (ocl::erf, Unary(special::erf)),
    (ocl::erfc, Unary(special::erfc)),
    (ocl::lgamma, Unary(special::lgamma)),
    (ocl::tgamma, Unary(special::tgamma)),
];

const TYPES: [Type; 3] = [Type::F16, Type::F32, Type::F64];

/// One function of the library, by its positions in [`FORMULAS`] and [`TYPES`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Routine {
    row: usize,
    column: usize,
}

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, target, called) = (&module.context().clone(), session.target, Mutex::new(BTreeSet::new()));
    for_each_body(module, session, |scope, body| {
        if session.explain {
            let function = cx.text(scope.function.name);
            for (op, routine) in body.root_ops().filter_map(|op| Some((op, Routine::of(cx, target, body, op)?))) {
                scope.note(routine.explanation(scope.module, &Site { place: cx.place(body.location(op)), function }));
            }
        }
        let routines = call_routines(scope.module, target, body)?;
        called.lock().unwrap_or_else(PoisonError::into_inner).extend(routines);
        Ok(())
    })?;
    let mut wanted = called.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (mut defined, mut functions) = (BTreeSet::new(), Vec::new());
    while let Some(routine) = wanted.pop_first() {
        defined.insert(routine);
        let mut function = define(cx, routine.name(module), routine.ty(), &routine.parameters(), |x| routine.result(x));
        if let Some(body) = &mut function.body {
            remove_dead_ops(cx, body);
            wanted.extend(call_routines(module, target, body)?.difference(&defined));
        }
        functions.push(function);
    }
    functions.into_iter().try_for_each(|function| module.add_function(function).map(drop))
}

/// Replaces the operations of `body` that the library computes, and gives the routines that it now calls.
fn call_routines(module: &Module, target: &Target, body: &mut Body) -> Result<BTreeSet<Routine>> {
    let (cx, mut called) = (module.context(), BTreeSet::new());
    if !body.may_contain(may_have_formula) || body.root_ops().all(|op| Routine::of(cx, target, body, op).is_none()) {
        return Ok(called);
    }
    rewrite_ops(cx, body, |builder, op| {
        let Some(routine) = Routine::of(cx, target, builder.body, op) else { return Ok(Rewrite::Keep) };
        called.insert(routine);
        let operands = builder.body.operands(op).to_vec();
        with_code(builder, |code| {
            let operands: Vec<Term<'_>> = operands.into_iter().map(|operand| code.term(operand)).collect();
            Ok(Rewrite::Replace(code.vector(call_by_lane(routine.name(module), routine.ty(), &operands)).value))
        })
    })?;
    Ok(called)
}

fn may_have_formula(kind: OpKind) -> bool {
    kind == spv::FDiv || ocl::DIALECT.contains(kind)
}

impl Routine {
    /// The one that computes `op`.
    fn of(cx: &Context, target: &Target, body: &Body, op: Op) -> Option<Routine> {
        let kind = Some(body.kind(op)).filter(|&kind| may_have_formula(kind))?;
        let row = FORMULAS.iter().position(|row| row.0 == kind)?;
        let ty = cx.scalar_type(body.result_type(op));
        if kind == spv::FDiv && (ty == Type::F32 || body.flags(op).contains(Flags::AFN) || target.is_accurate(kind)) {
            return None;
        }
        let routine = Routine { row, column: TYPES.iter().position(|&each| each == ty)? };
        let operands = body.operands(op).iter().map(|&operand| cx.scalar_type(body.type_of(cx, operand)));
        operands.eq(routine.parameters()).then_some(routine)
    }

    fn ty(self) -> Type {
        TYPES[self.column]
    }

    fn parameters(self) -> Vec<Type> {
        match FORMULAS[self.row].1 {
            Unary(_) => vec![self.ty()],
            Binary(_) => vec![self.ty(); 2],
            WithInteger(_) => vec![self.ty(), Type::I32],
        }
    }

    /// A name that `module` does not have.
    fn name(self, module: &Module) -> Name {
        let cx = module.context();
        let stem = cx.info(FORMULAS[self.row].0).name().trim_start_matches("ocl.").replace("spv.FDiv", "divide");
        let mut name = format!("spirula.{stem}.{}", cx.display_type(self.ty()));
        while module.has_symbol(cx.name(&name)) {
            name.push('_');
        }
        cx.name(&name)
    }

    fn result<'c>(self, operands: &[Term<'c>]) -> Term<'c> {
        match FORMULAS[self.row] {
            (kind, _) if self.ty() == Type::F16 => of_halves(kind, operands),
            (_, Unary(formula)) => formula(operands[0]),
            (_, Binary(formula) | WithInteger(formula)) => formula(operands[0], operands[1]),
        }
    }

    fn explanation(self, module: &Module, site: &Site<'_>) -> Note {
        let (cx, kind) = (module.context(), FORMULAS[self.row].0);
        let (operation, ty, name) = (cx.info(kind).name(), cx.display_type(self.ty()), cx.text(self.name(module)));
        let reason = match kind {
            spv::FDiv => "it lacks `afn`, and the profile does not call the device's division accurate",
            _ => "no rule offers an instruction of the device for it",
        };
        site.note(NoteKind::Explanation, &format!("{operation} of {ty} calls @{name}\n  because {reason}"))
    }
}

/// Halves are computed as floats. The device's quotient of floats is too rough to round correctly.
fn of_halves<'c>(kind: OpKind, operands: &[Term<'c>]) -> Term<'c> {
    let wide: Vec<Term<'c>> = operands.iter().map(|&operand| super::formats::widened(operand)).collect();
    fields::nearest_half(match kind {
        spv::FDiv => algebraic::divide_halves(wide[0], wide[1]),
        _ => wide[0].code.op(kind, Type::F32, &wide.iter().map(|operand| operand.value).collect::<Vec<_>>()),
    })
}
