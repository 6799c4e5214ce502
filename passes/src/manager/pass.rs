//! A named transformation of a module.

use std::sync::Arc;

use spirula_core::{Module, Result};

use super::Session;

/// The module attribute that lists the passes already run.
const PASSES_RUN: &str = "spirula.passes";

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
