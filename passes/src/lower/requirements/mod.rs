//! Works out the capabilities, extensions and version that a module needs, and refuses what the target lacks.
//!
//! The emitter reports each instruction, enumerant and type as it writes it, so nothing can be written that was not
//! checked. Most needs come from the grammar; those that depend on types or operands are in `special`, and
//! those of scopes and memory semantics in `synchronization`.

mod refusal;
mod resolution;
mod special;
mod synchronization;

use rustc_hash::FxHashSet;
use spirula_core::{Error, Name, Op, Result};
use spirula_spv::grammar::{Availability, Enumerant, Instruction, InstructionSet};
use spirula_spv::{Target, Version};

pub use self::resolution::Resolution;
pub use self::synchronization::is_atomic;

/// What was being written when a need arose.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// The module as a whole.
    Module,
    /// A global, or a function's head.
    Symbol(Name),
    /// An operation of a function.
    Op(Name, Op),
}

/// One thing that the module uses: any one of the capabilities, and the version or any one of the extensions.
struct Need {
    what: String,
    origin: Origin,
    version: Option<Version>,
    capabilities: &'static [u32],
    extensions: &'static [&'static str],
}

/// The needs of the module that is being written.
pub struct Requirements<'a> {
    target: &'a Target,
    /// Is given to the needs that are reported next.
    pub origin: Origin,
    needs: Vec<Need>,
    /// The addresses of the enumerants that were reported.
    enumerants: FxHashSet<usize>,
    distinct: FxHashSet<(Option<Version>, &'static [u32], &'static [&'static str])>,
}

impl<'a> Requirements<'a> {
    /// No needs yet.
    pub fn new(target: &'a Target) -> Requirements<'a> {
        let (enumerants, distinct) = Default::default();
        Requirements { target, origin: Origin::Module, needs: Vec::new(), enumerants, distinct }
    }

    /// Reports an instruction. Once for each kind is enough.
    ///
    /// # Errors
    /// If the target lacks or avoids it.
    pub fn instruction(&mut self, set: InstructionSet, instruction: &'static Instruction) -> Result<()> {
        let name = set.dialect().info(instruction.kind).map_or("", |info| info.name());
        let availability = &instruction.availability;
        let capabilities = if special::chooses_capability(instruction.kind) { &[] } else { availability.capabilities };
        self.need(availability.version, capabilities, availability.extensions, || format!("`{name}`"))?;
        if self.target.allows_op(instruction.kind) {
            Ok(())
        } else if self.target.avoid.iter().any(|avoided| avoided == name) {
            Err(Error::unsupported(format!("the target avoids `{name}`, and no rule gives another form of it"))
                .with_help("add a rule with --rules, or use a --profile that does not avoid it"))
        } else if capabilities.len() != availability.capabilities.len() {
            self.available(availability, || format!("`{name}`"))
        } else {
            Err(Error::unsupported(format!("`{name}` has no form on this target")))
        }
    }

    /// Reports an enumerant of the enumeration `kind`.
    ///
    /// # Errors
    /// If the target lacks it.
    #[inline]
    pub fn enumerant(&mut self, kind: &str, enumerant: &'static Enumerant) -> Result<()> {
        let availability = &enumerant.availability;
        let is_free = availability.version == Some(Version::V1_0) && availability.capabilities.is_empty();
        if is_free || !self.enumerants.insert(std::ptr::from_ref(enumerant).addr()) {
            return Ok(());
        }
        self.available(availability, || format!("the {kind} `{}`", enumerant.name))
    }

    /// Reports the need for one of `capabilities`, of which the first is preferred.
    ///
    /// # Errors
    /// If the target lacks them all.
    pub fn capability(&mut self, capabilities: &'static [u32], what: impl FnOnce() -> String) -> Result<()> {
        self.need(Some(Version::V1_0), capabilities, &[], what)
    }

    fn version(&mut self, version: Version, what: &str) -> Result<()> {
        self.need(Some(version), &[], &[], || what.to_owned())
    }

    fn available(&mut self, availability: &Availability, what: impl FnOnce() -> String) -> Result<()> {
        self.need(availability.version, availability.capabilities, availability.extensions, what)
    }

    fn need(
        &mut self,
        version: Option<Version>,
        capabilities: &'static [u32],
        extensions: &'static [&'static str],
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        let is_free = version == Some(Version::V1_0) && capabilities.is_empty();
        if !is_free && self.distinct.insert((version, capabilities, extensions)) {
            let need = Need { what: what(), origin: self.origin, version, capabilities, extensions };
            refusal::check(self.target, &need)?;
            self.needs.push(need);
        }
        Ok(())
    }
}
