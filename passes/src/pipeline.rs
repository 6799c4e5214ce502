//! The pass manager, and the order of the built-in passes.

use std::sync::Arc;

use spirula_core::{Error, ErrorKind, Module, Result};
use spirula_spv::Target;

use crate::{
    Session, builtins, integers, interface, intrinsics, layout, lift, lower, pointers, prepare, rewrite, vulkan,
};

/// The module attribute that lists the passes already run.
const PASSES_RUN: &str = "spirula.passes";

/// The built-in passes of one stage, in order.
pub(crate) type Stage = &'static [(&'static str, fn(&mut Module, &Session<'_>) -> Result<()>)];

type Run = dyn Fn(&mut Module, &Session<'_>) -> Result<()> + Send + Sync;

/// A named transformation of a module.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    run: Arc<Run>,
}

impl Pass {
    /// The pass `name`, which no other pass of a pipeline may have.
    pub fn new(
        name: &'static str,
        run: impl Fn(&mut Module, &Session<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Pass {
        Pass { name, run: Arc::new(run) }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs it in a `tracing` span named `pass`, and records in the module that it has run.
    ///
    /// # Errors
    /// If it refuses the module, which is then fit only to be dropped.
    pub fn run(&self, module: &mut Module, session: &Session<'_>) -> Result<()> {
        let _span = tracing::info_span!("pass", name = self.name).entered();
        (self.run)(module, session)?;
        let cx = module.context();
        module.attributes = cx.with_item(module.attributes, PASSES_RUN, cx.str_attribute(self.name));
        Ok(())
    }

    /// Whether `module` records that this pass has run on it.
    pub fn has_run(&self, module: &Module) -> bool {
        let cx = module.context();
        cx.get_items(module.attributes, PASSES_RUN).iter().any(|&name| cx.as_str(name) == Some(self.name))
    }
}

/// The passes that take a module to a form that is legal for a target.
#[derive(Clone)]
pub struct Pipeline {
    passes: Vec<Pass>,
}

impl Pipeline {
    /// The built-in passes for `target`.
    pub fn standard(target: &Target) -> Pipeline {
        let for_vulkan = |stage: Stage| if target.is_vulkan() { stage } else { &[] };
        let stages = [
            prepare::PASSES,
            interface::PASSES,
            lift::PASSES,
            builtins::PASSES,
            for_vulkan(vulkan::EARLY_PASSES),
            intrinsics::PASSES,
            lower::PASSES,
            layout::PASSES,
            if target.is_vulkan() { vulkan::MEMORY_PASSES } else { pointers::PASSES },
            integers::PASSES,
            rewrite::PASSES,
            for_vulkan(vulkan::LATE_PASSES),
            prepare::FINAL_PASSES,
        ];
        Pipeline { passes: stages.into_iter().flatten().map(|&(name, run)| Pass::new(name, run)).collect() }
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
        self.passes.iter().position(|pass| pass.name == name).ok_or_else(|| {
            let names = || self.passes.iter().map(Pass::name);
            Error::new(ErrorKind::Usage, format!("there is no pass `{name}`"))
                .with_suggestion(name, names())
                .with_help(format!("the passes are {}", names().collect::<Vec<_>>().join(", ")))
        })
    }

    fn insert(&mut self, position: usize, pass: Pass) -> Result<()> {
        if self.position(pass.name).is_ok() {
            return Err(Error::new(ErrorKind::Usage, format!("there is already a pass `{}`", pass.name)));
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
