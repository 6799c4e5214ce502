//! Finds data races. Each shared byte remembers its last write and two reads, and each work item knows which earlier
//! accesses are ordered before its own.
//!
//! One clock serves all work items, and ticks at each barrier and release. A barrier orders exactly what it promises.
//! An acquire orders all that happened before the release that it reads from, whoever did it: that can hide a race,
//! but never reports a false one.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirula_spv::memory_semantics as semantics;

const PAGE_BYTES: usize = 1024;

const GLOBAL_MEMORY: u32 = semantics::CrossWorkgroupMemory | semantics::UniformMemory | semantics::ImageMemory;
const BOTH_WAYS: u32 = semantics::AcquireRelease | semantics::SequentiallyConsistent;

/// One access. The default stands for none.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub item: u32,
    pub site: u32,
    pub is_write: bool,
    pub is_atomic: bool,
    pub time: u32,
}

/// The latest time at which a set of work items met at a barrier, for global and for local memory.
#[derive(Clone, Default)]
struct Company {
    items: Range<u32>,
    met_at: [u32; 2],
}

/// Which accesses are ordered before those of one work item.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// Its sub-group and its group.
    companies: [Company; 2],
    /// All accesses up to this time are.
    acquired: u32,
    /// What its next acquire will add.
    observed: u32,
    /// What its next atomic write will publish.
    released: u32,
}

impl Knowledge {
    pub fn new(subgroup: Range<u32>, group: Range<u32>) -> Knowledge {
        let companies = [subgroup, group].map(|items| Company { items, met_at: [0; 2] });
        Knowledge { companies, ..Knowledge::default() }
    }

    #[inline]
    fn is_ordered(&self, earlier: &Stamp, item: u32, is_local: bool) -> bool {
        let has_met = |company: &Company| {
            earlier.time <= company.met_at[usize::from(is_local)] && company.items.contains(&earlier.item)
        };
        earlier.time <= self.acquired || earlier.item == item || self.companies.iter().any(has_met)
    }
}

pub struct Clock {
    pub now: u32,
    /// By address: the time that the atomic writes there have published.
    published: FxHashMap<u64, u32>,
}

impl Clock {
    pub fn new() -> Clock {
        Clock { now: 1, published: FxHashMap::default() }
    }

    fn tick(&mut self) -> u32 {
        let ended = self.now;
        self.now = ended.saturating_add(1);
        ended
    }

    /// A fence with these memory semantics.
    pub fn fence(&mut self, knowledge: &mut Knowledge, semantics: u32) {
        if semantics & (BOTH_WAYS | semantics::Acquire) != 0 {
            knowledge.acquired = knowledge.acquired.max(knowledge.observed);
        }
        if semantics & (BOTH_WAYS | semantics::Release) != 0 {
            knowledge.released = self.tick();
        }
    }

    /// An atomic operation is about to read `address`.
    pub fn observe(&mut self, knowledge: &mut Knowledge, address: u64, semantics: u32) {
        knowledge.observed = knowledge.observed.max(self.published.get(&address).copied().unwrap_or(0));
        self.fence(knowledge, semantics);
    }

    /// An atomic operation has written `address`.
    pub fn publish(&mut self, knowledge: &mut Knowledge, address: u64, semantics: u32) {
        self.fence(knowledge, semantics);
        if knowledge.released != 0 {
            let published = self.published.entry(address).or_default();
            *published = knowledge.released.max(*published);
        }
    }

    /// A barrier of a whole group or sub-group. One whose memory scope is wider also releases.
    pub fn barrier(&mut self, members: &mut [&mut Knowledge], is_group: bool, semantics: u32, releases: bool) {
        let now = self.tick();
        let acquired = members.iter().map(|member| member.acquired.max(member.observed)).max().unwrap_or(0);
        let released = members.iter().map(|member| member.released).max().unwrap_or(0);
        for member in members {
            let met_at = &mut member.companies[usize::from(is_group)].met_at;
            for (time, memory) in met_at.iter_mut().zip([GLOBAL_MEMORY, semantics::WorkgroupMemory]) {
                *time = if semantics & memory != 0 { now } else { *time };
            }
            (member.acquired, member.released) = (acquired, if releases { now } else { released });
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Record {
    write: Stamp,
    /// The latest read, and an earlier one that was not ordered before it.
    reads: [Stamp; 2],
}

/// The records of one object, in pages. A page has none, one for each four bytes, or one for each byte.
#[derive(Default)]
pub struct History(Vec<Vec<Record>>);

/// An access that is being made.
pub struct Visit<'a> {
    pub stamp: Stamp,
    pub knowledge: &'a Knowledge,
    pub is_local: bool,
    /// Two writes of the same bytes are harmless in either order.
    pub changes_nothing: bool,
}

impl History {
    /// Records a visit to `bytes`. The error is an access that races with it, and the offset of a byte of both.
    #[inline]
    pub fn record(&mut self, bytes: Range<usize>, visit: &Visit<'_>) -> Result<(), (Stamp, usize)> {
        let is_in_words = (bytes.start | bytes.end).is_multiple_of(4);
        let mut offset = bytes.start;
        while offset < bytes.end {
            let page = self.page(offset / PAGE_BYTES, is_in_words);
            let shift = if page.len() == PAGE_BYTES { 0 } else { 2 };
            page[(offset % PAGE_BYTES) >> shift].add(visit).map_err(|other| (other, offset))?;
            offset += 1 << shift;
        }
        Ok(())
    }

    #[inline]
    fn page(&mut self, index: usize, is_in_words: bool) -> &mut [Record] {
        if self.0.len() <= index {
            self.0.resize(index + 1, Vec::new());
        }
        let page = &mut self.0[index];
        if page.is_empty() {
            page.resize(PAGE_BYTES / 4, Record::default());
        }
        if !is_in_words && page.len() < PAGE_BYTES {
            *page = page.iter().flat_map(|&record| [record; 4]).collect();
        }
        page
    }
}

impl Record {
    #[inline]
    fn add(&mut self, visit: &Visit<'_>) -> Result<(), Stamp> {
        let stamp = visit.stamp;
        let is_ordered = |earlier: &Stamp| visit.knowledge.is_ordered(earlier, stamp.item, visit.is_local);
        let races = |earlier: &Stamp| !(earlier.is_atomic && stamp.is_atomic || is_ordered(earlier));
        if !visit.changes_nothing && races(&self.write) {
            return Err(self.write);
        }
        if stamp.is_write {
            self.write = stamp;
            return self.reads.iter().find(|read| races(read)).map_or(Ok(()), |&read| Err(read));
        }
        if !is_ordered(&self.reads[0]) && is_ordered(&self.reads[1]) {
            self.reads[1] = self.reads[0];
        }
        self.reads[0] = stamp;
        Ok(())
    }
}
