//! Casts. Those to and from `i1` become choices and comparisons, and an address passes through the size type.

use smallvec::{SmallVec, smallvec};
use spirula_core::{Builder, Context, Error, Flags, Op, OpKind, Result, Type, TypeKind};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, storage_class};

use super::arithmetic::as_logic;
use super::{Lowering, direct_equivalent};
use crate::expression::with_code;
use crate::lower::layout::check_pointers_fit;
use crate::manager::driver::Rewrite;

impl Lowering<'_> {
    /// Generic memory is no place of its own, so an `alloca` there is a private one and a cast.
    pub(super) fn allocate(&self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let ty = builder.body.result_type(op);
        if ty == Type::PTR || self.cx.type_kind(ty) != TypeKind::Pointer(space::GENERIC) {
            return Rewrite::Keep;
        }
        let (count, attributes) = (builder.body.operands(op)[0], builder.body.attributes(op));
        let private = builder.create(llvm::Alloca, &[Type::PTR], &[count], attributes);
        Rewrite::Replace(builder.op(spv::PtrCastToGeneric, ty, &[builder.body.first_result(private)]))
    }

    pub(super) fn cast(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, kind, value) = (self.cx, builder.body.kind(op), builder.body.operands(op)[0]);
        let (from, to) = (builder.type_of(value), builder.body.result_type(op));
        let (size_type, equivalent) = (self.layout.size_type(), direct_equivalent(kind).unwrap_or(kind));
        if kind == llvm::IntToPtr && !value.is_constant() && cx.int_width(from) < Some(self.layout.pointer_width()) {
            check_pointers_fit(cx, self.layout, to)?;
        }
        Ok(Rewrite::Replace(match kind {
            _ if from == to => value,
            llvm::PtrToInt if cx.scalar_type(to) != size_type => with_code(builder, |code| {
                code.term(value).convert(equivalent, size_type).convert(spv::UConvert, cx.scalar_type(to)).value
            }),
            llvm::IntToPtr if cx.scalar_type(from) != size_type => with_code(builder, |code| {
                code.term(value).convert(spv::UConvert, size_type).convert(equivalent, cx.scalar_type(to)).value
            }),
            llvm::AddrSpaceCast => {
                let steps = address_space_casts(cx, from, to)?;
                steps.into_iter().fold(value, |pointer, (kind, ty)| builder.op(kind, ty, &[pointer]))
            }
            _ if kind != llvm::Bitcast && (self.is_boolean(from) || self.is_boolean(to)) => {
                return Ok(as_logic(builder, op, equivalent));
            }
            _ => {
                // `UConvert` both widens and narrows, so it cannot carry the promises of either.
                builder.body.set_flags(op, builder.body.flags(op) & Flags::FAST);
                return Ok(self.turn_into(builder, op, equivalent));
            }
        }))
    }
}

/// The storage class of an address space. Device-only and host-only memory are kinds of global memory.
pub(crate) fn storage_class_of(space: u32) -> Result<u32> {
    match spv::storage_of_space(space) {
        Some(storage_class::DeviceOnlyALTERA | storage_class::HostOnlyALTERA) => Ok(storage_class::CrossWorkgroup),
        Some(storage) => Ok(storage),
        None => Err(Error::unsupported(format!("address space {space} has no storage class"))
            .with_help("the address spaces are 0 (private), 1 (global), 2 (constant), 3 (local) and 4 (generic)")),
    }
}

/// The casts that take an opaque pointer of type `from` to `to`, each with its result's type.
pub(crate) fn address_space_casts(cx: &Context, from: Type, to: Type) -> Result<SmallVec<[(OpKind, Type); 2]>> {
    let storage = |ty| match cx.type_kind(cx.scalar_type(ty)) {
        TypeKind::Pointer(space) => storage_class_of(space),
        _ => Err(Error::invalid("`llvm.addrspacecast` needs opaque pointers")),
    };
    let is_specific =
        |class| [storage_class::Function, storage_class::CrossWorkgroup, storage_class::Workgroup].contains(&class);
    Ok(match (storage(from)?, storage(to)?) {
        (source, result) if source == result => smallvec![(spv::Bitcast, to)],
        (source, storage_class::Generic) if is_specific(source) => smallvec![(spv::PtrCastToGeneric, to)],
        (storage_class::Generic, result) if is_specific(result) => smallvec![(spv::GenericCastToPtr, to)],
        (source, result) if is_specific(source) && is_specific(result) => {
            let generic = cx.shaped_like(from, cx.pointer_type(space::GENERIC));
            smallvec![(spv::PtrCastToGeneric, generic), (spv::GenericCastToPtr, to)]
        }
        _ => {
            let (from, to) = (cx.display_type(from), cx.display_type(to));
            return Err(Error::unsupported(format!("SPIR-V has no cast from `{from}` to `{to}`"))
                .with_help("only private, global, local and generic pointers convert to each other"));
        }
    })
}
