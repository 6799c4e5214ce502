//! Lowers `llvm.trap` and `llvm.ubsantrap`: the work-item stops there, and the others go on.
//!
//! SPIR-V has no instruction for that, and `OpUnreachable` would let the driver delete the check that guards the trap.
//! So a trap returns. A function that may trap is called through a copy that also returns whether it did, and then
//! its caller returns too.
//!
//! ```text
//! %r = llvm.call(@f)   =>   %pair = llvm.call(@f.trapping); if %pair.1 { return }; %r = %pair.0
//! ```

use rustc_hash::FxHashMap;
use spirula_core::{Body, Builder, Context, Function, Linkage, Module, Name, Op, Result, Type, TypeKind};
use spirula_llvm as llvm;

use super::intrinsic_name;
use crate::expression::{Code, Term, with_code};
use crate::manager::Session;
use crate::manager::driver::{Rewrite, rewrite_ops};

pub(crate) fn run(module: &mut Module, _: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    let traps = |body: &Body| {
        body.may_contain(|kind| kind == llvm::Intrinsic) && body.root_ops().any(|op| is_trap(cx, body, op))
    };
    let mut may_trap: Vec<bool> = module.functions().iter().map(|f| f.body.as_ref().is_some_and(traps)).collect();
    let mut trapping: Vec<usize> = (0..may_trap.len()).filter(|&index| may_trap[index]).collect();
    if trapping.is_empty() {
        return Ok(());
    }
    let callers = callers_of_each(module);
    let mut copies = FxHashMap::default();
    let mut next = 0;
    while let Some(&index) = trapping.get(next) {
        next += 1;
        trapping.extend(callers[index].iter().filter(|&&caller| !std::mem::replace(&mut may_trap[caller], true)));
        if !callers[index].is_empty() {
            let copy = reporting_copy(module, &module.functions()[index]);
            copies.insert(module.functions()[index].name, (copy.name, module.functions().len()));
            module.add_function(copy)?;
        }
    }
    for index in trapping {
        let original = &module.functions()[index];
        let (result, copy) = (cx.signature(original.ty).0, copies.get(&original.name).map(|copy| copy.1));
        for (index, reports) in [(index, false)].into_iter().chain(copy.map(|index| (index, true))) {
            let exits = Exits { result, reports, copies: &copies };
            if let Some(body) = &mut module.functions_mut()[index].body {
                rewrite_ops(cx, body, |builder, op| Ok(exits.rewrite(builder, op)))?;
            }
        }
    }
    Ok(())
}

fn is_trap(cx: &Context, body: &Body, op: Op) -> bool {
    body.kind(op) == llvm::Intrinsic && matches!(intrinsic_name(cx, body.attributes(op)), "trap" | "ubsantrap")
}

fn callee(cx: &Context, body: &Body, op: Op) -> Option<Name> {
    cx.symbol(*body.operands(op).first().filter(|_| body.kind(op) == llvm::Call)?)
}

fn callers_of_each(module: &Module) -> Vec<Vec<usize>> {
    let mut callers = vec![Vec::new(); module.functions().len()];
    for (caller, function) in module.functions().iter().enumerate() {
        let Some(body) = &function.body else { continue };
        let callees = body.root_ops().filter_map(|op| module.function_index(callee(module.context(), body, op)?));
        callees.for_each(|callee| callers[callee].push(caller));
    }
    callers
}

/// What the copy of a function that gives `result` returns.
fn report_type(cx: &Context, result: Type) -> Type {
    if result == Type::VOID { Type::BOOL } else { cx.struct_type(&[result, Type::BOOL]) }
}

fn reporting_copy(module: &Module, function: &Function) -> Function {
    let cx = module.context();
    let mut copy = function.clone();
    copy.name = module.fresh_name(&format!("{}.trapping", cx.text(function.name)));
    if let TypeKind::Function { result, parameters, variadic } = cx.type_kind(function.ty) {
        copy.ty = cx.intern_type(TypeKind::Function { result: report_type(cx, result), parameters, variadic });
    }
    (copy.linkage, copy.is_kernel) = (Linkage::Internal, false);
    for key in ["result", "spv.decorations", "spv.execution_modes"] {
        copy.attributes = cx.without(copy.attributes, key);
    }
    copy
}

/// How one function is left.
struct Exits<'a> {
    /// The original function's result.
    result: Type,
    /// Whether this is the copy, which says whether it trapped.
    reports: bool,
    /// The name and position of each original's copy.
    copies: &'a FxHashMap<Name, (Name, usize)>,
}

impl Exits<'_> {
    fn rewrite(&self, builder: &mut Builder<'_>, op: Op) -> Rewrite {
        let cx = builder.cx;
        if is_trap(cx, builder.body, op) {
            // A branch, so that whatever follows the trap stays reachable in the graph.
            with_code(builder, |code| self.leave_if(code.int(Type::BOOL, 1)));
            Rewrite::Erase
        } else if let Some(&(copy, _)) = callee(cx, builder.body, op).and_then(|name| self.copies.get(&name)) {
            let (result, attributes) = (builder.body.result_type(op), builder.body.attributes(op));
            let operands = [&[cx.address(Type::PTR, copy)], &builder.body.operands(op)[1..]].concat();
            with_code(builder, |code| {
                let report = code.op_with_attributes(llvm::Call, attributes, report_type(cx, result), &operands);
                self.leave_if(report.member(1));
                if result == Type::VOID { Rewrite::Erase } else { Rewrite::Replace(report.member(0).value) }
            })
        } else if self.reports && builder.body.kind(op) == llvm::Return {
            let returned = builder.body.operands(op).first().copied();
            with_code(builder, |code| self.leave(code, returned.map(|value| code.term(value)), false));
            Rewrite::Erase
        } else {
            Rewrite::Keep
        }
    }

    fn leave_if(&self, has_trapped: Term<'_>) {
        let code = has_trapped.code;
        let (exit, rest) = (code.new_block(&[]), code.new_block(&[]));
        code.fork(has_trapped, (exit, &[]), (rest, &[]));
        code.enter(exit);
        self.leave(code, (self.result != Type::VOID).then(|| code.term(code.cx.undef(self.result))), true);
        code.enter(rest);
    }

    fn leave<'c>(&self, code: Code<'c>, mut result: Option<Term<'c>>, has_trapped: bool) {
        if self.reports {
            let members = result.into_iter().chain([code.int(Type::BOOL, has_trapped.into())]);
            result = Some(code.construct(report_type(code.cx, self.result), members));
        }
        code.effect(llvm::Return, result.map(|result| result.value).as_slice());
    }
}
