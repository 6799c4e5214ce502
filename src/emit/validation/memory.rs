//! The rules for pointers: their storage classes, their pointees and the memory operands of accesses.

use spirula_core::{Result, Type, TypeKind};
use spirula_passes::requirements::is_atomic;
use spirula_spv::operand_types::storage_of;
use spirula_spv::storage_class::{
    CrossWorkgroup, Function, Generic, Image, PhysicalStorageBuffer, StorageBuffer, Uniform, UniformConstant, Workgroup,
};
use spirula_spv::{self as spv, memory_access, ocl};

use super::instructions::Site;
use super::types::{element_of, is_logical_pointer, pointee, signless};

/// What a generic pointer may point to.
const SPECIFIC: &[u32] = &[Function, Workgroup, CrossWorkgroup];
const OPENCL_WRITABLE: &[u32] = &[Function, Workgroup, CrossWorkgroup, Generic];
const OPENCL_READABLE: &[u32] = &[Function, Workgroup, CrossWorkgroup, Generic, UniformConstant];
const VULKAN_SHARED: &[u32] = &[Workgroup, Image, StorageBuffer, PhysicalStorageBuffer, Uniform];

impl Site<'_> {
    fn storage(&self, position: usize) -> Option<u32> {
        storage_of(self.cx, self.ty(position))
    }

    fn is_in(&self, pointer: Type, classes: &[u32]) -> bool {
        storage_of(self.cx, pointer).is_some_and(|storage| classes.contains(&storage))
    }

    /// Void if the operand is no typed pointer.
    fn pointee(&self, position: usize) -> Type {
        pointee(self.cx, self.ty(position)).unwrap_or(Type::VOID)
    }

    pub(super) fn check_memory(&self) -> Result<()> {
        let &Site { cx, kind, result, .. } = self;
        self.check_logical_pointers()?;
        // The address of a function has no pointee, and only the instructions that name a function take one.
        let names_function = kind == spv::FunctionCall
            || kind == spv::ConstantFunctionPointerINTEL
            || (spv::EnqueueKernel..=spv::GetKernelPreferredWorkGroupSizeMultiple).contains(&kind)
            || kind > spv::SizeOf && cx.info(kind).name().starts_with("spv.GetKernel")
            || cx.info(kind).name().contains("TaskSequence");
        let is_function =
            |&operand| cx.symbol(operand).is_some_and(|name| self.validator.module.function(name).is_some());
        self.require(names_function || !self.operands.iter().any(is_function), "values, not a function")?;
        match kind {
            spv::Variable => self.check_variable(),
            spv::Load => self.check_access(0, 1, result),
            spv::Store => self.check_access(0, 2, self.ty(1)),
            spv::CopyMemory => {
                self.require(self.pointee(0) == self.pointee(1), "pointers to one type")?;
                self.check_copy(2)
            }
            spv::CopyMemorySized => {
                let size = self.operands[2];
                self.require(cx.signed_bits(size).is_none_or(|bytes| bytes > 0), "a size above zero")?;
                self.check_copy(3)
            }
            spv::AccessChain | spv::InBoundsAccessChain => self.check_chain(1),
            spv::PtrAccessChain | spv::InBoundsPtrAccessChain => {
                self.require(!self.is_vulkan, "a stride, which a pointer's type cannot state, on Vulkan")?;
                self.check_chain(2)
            }
            spv::LifetimeStart | spv::LifetimeStop => {
                let is_untyped = matches!(self.pointee(0), Type::I8 | Type::VOID);
                let fits = self.storage(0) == Some(Function) && (is_untyped || self.word(1) == Some(0));
                self.require(fits, "a private pointer, and no size unless it points to bytes")
            }
            spv::GroupAsyncCopy => {
                let is_plain = cx.scalar_width(self.pointee(1)) > Some(1);
                self.require(is_plain && self.pointee(1) == self.pointee(2), "pointers to one type of numbers")
            }
            spv::GroupWaitEvents => {
                self.require(super::types::is_named(cx, self.pointee(2), "spirv.Event"), "a pointer to events")
            }
            _ if is_atomic(kind) => self.check_atomic(),
            _ if ocl::DIALECT.contains(kind) => self.check_library_pointer(),
            _ => self.check_cast(),
        }
    }

    /// On Vulkan, only a device address is a value that can be chosen, kept or compared.
    fn check_logical_pointers(&self) -> Result<()> {
        let &Site { cx, kind, .. } = self;
        if !self.is_vulkan {
            return Ok(());
        }
        let is_logical = |position| is_logical_pointer(cx, self.ty(position));
        let follows =
            matches!(kind, spv::AccessChain | spv::InBoundsAccessChain | spv::ImageTexelPointer | spv::CopyObject);
        let makes = follows || kind == spv::Variable;
        self.require(makes || !is_logical_pointer(cx, self.result), "a result that is no logical pointer")?;
        let addresses = match kind {
            spv::FunctionCall => {
                let is_variable = |position: usize| {
                    let made_by = self.body.defining_op(self.operands[position]).map(|op| self.body.kind(op));
                    let classes = [Function, spv::storage_class::Private, Workgroup, UniformConstant];
                    made_by.is_none_or(|kind| kind == spv::Variable) && self.is_in(self.ty(position), &classes)
                };
                let fits = (1..self.operands.len()).all(|position| !is_logical(position) || is_variable(position));
                return self.require(fits, "whole variables as its logical pointers");
            }
            spv::CopyMemory => 2,
            spv::Load | spv::Store | spv::ArrayLength => 1,
            _ if cx.info(kind).name().contains("CooperativeMatrix") => 1,
            _ => usize::from(follows || is_atomic(kind)),
        };
        self.require(!(addresses..self.operands.len()).any(is_logical), "values that are no logical pointers")
    }

    fn check_variable(&self) -> Result<()> {
        let cx = self.cx;
        let is_private = self.word(0) == Some(Function) && self.is_in(self.result, &[Function]);
        self.require(is_private, "the storage class `Function`, in its type too")?;
        let held = pointee(cx, self.result).unwrap_or(self.ty(1));
        self.require(
            held != Type::VOID || !matches!(cx.type_kind(self.result), TypeKind::TypedPointer(..)),
            "a pointee",
        )?;
        let fits = |&initializer: &spirula_core::Value| initializer.is_constant() && self.exact_type(1) == held;
        self.require(self.operands.get(1).is_none_or(fits), "a constant of its pointee's type as its initializer")
    }

    fn check_copy(&self, first_mask: usize) -> Result<()> {
        let second_mask = self.check_mask(0, first_mask, self.pointee(0))?;
        self.check_mask(1, if second_mask < self.operands.len() { second_mask } else { first_mask }, self.pointee(1))
            .map(drop)
    }

    fn check_access(&self, pointer: usize, mask: usize, ty: Type) -> Result<()> {
        let has = |bit| self.word(mask).is_some_and(|mask| mask & bit != 0);
        let foreign = if self.kind == spv::Load {
            memory_access::MakePointerAvailable
        } else {
            memory_access::MakePointerVisible
        };
        self.require(!has(foreign), "to make visible if it loads, and available if it stores")?;
        let is_handle = matches!(self.cx.type_kind(ty), TypeKind::Dialect(name, _) if name.contains("Image") || name.contains("Sampler"));
        self.require(
            !(self.is_vulkan && self.kind == spv::Store && is_handle),
            "an object that is no image or sampler",
        )?;
        self.require(!super::types::is_named(self.cx, ty, "spirv.RuntimeArray"), "a type that has a size")?;
        self.check_mask(pointer, mask, ty).map(drop)
    }

    /// Checks the memory operands at `position` of an access to a `ty`, and gives the position after them.
    fn check_mask(&self, pointer: usize, position: usize, ty: Type) -> Result<usize> {
        let mask = self.word(position).unwrap_or(0);
        let alignment = self.word(position + 1).filter(|_| mask & memory_access::Aligned != 0);
        self.require(alignment.is_none_or(u32::is_power_of_two), "an alignment that is a power of two")?;
        if self.storage(pointer) == Some(PhysicalStorageBuffer) {
            let least = self.cx.scalar_width(ty).map_or(1, |width| width / 8);
            self.require(alignment >= Some(least), "an alignment of at least a lane's size, at a device address")?;
        }
        let is_shared = mask & memory_access::NonPrivatePointer != 0;
        let publishes = mask & (memory_access::MakePointerAvailable | memory_access::MakePointerVisible) != 0;
        self.require(is_shared || !publishes, "`NonPrivatePointer` to make memory available or visible")?;
        self.require(
            !is_shared || self.is_in(self.ty(pointer), VULKAN_SHARED),
            "shared memory for `NonPrivatePointer`",
        )?;
        let enumerants = memory_access::ENUMERATION.decode(mask).unwrap_or_default();
        Ok(position + 1 + enumerants.iter().map(|enumerant| enumerant.parameters.len()).sum::<usize>())
    }

    fn check_chain(&self, first_index: usize) -> Result<()> {
        let cx = self.cx;
        self.require(storage_of(cx, self.result) == self.storage(0), "a result in its base's storage class")?;
        let is_index = |position| matches!(cx.type_kind(self.ty(position)), TypeKind::Int(2..));
        self.require((1..self.operands.len()).all(is_index), "scalar integers as its indices")?;
        let mut ty = self.pointee(0);
        for position in first_index..self.operands.len() {
            let is_negative = cx.signed_bits(self.operands[position]).is_some_and(|index| index < 0);
            self.require(!(is_negative && is_logical_pointer(cx, self.ty(0)) && self.is_vulkan), "no negative index")?;
            let member = match cx.type_kind(ty) {
                TypeKind::Struct { .. } => {
                    let index = self.word(position).filter(|_| self.ty(position) == Type::I32);
                    index.and_then(|index| cx.member_type(ty, index.into()))
                }
                _ => element_of(cx, ty),
            };
            self.require(member.is_some(), "indices that lead to a member, and an `i32` for a struct's")?;
            ty = member.unwrap_or(ty);
        }
        self.require(pointee(cx, self.result).is_none_or(|own| own == ty), "indices that lead to its result's pointee")
    }

    fn check_atomic(&self) -> Result<()> {
        let (cx, held) = (self.cx, self.pointee(0));
        let classes = if self.is_vulkan { VULKAN_SHARED } else { OPENCL_WRITABLE };
        self.require(self.is_in(self.ty(0), classes), "a pointer to memory that has atomic operations")?;
        let wanted = match self.kind {
            spv::AtomicFlagTestAndSet | spv::AtomicFlagClear => Type::I32,
            spv::AtomicStore => self.exact_type(3),
            _ => self.body.result_type(self.op),
        };
        let first_value =
            if matches!(self.kind, spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak) { 4 } else { 3 };
        let values_fit = (first_value..self.operands.len()).all(|position| self.exact_type(position) == wanted);
        self.require(held == wanted && values_fit, "a pointer to its value's type")?;
        let width = cx.int_width(signless(cx, held));
        self.require(!self.is_vulkan || matches!(width, None | Some(32 | 64)), "32 or 64 bits on Vulkan")
    }

    /// The functions of `OpenCL.std` that take a pointer.
    fn check_library_pointer(&self) -> Result<()> {
        let &Site { cx, result, .. } = self;
        let (position, wanted, classes) = match self.kind {
            ocl::fract | ocl::modf | ocl::sincos => (1, result, OPENCL_WRITABLE),
            ocl::frexp | ocl::lgamma_r => (1, cx.shaped_like(result, Type::I32), OPENCL_WRITABLE),
            ocl::remquo => (2, cx.shaped_like(result, Type::I32), OPENCL_WRITABLE),
            ocl::vloadn => (1, cx.scalar_type(result), OPENCL_READABLE),
            ocl::vload_half | ocl::vload_halfn | ocl::vloada_halfn => (1, Type::F16, OPENCL_READABLE),
            ocl::vstoren => (2, cx.scalar_type(self.ty(0)), OPENCL_WRITABLE),
            ocl::vstore_half | ocl::vstore_half_r | ocl::vstore_halfn | ocl::vstore_halfn_r => {
                (2, Type::F16, OPENCL_WRITABLE)
            }
            ocl::vstorea_halfn | ocl::vstorea_halfn_r => (2, Type::F16, OPENCL_WRITABLE),
            ocl::printf => {
                let is_text = [Some(self.pointee(0)), element_of(cx, self.pointee(0))].contains(&Some(Type::I8));
                return self.require(is_text && self.is_in(self.ty(0), OPENCL_READABLE), "a pointer to text");
            }
            ocl::prefetch => return self.require(cx.scalar_width(self.pointee(0)) > Some(1), "a pointer to numbers"),
            _ => return Ok(()),
        };
        if self.pointee(position) == wanted && self.is_in(self.ty(position), classes) {
            return Ok(());
        }
        self.require(false, &format!("a pointer to `{}` in memory that it can use", cx.display_type(wanted)))
    }

    fn check_cast(&self) -> Result<()> {
        let (&Site { cx, kind, result, .. }, source) = (self, self.ty(0));
        match kind {
            spv::PtrCastToGeneric => self.require(self.is_in(source, SPECIFIC), "a private, local or global pointer"),
            spv::GenericCastToPtr | spv::GenericCastToPtrExplicit => {
                let is_stated = kind == spv::GenericCastToPtr || self.word(1) == storage_of(cx, result);
                self.require(
                    self.is_in(result, SPECIFIC) && is_stated,
                    "a private, local or global result, as it states",
                )
            }
            spv::ConvertPtrToU | spv::ConvertUToPtr => {
                let number = if kind == spv::ConvertPtrToU { result } else { source };
                let fits =
                    matches!(cx.type_kind(number), TypeKind::Int(2..)) && (!self.is_vulkan || number == Type::I64);
                self.require(fits, "a scalar integer, of 64 bits on Vulkan")
            }
            spv::Bitcast if cx.is_pointer(source) && cx.is_pointer(result) => {
                self.require(storage_of(cx, source) == storage_of(cx, result), "pointers of one storage class")
            }
            spv::Bitcast if cx.is_pointer(source) || cx.is_pointer(result) => {
                let number = if cx.is_pointer(source) { result } else { source };
                let bits = cx.int_width(number).map(|width| width * cx.lanes(number).unwrap_or(1));
                let is_plain = cx.lanes(number).is_none() || cx.int_width(number) == Some(32);
                self.require(is_plain && bits == cx.int_width(self.validator.size_type), "integers of a pointer's size")
            }
            spv::PtrEqual | spv::PtrNotEqual | spv::PtrDiff => self.require(!self.is_vulkan, "integers on Vulkan"),
            _ => Ok(()),
        }
    }
}
