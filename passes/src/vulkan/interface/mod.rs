//! `vulkan-interface` takes away kernel parameters and OpenCL's builtin variables, and records in each kernel's
//! attribute `vulkan.interface` how the host supplies them instead. What else OpenCL's runtime provides goes too:
//! `printf`, writable variables in global memory, and asynchronous copies.
//!
//! ```text
//! kernel @k(%out: ptr<1>, %n: i32, %picture: image, %scratch: ptr<3>)
//!   =>  push constants {i64, i32}, binding 0, and a work-group variable whose size is specialisation constant 3
//! ```

mod arguments;
mod collectives;
mod copies;
mod entry;
mod float_controls;
mod globals;
mod images;
mod printf;
mod runtime_buffers;
mod unsized_locals;
mod work_items;

pub use float_controls::needs_no_contraction;
pub(crate) use float_controls::preserve_special_floats;
pub(super) use globals::GLOBALS;
pub(super) use images::signless;
pub(super) use printf::PRINTF;
use rustc_hash::FxHashSet;
use spirula_core::{
    Attribute, AttributeKind, Body, ConstantKind, Context, Error, Function, Global, Linkage, Module, Name, Result,
    Type, Value,
};
use spirula_llvm::{DataLayout, space};
use spirula_spv::{self as spv, Target, built_in, decoration, execution_mode};
pub(super) use work_items::depends_on_kernel;

use self::runtime_buffers::RuntimeBuffer;
use super::{calls, typed_pointer};
use crate::analysis::SymbolGraph;
use crate::expression::Term;
use crate::manager::Session;

/// The kernel attribute that [`reflect`](super::reflect) writes out.
pub(super) const DESCRIPTION: &str = "vulkan.interface";

/// On a work-group variable that the host sizes: its bytes, as a constant.
pub(super) const SIZE: &str = "vulkan.size";

/// On a conversion to a pointer: that the integer is known to be a buffer's device address.
pub(super) const DEVICE_ADDRESS: &str = "vulkan.device_address";

/// The specialisation constants below this are the work-group's size.
const FIRST_FREE_SPEC_ID: u32 = 3;

/// Where the search for the global offset's three ids starts. They are the same in all kernels, because functions that
/// several call may read them, and far from the ids that each kernel numbers itself.
const FIRST_OFFSET_SPEC_ID: u32 = 1000;

pub(crate) fn run(module: &mut Module, session: &Session<'_>) -> Result<()> {
    let (cx, layout) = (module.context().clone(), DataLayout::of(module)?);
    let common = Common::new(module, &layout, session.target)?;
    let mut has_copies = false;
    for index in 0..module.functions().len() {
        let Some(mut body) = module.functions_mut()[index].body.take() else { continue };
        let mut function = module.functions()[index].clone();
        let mut interface = Interface {
            cx: &cx,
            module,
            layout: &layout,
            target: session.target,
            common: &common,
            name: function.name,
            work_group_size: [Value::literal(1); 3],
            offset_ids: common.offset_ids,
            next_spec_id: FIRST_FREE_SPEC_ID,
            next_binding: 0,
            description: Attribute::EMPTY,
            has_copies: false,
        };
        let outcome = if function.is_kernel {
            interface.lower_kernel(&mut function, &mut body)
        } else {
            interface.lower_function(&mut body)
        };
        outcome.map_err(|error| error.at_location(&cx, function.location).in_symbol(cx.text(function.name)))?;
        has_copies |= interface.has_copies;
        function.body = Some(body);
        module.functions_mut()[index] = function;
    }
    let builtins = module.globals().iter().filter(|global| work_items::built_in_of(&cx, global).is_some());
    let builtins: FxHashSet<Name> = builtins.map(|global| global.name).collect();
    module.retain_symbols(|name| !builtins.contains(&name) && !common.unsized_locals.contains(&name));
    if has_copies { calls::promote(module, session) } else { Ok(()) }
}

/// What the functions of a module have in common.
struct Common {
    /// The ids of specialisation constants that no kernel may give a meaning of its own.
    taken_ids: FxHashSet<u32>,
    /// Those of the global offset, if any kernel has one.
    offset_ids: Option<[u32; 3]>,
    /// Each with the functions that need it.
    runtime_buffers: Vec<(RuntimeBuffer, FxHashSet<Name>)>,
    unsized_locals: FxHashSet<Name>,
    may_have_events: bool,
}

impl Common {
    /// Also lowers what is the same for all kernels: `printf`, and then the variables that are left.
    fn new(module: &mut Module, layout: &DataLayout, target: &Target) -> Result<Common> {
        let buffers = [printf::lower(module, layout)?, globals::lower(module, layout)?];
        let (cx, mut graph) = (module.context(), None);
        let with_users = |buffer: RuntimeBuffer| {
            (buffer, buffer.users(module, graph.get_or_insert_with(|| SymbolGraph::new(module))))
        };
        let mut taken_ids = stated_spec_ids(module);
        let is_offset = |global| work_items::built_in_of(cx, global) == Some(built_in::GlobalOffset);
        let offset_ids = (target.global_offset || module.globals().iter().any(is_offset))
            .then(|| [0; 3].map(|_| (FIRST_OFFSET_SPEC_ID..).find(|&id| taken_ids.insert(id)).unwrap_or(u32::MAX)));
        Ok(Common {
            taken_ids,
            offset_ids,
            runtime_buffers: buffers.into_iter().flatten().map(with_users).collect(),
            unsized_locals: unsized_locals::find(module, layout),
            may_have_events: cx.may_have_type(|ty| copies::is_event(cx, ty)),
        })
    }
}

/// The ids of the input's own specialisation constants.
fn stated_spec_ids(module: &Module) -> FxHashSet<u32> {
    let (cx, mut ids, mut seen) = (module.context(), FxHashSet::default(), FxHashSet::default());
    let bodies = module.functions().iter().filter_map(|function| function.body.as_ref());
    let uses = bodies.flat_map(|body| body.root_ops().flat_map(|op| body.uses(op)));
    let mut pending: Vec<Value> = uses.filter(|&value| !cx.constant_operands(value).is_empty()).collect();
    while let Some(value) = pending.pop() {
        if let Some(ConstantKind::Expression { attributes, .. }) = cx.constant_kind(value) {
            let id =
                spv::find_decoration(cx, attributes, decoration::SpecId).and_then(|words| cx.as_int(*words.first()?));
            ids.extend(id.map(|id| id as u32));
        }
        if seen.insert(value) {
            pending.extend(cx.constant_operands(value));
        }
    }
    ids
}

/// The interface of one function, as far as it is known.
struct Interface<'a> {
    cx: &'a Context,
    module: &'a mut Module,
    layout: &'a DataLayout,
    target: &'a Target,
    common: &'a Common,
    name: Name,
    work_group_size: [Value; 3],
    /// The specialisation constants of the global offset; `None` if that is always zero.
    offset_ids: Option<[u32; 3]>,
    next_spec_id: u32,
    next_binding: u32,
    /// The description's entries so far.
    description: Attribute,
    /// Whether an argument was copied to an alloca.
    has_copies: bool,
}

impl Interface<'_> {
    fn lower_kernel(&mut self, kernel: &mut Function, body: &mut Body) -> Result<()> {
        let cx = self.cx;
        let (name, none) = (cx.str_attribute(cx.text(kernel.name)), cx.array_attribute(&[]));
        self.description = cx.dictionary(&[("name", name), ("samplers", none), ("spec_constants", none)]);
        self.choose_work_group_size(kernel)?;
        self.choose_global_offset(body);
        let handles = arguments::lower(self, kernel, body)?;
        images::lower(self, body, handles)?;
        collectives::lower(self, body)?;
        self.lower_function(body)?;
        unsized_locals::lower(self, body, &self.common.unsized_locals)?;
        kernel.ty = cx.function_type(Type::VOID, &[]);
        kernel.attributes = cx.with(cx.without(kernel.attributes, "parameters"), DESCRIPTION, self.description);
        Ok(())
    }

    /// Lowers what any function may hold.
    fn lower_function(&mut self, body: &mut Body) -> Result<()> {
        if self.common.may_have_events {
            copies::lower(self, body)?;
        }
        work_items::lower(self, body)
    }

    /// A kernel that does not ask for its offset gets one only if the target wants that.
    fn choose_global_offset(&mut self, body: &Body) {
        let asks = |op| work_items::loaded_built_in(self.module, body, op) == Some(built_in::GlobalOffset);
        self.offset_ids = self.offset_ids.filter(|_| self.target.global_offset || body.root_ops().any(asks));
        if let Some(ids) = self.offset_ids {
            self.describe("global_offset_spec_ids", self.cx.array_attribute(&ids.map(|id| self.cx.int_attribute(id))));
        }
    }

    fn choose_work_group_size(&mut self, kernel: &mut Function) -> Result<()> {
        let cx = self.cx;
        let mut modes = cx.get_items(kernel.attributes, "spv.execution_modes").to_vec();
        let is_mode = |entry: Attribute, mode: u32| cx.items(entry).first() == Some(&cx.int_attribute(mode));
        // Vulkan takes the size of sub-groups when the pipeline is made.
        if let Some(position) = modes.iter().position(|&entry| is_mode(entry, execution_mode::SubgroupSize))
            && let Some(&size) = cx.items(modes.remove(position)).get(1)
        {
            self.describe("subgroup_size", size);
        }
        let stated = modes.iter().find(|&&entry| is_mode(entry, execution_mode::LocalSize));
        if let Some(&[_, x, y, z]) = stated.map(|&entry| cx.items(entry)) {
            let sizes = [x, y, z].map(|size| cx.as_int(size).unwrap_or(0) as u32);
            if sizes.contains(&0) {
                return Err(Error::invalid("the required work-group size has a dimension of 0"));
            }
            self.work_group_size = sizes.map(|size| cx.literal(size));
            self.describe("workgroup_size", cx.array_attribute(&[x, y, z]));
        } else if let Some(id) = (0..FIRST_FREE_SPEC_ID).find(|id| self.common.taken_ids.contains(id)) {
            return Err(Error::unsupported(format!(
                "specialisation constant {id} is needed for the work-group's size"
            ))
            .with_help("give the constant an id of 3 or more, or the kernel a `reqd_work_group_size`"));
        } else {
            self.work_group_size = [0, 1, 2].map(|id| spec_constant(cx, id, 1));
            let [x, y, z] = self.work_group_size.map(|size| cx.intern_attribute(AttributeKind::Constant(size)));
            modes.push(cx.array_attribute(&[cx.int_attribute(execution_mode::LocalSizeId), x, y, z]));
            self.describe("workgroup_size_spec_ids", cx.array_attribute(&[0, 1, 2].map(|id| cx.int_attribute(id))));
        }
        kernel.attributes = cx.with(kernel.attributes, "spv.execution_modes", cx.array_attribute(&modes));
        Ok(())
    }

    fn describe(&mut self, key: &str, value: Attribute) {
        self.description = self.cx.with(self.description, key, value);
    }

    fn list(&mut self, key: &str, entry: Attribute) {
        self.description = self.cx.with_item(self.description, key, entry);
    }

    fn new_spec_id(&mut self) -> u32 {
        let id = (self.next_spec_id..).find(|id| !self.common.taken_ids.contains(id)).unwrap_or(u32::MAX);
        self.next_spec_id = id.saturating_add(1);
        id
    }

    /// A number that OpenCL's runtime would know and Vulkan's does not, about the kernel or one of its arguments.
    fn ask_host(&mut self, meaning: &str, argument: Option<usize>) -> Value {
        let cx = self.cx;
        let about = argument.map(|index| ("argument", cx.int_attribute(index as i64)));
        let question = cx.with(cx.dictionary(about.as_slice()), "meaning", cx.str_attribute(meaning));
        let asked = cx
            .get_items(self.description, "spec_constants")
            .iter()
            .find(|&&entry| cx.without(entry, "spec_id") == question);
        let id = asked.and_then(|&entry| cx.get_int(entry, "spec_id")).map(|id| id as u32).unwrap_or_else(|| {
            let id = self.new_spec_id();
            self.list("spec_constants", cx.with(question, "spec_id", cx.int_attribute(id)));
            id
        });
        spec_constant(cx, id, 1)
    }

    fn new_binding(&mut self) -> u32 {
        self.next_binding += 1;
        self.next_binding - 1
    }

    /// Declares work-group memory of as many bytes as the specialisation constant `size` says, and gives its address.
    fn declare_local(&mut self, member: &str, size: Value) -> Result<Value> {
        let cx = self.cx;
        let mut global = Global::new(self.member_name(member), Type::I32, cx.pointer_type(space::LOCAL));
        global.attributes = cx.with(Attribute::EMPTY, SIZE, cx.intern_attribute(AttributeKind::Constant(size)));
        (global.linkage, global.initializer) = (Linkage::Internal, Some(cx.undef(Type::I32)));
        let address = global.address(cx);
        self.module.add_global(global)?;
        Ok(address)
    }

    /// An unused name for something of this kernel's.
    fn member_name(&self, member: &str) -> Name {
        self.module.fresh_name(&format!("{}.{member}", self.cx.text(self.name)))
    }
}

/// Declares a variable with a typed pointer and no first value, and gives its address.
fn declare(module: &mut Module, name: Name, storage: u32, ty: Type, attributes: Attribute) -> Result<Value> {
    let cx = module.context();
    let mut global = Global::new(name, ty, typed_pointer(cx, storage, ty));
    (global.linkage, global.initializer, global.attributes) = (Linkage::Internal, Some(cx.undef(ty)), attributes);
    let address = global.address(cx);
    module.add_global(global).map(|()| address)
}

/// The opaque pointer of type `ty` for a buffer's `address`.
fn device_pointer(address: Term<'_>, ty: Type) -> Term<'_> {
    let attributes = address.code.cx.with(Attribute::EMPTY, DEVICE_ADDRESS, Attribute::UNIT);
    address.code.op_with_attributes(spv::ConvertUToPtr, attributes, ty, &[address.value])
}

/// Those that each kernel numbers itself all have the default 1, so kernels that give one id different meanings can
/// share its constant.
fn spec_constant(cx: &Context, id: u32, default: u16) -> Value {
    let attributes = spv::decorate(cx, Attribute::EMPTY, &[decoration::SpecId, id]);
    let (kind, flags, operands) = (spv::SpecConstant, Default::default(), &[Value::literal(default)]);
    cx.intern_constant(Type::I32, ConstantKind::Expression { kind, flags, attributes, operands })
}

/// The decorations of a descriptor.
fn bound_at(cx: &Context, binding: u32) -> Attribute {
    let in_set = spv::decorate(cx, Attribute::EMPTY, &[decoration::DescriptorSet, 0]);
    spv::decorate(cx, in_set, &[decoration::Binding, binding])
}

/// An entry of the description: a kind and some numbers.
fn described(cx: &Context, kind: &str, numbers: &[(&str, u64)]) -> Attribute {
    let numbers: Vec<_> = numbers.iter().map(|&(key, number)| (key, cx.int_attribute(number as i64))).collect();
    cx.with(cx.dictionary(&numbers), "kind", cx.str_attribute(kind))
}
