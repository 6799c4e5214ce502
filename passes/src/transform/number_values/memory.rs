//! Versions of memory: each write makes one from the one before, and a load looks back past those that it cannot see.

use spirula_core::{Block, Body, Cfg, Context, Effects, Interface, Module, Op, Value, Vocabulary};

use super::constants::read_constant;
use crate::analysis::{Loops, Origins};

/// How many writes a load looks past.
const LOOK_BACK: usize = 48;

/// The state of memory at some point.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Version(u32);

impl Version {
    /// That of memory which nothing writes.
    pub(super) const CONSTANT: Version = Version(0);
}

/// Where a load gets its value.
pub(super) enum Source {
    Value(Value),
    /// The earliest version known to hold the same bytes.
    Memory(Version),
}

pub(super) struct History<'a> {
    cx: &'a Context,
    vocabulary: &'a dyn Vocabulary,
    origins: Origins<'a>,
    /// By version: the write that made it and the version before; `None` where paths meet.
    writes: Vec<Option<(Op, Version)>>,
    /// By block: the version at its end, once it has been visited.
    ends: Vec<Option<Version>>,
    /// By block: whether it is the header of a loop that writes nothing.
    is_quiet_header: Vec<bool>,
}

impl<'a> History<'a> {
    pub(super) fn new(cx: &'a Context, vocabulary: &'a dyn Vocabulary, origins: Origins<'a>) -> History<'a> {
        History { cx, vocabulary, origins, writes: vec![None], ends: Vec::new(), is_quiet_header: Vec::new() }
    }

    pub(super) fn start_region(&mut self, body: &Body, cfg: &Cfg) {
        self.ends.resize(body.block_count(), None);
        self.is_quiet_header.resize(body.block_count(), false);
        if cfg.order().len() > 1 {
            let loops = Loops::new(body, cfg);
            for (each, effects) in loops.all().iter().zip(loops.effects(self.cx, body)) {
                self.is_quiet_header[each.header.index()] = Effects::LOAD.contains(effects);
            }
        }
    }

    /// The version at the start of `block`.
    pub(super) fn enter(&mut self, cfg: &Cfg, block: Block) -> Version {
        let is_quiet_latch = |from: Block| self.is_quiet_header[block.index()] && cfg.dominates(block, from);
        let mut ends =
            cfg.predecessors(block).iter().filter(|&&from| !is_quiet_latch(from)).map(|from| self.ends[from.index()]);
        match ends.next() {
            Some(Some(first)) if ends.all(|end| end == Some(first)) => first,
            _ => self.add(None),
        }
    }

    pub(super) fn leave(&mut self, block: Block, version: Version) {
        self.ends[block.index()] = Some(version);
    }

    /// The version after `op`.
    pub(super) fn write(&mut self, op: Op, before: Version) -> Version {
        self.add(Some((op, before)))
    }

    fn add(&mut self, write: Option<(Op, Version)>) -> Version {
        self.writes.push(write);
        Version(self.writes.len() as u32 - 1)
    }

    /// Where `load` gets its value, if it runs on `version`.
    pub(super) fn source(&self, module: &Module, body: &Body, load: Op, mut version: Version) -> Source {
        let (cx, ty) = (self.cx, body.result_type(load));
        let Some(read) = self.origins.extent(body, load) else { return Source::Memory(version) };
        let origin = self.origins.of(read.pointer);
        let constant = cx.symbol(origin.base).and_then(|name| module.global(name)).filter(|global| global.is_constant);
        if constant.is_some() || self.vocabulary.is_read_only(cx, body.type_of(cx, origin.base)) {
            let content = constant.and_then(|global| Some((global.initializer?, u64::try_from(origin.offset?).ok()?)));
            let value = content.and_then(|(content, offset)| read_constant(cx, self.vocabulary, content, offset, ty));
            return value.map_or(Source::Memory(Version::CONSTANT), Source::Value);
        }
        for _ in 0..LOOK_BACK {
            let Some((write, before)) = self.writes[version.0 as usize] else { break };
            match self.origins.extent(body, write) {
                Some(written) if !self.origins.may_overlap(body, read, written) => {}
                None if body.regions(write).is_empty() && self.origins.is_unshared(read.pointer) => {}
                Some(written) if matches!(cx.interface(body, write), Some(Interface::Store)) => {
                    let stored = body.operands(write)[1];
                    let is_same_place = written.pointer == read.pointer
                        || origin.offset.is_some() && self.origins.of(written.pointer) == origin;
                    if is_same_place && body.type_of(cx, stored) == ty {
                        return Source::Value(stored);
                    }
                    break;
                }
                _ => break,
            }
            version = before;
        }
        Source::Memory(version)
    }
}
