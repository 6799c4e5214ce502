//! What the interpreter borrows from the compiler.
//!
//! It has no table of OpenCL C's mangled names, and knows only the common intrinsics. A module that calls a builtin, or
//! another intrinsic, is copied, and the compiler's own passes turn those calls into operations. So a fault in these
//! passes is one that the interpreter shares, and only a driver can show it.

use std::borrow::Cow;

use spirula_core::{Body, Context, Module, Result};
use spirula_llvm as llvm;
use spirula_passes::rewrite::Rewriting;
use spirula_passes::{Pipeline, Session};
use spirula_spv::{Target, Version};

use super::translate::is_native_intrinsic;

/// The pass that lowers builtins, after those that it needs.
const FOR_BUILTINS: &[&str] = &["prepare", "lower-interface", "builtins"];
const FOR_INTRINSICS: &[&str] = &["lower-traps", "lower-intrinsics"];

/// `module`, without the calls that the interpreter cannot run itself.
pub fn resolve(module: &Module) -> Result<Cow<'_, Module>> {
    let cx = module.context();
    let mut bodies = module.functions().iter().filter_map(|function| function.body.as_ref());
    let has_rare_intrinsic = bodies.any(|body| has_rare_intrinsic(cx, body));
    let has_declaration = module.functions().iter().any(|function| function.body.is_none())
        || module.globals().iter().any(|global| global.initializer.is_none());
    if !has_declaration && !has_rare_intrinsic {
        return Ok(Cow::Borrowed(module));
    }
    // With everything allowed, each builtin becomes its own instruction and none is expanded.
    let mut target = Target::default();
    target.allow_extensions("+all")?;
    (target.max_version, target.avoid) = (Version::V1_6, Vec::new());
    let (pipeline, rewriting, mut module) = (Pipeline::standard(&target), Rewriting::default(), Cow::Borrowed(module));
    let mut session = Session::new(&target, &rewriting);
    session.optimize = false;
    for name in FOR_BUILTINS.iter().chain(if has_rare_intrinsic { FOR_INTRINSICS } else { &[] }) {
        let pass = pipeline.pass(name)?;
        if !pass.has_run(&module) {
            pass.run(module.to_mut(), &session)?;
        }
    }
    Ok(module)
}

fn has_rare_intrinsic(cx: &Context, body: &Body) -> bool {
    body.may_contain(|kind| kind == llvm::Intrinsic)
        && body.all_ops().any(|op| body.kind(op) == llvm::Intrinsic && !is_native_intrinsic(cx, body.attributes(op)))
}
