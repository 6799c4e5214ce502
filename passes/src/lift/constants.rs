//! Initializers. In a function any constant can be computed by instructions, but here it must be one that LLVM has.

use rustc_hash::FxHashMap;
use spirula_core::{Constant, ConstantKind, Context, Error, Module, OpKind, Result, Type, Value};
use spirula_llvm as llvm;

use super::arithmetic::Equivalents;

/// The operations that LLVM 22 has as constant expressions.
const EXPRESSIONS: &[OpKind] = &[
    llvm::Add,
    llvm::Sub,
    llvm::Xor,
    llvm::Trunc,
    llvm::Bitcast,
    llvm::PtrToInt,
    llvm::IntToPtr,
    llvm::AddrSpaceCast,
    llvm::GetElementPtr,
];

pub(super) fn raise_initializers(module: &mut Module, equivalents: &Equivalents) -> Result<()> {
    let cx = &module.context().clone();
    let mut raiser = Raiser { cx, equivalents, raised: FxHashMap::default() };
    for global in module.globals_mut() {
        let raised = global.initializer.map(|value| raiser.raise(value)).transpose();
        global.initializer = raised.map_err(|error| error.in_symbol(cx.text(global.name)))?;
    }
    Ok(())
}

struct Raiser<'a> {
    cx: &'a Context,
    equivalents: &'a Equivalents,
    raised: FxHashMap<Value, Value>,
}

impl Raiser<'_> {
    fn raise(&mut self, value: Value) -> Result<Value> {
        let cx = self.cx;
        let (Some(Constant { ty, kind }), inner @ [first, ..]) = (cx.constant(value), cx.constant_operands(value))
        else {
            return Ok(value);
        };
        if let Some(&known) = self.raised.get(&value) {
            return Ok(known);
        }
        let operands = &inner.iter().map(|&operand| self.raise(operand)).collect::<Result<Vec<_>>>()?;
        let raised = if let ConstantKind::Expression { kind, flags, attributes, .. } = kind {
            let from = cx.constant(*first).map_or(Type::VOID, |first| first.ty);
            let equivalent = self.equivalents.get(cx, kind, from, ty).map_or(kind, |(equivalent, _)| equivalent);
            if !EXPRESSIONS.contains(&equivalent) {
                return Err(Error::unsupported(format!(
                    "LLVM IR cannot have `{}` in an initializer",
                    cx.info(kind).name()
                ))
                .with_help("give specialisation constants their values first, and fold the operations on them"));
            }
            cx.intern_constant(ty, ConstantKind::Expression { kind: equivalent, flags, attributes, operands })
        } else {
            cx.composite(ty, operands)
        };
        self.raised.insert(value, raised);
        Ok(raised)
    }
}
