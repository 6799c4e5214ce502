//! Calls through pointers, which `SPV_INTEL_function_pointers` has.

use spirula_core::{Attribute, Builder, Error, Op, Result, Type};
use spirula_spv as spv;

use super::Lowering;
use crate::manager::driver::Rewrite;

/// The error for `what`, on a target without function pointers.
pub(crate) fn needs_function_pointers(what: &str) -> Error {
    Error::unsupported(format!("{what} needs the extension SPV_INTEL_function_pointers")).with_help(
        "take the address of each possible function in this module, or pass --spirv-ext=+SPV_INTEL_function_pointers",
    )
}

impl Lowering<'_> {
    /// Every pointer that is passed or returned points to bytes.
    pub(super) fn call_through_pointer(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Rewrite> {
        let (cx, body) = (self.cx, &mut *builder.body);
        if !self.target.allows_op(spv::FunctionPointerCallINTEL) {
            return Err(needs_function_pointers("an indirect call"));
        }
        if cx.get_items(body.attributes(op), "parameters").iter().any(|&each| cx.get(each, "byval").is_some()) {
            let error = Error::unsupported("an indirect call cannot say that an argument is `byval`");
            return Err(error.with_help("pass a pointer to a copy"));
        }
        let parameters: Vec<Type> = body.operands(op)[1..].iter().map(|&argument| body.type_of(cx, argument)).collect();
        let pointee = |&ty: &Type| if cx.is_pointer(ty) { cx.type_attribute(Type::I8) } else { Attribute::UNIT };
        let signature = cx.type_attribute(cx.function_type(body.result_type(op), &parameters));
        let pointees: Vec<Attribute> = std::iter::once(signature).chain(parameters.iter().map(pointee)).collect();
        let kept = self.kept.of(cx, body.attributes(op));
        body.set_kind(op, spv::FunctionPointerCallINTEL);
        body.set_attributes(op, cx.with(kept, "pointees", cx.array_attribute(&pointees)));
        Ok(Rewrite::Keep)
    }
}
