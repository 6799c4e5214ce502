//! Which functions and globals mention which.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirula_core::{Body, ConstantKind, Context, Module, Name, OpKind, Value};
use spirula_llvm as llvm;
use spirula_spv as spv;

use crate::manager::driver::map_functions;

/// Whether the first operand of `kind` is a callee.
pub(crate) fn is_call(kind: OpKind) -> bool {
    matches!(kind, llvm::Call | spv::FunctionCall)
}

/// The symbols that each body and initializer mentions, in the order of their first mention.
pub struct SymbolGraph {
    mentions: FxHashMap<Name, Mentions>,
}

#[derive(Default)]
struct Mentions {
    all: SmallVec<[Name; 4]>,
    callees: SmallVec<[Name; 4]>,
}

impl SymbolGraph {
    /// The graph of `module` as it is now.
    pub fn new(module: &Module) -> SymbolGraph {
        let cx = module.context();
        let functions = map_functions(module, |function| {
            (function.name, function.body.as_ref().map(|body| Mentions::in_body(cx, body)).unwrap_or_default())
        });
        let globals = module.globals().iter().map(|global| {
            let mut mentions = Mentions::default();
            global.initializer.inspect(|&value| mentions.add(cx, value, &mut FxHashSet::default()));
            (global.name, mentions)
        });
        SymbolGraph { mentions: functions.into_iter().chain(globals).collect() }
    }

    /// The symbols that `name` mentions.
    pub fn mentions(&self, name: Name) -> &[Name] {
        self.mentions.get(&name).map_or(&[], |mentions| &mentions.all)
    }

    /// The symbols that `name` calls.
    pub fn callees(&self, name: Name) -> &[Name] {
        self.mentions.get(&name).map_or(&[], |mentions| &mentions.callees)
    }

    /// `roots` and all that they lead to, each after what it mentions unless they form a cycle.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Name>) -> Vec<Name> {
        post_order(roots, |name| self.mentions(name))
    }

    /// `roots` and all that they call, each after its callees unless they form a cycle.
    pub fn callees_first(&self, roots: impl IntoIterator<Item = Name>) -> Vec<Name> {
        post_order(roots, |name| self.callees(name))
    }
}

fn post_order<'a>(roots: impl IntoIterator<Item = Name>, successors: impl Fn(Name) -> &'a [Name]) -> Vec<Name> {
    let (mut order, mut seen, mut stack) = (Vec::new(), FxHashSet::default(), Vec::new());
    for root in roots {
        if seen.insert(root) {
            stack.push((root, successors(root).iter()));
        }
        while let Some((name, rest)) = stack.last_mut() {
            if let Some(&next) = rest.find(|&&next| seen.insert(next)) {
                stack.push((next, successors(next).iter()));
            } else {
                order.push(*name);
                stack.pop();
            }
        }
    }
    order
}

impl Mentions {
    fn in_body(cx: &Context, body: &Body) -> Mentions {
        let (mut mentions, mut seen, mut called) = (Mentions::default(), FxHashSet::default(), FxHashSet::default());
        for op in body.all_ops() {
            body.uses(op).filter(|value| value.is_constant()).for_each(|value| mentions.add(cx, value, &mut seen));
            if is_call(body.kind(op))
                && let Some(callee) = body.operands(op).first().and_then(|&callee| cx.symbol(callee))
                && called.insert(callee)
            {
                mentions.callees.push(callee);
            }
        }
        mentions
    }

    #[inline]
    fn add(&mut self, cx: &Context, constant: Value, seen: &mut FxHashSet<Value>) {
        match cx.constant_kind(constant) {
            Some(ConstantKind::Address(name)) if seen.insert(constant) => self.all.push(name),
            Some(ConstantKind::Composite(operands) | ConstantKind::Expression { operands, .. })
                if seen.insert(constant) =>
            {
                operands.iter().for_each(|&operand| self.add(cx, operand, seen));
            }
            _ => {}
        }
    }
}
