//! One call that is being expanded, and what its expansion may ask of the device.

use std::cell::RefCell;

use spirula_core::{Attribute, Error, Flags, Function, Global, Linkage, Module, Op, OpKind, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, DataLayout, space};
use spirula_spv::{self as spv, Target, memory_semantics, scope};

use super::sub_group_size::Need;
use crate::expression::{Code, Term, access};

/// What the expansions in one function add to it and to the module.
#[derive(Default)]
pub(super) struct Additions {
    pub(super) functions: Vec<Function>,
    pub(super) globals: Vec<Global>,
    /// Allocas for the entry block.
    pub(super) variables: Vec<Op>,
    pub(super) need: Option<Need>,
    /// The arguments so far of each message that is printed by several calls.
    pub(super) messages: Vec<Vec<Value>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Site<'c> {
    pub(crate) code: Code<'c>,
    pub(crate) module: &'c Module,
    /// The function that holds the call.
    pub(crate) function: &'c Function,
    pub(crate) target: &'c Target,
    pub(crate) layout: &'c DataLayout,
    pub(super) additions: &'c RefCell<Additions>,
    /// The name of what is called.
    pub(crate) name: &'c str,
    pub(super) choices: &'c [&'static str],
    /// They fit the signature of the row.
    pub(crate) arguments: &'c [Term<'c>],
    /// The type of the result.
    pub(crate) ty: Type,
    pub(super) flags: Flags,
    pub(crate) attributes: Attribute,
}

/// The call.
impl<'c> Site<'c> {
    /// How the name spells the pair of braces `index` of its row.
    pub(crate) fn choice(self, index: usize) -> &'static str {
        self.choices[index]
    }

    /// The dimension that [`Site::choice`] spells as `x`, `y` or `z`.
    pub(crate) fn axis(self, index: usize) -> Term<'c> {
        self.word("xyz".find(self.choice(index)).unwrap_or(0) as u32)
    }

    /// The first arguments.
    pub(crate) fn first<const COUNT: usize>(self) -> [Term<'c>; COUNT] {
        std::array::from_fn(|index| self.arguments[index])
    }

    pub(crate) fn malformed(self) -> Error {
        Error::invalid(format!("`{}` is called with the wrong arguments or result", self.name))
            .with_help("declare it as its header does, or define it")
    }
}

fn values(terms: &[Term<'_>]) -> Vec<Value> {
    terms.iter().map(|term| term.value).collect()
}

/// Operations.
impl<'c> Site<'c> {
    pub(crate) fn word(self, number: u32) -> Term<'c> {
        self.code.int(Type::I32, number.into())
    }

    /// An operation, with the call's fast-math flags if it gives floats.
    pub(crate) fn op(self, kind: OpKind, ty: Type, operands: &[Term<'c>]) -> Term<'c> {
        let flags = if self.code.cx.float_kind(ty).is_some() { self.flags } else { Flags::empty() };
        self.code.op_with_flags(kind, flags, ty, &values(operands))
    }

    /// One of LLVM's intrinsics. The term of a void one stands for nothing.
    pub(crate) fn intrinsic(self, name: &str, ty: Type, operands: &[Term<'c>]) -> Term<'c> {
        let cx = self.code.cx;
        self.create(llvm::Intrinsic, cx.dictionary(&[("name", cx.str_attribute(name))]), ty, operands)
    }

    /// An operation with attributes, and with the call's fast-math flags if it gives floats.
    pub(crate) fn create(self, kind: OpKind, attributes: Attribute, ty: Type, operands: &[Term<'c>]) -> Term<'c> {
        let results = if ty == Type::VOID { &[][..] } else { &[ty] };
        let result = self.code.build(|builder| {
            let op = builder.create(kind, results, &values(operands), attributes);
            if builder.cx.float_kind(ty).is_some() {
                builder.body.set_flags(op, self.flags);
            }
            builder.body.result(op)
        });
        result.map_or(self.word(0), |result| self.code.term(result))
    }

    pub(crate) fn trap(self) {
        self.intrinsic("trap", Type::VOID, &[]);
    }

    /// Runs `build` if `condition` holds.
    pub(crate) fn when(self, condition: Term<'c>, build: impl FnOnce()) {
        let (taken, join) = (self.code.new_block(&[]), self.code.new_block(&[]));
        self.code.fork(condition, (taken, &[]), (join, &[]));
        self.code.enter(taken);
        build();
        self.code.jump(join, &[]);
        self.code.enter(join);
    }

    /// Calls the builtin `name`, which the pass `builtins` lowers. A name has one type of result.
    pub(crate) fn builtin(self, name: &str, ty: Type, arguments: &[Term<'c>]) -> Term<'c> {
        let cx = self.code.cx;
        let signature = cx.intern_type(TypeKind::Function { result: ty, parameters: &[], variadic: true });
        let declaration = Function::new(cx.name(name), signature);
        let callee = self.code.term(declaration.address(cx));
        let functions = &mut self.additions.borrow_mut().functions;
        if functions.iter().all(|known| known.name != declaration.name) {
            functions.push(declaration);
        }
        self.create(llvm::Call, Attribute::EMPTY, ty, &[&[callee], arguments].concat())
    }
}

/// Memory.
impl<'c> Site<'c> {
    fn aligned(self, ty: Type) -> Attribute {
        access(self.code.cx, self.layout.align(self.code.cx, ty), false)
    }

    /// A load from an address that is aligned as the data layout asks.
    pub(crate) fn load(self, ty: Type, pointer: Term<'c>) -> Term<'c> {
        pointer.load_with(ty, self.aligned(ty))
    }

    pub(crate) fn store(self, pointer: Term<'c>, value: Term<'c>) {
        pointer.store_with(value, self.aligned(value.ty));
    }

    /// The address of new private memory.
    pub(crate) fn variable(self, ty: Type) -> Term<'c> {
        let cx = self.code.cx;
        let attributes = cx.with(self.aligned(ty), "element", cx.type_attribute(ty));
        self.code.term(self.code.build(|builder| {
            let op = builder.body.create_op(llvm::Alloca, &[Type::PTR], &[cx.literal(1)], builder.location);
            builder.body.set_attributes(op, attributes);
            self.additions.borrow_mut().variables.push(op);
            builder.body.first_result(op)
        }))
    }

    /// The address of a global of this function. Those of one `purpose` and first value are one.
    pub(crate) fn global(self, purpose: &str, space: u32, initializer: Value) -> Term<'c> {
        let (cx, ty) = (self.code.cx, self.code.term(initializer).ty);
        let globals = &mut self.additions.borrow_mut().globals;
        let pointer_type = cx.pointer_type(space);
        let is_same = |known: &&Global| known.initializer == Some(initializer) && known.pointer_type == pointer_type;
        if let Some(known) = globals.iter().rev().take(SHARED_GLOBALS).find(is_same) {
            return self.code.term(known.address(cx));
        }
        let name = self.module.fresh_name(&format!("{}.{purpose}{}", cx.text(self.function.name), globals.len()));
        let mut global = Global::new(name, ty, pointer_type);
        (global.linkage, global.initializer) = (Linkage::Internal, Some(initializer));
        (global.is_constant, global.attributes) = (space == space::CONSTANT, self.aligned(ty));
        let address = self.code.term(global.address(cx));
        globals.push(global);
        address
    }
}

/// How many of a function's latest globals are searched for one that can serve again.
const SHARED_GLOBALS: usize = 64;

/// Work items and their groups.
impl<'c> Site<'c> {
    /// SPIR-V's builtin variable `name` as an integer of `width` bits, or one of its dimensions.
    pub(crate) fn built_in(self, name: &str, width: u32, dimension: &[Term<'c>]) -> Term<'c> {
        self.builtin(&format!("__spirv_BuiltIn{name}_i{width}"), self.code.cx.int_type(width), dimension)
    }

    /// The number of work items in the work-group.
    pub(crate) fn group_size(self) -> Term<'c> {
        let stated = super::kernels::stated_workgroup_size(self.code.cx, self.function);
        let [x, y, z] = match stated.filter(|_| self.function.is_kernel) {
            Some(sizes) => sizes.map(|size| self.word(size)),
            None => [0, 1, 2].map(|axis| self.built_in("WorkgroupSize", 32, &[self.word(axis)])),
        };
        x * y * z
    }

    /// The place of this work item in its work-group, counting along x first.
    pub(crate) fn place_in_group(self) -> Term<'c> {
        let [x, y, z] = [0, 1, 2].map(|axis| self.built_in("LocalInvocationId", 32, &[self.word(axis)]));
        let [width, height] = [0, 1].map(|axis| self.built_in("WorkgroupSize", 32, &[self.word(axis)]));
        (z * height + y) * width + x
    }

    /// The place of this work item in its sub-group.
    pub(crate) fn lane(self) -> Term<'c> {
        self.built_in("SubgroupLocalInvocationId", 32, &[])
    }

    /// Waits for the work-group or the sub-group, and makes what it wrote to global and local memory seen.
    pub(crate) fn barrier(self, group: u32) {
        use memory_semantics::{CrossWorkgroupMemory, SequentiallyConsistent, WorkgroupMemory};
        let semantics = SequentiallyConsistent | WorkgroupMemory | CrossWorkgroupMemory;
        self.code.effect(spv::ControlBarrier, &[group, group, semantics].map(|word| self.code.cx.literal(word)));
    }

    /// An operation among the active work items of the sub-group.
    pub(crate) fn in_sub_group(self, kind: OpKind, ty: Type, operands: &[Term<'c>]) -> Term<'c> {
        self.create(kind, Attribute::EMPTY, ty, &[&[self.word(scope::Subgroup)], operands].concat())
    }

    /// Records that the function is only right with such sub-groups.
    pub(crate) fn assume(self, need: Need) {
        let known = &mut self.additions.borrow_mut().need;
        *known = (*known).max(Some(need));
    }
}
