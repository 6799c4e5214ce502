//! Checks that a library can be linked into a module: both are whole inputs, for the same kind of machine.

use spirula_core::{Module, TypeKind};
use spirula_llvm::DataLayout;

use crate::{Error, Result, record};

pub(crate) fn check_fit(module: &Module, library: &Module) -> Result<()> {
    if record::target(library)?.is_some() {
        return Err(
            Error::invalid("the library has been partly compiled").with_help("link the input that it came from")
        );
    }
    let (own, other) = (family(module), family(library));
    if own != other {
        return Err(Error::invalid(format!("the library is for `{other}`, and the input for `{own}`")));
    }
    let (cx, own, other) = (module.context(), DataLayout::of(module)?, DataLayout::of(library)?);
    let is_laid_out_otherwise = |ty| {
        matches!(cx.type_kind(ty), TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Vector(..) | TypeKind::Pointer(_))
            && (own.size(cx, ty), own.align(cx, ty)) != (other.size(cx, ty), other.align(cx, ty))
    };
    if cx.may_have_type(is_laid_out_otherwise) {
        return Err(
            Error::invalid("the library's data layout is not the input's").with_help("build both for one triple")
        );
    }
    Ok(())
}

/// The architecture of a module's triple, with one name for all of SPIR and SPIR-V.
fn family(module: &Module) -> &str {
    let triple = module.context().get_str(module.attributes, "llvm.triple").unwrap_or_default();
    triple.split('-').next().filter(|name| !name.is_empty() && !name.starts_with("spir")).unwrap_or("spirv")
}
