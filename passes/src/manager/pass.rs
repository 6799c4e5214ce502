//! A named transformation of a module, with its options and its contract.

use std::sync::Arc;

use spirula_core::{Error, Module, Result};

use super::{Construct, PassOptions, Session, Sighting};

/// The module attribute that lists the passes already run.
const PASSES_RUN: &str = "spirula.passes";

type Run = dyn Fn(&mut Module, &Session<'_>, &PassOptions) -> Result<()> + Send + Sync;

/// A named transformation of a module.
#[derive(Clone)]
pub struct Pass {
    name: &'static str,
    run: Arc<Run>,
    options: PassOptions,
    needs: Vec<&'static Construct>,
    removes: Vec<&'static Construct>,
    pub(super) standing: Standing,
}

/// How a pass belongs to its pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// A program has added it. It runs unless the module records it.
    Added,
    /// As for `Added`; and a module that records it is past every pass before it that is `Recent` or `Optional`.
    Milestone,
    /// A lowering that older releases lack, so that their IR may be past it without recording it.
    Recent,
    /// An optimisation that runs from this level up, if the module is not past it.
    Optional(u8),
}

impl Pass {
    /// The pass `name`, which no other pass of a pipeline may have.
    pub fn new(
        name: &'static str,
        run: impl Fn(&mut Module, &Session<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Pass {
        Pass::with_options(name, &[], move |module, session, _| run(module, session))
    }

    /// The pass `name`, with options that pipeline text can set. `defaults` has the key and the default of each.
    pub fn with_options(
        name: &'static str,
        defaults: &[(&'static str, &str)],
        run: impl Fn(&mut Module, &Session<'_>, &PassOptions) -> Result<()> + Send + Sync + 'static,
    ) -> Pass {
        let options = PassOptions::new(name, defaults);
        Pass { name, run: Arc::new(run), options, needs: Vec::new(), removes: Vec::new(), standing: Standing::Added }
    }

    /// The same pass with its option `key` set to `value`.
    ///
    /// # Errors
    /// If it has no such option.
    pub fn set(mut self, key: &str, value: &str) -> Result<Pass> {
        self.options.set(key, value)?;
        Ok(self)
    }

    /// The same pass under another name, to add to a pipeline that already has it.
    #[must_use]
    pub fn renamed(self, name: &'static str) -> Pass {
        Pass { name, ..self }
    }

    /// States that the pass cannot run on a module that holds any of `constructs`.
    #[must_use]
    pub fn needs_no(mut self, constructs: &[&'static Construct]) -> Pass {
        self.needs.extend(constructs);
        self
    }

    /// States that the pass leaves none of `constructs`.
    #[must_use]
    pub fn leaves_no(mut self, constructs: &[&'static Construct]) -> Pass {
        self.removes.extend(constructs);
        self
    }

    pub(crate) fn with_standing(self, standing: Standing) -> Pass {
        Pass { standing, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its options.
    pub fn options(&self) -> &PassOptions {
        &self.options
    }

    /// What must be gone before it runs.
    pub fn needs(&self) -> impl Iterator<Item = &'static Construct> {
        self.needs.iter().copied()
    }

    /// What is gone after it has run.
    pub fn removes(&self) -> impl Iterator<Item = &'static Construct> {
        self.removes.iter().copied()
    }

    /// Runs it in a `tracing` span named `pass`, and records in the module that it has run.
    ///
    /// # Errors
    /// If its contract is broken, or it refuses the module, which is then fit only to be dropped.
    pub fn run(&self, module: &mut Module, session: &Session<'_>) -> Result<()> {
        self.run_among(&[], module, session)
    }

    /// As [`Pass::run`]. An error names the one of `others` that removes what is in the way.
    pub(super) fn run_among(&self, others: &[Pass], module: &mut Module, session: &Session<'_>) -> Result<()> {
        let _span = tracing::info_span!("pass", name = self.name).entered();
        if let Some((construct, sighting)) = first_found(&self.needs, module, session) {
            let error =
                Error::invalid(format!("the pass `{}` needs a module without {}", self.name, construct.description()));
            let remover = others.iter().find(|other| other.removes().any(|removed| std::ptr::eq(removed, construct)));
            let help = remover.map(|remover| match remover.has_run(module) {
                true => format!("`{}` removes them, and has already run: they have come in since", remover.name),
                false => format!("run `{}` first", remover.name),
            });
            return Err(located(help.into_iter().fold(error, Error::with_help), module, sighting));
        }
        (self.run)(module, session, &self.options)?;
        let cx = module.context();
        module.attributes = cx.with_item(module.attributes, PASSES_RUN, cx.str_attribute(self.name));
        match first_found(&self.removes, module, session) {
            Some((construct, sighting)) => {
                let error = Error::internal(format!("the pass `{}` left {}", self.name, construct.description()));
                Err(located(error, module, sighting))
            }
            None => Ok(()),
        }
    }

    /// Whether `module` records that this pass has run on it.
    pub fn has_run(&self, module: &Module) -> bool {
        runs_of(module, self.name) > 0
    }
}

/// How often `module` records that the pass `name` has run on it.
pub(crate) fn runs_of(module: &Module, name: &str) -> usize {
    let cx = module.context();
    cx.get_items(module.attributes, PASSES_RUN).iter().filter(|&&run| cx.as_str(run) == Some(name)).count()
}

fn first_found<'a>(
    constructs: &[&'static Construct],
    module: &'a Module,
    session: &Session<'_>,
) -> Option<(&'static Construct, Sighting<'a>)> {
    let mut checked = constructs.iter().filter(|_| session.checks_contracts);
    checked.find_map(|&construct| Some((construct, construct.find(module)?)))
}

fn located(error: Error, module: &Module, Sighting { function, op }: Sighting<'_>) -> Error {
    let cx = module.context();
    let error = match (&function.body, op) {
        (Some(body), Some(op)) => error.at_op(cx, body, op),
        _ => error,
    };
    error.at_location(cx, function.location).in_symbol(cx.text(function.name))
}
