//! Scopes and memory semantics. They are operands by id, so the grammar says nothing of what they need or may be.

use spirula_core::{Context, Error, OpKind, Result, Value};
use spirula_spv::memory_semantics::{
    Acquire, AcquireRelease, ImageMemory, MakeAvailable, MakeVisible, OutputMemory, Release, SequentiallyConsistent,
    UniformMemory, Volatile, WorkgroupMemory,
};
use spirula_spv::{self as spv, capability, memory_semantics, scope};

use super::Requirements;

const ORDERS: u32 = Acquire | Release | AcquireRelease | SequentiallyConsistent;
const VULKAN_MEMORY: u32 = UniformMemory | WorkgroupMemory | ImageMemory | OutputMemory;
/// The bits of semantics that only some modules may use.
const GATED: u32 = UniformMemory | OutputMemory | MakeAvailable | MakeVisible | Volatile;

/// Whether `kind` is an atomic instruction, whose operands start with a pointer, a scope and semantics.
#[inline]
pub fn is_atomic(kind: OpKind) -> bool {
    (spv::AtomicLoad..=spv::AtomicXor).contains(&kind)
        || matches!(kind, spv::AtomicFlagTestAndSet | spv::AtomicFlagClear)
        || matches!(kind, spv::AtomicFAddEXT | spv::AtomicFMinEXT | spv::AtomicFMaxEXT)
}

fn is_non_uniform(kind: OpKind) -> bool {
    (spv::GroupNonUniformElect..=spv::GroupNonUniformQuadSwap).contains(&kind) || kind == spv::GroupNonUniformRotateKHR
}

pub(super) fn has_scope(kind: OpKind) -> bool {
    is_atomic(kind)
        || is_non_uniform(kind)
        || matches!(kind, spv::ControlBarrier | spv::MemoryBarrier | spv::ReadClockKHR)
}

fn require(cx: &Context, kind: OpKind, holds: bool, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(format!("`{}` needs {what}", cx.info(kind).name()))) }
}

impl Requirements<'_> {
    /// Reports the scopes and semantics of an instruction for which [`has_scope`] holds.
    pub(super) fn scopes_and_semantics(&mut self, cx: &Context, kind: OpKind, operands: &[Value]) -> Result<()> {
        let is_vulkan = self.target.is_vulkan();
        // Only OpenCL takes one that is not constant.
        let word = |position: usize| {
            let word = operands.get(position).and_then(|&operand| cx.bits(operand)).map(|bits| bits as u32);
            require(cx, kind, word.is_some() || !is_vulkan, "constant scopes and semantics on Vulkan").map(|()| word)
        };
        let require_scope =
            |allowed: &[u32], what| require(cx, kind, word(0)?.is_none_or(|stated| allowed.contains(&stated)), what);
        let groups = [scope::Workgroup, scope::Subgroup];
        match kind {
            spv::ReadClockKHR if is_vulkan => {
                return require_scope(&[scope::Device, scope::Subgroup], "the scope of the device or a sub-group");
            }
            spv::ReadClockKHR => {
                let allowed = [scope::Device, scope::Workgroup, scope::Subgroup];
                return require_scope(&allowed, "the scope of the device or a group");
            }
            _ if is_non_uniform(kind) && (is_vulkan || kind != spv::GroupNonUniformRotateKHR) => {
                return require_scope(&groups[1..], "the scope of a sub-group");
            }
            _ if is_non_uniform(kind) => return require_scope(&groups, "the scope of a work-group or sub-group"),
            spv::ControlBarrier if is_vulkan => {
                require_scope(&groups, "the execution scope of a work-group or sub-group")?;
                self.scope(word(0)?)?;
            }
            _ => {}
        }
        let position = usize::from(kind != spv::MemoryBarrier);
        let (memory, semantics) = (word(position)?, word(position + 1)?);
        self.scope(memory)?;
        if is_vulkan {
            require(cx, kind, memory != Some(scope::CrossDevice), "a scope within the device on Vulkan")?;
            let orders_nothing = memory != Some(scope::Invocation) || semantics.is_some_and(|word| word & ORDERS == 0);
            require(cx, kind, orders_nothing, "a wider scope than one invocation to order memory on Vulkan")?;
        }
        let forbidden = match kind {
            spv::AtomicLoad => Release | AcquireRelease,
            spv::AtomicStore | spv::AtomicFlagClear => Acquire | AcquireRelease,
            _ => 0,
        };
        self.semantics(cx, kind, semantics, forbidden)?;
        if matches!(kind, spv::AtomicCompareExchange | spv::AtomicCompareExchangeWeak) {
            let failure = word(position + 2)?;
            self.semantics(cx, kind, failure, Release | AcquireRelease)?;
            let is_stronger = semantics.zip(failure).is_some_and(|(success, failure)| {
                let is_more_ordered = (failure & ORDERS != 0 && success & ORDERS == 0)
                    || failure & !success & SequentiallyConsistent != 0;
                is_more_ordered || (is_vulkan && failure & !success & VULKAN_MEMORY != 0)
            });
            require(cx, kind, !is_stronger, "an ordering on failure that is no stronger than on success")?;
        }
        Ok(())
    }

    fn scope(&mut self, stated: Option<u32>) -> Result<()> {
        if stated == Some(scope::Subgroup) && self.target.is_vulkan() {
            // VUID-StandaloneSpirv-SubgroupVoteKHR-07951, which `spirv-val` does not check.
            return self.capability(&[capability::GroupNonUniform], || "the scope of a sub-group".into());
        }
        let enumerant = stated.and_then(|stated| scope::ENUMERATION.get(stated));
        enumerant.map_or(Ok(()), |enumerant| self.enumerant("scope", enumerant))
    }

    fn semantics(&mut self, cx: &Context, kind: OpKind, stated: Option<u32>, forbidden: u32) -> Result<()> {
        let Some(word) = stated else { return Ok(()) };
        let order = word & ORDERS;
        require(cx, kind, order.count_ones() < 2 && order & forbidden == 0, "one ordering, of those that it can have")?;
        if self.target.is_vulkan() {
            require(cx, kind, order != SequentiallyConsistent, "a weaker ordering than sequential on Vulkan")?;
            let (is_ordered, names_memory) = (order != 0, word & VULKAN_MEMORY != 0);
            let is_whole = is_ordered == names_memory && (is_ordered || kind != spv::MemoryBarrier);
            require(cx, kind, is_whole, "an ordering together with the memory that it orders on Vulkan")?;
        }
        for enumerant in memory_semantics::ENUMERATION.decode(word & GATED).unwrap_or_default() {
            self.enumerant("memory semantics", enumerant)?;
        }
        Ok(())
    }
}
