//! Gives memory and vectors forms that the target has.
//!
//! A driver lays out a SPIR-V type by its own rules. Where those give the data layout's size and offsets the type is
//! *plain*, and stays. Any other becomes an array of integers of the same size, which is reached by offsets and read
//! and written in pieces. Afterwards every variable, access, address computation and kernel argument has a plain type,
//! and no value is a vector that the target lacks or an array of no elements.
//!
//! ```text
//! %x = llvm.load(%p) : i24   =>   %x = pseudo.JoinBits(llvm.load(%p) : i16, llvm.load(%p + 2) : i8) : i24
//! ```

mod accesses;
mod addresses;
mod bits;
mod constants;
mod forms;
pub(crate) mod lanes;
mod symbols;
pub(crate) mod vectors;

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Body, Builder, Context, Error, Memo, Module, Op, Result, Type};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target};

use self::forms::Forms;
use crate::analysis::{AddressSpaces, Slots};
use crate::expression::with_code;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

/// The integer that sizes and indices are computed in: as wide as a pointer, if the target has that.
pub(crate) fn index_type(target: &Target, layout: &DataLayout) -> Type {
    if target.has_int(layout.pointer_width()) { layout.size_type() } else { Type::I32 }
}

/// Refuses a `ty` that is a pointer, or a vector of them, whose bits in the data layout cannot hold an address.
pub(crate) fn check_pointers_fit(cx: &Context, layout: &DataLayout, ty: Type) -> Result<()> {
    let lane = cx.scalar_type(ty);
    if !cx.is_pointer(lane) || [layout.pointer_width().into(), 64].contains(&layout.bit_size(cx, lane)) {
        return Ok(());
    }
    let (name, bits, needed) = (cx.display_type(lane), layout.bit_size(cx, lane), layout.pointer_width());
    Err(Error::unsupported(format!(
        "the data layout gives `{name}` {bits} bits, and the target's addresses have {needed}"
    ))
    .with_help("keep an offset in its place, or give the pointer the target's width in the data layout"))
}

pub(crate) fn lay_out_memory(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout) = (module.context().clone(), DataLayout::of(module)?);
    let forms = Forms::new(&cx, &layout, session.target);
    symbols::convert(&forms, module)?;
    // Only a target that cannot store a byte needs to know who else may write beside it.
    let spaces = (!forms.has_integer(8)).then(|| AddressSpaces::new(module));
    for_each_body(module, session, |scope, body| {
        // Nothing can see how many bytes a slot has, so one for a narrow pointer may hold a whole address.
        let keeps_slots = layout.has_odd_pointers() && !session.target.is_vulkan();
        let slots = if keeps_slots { Slots::find(&cx, body, |ty| cx.is_pointer(ty)) } else { Slots::default() };
        let steps = PlainSteps::default();
        let is_converted = |body: &Body, op| needs_conversion(&forms, &steps, body, op) && slots.of(body, op).is_none();
        if !body.root_ops().any(|op| is_converted(body, op)) {
            return Ok(());
        }
        let mut own_stores = FxHashSet::default();
        if let Some((spaces, function)) = spaces.as_ref().zip(scope.module.function_index(scope.function.name)) {
            let is_own =
                |&op: &Op| body.kind(op) == llvm::Store && !spaces.of(function, body.operands(op)[0]).is_shared();
            own_stores.extend(body.root_ops().filter(is_own));
        }
        rewrite_ops(&cx, body, |builder, op| match is_converted(builder.body, op) {
            true => convert(&forms, builder, op, own_stores.contains(&op)),
            false => Ok(Rewrite::Keep),
        })
    })
}

/// Whether a `getelementptr` with these attributes steps through a plain type.
type PlainSteps = Memo<Attribute, bool>;

#[inline(always)]
fn needs_conversion(forms: &Forms<'_>, steps: &PlainSteps, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        llvm::Load | llvm::Store => !accesses::is_legal(forms, body, op),
        llvm::GetElementPtr => !addresses::is_legal(forms, steps, body, op),
        llvm::Alloca => !symbols::is_legal_alloca(forms, body, op),
        spv::Bitcast => !bits::is_legal_bitcast(forms, body, op),
        _ => false,
    }
}

fn convert(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op, is_own_store: bool) -> Result<Rewrite> {
    let (ty, first) = (builder.body.result_type(op), builder.body.operands(op)[0]);
    match builder.body.kind(op) {
        llvm::Load | llvm::Store => accesses::convert(forms, builder, op, is_own_store),
        llvm::GetElementPtr => addresses::convert(forms, builder, op).map(Rewrite::Replace),
        llvm::Alloca => symbols::convert_alloca(forms, builder, op).map(|()| Rewrite::Keep),
        _ => Ok(Rewrite::Replace(with_code(builder, |code| bits::convert_bitcast(forms, code.term(first), ty).value))),
    }
}
