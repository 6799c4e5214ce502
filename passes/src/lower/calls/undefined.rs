//! Warns of the functions that are called and not defined, which would otherwise fail only in the driver.

use rustc_hash::FxHashSet;
use spirula_core::Module;

use crate::manager::Session;
use crate::note::{Note, NoteKind};

/// One warning for each such function, at its first call. Builtins must have been lowered.
pub(crate) fn warn(module: &Module, session: &Session<'_>) {
    let cx = module.context();
    let declared = module.functions().iter().filter(|function| function.body.is_none());
    let mut undefined: FxHashSet<_> = declared.map(|function| function.name).collect();
    for caller in module.functions() {
        let Some(body) = caller.body.as_ref().filter(|_| !undefined.is_empty()) else { continue };
        for op in body.all_ops().filter(|&op| cx.is_call(body.kind(op))) {
            if let Some(callee) = body.operands(op).first().and_then(|&callee| cx.symbol(callee))
                && undefined.remove(&callee)
            {
                let message = format!(
                    "`@{}` is called in `@{}` and is not defined, so the driver must link it; `--link FILE` takes it from a library",
                    cx.text(callee),
                    cx.text(caller.name)
                );
                session.note(Note::new(NoteKind::Warning, cx.place(body.location(op)), message));
            }
        }
    }
}
