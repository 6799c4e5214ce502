//! Gives every pointer of a module another address space, in types, constants and attributes alike.

use rustc_hash::{FxHashMap, FxHashSet};
use spirula_core::{
    Attribute, Body, Builder, Constant, ConstantKind, Context, Error, Function, Global, Linkage, Module, Name, Op,
    Region, Result, Type, TypeKind, Value,
};
use spirula_llvm::{self as llvm, space};

use super::Machine;
use crate::analysis::SymbolGraph;
use crate::manager::Session;
use crate::manager::driver::{Rewrite, for_each_body, rewrite_ops};
use crate::note::{Note, NoteKind};

/// Moves the module to SPIR's spaces. What has a flat address gets a home, and a cast from there.
pub(super) fn adopt_spaces(module: &mut Module, session: &Session<'_>, machine: &Machine) -> Result<()> {
    let cx = &module.context().clone();
    let spaces = |old: u32| machine.spaces.iter().find(|row| row.0 == old).map(|row| row.1);
    let home = |global: &Global| match space_of(cx, global.pointer_type) {
        old if old == machine.constant_space => Some(space::CONSTANT),
        old if spaces(old)? != space::GENERIC => spaces(old),
        _ if global.is_constant && global.initializer.is_some() => Some(space::CONSTANT),
        _ => Some(space::GLOBAL),
    };
    for global in module.globals_mut().iter_mut().filter(|global| home(global) == Some(space::CONSTANT)) {
        let is_unset = global.initializer.is_some_and(|value| cx.is_zero(value) || cx.is_undefined(value));
        if !std::mem::replace(&mut global.is_constant, true) && is_unset {
            let message =
                format!("the host cannot set `@{}`, so it stays zero; pass a buffer instead", cx.text(global.name));
            session.note(Note::new(NoteKind::Warning, cx.place(global.location), message));
        }
    }
    let plan = Plan {
        spaces: &spaces,
        homes: homes(module, home),
        copies: copy_mentioned_kernels(module)?,
        narrow: widen_pointers(module),
    };
    plan.apply(module, session)?;
    module.functions_mut().iter_mut().filter(|function| function.is_kernel).for_each(|kernel| take_buffers(cx, kernel));
    Ok(())
}

/// Moves all of constant memory to global memory, whose pointers can be made generic.
pub(super) fn make_constants_global(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let cx = &module.context().clone();
    let spaces = |old| Some(if old == space::CONSTANT { space::GLOBAL } else { old });
    // What `printf` is given must stay where it is, and has no other use.
    let texts = printed_texts(module);
    let home = |global: &Global| spaces(space_of(cx, global.pointer_type)).filter(|_| !texts.contains(&global.name));
    let plan = Plan { spaces: &spaces, homes: homes(module, home), copies: FxHashMap::default(), narrow: Vec::new() };
    plan.apply(module, session)
}

fn printed_texts(module: &Module) -> FxHashSet<Name> {
    let (cx, mut texts) = (module.context(), FxHashSet::default());
    for body in module.functions().iter().filter_map(|function| function.body.as_ref()) {
        for call in body.all_ops().filter(|&op| body.kind(op) == llvm::Call) {
            let mut symbols = body.operands(call).iter().map(|&operand| cx.symbol(operand));
            if symbols.next().flatten().is_some_and(|callee| cx.text(callee).starts_with("__spirv_ocl_printf")) {
                texts.extend(symbols.flatten());
            }
        }
    }
    texts
}

fn space_of(cx: &Context, pointer: Type) -> u32 {
    match cx.type_kind(pointer) {
        TypeKind::Pointer(space) => space,
        _ => space::PRIVATE,
    }
}

fn homes(module: &Module, home: impl Fn(&Global) -> Option<u32>) -> FxHashMap<Name, Type> {
    let pointer = |global: &Global| Some((global.name, module.context().pointer_type(home(global)?)));
    module.globals().iter().filter_map(pointer).collect()
}

/// Takes the pointers of numbered spaces out of the module's data layout, and gives the spaces in which they were narrow.
fn widen_pointers(module: &mut Module) -> Vec<u32> {
    let cx = &module.context().clone();
    let Some(layout) = cx.get_str(module.attributes, "llvm.datalayout") else { return Vec::new() };
    let is_numbered =
        |specification: &str| specification.strip_prefix('p').is_some_and(|rest| !rest.starts_with([':', '0']));
    let kept: Vec<&str> = layout.split('-').filter(|specification| !is_numbered(specification)).collect();
    module.attributes = cx.with(module.attributes, "llvm.datalayout", cx.str_attribute(&kept.join("-")));
    let narrow = |specification: &str| {
        let mut fields = specification.strip_prefix('p')?.split(':').map(|field| field.parse::<u32>().ok());
        fields.next()?.filter(|&space| space != 0 && fields.next().flatten().is_some_and(|width| width < 64))
    };
    layout.split('-').filter_map(narrow).collect()
}

/// A kernel's parameters change, so its callers get a copy that is a plain function.
fn copy_mentioned_kernels(module: &mut Module) -> Result<FxHashMap<Name, Name>> {
    let (cx, graph) = (&module.context().clone(), SymbolGraph::new(module));
    let symbols = module.functions().iter().map(|f| f.name).chain(module.globals().iter().map(|g| g.name));
    let mentioned: FxHashSet<Name> = symbols.flat_map(|symbol| graph.mentions(symbol)).copied().collect();
    let is_copied =
        |function: &&Function| function.is_kernel && function.body.is_some() && mentioned.contains(&function.name);
    let mut copies = FxHashMap::default();
    for mut copy in module.functions().iter().filter(is_copied).cloned().collect::<Vec<_>>() {
        let name = module.fresh_name(&format!("{}.body", cx.text(copy.name)));
        copies.insert(copy.name, name);
        (copy.name, copy.is_kernel, copy.linkage) = (name, false, Linkage::Internal);
        copy.attributes = cx.without(copy.attributes, "llvm.metadata");
        module.add_function(copy)?;
    }
    Ok(copies)
}

/// Has each flat parameter of `kernel` point to a buffer, or to the kernel's own copy of a struct.
fn take_buffers(cx: &Context, kernel: &mut Function) {
    let (generic, count) = (cx.pointer_type(space::GENERIC), cx.signature(kernel.ty).1.len());
    let mut dictionaries: Vec<Attribute> = (0..count).map(|index| kernel.parameter_attributes(cx, index)).collect();
    let Some(body) = &mut kernel.body else { return };
    let (entry, mut parameters) = (body.blocks(Region::ROOT)[0], body.parameters().to_vec());
    let rest = std::mem::take(body.ops_mut(entry));
    let mut builder = Builder::new(cx, body, Region::ROOT, entry);
    for (parameter, dictionary) in parameters.iter_mut().zip(&mut dictionaries) {
        let copied = cx.get(*dictionary, "byval").or(cx.get(*dictionary, "byref"));
        *dictionary = cx.without(cx.without(*dictionary, "byref"), "sret");
        if builder.type_of(*parameter) == generic {
            *dictionary = copied.map_or(*dictionary, |ty| cx.with(*dictionary, "byval", ty));
            let home = cx.pointer_type(if copied.is_some() { space::PRIVATE } else { space::GLOBAL });
            let new = builder.body.add_argument(entry, home);
            let flat = builder.op(llvm::AddrSpaceCast, generic, &[new]);
            builder.body.replace(std::mem::replace(parameter, new), flat);
        }
    }
    body.ops_mut(entry).extend(rest);
    body.set_arguments(entry, &parameters);
    body.resolve_all();
    let types: Vec<Type> = parameters.iter().map(|&parameter| body.type_of(cx, parameter)).collect();
    kernel.ty = cx.function_type(cx.signature(kernel.ty).0, &types);
    kernel.set_parameter_attributes(cx, &dictionaries);
}

/// Drops what says that a pointer stands for a struct. SPIR-V allows that of private pointers only.
pub(super) fn forget_passing(cx: &Context, function: &mut Function) {
    let forget =
        |&dictionary: &Attribute| ["byval", "byref", "sret"].iter().fold(dictionary, |all, key| cx.without(all, key));
    let dictionaries: Vec<Attribute> = cx.get_items(function.attributes, "parameters").iter().map(forget).collect();
    if !dictionaries.is_empty() {
        function.set_parameter_attributes(cx, &dictionaries);
    }
}

struct Plan<'a> {
    /// The new space for each old one.
    spaces: &'a (dyn Fn(u32) -> Option<u32> + Sync),
    /// The type of the address of each global that moves. Any other stays as it is, and so do its uses.
    homes: FxHashMap<Name, Type>,
    /// The function that stands for a kernel where that is mentioned.
    copies: FxHashMap<Name, Name>,
    /// The old spaces whose pointers grow, which would move what follows them in memory.
    narrow: Vec<u32>,
}

impl Plan<'_> {
    fn apply(&self, module: &mut Module, session: &Session<'_>) -> Result<()> {
        let cx = &module.context().clone();
        let functions = &module.functions().iter().map(|function| function.name).collect();
        let retyper =
            || Retyper { cx, plan: self, functions, types: FxHashMap::default(), constants: FxHashMap::default() };
        let mut outside = retyper();
        for global in module.globals_mut() {
            let blame = |error: Error| error.at_location(cx, global.location).in_symbol(cx.text(global.name));
            let initializer = global.initializer.map(|value| outside.constant(value)).transpose().map_err(blame)?;
            let ty = outside.ty(global.ty).map_err(blame)?;
            outside.ty(global.pointer_type).map_err(blame)?;
            let pointer_type = self.homes.get(&global.name).copied().unwrap_or(global.pointer_type);
            (global.initializer, global.ty, global.pointer_type) = (initializer, ty, pointer_type);
        }
        for function in module.functions_mut() {
            let (name, location) = (function.name, function.location);
            outside.signature(function).map_err(|error| error.at_location(cx, location).in_symbol(cx.text(name)))?;
        }
        for_each_body(module, session, |_, body| retyper().body(body))
    }
}

struct Retyper<'a> {
    cx: &'a Context,
    plan: &'a Plan<'a>,
    functions: &'a FxHashSet<Name>,
    types: FxHashMap<Type, Type>,
    constants: FxHashMap<Value, Value>,
}

impl Retyper<'_> {
    fn is_narrow(&self, ty: Type) -> bool {
        matches!(self.cx.type_kind(ty), TypeKind::Pointer(space) if self.plan.narrow.contains(&space))
    }

    fn ty(&mut self, ty: Type) -> Result<Type> {
        let cx = self.cx;
        if let Some(&known) = self.types.get(&ty) {
            return Ok(known);
        }
        let new = match cx.type_kind(ty) {
            TypeKind::Pointer(old) => {
                let unknown =
                    || Error::unsupported(format!("the address space {old} of this target has no form in SPIR-V"));
                cx.pointer_type((self.plan.spaces)(old).ok_or_else(unknown)?)
            }
            TypeKind::Vector(element, lanes) => cx.vector_type(self.ty(element)?, lanes),
            kind => {
                let mut outcome = Ok(());
                let new = cx.map_member_types(ty, |member| {
                    if self.is_narrow(member) && !matches!(kind, TypeKind::Function { .. }) {
                        outcome = Err(narrow_pointer());
                    }
                    self.ty(member).unwrap_or_else(|error| (outcome = Err(error), member).1)
                });
                outcome.map(|()| new)?
            }
        };
        self.types.insert(ty, new);
        Ok(new)
    }

    /// A dictionary with new types in its entries.
    fn dictionary(&mut self, dictionary: Attribute) -> Result<Attribute> {
        let (cx, mut new) = (self.cx, dictionary);
        for &(key, entry) in cx.entries(dictionary) {
            if let Some(ty) = cx.as_type(entry) {
                new = cx.with(new, key, cx.type_attribute(self.ty(ty)?));
            }
        }
        Ok(new)
    }

    fn signature(&mut self, function: &mut Function) -> Result<()> {
        let cx = self.cx;
        function.ty = self.ty(function.ty)?;
        let old = cx.get_items(function.attributes, "parameters");
        if !old.is_empty() {
            let new: Result<Vec<Attribute>> = old.iter().map(|&dictionary| self.dictionary(dictionary)).collect();
            function.set_parameter_attributes(cx, &new?);
        }
        Ok(())
    }

    fn constant(&mut self, value: Value) -> Result<Value> {
        let (cx, Some(Constant { ty, kind })) = (self.cx, self.cx.constant(value)) else { return Ok(value) };
        if matches!(kind, ConstantKind::Bits(_)) {
            return Ok(value);
        } else if let Some(&known) = self.constants.get(&value) {
            return Ok(known);
        }
        let ty = self.ty(ty)?;
        let parts: &Vec<Value> =
            &cx.constant_operands(value).iter().map(|&part| self.constant(part)).collect::<Result<_>>()?;
        let cast = |pointer: Value| match cx.constant(pointer) {
            Some(constant) if constant.ty != ty => cx.expression(llvm::AddrSpaceCast, ty, &[pointer]),
            _ => pointer,
        };
        let new = match kind {
            ConstantKind::Address(name) if self.functions.contains(&name) => cast(self.function_address(name)),
            ConstantKind::Address(name) => {
                self.plan.homes.get(&name).map_or(value, |&home| cast(cx.address(home, name)))
            }
            ConstantKind::Expression { kind: llvm::AddrSpaceCast, .. } if cx.is_zero(parts[0]) => cx.zero(ty),
            ConstantKind::Expression { kind: llvm::AddrSpaceCast, .. } => cast(parts[0]),
            ConstantKind::Expression { kind, flags, attributes, .. } => {
                let attributes = self.dictionary(attributes)?;
                cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands: parts })
            }
            ConstantKind::Composite(_) => cx.composite(ty, parts),
            kind => cx.intern_constant(ty, kind),
        };
        self.constants.insert(value, new);
        Ok(new)
    }

    fn function_address(&self, name: Name) -> Value {
        self.cx.address(Type::PTR, self.plan.copies.get(&name).copied().unwrap_or(name))
    }

    fn body(&mut self, body: &mut Body) -> Result<()> {
        for block in body.all_blocks() {
            for argument in body.arguments(block).to_vec() {
                body.set_type(argument, self.ty(body.type_of(self.cx, argument))?);
            }
        }
        // Replacements wait until the end, so that no constant is converted twice.
        let mut replaced = Vec::new();
        rewrite_ops(self.cx, body, |builder, op| {
            let Some(new) = self.op(builder, op)? else { return Ok(Rewrite::Keep) };
            replaced.push((builder.body.first_result(op), new));
            Ok(Rewrite::Erase)
        })?;
        replaced.into_iter().for_each(|(old, new)| body.replace(old, new));
        body.resolve_all();
        Ok(())
    }

    /// Converts `op` in place, or gives what stands for its result.
    fn op(&mut self, builder: &mut Builder<'_>, op: Op) -> Result<Option<Value>> {
        let (cx, kind) = (self.cx, builder.body.kind(op));
        if kind == llvm::IntToPtr && self.is_narrow(builder.body.result_type(op)) {
            return Err(narrow_pointer());
        }
        let first = builder.body.operands(op).first().and_then(|&first| cx.symbol(first));
        let callee = first.filter(|name| kind == llvm::Call && self.functions.contains(name));
        let uses: Result<Vec<Value>> = builder.body.uses(op).map(|value| self.constant(value)).collect();
        let mut uses = uses?.into_iter();
        builder.body.map_uses(op, |value| uses.next().unwrap_or(value));
        if let Some(callee) = callee {
            builder.body.operands_mut(op)[0] = self.function_address(callee);
        }
        for result in builder.body.results(op) {
            builder.body.set_type(result, self.ty(builder.type_of(result))?);
        }
        let (ty, attributes) = (builder.body.result_type(op), self.dictionary(builder.body.attributes(op))?);
        builder
            .body
            .set_attributes(op, if kind == llvm::Call { cx.without(attributes, "parameters") } else { attributes });
        Ok(match (kind, builder.body.operands(op)) {
            (llvm::AddrSpaceCast, &[pointer]) if builder.type_of(pointer) == ty => Some(pointer),
            (llvm::Alloca, &[count]) if ty != Type::PTR => {
                let private = builder.create(llvm::Alloca, &[Type::PTR], &[count], attributes);
                let private = builder.body.first_result(private);
                Some(builder.op(llvm::AddrSpaceCast, ty, &[private]))
            }
            _ => None,
        })
    }
}

fn narrow_pointer() -> Error {
    Error::unsupported(
        "a 32-bit pointer of this target is kept in an aggregate or an integer, and SPIR-V's have 64 bits",
    )
    .with_help("keep it as a flat pointer")
}
