//! Removes `freeze`, and guarantees that its result is one fixed value.
//!
//! SPIR-V has neither poison nor `freeze`, but drivers compile through LLVM again, which finds the poison anew. So
//! [`sources`] follows each frozen value back through the module, and this file closes every source that it finds.
//!
//! | Source | Repair |
//! |---|---|
//! | `undef`, `poison`, an undefined lane of a shuffle | zero, or the first lane |
//! | a flag or decoration that makes poison | it is dropped |
//! | a shift's amount, a lane's index, a float that becomes an integer | it is brought into range |
//! | a load from memory that may be uninitialised or hold poison | the load is volatile |
//! | the same from private memory on Vulkan, whose drivers ignore that | the memory starts as zeros, and its stores are followed |
//! | another module, or an instruction that is undefined for some operands | the value passes through a volatile variable |
//!
//! ```text
//! %s = spv.ShiftLeftLogical(%x, %n) nuw   =>   %f = spv.ShiftLeftLogical(%x, spv.BitwiseAnd(%n, 31))
//! %f = llvm.freeze(%s)
//! ```

mod objects;
mod sources;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{
    Attribute, Builder, ConstantKind, Context, Flags, Module, Op, Region, Result, Type, TypeKind, Value,
};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, decoration, ocl};

use self::sources::{Repair, Repairs};
use crate::analysis::parallel::any_body;
use crate::expression::{Code, Term, with_code};
use crate::lower::layout::lanes::UNDEFINED_LANE;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

/// The flags that allow another result, and never poison.
const HARMLESS: Flags = Flags::FAST.difference(Flags::NNAN).difference(Flags::NINF);
const POISONOUS_DECORATIONS: [u32; 3] =
    [decoration::NoSignedWrap, decoration::NoUnsignedWrap, decoration::FPFastMathMode];
/// A larger array is cleared by a loop.
const BYTES_CLEARED_AT_ONCE: u64 = 64;

pub(super) fn remove(module: &mut Module, session: &Session<'_>, layout: &DataLayout) -> Result<()> {
    if !any_body(module, |body| body.may_contain(|kind| kind == llvm::Freeze)) {
        return Ok(());
    }
    let repairs = sources::find(module, session.target, layout);
    for_each_body(module, session, |scope, body| {
        let Some(repairs) = scope.module.function_index(scope.function.name).and_then(|index| repairs.get(&index))
        else {
            return Ok(());
        };
        let mut repairer = Repairer { layout, repairs, variables: Vec::new(), frozen: FxHashMap::default() };
        rewrite_ops(scope.cx, body, |builder, op| Ok(repairer.repair(builder, op)))?;
        let entry = body.blocks(Region::ROOT)[0];
        body.ops_mut(entry).splice(0..0, repairer.variables);
        Ok(())
    })
}

struct Repairer<'a> {
    layout: &'a DataLayout,
    repairs: &'a Repairs,
    /// The `alloca`s that it has made, which no block lists yet.
    variables: Vec<Op>,
    frozen: FxHashMap<Value, Value>,
}

impl Repairer<'_> {
    fn repair(&mut self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = builder.cx;
        if let Some(positions) = self.repairs.uses.get(&op) {
            let mut uses: Vec<Value> = builder.body.uses(op).collect();
            for &position in positions {
                uses[position] = match uses[position] {
                    constant if constant.is_constant() => frozen(cx, constant, &mut self.frozen),
                    value => self.hidden(builder, value),
                };
            }
            let mut repaired = uses.into_iter();
            builder.body.map_uses(op, |value| repaired.next().unwrap_or(value));
        }
        match self.repairs.ops.get(&op) {
            _ if builder.body.kind(op) == llvm::Freeze => return Rewrite::Replace(builder.body.operands(op)[0]),
            Some(Repair::Define) => return define(builder, op),
            Some(Repair::MakeVolatile) => {
                builder.body.set_attributes(op, cx.with(builder.body.attributes(op), "volatile", Attribute::UNIT));
            }
            Some(Repair::Clear) => {
                builder.append(op);
                self.clear(builder, op);
                return Rewrite::Erase;
            }
            None => {}
        }
        Rewrite::Keep
    }

    /// `value` after a way through memory that no optimiser may look into.
    fn hidden(&mut self, builder: &mut Builder<'_>, value: Value) -> Value {
        let (cx, ty) = (builder.cx, builder.type_of(value));
        if matches!(cx.type_kind(ty), TypeKind::Dialect(..) | TypeKind::TypedPointer(..)) {
            return value;
        }
        let variable = builder.body.create_op(llvm::Alloca, &[Type::PTR], &[Value::literal(1)], builder.location);
        builder.body.set_attributes(variable, cx.dictionary(&[("element", cx.type_attribute(ty))]));
        self.variables.push(variable);
        let (address, volatile) =
            (builder.body.first_result(variable), cx.dictionary(&[("volatile", Attribute::UNIT)]));
        with_code(builder, |code| {
            code.term(address).store_with(code.term(value), volatile);
            code.term(address).load_with(ty, volatile).value
        })
    }

    /// Fills the memory of `alloca` with zeros.
    fn clear(&self, builder: &mut Builder<'_>, alloca: Op) {
        let cx = builder.cx;
        let Some(llvm::Alloca { result, count, element, .. }) = llvm::Alloca::view(cx, builder.body, alloca) else {
            return;
        };
        let (mut unit, mut count) = (cx.as_type(element).unwrap_or(Type::I8), cx.bits(count).unwrap_or(0));
        while let TypeKind::Array(inner, length) = cx.type_kind(unit)
            && self.layout.size(cx, unit) > BYTES_CLEARED_AT_ONCE
        {
            (unit, count) = (inner, count.saturating_mul(length));
        }
        let stated = cx.get_int(builder.body.attributes(alloca), "align").map_or(u64::MAX, |align| align as u64);
        let access = crate::expression::access(cx, self.layout.align(cx, unit).min(stated), false);
        with_code(builder, |code| {
            let (base, zero) = (code.term(result), code.term(cx.zero(unit)));
            if count == 1 {
                return base.store_with(zero, access);
            }
            code.repeat(code.int(Type::I32, count), [], |index, []| {
                base.element_address(unit, index).store_with(zero, access);
                []
            });
        });
    }
}

/// Makes the result of the pure operation `op` defined for all defined operands.
fn define(builder: &mut Builder<'_>, op: Op) -> Rewrite {
    let (cx, kind, ty) = (builder.cx, builder.body.kind(op), builder.body.result_type(op));
    let attributes = without_poisonous_decorations(cx, builder.body.attributes(op));
    builder.body.set_flags(op, builder.body.flags(op) & HARMLESS);
    builder.body.set_attributes(op, attributes);
    let is_saturated = || spv::find_decoration(cx, attributes, decoration::SaturatedConversion).is_some();
    let mut operands: SmallVec<[Value; 4]> = builder.body.operands(op).into();
    let replacement = with_code(builder, |code: Code<'_>| {
        let first = code.term(*operands.first()?);
        match (kind, &mut operands[..]) {
            (spv::ShiftLeftLogical | spv::ShiftRightLogical | spv::ShiftRightArithmetic, [_, amount]) => {
                *amount = within(code.term(*amount), first.width()).value;
            }
            (spv::VectorExtractDynamic | spv::VectorInsertDynamic, [.., index]) => {
                *index = within(code.term(*index), first.lane_count()).value;
            }
            (spv::ConvertFToU | spv::ConvertFToS, [float]) if !is_saturated() => {
                *float = convertible(first, cx.int_width(ty)?, kind == spv::ConvertFToS)?.value;
            }
            (spv::VectorShuffle, [_, _, picks @ ..]) => {
                picks
                    .iter_mut()
                    .filter(|pick| **pick == cx.literal(UNDEFINED_LANE))
                    .for_each(|pick| *pick = cx.literal(0));
            }
            (ocl::s_abs, _) => return Some(first.combine(ocl::s_max, -first).value),
            _ => {}
        }
        None
    });
    builder.body.set_operands(op, &operands);
    replacement.map_or(Rewrite::Keep, Rewrite::Replace)
}

fn without_poisonous_decorations(cx: &Context, attributes: Attribute) -> Attribute {
    let decorations = cx.get_items(attributes, "spv.decorations");
    let is_poisonous =
        |entry| POISONOUS_DECORATIONS.iter().any(|&name| cx.items(entry).first() == Some(&cx.int_attribute(name)));
    let kept: Vec<Attribute> = decorations.iter().copied().filter(|&entry| !is_poisonous(entry)).collect();
    if kept == decorations { attributes } else { cx.with(attributes, "spv.decorations", cx.array_attribute(&kept)) }
}

/// `number` where it is below `limit`, and elsewhere some number that is.
fn within(number: Term<'_>, limit: u32) -> Term<'_> {
    let highest = u64::from(limit) - 1;
    match limit.is_power_of_two() {
        _ if number.width() < 32 && limit >> number.width() != 0 => number,
        true => number & highest,
        false => number.combine(ocl::u_min, highest),
    }
}

/// The float `x`, clamped so that it converts to an integer of `width` bits. A NaN becomes the least.
fn convertible(x: Term<'_>, width: u32, is_signed: bool) -> Option<Term<'_>> {
    let format = x.code.cx.float_kind(x.ty).filter(|format| format.width() >= 16)?;
    let (precision, magnitude_bits) = (format.precision() as i32, (width - u32::from(is_signed)) as i32);
    let finite_bits = 1 << (format.width() - format.precision() - 1);
    // The greatest float of at most `bits` bits that is an integer.
    let greatest = |bits: i32| (2.0 - 2f64.powi(1 - bits.min(precision))) * 2f64.powi(bits - 1);
    let high = greatest(magnitude_bits.min(finite_bits));
    let low = match is_signed {
        true if magnitude_bits < finite_bits => -(2f64.powi(magnitude_bits)),
        true => -high,
        false => 0.0,
    };
    let raised = x.ge(low).select(x, low);
    Some(raised.le(high).select(raised, high))
}

/// `constant`, with zero for each part that is undefined.
fn frozen(cx: &Context, constant: Value, known: &mut FxHashMap<Value, Value>) -> Value {
    match cx.constant(constant).map(|constant| (constant.ty, constant.kind)) {
        Some((ty, ConstantKind::Undef | ConstantKind::Poison)) => cx.zero(ty),
        Some((ty, ConstantKind::Composite(members))) => known.get(&constant).copied().unwrap_or_else(|| {
            let repaired: Vec<Value> = members.iter().map(|&member| frozen(cx, member, known)).collect();
            *known.entry(constant).or_insert(if repaired == members { constant } else { cx.composite(ty, &repaired) })
        }),
        _ => constant,
    }
}
