//! The buffers that the host provides in place of OpenCL's runtime. A kernel that needs one gets its address after its
//! arguments, and leaves it in a private variable, so the functions that use it need not be inlined.

use rustc_hash::FxHashSet;
use spirula_core::{Attribute, Context, Module, Name, Result, Type, Value};
use spirula_spv::{self as spv, storage_class};

use super::{declare, device_pointer};
use crate::analysis::SymbolGraph;
use crate::expression::{Code, Term};

#[derive(Clone, Copy)]
pub(super) struct RuntimeBuffer {
    /// The key of a kernel's description that says where its address goes.
    pub(super) key: &'static str,
    /// It holds the address as two words, which every device has.
    pub(super) variable: Value,
}

impl RuntimeBuffer {
    pub(super) fn declare(module: &mut Module, key: &'static str) -> Result<RuntimeBuffer> {
        let (name, ty) = (module.fresh_name(&format!("vulkan.{key}")), words(module.context()));
        Ok(RuntimeBuffer { key, variable: declare(module, name, storage_class::Private, ty, Attribute::EMPTY)? })
    }

    /// The pointer of type `ty` to its byte at `offset`.
    pub(super) fn pointer<'c>(self, code: Code<'c>, ty: Type, offset: u64) -> Term<'c> {
        let start = code.op(spv::Load, words(code.cx), &[self.variable]).cast(Type::I64);
        device_pointer(if offset == 0 { start } else { start + offset }, ty)
    }

    /// The functions that use it, themselves or through their callees.
    pub(super) fn users(self, module: &Module, graph: &SymbolGraph) -> FxHashSet<Name> {
        let mut users: FxHashSet<Name> = module.context().symbol(self.variable).into_iter().collect();
        for name in graph.callees_first(module.functions().iter().map(|function| function.name)) {
            if graph.mentions(name).iter().any(|mentioned| users.contains(mentioned)) {
                users.insert(name);
            }
        }
        users
    }
}

fn words(cx: &Context) -> Type {
    cx.vector_type(Type::I32, 2)
}
