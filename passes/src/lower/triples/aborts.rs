//! Turns the calls that end a host's program into traps, and drops the messages that they were to print.

use rustc_hash::FxHashSet;
use spirula_core::{Body, Context, Function, Interface, Module, Name, Op, Result, Type};
use spirula_llvm::{self as llvm, DataLayout};

use crate::lower::calls::targets::base_and_offset;
use crate::manager::Session;
use crate::manager::driver::for_each_body;

/// Those of C, C++, CUDA and HIP.
const ABORTS: [&str; 10] = [
    "abort",
    "__assert_fail",
    "__assert_rtn",
    "__assertfail",
    "_assert",
    "__stack_chk_fail",
    "__cxa_pure_virtual",
    "__cxa_deleted_virtual",
    "__clang_call_terminate",
    "_ZSt9terminatev",
];

/// Parts of the mangled names of Rust's panics, and of the checks of C++'s library.
const FAILURES: [&str; 4] = ["9panicking", "__throw_", "__glibcxx_assert_fail", "__libcpp_verbose_abort"];

fn aborts(cx: &Context, function: &Function) -> bool {
    let (name, is_declared) = (cx.text(function.name), function.body.is_none());
    let is_rust =
        name.starts_with("_R") || ["_ZN4core", "_ZN5alloc", "_ZN3std"].iter().any(|start| name.starts_with(start));
    let is_failure = (is_rust && is_declared) || FAILURES.iter().any(|part| name.contains(part));
    // HIP's headers define the assertion, with a protocol for the host that is of no use here.
    (ABORTS.contains(&name) && (is_declared || name.starts_with("__")))
        || (is_failure && cx.get(function.attributes, "noreturn").is_some())
}

pub(super) fn replace(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout) = (&module.context().clone(), &DataLayout::of(module)?);
    let names: FxHashSet<Name> =
        module.functions().iter().filter(|each| aborts(cx, each)).map(|each| each.name).collect();
    if names.is_empty() {
        return Ok(());
    }
    let trap = cx.dictionary(&[("name", cx.str_attribute("trap"))]);
    for_each_body(module, session, |_, body| {
        for block in body.all_blocks() {
            let is_abort = |&op: &Op| {
                let callee = body.operands(op).first().and_then(|&callee| cx.symbol(callee));
                body.kind(op) == llvm::Call
                    && body.result_type(op) == Type::VOID
                    && callee.is_some_and(|name| names.contains(&name))
            };
            let Some(position) = body.ops(block).iter().position(is_abort) else { continue };
            let call = body.ops(block)[position];
            body.set_kind(call, llvm::Intrinsic);
            body.set_operands(call, &[]);
            body.set_attributes(call, trap);
            if body.successors(block).is_empty() {
                let unseen =
                    body.ops(block)[..position].iter().rev().take_while(|&&op| is_unseen(cx, layout, body, op)).count();
                let end = body.create_op(llvm::Unreachable, &[], &[], body.location(call));
                body.ops_mut(block).splice(position - unseen.., [call, end]);
            }
        }
        Ok(())
    })
}

/// Whether nothing can tell that `op` ran, if the work item stops right afterwards.
fn is_unseen(cx: &Context, layout: &DataLayout, body: &Body, op: Op) -> bool {
    match cx.interface(body, op) {
        Some(Interface::Store | Interface::Copy | Interface::Fill | Interface::Lifetime) => {
            let base = body.operands(op).first().map(|&address| base_and_offset(cx, layout, body, address).0);
            base.and_then(|base| body.defining_op(base)).is_some_and(|definition| body.kind(definition) == llvm::Alloca)
        }
        _ => cx.effects(body, op).is_removable(),
    }
}
