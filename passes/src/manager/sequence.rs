//! Passes in order, and where a module that has been through some of them resumes.

use spirula_core::{Module, Result};

use super::options::{self, usage};
use super::pass::{Standing, runs_of};
use super::{Pass, Session};

/// The passes that take a module to a form that is legal for a target.
#[derive(Clone)]
pub struct Pipeline {
    passes: Vec<Pass>,
    /// Those that pipeline text may name. A name stands for the first of them that has it.
    named: Vec<Pass>,
}

impl Pipeline {
    /// A pipeline of `passes`. Pipeline text finds `generic` ones by their names first, with their default options.
    pub(crate) fn of(passes: Vec<Pass>, generic: Vec<Pass>) -> Pipeline {
        Pipeline { named: generic.into_iter().chain(passes.iter().cloned()).collect(), passes }
    }

    /// Without the optimisations that only run above `level`. They can still be named.
    #[must_use]
    pub fn at_level(mut self, level: u8) -> Pipeline {
        self.passes.retain(|pass| !matches!(pass.standing, Standing::Optional(least) if least > level));
        self
    }

    /// The passes, in order. An optimisation may be there more than once.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The pass called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn pass(&self, name: &str) -> Result<&Pass> {
        Ok(&self.named[position(&self.named, name)?])
    }

    /// The passes that pipeline text such as `promote,unroll{size=400}` names, with their options set.
    ///
    /// # Errors
    /// If the text is malformed, or there is no such pass or option.
    pub fn parse(&self, text: &str) -> Result<Vec<Pass>> {
        let configure = |mention: options::Mention<'_>| {
            let pass = self.pass(mention.name)?.clone();
            mention.options.iter().try_fold(pass, |pass, (key, value)| pass.set(key, value))
        };
        options::parse(text)?.into_iter().map(configure).collect()
    }

    /// The name of an optimisation is free for an added pass, which may be older than it, and then means the added one.
    fn insert(&mut self, position: usize, mut pass: Pass) -> Result<()> {
        let is_namesake = |other: &Pass| other.name() == pass.name();
        if self
            .passes
            .iter()
            .any(|other| is_namesake(other) && matches!(other.standing, Standing::Added | Standing::Milestone))
        {
            return Err(usage(format!("there is already a pass `{}`", pass.name())));
        }
        pass.standing = Standing::Added;
        self.named.insert(0, pass.clone());
        self.passes.insert(position, pass);
        Ok(())
    }

    /// The position of the added pass `name`, or else of the first of that name.
    fn anchor(&self, name: &str) -> Result<usize> {
        let added = self.passes.iter().position(|pass| pass.name() == name && pass.standing == Standing::Added);
        added.map_or_else(|| position(&self.passes, name), Ok)
    }

    /// Adds `pass` before all others, which is the place to lower a dialect to the `llvm` dialect.
    ///
    /// # Errors
    /// If its name is taken.
    pub fn insert_first(&mut self, pass: Pass) -> Result<()> {
        self.insert(0, pass)
    }

    /// Adds `pass` just before the pass `name`.
    ///
    /// # Errors
    /// If there is no such pass, or the new one's name is taken.
    pub fn insert_before(&mut self, name: &str, pass: Pass) -> Result<()> {
        self.insert(self.anchor(name)?, pass)
    }

    /// Adds `pass` just after the pass `name`.
    ///
    /// # Errors
    /// If there is no such pass, or the new one's name is taken.
    pub fn insert_after(&mut self, name: &str, pass: Pass) -> Result<()> {
        self.insert(self.anchor(name)? + 1, pass)
    }

    /// Runs the passes that `module` has not yet been through, and calls `after` after each.
    ///
    /// # Errors
    /// The first from a pass or from `after`.
    pub fn run(
        &self,
        module: &mut Module,
        session: &Session<'_>,
        after: impl FnMut(&Pass, &Module) -> Result<()>,
    ) -> Result<()> {
        let remaining = self.remaining(module);
        self.run_chosen(remaining, module, session, after)
    }

    /// Runs `passes` in their order, whatever has run before, and calls `after` after each.
    ///
    /// # Errors
    /// The first from a pass or from `after`. One for a broken contract names the pass of this pipeline that is missing.
    pub fn run_chosen<'a>(
        &self,
        passes: impl IntoIterator<Item = &'a Pass>,
        module: &mut Module,
        session: &Session<'_>,
        mut after: impl FnMut(&Pass, &Module) -> Result<()>,
    ) -> Result<()> {
        passes.into_iter().try_for_each(|pass| {
            pass.run_among(&self.named, module, session)?;
            after(pass, module)
        })
    }

    fn remaining(&self, module: &Module) -> Vec<&Pass> {
        let reached = self.passes.iter().rposition(|pass| pass.standing == Standing::Milestone && pass.has_run(module));
        let is_due = |&(index, pass): &(usize, &Pass)| {
            let is_past = matches!(pass.standing, Standing::Recent | Standing::Optional(_)) && reached > Some(index);
            let earlier = self.passes[..index].iter().filter(|other| other.name() == pass.name()).count();
            !is_past && runs_of(module, pass.name()) <= earlier
        };
        self.passes.iter().enumerate().filter(is_due).map(|(_, pass)| pass).collect()
    }
}

fn position(passes: &[Pass], name: &str) -> Result<usize> {
    passes.iter().position(|pass| pass.name() == name).ok_or_else(|| {
        let mut names: Vec<&str> = passes.iter().map(Pass::name).collect();
        names.sort_unstable();
        names.dedup();
        usage(format!("there is no pass `{name}`"))
            .with_suggestion(name, names.iter().copied())
            .with_help(format!("the passes are {}", names.join(", ")))
    })
}
