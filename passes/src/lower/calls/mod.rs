//! `lower-calls` removes the calls that a device without a call stack or function pointers cannot make.
//!
//! Afterwards no function calls itself, and an indirect call is left only for `SPV_INTEL_function_pointers`.
//!
//! ```text
//! llvm.call(%f, %x)                     ⇒   llvm.switch(%f) [llvm.call(@twice, %x), llvm.call(@square, %x)]
//! llvm.return(llvm.call(@self, %x))     ⇒   llvm.br() [^entry(%x)]
//! ```

mod frames;
pub(crate) mod indirect;
pub(crate) mod recursion;
mod tails;
pub(crate) mod targets;
pub(crate) mod undefined;

use spirula_core::{Module, Result};
use spirula_llvm as llvm;
use spirula_spv as spv;

use crate::analysis::parallel::map_functions;
use crate::lower::prepare;
use crate::manager::Session;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let calls = Calls::of(module);
    let has_pointers_to_remove = calls.has_indirect && !session.target.allows_op(spv::FunctionPointerCallINTEL);
    if !has_pointers_to_remove && calls.cycles().is_empty() {
        return Ok(());
    }
    prepare::remove_unreachable(module, session)?;
    if has_pointers_to_remove {
        indirect::replace(module, session, indirect::World::Open)?;
        prepare::remove_unreachable(module, session)?;
    }
    recursion::remove(module, session, &Calls::of(module))
}

/// The direct calls of a module, by the positions of its functions.
struct Calls {
    callees: Vec<Vec<usize>>,
    has_indirect: bool,
}

impl Calls {
    fn of(module: &Module) -> Calls {
        let cx = module.context();
        let surveys = map_functions(module, |function| {
            let (mut callees, mut has_indirect) = (Vec::new(), false);
            if let Some(body) = function.body.as_ref().filter(|body| body.may_contain(|kind| kind == llvm::Call)) {
                let calls = body.root_ops().filter(|&op| body.kind(op) == llvm::Call);
                calls.filter_map(|op| body.operands(op).first()).for_each(|&callee| {
                    let index = cx.symbol(callee).and_then(|name| module.function_index(name));
                    has_indirect |= index.is_none();
                    callees.extend(index);
                });
            }
            (callees, has_indirect)
        });
        let has_indirect = surveys.iter().any(|survey| survey.1);
        Calls { callees: surveys.into_iter().map(|survey| survey.0).collect(), has_indirect }
    }

    /// The sets of functions that all lead to each other, each in the module's order. This is Kosaraju's algorithm.
    fn cycles(&self) -> Vec<Vec<usize>> {
        let count = self.callees.len();
        let mut callers = vec![Vec::new(); count];
        for (caller, callees) in self.callees.iter().enumerate() {
            callees.iter().for_each(|&callee| callers[callee].push(caller));
        }
        let mut is_seen = vec![false; count];
        let finished: Vec<usize> = (0..count).flat_map(|root| post_order(&self.callees, root, &mut is_seen)).collect();
        is_seen.fill(false);
        let components = finished.into_iter().rev().map(|root| post_order(&callers, root, &mut is_seen));
        let is_cycle =
            |members: &Vec<usize>| members.len() > 1 || members.iter().any(|&only| self.callees[only].contains(&only));
        let mut cycles: Vec<_> = components.filter(is_cycle).collect();
        cycles.iter_mut().for_each(|members| members.sort_unstable());
        cycles.sort_unstable();
        cycles
    }
}

/// The nodes that `root` leads to and that are not yet seen, each after its successors.
fn post_order(successors: &[Vec<usize>], root: usize, is_seen: &mut [bool]) -> Vec<usize> {
    let (mut order, mut stack) = (Vec::new(), Vec::new());
    if !std::mem::replace(&mut is_seen[root], true) {
        stack.push((root, successors[root].iter()));
    }
    while let Some((node, rest)) = stack.last_mut() {
        if let Some(&next) = rest.find(|&&next| !std::mem::replace(&mut is_seen[next], true)) {
            stack.push((next, successors[next].iter()));
        } else {
            order.push(*node);
            stack.pop();
        }
    }
    order
}
