//! Which functions and globals mention which.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirula_core::{Body, ConstantKind, Context, Module, Name, Value};

use super::parallel::map_functions;

/// The call graph, and more widely the symbols that each body and initializer mentions, in the order of their first mention.
pub struct SymbolGraph {
    mentions: FxHashMap<Name, Mentions>,
    address_taken: FxHashSet<Name>,
}

#[derive(Default)]
struct Mentions {
    all: SmallVec<[Name; 4]>,
    /// Those that it mentions other than as a callee.
    taken: SmallVec<[Name; 4]>,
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
        let mentions: FxHashMap<Name, Mentions> = functions.into_iter().chain(globals).collect();
        SymbolGraph { address_taken: mentions.values().flat_map(|each| &each.taken).copied().collect(), mentions }
    }

    /// Whether anything mentions `name` other than to call it.
    pub fn is_address_taken(&self, name: Name) -> bool {
        self.address_taken.contains(&name)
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
            if !body.operands(op).iter().any(|value| value.is_compound()) && body.edges(op).is_empty() {
                continue;
            }
            let callee = body.operands(op).first().and_then(|&first| cx.symbol(first));
            let callee = callee.filter(|_| cx.is_call(body.kind(op)));
            if let Some(callee) = callee.filter(|&callee| called.insert(callee)) {
                mentions.callees.push(callee);
                mentions.all.push(callee);
            }
            let others = body.uses(op).skip(callee.is_some().into()).filter(|value| value.is_compound());
            others.for_each(|value| mentions.add(cx, value, &mut seen));
        }
        if mentions.taken.iter().any(|name| called.contains(name)) {
            let mut is_listed = FxHashSet::default();
            mentions.all.retain(|name| is_listed.insert(*name));
        }
        mentions
    }

    #[inline]
    fn add(&mut self, cx: &Context, constant: Value, seen: &mut FxHashSet<Value>) {
        match cx.constant_kind(constant) {
            Some(ConstantKind::Address(name)) if seen.insert(constant) => {
                self.all.push(name);
                self.taken.push(name);
            }
            Some(ConstantKind::Composite(operands) | ConstantKind::Expression { operands, .. })
                if seen.insert(constant) =>
            {
                operands.iter().for_each(|&operand| self.add(cx, operand, seen));
            }
            _ => {}
        }
    }
}
