//! Gives memory and vectors forms that the target has.

pub(crate) mod lanes;

use spirula_core::Type;
use spirula_llvm::DataLayout;
use spirula_spv::Target;

use crate::pipeline::Stage;

pub(crate) const PASSES: Stage = &[];

/// The integer that sizes and indices are computed in: as wide as a pointer, if the target has that.
pub(crate) fn index_type(target: &Target, layout: &DataLayout) -> Type {
    if target.has_int(layout.pointer_width()) { layout.size_type() } else { Type::I32 }
}
