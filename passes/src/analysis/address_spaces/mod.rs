//! Which kinds of memory each pointer may point into.
//!
//! The type says so for most address spaces. Spaces 0 and 4 are *flat*: front ends put private, global and local
//! addresses in both, so such a pointer is followed back to where it comes from.
//!
//! | A flat pointer that comes from | may point into |
//! |---|---|
//! | an `alloca` or a `byval` parameter | private memory |
//! | a kernel's parameter, or a global of a flat space | global memory |
//! | a cast, an offset, a choice, an aggregate, a branch or a call | what its sources do, for all callers together |
//! | an `alloca` that is only loaded and stored whole | what is stored there |
//! | other memory, or an integer | global memory, and what any pointer that was stored or converted does |
//! | another module | anything; in space 0, private memory, as the calling convention says |
//!
//! A pointer of space 0 in private memory is taken to be one that the module put there, unless a kernel is given flat
//! pointers.

mod flows;
mod slots;

use rustc_hash::FxHashSet;
use spirula_core::{ConstantKind, Context, Module, Type, TypeKind, Value};
use spirula_llvm::{self as llvm, space};
use spirula_spv::{self as spv, storage_class};

use self::flows::Flows;
pub(crate) use self::slots::Slots;

bitflags::bitflags! {
    /// Kinds of memory. A pointer that is only ever null or undefined points into none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Memories: u8 {
        /// A work-item's own memory.
        const PRIVATE = 1 << 0;
        /// Device memory.
        const GLOBAL = 1 << 1;
        /// Memory that is never written.
        const CONSTANT = 1 << 2;
        /// A work-group's memory.
        const LOCAL = 1 << 3;
    }
}

impl Memories {
    /// The LLVM address space of the one kind that this is, if it is one.
    pub fn space(self) -> Option<u32> {
        match self {
            Memories::PRIVATE => Some(space::PRIVATE),
            Memories::GLOBAL => Some(space::GLOBAL),
            Memories::CONSTANT => Some(space::CONSTANT),
            Memories::LOCAL => Some(space::LOCAL),
            _ => None,
        }
    }

    /// Whether another work-item may write there.
    pub fn is_shared(self) -> bool {
        self.intersects(Memories::GLOBAL | Memories::LOCAL)
    }

    /// What the type of a pointer, or of a vector of them, says.
    pub(crate) fn of_type(cx: &Context, ty: Type) -> Memories {
        let storage = match cx.type_kind(cx.scalar_type(ty)) {
            TypeKind::Pointer(space) => spv::storage_of_space(space),
            TypeKind::TypedPointer(storage, _) => Some(storage),
            _ => return Memories::empty(),
        };
        match storage {
            Some(storage_class::Function | storage_class::Private) => Memories::PRIVATE,
            Some(storage_class::UniformConstant | storage_class::Input) => Memories::CONSTANT,
            Some(storage_class::Workgroup) => Memories::LOCAL,
            Some(storage_class::Generic) | None => Memories::all(),
            Some(_) => Memories::GLOBAL,
        }
    }
}

/// What the pointers of a module are proved to point into. Making it takes time linear in the module.
///
/// ```
/// use spirula_core::{Context, parse};
/// use spirula_passes::analysis::{AddressSpaces, Memories};
///
/// let cx = Context::new(&[&spirula_llvm::DIALECT])?;
/// let text = "spirula.ir 1
///     kernel @k : fn(ptr<3>) -> void body {
///     ^entry(%tile: ptr<3>):
///       %flat = llvm.addrspacecast(%tile) : ptr<4>
///       llvm.return()
///     }";
/// let module = parse(&cx, "k.sir", text)?;
/// let body = module.functions()[0].body.as_ref().unwrap();
/// let flat = body.first_result(body.root_ops().next().unwrap());
/// assert_eq!(AddressSpaces::new(&module).of(0, flat), Memories::LOCAL);
/// # Ok::<(), spirula_core::Error>(())
/// ```
pub struct AddressSpaces {
    cx: Context,
    /// By function, the position in `memories` of its first value; then the end of the last function's.
    starts: Vec<usize>,
    memories: Vec<Memories>,
}

impl AddressSpaces {
    /// The analysis of `module`, whose exported functions other modules may call.
    pub fn new(module: &Module) -> AddressSpaces {
        Flows::of(module, false).solve()
    }

    /// The analysis of `module`, of which only the kernels are called from outside.
    pub fn of_whole_program(module: &Module) -> AddressSpaces {
        Flows::of(module, true).solve()
    }

    /// What `value` may point into. It is a constant, or a value of the function at position `function` of the module.
    /// For a vector or an aggregate, that covers its flat pointers. Nothing is known of a value that was made later.
    pub fn of(&self, function: usize, value: Value) -> Memories {
        let Some(index) = value.local_index() else { return of_constant(&self.cx, value) };
        let values = self.starts.get(function..function + 2).map_or(&[][..], |ends| &self.memories[ends[0]..ends[1]]);
        values.get(index).copied().unwrap_or(Memories::all())
    }
}

fn is_flat(cx: &Context, ty: Type) -> bool {
    matches!(cx.type_kind(cx.scalar_type(ty)), TypeKind::Pointer(space::PRIVATE | space::GENERIC))
}

/// What the pointer `constant`, or the flat pointers in it, point into. A function's address counts as a global's.
fn of_constant(cx: &Context, constant: Value) -> Memories {
    let (mut memories, mut pending, mut seen) = (Memories::empty(), vec![constant], FxHashSet::default());
    while let Some(constant) = pending.pop().and_then(|value| cx.constant(value)) {
        match constant.kind {
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => {}
            _ if cx.is_pointer(constant.ty) && !is_flat(cx, constant.ty) => {
                memories |= Memories::of_type(cx, constant.ty)
            }
            ConstantKind::Address(_) | ConstantKind::Expression { kind: llvm::IntToPtr, .. } => {
                memories |= Memories::GLOBAL
            }
            ConstantKind::Expression { operands, .. } => {
                pending.extend(operands.iter().filter(|&&each| seen.insert(each)))
            }
            ConstantKind::Composite(members) => {
                let may_be_flat = |ty| is_flat(cx, ty) || cx.member_count(ty).is_some();
                let members =
                    members.iter().filter(|&&each| cx.constant(each).is_some_and(|each| may_be_flat(each.ty)));
                pending.extend(members.filter(|&&each| seen.insert(each)));
            }
            _ => {}
        }
    }
    memories
}
