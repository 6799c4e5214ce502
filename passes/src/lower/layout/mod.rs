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

use spirula_core::{Body, Builder, Module, Op, Result, Type};
use spirula_llvm::{self as llvm, DataLayout};
use spirula_spv::{self as spv, Target};

use self::forms::Forms;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};

/// The integer that sizes and indices are computed in: as wide as a pointer, if the target has that.
pub(crate) fn index_type(target: &Target, layout: &DataLayout) -> Type {
    if target.has_int(layout.pointer_width()) { layout.size_type() } else { Type::I32 }
}

pub(crate) fn lay_out_memory(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout) = (module.context().clone(), DataLayout::of(module)?);
    let forms = Forms::new(&cx, &layout, session.target);
    symbols::convert(&forms, module)?;
    for_each_body(module, session, |_, body| {
        if !body.root_ops().any(|op| needs_conversion(&forms, body, op)) {
            return Ok(());
        }
        rewrite_ops(&cx, body, |builder, op| {
            if needs_conversion(&forms, builder.body, op) { convert(&forms, builder, op) } else { Ok(Rewrite::Keep) }
        })
    })
}

#[inline]
fn needs_conversion(forms: &Forms<'_>, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        llvm::Load | llvm::Store => !accesses::is_legal(forms, body, op),
        llvm::GetElementPtr => !addresses::is_legal(forms, body, op),
        llvm::Alloca => !symbols::is_legal_alloca(forms, body, op),
        spv::Bitcast => !bits::is_legal_bitcast(forms, body, op),
        _ => false,
    }
}

fn convert(forms: &Forms<'_>, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
    match builder.body.kind(op) {
        llvm::Load | llvm::Store => accesses::convert(forms, builder, op),
        llvm::GetElementPtr => addresses::convert(forms, builder, op).map(Rewrite::Replace),
        llvm::Alloca => symbols::convert_alloca(forms, builder, op).map(|()| Rewrite::Keep),
        _ => Ok(Rewrite::Replace(bits::convert_bitcast(forms, builder, op))),
    }
}
