//! Passes in order.

use spirula_core::{Error, ErrorKind, Module, Result};

use super::{Pass, Session};

/// The passes that take a module to a form that is legal for a target.
#[derive(Clone)]
pub struct Pipeline {
    passes: Vec<Pass>,
}

impl Pipeline {
    /// A pipeline of `passes`, whose names differ.
    pub(crate) fn of(passes: Vec<Pass>) -> Pipeline {
        Pipeline { passes }
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// The pass called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn pass(&self, name: &str) -> Result<&Pass> {
        Ok(&self.passes[self.position(name)?])
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.passes.iter().position(|pass| pass.name() == name).ok_or_else(|| {
            let names = || self.passes.iter().map(Pass::name);
            Error::new(ErrorKind::Usage, format!("there is no pass `{name}`"))
                .with_suggestion(name, names())
                .with_help(format!("the passes are {}", names().collect::<Vec<_>>().join(", ")))
        })
    }

    fn insert(&mut self, position: usize, pass: Pass) -> Result<()> {
        if self.position(pass.name()).is_ok() {
            return Err(Error::new(ErrorKind::Usage, format!("there is already a pass `{}`", pass.name())));
        }
        self.passes.insert(position, pass);
        Ok(())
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
        self.insert(self.position(name)?, pass)
    }

    /// Adds `pass` just after the pass `name`.
    ///
    /// # Errors
    /// If there is no such pass, or the new one's name is taken.
    pub fn insert_after(&mut self, name: &str, pass: Pass) -> Result<()> {
        self.insert(self.position(name)? + 1, pass)
    }

    /// Runs the passes that have not yet run on `module`, and calls `after` after each.
    ///
    /// # Errors
    /// The first from a pass or from `after`.
    pub fn run(
        &self,
        module: &mut Module,
        session: &Session<'_>,
        mut after: impl FnMut(&Pass, &Module) -> Result<()>,
    ) -> Result<()> {
        for pass in &self.passes {
            if !pass.has_run(module) {
                pass.run(module, session)?;
                after(pass, module)?;
            }
        }
        Ok(())
    }
}
