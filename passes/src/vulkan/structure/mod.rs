//! `vulkan-structure` takes away unstructured control flow: afterwards every selection and loop has a merge
//! instruction and is left only as SPIR-V allows. Any graph will do. No block is copied, so size grows linearly.
//!
//! ```text
//! a: br %p, x, b          a: br %p, m(X), b          a jump that no construct can make
//! b: br %q, x, y    =>    b: br m(%q ? X : Y)        names its target in a label,
//! x: …; br y              m(%label): br %label == X, x, y     and a guard tests that
//! ```
//!
//! A block that several edges reach runs at the nesting level of its immediate dominator, after all constructs that
//! lead to it have merged. Invocations therefore meet again as early as they can, which keeps barriers convergent.

mod constructs;
mod loops;
mod placement;
mod variables;

use spirula_core::{Module, Region, Result};

use self::loops::LoopNest;
use self::variables::Variables;
use crate::manager::Session;
use crate::manager::driver::for_each_body;
use crate::transform::dead_code;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    for_each_body(module, session, |scope, body| {
        if body.blocks(Region::ROOT).len() == 1 {
            return Ok(());
        }
        let mut variables = Variables::default();
        let nest = LoopNest::arrange(scope.cx, body, &mut variables);
        let has_labels = constructs::build(scope.cx, body, &nest, &mut variables)?;
        body.resolve_all();
        if has_labels || nest.has_dispatchers {
            dead_code::sweep(scope.cx, body, spirula_core::Effects::is_repeatable);
            variables.restore_dominance(scope.cx, body)?;
        }
        variables.declare(body);
        Ok(())
    })
}
