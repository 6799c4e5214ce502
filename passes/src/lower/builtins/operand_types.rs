//! Checks a builtin's types against its instruction. A declaration may give a builtin any types at all.

use smallvec::SmallVec;
use spirula_core::{OpKind, Result, Type, Value};
use spirula_spv::operand_types::Instance;

use super::call::Call;

impl Call<'_, '_> {
    /// Refuses types that `kind` cannot take. The grammar has fixed the number of `operands`.
    pub(super) fn check_types(&self, kind: OpKind, result: Type, operands: &[Value]) -> Result<()> {
        let operands: SmallVec<[_; 8]> =
            operands.iter().map(|&each| (self.type_of(each), self.cx.bits(each))).collect();
        let instance = Instance { cx: self.cx, size_type: self.layout.size_type(), kind, result, operands: &operands };
        instance.lack().map_or(Ok(()), |lack| Err(self.needs(&lack)))
    }
}
