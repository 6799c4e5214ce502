//! Checks what holds of the IR after every pass: structure, dominance, and each operation's own rules.

use rustc_hash::FxHashSet;

use crate::{
    Block, Body, Cfg, Constant, ConstantKind, Context, Definition, Error, Function, Module, Op, OpInfo, Region, Result,
    Traits, Type, TypeKind, Value, Verification, limits,
};

/// Checks that `module` is well-formed and well-typed.
///
/// # Errors
/// The first fault, with its function and operation.
pub fn verify(module: &Module) -> Result<()> {
    let cx = module.context();
    let mut constants = ConstantChecker { cx, module, seen: FxHashSet::default() };
    for global in module.globals() {
        let fits = global.initializer.is_none_or(|value| cx.constant(value).is_some_and(|first| first.ty == global.ty));
        require(fits, "the initializer is not a constant of the global's type")
            .and_then(|()| require(cx.is_pointer(global.pointer_type), "a global's address must be a pointer"))
            .and_then(|()| global.initializer.map_or(Ok(()), |value| constants.check(value)))
            .map_err(|error| error.at_location(cx, global.location).in_symbol(cx.text(global.name)))?;
    }
    let is_ordered =
        cx.get_items(module.attributes, "spirula.passes").iter().any(|&pass| cx.as_str(pass) == Some("prepare"));
    for function in module.functions() {
        verify_function(function, is_ordered, &mut constants)
            .map_err(|error| error.at_location(cx, function.location).in_symbol(cx.text(function.name)))?;
    }
    Ok(())
}

fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(message)) }
}

struct ConstantChecker<'a> {
    cx: &'a Context,
    module: &'a Module,
    seen: FxHashSet<Value>,
}

impl ConstantChecker<'_> {
    fn check(&mut self, value: Value) -> Result<()> {
        let cx = self.cx;
        if !self.seen.insert(value) {
            return Ok(());
        }
        let Some(Constant { ty, kind }) = cx.constant(value) else {
            return Err(Error::invalid("a constant holds a value that is not constant"));
        };
        let is_number = matches!(cx.type_kind(ty), TypeKind::Int(_) | TypeKind::Float(_));
        let fits = match kind {
            ConstantKind::Bits(_) | ConstantKind::WideBits(_) => is_number,
            ConstantKind::Null => !is_number,
            ConstantKind::Composite(members) => {
                cx.member_count(ty) == Some(members.len() as u64)
                    && (0..).zip(members).all(|(i, &member)| cx.constant(member).map(|c| c.ty) == cx.member_type(ty, i))
            }
            ConstantKind::Address(name) if !self.module.has_symbol(name) => {
                return Err(Error::invalid(format!("`@{}` is not declared", cx.text(name))));
            }
            ConstantKind::Address(name) => self.module.global(name).is_none_or(|global| global.pointer_type == ty),
            ConstantKind::Undef | ConstantKind::Poison | ConstantKind::Expression { .. } => true,
        };
        if !fits {
            return Err(Error::invalid(format!("the constant `{}` does not fit its type", cx.display_constant(value))));
        }
        cx.constant_operands(value).iter().try_for_each(|&operand| self.check(operand))
    }
}

fn verify_function(function: &Function, is_ordered: bool, constants: &mut ConstantChecker<'_>) -> Result<()> {
    let cx = constants.cx;
    require(matches!(cx.type_kind(function.ty), TypeKind::Function { .. }), "a function needs a function type")?;
    require(!cx.signature(function.ty).1.contains(&Type::VOID), "a parameter cannot be void")?;
    let Some(body) = &function.body else { return Ok(()) };
    let parameters = body.parameters().iter().map(|&parameter| body.type_of(cx, parameter));
    require(
        parameters.eq(cx.signature(function.ty).1.iter().copied()),
        "the entry block's arguments are not the parameters",
    )?;
    let (homes, places) = (vec![None; body.block_count()], vec![None; body.op_count()]);
    BodyChecker { cx, function, body, is_ordered, constants, homes, places, scopes: Vec::new() }
        .check_region(Region::ROOT)
}

/// A region that is being checked, and how far.
struct Scope {
    region: Region,
    cfg: Cfg,
    block: Block,
    position: usize,
}

struct BodyChecker<'a, 'm> {
    cx: &'m Context,
    function: &'a Function,
    body: &'a Body,
    /// Whether the module says that each block is listed after its dominators, which later passes rely on.
    is_ordered: bool,
    constants: &'a mut ConstantChecker<'m>,
    /// The region that lists each block.
    homes: Vec<Option<Region>>,
    /// The block that lists each operation, and where.
    places: Vec<Option<(Block, usize)>>,
    scopes: Vec<Scope>,
}

impl BodyChecker<'_, '_> {
    fn check_region(&mut self, region: Region) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        if self.scopes.len() > limits::NESTING {
            return Err(Error::limit(format!("regions are nested more than {} deep", limits::NESTING)));
        }
        let &entry = body.blocks(region).first().ok_or_else(|| Error::invalid("a region has no block"))?;
        let cfg = Cfg::new(body, region);
        for &block in body.blocks(region) {
            require(self.homes[block.index()].replace(region).is_none(), "a block is listed twice")?;
            require(!body.ops(block).is_empty(), "a block has no terminator")?;
            if self.is_ordered
                && cfg.immediate_dominator(block).is_some_and(|above| self.homes[above.index()].is_none())
            {
                return Err(Error::invalid("a block is listed before one that dominates it")
                    .with_help("once `prepare` has run, each block must be listed after its dominators")
                    .at_op(cx, body, body.ops(block)[0]));
            }
            for (position, &op) in body.ops(block).iter().enumerate() {
                require(self.places[op.index()].replace((block, position)).is_none(), "an operation is listed twice")?;
            }
        }
        let depth = self.scopes.len();
        self.scopes.push(Scope { region, cfg, block: entry, position: 0 });
        for &block in body.blocks(region) {
            for (position, &op) in body.ops(block).iter().enumerate() {
                (self.scopes[depth].block, self.scopes[depth].position) = (block, position);
                self.check_op(op, region, position + 1 == body.ops(block).len())
                    .map_err(|error| error.at_op(cx, body, op))?;
            }
        }
        self.scopes.pop();
        Ok(())
    }

    fn check_op(&mut self, op: Op, region: Region, is_last: bool) -> Result<()> {
        let (cx, body) = (self.cx, self.body);
        let info = cx.info(body.kind(op));
        require(info.name() != OpInfo::UNREGISTERED.name(), "the operation's dialect is not registered")?;
        require(info.traits().contains(Traits::TERMINATOR) == is_last, "a block must end with its only terminator")?;
        for value in body.uses(op) {
            if value.is_constant() {
                self.constants.check(value)?;
            } else {
                require(self.is_available(value), "an operand is used where its definition does not dominate")?;
            }
        }
        for edge in body.edges(op) {
            let is_local = self.homes[edge.target.index()] == Some(region) && body.blocks(region)[0] != edge.target;
            require(is_local, "an edge must lead to a block of its own region, other than the entry")?;
            let type_of = |&value: &Value| body.type_of(cx, value);
            let fits = edge.arguments.iter().map(type_of).eq(body.arguments(edge.target).iter().map(type_of));
            require(fits || !is_last, "an edge's values do not fit its target's arguments")?;
        }
        let verification = Verification { cx, module: self.constants.module, function: self.function, body, op };
        check_declaration(&verification, info)?;
        body.regions(op).iter().try_for_each(|&nested| self.check_region(nested))?;
        info.verifier.map_or(Ok(()), |verifier| verifier(&verification))
    }

    fn is_available(&self, value: Value) -> bool {
        let defined = match self.body.definition(value) {
            Some(Definition::Result(op)) => self.places[op.index()].map(|(block, position)| (block, position + 1)),
            Some(Definition::Argument(block)) => Some((block, 0)),
            _ => None,
        };
        defined.is_some_and(|(block, ready)| {
            let scope = self.scopes.iter().find(|scope| self.homes[block.index()] == Some(scope.region));
            scope.is_some_and(|scope| {
                if block == scope.block {
                    ready <= scope.position || scope.cfg.position(block).is_none()
                } else {
                    scope.cfg.dominates(block, scope.block)
                }
            })
        })
    }
}

/// Checks one operation of `body`, which is that of `function`, against its declaration and its dialect's rules.
///
/// # Errors
/// If it breaks one.
pub fn verify_op(module: &Module, function: &Function, body: &Body, op: Op) -> Result<()> {
    let verification = Verification { cx: module.context(), module, function, body, op };
    let info = verification.cx.info(body.kind(op));
    check_declaration(&verification, info)?;
    info.verifier.map_or(Ok(()), |verifier| verifier(&verification))
}

/// Checks the counts, attributes and traits that the operation's declaration states.
fn check_declaration(v: &Verification<'_>, info: &OpInfo) -> Result<()> {
    let count = |found: usize, wanted: usize, what: &str| {
        if found == wanted { Ok(()) } else { v.require(false, &format!("{wanted} {what}, not {found}")) }
    };
    if let Some(signature) = info.signature {
        let operands = v.operands().len();
        count(
            if signature.variadic { operands.min(signature.operands) } else { operands },
            signature.operands,
            "operands",
        )?;
        count(v.body.results(v.op).len(), signature.results, "results")?;
        if let Some(missing) = signature.attributes.iter().find(|key| v.cx.get(v.body.attributes(v.op), key).is_none())
        {
            return v.require(false, &format!("the attribute `{missing}`"));
        }
    }
    count(v.body.regions(v.op).len(), info.regions, "regions")?;
    info.successors.map_or(Ok(()), |wanted| count(v.body.edges(v.op).len(), wanted, "successors"))?;
    v.require(
        v.body.results(v.op).all(|result| v.body.type_of(v.cx, result) != Type::VOID),
        "results that are not void",
    )?;
    if info.traits().contains(Traits::SAME_TYPE) {
        let is_uniform = (0..v.operands().len()).all(|index| v.operand_type(index) == v.result_type());
        v.require(is_uniform, "operands of its result's type")?;
    }
    Ok(())
}
